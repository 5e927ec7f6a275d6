//! The operations on wide integers that become helper functions. Each is written on the wide type
//! itself, with operations that are split inline, so its code grows about as the width does.

use spirv_llc_ir::{
    BinaryOp, Builder, CastOp, FloatKind, FlowBuilder, IntPredicate, Intrinsic, Op, Type, Value,
};

use super::Legalizer;
use super::parts::{bit_width, word_count};
use crate::lower::helpers::OWN_PREFIX;
use crate::support::error::Result;
use crate::target::rules::WORD_BITS;

impl Legalizer<'_, '_> {
    fn call_helper(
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
        self.call_helper(&format!("mul_{ty:?}"), ty, &[left, right], |b, params| {
            let start = [b.zero(ty), params[0], params[1]];
            let [product, ..] =
                b.repeat_times(word_count(ty) as u32, start, |b, [product, left, right]| {
                    let word = b.cast(CastOp::Trunc, right, Type::I64);
                    let word = b.cast(CastOp::ZExt, word, ty);
                    let row = b.mul(left, word);
                    let left = b.binary_with(BinaryOp::Shl, left, WORD_BITS.into());
                    [
                        b.add(product, row),
                        left,
                        b.binary_with(BinaryOp::LShr, right, WORD_BITS.into()),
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
        self.call_helper(&format!("{op}_{ty:?}"), ty, &[left, right], |b, params| {
            let left = params[0];
            let right = params[1];
            if matches!(op, BinaryOp::UDiv | BinaryOp::URem) {
                return divide(b, op, left, right);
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
            } else {
                unsigned_to_float(b, params[0], to)
            }
        })
    }

    /// Serves both signs: they agree wherever either is defined.
    pub(super) fn float_to_wide(&mut self, value: Value, to: Type) -> Result<Value> {
        let from = if self.b.ty(value) == Type::DOUBLE { Type::DOUBLE } else { Type::FLOAT };
        let value = self.b.cast(CastOp::FpExt, value, from);
        self.call_helper(
            &format!("fptosi_{to:?}_f{}", bit_width(from)),
            to,
            &[value],
            |b, params| float_to_integer(b, params[0], to),
        )
    }
}

/// `udiv` or `urem`: one instruction if both operands fit in a word, and else a bit at a time.
fn divide(b: &mut Builder<'_>, op: BinaryOp, dividend: Value, divisor: Value) -> Value {
    let ty = b.ty(dividend);
    let either = b.or(dividend, divisor);
    let fit = b.icmp_with(IntPredicate::Ule, either, u64::MAX);
    b.return_if(fit, |b| {
        let [left, right] =
            [dividend, divisor].map(|value| b.cast(CastOp::Trunc, value, Type::I64));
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

/// Converts the highest 64 bits, with their lowest set if any below are, and scales the result
/// exactly.
fn unsigned_to_float(b: &mut Builder<'_>, value: Value, to: Type) -> Value {
    let ty = b.ty(value);
    let Format { fraction_bits, bias } = format_of(to);
    let word_bits = u64::from(WORD_BITS);
    // How many bits lie below the highest 64.
    let mut excess = b.zero(Type::I64);
    let mut rest = value;
    let never_poison = b.zero(Type::I1);
    for index in 1..word_count(ty) as u64 {
        rest = b.binary_with(BinaryOp::LShr, rest, word_bits);
        let word = b.cast(CastOp::Trunc, rest, Type::I64);
        let zeros = b.intrinsic(Intrinsic::Ctlz, &[word, never_poison]);
        let most = b.constant(Type::I64, index * word_bits);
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
    let high = b.cast(CastOp::Trunc, high, Type::I64);
    let sticky = b.cast(CastOp::ZExt, is_inexact, Type::I64);
    let high = b.or(high, sticky);
    let unscaled = b.cast(CastOp::UiToFp, high, to);

    // The greatest finite scale is enough to overflow.
    let is_finite = b.icmp_with(IntPredicate::Ult, excess, bias);
    let greatest = b.constant(Type::I64, bias);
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
        let word = b.cast(CastOp::FpToSi, value, Type::I64);
        Some(b.cast(CastOp::SExt, word, to))
    });

    // From here on the number is an integer: its significand, with the hidden bit, shifted left.
    let fraction = b.binary_with(BinaryOp::And, bits, (1 << fraction_bits) - 1);
    let significand = b.binary_with(BinaryOp::Or, fraction, 1 << fraction_bits);
    let count = b.binary_with(BinaryOp::Sub, exponent, bias + fraction_bits);
    let [significand, count] = [significand, count].map(|value| b.cast(CastOp::ZExt, value, to));
    let magnitude = b.shl(significand, count);
    let is_negative = b.icmp_with(IntPredicate::Slt, bits, 0);
    negate_if(b, is_negative, magnitude)
}
