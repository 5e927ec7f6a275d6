//! The programs in `tests/programs`: ordinary C, C++ and Rust, built for the host's own triple.
//! Each must give the same bytes on PoCL as it does on the host, and the C and C++ ones on lavapipe
//! too. All must be valid for Vulkan.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::fixtures::{BUFFER_BYTES, check_on_device, standard_input};
use super::vulkan_kernels::TRIPLE;
use super::{Case, Workbench};
use crate::tools::CLANG;
use crate::workspace_root;

/// How a program becomes bitcode.
#[derive(Clone, Copy)]
enum Build {
    /// With these flags.
    Clang(&'static str),
    /// With the toolchain's `core` and `alloc` as further inputs.
    RustLibrary,
    /// With `core` and `alloc` joined in by rustc.
    RustLto,
}

const BUILDS: [(&str, &str, Build); 9] = [
    ("calls.c", "optimised", Build::Clang("-O2")),
    ("calls.c", "debug", Build::Clang("-O0 -g")),
    ("classes.cpp", "optimised", Build::Clang("-O2")),
    ("classes.cpp", "debug", Build::Clang("-O0 -g")),
    ("collections.rs", "optimised", Build::RustLibrary),
    ("formatting.rs", "lto", Build::RustLto),
    ("strings.c", "calls", Build::Clang("-O1 -fno-builtin")),
    ("strings.c", "optimised", Build::Clang("-O2")),
    ("wide_numbers.c", "optimised", Build::Clang("-O2")),
];

/// Runs `test` on the buffers in the two files that its arguments name.
const HOST_MAIN: &str = r#"#include <stdio.h>
void test(void *out, const void *in);
_Alignas(64) static char out[BYTES], in[BYTES];
int main(int count, char **paths) {
  if (fread(in, BYTES, 1, fopen(paths[2], "rb")) != 1)
    return 1;
  test(out, in);
  return fwrite(out, BYTES, 1, fopen(paths[1], "wb")) != 1;
}
"#;

pub(super) fn cases() -> Result<Vec<Case>> {
    let folder = workspace_root().join("tests/programs");
    for entry in fs::read_dir(&folder)? {
        let name = entry?.file_name();
        ensure!(
            name == "support" || BUILDS.iter().any(|build| name == build.0),
            "no build has {}",
            name.display()
        );
    }
    let mut cases = Vec::new();
    for (suite, triple) in [("programs", "--mtriple=spirv64"), ("vulkan_programs", TRIPLE)] {
        for (file, variant, build) in BUILDS {
            let source = folder.join(file);
            let name = format!("{suite}/{file}-{variant}");
            cases.push(Case::new(name, move |bench| check(bench, &source, build, triple)));
        }
    }
    Ok(cases)
}

fn check(bench: &Workbench, source: &Path, build: Build, triple: &str) -> Result<()> {
    let bitcode = bench.path("program.bc");
    let mut arguments = vec![triple.to_owned(), "--entry=test".to_owned()];
    match build {
        Build::Clang(flags) => {
            let mut clang = CLANG.command("clang-23")?;
            clang.args(["-w", "-c", "-emit-llvm"]).args(flags.split(' '));
            bench.run(clang.arg(source).arg("-o").arg(&bitcode))?;
        }
        Build::RustLibrary => {
            bench.run(rustc(bench, source).args(["-O", "--crate-type=lib", "--emit=llvm-bc"]))?;
            arguments.extend(rust_libraries(bench)?);
        }
        Build::RustLto => _ = rust_archive(bench, source, "--emit=llvm-bc,link")?,
    }
    let module = bench.compile(&bitcode, &arguments)?;
    bench.validate(&module)?;

    // lavapipe inlines every call, which makes Rust's libraries too large for it to build.
    if triple == TRIPLE && !matches!(build, Build::Clang(_)) {
        return Ok(());
    }
    let expected = on_host(bench, source, build)?;
    ensure!(expected.iter().any(|&byte| byte != 0), "the host's program wrote nothing");
    check_on_device(bench, &module, 1, &expected)
}

fn rustc(bench: &Workbench, source: &Path) -> Command {
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "-Cpanic=abort", "--crate-name=program", "--out-dir"]);
    rustc.arg(bench.path("")).arg(source);
    rustc
}

/// The program with all that it needs, as a static library.
fn rust_archive(bench: &Workbench, source: &Path, emit: &str) -> Result<PathBuf> {
    bench.run(rustc(bench, source).args(["-O", "-Clto", "--crate-type=staticlib", emit]))?;
    Ok(bench.path("libprogram.a"))
}

/// The paths of the toolchain's `core` and `alloc`.
fn rust_libraries(bench: &Workbench) -> Result<Vec<String>> {
    let folder = bench.run(Command::new("rustc").arg("--print=target-libdir"))?;
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder.trim_end())? {
        let entry = entry?;
        let name = entry.file_name().display().to_string();
        if name.ends_with(".rlib")
            && ["libcore-", "liballoc-"].iter().any(|stem| name.starts_with(stem))
        {
            paths.push(entry.path().display().to_string());
        }
    }
    Ok(paths)
}

fn on_host(bench: &Workbench, source: &Path, build: Build) -> Result<Vec<u8>> {
    let [main, program, output, input] =
        ["main.c", "host", "out.bin", "in.bin"].map(|name| bench.path(name));
    fs::write(&main, HOST_MAIN)?;
    fs::write(&input, standard_input())?;

    let mut clang = CLANG.command("clang-23")?;
    clang.args(["-w", "--rtlib=compiler-rt", &format!("-DBYTES={BUFFER_BYTES}")]).arg(&main);
    match build {
        Build::Clang(_) => {
            // C++'s library is the one that clang itself runs on.
            let libraries = CLANG.prefix()?.join("lib");
            clang
                .arg(source)
                .args(["libstdc++.so.6", "libgcc_s.so.1"].map(|name| libraries.join(name)));
            clang.arg(format!("-Wl,-rpath,{}", libraries.display()))
        }
        Build::RustLibrary | Build::RustLto => {
            clang.arg(rust_archive(bench, source, "--emit=link")?).arg("-Wl,--gc-sections")
        }
    };
    bench.run(clang.args(["-lm", "-o"]).arg(&program))?;
    bench.run(Command::new(program).arg(&output).arg(&input))?;
    Ok(fs::read(output)?)
}
