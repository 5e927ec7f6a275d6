//! Writes IR as bitcode or text for LLVM 15 to 23. Internal to `spirv-llc`: this API may change in
//! any release.
//!
//! Both forms are LLVM 15's, which every later release reads and upgrades. So the version decides
//! only whether target types are kept, and which constructs must be refused.
//!
//! A module is written in steps, of which those for one function may run on any thread:
//!
//! | Step | For | Does |
//! |---|---|---|
//! | [`prepare_module`] | the module | settles what LLVM's verifier demands and ours does not |
//! | [`prepare_body`] | a function | the same. [`text`] takes it from here |
//! | [`FunctionDraft::new`] | a function | makes its records, after which the body can be dropped |
//! | [`ModuleDraft::new`] | the module | numbers types, globals, attributes and metadata |
//! | [`ModuleDraft::encode`] | a function | turns its records into bits |
//! | [`ModuleDraft::finish`] | the module | joins them |

mod bitcode;
mod prepare;
mod version;

use spirv_llc_ir::{Definition, ErrorKind, Module, module_text_in};

pub use bitcode::{EncodedFunction, FunctionDraft, ModuleDraft};
pub use prepare::{prepare_body, prepare_module};
pub use version::LlvmVersion;

/// Valid IR that cannot be written.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct WriteError {
    /// What is in the way.
    pub message: String,
    /// Whether that is a construct or a limit.
    pub kind: ErrorKind,
}

impl WriteError {
    fn unsupported(message: String) -> Self {
        Self { message, kind: ErrorKind::Unsupported }
    }
}

/// The text of a prepared module with its prepared bodies.
pub fn text(
    module: &Module,
    definitions: &[Definition<'_>],
    version: LlvmVersion,
) -> Result<String, WriteError> {
    for definition in definitions {
        version.check_expressions_in_text(definition.body)?;
    }
    module_text_in(version.syntax(), module, definitions).ok_or_else(|| WriteError {
        message: "the text would be longer than the limit of 256 MiB".to_owned(),
        kind: ErrorKind::Limit,
    })
}
