//! Installing the C library, and checking that the program installs.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::conformance::Workbench;
use crate::process::{self, cargo, run_visibly};
use crate::workspace_root;

/// The workspace's version, which xtask shares.
const VERSION: &str = env!("CARGO_PKG_VERSION");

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

/// `cargo xtask install-capi PREFIX`.
pub(crate) fn install_capi(arguments: &[String]) -> Result<()> {
    let [prefix] = arguments else { bail!("usage: cargo xtask install-capi PREFIX") };
    install_c_library(Path::new(prefix), "release")
}

/// Builds with a cargo profile, and fills `prefix`'s `include` and `lib`.
pub(crate) fn install_c_library(prefix: &Path, profile: &str) -> Result<()> {
    let built = process::build("spirv-llc-capi", profile)?;
    let source = workspace_root().join("crates/capi");
    for folder in ["include", "lib/pkgconfig"].map(|folder| prefix.join(folder)) {
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
    }
    fs::copy(source.join("include/spirv_llc.h"), prefix.join("include/spirv_llc.h"))?;
    for library in ["libspirvllc.a".to_owned(), format!("{DLL_PREFIX}spirvllc{DLL_SUFFIX}")] {
        // A running program may have the old library mapped, so that file is replaced, not
        // overwritten.
        let partial = prefix.join("lib").join(format!("{library}.new"));
        fs::copy(built.join(&library), &partial)?;
        fs::rename(partial, prefix.join("lib").join(library))?;
    }
    let package = fs::read_to_string(source.join("spirv-llc.pc.in"))?.replace("@VERSION@", VERSION);
    Ok(fs::write(prefix.join("lib/pkgconfig/spirv-llc.pc"), package)?)
}

/// `cargo xtask check-install`.
pub(crate) fn check(arguments: &[String]) -> Result<()> {
    ensure!(arguments.is_empty(), "usage: cargo xtask check-install");
    let outside = std::env::temp_dir().join(format!("spirv-llc-install-{}", std::process::id()));
    process::empty_folder(&outside)?;

    let git_url = format!("file://{}", workspace_root().display());
    install_and_try(
        &outside,
        "from-git",
        &["--locked".into(), "--git".into(), git_url, "spirv-llc".into()],
    )?;
    install_and_try(&outside, "from-packages", &unpack_crates(&outside)?)?;
    Ok(fs::remove_dir_all(outside)?)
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

    let bench = Workbench::new(&root.join("bin/spirv-llc"), &root.join("work"))?;
    let example = bench.path("saxpy.ll");
    fs::copy(workspace_root().join("fixtures/examples/saxpy.ll"), &example)?;
    bench.validate(&bench.compile(&example, &[])?)?;
    println!("{name}: the installed program compiles the example");
    Ok(())
}
