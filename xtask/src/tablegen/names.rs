//! Renders `names.rs`: a Rust name for everything that the grammar names.

use std::collections::BTreeSet;
use std::fmt::{Error, Write};

use super::grammar::{Grammar, Kind};

pub(super) fn render(grammar: &Grammar) -> Result<String, Error> {
    let mut out = String::from("use crate::{Extension, Opcode};\n");

    let kinds = grammar.kinds.iter().map(|kind| kind.name.as_str());
    plain_enum(
        &mut out,
        "What an operand is: an id, a literal, an enumerant or a pair.",
        "OperandKind",
        kinds,
    )?;
    let classes: BTreeSet<&str> =
        grammar.instructions.iter().map(|entry| entry.class.as_str()).collect();
    plain_enum(
        &mut out,
        "The specification's grouping of instructions.",
        "Class",
        classes.into_iter(),
    )?;

    writeln!(out, "\nimpl Opcode {{")?;
    for entry in &grammar.instructions {
        for name in entry.names() {
            writeln!(out, "    pub const {name}: Self = Self({});", entry.value)?;
        }
    }
    writeln!(out, "}}\n\nimpl Extension {{")?;
    for (index, name) in grammar.extensions.iter().enumerate() {
        writeln!(out, "    pub const {name}: Self = Self({index});")?;
    }
    writeln!(out, "    pub(crate) const COUNT: usize = {};\n}}", grammar.extensions.len())?;

    for kind in grammar.kinds.iter().filter(|kind| !kind.enumerants.is_empty()) {
        newtype(&mut out, kind)?;
    }
    for set in &grammar.sets {
        writeln!(
            out,
            "\n/// The instructions of [`ExtInstSet::{0}`](crate::ExtInstSet::{0}).",
            set.variant
        )?;
        writeln!(
            out,
            "pub mod {} {{\n    use crate::{{ExtInst, ExtInstSet::{} as SET}};\n",
            set.module, set.variant
        )?;
        for entry in &set.instructions {
            writeln!(
                out,
                "    pub const {}: ExtInst = ExtInst {{ set: SET, number: {} }};",
                entry.name, entry.value
            )?;
        }
        writeln!(out, "}}")?;
    }
    Ok(out)
}

fn plain_enum<'a>(
    out: &mut String,
    doc: &str,
    name: &str,
    items: impl Iterator<Item = &'a str>,
) -> Result<(), Error> {
    writeln!(
        out,
        "\n/// {doc}\n#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]\npub enum {name} {{"
    )?;
    for item in items {
        writeln!(out, "    {item},")?;
    }
    writeln!(out, "}}")
}

fn newtype(out: &mut String, kind: &Kind) -> Result<(), Error> {
    let is_mask = kind.category == "BitEnum";
    writeln!(
        out,
        "\n{}!({});\nimpl {1} {{",
        if is_mask { "bit_enum" } else { "value_enum" },
        kind.name
    )?;
    for entry in &kind.enumerants {
        let value = if is_mask { format!("{:#x}", entry.value) } else { entry.value.to_string() };
        for name in entry.names() {
            // `1D` is no identifier; Khronos's headers call it `Dim1D`.
            let prefix = if name.starts_with(|c: char| c.is_ascii_digit()) {
                kind.name.as_str()
            } else {
                ""
            };
            writeln!(out, "    pub const {prefix}{name}: Self = Self({value});")?;
        }
    }
    writeln!(out, "}}")
}
