//! The integer functions of `OpenCL.std`.

use spirv_llc_ir::{BinaryOp, Builder, CastOp, Intrinsic, Type, Value};
use spirv_llc_mc_desc::{ExtInst, Opcode, opencl_std as cl};

use super::{Inst, by_lanes, lane_bits, lane_of};
use crate::lower::prepare::Sign;
use crate::target::spirv_op::SpirvBuilder;

impl Sign {
    pub(super) fn resize(self, b: &mut Builder<'_>, value: Value, ty: Type) -> Value {
        if self == Self::Signed { b.sext_or_trunc(value, ty) } else { b.zext_or_trunc(value, ty) }
    }

    fn min(self, b: &mut Builder<'_>, left: Value, right: Value) -> Value {
        b.intrinsic(self.pick(Intrinsic::SMin, Intrinsic::UMin), &[left, right])
    }

    fn max(self, b: &mut Builder<'_>, left: Value, right: Value) -> Value {
        b.intrinsic(self.pick(Intrinsic::SMax, Intrinsic::UMax), &[left, right])
    }
}

/// The functions that are intrinsics with the same operands.
const INTRINSICS: [(ExtInst, Intrinsic); 9] = [
    (cl::s_add_sat, Intrinsic::SAddSat),
    (cl::u_add_sat, Intrinsic::UAddSat),
    (cl::s_sub_sat, Intrinsic::SSubSat),
    (cl::u_sub_sat, Intrinsic::USubSat),
    (cl::s_max, Intrinsic::SMax),
    (cl::u_max, Intrinsic::UMax),
    (cl::s_min, Intrinsic::SMin),
    (cl::u_min, Intrinsic::UMin),
    (cl::popcount, Intrinsic::Ctpop),
];

pub(super) fn expand(b: &mut Builder<'_>, function: ExtInst, inst: Inst<'_>) -> Option<Value> {
    if let Some(&(_, intrinsic)) = INTRINSICS.iter().find(|row| row.0 == function) {
        return Some(b.intrinsic(intrinsic, inst.args));
    }
    let sign = if function.name().starts_with("s_") { Sign::Signed } else { Sign::Unsigned };
    Some(match (function, inst.args) {
        (cl::u_abs, &[x]) => x,
        (cl::s_abs, &[x]) => without_poison(b, Intrinsic::Abs, x),
        (cl::clz, &[x]) => without_poison(b, Intrinsic::Ctlz, x),
        (cl::ctz, &[x]) => without_poison(b, Intrinsic::Cttz, x),
        (cl::rotate, &[x, count]) => b.intrinsic(Intrinsic::Fshl, &[x, x, count]),
        (cl::s_abs_diff | cl::u_abs_diff, &[x, y]) => {
            let greater = sign.max(b, x, y);
            let lesser = sign.min(b, x, y);
            b.sub(greater, lesser)
        }
        (cl::s_clamp | cl::u_clamp, &[x, least, most]) => {
            let raised = sign.max(b, x, least);
            sign.min(b, raised, most)
        }
        (cl::s_hadd | cl::u_hadd, &[x, y]) => {
            let shared = b.and(x, y);
            let rest = half_of_unshared_bits(b, sign, x, y);
            b.add(shared, rest)
        }
        (cl::s_rhadd | cl::u_rhadd, &[x, y]) => {
            let either = b.or(x, y);
            let excess = half_of_unshared_bits(b, sign, x, y);
            b.sub(either, excess)
        }
        // What these give for factors of more than 24 bits is left to the implementation.
        (cl::s_mul24 | cl::u_mul24, &[x, y]) => b.mul(x, y),
        (cl::s_mad24 | cl::u_mad24, &[x, y, addend]) => {
            let product = b.mul(x, y);
            b.add(product, addend)
        }
        (cl::s_mul_hi | cl::u_mul_hi, &[x, y]) => high_product(b, sign, x, y),
        (cl::s_mad_hi | cl::u_mad_hi, &[x, y, addend]) => {
            let high = high_product(b, sign, x, y);
            b.add(high, addend)
        }
        (cl::s_mad_sat | cl::u_mad_sat, &[x, y, addend]) => {
            let product = full_product(b, sign, x, y);
            let addend = sign.resize(b, addend, b.ty(product));
            let sum = b.add(product, addend);
            saturate(b, sum, [sign, sign], inst.ty)
        }
        (cl::s_upsample | cl::u_upsample, &[high, low]) => {
            let bits = lane_bits(b.ty(low));
            let [high, low] = [high, low].map(|half| b.cast(CastOp::ZExt, half, inst.ty));
            let high = b.binary_with(BinaryOp::Shl, high, bits.into());
            b.or(high, low)
        }
        _ => return None,
    })
}

/// An intrinsic whose second operand says whether some argument gives poison.
pub(super) fn without_poison(b: &mut Builder<'_>, intrinsic: Intrinsic, value: Value) -> Value {
    let no = b.zero(Type::I1);
    b.intrinsic(intrinsic, &[value, no])
}

fn half_of_unshared_bits(b: &mut Builder<'_>, sign: Sign, x: Value, y: Value) -> Value {
    let unshared = b.xor(x, y);
    b.binary_with(sign.pick(BinaryOp::AShr, BinaryOp::LShr), unshared, 1)
}

/// The product in at least twice the width.
fn full_product(b: &mut Builder<'_>, sign: Sign, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let wide = ty.with_scalar(Type::int((2 * lane_bits(ty)).max(32)));
    let [x, y] = [x, y].map(|factor| sign.resize(b, factor, wide));
    b.mul(x, y)
}

/// The upper half of the full product.
pub(super) fn high_product(b: &mut Builder<'_>, sign: Sign, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    if ty.scalar() == Type::I32 {
        let halves = b.types.structure(&[Type::I32; 2]);
        return by_lanes(b, ty, |b, lane| {
            let factors = [x, y].map(|factor| lane_of(b, factor, lane));
            let opcode = sign.pick(Opcode::SMulExtended, Opcode::UMulExtended);
            let product = b.spirv(opcode, halves, &factors);
            b.extract_member(product, 1)
        });
    }
    let product = full_product(b, sign, x, y);
    let high = b.binary_with(BinaryOp::LShr, product, lane_bits(ty).into());
    b.cast(CastOp::Trunc, high, ty)
}

/// The integer of type `ty` that is nearest to `value`. The signs are those of the two.
pub(super) fn saturate(
    b: &mut Builder<'_>,
    mut value: Value,
    [from, to]: [Sign; 2],
    ty: Type,
) -> Value {
    let source = b.ty(value);
    let magnitude_bits = |sign: Sign, ty| lane_bits(ty) - sign.pick(1, 0);
    let kept_bits = magnitude_bits(to, ty);
    let loses_bits = kept_bits < magnitude_bits(from, source);
    if from == Sign::Signed && (loses_bits || to == Sign::Unsigned) {
        let least = b.signed(source, if to == Sign::Signed { -1 << kept_bits } else { 0 });
        value = from.max(b, value, least);
    }
    if loses_bits {
        let most = b.constant(source, u64::MAX >> (u64::BITS - kept_bits));
        value = from.min(b, value, most);
    }
    from.resize(b, value, ty)
}
