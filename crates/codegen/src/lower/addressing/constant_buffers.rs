//! The variables that stand for the members of a `cbuffer`.

use hashbrown::HashMap;
use spirv_llc_ir::{Body, GlobalValue, MdNode, Module, Op, Variable};

use crate::lower::resources::{Descriptor, Resource};
use crate::lower::spv_intrinsics::{Intrinsics, ResourceOp};
use crate::target::spirv_type::SpirvType;

/// The named metadata that lists each buffer's holder and members.
const LISTS: &str = "hlsl.cbs";

/// A variable that stands for a member of a `cbuffer`.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub(crate) buffer: Descriptor,
    /// The variable that holds the buffer's handle.
    pub(crate) holder: Variable,
    pub(crate) offset: u32,
}

/// The members that `!hlsl.cbs` lists, of each buffer whose handle some function stores.
pub(crate) fn constant_buffer_members<'b>(
    module: &Module,
    intrinsics: &Intrinsics,
    bodies: impl Iterator<Item = &'b Body>,
) -> HashMap<Variable, Member> {
    let metadata = &module.metadata;
    let types = &module.types;
    let mut members = HashMap::new();
    let buffers = metadata.named(LISTS);
    if buffers.is_empty() {
        return members;
    }
    let mut stored = HashMap::new();
    for body in bodies {
        let dfg = &body.dfg;
        for store in body.insts().filter(|&inst| matches!(dfg[inst].op, Op::Store(_))) {
            let [handle, pointer] = dfg.args(store);
            if let Op::Global(GlobalValue::Variable(holder)) = dfg[pointer].op
                && let Some(ResourceOp::Handle { is_implicit }) =
                    intrinsics.resource_op(dfg, handle)
                && let Ok(descriptor) = Descriptor::bound_by(dfg, handle, is_implicit)
            {
                stored.insert(holder, descriptor);
            }
        }
    }
    for &list in buffers {
        let mut variables =
            metadata.tuple(list).iter().map(|&element| match metadata.node(element?) {
                &MdNode::Global(GlobalValue::Variable(variable)) => Some(variable),
                _ => None,
            });
        let Some((&holder, &buffer)) =
            variables.next().flatten().and_then(|holder| stored.get_key_value(&holder))
        else {
            continue;
        };
        let Ok(Resource::Buffer { content, .. }) = Resource::of(types, buffer.handle) else {
            continue;
        };
        let offsets: Vec<u32> = match (types.as_struct(content), SpirvType::of(types, content)) {
            (Some(structure), _) => (structure.fields.iter().zip(types.field_offsets(content)))
                .filter_map(|(&field, &offset)| (!types.is_padding(field)).then_some(offset as u32))
                .collect(),
            (_, Some(SpirvType::Layout { offsets, .. })) => offsets.to_vec(),
            _ => continue,
        };
        let listed = variables.zip(offsets);
        members.extend(
            listed.filter_map(|(variable, offset)| {
                Some((variable?, Member { buffer, holder, offset }))
            }),
        );
    }
    members
}

/// Drops `!hlsl.cbs`, once the variables that it names are gone and their numbers mean others.
pub(super) fn forget_members(module: &mut Module) {
    module.metadata.named.retain(|(name, _)| &**name != LISTS);
}
