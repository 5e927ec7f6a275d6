//! `alloc`: vectors, maps, sorting, boxed closures and trait objects.
#![no_std]

extern crate alloc;

mod support;

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BinaryHeap, VecDeque};
use alloc::rc::Rc;
use alloc::vec;
use alloc::vec::Vec;
use core::cell::RefCell;

use support::hash;

trait Shape {
    fn area(&self) -> u32;
}

struct Square(u8);
struct Strip(u8, u8);

impl Shape for Square {
    fn area(&self) -> u32 {
        u32::from(self.0).pow(2)
    }
}

impl Shape for Strip {
    fn area(&self) -> u32 {
        u32::from(self.0) * u32::from(self.1)
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn test(out: &mut [u32; 64], input: &[u8; 256]) {
    let mut sorted = input[..60].to_vec();
    sorted.sort();
    out[0] = hash(&sorted);
    sorted.sort_unstable_by_key(|byte| byte.reverse_bits());
    out[1] = hash(&sorted);

    let mut counts = BTreeMap::<u8, u32>::new();
    input[..80].iter().for_each(|byte| *counts.entry(byte % 37).or_default() += 1);
    counts.remove(&5);
    out[2] = counts.range(3..30).map(|(&key, count)| u32::from(key) * count).sum();

    let calls = Rc::new(RefCell::new(0));
    let counter = Rc::clone(&calls);
    let factor = u32::from(input[8]);
    let mut steps: Vec<Box<dyn FnMut(u32) -> u32>> = vec![
        Box::new(move |x| x * factor),
        Box::new(move |x| x + counter.replace_with(|count| *count + 1)),
        Box::new(u32::swap_bytes),
    ];
    out[3] = input[..9].iter().fold(1, |x, &byte| steps[usize::from(byte) % 3](x & 0xFFFF));
    out[4] = *calls.borrow();

    let shape = |pair: &[u8]| -> Box<dyn Shape> {
        if pair[0] > 99 { Box::new(Square(pair[0])) } else { Box::new(Strip(pair[0], pair[1])) }
    };
    let shapes: VecDeque<_> = input[..20].chunks(2).map(shape).collect();
    let mut areas: BinaryHeap<u32> = shapes.iter().map(|shape| shape.area()).collect();
    out[5] = areas.pop().unwrap() - areas.pop().unwrap();
}
