//! The grammar files, read into one model.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

/// The extended sets, in the order of `ExtInstSet`: variant, module of constants, grammar file.
const EXTENDED_SETS: [(&str, &str, &str); 6] = [
    ("OpenClStd", "opencl_std", "opencl.std.100"),
    ("GlslStd450", "glsl_std", "glsl.std.450"),
    ("OpenClDebugInfo", "opencl_debug", "opencl.debuginfo.100"),
    ("ShaderDebugInfo", "shader_debug", "nonsemantic.shader.debuginfo.100"),
    ("ClspvReflection", "clspv_reflection", "nonsemantic.clspvreflection"),
    ("DebugPrintf", "debug_printf", "nonsemantic.debugprintf"),
];

pub(super) struct Grammar {
    /// Sorted by opcode, and named without `Op`.
    pub instructions: Vec<Entry>,
    pub kinds: Vec<Kind>,
    pub sets: Vec<ExtendedSet>,
    pub extensions: BTreeSet<String>,
}

/// An instruction or an enumerant: both are a named number with operands and conditions.
pub(super) struct Entry {
    pub name: String,
    pub aliases: Vec<String>,
    pub value: u32,
    /// An instruction's class, as a Rust variant.
    pub class: String,
    pub operands: Vec<Operand>,
    pub capabilities: Vec<String>,
    pub extensions: Vec<String>,
    pub first_version: Option<String>,
    pub last_version: Option<String>,
}

pub(super) struct Operand {
    pub kind: String,
    /// A variant of `Quantifier`.
    pub quantifier: &'static str,
}

pub(super) struct Kind {
    pub name: String,
    pub category: String,
    /// Sorted by value.
    pub enumerants: Vec<Entry>,
    /// The members of a composite.
    pub bases: Vec<Operand>,
}

pub(super) struct ExtendedSet {
    pub variant: &'static str,
    pub module: &'static str,
    /// Sorted by number.
    pub instructions: Vec<Entry>,
}

impl Grammar {
    pub(super) fn load(khronos: &Path, supplement: &Path) -> Result<Self> {
        let mut grammar = Self {
            instructions: Vec::new(),
            kinds: Vec::new(),
            sets: Vec::new(),
            extensions: BTreeSet::new(),
        };
        for path in [&khronos.join("spirv.core.grammar.json"), supplement] {
            let file = read(path)?;
            merge(&mut grammar.instructions, &file["instructions"])?;
            grammar.merge_kinds(&file)?;
            grammar.extensions.extend(strings(&file["extensions"]));
        }
        for instruction in &mut grammar.instructions {
            for name in std::iter::once(&mut instruction.name).chain(&mut instruction.aliases) {
                name.drain(.."Op".len());
            }
        }
        for (variant, module, stem) in EXTENDED_SETS {
            let file = read(&khronos.join(format!("extinst.{stem}.grammar.json")))?;
            let mut instructions = Vec::new();
            merge(&mut instructions, &file["instructions"])?;
            grammar.merge_kinds(&file)?;
            grammar.sets.push(ExtendedSet { variant, module, instructions });
        }
        let entries = grammar
            .instructions
            .iter()
            .chain(grammar.kinds.iter().flat_map(|kind| &kind.enumerants));
        grammar.extensions.extend(entries.flat_map(|entry| entry.extensions.clone()));
        Ok(grammar)
    }

    fn merge_kinds(&mut self, file: &Value) -> Result<()> {
        for json in items(&file["operand_kinds"]) {
            let name = text(json, "kind")?;
            let index =
                self.kinds.iter().position(|kind| kind.name == name).unwrap_or(self.kinds.len());
            if index == self.kinds.len() {
                let bases = strings(&json["bases"])
                    .map(|kind| Operand { kind, quantifier: "One" })
                    .collect();
                self.kinds.push(Kind {
                    name,
                    category: text(json, "category")?,
                    enumerants: Vec::new(),
                    bases,
                });
            }
            merge(&mut self.kinds[index].enumerants, &json["enumerants"])?;
        }
        Ok(())
    }

    pub(super) fn is_enum(&self, kind: &str) -> bool {
        self.kinds
            .iter()
            .any(|candidate| candidate.name == kind && !candidate.enumerants.is_empty())
    }
}

impl Entry {
    fn parse(json: &Value) -> Result<Self> {
        let name = text(json, "opname").or_else(|_| text(json, "enumerant"))?;
        let value = number(json.get("opcode").unwrap_or(&json["value"]))
            .with_context(|| format!("in {name}"))?;
        let operands = items(&json["operands"]).chain(items(&json["parameters"])).map(|operand| {
            let quantifier = match operand["quantifier"].as_str() {
                None => "One",
                Some("?") => "Optional",
                Some(_) => "Any",
            };
            Ok(Operand { kind: text(operand, "kind")?, quantifier })
        });
        let class = match json["class"].as_str() {
            None | Some("@exclude") => "Unclassified".to_owned(),
            Some(class) => class.replace("_and_", "And").replace(['-', '_'], ""),
        };
        Ok(Self {
            name,
            aliases: strings(&json["aliases"]).collect(),
            value,
            class,
            operands: operands.collect::<Result<_>>()?,
            capabilities: strings(&json["capabilities"]).collect(),
            extensions: strings(&json["extensions"]).collect(),
            first_version: Some(json["version"].as_str().unwrap_or("1.0"))
                .filter(|&v| v != "None")
                .map(str::to_owned),
            last_version: json["lastVersion"].as_str().map(str::to_owned),
        })
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }
}

/// Adds the entries whose values are new, so that Khronos's definition wins unless the supplement's
/// `corrects` it.
fn merge(entries: &mut Vec<Entry>, list: &Value) -> Result<()> {
    for json in items(list) {
        let entry = Entry::parse(json)?;
        match entries.binary_search_by_key(&entry.value, |known| known.value) {
            Err(index) => entries.insert(index, entry),
            Ok(index) if json.get("corrects").is_some() => entries[index].operands = entry.operands,
            Ok(_) => {}
        }
    }
    Ok(())
}

fn read(path: &Path) -> Result<Value> {
    let json = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_slice(&json).with_context(|| format!("in {}", path.display()))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn strings(list: &Value) -> impl Iterator<Item = String> {
    items(list).filter_map(Value::as_str).map(str::to_owned)
}

fn text(object: &Value, key: &str) -> Result<String> {
    object[key].as_str().map(str::to_owned).with_context(|| format!("no `{key}` in {object}"))
}

/// The files write numbers as JSON numbers, decimal strings and hexadecimal strings.
fn number(json: &Value) -> Result<u32> {
    let digits = json.as_str().map_or_else(|| json.to_string(), str::to_owned);
    Ok(digits
        .strip_prefix("0x")
        .map_or_else(|| digits.parse(), |hex| u32::from_str_radix(hex, 16))?)
}
