//! Float intrinsics that work on the encoding: signs, classes, exponents, and conversions that
//! round or saturate.

use spirv_llc_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Op, Type, Value};
use spirv_llc_mc_desc::{Decoration, FPRoundingMode};

use super::expander::{Expander, has_native_lanes, lane_bits, with_bits};
use super::float_format::Format;
use super::integers::{Extreme, Sign};
use crate::support::error::{Fault, Result};
use crate::target::spirv_op::SpirvBuilder;

/// The bits of `llvm.is.fpclass`'s mask for a positive and a negative number of each class, in
/// order of encoding: zero, subnormal, normal, infinite, signalling NaN, quiet NaN.
const CLASS_BITS: [[u32; 2]; 6] = [[6, 5], [7, 4], [8, 3], [9, 2], [0, 0], [1, 1]];

/// How a conversion rounds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rounding {
    NearestEven,
    NearestAway,
    Directed(FPRoundingMode),
}

impl Rounding {
    /// A device's rounding mode never changes, so the dynamic one is the default.
    pub(super) fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "round.tonearest" | "round.dynamic" => Self::NearestEven,
            "round.tonearestaway" => Self::NearestAway,
            "round.towardzero" => Self::Directed(FPRoundingMode::RTZ),
            "round.upward" => Self::Directed(FPRoundingMode::RTP),
            "round.downward" => Self::Directed(FPRoundingMode::RTN),
            _ => return None,
        })
    }
}

impl Expander<'_, '_> {
    /// A float constant, neither zero nor subnormal. It is infinite if the type has no room.
    pub(super) fn float(&mut self, ty: Type, number: f64) -> Value {
        self.constant(ty, Format::of(ty).encode(number))
    }

    pub(super) fn bits_of(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        self.bitcast(value, with_bits(ty, lane_bits(ty)))
    }

    pub(super) fn copy_sign_bit(&mut self, magnitude: Value, sign: Value) -> Value {
        let ty = self.ty(magnitude);
        let sign_bit = Format::of(ty).sign();
        let [magnitude, sign] = [(magnitude, !sign_bit), (sign, sign_bit)].map(|(value, mask)| {
            let bits = self.bits_of(value);
            self.binary_with(BinaryOp::And, bits, mask)
        });
        let joined = self.or(magnitude, sign);
        self.bitcast(joined, ty)
    }

    /// Each class is a range of encodings, so each run of neighbouring classes costs one
    /// comparison.
    pub(super) fn is_in_class(&mut self, value: Value, mask: Value) -> Value {
        let ty = self.ty(value);
        let mask = self.immediate(mask);
        let format = Format::of(ty);
        let infinity = format.infinity();
        let quiet_bit = format.least_normal() >> 1;

        // Where each class starts, as a magnitude, and where the last one ends.
        let starts = [
            0,
            1,
            format.least_normal(),
            infinity,
            infinity + 1,
            infinity | quiet_bit,
            format.sign(),
        ];
        let wanted = CLASS_BITS.map(|signs| signs.map(|bit| mask >> bit & 1 != 0));

        // Test the classes that are wanted with both signs, then only as positive, then only as
        // negative.
        let bits = self.bits_of(value);
        let mut result = None;
        for signs in [[true, true], [true, false], [false, true]] {
            if !wanted.contains(&signs) {
                continue;
            }
            let tested = if signs == [true; 2] {
                self.binary_with(BinaryOp::And, bits, !format.sign())
            } else {
                bits
            };
            let sign = if signs[0] { 0 } else { format.sign() };
            let mut class = 0;
            for run in wanted.chunk_by(PartialEq::eq) {
                let start = starts[class];
                let end = starts[class + run.len()];
                class += run.len();
                if run[0] == signs {
                    let is_inside = self.is_within(tested, sign | start, end - start);
                    result = Some(result.map_or(is_inside, |so_far| self.or(so_far, is_inside)));
                }
            }
        }
        result.unwrap_or_else(|| self.zero(ty.with_scalar(Type::I1)))
    }

    pub(super) fn is_within(&mut self, value: Value, start: u64, length: u64) -> Value {
        if length == 1 {
            return self.icmp_with(IntPredicate::Eq, value, start);
        }
        let offset = if start == 0 { value } else { self.binary_with(BinaryOp::Sub, value, start) };
        self.icmp_with(IntPredicate::Ult, offset, length)
    }

