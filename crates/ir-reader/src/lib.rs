//! Reads LLVM IR, text or bitcode, of LLVM 7 to 23. Internal to `spirv-llc`: this API may change in
//! any release.
//!
//! Every difference between versions ends here. [`read`] gives the module at once and leaves the
//! function bodies in the input, to be decoded one at a time on any thread.

mod bitcode;
mod error;
mod text;
mod upgrade;

use spirv_llc_ir::{Body, DataLayout, Function, Module};

pub use bitcode::codes;
pub use error::{Position, ReadError};
pub use upgrade::{aggregate_constant, data_constant, data_element_size};

/// How to read a module.
#[derive(Clone, Copy)]
pub struct ReadOptions<'a> {
    /// Whether to decode debug info, or skip it.
    pub debug_info: bool,
    /// Whether to keep the metadata of globals even where the IR does not know its kind.
    pub other_metadata: bool,
    /// Gives the data layout of a module that states none, from its triple.
    pub default_layout: &'a dyn Fn(&str) -> DataLayout,
}

/// The function bodies of a module, still encoded.
pub trait Bodies: Send + Sync {
    /// Decodes the body of a function that `module` defines.
    fn decode(&self, module: &Module, function: Function) -> Result<Body, ReadError>;

    /// Roughly how many instructions a function has, to plan the work.
    fn size_hint(&self, function: Function) -> usize;
}

/// A module whose function bodies are still in the input.
pub struct ReadModule<'a> {
    /// All but the bodies.
    pub module: Module,
    /// The bodies.
    pub bodies: Box<dyn Bodies + 'a>,
}

/// Whether `input` starts as bitcode does.
pub fn is_bitcode(input: &[u8]) -> bool {
    bitcode::is_bitcode(input)
}

/// Reads everything but the function bodies. The format is told by the content. There is at least
/// one module, and only bitcode can hold more.
pub fn read<'a>(
    input: &'a [u8],
    options: &ReadOptions<'_>,
) -> Result<Vec<ReadModule<'a>>, ReadError> {
    if is_bitcode(input) {
        return bitcode::read(input, options);
    }
    let (module, bodies) = text::read(input, options)?;
    Ok(vec![ReadModule { module, bodies }])
}
