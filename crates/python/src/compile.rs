//! `spirv_llc.compile`.

use std::num::NonZeroUsize;

use pyo3::prelude::*;
use spirv_llc::{BufferForm, Contraction, DebugInfo, Dialect, Options};

use crate::arguments::{Names, choose, extension_changes, parse};
use crate::errors;
use crate::inputs::HeldInput;
use crate::module::Module;

const DIALECTS: &[(&str, Dialect)] = &[("llc", Dialect::Llc), ("llvm-spirv", Dialect::LlvmSpirv)];
const DEBUG_INFO: &[(&str, DebugInfo)] = &[
    ("ocl-100", DebugInfo::OpenCl100),
    ("nonsemantic-shader-100", DebugInfo::Shader100),
    ("nonsemantic-shader-200", DebugInfo::Shader200),
];
const CONTRACTIONS: &[(&str, Contraction)] =
    &[("on", Contraction::On), ("off", Contraction::Off), ("fast", Contraction::Fast)];
const BUFFER_FORMS: &[(&str, BufferForm)] = &[
    ("auto", BufferForm::Auto),
    ("bindings", BufferForm::Bindings),
    ("addresses", BufferForm::Addresses),
];

/// Compiles LLVM IR, as text or bitcode, to a SPIR-V module.
///
/// `data` is bytes, a str of IR or a path. A list of those is linked, and so is a dict, whose keys
/// name the inputs in messages. Raises `spirv_llc.Error` if the input is refused.
#[pyfunction]
#[pyo3(signature = (
    data,
    *,
    target = None,
    dialect = "llc",
    max_version = None,
    extensions = None,
    avoided_capabilities = None,
    entries = None,
    stack_size = None,
    buffers = "auto",
    omit_reflection = false,
    debug_info = None,
    contraction = "on",
    unknown_intrinsics = None,
    kernel_argument_strings = false,
    preserve_aux_data = false,
    threads = None,
))]
#[expect(clippy::too_many_arguments, reason = "these are Python's keyword arguments")]
pub(crate) fn compile(
    data: &Bound<'_, PyAny>,
    target: Option<&str>,
    dialect: &str,
    max_version: Option<&str>,
    extensions: Option<Names>,
    avoided_capabilities: Option<Names>,
    entries: Option<Names>,
    stack_size: Option<u32>,
    buffers: &str,
    omit_reflection: bool,
    debug_info: Option<&str>,
    contraction: &str,
    unknown_intrinsics: Option<Names>,
    kernel_argument_strings: bool,
    preserve_aux_data: bool,
    threads: Option<NonZeroUsize>,
) -> PyResult<Module> {
    let mut options = Options::default();
    options.target = target.map(|it| parse("target", it)).transpose()?;
    options.dialect = choose("dialect", DIALECTS, dialect)?;
    options.max_version = max_version.map(|it| parse("max_version", it)).transpose()?;
    options.extensions = extension_changes(extensions.unwrap_or_default())?;
    for name in avoided_capabilities.unwrap_or_default().0 {
        options.avoided_capabilities.push(parse("avoided_capabilities", &name)?);
    }
    options.entries = entries.unwrap_or_default().0;
    options.stack_size = stack_size;
    options.buffer_form = choose("buffers", BUFFER_FORMS, buffers)?;
    options.omit_reflection = omit_reflection;
    options.debug_info = debug_info.map(|it| choose("debug_info", DEBUG_INFO, it)).transpose()?;
    options.contraction = choose("contraction", CONTRACTIONS, contraction)?;
    options.unknown_intrinsics = unknown_intrinsics.unwrap_or_default().0;
    options.kernel_argument_strings = kernel_argument_strings;
    options.preserve_aux_data = preserve_aux_data;
    options.threads = threads;

    let py = data.py();
    let held = HeldInput::all_of(data)?;
    let inputs: Vec<_> = held.iter().map(HeldInput::as_input).collect();
    let compiled = py.detach(|| spirv_llc::compile_inputs(&inputs, &options));
    compiled.map(Module).map_err(|error| errors::exception(py, &error))
}
