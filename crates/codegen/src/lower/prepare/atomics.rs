//! LLVM's atomic instructions as SPIR-V's. Where the target has none for the operation or the type,
//! `atomic_loops` steps in.

use smallvec::SmallVec;
use spirv_llc_ir::{
    Access, AddressSpace, CastOp, Edit, FloatKind, IntPredicate, Op, Ordering, RmwOp, Type, Value,
};
use spirv_llc_mc_desc::{Extension, Opcode, StorageClass};

use super::expander::Expander;
use crate::lower::private_memory::Origin;
use crate::support::error::Result;
use crate::target::atomics::{Support, opcode_of, strongest, support};
use crate::target::requirements::Need;
use crate::target::spaces;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

impl Expander<'_, '_> {
    pub(super) fn atomic_load(
        &mut self,
        access: Access,
        ty: Type,
        pointer: Value,
    ) -> Result<Value> {
        if self.has_atomic(Opcode::AtomicLoad, ty, pointer) {
            return Ok(self.atomic(Opcode::AtomicLoad, access, ty, pointer, None));
        }
        if self.is_unshared(pointer) {
            return Ok(self.load(ty, pointer, access.align));
        }
        self.load_from_word(access, ty, pointer)
    }

    pub(super) fn atomic_store(
        &mut self,
        access: Access,
        value: Value,
        pointer: Value,
    ) -> Result<Edit> {
        self.modify(Opcode::AtomicStore, access, pointer, value)?;
        Ok(Edit::Remove)
    }

    pub(super) fn atomic_rmw(
        &mut self,
        op: RmwOp,
        access: Access,
        pointer: Value,
        value: Value,
    ) -> Result<Value> {
        let ty = self.ty(value);
        let opcode = opcode_of(op);
        match opcode {
            Some(Opcode::AtomicExchange) => {
                self.modify(Opcode::AtomicExchange, access, pointer, value)
            }
            Some(opcode) if self.has_atomic(opcode, ty, pointer) => {
                let value =
                    if op == RmwOp::FSub { self.inst(Op::FNeg, ty, &[value]) } else { value };
                Ok(self.atomic(opcode, access, ty, pointer, Some(value)))
            }
            _ => {
                let opcode = opcode.unwrap_or(Opcode::AtomicCompareExchange);
                self.update(opcode, access, ty, pointer, |e, old| e.apply(op, old, value))
            }
        }
    }

    pub(super) fn cmpxchg(
        &mut self,
        access: Access,
        failure: Ordering,
        pair: Type,
        args: &[Value],
    ) -> Result<Value> {
        let opcode = Opcode::AtomicCompareExchange;
        let pointer = args[0];
        let ty = self.ty(args[1]);
        let access = Access {
            ordering: access.ordering.map(|success| strongest(success, failure)),
            ..access
        };
        let [expected, new] = [args[1], args[2]].map(|value| self.as_integer(value));
        let old = if self.has_atomic(opcode, self.ty(new), pointer) {
            self.compare_and_swap(access, failure, pointer, expected, new)
        } else {
            // A mismatch writes the old value back, so that the word's other bytes can be checked
            // in the same step.
            self.update(opcode, access, self.ty(new), pointer, |e, old| {
                let matches = e.icmp(IntPredicate::Eq, old, expected);
                e.select(matches, new, old)
            })?
        };
        let members = [self.reinterpret(old, ty), self.icmp(IntPredicate::Eq, old, expected)];
        Ok(self.aggregate(pair, &members))
    }

    /// A store or an exchange, which cares only for the value's bits. A store's result is of no
    /// use.
    fn modify(
        &mut self,
        opcode: Opcode,
        access: Access,
        pointer: Value,
        value: Value,
    ) -> Result<Value> {
        let ty = self.ty(value);
        if self.has_atomic(opcode, ty, pointer) {
            return Ok(self.atomic(opcode, access, ty, pointer, Some(value)));
        }
        if self.has_untyped_memory() && self.has_atomic(opcode, self.integer_like(ty), pointer) {
            let bits = self.as_integer(value);
            let old = self.atomic(opcode, access, self.ty(bits), pointer, Some(bits));
            return Ok(if opcode == Opcode::AtomicStore { old } else { self.reinterpret(old, ty) });
        }
        self.update(opcode, access, ty, pointer, |_, _| value)
    }

