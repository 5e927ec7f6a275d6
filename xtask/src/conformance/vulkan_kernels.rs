//! Each kernel fixture with `EXPECT`, compiled for Vulkan: valid, and right on lavapipe, with its
//! buffers in the cheapest form and again as addresses.

use std::fs;

use anyhow::{Error, Result, ensure};
use spirv_llc_tests::{Fixture, Language};

use super::fixtures::check_on_device;
use super::workbench::targets_vulkan;
use super::{Case, Workbench};

pub(crate) const TRIPLE: &str = "-mtriple=spirv1.6-unknown-vulkan1.3-compute";

pub(super) fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for fixture in Fixture::all()? {
        let directives = fixture.directives().map_err(Error::msg)?;
        let text = String::from_utf8_lossy(&fs::read(&fixture.path)?).into_owned();
        let is_shader = fixture.language == Language::Hlsl || text.contains("\"hlsl.shader\"");
        if directives.expected_bytes.is_empty() || is_shader {
            continue;
        }
        let mut add = |suite: &str, flags: Vec<String>| {
            let fixture = fixture.clone();
            let name = format!("{suite}/{}", fixture.name);
            cases.push(Case::new(name, move |bench| check(&fixture, &flags, bench)));
        };
        let mut flags = directives.flags;
        // The suite `fixtures` runs those that are for Vulkan already.
        if !targets_vulkan(&text, &flags) {
            flags.push(TRIPLE.to_owned());
            add("vulkan_kernels", flags.clone());
        }
        if !flags.iter().any(|flag| flag.contains("-buffers")) {
            flags.push("--buffers=addresses".to_owned());
            add("vulkan_addresses", flags);
        }
    }
    Ok(cases)
}

fn check(fixture: &Fixture, flags: &[String], bench: &Workbench) -> Result<()> {
    let directives = fixture.directives().map_err(Error::msg)?;
    let ir = bench.front_end(&fixture.path, fixture.language, &directives.clang_flags)?;
    if let Some(reason) = &directives.refused_for_vulkan {
        let messages = bench.refusal(&ir, flags)?;
        ensure!(messages.contains(reason), "`{reason}` is not in:\n{messages}");
        return Ok(());
    }
    let module = bench.compile(&ir, flags)?;
    bench.validate(&module)?;
    if directives.not_run_on_vulkan.is_some() {
        return Ok(());
    }
    check_on_device(bench, &module, directives.work_items.unwrap_or(1), &directives.expected_bytes)
}
