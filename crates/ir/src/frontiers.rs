//! Dominance frontiers. Listing them all can take quadratic space, so each is found when it is
//! asked for.

use cranelift_entity::EntityRef;

use crate::{Block, Body, Cfg, Dominators};

/// Finds where a block's dominance ends, in logarithmic time for each block found. Back edges are
/// left out: they lead to the headers of the loops around the block, which [`Loops`](crate::Loops)
/// gives one at a time.
///
/// Edges are sorted by their source's position in the dominator tree, so those that leave a subtree
/// are a run. An edge's key is the position of the previous source with the same target, or else of
/// the target's parent. The frontier is then the targets, each once, of the run's edges whose keys
/// lie before the subtree.
pub struct Frontiers {
    targets: Vec<Block>,
    /// By position, the first edge from that block; one more entry marks the end.
    first_edges: Vec<u32>,
    /// A heap-shaped tree of minima, whose second half is the edges' keys.
    least_keys: Vec<u32>,
    /// The leaves of the edges that have been followed, with their keys.
    taken: Vec<(usize, u32)>,
}

impl Frontiers {
    /// Indexes the edges of `body`, which are `cfg`.
    pub fn new(body: &Body, cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut targets = Vec::new();
        let mut first_edges = vec![0];
        let mut keys = Vec::new();
        let mut last_source = vec![None; body.blocks.len()];
        for &block in dominators.preorder() {
            for &target in
                cfg.successors(block).iter().filter(|&&target| !dominators.dominates(target, block))
            {
                let before =
                    last_source[target.index()].replace(block).or(dominators.parent(target));
                keys.push(before.map_or(0, |before| dominators.positions(before).start));
                targets.push(target);
            }
            first_edges.push(targets.len() as u32);
        }

        // The second copy is the leaves. The first is overwritten with the minima above them.
        let mut least_keys = keys.repeat(2);
        for node in (1..keys.len()).rev() {
            least_keys[node] = least_keys[2 * node].min(least_keys[2 * node + 1]);
        }
        Self { targets, first_edges, least_keys, taken: Vec::new() }
    }

    /// Appends the blocks that a reachable `block` does not strictly dominate, though it dominates
    /// one of their predecessors. Frontiers overlap, so it may leave out those that were found
    /// since the last [`reset`](Self::reset).
    pub fn find(&mut self, dominators: &Dominators, block: Block, found: &mut Vec<Block>) {
        let subtree = dominators.positions(block);
        let leaves = self.targets.len();
        let [mut low, mut high] =
            [subtree.start, subtree.end].map(|at| leaves + self.first_edges[at as usize] as usize);

        // Climb from both ends of the run, taking each node whose parent would reach outside it.
        while low < high {
            if low % 2 == 1 {
                self.take(low, subtree.start, found);
            }
            if high % 2 == 1 {
                self.take(high - 1, subtree.start, found);
            }
            low = low.div_ceil(2);
            high /= 2;
        }
    }

    /// Takes the edges under `node` whose keys are below `bound`. The minima above it stay too low,
    /// which does no harm.
    fn take(&mut self, node: usize, bound: u32, found: &mut Vec<Block>) {
        if self.least_keys[node] >= bound {
            return;
        }
        self.least_keys[node] = match node.checked_sub(self.targets.len()) {
            Some(edge) => {
                found.push(self.targets[edge]);
                self.taken.push((node, self.least_keys[node]));
                u32::MAX
            }
            None => {
                self.take(2 * node, bound, found);
                self.take(2 * node + 1, bound, found);
                self.least_keys[2 * node].min(self.least_keys[2 * node + 1])
            }
        };
    }

    /// Lets every block be found again.
    pub fn reset(&mut self) {
        for (leaf, key) in self.taken.drain(..) {
            for node in (0..=leaf.ilog2()).map(|level| leaf >> level) {
                self.least_keys[node] = self.least_keys[node].min(key);
            }
        }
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
            let mut frontiers = Frontiers::new(&body, &cfg, &dominators);
            for blocks in dominators.preorder().chunks(1).chain(dominators.preorder().windows(3)) {
                let is_in_frontier = |&other: &Block| {
                    blocks.iter().any(|&block| {
                        (other == block || !dominators.dominates(block, other))
                            && cfg.predecessors(other).iter().any(|&from| {
                                dominators.dominates(block, from)
                                    && !dominators.dominates(other, from)
                            })
                    })
                };
                let mut found = Vec::new();
                frontiers.reset();
                blocks.iter().for_each(|&block| frontiers.find(&dominators, block, &mut found));
                found.sort();
                found.dedup();
                assert_eq!(
                    found,
                    body.order.iter().copied().filter(is_in_frontier).collect::<Vec<_>>()
                );
            }
        }
    }
}
