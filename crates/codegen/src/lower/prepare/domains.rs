//! Gives a shader's maths functions C's results for the arguments that GLSL.std.450 leaves
//! undefined.
//!
//! ```text
//! call float @llvm.log(float %x)    becomes    %x > 0 ? Log(%x) : %x == 0 ? -infinity : NaN
//! ```

use std::f64::consts::PI;

use spirv_llc_ir::FloatPredicate::{Oeq, Oge, Ogt, Ole, Olt, One, Uno};
use spirv_llc_ir::{FloatPredicate, Intrinsic, Value};

use super::expander::Expander;
use super::float_format::Format;
use super::integers::{Extreme, Sign};

/// From here on `tanh` rounds to 1, and the quotient that defines it may overflow.
const TANH_SATURATES: f64 = 10.0;

impl Expander<'_, '_> {
    /// A function of any arguments, given the `instruction` that computes it on GLSL's domain.
    pub(super) fn on_whole_domain(
        &mut self,
        intrinsic: Intrinsic,
        args: &[Value],
        instruction: impl Fn(&mut Self, &[Value]) -> Value,
    ) -> Value {
        let x = args[0];
        match intrinsic {
            Intrinsic::Pow => return self.power(x, args[1], instruction),
            Intrinsic::Ldexp => return self.scale_in_steps(x, args[1], instruction),
            _ => {}
        }
        let result = instruction(self, args);
        match intrinsic {
            Intrinsic::Sqrt => self.on_positive_numbers(x, result, x),
            Intrinsic::Log | Intrinsic::Log2 => {
                let at_zero = self.number_like(x, f64::NEG_INFINITY);
                self.on_positive_numbers(x, result, at_zero)
            }
            Intrinsic::Asin | Intrinsic::Acos => {
                let is_defined = self.compare_magnitude(Ole, x, 1.0);
                self.nan_unless(is_defined, result)
            }
            Intrinsic::Sin | Intrinsic::Cos | Intrinsic::Tan => {
                let is_defined = self.compare_magnitude(Olt, x, f64::INFINITY);
                self.nan_unless(is_defined, result)
            }
            Intrinsic::Tanh => {
                let is_saturated = self.compare_magnitude(Oge, x, TANH_SATURATES);
                let one = self.number_like(x, 1.0);
                let limit = self.copy_sign(one, x);
                self.select(is_saturated, limit, result)
            }
            Intrinsic::Atan2 => self.angle_on_the_axis(x, args[1], result),
            _ => result,
        }
    }

    fn on_positive_numbers(&mut self, x: Value, result: Value, at_zero: Value) -> Value {
        let is_positive = self.compare_with(Ogt, x, 0.0);
        let result = self.nan_unless(is_positive, result);
        let is_zero = self.compare_with(Oeq, x, 0.0);
        let result = self.select(is_zero, at_zero, result);
        let is_infinite = self.compare_with(Oeq, x, f64::INFINITY);
        self.select(is_infinite, x, result)
    }

    /// `atan2` of a zero is 0 or pi by the sign of `x`, even at the origin, and has the sign of
    /// that zero.
    fn angle_on_the_axis(&mut self, y: Value, x: Value, elsewhere: Value) -> Value {
        let pi = self.number_like(x, PI);
        let half_turn = self.copy_sign(pi, y);
        let x_bits = self.bits_of(x);
        let points_left = self.is_negative(x_bits);
        let on_axis = self.select(points_left, half_turn, y);
        let is_on_axis = self.compare_with(Oeq, y, 0.0);
        let angle = self.select(is_on_axis, on_axis, elsewhere);
        let are_numbers = self.fcmp(FloatPredicate::Ord, x, y);
        self.nan_unless(are_numbers, angle)
    }

