//! Debug instructions at module scope, in either set.
//!
//! The two sets number their common instructions alike, so `shader_debug` names both. They differ
//! chiefly in that the non-semantic one has a constant wherever the other has a literal.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use spirv_llc_ir::debug_info::{DebugNode, Field, FieldValue, NodeKind};
use spirv_llc_ir::{Function, Md, Metadata, Type, stack};
use spirv_llc_mc_desc::{ExtInst, ExtInstSet, Id, Opcode, SectionKind, shader_debug};

use super::types::DescribedTypes;
use crate::emit::registry::Registry;
use crate::support::error::Result;
use crate::support::options::DebugFlavour;
use crate::target::literals::string_words;

/// The most members, parameters or enumerators that are described, so that they fit in an
/// instruction.
pub(super) const MAX_LIST: usize = 32_000;
/// The most bytes of a name that are kept, for the same reason.
const MAX_NAME: usize = 200_000;
/// How long a chain of nodes is followed at once. It bounds the stack, and ends cycles.
pub(super) const MAX_DEPTH: usize = 128;

/// The translator's extension of the non-semantic set. Its reader and Khronos's validator, which
/// holds it to the rules of version 100, disagree on the operands for inlining and arrays, so we
/// describe neither in it.
const SHADER_200: &str = "NonSemantic.Shader.DebugInfo.200";

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Id(Id),
    /// A literal or a constant, as the set has it.
    Number(u32),
}

impl From<Id> for Operand {
    fn from(id: Id) -> Self {
        Self::Id(id)
    }
}

pub(super) type Operands = SmallVec<[Operand; 12]>;
type Words = SmallVec<[u32; 12]>;

/// What has been described so far.
#[derive(Default)]
pub(crate) struct Described {
    set: Option<Id>,
    shared: HashMap<Words, Id>,
    /// Files, scopes, locations and local variables.
    pub(super) nodes: HashMap<Md, Id>,
    pub(super) types: DescribedTypes,
    pub(super) global_variables: HashSet<Md>,
    /// Where each `DebugFunction` of `OpenCL.DebugInfo.100` names its `OpFunction`, as a word of
    /// the section.
    pub(super) function_operands: HashMap<Id, usize>,
    pub(super) subprograms: HashMap<Function, Md>,
}

pub(super) struct Writer<'r, 'a> {
    pub(super) registry: &'r mut Registry<'a>,
    pub(super) described: &'r mut Described,
    pub(super) metadata: &'a Metadata,
    pub(super) flavour: DebugFlavour,
    depth: usize,
}

impl<'r, 'a> Writer<'r, 'a> {
    pub(super) fn new(registry: &'r mut Registry<'a>, described: &'r mut Described) -> Self {
        let program = registry.program;
        let flavour =
            program.options.debug_info.expect("debug info is requested only when it is on");
        Self { registry, described, metadata: &program.module.metadata, flavour, depth: 0 }
    }

    pub(super) fn is_non_semantic(&self) -> bool {
        self.flavour != DebugFlavour::OpenCl100
    }

    pub(super) fn import(&mut self) -> Result<Id> {
        if let Some(set) = self.described.set {
            return Ok(set);
        }
        let name = match self.flavour {
            DebugFlavour::OpenCl100 => ExtInstSet::OpenClDebugInfo.name(),
            DebugFlavour::Shader100 => ExtInstSet::ShaderDebugInfo.name(),
            DebugFlavour::Shader200 => SHADER_200,
        };
        let set = self.registry.import_named(name)?;
        Ok(*self.described.set.insert(set))
    }

    fn encode(&mut self, instruction: ExtInst, operands: &[Operand]) -> Result<Words> {
        let mut words = Words::from_slice(&[instruction.number()]);
        for &operand in operands {
            words.push(match operand {
                Operand::Id(id) => id.0,
                Operand::Number(number) if self.is_non_semantic() => {
                    self.constant(number.into())?.0
                }
                Operand::Number(number) => number,
            });
        }
        Ok(words)
    }

