//! The maths that is not one instruction at every type.

use smallvec::SmallVec;
use spirv_llc_ir::{
    BinaryOp, Builder, CastOp, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value,
};
use spirv_llc_mc_desc::{Capability, ExtInst, Opcode, PackedVectorFormat, glsl_std as glsl};

use super::Call;
use crate::support::error::{Fault, Result};
use crate::target::requirements::Need;
use crate::target::spirv_op::SpirvBuilder;

/// Masks of `llvm.is.fpclass`.
pub(super) const FINITE: u32 = 0x1F8;
pub(super) const NORMAL: u32 = 0x108;

/// The bits of 1.0 as a `half`.
const HALF_ONE: u64 = 0x3C00;

fn is_native_vector(ty: Type) -> bool {
    (2..=4).contains(&ty.lanes())
}

pub(super) fn any_or_all(call: &mut Call<'_, '_>, opcode: Opcode) -> Value {
    let b = &mut *call.b;
    let value = call.args[0];
    let ty = b.ty(value);
    let zero = b.zero(b.ty(value));
    let truths = match ty.int_bits() {
        Some(1) => value,
        Some(_) => b.icmp(IntPredicate::Ne, value, zero),
        None => b.fcmp(FloatPredicate::Une, value, zero),
    };
    if is_native_vector(ty) {
        return b.spirv(opcode, Type::I1, &[truths]);
    }
    b.fold_lanes(if opcode == Opcode::All { BinaryOp::And } else { BinaryOp::Or }, truths)
}

/// The instruction takes no doubles, which are multiplied by `factor`.
pub(super) fn angle(call: &mut Call<'_, '_>, inst: ExtInst, factor: f64) -> Result<Value> {
    if call.ty.scalar() == Type::DOUBLE {
        return Ok(call.b.binary_with(BinaryOp::FMul, call.args[0], factor.to_bits()));
    }
    call.lanewise_maths(inst, call.args)
}

/// SPIR-V's clamp is undefined if the bounds are the wrong way round, and HLSL's is not.
pub(super) fn clamp(call: &mut Call<'_, '_>, is_signed: bool) -> Value {
    let (max, min) = if is_signed {
        (Intrinsic::SMax, Intrinsic::SMin)
    } else {
        (Intrinsic::UMax, Intrinsic::UMin)
    };
    let raised = call.b.intrinsic(max, &call.args[..2]);
    call.b.intrinsic(min, &[raised, call.args[2]])
}

/// As [`clamp`], but one instruction does if the bounds are constants in order.
pub(super) fn clamp_floats(call: &mut Call<'_, '_>) -> Result<Value> {
    let low = rank_of_constant(call.b, call.args[1]);
    let high = rank_of_constant(call.b, call.args[2]);
    if low.zip(high).is_some_and(|(low, high)| low <= high) {
        return call.lanewise_maths(glsl::NClamp, call.args);
    }
    let raised = call.b.intrinsic(Intrinsic::MaxNum, &call.args[..2]);
    Ok(call.b.intrinsic(Intrinsic::MinNum, &[raised, call.args[2]]))
}

/// An integer that is ordered as a float constant is, if it has one number in every lane.
fn rank_of_constant(b: &Builder<'_>, value: Value) -> Option<i128> {
    let bits = match b.body.dfg[value].op {
        Op::Null => 0,
        Op::Float(bits) => i128::from(bits),
        _ => return None,
    };
    let sign_bit = 1 << (b.ty(value).scalar_bits()?.min(u64::BITS) - 1);
    Some(if bits < sign_bit { bits } else { sign_bit - bits })
}

pub(super) fn saturate(call: &mut Call<'_, '_>) -> Result<Value> {
    let one = match call.ty.scalar() {
        Type::HALF => HALF_ONE,
        Type::FLOAT => 1f32.to_bits().into(),
        _ => 1f64.to_bits(),
    };
    let operands = [call.args[0], call.b.zero(call.ty), call.b.constant(call.ty, one)];
    call.lanewise_maths(glsl::NClamp, &operands)
}

pub(super) fn sign(call: &mut Call<'_, '_>) -> Value {
    let b = &mut *call.b;
    let value = call.args[0];
    let zero = b.zero(b.ty(value));
    let [above, below] = if b.ty(value).int_bits().is_some() {
        [IntPredicate::Sgt, IntPredicate::Slt].map(|predicate| b.icmp(predicate, value, zero))
    } else {
        [FloatPredicate::Ogt, FloatPredicate::Olt].map(|predicate| b.fcmp(predicate, value, zero))
    };
    let [above, below] = [above, below].map(|flag| b.cast(CastOp::ZExt, flag, call.ty));
    b.sub(above, below)
}

pub(super) fn is_in_classes(call: &mut Call<'_, '_>, classes: u32) -> Value {
    let operands = [call.args[0], call.b.i32(classes)];
    call.b.inst(Op::Intrinsic(Intrinsic::IsFpClass), call.ty, &operands)
}

