//! Running kernels on PoCL.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};

use super::Workbench;
use crate::process;
use crate::tools::POCL;

/// Makes PoCL the only OpenCL platform that `command` finds.
pub(crate) fn use_pocl(command: &mut Command) -> Result<()> {
    let pocl = POCL.prefix()?;
    command.env("OPENCL_DYLIB_PATH", pocl.join("lib/libOpenCL.so.1"));
    command.env("OCL_ICD_VENDORS", pocl.join("etc/OpenCL/vendors")).env("POCL_DEVICES", "cpu");
    // The cache is keyed by the module's contents, so a second run only builds what changed.
    command.env("POCL_CACHE_DIR", process::target_folder()?.join("pocl-cache"));
    Ok(())
}

impl Workbench {
    /// From now on, PoCL reads this case's modules with the compiler, and not with its translator.
    pub(crate) fn read_modules_for_pocl(&self) -> Result<()> {
        let link = self.path("llvm-spirv-19");
        if self.translator.set(link.clone()).is_ok() {
            fs::hard_link(&self.compiler, link)?;
        }
        Ok(())
    }

    /// Runs `kernel` as one work-group of `items` work-items. Its arguments are `buffers`, which it
    /// may change.
    pub(crate) fn run_kernel(
        &self,
        module: &Path,
        kernel: &str,
        items: usize,
        buffers: &mut [Vec<u8>],
    ) -> Result<()> {
        let files: Vec<PathBuf> =
            (0..buffers.len()).map(|index| self.path(&format!("buffer{index}.bin"))).collect();
        for (file, buffer) in files.iter().zip(&*buffers) {
            fs::write(file, buffer)?;
        }
        self.launch_on_pocl(module, kernel, items, &files)?;
        for (file, buffer) in files.iter().zip(buffers) {
            *buffer = fs::read(file)?;
        }
        Ok(())
    }

    /// What a kernel prints, given the arguments of `run-opencl`.
    pub(crate) fn launch_on_pocl(
        &self,
        module: &Path,
        kernel: &str,
        items: usize,
        arguments: &[impl AsRef<OsStr>],
    ) -> Result<String> {
        static RUNNER: OnceLock<Result<PathBuf>> = OnceLock::new();
        let runner = RUNNER.get_or_init(|| process::build_program("run-opencl"));
        let mut command = Command::new(runner.as_ref().map_err(|error| anyhow!("{error:#}"))?);
        use_pocl(&mut command)?;
        if let Some(translator) = self.translator.get() {
            // The shared cache would give what another reader made of the module.
            command.env("POCL_PATH_LLVM_SPIRV", translator);
            command.env("POCL_CACHE_DIR", self.path("pocl-cache"));
        }
        self.run(command.arg(module).arg(kernel).arg(items.to_string()).args(arguments))
    }
}
