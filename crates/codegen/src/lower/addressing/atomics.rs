//! Atomic instructions on the members that memory is declared with.
//!
//! ```text
//! atomicrmw add ptr %p, i8 %x    a loop of `cmpxchg` on the `i32` that holds the byte
//! ```

use spirv_llc_ir::{Access, Align, Builder, FlowBuilder, Op, Ordering, SyncScope, Type, Value};

use super::access::position;
use super::lowering::Lowering;
use super::offset::Offset;
use crate::target::atomics::strongest;

impl Lowering<'_, '_> {
    /// An atomic instruction on a part of the integer `whole`. It works on a copy of the part,
    /// which a compare-and-swap then puts in place.
    pub(super) fn atomic_within(
        &self,
        b: &mut Builder<'_>,
        inst: Value,
        pointer: Value,
        [part, whole]: [Type; 2],
        within: &Offset,
    ) -> Option<Value> {
        let (ordering, scope) = match b.body.dfg[inst].op {
            Op::CmpXchg(access, failure) => {
                (access.ordering.map(|success| strongest(success, failure)), access.scope)
            }
            Op::Load(access) | Op::Store(access) | Op::AtomicRmw(_, access) => {
                (access.ordering, access.scope)
            }
            _ => unreachable!("no other instruction is atomic"),
        };
        let ordering = ordering.max(Some(Ordering::Monotonic));
        let access = Access { align: b.types.align(whole), ordering, scope };
        let relaxed = Access { ordering: Some(Ordering::Monotonic), ..access };
        let (_, shift) = position(b, whole, within);
        let part_of = |b: &mut Builder<'_>, contents| {
            let lowered = b.lshr(contents, shift);
            b.zext_or_trunc(lowered, part)
        };
        if matches!(b.body.dfg[inst].op, Op::Load(_)) {
            let contents = b.inst(Op::Load(access), whole, &[pointer]);
            return Some(part_of(b, contents));
        }

        let copy = b.alloca(part);
        let first = b.inst(Op::Load(relaxed), whole, &[pointer]);
        let mut result = None;
        b.repeat([first], |b, [expected]| {
            let old = part_of(b, expected);
            b.store(old, copy, Align::ONE);
            result = self.repeat_atomic(b, inst, copy, false);
            let new = b.load(part, copy, Align::ONE);

            let change = b.xor(old, new);
            let change = b.zext_or_trunc(change, whole);
            let change = b.shl(change, shift);
            let wanted = b.xor(expected, change);
            let pair = b.types.structure(&[whole, Type::I1]);
            let swap = Op::CmpXchg(access, Ordering::Monotonic);
            let outcome = b.inst(swap, pair, &[pointer, expected, wanted]);
            ([b.extract_member(outcome, 0)], b.extract_member(outcome, 1))
        });
        result
    }

    /// A copy of an atomic instruction with another pointer.
    pub(super) fn repeat_atomic(
        &self,
        b: &mut Builder<'_>,
        inst: Value,
        pointer: Value,
        is_local: bool,
    ) -> Option<Value> {
        let mut node = b.body.dfg[inst];
        let mut operands = b.operands(inst);
        operands[usize::from(matches!(node.op, Op::Store(_)))] = pointer;
        if let Op::Load(access)
        | Op::Store(access)
        | Op::AtomicRmw(_, access)
        | Op::CmpXchg(access, _) = &mut node.op
            && is_local
            && access.ordering <= Some(Ordering::Monotonic)
        {
            access.scope = access.scope.min(SyncScope::WorkGroup);
        }
        Some(b.flagged(node.op, node.ty, node.flags, &operands)).filter(|_| node.ty != Type::VOID)
    }
}
