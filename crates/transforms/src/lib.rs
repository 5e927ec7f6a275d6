//! Passes and analyses on LLVM IR that know no SPIR-V. Internal to `spirv-llc`: this API may change
//! in any release.
//!
//! A pass takes a verified body whose blocks are [in order](block_order), and leaves it so.

pub mod block_order;
pub mod call_graph;
pub mod dead_code;
pub mod inliner;
pub mod limits;
pub mod promotion;
pub mod reach;
pub mod ssa;
pub mod structors;
