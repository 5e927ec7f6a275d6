//! The numbers of operators, flags and alignments, which instructions and constants share.

use spirv_llc_ir::{Align, BinaryOp, Flags, Op, Ordering, SyncScope};

/// The scopes in the order of their numbers. LLVM fixes the first two.
pub(super) const SYNC_SCOPES: [SyncScope; 5] = [
    SyncScope::SingleThread,
    SyncScope::System,
    SyncScope::SubGroup,
    SyncScope::WorkGroup,
    SyncScope::Device,
];

pub(super) fn sync_scope(scope: SyncScope) -> u32 {
    SYNC_SCOPES.iter().take_while(|&&other| other != scope).count() as u32
}

pub(super) fn ordering(ordering: Ordering) -> u32 {
    // 0 is for an access that is not atomic.
    ordering as u32 + 1
}

/// An operation on floats has the number of its like on signed integers.
pub(super) fn binary(op: BinaryOp) -> u32 {
    use BinaryOp::*;
    (match op {
        FAdd => Add,
        FSub => Sub,
        FMul => Mul,
        FDiv => SDiv,
        FRem => SRem,
        op => op,
    }) as u32
}

pub(super) fn predicate(comparison: Op) -> u32 {
    const FIRST_INT_PREDICATE: u32 = 32;
    match comparison {
        Op::ICmp(predicate) => FIRST_INT_PREDICATE + predicate as u32,
        Op::FCmp(predicate) => predicate as u32,
        _ => unreachable!("only comparisons have predicates"),
    }
}

/// The fast-math flags, or `nuw` and `nsw`. No operation has both kinds.
pub(super) fn arithmetic_flags(flags: Flags) -> u32 {
    // Bit 0 is the old spelling of `fast`. The others are in the order of ours.
    let fast_math = ((flags & Flags::FAST).bits() / Flags::NNAN.bits()) << 1;
    (fast_math | (flags & (Flags::NUW | Flags::NSW)).bits()).into()
}

/// The logarithm plus one, since 0 is for none.
pub(super) fn alignment(align: Align) -> u32 {
    align.bytes().trailing_zeros() + 1
}

/// The sign goes in the lowest bit, so that small negative numbers stay short.
pub(super) fn signed(number: i64) -> u64 {
    number.unsigned_abs() << 1 | u64::from(number < 0)
}
