//! Float intrinsics that the extended instruction sets compute, alone or with a little help.

use std::f64::consts::{LOG2_10, LOG10_2, PI};

use smallvec::SmallVec;
use spirv_llc_ir::{
    BinaryOp, CastOp, Flags, FloatKind, FloatPredicate, FlowBuilder, IntPredicate, Intrinsic, Type,
    Value,
};
use spirv_llc_mc_desc::{ExtInst, glsl_std as glsl, opencl_std as opencl};

use super::expander::{Expander, lane_bits};
use super::integers::{Extreme, Sign};
use crate::support::error::{Fault, Result};
use crate::support::options::Contraction;

/// The instructions of OpenCL.std and GLSL.std.450 for a function that GLSL has only in 16 and 32
/// bits.
fn transcendental(intrinsic: Intrinsic) -> Option<(ExtInst, ExtInst)> {
    Some(match intrinsic {
        Intrinsic::Pow => (opencl::pow, glsl::Pow),
        Intrinsic::Sin => (opencl::sin, glsl::Sin),
        Intrinsic::Cos => (opencl::cos, glsl::Cos),
        Intrinsic::Tan => (opencl::tan, glsl::Tan),
        Intrinsic::Asin => (opencl::asin, glsl::Asin),
        Intrinsic::Acos => (opencl::acos, glsl::Acos),
        Intrinsic::Atan => (opencl::atan, glsl::Atan),
        Intrinsic::Atan2 => (opencl::atan2, glsl::Atan2),
        Intrinsic::Sinh => (opencl::sinh, glsl::Sinh),
        Intrinsic::Cosh => (opencl::cosh, glsl::Cosh),
        Intrinsic::Tanh => (opencl::tanh, glsl::Tanh),
        Intrinsic::Exp => (opencl::exp, glsl::Exp),
        Intrinsic::Exp2 => (opencl::exp2, glsl::Exp2),
        Intrinsic::Log => (opencl::log, glsl::Log),
        Intrinsic::Log2 => (opencl::log2, glsl::Log2),
        _ => return None,
    })
}

impl Expander<'_, '_> {
    /// The target's instruction of a pair. Neither set takes `bfloat`, which is computed as
    /// `float`.
    pub(super) fn math(&mut self, (opencl, glsl): (ExtInst, ExtInst), args: &[Value]) -> Value {
        let inst = if self.is_opencl() { opencl } else { glsl };
        let ty = self.ty(args[0]);
        if ty.float_kind() != Some(FloatKind::BFloat) {
            return self.lanewise(inst, args);
        }
        let wide = ty.with_scalar(Type::FLOAT);
        let widen = |&arg: &Value| {
            if self.ty(arg) == ty { self.cast(CastOp::FpExt, arg, wide) } else { arg }
        };
        let args: SmallVec<[Value; 3]> = args.iter().map(widen).collect();
        let result = self.lanewise(inst, &args);
        self.cast(CastOp::FpTrunc, result, ty)
    }

    fn opencl_math(&mut self, inst: ExtInst, args: &[Value]) -> Value {
        self.math((inst, inst), args)
    }

    /// The instruction of a pair that computes `intrinsic`. Unless it may be approximate, it takes
    /// every argument.
    fn function(
        &mut self,
        intrinsic: Intrinsic,
        insts: (ExtInst, ExtInst),
        args: &[Value],
    ) -> Value {
        if self.is_opencl() || self.may_assume(Flags::AFN) {
            return self.math(insts, args);
        }
        self.on_whole_domain(intrinsic, args, |e, args| e.math(insts, args))
    }

    fn scaled(&mut self, value: Value, factor: f64) -> Value {
        let factor = self.float(self.ty(value), factor);
        self.relaxed(BinaryOp::FMul, value, factor)
    }

