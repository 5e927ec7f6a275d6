//! Conversions to and from floats in integer arithmetic. They are exact in every rounding mode,
//! which Vulkan's are not, and need no `half` arithmetic and no support for subnormal numbers.

use spirv_llc_ir::{BinaryOp, Builder, CastOp, IntPredicate, Intrinsic, Type, Value};
use spirv_llc_mc_desc::FPRoundingMode;

use super::integers::without_poison;
use super::{integers_like, lane_bits};
use crate::lower::prepare::{Format, Sign};

fn with_constant(b: &mut Builder<'_>, intrinsic: Intrinsic, value: Value, other: u64) -> Value {
    let other = b.constant(b.ty(value), other);
    b.intrinsic(intrinsic, &[value, other])
}

/// The `float` that equals the `half` with these bits.
pub(super) fn float_from_half_bits(b: &mut Builder<'_>, bits: Value) -> Value {
    let [half, single] = [Type::HALF, Type::FLOAT].map(Format::of);
    let ty = b.ty(bits).with_scalar(Type::FLOAT);
    let bits = b.cast(CastOp::ZExt, bits, integers_like(ty));
    let magnitude = b.binary_with(BinaryOp::And, bits, half.sign() - 1);
    let spare_bits = single.fraction_bits - half.fraction_bits;
    let moved = b.binary_with(BinaryOp::Shl, magnitude, spare_bits.into());
    let rebias = (single.bias() - half.bias()) << single.fraction_bits;
    let normal = b.binary_with(BinaryOp::Add, moved, rebias);
    let special = b.binary_with(BinaryOp::Or, moved, single.infinity());

    // A subnormal number is its bits as an integer, with a lower exponent.
    let count = b.cast(CastOp::UiToFp, magnitude, ty);
    let count = b.bitcast(count, integers_like(ty));
    let scale = (half.bias() - 1 + u64::from(half.fraction_bits)) << single.fraction_bits;
    let subnormal = with_constant(b, Intrinsic::USubSat, count, scale);

    let is_subnormal = b.icmp_with(IntPredicate::Ult, magnitude, half.least_normal());
    let is_finite = b.icmp_with(IntPredicate::Ult, magnitude, half.infinity());
    let finite = b.select(is_subnormal, subnormal, normal);
    let unsigned = b.select(is_finite, finite, special);
    let sign = b.xor(bits, magnitude);
    let sign = b.binary_with(BinaryOp::Shl, sign, (single.bits - half.bits).into());
    let result = b.or(unsigned, sign);
    b.bitcast(result, ty)
}

/// Whether a directed mode rounds away from zero a number of this sign.
fn rounds_away(b: &mut Builder<'_>, mode: FPRoundingMode, is_negative: Value) -> Value {
    match mode {
        FPRoundingMode::RTN => is_negative,
        FPRoundingMode::RTP => b.not(is_negative),
        _ => b.zero(b.ty(is_negative)),
    }
}

/// A float's bits and their format. A `double` that is bound for 16 bits loses its low word, of
/// which rounding needs only to know whether it was zero.
fn source_bits(b: &mut Builder<'_>, value: Value, to: Format) -> (Value, Format) {
    let ty = b.ty(value);
    let format = Format::of(ty);
    let bits = b.bitcast(value, integers_like(ty));
    if format.bits < 64 || to.bits > 16 {
        return (bits, format);
    }
    let high = b.binary_with(BinaryOp::LShr, bits, 32);
    let [high, low] = [high, bits].map(|it| b.cast(CastOp::Trunc, it, ty.with_scalar(Type::I32)));
    let sticky = with_constant(b, Intrinsic::UMin, low, 1);
    (b.or(high, sticky), Format { bits: 32, fraction_bits: format.fraction_bits - 32 })
}

