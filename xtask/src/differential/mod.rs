//! `cargo xtask differential`: random programs, run through us on PoCL or lavapipe, and through
//! LLVM on the host.

mod calls;
mod composites;
mod control;
mod device;
mod floats;
mod integers;
mod memory;
mod pointers;
mod program;
mod values;

use std::fs;
use std::ops::Range;
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail, ensure};
use fastrand::Rng;

use self::calls::DECLARATIONS;
use self::device::Device;
use self::program::{GLOBAL, INPUT_SIZE, OUTPUT_SIZE, Program, SCRATCH_SIZE};
use crate::conformance::{self, Case, Workbench};
use crate::tools::CLANG;

const CI_KERNEL_SEEDS: Range<u64> = 0..200;
/// They include whole programs.
const CI_ROUND_TRIP_SEEDS: Range<u64> = 60..100;
const CI_SHADER_SEEDS: Range<u64> = 0..30;
const CI_VULKAN_KERNEL_SEEDS: Range<u64> = 56..86;

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let (device, arguments) = match arguments {
        [flag, rest @ ..] if flag == "--shaders" => (Device::Shader, rest),
        [flag, rest @ ..] if flag == "--vulkan" => (Device::VulkanKernel, rest),
        [flag, rest @ ..] if flag == "--reverse" => (Device::RoundTrip, rest),
        _ => (Device::OpenCl, arguments),
    };
    let number =
        |text: &String| text.parse::<u64>().with_context(|| format!("{text} is not a number"));
    match arguments {
        [flag, seed] if flag == "--print" => {
            print!("{}", device.module(&[Program::generate(device.model(), number(seed)?)]));
            Ok(())
        }
        [first, count] => conformance::run_cases(cases_of(
            device,
            number(first)?..number(first)? + number(count)?,
        )),
        _ => bail!("expected a first seed and a count, or --print and a seed"),
    }
}

/// The kernel that a seed gives.
pub(crate) fn program(seed: u64) -> String {
    Device::OpenCl.module(&[Program::generate(Device::OpenCl, seed)])
}

/// The conformance suites.
pub(crate) fn cases() -> Result<Vec<Case>> {
    let mut cases = cases_of(Device::OpenCl, CI_KERNEL_SEEDS);
    cases.extend(cases_of(Device::RoundTrip, CI_ROUND_TRIP_SEEDS));
    cases.extend(cases_of(Device::Shader, CI_SHADER_SEEDS));
    cases.extend(cases_of(Device::VulkanKernel, CI_VULKAN_KERNEL_SEEDS));
    Ok(cases)
}

fn cases_of(device: Device, seeds: Range<u64>) -> Vec<Case> {
    let case = |first: u64| {
        let end = seeds.end.min(first + device.batch_size() as u64);
        Case::new(format!("{}/{first}-{}", device.suite(), end - 1), move |bench| {
            let programs: Vec<Program> =
                (first..end).map(|seed| Program::generate(device.model(), seed)).collect();
            let failures = failures(bench, device, &programs);
            ensure!(failures.is_empty(), "{}", failures.join("\n"));
            Ok(())
        })
    };
    seeds.clone().step_by(device.batch_size()).map(case).collect()
}

/// A report on each program that fails. When a tool fails on several at once, they are halved to
/// find the cause.
fn failures(bench: &Workbench, device: Device, programs: &[Program]) -> Vec<String> {
    let report = |program: &Program, error: anyhow::Error| {
        let path = bench.path(&format!("seed{}.ll", program.seed));
        let saved = fs::write(&path, device.module(std::slice::from_ref(program)));
        let place = saved.map_or_else(|error| error.to_string(), |()| path.display().to_string());
        format!("seed {} ({place}): {error:#}", program.seed)
    };
    // LLVM has faults of its own, and few of them show both with and without optimisation.
    let check = |(program, (found, host)): (&Program, (&[u8], &[u8]))| {
        let error = difference(program, found, host)?;
        // The batch may have been built at either level, since one seed that `-O0` cannot build
        // moves it to `-O2`.
        let agrees = |level| {
            on_host(bench, std::slice::from_ref(program), level).is_ok_and(|host| host == found)
        };
        (!["-O2", "-O0"].into_iter().any(agrees)).then(|| report(program, error))
    };
    let host = || on_host(bench, programs, "-O0").or_else(|_| on_host(bench, programs, "-O2"));
    match (host().and_then(|host| Ok((device.run(bench, programs)?, host))), programs) {
        (Ok((found, host)), _) => {
            let outputs = found.chunks(OUTPUT_SIZE as usize).zip(host.chunks(OUTPUT_SIZE as usize));
            programs.iter().zip(outputs).filter_map(check).collect()
        }
        (Err(error), [program]) => vec![report(program, error)],
        (Err(error), _) => {
            let halves = programs.chunks(programs.len().div_ceil(2));
            let failures: Vec<String> =
                halves.flat_map(|half| failures(bench, device, half)).collect();
            if failures.is_empty() { vec![format!("only together: {error:#}")] } else { failures }
        }
    }
}

