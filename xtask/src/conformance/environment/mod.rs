//! The rules of the OpenCL and Vulkan environments that `spirv-val` does not check.
//!
//! A module that breaks one is valid to the validator and usually runs on a CPU, but a GPU's driver
//! may compute anything. [`Workbench::validate`](super::Workbench::validate) applies them to every
//! module.

mod examples;
mod floats;
mod input;
mod kernels;
mod listing;
mod rules;
mod shaders;
mod synchronization;

use anyhow::{Result, bail};

pub(super) use self::examples::cases;
pub(super) use self::input::Input;
use self::listing::Listing;
use self::rules::{Environment, RULES};

/// Fails on the first rule that a module breaks, given its `disassembly` with raw ids.
pub(super) fn check(disassembly: &str, input: &Input) -> Result<()> {
    let text = listing::without_strings(disassembly);
    let listing = Listing::parse(&text, input);
    let environment = if listing.is_shader() { Environment::Vulkan } else { Environment::OpenCl };
    for rule in RULES.iter().filter(|rule| rule.environment == environment) {
        if let Some(breach) =
            listing.instructions.iter().find(|inst| (rule.is_broken_by)(&listing, inst))
        {
            bail!(
                "the rule `{}` is broken: {} ({})\n  {}",
                rule.name,
                rule.says,
                rule.source,
                breach.line
            );
        }
    }
    Ok(())
}
