//! What `--reflect` says of a module for Vulkan, and how the validator is set by it.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::Workbench;
use crate::tools::SPIRV_TOOLS;

/// The features for layouts, from the strictest rules on, and `spirv-val`'s flags for them.
const LAYOUTS: [(Option<&str>, Option<&str>); 3] = [
    (None, None),
    (Some("uniformBufferStandardLayout"), Some("--uniform-buffer-standard-layout")),
    (Some("scalarBlockLayout"), Some("--scalar-block-layout")),
];

/// Whether the triple in the flags, or else that of the text of the IR, is Vulkan's.
pub(crate) fn targets_vulkan(ir: &str, flags: &[String]) -> bool {
    let given = flags.iter().map(String::as_str).rfind(|flag| flag.contains("mtriple"));
    let triple = given.or_else(|| ir.lines().find(|line| line.starts_with("target triple")));
    triple.is_some_and(|triple| triple.contains("vulkan"))
}

/// The JSON that was written beside a module, if it is for Vulkan.
pub(crate) fn reflection_of(module: &Path) -> Result<Option<Value>> {
    let path = module.with_extension("json");
    path.exists().then(|| Ok(serde_json::from_slice(&fs::read(&path)?)?)).transpose()
}

/// The feature that a module's blocks need, if their layout is not the standard one.
pub(crate) fn layout_feature(reflection: &Value) -> Option<&'static str> {
    LAYOUTS[layout_level(reflection)].0
}

fn layout_level(reflection: &Value) -> usize {
    let features = reflection["requires"]["features"].as_array().map_or(&[][..], Vec::as_slice);
    let is_listed = |name| features.iter().any(|feature| feature.as_str() == name);
    LAYOUTS.iter().rposition(|layout| is_listed(layout.0)).unwrap_or(0)
}

impl Workbench {
    /// The module must be valid with the version and the layout that it asks for. Kernels must
    /// ask for none. It may pass with a stricter one too: `spirv-val` aligns a struct to its
    /// vectors' lanes, and Vulkan to the whole vectors.
    pub(super) fn validate_as_reflected(&self, module: &Path, reflection: &Value) -> Result<()> {
        let requires = &reflection["requires"];
        let validator = |level: usize| -> Result<Command> {
            let mut command = SPIRV_TOOLS.command("spirv-val")?;
            let version = requires["vulkan"].as_str().unwrap_or_default();
            command.arg("--target-env").arg(format!("vulkan{version}"));
            command.args(LAYOUTS[level].1).arg(module);
            Ok(command)
        };
        let level = layout_level(reflection);
        self.run(&mut validator(level)?)?;
        if let Some(feature) = LAYOUTS[level].0 {
            ensure!(reflection["source"] != "opencl", "a kernel needs {feature}");
        }
        Ok(())
    }
}
