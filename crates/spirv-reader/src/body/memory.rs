//! Variables, addresses, loads, stores and copies.

use smallvec::smallvec;
use spirv_llc_ir::{Access, Align, AttachmentKind, Flags, Intrinsic, MaskedOp, Op, Type, Value};
use spirv_llc_mc_desc::{MemoryAccess, Opcode};

use super::Decoder;
use super::operands::Values;
use crate::Result;
use crate::binary::Inst;
use crate::context::Context;

/// The type that a variable holds, and the id of its initialiser.
pub(crate) fn variable_parts(cx: &Context, inst: Inst<'_>) -> Result<(Type, Option<u32>)> {
    if inst.opcode == Opcode::UntypedVariableKHR {
        return Ok((cx.ty(inst, inst.take::<2>()?[1])?, inst.args.get(2).copied()));
    }
    let pointee = cx.pointee(cx.definition(inst, inst.result_type)?);
    Ok((pointee.ok_or_else(|| inst.misfit())?.1, inst.args.get(1).copied()))
}

/// One mask of memory operands, with its parameters.
#[derive(Clone, Copy, Default)]
struct MemoryOperands {
    flags: Flags,
    align: Option<Align>,
    /// The ids of the lists of scopes that the access is in, and is not in.
    scopes: [Option<u32>; 2],
}

impl MemoryOperands {
    /// Takes them off the front of `words`.
    #[inline]
    fn take(inst: Inst<'_>, words: &mut &[u32]) -> Result<Option<Self>> {
        use MemoryAccess as M;
        let Some(mask) = words.split_off_first().map(|&mask| M(mask)) else { return Ok(None) };
        let mut parameter = |bit: M| match mask.contains(bit) {
            true => words.split_off_first().map(|&word| Some(word)).ok_or_else(|| inst.misfit()),
            false => Ok(None),
        };
        let align = match parameter(M::Aligned)? {
            None | Some(0) => None,
            Some(bytes) => {
                let odd = || inst.invalid("has an alignment that is no power of two");
                Some(Align::new(bytes.into()).ok_or_else(odd)?)
            }
        };
        parameter(M::MakePointerAvailable)?;
        parameter(M::MakePointerVisible)?;
        let scopes = [parameter(M::AliasScopeINTELMask)?, parameter(M::NoAliasINTELMask)?];
        let mut flags = Flags::empty();
        flags.set(Flags::VOLATILE, mask.contains(M::Volatile));
        flags.set(Flags::NONTEMPORAL, mask.contains(M::Nontemporal));
        Ok(Some(Self { flags, align, scopes }))
    }
}

