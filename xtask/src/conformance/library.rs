//! A call of every overload in clang's `opencl-c.h`: each module must be valid and import no
//! builtin.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;

use anyhow::{Result, bail, ensure};

use super::{Case, Workbench};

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

/// Vendors' builtins that stay imports.
const UNSUPPORTED_PREFIXES: [&str; 4] =
    ["amd_", "arm_", "intel_sub_group_avc_", "intel_sub_group_ime_"];

pub(super) fn cases() -> Result<Vec<Case>> {
    let case = |(version, arch, extensions)| {
        Case::new(format!("library/opencl-c-{version}"), move |bench| {
            sweep(bench, version, arch, extensions)
        })
    };
    Ok(SWEEPS.map(case).into())
}

fn sweep(bench: &Workbench, version: &str, arch: &str, extensions: &str) -> Result<()> {
    let clang_flags =
        ["-triple", arch, &format!("-cl-std=CL{version}"), "-O0", "-w", "-include", "opencl-c.h"];
    let source = bench.path("calls.cl");
    fs::write(&source, "")?;
    let syntax_tree = bench.run(bench.clang()?.args(clang_flags).arg("-ast-dump").arg(&source))?;
    let overloads: BTreeSet<Overload<'_>> =
        syntax_tree.lines().filter_map(Overload::parse).collect();
    ensure!(
        overloads.len() > 1000,
        "found only {} overloads in clang's syntax tree",
        overloads.len()
    );

    let mut calls = String::from("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n");
    for (number, overload) in overloads.iter().enumerate() {
        writeln!(calls, "{}", overload.caller(number))?;
    }
    fs::write(&source, calls)?;
    let ir = bench.path("calls.bc");
    bench.run(
        bench.clang()?.args(clang_flags).arg("-emit-llvm-bc").arg(&source).arg("-o").arg(&ir),
    )?;

    let flags = [format!("--spirv-ext={extensions}")];
    bench.validate(&bench.compile(&ir, &flags)?)?;
    let text = fs::read_to_string(bench.compile_to_text(&ir, &flags)?)?;
    if let Some(import) =
        text.lines().find(|line| line.ends_with(" Import") && !line.contains("__spirv_BuiltIn"))
    {
        bail!("a builtin is left as an import: {}", import.trim());
    }
    println!("OpenCL C {version}: {} overloads lowered", overloads.len());
    Ok(())
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Overload<'a> {
    name: &'a str,
    result: &'a str,
    params: &'a str,
}

impl<'a> Overload<'a> {
    /// From a line such as `|-FunctionDecl … col:7 fmax 'float (__private float, __private
    /// float)'`.
    fn parse(line: &'a str) -> Option<Self> {
        let (head, ty) = line.get(2..)?.strip_prefix("FunctionDecl ")?.split_once(" '")?;
        let name = head.rsplit(' ').next()?;
        let (result, params) = ty.split_once('(')?;
        let is_supported = !UNSUPPORTED_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        is_supported.then_some(Self { name, result, params: params.split_once(')')?.0 })
    }

    /// A function that passes its parameters on.
    fn caller(&self, number: usize) -> String {
        let types = self.params.split(", ").filter(|ty| !matches!(*ty, "void" | "" | "..."));
        let (params, mut args): (Vec<String>, Vec<String>) = types
            .enumerate()
            .map(|(index, ty)| (format!("{} a{index}", without_own_space(ty)), format!("a{index}")))
            .unzip();
        if self.name.contains("clustered") {
            // A cluster's size must be a constant.
            args.pop();
            args.push("4u".into());
        } else if let ([_, _, level, _], true) =
            (args.as_mut_slice(), self.name.starts_with("write_image"))
        {
            // The validator does not know that `cl_khr_mipmap_image_writes` allows other levels. A
            // fixture has one.
            *level = "0".into();
        }
        let Self { name, result, .. } = self;
        format!(
            "{result} call{number}({}) {{ return {name}({}); }}",
            params.join(", "),
            args.join(", ")
        )
    }
}

/// clang prints the address space of the parameter itself, which source code may not give for an
/// image.
fn without_own_space(ty: &str) -> &str {
    if ty.contains('*') { ty } else { ty.trim_start_matches("__private ") }
}
