//! The atomics that the target has no instruction for. A compare-and-swap loop works on the 32 or
//! 64-bit word that holds the value:
//!
//! ```text
//! %old = atomicrmw nand %p, %x        found = atomic_load(p)
//!                                     do {
//!                                         old = found
//!                                         found = compare_and_swap(p, old, ~(old & x))
//!                                     } while found != old
//! ```

use spirv_llc_ir::{
    Access, BinaryOp, CastOp, FloatKind, FlowBuilder, IntPredicate, Intrinsic, Ordering, RmwOp,
    Type, Value,
};
use spirv_llc_mc_desc::Opcode;

use super::expander::Expander;
use super::integers::{Extreme, Sign};
use crate::support::error::{Fault, Result};
use crate::target::atomics::{Support, support};

/// The word that holds a value.
#[derive(Clone, Copy)]
struct Word {
    pointer: Value,
    ty: Type,
    /// The position of a value that is narrower than the word, in bits.
    shift: Option<Value>,
}

impl Expander<'_, '_> {
    /// An atomic load, as one of the whole word.
    pub(super) fn load_from_word(
        &mut self,
        access: Access,
        ty: Type,
        pointer: Value,
    ) -> Result<Value> {
        let word = self.word(Opcode::AtomicLoad, access, ty, pointer)?;
        let contents = self.atomic(Opcode::AtomicLoad, access, word.ty, word.pointer, None);
        Ok(self.unpack(word, contents, ty))
    }

    /// Replaces a value with `change` of it, in place of the instruction `missing`, and gives the
    /// old one.
    pub(super) fn update(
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
            || !(self.has_untyped_memory() || matches!(ty, Type::I32 | Type::I64))
        {
            return Err(self.no_atomic(missing, ty));
        }
        if bits >= 32 {
            return Ok(Word { pointer, ty: self.integer_like(ty), shift: None });
        }
        if access.align.bytes() < bits / 8 {
            return Err(Fault::unsupported("an atomic access is not aligned to its size"));
        }

        // Logical addressing finds the word without asking for an address.
        if self.precedes_addressing {
            return Ok(Word { pointer, ty: self.integer_like(ty), shift: None });
        }

        // The address's low two bits say how far back the word starts, and so which bytes of it
        // hold the value.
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
    pub(super) fn integer_like(&self, ty: Type) -> Type {
        Type::int(self.types.bits(ty).clamp(1, 128) as u32)
    }

    pub(super) fn as_integer(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        if ty.is_int() { value } else { self.reinterpret(value, self.integer_like(ty)) }
    }

    /// The same bits as another type, where one of the two is an integer.
    pub(super) fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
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
    pub(super) fn apply(&mut self, op: RmwOp, old: Value, value: Value) -> Value {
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
