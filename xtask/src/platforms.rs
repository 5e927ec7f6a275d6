//! `cargo xtask platforms`: what can be learnt about other platforms from this one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use spirv_llc::Format;
use spirv_llc_tests::{Fixture, Language};

use crate::process::{self, run_visibly};
use crate::tools::{CROSS_RUST, NODE};
use crate::workspace_root;

/// Where a target's standard library comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Library {
    Package,
    /// conda-forge has no package of it for a Rust that is new enough.
    Source,
}

const CHECKED: [(&str, Library); 3] = [
    ("x86_64-pc-windows-msvc", Library::Package),
    ("aarch64-apple-darwin", Library::Package),
    ("aarch64-unknown-linux-gnu", Library::Source),
];
const WASM: &str = "wasm32-unknown-unknown";

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    ensure!(arguments.is_empty(), "usage: cargo xtask platforms");
    let folder = process::target_folder()?.join("platforms");
    for (target, library) in CHECKED {
        let mut check = cross_cargo("check", target, &folder)?;
        check.args(["--package=spirv-llc", "--package=spirv-llc-capi", "--lib", "--bins"]);
        if library == Library::Source {
            check.env("RUSTC_BOOTSTRAP", "1").arg("-Zbuild-std");
        }
        run_visibly(&mut check)?;
        println!("{target}: the libraries and the program pass `cargo check`");
    }
    run_visibly(cross_cargo("build", WASM, &folder)?.arg("--package=spirv-llc-capi"))?;
    run_under_node(&folder.join(WASM).join("debug/spirvllc.wasm"), &folder.join("fixtures"))
}

/// Code that only another platform has is seen nowhere else, so its warnings are errors here.
fn cross_cargo(action: &str, target: &str, folder: &Path) -> Result<Command> {
    let mut cargo = CROSS_RUST.command("cargo")?;
    cargo.current_dir(workspace_root());
    cargo.env("RUSTC", CROSS_RUST.prefix()?.join("bin/rustc")).env("RUSTFLAGS", "-Dwarnings");
    cargo.args([action, "--quiet", "--locked", "--target", target, "--target-dir"]).arg(folder);
    Ok(cargo)
}

/// Each fixture that needs no flag but a triple must give the module, or the message, that it gives
/// here. That also tests the compiler with a 32-bit `usize`, and without threads.
fn run_under_node(library: &Path, folder: &Path) -> Result<()> {
    process::empty_folder(folder)?;
    let mut cases = Vec::new();
    for fixture in Fixture::all()?.iter().filter(|it| it.language == Language::LlvmIr) {
        let flags = fixture.directives().map_err(anyhow::Error::msg)?.flags;
        let triple = match &flags[..] {
            [] => None,
            [flag] if let Some(triple) = flag.strip_prefix("-mtriple=") => Some(triple),
            _ => continue,
        };
        let expected = write_native_result(fixture, triple, folder)?;
        cases.push(serde_json::json!({
            "input": fixture.path,
            "triple": triple,
            "expected": expected,
        }));
    }
    let list = folder.join("cases.json");
    fs::write(&list, serde_json::to_vec(&cases)?)?;
    let script = workspace_root().join("crates/capi/tests/webassembly.mjs");
    run_visibly(NODE.command("node")?.arg(script).arg(library).arg(list))
}

/// Returns the path of the fixture's module, or of its message.
fn write_native_result(fixture: &Fixture, triple: Option<&str>, folder: &Path) -> Result<PathBuf> {
    let mut options = spirv_llc::Options::default();
    options.target = triple.map(str::parse).transpose()?;
    let result = match spirv_llc::compile(&fs::read(&fixture.path)?, &options) {
        Ok(module) => module.to_bytes(Format::Binary),
        Err(error) => error.to_string().into_bytes(),
    };
    let path = folder.join(fixture.name.replace('/', "_")).with_extension("expected");
    fs::write(&path, result)?;
    Ok(path)
}
