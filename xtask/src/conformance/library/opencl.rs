//! For OpenCL, each module must be valid and import no builtin, and `-r` must give back
//! calls that the header declares.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};

use super::overloads::{Header, Overload};
use crate::conformance::{Case, Workbench};

/// The extensions whose builtins core SPIR-V cannot express.
const WITHOUT_FALLBACK: &str =
    "+SPV_KHR_shader_clock,+SPV_INTEL_subgroups,+SPV_INTEL_media_block_io";

/// Those that have an instruction for a builtin, as far as the validator knows them.
const NATIVE: &str = "khr,+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float16_add,\
    +SPV_EXT_shader_atomic_float_min_max,+SPV_INTEL_subgroups,+SPV_INTEL_media_block_io,\
    +SPV_INTEL_subgroup_buffer_prefetch,+SPV_INTEL_bfloat16_conversion,+SPV_INTEL_split_barrier";

/// A version of OpenCL C, with an architecture and the extensions that the output may use.
const SWEEPS: [(&str, &str, &str); 3] = [
    ("1.2", "spirv32", WITHOUT_FALLBACK),
    ("2.0", "spirv64", NATIVE),
    ("3.0", "spirv64", WITHOUT_FALLBACK),
];

/// What comes back under a name that the header may lack. A prefetch takes any number of bytes,
/// where OpenCL C has a function for each of a few. Khronos's translator passes the events in the
/// generic space even for OpenCL C 1.2, and runtimes expect that.
const OWN_NAMES: [&str; 2] = ["__spirv_SubgroupBlockPrefetchINTEL", "wait_group_eventsiPU3AS4"];

pub(super) fn cases() -> impl Iterator<Item = Case> {
    SWEEPS.into_iter().map(|(version, arch, extensions)| {
        Case::new(format!("library/opencl-c-{version}"), move |bench| {
            sweep(bench, Header { version, arch }, extensions)
        })
    })
}

fn sweep(bench: &Workbench, header: Header, extensions: &str) -> Result<()> {
    let overloads = header.overloads(bench)?;
    let callers: String = overloads.iter().enumerate().map(caller).collect();
    let ir = header.compile(bench, &callers)?;

    let flags = [format!("--spirv-ext={extensions}")];
    let module = bench.compile(&ir, &flags)?;
    bench.validate(&module)?;
    let text = fs::read_to_string(bench.compile_to_text(&ir, &flags)?)?;
    if let Some(import) =
        text.lines().find(|line| line.ends_with(" Import") && !line.contains("__spirv_BuiltIn"))
    {
        bail!("a builtin is left as an import: {}", import.trim());
    }
    check_read_back(bench, header, &ir, &module)?;
    println!("OpenCL C {}: {} overloads lowered", header.version, overloads.len());
    Ok(())
}

/// Read back, the module must call only what the header declares, which is all that `ir` calls.
fn check_read_back(bench: &Workbench, header: Header, ir: &Path, module: &Path) -> Result<()> {
    let environment = if header.version == "1.2" { "CL1.2" } else { "CL2.0" };
    let back = bench.path("back.ll");
    let mut reverse = Command::new(bench.compiler());
    reverse.args(["-r", "--filetype=asm", &format!("--spirv-target-env={environment}")]);
    bench.run(reverse.arg(module).arg("-o").arg(&back))?;
    let text = fs::read_to_string(back)?;
    // Bitcode has its symbols in a row, with nothing between them.
    let bitcode = String::from_utf8_lossy(&fs::read(ir)?).into_owned();
    let declared: BTreeSet<&str> = bitcode.split("_Z").collect();
    let is_declared = |name: &&str| {
        let next = declared.range(*name..).next();
        next.is_some_and(|symbol| symbol.starts_with(name))
    };
    let declarations = text.lines().filter(|line| line.starts_with("declare "));
    let called = declarations.filter_map(|line| line.split_once("@_Z")?.1.split('(').next());
    let is_expected =
        |name: &&str| is_declared(name) || OWN_NAMES.iter().any(|it| name.contains(it));
    let unknown: Vec<&str> = called.filter(|name| !is_expected(name)).collect();
    ensure!(unknown.is_empty(), "read back, it calls what the header lacks: {unknown:?}");
    Ok(())
}

/// A function that passes its parameters on.
fn caller((number, overload): (usize, &Overload)) -> String {
    let (params, args): (Vec<String>, Vec<String>) = (overload.params.iter().enumerate())
        .map(|(index, ty)| (format!("{ty} a{index}"), format!("a{index}")))
        .unzip();
    let call = overload.call(args);
    format!("{} call{number}({}) {{ return {call}; }}\n", overload.result, params.join(", "))
}
