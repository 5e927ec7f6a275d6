//! The overloads that clang's `opencl-c.h` declares, and the IR of source that calls them.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::conformance::Workbench;

/// Vendors' builtins that stay imports.
const UNSUPPORTED_PREFIXES: [&str; 4] =
    ["amd_", "arm_", "intel_sub_group_avc_", "intel_sub_group_ime_"];

/// The header, as one version of OpenCL C reads it for one architecture.
#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) version: &'static str,
    pub(super) arch: &'static str,
}

impl Header {
    fn clang(self, bench: &Workbench) -> Result<Command> {
        let mut clang = bench.clang()?;
        clang.args(["-triple", self.arch, &format!("-cl-std=CL{}", self.version)]);
        clang.args(["-O0", "-w", "-include", "opencl-c.h"]);
        Ok(clang)
    }

    /// In the order of their names.
    pub(super) fn overloads(self, bench: &Workbench) -> Result<Vec<Overload>> {
        let source = bench.path("empty.cl");
        fs::write(&source, "")?;
        let syntax_tree = bench.run(self.clang(bench)?.arg("-ast-dump").arg(&source))?;
        let all: BTreeSet<Overload> = syntax_tree.lines().filter_map(Overload::parse).collect();
        ensure!(all.len() > 1000, "found only {} overloads in clang's syntax tree", all.len());
        Ok(all.into_iter().collect())
    }

    /// Source that uses the header, as bitcode.
    pub(super) fn compile(self, bench: &Workbench, code: &str) -> Result<PathBuf> {
        let source = bench.path("calls.cl");
        fs::write(&source, format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{code}"))?;
        let ir = bench.path("calls.bc");
        bench.run(self.clang(bench)?.arg("-emit-llvm-bc").arg(&source).arg("-o").arg(&ir))?;
        Ok(ir)
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Overload {
    pub(super) name: String,
    pub(super) result: String,
    pub(super) params: Vec<String>,
}

impl Overload {
    /// From a line such as `|-FunctionDecl … col:7 fmax 'float (__private float, __private
    /// float)'`.
    fn parse(line: &str) -> Option<Self> {
        let (head, ty) = line.get(2..)?.strip_prefix("FunctionDecl ")?.split_once(" '")?;
        let name = head.rsplit(' ').next()?;
        let (result, params) = ty.split_once('(')?;
        let params = params.split_once(')')?.0.split(", ");
        let params = params.filter(|ty| !matches!(*ty, "void" | "" | "...")).map(without_own_space);
        let is_supported = !UNSUPPORTED_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        is_supported.then(|| Self {
            name: name.into(),
            result: result.trim().into(),
            params: params.map(str::to_owned).collect(),
        })
    }

    /// A call with these arguments, except for any that must be a constant.
    pub(super) fn call(&self, mut args: Vec<String>) -> String {
        match &mut args[..] {
            [.., cluster_size] if self.name.contains("clustered") => *cluster_size = "4u".into(),
            [format] if self.name == "printf" => *format = "\"text\"".into(),
            // The validator does not know that `cl_khr_mipmap_image_writes` allows other levels. A
            // fixture has one.
            [_, _, level, _] if self.name.starts_with("write_image") => *level = "0".into(),
            _ => {}
        }
        format!("{}({})", self.name, args.join(", "))
    }
}

/// clang prints the address space of the parameter itself, which source code may not give for an
/// image.
fn without_own_space(ty: &str) -> &str {
    ty.strip_suffix("__private").unwrap_or_else(|| ty.trim_start_matches("__private "))
}
