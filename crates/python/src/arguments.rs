//! The kinds of keyword argument that both directions take.

use std::fmt::Display;
use std::str::FromStr;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use spirv_llc::{Dialect, Extensions};

/// One string, or any collection of them.
#[derive(Default)]
pub(crate) struct Names(pub Vec<String>);

impl FromPyObject<'_, '_> for Names {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyString>() {
            return Ok(Self(vec![object.extract()?]));
        }
        object.try_iter()?.map(|item| item?.extract()).collect::<PyResult<_>>().map(Self)
    }
}

pub(crate) fn invalid(keyword: &str, cause: impl Display) -> PyErr {
    PyValueError::new_err(format!("{keyword}: {cause}"))
}

pub(crate) fn parse<T: FromStr<Err: Display>>(keyword: &str, text: &str) -> PyResult<T> {
    text.parse().map_err(|error| invalid(keyword, error))
}

/// The value that `table` has for `name`.
pub(crate) fn choose<T: Copy>(keyword: &str, table: &[(&str, T)], name: &str) -> PyResult<T> {
    let row = table.iter().find(|(known, _)| *known == name);
    row.map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<&str> = table.iter().map(|&(known, _)| known).collect();
        invalid(keyword, format!("{name:?} is not one of {}", names.join(", ")))
    })
}

/// Applies items such as `SPV_KHR_linkonce_odr`, `all` and `-all` in order. As in the value of
/// `--spirv-ext`, an item may have a `+`, and commas may join several.
pub(crate) fn extension_changes(Names(lists): Names) -> PyResult<Extensions> {
    let mut extensions = Extensions::default();
    for item in lists.iter().flat_map(|list| list.split_terminator(',')) {
        let sign = if item.starts_with(['+', '-']) { "" } else { "+" };
        extensions
            .apply_list(&format!("{sign}{item}"), Dialect::LlvmSpirv)
            .map_err(|error| invalid("extensions", error))?;
    }
    Ok(extensions)
}
