//! How time and memory grow when a generated input grows tenfold.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::shapes::SHAPES;
use super::{Bench, measure, print_heading};

const SMALL: usize = 10_000;
const FACTOR: usize = 10;
/// Above the factor, to allow for caches and noise.
const STEEPEST: f64 = 16.0;

pub(super) fn run(bench: &Bench) -> Result<()> {
    print_heading(
        1,
        &["Shape", "Time at n (ms)", "At 10 n (ms)", "Memory at n (MB)", "At 10 n (MB)"],
    );
    let mut steep = Vec::new();
    for (name, generate) in SHAPES {
        let mut commands = Vec::new();
        for size in [SMALL, FACTOR * SMALL] {
            let input = bench.folder.join(format!("shape-{size}.ll"));
            fs::write(&input, generate(size))?;
            commands.push(
                bench.ours(&[input.to_str().context("the target folder's name is not UTF-8")?]),
            );
        }
        let costs = measure::in_turns(commands, &bench.folder)?
            .into_iter()
            .collect::<Result<Vec<_>>>()
            .context(*name)?;
        let [times, peaks] = [
            [costs[0].milliseconds(), costs[1].milliseconds()],
            [costs[0].peak_megabytes, costs[1].peak_megabytes],
        ];
        println!(
            "| {name} | {:.1} | {:.0} | {:.0} | {:.0} |",
            times[0], times[1], peaks[0], peaks[1]
        );
        if [times, peaks].iter().any(|[small, large]| *large > STEEPEST * small) {
            steep.push(*name);
        }
    }
    ensure!(steep.is_empty(), "steeper than linear: {}", steep.join(", "));
    Ok(())
}
