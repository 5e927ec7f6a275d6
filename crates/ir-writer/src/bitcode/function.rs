//! The records of one function, before the module has given its numbers.

use hashbrown::HashMap;
use spirv_llc_ir::llvm_form::{Forms, Syntax};
use spirv_llc_ir::{
    AttachmentKind, Attachments, Block, Body, Flags, Function, FunctionAttributes, Location, Md,
    MdNode, Module, SecondaryMap, Type, Value,
};
use spirv_llc_ir_reader::codes::{function as code, metadata, value_names};

use super::constants::Constants;
use super::metadata::NONTEMPORAL;
use super::numbering::Numbering;
use super::records::{Operand, Records, Slot, Space};
use crate::WriteError;

/// The name and signature of an intrinsic.
pub(super) type Implied = (String, Type);

/// A function's records, and what they need the module to number.
pub struct FunctionDraft {
    pub(super) function: Function,
    pub(super) parameter_count: u32,
    pub(super) block_count: u32,
    pub(super) constant_count: u32,
    pub(super) constants: Records,
    /// The values that debug intrinsics describe, as nodes of metadata.
    pub(super) described: Records,
    pub(super) instructions: Records,
    pub(super) names: Records,
    pub(super) attachments: Records,
    /// These lists are in order of first use.
    pub(super) implied: Vec<Implied>,
    pub(super) call_attributes: Vec<FunctionAttributes>,
    pub(super) functions: Vec<Function>,
    pub(super) types: Vec<Type>,
    pub(super) nodes: Vec<Md>,
}

impl FunctionDraft {
    /// Drafts a [prepared](crate::prepare_body) body.
    pub fn new(module: &Module, function: Function, body: &Body) -> Result<Self, WriteError> {
        let mut drafter = Drafter::new(module, body);
        drafter.add_blocks();
        if let Some(failure) = drafter.constants.failure {
            return Err(failure);
        }

        let mut functions = Numbering::default();
        let mut types = Numbering::default();
        let mut nodes = Numbering::default();
        let Drafter { constants, described, out, attachments, .. } = &drafter;
        for records in [&constants.records, described, out, attachments] {
            for &operand in records.operands() {
                match operand {
                    Operand::Type(ty) => _ = types.add(ty),
                    Operand::Node(md) | Operand::OptionalNode(md) | Operand::NodeArgument(md) => {
                        nodes.add(md);
                    }
                    _ => _ = operand.function().map(|function| functions.add(function)),
                }
            }
        }
        Ok(Self {
            function,
            parameter_count: body.params.len() as u32,
            block_count: body.order.len() as u32,
            constant_count: drafter.constants.count,
            constants: drafter.constants.records,
            described: drafter.described,
            instructions: drafter.out,
            names: parameter_names(body),
            attachments: drafter.attachments,
            implied: drafter.implied.into_items(),
            call_attributes: drafter.call_attributes.into_items(),
            functions: functions.into_items(),
            types: types.into_items(),
            nodes: nodes.into_items(),
        })
    }
}

fn parameter_names(body: &Body) -> Records {
    let mut names = Records::default();
    for index in 0..body.params.len() {
        if let Some(name) = body.param_name(index) {
            names.push(Operand::Absolute(Space::Parameter, index as u32));
            names.numbers(name.bytes());
            names.end(value_names::VALUE);
        }
    }
    names
}

/// Walks a body once. `instructions.rs` and `calls.rs` have the rest of its methods.
pub(super) struct Drafter<'a> {
    pub module: &'a Module,
    pub body: &'a Body,
    pub constants: Constants<'a>,
    /// The instructions.
    pub out: Records,
    /// How many of them have a result so far.
    pub results: u32,
    pub block_numbers: SecondaryMap<Block, u32>,
    /// How many edges lead from one block to another, where that is more than one.
    pub repeated_edges: HashMap<(Block, Block), usize>,
    pub implied: Numbering<Implied>,
    pub call_attributes: Numbering<FunctionAttributes>,
    described: Records,
    described_slots: Numbering<Slot>,
    attachments: Records,
    last_location: Option<Location>,
}

