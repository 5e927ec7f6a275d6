//! Finds the objects of one function whose addresses are needed as numbers. It changes nothing.
//!
//! An address escapes where it is stored, made an integer, passed to a function that does not know
//! its object, or merged or compared with a pointer that is only a number. A buffer's also does
//! where it is compared with null or with another object, since the host decides the answer.

use spirv_llc_ir::{AddressSpace, BinaryOp, Body, CastOp, Dfg, Module, Op, Value};

use super::memory::{Class, Memory};
use super::webs::{Partition, Root, Source, Webs};
use crate::target::spaces;

pub(super) struct Escapes {
    pub(super) webs: Webs,
    /// For each node of the webs, an instruction through which it escapes.
    causes: Vec<Option<Value>>,
}

/// The operands through which an instruction accesses memory.
pub(super) fn accessed_operands(op: Op) -> std::ops::Range<usize> {
    match op {
        Op::Load(_) | Op::AtomicRmw(..) | Op::CmpXchg(..) | Op::MemSet(_) => 0..1,
        Op::Store(_) => 1..2,
        Op::MemCopy(..) | Op::MemMove(..) => 0..2,
        _ => 0..0,
    }
}

impl Escapes {
    pub(super) fn of(module: &Module, memory: &Memory, body: &Body, mut webs: Webs) -> Self {
        // Which webs hold a buffer, and which hold a number.
        let mut has_buffer = vec![false; webs.sources.len()];
        let mut has_opaque = has_buffer.clone();
        for (node, &source) in webs.sources.iter().enumerate() {
            let leader = webs.partition.leader(node);
            has_opaque[leader] |= source == Source::Opaque;
            has_buffer[leader] |= matches!(source, Source::Root(Root::Variable(variable))
                if matches!(memory.class(module, variable), Class::Argument(_)));
        }
        for node in 0..webs.sources.len() {
            let leader = webs.partition.leader(node);
            has_buffer[node] = has_buffer[leader];
            has_opaque[node] = has_opaque[leader];
        }

        let mut search = Search {
            module,
            memory,
            dfg: &body.dfg,
            webs: &webs,
            has_buffer,
            has_opaque,
            company: webs.partition.clone(),
            found: Vec::new(),
        };
        body.insts().for_each(|inst| search.visit(inst));

        // Pointers that meet must agree on their form, so they escape together.
        let Search { mut company, found, .. } = search;
        let mut causes = vec![None; webs.sources.len()];
        for (node, inst) in found {
            causes[company.leader(node)].get_or_insert(inst);
        }
        for node in 0..causes.len() {
            causes[node] = causes[company.leader(node)];
        }
        Self { webs, causes }
    }

    /// Each root that escapes, with an instruction that makes it.
    pub(super) fn roots(&self) -> impl Iterator<Item = (Root, Value)> {
        self.webs.sources.iter().zip(&self.causes).filter_map(|(source, &cause)| match *source {
            Source::Root(root) => Some((root, cause?)),
            _ => None,
        })
    }

    /// Whether a scalar pointer is to be a number. One with a single root never is.
    pub(super) fn is_number(&self, value: Value) -> bool {
        match (self.webs.pointer(value), self.webs.node(value)) {
            (Some(pointer), Some(node)) if pointer.source == Source::Merge => {
                self.causes[node].is_some() && self.webs.root(value).is_none()
            }
            (pointer, _) => pointer.is_some_and(|pointer| pointer.source == Source::Opaque),
        }
    }

    /// The narrowest address space that a pointer which is a number is known to be in.
    pub(super) fn accessed_space(&self, dfg: &Dfg, pointer: Value) -> Option<AddressSpace> {
        match self.webs.is_device_address(pointer) {
            true => Some(spaces::CROSS_WORKGROUP),
            false => dfg.ty(pointer).address_space(),
        }
    }