impl Decoder<'_> {
    /// What the type of a pointer says that it points to. That is bytes if it says nothing of use.
    pub(crate) fn pointee_of(&self, pointer: u32) -> Result<Type> {
        let pointee = self.cx.pointee(self.cx.declared_type(self.inst, pointer)?);
        Ok(pointee.map(|(_, ty)| ty).filter(|&ty| self.types().is_sized(ty)).unwrap_or(Type::I8))
    }

    pub(super) fn memory(&mut self) -> Result<Value> {
        use Opcode as O;
        let (inst, ty) = (self.inst, self.result);
        match inst.opcode {
            O::Load => {
                let [id] = inst.take()?;
                if let Some(builtin) = self.cx.called_variable(id) {
                    return self.read_builtin_variable(builtin, ty);
                }
                let pointer = self.value(id)?;
                self.access(Op::Load, ty, &[pointer])
            }
            O::Store => {
                let [pointer, value] = self.operands()?;
                self.access(Op::Store, self.ty(value), &[value, pointer])
            }
            O::Variable | O::UntypedVariableKHR => {
                let (held, initializer) = variable_parts(self.cx, inst)?;
                let (variable, align) = self.alloca(held, &[])?;
                if let Some(id) = initializer {
                    let value = self.value(id)?;
                    self.b().store(value, variable, align);
                }
                Ok(variable)
            }
            O::VariableLengthArrayINTEL => {
                let count = self.operands::<1>()?;
                Ok(self.alloca(self.pointee_of(inst.result)?, &count)?.0)
            }
            O::UntypedVariableLengthArrayINTEL => {
                let [element, count] = inst.take()?;
                let count = self.value(count)?;
                Ok(self.alloca(self.cx.ty(inst, element)?, &[count])?.0)
            }
            O::SaveMemoryINTEL => Ok(self.b().inst(Op::Intrinsic(Intrinsic::StackSave), ty, &[])),
            O::RestoreMemoryINTEL => {
                let saved = self.operands::<1>()?;
                Ok(self.b().inst(Op::Intrinsic(Intrinsic::StackRestore), ty, &saved))
            }
            O::LifetimeStart => self.lifetime(Intrinsic::LifetimeStart),
            O::LifetimeStop => self.lifetime(Intrinsic::LifetimeEnd),
            O::CopyLogical => {
                // The two types have the same members, so in a kernel they have the same layout.
                let [value] = self.operands()?;
                inst.ensure(self.types().size(self.ty(value)) == self.types().size(ty))?;
                let (slot, align) = (self.temporary(ty)?, self.types().align(ty));
                self.b().store(value, slot, align);
                Ok(self.b().load(ty, slot, align))
            }
            O::MaskedGatherINTEL | O::MaskedScatterINTEL => self.masked_access(),
            _ => self.copy(),
        }
    }

    fn alloca(&mut self, ty: Type, count: &[Value]) -> Result<(Value, Align)> {
        self.inst.ensure(self.result == Type::PTR)?;
        let align = self.cx.alignment(self.inst.result).unwrap_or(self.types().align(ty));
        Ok((self.b().inst(Op::Alloca(ty, align), Type::PTR, count), align))
    }

    /// A load or a store of a `ty`. Its memory operands follow the others.
    #[inline]
    fn access(&mut self, op: fn(Access) -> Op, ty: Type, operands: &[Value]) -> Result<Value> {
        let mut words = self.inst.rest(operands.len());
        let given = MemoryOperands::take(self.inst, &mut words)?.unwrap_or_default();
        let access = Access::plain(given.align.unwrap_or_else(|| self.types().align(ty)));
        let result = self.result;
        let inst = self.b().flagged(op(access), result, given.flags, operands);
        let kinds = [AttachmentKind::AliasScope, AttachmentKind::NoAlias];
        for (kind, list) in kinds.into_iter().zip(given.scopes) {
            list.into_iter().for_each(|list| self.attach_scopes(inst, kind, list));
        }
        Ok(inst)
    }

    fn copy(&mut self) -> Result<Value> {
        let inst = self.inst;
        let [target, source] = self.operands()?;
        let (length, natural, mut words) = if inst.opcode == Opcode::CopyMemorySized {
            (self.operands::<3>()?[2], Align::ONE, inst.rest(3))
        } else {
            // One of the two may be untyped.
            let is_typed = |id: &u32| {
                self.cx.declared_type(inst, *id).is_ok_and(|ty| ty.opcode == Opcode::TypePointer)
            };
            let typed =
                inst.args[..2].iter().copied().find(is_typed).ok_or_else(|| inst.misfit())?;
            let ty = self.pointee_of(typed)?;
            let (size, align) = (self.types().store_size(ty), self.types().align(ty));
            (self.b().constant(Type::I64, size), align, inst.rest(2))
        };
        // A single mask is for both pointers.
        let first = MemoryOperands::take(inst, &mut words)?.unwrap_or_default();
        let second = MemoryOperands::take(inst, &mut words)?.unwrap_or(first);
        let op = Op::MemCopy(first.align.unwrap_or(natural), second.align.unwrap_or(natural));
        let flags = (first.flags | second.flags) & Flags::VOLATILE;
        Ok(self.b().flagged(op, Type::VOID, flags, &[target, source, length]))
    }

    /// LLVM marks the life of only a whole `alloca`. The mark is a hint, so any other is dropped.
    fn lifetime(&mut self, intrinsic: Intrinsic) -> Result<Value> {
        let [pointer] = self.operands()?;
        let [_, size] = self.inst.take()?;
        let is_whole = |ty| size == 0 || u64::from(size) >= self.types().store_size(ty);
        Ok(match self.body.dfg[pointer].op {
            Op::Alloca(ty, _) if is_whole(ty) => {
                self.b().inst(Op::Intrinsic(intrinsic), Type::VOID, &[pointer])
            }
            _ => pointer,
        })
    }

    fn masked_access(&mut self) -> Result<Value> {
        let (inst, ty) = (self.inst, self.result);
        let (op, align, ids) = match (inst.opcode, inst.take()?) {
            (Opcode::MaskedGatherINTEL, [pointers, align, mask, fill]) => {
                (MaskedOp::Gather, align, [pointers, mask, fill])
            }
            (_, [value, pointers, align, mask]) => {
                (MaskedOp::Scatter, align, [value, pointers, mask])
            }
        };
        let mut operands = self.values(&ids)?;
        if op == MaskedOp::Gather {
            operands[2] = self.splat(operands[2], ty)?;
        }
        let align = Align::new(align.into()).unwrap_or_default();
        Ok(self.b().inst(Op::Masked(op, align), ty, &operands))
    }

    pub(super) fn access_chain(&mut self) -> Result<Value> {
        use Opcode as O;
        let inst = self.inst;
        let (is_untyped, has_element, is_in_bounds) = match inst.opcode {
            O::AccessChain => (false, false, false),
            O::InBoundsAccessChain => (false, false, true),
            O::PtrAccessChain => (false, true, false),
            O::InBoundsPtrAccessChain => (false, true, true),
            O::UntypedAccessChainKHR => (true, false, false),
            O::UntypedInBoundsAccessChainKHR => (true, false, true),
            O::UntypedPtrAccessChainKHR => (true, true, false),
            _ => (true, true, true),
        };
        let (source, base, mut indices) = match (is_untyped, inst.args) {
            (true, &[ty, base, ref indices @ ..]) => (self.cx.ty(inst, ty)?, base, indices),
            (false, &[base, ref indices @ ..]) => (self.pointee_of(base)?, base, indices),
            _ => return Err(inst.misfit()),
        };
        let base = self.value(base)?;
        let first = match has_element {
            true => self.value(*indices.split_off_first().ok_or_else(|| inst.misfit())?)?,
            false => self.b().i32(0),
        };

        let mut operands: Values = smallvec![base, first];
        let mut reached = source;
        for &id in indices {
            // LLVM names a field by an `i32`, and SPIR-V by a constant of any width.
            let is_field = self.types().as_struct(reached).is_some();
            let field = if is_field { self.cx.number(inst, id)? } else { 0 };
            reached = self.types().member(reached, field).ok_or_else(|| inst.misfit())?;
            operands.push(if is_field { self.b().i32(field as u32) } else { self.value(id)? });
        }
        let flags = if is_in_bounds { Flags::INBOUNDS } else { Flags::empty() };
        let ty = if self.result.is_vector() { self.result } else { self.ty(base) };
        Ok(self.b().flagged(Op::Gep(source), ty, flags, &operands))
    }
}