impl<'a> Drafter<'a> {
    fn new(module: &'a Module, body: &'a Body) -> Self {
        let mut constants = Constants::new(&module.types, &body.dfg);
        for (index, &param) in (0..).zip(&body.params) {
            constants.slots[param] = Some(Slot { space: Space::Parameter, index });
        }
        let results = body.insts().filter(|&inst| body.dfg.ty(inst) != Type::VOID);
        for (index, inst) in (0..).zip(results) {
            constants.slots[inst] = Some(Slot { space: Space::Instruction, index });
        }
        let mut block_numbers = SecondaryMap::with_capacity(body.blocks.len());
        for (number, &block) in (0..).zip(&body.order) {
            block_numbers[block] = number;
        }
        let count = body.order.iter().map(|&block| body.blocks[block].len()).sum();
        Self {
            module,
            body,
            constants,
            out: Records::for_instructions(count),
            results: 0,
            block_numbers,
            repeated_edges: repeated_edges(body),
            implied: Numbering::default(),
            call_attributes: Numbering::default(),
            described: Records::default(),
            described_slots: Numbering::default(),
            attachments: Records::default(),
            last_location: None,
        }
    }

    pub(super) fn forms(&self) -> Forms<'a, impl Fn(Value) -> Type + use<'a>> {
        let dfg = &self.body.dfg;
        Forms { module: self.module, dfg, syntax: Syntax::Portable, type_of: |it| dfg.ty(it) }
    }

    fn add_blocks(&mut self) {
        let body = self.body;
        if body.function_attachments.iter().next().is_some() {
            push_attachments(&mut self.attachments, self.module, &body.function_attachments);
            self.attachments.end(metadata::ATTACHMENT);
        }
        let mut position = 0;
        for &block in &body.order {
            for &inst in &body.blocks[block] {
                let code = self.instruction(inst, block);
                let has_result = body.dfg.ty(inst) != Type::VOID;
                self.out.end_instruction(code, has_result);
                self.results += u32::from(has_result);
                if let Some(location) = body.locations[inst] {
                    self.add_location(location);
                }
                if body.dfg[inst].flags.intersects(Flags::ATTACHED | Flags::NONTEMPORAL) {
                    self.add_attachments(inst, position);
                }
                position += 1;
            }
        }
    }

    fn add_location(&mut self, location: Location) {
        if self.last_location.replace(location) == Some(location) {
            return self.out.end(code::SAME_LOCATION);
        }
        self.out.numbers([location.line, location.column]);
        self.out.push(Operand::OptionalNode(location.scope));
        self.out.push(location.inlined_at.map_or(Operand::Number(0), Operand::OptionalNode));
        let is_implicit = false;
        self.out.number(is_implicit);
        self.out.end(code::LOCATION);
    }

    /// `position` counts every instruction, with or without a result.
    fn add_attachments(&mut self, inst: Value, position: u32) {
        let flags = self.body.dfg[inst].flags;
        let out = &mut self.attachments;
        out.number(position);
        if flags.contains(Flags::NONTEMPORAL) {
            let metadata = &self.module.metadata;
            let one = metadata.push(MdNode::Int(Type::I32, 1));
            out.number(NONTEMPORAL);
            out.push(Operand::Node(metadata.push(MdNode::Tuple([Some(one)].into()))));
        }
        let attachments = self.body.attachments.get(&inst);
        if let Some(attachments) = attachments.filter(|_| flags.contains(Flags::ATTACHED)) {
            push_attachments(out, self.module, attachments);
        }
        out.end(metadata::ATTACHMENT);
    }

    /// A value as the metadata that a debug intrinsic takes.
    pub(super) fn describe(&mut self, value: Value) -> Operand {
        let slot = self.constants.slot(value);
        let number = self.described_slots.get(&slot).unwrap_or_else(|| {
            self.described.ty(self.body.dfg.ty(value));
            self.described.push(slot.absolute());
            self.described.end(metadata::VALUE);
            self.described_slots.add(slot)
        });
        Operand::ValueArgument(number)
    }
}

/// Each kind, followed by its node.
pub(super) fn push_attachments(out: &mut Records, module: &Module, attachments: &Attachments) {
    for (kind, md) in attachments.iter() {
        match kind {
            AttachmentKind::Other => out.push(Operand::OtherKind(md)),
            _ => out.number(kind as u32),
        }
        out.push(Operand::Node(module.metadata.name_and_node((kind, md)).1));
    }
}

fn repeated_edges(body: &Body) -> HashMap<(Block, Block), usize> {
    let mut repeated = HashMap::new();
    let mut latest_source = SecondaryMap::<Block, Option<Block>>::new();
    for &from in &body.order {
        for &to in body.successors(from) {
            if latest_source[to].replace(from) == Some(from) {
                *repeated.entry((from, to)).or_insert(1) += 1;
            }
        }
    }
    repeated
}