/// Describes the first value that differs, whose instructions are most often the faulty ones.
fn difference(program: &Program, device: &[u8], host: &[u8]) -> Option<anyhow::Error> {
    let rest = [
        (0..SCRATCH_SIZE as usize, "the scratch memory".into()),
        (0..host.len(), "unused output".into()),
    ];
    let (bytes, what) = program
        .results
        .iter()
        .chain(&rest)
        .find(|it| device[it.0.clone()] != host[it.0.clone()])?;
    let hex = |output: &[u8]| {
        output[bytes.clone()].iter().take(80).map(|byte| format!("{byte:02x}")).collect::<String>()
    };
    Some(anyhow!("a wrong value in {what}\ndevice: {}\nhost:   {}", hex(device), hex(host)))
}

/// Runs of random bytes and of the bytes that edge cases are made of. It is the same for every
/// seed.
fn input() -> Vec<u8> {
    let mut rng = Rng::with_seed(0);
    let mut bytes = Vec::new();
    while bytes.len() < INPUT_SIZE as usize {
        match rng.u32(..8) {
            0 => bytes.resize(bytes.len() + rng.usize(..12), 0),
            1 => bytes.resize(bytes.len() + rng.usize(..12), 0xFF),
            2 | 3 => bytes.push([0x80, 0x7F, 0x3F, 0x40, 0xC1][rng.usize(..5)]),
            _ => bytes.extend((0..3).map(|_| rng.u8(..))),
        }
    }
    bytes.truncate(INPUT_SIZE as usize);
    bytes
}

/// The programs, and a function `test(out, in)` that gives each its own part of `out`.
fn module(programs: &[Program], text: fn(&Program) -> &str, convention: &str) -> String {
    let call = |(index, Program { seed, .. }): (u64, &Program)| {
        let part =
            format!("%out{index} = getelementptr i8, {GLOBAL} %out, i64 {}", index * OUTPUT_SIZE);
        format!("  {part}\n  call void @seed{seed}({GLOBAL} %out{index}, {GLOBAL} %in)\n")
    };
    let calls: String = (0..).zip(programs).map(call).collect();
    let functions: String = programs.iter().map(text).collect();
    format!(
        "{functions}define {convention} void @test({GLOBAL} %out, {GLOBAL} %in) {{\n{calls}  ret void\n}}\n"
    )
}

fn on_host(bench: &Workbench, programs: &[Program], level: &str) -> Result<Vec<u8>> {
    let size = programs.len() * OUTPUT_SIZE as usize;
    let input: String = input().iter().map(|byte| format!("\\{byte:02X}")).collect();
    let main = format!(
        r#"@input = internal addrspace(1) global [{INPUT_SIZE} x i8] c"{input}", align 16
@output = internal addrspace(1) global [{size} x i8] zeroinitializer, align 16
@mode = internal constant [3 x i8] c"wb\00"
declare ptr @fopen(ptr, ptr)
declare i64 @fwrite({GLOBAL}, i64, i64, ptr)
define i32 @main(i32 %count, ptr %arguments) {{
  %first = getelementptr ptr, ptr %arguments, i64 1
  %path = load ptr, ptr %first
  %file = call ptr @fopen(ptr %path, ptr @mode)
  call void @test({GLOBAL} @output, {GLOBAL} @input)
  %written = call i64 @fwrite({GLOBAL} @output, i64 {size}, i64 1, ptr %file)
  %failed = icmp ne i64 %written, 1
  %status = zext i1 %failed to i32
  ret i32 %status
}}
"#
    );
    let ir = bench.path("host.ll");
    let executable = bench.path("host");
    fs::write(&ir, module(programs, |program| &program.host_text, "ccc") + DECLARATIONS + &main)?;
    let mut clang = CLANG.command("clang-23")?;
    clang.args(["-w", level, "-fno-crash-diagnostics", "--rtlib=compiler-rt"]).arg(&ir).arg("-lm");
    bench.run(clang.arg("-o").arg(&executable)).context("LLVM failed for the host")?;
    let output = bench.path("host.bin");
    bench.run(Command::new(executable).arg(&output)).context("the host's program failed")?;
    Ok(fs::read(output)?)
}
