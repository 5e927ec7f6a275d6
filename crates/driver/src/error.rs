//! Why a compilation failed.

use std::fmt;

use crate::excerpt::Excerpt;
use crate::report::Report;

/// A failed compilation: one diagnostic for each function that failed, up to a limit, or one for
/// the module.
///
/// `Display` gives all of them, as the command line would.
#[derive(Clone, Debug)]
pub struct Error {
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// How many more there were.
    pub(crate) omitted: usize,
}

impl Error {
    const MAX_DIAGNOSTICS: usize = 20;

    /// `diagnostics` must not be empty.
    pub(crate) fn new(diagnostics: impl ExactSizeIterator<Item = Diagnostic>) -> Self {
        let omitted = diagnostics.len().saturating_sub(Self::MAX_DIAGNOSTICS);
        Self { diagnostics: diagnostics.take(Self::MAX_DIAGNOSTICS).collect(), omitted }
    }

    /// The kind of the first diagnostic.
    pub fn kind(&self) -> ErrorKind {
        self.diagnostics[0].kind
    }

    /// The diagnostics, in the input's order. There is at least one.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::new(std::iter::once(diagnostic))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Report { error: self, colour: false }.fmt(f)
    }
}

impl std::error::Error for Error {}

/// Whose fault a diagnostic is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is not well-formed LLVM IR or SPIR-V.
    InvalidInput,
    /// The module's triple is not a SPIR-V target, or the module disagrees with the options.
    Target,
    /// The IR is valid, but the target cannot express it with the allowed version and extensions.
    Unsupported,
    /// The module is past a limit of SPIR-V or of the compiler.
    LimitExceeded,
}

impl ErrorKind {
    pub(crate) fn of(kind: spirv_llc_ir::ErrorKind) -> Self {
        match kind {
            spirv_llc_ir::ErrorKind::Invalid => Self::InvalidInput,
            spirv_llc_ir::ErrorKind::Unsupported => Self::Unsupported,
            spirv_llc_ir::ErrorKind::Limit => Self::LimitExceeded,
        }
    }
}

/// One thing that is wrong, and where.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whose fault it is.
    pub kind: ErrorKind,
    /// What is wrong.
    pub message: String,
    /// The name of the input, or `archive(member)`. `None` for a fault of several together.
    pub input: Option<String>,
    /// The place in a text input.
    pub position: Option<Position>,
    /// The function, without its `@`.
    pub function: Option<String>,
    /// The instruction, as LLVM IR.
    pub instruction: Option<String>,
    /// The place in the program's source, if the IR has debug info.
    pub source: Option<SourceLocation>,
    /// What to do about it.
    pub help: Option<String>,
    pub(crate) excerpt: Option<Excerpt>,
}

impl Diagnostic {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            kind,
            message,
            input: None,
            position: None,
            function: None,
            instruction: None,
            source: None,
            help: None,
            excerpt: None,
        }
    }

    pub(crate) fn in_input(self, name: &str) -> Self {
        Self { input: Some(name.to_owned()), ..self }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// A place in a text. Both numbers start at 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The column, in characters; 0 if it is not known.
    pub column: usize,
}

/// A place in the source that the IR was compiled from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLocation {
    /// The file, as the debug info names it.
    pub file: String,
    /// The line and column.
    pub position: Position,
}
