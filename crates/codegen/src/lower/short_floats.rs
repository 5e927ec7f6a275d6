//! Formats that are a `float` without its lowest bits, such as `bfloat`, in integer arithmetic.

use spirv_llc_ir::{BinaryOp, Builder, CastOp, Type, Value};

/// How many low bits of a `float` a `bfloat` lacks.
pub(super) const BFLOAT_DROPPED_BITS: u64 = 16;

/// The `dropped` low bits of a `float` that is halfway between two numbers of the shorter format.
pub(super) const fn halfway(dropped: u64) -> u64 {
    1 << (dropped - 1)
}

/// A `float`'s bits, rounded to nearest even so that the lowest `dropped` no longer matter. A NaN
/// may not survive this, and takes [`quieted`] instead.
pub(super) fn round_to_even(b: &mut Builder<'_>, bits: Value, dropped: u64) -> Value {
    // A tie carries into the kept bits only if they are odd.
    let kept = b.binary_with(BinaryOp::LShr, bits, dropped);
    let is_odd = b.binary_with(BinaryOp::And, kept, 1);
    let bias = b.binary_with(BinaryOp::Add, is_odd, halfway(dropped) - 1);
    b.add(bits, bias)
}

/// The bits of a `float` NaN, as one that stays a NaN without its low bits.
pub(super) fn quieted(b: &mut Builder<'_>, bits: Value) -> Value {
    const QUIET_BIT: u64 = 1 << 22;
    b.binary_with(BinaryOp::Or, bits, QUIET_BIT)
}

/// The bits of a `bfloat`, from those of a `float` that has been rounded to one.
pub(super) fn bfloat_bits(b: &mut Builder<'_>, rounded: Value) -> Value {
    let high = b.binary_with(BinaryOp::LShr, rounded, BFLOAT_DROPPED_BITS);
    b.cast(CastOp::Trunc, high, b.ty(rounded).with_scalar(Type::I16))
}

/// The `float` that equals the `bfloat` with these bits.
pub(super) fn float_from_bfloat_bits(b: &mut Builder<'_>, bits: Value) -> Value {
    let shape = b.ty(bits);
    let wide = b.cast(CastOp::ZExt, bits, shape.with_scalar(Type::I32));
    let high = b.binary_with(BinaryOp::Shl, wide, BFLOAT_DROPPED_BITS);
    b.bitcast(high, shape.with_scalar(Type::FLOAT))
}
