//! `cargo xtask conformance`: the built compiler, judged by outside tools.
//!
//! A suite is a function that lists cases. To add one, write a module and name it in [`SUITES`].

mod addressing;
mod capi;
mod consumers;
mod environment;
mod extensions;
mod fixtures;
mod images;
mod library;
mod printed_ir;
mod printing;
mod programs;
mod random_shaders;
mod recipes;
mod round_trip;
mod small_devices;
mod versions;
mod vulkan_kernels;
mod workbench;

use std::panic::AssertUnwindSafe;

use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;

pub(crate) use self::vulkan_kernels::TRIPLE as VULKAN_TRIPLE;
pub(crate) use self::workbench::{Workbench, kernel_host, reflection_of, use_pocl, validator};
use crate::process;

const SUITES: &[fn() -> Result<Vec<Case>>] = &[
    programs::cases,
    recipes::cases,
    addressing::cases,
    versions::cases,
    capi::cases,
    consumers::cases,
    environment::cases,
    extensions::cases,
    fixtures::cases,
    images::cases,
    library::cases,
    printed_ir::cases,
    printing::cases,
    random_shaders::cases,
    round_trip::cases,
    small_devices::cases,
    vulkan_kernels::cases,
    crate::accuracy::cases,
    crate::differential::cases,
];

type Check = dyn FnOnce(&Workbench) -> Result<()> + Send;

/// One check, named `suite/case`.
pub(crate) struct Case {
    name: String,
    check: Box<Check>,
}

impl Case {
    pub(crate) fn new(
        name: String,
        check: impl FnOnce(&Workbench) -> Result<()> + Send + 'static,
    ) -> Self {
        Self { name, check: Box::new(check) }
    }
}

pub(crate) fn run(filters: &[String]) -> Result<()> {
    let mut cases = Vec::new();
    for suite in SUITES {
        cases.extend(suite()?);
    }
    cases.retain(|case| {
        filters.is_empty() || filters.iter().any(|filter| case.name.contains(filter))
    });
    ensure!(!cases.is_empty(), "no case matches {filters:?}");
    run_cases(cases)
}

/// Runs cases on every core, and reports those that fail.
pub(crate) fn run_cases(cases: Vec<Case>) -> Result<()> {
    let total = cases.len();
    let compiler = process::build_program("spirv-llc")?;
    let scratch = process::target_folder()?.join("conformance");
    let run = |Case { name, check }| {
        let outcome = Workbench::new(&compiler, &scratch.join(&name)).and_then(|bench| {
            std::panic::catch_unwind(AssertUnwindSafe(|| check(&bench)))
                .unwrap_or(Err(anyhow!("panicked")))
        });
        outcome.inspect_err(|error| {
            println!("FAILED {name}\n    {}", format!("{error:#}").replace('\n', "\n    "))
        })
    };
    let failures = cases.into_iter().par_bridge().map(run).filter(Result::is_err).count();

    println!("conformance: {} of {total} cases pass", total - failures);
    ensure!(failures == 0, "{failures} failed; each case's files are under {}", scratch.display());
    Ok(())
}
