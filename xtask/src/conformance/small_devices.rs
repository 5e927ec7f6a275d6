//! Each `.ll` kernel fixture, for Vulkan 1.1 and 1.2 and without the optional integers. What
//! compiles for Vulkan 1.3 is valid there too, or is refused with the flag that would allow it.

use std::fs;
use std::path::Path;

use anyhow::{Error, Result, ensure};
use spirv_llc_tests::{Fixture, Language};

use super::{Case, Workbench};
use crate::tools::SPIRV_TOOLS;

const OPTIONAL_INTEGERS: [&str; 3] = ["Int8", "Int16", "Int64"];
/// What an error says of the flag that stands in the way.
const HELPS: [&str; 3] = ["ask for it with", "allow it with", "out of --avoid-spirv-capabilities"];

/// A version of Vulkan, and whether the device has the optional integers.
const DEVICES: [(&str, bool); 3] = [("vulkan1.1", true), ("vulkan1.2", true), ("vulkan1.1", false)];

pub(super) fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for fixture in Fixture::all()? {
        let directives = fixture.directives().map_err(Error::msg)?;
        let is_valid = directives.errors.is_empty() && directives.unknown_to_tools.is_none();
        let has_kernel = String::from_utf8_lossy(&fs::read(&fixture.path)?).contains("spir_kernel");
        if matches!(fixture.language, Language::LlvmIr) && is_valid && has_kernel {
            let mut flags = directives.flags;
            flags.retain(|flag| !["triple", "version", "avoid"].iter().any(|it| flag.contains(it)));
            let name = format!("small_devices/{}", fixture.name);
            cases.push(Case::new(name, move |bench| check(&fixture.path, &flags, bench)));
        }
    }
    Ok(cases)
}

fn check(ir: &Path, flags: &[String], bench: &Workbench) -> Result<()> {
    let flags_for = |environment: &str, has_integers: bool| {
        let triple = format!("--mtriple=spirv-unknown-{environment}-compute");
        let avoided = format!("--avoid-spirv-capabilities={}", OPTIONAL_INTEGERS.join(","));
        let own = [triple].into_iter().chain((!has_integers).then_some(avoided));
        flags.iter().cloned().chain(own).collect::<Vec<_>>()
    };
    if bench.compile(ir, &flags_for("vulkan1.3", true)).is_err() {
        return bench.refusal(ir, &flags_for("vulkan1.1", false)).map(drop);
    }
    for (environment, has_integers) in DEVICES {
        match bench.compile(ir, &flags_for(environment, has_integers)) {
            Ok(module) => validate(&module, environment, has_integers, bench)?,
            Err(error) => {
                let names_a_flag = HELPS.iter().any(|help| error.to_string().contains(help));
                ensure!(names_a_flag, "for {environment}: {error}");
            }
        }
    }
    Ok(())
}

fn validate(module: &Path, environment: &str, has_integers: bool, bench: &Workbench) -> Result<()> {
    // Vulkan 1.1 has no scalar block layout.
    bench.run(SPIRV_TOOLS.command("spirv-val")?.args(["--target-env", environment]).arg(module))?;
    if !has_integers {
        let text = bench.run(SPIRV_TOOLS.command("spirv-dis")?.arg(module))?;
        for name in OPTIONAL_INTEGERS {
            ensure!(!text.contains(&format!("OpCapability {name}\n")), "{name} is declared");
        }
    }
    Ok(())
}
