//! Metadata. A numbered node is decoded when something that is kept first reaches it.

use std::sync::PoisonError;

use spirv_llc_ir::{AttachmentKind, Attachments, Flags, Md, MdNode, Value};

use super::Result;
use super::cursor::Cursor;
use super::names::Name;
use super::parser::Parser;
use crate::ReadError;
use crate::upgrade::constant_node;

/// The numbered nodes that have been reached. One thread at a time decodes, so none sees a node
/// half made.
#[derive(Default)]
pub(super) struct DecodedNodes {
    /// By index in the outline.
    handles: Vec<Option<Md>>,
    /// Reached, and still to be read.
    pending: Vec<(usize, Md)>,
    /// After a failure, handles may lead to nodes that were never read.
    failure: Option<ReadError>,
}

impl Cursor<'_> {
    /// Moves past `!{…}` or `!Kind(…)`.
    pub(super) fn skip_node(&mut self) -> Result<()> {
        if self.peek() != b'!' {
            return Err(self.expected("a metadata node"));
        }
        let open = if self.metadata_name().is_empty() { b'{' } else { b'(' };
        if self.peek() == open { self.skip() } else { self.expect(open) }
    }

    fn is_at_node_number(&self) -> bool {
        self.peek() == b'!' && self.peek_second().is_ascii_digit()
    }
}

impl Parser<'_, '_> {
    /// `!N`, as an index into the outline's nodes.
    #[inline]
    fn node_index(&mut self) -> Result<usize> {
        let at = self.cursor.offset();
        let name = self.cursor.name()?;
        self.source.outline.nodes.index_of(name).ok_or_else(|| self.complain(at, "is not defined"))
    }

    /// Any metadata, with all that it reaches; `None` for `null`.
    pub(super) fn metadata(&mut self) -> Result<Option<Md>> {
        let mut nodes = self.source.decoded_nodes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(failure) = &nodes.failure {
            return Err(failure.clone());
        }
        // A parser of its own keeps the constants in metadata out of this one's graph.
        let mut parser = Parser::new(self.source, self.module);
        parser.cursor = self.cursor.clone();
        let md = parser.metadata_operand(&mut nodes).and_then(|md| {
            self.cursor = parser.cursor.clone();
            while let Some((index, handle)) = nodes.pending.pop() {
                parser.seek(self.source.outline.nodes.list[index].clone());
                self.module.metadata.define(handle, parser.node(&mut nodes)?);
            }
            Ok(md)
        });
        md.inspect_err(|error| nodes.failure = Some(error.clone()))
    }

    /// As [`metadata`](Self::metadata), but leaves the numbered nodes that it reaches pending.
    pub(super) fn metadata_operand(&mut self, nodes: &mut DecodedNodes) -> Result<Option<Md>> {
        let metadata = &self.module.metadata;
        if self.cursor.is_at_node_number() {
            let index = self.node_index()?;
            nodes.handles.resize(self.source.outline.nodes.list.len(), None);
            return Ok(Some(*nodes.handles[index].get_or_insert_with(|| {
                let handle = metadata.reserve();
                nodes.pending.push((index, handle));
                handle
            })));
        }
        if self.cursor.eat_word("null") {
            return Ok(None);
        }
        let node = if self.cursor.peek() == b'!' || self.cursor.peek_word() == b"distinct" {
            self.nested(|parser| parser.node(nodes))?
        } else {
            let constant = self.typed_value()?;
            constant_node(&self.body.dfg, constant)
        };
        Ok(Some(metadata.push(node)))
    }

    fn node(&mut self, nodes: &mut DecodedNodes) -> Result<MdNode> {
        self.cursor.eat_word("distinct");
        if self.cursor.peek() != b'!' {
            return Err(self.cursor.expected("a metadata node"));
        }
        let kind = self.cursor.metadata_name();
        if !kind.is_empty() {
            return self.debug_node(kind, nodes);
        }
        if self.cursor.peek() == b'"' {
            return self.cursor.string().map(MdNode::String);
        }
        self.cursor.expect(b'{')?;
        let mut elements = Vec::new();
        while self.cursor.next_item(elements.len(), b'}')? {
            elements.push(self.metadata_operand(nodes)?);
        }
        Ok(MdNode::Tuple(elements.into()))
    }

    /// The list after `!name =`.
    pub(super) fn named_metadata(&mut self) -> Result<Vec<Md>> {
        self.cursor.expect(b'!')?;
        self.cursor.expect(b'{')?;
        let mut list = Vec::new();
        let mut count = 0;
        while self.cursor.next_item(count, b'}')? {
            list.extend(self.metadata()?);
            count += 1;
        }
        Ok(list)
    }

    /// Moves past a node that is not kept. That it exists is still checked, which catches a file
    /// that was cut short.
    #[inline]
    fn skip_metadata(&mut self) -> Result<()> {
        if self.cursor.is_at_node_number() {
            self.node_index().map(drop)
        } else {
            self.cursor.skip_node()
        }
    }

    /// The node of an attachment whose kind has been read, if that kind is kept.
    #[inline]
    fn attached(&mut self, kind: Option<AttachmentKind>) -> Result<Option<(AttachmentKind, Md)>> {
        match kind.filter(|&kind| kind != AttachmentKind::Dbg || self.source.outline.debug_info) {
            Some(kind) => Ok(self.metadata()?.map(|md| (kind, md))),
            None => self.skip_metadata().map(|()| None),
        }
    }

    /// `!kind !node`, of a global.
    pub(super) fn attachment(&mut self, attachments: &mut Attachments) -> Result<()> {
        let name = self.cursor.metadata_name();
        let kind = AttachmentKind::from_bytes(name);
        let attachment = if kind.is_none() && self.source.outline.other_metadata {
            let name = Name::Quoted(name).text();
            self.metadata()?.map(|md| self.module.metadata.attachment(&name, md))
        } else {
            self.attached(kind)?
        };
        if let Some((kind, md)) = attachment {
            attachments.push(kind, md);
        }
        Ok(())
    }

    pub(super) fn attachments(&mut self) -> Result<Attachments> {
        let mut attachments = Attachments::default();
        while self.cursor.peek() == b'!' {
            self.attachment(&mut attachments)?;
        }
        Ok(attachments)
    }

    /// `!kind !node`, of an instruction that may have been dropped.
    pub(super) fn instruction_attachment(&mut self, inst: Option<Value>) -> Result<()> {
        if self.cursor.peek() != b'!' {
            return Err(self.cursor.expected("metadata"));
        }
        let name = self.cursor.metadata_name();
        let Some(inst) = inst else { return self.skip_metadata() };
        if name == b"nontemporal" {
            self.body.dfg.add_flags(inst, Flags::NONTEMPORAL);
        }
        match self.attached(AttachmentKind::from_bytes(name))? {
            Some((AttachmentKind::Dbg, md)) => self.locate(inst, md),
            Some((kind, md)) => self.body.attach(inst, kind, md),
            None => {}
        }
        Ok(())
    }
}
