//! What a stage sees while it rewrites one function.

use std::ops::Deref;

use spirv_llc_ir::{Body, Builder, Dfg, Edit, Function, FunctionData, Module, Types, Value};
use spirv_llc_target_info::Subtarget;
use spirv_llc_transforms::limits;

use crate::lower::helpers::Helpers;
use crate::lower::private_memory::Disguises;
use crate::support::error::Result;
use crate::support::options::Options;
use crate::target::memory_rules::MemoryRules;
use crate::target::rules::Rules;

/// The parts of a compilation that threads share.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) module: &'a Module,
    pub(crate) types: &'a Types,
    pub(crate) options: &'a Options,
    pub(crate) target: &'a Subtarget,
    /// Given to the stages that lower atomics with physical addressing.
    pub(crate) disguises: Option<&'a Disguises<'a>>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(module: &'a Module, options: &'a Options) -> Self {
        Self { module, types: &module.types, options, target: &options.target, disguises: None }
    }

    /// Which types the target has.
    pub(crate) fn rules(&self) -> Rules<'a> {
        Rules::new(self.target, self.types)
    }

    /// Which scopes and orders the environment has.
    pub(crate) fn memory_rules(&self) -> MemoryRules {
        MemoryRules::new(self.module, self.target)
    }

    /// The declaration of a function of the module.
    pub(crate) fn function(&self, function: Function) -> &'a FunctionData {
        &self.module.functions[function]
    }

    /// [`Body::rewrite`], within the limit on growth, and with each fault tied to the instruction
    /// that was being edited.
    pub(crate) fn rewrite(
        &self,
        body: &mut Body,
        wanted: impl FnMut(&Dfg, Value) -> bool,
        edit: impl FnMut(&mut Builder<'_>, Value) -> Result<Edit>,
    ) -> Result<()> {
        limits::rewrite(self.types, body, wanted, edit)
    }
}

/// The context of the stages that may add helper functions. The module gains no other function
/// while one exists.
#[derive(Clone, Copy)]
pub(crate) struct HelperContext<'a> {
    pub(crate) plain: Context<'a>,
    pub(crate) helpers: &'a Helpers,
}

impl<'a> HelperContext<'a> {
    /// The declaration of a function of the module, or of a helper.
    pub(crate) fn function(&self, function: Function) -> &'a FunctionData {
        self.helpers.declaration(function).unwrap_or_else(|| self.plain.function(function))
    }
}

impl<'a> Deref for HelperContext<'a> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        &self.plain
    }
}
