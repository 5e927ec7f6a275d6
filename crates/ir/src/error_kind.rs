//! What the errors of the readers, the verifier and a backend have in common.

/// Why a module is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// It is not valid IR.
    Invalid,
    /// It is valid, but the target cannot express it.
    Unsupported,
    /// It is past one of our limits or the target's.
    Limit,
}
