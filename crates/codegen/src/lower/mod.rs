//! The stages that rewrite IR into simpler IR, until the selector has an instruction for each node.

pub(crate) mod addressing;
pub(crate) mod builtins;
pub(crate) mod clean_up;
pub(crate) mod context;
pub(crate) mod entries;
pub(crate) mod entry_points;
pub(crate) mod helpers;
pub(crate) mod kernel_builtins;
pub(crate) mod kernels;
pub(crate) mod legalizer;
pub(crate) mod maths;
pub(crate) mod prepare;
pub(crate) mod private_memory;
pub(crate) mod program;
pub(crate) mod regularizer;
pub(crate) mod resources;
pub(crate) mod runtime;
mod short_floats;
pub(crate) mod spv_intrinsics;
pub(crate) mod stage_instructions;
pub(crate) mod strict_floats;
pub(crate) mod structurizer;
