//! Calls, direct and through pointers.

use spirv_llc_ir::{Function, Type, Value};
use spirv_llc_mc_desc::Opcode;

use super::operands::Words;
use super::{Selected, Selector};
use crate::emit::fragment::{Ref, Request};
use crate::emit::pointee_types::as_pointer;
use crate::target::float_controls::Fusing;
use crate::target::spaces;
use crate::target::spirv_op::SpirvOp;

impl Selector<'_, '_> {
    pub(super) fn call(&mut self, inst: Value, callee: Function) -> Selected {
        if !self.program.module.functions[callee].is_defined {
            // What another module does is not known.
            self.uses.fusing = Fusing::Forbidden;
        }
        let id = self.callee(callee);
        self.call_with(
            Opcode::FunctionCall,
            id,
            self.program.pointees.signature(callee),
            self.dfg.operands(inst),
        )
    }

    pub(super) fn call_indirect(&mut self, inst: Value, signature: Type) -> Selected {
        let (&callee, arguments) =
            self.dfg.operands(inst).split_first().expect("a verified call has a callee");
        let pointer = self.pointer(callee, signature);
        self.call_with(Opcode::FunctionPointerCallINTEL, pointer, signature, arguments)
    }

    fn call_with(
        &mut self,
        opcode: Opcode,
        callee: Ref,
        signature: Type,
        arguments: &[Value],
    ) -> Selected {
        let Some(signature) =
            self.types.as_function(signature).filter(|found| found.params.len() == arguments.len())
        else {
            return self.refuse("SPIR-V has no variadic calls");
        };
        let is_retyped = |(&argument, &ty): (&Value, &Type)| {
            self.types.as_target(ty).is_some() && self.dfg.ty(argument) != ty
        };
        if self.program.target.is_vulkan()
            && arguments.iter().zip(&signature.params).any(is_retyped)
        {
            return self
                .refuse("a shader cannot pass this resource to a function of another module");
        }
        if !self.program.target.has_physical_addressing()
            && !arguments
                .iter()
                .zip(&signature.params)
                .all(|(&it, &ty)| self.is_logical_argument(it, ty))
        {
            return self.refuse(
                "a shader can pass a function of another module only a whole local, static or \
                 group-shared variable",
            );
        }
        let mut words = Words::from_slice(&[callee.into()]);
        words.extend(
            arguments
                .iter()
                .zip(&signature.params)
                .map(|(&argument, &ty)| self.value_as(argument, ty).into()),
        );
        let ty = self.out.ty(signature.result);
        self.result(signature.result, |this| this.out.define(opcode, ty, &words))
    }

    /// Whether logical addressing lets a call take this value for a parameter of the type `wanted`.
    fn is_logical_argument(&self, argument: Value, wanted: Type) -> bool {
        let Some((_, space)) = as_pointer(self.types, wanted) else { return true };
        match space {
            _ if space != self.space(argument) => false,
            spaces::DEVICE_ADDRESS | spaces::UNIFORM_CONSTANT => true,
            spaces::FUNCTION | spaces::PRIVATE | spaces::WORKGROUP => {
                let mut pointer = argument;
                while let Some(SpirvOp::View(_)) = SpirvOp::of(self.dfg, pointer) {
                    pointer = self.dfg.operands(pointer)[0];
                }
                SpirvOp::of(self.dfg, pointer) != Some(SpirvOp::Instruction(Opcode::AccessChain))
            }
            _ => false,
        }
    }

    /// The id of a function that this one uses.
    pub(super) fn callee(&mut self, function: Function) -> Ref {
        self.uses.callees.push(function);
        self.out.request(Request::Function(function))
    }

    pub(super) fn function_pointer(&mut self, function: Function) -> Selected {
        let pointee = self.program.pointees.signature(function);
        let ty =
            self.out.pointer_type(pointee, self.program.module.functions[function].address_space);
        let words = [ty.into(), self.callee(function).into()];
        Selected {
            id: self
                .out
                .request(Request::Instruction(Opcode::ConstantFunctionPointerINTEL, words.into())),
            pointee,
        }
    }
}