    /// Roots, powers, logarithms and trigonometry.
    pub(super) fn elementary(
        &mut self,
        intrinsic: Intrinsic,
        ty: Type,
        args: &[Value],
    ) -> Result<Value> {
        let x = args[0];
        let is_opencl = self.is_opencl();
        Ok(match intrinsic {
            Intrinsic::Sqrt => self.function(intrinsic, (opencl::sqrt, glsl::Sqrt), args),
            Intrinsic::Powi => self.integer_power(x, args[1])?,
            Intrinsic::Ldexp => {
                let exponent = self.splat(args[1], ty);
                let exponent = self.saturate(Sign::Signed, exponent, ty.with_scalar(Type::I32));
                self.function(intrinsic, (opencl::ldexp, glsl::Ldexp), &[x, exponent])
            }
            _ if !is_opencl && lane_bits(self.ty(x)) == 64 => {
                return Err(Fault::unsupported(format!(
                    "a shader has no `llvm.{intrinsic}` of `double`"
                ))
                .help("GLSL.std.450 has this function only for `half` and `float`"));
            }
            Intrinsic::Exp10 if is_opencl => self.opencl_math(opencl::exp10, args),
            Intrinsic::Exp10 => {
                let exponent = self.scaled(x, LOG2_10);
                self.math((opencl::exp2, glsl::Exp2), &[exponent])
            }
            Intrinsic::Log10 if is_opencl => self.opencl_math(opencl::log10, args),
            Intrinsic::Log10 => {
                let logarithm = self.function(Intrinsic::Log2, (opencl::log2, glsl::Log2), args);
                self.scaled(logarithm, LOG10_2)
            }
            Intrinsic::SinCosPi if is_opencl => {
                let pair = [opencl::sinpi, opencl::cospi].map(|inst| self.opencl_math(inst, args));
                self.aggregate(ty, &pair)
            }
            Intrinsic::SinCos | Intrinsic::SinCosPi => {
                let angle = if intrinsic == Intrinsic::SinCos { x } else { self.scaled(x, PI) };
                let sine = self.function(Intrinsic::Sin, (opencl::sin, glsl::Sin), &[angle]);
                let cosine = self.function(Intrinsic::Cos, (opencl::cos, glsl::Cos), &[angle]);
                self.aggregate(ty, &[sine, cosine])
            }
            _ => {
                let insts =
                    transcendental(intrinsic).expect("the caller passes only elementary functions");
                self.function(intrinsic, insts, args)
            }
        })
    }

    fn integer_power(&mut self, base: Value, exponent: Value) -> Result<Value> {
        let ty = self.ty(base);
        let exponent_type = self.ty(exponent);
        if self.is_opencl() && lane_bits(exponent_type) <= 32 {
            let exponent = self.sext_or_trunc(exponent, exponent_type.with_scalar(Type::I32));
            let exponent = self.splat(exponent, ty);
            return Ok(self.opencl_math(opencl::pown, &[base, exponent]));
        }
        if exponent_type.is_vector() {
            return Err(Fault::unsupported(
                "`llvm.powi` with a vector of exponents is not supported here",
            ));
        }
        // GLSL's Pow is undefined for a negative base, so square and multiply.
        if let Some(exponent) = self.body.dfg.as_signed(exponent) {
            return Ok(self.constant_power(base, exponent));
        }
        self.call_helper(
            "powi",
            &[ty, exponent_type],
            ty,
            [base, exponent],
            |e, [base, exponent]| {
                let one = e.float(ty, 1.0);
                let magnitude = e.abs(exponent);
                let [power, ..] = e.repeat([one, base, magnitude], |e, [power, square, rest]| {
                    let is_odd = e.cast(CastOp::Trunc, rest, Type::I1);
                    let product = e.fmul(power, square);
                    let rest = e.binary_with(BinaryOp::UDiv, rest, 2);
                    let next = [e.select(is_odd, product, power), e.fmul(square, square), rest];
                    (next, e.icmp_with(IntPredicate::Eq, rest, 0))
                });
                let is_negative = e.is_negative(exponent);
                let reciprocal = e.fdiv(one, power);
                Some(e.select(is_negative, reciprocal, power))
            },
        )
    }

