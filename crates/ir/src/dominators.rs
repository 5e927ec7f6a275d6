//! The dominator tree, by Lengauer and Tarjan's algorithm, which no graph makes quadratic.
//!
//! ```text
//! entry -> left, right    entry
//! left  -> join             left
//! right -> join             right
//! join  -> exit             join
//!                             exit
//! ```

use std::ops::Range;

use cranelift_entity::EntityRef;

use crate::depth_first::{DepthFirstTree, UNREACHED};
use crate::{Block, Body, Cfg};

/// Which blocks lie on every path from the entry to a block.
pub struct Dominators {
    nodes: Vec<TreeNode>,
    preorder: Vec<Block>,
}

/// A block's place in the tree: its subtree is `size` entries of the preorder from `start`.
#[derive(Clone, Copy)]
struct TreeNode {
    parent: Option<Block>,
    start: u32,
    size: u32,
}

impl Dominators {
    /// Finds the dominators of `body`, whose edges are `cfg`.
    pub fn new(body: &Body, cfg: &Cfg) -> Self {
        let tree = DepthFirstTree::new(body, cfg);
        let parents = immediate_dominators(&tree, cfg);
        let block = |number: usize| tree.nodes[number].0;

        // A dominator has a lower number than the blocks under it, so two sweeps lay the tree out.
        // The first, upwards, sums the size of each subtree.
        let mut nodes =
            vec![TreeNode { parent: None, start: UNREACHED, size: 0 }; body.blocks.len()];
        for number in (1..parents.len()).rev() {
            let parent = block(parents[number] as usize);
            let node = &mut nodes[block(number).index()];
            node.parent = Some(parent);
            node.size += 1;
            nodes[parent.index()].size += node.size;
        }
        nodes[body.entry().index()] =
            TreeNode { parent: None, start: 0, size: parents.len() as u32 };

        // The second, downwards, gives each subtree the next free run within its parent's.
        let mut preorder = vec![body.entry(); parents.len()];
        let mut next_child = vec![1; parents.len()];
        for (number, &parent) in parents.iter().enumerate().skip(1) {
            let node = &mut nodes[block(number).index()];
            node.start = next_child[parent as usize];
            next_child[parent as usize] += node.size;
            next_child[number] = node.start + 1;
            preorder[node.start as usize] = block(number);
        }
        Self { nodes, preorder }
    }

    /// Whether the entry reaches `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block.index()].start != UNREACHED
    }

    /// Whether both blocks are reachable and every path to `block` passes `dominator`. A block
    /// dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let above = &self.nodes[dominator.index()];
        self.nodes[block.index()].start.wrapping_sub(above.start) < above.size
    }

    /// The nearest other block that dominates `block`; `None` for the entry and for unreachable
    /// blocks.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block.index()].parent
    }

    /// The reachable blocks, each followed at once by those that it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// Where a reachable `block` and those that it dominates stand in the
    /// [preorder](Self::preorder).
    #[inline]
    pub fn positions(&self, block: Block) -> Range<u32> {
        let node = &self.nodes[block.index()];
        node.start..node.start + node.size
    }
}

/// The algorithm's state for one block. Every field is a depth-first number.
#[derive(Clone, Copy)]
struct Vertex {
    /// The lowest vertex with a path to this one that passes only vertices of higher numbers.
    semidominator: u32,
    /// An ancestor in the spanning tree, moved up by path compression.
    ancestor: u32,
    /// The vertex with the least semidominator on the path to `ancestor`.
    least: u32,
    /// The first vertex whose semidominator is this one, or 0; and the next in the same list.
    bucket: u32,
    next_in_bucket: u32,
}

/// By depth-first number, the number of each block's immediate dominator.
fn immediate_dominators(tree: &DepthFirstTree, cfg: &Cfg) -> Vec<u32> {
    let vertex = |(at, &(_, ancestor))| Vertex {
        semidominator: at,
        ancestor,
        least: at,
        bucket: 0,
        next_in_bucket: 0,
    };
    let mut vertices: Vec<_> = (0..).zip(&tree.nodes).map(vertex).collect();
    let mut dominators = vec![0; vertices.len()];
    let mut path = Vec::new();
    for at in (0..vertices.len()).rev() {
        // Each vertex whose semidominator is `at` can now be settled. `at` dominates it, unless a
        // vertex between the two has a lower semidominator: then it shares that one's dominator.
        let mut waiting = vertices[at].bucket as usize;
        while waiting != 0 {
            let least = least_on_path(&mut vertices, waiting, at, &mut path);
            dominators[waiting] =
                if vertices[least].semidominator < at as u32 { least } else { at } as u32;
            waiting = vertices[waiting].next_in_bucket as usize;
        }

        // The semidominator is the lowest that any predecessor offers. The parent is always one.
        let mut semidominator = tree.nodes[at].1;
        for from in cfg.predecessors(tree.nodes[at].0).iter().map(|from| tree.numbers[from.index()])
        {
            if from != UNREACHED {
                let least = least_on_path(&mut vertices, from as usize, at, &mut path);
                semidominator = semidominator.min(vertices[least].semidominator);
            }
        }
        vertices[at].semidominator = semidominator;

        // The vertex waits in its semidominator's bucket.
        vertices[at].next_in_bucket = vertices[semidominator as usize].bucket;
        vertices[semidominator as usize].bucket = at as u32;
    }

    // A vertex that shares another's dominator takes it. The other has a lower number, and so is
    // done.
    for at in 1..vertices.len() {
        if dominators[at] != vertices[at].semidominator {
            dominators[at] = dominators[dominators[at] as usize];
        }
    }
    dominators
}

/// The vertex with the least semidominator among `from` and its ancestors numbered above `current`.
fn least_on_path(
    vertices: &mut [Vertex],
    from: usize,
    current: usize,
    path: &mut Vec<usize>,
) -> usize {
    let mut top = from;
    while vertices[top].ancestor as usize > current {
        path.push(top);
        top = vertices[top].ancestor as usize;
    }

    // Compress the path from the top down, so that the next search skips it.
    while let Some(below) = path.pop() {
        let above = vertices[top];
        if vertices[above.least as usize].semidominator
            < vertices[vertices[below].least as usize].semidominator
        {
            vertices[below].least = above.least;
        }
        vertices[below].ancestor = above.ancestor;
        top = below;
    }
    vertices[from].least as usize
}

#[cfg(test)]
mod tests {
    use crate::test_graphs::{random_graphs, reached};
    use crate::{Cfg, Dominators};

    #[test]
    fn a_dominator_is_a_block_that_no_path_avoids() {
        for body in random_graphs() {
            let dominators = Dominators::new(&body, &Cfg::new(&body));
            let reachable = reached(&body, body.entry(), |_| true);
            for &above in &body.order {
                let around = reached(&body, body.entry(), |block| block != above);
                for &block in &body.order {
                    let expected = reachable.contains(block) && !around.contains(block);
                    assert_eq!(dominators.dominates(above, block), expected);
                }
            }
        }
    }
}
