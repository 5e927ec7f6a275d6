//! `cargo xtask accuracy`: the worst error of each maths function of a kernel on Vulkan.
//!
//! A device evaluates the function on many operands, and `judge.c` compares its results with
//! MPFR's. Conformance does the same with fewer operands.

mod devices;
mod functions;
mod samples;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rayon::prelude::*;

use self::devices::{Device, Results};
use self::functions::Function;
use self::samples::{Format, Operands};
use crate::conformance::{Case, Workbench};
use crate::tools::MPFR;
use crate::{process, workspace_root};

const FULL_RUN: usize = 50_000;
const SHORT_RUN: usize = 1_000;

/// How the functions are measured.
#[derive(Clone, Copy)]
struct Plan {
    device: Device,
    samples: usize,
}

/// The trial of a function with the greatest error.
struct Worst {
    function: Function,
    format: Format,
    ulps: f64,
    bound: f64,
    operands: Operands,
    results: Results,
}

pub(crate) fn cases() -> Result<Vec<Case>> {
    let case = |function: Function| {
        Case::new(format!("accuracy/{}", function.name), move |bench| {
            for device in [Device::Lavapipe, Device::Model] {
                let row =
                    Plan { device, samples: SHORT_RUN }.measure_each_format(bench, function)?;
                row.iter().flatten().try_for_each(Worst::check)?;
            }
            Ok(())
        })
    };
    Ok(functions::all().into_iter().map(case).collect())
}

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let (plan, functions) = parse(arguments)?;
    let compiler = process::build_program("spirv-llc")?;
    let scratch = process::target_folder()?.join("accuracy");
    let measure = |&function: &Function| {
        let bench = Workbench::new(&compiler, &scratch.join(function.name))?;
        plan.measure_each_format(&bench, function).context(function.name)
    };
    let rows = functions.par_iter().map(measure).collect::<Result<Vec<_>>>()?;

    println!("| Function | `half` | Bound | `float` | Bound | `double` | Bound |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for (function, row) in functions.iter().zip(&rows) {
        let cells = row.iter().map(|cell| match cell {
            Some(worst) => format!(" {:.2} | {} |", worst.ulps, worst.bound),
            None => " | |".to_owned(),
        });
        if row.iter().any(Option::is_some) {
            println!("| `{}` |{}", function.name, cells.collect::<String>());
        }
    }
    let failures = rows.iter().flatten().flatten().filter_map(|worst| worst.check().err());
    let failures: Vec<String> = failures.map(|error| error.to_string()).collect();
    ensure!(failures.is_empty(), "some results are out of bounds:\n{}", failures.join("\n"));
    Ok(())
}

fn parse(arguments: &[String]) -> Result<(Plan, Vec<Function>)> {
    let all = functions::all();
    let mut plan = Plan { device: Device::Lavapipe, samples: FULL_RUN };
    let mut chosen = Vec::new();
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        match word {
            "--samples" => {
                let count = words.next().and_then(|count| count.parse().ok());
                plan.samples = count.context("--samples takes a number")?;
            }
            "--device" => {
                let device = words.next().and_then(Device::named);
                plan.device = device.context("--device takes lavapipe, system or model")?;
            }
            name => match all.iter().find(|function| function.name == name) {
                Some(&function) => chosen.push(function),
                None => bail!("`{name}` is not one of the functions that are measured"),
            },
        }
    }
    chosen.sort_by_key(|function| function.name);
    chosen.dedup_by_key(|function| function.name);
    Ok((plan, if chosen.is_empty() { all } else { chosen }))
}

impl Plan {
    /// `None` stands for a format in which OpenCL or the device lacks the function.
    fn measure_each_format(
        self,
        bench: &Workbench,
        function: Function,
    ) -> Result<Vec<Option<Worst>>> {
        let measure = |format| {
            let bound = function.bound(format).filter(|_| self.device.has(function, format));
            bound.map(|bound| self.measure(bench, function, format, bound)).transpose()
        };
        Format::ALL.into_iter().map(measure).collect()
    }

    fn measure(
        self,
        bench: &Workbench,
        function: Function,
        format: Format,
        bound: f64,
    ) -> Result<Worst> {
        let operands = samples::operands(function.shape, format, self.samples);
        let results = self.device.evaluate(bench, function, format, &operands)?;
        ensure!(results.len() >= operands.len(), "the device gave too few results");

        let file = bench.path("trials.bin");
        let trials = operands.iter().cycle().zip(&results);
        let numbers = trials.flat_map(|(given, got)| given.iter().chain(got));
        fs::write(&file, numbers.flat_map(|number| number.to_ne_bytes()).collect::<Vec<u8>>())?;
        let flushes = self.device.flushes(bench, format)?;
        let mut command = Command::new(judge()?);
        command.args([function.reference(), &format.width().to_string(), &flushes.to_string()]);
        let verdict = bench.run(command.arg(file))?;

        let (ulps, index) = verdict.trim().split_once(' ').context("the judge gave no verdict")?;
        let index: usize = index.parse()?;
        let operands = operands[index % operands.len()];
        Ok(Worst {
            function,
            format,
            ulps: ulps.parse()?,
            bound,
            operands,
            results: results[index],
        })
    }
}

impl Worst {
    fn check(&self) -> Result<()> {
        ensure!(
            self.ulps <= self.bound,
            "{} of {} {:?} gives {:?}, an error of {} ULP",
            self.function.name,
            self.format.name(),
            &self.operands[..self.function.shape.operand_count()],
            self.results,
            self.ulps
        );
        Ok(())
    }
}

/// The program that `judge.c` is, built once.
fn judge() -> Result<&'static Path> {
    static JUDGE: OnceLock<Result<PathBuf>> = OnceLock::new();
    let build = || {
        let folder = process::target_folder()?.join("accuracy-judge");
        process::empty_folder(&folder)?;
        let mpfr = MPFR.prefix()?;
        let program = folder.join("judge");
        let mut cc = c_compiler("judge.c", &program);
        cc.arg("-I").arg(mpfr.join("include")).arg("-L").arg(mpfr.join("lib"));
        cc.arg(format!("-Wl,-rpath,{}", mpfr.join("lib").display())).args(["-lmpfr", "-lm"]);
        process::run(&mut cc, &folder)?;
        Ok(program)
    };
    JUDGE.get_or_init(build).as_deref().map_err(|error| anyhow!("{error:#}"))
}

/// The start of a command that builds one of the C files beside this one.
fn c_compiler(source: &str, program: &Path) -> Command {
    let mut cc = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
    cc.args(["-O1", "-o"]).arg(program);
    cc.arg(workspace_root().join("xtask/src/accuracy").join(source));
    cc
}
