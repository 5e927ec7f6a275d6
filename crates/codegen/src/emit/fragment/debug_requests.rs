//! What a function's debug instructions ask of the merge.

use smallvec::SmallVec;
use spirv_llc_ir::{Function, Md};

/// What a function's debug instructions need at module scope.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum DebugRequest {
    /// The extended instruction set.
    Import,
    /// The subprogram of a function that the module defines.
    Definition(Md, Function),
    Scope(Md),
    InlinedAt(Md),
    /// What a line names as the file of a scope.
    FileOfScope(Md),
    LocalVariable(Md),
    Expression(Expression),
}

/// An operation, then its arguments.
pub(crate) type Operation = SmallVec<[u32; 3]>;

/// An expression in SPIR-V's operations.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Expression(pub(crate) Vec<Operation>);
