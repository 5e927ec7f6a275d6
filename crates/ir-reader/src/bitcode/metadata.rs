//! Metadata blocks. Their records are kept as numbers, and a node is built only when something
//! reaches it.

use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use hashbrown::HashMap;
use spirv_llc_ir::{AttachmentKind, Attachments, Md, MdNode, Metadata};

use super::codes::metadata as code;
use super::cursor::Cursor;
use super::operators::pick;
use super::record::{Record, text};
use super::stream::Block;
use super::values::SharedValues;
use super::{Result, debug_info};
use crate::upgrade::constant_node;

/// What a kind of attachment means to us.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Kept(AttachmentKind),
    NonTemporal,
}

/// The kinds of attachment, by their numbers in this file.
#[derive(Default)]
pub(super) struct Kinds {
    known: Vec<Option<Kind>>,
    /// The names of the rest, if those are to be kept.
    others: Option<HashMap<u64, Box<str>>>,
}

impl Kinds {
    pub(super) fn new(keeps_others: bool) -> Self {
        Self { known: Vec::new(), others: keeps_others.then(HashMap::new) }
    }

    pub(super) fn read(&mut self, mut block: Block<'_, '_>, debug_info: bool) -> Result<()> {
        let mut record = Record::default();
        let mut name = String::new();
        while block.next_record(&mut record)?.is_some() {
            name.clear();
            name.extend(record.rest(1).iter().map(|&byte| char::from(byte as u8)));
            let kind = match AttachmentKind::from_name(&name) {
                Some(AttachmentKind::Dbg) if !debug_info => continue,
                Some(kind) => Kind::Kept(kind),
                None if name == "nontemporal" => Kind::NonTemporal,
                None => {
                    if let Some(others) = &mut self.others {
                        others.insert(record.get(0)?, name.as_str().into());
                    }
                    continue;
                }
            };
            let id = u16::try_from(record.get(0)?)
                .map_err(|_| record.damaged("a kind's number is too large"))?;
            self.known.resize(self.known.len().max(usize::from(id) + 1), None);
            self.known[usize::from(id)] = Some(kind);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn get(&self, id: u64) -> Option<Kind> {
        pick(&self.known, id)?
    }

    /// The kinds that matter among pairs of a kind and a node, each with its node's number.
    #[inline]
    pub(super) fn filter(&self, pairs: &[u64]) -> impl Iterator<Item = (Kind, u64)> {
        pairs.as_chunks().0.iter().filter_map(|&[kind, node]| Some((self.get(kind)?, node)))
    }
}

enum Entry<'a> {
    String(&'a [u8]),
    /// A record's code, and its part of [`MetadataTable::operands`].
    Record(u32, Range<usize>),
}

/// The records of a metadata block that refer to nodes instead of defining one.
#[derive(Default)]
pub(super) struct Uses<'a> {
    /// Each name, with the record that lists its nodes.
    pub(super) named: Vec<(String, Record<'a>)>,
    /// A global's number, then its attachments.
    pub(super) attached: Vec<Record<'a>>,
}

/// The numbered metadata of the module or of one function.
#[derive(Default)]
pub(super) struct MetadataTable<'a> {
    entries: Vec<Entry<'a>>,
    operands: Vec<u64>,
    /// Held until all that a node reaches is defined, so that no thread sees a node half built.
    nodes: Mutex<Vec<Option<Md>>>,
    /// Those that were asked for and are whole, which can be had without the lock.
    finished: Vec<OnceLock<Md>>,
}

impl<'a> MetadataTable<'a> {
    pub(super) fn read(
        &mut self,
        mut block: Block<'a, '_>,
        debug_info: bool,
        uses: &mut Uses<'a>,
    ) -> Result<()> {
        let mut record = Record::default();
        let mut name = String::new();
        while let Some(code) = block.next_record(&mut record)? {
            match code {
                code::STRINGS => self
                    .read_strings(&record)
                    .ok_or_else(|| record.damaged("strings are cut short"))?,
                code::NAME => name = text(record.operands()),
                code::NAMED_NODE => uses.named.push((std::mem::take(&mut name), record.clone())),
                code::GLOBAL_ATTACHMENT => uses.attached.push(record.clone()),
                code::KIND | code::INDEX_OFFSET | code::INDEX => {}
                code if debug_info
                    || matches!(code, code::VALUE | code::NODE | code::DISTINCT_NODE) =>
                {
                    let start = self.operands.len();
                    self.operands.extend(record.operands());
                    self.entries.push(Entry::Record(code, start..self.operands.len()));
                }
                _ => self.entries.push(Entry::Record(0, 0..0)),
            }
        }
        self.nodes
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .resize(self.entries.len(), None);
        self.finished.resize(self.entries.len(), OnceLock::new());
        Ok(())
    }

