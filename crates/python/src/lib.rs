//! The native part of the Python package. `spirv_llc/_native.pyi` gives its types.

mod arguments;
mod compile;
mod errors;
mod inputs;
mod module;
mod reverse;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::process::ExitCode;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{compile::compile, module::Module, reverse::reverse};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command line, whose first word is the program's name. Returns whether it succeeded.
    #[pyfunction]
    fn run_command(py: Python<'_>, words: Vec<OsString>) -> bool {
        py.detach(|| spirv_llc::cli::run(words.into_iter()) == ExitCode::SUCCESS)
    }
}
