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
    command.args(["--target-env", &environment]);
    // Only HLSL's layouts may need the feature.
    if String::from_utf8_lossy(&fs::read(module)?).contains("NonSemantic.ClspvReflection") {
        return Ok((environment + "-kernels", command));
    }
    command.arg("--scalar-block-layout");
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
    const MEMORY_MODEL: u32 = 3 << 16 | 14;
    const LOGICAL: u32 = 0;
    /// Logical, with device addresses besides.
    const PHYSICAL_STORAGE_BUFFER: u32 = 5348;
    instructions(words)
        .any(|rest| matches!(rest, [MEMORY_MODEL, LOGICAL | PHYSICAL_STORAGE_BUFFER, ..]))
}

fn has_entry_point(words: &[u32]) -> bool {
    const ENTRY_POINT: u16 = 15;
    instructions(words).any(|rest| rest.first().is_some_and(|&header| header as u16 == ENTRY_POINT))
}
