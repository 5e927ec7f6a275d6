//! Random control-flow graphs, for checking the analyses against their definitions.

use cranelift_entity::EntitySet;

use crate::{Block, Body, EntityRef, Flags, Op, Type};

/// Small graphs of every shape, irreducible and unreachable parts included.
pub(crate) fn random_graphs() -> impl Iterator<Item = Body> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut below = move |bound: usize| random.usize(..bound);
    (0..1000).map(move |_| {
        let mut body = Body::default();
        let count = 2 + below(14);
        for _ in 0..count {
            let block = body.append_block();
            let targets =
                body.dfg.block_list((0..1 + below(3)).map(|_| Block::new(1 + below(count - 1))));
            let switch = body.dfg.push(Op::Switch(targets), Type::VOID, Flags::empty(), &[]);
            body.blocks[block].push(switch);
        }
        body
    })
}

/// The blocks on paths from `start` that keep to `allowed` blocks.
pub(crate) fn reached(
    body: &Body,
    start: Block,
    allowed: impl Fn(Block) -> bool,
) -> EntitySet<Block> {
    let mut seen = EntitySet::new();
    let mut pending = vec![start];
    while let Some(block) = pending.pop() {
        if allowed(block) && seen.insert(block) {
            pending.extend(body.successors(block));
        }
    }
    seen
}
