//! Each `.ll` kernel that compiles and names no target of its own, at every SPIR-V version: valid
//! in that version's environment, or refused with the flag that would allow it.

use std::fs;

use anyhow::{Error, Result, ensure};
use spirv_llc_tests::{Fixture, Language};

use super::workbench::{is_shader, validator};
use super::{Case, Workbench};

const LAST_MINOR: u32 = 6;

pub(super) fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for fixture in Fixture::all()? {
        let directives = fixture.directives().map_err(Error::msg)?;
        let is_valid = directives.errors.is_empty() && directives.unknown_to_tools.is_none();
        let chooses_target =
            directives.flags.iter().any(|flag| flag.contains("triple") || flag.contains("version"));
        let text = String::from_utf8_lossy(&fs::read(&fixture.path)?).into_owned();
        let mut triples = text.lines().filter(|line| line.starts_with("target triple"));
        let is_plain_kernel =
            triples.all(|line| line.contains("\"spirv64\"") || line.contains("64-unknown-unknown"));
        if matches!(fixture.language, Language::LlvmIr)
            && is_valid
            && !chooses_target
            && is_plain_kernel
        {
            let name = format!("versions/{}", fixture.name);
            cases.push(Case::new(name, move |bench| check(&fixture, &directives.flags, bench)));
        }
    }
    Ok(cases)
}

fn check(fixture: &Fixture, flags: &[String], bench: &Workbench) -> Result<()> {
    for minor in 0..=LAST_MINOR {
        let flags = [flags, &[format!("--mtriple=spirv64v1.{minor}")]].concat();
        match bench.compile(&fixture.path, &flags) {
            Ok(module) => {
                let (environment, _) = validator(&module)?;
                ensure!(
                    environment == format!("spv1.{minor}") && !is_shader(&module)?,
                    "1.{minor} gave {environment}"
                );
                bench.validate(&module)?;
            }
            Err(error) => {
                let names_a_flag = ["ask for it with", "allow it with"]
                    .iter()
                    .any(|help| error.to_string().contains(help));
                ensure!(names_a_flag, "at 1.{minor}: {error}");
            }
        }
    }
    Ok(())
}
