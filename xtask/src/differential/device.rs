//! The environments that programs are written for, and how each runs them.

use std::fs;

use anyhow::{Context, Result};

use super::calls::DECLARATIONS;
use super::program::{OUTPUT_SIZE, Program};
use super::{input, module};
use crate::conformance::{VULKAN_TRIPLE, Workbench};

/// Where a program runs after we compile it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Device {
    /// As a kernel, on PoCL.
    OpenCl,
    /// The same, with `-r` as PoCL's reader of SPIR-V.
    RoundTrip,
    /// As a compute shader, on lavapipe.
    Shader,
    /// As a kernel, on lavapipe.
    VulkanKernel,
}

/// The address spaces that a shader has in place of global and constant memory.
const SHADER_SPACES: [(&str, &str); 2] =
    [("addrspace(1)", "addrspace(11)"), ("addrspace(2)", "addrspace(10)")];

/// Passes the two buffers to `@test`.
const SHADER_ENTRY: &str = r#"%Bytes = type target("spirv.VulkanBuffer", [0 x i8], 12, 1)
define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  %output = call %Bytes @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr null)
  %input = call %Bytes @llvm.spv.resource.handlefrombinding(i32 0, i32 1, i32 1, i32 0, ptr null)
  %out = call ptr addrspace(11) @llvm.spv.resource.getpointer(%Bytes %output, i32 0)
  %in = call ptr addrspace(11) @llvm.spv.resource.getpointer(%Bytes %input, i32 0)
  call void @test(ptr addrspace(11) %out, ptr addrspace(11) %in)
  ret void
}
"#;

impl Device {
    /// The device whose programs it runs.
    pub(super) fn model(self) -> Self {
        if self == Self::RoundTrip { Self::OpenCl } else { self }
    }

    /// The first part of its cases' names.
    pub(super) fn suite(self) -> &'static str {
        match self {
            Self::OpenCl => "differential",
            Self::RoundTrip => "differential_reverse",
            Self::Shader => "differential_shaders",
            Self::VulkanKernel => "differential_vulkan",
        }
    }

    /// How many programs share a module. Starting PoCL costs more than one program does, while
    /// lavapipe's time grows faster than the shader.
    pub(super) fn batch_size(self) -> usize {
        match self {
            Self::OpenCl | Self::RoundTrip => 20,
            Self::Shader | Self::VulkanKernel => 1,
        }
    }

    pub(super) fn module(self, programs: &[Program]) -> String {
        let functions = |convention| module(programs, |program| &program.text, convention);
        match self {
            Self::OpenCl | Self::RoundTrip | Self::VulkanKernel => {
                format!(
                    "target triple = \"spirv64-unknown-unknown\"\n{DECLARATIONS}{}",
                    functions("spir_kernel")
                )
            }
            Self::Shader => {
                let functions = SHADER_SPACES
                    .iter()
                    .fold(functions("internal"), |text, (old, new)| text.replace(old, new));
                format!(
                    "target triple = \"spirv1.6-unknown-vulkan1.3-compute\"\n{functions}{SHADER_ENTRY}"
                )
            }
        }
    }

    /// Every other seed stands for a small Vulkan device, which lacks some of the integers.
    fn avoided_capabilities(self, seed: u64) -> Option<&'static str> {
        const SMALL_DEVICES: [&str; 5] =
            ["Int8,Int16,Int64", "Int64", "Int8,Int16", "Int8,Int64", "Int16"];
        let is_small = self != Self::OpenCl && !seed.is_multiple_of(2);
        is_small.then(|| SMALL_DEVICES[(seed / 2) as usize % SMALL_DEVICES.len()])
    }

    fn flags(self, programs: &[Program]) -> Vec<String> {
        let seed = programs[0].seed;
        let avoided = self.avoided_capabilities(seed);
        let mut flags =
            Vec::from_iter(avoided.map(|it| format!("--avoid-spirv-capabilities={it}")));
        if self == Self::VulkanKernel {
            flags.push(VULKAN_TRIPLE.to_owned());
            if seed.is_multiple_of(4) {
                flags.push("--buffers=addresses".to_owned());
            }
        }
        // For OpenCL, a stack's size asks for recursion to be lowered.
        if self == Self::OpenCl && programs.iter().any(|program| program.needs_stack) {
            flags.push("--stack-size=16384".to_owned());
        }
        flags
    }

    /// The programs' outputs, one after another.
    pub(super) fn run(self, bench: &Workbench, programs: &[Program]) -> Result<Vec<u8>> {
        let ir = bench.path("device.ll");
        fs::write(&ir, self.module(programs))?;
        let module = bench.compile(&ir, &self.model().flags(programs))?;
        bench.validate(&module).context("the module is invalid")?;
        let mut buffers = [vec![0; programs.len() * OUTPUT_SIZE as usize], input()];
        if self == Self::RoundTrip {
            bench.read_modules_for_pocl()?;
        }
        match (self, &mut buffers) {
            (Self::OpenCl | Self::RoundTrip, buffers) => {
                bench.run_kernel(&module, "test", 1, buffers).context("PoCL failed")?
            }
            (Self::VulkanKernel, [output, input]) => {
                bench.run_vulkan_kernel(&module, output, input, 1).context("lavapipe failed")?
            }
            (Self::Shader, [output, input]) => {
                bench.run_shader(&module, output, input).context("lavapipe failed")?
            }
        }
        let [output, _] = buffers;
        Ok(output)
    }
}
