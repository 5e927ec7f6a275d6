//! The Python objects that can stand for an input.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyByteArray, PyBytes, PyList, PyMapping, PyMemoryView, PyString, PyTuple};
use spirv_llc::Input;

use crate::module::Module;

/// An input whose bytes stay as they are while other Python threads run.
pub(crate) struct HeldInput {
    name: String,
    bytes: PyBackedBytes,
}

impl HeldInput {
    /// One input, a list or tuple of them, or a mapping from their names to them.
    pub(crate) fn all_of(object: &Bound<'_, PyAny>) -> PyResult<Vec<Self>> {
        if let Ok(mapping) = object.cast::<PyMapping>() {
            let named = |item: Bound<'_, PyAny>| {
                let (name, data): (String, Bound<'_, PyAny>) = item.extract()?;
                Ok(Self { name, bytes: Self::new(&data, "")?.bytes })
            };
            mapping.items()?.into_iter().map(named).collect()
        } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
            let items = object.try_iter()?.enumerate();
            items.map(|(index, item)| Self::new(&item?, &format!("<input {index}>"))).collect()
        } else {
            Ok(vec![Self::new(object, "<input>")?])
        }
    }

    /// A path is read, and names its input. Anything else is called `name`.
    pub(crate) fn new(object: &Bound<'_, PyAny>, name: &str) -> PyResult<Self> {
        let py = object.py();
        let mut name = name.to_owned();
        let bytes = if object.is_instance_of::<PyBytes>() || object.is_instance_of::<PyByteArray>()
        {
            object.clone()
        } else if object.is_instance_of::<PyString>() {
            // This gives back the bytes of a file that was decoded in the same way.
            object.call_method1("encode", ("utf-8", "surrogateescape"))?
        } else if object.is_instance_of::<PyMemoryView>() || object.is_instance_of::<Module>() {
            py.get_type::<PyBytes>().call1((object,))?
        } else if object.hasattr("__fspath__")? {
            let path = py.import("pathlib")?.call_method1("Path", (object,))?;
            name = path.str()?.to_string_lossy().into_owned();
            path.call_method0("read_bytes")?
        } else {
            let given = object.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "an input is bytes, a str of IR, a path or a spirv_llc.Module, not {given}"
            )));
        };
        Ok(Self { name, bytes: bytes.extract()? })
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn as_input(&self) -> Input<'_> {
        Input::new(&self.name, &self.bytes)
    }
}
