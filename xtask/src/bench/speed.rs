//! Real kernels, beside the peers and stage by stage.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::measure::{self, Cost};
use super::{Bench, chart, kernels, print_heading};
use crate::tools::{LLC, POCL};
use crate::{process, workspace_root};

/// Ours with all threads comes first, and the peers last.
const ENTRANTS: [&str; 6] = [
    "spirv-llc",
    "spirv-llc, one thread",
    "spirv-llc, text",
    "spirv-llc, text, one thread",
    "llvm-spirv 19",
    "llc 22",
];
const FIRST_PEER: usize = 4;

pub(super) fn translator() -> Result<Command> {
    let mut translator = POCL.command("llvm-spirv-19")?;
    // Without it the translator refuses the odd widths in some of these kernels.
    translator.arg("--spirv-ext=+SPV_INTEL_arbitrary_precision_integers");
    Ok(translator)
}

fn commands(bench: &Bench, bitcode: &Path) -> Result<Vec<Command>> {
    let with = |mut command: Command, input: &Path| {
        command.arg(input);
        command
    };
    let text = &bitcode.with_extension("ll");
    let mut llc = LLC.command("llc-22")?;
    llc.args(["-O0", "-filetype=obj"]);
    Ok(vec![
        with(bench.ours(&[]), bitcode),
        with(bench.ours(&["-j", "1"]), bitcode),
        with(bench.ours(&[]), text),
        with(bench.ours(&["-j", "1"]), text),
        with(translator()?, bitcode),
        with(llc, bitcode),
    ])
}

pub(super) fn race(bench: &Bench) -> Result<()> {
    print_heading(2, &["Load", "Tool", "Time (ms)", "Speed-up", "Peak memory (MB)", "Output (MB)"]);
    let mut groups = Vec::new();
    for load in kernels::loads(&bench.folder)? {
        // A load of several files counts those that every tool compiles. A peer that refuses a
        // whole load drops out.
        let mut totals = [None::<Cost>; ENTRANTS.len()];
        let mut files = 0;
        for module in &load.modules {
            let mut costs = measure::in_turns(commands(bench, module)?, &bench.folder)?;
            let peers: Vec<Option<Cost>> = costs.drain(FIRST_PEER..).map(Result::ok).collect();
            let ours = costs.into_iter().collect::<Result<Vec<Cost>>>()?;
            if load.modules.len() > 1 && peers.iter().any(Option::is_none) {
                continue;
            }
            for (total, cost) in totals.iter_mut().zip(ours.into_iter().map(Some).chain(peers)) {
                *total = cost.map(|cost| total.unwrap_or_default().then(cost));
            }
            files += 1;
        }

        let name = if files > 1 { format!("{}, {files} files", load.name) } else { load.name };
        let peers = totals[FIRST_PEER..].iter().flatten().map(|cost| cost.time);
        let fastest_peer = peers.min().with_context(|| format!("no peer compiles {name}"))?;
        let mut bars = Vec::new();
        for (index, (tool, cost)) in ENTRANTS.into_iter().zip(totals).enumerate() {
            let label = if index == 0 { name.as_str() } else { "" };
            let Some(cost) = cost else {
                println!("| {label} | {tool} | refused | | | |");
                continue;
            };
            let time = cost.milliseconds();
            let speed_up = fastest_peer.div_duration_f64(cost.time);
            let Cost { peak_megabytes, output_megabytes, .. } = cost;
            println!(
                "| {label} | {tool} | {time:.0} | {speed_up:.1} | {peak_megabytes:.0} | {output_megabytes:.2} |"
            );
            if index == 0 || index >= FIRST_PEER {
                bars.push(chart::Bar { label: tool, milliseconds: time, is_ours: index == 0 });
            }
        }
        groups.push((name, bars));
    }
    Ok(std::fs::write(workspace_root().join("docs/reference/speed.svg"), chart::draw(&groups))?)
}

/// The `--time-passes` figures of the first load on one thread, each the least of several runs.
pub(super) fn stages(bench: &Bench) -> Result<()> {
    const RUNS: usize = 9;
    let load = kernels::loads(&bench.folder)?.swap_remove(0);
    let mut rows = Vec::<(String, [f64; 2])>::new();
    for (column, extension) in ["bc", "ll"].into_iter().enumerate() {
        for _ in 0..RUNS {
            let mut command = bench.ours(&["-j", "1", "--time-passes", "-o"]);
            command
                .arg(bench.folder.join("out.spv"))
                .arg(load.modules[0].with_extension(extension));
            for line in process::run(&mut command, &bench.folder)?.lines() {
                let (stage, time) = line
                    .split(" ms")
                    .next()
                    .and_then(|row| row.rsplit_once(' '))
                    .context("no time")?;
                let row = rows.iter().position(|row| row.0 == stage.trim()).unwrap_or_else(|| {
                    rows.push((stage.trim().into(), [f64::INFINITY; 2]));
                    rows.len() - 1
                });
                rows[row].1[column] = rows[row].1[column].min(time.parse()?);
            }
        }
    }
    print_heading(1, &[&format!("Stage, on {}", load.name), "Bitcode (ms)", "Text (ms)"]);
    for (stage, [bitcode, text]) in rows {
        println!("| {stage} | {bitcode:.1} | {text:.1} |");
    }
    Ok(())
}
