//! `cargo xtask conformance`: the built compiler, judged by outside tools.
//!
//! A suite is a function that lists cases. To add one, write a module and name it in [`SUITES`].

mod addressing;
mod capi;
mod fixtures;
mod library;
mod opencl;
mod random_shaders;
mod versions;
mod vulkan;
mod workbench;

use std::panic::AssertUnwindSafe;
use std::sync::Mutex;
use std::thread;

use anyhow::{Result, anyhow, ensure};

pub(crate) use self::workbench::{Workbench, validator};
use crate::process;

const SUITES: &[fn() -> Result<Vec<Case>>] = &[
    addressing::cases,
    versions::cases,
    capi::cases,
    fixtures::cases,
    library::cases,
    random_shaders::cases,
    crate::differential::cases,
];

type Check = dyn FnOnce(&Workbench) -> Result<()> + Send;

/// One check, named `suite/case`.
pub(crate) struct Case {
    name: String,
    check: Box<Check>,
}

impl Case {
    pub(crate) fn new(name: String, check: impl FnOnce(&Workbench) -> Result<()> + Send + 'static) -> Self {
        Self { name, check: Box::new(check) }
    }
}

pub(crate) fn run(filters: &[String]) -> Result<()> {
    let mut cases = Vec::new();
    for suite in SUITES {
        cases.extend(suite()?);
    }
    cases.retain(|case| filters.is_empty() || filters.iter().any(|filter| case.name.contains(filter)));
    ensure!(!cases.is_empty(), "no case matches {filters:?}");
    run_cases(cases)
}

/// Runs cases on every core, and reports those that fail.
pub(crate) fn run_cases(cases: Vec<Case>) -> Result<()> {
    let total = cases.len();
    let compiler = process::build_program("spirv-llc")?;
    let scratch = process::target_folder()?.join("conformance");
    let queue = Mutex::new(cases.into_iter());
    let next_case = || queue.lock().expect("no thread panics while it takes a case").next();
    let worker = || {
        let mut failures = 0;
        while let Some(Case { name, check }) = next_case() {
            let outcome = Workbench::new(&compiler, &scratch.join(&name)).and_then(|bench| {
                std::panic::catch_unwind(AssertUnwindSafe(|| check(&bench))).unwrap_or(Err(anyhow!("panicked")))
            });
            if let Err(error) = outcome {
                println!("FAILED {name}\n    {}", format!("{error:#}").replace('\n', "\n    "));
                failures += 1;
            }
        }
        failures
    };
    let threads = thread::available_parallelism()?.get();
    let failures: usize = thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().map(|worker| worker.join().expect("workers catch panics")).sum()
    });

    println!("conformance: {} of {total} cases pass", total - failures);
    ensure!(failures == 0, "{failures} failed; each case's files are under {}", scratch.display());
    Ok(())
}
