//! Compiles LLVM IR to SPIR-V and [back](reverse()), with no LLVM linked.
//!
//! [`compile`] takes text or bitcode from LLVM 7 to 23 and gives a module for OpenCL or Vulkan. It
//! keeps no global state, prints nothing, and may be called from many threads at once. Depend on
//! this crate with `default-features = false` to leave the command line out.
//!
//! ```
//! use spirv_llc::{Format, Options, Version};
//!
//! let ir = "define spir_kernel void @nothing() { ret void }";
//! let mut options = Options::default();
//! options.max_version = Some(Version::V1_2);
//!
//! let module = spirv_llc::compile(ir.as_bytes(), &options)?;
//! assert_eq!(module.version(), Version::V1_0);
//! assert_eq!(module.to_words()[0], 0x0723_0203);
//! assert!(String::from_utf8(module.to_bytes(Format::Text))?.contains("OpEntryPoint Kernel"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An [`Error`] prints as the command line's message, and also gives its parts:
//!
//! ```
//! use spirv_llc::{ErrorKind, Options};
//!
//! let source = b"define void @f() {\n  return\n}";
//! let error = spirv_llc::compile(source, &Options::default()).unwrap_err();
//! assert_eq!(error.kind(), ErrorKind::InvalidInput);
//! assert_eq!(error.diagnostics()[0].position.map(|at| at.line), Some(2));
//! ```

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod containers;
mod error;
mod excerpt;
mod input;
mod linking;
mod options;
mod output;
mod pipeline;
mod process_limits;
mod reflection;
mod report;
mod reverse;
mod target_machine;

pub use error::{Diagnostic, Error, ErrorKind, Position, SourceLocation};
pub use input::Input;
pub use options::{
    BufferForm, Capability, Contraction, DebugInfo, Dialect, Extensions, OptionError, Options,
    Target, Version,
};
pub use output::{Format, Module};
pub use reverse::{Builtins, IrFormat, LlvmVersion, ReverseOptions};

/// Compiles a module of LLVM IR, text or bitcode.
///
/// # Errors
///
/// If the input is not valid IR, or the target cannot express it. No input causes a panic.
pub fn compile(input: &[u8], options: &Options) -> Result<Module, Error> {
    compile_inputs(&[Input::new("<input>", input)], options)
}

/// Links several inputs by LLVM's rules, and compiles them as one module. They may come from
/// different versions of LLVM.
///
/// ```
/// use spirv_llc::{Input, Options};
///
/// let main = "declare i32 @answer()
///     define void @run(ptr %out) { %a = call i32 @answer() store i32 %a, ptr %out ret void }";
/// let library = "define i32 @answer() { ret i32 42 }";
/// let inputs = [Input::new("main.ll", main.as_bytes()), Input::new("lib.ll", library.as_bytes())];
///
/// let mut options = Options::default();
/// options.entries.push("run".to_owned());
/// spirv_llc::compile_inputs(&inputs, &options)?;
///
/// let error = spirv_llc::compile_inputs(&inputs[..1], &options).unwrap_err();
/// assert!(error.to_string().contains("`answer` is not defined"));
/// # Ok::<(), spirv_llc::Error>(())
/// ```
///
/// # Errors
///
/// As for [`compile`], and if the inputs cannot be linked or there is none.
pub fn compile_inputs(inputs: &[Input<'_>], options: &Options) -> Result<Module, Error> {
    spirv_llc_ir::stack::with_enough(|| {
        pipeline::run(inputs, options, &mut pipeline::Inspection::default())
    })
}

/// Translates a SPIR-V kernel module to LLVM IR, as `llvm-spirv -r` does.
///
/// ```
/// use spirv_llc::{Format, IrFormat, LlvmVersion, Options, ReverseOptions};
///
/// let ir = b"define spir_kernel void @nothing() { ret void }";
/// let spirv = spirv_llc::compile(ir, &Options::default())?.to_bytes(Format::Binary);
///
/// let mut options = ReverseOptions::default();
/// options.llvm_version = LlvmVersion::new(19)?;
/// options.format = IrFormat::Text;
/// let text = String::from_utf8(spirv_llc::reverse(&spirv, &options)?)?;
/// assert!(text.contains("define spir_kernel void @nothing()"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If the input is not a valid module, is a shader, or is ruled out by the options. No input causes
/// a panic.
pub fn reverse(input: &[u8], options: &ReverseOptions) -> Result<Vec<u8>, Error> {
    spirv_llc_ir::stack::with_enough(|| reverse::run(Input::new("<input>", input), options))
}
