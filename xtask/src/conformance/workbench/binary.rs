//! What a compiled module says of its environment.
//!
//! It is read without mc-desc, so that `cargo xtask gen` builds even when the tables do not.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};

use crate::tools::SPIRV_TOOLS;

pub(super) const HEADER_WORDS: usize = 5;

/// The environment that a module is judged in, and `spirv-val` set up for it: with Vulkan's rules
/// for a shader, and those of the module's own version for a kernel or for a library, which Vulkan
/// does not have.
pub(crate) fn validator(module: &Path) -> Result<(String, Command)> {
    let words = read_words(module)?;
    let mut command = SPIRV_TOOLS.command("spirv-val")?;
    let environment = if has_logical_addressing(&words) && has_entry_point(&words) {
        "vulkan1.3".to_owned()
    } else {
        universal_environment(&words)
    };
    command.args(["--scalar-block-layout", "--target-env", &environment]);
    Ok((environment, command))
}

pub(super) fn read_words(module: &Path) -> Result<Vec<u32>> {
    match fs::read(module)?.as_chunks() {
        (words, []) if words.len() >= HEADER_WORDS => {
            Ok(words.iter().map(|&word| u32::from_ne_bytes(word)).collect())
        }
        _ => bail!("{} is not a SPIR-V binary", module.display()),
    }
}

pub(super) fn universal_environment(words: &[u32]) -> String {
    format!("spv1.{}", words[1] >> 8 & 0xff)
}

pub(crate) fn is_shader(module: &Path) -> Result<bool> {
    Ok(has_logical_addressing(&read_words(module)?))
}

/// The words from the start of each instruction on.
fn instructions(words: &[u32]) -> impl Iterator<Item = &[u32]> {
    std::iter::successors(words.get(HEADER_WORDS..), |rest| {
        rest.get((*rest.first()? as usize >> 16).max(1)..)
    })
}

fn has_logical_addressing(words: &[u32]) -> bool {
    const LOGICAL_MEMORY_MODEL: [u32; 2] = [3 << 16 | 14, 0];
    instructions(words).any(|rest| rest.starts_with(&LOGICAL_MEMORY_MODEL))
}

fn has_entry_point(words: &[u32]) -> bool {
    const ENTRY_POINT: u16 = 15;
    instructions(words).any(|rest| rest.first().is_some_and(|&header| header as u16 == ENTRY_POINT))
}
