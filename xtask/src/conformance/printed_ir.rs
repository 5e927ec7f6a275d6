//! The IR that `--print-after` writes for each fixture, after every stage, through `llvm-as`.

use std::fs;

use anyhow::{Context, Error, Result, bail, ensure};
use spirv_llc_tests::Fixture;

use super::{Case, Workbench};
use crate::tools::LLC;

pub(super) fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for fixture in Fixture::all()? {
        if fixture.directives().map_err(Error::msg)?.errors.is_empty() {
            let name = format!("printed_ir/{}", fixture.name);
            cases.push(Case::new(name, move |bench| check(&fixture, bench)));
        }
    }
    Ok(cases)
}

fn check(fixture: &Fixture, bench: &Workbench) -> Result<()> {
    let directives = fixture.directives().map_err(Error::msg)?;
    let ir = bench.front_end(&fixture.path, fixture.language, &directives.clang_flags)?;
    let printed = format!("\n{}", bench.print_stages(&ir, &directives.flags)?);
    ensure!(printed.starts_with("\n; after reader\n"), "the input was not printed");

    let mut previous = "";
    let mut is_excuse_used = false;
    for section in printed.split("\n; after ").skip(1) {
        let (stage, text) = section.split_once('\n').context("a stage printed no module")?;
        if text == previous {
            continue;
        }
        previous = text;
        match (assemble(bench, stage, text), &directives.refused_by_llvm) {
            (Ok(()), _) => {}
            (Err(error), Some(complaint))
                if !complaint.is_empty() && error.to_string().contains(complaint) =>
            {
                is_excuse_used = true;
            }
            (Err(error), _) => return Err(error.context(format!("after {stage}"))),
        }
    }
    if directives.refused_by_llvm.is_some() && !is_excuse_used {
        bail!("llvm-as accepts the IR: remove REFUSED-BY-LLVM");
    }
    Ok(())
}

fn assemble(bench: &Workbench, stage: &str, text: &str) -> Result<()> {
    let path = bench.path(&format!("{stage}.ll"));
    // Clang 23 aligns a shader's vectors as their lanes, which LLVM 22 has no spelling for.
    fs::write(&path, text.replacen("target datalayout = \"e-ve", "target datalayout = \"e", 1))?;
    let said = bench.run(LLC.command("llvm-as-22")?.arg("--disable-output").arg(&path))?;
    // Debug info that is not valid gets only a warning.
    ensure!(said.is_empty(), "{said}");
    Ok(())
}
