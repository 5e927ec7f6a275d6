//! Builds one SPIR-V instruction from a list of arguments, by the grammar and the instruction's
//! signature.

use smallvec::SmallVec;
use spirv_llc_ir::{Align, CastOp, Type, Value};
use spirv_llc_mc_desc::{
    Capability, Category, Class, ExtInst, MemoryAccess, Opcode, OperandKind, OperandSpec,
    Quantifier, Scope, opencl_std,
};

use super::call::{Call, Values};
use super::typing::{self, Signature};
use super::{Lowering, atomic_instructions, barriers, fallbacks, signatures, with};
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

/// What an argument is to its instruction.
#[derive(Clone, Copy)]
enum Role {
    /// An operand that the signature describes.
    Slot,
    /// Any other id.
    Id,
    /// A scope, or memory semantics.
    Synchronization,
    Literal(u32),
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
        let computes = matches!(opcode.class(), Class::Arithmetic | Class::RelationalAndLogical)
            && opcode != Opcode::Dot;
        if computes && self.lacks_bfloat_arithmetic(ty, &operands) {
            return self.in_float(result, args, |call, result, args| {
                call.instruction(opcode, result, args)
            });
        }
        let value = match fallbacks::expand(self, opcode, ty, &operands)? {
            Some(value) => value,
            None if opcode.class() == Class::Atomic => {
                atomic_instructions::build_from_operands(self, opcode, ty, &operands)?
            }
            None if opcode.class() == Class::Barrier && self.cx.target.is_vulkan() => {
                barriers::build_in_shader(self, opcode, &operands)?
            }
            None if matches!(opcode, Opcode::ControlBarrier | Opcode::MemoryBarrier) => {
                barriers::build_in_kernel(self, opcode, &operands)
            }
            None => {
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
        if self.cx.target.is_vulkan() {
            return Err(Fault::unsupported(format!(
                "the OpenCL builtin `{}` cannot be used in a shader",
                self.name()
            )));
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
        let has_it = Need::from(Capability::BFloat16ArithmeticINTEL).is_met_by(self.cx.target);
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

    /// The instruction's own result type and operands.
    pub(super) fn operands(
        &mut self,
        signature: Signature,
        grammar: &[OperandSpec],
        result: Type,
        args: &[Value],
    ) -> Result<(Type, Values)> {
        let roles = self.roles(grammar, args)?;
        let slotted = roles.iter().zip(args).filter(|(role, _)| matches!(role, Role::Slot));
        let given: SmallVec<[Type; 8]> = slotted.map(|(_, &arg)| self.ty(arg)).collect();
        let generic = self.fit(signature.generic_type(self.cx.types, result, &given))?;
        let ty = self.fit(self.slot_type(signature.result, generic, result))?;

        let mut slots = (0..).map_while(|index| signature.operand(index));
        let mut operands = Values::new();
        for (role, &arg) in roles.into_iter().zip(args) {
            operands.push(match role {
                Role::Slot => self.fill_slot(self.fit(slots.next())?, generic, arg)?,
                Role::Id => self.ensure(typing::numbers(self.ty(arg))).map(|()| arg)?,
                Role::Synchronization => self.synchronization(arg)?,
                Role::Literal(word) => self.b.literal(word),
            });
        }
        self.ensure(signature.rule.is_none_or(|rule| rule(self, ty, &operands)))?;
        Ok((ty, operands))
    }

    /// A scope or memory semantics, as an operand.
    pub(super) fn synchronization(&mut self, arg: Value) -> Result<Value> {
        let word = self.any_int_as_i32(arg)?;
        if self.cx.target.is_vulkan() && self.constant(word).is_none() {
            return Err(self.needs("constant scopes and memory semantics in a shader"));
        }
        Ok(word)
    }

    /// Matches the arguments with the grammar's operands, one role for each.
    fn roles(&self, grammar: &[OperandSpec], args: &[Value]) -> Result<SmallVec<[Role; 8]>> {
        let mut roles = SmallVec::new();
        for spec in grammar
            .iter()
            .filter(|spec| !matches!(spec.kind, OperandKind::IdResultType | OperandKind::IdResult))
        {
            while roles.len() < args.len() || spec.quantifier == Quantifier::One {
                self.push_role(spec.kind, Role::Slot, args, &mut roles)?;
                if spec.quantifier != Quantifier::Any {
                    break;
                }
            }
        }
        self.ensure(roles.len() == args.len())?;
        Ok(roles)
    }

    /// Gives the next argument its role, and those that follow as an enumerant's parameters theirs.
    fn push_role(
        &self,
        kind: OperandKind,
        id: Role,
        args: &[Value],
        roles: &mut SmallVec<[Role; 8]>,
    ) -> Result<()> {
        let arg = *self.fit(args.get(roles.len()))?;
        match (kind, kind.category()) {
            (OperandKind::IdScope | OperandKind::IdMemorySemantics, _) => {
                roles.push(Role::Synchronization)
            }
            (_, Category::Id) => roles.push(id),
            (_, Category::Literal | Category::Composite) => {
                roles.push(Role::Literal(self.word(arg, "argument")?))
            }
            (_, category) => {
                let word = self.constant(arg).and_then(|number| u32::try_from(number).ok());
                let count = |word: u32| {
                    if category == Category::BitEnum { word.count_ones() as usize } else { 1 }
                };
                let word = word.filter(|&word| kind.enumerants_in(word).count() == count(word));
                let word = word.ok_or_else(|| {
                    self.needs(&format!("a constant and valid {kind:?} argument"))
                })?;
                if kind == OperandKind::MemoryAccess {
                    self.memory_operands(&args[roles.len()..])?;
                }
                roles.push(Role::Literal(word));
                for parameter in
                    kind.enumerants_in(word).flat_map(|enumerant| enumerant.parameters())
                {
                    self.push_role(parameter.kind, Role::Id, args, roles)?;
                }
            }
        }
        Ok(())
    }

    /// The mask of memory operands that starts `args`, and the alignment that it gives.
    pub(super) fn memory_operands(&self, args: &[Value]) -> Result<(MemoryAccess, Option<Align>)> {
        let mask = MemoryAccess(
            args.first().map_or(Ok(0), |&mask| self.word(mask, "MemoryAccess argument"))?,
        );
        // The others need Vulkan's memory model, or ids that a call cannot give.
        if !(MemoryAccess::Volatile | MemoryAccess::Aligned | MemoryAccess::Nontemporal)
            .contains(mask)
        {
            return Err(self.needs("memory operands among Volatile, Aligned and Nontemporal"));
        }
        let Some(&bytes) = args.get(1).filter(|_| mask.contains(MemoryAccess::Aligned)) else {
            return Ok((mask, None));
        };
        let align = Align::new(self.word(bytes, "alignment")?.into());
        Ok((mask, Some(align.ok_or_else(|| self.needs("an alignment that is a power of two"))?)))
    }

    /// Refuses what logical addressing lacks.
    pub(super) fn need_addresses(&self) -> Result<()> {
        if self.cx.target.has_physical_addressing() {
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
