//! Bitcode.
//!
//! A function's records hold numbers that only the whole module can give: those of types, of
//! metadata, and of globals, whose count grows with each intrinsic that any function calls. So they
//! are first drafted with handles in those places, and become bits when all is numbered. Numbers
//! are given in order of first use, so the output does not depend on threads.

mod attributes;
mod calls;
mod constants;
mod debug_info;
mod function;
mod globals;
mod instructions;
mod metadata;
mod module;
mod numbering;
mod operators;
mod records;
mod stream;
mod types;

pub use function::FunctionDraft;
pub use module::{EncodedFunction, ModuleDraft};
