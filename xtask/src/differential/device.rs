//! The two environments that programs are written for, and how each runs them.

use std::fs;

use anyhow::{Context, Result};

use super::calls::DECLARATIONS;
use super::program::{OUTPUT_SIZE, Program};
use super::{input, module};
use crate::conformance::Workbench;

/// Where a program runs after we compile it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Device {
    /// As a kernel, on PoCL.
    OpenCl,
    /// As a compute shader, on lavapipe.
    Vulkan,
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
    /// The first part of its cases' names.
    pub(super) fn suite(self) -> &'static str {
        match self {
            Self::OpenCl => "differential",
            Self::Vulkan => "differential_shaders",
        }
    }

    /// How many programs share a module. Starting PoCL costs more than one program does, while
    /// lavapipe's time grows faster than the shader.
    pub(super) fn batch_size(self) -> usize {
        match self {
            Self::OpenCl => 20,
            Self::Vulkan => 1,
        }
    }

    pub(super) fn module(self, programs: &[Program]) -> String {
        let functions = |convention| module(programs, |program| &program.text, convention);
        match self {
            Self::OpenCl => {
                format!(
                    "target triple = \"spirv64-unknown-unknown\"\n{DECLARATIONS}{}",
                    functions("spir_kernel")
                )
            }
            Self::Vulkan => {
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

    /// The programs' outputs, one after another.
    pub(super) fn run(self, bench: &Workbench, programs: &[Program]) -> Result<Vec<u8>> {
        let ir = bench.path("device.ll");
        fs::write(&ir, self.module(programs))?;
        let avoided = self.avoided_capabilities(programs[0].seed);
        let mut flags: Vec<String> =
            avoided.iter().map(|name| format!("--avoid-spirv-capabilities={name}")).collect();
        // A stack's size asks for recursion to be lowered.
        if programs.iter().any(|program| program.needs_stack) {
            flags.push("--stack-size=16384".to_owned());
        }
        let module = bench.compile(&ir, &flags)?;
        bench.validate(&module).context("the module is invalid")?;
        let mut buffers = [vec![0; programs.len() * OUTPUT_SIZE as usize], input()];
        match (self, &mut buffers) {
            (Self::OpenCl, buffers) => {
                bench.run_kernel(&module, "test", 1, buffers).context("PoCL failed")?
            }
            (Self::Vulkan, [output, input]) => {
                bench.run_shader(&module, output, input).context("lavapipe failed")?
            }
        }
        let [output, _] = buffers;
        Ok(output)
    }
}
