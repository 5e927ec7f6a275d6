//! The other ways through the compiler, each beside a peer where one does the same job.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use spirv_llc_tests::Language;

use super::measure::{self, Cost};
use super::{Bench, kernels, print_heading, speed};
use crate::conformance::{VULKAN_TRIPLE, Workbench};
use crate::tools::CLANG;
use crate::{process, workspace_root};

const SHADERS: [&str; 4] = [
    "benchmarks/saxpy.hlsl",
    "benchmarks/matrix_product.hlsl",
    "benchmarks/reduction.hlsl",
    "examples/prefix_sum.hlsl",
];

/// A kernel that needs one function of hashcat's library.
const CALLER: &str = "declare spir_func void @md5_init(ptr)
define spir_kernel void @start() {
  %context = alloca [32 x i32]
  call spir_func void @md5_init(ptr %context)
  ret void
}";

/// A function that keeps a module from being compiled one function at a time.
const TRAP: &str = "define void @stop() {
  call void @llvm.trap()
  unreachable
}";

/// Our command for one input, then the peer's if there is one.
type Entrants = Vec<Command>;

pub(super) fn run(bench: &Bench) -> Result<()> {
    let mut loads = kernels::loads(&bench.folder)?;
    let darktable = loads.pop().map(|load| load.modules).unwrap_or_default();
    let hashcat = &loads[0].modules[0];
    let with_debug_info = kernels::hashcat_with_debug_info(&bench.folder)?;
    let spirv = bench.folder.join("hashcat.spv");
    process::run(bench.ours(&[]).arg(hashcat).arg("-o").arg(&spirv), &bench.folder)?;

    let ours = |flags: &[&str], input: &Path| with_input(bench.ours(flags), input);
    let beside = |flags: &[&str], input: &Path| -> Result<Entrants> {
        Ok(vec![ours(flags, input), with_input(speed::translator()?, input)])
    };
    let beside_text = |name: &str, text: &str, flags: &[&str]| -> Result<Entrants> {
        let path = bench.folder.join(name);
        fs::write(&path, text)?;
        Ok(vec![with_input(ours(flags, &path), hashcat)])
    };
    let mut reverse = [Command::new(&bench.program), speed::translator()?];
    reverse.iter_mut().for_each(|command| _ = command.arg("-r").arg(&spirv));

    let columns = ["Path", "Peer", "Time (ms)", "Peer (ms)", "Peak memory (MB)", "Output (MB)"];
    print_heading(2, &columns);
    let row = |path: &str, peer: &str, inputs| print_row(bench, path, peer, inputs);
    let translator = "llvm-spirv 19";
    let debug_flags = ["--spirv-debug-info-version=ocl-100"];
    row("hashcat with `-g`", translator, vec![beside(&debug_flags, &with_debug_info)?])?;
    row("hashcat, linked with a trap", "", vec![beside_text("trap.ll", TRAP, &[])?])?;
    row(
        "hashcat, one kernel by `--entry`",
        "",
        vec![vec![ours(&["--entry=m00000_mxx"], hashcat)]],
    )?;
    row("hashcat as a library", "", vec![beside_text("caller.ll", CALLER, &["--entry=start"])?])?;
    row("hashcat with `-r`", translator, vec![reverse.into()])?;
    let for_opencl = "llvm-spirv 19, for OpenCL";
    row("hashcat for Vulkan", for_opencl, vec![beside(&[VULKAN_TRIPLE], hashcat)?])?;
    let largest = &loads[loads.len() - 1].modules[0];
    row("m13721-pure for Vulkan", for_opencl, vec![beside(&[VULKAN_TRIPLE], largest)?])?;
    let darktable = darktable.iter().map(|module| beside(&[VULKAN_TRIPLE], module));
    row("darktable for Vulkan", for_opencl, darktable.collect::<Result<_>>()?)?;
    let shaders = SHADERS.iter().map(|name| {
        let ir = shader_ir(bench, name)?;
        Ok(vec![ours(&[], &ir), with_input(llvm_backend()?, &ir)])
    });
    row("four compute shaders", "LLVM 23's backend", shaders.collect::<Result<_>>()?)
}

fn with_input(mut command: Command, input: &Path) -> Command {
    command.arg(input);
    command
}

fn shader_ir(bench: &Bench, name: &str) -> Result<PathBuf> {
    let workbench = Workbench::new(&bench.program, &bench.folder.join(name))?;
    workbench.front_end(&workspace_root().join("fixtures").join(name), Language::Hlsl, &[])
}

/// conda-forge has no `llc` 23, but clang holds the same backend.
fn llvm_backend() -> Result<Command> {
    let mut clang = CLANG.command("clang-23")?;
    clang.args(["-cc1", "-triple", "spirv1.6-unknown-vulkan1.3-compute", "-emit-obj", "-O3"]);
    clang.args(["-disable-llvm-passes", "-x", "ir"]);
    Ok(clang)
}

/// Prints the sums over the inputs that the peer compiles too.
fn print_row(bench: &Bench, path: &str, peer: &str, inputs: Vec<Entrants>) -> Result<()> {
    let mut ours = Cost::default();
    let mut theirs = None::<Cost>;
    let is_single = inputs.len() == 1;
    for entrants in inputs {
        let mut costs = measure::in_turns(entrants, &bench.folder)?;
        let own = costs.remove(0)?;
        match costs.pop() {
            Some(Err(_)) if !is_single => continue,
            Some(Ok(cost)) => theirs = Some(theirs.unwrap_or_default().then(cost)),
            _ => {}
        }
        ours = ours.then(own);
    }
    let refused = if peer.is_empty() { "" } else { "refused" };
    let theirs = theirs.map_or(refused.to_owned(), |cost| format!("{:.0}", cost.milliseconds()));
    let Cost { peak_megabytes, output_megabytes, .. } = ours;
    let time = ours.milliseconds();
    println!(
        "| {path} | {peer} | {time:.0} | {theirs} | {peak_megabytes:.0} | {output_megabytes:.2} |"
    );
    Ok(())
}
