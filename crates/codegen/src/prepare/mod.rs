//! Prepare functions: expands the intrinsics and instructions that have no single SPIR-V instruction.

use spirv_llc_ir::Body;

use crate::context::Context;
use crate::error::Result;

pub(crate) fn run(_cx: Context<'_>, _body: &mut Body) -> Result<()> {
    Ok(())
}
