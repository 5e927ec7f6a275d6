//! Why and where reading failed.

use std::ops::Range;

use spirv_llc_ir::ErrorKind;
use thiserror::Error;

/// A place in the input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Position {
    /// No place in particular.
    Whole,
    /// A range of bytes of a text file.
    Text(Range<usize>),
    /// An offset in bits into a bitcode file.
    Bit(u64),
    /// An offset in words into a SPIR-V module.
    Word(u32),
}

/// Input that is malformed, past a limit, or without meaning on a device.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("{}", .0.message)]
pub struct ReadError(Box<Details>);

/// Boxed, so that the readers' results stay small.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    position: Position,
}

impl ReadError {
    /// An error in malformed input.
    #[cold]
    pub fn new(message: impl Into<String>, position: Position) -> Self {
        Self(Box::new(Details { kind: ErrorKind::Invalid, message: message.into(), position }))
    }

    /// The same error, for input that LLVM would accept.
    #[must_use]
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Why the input is refused.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where the fault lies.
    pub fn position(&self) -> &Position {
        &self.0.position
    }
}
