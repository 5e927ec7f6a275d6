//! Predecessors and block order.

use cranelift_entity::EntityRef;

use crate::{Block, Body};

/// The predecessors of each block in a body's order.
pub struct Cfg {
    /// Where each block's predecessors start; one more entry marks the end.
    starts: Vec<u32>,
    predecessors: Vec<Block>,
}

impl Cfg {
    /// Reads the edges of `body`.
    pub fn new(body: &Body) -> Self {
        Self::with_extra_edges(body, &[])
    }

    /// Reads the edges of `body`, and adds others that no terminator names. Those may repeat a predecessor.
    pub fn with_extra_edges(body: &Body, extra: &[(Block, Block)]) -> Self {
        let mut edges = Vec::with_capacity(2 * body.order.len());
        let mut last_source = vec![None; body.blocks.len()];
        let mut starts = vec![0; body.blocks.len() + 1];
        for &from in &body.order {
            for &to in body.successors(from) {
                if last_source[to.index()].replace(from) != Some(from) {
                    edges.push((from, to));
                }
            }
        }
        edges.extend(extra);
        edges.iter().for_each(|&(_, to): &(Block, Block)| starts[to.index()] += 1);
        for at in 1..starts.len() {
            starts[at] += starts[at - 1];
        }
        // Filling each run from its end leaves `starts` at the runs' starts.
        let mut predecessors = vec![Block::new(0); edges.len()];
        for &(from, to) in edges.iter().rev() {
            starts[to.index()] -= 1;
            predecessors[starts[to.index()] as usize] = from;
        }
        Self { starts, predecessors }
    }

    /// The blocks that branch to `block`, each once, in the body's order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

/// The blocks that the entry reaches, each after its dominators. A branch's first target tends to come first.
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
