//! Each `.ll` fixture with every extension allowed, as HIP and HLSL ask, in several versions of
//! SPIR-V. What compiles without extensions must compile with them, and be valid.

use std::fs;

use anyhow::{Context, Error, Result};
use spirv_llc_tests::{Fixture, Language};

use super::{Case, Workbench};

/// Two in which features of the newest still need extensions, and the newest.
const VERSIONS: [&str; 3] = ["1.2", "1.5", "1.6"];
/// What `spirv-val` says of a capability that it does not know.
const UNKNOWN_CAPABILITY: &str = "Invalid capability operand";

pub(super) fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for fixture in
        Fixture::all()?.into_iter().filter(|fixture| fixture.language == Language::LlvmIr)
    {
        let directives = fixture.directives().map_err(Error::msg)?;
        if directives.errors.is_empty() && directives.unknown_to_tools.is_none() {
            cases.push(Case::new(format!("extensions/{}", fixture.name), move |bench| {
                check(&fixture, bench)
            }));
        }
    }
    Ok(cases)
}

fn check(fixture: &Fixture, bench: &Workbench) -> Result<()> {
    let text = String::from_utf8_lossy(&fs::read(&fixture.path)?).into_owned();
    let own_triple =
        text.lines().find_map(|line| line.strip_prefix("target triple")?.split('"').nth(1));
    for version in VERSIONS {
        let triple =
            format!("--mtriple={}", with_version(own_triple.unwrap_or("spirv64"), version));
        match bench.compile(&fixture.path, &[triple.clone(), "--spirv-ext=all".to_owned()]) {
            Ok(module) => match bench.validate(&module) {
                Err(error) if !error.to_string().contains(UNKNOWN_CAPABILITY) => {
                    return Err(error).context(triple);
                }
                _ => {}
            },
            Err(error) if bench.compile(&fixture.path, &[triple]).is_ok() => {
                return Err(error).context("it compiles only without extensions");
            }
            Err(_) => {}
        }
    }
    Ok(())
}

fn with_version(triple: &str, version: &str) -> String {
    let (arch, rest) = triple.split_once('-').unwrap_or((triple, "unknown"));
    let arch = match arch {
        _ if rest.contains("vulkan") => "spirv",
        _ if arch == "spir" || arch.starts_with("spirv32") => "spirv32v",
        _ => "spirv64v",
    };
    format!("{arch}{version}-{rest}")
}
