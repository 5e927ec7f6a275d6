//! Joins with more predecessors than one `OpPhi` can list.

use hashbrown::HashMap;
use spirv_llc_ir::{Block, Body, Builder, Types, Value, reverse_postorder};

/// Half of what fits in an instruction, which leaves room for the edges that later stages add.
const MAX_PREDECESSORS: usize = 16_383;

/// Sends the predecessors of each such block through a few joins of their own.
pub(super) fn split(types: &Types, body: &mut Body) {
    if body.order.len() <= MAX_PREDECESSORS {
        return;
    }
    let is_wide = |&block: &Block| {
        body.phis(block).first().is_some_and(|&phi| body.dfg.blocks(phi).len() > MAX_PREDECESSORS)
    };
    let wide: Vec<Block> = body.order.iter().copied().filter(is_wide).collect();
    for &block in &wide {
        split_join(types, body, block);
    }
    if !wide.is_empty() {
        body.order = reverse_postorder(body);
    }
}

fn split_join(types: &Types, body: &mut Body, block: Block) {
    let phis = body.phis(block).to_vec();
    let predecessors = body.dfg.blocks(phis[0]).to_vec();
    let joins: Vec<Block> =
        predecessors.chunks(MAX_PREDECESSORS).map(|_| body.append_block()).collect();

    // Send each predecessor to its group's join.
    let mut groups = HashMap::new();
    for (index, &from) in predecessors.iter().enumerate() {
        let group = index / MAX_PREDECESSORS;
        let terminator = body.terminator(from);
        groups.insert(from, group);
        body.dfg
            .blocks_mut(terminator)
            .iter_mut()
            .filter(|to| **to == block)
            .for_each(|to| *to = joins[group]);
    }

    // Each phi becomes one in every join, and one of those.
    for phi in phis {
        let mut entries = vec![Vec::new(); joins.len()];
        for (value, from) in body.dfg.incoming(phi) {
            entries[groups[&from]].push((value, from));
        }
        let ty = body.dfg.ty(phi);
        let join = |(&join, entries): (&Block, Vec<_>)| {
            (Builder::new(body, types, join).phi(ty, &entries), join)
        };
        let joined: Vec<(Value, Block)> = joins.iter().zip(entries).map(join).collect();
        body.dfg.set_incoming(phi, &joined);
    }
    for join in joins {
        Builder::new(body, types, join).jump(block);
    }
}
