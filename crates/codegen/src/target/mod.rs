//! What SPIR-V and its environments have, and how the stages name it in IR. Nothing here changes a
//! function.

pub(crate) mod atomics;
pub(crate) mod decorations;
pub(crate) mod explicit_types;
pub(crate) mod float_controls;
pub(crate) mod literals;
pub(crate) mod memory_rules;
pub(crate) mod module_info;
pub(crate) mod opcodes;
pub(crate) mod pointers;
pub(crate) mod printing;
pub mod reflection;
pub(crate) mod requirements;
pub(crate) mod rules;
pub(crate) mod shader_stages;
pub(crate) mod spaces;
pub(crate) mod spirv_op;
pub(crate) mod spirv_type;
pub(crate) mod structure;
pub(crate) mod vulkan_builtins;
