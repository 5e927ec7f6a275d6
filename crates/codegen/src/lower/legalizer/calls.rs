//! Parameters, arguments and results, which travel in their carriers; and SPIR-V's own
//! instructions.

use spirv_llc_ir::{Edit, Op, Type, Value};

use super::Legalizer;
use crate::support::error::Result;
use crate::target::rules::Action;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

impl Legalizer<'_, '_> {
    /// Gives each parameter its carrier's type. What this builds is legalized by the walk that
    /// follows.
    pub(super) fn receive_parameters(&mut self, is_kernel: bool) -> Result<()> {
        for index in 0..self.b.body.params.len() {
            let old = self.b.body.params[index];
            let ty = self.b.ty(old);
            let carrier = self.rules.carrier(self.b.ty(old), is_kernel);
            self.check_supported(ty)?;
            if carrier != ty {
                let new = self.b.body.dfg.leaf(Op::Param(index as u32), carrier);
                self.b.body.params[index] = new;
                let value = self.out_of_memory_form(ty, new)?;
                self.b.body.dfg.replace(old, value);
            }
        }
        Ok(())
    }

    fn carried(&mut self, value: Value, is_kernel: bool) -> Result<Value> {
        let ty = self.b.ty(value);
        if self.rules.carrier(ty, is_kernel) == ty { Ok(value) } else { self.in_memory_form(value) }
    }

    pub(super) fn call(&mut self, inst: Value) -> Result<Edit> {
        let node = self.b.body.dfg[inst];
        let mut operands = self.b.operands(inst);
        let is_kernel = matches!(node.op, Op::Call(callee) if self.cx.function(callee).is_kernel());
        for operand in &mut operands {
            *operand = self.carried(*operand, is_kernel)?;
        }
        let result = self.repeat(inst, self.rules.carrier(node.ty, false), &operands);
        if let Op::CallIndirect(signature) = node.op {
            self.b.body.dfg[result].op = Op::CallIndirect(self.rules.memory_type(signature));
        }
        self.out_of_memory_form(node.ty, result).map(Edit::Replace)
    }

    pub(super) fn ret(&mut self, inst: Value) -> Result<Edit> {
        let [result] = self.b.args(inst);
        self.b.body.dfg.operands_mut(inst)[0] = self.carried(result, false)?;
        Ok(Edit::Keep)
    }

    /// An operation of SPIR-V's that is not split. It may name any type, but computes only on legal
    /// ones.
    pub(super) fn spirv_op(&mut self, inst: Value) -> Result<Edit> {
        let mut operands = self.b.operands(inst);
        match SpirvOp::of(&self.b.body.dfg, inst) {
            Some(SpirvOp::View(pointee)) => {
                self.check_supported(pointee)?;
                self.b.body.dfg[inst].op = SpirvOp::View(self.rules.viewed_type(pointee)).encode();
            }
            Some(SpirvOp::ConstantVariable(_)) => {
                operands[0] = self.constant_in_memory(operands[0])
            }
            _ => {}
        }
        for operand in &mut operands {
            if let Some(SpirvOp::TypeId(ty)) = SpirvOp::of(&self.b.body.dfg, *operand) {
                self.check_supported(ty)?;
                *operand = self.b.spirv_leaf(SpirvOp::TypeId(self.rules.carrier(ty, false)));
            } else if self.keeps_members(self.b.ty(*operand)) {
                *operand = self.held(*operand);
            }
        }
        self.b.body.dfg.set_operands(inst, &operands);
        let ty = self.b.ty(inst);
        match self.rules.action(ty) {
            Action::Relayout(memory) if self.keeps_members(ty) => {
                let held = self.repeat(inst, memory, &operands);
                return Ok(Edit::Replace(self.hold(ty, held)));
            }
            // A typed pointer, which only a view uses.
            Action::Relayout(memory) if !self.cx.types.is_aggregate(ty) => {
                self.b.body.dfg[inst].ty = memory
            }
            _ => {}
        }
        if self.types_of(inst).all(|ty| self.rules.is_legal(ty)) {
            Ok(Edit::Keep)
        } else {
            Err(self.unsupported_operand(inst))
        }
    }

    /// Whether `ty` is a struct whose memory type differs at most in being packed.
    fn keeps_members(&self, ty: Type) -> bool {
        let fields = |ty| self.cx.types.as_struct(ty).map(|structure| &structure.fields);
        fields(ty).is_some() && fields(ty) == fields(self.rules.memory_type(ty))
    }
}
