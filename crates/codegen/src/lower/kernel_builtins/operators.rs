//! SPIR-V's arithmetic, logic and tests. Vulkan lacks some, and has the rest only on short vectors
//! of the types that the device has.

use spirv_llc_ir::{
    BinaryOp, Builder, CastOp, Flags, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value,
};
use spirv_llc_mc_desc::{Opcode, Scope};

use super::common::Floats;
use super::integers::high_product;
use super::{Inst, integers_like, lane_of, viewed};
use crate::lower::prepare::Sign;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

/// The instruction of the IR that has the same operands.
fn twin(opcode: Opcode) -> Option<Op> {
    use Opcode as O;
    use {BinaryOp as B, FloatPredicate as F, IntPredicate as I};
    Some(match opcode {
        O::IAdd => Op::Binary(B::Add),
        O::ISub => Op::Binary(B::Sub),
        O::IMul => Op::Binary(B::Mul),
        O::UDiv => Op::Binary(B::UDiv),
        O::SDiv => Op::Binary(B::SDiv),
        O::UMod => Op::Binary(B::URem),
        O::SRem => Op::Binary(B::SRem),
        O::BitwiseAnd | O::LogicalAnd => Op::Binary(B::And),
        O::BitwiseOr | O::LogicalOr => Op::Binary(B::Or),
        O::BitwiseXor => Op::Binary(B::Xor),
        O::FNegate => Op::FNeg,
        O::FAdd => Op::Binary(B::FAdd),
        O::FSub => Op::Binary(B::FSub),
        O::FMul => Op::Binary(B::FMul),
        O::FDiv => Op::Binary(B::FDiv),
        O::FRem => Op::Binary(B::FRem),
        O::IEqual | O::LogicalEqual => Op::ICmp(I::Eq),
        O::INotEqual | O::LogicalNotEqual => Op::ICmp(I::Ne),
        O::ULessThan => Op::ICmp(I::Ult),
        O::ULessThanEqual => Op::ICmp(I::Ule),
        O::UGreaterThan => Op::ICmp(I::Ugt),
        O::UGreaterThanEqual => Op::ICmp(I::Uge),
        O::SLessThan => Op::ICmp(I::Slt),
        O::SLessThanEqual => Op::ICmp(I::Sle),
        O::SGreaterThan => Op::ICmp(I::Sgt),
        O::SGreaterThanEqual => Op::ICmp(I::Sge),
        O::Ordered => Op::FCmp(F::Ord),
        O::Unordered => Op::FCmp(F::Uno),
        O::FOrdEqual => Op::FCmp(F::Oeq),
        O::FOrdNotEqual => Op::FCmp(F::One),
        O::FOrdLessThan => Op::FCmp(F::Olt),
        O::FOrdLessThanEqual => Op::FCmp(F::Ole),
        O::FOrdGreaterThan => Op::FCmp(F::Ogt),
        O::FOrdGreaterThanEqual => Op::FCmp(F::Oge),
        O::FUnordEqual => Op::FCmp(F::Ueq),
        O::FUnordNotEqual => Op::FCmp(F::Une),
        O::FUnordLessThan => Op::FCmp(F::Ult),
        O::FUnordLessThanEqual => Op::FCmp(F::Ule),
        O::FUnordGreaterThan => Op::FCmp(F::Ugt),
        O::FUnordGreaterThanEqual => Op::FCmp(F::Uge),
        O::VectorExtractDynamic => Op::ExtractElement,
        O::VectorInsertDynamic => Op::InsertElement,
        _ => return None,
    })
}

/// The mask of `llvm.is.fpclass` that makes the same test.
fn class_mask(opcode: Opcode) -> Option<u32> {
    Some(match opcode {
        Opcode::IsNan => 0x003,
        Opcode::IsInf => 0x204,
        Opcode::IsNormal => 0x108,
        Opcode::IsFinite => 0x1F8,
        _ => return None,
    })
}

fn shift(opcode: Opcode) -> Option<BinaryOp> {
    Some(match opcode {
        Opcode::ShiftLeftLogical => BinaryOp::Shl,
        Opcode::ShiftRightLogical => BinaryOp::LShr,
        Opcode::ShiftRightArithmetic => BinaryOp::AShr,
        _ => return None,
    })
}

