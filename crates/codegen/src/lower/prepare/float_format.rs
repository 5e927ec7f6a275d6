//! The encodings of floats, and the code that takes one apart into integers and puts it together
//! again.

use spirv_llc_ir::{BinaryOp, CastOp, FloatKind, IntPredicate, Type, Value};

use super::expander::{Expander, lane_bits};
use super::integers::{Extreme, Sign};

/// The layout of a binary float of up to 64 bits.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub(crate) bits: u32,
    pub(crate) fraction_bits: u32,
}

impl Format {
    pub(crate) fn of(ty: Type) -> Self {
        let fraction_bits = match ty.float_kind() {
            Some(FloatKind::BFloat) => 7,
            Some(FloatKind::Half) => 10,
            Some(FloatKind::Float) => 23,
            _ => 52,
        };
        Self { bits: lane_bits(ty), fraction_bits }
    }

    pub(crate) fn sign(self) -> u64 {
        1 << (self.bits - 1)
    }

    pub(crate) fn least_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    pub(crate) fn infinity(self) -> u64 {
        self.sign() - self.least_normal()
    }

    pub(crate) fn quiet_nan(self) -> u64 {
        self.infinity() | self.least_normal() >> 1
    }

    pub(crate) fn exponent_bits(self) -> u32 {
        self.bits - 1 - self.fraction_bits
    }

    pub(crate) fn bias(self) -> u64 {
        self.infinity() >> (self.fraction_bits + 1)
    }

    /// The encoding nearest to a number that is at least as large as the least normal one.
    pub(crate) fn encode(self, number: f64) -> u64 {
        let double = Self::of(Type::DOUBLE);
        let rebiased =
            number.abs().to_bits() - ((double.bias() - self.bias()) << double.fraction_bits);
        let dropped = double.fraction_bits - self.fraction_bits;
        let magnitude = ((rebiased + (1 << dropped >> 1)) >> dropped).min(self.infinity());
        if number < 0.0 { magnitude | self.sign() } else { magnitude }
    }
}

/// A float's encoding, as two integers of its width.
#[derive(Clone, Copy)]
pub(super) struct Encoding {
    /// All but the sign bit. These integers are ordered as the floats' magnitudes are.
    pub(super) magnitude: Value,
    /// The sign bit alone, in its place.
    pub(super) sign: Value,
}

/// The scalar `significand * 2^(exponent - bias - fraction_bits)`.
#[derive(Clone, Copy)]
pub(super) struct Scaled {
    /// An unsigned integer, at least as wide as the float.
    pub(super) significand: Value,
    /// A signed `i32`.
    pub(super) exponent: Value,
}

impl Expander<'_, '_> {
    pub(super) fn magnitude_and_sign(&mut self, value: Value) -> Encoding {
        let sign_bit = Format::of(self.ty(value)).sign();
        let bits = self.bits_of(value);
        let magnitude = self.binary_with(BinaryOp::And, bits, !sign_bit);
        Encoding { magnitude, sign: self.xor(bits, magnitude) }
    }

    /// The number that a finite magnitude encodes.
    pub(super) fn decode(&mut self, format: Format, magnitude: Value) -> Scaled {
        let field = self.shifted(BinaryOp::LShr, magnitude, format.fraction_bits);
        let field = self.zext_or_trunc(field, Type::I32);
        // A subnormal number has the scale of the least normal one, and no leading bit.
        let least = self.i32(1);
        let exponent = self.extreme(Extreme::Max, Sign::Unsigned, field, least);
        let base = self.exponent_base(format, exponent, self.ty(magnitude));
        Scaled { significand: self.sub(magnitude, base), exponent }
    }

    /// The magnitude of a number that has no more bits than the format, and an exponent in its
    /// range.
    pub(super) fn encode_exactly(&mut self, format: Format, number: Scaled) -> Value {
        let zeros = self.zeros_above(number.significand);
        let to_normal = self.binary_with(BinaryOp::Sub, zeros, format.exponent_bits().into());
        let to_subnormal = self.binary_with(BinaryOp::Sub, number.exponent, 1);
        let shift = self.extreme(Extreme::Min, Sign::Unsigned, to_normal, to_subnormal);
        let normal = self.raise_significand(number, shift);
        self.join(format, normal)
    }

