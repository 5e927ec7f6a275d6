//! `spirv_llc.Module`.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use spirv_llc::Format;

/// A SPIR-V module. `bytes(module)` is what a runtime loads.
#[pyclass(frozen, module = "spirv_llc")]
pub(crate) struct Module(pub spirv_llc::Module);

#[pymethods]
impl Module {
    fn __bytes__<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &py.detach(|| self.0.to_bytes(Format::Binary)))
    }

    fn __repr__(&self) -> String {
        format!("<spirv_llc.{:?}>", self.0)
    }

    /// The version of SPIR-V in its header, such as "1.4".
    #[getter]
    fn version(&self) -> String {
        self.0.version().to_string()
    }

    /// The module as text for `spirv-as`. With `readable_names`, ids are named after what they are.
    #[pyo3(signature = (*, readable_names = false))]
    fn assembly<'py>(&self, py: Python<'py>, readable_names: bool) -> PyResult<Bound<'py, PyAny>> {
        let format = if readable_names { Format::ReadableText } else { Format::Text };
        decode(py, &py.detach(|| self.0.to_bytes(format)))
    }

    /// What a Vulkan host must know to run the module: the JSON of `--reflect`, as a new dict.
    /// None for OpenCL, whose runtimes read that from the module.
    fn reflection<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let json = py.detach(|| self.0.reflection_json());
        json.map(|json| py.import("json")?.call_method1("loads", (json,))).transpose()
    }
}

/// A name in IR may be any bytes. Those that are not UTF-8 are kept, as `os.fsdecode` keeps them.
pub(crate) fn decode<'py>(py: Python<'py>, text: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    PyBytes::new(py, text).call_method1("decode", ("utf-8", "surrogateescape"))
}
