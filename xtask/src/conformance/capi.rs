//! C programs, built against the installed library through pkg-config and run under LeakSanitizer.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Case, Workbench};
use crate::process::Profile;
use crate::release::c_library;
use crate::tools::PKG_CONFIG;
use crate::workspace_root;

#[derive(Clone, Copy)]
enum Linking {
    Shared,
    Static,
}

pub(super) fn cases() -> Result<Vec<Case>> {
    Ok(vec![
        Case::new("capi/example-shared".into(), |bench| example(bench, Linking::Shared)),
        Case::new("capi/example-static".into(), |bench| example(bench, Linking::Static)),
        Case::new("capi/contract".into(), |bench| {
            let program = build(
                bench,
                &workspace_root().join("crates/capi/tests/contract.c"),
                Linking::Shared,
            )?;
            bench.run(&mut Command::new(program)).map(drop)
        }),
        Case::new("capi/a-leak-is-noticed".into(), leak_is_noticed),
    ])
}

fn example(bench: &Workbench, linking: Linking) -> Result<()> {
    let program = build(bench, &workspace_root().join("crates/capi/examples/compile.c"), linking)?;
    let module = bench.path("twice.spv");
    bench.run(Command::new(program).arg(&module))?;
    bench.validate(&module)
}

/// Without this, a machine on which the sanitizer does nothing would pass the other cases.
fn leak_is_noticed(bench: &Workbench) -> Result<()> {
    let source = bench.path("leak.c");
    let code = "#include <spirv_llc.h>\nint main(void) { for (int i = 0; i < 9; i++) spirv_llc_compile(0, 0, 0); }\n";
    fs::write(&source, code)?;
    let outcome = bench.run(&mut Command::new(build(bench, &source, Linking::Shared)?));
    ensure!(
        outcome.is_err_and(|error| error.to_string().contains("detected memory leaks")),
        "no leak was reported"
    );
    Ok(())
}

fn build(bench: &Workbench, source: &Path, linking: Linking) -> Result<PathBuf> {
    let prefix = bench.path("prefix");
    c_library::install(&prefix, Profile::Dev)?;
    let mut query = PKG_CONFIG.command("pkgconf")?;
    query.env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig")).args([
        "--cflags",
        "--libs",
        "spirv-llc",
    ]);
    let flags = match linking {
        Linking::Shared => bench.run(&mut query)?,
        Linking::Static => {
            bench.run(query.arg("--static"))?.replace("-lspirvllc", "-l:libspirvllc.a")
        }
    };
    let program = bench.path("program");
    let mut compiler = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
    compiler.args([
        "-std=c99",
        "-pedantic",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-pthread",
        "-fsanitize=leak",
    ]);
    compiler.arg(source).args(flags.split_whitespace()).arg("-o").arg(&program);
    if let Linking::Shared = linking {
        compiler.arg(format!("-Wl,-rpath,{}", prefix.join("lib").display()));
    }
    bench.run(&mut compiler)?;
    Ok(program)
}
