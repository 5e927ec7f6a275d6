//! The common functions of `OpenCL.std`, and those that choose among lanes or bits.

use std::f64::consts::PI;

use spirv_llc_ir::{
    BinaryOp, Builder, Flags, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value,
};
use spirv_llc_mc_desc::{ExtInst, opencl_std as cl};

use super::{Inst, by_lanes, integers_like};
use crate::lower::prepare::Format;

/// Builds arithmetic on the floats of an instruction, with its fast-math flags.
pub(super) struct Floats<'f, 'b> {
    pub(super) b: &'f mut Builder<'b>,
    pub(super) flags: Flags,
}

impl Floats<'_, '_> {
    pub(super) fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.b.flagged(Op::Binary(op), self.b.ty(left), self.flags, &[left, right])
    }

    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        self.b.flagged(Op::Intrinsic(intrinsic), self.b.ty(args[0]), self.flags, args)
    }

    pub(super) fn compare(
        &mut self,
        predicate: FloatPredicate,
        left: Value,
        right: Value,
    ) -> Value {
        let truths = self.b.ty(left).with_scalar(Type::I1);
        self.b.flagged(Op::FCmp(predicate), truths, self.flags, &[left, right])
    }

    fn number(&mut self, ty: Type, number: f64) -> Value {
        self.b.constant(ty, if number == 0.0 { 0 } else { Format::of(ty).encode(number) })
    }

    fn scaled(&mut self, value: Value, factor: f64) -> Value {
        let factor = self.number(self.b.ty(value), factor);
        self.binary(BinaryOp::FMul, value, factor)
    }

    fn clamp(&mut self, value: Value, least: Value, most: Value) -> Value {
        let raised = self.intrinsic(Intrinsic::MaxNum, &[value, least]);
        self.intrinsic(Intrinsic::MinNum, &[raised, most])
    }

    fn smoothstep(&mut self, start: Value, end: Value, value: Value) -> Value {
        let ty = self.b.ty(value);
        let [zero, one, minus_two, three] = [0.0, 1.0, -2.0, 3.0].map(|it| self.number(ty, it));
        let [past, span] = [value, end].map(|point| self.binary(BinaryOp::FSub, point, start));
        // The function's bound on error leaves room for the device's own division.
        let flags = self.flags | Flags::ARCP;
        let ratio = self.b.flagged(Op::Binary(BinaryOp::FDiv), ty, flags, &[past, span]);
        let t = self.clamp(ratio, zero, one);
        let square = self.binary(BinaryOp::FMul, t, t);
        let slope = self.intrinsic(Intrinsic::FMulAdd, &[t, minus_two, three]);
        self.binary(BinaryOp::FMul, square, slope)
    }

    /// A zero keeps its sign, and a NaN gives 0.
    fn sign(&mut self, value: Value) -> Value {
        let ty = self.b.ty(value);
        let [zero, one] = [0.0, 1.0].map(|it| self.number(ty, it));
        let is_zero = self.compare(FloatPredicate::Oeq, value, zero);
        let magnitude = self.b.select(is_zero, zero, one);
        let signed = self.intrinsic(Intrinsic::CopySign, &[magnitude, value]);
        let is_nan = self.compare(FloatPredicate::Uno, value, value);
        self.b.select(is_nan, zero, signed)
    }
}

pub(super) fn expand(b: &mut Builder<'_>, function: ExtInst, inst: Inst<'_>) -> Option<Value> {
    let Inst { ty, flags, args } = inst;
    let mut f = Floats { b, flags };
    Some(match (function, args) {
        (cl::fmax_common, _) => f.intrinsic(Intrinsic::MaxNum, args),
        (cl::fmin_common, _) => f.intrinsic(Intrinsic::MinNum, args),
        (cl::fclamp, &[x, least, most]) => f.clamp(x, least, most),
        (cl::degrees, &[x]) => f.scaled(x, 180.0 / PI),
        (cl::radians, &[x]) => f.scaled(x, PI / 180.0),
        (cl::mix, &[x, y, share]) => {
            let span = f.binary(BinaryOp::FSub, y, x);
            f.intrinsic(Intrinsic::FMulAdd, &[span, share, x])
        }
        (cl::step, &[edge, x]) => {
            let [zero, one] = [0.0, 1.0].map(|it| f.number(ty, it));
            let is_before = f.compare(FloatPredicate::Olt, x, edge);
            b.select(is_before, zero, one)
        }
        (cl::smoothstep, &[start, end, x]) => f.smoothstep(start, end, x),
        (cl::sign, &[x]) => f.sign(x),

        // A vector's lanes choose by their top bits.
        (cl::select, &[if_clear, if_set, choice]) => {
            let test = if ty.is_vector() { IntPredicate::Slt } else { IntPredicate::Ne };
            let is_set = b.icmp_with(test, choice, 0);
            b.select(is_set, if_set, if_clear)
        }
        (cl::bitselect, &[if_clear, if_set, choice]) => {
            let [if_clear, if_set, choice] =
                [if_clear, if_set, choice].map(|value| b.bitcast(value, integers_like(ty)));
            let difference = b.xor(if_clear, if_set);
            let changes = b.and(difference, choice);
            let bits = b.xor(if_clear, changes);
            b.bitcast(bits, ty)
        }
        (cl::shuffle, &[source, mask]) => shuffle(b, ty, source, None, mask),
        (cl::shuffle2, &[first, second, mask]) => shuffle(b, ty, first, Some(second), mask),
        _ => return None,
    })
}

/// Only as many of each index's low bits count as can name a lane.
fn shuffle(
    b: &mut Builder<'_>,
    ty: Type,
    first: Value,
    second: Option<Value>,
    mask: Value,
) -> Value {
    let length = b.ty(first).lanes();
    let total = if second.is_some() { 2 * length } else { length };
    let constant_index = |lane: u32| {
        let index = b.body.dfg.constant_member(b.types, mask, lane.into())?;
        Some(b.body.dfg.as_unsigned(index)? as u32 % total)
    };
    if let Some(indices) = (0..ty.lanes()).map(constant_index).collect::<Option<Vec<u32>>>() {
        return b.shuffle(first, second.unwrap_or(first), indices);
    }

    let indices = b.zext_or_trunc(mask, ty.with_scalar(Type::I32));
    let places = b.binary_with(BinaryOp::And, indices, (length - 1).into());
    let mut pick = |source| {
        by_lanes(b, ty, |b, lane| {
            let place = b.extract_lane(places, lane);
            b.inst(Op::ExtractElement, ty.scalar(), &[source, place])
        })
    };
    let from_first = pick(first);
    let Some(from_second) = second.map(pick) else { return from_first };
    let sides = b.binary_with(BinaryOp::And, indices, length.into());
    let is_second = b.icmp_with(IntPredicate::Ne, sides, 0);
    b.select(is_second, from_second, from_first)
}