    /// The magnitude nearest to a number, ties to even. Its significand is at least twice as wide
    /// as the format.
    pub(super) fn encode_rounding(&mut self, format: Format, number: Scaled) -> Value {
        let ty = self.ty(number.significand);
        let dropped_bits = lane_bits(ty) - 1 - format.fraction_bits;
        // A zero is counted as a one, since a shift by the whole width is undefined.
        let nonzero = self.binary_with(BinaryOp::Or, number.significand, 1);
        let zeros = self.zeros_above(nonzero);
        let normal = self.raise_significand(number, zeros);

        // Bring the exponent into the format's range: a subnormal result has fewer bits, and a huge
        // one is infinite.
        let wanted = self.binary_with(BinaryOp::Add, normal.exponent, dropped_bits.into());
        let least = self.i32(1);
        let exponent = self.extreme(Extreme::Max, Sign::Signed, wanted, least);
        let shortfall = self.sub(exponent, wanted);
        let unrounded = self.shift_right_sticky(normal.significand, shortfall);
        let infinite = self.constant(Type::I32, format.infinity() >> format.fraction_bits);
        let exponent = self.extreme(Extreme::Min, Sign::Signed, exponent, infinite);

        let kept = self.shifted(BinaryOp::LShr, unrounded, dropped_bits);
        let dropped = self.shifted(BinaryOp::Shl, unrounded, lane_bits(ty) - dropped_bits);
        let is_odd = self.binary_with(BinaryOp::And, kept, 1);
        let tie_broken = self.or(dropped, is_odd);
        let halfway = self.bound(Extreme::Min, Sign::Signed, lane_bits(ty), ty);
        let rounds_up = self.icmp(IntPredicate::Ugt, tie_broken, halfway);
        let increment = self.cast(CastOp::ZExt, rounds_up, ty);
        let rounded = self.add(kept, increment);

        let significand = self.zext_or_trunc(rounded, Type::int(format.bits));
        let magnitude = self.join(format, Scaled { significand, exponent });
        let infinity = self.constant(Type::int(format.bits), format.infinity());
        self.extreme(Extreme::Min, Sign::Unsigned, magnitude, infinity)
    }

    /// The same number, with its significand shifted left.
    pub(super) fn raise_significand(&mut self, number: Scaled, count: Value) -> Scaled {
        let significand = self.shifted_by(BinaryOp::Shl, number.significand, count);
        Scaled { significand, exponent: self.sub(number.exponent, count) }
    }

    /// A shift by any count. The lowest bit is set if any one was lost, which is all that rounding
    /// needs to know.
    pub(super) fn shift_right_sticky(&mut self, value: Value, count: Value) -> Value {
        let ty = self.ty(value);
        let most = self.i32(lane_bits(ty) - 1);
        let count = self.extreme(Extreme::Min, Sign::Unsigned, count, most);
        let shifted = self.shifted_by(BinaryOp::LShr, value, count);
        let restored = self.shifted_by(BinaryOp::Shl, shifted, count);
        let is_inexact = self.icmp(IntPredicate::Ne, restored, value);
        let sticky = self.cast(CastOp::ZExt, is_inexact, ty);
        self.or(shifted, sticky)
    }

    /// The leading zeros of a scalar, as an `i32`.
    pub(super) fn zeros_above(&mut self, value: Value) -> Value {
        let zeros = self.leading_zeros(value);
        self.zext_or_trunc(zeros, Type::I32)
    }

    /// The magnitude of a number whose significand is in place. Its leading bit carries into the
    /// exponent field.
    fn join(&mut self, format: Format, number: Scaled) -> Value {
        let base = self.exponent_base(format, number.exponent, self.ty(number.significand));
        let magnitude = self.add(base, number.significand);
        let is_zero = self.icmp_with(IntPredicate::Eq, number.significand, 0);
        self.select(is_zero, number.significand, magnitude)
    }

    /// What a magnitude of this exponent has beyond its significand.
    fn exponent_base(&mut self, format: Format, exponent: Value, ty: Type) -> Value {
        let field = self.binary_with(BinaryOp::Sub, exponent, 1);
        let field = self.zext_or_trunc(field, ty);
        self.shifted(BinaryOp::Shl, field, format.fraction_bits)
    }
}

#[cfg(test)]
mod tests {
    use super::{Format, Type};

    #[test]
    fn constants_are_encoded_in_every_format() {
        let encode = |ty, number| Format::of(ty).encode(number);
        assert_eq!(encode(Type::HALF, -1.0), 0xBC00);
        assert_eq!(encode(Type::HALF, 65536.0), 0x7C00);
        assert_eq!(encode(Type::BFLOAT, 0.5), 0x3F00);
        assert_eq!(
            encode(Type::FLOAT, std::f64::consts::PI),
            std::f32::consts::PI.to_bits().into()
        );
        assert_eq!(encode(Type::FLOAT, f64::INFINITY), f32::INFINITY.to_bits().into());
        assert_eq!(encode(Type::DOUBLE, 0.1), 0.1f64.to_bits());
    }
}
