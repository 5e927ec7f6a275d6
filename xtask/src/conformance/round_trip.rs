//! Each kernel fixture to SPIR-V and back with `-r`: LLVM must verify the bitcode and the text,
//! and we must compile it again.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Error, Result, ensure};
use spirv_llc_tests::{Directives, Fixture, Language};

use super::fixtures::check_on_device;
use super::workbench::{is_shader, targets_vulkan};
use super::{Case, Workbench};
use crate::tools::{LLC, LLVM_15, Tool};

/// One way to read a module back, and the LLVM that judges it.
struct Trip {
    flags: [&'static str; 3],
    llvm: Tool,
    opt: &'static str,
}

const TRIPS: [Trip; 3] = [
    Trip {
        flags: ["--llvm-version=15", "--spirv-target-env=SPV-IR", "--filetype=obj"],
        llvm: LLVM_15,
        opt: "opt",
    },
    Trip {
        flags: ["--llvm-version=15", "--spirv-target-env=CL2.0", "--filetype=asm"],
        llvm: LLVM_15,
        opt: "opt",
    },
    Trip {
        flags: ["--llvm-version=22", "--spirv-target-env=SPV-IR", "--filetype=obj"],
        llvm: LLC,
        opt: "opt-22",
    },
];

/// These also run on PoCL, with us as its reader, which shows that its library has the functions
/// that we call. PoCL takes too long to run the others.
const RUN_FOLDER: &str = "builtins/";

pub(super) fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for fixture in Fixture::all()?.into_iter().filter(|it| it.language != Language::Hlsl) {
        let directives = fixture.directives().map_err(Error::msg)?;
        let source = fs::read(&fixture.path)?;
        let is_for_vulkan = targets_vulkan(&String::from_utf8_lossy(&source), &directives.flags);
        if directives.errors.is_empty() && !is_for_vulkan {
            let name = format!("round_trip/{}", fixture.name);
            cases.push(Case::new(name, move |bench| check(&fixture, &directives, bench)));
        }
    }
    Ok(cases)
}

fn check(fixture: &Fixture, directives: &Directives, bench: &Workbench) -> Result<()> {
    let ir = bench.front_end(&fixture.path, fixture.language, &directives.clang_flags)?;
    let module = bench.compile(&ir, &directives.flags)?;
    ensure!(!is_shader(&module)?, "a shader was taken for a kernel");
    for trip in &TRIPS {
        verify(bench, &module, trip).with_context(|| trip.flags.join(" "))?;
    }
    if fixture.name.starts_with(RUN_FOLDER) && !directives.expected_bytes.is_empty() {
        bench.read_modules_for_pocl()?;
        let work_items = directives.work_items.unwrap_or(1);
        check_on_device(bench, &module, work_items, &directives.expected_bytes)?;
    }
    compile_again(bench, &module, directives)
}

/// OpenCL C's names cannot tell the types of some extensions, so only a fixture without flags goes
/// through those.
fn compile_again(bench: &Workbench, module: &Path, directives: &Directives) -> Result<()> {
    let flags = &directives.flags;
    let names = if flags.is_empty() { "CL2.0" } else { "SPV-IR" };
    let back = bench.path("back.bc");
    let mut reverse = Command::new(bench.compiler());
    reverse.arg("-r").arg(format!("--spirv-target-env={names}"));
    bench.run(reverse.arg(module).arg("-o").arg(&back))?;
    let again = bench.compile(&back, flags).context("compiled again")?;
    if directives.unknown_to_tools.is_none() {
        bench.validate(&again).context("compiled again")?;
    }
    Ok(())
}

fn verify(bench: &Workbench, module: &Path, trip: &Trip) -> Result<()> {
    let back = bench.path("back");
    let mut reverse = Command::new(bench.compiler());
    bench.run(reverse.arg("-r").args(trip.flags).arg(module).arg("-o").arg(&back))?;
    let mut opt = trip.llvm.command(trip.opt)?;
    // Without another triple, it warns that it has no backend for `spir64`.
    opt.args(["-mtriple=unknown", "-passes=verify", "-disable-output"]);
    let said = bench.run(opt.arg(&back))?;
    // Debug info that is not valid gets only a warning.
    ensure!(said.is_empty(), "{said}");
    Ok(())
}
