//! Child processes, cargo among them.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use wait_timeout::ChildExt;

use crate::workspace_root;

/// Far above what any step needs; it turns a kernel that never ends into a failure.
const TIME_LIMIT: Duration = Duration::from_secs(180);

/// A profile of the workspace's `Cargo.toml`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Profile {
    Dev,
    Fuzz,
    Release,
}

impl Profile {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Dev => "dev",
            Self::Fuzz => "fuzz",
            Self::Release => "release",
        }
    }

    /// The name of the folder that holds its products.
    fn folder(self) -> &'static str {
        if self == Self::Dev { "debug" } else { self.name() }
    }
}

/// How a program ended.
pub(crate) struct Outcome {
    pub status: ExitStatus,
    /// Standard output and standard error together.
    pub said: String,
}

/// Runs a command under the time limit. What it says is kept in `log.txt` in `folder`.
pub(crate) fn attempt(command: &mut Command, folder: &Path) -> Result<Outcome> {
    let log_path = folder.join("log.txt");
    let log = File::create(&log_path)?;
    let child = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn();
    let mut child = child.with_context(|| format!("cannot start {command:?}"))?;
    let Some(status) = child.wait_timeout(TIME_LIMIT)? else {
        child.kill()?;
        child.wait()?;
        bail!("{command:?} did not end in {TIME_LIMIT:?}");
    };
    Ok(Outcome { status, said: String::from_utf8_lossy(&fs::read(log_path)?).into_owned() })
}

/// Like [`attempt`], for a command that must succeed. Returns what it said.
pub(crate) fn run(command: &mut Command, folder: &Path) -> Result<String> {
    let Outcome { status, said } = attempt(command, folder)?;
    ensure!(status.success(), "{}\n({status}: {command:?})", said.trim_end());
    Ok(said)
}

/// Cargo, in the workspace.
pub(crate) fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(workspace_root());
    command
}

/// Runs a command whose output goes to the terminal, with no time limit.
pub(crate) fn run_visibly(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{status}: {command:?}");
    Ok(())
}

/// Cargo's target folder.
pub(crate) fn target_folder() -> Result<PathBuf> {
    let program = env::current_exe()?;
    Ok(program.ancestors().nth(2).context("xtask is not in a target folder")?.to_owned())
}

/// Builds a package with the dev profile, and returns the path of its program of the same name.
pub(crate) fn build_program(package: &str) -> Result<PathBuf> {
    build_program_in(package, Profile::Dev)
}

/// As [`build_program`], with any profile.
pub(crate) fn build_program_in(package: &str, profile: Profile) -> Result<PathBuf> {
    Ok(build(package, profile)?.join(package).with_extension(env::consts::EXE_EXTENSION))
}

/// Builds a package with a cargo profile, and returns the folder that holds its products.
pub(crate) fn build(package: &str, profile: Profile) -> Result<PathBuf> {
    run_visibly(cargo().args([
        "build",
        "--quiet",
        "--package",
        package,
        "--profile",
        profile.name(),
    ]))?;
    Ok(target_folder()?.join(profile.folder()))
}

/// Makes `path` an empty folder.
pub(crate) fn empty_folder(path: &Path) -> Result<()> {
    if path.exists() {
        fs::remove_dir_all(path)?;
    }
    fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))
}

/// `PATH`, with `folder` in front.
pub(crate) fn path_starting_with(folder: PathBuf) -> Result<OsString> {
    let inherited = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths([folder].into_iter().chain(env::split_paths(&inherited)))?)
}
