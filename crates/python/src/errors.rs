//! From the compiler's errors to the exceptions of `spirv_llc/_errors.py`.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use spirv_llc::{Diagnostic, Error, ErrorKind};

pub(crate) fn exception(py: Python<'_>, error: &Error) -> PyErr {
    let class = match error.kind() {
        ErrorKind::InvalidInput => "InvalidInputError",
        ErrorKind::Target => "TargetError",
        ErrorKind::Unsupported => "UnsupportedError",
        ErrorKind::LimitExceeded => "LimitExceededError",
        _ => "Error",
    };
    let instance = py.import("spirv_llc._errors").and_then(|classes| {
        let diagnostics = error.diagnostics().iter().map(|it| diagnostic(&classes, it));
        let diagnostics = PyTuple::new(py, diagnostics.collect::<PyResult<Vec<_>>>()?)?;
        classes.call_method1(class, (error.to_string(), diagnostics))
    });
    instance.map_or_else(|failure| failure, PyErr::from_value)
}

fn diagnostic<'py>(
    classes: &Bound<'py, PyModule>,
    diagnostic: &Diagnostic,
) -> PyResult<Bound<'py, PyAny>> {
    let known = |column: usize| (column != 0).then_some(column);
    let source = diagnostic.source.as_ref().map(|source| {
        let at = source.position;
        classes.call_method1("SourceLocation", (&source.file, at.line, known(at.column)))
    });
    let parts = PyDict::new(classes.py());
    parts.set_item("message", &diagnostic.message)?;
    parts.set_item("input", &diagnostic.input)?;
    parts.set_item("line", diagnostic.position.map(|at| at.line))?;
    parts.set_item("column", diagnostic.position.and_then(|at| known(at.column)))?;
    parts.set_item("function", &diagnostic.function)?;
    parts.set_item("instruction", &diagnostic.instruction)?;
    parts.set_item("source", source.transpose()?)?;
    parts.set_item("help", &diagnostic.help)?;
    classes.call_method("Diagnostic", (), Some(&parts))
}