    pub(super) fn frexp(&mut self, pair: Type, value: Value) -> Value {
        let ty = self.ty(value);
        let exponent_type = self.types.member(pair, 1).expect("the verifier checked the result");
        let format = Format::of(ty);
        let exponent_field =
            |e: &mut Self, bits| e.binary_with(BinaryOp::And, bits, format.infinity());

        // Scaling makes a subnormal normal.
        let bits = self.bits_of(value);
        let scale = self.float(ty, format.least_normal() as f64);
        let field = exponent_field(self, bits);
        let is_subnormal = self.icmp_with(IntPredicate::Eq, field, 0);
        let scaled = self.fmul(value, scale);
        let scaled = self.bits_of(scaled);
        let bits = self.select(is_subnormal, scaled, bits);
        let field = exponent_field(self, bits);
        let is_normal =
            self.is_within(field, format.least_normal(), format.infinity() - format.least_normal());

        // The fraction is the number with the exponent of 0.5, and the exponent is the difference.
        let cleared = self.xor(bits, field);
        let fraction = self.binary_with(BinaryOp::Or, cleared, format.encode(0.5));
        let fraction = self.bitcast(fraction, ty);
        let [subnormal_bias, bias] = [format.fraction_bits, 0]
            .map(|shift| self.constant(exponent_type, format.bias() - 1 + u64::from(shift)));
        let biased = self.shifted(BinaryOp::LShr, field, format.fraction_bits);
        let biased = self.zext_or_trunc(biased, exponent_type);
        let bias = self.select(is_subnormal, subnormal_bias, bias);
        let exponent = self.sub(biased, bias);

        // Zeros, infinities and NaNs come back as they are.
        let zero = self.zero(exponent_type);
        let members =
            [self.select(is_normal, fraction, value), self.select(is_normal, exponent, zero)];
        self.aggregate(pair, &members)
    }

    /// Whether a conversion between these types can carry a kernel's decorations, which the
    /// legalizer would lose.
    pub(super) fn can_decorate_conversion(&self, from: Type, to: Type) -> bool {
        (self.is_opencl() || self.precedes_addressing)
            && has_native_lanes(from)
            && has_native_lanes(to)
    }

    /// A conversion with a decoration, one lane at a time.
    pub(super) fn decorated_cast(
        &mut self,
        op: CastOp,
        value: Value,
        ty: Type,
        decoration: Decoration,
        parameters: &[u32],
    ) -> Value {
        self.per_lane([value], |e, lane| {
            let converted = e.inst(Op::Cast(op), ty.scalar(), &lane);
            e.decorate(converted, decoration, parameters);
            converted
        })
    }

    pub(super) fn saturating_float_to_int(&mut self, sign: Sign, ty: Type, value: Value) -> Value {
        let float_type = self.ty(value);
        let op = sign.pick(CastOp::FpToSi, CastOp::FpToUi);
        if ty.is_scalar() && self.can_decorate_conversion(float_type, ty) {
            // The decoration promises 0 for a NaN too, but Intel's CPU runtime does not give it.
            let converted =
                self.decorated_cast(op, value, ty, Decoration::SaturatedConversion, &[]);
            let is_nan = self.fcmp(FloatPredicate::Uno, value, value);
            let zero = self.zero(ty);
            return self.select(is_nan, zero, converted);
        }
        let bits = lane_bits(ty);
        let limit = 2f64.powi(sign.pick(bits - 1, bits) as i32);
        let zero = self.zero(float_type);
        let upper = self.float(float_type, limit);
        let lower = if sign == Sign::Signed { self.float(float_type, -limit) } else { zero };
        // Converting a number out of range is undefined, even if the result goes unused. A NaN
        // stays 0.
        let above_lower = self.fcmp(FloatPredicate::Ogt, value, lower);
        let below_upper = self.fcmp(FloatPredicate::Olt, value, upper);
        let fits = self.and(above_lower, below_upper);
        let safe = self.select(fits, value, zero);
        let mut result = self.cast(op, safe, ty);

        // Then put a bound in place of each number that was past it. An unsigned result is 0 below
        // its range already.
        let sides = [
            (FloatPredicate::Oge, upper, Extreme::Max),
            (FloatPredicate::Ole, lower, Extreme::Min),
        ];
        for &(predicate, limit, extreme) in &sides[..sign.pick(2, 1)] {
            let is_past = self.fcmp(predicate, value, limit);
            let bound = self.bound(extreme, sign, bits, ty);
            result = self.select(is_past, bound, result);
        }
        result
    }

