//! Where each pointer of a function comes from. It changes nothing.
//!
//! ```text
//! %a = alloca [4 x i32]                      the root %a
//! %p = getelementptr i8, ptr %a, i32 8       the root %a, at 8
//! %q = select i1 %c, ptr %p, ptr @g          a merge: %a, @g and %q are one web
//! %r = load ptr, ptr %q                      opaque: only its number tells where it points
//! ```

use hashbrown::HashMap;
use spirv_llc_ir::{
    AddressSpace, Body, CastOp, Dfg, GlobalValue, Op, SecondaryMap, Type, Types, Value, Variable,
};

use crate::target::spaces;

/// An object that pointers can be traced to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Root {
    Alloca(Value),
    Variable(Variable),
}

/// What a chain of casts and `getelementptr`s starts at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Root(Root),
    Null,
    Undefined,
    /// A phi or a select.
    Merge,
    Opaque,
}

#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub(super) source: Source,
    /// How far it is from its source, if that is constant.
    pub(super) offset: Option<i64>,
    node: usize,
    /// Whether its source, though opaque, is surely in a buffer.
    is_from_buffer: bool,
}

/// What the pointers that meet in merges may point to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    Nothing,
    One(Root),
    /// Several roots, or null, or something opaque.
    Mixed,
}

/// Sets of numbers that can be united.
#[derive(Clone, Default)]
pub(super) struct Partition(Vec<usize>);

impl Partition {
    /// The member that stands for the set, found with path halving.
    pub(super) fn leader(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    pub(super) fn unite(&mut self, one: usize, other: usize) {
        let [one, other] = [one, other].map(|member| self.leader(member));
        self.0[one.max(other)] = one.min(other);
    }
}

pub(super) struct Webs {
    pointers: SecondaryMap<Value, Option<Pointer>>,
    /// A node for each source. Each root has one, however many values name it.
    pub(super) sources: Vec<Source>,
    pub(super) partition: Partition,
    /// For each node, the contents of its web.
    contents: Vec<Contents>,
    /// For each node, whether its web holds a pointer that may be outside the buffers.
    leaves_buffers: Vec<bool>,
}

impl Webs {
    /// `anchors` has the variable that each parameter points into, if that is known. A variable
    /// that `is_addressed` picks is in a buffer that is passed as an address, and is no root.
    pub(super) fn of(
        types: &Types,
        body: &Body,
        anchors: &[Option<Variable>],
        is_addressed: impl Fn(Variable) -> bool,
    ) -> Self {
        let dfg = &body.dfg;
        let mut webs = Self {
            pointers: SecondaryMap::new(),
            sources: Vec::new(),
            partition: Partition::default(),
            contents: Vec::new(),
            leaves_buffers: Vec::new(),
        };
        let mut nodes = HashMap::new();
        for (value, node) in dfg.iter().filter(|(_, node)| node.ty.is_pointer()) {
            let (variable, source, offset) = match node.op {
                Op::Global(GlobalValue::Variable(variable)) => {
                    (Some(variable), Source::Opaque, Some(0))
                }
                Op::Null => (None, Source::Null, Some(0)),
                Op::Undef => (None, Source::Undefined, None),
                Op::Param(index) if body.params.get(index as usize) == Some(&value) => {
                    (anchors.get(index as usize).copied().flatten(), Source::Opaque, None)
                }
                _ => continue,
            };
            let root = variable.filter(|&variable| !is_addressed(variable)).map(Root::Variable);
            let source = root.map_or(source, Source::Root);
            let is_from_buffer =
                source == Source::Opaque && (variable.is_some() || is_buffer_pointer(node.ty));
            let node = match source {
                Source::Root(root) => *nodes.entry(root).or_insert_with(|| webs.add(source)),
                _ => webs.add(source),
            };
            webs.pointers[value] = Some(Pointer { source, offset, node, is_from_buffer });
        }

        // Blocks follow their dominators, so only a phi can come before what it is derived from.
        let mut merges = Vec::new();
        for inst in body.insts().filter(|&inst| dfg.ty(inst).is_pointer()) {
            let pointer = webs.derive(types, dfg, inst);
            webs.pointers[inst] = Some(pointer);
            if matches!(dfg[inst].op, Op::Phi(_) | Op::Select) {
                merges.push((inst, pointer.node));
            }
        }
        for (merge, node) in merges {
            for choice in dfg.operands(merge).iter().filter_map(|&choice| webs.pointers[choice]) {
                // One constant may be a choice of many merges that have nothing else in common.
                let other = match choice.source {
                    Source::Undefined => continue,
                    Source::Null => {
                        webs.sources.push(Source::Null);
                        webs.partition.0.push(node);
                        continue;
                    }
                    _ => choice.node,
                };
                webs.partition.unite(node, other);
            }
        }
        webs.sum_up();
        webs
    }

