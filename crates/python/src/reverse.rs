//! `spirv_llc.reverse`.

use std::num::NonZeroUsize;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMapping};
use spirv_llc::{Builtins, IrFormat, LlvmVersion, ReverseOptions};

use crate::arguments::{Names, choose, extension_changes, invalid, parse};
use crate::inputs::HeldInput;
use crate::{errors, module};

const BUILTINS: &[(&str, Builtins)] = &[
    ("CL1.2", Builtins::OpenCl12),
    ("CL2.0", Builtins::OpenCl20),
    ("SPV-IR", Builtins::Spirv),
    ("SPV-IR-variables", Builtins::SpirvWithVariables),
];

/// Translates a SPIR-V kernel module to LLVM IR: bitcode as bytes, or with `text=True` a str.
///
/// Raises `spirv_llc.Error` if the input is refused.
#[pyfunction]
#[pyo3(signature = (
    data,
    *,
    text = false,
    llvm_version = None,
    builtins = "CL1.2",
    specializations = None,
    kernel_argument_names = false,
    max_version = None,
    extensions = None,
    threads = None,
))]
#[expect(clippy::too_many_arguments, reason = "these are Python's keyword arguments")]
pub(crate) fn reverse<'py>(
    data: &Bound<'py, PyAny>,
    text: bool,
    llvm_version: Option<u32>,
    builtins: &str,
    specializations: Option<&Bound<'py, PyMapping>>,
    kernel_argument_names: bool,
    max_version: Option<&str>,
    extensions: Option<Names>,
    threads: Option<NonZeroUsize>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut options = ReverseOptions::default();
    options.format = if text { IrFormat::Text } else { IrFormat::Bitcode };
    if let Some(major) = llvm_version {
        options.llvm_version =
            LlvmVersion::new(major).map_err(|error| invalid("llvm_version", error))?;
    }
    options.builtins = choose("builtins", BUILTINS, builtins)?;
    if let Some(specializations) = specializations {
        for item in specializations.items()? {
            let (id, value) = item.extract()?;
            options.specializations.push((id, bits_of(&value)?));
        }
    }
    options.kernel_argument_names = kernel_argument_names;
    options.max_version = max_version.map(|it| parse("max_version", it)).transpose()?;
    options.extensions = extension_changes(extensions.unwrap_or_default())?;
    options.threads = threads;

    let py = data.py();
    let input = HeldInput::new(data, "<input>")?;
    let ir = py.detach(|| spirv_llc::reverse(input.bytes(), &options));
    let ir = ir.map_err(|error| errors::exception(py, &error))?;
    if text { module::decode(py, &ir) } else { Ok(PyBytes::new(py, &ir).into_any()) }
}

/// The bits of a specialisation constant, from an integer or from its bytes in the host's order.
fn bits_of(value: &Bound<'_, PyAny>) -> PyResult<u64> {
    if let Ok(bytes) = value.cast::<PyBytes>() {
        return match *bytes.as_bytes() {
            [a] => Ok(a.into()),
            [a, b] => Ok(u16::from_ne_bytes([a, b]).into()),
            [a, b, c, d] => Ok(u32::from_ne_bytes([a, b, c, d]).into()),
            ref all => (all.try_into().map(u64::from_ne_bytes))
                .map_err(|_| invalid("specializations", "a value has 1, 2, 4 or 8 bytes")),
        };
    }
    if !value.hasattr("__index__")? {
        return Err(PyTypeError::new_err(
            "specializations: a value is an int or bytes; give a float as struct.pack('f', value)",
        ));
    }
    value.extract::<i64>().map(i64::cast_unsigned).or_else(|_| value.extract())
}
