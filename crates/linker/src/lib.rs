//! Several modules of LLVM IR as one, by LLVM's rules. Internal to `spirv-llc`: this API may change
//! in any release.
//!
//! [`link`] reads no function body. It settles what each symbol means and builds a module of the
//! declarations and variables. A body is decoded in its own module when it is needed, and an
//! [`Importer`] then carries it over.

mod assembly;
mod importer;
mod module_flags;
mod resolution;

use spirv_llc_ir::{Function, Module, PrimaryMap};

pub use self::importer::Importer;

/// One of the modules to link.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    /// What messages call it.
    pub name: &'a str,
    /// Its declarations and variables.
    pub module: &'a Module,
    /// Whether it is a member of an archive, which is linked only if it defines a symbol that is
    /// needed.
    pub is_on_demand: bool,
}

/// Why modules cannot be linked. The messages name the parts.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum LinkError {
    #[error("`{symbol}` is defined twice, in {first} and in {second}")]
    DefinedTwice { symbol: Box<str>, first: String, second: String },
    #[error("the data layouts of {first} and {second} disagree")]
    Layouts { first: String, second: String },
    #[error("{first} and {second} disagree on {subject}")]
    Disagreement { subject: String, first: String, second: String },
}

/// Where a function of the linked module comes from.
#[derive(Clone, Copy)]
pub struct Origin {
    /// The position of its part.
    pub part: usize,
    /// The function in that part.
    pub function: Function,
}

/// What is needed to give a linked module its bodies.
pub struct Links {
    /// For each function that the linked module starts with.
    pub origins: PrimaryMap<Function, Origin>,
    /// For each part; one that was not needed has an importer that knows no global.
    pub importers: Vec<Importer>,
}

/// Links `parts`, of which there is at least one. `wanted` are symbols that archives should supply
/// too.
pub fn link(parts: &[Part<'_>], wanted: &[String]) -> Result<(Module, Links), LinkError> {
    let resolution = resolution::resolve(parts, wanted)?;
    assembly::assemble(parts, &resolution)
}