    fn push(&mut self, id: Id, words: &[u32]) -> Result<Id> {
        let void = self.registry.ty(Type::VOID)?;
        let set = self.import()?;
        self.registry.module[SectionKind::DebugInfo]
            .begin(Opcode::ExtInst)
            .words(&[void, id, set])
            .words(words);
        Ok(id)
    }

    /// Adds an instruction with an id that was reserved for it.
    pub(super) fn define_as(
        &mut self,
        id: Id,
        instruction: ExtInst,
        operands: &[Operand],
    ) -> Result<Id> {
        let words = self.encode(instruction, operands)?;
        self.push(id, &words)
    }

    pub(super) fn define(&mut self, instruction: ExtInst, operands: &[Operand]) -> Result<Id> {
        let id = self.registry.module.fresh_id();
        self.define_as(id, instruction, operands)
    }

    /// As [`define`](Self::define), unless an equal instruction was shared before.
    pub(super) fn share(&mut self, instruction: ExtInst, operands: &[Operand]) -> Result<Id> {
        let words = self.encode(instruction, operands)?;
        if let Some(&id) = self.described.shared.get(&words) {
            return Ok(id);
        }
        let id = self.registry.module.fresh_id();
        self.push(id, &words)?;
        self.described.shared.insert(words, id);
        Ok(id)
    }

    pub(super) fn none(&mut self) -> Result<Id> {
        self.share(shader_debug::DebugInfoNone, &[])
    }

    /// A 32-bit constant, which every device has. A larger number saturates.
    pub(super) fn constant(&mut self, number: u64) -> Result<Id> {
        self.registry.number(Type::I32, number.min(u32::MAX.into()))
    }

    pub(super) fn string(&mut self, text: &str) -> Result<Id> {
        self.registry
            .share(Opcode::String, &string_words(&text[..text.floor_char_boundary(MAX_NAME)]))
    }

    /// The text in a field; empty if it has none.
    pub(super) fn text(&self, node: &DebugNode, field: Field) -> &'a str {
        node.node(field).and_then(|md| self.metadata.string(md)).unwrap_or_default()
    }

    pub(super) fn name(&mut self, node: &DebugNode, field: Field) -> Result<Operand> {
        self.string(self.text(node, field)).map(Operand::Id)
    }

    /// The number in a field, written in place or as a constant node.
    pub(super) fn number(&self, node: &DebugNode, field: Field) -> Option<u64> {
        match node.get(field)? {
            FieldValue::Int(number) => Some(number),
            FieldValue::Node(md) => self.metadata.int(md),
        }
    }

    /// The constant for a size or an offset.
    pub(super) fn bits(&mut self, node: &DebugNode, field: Field) -> Result<Operand> {
        self.constant(self.number(node, field).unwrap_or(0)).map(Operand::Id)
    }

    /// A node, if it is of this kind.
    pub(super) fn node(&self, md: Option<Md>, kind: NodeKind) -> Option<&'a DebugNode> {
        self.metadata.debug(md?).filter(|node| node.kind == kind)
    }

    /// The elements of the tuple in a field.
    pub(super) fn list(&self, node: &DebugNode, field: Field) -> &'a [Option<Md>] {
        node.node(field).map_or(&[], |md| self.metadata.tuple(md))
    }

    /// Runs `work` one link down a chain of nodes; `None` if the chain is too long.
    pub(super) fn nested<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.depth == MAX_DEPTH || !stack::has_room() {
            return Ok(None);
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result.map(Some)
    }

    /// The id of a node, which `describe` makes the first time.
    pub(super) fn once(
        &mut self,
        md: Md,
        describe: impl FnOnce(&mut Self) -> Result<Id>,
    ) -> Result<Id> {
        if let Some(&id) = self.described.nodes.get(&md) {
            return Ok(id);
        }
        let id = describe(self)?;
        Ok(*self.described.nodes.entry(md).or_insert(id))
    }
}
