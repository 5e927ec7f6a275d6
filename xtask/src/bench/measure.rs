//! Whole-process time, peak memory and output size.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::process;
use crate::tools::GNU_TIME;

const ROUNDS: usize = 5;
/// More than the processor's caches hold.
const EVICTION_BYTES: usize = 64 << 20;
const CACHE_LINE_BYTES: usize = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub time: Duration,
    pub peak_megabytes: f64,
    pub output_megabytes: f64,
}

impl Cost {
    pub(super) fn milliseconds(self) -> f64 {
        self.time.as_secs_f64() * 1e3
    }

    /// The cost of one run after the other.
    pub(super) fn then(self, other: Self) -> Self {
        Self {
            time: self.time + other.time,
            peak_megabytes: self.peak_megabytes.max(other.peak_megabytes),
            output_megabytes: self.output_megabytes + other.output_megabytes,
        }
    }
}

/// Runs each command with `-o`, taking turns so that noise falls on all alike. Each time is a
/// median. A command that refuses its input gives what it said.
pub(super) fn in_turns(commands: Vec<Command>, folder: &Path) -> Result<Vec<Result<Cost>>> {
    let output = folder.join("out.spv");
    let mut entrants = Vec::new();
    for mut command in commands {
        let cost = peak_kibibytes(command.arg("-o").arg(&output), folder).and_then(|peak| {
            let output_megabytes = fs::metadata(&output)?.len() as f64 / 1e6;
            Ok(Cost { time: Duration::ZERO, peak_megabytes: peak * 1024.0 / 1e6, output_megabytes })
        });
        entrants.push((command, cost, Vec::new()));
    }
    let mut ballast = vec![0u8; EVICTION_BYTES];
    for _ in 0..ROUNDS {
        for (command, _, times) in entrants.iter_mut().filter(|entrant| entrant.1.is_ok()) {
            if output.exists() {
                fs::remove_file(&output)?;
            }
            // Otherwise a program that follows itself finds its code in the caches, and one that
            // follows a peer does not.
            black_box(&mut ballast)
                .iter_mut()
                .step_by(CACHE_LINE_BYTES)
                .for_each(|byte| *byte ^= 1);
            let start = Instant::now();
            let status = command.stderr(Stdio::null()).status()?;
            times.push(start.elapsed());
            ensure!(status.success(), "{status}: {command:?}");
        }
    }
    let with_median = |(_, cost, mut times): (_, Result<Cost>, Vec<Duration>)| {
        times.sort();
        cost.map(|cost| Cost { time: times[ROUNDS / 2], ..cost })
    };
    Ok(entrants.into_iter().map(with_median).collect())
}

/// A run of its own, which also warms the caches. A child of xtask itself would report xtask's peak
/// if that is higher.
fn peak_kibibytes(command: &Command, folder: &Path) -> Result<f64> {
    let report = folder.join("peak.txt");
    let mut time = GNU_TIME.command("time")?;
    time.args(["--format=%M", "--output"])
        .arg(&report)
        .arg(command.get_program())
        .args(command.get_args());
    process::run(&mut time, folder)?;
    Ok(fs::read_to_string(report)?.trim().parse()?)
}
