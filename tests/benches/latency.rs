//! How long a JIT waits for a small kernel: `compile` in process, from text to words.

use std::hint::black_box;
use std::time::Instant;

use spirv_llc::{Options, compile};

const KERNEL: &[u8] = include_bytes!("../../fixtures/examples/saxpy.ll");
const RUNS: usize = 2000;

fn main() {
    let options = Options::default();
    let run = |_| {
        let start = Instant::now();
        black_box(compile(black_box(KERNEL), &options).expect("the example compiles").to_words());
        start.elapsed()
    };
    let mut times: Vec<_> = (0..RUNS).map(run).collect();
    let first = times[0];
    times.sort();
    println!(
        "saxpy.ll in process: {first:.0?} the first time, then a median of {:.0?}",
        times[RUNS / 2]
    );
}
