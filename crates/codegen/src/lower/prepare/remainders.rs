//! `srem` and `frem`. SPIR-V has an instruction for each, but its environments promise less of them
//! than LLVM does.
//!
//! ```text
//! srem i32 %a, %b      in a shader    %a - (%a / %b) * %b
//! frem float %x, %y    in a kernel    fmod(%x, %y)
//!                      in a shader    call @spirv_llc.frem_f32(%x, %y)
//! ```

use spirv_llc_ir::{BinaryOp, CastOp, Flags, FloatKind, FlowBuilder, IntPredicate, Type, Value};
use spirv_llc_mc_desc::opencl_std;

use super::expander::{Expander, lane_bits};
use super::float_format::{Format, Scaled};
use super::integers::{Extreme, Sign};
use crate::support::error::Result;

/// What lets Vulkan's `OpFRem`, which is `x - y * trunc(x / y)` with each step rounded, stand for
/// `frem`.
const APPROXIMATE: Flags = Flags::AFN.union(Flags::NNAN).union(Flags::NINF).union(Flags::NSZ);

impl Expander<'_, '_> {
    /// What computes a binary operation, or `None` if its own instruction does.
    pub(super) fn remainder(
        &mut self,
        op: BinaryOp,
        left: Value,
        right: Value,
    ) -> Result<Option<Value>> {
        // The legalizer divides wider integers itself, and refuses wider floats.
        if lane_bits(self.ty(left)) > u64::BITS {
            return Ok(None);
        }
        match op {
            BinaryOp::SRem if self.cx.target.is_vulkan() => {
                Ok(Some(self.signed_remainder(left, right)))
            }
            BinaryOp::FRem if self.is_opencl() || !self.may_assume(APPROXIMATE) => {
                self.float_remainder(left, right).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Vulkan leaves `OpSRem` undefined for a negative operand, but not `OpSDiv`.
    fn signed_remainder(&mut self, dividend: Value, divisor: Value) -> Value {
        let quotient = self.binary(BinaryOp::SDiv, dividend, divisor);
        let multiple = self.mul(quotient, divisor);
        self.sub(dividend, multiple)
    }

    fn float_remainder(&mut self, dividend: Value, divisor: Value) -> Result<Value> {
        let ty = self.ty(dividend);
        if matches!(ty.float_kind(), Some(FloatKind::Half | FloatKind::BFloat)) {
            // A remainder is exact, so narrowing it again loses nothing.
            let dividend = self.cast(CastOp::FpExt, dividend, ty.with_scalar(Type::FLOAT));
            let divisor = self.cast(CastOp::FpExt, divisor, ty.with_scalar(Type::FLOAT));
            let remainder = self.float_remainder(dividend, divisor)?;
            return Ok(self.cast(CastOp::FpTrunc, remainder, ty));
        }
        if self.is_opencl() {
            return Ok(self.lanewise(opencl_std::fmod, &[dividend, divisor]));
        }
        self.call_helper_per_lane("frem", [dividend, divisor], |e, [dividend, divisor]| {
            e.remainder_of_encodings(dividend, divisor)
        })
    }

    /// C's `fmod` of two scalars, in integer arithmetic.
    fn remainder_of_encodings(&mut self, dividend: Value, divisor: Value) -> Value {
        let ty = self.ty(dividend);
        let format = Format::of(ty);
        let dividend = self.magnitude_and_sign(dividend);
        let divisor = self.magnitude_and_sign(divisor).magnitude;

        // An infinite dividend, a zero divisor or a NaN gives NaN. A smaller dividend is its own
        // remainder.
        let is_finite = self.icmp_with(IntPredicate::Ult, dividend.magnitude, format.infinity());
        let can_divide = self.is_within(divisor, 1, format.infinity());
        let is_number = self.and(is_finite, can_divide);
        let nan = self.constant(Type::int(lane_bits(ty)), format.quiet_nan());
        let undivided = self.select(is_number, dividend.magnitude, nan);
        let holds_divisor = self.icmp(IntPredicate::Uge, dividend.magnitude, divisor);
        let must_divide = self.and(is_number, holds_divisor);

        let magnitude = self.when(must_divide, Some(undivided), |e| {
            let dividend = e.decode(format, dividend.magnitude);
            let divisor = e.decode(format, divisor);
            let remainder = e.reduce_modulo(format, dividend, divisor);
            Some(e.encode_exactly(format, remainder))
        });
        let bits = self.or(magnitude.unwrap_or(undivided), dividend.sign);
        self.bitcast(bits, ty)
    }

    /// Long division. Each step brings down as many zeros as the integer has room for above a
    /// significand.
    fn reduce_modulo(&mut self, format: Format, dividend: Scaled, divisor: Scaled) -> Scaled {
        let room = self.i32(format.exponent_bits());
        let zeros = self.sub(dividend.exponent, divisor.exponent);
        let [significand, _] = self.repeat([dividend.significand, zeros], |e, [rest, zeros]| {
            let step = e.extreme(Extreme::Min, Sign::Unsigned, zeros, room);
            let extended = e.shifted_by(BinaryOp::Shl, rest, step);
            let rest = e.binary(BinaryOp::URem, extended, divisor.significand);
            let zeros = e.sub(zeros, step);
            ([rest, zeros], e.icmp_with(IntPredicate::Eq, zeros, 0))
        });
        Scaled { significand, exponent: divisor.exponent }
    }
}
