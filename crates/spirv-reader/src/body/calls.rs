//! Calls of the module's own functions, through pointers, and of inline assembly.

use spirv_llc_ir::{InlineAsm, Intrinsic, Op, Type, Value};
use spirv_llc_mc_desc::{Decoration, Opcode};

use super::Decoder;
use crate::Result;
use crate::binary::{after_text, text};

impl Decoder<'_> {
    pub(super) fn call_instruction(&mut self) -> Result<Value> {
        let (inst, ty) = (self.inst, self.result);
        let [callee] = inst.take()?;
        let mut operands = self.values(inst.rest(1))?;
        let op = match inst.opcode {
            Opcode::FunctionCall => {
                let not_one = || inst.invalid(format_args!("needs %{callee} to be a function"));
                let function = self.cx.function(callee).ok_or_else(not_one)?;
                // A producer may be told to leave the intrinsics that it does not know as imports.
                let data = &self.module.functions[function];
                let intrinsic = Intrinsic::of_function(&data.name).filter(|_| !data.is_defined);
                intrinsic.map_or(Op::Call(function), Op::Intrinsic)
            }
            Opcode::AsmCallINTEL => {
                let assembly = self.assembly(callee)?;
                Op::InlineAsm(self.body.inline_asm.push(assembly))
            }
            _ => {
                let params: Vec<Type> = operands.iter().map(|&operand| self.ty(operand)).collect();
                operands.insert(0, self.value(callee)?);
                Op::CallIndirect(self.types().function(ty, &params))
            }
        };
        Ok(self.b().inst(op, ty, &operands))
    }

    fn assembly(&mut self, id: u32) -> Result<InlineAsm> {
        let definition = self.cx.definition(self.inst, id)?;
        self.inst.ensure(definition.opcode == Opcode::AsmINTEL)?;
        // Its type and its target come first.
        let strings = definition.rest(2);
        self.spend(strings.len() as u64 / 8)?;
        Ok(InlineAsm {
            text: text(strings).into(),
            constraints: text(after_text(strings)).into(),
            has_side_effects: self.cx.index.decoration(id, Decoration::SideEffectsINTEL).is_some(),
        })
    }
}
