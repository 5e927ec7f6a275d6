//! Instructions other than calls.

use hashbrown::HashSet;
use spirv_llc_ir::{Access, Align, Block, Flags, Intrinsic, Op, Type, Value};
use spirv_llc_ir_reader::codes::function as code;

use super::function::Drafter;
use super::operators::{self, alignment, arithmetic_flags, ordering, sync_scope};
use super::records::{Operand, Space};

impl Drafter<'_> {
    /// An operand whose type the reader knows already.
    #[inline]
    pub(super) fn value(&mut self, value: Value) {
        let slot = self.constants.slot(value);
        self.out.push(slot.relative());
    }

    /// Any other operand. One that is not defined yet is followed by its type.
    #[inline]
    pub(super) fn typed(&mut self, value: Value) {
        let slot = self.constants.slot(value);
        self.out.push(slot.relative());
        if slot.space == Space::Instruction && slot.index >= self.results {
            self.out.ty(self.body.dfg.ty(value));
        }
    }

    fn all_typed(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.typed(value));
    }

    fn block(&mut self, block: Block) {
        self.out.number(self.block_numbers[block]);
    }

    /// Pushes the operands of an instruction of `block`, and gives its record's code.
    pub(super) fn instruction(&mut self, inst: Value, block: Block) -> u32 {
        let dfg = &self.body.dfg;
        let node = dfg[inst];
        let operands = dfg.operands(inst);
        let flags = self.forms().flags(inst);
        let code = match node.op {
            Op::Binary(op) => {
                self.typed(operands[0]);
                self.value(operands[1]);
                self.out.number(operators::binary(op));
                code::BINARY
            }
            Op::ICmp(_) | Op::FCmp(_) => {
                self.typed(operands[0]);
                self.value(operands[1]);
                self.out.number(operators::predicate(node.op));
                code::COMPARE
            }
            Op::FNeg => {
                self.typed(operands[0]);
                self.out.number(0u32);
                code::UNARY
            }
            Op::Cast(op) => {
                self.typed(operands[0]);
                self.out.ty(node.ty);
                self.out.number(op as u32);
                code::CAST
            }
            Op::Select => {
                self.typed(operands[1]);
                self.value(operands[2]);
                self.typed(operands[0]);
                code::SELECT
            }
            Op::Freeze => {
                self.typed(operands[0]);
                code::FREEZE
            }
            Op::Phi(_) => self.phi(inst, block),
            Op::Intrinsic(Intrinsic::VaArg) => {
                self.out.ty(dfg.ty(operands[0]));
                self.value(operands[0]);
                self.out.ty(node.ty);
                code::VA_ARG
            }
            op if op.is_terminator() => self.terminator(inst),
            _ if let Some(code) = self.on_members(node.op, operands) => code,
            _ if let Some(code) = self.on_memory(inst, flags) => code,
            _ => return self.call(inst, flags),
        };
        self.out.optional(arithmetic_flags(flags));
        code
    }

    /// Our phis may list a block once however many edges come from it. LLVM's list each edge.
    fn phi(&mut self, phi: Value, block: Block) -> u32 {
        let dfg = &self.body.dfg;
        self.out.ty(dfg.ty(phi));
        let mut listed = None;
        for (value, from) in dfg.incoming(phi) {
            let edges = match self.repeated_edges.get(&(from, block)) {
                None => 1,
                Some(&edges) if listed.get_or_insert_with(HashSet::new).insert(from) => edges,
                Some(_) => 0,
            };
            for _ in 0..edges {
                let slot = self.constants.slot(value);
                self.out.push(Operand::SignedRelative(slot.space, slot.index));
                self.block(from);
            }
        }
        code::PHI
    }

    /// `None` unless `op` takes apart or builds a vector or an aggregate.
    fn on_members(&mut self, op: Op, operands: &[Value]) -> Option<u32> {
        let dfg = &self.body.dfg;
        Some(match op {
            Op::ExtractElement => {
                self.all_typed(operands);
                code::EXTRACT_ELEMENT
            }
            Op::InsertElement => {
                self.typed(operands[0]);
                self.value(operands[1]);
                self.typed(operands[2]);
                code::INSERT_ELEMENT
            }
            Op::Shuffle(mask) => {
                self.typed(operands[0]);
                self.value(operands[1]);
                let mask = self.constants.shuffle_mask(&dfg[mask]);
                self.out.push(mask.relative());
                code::SHUFFLE
            }
            Op::ExtractValue(path) | Op::InsertValue(path) => {
                self.all_typed(operands);
                self.out.numbers(dfg[path].iter().copied());
                if operands.len() == 1 { code::EXTRACT_VALUE } else { code::INSERT_VALUE }
            }
            _ => return None,
        })
    }

    /// `None` unless `inst` reserves, addresses, accesses or orders memory.
    fn on_memory(&mut self, inst: Value, flags: Flags) -> Option<u32> {
        let dfg = &self.body.dfg;
        let operands = dfg.operands(inst);
        let is_volatile = flags.contains(Flags::VOLATILE);
        Some(match dfg[inst].op {
            Op::Alloca(held, align) => self.alloca(inst, held, align),
            Op::Gep(source) => {
                self.out.number(flags.contains(Flags::INBOUNDS));
                self.out.ty(source);
                self.all_typed(operands);
                code::GEP
            }
            Op::Load(access) => {
                self.typed(operands[0]);
                self.out.ty(dfg.ty(inst));
                self.out.numbers([alignment(access.align), is_volatile.into()]);
                self.synchronization(access);
                if access.ordering.is_some() { code::ATOMIC_LOAD } else { code::LOAD }
            }
            Op::Store(access) => {
                self.all_typed(&[operands[1], operands[0]]);
                self.out.numbers([alignment(access.align), is_volatile.into()]);
                self.synchronization(access);
                if access.ordering.is_some() { code::ATOMIC_STORE } else { code::STORE }
            }
            Op::AtomicRmw(op, access) => {
                self.all_typed(operands);
                self.out.numbers([op as u32, is_volatile.into()]);
                self.synchronization(access);
                self.out.number(alignment(access.align));
                code::ATOMIC_RMW
            }
            Op::CmpXchg(access, failure) => {
                self.all_typed(&operands[..2]);
                self.value(operands[2]);
                self.out.number(is_volatile);
                self.synchronization(access);
                let is_weak = flags.contains(Flags::WEAK);
                self.out.numbers([ordering(failure), is_weak.into(), alignment(access.align)]);
                code::CMPXCHG
            }
            Op::Fence(order, scope) => {
                self.out.numbers([ordering(order), sync_scope(scope)]);
                code::FENCE
            }
            _ => return None,
        })
    }

    fn synchronization(&mut self, access: Access) {
        if let Some(order) = access.ordering {
            self.out.numbers([ordering(order), sync_scope(access.scope)]);
        }
    }

    fn alloca(&mut self, inst: Value, held: Type, align: Align) -> u32 {
        const HAS_EXPLICIT_TYPE: u32 = 1 << 6;
        let dfg = &self.body.dfg;
        let (count_type, count) = match dfg.operands(inst).first() {
            Some(&count) => (dfg.ty(count), self.constants.slot(count)),
            None => (Type::I32, self.constants.leaf(Op::Int(1), Type::I32)),
        };
        self.out.ty(held);
        self.out.ty(count_type);
        self.out.push(count.absolute());
        // Three flags lie between the alignment's low five bits and its others.
        let align = alignment(align);
        self.out.number(align & 0x1F | HAS_EXPLICIT_TYPE | align >> 5 << 8);
        let space = dfg.ty(inst).address_space().unwrap_or_default();
        if space != self.module.types.data_layout.alloca_space {
            self.out.number(space.number());
        }
        code::ALLOCA
    }

    fn terminator(&mut self, inst: Value) -> u32 {
        let dfg = &self.body.dfg;
        let operands = dfg.operands(inst);
        let targets = dfg.blocks(inst);
        match dfg[inst].op {
            Op::Return => {
                self.all_typed(operands);
                code::RETURN
            }
            Op::Jump(_) | Op::Branch(_) => {
                targets.iter().for_each(|&target| self.block(target));
                operands.iter().for_each(|&condition| self.value(condition));
                code::BRANCH
            }
            Op::Switch(_) => {
                self.out.ty(dfg.ty(operands[0]));
                self.value(operands[0]);
                self.block(targets[0]);
                for (&case, &target) in operands.iter().zip(targets).skip(1) {
                    let case = self.constants.slot(case);
                    self.out.push(case.absolute());
                    self.block(target);
                }
                code::SWITCH
            }
            _ => code::UNREACHABLE,
        }
    }
}
