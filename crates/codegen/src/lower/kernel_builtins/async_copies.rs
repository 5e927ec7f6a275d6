//! Asynchronous copies. The group's work-items copy the elements in turns, at once, and waiting is
//! a barrier.
//!
//! ```text
//! OpGroupAsyncCopy %to, %from, %n, %stride    for (i = local id; i < n; i += local size)
//!                                                 to[i] = from[i * stride]
//! ```

use spirv_llc_ir::{Builder, FlowBuilder, IntPredicate, Type, Value};
use spirv_llc_mc_desc::MemorySemantics;

use super::group::Group;
use super::{Inst, viewed};
use crate::support::error::Result;
use crate::target::spaces;

pub(super) fn copy(b: &mut Builder<'_>, inst: Inst<'_>) -> Result<Value> {
    let &[scope, to, from, count, stride, _] = inst.args else {
        unreachable!("`builtins` gives an instruction the operands of its grammar")
    };
    let group = Group::of(b, scope)?;
    let [(element, to), (_, from)] =
        [to, from].map(|view| viewed(&b.body.dfg, view).expect("a pointer operand is a view"));
    // OpenCL copies three lanes as four.
    let element = if element.lanes() == 3 { element.scalar().vector(4) } else { element };
    let align = b.types.align(element);

    // One end is in local memory, which bounds the count.
    let count = b.zext_or_trunc(count, Type::I32);
    let first = group.index(b);
    let step = group.size(b);
    b.while_loop(
        [first],
        |b, [index]| b.icmp(IntPredicate::Ult, index, count),
        |b, [index]| {
            let [to, from] = [to, from].map(|base| {
                let mut index = b.zext_or_trunc(index, b.ty(stride));
                let is_local = b.ty(base).address_space() == Some(spaces::WORKGROUP);
                if !is_local && b.body.dfg.as_unsigned(stride) != Some(1) {
                    index = b.mul(index, stride);
                }
                b.gep(element, base, &[index])
            });
            let value = b.load(element, from, align);
            b.store(value, to, align);
            [b.add(index, step)]
        },
    );
    Ok(b.zero(inst.ty))
}

pub(super) fn wait(b: &mut Builder<'_>, inst: Inst<'_>) -> Result<Value> {
    let memory = MemorySemantics::WorkgroupMemory | MemorySemantics::UniformMemory;
    Ok(Group::of(b, inst.args[0])?.barrier(b, memory))
}
