//! Integer intrinsics: extremes, overflow, saturation and fixed point.

use num_bigint::BigUint;
use spirv_llc_ir::limits::MAX_INT_BITS;
use spirv_llc_ir::{BinaryOp, CastOp, IntPredicate, Intrinsic, Type, Value};
use spirv_llc_mc_desc::{Opcode, glsl_std, opencl_std};

use super::expander::{Expander, has_native_lanes, lane_bits, with_bits};
use crate::support::error::{Fault, Result};
use crate::target::spirv_op::SpirvBuilder;

/// How an integer's top bit is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    pub(crate) fn pick<T>(self, signed: T, unsigned: T) -> T {
        if self == Self::Signed { signed } else { unsigned }
    }

    fn less(self) -> IntPredicate {
        self.pick(IntPredicate::Slt, IntPredicate::Ult)
    }

    fn shift_right(self) -> BinaryOp {
        self.pick(BinaryOp::AShr, BinaryOp::LShr)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extreme {
    Min,
    Max,
}

impl Extreme {
    pub(super) fn pick<T>(self, min: T, max: T) -> T {
        if self == Self::Min { min } else { max }
    }
}

/// An operation that can overflow.
#[derive(Clone, Copy)]
pub(super) enum Arithmetic {
    Add,
    Sub,
    Mul,
}

/// `ty` with lanes of twice the width.
fn doubled(ty: Type) -> Result<Type> {
    match lane_bits(ty) {
        bits @ ..MAX_INT_BITS => Ok(with_bits(ty, 2 * bits)),
        bits => Err(Fault::limit(format!(
            "the full product or quotient of {bits}-bit integers is too wide"
        ))),
    }
}

impl Expander<'_, '_> {
    /// The least or greatest integer of `bits` bits, as a constant of a type at least as wide.
    pub(super) fn bound(&mut self, extreme: Extreme, sign: Sign, bits: u32, ty: Type) -> Value {
        let power = |exponent: u32| BigUint::from(1u8) << exponent;
        let bound = match (extreme, sign) {
            (Extreme::Min, Sign::Unsigned) => BigUint::ZERO,
            (Extreme::Max, Sign::Unsigned) => power(bits) - 1u8,
            (Extreme::Min, Sign::Signed) => power(lane_bits(ty)) - power(bits - 1),
            (Extreme::Max, Sign::Signed) => power(bits - 1) - 1u8,
        };
        self.big(ty, &bound)
    }

    pub(super) fn is_negative(&mut self, value: Value) -> Value {
        self.icmp_with(IntPredicate::Slt, value, 0)
    }

    pub(super) fn abs(&mut self, value: Value) -> Value {
        if has_native_lanes(self.ty(value)) {
            let inst = if self.is_opencl() { opencl_std::s_abs } else { glsl_std::SAbs };
            return self.lanewise(inst, &[value]);
        }
        let is_negative = self.is_negative(value);
        let negated = self.neg(value);
        self.select(is_negative, negated, value)
    }

    pub(super) fn extreme(
        &mut self,
        extreme: Extreme,
        sign: Sign,
        left: Value,
        right: Value,
    ) -> Value {
        if has_native_lanes(self.ty(left)) {
            let (opencl, glsl) = match (extreme, sign) {
                (Extreme::Min, Sign::Signed) => (opencl_std::s_min, glsl_std::SMin),
                (Extreme::Max, Sign::Signed) => (opencl_std::s_max, glsl_std::SMax),
                (Extreme::Min, Sign::Unsigned) => (opencl_std::u_min, glsl_std::UMin),
                (Extreme::Max, Sign::Unsigned) => (opencl_std::u_max, glsl_std::UMax),
            };
            let inst = if self.is_opencl() { opencl } else { glsl };
            return self.lanewise(inst, &[left, right]);
        }
        let is_less = self.icmp(sign.less(), left, right);
        self.select(is_less, extreme.pick(left, right), extreme.pick(right, left))
    }

    /// The integer of type `ty` that is nearest to `value`.
    pub(super) fn saturate(&mut self, sign: Sign, mut value: Value, ty: Type) -> Value {
        let wide = self.ty(value);
        if lane_bits(wide) > lane_bits(ty) {
            let greatest = self.bound(Extreme::Max, sign, lane_bits(ty), wide);
            value = self.extreme(Extreme::Min, sign, value, greatest);
            if sign == Sign::Signed {
                let least = self.bound(Extreme::Min, sign, lane_bits(ty), wide);
                value = self.extreme(Extreme::Max, sign, value, least);
            }
        }
        self.resized(value, ty, sign == Sign::Signed)
    }

    pub(super) fn three_way(&mut self, sign: Sign, ty: Type, left: Value, right: Value) -> Value {
        let [greater, less] = [(right, left), (left, right)].map(|(low, high)| {
            let holds = self.icmp(sign.less(), low, high);
            self.cast(CastOp::ZExt, holds, ty)
        });
        self.sub(greater, less)
    }

    pub(super) fn with_overflow(
        &mut self,
        op: Arithmetic,
        sign: Sign,
        ty: Type,
        args: &[Value],
    ) -> Result<Value> {
        let pair = match op {
            Arithmetic::Add => self.overflowing_add(sign, args[0], args[1]),
            Arithmetic::Sub => self.overflowing_sub(sign, args[0], args[1]),
            Arithmetic::Mul => self.overflowing_mul(sign, args[0], args[1])?,
        };
        Ok(self.aggregate(ty, &pair))
    }

    fn overflowing_add(&mut self, sign: Sign, left: Value, right: Value) -> [Value; 2] {
        let sum = self.add(left, right);
        [sum, self.moved_the_wrong_way(sign, sum, left, right)]
    }

    fn overflowing_sub(&mut self, sign: Sign, left: Value, right: Value) -> [Value; 2] {
        let difference = self.sub(left, right);
        [difference, self.moved_the_wrong_way(sign, left, difference, right)]
    }

    /// Whether `sum`, which is `start + step` wrapped, lies on the other side of `start` than the
    /// step points to.
    fn moved_the_wrong_way(&mut self, sign: Sign, sum: Value, start: Value, step: Value) -> Value {
        let fell = self.icmp(sign.less(), sum, start);
        if sign == Sign::Unsigned {
            return fell;
        }
        let should_fall = self.is_negative(step);
        self.xor(fell, should_fall)
    }

    fn overflowing_mul(&mut self, sign: Sign, left: Value, right: Value) -> Result<[Value; 2]> {
        let ty = self.ty(left);
        let low = self.mul(left, right);
        let high = self.high_product(sign, left, right)?;
        let extension = match sign {
            Sign::Signed => self.shifted(BinaryOp::AShr, low, lane_bits(ty) - 1),
            Sign::Unsigned => self.zero(ty),
        };
        Ok([low, self.icmp(IntPredicate::Ne, high, extension)])
    }

    /// The upper half of the full product.
    fn high_product(&mut self, sign: Sign, left: Value, right: Value) -> Result<Value> {
        let ty = self.ty(left);
        if has_native_lanes(ty) && self.is_opencl() {
            return Ok(self
                .lanewise(sign.pick(opencl_std::s_mul_hi, opencl_std::u_mul_hi), &[left, right]));
        }
        if lane_bits(ty) >= 32 && self.cx.rules().is_core_int(ty.scalar()) {
            let halves = self.types.structure(&[ty.scalar(); 2]);
            return Ok(self.per_lane([left, right], |e, factors| {
                let product = e.spirv(
                    sign.pick(Opcode::SMulExtended, Opcode::UMulExtended),
                    halves,
                    &factors,
                );
                e.extract_member(product, 1)
            }));
        }
        let wide = doubled(ty)?;
        let [left, right] =
            [left, right].map(|factor| self.resized(factor, wide, sign == Sign::Signed));
        let product = self.mul(left, right);
        let high = self.shifted(BinaryOp::LShr, product, lane_bits(ty));
        Ok(self.cast(CastOp::Trunc, high, ty))
    }

    pub(super) fn saturating_add(&mut self, sign: Sign, left: Value, right: Value) -> Value {
        if self.is_opencl() && has_native_lanes(self.ty(left)) {
            return self
                .lanewise(sign.pick(opencl_std::s_add_sat, opencl_std::u_add_sat), &[left, right]);
        }
        let sum = self.overflowing_add(sign, left, right);
        self.or_bound(sign, Extreme::Max, left, sum)
    }

    pub(super) fn saturating_sub(&mut self, sign: Sign, left: Value, right: Value) -> Value {
        if self.is_opencl() && has_native_lanes(self.ty(left)) {
            return self
                .lanewise(sign.pick(opencl_std::s_sub_sat, opencl_std::u_sub_sat), &[left, right]);
        }
        let difference = self.overflowing_sub(sign, left, right);
        self.or_bound(sign, Extreme::Min, left, difference)
    }

    pub(super) fn saturating_shl(&mut self, sign: Sign, value: Value, count: Value) -> Value {
        let shifted = self.shl(value, count);
        let restored = self.binary(sign.shift_right(), shifted, count);
        let overflowed = self.icmp(IntPredicate::Ne, restored, value);
        self.or_bound(sign, Extreme::Max, value, [shifted, overflowed])
    }

    /// A result, or the bound that it overflowed: `unsigned_bound`, or the one on the side of the
    /// `left` operand.
    fn or_bound(
        &mut self,
        sign: Sign,
        unsigned_bound: Extreme,
        left: Value,
        [result, overflowed]: [Value; 2],
    ) -> Value {
        let ty = self.ty(left);
        let mut bound =
            self.bound(sign.pick(Extreme::Max, unsigned_bound), sign, lane_bits(ty), ty);
        if sign == Sign::Signed {
            let signs = self.shifted(BinaryOp::AShr, left, lane_bits(ty) - 1);
            bound = self.xor(bound, signs);
        }
        self.select(overflowed, bound, result)
    }

    /// Rounds toward negative infinity, as LLVM's own expansion does.
    pub(super) fn fixed_point(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Result<Value> {
        use Intrinsic::*;
        let is_signed = matches!(intrinsic, SMulFix | SMulFixSat | SDivFix | SDivFixSat);
        let sign = if is_signed { Sign::Signed } else { Sign::Unsigned };
        let ty = self.ty(args[0]);
        let scale = self.immediate(args[2]) as u32;
        let wide = doubled(ty)?;
        let [left, right] =
            [args[0], args[1]].map(|operand| self.resized(operand, wide, is_signed));
        let exact = if matches!(intrinsic, SMulFix | UMulFix | SMulFixSat | UMulFixSat) {
            let product = self.mul(left, right);
            self.shifted(sign.shift_right(), product, scale)
        } else {
            let dividend = self.shifted(BinaryOp::Shl, left, scale);
            if is_signed {
                self.floor_divide(dividend, right)
            } else {
                self.binary(BinaryOp::UDiv, dividend, right)
            }
        };
        let saturates = matches!(intrinsic, SMulFixSat | UMulFixSat | SDivFixSat | UDivFixSat);
        Ok(if saturates {
            self.saturate(sign, exact, ty)
        } else {
            self.cast(CastOp::Trunc, exact, ty)
        })
    }

    fn floor_divide(&mut self, dividend: Value, divisor: Value) -> Value {
        let ty = self.ty(dividend);
        let quotient = self.binary(BinaryOp::SDiv, dividend, divisor);
        let multiple = self.mul(quotient, divisor);
        let signs = self.xor(dividend, divisor);
        let is_inexact = self.icmp(IntPredicate::Ne, multiple, dividend);
        let is_negative = self.is_negative(signs);
        let was_rounded_up = self.and(is_inexact, is_negative);
        let excess = self.cast(CastOp::ZExt, was_rounded_up, ty);
        self.sub(quotient, excess)
    }
}