    /// Whether the target has this instruction for this type and memory.
    fn has_atomic(&self, opcode: Opcode, ty: Type, pointer: Value) -> bool {
        let target = self.cx.target;
        let has_type = ty.float_kind() != Some(FloatKind::BFloat)
            || target.allows(Extension::SPV_KHR_bfloat16);
        let is_allowed = match support(opcode, ty) {
            // Vulkan makes a feature of moving floats atomically, and lets only a buffer be seen
            // both as floats and as integers.
            Support::Core(_) if self.precedes_addressing => ty.is_int(),
            _ if self.precedes_addressing && matches!(ty, Type::I8 | Type::I16) => true,
            Support::Extension(..)
                if self.precedes_addressing
                    && (self.storage_class(pointer) != Some(StorageClass::CrossWorkgroup)
                        || ![Type::FLOAT, Type::DOUBLE].contains(&ty)) =>
            {
                false
            }
            Support::Core(_) => true,
            Support::Extension(extension, capability) => {
                target.allows(extension)
                    && !target.avoids(capability)
                    && Need::Opcode(opcode).is_met_by(target)
            }
            Support::None => false,
        };
        has_type && is_allowed && !self.is_unshared(pointer)
    }

    /// Whether no other invocation can write what `pointer` points to. Plain accesses will do
    /// there, and the environments define no atomic ones.
    pub(super) fn is_unshared(&self, pointer: Value) -> bool {
        use StorageClass as S;
        match self.storage_class(pointer) {
            Some(
                S::UniformConstant
                | S::Input
                | S::Output
                | S::Private
                | S::PushConstant
                | S::CodeSectionINTEL,
            ) => true,
            _ => match Origin::of(&self.body.dfg, self.cx.target, pointer) {
                Origin::Stack => true,
                Origin::PrivateType => self
                    .cx
                    .disguises
                    .is_some_and(|disguises| !disguises.exist(self.cx.module, self.cx.target)),
                Origin::Shared => false,
            },
        }
    }

    /// The pointer and scope that every atomic instruction starts with.
    fn atomic_operands(
        &mut self,
        opcode: Opcode,
        access: Access,
        ty: Type,
        pointer: Value,
    ) -> SmallVec<[Value; 6]> {
        if let Support::Core(Some(capability)) | Support::Extension(_, capability) =
            support(opcode, ty)
        {
            self.require(capability);
        }
        let nearest = match opcode {
            Opcode::AtomicLoad => Ordering::Acquire,
            Opcode::AtomicStore => Ordering::Release,
            _ => Ordering::AcqRel,
        };
        let semantics =
            self.semantics(access.ordering.unwrap_or(Ordering::Monotonic), nearest, access.scope);
        let held = self.held_type(pointer, ty);
        let pointer = match self.storage_class(pointer) {
            // SPIR-V's own rules know no atomics on these.
            Some(StorageClass::DeviceOnlyINTEL | StorageClass::HostOnlyINTEL) => {
                self.cast(CastOp::AddrSpaceCast, pointer, Type::pointer(spaces::CROSS_WORKGROUP))
            }
            // It may have been cast from shared memory.
            Some(StorageClass::Function) => {
                let generic = AddressSpace::new(self.cx.target.generic_address_space());
                self.cast(CastOp::AddrSpaceCast, pointer, Type::pointer(generic))
            }
            _ => pointer,
        };
        SmallVec::from_slice(&[
            self.view(pointer, held),
            self.atomic_scope(access.scope),
            semantics,
        ])
    }

    /// The SPIR-V type of the `ty` that `pointer` points to. The texels of a signed image have
    /// their own.
    fn held_type(&self, pointer: Value, ty: Type) -> Type {
        match SpirvOp::of(&self.body.dfg, pointer) {
            Some(SpirvOp::View(held))
                if self.storage_class(pointer) == Some(StorageClass::Image) =>
            {
                held
            }
            _ => ty,
        }
    }

    fn retyped(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.spirv(Opcode::Bitcast, ty, &[value]) }
    }

    pub(super) fn atomic(
        &mut self,
        opcode: Opcode,
        access: Access,
        ty: Type,
        pointer: Value,
        value: Option<Value>,
    ) -> Value {
        if self.precedes_addressing {
            return self.plain_atomic(opcode, access, ty, pointer, value);
        }
        let mut operands = self.atomic_operands(opcode, access, ty, pointer);
        let held = self.held_type(pointer, ty);
        operands.extend(value.map(|value| self.retyped(value, held)));
        if opcode == Opcode::AtomicStore {
            return self.spirv(opcode, Type::VOID, &operands);
        }
        let old = self.spirv(opcode, held, &operands);
        self.retyped(old, ty)
    }

    pub(super) fn compare_and_swap(
        &mut self,
        access: Access,
        failure: Ordering,
        pointer: Value,
        expected: Value,
        new: Value,
    ) -> Value {
        if self.precedes_addressing {
            return self.plain_compare_and_swap(access, failure, [pointer, expected, new]);
        }
        let ty = self.ty(new);
        let mut operands = self.atomic_operands(Opcode::AtomicCompareExchange, access, ty, pointer);
        let held = self.held_type(pointer, ty);
        operands.push(self.semantics(failure, Ordering::Acquire, access.scope));
        operands.extend([new, expected].map(|value| self.retyped(value, held)));
        let old = self.spirv(Opcode::AtomicCompareExchange, held, &operands);
        self.retyped(old, ty)
    }
}
