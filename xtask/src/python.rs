//! `cargo xtask python`: the Python package's lints and tests, and the environments that hold it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::conformance::use_pocl;
use crate::process::{self, Profile, run_visibly};
use crate::tools::{self, PYTHON, SPIRV_TOOLS};
use crate::workspace_root;

const REQUIREMENTS: &str = "crates/python/requirements-dev.txt";

/// A virtual environment.
pub(crate) struct Environment(PathBuf);

impl Environment {
    /// Makes one that holds only pip.
    pub(crate) fn create(folder: &Path) -> Result<Self> {
        run_visibly(PYTHON.command("python")?.args(["-m", "venv"]).arg(folder))?;
        Ok(Self(folder.to_owned()))
    }

    /// The one with maturin, the linters and what the tests import.
    fn for_development() -> Result<Self> {
        let requirements = workspace_root().join(REQUIREMENTS);
        let pins: Vec<_> = fs::read_to_string(&requirements)?.lines().map(String::from).collect();
        let install = |folder: &Path| {
            run_visibly(Self::create(folder)?.pip_install().arg("--requirement").arg(requirements))
        };
        tools::installed("python-packages", &pins.join(" "), install).map(Self)
    }

    pub(crate) fn program(&self, name: &str) -> PathBuf {
        self.0.join("bin").join(name)
    }

    /// `python -m module`, in the workspace.
    fn module(&self, module: &str) -> Command {
        let mut python = Command::new(self.program("python"));
        python.args(["-m", module]).current_dir(workspace_root());
        python
    }

    pub(crate) fn pip_install(&self) -> Command {
        let mut pip = self.module("pip");
        pip.args(["install", "--quiet", "--disable-pip-version-check"]);
        pip
    }
}

/// Builds the wheel into `folder`, and returns its path.
pub(crate) fn build_wheel(folder: &Path, profile: Profile) -> Result<PathBuf> {
    let mut maturin = Environment::for_development()?.module("maturin");
    run_visibly(maturin.args(["build", "-q", "--profile", profile.name(), "--out"]).arg(folder))?;
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    let is_wheel = |path: &PathBuf| path.extension() == Some(OsStr::new("whl"));
    paths.into_iter().find(is_wheel).context("maturin wrote no wheel")
}

pub(crate) fn run(pytest_arguments: &[String]) -> Result<()> {
    let folder = process::target_folder()?.join("python");
    process::empty_folder(&folder)?;
    let wheel = build_wheel(&folder, Profile::Dev)?;
    let environment = Environment::for_development()?;
    run_visibly(environment.pip_install().arg("--force-reinstall").arg(wheel))?;

    run_visibly(environment.module("ruff").args(["format", "--check"]))?;
    run_visibly(environment.module("ruff").arg("check"))?;
    run_visibly(&mut environment.module("mypy"))?;
    // This compares the stubs with what the native module really has.
    run_visibly(environment.module("mypy.stubtest").arg("spirv_llc").current_dir(&folder))?;

    let mut pytest = environment.module("pytest");
    use_pocl(&mut pytest)?;
    pytest.env("PATH", process::path_starting_with(SPIRV_TOOLS.prefix()?.join("bin"))?);
    run_visibly(pytest.arg("--quiet").args(pytest_arguments))
}