/// The bits of a float in a narrower format.
pub(super) fn narrowed_bits(
    b: &mut Builder<'_>,
    value: Value,
    to: Format,
    mode: FPRoundingMode,
) -> Value {
    use BinaryOp::{Add, And, LShr, Or, Shl, Sub};
    let (bits, from) = source_bits(b, value, to);
    let ty = b.ty(bits);
    let magnitude = b.binary_with(And, bits, from.sign() - 1);
    let is_negative = b.icmp_with(IntPredicate::Slt, bits, 0);

    // A subnormal number has the scale of the least normal one, and no leading bit.
    let field = b.binary_with(LShr, magnitude, from.fraction_bits.into());
    let field = with_constant(b, Intrinsic::UMax, field, 1);
    let exponent = b.binary_with(Sub, field, 1);
    let excess = b.binary_with(Shl, exponent, from.fraction_bits.into());
    let significand = b.sub(magnitude, excess);

    // Below the new format's normal range more bits are dropped, up to all and a zero above them.
    let rebias = from.bias() - to.bias();
    let in_range = with_constant(b, Intrinsic::UMax, exponent, rebias);
    let shortfall = b.sub(in_range, exponent);
    let spare_bits = u64::from(from.fraction_bits - to.fraction_bits);
    let dropped = b.binary_with(Add, shortfall, spare_bits);
    let dropped = with_constant(b, Intrinsic::UMin, dropped, (from.fraction_bits + 2).into());
    let one = b.constant(ty, 1);
    let unit = b.shl(one, dropped);
    let below_unit = b.sub(unit, one);

    let infinity = b.constant(ty, to.infinity());
    let (increment, limit) = if mode == FPRoundingMode::RTE {
        // A tie carries into the kept bits only if they are odd.
        let kept = b.lshr(significand, dropped);
        let is_odd = b.and(kept, one);
        let below_half = b.lshr(below_unit, one);
        (b.add(below_half, is_odd), infinity)
    } else {
        let is_away = rounds_away(b, mode, is_negative);
        let [zero, greatest] = [0, to.infinity() - 1].map(|it| b.constant(ty, it));
        (b.select(is_away, below_unit, zero), b.select(is_away, infinity, greatest))
    };
    let raised = b.add(significand, increment);
    let rounded = b.lshr(raised, dropped);

    // The significand's leading bit carries into the exponent's field.
    let new_exponent = b.binary_with(Sub, in_range, rebias);
    let base = b.binary_with(Shl, new_exponent, to.fraction_bits.into());
    let unbounded = b.add(base, rounded);
    let finite = b.intrinsic(Intrinsic::UMin, &[unbounded, limit]);

    let payload = b.binary_with(LShr, magnitude, spare_bits);
    let payload = b.binary_with(And, payload, to.least_normal() - 1);
    let nan = b.binary_with(Or, payload, to.quiet_nan());
    let is_nan = b.icmp_with(IntPredicate::Ugt, magnitude, from.infinity());
    let special = b.select(is_nan, nan, infinity);
    let is_finite = b.icmp_with(IntPredicate::Ult, magnitude, from.infinity());
    let unsigned = b.select(is_finite, finite, special);
    let signed = with_sign(b, unsigned, is_negative, to);
    b.cast(CastOp::Trunc, signed, ty.with_scalar(Type::int(to.bits)))
}

fn with_sign(b: &mut Builder<'_>, magnitude: Value, is_negative: Value, format: Format) -> Value {
    let negative = b.binary_with(BinaryOp::Or, magnitude, format.sign());
    b.select(is_negative, negative, magnitude)
}

/// An integer as a float of type `ty`, in a mode other than to nearest.
pub(super) fn float_from_integer(
    b: &mut Builder<'_>,
    value: Value,
    sign: Sign,
    ty: Type,
    mode: FPRoundingMode,
) -> Value {
    let source = b.ty(value);
    let format = Format::of(ty);
    let precision = format.fraction_bits + 1;
    let Some(spare_bits @ 1..) = lane_bits(source).checked_sub(precision) else {
        return b.cast(sign.pick(CastOp::SiToFp, CastOp::UiToFp), value, ty);
    };
    let (magnitude, is_negative) = match sign {
        Sign::Signed => {
            (without_poison(b, Intrinsic::Abs, value), b.icmp_with(IntPredicate::Slt, value, 0))
        }
        Sign::Unsigned => (value, b.zero(source.with_scalar(Type::I1))),
    };

    // Keep the bits that the float has room for, so that the device has nothing to round.
    let zeros = without_poison(b, Intrinsic::Ctlz, magnitude);
    let zeros = with_constant(b, Intrinsic::UMin, zeros, spare_bits.into());
    let spare = b.constant(source, (1 << spare_bits) - 1);
    let dropped = b.lshr(spare, zeros);
    let room = b.not(dropped);
    let mut kept = b.and(magnitude, room);
    if format.bias() < lane_bits(source).into() {
        let greatest = ((1 << precision) - 1) << (format.bias() - u64::from(format.fraction_bits));
        kept = with_constant(b, Intrinsic::UMin, kept, greatest);
    }
    let inner = b.cast(CastOp::UiToFp, kept, ty);
    let inner = b.bitcast(inner, integers_like(ty));

    let is_inexact = b.icmp(IntPredicate::Ne, kept, magnitude);
    let is_away = rounds_away(b, mode, is_negative);
    let steps = b.and(is_inexact, is_away);
    let step = b.cast(CastOp::ZExt, steps, integers_like(ty));
    let rounded = b.add(inner, step);
    let bits = with_sign(b, rounded, is_negative, format);
    b.bitcast(bits, ty)
}
