//! Where a function is evaluated: in a kernel on Vulkan, or in a model of a device on the host.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use spirv_llc_tests::Language;

use super::functions::Function;
use super::samples::{Format, Operands};
use crate::conformance::{VULKAN_TRIPLE, Workbench, kernel_host};
use crate::tools::CLANG;
use crate::workspace_root;

pub(super) type Results = [f64; 4];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Device {
    Lavapipe,
    /// The one that the system's Vulkan loader offers.
    System,
    /// See `model.c`. It has only the library's routines, and so no `half`.
    Model,
}

impl Device {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "lavapipe" => Some(Self::Lavapipe),
            "system" => Some(Self::System),
            "model" => Some(Self::Model),
            _ => None,
        }
    }

    pub(super) fn has(self, function: Function, format: Format) -> bool {
        self != Self::Model || function.routine_statement(format).is_some()
    }

    /// The results for all of `operands`, once for each way in which the device may compute.
    pub(super) fn evaluate(
        self,
        bench: &Workbench,
        function: Function,
        format: Format,
        operands: &[Operands],
    ) -> Result<Vec<Results>> {
        match function.routine_statement(format) {
            Some(statement) if self == Self::Model => on_model(bench, format, &statement, operands),
            _ => {
                let module =
                    compile(bench, format, &function.statement(), &function.clang_flags())?;
                self.launch(bench, &module, format, operands)
            }
        }
    }

    /// Whether its own arithmetic loses subnormal numbers, as Vulkan allows.
    pub(super) fn flushes(self, bench: &Workbench, format: Format) -> Result<bool> {
        // One run uses only one Vulkan device.
        static ANSWERS: [OnceLock<Result<bool>>; 3] = [const { OnceLock::new() }; 3];
        if self == Self::Model {
            return Ok(false);
        }
        let answer = ANSWERS[format as usize].get_or_init(|| {
            let operands = [format.least_normal(), 0.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
            let module = compile(bench, format, "r.x = a.x * a.y;", &[])?;
            Ok(self.launch(bench, &module, format, &[operands])?[0][0] == 0.0)
        });
        answer.as_ref().copied().map_err(|error| anyhow!("{error:#}"))
    }

    /// Runs one work-item for each set of operands.
    fn launch(
        self,
        bench: &Workbench,
        module: &Path,
        format: Format,
        operands: &[Operands],
    ) -> Result<Vec<Results>> {
        let input = encode(format, operands);
        fs::write(bench.path("in.bin"), &input)?;
        fs::write(bench.path("out.bin"), vec![0; input.len() / 2])?;
        let mut host = kernel_host()?;
        if self == Self::System {
            // Without the variables that lead it to lavapipe.
            host = Command::new(host.get_program());
        }
        host.current_dir(bench.path(".")).arg(module).arg(module.with_extension("json"));
        host.args(["test", "--global", &operands.len().to_string(), "--save", "."]);
        bench.run(host.args(["file:out.bin", "file:in.bin"]))?;
        Ok(decode(format, &fs::read(bench.path("0.bin"))?))
    }
}

/// A module whose kernel runs `statement`.
fn compile(
    bench: &Workbench,
    format: Format,
    statement: &str,
    clang_flags: &[String],
) -> Result<PathBuf> {
    let stored = if format == Format::Double { "double4" } else { "float4" };
    let ty = format.name();
    let source = bench.path("kernel.cl");
    let text = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef {ty} T;
        kernel void test(global {stored} *out, global const {stored} *in) {{
          size_t at = get_global_id(0);
          {ty}4 a = __builtin_convertvector(in[2 * at], {ty}4);
          {ty}4 b = __builtin_convertvector(in[2 * at + 1], {ty}4);
          {ty}4 r = 0;
          {statement}
          out[at] = __builtin_convertvector(r, {stored});
        }}"
    );
    fs::write(&source, text)?;
    let ir = bench.front_end(&source, Language::OpenClC, clang_flags)?;
    let module = bench.compile(&ir, &[VULKAN_TRIPLE.to_owned()])?;
    bench.validate(&module)?;
    Ok(module)
}

/// Runs `statement` on the library's source, first with a `mad` that fuses and then without.
fn on_model(
    bench: &Workbench,
    format: Format,
    statement: &str,
    operands: &[Operands],
) -> Result<Vec<Results>> {
    let source = bench.path("evaluate.c");
    let text = format!(
        "#include <maths.c>
        void evaluate(real *results, const real *operands) {{
          real4 a, b, r = 0;
          __builtin_memcpy(&a, operands, sizeof a);
          __builtin_memcpy(&b, operands + 4, sizeof b);
          {statement}
          __builtin_memcpy(results, &r, sizeof r);
        }}"
    );
    fs::write(&source, text)?;
    let width = format!("-DWIDTH={}", format.width());
    let object = bench.path("evaluate.o");
    let mut clang = CLANG.command("clang-23")?;
    clang.args(["-c", "-std=c23", "-fPIC", "-fno-builtin", "-ffp-contract=off", "-DMODEL", &width]);
    clang.arg("-I").arg(workspace_root().join("crates/runtime/library/maths"));
    bench.run(clang.arg(source).arg("-o").arg(&object))?;
    let model = bench.path("model");
    bench.run(super::c_compiler("model.c", &model).arg(object).args([&width, "-lm"]))?;

    fs::write(bench.path("in.bin"), encode(format, operands))?;
    let mut results = Vec::new();
    for fuses in [true, false] {
        bench.run(Command::new(&model).arg(fuses.to_string()).current_dir(bench.path(".")))?;
        results.extend(decode(format, &fs::read(bench.path("out.bin"))?));
    }
    Ok(results)
}

/// Halves travel as floats.
fn encode(format: Format, operands: &[Operands]) -> Vec<u8> {
    let numbers = operands.as_flattened().iter();
    if format == Format::Double {
        numbers.flat_map(|number| number.to_ne_bytes()).collect()
    } else {
        numbers.flat_map(|&number| (number as f32).to_ne_bytes()).collect()
    }
}

fn decode(format: Format, bytes: &[u8]) -> Vec<Results> {
    let numbers: Vec<f64> = if format == Format::Double {
        bytes.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect()
    } else {
        bytes.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes).into()).collect()
    };
    numbers.as_chunks().0.to_vec()
}
