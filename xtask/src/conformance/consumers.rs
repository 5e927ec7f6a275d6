//! The shader fixtures, through the translators that engines ship them with: SPIRV-Cross to GLSL and
//! to Metal's language, and naga.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Error, Result, ensure};
use spirv_llc_tests::{Fixture, Language};

use self::Consumer::{Glsl, Msl, Naga};
use super::workbench::{build_once, reflection_of, targets_vulkan};
use super::{Case, Workbench};
use crate::tools::SPIRV_CROSS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Consumer {
    Glsl,
    Msl,
    Naga,
}

/// What SPIRV-Cross writes, with a file's extension and its flags.
const LANGUAGES: [(Consumer, &str, [&str; 3]); 2] = [
    (Glsl, "glsl", ["--vulkan-semantics", "--version", "460"]),
    (Msl, "metal", ["--msl", "--msl-version", "30000"]),
];

/// What `docs/guides/vulkan-shaders.md` advises for naga.
const FOR_NAGA: &str = "--avoid-spirv-capabilities=DemoteToHelperInvocation,\
                        DotProductInput4x8BitPacked,RoundingModeRTE,SignedZeroInfNanPreserve";

/// What a consumer cannot do: its complaint, and the words that the module's assembly must hold for
/// the complaint to be excused.
#[rustfmt::skip]
const GAPS: &[(Consumer, &str, &str)] = &[
    // Stages, extensions and types.
    (Naga, "unsupported execution model", "OpEntryPoint Geometry"),
    (Naga, "unsupported execution model", "OpEntryPoint Tessellation"),
    (Naga, "unsupported extension", "OpExtension"),
    (Naga, "unsupported image dimension", " Buffer "),
    (Naga, "unsupported storage class", "PhysicalStorageBuffer"),
    (Naga, "invalid type width", "OpTypeInt 16"),
    (Naga, "scalar width 1 is not supported", "OpTypeInt 8"),
    // Instructions.
    (Naga, "unsupported instruction UMulExtended", "OpUMulExtended"),
    (Naga, "unsupported instruction ImageQueryLod", "OpImageQueryLod"),
    (Naga, "unsupported instruction GroupNonUniformBallotBit", "OpGroupNonUniformBallotBit"),
    (Naga, "Incompatible operands: LogicalAnd(Vector", "OpLogicalAnd %v"),
    (Naga, "unsupported global initializer in an atomic variable", "Workgroup %null"),
    // WebGPU's rules, which are stricter than Vulkan's.
    (Naga, "Vertex shaders must return a `@builtin(position)`", "OpEntryPoint Vertex"),
    (Naga, "Only numeric scalars and vectors are allowed", "Input__"),
    (Naga, "Arrays are not supported in the immediate address space", "PushConstant"),
    (Naga, "is not a multiple of the required alignment", "OpTypeVector"),
    (Naga, "conflict with other resource", "Binding"),
    (Naga, "Base type", "NonUniform"),
    (Naga, "Float literal is", "p+128"),
    (Naga, "does not match format specifier %d", "DebugPrintf"),
    (Naga, "Uses operations forbidden at this stage", "OpMemoryBarrier"),
    // HLSL packs a member into the last row of an array.
    (Naga, "overlaps the previous member", "ArrayStride 16"),
    (Glsl, "Buffer block cannot be expressed", "ArrayStride 16"),
    // Releases of SPIRV-Cross up to 1.3.239 at least.
    (Glsl, "Cannot resolve expression type", "OpSDot"),
    (Msl, "Cannot resolve expression type", "OpSDot"),
    (Msl, "binding_stride", "RuntimeDescriptorArray"),
];

pub(super) fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for fixture in Fixture::all()? {
        let directives = fixture.directives().map_err(Error::msg)?;
        let source = fs::read_to_string(&fixture.path)?;
        let is_shader = fixture.language == Language::Hlsl
            || source.contains("\"hlsl.shader\"") && targets_vulkan(&source, &directives.flags);
        if is_shader && directives.errors.is_empty() {
            let name = format!("consumers/{}", fixture.name);
            cases.push(Case::new(name, move |bench| check(&fixture, bench)));
        }
    }
    Ok(cases)
}

fn check(fixture: &Fixture, bench: &Workbench) -> Result<()> {
    static NAGA: OnceLock<Result<PathBuf>> = OnceLock::new();
    let directives = fixture.directives().map_err(Error::msg)?;
    let ir = bench.front_end(&fixture.path, fixture.language, &directives.clang_flags)?;
    let mut complaints = Vec::new();
    let mut consume = |consumer: Consumer, command: &mut Command, flags: &[String]| -> Result<()> {
        let Err(error) = bench.run(command) else { return Ok(()) };
        let complaint = format!("{error:#}");
        let assembly = fs::read(bench.compile_to_text(&ir, flags)?)?;
        let assembly = String::from_utf8_lossy(&assembly);
        let is_excused = GAPS.iter().any(|&(whose, excused, cause)| {
            whose == consumer && complaint.contains(excused) && assembly.contains(cause)
        });
        complaints.extend((!is_excused).then(|| format!("{consumer:?}: {complaint}")));
        Ok(())
    };

    // SPIRV-Cross takes one entry point at a time.
    let mut flags = directives.flags;
    let module = bench.compile(&ir, &flags)?;
    let reflection = reflection_of(&module)?.unwrap_or_default();
    for entry in reflection["entry_points"].as_array().into_iter().flatten() {
        let name = entry["name"].as_str().unwrap_or_default();
        for (consumer, extension, language) in LANGUAGES {
            let mut cross = SPIRV_CROSS.command()?;
            cross.arg(&module).args(language).args(["--entry", name, "--output"]);
            consume(consumer, cross.arg(bench.path(&format!("{name}.{extension}"))), &flags)?;
        }
    }

    flags.push(FOR_NAGA.to_owned());
    let module = bench.compile(&ir, &flags)?;
    let mut naga = Command::new(build_once(&NAGA, "check-naga")?);
    consume(Naga, naga.arg(module).env("RUST_BACKTRACE", "0"), &flags)?;
    ensure!(complaints.is_empty(), "{}", complaints.join("\n"));
    Ok(())
}
