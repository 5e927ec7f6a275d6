//! Outside tools: pinned conda-forge packages and one of Debian's, installed on first use.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::process;

/// A conda environment. Each has its own prefix, because they need different versions of LLVM.
pub(crate) struct Tool {
    name: &'static str,
    packages: &'static [&'static str],
}

pub(crate) const SPIRV_HEADERS: Tool =
    Tool { name: "spirv-headers", packages: &["spirv-headers=1.4.350.0"] };
pub(crate) const SPIRV_TOOLS: Tool =
    Tool { name: "spirv-tools", packages: &["spirv-tools=2026.4"] };
pub(crate) const CLANG: Tool = Tool { name: "clang", packages: &["clang-23=23.1.3"] };
/// `llc` and `llvm-as`.
pub(crate) const LLC: Tool = Tool { name: "llc", packages: &["llvm-tools-22=22.1.6"] };
/// The oldest LLVM that `-r` writes for.
pub(crate) const LLVM_15: Tool = Tool { name: "llvm-15", packages: &["llvm-tools=15.0.7"] };
pub(crate) const MPFR: Tool = Tool { name: "mpfr", packages: &["mpfr=4.2.2"] };
pub(crate) const PKG_CONFIG: Tool = Tool { name: "pkgconf", packages: &["pkgconf=2.5.1"] };
pub(crate) const POCL: Tool =
    Tool { name: "pocl", packages: &["pocl-cpu=7.1", "llvm-spirv-19=19.1.13"] };
pub(crate) const LAVAPIPE: Tool =
    Tool { name: "lavapipe", packages: &["mesa-lavapipe=26.2.3", "libvulkan-loader=1.4.357.0"] };
pub(crate) const VALIDATION_LAYER: Tool =
    Tool { name: "validation-layer", packages: &["vulkan-validation-layers=1.4.341.0"] };
pub(crate) const CMAKE: Tool = Tool { name: "cmake", packages: &["cmake=4.4.4", "make=4.4.1"] };
pub(crate) const NODE: Tool = Tool { name: "node", packages: &["nodejs=26.10.0"] };
/// `crates/python/requirements-dev.txt` pins the packages that go into it.
pub(crate) const PYTHON: Tool = Tool { name: "python", packages: &["python=3.11", "pip"] };
/// A second Rust, which has the standard libraries of other platforms.
pub(crate) const CROSS_RUST: Tool = Tool {
    name: "cross-rust",
    packages: &[
        "rust=1.96.0",
        "rust-src=1.96.0",
        "rust-std-aarch64-apple-darwin=1.96.0",
        "rust-std-wasm32-unknown-unknown=1.96.0",
        "rust-std-x86_64-pc-windows-msvc=1.96.0",
    ],
};
pub(crate) const SPIRV_CROSS: DebianTool = DebianTool("spirv-cross");

// Only the benchmarks need these.
pub(crate) const CLANG_19: Tool = Tool { name: "clang-19", packages: &["clang-19=19.1.7"] };
pub(crate) const GNU_TIME: Tool = Tool { name: "time", packages: &["time=1.10"] };

impl Tool {
    /// A command that runs one of the tool's programs.
    pub(crate) fn command(&self, program: &str) -> Result<Command> {
        Ok(Command::new(self.prefix()?.join("bin").join(program)))
    }

    /// The tool's prefix, with the pinned versions in it.
    pub(crate) fn prefix(&self) -> Result<PathBuf> {
        let pins = self.packages.join(" ");
        installed(self.name, &pins, |prefix| {
            let mut install = Command::new("micromamba");
            install
                .args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"])
                .arg(prefix);
            match install.args(self.packages).status() {
                Err(error) if error.kind() == ErrorKind::NotFound => bail!(
                    "micromamba is needed to install {pins}; put it on PATH: \
                     https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
                ),
                status => ensure!(status?.success(), "micromamba could not install {pins}"),
            }
            Ok(())
        })
    }
}

/// A program that comes from the system's package of the same name, in whatever version that has.
pub(crate) struct DebianTool(&'static str);

impl DebianTool {
    /// The program on `PATH`, or else a copy that is unpacked from its package.
    pub(crate) fn command(&self) -> Result<Command> {
        let name = self.0;
        let path = std::env::var_os("PATH").unwrap_or_default();
        if std::env::split_paths(&path).any(|folder| folder.join(name).is_file()) {
            return Ok(Command::new(name));
        }
        let prefix = installed(name, name, |prefix| {
            self.unpack(prefix).with_context(|| format!("without apt-get, put {name} on PATH"))
        })?;
        Ok(Command::new(prefix.join("usr/bin").join(name)))
    }

    /// With package lists of its own, this needs no root and leaves the system as it is.
    fn unpack(&self, prefix: &Path) -> Result<()> {
        let lists = prefix.join("lists");
        let download = prefix.join("download");
        fs::create_dir_all(lists.join("partial"))?;
        fs::create_dir_all(&download)?;
        for arguments in [&["update"][..], &["download", self.0]] {
            let mut apt = Command::new("apt-get");
            apt.arg(format!("-oDir::State::Lists={}", lists.display()));
            apt.arg(format!("-oDir::Cache={}", lists.display()));
            process::run(apt.args(arguments).current_dir(&download), prefix)?;
        }
        let archive = fs::read_dir(&download)?.next().context("apt-get downloaded nothing")??;
        let mut extract = Command::new("dpkg-deb");
        process::run(extract.arg("--extract").arg(archive.path()).arg(prefix), prefix)?;
        Ok(fs::remove_dir_all(lists)?)
    }
}

/// The folder `name`, under `.tools` or `$SPIRV_LLC_TOOLS`. `install` makes it, unless it already
/// holds what `pins` says.
pub(crate) fn installed(
    name: &str,
    pins: &str,
    install: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let root = std::env::var_os("SPIRV_LLC_TOOLS")
        .map_or_else(|| crate::workspace_root().join(".tools"), PathBuf::from);
    fs::create_dir_all(&root).with_context(|| format!("cannot create {}", root.display()))?;
    let lock = File::create(root.join(format!("{name}.lock")))?;
    lock.lock()?;

    let prefix = std::path::absolute(root.join(name))?;
    let stamp = prefix.join("pinned.txt");
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == pins) {
        return Ok(prefix);
    }
    if prefix.exists() {
        fs::remove_dir_all(&prefix)?;
    }
    eprintln!("installing {pins} into {}", prefix.display());
    install(&prefix)?;
    fs::write(stamp, pins)?;
    Ok(prefix)
}
