//! The pointer through which a device address is accessed.
//!
//! ```text
//! load i8, ptr addrspace(1) %p, align 1    %word = inttoptr (%p & ~3) to ptr addrspace(254)
//!                                          load i8, ptr (%word + (%p & 3))
//! ```

use spirv_llc_ir::{Align, BinaryOp, Builder, CastOp, Op, Type, Value};
use spirv_llc_mc_desc::BuiltIn;

use crate::lower::builtins::work_items;
use crate::target::spaces;

/// The alignment that an access promises of its operand `at`.
pub(super) fn promised_alignment(op: Op, at: usize) -> Align {
    match op {
        Op::Load(access)
        | Op::Store(access)
        | Op::AtomicRmw(_, access)
        | Op::CmpXchg(access, _) => access.align,
        Op::MemCopy(to, from) | Op::MemMove(to, from) => [to, from][at],
        Op::MemSet(to) => to,
        _ => Align::ONE,
    }
}

/// Logical addressing takes each object to start at a word, so a pointer that may not gets an
/// offset from the word that it is in.
pub(super) fn device_pointer(b: &mut Builder<'_>, address: Value, align: Align) -> Value {
    let ty = Type::pointer(spaces::DEVICE_ADDRESS);
    if align.bytes() >= 4 {
        return b.cast(CastOp::IntToPtr, address, ty);
    }
    let word = b.binary_with(BinaryOp::And, address, !3);
    let word = b.cast(CastOp::IntToPtr, word, ty);
    let low = b.zext_or_trunc(address, Type::I32);
    let within = b.binary_with(BinaryOp::And, low, 3);
    b.gep(Type::I8, word, &[within])
}

/// An `i64` zero that seems to differ between work-items, to be put into an address.
///
/// lavapipe (Mesa 26.2) performs a load whose address is uniform even in a branch that no work-item
/// takes, so `if (p) x = *p` crashes it. It masks other loads. A driver that knows the range of
/// this builtin folds the zero away.
pub(super) fn varying_zero(b: &mut Builder<'_>) -> Value {
    let lane = work_items::load(b, BuiltIn::SubgroupLocalInvocationId, Type::I32);
    let zero = b.binary_with(BinaryOp::LShr, lane, 31);
    b.zext_or_trunc(zero, Type::I64)
}
