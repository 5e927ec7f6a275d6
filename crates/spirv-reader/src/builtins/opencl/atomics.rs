//! Atomics: OpenCL C 1.2's, which have no order or scope, and C11's.
//!
//! ```text
//! OpAtomicUMin %uint %p %device %relaxed %x    atomic_min(p, x)
//!                                              atomic_fetch_min_explicit(p, x, relaxed, device)
//! ```

use smallvec::smallvec;
use spirv_llc_ir::{Type, Value};
use spirv_llc_mc_desc::Opcode;

use crate::body::Decoder;
use crate::builtins::Sign::{self, Signed, Unsigned};
use crate::builtins::mangle::CType;
use crate::builtins::{Arg, Args};
use crate::{Builtins, Result};

/// The part of a name that both families share, for an instruction that computes.
fn arithmetic(opcode: Opcode) -> Option<(&'static str, Sign)> {
    use Opcode as O;
    Some(match opcode {
        O::AtomicIAdd | O::AtomicFAddEXT | O::AtomicIIncrement => ("add", Signed),
        O::AtomicISub | O::AtomicIDecrement => ("sub", Signed),
        O::AtomicSMin | O::AtomicFMinEXT => ("min", Signed),
        O::AtomicSMax | O::AtomicFMaxEXT => ("max", Signed),
        O::AtomicUMin => ("min", Unsigned),
        O::AtomicUMax => ("max", Unsigned),
        O::AtomicAnd => ("and", Signed),
        O::AtomicOr => ("or", Signed),
        O::AtomicXor => ("xor", Signed),
        _ => return None,
    })
}

/// An atomic instruction's operands.
struct Atomic {
    pointer: Value,
    /// The type in memory.
    ty: Type,
    sign: Sign,
    /// None, one to store or compute with, or a new one and the one that is expected.
    values: Vec<Value>,
}

impl Decoder<'_> {
    pub(super) fn atomic(&mut self) -> Result<Option<Value>> {
        use Opcode as O;
        let inst = self.inst;
        let (first_value, value_count) = match inst.opcode {
            O::AtomicCompareExchange | O::AtomicCompareExchangeWeak => (4, 2),
            O::AtomicLoad | O::AtomicIIncrement | O::AtomicIDecrement => (3, 0),
            O::AtomicFlagTestAndSet | O::AtomicFlagClear => (3, 0),
            _ => (3, 1),
        };
        inst.ensure(inst.args.len() == first_value + value_count)?;
        let [pointer] = self.operands()?;
        let values = self.values(inst.rest(first_value))?.to_vec();
        let ty = match (inst.opcode, values.first()) {
            (O::AtomicFlagTestAndSet | O::AtomicFlagClear, _) => Type::I32,
            (_, Some(&value)) => self.ty(value),
            (_, None) => self.result,
        };
        if ty.scalar_bits().is_none() {
            return Ok(None);
        }
        let operation = arithmetic(inst.opcode);
        let atomic = Atomic { pointer, ty, sign: operation.map_or(Signed, |row| row.1), values };
        // Only C11's family computes with floats.
        let is_c11 = self.cx.options.builtins == Builtins::OpenCl20
            || operation.is_some() && ty.float_kind().is_some();
        if is_c11 { self.c11_atomic(atomic) } else { self.legacy_atomic(atomic) }.map(Some)
    }

    fn legacy_atomic(&mut self, Atomic { pointer, ty, sign, mut values }: Atomic) -> Result<Value> {
        use Opcode as O;
        let opcode = self.inst.opcode;
        // This family has floats only in `atomic_xchg`, and there only of 32 bits.
        let bits = ty.scalar_bits().unwrap_or(32);
        let is_exchange = matches!(opcode, O::AtomicExchange | O::AtomicStore);
        let held =
            if ty == Type::FLOAT && is_exchange { ty } else { ty.with_scalar(Type::int(bits)) };
        let name = match opcode {
            O::AtomicIIncrement => "inc",
            O::AtomicIDecrement => "dec",
            O::AtomicExchange | O::AtomicStore => "xchg",
            O::AtomicLoad => {
                values.push(self.b().zero(held));
                "add"
            }
            O::AtomicFlagTestAndSet | O::AtomicFlagClear => {
                values.push(self.b().i32((opcode == O::AtomicFlagTestAndSet).into()));
                "xchg"
            }
            O::AtomicCompareExchange | O::AtomicCompareExchangeWeak => {
                values.reverse();
                "cmpxchg"
            }
            _ => arithmetic(opcode).ok_or_else(|| self.inst.unknown())?.0,
        };
        let mut args: Args =
            smallvec![self.pointer_arg(pointer, CType::number(held, sign), "V")?];
        for value in values {
            let value = self.b().bitcast(value, held);
            args.push(self.number_arg(value, sign));
        }
        let family = if bits == 64 { "atom" } else { "atomic" };
        let old = self.call(&format!("{family}_{name}"), &args, held)?;
        Ok(match opcode {
            O::AtomicFlagTestAndSet => self.is_nonzero(old),
            O::AtomicStore | O::AtomicFlagClear => old,
            _ => self.b().bitcast(old, ty),
        })
    }

    fn c11_atomic(&mut self, Atomic { pointer, ty, sign, mut values }: Atomic) -> Result<Value> {
        use Opcode as O;
        let inst = self.inst;
        let [_, scope, semantics] = inst.take()?;
        let number = CType::number(ty, sign);
        let pointer = self.generic(pointer);
        let mut args: Args = smallvec![self.pointer_arg(pointer, number.clone().atomic(), "V")?];

        if let &[new, expected] = values.as_slice() {
            // C11 gives the old value by overwriting the one that was expected.
            let (slot, align) = (self.temporary(ty)?, self.types().align(ty));
            self.b().store(expected, slot, align);
            let generic_slot = self.generic(slot);
            let rest: [Arg; 5] = [
                self.pointer_arg(generic_slot, number, "")?,
                self.number_arg(new, sign),
                self.memory_order(semantics)?,
                self.memory_order(inst.args[3])?,
                self.memory_scope(scope)?,
            ];
            args.extend(rest);
            self.call("atomic_compare_exchange_strong_explicit", &args, Type::I1)?;
            return Ok(self.b().load(ty, slot, align));
        }

        let name = match inst.opcode {
            O::AtomicLoad => "load".into(),
            O::AtomicStore => "store".into(),
            O::AtomicExchange => "exchange".into(),
            O::AtomicFlagTestAndSet => "flag_test_and_set".into(),
            O::AtomicFlagClear => "flag_clear".into(),
            opcode => format!("fetch_{}", arithmetic(opcode).ok_or_else(|| inst.unknown())?.0),
        };
        if matches!(inst.opcode, O::AtomicIIncrement | O::AtomicIDecrement) {
            values.push(self.b().constant(ty, 1));
        }
        args.extend(values.iter().map(|&value| self.number_arg(value, sign)));
        args.extend([self.memory_order(semantics)?, self.memory_scope(scope)?]);
        self.call(&format!("atomic_{name}_explicit"), &args, self.result)
    }
}
