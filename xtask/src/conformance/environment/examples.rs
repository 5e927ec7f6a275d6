//! Tests each rule with its file in `examples/`, which is a sound module with these comments:
//!
//! | Comment | Meaning |
//! |---|---|
//! | `; INPUT: text` | a line of the IR that the module stands for |
//! | `; BREAK: old => new` | an edit, to the module or its input, that `spirv-val` must let pass and the rule must catch |

use std::fs;

use anyhow::{Result, bail, ensure};

use super::Input;
use super::rules::{RULES, Rule};
use crate::conformance::{Case, Workbench};
use crate::workspace_root;

pub(in crate::conformance) fn cases() -> Result<Vec<Case>> {
    let case = |rule: &'static Rule| {
        Case::new(format!("environment/{}", rule.name), |bench| catches(rule, bench))
    };
    Ok(RULES.iter().map(case).collect())
}

fn catches(rule: &Rule, bench: &Workbench) -> Result<()> {
    let path = workspace_root()
        .join(format!("xtask/src/conformance/environment/examples/{}.spvasm", rule.name));
    let file = fs::read_to_string(path)?;
    let (breaches, sound): (Vec<&str>, Vec<&str>) =
        file.lines().partition(|line| line.starts_with("; BREAK:"));
    let sound = sound.join("\n");
    validate(bench, &sound)?;
    ensure!(!breaches.is_empty(), "the file has no BREAK line");
    for breach in breaches {
        let edit = breach.trim_start_matches("; BREAK:").split_once("=>");
        let Some((old, new)) = edit else { bail!("`{breach}` lacks its =>") };
        let Err(error) = validate(bench, &sound.replace(old.trim(), new.trim())) else {
            bail!("`{breach}` is not caught")
        };
        ensure!(
            error.to_string().contains(&format!("the rule `{}`", rule.name)),
            "`{breach}` gives: {error}"
        );
    }
    Ok(())
}

fn validate(bench: &Workbench, example: &str) -> Result<()> {
    let ir: Vec<&str> = example.lines().filter_map(|line| line.strip_prefix("; INPUT:")).collect();
    bench.validate(&bench.assemble(example, Input::new(&ir.join("\n"), &[]))?)
}
