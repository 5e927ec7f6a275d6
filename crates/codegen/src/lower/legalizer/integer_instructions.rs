//! SPIR-V's own instructions on the integers that a Vulkan device lacks, as plain IR.
//!
//! ```text
//! %m = UMin i64 %a, %b    %less = icmp ult i64 %a, %b
//!                         %m = select i1 %less, i64 %a, i64 %b
//! ```

use spirv_llc_ir::{BinaryOp, CastOp, Dfg, IntPredicate, Type, Value};
use spirv_llc_mc_desc::{ExtInst, Opcode, glsl_std};

use super::Legalizer;
use super::parts::bit_width;
use crate::support::error::Result;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

/// What an instruction that only compares and chooses does.
#[derive(Clone, Copy)]
enum Choice {
    /// Keeps the first operand where each predicate holds of it and the next operand, and else
    /// takes that one.
    Bounds(&'static [IntPredicate]),
    Magnitude,
    Sign,
}

const CHOICES: [(ExtInst, Choice); 8] = {
    use IntPredicate::*;
    [
        (glsl_std::UMin, Choice::Bounds(&[Ult])),
        (glsl_std::SMin, Choice::Bounds(&[Slt])),
        (glsl_std::UMax, Choice::Bounds(&[Ugt])),
        (glsl_std::SMax, Choice::Bounds(&[Sgt])),
        (glsl_std::UClamp, Choice::Bounds(&[Ugt, Ult])),
        (glsl_std::SClamp, Choice::Bounds(&[Sgt, Slt])),
        (glsl_std::SAbs, Choice::Magnitude),
        (glsl_std::SSign, Choice::Sign),
    ]
};

fn choice_of(dfg: &Dfg, inst: Value) -> Option<Choice> {
    let SpirvOp::Extended(extended) = SpirvOp::of(dfg, inst)? else { return None };
    CHOICES.iter().find(|row| row.0 == extended).map(|row| row.1)
}

/// Whether `inst` is a minimum, a maximum or their like.
pub(super) fn is_comparing_instruction(dfg: &Dfg, inst: Value) -> bool {
    choice_of(dfg, inst).is_some()
}

impl Legalizer<'_, '_> {
    /// What stands for an instruction on illegal integers, if anything can.
    pub(super) fn emulate_instruction(&mut self, inst: Value) -> Result<Option<Value>> {
        let is_illegal_int =
            |ty: Type| ty.int_bits().is_some() && !self.rules.is_legal(ty.scalar());
        if !self.cx.target.is_vulkan() || !self.types_of(inst).any(is_illegal_int) {
            return Ok(None);
        }
        let ty = self.b.ty(inst);
        let operands = self.b.operands(inst);
        if let Some(choice) = choice_of(&self.b.body.dfg, inst) {
            return Ok(Some(self.choose(choice, &operands)));
        }
        let Some(SpirvOp::Instruction(opcode)) = SpirvOp::of(&self.b.body.dfg, inst) else {
            return Ok(None);
        };
        Ok(match (opcode, &operands[..]) {
            (Opcode::ExpectKHR, &[value, _]) => Some(value),
            (Opcode::CompositeConstruct, lanes)
                if ty.is_vector() && lanes.len() == ty.lanes() as usize =>
            {
                Some(self.b.vector(lanes))
            }
            (Opcode::ReadClockKHR, _) => {
                let words = self.b.spirv(opcode, Type::I32.vector(2), &operands);
                Some(self.b.bitcast(words, ty))
            }
            (Opcode::SDot, &[left, right]) => Some(self.dot(ty, [left, right], [true, true])),
            (Opcode::UDot, &[left, right]) => Some(self.dot(ty, [left, right], [false, false])),
            (Opcode::SUDot, &[left, right]) => Some(self.dot(ty, [left, right], [true, false])),
            _ => self.emulate_group_instruction(inst, opcode)?,
        })
    }

    fn choose(&mut self, choice: Choice, operands: &[Value]) -> Value {
        let value = operands[0];
        let ty = self.b.ty(value);
        match choice {
            Choice::Bounds(predicates) => {
                predicates.iter().zip(&operands[1..]).fold(value, |kept, (&predicate, &bound)| {
                    let holds = self.b.icmp(predicate, kept, bound);
                    self.b.select(holds, kept, bound)
                })
            }
            Choice::Magnitude => {
                let is_negative = self.b.icmp_with(IntPredicate::Slt, value, 0);
                let negated = self.b.neg(value);
                self.b.select(is_negative, negated, value)
            }
            Choice::Sign => {
                let signs = self.b.binary_with(BinaryOp::AShr, value, (bit_width(ty) - 1).into());
                let is_set = self.b.icmp_with(IntPredicate::Ne, value, 0);
                let one = self.b.cast(CastOp::ZExt, is_set, ty);
                self.b.or(signs, one)
            }
        }
    }

    fn dot(&mut self, ty: Type, vectors: [Value; 2], are_signed: [bool; 2]) -> Value {
        let wide = self.b.ty(vectors[0]).with_scalar(ty);
        let [left, right] = [0, 1].map(|side| self.resize(vectors[side], wide, are_signed[side]));
        let products = self.b.mul(left, right);
        self.b.fold_lanes(BinaryOp::Add, products)
    }
}
