//! OpenCL C's and `__spirv_*` builtins: looked up once for each declaration, then lowered at each call.

use spirv_llc_ir::{Body, Module};

use crate::Options;
use crate::context::Context;
use crate::error::Result;

/// What each declaration of a module means.
pub(crate) struct Builtins;

impl Builtins {
    pub(crate) fn look_up(_module: &mut Module, _options: &Options) -> Result<Self> {
        Ok(Self)
    }

    /// Replaces each call of a builtin.
    pub(crate) fn lower(&self, _cx: Context<'_>, _body: &mut Body) -> Result<()> {
        Ok(())
    }
}
