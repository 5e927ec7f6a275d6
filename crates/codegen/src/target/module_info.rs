//! What stages tell the merge about the module as a whole, beyond what the IR can say.

use hashbrown::HashMap;
use spirv_llc_ir::{Function, GlobalValue, Type, Variable};
use spirv_llc_mc_desc::{Decoration, ExecutionMode, ExecutionModel};

use crate::target::literals::Literals;
use crate::target::reflection::{Binding, Reflection};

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

/// How a variable of a kernel module is bound as a buffer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct BoundBuffer {
    pub(crate) binding: Binding,
    /// Whether it is a uniform buffer, not a storage buffer.
    pub(crate) is_uniform: bool,
    pub(crate) is_writable: bool,
    /// Whether the host may bind its memory to another argument too.
    pub(crate) may_alias: bool,
}

/// What the source calls a struct and its members. A name that is not known is empty.
#[derive(Clone)]
pub(crate) struct StructNames {
    pub(crate) name: Box<str>,
    pub(crate) members: Vec<Box<str>>,
}

#[derive(Default)]
pub(crate) struct ModuleInfo {
    pub(crate) entry_points: Vec<EntryPoint>,
    /// Emitted with their function or variable, if that is.
    pub(crate) decorations: HashMap<GlobalValue, Vec<(Decoration, Literals)>>,
    /// A shader's buffers and images that another invocation may write.
    pub(crate) writable_resources: Vec<Variable>,
    /// The names of the structs that have a layout, whose types hold their numbers here.
    pub(crate) struct_names: Vec<StructNames>,
    /// The names of a shader's specialisation constants, by their ids.
    pub(crate) specialization_names: HashMap<u32, Box<str>>,
    /// The masks that the input gives `FPFastMathDefault`, by entry point and type.
    pub(crate) fast_math_defaults: HashMap<(Function, Type), u32>,
    /// The interface of kernels on Vulkan.
    pub(crate) reflection: Option<Reflection>,
    /// The descriptor set of their arguments. The module's buffers come after it.
    pub(crate) argument_set: u32,
    /// The variables that stand for their buffers, until logical addressing declares those.
    pub(crate) bound_buffers: HashMap<Variable, BoundBuffer>,
    /// Likewise for their local arguments, each with the id of the constant for its length.
    pub(crate) specialized_lengths: HashMap<Variable, u32>,
    /// The blocks that device addresses point to.
    pub(crate) addressed_blocks: Vec<Type>,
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
