//! How time and memory grow when a generated input grows tenfold.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::{Bench, measure, print_heading, shapes, vulkan_shapes};
use crate::conformance::VULKAN_TRIPLE;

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
    let own = shapes::SHAPES.iter().map(|&(name, generate)| (name.to_owned(), generate, None));
    let on_vulkan = (vulkan_shapes::SHAPES.iter())
        .map(|&(name, generate)| (format!("on Vulkan, {name}"), generate, Some(VULKAN_TRIPLE)));
    for (name, generate, triple) in own.chain(on_vulkan) {
        let mut commands = Vec::new();
        for size in [SMALL, FACTOR * SMALL] {
            let input = bench.folder.join(format!("shape-{size}.ll"));
            fs::write(&input, generate(size))?;
            let mut command = bench.ours(triple.as_slice());
            command.arg(input);
            commands.push(command);
        }
        let costs = measure::in_turns(commands, &bench.folder)?
            .into_iter()
            .collect::<Result<Vec<_>>>()
            .with_context(|| name.clone())?;
        let [times, peaks] = [
            [costs[0].milliseconds(), costs[1].milliseconds()],
            [costs[0].peak_megabytes, costs[1].peak_megabytes],
        ];
        println!(
            "| {name} | {:.1} | {:.0} | {:.0} | {:.0} |",
            times[0], times[1], peaks[0], peaks[1]
        );
        if [times, peaks].iter().any(|[small, large]| *large > STEEPEST * small) {
            steep.push(name);
        }
    }
    ensure!(steep.is_empty(), "steeper than linear: {}", steep.join(", "));
    Ok(())
}
