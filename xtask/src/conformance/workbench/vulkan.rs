//! Running compute shaders on lavapipe.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};

use super::Workbench;
use crate::process;
use crate::tools::LAVAPIPE;

impl Workbench {
    /// Runs the compute shader `main` as one workgroup. It may change `output`, which is the
    /// storage buffer at binding 0; `input` is the one at binding 1, and has at least 256 bytes.
    pub(crate) fn run_shader(
        &self,
        module: &Path,
        output: &mut Vec<u8>,
        input: &[u8],
    ) -> Result<()> {
        static RUNNER: OnceLock<Result<PathBuf>> = OnceLock::new();
        let runner = RUNNER.get_or_init(|| process::build_program("run-vulkan"));
        let mut command = Command::new(runner.as_ref().map_err(|error| anyhow!("{error:#}"))?);

        let files = [self.path("out.bin"), self.path("in.bin")];
        fs::write(&files[0], &output)?;
        fs::write(&files[1], input)?;
        let lavapipe = LAVAPIPE.prefix()?;
        let driver = format!("share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
        // The vector width sets the size of a wave, which is then eight lanes on any host.
        command.env("VK_DRIVER_FILES", lavapipe.join(driver)).env("LP_NATIVE_VECTOR_WIDTH", "256");
        command.env("MESA_SHADER_CACHE_DISABLE", "true");
        self.run(command.arg(lavapipe.join("lib/libvulkan.so.1")).arg(module).args(&files))?;
        *output = fs::read(&files[0])?;
        Ok(())
    }
}
