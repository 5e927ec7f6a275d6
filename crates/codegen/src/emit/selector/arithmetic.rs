//! Arithmetic, comparisons and `select`.

use spirv_llc_ir::{BinaryOp, FloatPredicate, IntPredicate, Node, Type, Value};
use spirv_llc_mc_desc::{Capability, Opcode};

use super::{Selected, Selector};
use crate::emit::fragment::Ref;
use crate::target::opcodes::{FunnelShift, binary_opcode};

fn int_comparison(predicate: IntPredicate, ty: Type) -> Opcode {
    let is_bool = ty.scalar() == Type::I1;
    match predicate {
        IntPredicate::Eq if is_bool => Opcode::LogicalEqual,
        IntPredicate::Ne if is_bool => Opcode::LogicalNotEqual,
        IntPredicate::Eq => Opcode::IEqual,
        IntPredicate::Ne => Opcode::INotEqual,
        IntPredicate::Ugt => Opcode::UGreaterThan,
        IntPredicate::Uge => Opcode::UGreaterThanEqual,
        IntPredicate::Ult => Opcode::ULessThan,
        IntPredicate::Ule => Opcode::ULessThanEqual,
        IntPredicate::Sgt => Opcode::SGreaterThan,
        IntPredicate::Sge => Opcode::SGreaterThanEqual,
        IntPredicate::Slt => Opcode::SLessThan,
        IntPredicate::Sle => Opcode::SLessThanEqual,
    }
}

/// `None` for the two predicates that are constants.
fn float_comparison(predicate: FloatPredicate) -> Option<Opcode> {
    Some(match predicate {
        FloatPredicate::False | FloatPredicate::True => return None,
        FloatPredicate::Oeq => Opcode::FOrdEqual,
        FloatPredicate::Ogt => Opcode::FOrdGreaterThan,
        FloatPredicate::Oge => Opcode::FOrdGreaterThanEqual,
        FloatPredicate::Olt => Opcode::FOrdLessThan,
        FloatPredicate::Ole => Opcode::FOrdLessThanEqual,
        FloatPredicate::One => Opcode::FOrdNotEqual,
        FloatPredicate::Ord => Opcode::Ordered,
        FloatPredicate::Uno => Opcode::Unordered,
        FloatPredicate::Ueq => Opcode::FUnordEqual,
        FloatPredicate::Ugt => Opcode::FUnordGreaterThan,
        FloatPredicate::Uge => Opcode::FUnordGreaterThanEqual,
        FloatPredicate::Ult => Opcode::FUnordLessThan,
        FloatPredicate::Ule => Opcode::FUnordLessThanEqual,
        FloatPredicate::Une => Opcode::FUnordNotEqual,
    })
}

impl Selector<'_, '_> {
    #[inline(always)]
    pub(super) fn binary(&mut self, inst: Value, node: &Node, op: BinaryOp) -> Ref {
        self.require_arithmetic_on(node.ty);
        let operands = self.dfg.operands_of(node);
        let ty = self.out.ty(node.ty);
        let operands = [self.value(operands[0]), self.value(operands[1])];
        let id = self.out.define_pair(binary_opcode(op, node.ty), ty, operands);
        self.decorate_result(inst, id);
        id
    }

    #[inline(always)]
    pub(super) fn funnel_shift(&mut self, ty: Type, shift: &FunnelShift) -> Ref {
        let type_id = self.out.ty(ty);
        let kept = [self.value(shift.kept), self.out.number(ty, shift.counts[0])];
        let kept = self.out.define_pair(shift.opcodes[0], type_id, kept);
        let filler = [self.value(shift.filler), self.out.number(ty, shift.counts[1])];
        let parts = [kept, self.out.define_pair(shift.opcodes[1], type_id, filler)];
        self.out.define_pair(Opcode::BitwiseOr, type_id, parts)
    }

    pub(super) fn negate(&mut self, inst: Value) -> Ref {
        self.require_arithmetic_on(self.dfg.ty(inst));
        self.simple(Opcode::FNegate, inst)
    }

    /// The grammar does not say that computing on `bfloat` takes more than its type does.
    #[inline]
    fn require_arithmetic_on(&mut self, ty: Type) {
        if ty.scalar() == Type::BFLOAT {
            self.out.require(Capability::BFloat16ArithmeticINTEL);
        }
    }

    pub(super) fn compare_ints(&mut self, inst: Value, predicate: IntPredicate) -> Ref {
        let operands: [Value; 2] = self.dfg.args(inst);
        let ty = self.dfg.ty(operands[0]);
        let opcode = int_comparison(predicate, ty);
        let Some(space) = ty.address_space() else { return self.simple(opcode, inst) };
        let int = self.out.ty(self.types.pointer_int(space));
        let result = self.out.ty(Type::I1);
        let addresses = operands.map(|pointer| {
            let pointer = self.value(pointer);
            self.out.define(Opcode::ConvertPtrToU, int, &[pointer])
        });
        self.out.define_core(opcode, result, &addresses)
    }

    pub(super) fn compare_floats(&mut self, inst: Value, predicate: FloatPredicate) -> Ref {
        let ty = self.dfg.ty(inst);
        self.require_arithmetic_on(self.dfg.ty(self.dfg.operands(inst)[0]));
        match float_comparison(predicate) {
            None => self.out.number(ty, (predicate == FloatPredicate::True).into()),
            Some(opcode @ (Opcode::Ordered | Opcode::Unordered))
                if self.program.target.is_vulkan() =>
            {
                let ty = self.out.ty(ty);
                let are_nan = self.dfg.args::<2>(inst).map(|operand| {
                    let operand = self.value(operand);
                    self.out.define_core(Opcode::IsNan, ty, &[operand])
                });
                let either = self.out.define_core(Opcode::LogicalOr, ty, &are_nan);
                if opcode == Opcode::Unordered {
                    either
                } else {
                    self.out.define_core(Opcode::LogicalNot, ty, &[either])
                }
            }
            Some(opcode) => self.simple(opcode, inst),
        }
    }

    pub(super) fn select(&mut self, inst: Value) -> Selected {
        let Some(space) = self.dfg.ty(inst).address_space() else {
            return self.simple(Opcode::Select, inst).into();
        };
        let [condition, if_true, if_false] = self.dfg.args(inst);
        let pointee = self.solved(inst);
        let operands = [
            self.value(condition),
            self.pointer(if_true, pointee),
            self.pointer(if_false, pointee),
        ];
        let ty = self.out.pointer_type(pointee, space);
        Selected { id: self.out.define_core(Opcode::Select, ty, &operands), pointee }
    }
}
