//! What a stage sees while it rewrites one function.

use spirv_llc_ir::{Body, Builder, Dfg, Edit, Function, FunctionData, Module, Types, Value};
use spirv_llc_target_info::Subtarget;

use crate::Options;
use crate::error::Result;
use crate::growth::{MAX_GROWTH, too_much_growth};
use crate::helpers::Helpers;
use crate::legalizer::Rules;
use crate::private_memory::Disguises;

/// The parts of a compilation that threads share.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) module: &'a Module,
    pub(crate) types: &'a Types,
    pub(crate) options: &'a Options,
    pub(crate) target: &'a Subtarget,
    pub(crate) helpers: &'a Helpers,
    /// Given to the stages that lower a kernel module's atomics.
    pub(crate) disguises: Option<&'a Disguises<'a>>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(module: &'a Module, options: &'a Options, helpers: &'a Helpers) -> Self {
        Self { module, types: &module.types, options, target: &options.target, helpers, disguises: None }
    }

    /// Which types the target has.
    pub(crate) fn rules(&self) -> Rules<'a> {
        Rules::new(self.target, self.types)
    }

    /// The declaration of a function of the module, or of a helper.
    pub(crate) fn function(&self, function: Function) -> &'a FunctionData {
        self.helpers.declaration(function).unwrap_or_else(|| &self.module.functions[function])
    }

    /// [`Body::rewrite`], within the limit on growth, and with each fault tied to the instruction that was being edited.
    pub(crate) fn rewrite(
        &self,
        body: &mut Body,
        wanted: impl FnMut(&Dfg, Value) -> bool,
        mut edit: impl FnMut(&mut Builder<'_>, Value) -> Result<Edit>,
    ) -> Result<()> {
        let most_values = body.dfg.len() + MAX_GROWTH;
        body.rewrite(self.types, wanted, |b, inst| {
            let edited = if b.body.dfg.len() <= most_values { edit(b, inst) } else { Err(too_much_growth()) };
            edited.map_err(|fault| fault.at(inst))
        })
    }
}
