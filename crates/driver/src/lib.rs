//! Compiles LLVM IR to SPIR-V, with no LLVM linked.
//!
//! [`compile`] takes text or bitcode from LLVM 7 to 23 and gives a module for OpenCL or Vulkan. It keeps no global
//! state, prints nothing, and may be called from many threads at once. Depend on this crate with
//! `default-features = false` to leave the command line out.
//!
//! ```
//! use spirv_llc::{ErrorKind, Options};
//!
//! let error = spirv_llc::compile(b"kernel void k() {}", &Options::default()).unwrap_err();
//! assert_eq!(error.kind(), ErrorKind::InvalidInput);
//! assert!(error.to_string().contains("OpenCL C"));
//! ```

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod error;
mod excerpt;
mod input;
mod options;
mod output;
mod pipeline;
mod report;
mod target_machine;

pub use error::{Diagnostic, Error, ErrorKind, Position, SourceLocation};
pub use options::{Capability, Contraction, DebugInfo, Dialect, Extensions, OptionError, Options, Target, Version};
pub use output::{Format, Module};

/// Compiles a module of LLVM IR, text or bitcode.
///
/// # Errors
///
/// If the input is not valid IR, or the target cannot express it. No input causes a panic.
pub fn compile(input: &[u8], options: &Options) -> Result<Module, Error> {
    pipeline::run(input, options, &mut pipeline::Inspection::default())
}
