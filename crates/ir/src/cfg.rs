//! Edges and block order.

use cranelift_entity::EntityRef;

use crate::{Block, Body};

/// The edges between the blocks in a body's order. A walk of these arrays is faster than one of the
/// instructions.
pub struct Cfg {
    predecessors: Neighbours,
    successors: Neighbours,
}

/// A list of blocks for each block.
struct Neighbours {
    /// Where each block's list starts; one more entry marks the end.
    starts: Vec<u32>,
    blocks: Vec<Block>,
}

impl Neighbours {
    /// Lists the second block of each pair under its first, in order.
    fn new(
        block_count: usize,
        pairs: impl DoubleEndedIterator<Item = (Block, Block)> + Clone,
    ) -> Self {
        let mut starts = vec![0; block_count + 1];
        pairs.clone().for_each(|(owner, _)| starts[owner.index()] += 1);
        for at in 1..starts.len() {
            starts[at] += starts[at - 1];
        }
        // Filling each run from its end leaves `starts` at the runs' starts.
        let mut blocks = vec![Block::new(0); starts[block_count] as usize];
        for (owner, block) in pairs.rev() {
            starts[owner.index()] -= 1;
            blocks[starts[owner.index()] as usize] = block;
        }
        Self { starts, blocks }
    }

    #[inline]
    fn of(&self, block: Block) -> &[Block] {
        &self.blocks[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

impl Cfg {
    /// Reads the edges of `body`.
    pub fn new(body: &Body) -> Self {
        Self::with_extra_edges(body, &[])
    }

    /// Reads the edges of `body`, and adds others that no terminator names. Those may repeat an
    /// edge.
    pub fn with_extra_edges(body: &Body, extra: &[(Block, Block)]) -> Self {
        let mut edges = Vec::with_capacity(2 * body.order.len());
        let mut last_source = vec![None; body.blocks.len()];
        for &from in &body.order {
            for &to in body.successors(from) {
                if last_source[to.index()].replace(from) != Some(from) {
                    edges.push((from, to));
                }
            }
        }
        edges.extend(extra);
        Self {
            predecessors: Neighbours::new(
                body.blocks.len(),
                edges.iter().map(|&(from, to)| (to, from)),
            ),
            successors: Neighbours::new(body.blocks.len(), edges.iter().copied()),
        }
    }

    /// The blocks that branch to `block`, each once, in the body's order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.of(block)
    }

    /// The blocks that `block` branches to, each once, in its terminator's order.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        self.successors.of(block)
    }
}

/// The blocks that the entry reaches, each after its dominators. A branch's first target tends to
/// come first.
pub fn reverse_postorder(body: &Body) -> Vec<Block> {
    let mut order = Vec::with_capacity(body.order.len());
    let mut seen = vec![false; body.blocks.len()];
    seen[body.entry().index()] = true;
    let mut path = vec![(body.entry(), body.successors(body.entry()))];
    while let Some((block, successors)) = path.last_mut() {
        match successors.split_off_last() {
            Some(&next) if !std::mem::replace(&mut seen[next.index()], true) => {
                path.push((next, body.successors(next)))
            }
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
