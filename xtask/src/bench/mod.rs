//! `cargo xtask bench`: prints the tables of `docs/reference/performance.md`, and draws its chart.

mod chart;
mod device;
mod growth;
mod kernels;
mod measure;
mod paths;
mod shapes;
mod speed;
mod vulkan_shapes;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, bail};

use crate::process::{Profile, build_program_in, cargo, run_visibly, target_folder};

/// The program under test, and a folder for its inputs and outputs.
struct Bench {
    program: PathBuf,
    folder: PathBuf,
}

impl Bench {
    fn new() -> Result<Self> {
        let folder = target_folder()?.join("bench");
        fs::create_dir_all(&folder)?;
        Ok(Self { program: build_program_in("spirv-llc", Profile::Release)?, folder })
    }

    fn ours(&self, flags: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.arg("-filetype=obj").args(flags);
        command
    }
}

type Part = fn() -> Result<()>;

const PARTS: [(&str, Part); 6] = [
    ("speed", || speed::race(&Bench::new()?)),
    ("stages", || speed::stages(&Bench::new()?)),
    ("paths", || paths::run(&Bench::new()?)),
    ("latency", latency),
    ("growth", || growth::run(&Bench::new()?)),
    ("device", device::run),
];

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    if let Some(unknown) =
        arguments.iter().find(|&argument| PARTS.iter().all(|part| part.0 != argument))
    {
        bail!("no benchmark is named {unknown:?}; there are {:?}", PARTS.map(|part| part.0));
    }
    for (name, part) in PARTS {
        if arguments.is_empty() || arguments.iter().any(|argument| argument == name) {
            println!("\n## {name}\n");
            part()?;
        }
    }
    Ok(())
}

fn latency() -> Result<()> {
    run_visibly(cargo().args([
        "bench",
        "--quiet",
        "--package",
        "spirv-llc-tests",
        "--bench",
        "latency",
    ]))
}

/// Prints the first two lines of a Markdown table whose first `labels` columns are text, and the
/// rest numbers.
fn print_heading(labels: usize, columns: &[&str]) {
    println!("| {} |", columns.join(" | "));
    println!("|{}{}", "---|".repeat(labels), "--:|".repeat(columns.len() - labels));
}
