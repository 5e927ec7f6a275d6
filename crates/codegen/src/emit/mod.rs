//! From legal IR to the words of a module.

pub(crate) mod call_lowering;
pub(crate) mod debug_info;
pub(crate) mod fragment;
pub(crate) mod interface;
pub(crate) mod linkage;
pub(crate) mod lowered;
pub(crate) mod merge;
pub(crate) mod pointee_types;
pub(crate) mod program;
pub(crate) mod registry;
pub(crate) mod selector;
