//! How fast plain kernels run on Vulkan, beside the same ones written in HLSL.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use spirv_llc_tests::Language;

use super::print_heading;
use crate::conformance::{VULKAN_TRIPLE, Workbench, kernel_host, reflection_of};
use crate::{process, workspace_root};

/// The two take turns, so that noise falls on both alike, and the fastest launch of each counts.
/// A launch is short, so that some run without an interruption.
const ROUNDS: usize = 10;
const LAUNCHES: &str = "30";

struct Load {
    /// In `fixtures/benchmarks`.
    name: &'static str,
    /// The kernel's type for subscripts, if it has a choice.
    index: Option<&'static str>,
    /// For the host. The first argument is the output, and the numbers are whole, so that every
    /// order of adding them gives the same sum.
    arguments: &'static str,
    /// The most that the kernel may take, as a multiple of the shader's time.
    slowest: f64,
}

const REDUCTION: Load = Load {
    name: "reduction",
    index: Some("uint"),
    arguments: "--global 65536 --local 64 f32x1024 f32x1048576:1,2,3,4,5 u32:1024",
    slowest: 1.1,
};

const LOADS: [Load; 4] = [
    Load {
        name: "saxpy",
        index: None,
        arguments: "--global 1048576 --local 64 f32x1048576:1,2 f32x1048576:3,4,5 f32:2",
        slowest: 1.1,
    },
    Load {
        name: "matrix_product",
        index: None,
        arguments: "--global 96,96 --local 16,16 f32x9216 f32x9216:1,2,3,4,5 f32x9216:0,1,2 i32:96",
        slowest: 1.1,
    },
    REDUCTION,
    // Its loop must test for a carry, which the shader's 32-bit counter ignores.
    Load { index: Some("size_t"), slowest: 1.2, ..REDUCTION },
];

pub(super) fn run() -> Result<()> {
    print_heading(1, &["Load", "Kernel (ms)", "Shader (ms)", "Ratio"]);
    let mut slow = Vec::new();
    for Load { name, index, arguments, slowest } in LOADS {
        let flags = Vec::from_iter(index.map(|index| format!("-DINDEX={index}")));
        let kernel = Entrant::compile(name, "cl", Language::OpenClC, &flags)?;
        let shader = Entrant::compile(name, "hlsl", Language::Hlsl, &[])?;
        shader.borrow_interface(&kernel)?;

        let mut times = [f64::INFINITY; 2];
        for _ in 0..ROUNDS {
            for (entrant, time) in [&kernel, &shader].into_iter().zip(&mut times) {
                *time = time.min(entrant.milliseconds(arguments)?);
            }
        }
        let output = kernel.output()?;
        ensure!(output.iter().any(|&byte| byte != 0), "{name} wrote nothing");
        ensure!(output == shader.output()?, "the kernel and the shader {name} differ");

        let ratio = times[0] / times[1];
        let label = index.map_or(name.to_owned(), |index| format!("{name}, with `{index}`"));
        println!("| {label} | {:.2} | {:.2} | {ratio:.2} |", times[0], times[1]);
        if ratio > slowest {
            slow.push(label);
        }
    }
    ensure!(slow.is_empty(), "too slow beside HLSL: {}", slow.join(", "));
    Ok(())
}

/// A compiled kernel or shader, in a folder of its own.
struct Entrant {
    bench: Workbench,
    module: PathBuf,
}

impl Entrant {
    fn compile(name: &str, extension: &str, language: Language, flags: &[String]) -> Result<Self> {
        let file = format!("{name}.{extension}");
        let folder = process::target_folder()?.join("bench").join(&file);
        let bench = Workbench::new(&process::build_program("spirv-llc")?, &folder)?;
        let source = workspace_root().join("fixtures/benchmarks").join(file);
        let ir = bench.front_end(&source, language, flags)?;
        let module = bench.compile(&ir, &[VULKAN_TRIPLE.to_owned()])?;
        Ok(Self { bench, module })
    }

    fn reflection(&self) -> Result<Value> {
        reflection_of(&self.module)?.context("the module has no reflection")
    }

    /// Describes this shader as a kernel with the other's arguments, so that one host runs both.
    fn borrow_interface(&self, kernel: &Self) -> Result<()> {
        let mut reflection = kernel.reflection()?;
        reflection["requires"] = self.reflection()?["requires"].take();
        reflection["entry_points"][0]["name"] = "main".into();
        Ok(fs::write(self.module.with_extension("json"), reflection.to_string())?)
    }

    fn milliseconds(&self, arguments: &str) -> Result<f64> {
        let reflection = self.reflection()?;
        let entry = reflection["entry_points"][0]["name"].as_str().context("no entry point")?;
        let mut host = kernel_host()?;
        // With more threads, the time depends on what else the machine is doing.
        host.env("LP_NUM_THREADS", "1");
        host.arg(&self.module).arg(self.module.with_extension("json")).arg(entry);
        host.args(["--time", LAUNCHES, "--save"]).arg(self.bench.path(""));
        let said = self.bench.run(host.args(arguments.split(' ')))?;
        let (seconds, _) = said.split_once(" s on ").context("the host gave no time")?;
        Ok(seconds.parse::<f64>()? * 1e3)
    }

    fn output(&self) -> Result<Vec<u8>> {
        Ok(fs::read(self.bench.path("0.bin"))?)
    }
}
