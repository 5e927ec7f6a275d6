//! Removes the events of asynchronous copies. Waiting for any of them is one barrier, so none holds
//! anything, and Vulkan has no type for them.
//!
//! ```text
//! %list = alloca [2 x target("spirv.Event")]    %list = alloca [4 x i32]
//! store target("spirv.Event") %e, ptr %list
//! ```
//!
//! A function that takes or returns an event is inlined later, and the event goes with the call.

use spirv_llc_ir::{Body, Dfg, Edit, Op, Type, Value};

use crate::lower::context::Context;
use crate::support::error::Result;
use crate::support::type_cache::TypeCache;
use crate::target::spirv_type::TargetKind;

/// Tells whether there were any.
pub(super) fn erase(cx: Context<'_>, body: &mut Body) -> Result<bool> {
    let types = cx.types;
    let is_event = |ty| TargetKind::of(types, ty) == Some(TargetKind::Event);
    let mut verdicts = TypeCache::<bool>::default();
    let is_wanted = |dfg: &Dfg, inst: Value| match dfg[inst].op {
        Op::Alloca(ty, _) => verdicts.get_or_insert_with(ty, || types.has_leaf(ty, is_event)),
        Op::Store(_) => is_event(dfg.ty(dfg.operands(inst)[0])),
        Op::Load(_) | Op::Phi(_) | Op::Select | Op::Freeze => is_event(dfg.ty(inst)),
        _ => false,
    };
    let mut has_events = false;
    cx.rewrite(body, is_wanted, |b, inst| {
        has_events = true;
        let node = b.body.dfg[inst];
        Ok(match node.op {
            // The other members of a struct keep their places.
            Op::Alloca(ty, align) => {
                let words = types.array(Type::I32, types.size(ty).div_ceil(4));
                let count = b.operands(inst);
                Edit::Replace(b.inst(Op::Alloca(words, align), node.ty, &count))
            }
            Op::Store(_) => Edit::Remove,
            _ => Edit::Replace(b.zero(node.ty)),
        })
    })?;
    Ok(has_events)
}
