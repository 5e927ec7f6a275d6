//! OpenCL C's `memory_scope` and `memory_order`, which a program may compute at run time.

use spirv_llc_ir::{BinaryOp, Ordering, Value};
use spirv_llc_mc_desc::Scope;

use super::call::Call;
use crate::support::error::Result;
use crate::target::atomics::{Semantics, order_bit};

/// By `memory_scope`.
const SCOPES: [Scope; 5] =
    [Scope::Invocation, Scope::Workgroup, Scope::Device, Scope::CrossDevice, Scope::Subgroup];

/// By `memory_order`. The second is C's `consume`.
const ORDERS: [Ordering; 6] = [
    Ordering::Monotonic,
    Ordering::Acquire,
    Ordering::Acquire,
    Ordering::Release,
    Ordering::AcqRel,
    Ordering::SeqCst,
];

/// What SPIR-V takes as a word in an `i32` operand.
pub(super) trait Encode: Copy {
    fn word(self) -> u32;
}

impl Encode for Scope {
    fn word(self) -> u32 {
        self.0
    }
}

impl Encode for Ordering {
    fn word(self) -> u32 {
        order_bit(self).0
    }
}

impl Encode for Semantics {
    fn word(self) -> u32 {
        self.encode().0
    }
}

/// A scope, an order or memory semantics, as a call gives it.
#[derive(Clone, Copy)]
pub(super) enum Given<T> {
    Known(T),
    /// SPIR-V's word for it, which is computed at run time or is not valid.
    Opaque(Value),
}

impl<T: Encode> Given<T> {
    pub(super) fn operand(self, call: &mut Call<'_, '_>) -> Value {
        match self {
            Self::Known(known) => call.enumerant(known.word()),
            Self::Opaque(word) => word,
        }
    }
}

impl Call<'_, '_> {
    /// The scope for a `memory_scope`, or `default` where the call gives none.
    pub(super) fn scope(&mut self, given: Option<Value>, default: Scope) -> Result<Given<Scope>> {
        match given {
            Some(scope) => self.look_up(scope, &SCOPES, "memory_scope"),
            None => Ok(Given::Known(default)),
        }
    }

    /// The ordering for a `memory_order`.
    pub(super) fn order(&mut self, order: Value) -> Result<Given<Ordering>> {
        self.look_up(order, &ORDERS, "memory_order")
    }

    /// An entry of a short table whose words are small.
    fn look_up<T: Encode>(&mut self, index: Value, table: &[T], what: &str) -> Result<Given<T>> {
        const ENTRY_BITS: u64 = 5;
        let index = self.any_int_as_i32(index)?;
        if let Some(index) = self.constant(index) {
            let entry = table.get(index as usize).copied().map(Given::Known);
            return entry.ok_or_else(|| self.needs(&format!("a valid {what}, not {index}")));
        }

        // For an index known only at run time, the table is packed in one constant.
        let packed =
            table.iter().rev().fold(0, |packed, entry| packed << ENTRY_BITS | entry.word());
        let packed = self.b.i32(packed);
        let shift = self.b.binary_with(BinaryOp::Mul, index, ENTRY_BITS);
        let entry = self.b.lshr(packed, shift);
        Ok(Given::Opaque(self.b.binary_with(BinaryOp::And, entry, (1 << ENTRY_BITS) - 1)))
    }
}
