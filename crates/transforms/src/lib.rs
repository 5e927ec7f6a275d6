//! Passes and analyses on LLVM IR that know no SPIR-V. Internal to `spirv-llc`: this API may change
//! in any release.
//!
//! A pass takes a verified body whose blocks are [in order](block_order), and leaves it so.

pub mod block_order;
pub mod call_graph;
pub mod dead_code;
mod extra_parameters;
pub mod function_pointers;
pub mod gathering;
pub mod inliner;
pub mod lanes;
pub mod limits;
pub mod narrowing;
pub mod promotion;
pub mod reachability;
pub mod recursion;
pub mod relative_tables;
pub mod software_stack;
pub mod ssa;
pub mod structors;
pub mod value_numbering;
pub mod variable_table;
pub mod variadics;

use spirv_llc_ir::{Body, Function};

/// The bodies of a module's functions.
pub type Bodies = Vec<(Function, Body)>;

/// Starts the name of each function that the compiler adds of its own accord.
pub const OWN_PREFIX: &str = "spirv_llc.";
