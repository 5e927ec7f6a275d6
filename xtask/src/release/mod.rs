//! `cargo xtask release`: the program, the C library and the wheel, for this machine's platform.

pub(crate) mod c_library;
mod program;
pub(crate) mod trials;

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::process::{self, Profile, run_visibly};
use crate::python::{self, Environment};
use crate::{VERSION, workspace_root};

/// `cargo xtask install-capi PREFIX`.
pub(crate) fn install_capi(arguments: &[String]) -> Result<()> {
    let [prefix] = arguments else { bail!("usage: cargo xtask install-capi PREFIX") };
    c_library::install(Path::new(prefix), Profile::Release)
}

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let (profile, folder) = match arguments {
        [] => (Profile::Release, "dist"),
        [flag] if flag == "--debug" => (Profile::Dev, "dist-debug"),
        _ => bail!("usage: cargo xtask release [--debug]"),
    };
    let dist = process::target_folder()?.join(folder);
    process::empty_folder(&dist)?;
    let outside = tempfile::tempdir()?;
    let outside = outside.path();

    let archive = pack(&dist, "spirv-llc", |prefix| program::install(prefix, profile))?;
    trials::program_archive(&unpack(&archive, outside)?, &outside.join("program"))?;
    println!("{}", archive.display());

    let archive = pack(&dist, "libspirvllc", |prefix| c_library::install(prefix, profile))?;
    trials::c_library(&unpack(&archive, outside)?, &outside.join("c"))?;
    println!("{}", archive.display());

    let wheel = python::build_wheel(&dist, profile)?;
    let environment = Environment::create(&outside.join("environment"))?;
    run_visibly(environment.pip_install().arg("--no-index").arg(&wheel))?;
    trials::python_package(&environment, &outside.join("python"))?;
    println!("{}", wheel.display());
    Ok(())
}

/// Makes an archive in `dist` of one folder, which `fill` treats as an installation's prefix.
fn pack(dist: &Path, product: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let name = format!("{product}-{VERSION}-{ARCH}-{OS}");
    let prefix = dist.join(&name);
    fill(&prefix)?;
    let licence = fs::read(workspace_root().join("LICENSE"))?;
    write(&prefix.join("share/doc").join(product).join("LICENSE"), licence)?;

    let archive = dist.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    run_visibly(tar.current_dir(dist).arg("-czf").arg(&archive).arg(name))?;
    fs::remove_dir_all(prefix)?;
    Ok(archive)
}

/// Returns the archive's folder, which is now in `outside`.
fn unpack(archive: &Path, outside: &Path) -> Result<PathBuf> {
    run_visibly(Command::new("tar").current_dir(outside).arg("-xzf").arg(archive))?;
    let without_extensions = archive.with_extension("").with_extension("");
    Ok(outside.join(without_extensions.file_name().unwrap_or_default()))
}

/// Writes a file, and makes the folders that lead to it.
fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all);
    written
        .and_then(|()| fs::write(path, contents))
        .with_context(|| format!("cannot write {}", path.display()))
}
