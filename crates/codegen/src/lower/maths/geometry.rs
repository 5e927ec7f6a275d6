//! The geometric functions, of up to four lanes.

use spirv_llc_ir::{BinaryOp, Flags, FloatPredicate, Intrinsic, Op, Type, Value};
use spirv_llc_mc_desc::{ExtInst, glsl_std, opencl_std as cl};

use super::Maths;
use crate::support::error::Result;
use crate::target::spirv_op::SpirvBuilder;

/// The library's routines take so many lanes.
const LANES: u32 = 4;

impl Maths<'_, '_> {
    pub(super) fn geometric(
        &mut self,
        function: ExtInst,
        ty: Type,
        args: &[Value],
    ) -> Result<Value> {
        if matches!(function, cl::fast_distance | cl::fast_length | cl::fast_normalize) {
            self.flags |= Flags::AFN;
        }
        let first = self.point(args[0]);
        let result = match function {
            cl::cross => {
                let second = self.point(args[1]);
                self.cross(first, second)
            }
            cl::distance | cl::fast_distance => {
                let second = self.point(args[1]);
                let difference = self.arithmetic(BinaryOp::FSub, first, second);
                self.length(difference)?
            }
            cl::length | cl::fast_length => self.length(first)?,
            _ => self.normalize(first)?,
        };
        let result = self.b.splat(result, ty);
        Ok(self.b.fpext_or_trunc(result, ty))
    }

    /// A scalar, or a vector of several lanes, in `float` or `double`.
    fn point(&mut self, value: Value) -> Value {
        let value = self.widened(value);
        if self.b.ty(value).lanes() == 1 { self.lane(value, 0) } else { value }
    }

    fn cross(&mut self, left: Value, right: Value) -> Value {
        let ty = self.b.ty(left);
        let [ahead, behind] = [[1, 2, 0], [2, 0, 1]];
        let [minuend, subtrahend] = [(ahead, behind), (behind, ahead)].map(|(first, second)| {
            let left = self.b.shuffle(left, left, first);
            let right = self.b.shuffle(right, right, second);
            self.arithmetic(BinaryOp::FMul, left, right)
        });
        let product = self.arithmetic(BinaryOp::FSub, minuend, subtrahend);
        self.resized(product, ty.lanes())
    }

    fn length(&mut self, vector: Value) -> Result<Value> {
        let ty = self.b.ty(vector);
        if !ty.is_vector() {
            return Ok(self.relaxed(Op::Intrinsic(Intrinsic::Fabs), &[vector]));
        }
        if self.may_approximate(ty) {
            return Ok(self.b.extended(glsl_std::Length, ty.scalar(), &[vector]));
        }
        let padded = self.resized(vector, LANES);
        self.call("length", &[padded])
    }

    fn normalize(&mut self, vector: Value) -> Result<Value> {
        let ty = self.b.ty(vector);
        if !self.may_approximate(ty) {
            let padded = self.resized(vector, LANES);
            let direction = self.call("normalize", &[padded])?;
            return Ok(self.resized(direction, ty.lanes()));
        }
        // GLSL's `Normalize` is undefined for a vector of zeros, which OpenCL gives back.
        let squares = self.arithmetic(BinaryOp::FMul, vector, vector);
        let sum = self.b.fold_lanes(BinaryOp::FAdd, squares);
        let inverse = self.lanewise(glsl_std::InverseSqrt, sum);
        let [zero, one] = [0.0, 1.0].map(|number| self.number(ty.scalar(), number));
        let is_zero = self.b.fcmp(FloatPredicate::Oeq, sum, zero);
        let factor = self.b.select(is_zero, one, inverse);
        let factor = self.b.splat(factor, ty);
        Ok(self.arithmetic(BinaryOp::FMul, vector, factor))
    }

    /// Cut, or padded with zeros. One lane is a scalar.
    fn resized(&mut self, value: Value, lanes: u32) -> Value {
        let ty = self.b.ty(value);
        if ty.lanes() == lanes {
            value
        } else if lanes == 1 {
            self.b.extract_lane(value, 0)
        } else if ty.is_vector() {
            let zeros = self.b.zero(ty);
            self.b.shuffle(value, zeros, (0..lanes).map(|lane| lane.min(ty.lanes())))
        } else {
            let zeros = self.b.zero(ty.vector(lanes));
            self.b.insert_lane(zeros, value, 0)
        }
    }
}
