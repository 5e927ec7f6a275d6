//! `fdiv`. Vulkan promises the 2.5 ULP that OpenCL asks of `float`, but only for a divisor between
//! 2^-126 and 2^126, and it promises no more of `double`.

use spirv_llc_ir::{BinaryOp, Flags, FloatPredicate, Intrinsic, Op, Type, Value};

use super::Maths;
use crate::support::error::Result;

/// The error of Vulkan's division, in ULPs.
const DEVICE_ERROR: f32 = 2.5;
const LEAST_DIVISOR: f32 = f32::MIN_POSITIVE;
const GREATEST_DIVISOR: f32 = 1.0 / LEAST_DIVISOR;
/// What brings a divisor below that range into it, and one above it.
const RAISING: f32 = (1 << f32::MANTISSA_DIGITS) as f32;
const LOWERING: f32 = 0.25;

impl Maths<'_, '_> {
    pub(super) fn divide(&mut self, dividend: Value, divisor: Value) -> Result<Value> {
        let ty = self.b.ty(dividend);
        let is_single = ty.scalar() == Type::FLOAT;
        let is_close_enough = is_single && self.allowed_error >= DEVICE_ERROR;
        if self.flags.contains(Flags::AFN)
            || is_close_enough && (self.flags.contains(Flags::ARCP) || self.is_in_range(divisor))
        {
            return Ok(self.arithmetic(BinaryOp::FDiv, dividend, divisor));
        }
        if !is_close_enough {
            return self.each_lane("rounded_quotient", &[dividend, divisor], ty);
        }

        // A scaled dividend overflows or vanishes only if the quotient does.
        let size = self.relaxed(Op::Intrinsic(Intrinsic::Fabs), &[divisor]);
        let mut scale = self.number(ty, 1.0);
        for (predicate, limit, factor) in [
            (FloatPredicate::Olt, LEAST_DIVISOR, RAISING),
            (FloatPredicate::Ogt, GREATEST_DIVISOR, LOWERING),
        ] {
            let [limit, factor] = [limit, factor].map(|number| self.number(ty, number));
            let is_beyond = self.b.fcmp(predicate, size, limit);
            scale = self.b.select(is_beyond, factor, scale);
        }
        // These products need no rounding mode.
        self.flags |= Flags::AFN;
        let [dividend, divisor] =
            [dividend, divisor].map(|value| self.arithmetic(BinaryOp::FMul, value, scale));
        Ok(self.arithmetic(BinaryOp::FDiv, dividend, divisor))
    }

    /// Whether every lane of a `float` divisor is a constant that Vulkan takes.
    fn is_in_range(&mut self, divisor: Value) -> bool {
        let ty = self.b.ty(divisor);
        let dfg = &mut self.b.body.dfg;
        (0..ty.lanes()).all(|lane| {
            let constant = if ty.is_vector() {
                dfg.constant_member(self.b.types, divisor, lane.into())
            } else {
                Some(divisor)
            };
            matches!(constant.map(|constant| dfg[constant].op), Some(Op::Float(bits))
                if (LEAST_DIVISOR..=GREATEST_DIVISOR).contains(&f32::from_bits(bits as u32).abs()))
        })
    }
}
