//! Atomic instructions. Where the target has none for the operation or the type, a compare-and-swap
//! loop works on the 32 or 64-bit word that holds the value.

use smallvec::SmallVec;
use spirv_llc_ir::{
    Access, AddressSpace, BinaryOp, CastOp, Edit, FloatKind, IntPredicate, Intrinsic, Op, Ordering,
    RmwOp, Type, Value,
};
use spirv_llc_mc_desc::{Capability, Extension, Opcode, StorageClass};

use super::expander::Expander;
use super::integers::{Extreme, Sign};
use super::memory_order::strongest;
use crate::lower::private_memory::Origin;
use crate::support::error::{Fault, Result};
use crate::target::requirements::Need;
use crate::target::spaces;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

/// The instruction for an operation, at the types that have one. `fsub` adds the negated operand.
fn opcode_of(op: RmwOp) -> Option<Opcode> {
    Some(match op {
        RmwOp::Xchg => Opcode::AtomicExchange,
        RmwOp::Add => Opcode::AtomicIAdd,
        RmwOp::Sub => Opcode::AtomicISub,
        RmwOp::And => Opcode::AtomicAnd,
        RmwOp::Or => Opcode::AtomicOr,
        RmwOp::Xor => Opcode::AtomicXor,
        RmwOp::Max => Opcode::AtomicSMax,
        RmwOp::Min => Opcode::AtomicSMin,
        RmwOp::UMax => Opcode::AtomicUMax,
        RmwOp::UMin => Opcode::AtomicUMin,
        RmwOp::FAdd | RmwOp::FSub => Opcode::AtomicFAddEXT,
        RmwOp::FMax => Opcode::AtomicFMaxEXT,
        RmwOp::FMin => Opcode::AtomicFMinEXT,
        _ => return None,
    })
}

/// What an atomic instruction needs at some type.
#[derive(Clone, Copy)]
enum Support {
    Core(Option<Capability>),
    Extension(Extension, Capability),
    None,
}

fn support(opcode: Opcode, ty: Type) -> Support {
    use Capability as C;
    use Extension as E;
    let is_move =
        matches!(opcode, Opcode::AtomicLoad | Opcode::AtomicStore | Opcode::AtomicExchange);
    let is_add = opcode == Opcode::AtomicFAddEXT;
    let (extension, capability) = match ty {
        Type::I32 => return Support::Core(None),
        Type::I64 => return Support::Core(Some(C::Int64Atomics)),
        Type::FLOAT if is_move => return Support::Core(None),
        Type::DOUBLE if is_move => return Support::Core(Some(C::Int64Atomics)),
        Type::I16 if is_move || opcode == Opcode::AtomicCompareExchange => {
            (E::SPV_INTEL_16bit_atomics, C::AtomicInt16CompareExchangeINTEL)
        }
        Type::I16 => (E::SPV_INTEL_16bit_atomics, C::Int16AtomicsINTEL),
        _ if is_move => return Support::None,
        Type::HALF if is_add => (E::SPV_EXT_shader_atomic_float16_add, C::AtomicFloat16AddEXT),
        Type::FLOAT if is_add => (E::SPV_EXT_shader_atomic_float_add, C::AtomicFloat32AddEXT),
        Type::DOUBLE if is_add => (E::SPV_EXT_shader_atomic_float_add, C::AtomicFloat64AddEXT),
        Type::BFLOAT if is_add => (E::SPV_INTEL_16bit_atomics, C::AtomicBFloat16AddINTEL),
        Type::HALF => (E::SPV_EXT_shader_atomic_float_min_max, C::AtomicFloat16MinMaxEXT),
        Type::FLOAT => (E::SPV_EXT_shader_atomic_float_min_max, C::AtomicFloat32MinMaxEXT),
        Type::DOUBLE => (E::SPV_EXT_shader_atomic_float_min_max, C::AtomicFloat64MinMaxEXT),
        Type::BFLOAT => (E::SPV_INTEL_16bit_atomics, C::AtomicBFloat16MinMaxINTEL),
        _ if ty.scalar() == Type::HALF && matches!(ty.lanes(), 2 | 4) => {
            (E::SPV_NV_shader_atomic_fp16_vector, C::AtomicFloat16VectorNV)
        }
        _ => return Support::None,
    };
    Support::Extension(extension, capability)
}

