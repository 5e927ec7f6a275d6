//! Installs the program, with its links, its completions and its manual page.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::write;
use crate::VERSION;
use crate::process::{self, Profile};

/// The links have a folder of their own, so that unpacking into `/usr/local` hides none of LLVM's
/// programs.
pub(super) const LINKS_FOLDER: &str = "libexec/spirv-llc";

/// Each shell, and where it looks for completions.
pub(super) const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/spirv-llc"),
    ("fish", "share/fish/vendor_completions.d/spirv-llc.fish"),
    ("zsh", "share/zsh/site-functions/_spirv-llc"),
];

pub(super) const MANUAL_PAGE: &str = "share/man/man1/spirv-llc.1";

pub(super) fn install(prefix: &Path, profile: Profile) -> Result<()> {
    let program = prefix.join("bin/spirv-llc");
    fs::create_dir_all(prefix.join("bin"))?;
    fs::copy(process::build_program_in("spirv-llc", profile)?, &program)?;

    let links = prefix.join(LINKS_FOLDER);
    fs::create_dir_all(&links)?;
    // clang asks for the translator of its own version first.
    let numbered = (15..=23).map(|major| format!("llvm-spirv-{major}"));
    for name in ["llc", "llvm-spirv"].map(String::from).into_iter().chain(numbered) {
        symlink("../../bin/spirv-llc", links.join(name))?;
    }

    let scratch = tempfile::tempdir()?;
    for (shell, place) in COMPLETIONS {
        let mut command = Command::new(&program);
        let script = process::run(command.args(["--completions", shell]), scratch.path())?;
        write(&prefix.join(place), script)?;
    }

    let mut page = Vec::new();
    let manual = clap_mangen::Man::new(spirv_llc::cli::command());
    manual.source(format!("spirv-llc {VERSION}")).render(&mut page)?;
    write(&prefix.join(MANUAL_PAGE), page)
}