pub(super) fn dot(b: &mut Builder<'_>, left: Value, right: Value) -> Value {
    let ty = b.ty(left);
    if ty.int_bits().is_some() {
        let products = b.mul(left, right);
        return b.fold_lanes(BinaryOp::Add, products);
    }
    if is_native_vector(ty) {
        return b.spirv(Opcode::Dot, ty.scalar(), &[left, right]);
    }
    let products = b.fmul(left, right);
    b.fold_lanes(BinaryOp::FAdd, products)
}

/// Lengths and directions. SPIR-V has them for scalars and for vectors of two to four lanes.
pub(super) fn geometric(call: &mut Call<'_, '_>, inst: ExtInst) -> Result<Value> {
    let native = call.native(inst);
    let b = &mut *call.b;
    let first = call.args[0];
    let ty = b.ty(first);
    if inst == glsl::Cross && ty.lanes() != 3
        || inst == glsl::Refract && b.ty(call.args[2]).is_vector()
    {
        return Err(Fault::invalid(format!(
            "{} does not take vectors of this length",
            inst.name()
        )));
    }
    if ty.lanes() <= 4 {
        let unwrap = |&arg: &Value| {
            if b.ty(arg) == b.ty(arg).scalar().vector(1) { b.extract_lane(arg, 0) } else { arg }
        };
        let mut operands: SmallVec<[Value; 3]> = call.args.iter().map(unwrap).collect();
        if inst == glsl::Refract {
            operands[2] = b.fpext_or_trunc(operands[2], ty.scalar());
        }
        let result =
            b.extended(native?, if ty.lanes() == 1 { ty.scalar() } else { call.ty }, &operands);
        return Ok(if call.ty.is_vector() && ty.lanes() == 1 {
            b.vector(&[result])
        } else {
            result
        });
    }

    // A longer vector has no instruction, so its length comes from a dot product.
    let vector = if inst == glsl::Distance { b.fsub(first, call.args[1]) } else { first };
    let square = dot(b, vector, vector);
    let length = b.intrinsic(Intrinsic::Sqrt, &[square]);
    if inst == glsl::Length || inst == glsl::Distance {
        Ok(length)
    } else if inst == glsl::Normalize {
        let length = b.splat(length, ty);
        Ok(b.fdiv(vector, length))
    } else {
        Err(Fault::unsupported(format!("{} takes at most four lanes", inst.name())))
    }
}

/// The first argument, plus the dot product of the other two as four bytes each.
pub(super) fn packed_dot(call: &mut Call<'_, '_>, opcode: Opcode) -> Value {
    let b = &mut *call.b;
    let args = call.args;
    if Need::from(Capability::DotProductInput4x8BitPacked).is_welcome_to(call.cx.target) {
        b.require(Capability::DotProductInput4x8BitPacked);
        let operands = [args[1], args[2], b.literal(PackedVectorFormat::PackedVectorFormat4x8Bit)];
        let product = b.spirv(opcode, Type::I32, &operands);
        return b.add(args[0], product);
    }
    let extend = if opcode == Opcode::SDot { BinaryOp::AShr } else { BinaryOp::LShr };
    (0..4).fold(args[0], |sum, byte| {
        let [left, right] = [args[1], args[2]].map(|word| {
            let top = b.binary_with(BinaryOp::Shl, word, 8 * byte);
            b.binary_with(extend, top, 24)
        });
        let product = b.mul(left, right);
        b.add(sum, product)
    })
}

/// The position of a bit, or -1 if there is none. The instructions take 32 bits only.
pub(super) fn first_bit(call: &mut Call<'_, '_>, inst: ExtInst) -> Result<Value> {
    let ty = call.ty;
    let mut value = call.args[0];
    match call.b.ty(value).int_bits() {
        Some(..=32) => {
            let word = if inst == glsl::FindSMsb {
                call.b.sext_or_trunc(value, ty)
            } else {
                call.b.zext_or_trunc(value, ty)
            };
            return call.lanewise_maths(inst, &[word]);
        }
        Some(64) => {}
        _ => {
            return Err(Fault::unsupported(
                "the first bit is found in integers of up to 32 bits, or of 64",
            ));
        }
    }

    // A negative number's first bit is its highest zero.
    if inst == glsl::FindSMsb {
        let signs = call.b.binary_with(BinaryOp::AShr, value, 63);
        value = call.b.xor(value, signs);
    }

    // Search each half, and take the better answer.
    let find = if inst == glsl::FindILsb { inst } else { glsl::FindUMsb };
    let [low, high] = [value, call.b.binary_with(BinaryOp::LShr, value, 32)]
        .map(|half| call.b.zext_or_trunc(half, ty));
    let low = call.lanewise_maths(find, &[low])?;
    let high = call.lanewise_maths(find, &[high])?;
    // -1 stays -1, which is the greatest unsigned number and the least signed one here.
    let high = call.b.binary_with(BinaryOp::Or, high, 32);
    Ok(call.b.intrinsic(
        if inst == glsl::FindILsb { Intrinsic::UMin } else { Intrinsic::SMax },
        &[low, high],
    ))
}
