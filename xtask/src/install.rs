//! `cargo xtask check-install`: the ways to install from the source.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::{cargo, run_visibly};
use crate::python::Environment;
use crate::release::trials;
use crate::{VERSION, workspace_root};

/// The crates that the program is made of.
const CRATES: [&str; 12] = [
    "spirv-llc",
    "spirv-llc-asm-printer",
    "spirv-llc-codegen",
    "spirv-llc-ir",
    "spirv-llc-ir-reader",
    "spirv-llc-ir-writer",
    "spirv-llc-linker",
    "spirv-llc-mc-desc",
    "spirv-llc-runtime",
    "spirv-llc-spirv-reader",
    "spirv-llc-target-info",
    "spirv-llc-transforms",
];

pub(crate) fn check(arguments: &[String]) -> Result<()> {
    ensure!(arguments.is_empty(), "usage: cargo xtask check-install");
    let outside = tempfile::tempdir()?;
    let outside = outside.path();

    let git_url = format!("file://{}", workspace_root().display());
    let from_git = ["--locked", "--git", &git_url, "spirv-llc"].map(String::from);
    install_and_try(outside, "from-git", &from_git)?;
    install_and_try(outside, "from-packages", &unpack_crates(outside)?)?;

    let environment = Environment::create(&outside.join("environment"))?;
    let mut pip = environment.pip_install();
    pip.env("MATURIN_PEP517_ARGS", "--profile dev").env("CARGO_TARGET_DIR", outside.join("build"));
    run_visibly(pip.current_dir(outside).arg(format!("git+{git_url}")))?;
    trials::python_package(&environment, &outside.join("python"))?;
    println!("with pip: the installed package and its command compile the example");
    Ok(())
}

/// Packages the crates as for publishing and unpacks them. Returns the arguments that install from
/// those copies.
fn unpack_crates(outside: &Path) -> Result<Vec<String>> {
    let mut package = cargo();
    package
        .args([
            "package",
            "--quiet",
            "--no-verify",
            "--allow-dirty",
            "--exclude-lockfile",
            "--target-dir",
        ])
        .arg(outside);
    run_visibly(package.args(CRATES.map(|name| format!("--package={name}"))))?;

    let mut arguments = Vec::new();
    for name in CRATES {
        let folder = format!("{name}-{VERSION}");
        run_visibly(
            Command::new("tar")
                .current_dir(outside)
                .arg("-xzf")
                .arg(format!("package/{folder}.crate")),
        )?;
        arguments.push(match name {
            "spirv-llc" => format!("--path={folder}"),
            _ => format!("--config=patch.crates-io.{name}.path={folder:?}"),
        });
    }
    Ok(arguments)
}

fn install_and_try(outside: &Path, name: &str, source: &[String]) -> Result<()> {
    let root = outside.join(name);
    let mut install = cargo();
    install
        .current_dir(outside)
        .args(["install", "--quiet", "--debug", "--target-dir", "build", "--root"])
        .arg(&root);
    run_visibly(install.args(source))?;

    trials::program(&root.join("bin/spirv-llc"), &root.join("work"))?;
    println!("{name}: the installed program compiles the example");
    Ok(())
}