    fn constant_power(&mut self, base: Value, exponent: i64) -> Value {
        let magnitude = exponent.unsigned_abs();
        let mut square = base;
        let mut power = None;
        for bit in 0..u64::BITS - magnitude.leading_zeros() {
            if bit > 0 {
                square = self.relaxed(BinaryOp::FMul, square, square);
            }
            if magnitude >> bit & 1 == 1 {
                power =
                    Some(power.map_or(square, |power| self.relaxed(BinaryOp::FMul, power, square)));
            }
        }
        let one = self.float(self.ty(base), 1.0);
        match power {
            Some(power) if exponent < 0 => self.relaxed(BinaryOp::FDiv, one, power),
            power => power.unwrap_or(one),
        }
    }

    /// Fused or not, as the device prefers.
    pub(super) fn multiply_add(&mut self, args: &[Value]) -> Value {
        if self.cx.options.contraction != Contraction::Forbidden
            && self.ty(args[0]).float_kind() != Some(FloatKind::BFloat)
        {
            return self.math((opencl::mad, glsl::Fma), args);
        }
        let product = self.relaxed(BinaryOp::FMul, args[0], args[1]);
        self.relaxed(BinaryOp::FAdd, product, args[2])
    }

    pub(super) fn fabs(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        if ty.float_kind() != Some(FloatKind::BFloat) {
            return self.math((opencl::fabs, glsl::FAbs), &[value]);
        }
        let positive = self.zero(ty);
        self.copy_sign_bit(value, positive)
    }

    pub(super) fn copy_sign(&mut self, magnitude: Value, sign: Value) -> Value {
        if self.is_opencl() && self.ty(sign).float_kind() != Some(FloatKind::BFloat) {
            return self.opencl_math(opencl::copysign, &[magnitude, sign]);
        }
        self.copy_sign_bit(magnitude, sign)
    }

    pub(super) fn canonicalize(&mut self, value: Value) -> Value {
        let one = self.float(self.ty(value), 1.0);
        self.fmul(value, one)
    }

    /// To a whole number, in the direction that one of the rounding intrinsics names.
    pub(super) fn round(&mut self, intrinsic: Intrinsic, value: Value) -> Value {
        // On a host with AVX2, lavapipe's `Trunc` and `RoundEven` of `double` are wrong.
        let has_only_floor_and_ceil = !self.is_opencl()
            && self.cx.target.has_opencl_source()
            && self.ty(value).scalar() == Type::DOUBLE;
        let insts = match intrinsic {
            Intrinsic::Floor => (opencl::floor, glsl::Floor),
            Intrinsic::Ceil => (opencl::ceil, glsl::Ceil),
            Intrinsic::Trunc if has_only_floor_and_ceil => return self.round_inwards(value),
            Intrinsic::Trunc => (opencl::trunc, glsl::Trunc),
            Intrinsic::Round if self.is_opencl() => {
                return self.opencl_math(opencl::round, &[value]);
            }
            Intrinsic::Round => return self.round_half_away(value),
            _ if has_only_floor_and_ceil => return self.round_half_to_even(value),
            _ => (opencl::rint, glsl::RoundEven),
        };
        self.math(insts, &[value])
    }

    fn round_inwards(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let zero = self.zero(ty);
        let is_negative = self.fcmp(FloatPredicate::Olt, value, zero);
        let above = self.round(Intrinsic::Ceil, value);
        let below = self.round(Intrinsic::Floor, value);
        self.select(is_negative, above, below)
    }