    /// The blob holds every length, then every string.
    fn read_strings(&mut self, record: &Record<'a>) -> Option<()> {
        let [count, offset, ..] = record.operands()[..] else { return None };
        let (lengths, mut characters) =
            record.blob.split_at_checked(usize::try_from(offset).ok()?)?;
        let mut lengths = Cursor::new(lengths, 0);
        for _ in 0..count {
            let string = characters.split_off(..usize::try_from(lengths.vbr(6)).ok()?)?;
            if lengths.position() > lengths.stream().len() * 8 {
                return None;
            }
            self.entries.push(Entry::String(string));
        }
        Some(())
    }
}

/// A table, with all that it takes to build its nodes.
#[derive(Clone, Copy)]
pub(super) struct Nodes<'r> {
    pub(super) table: &'r MetadataTable<'r>,
    /// The module's table, whose numbers come first, if `table` is a function's.
    pub(super) outer: Option<&'r MetadataTable<'r>>,
    pub(super) values: &'r SharedValues,
    pub(super) metadata: &'r Metadata,
}

impl<'r> Nodes<'r> {
    /// The table that defines a number, and the number's index in it.
    fn locate(self, id: u64) -> Option<(Self, usize)> {
        let id = usize::try_from(id).ok()?;
        let (nodes, index) = match self.outer {
            Some(outer) if id < outer.entries.len() => {
                (Self { table: outer, outer: None, ..self }, id)
            }
            Some(outer) => (self, id - outer.entries.len()),
            None => (self, id),
        };
        (index < nodes.table.entries.len()).then_some((nodes, index))
    }

    /// The numbers of the type and the value that a node wraps, if it wraps one.
    pub(super) fn wrapped_value(self, id: u64) -> Option<[u64; 2]> {
        let (Self { table, .. }, index) = self.locate(id)?;
        let Entry::Record(code::VALUE, range) = &table.entries[index] else { return None };
        table.operands[range.clone()].first_chunk().copied()
    }

    /// The node of a number that `record` gives.
    pub(super) fn get(self, id: u64, record: &Record<'_>) -> Result<Md> {
        let (nodes, index) =
            self.locate(id).ok_or_else(|| record.damaged("a metadata node is undefined"))?;
        Ok(nodes.node(index))
    }

    /// The attachments that we keep, out of pairs of a kind and a node.
    pub(super) fn attachments(
        self,
        kinds: &Kinds,
        pairs: &[u64],
        record: &Record<'_>,
    ) -> Result<Attachments> {
        let mut attachments = Attachments::default();
        for (kind, id) in kinds.filter(pairs) {
            if let Kind::Kept(kind) = kind {
                attachments.push(kind, self.get(id, record)?);
            }
        }
        for &[kind, id] in pairs.as_chunks().0 {
            if let Some(name) = kinds.others.as_ref().and_then(|others| others.get(&kind)) {
                let (kind, md) = self.metadata.attachment(name, self.get(id, record)?);
                attachments.push(kind, md);
            }
        }
        Ok(attachments)
    }

    /// The node at an index of `table`.
    #[inline]
    fn node(self, index: usize) -> Md {
        let finished = &self.table.finished[index];
        finished.get().copied().unwrap_or_else(|| {
            let md = self.build_from(index);
            *finished.get_or_init(|| md)
        })
    }

    /// Builds that node and all that it reaches.
    fn build_from(self, root: usize) -> Md {
        let mut built = self.table.nodes.lock().unwrap_or_else(PoisonError::into_inner);
        let mut pending = Vec::new();
        let mut reach = |index: usize, pending: &mut Vec<(usize, Md)>| {
            *built[index].get_or_insert_with(|| {
                let md = self.metadata.reserve();
                pending.push((index, md));
                md
            })
        };
        let root = reach(root, &mut pending);
        while let Some((index, md)) = pending.pop() {
            let node = self.build(index, |id| {
                let (nodes, index) = self.locate(id)?;
                let is_own = std::ptr::eq(nodes.table, self.table);
                Some(if is_own { reach(index, &mut pending) } else { nodes.node(index) })
            });
            self.metadata.define(md, node.unwrap_or(MdNode::Skipped));
        }
        root
    }

    fn build(self, index: usize, mut node: impl FnMut(u64) -> Option<Md>) -> Option<MdNode> {
        let (code, operands) = match &self.table.entries[index] {
            Entry::String(bytes) => {
                return Some(MdNode::String(String::from_utf8_lossy(bytes).into()));
            }
            Entry::Record(code, range) => (*code, &self.table.operands[range.clone()]),
        };
        match code {
            code::VALUE => {
                let value = self.values.get(usize::try_from(*operands.get(1)?).ok()?)?;
                Some(constant_node(&self.values.dfg, value))
            }
            code::NODE | code::DISTINCT_NODE => {
                Some(MdNode::Tuple(operands.iter().map(|&id| node(id.checked_sub(1)?)).collect()))
            }
            code => debug_info::decode(code, operands, node).map(MdNode::Debug),
        }
    }
}
