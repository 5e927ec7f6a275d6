//! What stages tell the merge about the module as a whole, beyond what the IR can say.

use hashbrown::HashMap;
use spirv_llc_ir::{Function, GlobalValue, Type, Variable};
use spirv_llc_mc_desc::{Decoration, ExecutionMode, ExecutionModel};

use crate::target::literals::Literals;

/// A function that the host can launch. Its interface is worked out from the variables that it
/// reaches.
pub(crate) struct EntryPoint {
    pub(crate) function: Function,
    /// The function that the input's metadata names. It differs from `function` if that is a
    /// wrapper.
    pub(crate) declared_as: Function,
    pub(crate) name: Box<str>,
    pub(crate) model: ExecutionModel,
    pub(crate) modes: Vec<(ExecutionMode, Literals)>,
}

#[derive(Default)]
pub(crate) struct ModuleInfo {
    pub(crate) entry_points: Vec<EntryPoint>,
    /// Emitted with their function or variable, if that is.
    pub(crate) decorations: HashMap<GlobalValue, Vec<(Decoration, Literals)>>,
    /// A shader's buffers and images that another invocation may write.
    pub(crate) writable_resources: Vec<Variable>,
    /// The masks that the input gives `FPFastMathDefault`, by entry point and type.
    pub(crate) fast_math_defaults: HashMap<(Function, Type), u32>,
}

impl ModuleInfo {
    pub(crate) fn decorate(
        &mut self,
        global: GlobalValue,
        decoration: Decoration,
        literals: &[u32],
    ) {
        self.decorations.entry(global).or_default().push((decoration, literals.into()));
    }
}
