//! Arithmetic, comparisons and conversions.

use spirv_llc_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value};
use spirv_llc_mc_desc::Opcode;

use super::Decoder;
use crate::Result;

impl Decoder<'_> {
    #[inline]
    pub(super) fn binary(&mut self, op: BinaryOp) -> Result<Value> {
        let [left, mut right] = self.operands()?;
        let mut b = self.b();
        // A shift's count may have another width.
        if matches!(op, BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr) {
            right = b.zext_or_trunc(right, b.ty(left));
        }
        Ok(b.binary(op, left, right))
    }

    pub(super) fn compare(&mut self, op: Op) -> Result<Value> {
        let operands = self.operands::<2>()?;
        let ty = self.result;
        Ok(self.b().inst(op, ty, &operands))
    }

    pub(super) fn conversion(&mut self) -> Result<Value> {
        use Opcode as O;
        let [value] = self.operands()?;
        let (opcode, ty) = (self.inst.opcode, self.result);
        let mut b = self.b();
        let op = match opcode {
            O::UConvert => return Ok(b.zext_or_trunc(value, ty)),
            O::SConvert => return Ok(b.sext_or_trunc(value, ty)),
            O::FConvert => {
                // LLVM has no cast between `half` and `bfloat`.
                if b.ty(value) != ty && b.ty(value).scalar_bits() == ty.scalar_bits() {
                    let wide = b.cast(CastOp::FpExt, value, ty.with_scalar(Type::FLOAT));
                    return Ok(b.cast(CastOp::FpTrunc, wide, ty));
                }
                return Ok(b.fpext_or_trunc(value, ty));
            }
            O::Bitcast => return self.bitcast(value),
            O::ConvertFToU => CastOp::FpToUi,
            O::ConvertFToS => CastOp::FpToSi,
            O::ConvertUToF => CastOp::UiToFp,
            O::ConvertSToF => CastOp::SiToFp,
            O::ConvertPtrToU => CastOp::PtrToInt,
            O::ConvertUToPtr => CastOp::IntToPtr,
            _ => CastOp::AddrSpaceCast,
        };
        Ok(b.cast(op, value, ty))
    }

    /// Unlike LLVM's, `OpBitcast` also goes between a pointer and integers.
    fn bitcast(&mut self, value: Value) -> Result<Value> {
        let (from, to) = (self.ty(value), self.result);
        let types = self.types();
        let as_int = |ty: Type, space| ty.with_scalar(types.pointer_int(space));
        let only_retypes =
            to.is_pointer() && self.type_of(self.inst.args[0]).is_ok_and(|ty| ty == to);
        let mut b = self.b();
        Ok(match (from.address_space(), to.address_space()) {
            _ if only_retypes => value,
            (Some(_), Some(_)) => b.cast(CastOp::AddrSpaceCast, value, to),
            (Some(space), None) => {
                let address = b.cast(CastOp::PtrToInt, value, as_int(from, space));
                b.bitcast(address, to)
            }
            (None, Some(space)) => {
                let address = b.bitcast(value, as_int(to, space));
                b.cast(CastOp::IntToPtr, address, to)
            }
            (None, None) => b.bitcast(value, to),
        })
    }

    /// What LLVM has under another name, or as a few instructions.
    pub(super) fn arithmetic(&mut self) -> Result<Value> {
        use Opcode as O;
        let (inst, ty) = (self.inst, self.result);
        match inst.opcode {
            O::Undef | O::PoisonKHR => return Ok(self.b().undef(ty)),
            O::SizeOf => {
                let size = self.types().size(self.pointee_of(inst.take::<1>()?[0])?);
                return Ok(self.b().constant(ty, size));
            }
            O::PtrDiff => return self.pointer_difference(),
            _ => {}
        }
        let operands = self.values(inst.args)?;
        let mut b = self.b();
        Ok(match (inst.opcode, &operands[..]) {
            (O::CopyObject, &[value]) => value,
            (O::SNegate, &[value]) => b.neg(value),
            (O::Not | O::LogicalNot, &[value]) if ty.int_bits().is_some() => b.not(value),
            (O::FNegate, [_]) => b.inst(Op::FNeg, ty, &operands),
            (O::FreezeKHR, [_]) => b.inst(Op::Freeze, ty, &operands),
            (O::Select, &[condition, if_true, if_false]) => b.select(condition, if_true, if_false),
            (O::BitReverse, [_]) => b.intrinsic(Intrinsic::BitReverse, &operands),
            (O::ArithmeticFenceEXT, [_]) => b.intrinsic(Intrinsic::ArithmeticFence, &operands),
            (O::ExpectKHR, [_, _]) => b.intrinsic(Intrinsic::Expect, &operands),
            (O::AssumeTrueKHR, [_]) => b.inst(Op::Intrinsic(Intrinsic::Assume), ty, &operands),
            (O::VectorTimesScalar, &[vector, scalar]) => {
                let factor = self.splat(scalar, ty)?;
                self.b().fmul(vector, factor)
            }
            (O::SMod, &[left, right]) => b.modulo(left, right),
            (O::FMod, &[left, right]) => {
                // The result has the divisor's sign, where a remainder has the dividend's.
                let remainder = b.binary(BinaryOp::FRem, left, right);
                let signed = b.intrinsic(Intrinsic::CopySign, &[remainder, right]);
                let is_off = b.fcmp(FloatPredicate::One, remainder, signed);
                let moved = b.fadd(remainder, right);
                b.select(is_off, moved, signed)
            }
            (O::IAddCarry, &[left, right]) => {
                let sum = b.add(left, right);
                let carry = b.icmp(IntPredicate::Ult, sum, left);
                let carry = b.zext_or_trunc(carry, b.ty(sum));
                b.aggregate(ty, &[sum, carry])
            }
            (O::ISubBorrow, &[left, right]) => {
                let difference = b.sub(left, right);
                let borrow = b.icmp(IntPredicate::Ult, left, right);
                let borrow = b.zext_or_trunc(borrow, b.ty(difference));
                b.aggregate(ty, &[difference, borrow])
            }
            _ => return Err(inst.misfit()),
        })
    }

    fn pointer_difference(&mut self) -> Result<Value> {
        let pointers = self.operands::<2>()?;
        let ty = self.result;
        let stride = self.types().size(self.pointee_of(self.inst.args[0])?).max(1);
        let address =
            self.types().pointer_int(self.ty(pointers[0]).address_space().unwrap_or_default());
        let mut b = self.b();
        let [left, right] = pointers.map(|pointer| b.cast(CastOp::PtrToInt, pointer, address));
        let bytes = b.sub(left, right);
        let elements = b.binary_with(BinaryOp::SDiv, bytes, stride);
        Ok(b.sext_or_trunc(elements, ty))
    }
}
