//! Finds the `alloca`s that cannot have one fixed place, because a loop may carry their address
//! into its next round.

use spirv_llc_ir::{Body, Builder, Cfg, Loops, Op, Value};

use super::escapes::{Captures, Flows, Trace};
use super::releases::{self, Places};
use crate::lower::context::Context;
use crate::support::error::{Fault, Result};

/// Gives each such `alloca` a count, which makes it one of the dynamic stack. Blocks are in reverse
/// postorder.
pub(super) fn mark_carried(
    cx: Context<'_>,
    body: &mut Body,
    captures: &Captures<'_>,
) -> Result<()> {
    let loops = Loops::new(body, &Cfg::new(body));
    let mut in_loops = body.order.iter().filter(|&&block| loops.innermost(block).is_some());
    if !in_loops.any(|&block| body.blocks[block].iter().any(|&inst| body.dfg.is_fixed_alloca(inst)))
    {
        return Ok(());
    }
    let flows = Flows::new(cx, body, captures);
    let places = Places::new(body);
    let carried =
        releases::unreleased(body, &flows, &places, outliving(body, &loops, &flows, &places));

    let entry = body.entry();
    let b = &mut Builder::new(body, cx.types, entry);
    for alloca in carried {
        if !cx.target.has_opencl_source() {
            return Err(carried_alloca().at(alloca));
        }
        let one = b.i32(1);
        b.body.dfg.set_operands(alloca, &[one]);
    }
    Ok(())
}

/// The error for one on a target without a dynamic stack.
pub(crate) fn carried_alloca() -> Fault {
    Fault::unsupported("a loop may keep the memory of an `alloca` from one round to the next")
}

/// The `alloca`s whose address may reach a phi of their loop's header, or memory from before their
/// loop.
fn outliving(body: &Body, loops: &Loops, flows: &Flows<'_>, places: &Places) -> Vec<Value> {
    let mut trace = Trace::new(flows);
    let mut found = Vec::new();
    let mut note = |alloca: Value, kept_from: usize| {
        let header = loops.innermost(body.order[places.of_inst(alloca).block]);
        if body.dfg.is_fixed_alloca(alloca)
            && header.is_some_and(|header| kept_from <= places.of_block(header))
        {
            found.push(alloca);
        }
    };
    // The trace meets an `alloca` only once, so what lasts longest comes first.
    trace.follow_escapes(|alloca| note(alloca, 0));
    for (position, &block) in body.order.iter().enumerate() {
        let incoming = body.phis(block).iter().flat_map(|&phi| body.dfg.incoming(phi));
        for (value, _) in incoming.filter(|(_, from)| places.of_block(*from) >= position) {
            trace.follow(value, 0, |alloca| note(alloca, position));
        }
        for &memory in
            body.blocks[block].iter().filter(|&&inst| matches!(body.dfg[inst].op, Op::Alloca(..)))
        {
            trace.follow(memory, 1, |alloca| note(alloca, position + 1));
        }
    }
    found
}
