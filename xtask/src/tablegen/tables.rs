//! Renders `tables.rs`. Rows hold spans of shared pools, not pointers, so the loader has nothing to
//! relocate.

use std::collections::HashMap;
use std::fmt::{Error, Write};

use super::grammar::{Entry, Grammar, Operand};

const IMPORTS: &str = "\
use super::names::{Capability, Class, OperandKind as K};
use crate::grammar::Quantifier::{Any, One, Optional};
use crate::grammar::{Category, OperandSpec};
use crate::rows::{Conditions, EntryRow, KindRow, NameRow, OpcodeRow, Span};
use crate::{Extension, Version};

const fn op(kind: K, quantifier: crate::Quantifier) -> OperandSpec {
    OperandSpec { kind, quantifier }
}
";

/// A flat array whose runs are shared between the rows that need the same one.
#[derive(Default)]
struct Pool {
    lines: Vec<String>,
    len: usize,
    starts: HashMap<String, usize>,
}

impl Pool {
    /// The position of a run of `len` items, which is spelled `line` in the source.
    fn intern(&mut self, line: String, len: usize) -> usize {
        if len == 0 {
            return 0;
        }
        *self.starts.entry(line).or_insert_with_key(|line| {
            self.lines.push(line.clone());
            self.len += len;
            self.len - len
        })
    }

    fn span(&mut self, items: impl ExactSizeIterator<Item = String>) -> String {
        let len = items.len();
        let line = items.map(|item| item + ",").collect::<Vec<_>>().join(" ");
        format!("Span({}, {len})", self.intern(line, len))
    }

    /// Appends rows without sharing them.
    fn append(&mut self, rows: Vec<String>) -> String {
        let span = format!("Span({}, {})", self.len, rows.len());
        self.len += rows.len();
        self.lines.extend(rows);
        span
    }

    fn render(&self, out: &mut String, name: &str, item_type: &str) -> Result<(), Error> {
        writeln!(out, "\npub(crate) static {name}: [{item_type}; {}] = [", self.len)?;
        for line in &self.lines {
            writeln!(out, "    {line}")?;
        }
        writeln!(out, "];")
    }
}

#[derive(Default)]
struct Pools {
    text: Pool,
    operands: Pool,
    capabilities: Pool,
    extensions: Pool,
    conditions: Pool,
    entries: Pool,
    names: Pool,
}

impl Pools {
    fn text(&mut self, name: &str) -> String {
        format!("Span({}, {})", self.text.intern(name.to_owned(), name.len()), name.len())
    }

    fn operands(&mut self, operands: &[Operand]) -> String {
        self.operands.span(
            operands
                .iter()
                .map(|operand| format!("op(K::{}, {})", operand.kind, operand.quantifier)),
        )
    }

    fn conditions(&mut self, entry: &Entry) -> usize {
        let version = |version: &Option<String>| match version {
            Some(version) => format!("Some(Version::V{})", version.replace('.', "_")),
            None => "None".to_owned(),
        };
        let capabilities = self
            .capabilities
            .span(entry.capabilities.iter().map(|name| format!("Capability::{name}")));
        let extensions =
            self.extensions.span(entry.extensions.iter().map(|name| format!("Extension::{name}")));
        let first = version(&entry.first_version);
        let last = version(&entry.last_version);
        self.conditions
            .intern(format!("Conditions({capabilities}, {extensions}, {first}, {last}),"), 1)
    }

    /// Adds a table of entries, and returns its spans by value and by name.
    fn table(&mut self, entries: &[Entry]) -> String {
        let rows = entries.iter().map(|entry| {
            let name = self.text(&entry.name);
            let operands = self.operands(&entry.operands);
            format!(
                "EntryRow({}, {name}, {operands}, {}), // {}",
                entry.value,
                self.conditions(entry),
                entry.name
            )
        });
        let rows = rows.collect();
        let mut names: Vec<_> = entries
            .iter()
            .flat_map(|entry| entry.names().map(|name| (name, entry.value)))
            .collect();
        names.sort_unstable();
        let names = names
            .iter()
            .map(|(name, value)| format!("NameRow({}, {value}), // {name}", self.text(name)));
        let names = names.collect();
        format!("{}, {}", self.entries.append(rows), self.names.append(names))
    }
}

pub(super) fn render(grammar: &Grammar) -> Result<String, Error> {
    let mut pools = Pools::default();
    let mut out = String::from(IMPORTS);

    // First, so that an opcode's row has the same index in `OPCODES` and in `ENTRIES`, and `OpNop`,
    // which is always available, gets the conditions at index 0.
    writeln!(
        out,
        "\npub(crate) const OPCODE_TABLE: (Span, Span) = ({});",
        pools.table(&grammar.instructions)
    )?;
    let mut opcodes = Pool::default();
    opcodes.append(grammar.instructions.iter().map(|entry| opcode_row(grammar, entry)).collect());
    opcodes.render(&mut out, "OPCODES", "OpcodeRow")?;

    let mut kinds = Pool::default();
    for kind in &grammar.kinds {
        let table = pools.table(&kind.enumerants);
        let bases = pools.operands(&kind.bases);
        kinds.append(vec![format!(
            "KindRow(Category::{}, ({table}), {bases}), // {}",
            kind.category, kind.name
        )]);
    }
    kinds.render(&mut out, "KINDS", "KindRow")?;

    let mut sets = Pool::default();
    sets.append(
        grammar
            .sets
            .iter()
            .map(|set| format!("({}), // {}", pools.table(&set.instructions), set.variant))
            .collect(),
    );
    sets.render(&mut out, "EXT_INST_TABLES", "(Span, Span)")?;

    let mut extensions = Pool::default();
    extensions.append(
        grammar.extensions.iter().map(|name| format!("{}, // {name}", pools.text(name))).collect(),
    );
    extensions.render(&mut out, "EXTENSION_NAMES", "Span")?;

    pools.entries.render(&mut out, "ENTRIES", "EntryRow")?;
    pools.names.render(&mut out, "NAMES", "NameRow")?;
    pools.operands.render(&mut out, "OPERANDS", "OperandSpec")?;
    pools.conditions.render(&mut out, "CONDITIONS", "Conditions")?;
    pools.capabilities.render(&mut out, "CAPABILITIES", "Capability")?;
    pools.extensions.render(&mut out, "EXTENSIONS", "Extension")?;
    writeln!(
        out,
        "\npub(crate) static TEXT: &str = \"\\\n    {}\";",
        pools.text.lines.join("\\\n    ")
    )?;
    Ok(out)
}

fn opcode_row(grammar: &Grammar, entry: &Entry) -> String {
    let has = |kind: &str| entry.operands.iter().any(|operand| operand.kind == kind);
    let has_enumerants = entry.operands.iter().any(|operand| grammar.is_enum(&operand.kind));
    let has_type = has("IdResultType");
    let has_result = has("IdResult");
    format!(
        "OpcodeRow(Class::{}, {has_type}, {has_result}, {has_enumerants}), // {}",
        entry.class, entry.name
    )
}
