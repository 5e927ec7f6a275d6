//! What only shaders need: entry points, resources and logical addressing.

use spirv_llc_ir::{Body, Function, Module};

use crate::{Error, Options};

/// Rewrites the whole module, after the regularizer and before any other stage.
pub(crate) fn run(
    _module: &mut Module,
    _bodies: &mut Vec<(Function, Body)>,
    _options: &Options,
) -> Result<(), Vec<Error>> {
    Ok(())
}