    /// GLSL's `Pow` takes only a positive base.
    fn power(
        &mut self,
        base: Value,
        exponent: Value,
        pow: impl Fn(&mut Self, &[Value]) -> Value,
    ) -> Value {
        let magnitude = self.fabs(base);
        let power = pow(self, &[magnitude, exponent]);
        let power = self.power_at_the_limits(magnitude, exponent, power);

        // A negative base keeps its sign under an odd exponent, and a finite one has no power for a
        // fraction.
        let half = self.number_like(base, 0.5);
        let halved = self.fmul(exponent, half);
        let is_fraction = self.has_fraction(exponent);
        let is_not_even = self.has_fraction(halved);
        let is_whole = self.not(is_fraction);
        let is_odd = self.and(is_whole, is_not_even);
        let signed = self.copy_sign(power, base);
        let power = self.select(is_odd, signed, power);
        let is_negative = self.compare_with(Olt, base, 0.0);
        let is_finite = self.compare_with(Olt, magnitude, f64::INFINITY);
        let is_root_of_negative = self.and(is_negative, is_fraction);
        let is_complex = self.and(is_root_of_negative, is_finite);
        let has_nan = self.fcmp(Uno, base, exponent);
        let is_nan = self.or(is_complex, has_nan);
        let nan = self.nan_like(base);
        let power = self.select(is_nan, nan, power);

        // These two hold even of a NaN.
        let base_is_one = self.compare_with(Oeq, base, 1.0);
        let exponent_is_zero = self.compare_with(Oeq, exponent, 0.0);
        let is_one = self.or(base_is_one, exponent_is_zero);
        let one = self.number_like(base, 1.0);
        self.select(is_one, one, power)
    }

    /// Corrects the `power` of a magnitude that is 0, 1 or infinite, or to an infinite exponent.
    fn power_at_the_limits(&mut self, magnitude: Value, exponent: Value, power: Value) -> Value {
        let is_large = self.compare_with(Ogt, magnitude, 1.0);
        let is_raised = self.compare_with(Ogt, exponent, 0.0);
        let vanishes = self.xor(is_large, is_raised);
        let zero = self.number_like(power, 0.0);
        let infinity = self.number_like(power, f64::INFINITY);
        let limit = self.select(vanishes, zero, infinity);

        let is_zero = self.fcmp(Oeq, magnitude, zero);
        let is_infinite = self.fcmp(Oeq, magnitude, infinity);
        let has_extreme_base = self.or(is_zero, is_infinite);
        let has_extreme_exponent = self.compare_magnitude(Oeq, exponent, f64::INFINITY);
        let is_at_limit = self.or(has_extreme_base, has_extreme_exponent);
        let power = self.select(is_at_limit, limit, power);
        let is_one = self.compare_with(Oeq, magnitude, 1.0);
        self.select(is_one, magnitude, power)
    }

    /// GLSL's `Ldexp` takes no exponent or result out of range, so multiply by powers of two that
    /// are in it. Three of them span every float. The partial one comes first, so that a subnormal
    /// result is rounded only once.
    fn scale_in_steps(
        &mut self,
        x: Value,
        exponent: Value,
        ldexp: impl Fn(&mut Self, &[Value]) -> Value,
    ) -> Value {
        let exponent_type = self.ty(exponent);
        let bias = Format::of(self.ty(x)).bias().cast_signed();
        let least = self.signed(exponent_type, 1 - bias);
        let greatest = self.signed(exponent_type, bias);
        let mut rest = exponent;
        let steps: [Value; 3] = std::array::from_fn(|_| {
            let raised = self.extreme(Extreme::Max, Sign::Signed, rest, least);
            let step = self.extreme(Extreme::Min, Sign::Signed, raised, greatest);
            rest = self.sub(rest, step);
            step
        });
        let one = self.number_like(x, 1.0);
        steps.into_iter().rev().fold(x, |scaled, step| {
            let factor = ldexp(self, &[one, step]);
            self.fmul(scaled, factor)
        })
    }

    fn has_fraction(&mut self, value: Value) -> Value {
        let whole = self.round(Intrinsic::Trunc, value);
        self.fcmp(One, whole, value)
    }

    fn nan_unless(&mut self, condition: Value, value: Value) -> Value {
        let nan = self.nan_like(value);
        self.select(condition, value, nan)
    }

    fn compare_magnitude(&mut self, predicate: FloatPredicate, value: Value, number: f64) -> Value {
        let magnitude = self.fabs(value);
        self.compare_with(predicate, magnitude, number)
    }

    fn compare_with(&mut self, predicate: FloatPredicate, value: Value, number: f64) -> Value {
        let number = self.number_like(value, number);
        self.fcmp(predicate, value, number)
    }

    /// A constant of the type of `value`.
    fn number_like(&mut self, value: Value, number: f64) -> Value {
        let ty = self.ty(value);
        if number == 0.0 { self.zero(ty) } else { self.float(ty, number) }
    }

    fn nan_like(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        self.constant(ty, Format::of(ty).quiet_nan())
    }
}
