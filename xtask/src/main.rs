//! Development tasks. Run `cargo xtask` for the list.

mod accuracy;
mod bench;
mod conformance;
mod differential;
mod fuzz;
mod install;
mod platforms;
mod process;
mod python;
mod release;
mod tablegen;
mod tools;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

/// A subcommand. It parses its own arguments.
struct Task {
    name: &'static str,
    arguments: &'static str,
    about: &'static str,
    run: fn(&[String]) -> Result<()>,
}

const TASKS: &[Task] = &[
    Task {
        name: "gen",
        arguments: "[--check]",
        about: "write mc-desc's tables, the runtime library and docs/reference/extensions.md, or check that they are fresh",
        run: tablegen::run,
    },
    Task {
        name: "conformance",
        arguments: "[FILTER...]",
        about: "check the compiler with outside tools; a filter keeps the cases whose name holds it",
        run: conformance::run,
    },
    Task {
        name: "accuracy",
        arguments: "[--samples N] [--device lavapipe|system|model] [FUNCTION...]",
        about: "measure the worst error of each maths function of kernels on Vulkan, against MPFR",
        run: accuracy::run,
    },
    Task {
        name: "bench",
        arguments: "[speed] [stages] [paths] [latency] [growth] [device]",
        about: "measure time, memory and size beside llc and llvm-spirv, and draw docs/reference/speed.svg",
        run: bench::run,
    },
    Task {
        name: "differential",
        arguments: "[--shaders | --vulkan | --reverse] (FIRST COUNT | --print SEED)",
        about: "compare random kernels on PoCL, or shaders or kernels on lavapipe, with LLVM's code for the host, or print one",
        run: differential::run,
    },
    Task {
        name: "fuzz",
        arguments: "[--seconds N] [--first-seed N] [--only TEXT] [--corpus FOLDER]",
        about: "compile mutants of the fixtures and validate the modules; without --seconds, a short seeded run",
        run: fuzz::run,
    },
    Task {
        name: "install-capi",
        arguments: "PREFIX",
        about: "build the C libraries, and install them with their header and their files for pkg-config and CMake",
        run: release::install_capi,
    },
    Task {
        name: "check-install",
        arguments: "",
        about: "install from the last commit with cargo and with pip, and from the packaged crates, and try each",
        run: install::check,
    },
    Task {
        name: "platforms",
        arguments: "",
        about: "check the code for Windows, macOS and aarch64 Linux, and run the library as WebAssembly",
        run: platforms::run,
    },
    Task {
        name: "python",
        arguments: "[PYTEST-ARGUMENT...]",
        about: "build the Python package, and run ruff, mypy and its tests",
        run: python::run,
    },
    Task {
        name: "release",
        arguments: "[--debug]",
        about: "pack the program, the C library and the wheel into target/dist, and try each",
        run: release::run,
    },
];

/// The workspace's version, which xtask shares.
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some(task) =
        TASKS.iter().find(|task| arguments.first().is_some_and(|name| name == task.name))
    else {
        eprintln!("Usage: cargo xtask TASK\n");
        for task in TASKS {
            eprintln!(
                "  {}\n      {}",
                format!("{} {}", task.name, task.arguments).trim_end(),
                task.about
            );
        }
        return ExitCode::FAILURE;
    };
    match (task.run)(&arguments[1..]) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