    /// The same for a shader, where what is opaque in any other address space is left alone.
    pub(super) fn of_one_space(types: &Types, body: &Body, space: AddressSpace) -> Self {
        let mut webs = Self::of(types, body, &[], |_| false);
        for (value, pointer) in webs.pointers.iter_mut() {
            pointer.take_if(|_| body.dfg.ty(value).address_space() != Some(space));
        }
        webs
    }

    fn add(&mut self, source: Source) -> usize {
        self.partition.0.push(self.sources.len());
        self.sources.push(source);
        self.sources.len() - 1
    }

    fn derive(&mut self, types: &Types, dfg: &Dfg, inst: Value) -> Pointer {
        let base = dfg.operands(inst).first().and_then(|&base| self.pointers[base]);
        let source = match (dfg[inst].op, base) {
            (Op::Cast(CastOp::AddrSpaceCast | CastOp::Bitcast) | Op::Freeze, Some(base)) => {
                return base;
            }
            // An offset from null is how some front ends make a pointer from a number.
            (Op::Gep(_), Some(base)) if base.source != Source::Null => {
                let added = dfg.gep_offset(types, inst);
                let offset = base.offset.filter(|_| added.scaled.is_empty());
                return Pointer {
                    offset: offset.map(|at| at.wrapping_add(added.constant)),
                    ..base
                };
            }
            (Op::Alloca(..), _) => Source::Root(Root::Alloca(inst)),
            (Op::Phi(_) | Op::Select, _) => Source::Merge,
            _ => Source::Opaque,
        };
        let offset = matches!(source, Source::Root(_)).then_some(0);
        let is_from_buffer = source == Source::Opaque && is_buffer_pointer(dfg.ty(inst));
        Pointer { source, offset, node: self.add(source), is_from_buffer }
    }

    fn sum_up(&mut self) {
        self.contents = vec![Contents::Nothing; self.sources.len()];
        for (node, &source) in self.sources.iter().enumerate() {
            let contents = &mut self.contents[self.partition.leader(node)];
            *contents = match (source, *contents) {
                (Source::Merge | Source::Undefined, known) => known,
                (Source::Root(root), Contents::Nothing) => Contents::One(root),
                _ => Contents::Mixed,
            };
        }
        self.leaves_buffers = vec![false; self.sources.len()];
        for pointer in self.pointers.values().flatten() {
            let names_memory = matches!(pointer.source, Source::Root(_) | Source::Opaque);
            self.leaves_buffers[self.partition.leader(pointer.node)] |=
                names_memory && !pointer.is_from_buffer;
        }
        for node in 0..self.sources.len() {
            let leader = self.partition.leader(node);
            self.contents[node] = self.contents[leader];
            self.leaves_buffers[node] = self.leaves_buffers[leader];
        }
    }

    /// `None` unless the value is a scalar pointer to data.
    pub(super) fn pointer(&self, value: Value) -> Option<Pointer> {
        self.pointers[value]
    }

    /// The node of the source that a pointer is derived from.
    pub(super) fn node(&self, value: Value) -> Option<usize> {
        self.pointers[value].map(|pointer| pointer.node)
    }

    /// Whether a pointer that is a number is surely a device address, whatever its type allows.
    pub(super) fn is_device_address(&self, value: Value) -> bool {
        self.pointers[value].is_some_and(|pointer| {
            pointer.is_from_buffer
                || pointer.source == Source::Merge && !self.leaves_buffers[pointer.node]
        })
    }

    /// The one object that a pointer can point into, if there is one.
    pub(super) fn root(&self, value: Value) -> Option<Root> {
        let pointer = self.pointers[value]?;
        match (pointer.source, self.contents[pointer.node]) {
            (Source::Root(root), _) | (Source::Merge, Contents::One(root)) => Some(root),
            _ => None,
        }
    }
}

fn is_buffer_pointer(ty: Type) -> bool {
    matches!(ty.address_space(), Some(spaces::CROSS_WORKGROUP | spaces::UNIFORM_CONSTANT))
}
