//! `!DI…` nodes, locations and debug records. What the readers skip is left out, or filled in where
//! LLVM demands it.

use std::fmt::{self, Display, Formatter, from_fn};

use super::names::quoted;
use super::values::{Locals, Scope};
use super::{Printer, commas, when};
use crate::debug_info::{DebugNode, Field, FieldValue, NodeKind};
use crate::dwarf::{self, Family};
use crate::{DebugRecord, Location, Md, MdNode, Value};

/// Stands for a type of a kind that the readers skip.
const UNKNOWN_TYPE: &str = "!DIBasicType(tag: DW_TAG_unspecified_type, name: \"unknown\")";

/// The fields that LLVM demands of a node, each with what stands in where we do not have it.
fn demanded_fields(kind: NodeKind) -> &'static [(&'static str, &'static str)] {
    match kind {
        // The first language that DWARF leaves to vendors.
        NodeKind::CompileUnit => &[("language", "32768"), ("emissionKind", "FullDebug")],
        NodeKind::File => &[("filename", "\"\""), ("directory", "\"\"")],
        NodeKind::Namespace => &[("scope", "null")],
        NodeKind::LexicalBlockFile => &[("discriminator", "0")],
        NodeKind::DerivedType => &[("baseType", "null")],
        NodeKind::SubroutineType => &[("types", "null")],
        NodeKind::Enumerator => &[("name", "\"\""), ("value", "0")],
        NodeKind::GlobalVariableExpression => &[("expr", "!DIExpression()")],
        _ => &[],
    }
}

impl Printer<'_> {
    pub(super) fn debug_node(&self, node: &DebugNode) -> impl Display {
        from_fn(move |f| {
            write!(f, "{}!{}(", when(node.is_distinct(), "distinct "), node.kind)?;
            if node.kind == NodeKind::Expression {
                write_operations(f, node)?;
            } else {
                self.write_fields(f, node)?;
            }
            f.write_str(")")
        })
    }

    fn write_fields(&self, f: &mut Formatter<'_>, node: &DebugNode) -> fmt::Result {
        let mut separator = "";
        let mut written = Vec::new();
        // The two readers give fields in different orders, and the text has one.
        for &field in Field::ALL {
            let Some(value) = node.get(field).filter(|&value| self.is_said(field, value)) else {
                continue;
            };
            write!(f, "{separator}{field}: ")?;
            match value {
                FieldValue::Int(number) => write_number(f, field, number)?,
                FieldValue::Node(md) => self.write_node_field(f, field, md)?,
            }
            written.push(field.name());
            separator = ", ";
        }
        for (name, stand_in) in demanded_fields(node.kind) {
            if !written.contains(name) {
                write!(f, "{separator}{name}: {stand_in}")?;
                separator = ", ";
            }
        }
        Ok(())
    }

    /// Whether a field says more than leaving it out does.
    fn is_said(&self, field: Field, value: FieldValue) -> bool {
        match value {
            FieldValue::Int(0) => matches!(
                field,
                Field::SpFlags | Field::IsDefinition | Field::Count | Field::DwarfAddressSpace
            ),
            FieldValue::Int(_) => true,
            FieldValue::Node(md) => {
                !self.is_skipped(md) || matches!(field, Field::Type | Field::BaseType)
            }
        }
    }

    fn is_skipped(&self, md: Md) -> bool {
        matches!(self.module.metadata.node(md), MdNode::Skipped)
    }

    fn write_node_field(&self, f: &mut Formatter<'_>, field: Field, md: Md) -> fmt::Result {
        match self.module.metadata.node(md) {
            MdNode::String(text) => quoted(text).fmt(f),
            &MdNode::Int(_, number) => write_number(f, field, number),
            MdNode::Skipped => f.write_str(UNKNOWN_TYPE),
            // A list is written in place, since what becomes of a skipped node depends on the
            // field.
            MdNode::Tuple(elements) => {
                let is_skipped =
                    |element: Option<Md>| element.is_some_and(|md| self.is_skipped(md));
                let is_kept = |&element: &Option<Md>| match field {
                    Field::Types => true,
                    // LLVM 23 lists static variables here too. LLVM 22 refuses them, and we find
                    // them through their own attachments.
                    Field::RetainedNodes => element
                        .and_then(|md| self.module.metadata.debug(md))
                        .is_some_and(|node| node.kind == NodeKind::LocalVariable),
                    _ => !is_skipped(element),
                };
                let spell = |element: Option<Md>| {
                    from_fn(move |f| {
                        if is_skipped(element) {
                            f.write_str(UNKNOWN_TYPE)
                        } else {
                            self.element(element).fmt(f)
                        }
                    })
                };
                write!(f, "!{{{}}}", commas(|| elements.iter().copied().filter(is_kept).map(spell)))
            }
            _ => self.metadata(md).fmt(f),
        }
    }

    pub(super) fn location(&self, location: Location) -> impl Display {
        from_fn(move |f| {
            let Location { line, column, scope, inlined_at } = location;
            let scope = self.metadata(scope);
            write!(f, "!DILocation(line: {line}, column: {column}, scope: {scope}")?;
            if let Some(call) = inlined_at {
                write!(f, ", inlinedAt: {}", self.metadata(call))?;
            }
            f.write_str(")")
        })
    }
}

impl Scope<'_> {
    pub(super) fn debug_record(
        &self,
        f: &mut Formatter<'_>,
        inst: Value,
        record: DebugRecord,
    ) -> fmt::Result {
        write!(f, "#{}(", record.kind)?;
        match self.dfg.operands(inst) {
            [] => f.write_str("!{}")?,
            operands => self.list(operands).fmt(f)?,
        }
        write!(f, ", {}, {}", self.metadata(record.variable), self.metadata(record.expression))?;
        if let Locals::Named { body, .. } = self.locals
            && let Some(location) = body.locations[inst]
        {
            write!(f, ", {}", self.printer.location(location))?;
        }
        f.write_str(")")
    }
}

fn write_number(f: &mut Formatter<'_>, field: Field, number: u64) -> fmt::Result {
    match field {
        Field::Tag => Family::Tag.spell(number).fmt(f),
        Field::Encoding => Family::Encoding.spell(number).fmt(f),
        Field::Language => Family::Language.spell(number).fmt(f),
        Field::Flags => Family::Flag.spell_set(number).fmt(f),
        Field::SpFlags => Family::SubprogramFlag.spell_set(number).fmt(f),
        Field::IsLocal | Field::IsDefinition | Field::IsOptimized => (number != 0).fmt(f),
        Field::Count | Field::Value => number.cast_signed().fmt(f),
        _ => number.fmt(f),
    }
}

/// The inside of a `DIExpression`: each operation by name, followed by its arguments.
fn write_operations(f: &mut Formatter<'_>, expression: &DebugNode) -> fmt::Result {
    let mut separator = "";
    let mut arguments_left = 0;
    for &(_, value) in &expression.fields {
        let FieldValue::Int(number) = value else { continue };
        if arguments_left == 0 {
            write!(f, "{separator}{}", Family::Operation.spell(number))?;
            arguments_left = dwarf::argument_count(number);
        } else {
            write!(f, "{separator}{number}")?;
            arguments_left -= 1;
        }
        separator = ", ";
    }
    Ok(())
}
