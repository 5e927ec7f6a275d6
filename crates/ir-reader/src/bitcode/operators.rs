//! The operators and flags that instructions and constant expressions encode alike.

use smallvec::SmallVec;
use spirv_llc_ir::{
    Align, BinaryOp, CastOp, Dfg, Flags, FloatPredicate, IntPredicate, Op, Type, Types,
    UNDEFINED_LANE, Value,
};

use super::Result;
use super::record::Record;

/// The entry of a table that an operand picks.
#[inline]
pub(super) fn pick<T: Copy>(table: &[T], operand: u64) -> Option<T> {
    table.get(usize::try_from(operand).ok()?).copied()
}

#[inline]
pub(super) fn fast_math(bits: u64) -> Flags {
    // Bit 0 is the old spelling of `fast`. The others are in the order of ours.
    let flags = Flags::from_bits_retain((bits >> 1 & 0x7F) as u16 * Flags::NNAN.bits());
    if bits & 1 == 0 { flags } else { Flags::FAST }
}

#[inline]
fn no_wrap(bits: u64) -> Flags {
    Flags::from_bits_retain(bits as u16) & (Flags::NUW | Flags::NSW)
}

#[inline]
pub(super) fn gep_flags(bits: u64) -> Flags {
    if bits & 1 == 0 { Flags::empty() } else { Flags::INBOUNDS }
}

#[inline]
pub(super) fn binary(opcode: u64, ty: Type, flags: u64) -> Option<(Op, Flags)> {
    use BinaryOp::*;
    if ty.float_kind().is_some() {
        let op = pick(
            &[Some(FAdd), Some(FSub), Some(FMul), None, Some(FDiv), None, Some(FRem)],
            opcode,
        )??;
        return Some((Op::Binary(op), fast_math(flags)));
    }
    let op = pick(&[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor], opcode)?;
    Some((
        Op::Binary(op),
        if matches!(op, Add | Sub | Mul | Shl) { no_wrap(flags) } else { Flags::empty() },
    ))
}

#[inline]
pub(super) fn cast(opcode: u64, flags: u64) -> Option<(CastOp, Flags)> {
    const PTR_TO_ADDR: u64 = 13;
    let op = if opcode == PTR_TO_ADDR { CastOp::PtrToInt } else { pick(CastOp::ALL, opcode)? };
    let flags = match op {
        CastOp::Trunc => no_wrap(flags),
        CastOp::FpTrunc | CastOp::FpExt | CastOp::SiToFp => fast_math(flags),
        // Bit 0 is `nneg`.
        CastOp::UiToFp => fast_math(flags >> 1),
        _ => Flags::empty(),
    };
    Some((op, flags))
}

#[inline]
pub(super) fn compare(predicate: u64, flags: u64) -> Option<(Op, Flags)> {
    const FIRST_INT_PREDICATE: u64 = 32;
    Some(match predicate.checked_sub(FIRST_INT_PREDICATE) {
        Some(predicate) => (Op::ICmp(pick(IntPredicate::ALL, predicate)?), Flags::empty()),
        None => (Op::FCmp(pick(FloatPredicate::ALL, predicate)?), fast_math(flags)),
    })
}

/// An alignment stored as its logarithm plus one, with 0 for none.
#[inline]
pub(super) fn alignment(operand: u64, record: &Record<'_>) -> Result<Option<Align>> {
    let Some(log2) = operand.checked_sub(1) else { return Ok(None) };
    Align::from_log2(log2).map(Some).ok_or_else(|| record.damaged("an alignment is too large"))
}

/// A shuffle by a mask, which must be a constant vector.
pub(super) fn shuffle(dfg: &mut Dfg, types: &Types, mask: Value) -> Option<Op> {
    let node = dfg[mask];
    if !node.ty.is_vector() || node.ty.scalar() != Type::I32 {
        return None;
    }
    let lane = |op| match op {
        Op::Int(lane) => Some(lane as u32),
        Op::Undef => Some(UNDEFINED_LANE),
        _ => None,
    };
    let lanes: SmallVec<[u32; 16]> = match node.op {
        Op::Data(_) => dfg.data_elements(types, mask).map(|lane| lane as u32).collect(),
        Op::Aggregate => {
            dfg.operands(mask).iter().map(|&member| lane(dfg[member].op)).collect::<Option<_>>()?
        }
        op => SmallVec::from_elem(lane(op)?, node.ty.lanes() as usize),
    };
    Some(Op::Shuffle(dfg.index_list(lanes)))
}
