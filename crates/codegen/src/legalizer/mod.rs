//! Rewrites the types that the target lacks into those that it has.

mod memory_types;
mod rules;

use spirv_llc_ir::{Body, Function, Module};

pub(crate) use self::rules::Rules;
use crate::Options;
use crate::context::Context;
use crate::error::Result;

/// Legalizes a body, its parameters and its calls. The module still has its original signatures and variables.
pub(crate) fn run(_cx: Context<'_>, _function: Function, _body: &mut Body) -> Result<()> {
    Ok(())
}

/// Legalizes signatures and variables, to match the bodies.
pub(crate) fn run_on_module(_module: &mut Module, _options: &Options) -> Result<()> {
    Ok(())
}
