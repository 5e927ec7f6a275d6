//! Inline assembly, which only `SPV_INTEL_inline_assembly` can carry.

use spirv_llc_ir::{Edit, InlineAsm, InlineAsmRef, Type, Value};
use spirv_llc_mc_desc::{Decoration, Extension, Opcode};

use super::expander::Expander;
use crate::support::error::{Fault, Result};
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

impl Expander<'_, '_> {
    pub(super) fn inline_asm(
        &mut self,
        asm: InlineAsmRef,
        ty: Type,
        args: &[Value],
    ) -> Result<Edit> {
        let asm = self.body.inline_asm[asm].clone();
        if !(self.is_opencl() && self.cx.target.allows(Extension::SPV_INTEL_inline_assembly)) {
            return self.empty_asm(&asm, ty, args).ok_or_else(|| {
                let fault = Fault::unsupported("core SPIR-V has no inline assembly");
                if self.is_opencl() {
                    fault.help("allow it with --spirv-ext=+SPV_INTEL_inline_assembly")
                } else {
                    fault
                }
            });
        }
        let module = self.cx.module;
        let triple = self.string(&module.triple);
        let target = self.spirv(Opcode::AsmTargetINTEL, Type::VOID, &triple);
        let params: Vec<Type> = args.iter().map(|&arg| self.ty(arg)).collect();
        let signature = SpirvOp::TypeId(self.types.function(ty, &params));
        let mut operands = vec![self.spirv_leaf(signature), target];
        operands.extend(
            [&asm.text, &asm.constraints].into_iter().flat_map(|text| self.string(text.as_bytes())),
        );
        let code = self.spirv(Opcode::AsmINTEL, ty, &operands);
        if asm.has_side_effects {
            self.decorate(code, Decoration::SideEffectsINTEL, &[]);
        }
        // The signature has a plain `ptr`, which is a pointer to bytes, for any pointer.
        let mut operands = vec![code];
        operands.extend(
            args.iter().map(
                |&arg| {
                    if self.ty(arg).is_pointer() { self.view(arg, Type::I8) } else { arg }
                },
            ),
        );
        Ok(Edit::Replace(self.spirv(Opcode::AsmCallINTEL, ty, &operands)))
    }

    /// Assembly without instructions only hides something from an optimiser: it does nothing, or
    /// passes a value on.
    fn empty_asm(&self, asm: &InlineAsm, ty: Type, args: &[Value]) -> Option<Edit> {
        match *args {
            _ if !asm.text.trim().is_empty() => None,
            _ if ty == Type::VOID => Some(Edit::Remove),
            [value] if self.ty(value) == ty && asm.constraints.split(',').nth(1) == Some("0") => {
                Some(Edit::Replace(value))
            }
            _ => None,
        }
    }
}
