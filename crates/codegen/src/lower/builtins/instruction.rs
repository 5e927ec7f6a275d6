//! Builds one SPIR-V instruction from a list of arguments, by the grammar and the instruction's
//! signature.

use spirv_llc_ir::{CastOp, Type, Value};
use spirv_llc_mc_desc::{Capability, Class, ExtInst, Opcode, Scope, opencl_std};

use super::call::{Call, Values};
use super::{Lowering, atomic_instructions, barriers, fallbacks, signatures, typing, with};
use crate::support::error::{Fault, Result};
use crate::target::requirements::Need;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

/// The builtin whose arguments are the operands of this instruction.
pub(super) fn instruction(opcode: Opcode) -> Lowering {
    with(move |call| call.instruction(opcode, call.result, &call.args.clone()))
}

/// The builtin whose arguments are the operands of this instruction after its scope.
pub(super) fn scoped(scope: Scope, opcode: Opcode) -> Lowering {
    with(move |call| call.prefixed(opcode, &[scope.into()], &call.args.clone()))
}

/// The builtin whose arguments are the operands of this extended instruction.
pub(super) fn extended(inst: ExtInst) -> Lowering {
    with(move |call| call.extended(inst, call.result, &call.args.clone()))
}

impl Call<'_, '_> {
    /// A core instruction with a result of type `result`. Literals and enumerants are given as
    /// integer constants.
    pub(super) fn instruction(
        &mut self,
        opcode: Opcode,
        result: Type,
        args: &[Value],
    ) -> Result<Value> {
        let signature = self.fit(signatures::of_opcode(opcode))?;
        if opcode.class() != Class::Atomic && args.iter().any(|&arg| self.ty(arg).is_pointer()) {
            self.need_addresses()?;
        }
        let (ty, operands) = self.operands(signature, opcode.operands(), result, args)?;

        // Without arithmetic on `bfloat`, the same instruction is built on `float`.
        let computes = matches!(opcode.class(), Class::Arithmetic | Class::RelationalAndLogical)
            && opcode != Opcode::Dot;
        if computes && self.lacks_bfloat_arithmetic(ty, &operands) {
            return self.in_float(result, args, |call, result, args| {
                call.instruction(opcode, result, args)
            });
        }

        // Atomics and barriers have scopes and orders that must be put in the environment's terms.
        let value = match fallbacks::expand(self, opcode, ty, &operands)? {
            Some(value) => value,
            None if opcode.class() == Class::Atomic => {
                atomic_instructions::build_from_operands(self, opcode, ty, &operands)?
            }
            None if opcode.class() == Class::Barrier && self.cx.target.is_vulkan() => {
                self.check_instruction_on_vulkan(opcode)?;
                barriers::build_in_shader(self, opcode, &operands)?
            }
            None if matches!(opcode, Opcode::ControlBarrier | Opcode::MemoryBarrier) => {
                barriers::build_in_kernel(self, opcode, &operands)
            }
            None => {
                self.check_instruction_on_vulkan(opcode)?;
                if let Some(capability) =
                    signatures::capability_for_types(self, opcode, ty, &operands)
                {
                    self.b.require(capability);
                }
                self.emit(SpirvOp::Instruction(opcode), ty, &operands)
            }
        };
        if result == Type::VOID { Ok(value) } else { self.convert_result(value, result) }
    }

    /// An instruction with the call's result, whose first operands are these enumerants.
    pub(super) fn prefixed(
        &mut self,
        opcode: Opcode,
        enumerants: &[u32],
        args: &[Value],
    ) -> Result<Value> {
        let mut all: Values = enumerants.iter().map(|&word| self.enumerant(word)).collect();
        all.extend_from_slice(args);
        self.instruction(opcode, self.result, &all)
    }

    /// An instruction of `OpenCL.std`.
    pub(super) fn extended(
        &mut self,
        inst: ExtInst,
        result: Type,
        args: &[Value],
    ) -> Result<Value> {
        if !self.cx.target.has_opencl_source() {
            return Err(Fault::unsupported(format!(
                "the OpenCL builtin `{}` cannot be used in a shader",
                self.name()
            ))
            .help(
                "a module without a kernel counts as a shader; if this is a library of OpenCL C, \
                 give the file of a kernel that calls it too",
            ));
        }
        let signature = signatures::of_extended(inst);
        let (ty, operands) = self.operands(signature, inst.operands(), result, args)?;
        if self.lacks_bfloat_arithmetic(ty, &operands) {
            self.ensure(inst != opencl_std::nextafter)?;
            return self
                .in_float(result, args, |call, result, args| call.extended(inst, result, args));
        }
        let value = self.emit(SpirvOp::Extended(inst), ty, &operands);
        if result == Type::VOID { Ok(value) } else { self.convert_result(value, result) }
    }

    /// Whether these are `bfloat` and the target cannot compute with that. If it can, the
    /// capability is declared.
    fn lacks_bfloat_arithmetic(&mut self, result: Type, operands: &[Value]) -> bool {
        if !operands
            .iter()
            .map(|&operand| self.ty(operand))
            .chain([result])
            .any(|ty| ty.scalar() == Type::BFLOAT)
        {
            return false;
        }
        let target = self.cx.target;
        let has_it =
            target.is_opencl() && Need::from(Capability::BFloat16ArithmeticINTEL).is_met_by(target);
        if has_it {
            self.b.require(Capability::BFloat16ArithmeticINTEL);
        }
        !has_it
    }

    /// Computes in `float` what takes or gives `bfloat`, and in 32 bits the integers that go with
    /// it.
    fn in_float(
        &mut self,
        result: Type,
        args: &[Value],
        compute: impl FnOnce(&mut Self, Type, &[Value]) -> Result<Value>,
    ) -> Result<Value> {
        self.ensure(args.iter().all(|&arg| typing::numbers(self.ty(arg))))?;
        let widened = |ty: Type| match ty.scalar() {
            Type::BFLOAT => ty.with_scalar(Type::FLOAT),
            Type::I16 => ty.with_scalar(Type::I32),
            _ => ty,
        };
        let widen = |&arg: &Value| {
            let ty = widened(self.ty(arg));
            self.b.cast(if typing::floats(ty) { CastOp::FpExt } else { CastOp::SExt }, arg, ty)
        };
        let args: Values = args.iter().map(widen).collect();
        let value = compute(self, widened(result), &args)?;
        Ok(self.b.cast(
            if typing::floats(result) { CastOp::FpTrunc } else { CastOp::Trunc },
            value,
            result,
        ))
    }

    /// Refuses in a shader what only a kernel's pointers can do.
    pub(super) fn need_addresses(&self) -> Result<()> {
        if self.cx.target.has_opencl_source() {
            return Ok(());
        }
        Err(Fault::unsupported(format!(
            "the builtin `{}` cannot take a pointer in a shader",
            self.name()
        )))
    }

    /// The word of an operand that is a literal.
    pub(super) fn literal_of(&self, operand: Value) -> Option<u32> {
        if let Some(SpirvOp::Literal(word)) = SpirvOp::of(&self.b.body.dfg, operand) {
            Some(word)
        } else {
            None
        }
    }
}
