//! The stages from LLVM IR to a SPIR-V module. Internal to `spirv-llc`: this API may change in any release.
//!
//! Every stage before the selector rewrites IR into simpler IR, naming SPIR-V's own instructions through
//! `spirv_op` where it needs them. `pipeline` runs the stages; `docs/architecture.md` explains them.

mod builtins;
mod call_lowering;
mod context;
mod dead_code;
mod debug_info;
mod decorations;
mod error;
mod explicit_types;
mod float_controls;
mod fragment;
mod growth;
mod helpers;
mod inliner;
mod legalizer;
mod memory_rules;
mod merge;
mod module_info;
mod number_map;
mod options;
mod parallel;
mod pipeline;
mod pointee_types;
mod pointers;
mod prepare;
mod private_memory;
mod promotion;
mod reach;
mod registry;
mod regularizer;
mod requirements;
mod selector;
mod spaces;
mod spirv_op;
mod ssa;
mod stage;
mod structors;
mod structure;
mod structurizer;
mod type_cache;
mod vulkan;

pub use error::{Error, SourcePlace};
pub use options::{Contraction, DebugFlavour, Dialect, Options};
pub use pipeline::{BodySource, Outcome, compile};
pub use stage::Stage;