    /// `value` if converting it to the integer type `ty` is defined, and otherwise some number for
    /// which that is.
    pub(super) fn convertible(&mut self, sign: Sign, ty: Type, value: Value) -> Value {
        let float_type = self.ty(value);
        let format = Format::of(float_type);
        let limit = 2f64.powi(sign.pick(lane_bits(ty) - 1, lane_bits(ty)) as i32);
        let least = format.sign() | format.encode(limit).min(format.infinity() - 1);
        let lower = self.constant(float_type, sign.pick(least, 0));
        let upper = self.float(float_type, limit);
        // A fraction just below the lower bound is cut to it, so that bound serves for everything
        // else too.
        let above_lower = self.fcmp(FloatPredicate::Ogt, value, lower);
        let below_upper = self.fcmp(FloatPredicate::Olt, value, upper);
        let fits = self.and(above_lower, below_upper);
        self.select(fits, value, lower)
    }

    /// `fptrunc` in the rounding mode that a metadata operand names.
    pub(super) fn truncate_rounding(
        &mut self,
        ty: Type,
        value: Value,
        mode: Value,
    ) -> Result<Value> {
        let rounding = self.metadata_string(mode).and_then(Rounding::from_name);
        let rounding =
            rounding.ok_or_else(|| Fault::invalid("a conversion names no known rounding mode"))?;
        Ok(match rounding {
            Rounding::NearestEven => self.cast(CastOp::FpTrunc, value, ty),
            Rounding::Directed(mode) if self.can_decorate_conversion(self.ty(value), ty) => {
                let decoration = Decoration::FPRoundingMode;
                self.decorated_cast(CastOp::FpTrunc, value, ty, decoration, &[mode.0])
            }
            Rounding::Directed(mode) => self.truncate_toward(mode, ty, value),
            Rounding::NearestAway => self.truncate_ties_away(ty, value),
        })
    }

    /// Rounds to nearest, but takes the outer neighbour where both are equally far.
    fn truncate_ties_away(&mut self, ty: Type, value: Value) -> Value {
        let wide = self.ty(value);
        let inner = self.truncate_toward(FPRoundingMode::RTZ, ty, value);
        let inner_bits = self.bits_of(inner);
        let outer = self.binary_with(BinaryOp::Add, inner_bits, 1);
        let outer = self.bitcast(outer, ty);

        let [wide_inner, wide_outer] =
            [inner, outer].map(|side| self.cast(CastOp::FpExt, side, wide));
        let past_inner = self.fsub(value, wide_inner);
        let short_of_outer = self.fsub(wide_outer, value);
        let is_tie = self.fcmp(FloatPredicate::Oeq, past_inner, short_of_outer);
        let nearest = self.cast(CastOp::FpTrunc, value, ty);
        self.select(is_tie, outer, nearest)
    }

    /// Rounds to either neighbour, then steps to the other if that was the wrong one.
    fn truncate_toward(&mut self, mode: FPRoundingMode, ty: Type, value: Value) -> Value {
        let wide = self.ty(value);
        let rounded = self.cast(CastOp::FpTrunc, value, ty);
        let restored = self.cast(CastOp::FpExt, rounded, wide);
        let bits = self.bits_of(rounded);
        let inward = self.binary_with(BinaryOp::Sub, bits, 1);
        let outward = self.binary_with(BinaryOp::Add, bits, 1);
        let (is_wrong, other) = if mode == FPRoundingMode::RTZ {
            let restored = self.fabs(restored);
            let value = self.fabs(value);
            (self.fcmp(FloatPredicate::Ogt, restored, value), inward)
        } else {
            let (predicate, if_negative, if_positive) = match mode {
                FPRoundingMode::RTP => (FloatPredicate::Olt, inward, outward),
                _ => (FloatPredicate::Ogt, outward, inward),
            };
            let is_negative = self.is_negative(bits);
            (
                self.fcmp(predicate, restored, value),
                self.select(is_negative, if_negative, if_positive),
            )
        };
        let result = self.select(is_wrong, other, bits);
        self.bitcast(result, ty)
    }
}
