//! Descriptor sets and binding numbers.

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{Dfg, Type, Value};

use crate::support::error::{Fault, Result};

/// A place in a descriptor set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Slot {
    pub(crate) set: u32,
    /// The binding; for an implicit slot, only its rank among the others.
    pub(crate) number: u32,
    pub(crate) is_implicit: bool,
}

/// One resource, or one array of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Descriptor {
    pub(crate) slot: Slot,
    /// The type of its handles.
    pub(crate) handle: Type,
    /// The array's length, 0 if it is unbounded, or 1 if there is no array.
    pub(crate) count: u32,
    /// For a counter, the slot of its buffer.
    counted: Option<Slot>,
}

fn constant(dfg: &Dfg, value: Value) -> Result<u32> {
    let number = dfg.as_unsigned(value).map(|number| number as u32);
    number.ok_or_else(|| {
        Fault::unsupported("a resource's set, binding and array length must be constants")
    })
}

impl Descriptor {
    /// What a call of `handlefrombinding` or `handlefromimplicitbinding` names.
    pub(crate) fn bound_by(dfg: &Dfg, call: Value, is_implicit: bool) -> Result<Self> {
        let [first, second, count] = dfg.args(call).map(|arg| constant(dfg, arg));
        let (set, number) = if is_implicit { (second?, first?) } else { (first?, second?) };
        let count = (count? as i32).max(0) as u32;
        Ok(Self {
            slot: Slot { set, number, is_implicit },
            handle: dfg.ty(call),
            count,
            counted: None,
        })
    }

    /// One resource with an explicit binding.
    pub(crate) fn at(set: u32, binding: u32, handle: Type) -> Self {
        let slot = Slot { set, number: binding, is_implicit: false };
        Self { slot, handle, count: 1, counted: None }
    }

    /// The counter that a call of `counterhandlefrombinding` or its implicit form gives this
    /// buffer.
    pub(crate) fn counter(self, dfg: &Dfg, call: Value, is_implicit: bool) -> Result<Self> {
        let [_, first, second] = dfg.args(call);
        let first = constant(dfg, first)?;
        let second = constant(dfg, second)?;
        // Up to release 23.1 the binding comes before the set, and in later sources after it, under
        // the same name. Front ends put a counter in its buffer's set, which tells the two apart.
        let is_set_first = !is_implicit && first == self.slot.set;
        let slot = if is_set_first {
            Slot { set: first, number: second, is_implicit }
        } else {
            Slot { set: second, number: first, is_implicit }
        };
        Ok(Self { slot, handle: dfg.ty(call), count: self.count, counted: Some(self.slot) })
    }

    /// The slots that the host fills for it: with a counter it binds the buffer, even one that the
    /// shader never reads.
    pub(crate) fn slots(self) -> impl Iterator<Item = Slot> {
        [self.slot].into_iter().chain(self.counted)
    }
}

/// The binding of each slot. Implicit ones take, in order, the lowest numbers of their set that are
/// free.
pub(crate) fn assign_bindings(mut slots: Vec<Slot>) -> HashMap<Slot, u32> {
    slots.sort_unstable();
    slots.dedup();
    let taken: HashSet<Slot> = slots.iter().copied().filter(|slot| !slot.is_implicit).collect();
    let mut next_free = HashMap::new();
    let assign = |slot: Slot| {
        if !slot.is_implicit {
            return (slot, slot.number);
        }
        let next = next_free.entry(slot.set).or_insert(0);
        while taken.contains(&Slot { set: slot.set, number: *next, is_implicit: false }) {
            *next += 1;
        }
        *next += 1;
        (slot, *next - 1)
    };
    slots.into_iter().map(assign).collect()
}
