//! `check-naga MODULE` succeeds if naga, the shader translator of wgpu, reads and validates it.

use anyhow::{Context, Result};
use naga::front::spv::{Options, parse_u8_slice};
use naga::valid::{Capabilities, ShaderStages, SubgroupOperationSet, ValidationFlags, Validator};

fn main() -> Result<()> {
    let path = std::env::args_os().nth(1).context("usage: check-naga MODULE")?;
    // A capability that naga does not list need not stop it from checking the code.
    let options = Options { strict_capabilities: false, ..Options::default() };
    let module = parse_u8_slice(&std::fs::read(path)?, &options)?;
    Validator::new(ValidationFlags::all(), Capabilities::all())
        .subgroup_stages(ShaderStages::all())
        .subgroup_operations(SubgroupOperationSet::all())
        .validate(&module)?;
    Ok(())
}
