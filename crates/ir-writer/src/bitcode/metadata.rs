//! The module's metadata. Every node that any function names is here, the strings first.

use spirv_llc_ir::{AttachmentKind, Md, MdNode, Module, Op, SecondaryMap, Type};
use spirv_llc_ir_reader::codes::{block, metadata as code};

use super::constants::Constants;
use super::debug_info;
use super::numbering::Numbering;
use super::records::{Operand, Records, Slot};
use super::stream::Stream;

/// The number of the kind `nontemporal`, which follows those that the IR has names for.
pub(super) const NONTEMPORAL: u32 = AttachmentKind::ALL.len() as u32;

#[derive(Clone, Copy)]
enum Place {
    String(u32),
    Node(u32),
}

/// The nodes that have been asked for, and all that they name.
pub(super) struct MetadataTable<'a> {
    module: &'a Module,
    places: SecondaryMap<Md, Option<Place>>,
    strings: Numbering<&'a str>,
    nodes: Vec<Md>,
    /// The kinds of attachment that follow [`NONTEMPORAL`].
    other_kinds: Numbering<&'a str>,
    /// One for each of the first nodes. [`complete`](Self::complete) makes the rest.
    pub records: Records,
    /// How many of the records' operands have had their nodes added.
    followed: usize,
    drafted: usize,
}

impl<'a> MetadataTable<'a> {
    pub(super) fn new(module: &'a Module) -> Self {
        Self {
            module,
            places: SecondaryMap::new(),
            strings: Numbering::default(),
            nodes: Vec::new(),
            other_kinds: Numbering::default(),
            records: Records::default(),
            followed: 0,
            drafted: 0,
        }
    }

    pub(super) fn add(&mut self, md: Md) {
        if self.places[md].is_none() {
            self.places[md] = Some(match self.module.metadata.string(md) {
                Some(text) => Place::String(self.strings.add(text)),
                None => {
                    self.nodes.push(md);
                    Place::Node(self.nodes.len() as u32 - 1)
                }
            });
        }
    }

    /// Adds the nodes and kinds that these operands name.
    pub(super) fn add_named_by(&mut self, operands: &[Operand]) {
        for &operand in operands {
            match operand {
                Operand::Node(md) | Operand::OptionalNode(md) => self.add(md),
                Operand::OtherKind(md) => _ = self.other_kinds.add(self.kind_name(md)),
                _ => {}
            }
        }
    }

    /// Drafts each node, and adds those that it names, until none is left.
    pub(super) fn complete(&mut self, constants: &mut Constants<'_>) {
        while let Some(&md) = self.nodes.get(self.drafted) {
            self.draft(md, constants);
            self.drafted += 1;
            let records = std::mem::take(&mut self.records);
            self.add_named_by(&records.operands()[self.followed..]);
            self.followed = records.operands().len();
            self.records = records;
        }
    }

    fn draft(&mut self, md: Md, constants: &mut Constants<'_>) {
        let metadata = &self.module.metadata;
        let out = &mut self.records;
        let (ty, slot): (Type, Slot) = match *metadata.node(md) {
            MdNode::Int(ty, bits) => (ty, constants.leaf(Op::Int(bits), ty)),
            MdNode::Float(ty, bits) => (ty, constants.leaf(Op::Float(bits), ty)),
            MdNode::Constant(ty) => (ty, constants.leaf(Op::Undef, ty)),
            MdNode::Global(global) => (self.module.address_type(global), Slot::of_global(global)),
            MdNode::Debug(ref node) => return debug_info::draft(out, metadata, node),
            // A node that was not decoded has no elements here.
            _ => {
                let elements = metadata.tuple(md);
                for element in elements {
                    out.push(element.map_or(Operand::Number(0), Operand::OptionalNode));
                }
                let names_itself = elements.first() == Some(&Some(md));
                return out.end(if names_itself { code::DISTINCT_NODE } else { code::NODE });
            }
        };
        out.ty(ty);
        out.push(slot.absolute());
        out.end(code::VALUE);
    }

    /// How many there are, which is the first number that a function may give.
    pub(super) fn count(&self) -> u32 {
        (self.strings.items().len() + self.nodes.len()) as u32
    }

    /// Nodes are found from their users, so they are numbered backwards: most then follow what they
    /// name, and LLVM needs no stand-in for it.
    #[inline]
    pub(super) fn number(&self, md: Md) -> u32 {
        match self.places[md].expect("every node was added") {
            Place::String(index) => index,
            Place::Node(index) => self.count() - 1 - index,
        }
    }

    fn kind_name(&self, other: Md) -> &'a str {
        self.module.metadata.name_and_node((AttachmentKind::Other, other)).0
    }

    pub(super) fn kind_number(&self, other: Md) -> u32 {
        NONTEMPORAL + 1 + self.other_kinds.number(&self.kind_name(other))
    }

    pub(super) fn write_kinds(&self, module: &mut Stream) {
        let names = AttachmentKind::ALL.iter().map(|kind| kind.name()).chain(["nontemporal"]);
        module.add_block(block::METADATA_KINDS, |out| {
            for (number, name) in (0..).zip(names.chain(self.other_kinds.items().iter().copied())) {
                out.text_record(code::KIND, &[number], name);
            }
        });
    }

    /// One record: the strings' lengths as a stream of their own, and then their bytes.
    pub(super) fn write_strings(&self, out: &mut Stream) {
        let strings = self.strings.items();
        if strings.is_empty() {
            return;
        }
        let mut lengths = Stream::block();
        strings.iter().for_each(|text| lengths.operand(text.len() as u64));
        let mut blob = lengths.into_bytes();
        let operands = [strings.len() as u64, blob.len() as u64];
        blob.extend(strings.iter().flat_map(|text| text.bytes()));
        out.blob_record(code::STRINGS, &operands, &blob);
    }
}

/// The records of the named nodes.
pub(super) fn draft_names(out: &mut Records, module: &Module) {
    for (name, nodes) in &module.metadata.named {
        out.numbers(name.bytes());
        out.end(code::NAME);
        nodes.iter().for_each(|&md| out.push(Operand::Node(md)));
        out.end(code::NAMED_NODE);
    }
}
