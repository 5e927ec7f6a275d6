//! The order of blocks that every pass assumes: each is reachable, and follows its dominators.
//!
//! ```text
//! entry: br label %first                             entry: br label %first
//! last:  %x = phi i32 [ 1, %first ], [ 2, %dead ]    first: br label %last
//!        ret i32 %x                                  last:  %x = phi i32 [ 1, %first ]
//! dead:  br label %last                                     ret i32 %x
//! first: br label %last
//! ```

use spirv_llc_ir::{Block, Body, EntityRef, Op, Value, reverse_postorder};

/// Puts the reachable blocks in reverse postorder and drops the rest, leaving one phi entry for
/// each predecessor.
pub fn order_blocks(body: &mut Body) {
    drop_entry_phis(body);
    if body.order.len() == 1 {
        return;
    }
    body.order = reverse_postorder(body);

    // For a reachable block, the last phi that listed it. An unreachable one has `None`.
    let mut listed_by: Vec<Option<Option<Value>>> = vec![None; body.blocks.len()];
    for block in &body.order {
        listed_by[block.index()] = Some(None);
    }

    // LLVM lists a predecessor once for each edge, as when several cases of a switch share a
    // target. Only the first of those entries stays.
    let mut kept: Vec<(Value, Block)> = Vec::new();
    for position in 0..body.order.len() {
        let block = body.order[position];
        for at in 0..body.phis(block).len() {
            let phi = body.blocks[block][at];
            kept.clear();
            kept.extend(body.dfg.incoming(phi).filter(|(_, from)| {
                listed_by[from.index()].as_mut().is_some_and(|last| last.replace(phi) != Some(phi))
            }));
            if kept.len() < body.dfg.operands(phi).len() {
                body.dfg.set_incoming(phi, &kept);
            }
        }
    }
}

/// LLVM allows a phi without values in the entry block, where it is undefined.
fn drop_entry_phis(body: &mut Body) {
    let entry = body.entry();
    let count = body.phis(entry).len();
    if count == 0 {
        return;
    }
    for phi in body.blocks[entry].drain(..count) {
        let undefined = body.dfg.leaf(Op::Undef, body.dfg.ty(phi));
        body.dfg.replace(phi, undefined);
    }
    body.dfg.resolve_aliases();
}