    /// Chooses between the two neighbours, which also have the right sign when they are zero.
    fn round_half_to_even(&mut self, value: Value) -> Value {
        let half = self.float(self.ty(value), 0.5);
        let below = self.round(Intrinsic::Floor, value);
        let above = self.round(Intrinsic::Ceil, value);
        let halved = self.fmul(below, half);
        let whole_half = self.round(Intrinsic::Floor, halved);
        let is_below_odd = self.fcmp(FloatPredicate::One, halved, whole_half);
        // This sum is exact wherever the neighbours differ.
        let middle = self.fadd(below, half);
        let is_past_middle = self.fcmp(FloatPredicate::Ogt, value, middle);
        let reaches_middle = self.fcmp(FloatPredicate::Oge, value, middle);
        let goes_up = self.select(is_below_odd, reaches_middle, is_past_middle);
        self.select(goes_up, above, below)
    }

    /// GLSL's Round may take a tie either way.
    fn round_half_away(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let half = self.float(ty, 0.5);
        let one = self.float(ty, 1.0);
        let magnitude = self.fabs(value);
        let whole = self.round(Intrinsic::Trunc, magnitude);
        let fraction = self.fsub(magnitude, whole);
        let next = self.fadd(whole, one);
        let goes_up = self.fcmp(FloatPredicate::Oge, fraction, half);
        let rounded = self.select(goes_up, next, whole);
        self.copy_sign(rounded, value)
    }

    pub(super) fn round_to_int(&mut self, rounding: Intrinsic, ty: Type, value: Value) -> Value {
        let whole = self.round(rounding, value);
        self.cast(CastOp::FpToSi, whole, ty)
    }

    pub(super) fn modf(&mut self, pair: Type, value: Value) -> Value {
        let ty = self.ty(value);
        let zero = self.zero(ty);
        let whole = self.round(Intrinsic::Trunc, value);
        // An infinity is whole, and subtracting it from itself would give NaN.
        let is_whole = self.fcmp(FloatPredicate::Oeq, value, whole);
        let difference = self.fsub(value, whole);
        let fraction = self.select(is_whole, zero, difference);
        let fraction = self.copy_sign(fraction, value);
        self.aggregate(pair, &[fraction, whole])
    }

    /// One of the six minimum and maximum intrinsics, which differ over NaNs and zeros.
    pub(super) fn float_extreme(
        &mut self,
        intrinsic: Intrinsic,
        left: Value,
        right: Value,
    ) -> Value {
        use Intrinsic::*;
        let extreme = if matches!(intrinsic, MinNum | Minimum | MinimumNum) {
            Extreme::Min
        } else {
            Extreme::Max
        };
        if matches!(intrinsic, MinNum | MaxNum) || self.may_assume(Flags::NNAN | Flags::NSZ) {
            return self.math(
                extreme.pick((opencl::fmin, glsl::NMin), (opencl::fmax, glsl::NMax)),
                &[left, right],
            );
        }
        // The comparison fails on a NaN, which picks `right`: pick `left` instead if it is the NaN
        // that should spread, or if `right` is the NaN that should not.
        let mut takes_left =
            self.fcmp(extreme.pick(FloatPredicate::Olt, FloatPredicate::Ogt), left, right);
        if !self.may_assume(Flags::NNAN) {
            let suspect = if matches!(intrinsic, Minimum | Maximum) { left } else { right };
            let is_nan = self.fcmp(FloatPredicate::Une, suspect, suspect);
            takes_left = self.or(takes_left, is_nan);
        }
        let picked = self.select(takes_left, left, right);
        if self.may_assume(Flags::NSZ) {
            return picked;
        }
        // Equal numbers differ at most in the sign of a zero.
        let ty = self.ty(left);
        let left_bits = self.bits_of(left);
        let right_bits = self.bits_of(right);
        let merged = self.binary(extreme.pick(BinaryOp::Or, BinaryOp::And), left_bits, right_bits);
        let is_tie = self.fcmp(FloatPredicate::Oeq, left, right);
        let merged = self.bitcast(merged, ty);
        self.select(is_tie, merged, picked)
    }
}
