//! Running shaders and kernels on lavapipe.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Result, anyhow, ensure};

use super::{Workbench, reflection_of};
use crate::process;
use crate::tools::{LAVAPIPE, VALIDATION_LAYER};

/// The most work-items that lavapipe has in a work-group.
const MAX_WORKGROUP: usize = 1024;

/// Has the Vulkan programs that `command` starts find the loader, and lavapipe as the only device.
pub(crate) fn use_lavapipe(command: &mut Command) -> Result<()> {
    let lavapipe = LAVAPIPE.prefix()?;
    let driver = format!("share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
    command.env("LD_LIBRARY_PATH", lavapipe.join("lib"));
    // The vector width sets the size of a wave, which is then eight lanes on any host.
    command.env("VK_DRIVER_FILES", lavapipe.join(driver)).env("LP_NATIVE_VECTOR_WIDTH", "256");
    command.env("MESA_SHADER_CACHE_DISABLE", "true");
    // Otherwise Mesa makes a folder of its own, and crashes if another process is making it too.
    command.env("XDG_RUNTIME_DIR", std::env::temp_dir());
    Ok(())
}

/// The path of `examples/run-kernel`'s program.
pub(crate) fn example_host() -> Result<&'static Path> {
    static HOST: OnceLock<Result<PathBuf>> = OnceLock::new();
    build_once(&HOST, "run-kernel")
}

/// The example host, on lavapipe.
pub(crate) fn kernel_host() -> Result<Command> {
    on_lavapipe(example_host()?)
}

/// The path of a package's program, which is built at the first call.
pub(crate) fn build_once<'a>(
    built: &'a OnceLock<Result<PathBuf>>,
    package: &str,
) -> Result<&'a Path> {
    let program = built.get_or_init(|| process::build_program(package));
    program.as_deref().map_err(|error| anyhow!("{error:#}"))
}

fn on_lavapipe(program: &Path) -> Result<Command> {
    let mut command = Command::new(program);
    use_lavapipe(&mut command)?;
    Ok(command)
}

fn runner() -> Result<Command> {
    static RUNNER: OnceLock<Result<PathBuf>> = OnceLock::new();
    on_lavapipe(build_once(&RUNNER, "run-vulkan")?)
}

fn use_validation_layer(command: &mut Command) -> Result<()> {
    let layer = VALIDATION_LAYER.prefix()?;
    let libraries = [LAVAPIPE.prefix()?, layer.clone()].map(|prefix| prefix.join("lib"));
    command.env("LD_LIBRARY_PATH", std::env::join_paths(libraries)?);
    command.env("VK_LAYER_PATH", layer.join("share/vulkan/explicit_layer.d"));
    command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
    command.env("VK_LAYER_CHECK_SHADERS_CACHING", "false");
    Ok(())
}

impl Workbench {
    /// Runs the compute shader `main` as one workgroup. It may change `output`, which is the
    /// storage buffer at binding 0; `input` is the one at binding 1, and has at least 256 bytes.
    pub(crate) fn run_shader(
        &self,
        module: &Path,
        output: &mut Vec<u8>,
        input: &[u8],
    ) -> Result<()> {
        self.run_runner(&mut runner()?, module, output, input, &[]).map(drop)
    }

    /// Draws with the module's entry points, or else runs its compute shader as above, under
    /// Khronos's validation layer. A draw's pixels go to `output`. Gives what the layer prints for
    /// the shaders, if `prints` asks for that.
    pub(crate) fn run_validated_shaders(
        &self,
        module: &Path,
        output: &mut Vec<u8>,
        input: &[u8],
        prints: bool,
    ) -> Result<String> {
        let reflection = reflection_of(module)?.unwrap_or_default();
        let entries = reflection["entry_points"].as_array().into_iter().flatten();
        let stages: Vec<String> = entries
            .filter_map(|entry| entry["stage"].as_str().zip(entry["name"].as_str()))
            .filter(|&(stage, _)| stage != "compute")
            .map(|(stage, name)| format!("{stage}={name}"))
            .collect();
        let mut runner = runner()?;
        use_validation_layer(&mut runner)?;
        if prints {
            runner.env("VK_LAYER_PRINTF_ENABLE", "1").env("VK_LAYER_PRINTF_TO_STDOUT", "1");
        }
        let said = self.run_runner(&mut runner, module, output, input, &stages)?;
        ensure!(!said.contains("Validation Error"), "{said}");
        Ok(said)
    }

    fn run_runner(
        &self,
        runner: &mut Command,
        module: &Path,
        output: &mut Vec<u8>,
        input: &[u8],
        stages: &[String],
    ) -> Result<String> {
        let files = self.write_buffers(output, input)?;
        let loader = LAVAPIPE.prefix()?.join("lib/libvulkan.so.1");
        let said = self.run(runner.arg(loader).arg(module).args(&files).args(stages))?;
        *output = fs::read(&files[0])?;
        Ok(said)
    }

    /// Runs the kernel `test(output, input)` as so many work-items: in one work-group, if they fit.
    pub(crate) fn run_vulkan_kernel(
        &self,
        module: &Path,
        output: &mut Vec<u8>,
        input: &[u8],
        items: usize,
    ) -> Result<()> {
        let files = self.write_buffers(output, input)?;
        let mut arguments = vec!["test".to_owned(), "--global".to_owned(), items.to_string()];
        if items <= MAX_WORKGROUP {
            arguments.extend(["--local".to_owned(), items.to_string()]);
        }
        arguments.extend(["--save".to_owned(), self.folder.display().to_string()]);
        arguments.extend(files.iter().map(|file| format!("file:{}", file.display())));
        self.launch(module, &arguments)?;
        *output = fs::read(self.path("0.bin"))?;
        Ok(())
    }

    /// What the example host prints, given a module, its reflection and these arguments. Khronos's
    /// validation layer sees to it that the reflection's features and bindings suffice.
    pub(crate) fn launch(&self, module: &Path, arguments: &[String]) -> Result<String> {
        let mut host = kernel_host()?;
        use_validation_layer(&mut host)?;
        // lavapipe has sub-groups of only one size, which is that of its vectors.
        let reflection = reflection_of(module)?.unwrap_or_default();
        if let Some(size) = reflection["entry_points"][0]["subgroup_size"].as_u64() {
            host.env("LP_NATIVE_VECTOR_WIDTH", (32 * size).to_string());
        }
        let said = self.run(host.arg(module).arg(module.with_extension("json")).args(arguments))?;
        ensure!(!said.contains("Validation Error"), "{said}");
        Ok(said)
    }

    fn write_buffers(&self, output: &[u8], input: &[u8]) -> Result<[PathBuf; 2]> {
        let files = [self.path("out.bin"), self.path("in.bin")];
        fs::write(&files[0], output)?;
        fs::write(&files[1], input)?;
        Ok(files)
    }
}