    /// The accesses through numbers, each with the address space of its pointer.
    pub(super) fn numeric_accesses(
        &self,
        body: &Body,
    ) -> impl Iterator<Item = (Value, AddressSpace)> {
        body.insts().flat_map(move |inst| {
            let pointers = &body.dfg.operands(inst)[accessed_operands(body.dfg[inst].op)];
            let numbers = pointers.iter().filter(|&&pointer| self.is_number(pointer));
            numbers
                .filter_map(move |&pointer| Some((inst, self.accessed_space(&body.dfg, pointer)?)))
        })
    }
}

struct Search<'a> {
    module: &'a Module,
    memory: &'a Memory,
    dfg: &'a Dfg,
    webs: &'a Webs,
    has_buffer: Vec<bool>,
    has_opaque: Vec<bool>,
    /// The webs, united further where they are compared.
    company: Partition,
    found: Vec<(usize, Value)>,
}

impl Search<'_> {
    fn visit(&mut self, inst: Value) {
        let op = self.dfg[inst].op;
        let operands = self.dfg.operands(inst);
        match op {
            Op::Debug(_) => return,
            // The distance between two places in one object needs the address of neither.
            Op::Binary(BinaryOp::Sub) if self.is_distance(operands[0], operands[1]) => return,
            Op::ICmp(_) => self.compare(inst, operands[0], operands[1]),
            Op::Phi(_) | Op::Select
                if let Some(node) = self.webs.node(inst).filter(|&node| self.has_opaque[node]) =>
            {
                self.found.push((node, inst));
            }
            _ => {}
        }
        for (at, &operand) in operands.iter().enumerate() {
            let pointer = match self.converted(operand) {
                Some(pointer) => Some(pointer),
                None => Some(operand).filter(|_| !self.can_stay_traced(inst, at)),
            };
            self.found.extend(pointer.and_then(|it| self.webs.node(it)).map(|node| (node, inst)));
        }
    }

    /// Whether an instruction can take a traced pointer as this operand.
    fn can_stay_traced(&self, inst: Value, at: usize) -> bool {
        match self.dfg[inst].op {
            Op::Gep(_) | Op::Phi(_) | Op::Select | Op::Freeze => self.dfg.ty(inst).is_pointer(),
            Op::Cast(CastOp::AddrSpaceCast | CastOp::Bitcast) => self.dfg.ty(inst).is_pointer(),
            Op::Cast(CastOp::PtrToInt) | Op::ICmp(_) | Op::Target(_) => true,
            Op::Call(callee) if self.module.functions[callee].is_defined => {
                self.memory.anchors[callee].get(at).is_some_and(Option::is_some)
            }
            Op::Call(_) => true,
            op => accessed_operands(op).contains(&at),
        }
    }

    /// The pointer that a value is the `ptrtoint` of.
    fn converted(&self, value: Value) -> Option<Value> {
        (self.dfg[value].op == Op::Cast(CastOp::PtrToInt)).then(|| self.dfg.operands(value)[0])
    }

    fn is_distance(&self, left: Value, right: Value) -> bool {
        let pointers = self.converted(left).zip(self.converted(right));
        pointers.is_some_and(|(left, right)| self.share_root(left, right))
    }

    fn share_root(&self, left: Value, right: Value) -> bool {
        self.webs.root(left).is_some() && self.webs.root(left) == self.webs.root(right)
    }

    fn compare(&mut self, inst: Value, left: Value, right: Value) {
        if self.share_root(left, right) {
            return;
        }
        // A constant is compared with many pointers that have nothing else in common.
        let node_of = |value: Value| {
            let source = self.webs.pointer(value)?.source;
            self.webs.node(value).filter(|_| !matches!(source, Source::Null | Source::Undefined))
        };
        let nodes = [node_of(left), node_of(right)];
        if let [Some(left), Some(right)] = nodes {
            self.company.unite(left, right);
        }
        let needs_number = |&node: &usize| self.has_buffer[node] || self.has_opaque[node];
        self.found.extend(nodes.into_iter().flatten().find(needs_number).map(|node| (node, inst)));
    }
}
