//! Finds the `alloca`s that cannot have one fixed place, because a loop carries their address into its next round.

use spirv_llc_ir::{Body, Builder, EntityRef, Op, Types, Value};

/// Gives each such `alloca` a count, which makes it one of the dynamic stack. Blocks are in reverse postorder.
pub(super) fn mark_carried(types: &Types, body: &mut Body) {
    // For each address, the last `alloca` that it may come from, with its block's position.
    let mut origins: Vec<Option<(usize, Value)>> = vec![None; body.dfg.len()];
    for (position, &block) in body.order.iter().enumerate().skip(1) {
        for &inst in &body.blocks[block] {
            origins[inst.index()] = match body.dfg[inst].op {
                Op::Alloca(..) => Some((position, inst)),
                Op::Gep(_) | Op::Cast(_) | Op::Select | Op::Phi(_) if body.dfg.ty(inst).scalar().is_pointer() => {
                    let origins = body.dfg.operands(inst).iter().filter_map(|operand| origins[operand.index()]);
                    origins.max_by_key(|origin| origin.0)
                }
                _ => None,
            };
        }
    }
    let mut carried = Vec::new();
    for (position, &block) in body.order.iter().enumerate() {
        let incoming = body.phis(block).iter().flat_map(|&phi| body.dfg.operands(phi));
        carried.extend(incoming.filter_map(|value| origins[value.index()]).filter(|origin| origin.0 >= position));
    }
    let entry = body.entry();
    let b = &mut Builder::new(body, types, entry);
    for (_, alloca) in carried {
        if b.body.dfg.operands(alloca).is_empty() {
            let one = b.i32(1);
            b.body.dfg.set_operands(alloca, &[one]);
        }
    }
}
