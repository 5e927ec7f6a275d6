//! Bounds that the readers enforce and every later stage relies on.

use thiserror::Error;

use crate::{ErrorKind, stack};

/// The widest integer, in bits.
pub const MAX_INT_BITS: u32 = 32768;
/// The longest vector, in lanes.
pub const MAX_LANES: u32 = 8192;
/// The largest vector, in bits: the longest one of 64-bit lanes.
pub const MAX_VECTOR_BITS: u64 = 64 * MAX_LANES as u64;
/// The highest address space.
pub const MAX_ADDRESS_SPACE: u32 = (1 << 14) - 1;
/// How deep types and constants may nest. It is SPIR-V's limit for structs, and makes recursion
/// over them safe.
pub const MAX_NESTING: u32 = 255;

/// Whether a type or constant of this depth must be refused: for good, or until the [stack] is
/// larger.
#[inline]
pub fn is_too_deep(depth: u32) -> bool {
    depth > MAX_NESTING || !stack::can_nest(depth)
}

/// A type that LLVM or our limits do not allow.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum TypeError {
    #[error("an integer of {0} bits is outside the limits of 1 to {MAX_INT_BITS}")]
    IntBits(u64),
    #[error("a vector of {0} lanes is outside the limits of 1 to {MAX_LANES}")]
    Lanes(u64),
    #[error("a vector of {0} bits is past the limit of {MAX_VECTOR_BITS}")]
    VectorBits(u64),
    #[error("a vector's lanes must be integers, floats or pointers")]
    LaneType,
    #[error("address space {0} is past the limit of {MAX_ADDRESS_SPACE}")]
    AddressSpace(u64),
    #[error("a type is nested more than {MAX_NESTING} deep")]
    Nesting,
}

impl TypeError {
    /// Whether the type is malformed, or only too large.
    pub fn kind(self) -> ErrorKind {
        match self {
            Self::IntBits(0) | Self::Lanes(0) | Self::LaneType => ErrorKind::Invalid,
            _ => ErrorKind::Limit,
        }
    }
}
