//! Lanes of vectors and members of aggregates.

use spirv_llc_ir::{IndexList, Op, Value};
use spirv_llc_mc_desc::Opcode;

use super::operands::Words;
use super::{Selected, Selector};
use crate::fragment::Ref;

impl Selector<'_, '_> {
    pub(super) fn extract_element(&mut self, inst: Value) -> Ref {
        let [vector, lane] = self.dfg.args(inst);
        self.at_lane(inst, &[vector], lane, Opcode::CompositeExtract, Opcode::VectorExtractDynamic)
    }

    pub(super) fn insert_element(&mut self, inst: Value) -> Ref {
        let [vector, element, lane] = self.dfg.args(inst);
        self.at_lane(inst, &[element, vector], lane, Opcode::CompositeInsert, Opcode::VectorInsertDynamic)
    }

    /// `operands` are those of the `fixed` instruction, with the vector last.
    fn at_lane(&mut self, inst: Value, operands: &[Value], lane: Value, fixed: Opcode, dynamic: Opcode) -> Ref {
        let Some(lane) = self.dfg.as_unsigned(lane) else { return self.simple(dynamic, inst) };
        let ty = self.out.ty(self.dfg.ty(inst));
        if lane >= self.dfg.ty(operands[operands.len() - 1]).lanes().into() {
            return self.null_or_undef(Op::Undef, ty);
        }
        let mut words = self.values_of(operands);
        words.push(lane as u32);
        self.out.define_core(fixed, ty, &words)
    }

    /// A shuffle, `extractvalue` or `insertvalue`. A pointer inside an aggregate points to `i8`.
    pub(super) fn with_literals(&mut self, opcode: Opcode, inst: Value, literals: IndexList) -> Selected {
        let mut words: Words = self
            .dfg
            .operands(inst)
            .iter()
            .map(|&operand| self.value_as(operand, self.dfg.ty(operand)).into())
            .collect();
        if opcode == Opcode::CompositeInsert {
            words.reverse();
        }
        words.extend(self.dfg[literals].iter().map(|&literal| self.out.literal(literal)));
        let ty = self.out.ty(self.dfg.ty(inst));
        self.result(self.dfg.ty(inst), |this| this.out.define_core(opcode, ty, &words))
    }
}
