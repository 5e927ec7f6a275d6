//! The operations on wide integers that become helper functions. Each is written on the wide type
//! itself, with operations that are split inline, so its code grows about as the width does.

use spirv_llc_ir::{
    BinaryOp, Builder, CastOp, FloatKind, FlowBuilder, IntPredicate, Intrinsic, Op, Type, Value,
};

use super::Legalizer;
use super::parts::bit_width;
use crate::lower::helpers::OWN_PREFIX;
use crate::support::error::Result;

impl Legalizer<'_, '_> {
    pub(super) fn call_helper(
        &mut self,
        name: &str,
        result: Type,
        args: &[Value],
        build: impl FnOnce(&mut Builder<'_>, &[Value]) -> Value,
    ) -> Result<Value> {
        let params: Vec<Type> = args.iter().map(|&arg| self.b.ty(arg)).collect();
        let helper = self.cx.helpers.request(
            self.cx.types,
            &format!("{OWN_PREFIX}{name}"),
            result,
            &params,
            |b| {
                let params = b.body.params.clone();
                let result = build(b, &params);
                b.ret(Some(result));
                Ok(())
            },
        )?;
        Ok(self.b.call(helper, result, args))
    }

    /// Multiplies by one word of `right` at a time.
    pub(super) fn long_multiplication(&mut self, left: Value, right: Value) -> Result<Value> {
        let ty = self.b.ty(left);
        let rules = self.rules;
        self.call_helper(&format!("mul_{ty:?}"), ty, &[left, right], |b, params| {
            let start = [b.zero(ty), params[0], params[1]];
            let [product, ..] =
                b.repeat_times(rules.word_count(ty) as u32, start, |b, [product, left, right]| {
                    let word = b.cast(CastOp::Trunc, right, rules.word);
                    let word = b.cast(CastOp::ZExt, word, ty);
                    let row = b.mul(left, word);
                    let left = b.binary_with(BinaryOp::Shl, left, rules.word_bits().into());
                    [
                        b.add(product, row),
                        left,
                        b.binary_with(BinaryOp::LShr, right, rules.word_bits().into()),
                    ]
                });
            product
        })
    }

    pub(super) fn long_division(
        &mut self,
        op: BinaryOp,
        left: Value,
        right: Value,
    ) -> Result<Value> {
        let ty = self.b.ty(left);
        let word = self.rules.word;
        self.call_helper(&format!("{op}_{ty:?}"), ty, &[left, right], |b, params| {
            let left = params[0];
            let right = params[1];
            if matches!(op, BinaryOp::UDiv | BinaryOp::URem) {
                return divide(b, op, word, left, right);
            }
            // Divide the magnitudes. A remainder takes the sign of the dividend.
            let (dividend, left_sign) = magnitude_and_sign(b, left);
            let (divisor, right_sign) = magnitude_and_sign(b, right);
            let (unsigned, is_negative) = match op {
                BinaryOp::SDiv => (BinaryOp::UDiv, b.xor(left_sign, right_sign)),
                _ => (BinaryOp::URem, left_sign),
            };
            let result = b.binary(unsigned, dividend, divisor);
            negate_if(b, is_negative, result)
        })
    }

    pub(super) fn wide_to_float(
        &mut self,
        value: Value,
        to: Type,
        is_signed: bool,
    ) -> Result<Value> {
        let from = self.b.ty(value);
        let op = if is_signed { CastOp::SiToFp } else { CastOp::UiToFp };
        if to == Type::BFLOAT {
            return self.softened_cast(op, value, to);
        }
        if to == Type::HALF {
            // An integer that a float must round is infinite as a half, so nothing is rounded
            // twice.
            let float = self.b.cast(op, value, Type::FLOAT);
            return Ok(self.b.cast(CastOp::FpTrunc, float, to));
        }
        self.call_helper(&format!("{op}_f{}_{from:?}", bit_width(to)), to, &[value], |b, params| {
            if is_signed {
                signed_to_float(b, params[0], to)
            } else if to == Type::DOUBLE && bit_width(from) <= u64::BITS {
                halves_to_double(b, params[0])
            } else {
                unsigned_to_float(b, params[0], to)
            }
        })
    }

    /// Serves both signs: they agree wherever either is defined.
    pub(super) fn float_to_wide(&mut self, value: Value, to: Type) -> Result<Value> {
        let from = if self.b.ty(value) == Type::DOUBLE { Type::DOUBLE } else { Type::FLOAT };
        let value = self.b.cast(CastOp::FpExt, value, from);
        // A double's significand needs all of 64 bits.
        if bit_width(to) < u64::BITS {
            let whole = self.float_to_wide(value, Type::I64)?;
            return Ok(self.b.cast(CastOp::Trunc, whole, to));
        }
        self.call_helper(
            &format!("fptosi_{to:?}_f{}", bit_width(from)),
            to,
            &[value],
            |b, params| float_to_integer(b, params[0], to),
        )
    }
}

/// `udiv` or `urem`: one instruction if both operands fit in a word, and else a bit at a time.
fn divide(b: &mut Builder<'_>, op: BinaryOp, word: Type, dividend: Value, divisor: Value) -> Value {
    let ty = b.ty(dividend);
    let either = b.or(dividend, divisor);
    let fit = b.icmp_with(IntPredicate::Ule, either, u64::MAX >> (u64::BITS - bit_width(word)));
    b.return_if(fit, |b| {
        let [left, right] = [dividend, divisor].map(|value| b.cast(CastOp::Trunc, value, word));
        let result = b.binary(op, left, right);
        Some(b.cast(CastOp::ZExt, result, ty))
    });

    // The quotient's bits enter at the bottom as the dividend's leave at the top.
    let start = [dividend, b.zero(ty)];
    let [quotient, remainder] = b.repeat_times(bit_width(ty), start, |b, [bits, remainder]| {
        let next_bit = b.binary_with(BinaryOp::LShr, bits, (bit_width(ty) - 1).into());
        let [bits, remainder] =
            [bits, remainder].map(|value| b.binary_with(BinaryOp::Shl, value, 1));
        let remainder = b.or(remainder, next_bit);
        let goes = b.icmp(IntPredicate::Uge, remainder, divisor);
        let reduced = b.sub(remainder, divisor);
        let quotient_bit = b.cast(CastOp::ZExt, goes, ty);
        [b.or(bits, quotient_bit), b.select(goes, reduced, remainder)]
    });
    if op == BinaryOp::UDiv { quotient } else { remainder }
}

fn negate_if(b: &mut Builder<'_>, condition: Value, value: Value) -> Value {
    let negated = b.neg(value);
    b.select(condition, negated, value)
}

/// A signed integer's magnitude, as an unsigned one, and whether it is negative.
fn magnitude_and_sign(b: &mut Builder<'_>, value: Value) -> (Value, Value) {
    let is_negative = b.icmp_with(IntPredicate::Slt, value, 0);
    (negate_if(b, is_negative, value), is_negative)
}

/// `sitofp`, through `uitofp`.
pub(super) fn signed_to_float(b: &mut Builder<'_>, value: Value, to: Type) -> Value {
    let (magnitude, is_negative) = magnitude_and_sign(b, value);
    let float = b.cast(CastOp::UiToFp, magnitude, to);
    let negated = b.inst(Op::FNeg, to, &[float]);
    b.select(is_negative, negated, float)
}

/// How a `float` or a `double` is encoded.
struct Format {
    fraction_bits: u64,
    /// The exponent field of 1.0.
    bias: u64,
}

fn format_of(ty: Type) -> Format {
    if ty.float_kind() == Some(FloatKind::Double) {
        Format { fraction_bits: 52, bias: 1023 }
    } else {
        Format { fraction_bits: 23, bias: 127 }
    }
}

/// The widest integer whose conversions do not come back to the helpers for `ty`.
fn simpler_int(ty: Type) -> Type {
    if bit_width(ty) > u64::BITS { Type::I64 } else { Type::I32 }
}

/// Each half of at most 64 bits is exact as a `double`, so only their sum rounds.
fn halves_to_double(b: &mut Builder<'_>, value: Value) -> Value {
    let Format { fraction_bits, bias } = format_of(Type::DOUBLE);
    let high = b.binary_with(BinaryOp::LShr, value, u32::BITS.into());
    let [low, high] = [value, high].map(|half| {
        let half = b.cast(CastOp::Trunc, half, Type::I32);
        b.cast(CastOp::UiToFp, half, Type::DOUBLE)
    });
    let scale = (bias + u64::from(u32::BITS)) << fraction_bits;
    let high = b.binary_with(BinaryOp::FMul, high, scale);
    b.fadd(high, low)
}

/// Converts the highest 32 or 64 bits, with their lowest set if any below are, and scales the
/// result exactly.
fn unsigned_to_float(b: &mut Builder<'_>, value: Value, to: Type) -> Value {
    let ty = b.ty(value);
    let Format { fraction_bits, bias } = format_of(to);
    let unit = simpler_int(ty);
    let word_bits = u64::from(bit_width(unit));
    // How many bits lie below the highest `unit`.
    let mut excess = b.zero(unit);
    let mut rest = value;
    let never_poison = b.zero(Type::I1);
    for index in 1..u64::from(bit_width(ty)).div_ceil(word_bits) {
        rest = b.binary_with(BinaryOp::LShr, rest, word_bits);
        let word = b.cast(CastOp::Trunc, rest, unit);
        let zeros = b.intrinsic(Intrinsic::Ctlz, &[word, never_poison]);
        let most = b.constant(unit, index * word_bits);
        let is_used = b.icmp_with(IntPredicate::Ne, word, 0);
        let here = b.sub(most, zeros);
        excess = b.select(is_used, here, excess);
    }

    // Shift those out. If any was set, the lowest bit says so, and the conversion rounds as it
    // would for the whole number.
    let count = b.cast(CastOp::ZExt, excess, ty);
    let high = b.lshr(value, count);
    let restored = b.shl(high, count);
    let is_inexact = b.icmp(IntPredicate::Ne, restored, value);
    let high = b.cast(CastOp::Trunc, high, unit);
    let sticky = b.cast(CastOp::ZExt, is_inexact, unit);
    let high = b.or(high, sticky);
    let unscaled = b.cast(CastOp::UiToFp, high, to);

    // The greatest finite scale is enough to overflow.
    let is_finite = b.icmp_with(IntPredicate::Ult, excess, bias);
    let greatest = b.constant(unit, bias);
    let exponent = b.select(is_finite, excess, greatest);
    let exponent = b.add(exponent, greatest);
    let scale = b.binary_with(BinaryOp::Shl, exponent, fraction_bits);
    let scale = b.cast(CastOp::Trunc, scale, Type::int(bit_width(to)));
    let scale = b.bitcast(scale, to);
    b.fmul(unscaled, scale)
}

/// Converts a small number with one instruction, and shifts a large one's significand into place.
fn float_to_integer(b: &mut Builder<'_>, value: Value, to: Type) -> Value {
    let from = b.ty(value);
    let Format { fraction_bits, bias } = format_of(b.ty(value));
    let bits = b.bitcast(value, Type::int(bit_width(from)));
    let exponent = b.binary_with(BinaryOp::LShr, bits, fraction_bits);
    let exponent = b.binary_with(BinaryOp::And, exponent, 2 * bias + 1);
    let is_small = b.icmp_with(IntPredicate::Ult, exponent, bias + fraction_bits);
    b.return_if(is_small, |b| {
        if from == Type::DOUBLE && to == Type::I64 {
            return Some(whole_part_of_double(b, bits, exponent));
        }
        let word = b.cast(CastOp::FpToSi, value, simpler_int(to));
        Some(b.cast(CastOp::SExt, word, to))
    });

    // From here on the number is an integer: its significand, shifted left.
    let significand = significand(b, bits, fraction_bits);
    let count = b.binary_with(BinaryOp::Sub, exponent, bias + fraction_bits);
    let [significand, count] = [significand, count].map(|value| b.cast(CastOp::ZExt, value, to));
    let magnitude = b.shl(significand, count);
    let is_negative = b.icmp_with(IntPredicate::Slt, bits, 0);
    negate_if(b, is_negative, magnitude)
}

/// The fraction in a float's `bits`, with the hidden bit.
fn significand(b: &mut Builder<'_>, bits: Value, fraction_bits: u64) -> Value {
    let fraction = b.binary_with(BinaryOp::And, bits, (1 << fraction_bits) - 1);
    b.binary_with(BinaryOp::Or, fraction, 1 << fraction_bits)
}

/// Shifts the fraction out of a `double` that has one.
fn whole_part_of_double(b: &mut Builder<'_>, bits: Value, exponent: Value) -> Value {
    let Format { fraction_bits, bias } = format_of(Type::DOUBLE);
    let significand = significand(b, bits, fraction_bits);
    let [point, all] = [bias, 1].map(|more| b.constant(Type::I32, more + fraction_bits));
    let exponent = b.cast(CastOp::Trunc, exponent, Type::I32);
    let count = b.sub(point, exponent);
    let count = b.intrinsic(Intrinsic::UMin, &[count, all]);
    let count = b.cast(CastOp::ZExt, count, Type::I64);
    let magnitude = b.lshr(significand, count);
    let is_negative = b.icmp_with(IntPredicate::Slt, bits, 0);
    negate_if(b, is_negative, magnitude)
}
