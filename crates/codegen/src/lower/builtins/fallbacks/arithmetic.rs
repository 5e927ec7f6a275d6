//! Bit fields, dot products and narrow float formats, in plain IR.

use spirv_llc_ir::{BinaryOp, Builder, FloatPredicate, IntPredicate, Intrinsic, Type, Value};
use spirv_llc_mc_desc::Opcode;

use crate::lower::short_floats::{self, BFLOAT_DROPPED_BITS};

/// A scalar offset or count, as an amount to shift `base` by.
fn amount(b: &mut Builder<'_>, base: Value, scalar: Value) -> Value {
    let scalar = b.zext_or_trunc(scalar, b.ty(base).scalar());
    b.splat(scalar, b.ty(base))
}

/// Shifts by up to the whole width, which gives 0.
fn shift(b: &mut Builder<'_>, op: BinaryOp, value: Value, amount: Value) -> Value {
    let ty = b.ty(value);
    let is_inside =
        b.icmp_with(IntPredicate::Ult, amount, ty.int_bits().unwrap_or_default().into());
    let shifted = b.binary(op, value, amount);
    let zero = b.zero(ty);
    b.select(is_inside, shifted, zero)
}

/// The lowest `count` bits.
fn low_bits(b: &mut Builder<'_>, count: Value) -> Value {
    let ones = b.signed(b.ty(count), -1);
    let high = shift(b, BinaryOp::Shl, ones, count);
    b.not(high)
}

pub(super) fn insert_field(
    b: &mut Builder<'_>,
    base: Value,
    field: Value,
    offset: Value,
    count: Value,
) -> Value {
    let [offset, count] = [offset, count].map(|scalar| amount(b, base, scalar));
    let mask = low_bits(b, count);
    let [mask, field] = [mask, field].map(|value| shift(b, BinaryOp::Shl, value, offset));
    let difference = b.xor(base, field);
    let changed = b.and(difference, mask);
    b.xor(base, changed)
}

pub(super) fn extract_field(
    b: &mut Builder<'_>,
    base: Value,
    offset: Value,
    count: Value,
    is_signed: bool,
) -> Value {
    let [offset, count] = [offset, count].map(|scalar| amount(b, base, scalar));
    let mask = low_bits(b, count);
    let moved = shift(b, BinaryOp::LShr, base, offset);
    let field = b.and(moved, mask);
    if !is_signed {
        return field;
    }
    let below_sign = b.binary_with(BinaryOp::LShr, mask, 1);
    let sign = b.xor(mask, below_sign);
    let biased = b.xor(field, sign);
    b.sub(biased, sign)
}

/// Each bit of the result is the bit of `table` that the three inputs' bits index, the first being
/// the lowest.
pub(super) fn bitwise_function(b: &mut Builder<'_>, inputs: [Value; 3], table: Value) -> Value {
    let table = b.body.dfg.as_unsigned(table).unwrap_or_default();
    let literals = inputs.map(|input| [b.not(input), input]);
    let zero = b.zero(b.ty(inputs[0]));
    (0..8).filter(|row| table >> row & 1 != 0).fold(zero, |sum, row| {
        let [x, y, z] = [0, 1, 2].map(|input| literals[input][row >> input & 1]);
        let pair = b.and(x, y);
        let term = b.and(pair, z);
        b.or(sum, term)
    })
}

/// A `float`'s bits, rounded to nearest even so that the lowest `dropped` no longer matter. A NaN
/// stays one.
fn round_bits(b: &mut Builder<'_>, value: Value, dropped: u64) -> Value {
    let bits = b.bitcast(value, b.ty(value).with_scalar(Type::I32));
    let rounded = short_floats::round_to_even(b, bits, dropped);
    let quiet = short_floats::quieted(b, bits);
    let is_nan = b.fcmp(FloatPredicate::Uno, value, value);
    b.select(is_nan, quiet, rounded)
}

pub(super) fn to_bfloat_bits(b: &mut Builder<'_>, value: Value) -> Value {
    let rounded = round_bits(b, value, BFLOAT_DROPPED_BITS);
    short_floats::bfloat_bits(b, rounded)
}

pub(super) fn round_to_tensor_float(b: &mut Builder<'_>, value: Value) -> Value {
    const DROPPED: u64 = 13;
    let rounded = round_bits(b, value, DROPPED);
    let kept = b.binary_with(BinaryOp::And, rounded, !0 << DROPPED);
    b.bitcast(kept, b.ty(value))
}

pub(super) fn float_dot(b: &mut Builder<'_>, left: Value, right: Value) -> Value {
    let products = b.fmul(left, right);
    b.fold_lanes(BinaryOp::FAdd, products)
}

/// Only the last addition saturates: an earlier overflow is undefined.
pub(super) fn integer_dot(
    b: &mut Builder<'_>,
    opcode: Opcode,
    ty: Type,
    operands: &[Value],
) -> Value {
    let (signs, accumulate) = match opcode {
        Opcode::SDot => ([true, true], None),
        Opcode::SUDot => ([true, false], None),
        Opcode::SDotAccSat => ([true, true], Some(Intrinsic::SAddSat)),
        Opcode::SUDotAccSat => ([true, false], Some(Intrinsic::SAddSat)),
        Opcode::UDotAccSat => ([false, false], Some(Intrinsic::UAddSat)),
        _ => ([false, false], None),
    };
    let [left, right] = [0, 1].map(|side| {
        let input = operands[side];
        let lanes =
            if b.ty(input).is_vector() { input } else { b.bitcast(input, Type::I8.vector(4)) };
        let wide = b.ty(lanes).with_scalar(ty);
        if signs[side] { b.sext_or_trunc(lanes, wide) } else { b.zext_or_trunc(lanes, wide) }
    });
    let products = b.mul(left, right);
    let sum = b.fold_lanes(BinaryOp::Add, products);
    accumulate.map_or(sum, |add| b.intrinsic(add, &[sum, operands[2]]))
}