pub(super) fn expand(b: &mut Builder<'_>, opcode: Opcode, inst: Inst<'_>) -> Option<Value> {
    use Opcode as O;
    let Inst { ty, flags, args } = inst;
    Some(match (opcode, args) {
        _ if let Some(op) = twin(opcode) => {
            let is_float = matches!(op, Op::FNeg | Op::FCmp(_))
                || matches!(op, Op::Binary(op) if op.is_float());
            b.flagged(op, ty, if is_float { flags } else { Flags::empty() }, args)
        }
        (_, &[x]) if let Some(mask) = class_mask(opcode) => {
            let mask = b.i32(mask);
            b.inst(Op::Intrinsic(Intrinsic::IsFpClass), ty, &[x, mask])
        }
        (O::SignBitSet, &[x]) => {
            let bits = b.bitcast(x, integers_like(b.ty(x)));
            b.icmp_with(IntPredicate::Slt, bits, 0)
        }
        (O::Any, &[truths]) => b.fold_lanes(BinaryOp::Or, truths),
        (O::All, &[truths]) => b.fold_lanes(BinaryOp::And, truths),

        (O::SNegate, &[x]) => b.neg(x),
        (O::Not | O::LogicalNot, &[x]) => b.not(x),
        (_, &[x, count]) if let Some(op) = shift(opcode) => {
            let count = b.zext_or_trunc(count, ty);
            b.binary(op, x, count)
        }
        (O::SMod, &[x, y]) => b.modulo(x, y),
        (O::IAddCarry | O::ISubBorrow, &[x, y]) => {
            let result = if opcode == O::IAddCarry { b.add(x, y) } else { b.sub(x, y) };
            let [low, high] = if opcode == O::IAddCarry { [result, x] } else { [x, y] };
            let wrapped = b.icmp(IntPredicate::Ult, low, high);
            let carry = b.cast(CastOp::ZExt, wrapped, b.ty(x));
            b.aggregate(ty, &[result, carry])
        }
        (O::SMulExtended | O::UMulExtended, &[x, y]) if b.ty(x) != Type::I32 => {
            let sign = if opcode == O::SMulExtended { Sign::Signed } else { Sign::Unsigned };
            let halves = [b.mul(x, y), high_product(b, sign, x, y)];
            b.aggregate(ty, &halves)
        }

        (O::FMod, &[x, y]) => float_modulo(Floats { b, flags }, x, y),
        (O::VectorTimesScalar, &[vector, factor]) => {
            let factors = b.splat(factor, ty);
            Floats { b, flags }.binary(BinaryOp::FMul, vector, factors)
        }
        (O::Dot, &[x, y]) => dot(Floats { b, flags }, x, y),
        (O::QuantizeToF16, _) => {
            b.spirv_op(SpirvOp::Instruction(opcode), ty, Flags::LANEWISE, args)
        }

        (O::PtrDiff, &[left, right]) => pointer_difference(b, ty, left, right)?,
        // Vulkan has no clock for a work-group, and the device's serves it too.
        (O::ReadClockKHR, &[scope])
            if b.body.dfg.as_unsigned(scope) == Some(Scope::Workgroup.0.into()) =>
        {
            let scope = b.i32(Scope::Device.0);
            b.spirv(opcode, ty, &[scope])
        }
        _ => return None,
    })
}

/// The remainder with the divisor's sign.
fn float_modulo(mut f: Floats<'_, '_>, x: Value, y: Value) -> Value {
    let remainder = f.binary(BinaryOp::FRem, x, y);
    let signed = f.intrinsic(Intrinsic::CopySign, &[remainder, y]);
    let is_wrong = f.compare(FloatPredicate::One, signed, remainder);
    let other = f.binary(BinaryOp::FAdd, remainder, y);
    f.b.select(is_wrong, other, signed)
}

fn dot(mut f: Floats<'_, '_>, x: Value, y: Value) -> Value {
    let [first_x, first_y] = [x, y].map(|vector| lane_of(f.b, vector, 0));
    let first = f.binary(BinaryOp::FMul, first_x, first_y);
    (1..f.b.ty(x).lanes()).fold(first, |sum, lane| {
        let [x, y] = [x, y].map(|vector| lane_of(f.b, vector, lane));
        f.intrinsic(Intrinsic::FMulAdd, &[x, y, sum])
    })
}

fn pointer_difference(b: &mut Builder<'_>, ty: Type, left: Value, right: Value) -> Option<Value> {
    let (element, left) = viewed(&b.body.dfg, left)?;
    let (_, right) = viewed(&b.body.dfg, right)?;
    let number = b.types.pointer_int(b.ty(left).address_space()?);
    let [left, right] = [left, right].map(|pointer| b.cast(CastOp::PtrToInt, pointer, number));
    let bytes = b.sub(left, right);
    // A number's or a vector's size is a power of two.
    let count = b.binary_with(BinaryOp::AShr, bytes, b.types.size(element).ilog2().into());
    Some(b.sext_or_trunc(count, ty))
}
