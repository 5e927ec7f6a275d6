//! Dominance frontiers. Listing them all can take quadratic space, so each is found when it is asked for.

use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};

use crate::{Block, Body, Cfg, Dominators};

/// Finds where a block's dominance ends, in logarithmic time for each block found.
///
/// Edges are sorted by their source's position in the dominator tree, so those that leave a subtree are a run. An edge's
/// key is the position of the previous source with the same target, or else of the target's parent. The frontier is then
/// the targets, each once, of the run's edges whose keys lie before the subtree.
pub struct Frontiers {
    targets: Vec<Block>,
    /// By position, the first edge from that block; one more entry marks the end.
    first_edges: Vec<u32>,
    /// A heap-shaped tree of minima, whose second half is the edges' keys.
    least_keys: Vec<u32>,
}

impl Frontiers {
    /// Indexes the edges of `body`, which are `cfg`.
    pub fn new(body: &Body, cfg: &Cfg, dominators: &Dominators) -> Self {
        let (mut targets, mut first_edges, mut keys) = (Vec::new(), vec![0], Vec::new());
        let mut last_source = vec![None; body.blocks.len()];
        for &block in dominators.preorder() {
            for &target in cfg.successors(block) {
                let before = last_source[target.index()].replace(block).or(dominators.parent(target));
                keys.push(before.map_or(0, |before| dominators.positions(before).start));
                targets.push(target);
            }
            first_edges.push(targets.len() as u32);
        }
        let mut least_keys = keys.repeat(2);
        for node in (1..keys.len()).rev() {
            least_keys[node] = least_keys[2 * node].min(least_keys[2 * node + 1]);
        }
        Self { targets, first_edges, least_keys }
    }

    /// The blocks that a reachable `block` does not strictly dominate, though it dominates one of their predecessors.
    pub fn of(&self, dominators: &Dominators, block: Block) -> impl Iterator<Item = Block> {
        let (subtree, leaves) = (dominators.positions(block), self.targets.len());
        let [mut low, mut high] =
            [subtree.start, subtree.end].map(|at| leaves + self.first_edges[at as usize] as usize);
        let mut pending: SmallVec<[usize; 32]> = smallvec![];
        while low < high {
            pending.extend((low % 2 == 1).then_some(low));
            pending.extend((high % 2 == 1).then_some(high - 1));
            (low, high) = (low.div_ceil(2), high / 2);
        }
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    node if self.least_keys[node] >= subtree.start => {}
                    node if node >= leaves => return Some(self.targets[node - leaves]),
                    node => pending.extend([2 * node, 2 * node + 1]),
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::test_graphs::random_graphs;
    use crate::{Block, Cfg, Dominators, Frontiers};

    #[test]
    fn frontiers_match_their_definition() {
        for body in random_graphs() {
            let cfg = Cfg::new(&body);
            let dominators = Dominators::new(&body, &cfg);
            let frontiers = Frontiers::new(&body, &cfg, &dominators);
            for &block in dominators.preorder() {
                let is_in_frontier = |&other: &Block| {
                    (other == block || !dominators.dominates(block, other))
                        && cfg.predecessors(other).iter().any(|&from| dominators.dominates(block, from))
                };
                let mut found: Vec<_> = frontiers.of(&dominators, block).collect();
                found.sort();
                assert_eq!(found, body.order.iter().copied().filter(is_in_frontier).collect::<Vec<_>>());
            }
        }
    }
}
