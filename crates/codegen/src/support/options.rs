//! The choices that one compilation is given.

use std::num::NonZeroUsize;

use spirv_llc_target_info::{Subtarget, Vendor};

use crate::support::member_names::MemberNames;
use crate::support::stage::Stage;

/// How to compile a module.
#[derive(Clone, Debug)]
pub struct Options {
    /// What the output may use.
    pub target: Subtarget,
    /// Whose conventions to follow, where consumers can tell the two tools apart.
    pub dialect: Dialect,
    /// The form in which to keep debug info, if at all.
    pub debug_info: Option<DebugFlavour>,
    /// What to call the members of the structs in a shader's buffers.
    pub member_names: MemberNames,
    /// When kernels get `ContractionOff`.
    pub contraction: Contraction,
    /// An intrinsic that we cannot expand is imported if its name starts with one of these. With
    /// none, [`Dialect::Llc`] imports those whose names are not LLVM's own.
    pub unknown_intrinsics: Vec<String>,
    /// Whether to record kernels' argument types and qualifiers as `OpString`s.
    pub kernel_argument_strings: bool,
    /// Whether to keep attributes and metadata as `NonSemantic.AuxData`.
    pub preserves_aux_data: bool,
    /// The entry points, if the module is a whole program.
    pub entries: Vec<String>,
    /// The bytes of each invocation's software stack. Giving it asks for recursion to be lowered.
    pub stack_size: Option<u32>,
    /// How kernels on Vulkan are passed their buffers.
    pub buffer_form: BufferForm,
    /// Whether such a module describes its interface in `NonSemantic.ClspvReflection`.
    pub embeds_reflection: bool,
    /// The most threads to use; `None` for one a core. The output does not depend on it.
    pub threads: Option<NonZeroUsize>,
    /// Whether to measure each stage.
    pub time_stages: bool,
    /// The stages after which to print the module.
    pub print_after: Vec<Stage>,
    /// Whether to run the verifier after every stage, and not only on the input.
    pub verify_each: bool,
}

impl Options {
    /// Whether the names of C's library mean its functions. `llvm-spirv` leaves them to its
    /// caller's linker.
    pub(crate) fn supplies_libraries(&self) -> bool {
        self.target.has_opencl_source() && (self.dialect == Dialect::Llc || self.is_whole_program())
    }

    /// Whether the flags or the triple ask for an import in place of an intrinsic that we lack.
    pub(crate) fn imports_intrinsic(&self, name: &str) -> bool {
        self.unknown_intrinsics.iter().any(|prefix| name.starts_with(prefix))
            || self.dialect == Dialect::Llc && self.target.triple.vendor == Vendor::Amd
    }

    /// Whether the module is a whole program, so that nothing will be linked to it.
    pub(crate) fn is_whole_program(&self) -> bool {
        !self.entries.is_empty()
    }

    /// `llc`'s defaults for a target.
    pub fn new(target: Subtarget) -> Self {
        Self {
            target,
            dialect: Dialect::Llc,
            debug_info: None,
            member_names: MemberNames::default(),
            contraction: Contraction::AsWritten,
            unknown_intrinsics: Vec::new(),
            kernel_argument_strings: false,
            preserves_aux_data: false,
            entries: Vec::new(),
            stack_size: None,
            buffer_form: BufferForm::Cheapest,
            embeds_reflection: true,
            threads: None,
            time_stages: false,
            print_after: Vec::new(),
            verify_each: false,
        }
    }
}

/// The tool that a caller expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// LLVM's backend.
    Llc,
    /// Khronos's `llvm-spirv`.
    Translator,
}

/// An extended instruction set for debug info.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugFlavour {
    /// `OpenCL.DebugInfo.100`.
    OpenCl100,
    /// `NonSemantic.Shader.DebugInfo.100`.
    Shader100,
    /// `NonSemantic.Shader.DebugInfo.200`.
    Shader200,
}

/// Whether a consumer may fuse a kernel's floating-point operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contraction {
    /// As the IR says.
    AsWritten,
    /// In no kernel.
    Forbidden,
    /// In every kernel.
    Allowed,
}

/// How kernels on Vulkan are passed their buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferForm {
    /// As bindings, unless some pointer needs addresses.
    Cheapest,
    /// As bindings, or not at all.
    Bindings,
    /// As device addresses.
    Addresses,
}
