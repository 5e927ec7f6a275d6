//! What one function says about its pointers.
//!
//! ```text
//! %x = load i32, ptr %p                                      %p: i32, until there is better
//! %m = getelementptr { i32, float }, ptr %p, i32 0, i32 1    %p: { i32, float }; %m: float
//! %n = getelementptr i8, ptr %m, i32 4                       %n is linked to %m
//! ```

use spirv_llc_ir::{Body, CastOp, Dfg, EntityRef, Function, Op, Type, Types, Value};

use crate::target::spirv_op::SpirvOp;

/// A pointer within its function: the result, then the parameters, then the other values.
#[derive(Clone, Copy)]
pub(super) struct Slot(u32);

impl Slot {
    pub(super) const RESULT: Self = Self(0);

    pub(super) fn param(index: usize) -> Self {
        Self(1 + index as u32)
    }

    #[inline]
    pub(super) fn of(body: &Body, value: Value) -> Self {
        match body.dfg[value].op {
            Op::Param(index) => Self::param(index as usize),
            _ => Self::param(body.params.len() + value.index()),
        }
    }

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A pointer within the module.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) function: Function,
    pub(super) slot: Slot,
}

/// How good a piece of evidence is, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    None,
    /// A load or store may touch only the first member of the pointee.
    Accessed,
    Indexed,
    /// The instruction that makes the pointer fixes its type.
    Defined,
}

/// The evidence in a function, and the pointers that should agree.
#[derive(Default)]
pub(crate) struct Constraints {
    /// By slot, the best evidence; `void` where there is none.
    pub(super) pointees: Vec<Type>,
    /// Pairs of which one flows into the other.
    pub(super) links: Vec<[Node; 2]>,
}

/// Whether a `getelementptr` only counts bytes, saying nothing of what they hold.
#[inline]
pub(crate) fn is_byte_offset(types: &Types, dfg: &Dfg, gep: Value, source: Type) -> bool {
    dfg.operands(gep).len() == 2
        && (source == Type::I8 || matches!(types.as_array(source), Some((Type::I8, _))))
}

impl Constraints {
    pub(crate) fn collect(types: &Types, function: Function, body: &Body) -> Self {
        let slots = Slot::param(body.params.len() + body.dfg.len()).index();
        let constraints = Self { pointees: vec![Type::VOID; slots], links: Vec::new() };
        let ranks = vec![Rank::None; body.dfg.len()];
        let mut collector = Collector { types, function, body, constraints, ranks };
        for &block in &body.order {
            for &inst in &body.blocks[block] {
                collector.visit(inst);
            }
        }

        // Most links are between pointers that both have a type: spare the serial phase those.
        let Self { pointees, mut links } = collector.constraints;
        let is_typed = |node: &Node| {
            node.function == function && pointees.get(node.slot.index()) != Some(&Type::VOID)
        };
        links.retain(|link| !link.iter().all(is_typed));
        Self { pointees, links }
    }

    /// What callers can learn from a function that has so many parameters, and is solved alone.
    pub(crate) fn of_signature(&self, param_count: usize) -> Self {
        let pointees = self.pointees[..Slot::param(param_count).index()].to_vec();
        Self { pointees, links: Vec::new() }
    }
}

struct Collector<'a> {
    types: &'a Types,
    function: Function,
    body: &'a Body,
    constraints: Constraints,
    /// By value, how good its best evidence is.
    ranks: Vec<Rank>,
}

impl Collector<'_> {
    #[inline(always)]
    fn visit(&mut self, inst: Value) {
        let dfg = &self.body.dfg;
        let node = &dfg[inst];
        let operands = || dfg.operands_of(node);
        match node.op {
            Op::Alloca(ty, _) if !ty.is_pointer() => self.observe(inst, ty, Rank::Defined),
            Op::Load(_) => self.access(operands()[0], inst),
            Op::Store(_) => self.access(operands()[1], operands()[0]),
            Op::Gep(source) if is_byte_offset(self.types, dfg, inst, source) => {
                self.link(inst, operands()[0])
            }
            Op::Gep(source) => {
                self.observe(operands()[0], source, Rank::Indexed);
                self.observe(inst, dfg.indexed_type(self.types, inst, source), Rank::Defined);
            }
            Op::Phi(_) | Op::Select | Op::Freeze | Op::Cast(CastOp::AddrSpaceCast)
                if node.ty.is_pointer() =>
            {
                operands().iter().for_each(|&operand| self.link(inst, operand));
            }
            Op::Call(callee) => {
                self.link_to(inst, Node { function: callee, slot: Slot::RESULT });
                for (index, &argument) in operands().iter().enumerate() {
                    self.link_to(argument, Node { function: callee, slot: Slot::param(index) });
                }
            }
            Op::Return if !operands().is_empty() => {
                self.link_to(operands()[0], Node { function: self.function, slot: Slot::RESULT });
            }
            Op::Target(op) if node.ty.is_pointer() => {
                if let SpirvOp::View(pointee) = SpirvOp::decode(op) {
                    self.observe(operands()[0], pointee, Rank::Accessed);
                    self.observe(inst, pointee, Rank::Defined);
                }
            }
            _ => {}
        }
    }

    /// Whether `value` is an `alloca` of a pointer. Its slot stands for the pointer that it holds.
    #[inline(always)]
    fn is_pointer_slot(&self, value: Value) -> bool {
        matches!(self.body.dfg[value].op, Op::Alloca(ty, _) if ty.is_pointer())
    }

    #[inline(always)]
    fn node(&self, value: Value) -> Node {
        Node { function: self.function, slot: Slot::of(self.body, value) }
    }

    /// The node of a pointer whose type is ours to choose, or to learn from.
    #[inline(always)]
    fn solvable(&self, value: Value) -> Option<Node> {
        let node = &self.body.dfg[value];
        (node.ty.is_pointer() && !node.op.is_constant() && !self.is_pointer_slot(value))
            .then(|| self.node(value))
    }

    /// Takes evidence that is better than any so far. Of equals, the first stays.
    #[inline(always)]
    fn observe(&mut self, pointer: Value, pointee: Type, rank: Rank) {
        if rank > self.ranks[pointer.index()]
            && let Some(Node { slot, .. }) = self.solvable(pointer)
        {
            self.ranks[pointer.index()] = rank;
            self.constraints.pointees[slot.index()] = pointee;
        }
    }

    /// A load or store of `value` at `address`.
    #[inline(always)]
    fn access(&mut self, address: Value, value: Value) {
        // Most pointers are accessed more than once.
        if self.ranks[address.index()] >= Rank::Accessed {
            return;
        }
        if self.is_pointer_slot(address) {
            self.link_to(value, self.node(address));
        } else {
            self.observe(address, self.body.dfg.ty(value), Rank::Accessed);
        }
    }

    #[inline(always)]
    fn link(&mut self, a: Value, b: Value) {
        self.link_to(b, self.node(a));
    }

    #[inline(always)]
    fn link_to(&mut self, value: Value, other: Node) {
        if let Some(node) = self.solvable(value) {
            self.constraints.links.push([node, other]);
        }
    }
}
