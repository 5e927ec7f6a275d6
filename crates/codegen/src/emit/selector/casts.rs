//! Conversions.

use spirv_llc_ir::{AddressSpace, CastOp, Type, Value};
use spirv_llc_mc_desc::Opcode;

use super::{Selected, Selector};
use crate::emit::fragment::Ref;
use crate::target::opcodes::{address_space_casts, cast_opcode};

impl Selector<'_, '_> {
    pub(super) fn cast(&mut self, inst: Value, op: CastOp) -> Selected {
        let [operand] = self.dfg.args(inst);
        let from = self.dfg.ty(operand);
        let to = self.dfg.ty(inst);
        match (op, cast_opcode(op)) {
            (_, None) => {
                let pointer = self.selected(operand);
                self.change_space(pointer, self.space(operand), self.space(inst))
            }
            _ if from == to => self.selected(operand),
            _ if from.scalar() == Type::I1 => self.widen_bool(operand, op, to).into(),
            (CastOp::Trunc, _) if to.scalar() == Type::I1 => {
                let operand = self.value(operand);
                let one = self.out.number(from, 1);
                let from = self.out.ty(from);
                let to = self.out.ty(to);
                let low_bit = self.out.define_core(Opcode::BitwiseAnd, from, &[operand, one]);
                self.out.define_core(Opcode::IEqual, to, &[low_bit, one]).into()
            }
            (CastOp::IntToPtr, Some(opcode)) => {
                let address = self.value(operand);
                let pointee = self.solved(inst);
                let ty = self.out.pointer_type(pointee, self.space(inst));
                Selected { id: self.out.define(opcode, ty, &[address]), pointee }
            }
            (CastOp::PtrToInt, Some(opcode)) => {
                let pointer = self.value(operand);
                let ty = self.out.ty(to);
                self.out.define(opcode, ty, &[pointer]).into()
            }
            (_, Some(opcode)) => self.simple(opcode, inst).into(),
        }
    }

    /// A boolean has no bits to convert, so choose between two integers.
    fn widen_bool(&mut self, condition: Value, op: CastOp, ty: Type) -> Ref {
        if let (CastOp::UiToFp | CastOp::SiToFp, Some(opcode)) = (op, cast_opcode(op)) {
            let extension = if op == CastOp::SiToFp { CastOp::SExt } else { CastOp::ZExt };
            let integer = self.widen_bool(condition, extension, ty.with_scalar(Type::I32));
            let ty = self.out.ty(ty);
            return self.out.define_core(opcode, ty, &[integer]);
        }
        let if_true = if op == CastOp::SExt {
            u64::MAX >> (64 - ty.int_bits().unwrap_or(64).min(64))
        } else {
            1
        };
        let operands =
            [self.value(condition), self.out.number(ty, if_true), self.out.number(ty, 0)];
        let ty = self.out.ty(ty);
        self.out.define_core(Opcode::Select, ty, &operands)
    }

    pub(super) fn change_space(
        &mut self,
        mut pointer: Selected,
        from: AddressSpace,
        to: AddressSpace,
    ) -> Selected {
        for (opcode, space) in address_space_casts(self.program.target, from, to) {
            let ty = match space {
                Some(space) => self.out.pointer_type(pointer.pointee, space),
                None => self.out.ty(self.types.pointer_int(from)),
            };
            pointer.id = self.out.define(opcode, ty, &[pointer.id]);
        }
        pointer
    }
}
