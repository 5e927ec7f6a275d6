//! Uses each installed product as its user would, in a folder outside the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::program::{COMPLETIONS, LINKS_FOLDER, MANUAL_PAGE};
use crate::conformance::Workbench;
use crate::python::Environment;
use crate::tools::{CMAKE, PKG_CONFIG};
use crate::{process, workspace_root};

/// A bench for `compiler` in `folder`, which holds copies of `examples`.
fn bench_with(compiler: &Path, folder: &Path, examples: &[&str]) -> Result<Workbench> {
    let bench = Workbench::new(compiler, folder)?;
    for example in examples.iter().map(|path| workspace_root().join(path)) {
        fs::copy(&example, folder.join(example.file_name().unwrap_or_default()))?;
    }
    Ok(bench)
}

/// Compiles the example, and gives the bench that holds `saxpy.ll` and its `out.spv`.
pub(crate) fn program(compiler: &Path, folder: &Path) -> Result<Workbench> {
    let bench = bench_with(compiler, folder, &["fixtures/examples/saxpy.ll"])?;
    bench.validate(&bench.compile(&bench.path("saxpy.ll"), &[])?)?;
    Ok(bench)
}

pub(super) fn program_archive(prefix: &Path, folder: &Path) -> Result<()> {
    let bench = program(&prefix.join("bin/spirv-llc"), folder)?;
    let shell = |script: &str| {
        let mut bash = Command::new("bash");
        bash.env("PATH", process::path_starting_with(prefix.join(LINKS_FOLDER))?);
        bench.run(bash.current_dir(folder).env("PREFIX", prefix).args(["-ec", script]))
    };
    // Only under the translator's name is the default a binary called `saxpy.spv`.
    shell("llvm-spirv saxpy.ll && llvm-spirv-19 -r saxpy.spv && llc saxpy.bc && test -s saxpy.s")?;
    bench.validate(&bench.path("saxpy.spv"))?;

    let (_, for_bash) = COMPLETIONS[0];
    shell(&format!("source \"$PREFIX/{for_bash}\" && complete -p spirv-llc"))?;
    for place in COMPLETIONS.map(|(_, place)| place).into_iter().chain([MANUAL_PAGE]) {
        let text = fs::read_to_string(prefix.join(place))?;
        ensure!(text.contains("mtriple"), "{place} does not list the flags");
    }
    Ok(())
}

/// Builds the example with pkg-config, and with CMake against each library, and runs all three.
pub(super) fn c_library(prefix: &Path, folder: &Path) -> Result<()> {
    let examples = ["crates/capi/examples/compile.c", "crates/capi/examples/CMakeLists.txt"];
    let bench = bench_with(Path::new("spirv-llc"), folder, &examples)?;

    let mut query = PKG_CONFIG.command("pkgconf")?;
    query.env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig"));
    let flags = bench.run(query.args(["--cflags", "--libs", "spirv-llc"]))?;
    let mut cc = Command::new("cc");
    cc.current_dir(folder).args(["compile.c", "-o", "compile"]).args(flags.split_whitespace());
    bench.run(cc.arg(format!("-Wl,-rpath,{}", prefix.join("lib").display())))?;

    for arguments in [["-B", "build"], ["--build", "build"]] {
        let mut cmake = CMAKE.command("cmake")?;
        cmake.env("PATH", process::path_starting_with(CMAKE.prefix()?.join("bin"))?);
        bench.run(cmake.current_dir(folder).env("CMAKE_PREFIX_PATH", prefix).args(arguments))?;
    }

    for program in ["compile", "build/compile", "build/compile-static"] {
        let module = bench.path(program).with_extension("spv");
        bench.run(Command::new(bench.path(program)).arg(&module))?;
        bench.validate(&module)?;
    }
    Ok(())
}

/// The command and the import must give one module.
pub(crate) fn python_package(environment: &Environment, folder: &Path) -> Result<()> {
    const SCRIPT: &str = "from pathlib import Path; import spirv_llc; \
        assert bytes(spirv_llc.compile(Path('saxpy.ll'))) == Path('out.spv').read_bytes()";
    let bench = program(&environment.program("spirv-llc"), folder)?;
    let mut python = Command::new(environment.program("python"));
    bench.run(python.current_dir(folder).args(["-c", SCRIPT])).map(drop)
}
