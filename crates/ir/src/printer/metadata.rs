//! Metadata. A node gets its number when it is first mentioned, and is defined at the end.

use std::fmt::{Display, Write, from_fn};

use super::names::{is_plain, quoted};
use super::values::{Locals, Scope, number};
use super::{Printer, commas, when};
use crate::debug_info::NodeKind;
use crate::{Attachments, Flags, Md, MdNode, Op, Value};

/// These names take escapes, and no quotes.
fn metadata_name(name: &str) -> impl Display {
    from_fn(move |f| {
        f.write_char('!')?;
        for (index, byte) in name.bytes().enumerate() {
            if is_plain(byte) && !(index == 0 && byte.is_ascii_digit()) {
                f.write_char(byte.into())?;
            } else {
                write!(f, "\\{byte:02X}")?;
            }
        }
        Ok(())
    })
}

impl Printer<'_> {
    /// A node as an operand: its number, or all of it if LLVM gives it none.
    pub(super) fn metadata(&self, md: Md) -> impl Display {
        from_fn(move |f| match self.module.metadata.node(md) {
            MdNode::String(text) => write!(f, "!{}", quoted(text)),
            &MdNode::Int(ty, bits) | &MdNode::Float(ty, bits) => {
                write!(f, "{ty:?} {}", number(ty, bits))
            }
            &MdNode::Global(global) => {
                write!(f, "{:?} {}", self.address_type(global), self.global(global))
            }
            &MdNode::Constant(ty) => write!(f, "{} undef", self.ty(ty)),
            MdNode::Debug(node) if node.kind == NodeKind::Expression => {
                self.debug_node(node).fmt(f)
            }
            MdNode::Tuple(_) | MdNode::Debug(_) | MdNode::Skipped => {
                let number = self.nodes.borrow_mut().number(md);
                write!(f, "!{number}")
            }
        })
    }

    /// An element of a tuple.
    pub(super) fn element(&self, element: Option<Md>) -> impl Display {
        from_fn(move |f| match element {
            Some(md) => self.metadata(md).fmt(f),
            None => f.write_str("null"),
        })
    }

    /// `!kind !node` for each attachment, after a `separator`.
    pub(super) fn attachments(&self, attachments: &Attachments, separator: &str) -> impl Display {
        from_fn(move |f| {
            for attachment in attachments.iter() {
                let (name, md) = self.module.metadata.name_and_node(attachment);
                write!(f, "{separator}{} {}", metadata_name(name), self.metadata(md))?;
            }
            Ok(())
        })
    }

    pub(super) fn named_metadata(&self) -> impl Display {
        from_fn(move |f| {
            for (name, nodes) in &self.module.metadata.named {
                metadata_name(name).fmt(f)?;
                writeln!(f, " = !{{{}}}", commas(|| nodes.iter().map(|&md| self.metadata(md))))?;
            }
            Ok(())
        })
    }

    /// A line for each node that was mentioned, and for those that these lines mention.
    pub(super) fn node_definitions(&self) -> impl Display {
        from_fn(move |f| {
            let mentioned = |number: usize| self.nodes.borrow().item(number);
            for (number, md) in (0..).map_while(mentioned).enumerate() {
                write!(f, "!{number} = ")?;
                if let Some(node) = self.module.metadata.debug(md) {
                    writeln!(f, "{}", self.debug_node(node))?;
                    continue;
                }
                // A node that was not decoded has no elements here.
                let elements = self.module.metadata.tuple(md);
                let names_itself = elements.first() == Some(&Some(md));
                let list = commas(|| elements.iter().map(|&element| self.element(element)));
                writeln!(f, "{}!{{{list}}}", when(names_itself, "distinct "))?;
            }
            Ok(())
        })
    }
}

impl Scope<'_> {
    /// A node as an argument. A quote has no definitions for a number to refer to.
    pub(super) fn metadata(&self, md: Md) -> impl Display {
        from_fn(move |f| {
            let is_string = self.printer.module.metadata.string(md).is_some();
            match self.locals {
                Locals::ByIndex(_) if !is_string => f.write_str("!{…}"),
                _ => self.printer.metadata(md).fmt(f),
            }
        })
    }

    /// The metadata that follows an instruction, each after a comma.
    pub(super) fn instruction_metadata(&self, inst: Value) -> impl Display {
        from_fn(move |f| {
            let node = &self.dfg[inst];
            // A debug record has its location among its arguments.
            let is_record = matches!(node.op, Op::Debug(_)) && !self.printer.syntax.is_portable();
            let Some(body) = self.body().filter(|_| !is_record) else {
                return Ok(());
            };
            if let Some(location) = body.locations[inst] {
                write!(f, ", !dbg {}", self.printer.location(location))?;
            }
            f.write_str(when(node.flags.contains(Flags::NONTEMPORAL), ", !nontemporal !{i32 1}"))?;
            match body.attachments.get(&inst).filter(|_| node.flags.contains(Flags::ATTACHED)) {
                Some(attachments) => self.printer.attachments(attachments, ", ").fmt(f),
                None => Ok(()),
            }
        })
    }
}
