//! Descriptor sets and binding numbers, and the members of constant buffers.

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{Body, Dfg, GlobalValue, MdNode, Module, Op, Type, Value, Variable};

use super::Resource;
use crate::error::{Fault, Result};
use crate::vulkan::intrinsics::{Intrinsics, ResourceOp};

/// A place in a descriptor set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(in crate::vulkan) struct Slot {
    pub(in crate::vulkan) set: u32,
    /// The binding; for an implicit slot, only its rank among the others.
    pub(in crate::vulkan) number: u32,
    pub(in crate::vulkan) is_implicit: bool,
}

/// One resource, or one array of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::vulkan) struct Descriptor {
    pub(in crate::vulkan) slot: Slot,
    /// The type of its handles.
    pub(in crate::vulkan) handle: Type,
    /// The array's length, 0 if it is unbounded, or 1 if there is no array.
    pub(in crate::vulkan) count: u32,
    /// For a counter, the slot of its buffer.
    counted: Option<Slot>,
}

fn constant(dfg: &Dfg, value: Value) -> Result<u32> {
    let number = dfg.as_unsigned(value).map(|number| number as u32);
    number.ok_or_else(|| Fault::unsupported("a resource's set, binding and array length must be constants"))
}

impl Descriptor {
    /// What a call of `handlefrombinding` or `handlefromimplicitbinding` names.
    pub(in crate::vulkan) fn bound_by(dfg: &Dfg, call: Value, is_implicit: bool) -> Result<Self> {
        let [first, second, count] = dfg.args(call).map(|arg| constant(dfg, arg));
        let (set, number) = if is_implicit { (second?, first?) } else { (first?, second?) };
        let count = (count? as i32).max(0) as u32;
        Ok(Self { slot: Slot { set, number, is_implicit }, handle: dfg.ty(call), count, counted: None })
    }

    /// The counter that a call of `counterhandlefrombinding` or its implicit form gives this buffer.
    pub(in crate::vulkan) fn counter(self, dfg: &Dfg, call: Value, is_implicit: bool) -> Result<Self> {
        let [_, first, second] = dfg.args(call);
        let first = constant(dfg, first)?;
        let second = constant(dfg, second)?;
        // Up to release 23.1 the binding comes before the set, and in later sources after it, under the same name.
        // Front ends put a counter in its buffer's set, which tells the two apart.
        let is_set_first = !is_implicit && first == self.slot.set;
        let slot = if is_set_first {
            Slot { set: first, number: second, is_implicit }
        } else {
            Slot { set: second, number: first, is_implicit }
        };
        Ok(Self { slot, handle: dfg.ty(call), count: self.count, counted: Some(self.slot) })
    }

    /// The slots that the host fills for it: with a counter it binds the buffer, even one that the shader never reads.
    pub(in crate::vulkan) fn slots(self) -> impl Iterator<Item = Slot> {
        [self.slot].into_iter().chain(self.counted)
    }
}

/// The binding of each slot. Implicit ones take, in order, the lowest numbers of their set that are free.
pub(in crate::vulkan) fn assign_bindings(mut slots: Vec<Slot>) -> HashMap<Slot, u32> {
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

/// A variable that stands for a member of a `cbuffer`.
#[derive(Clone, Copy)]
pub(in crate::vulkan) struct Member {
    pub(in crate::vulkan) buffer: Descriptor,
    /// The variable that holds the buffer's handle.
    pub(in crate::vulkan) holder: Variable,
    pub(in crate::vulkan) offset: u32,
}

/// The members that `!hlsl.cbs` lists, of each buffer whose handle some function stores.
pub(in crate::vulkan) fn constant_buffer_members<'b>(
    module: &Module,
    intrinsics: &Intrinsics,
    bodies: impl Iterator<Item = &'b Body>,
) -> HashMap<Variable, Member> {
    let (metadata, types, mut members) = (&module.metadata, &module.types, HashMap::new());
    let buffers = metadata.named("hlsl.cbs");
    if buffers.is_empty() {
        return members;
    }
    let mut stored = HashMap::new();
    for body in bodies {
        let dfg = &body.dfg;
        for store in body.insts().filter(|&inst| matches!(dfg[inst].op, Op::Store(_))) {
            let [handle, pointer] = dfg.args(store);
            if let Op::Global(GlobalValue::Variable(holder)) = dfg[pointer].op
                && let Some(ResourceOp::Handle { is_implicit }) = intrinsics.resource_op(dfg, handle)
                && let Ok(descriptor) = Descriptor::bound_by(dfg, handle, is_implicit)
            {
                stored.insert(holder, descriptor);
            }
        }
    }
    for &list in buffers {
        let mut variables = metadata.tuple(list).iter().map(|&element| match metadata.node(element?) {
            &MdNode::Global(GlobalValue::Variable(variable)) => Some(variable),
            _ => None,
        });
        let Some((&holder, &buffer)) = variables.next().flatten().and_then(|holder| stored.get_key_value(&holder))
        else {
            continue;
        };
        let Ok(Resource::Buffer { content, .. }) = Resource::of(types, buffer.handle) else { continue };
        let offsets: Vec<u32> = match types.as_struct(content) {
            Some(structure) => (structure.fields.iter().zip(types.field_offsets(content)))
                .filter_map(|(&field, &offset)| (!types.is_padding(field)).then_some(offset as u32))
                .collect(),
            // `spirv.Layout` lists the size, then the offsets.
            None => types.as_target(content).iter().flat_map(|layout| layout.ints.iter().skip(1)).copied().collect(),
        };
        let listed = variables.zip(offsets);
        members.extend(listed.filter_map(|(variable, offset)| Some((variable?, Member { buffer, holder, offset }))));
    }
    members
}
