//! Lanes of vectors and members of aggregates.

use spirv_llc_ir::{IndexList, Op, Value};
use spirv_llc_mc_desc::Opcode;

use super::operands::Words;
use super::{Selected, Selector};
use crate::emit::fragment::Ref;

impl Selector<'_, '_> {
    pub(super) fn extract_element(&mut self, inst: Value) -> Ref {
        let [vector, lane] = self.dfg.args(inst);
        self.at_lane(inst, &[vector], lane, Opcode::CompositeExtract, Opcode::VectorExtractDynamic)
    }

    pub(super) fn insert_element(&mut self, inst: Value) -> Ref {
        let [vector, element, lane] = self.dfg.args(inst);
        self.at_lane(
            inst,
            &[element, vector],
            lane,
            Opcode::CompositeInsert,
            Opcode::VectorInsertDynamic,
        )
    }

    /// `operands` are those of the `fixed` instruction, with the vector last.
    fn at_lane(
        &mut self,
        inst: Value,
        operands: &[Value],
        lane: Value,
        fixed: Opcode,
        dynamic: Opcode,
    ) -> Ref {
        let Some(lane) = self.dfg.as_unsigned(lane) else {
            return self.at_dynamic_lane(inst, dynamic);
        };
        let ty = self.out.ty(self.dfg.ty(inst));
        if lane >= self.dfg.ty(operands[operands.len() - 1]).lanes().into() {
            return self.null_or_undef(Op::Undef, ty);
        }
        let mut words = self.values_of(operands);
        words.push(lane as u32);
        self.out.define_core(fixed, ty, &words)
    }

    /// An index past the end gives poison in LLVM, which therefore hoists these instructions past
    /// their bounds checks. In SPIR-V it is undefined behaviour, so the index wraps around.
    fn at_dynamic_lane(&mut self, inst: Value, opcode: Opcode) -> Ref {
        let operands = self.dfg.operands(inst);
        let last = operands.len() - 1;
        let lanes = u64::from(self.dfg.ty(operands[0]).lanes());
        let mut words = self.values_of(operands);
        if !self.dfg.is_plainly_below(operands[last], lanes) {
            let ty = self.dfg.ty(operands[last]);
            let (wrap, bound) = if lanes.is_power_of_two() {
                (Opcode::BitwiseAnd, lanes - 1)
            } else {
                (Opcode::UMod, lanes)
            };
            let bound = self.out.number(ty, bound);
            let ty = self.out.ty(ty);
            words[last] = self.out.define_core(wrap, ty, &[words[last], bound.into()]).into();
        }
        let ty = self.out.ty(self.dfg.ty(inst));
        self.out.define_core(opcode, ty, &words)
    }

    /// A shuffle, `extractvalue` or `insertvalue`. A pointer inside an aggregate points to `i8`.
    pub(super) fn with_literals(
        &mut self,
        opcode: Opcode,
        inst: Value,
        literals: IndexList,
    ) -> Selected {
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