/// The word that holds a value.
#[derive(Clone, Copy)]
struct Word {
    pointer: Value,
    ty: Type,
    /// The position of a value that is narrower than the word, in bits.
    shift: Option<Value>,
}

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
        let word = self.word(Opcode::AtomicLoad, access, ty, pointer)?;
        let contents = self.atomic(Opcode::AtomicLoad, access, word.ty, word.pointer, None);
        Ok(self.unpack(word, contents, ty))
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
        if self.cx.target.has_physical_addressing()
            && self.has_atomic(opcode, self.integer_like(ty), pointer)
        {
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
    fn is_unshared(&self, pointer: Value) -> bool {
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

    fn atomic(
        &mut self,
        opcode: Opcode,
        access: Access,
        ty: Type,
        pointer: Value,
        value: Option<Value>,
    ) -> Value {
        let mut operands = self.atomic_operands(opcode, access, ty, pointer);
        let held = self.held_type(pointer, ty);
        operands.extend(value.map(|value| self.retyped(value, held)));
        if opcode == Opcode::AtomicStore {
            return self.spirv(opcode, Type::VOID, &operands);
        }
        let old = self.spirv(opcode, held, &operands);
        self.retyped(old, ty)
    }

    fn compare_and_swap(
        &mut self,
        access: Access,
        failure: Ordering,
        pointer: Value,
        expected: Value,
        new: Value,
    ) -> Value {
        let ty = self.ty(new);
        let mut operands = self.atomic_operands(Opcode::AtomicCompareExchange, access, ty, pointer);
        let held = self.held_type(pointer, ty);
        operands.push(self.semantics(failure, Ordering::Acquire, access.scope));
        operands.extend([new, expected].map(|value| self.retyped(value, held)));
        let old = self.spirv(Opcode::AtomicCompareExchange, held, &operands);
        self.retyped(old, ty)
    }

    /// Replaces a value with `change` of it, in place of the instruction `missing`, and gives the
    /// old one.
    fn update(
        &mut self,
        missing: Opcode,
        access: Access,
        ty: Type,
        pointer: Value,
        change: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Result<Value> {
        if ty.float_kind().is_some_and(|kind| kind > FloatKind::Double) {
            return Err(self.no_atomic(missing, ty));
        }
        if self.is_unshared(pointer) {
            let old = self.load(ty, pointer, access.align);
            let new = change(self, old);
            self.store(new, pointer, access.align);
            return Ok(old);
        }
        let word = self.word(missing, access, ty, pointer)?;
        let relaxed = Access { ordering: Some(Ordering::Monotonic), ..access };
        let first = self.atomic(Opcode::AtomicLoad, relaxed, word.ty, word.pointer, None);
        let [contents] = self.repeat([first], |e, [expected]| {
            let old = e.unpack(word, expected, ty);
            let new = change(e, old);
            let new = e.pack(word, expected, new);
            let found =
                e.compare_and_swap(access, Ordering::Monotonic, word.pointer, expected, new);
            ([found], e.icmp(IntPredicate::Eq, found, expected))
        });
        Ok(self.unpack(word, contents, ty))
    }

    fn no_atomic(&self, opcode: Opcode, ty: Type) -> Fault {
        let fault = Fault::unsupported(format!(
            "the target has no such atomic operation on `{}`",
            self.types.display(ty)
        ));
        match support(opcode, ty) {
            Support::Extension(extension, _) if ty.float_kind().is_some() => {
                fault.help(format!("allow it with --spirv-ext=+{extension}"))
            }
            _ => fault,
        }
    }

    fn word(&mut self, missing: Opcode, access: Access, ty: Type, pointer: Value) -> Result<Word> {
        let bits = self.types.bits(ty);
        // A shader cannot view its memory as another type.
        if !matches!(bits, 8 | 16 | 32 | 64)
            || !(self.cx.target.has_physical_addressing() || matches!(ty, Type::I32 | Type::I64))
        {
            return Err(self.no_atomic(missing, ty));
        }
        if bits >= 32 {
            return Ok(Word { pointer, ty: self.integer_like(ty), shift: None });
        }
        if access.align.bytes() < bits / 8 {
            return Err(Fault::unsupported("an atomic access is not aligned to its size"));
        }
        let address_type = self.address_type(pointer);
        let address = self.cast(CastOp::PtrToInt, pointer, address_type);
        let offset = self.binary_with(BinaryOp::And, address, 3);
        let back = self.neg(offset);
        let offset = self.zext_or_trunc(offset, Type::I32);
        let shift = Some(self.shifted(BinaryOp::Shl, offset, 3));
        Ok(Word { pointer: self.gep(Type::I8, pointer, &[back]), ty: Type::I32, shift })
    }

    fn unpack(&mut self, word: Word, contents: Value, ty: Type) -> Value {
        let low = word.shift.map_or(contents, |shift| self.lshr(contents, shift));
        let integer = self.integer_like(ty);
        let bits = self.cast(CastOp::Trunc, low, integer);
        self.reinterpret(bits, ty)
    }

    fn pack(&mut self, word: Word, contents: Value, value: Value) -> Value {
        let bits = self.as_integer(value);
        let Some(shift) = word.shift else { return bits };
        let ones = (1 << self.types.bits(self.ty(bits))) - 1;
        let ones = self.i32(ones);
        let bits = self.cast(CastOp::ZExt, bits, word.ty);
        let field = self.shl(ones, shift);
        let placed = self.shl(bits, shift);
        let others = self.not(field);
        let kept = self.and(contents, others);
        self.or(kept, placed)
    }

    /// The integer type of the same size, or the widest that an error is sure to follow for.
    fn integer_like(&self, ty: Type) -> Type {
        Type::int(self.types.bits(ty).clamp(1, 128) as u32)
    }

    fn as_integer(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        if ty.is_int() { value } else { self.reinterpret(value, self.integer_like(ty)) }
    }

    /// The same bits as another type, where one of the two is an integer.
    fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
        let lanes_as_integers =
            |e: &Self, pointers: Type| pointers.with_scalar(e.integer_like(pointers.scalar()));
        let from = self.ty(value);
        if from.address_space().is_some() {
            let integers = lanes_as_integers(self, from);
            let addresses = self.cast(CastOp::PtrToInt, value, integers);
            self.bitcast(addresses, ty)
        } else if ty.address_space().is_some() {
            let integers = lanes_as_integers(self, ty);
            let addresses = self.bitcast(value, integers);
            self.cast(CastOp::IntToPtr, addresses, ty)
        } else {
            self.bitcast(value, ty)
        }
    }

    /// What an `atomicrmw` stores.
    fn apply(&mut self, op: RmwOp, old: Value, value: Value) -> Value {
        match op {
            RmwOp::Xchg => value,
            RmwOp::Add => self.add(old, value),
            RmwOp::Sub => self.sub(old, value),
            RmwOp::And => self.and(old, value),
            RmwOp::Or => self.or(old, value),
            RmwOp::Xor => self.xor(old, value),
            RmwOp::Nand => {
                let both = self.and(old, value);
                self.not(both)
            }
            RmwOp::Max => self.extreme(Extreme::Max, Sign::Signed, old, value),
            RmwOp::Min => self.extreme(Extreme::Min, Sign::Signed, old, value),
            RmwOp::UMax => self.extreme(Extreme::Max, Sign::Unsigned, old, value),
            RmwOp::UMin => self.extreme(Extreme::Min, Sign::Unsigned, old, value),
            RmwOp::FAdd => self.fadd(old, value),
            RmwOp::FSub => self.fsub(old, value),
            RmwOp::FMax => self.float_extreme(Intrinsic::MaxNum, old, value),
            RmwOp::FMin => self.float_extreme(Intrinsic::MinNum, old, value),
            RmwOp::FMaximum => self.float_extreme(Intrinsic::Maximum, old, value),
            RmwOp::FMinimum => self.float_extreme(Intrinsic::Minimum, old, value),
            RmwOp::FMaximumNum => self.float_extreme(Intrinsic::MaximumNum, old, value),
            RmwOp::FMinimumNum => self.float_extreme(Intrinsic::MinimumNum, old, value),
            RmwOp::UIncWrap => {
                let ty = self.ty(old);
                let wraps = self.icmp(IntPredicate::Uge, old, value);
                let zero = self.zero(ty);
                let next = self.binary_with(BinaryOp::Add, old, 1);
                self.select(wraps, zero, next)
            }
            RmwOp::UDecWrap => {
                // Zero wraps to the greatest number, which is at least the operand too.
                let previous = self.binary_with(BinaryOp::Sub, old, 1);
                self.extreme(Extreme::Min, Sign::Unsigned, previous, value)
            }
            RmwOp::USubCond => {
                let fits = self.icmp(IntPredicate::Uge, old, value);
                let difference = self.sub(old, value);
                self.select(fits, difference, old)
            }
            RmwOp::USubSat => self.saturating_sub(Sign::Unsigned, old, value),
        }
    }
}
