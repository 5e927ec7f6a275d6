//! The loop forest, irreducible cycles included, by Havlak's algorithm with Ramalingam's
//! near-linear correction.
//!
//! ```text
//! entry -> outer
//! outer -> inner           the loop of outer holds outer, inner and latch
//! inner -> inner, latch    the loop of inner holds inner
//! latch -> outer, exit
//! ```

use std::iter::successors;
use std::ops::Range;

use cranelift_entity::EntityRef;

use crate::depth_first::{DepthFirstTree, UNREACHED};
use crate::{Block, Body, Cfg};

/// The cycles of a body and how they nest.
///
/// A loop is a largest strongly connected set of blocks, and is named by its header: the block of
/// it that a depth-first walk meets first. Its inner loops are those that remain without the
/// header.
pub struct Loops {
    nodes: Vec<LoopNode>,
    headers: Vec<Block>,
}

#[derive(Clone, Copy, Default)]
struct LoopNode {
    /// The header of the innermost loop that holds this block and has another header.
    enclosing: Option<Block>,
    /// The loop that this block heads is the `size` positions from `start`. It is 0 for any other
    /// block.
    size: u32,
    start: u32,
    /// For a header, how many loops hold it.
    depth: u32,
    /// For a header, a loop around it. These jumps are spaced so that a search outwards takes
    /// logarithmic time.
    shortcut: Option<Block>,
}

impl Loops {
    /// Finds the loops of `body`, whose edges are `cfg`.
    pub fn new(body: &Body, cfg: &Cfg) -> Self {
        let tree = DepthFirstTree::new(body, cfg);
        let mut nodes = find_loops(&tree, cfg);

        // A header has a lower number than the rest of its loop, so two sweeps give each loop a run
        // of positions. The first sums the sizes, and the second hands out the runs.
        for &(block, _) in tree.nodes.iter().rev() {
            let node = nodes[block.index()];
            if let Some(header) = node.enclosing {
                nodes[header.index()].size += node.size.max(1);
            }
        }
        let mut next_inside = vec![0; nodes.len()];
        let mut next_outside = 0;
        let mut headers = Vec::new();
        for &(block, _) in &tree.nodes {
            let node = &mut nodes[block.index()];
            let next =
                node.enclosing.map_or(&mut next_outside, |header| &mut next_inside[header.index()]);
            node.start = *next;
            *next += node.size.max(1);
            next_inside[block.index()] = node.start + 1;
            headers.extend((node.size > 0).then_some(block));
        }

        // Where the enclosing loop's shortcut and the one after it are of one length, this loop's
        // spans both. Lengths so grow as the digits of a skew binary number do.
        for header in &headers {
            let node = |header: Option<Block>| {
                header.map_or_else(LoopNode::default, |header| nodes[header.index()])
            };
            let enclosing = nodes[header.index()].enclosing;
            let outer = node(enclosing);
            let next = node(node(enclosing).shortcut);
            let are_even = outer.depth - next.depth == next.depth - node(next.shortcut).depth;
            let node = &mut nodes[header.index()];
            node.depth = outer.depth + 1;
            node.shortcut = if are_even { next.shortcut } else { enclosing };
        }
        Self { nodes, headers }
    }

    /// Every loop, each before those inside it.
    pub fn headers(&self) -> &[Block] {
        &self.headers
    }

    /// Whether `block` heads a loop.
    pub fn is_header(&self, block: Block) -> bool {
        self.nodes[block.index()].size > 0
    }

    /// The innermost loop that holds `block`.
    pub fn innermost(&self, block: Block) -> Option<Block> {
        if self.is_header(block) { Some(block) } else { self.enclosing(block) }
    }

    /// The innermost loop that holds `block` and is not headed by it.
    pub fn enclosing(&self, block: Block) -> Option<Block> {
        self.nodes[block.index()].enclosing
    }

    /// How many loops hold `header`, its own included.
    pub fn depth(&self, header: Block) -> u32 {
        self.nodes[header.index()].depth
    }

    /// The outermost loop that holds `inside` and not `outside`.
    pub fn outermost_apart(&self, inside: Block, outside: Block) -> Option<Block> {
        let is_apart = |header: &Block| !self.contains(*header, outside);
        let outwards = |header: &Block| {
            let node = &self.nodes[header.index()];
            node.shortcut.filter(is_apart).or(node.enclosing.filter(is_apart))
        };
        successors(self.innermost(inside).filter(is_apart), outwards).last()
    }

    /// A number for a reachable `block`, followed by those of the rest of the loop that it heads.
    pub fn positions(&self, block: Block) -> Range<u32> {
        let node = &self.nodes[block.index()];
        node.start..node.start + node.size.max(1)
    }

    /// Whether the loop of `header` holds `block`, at any depth.
    pub fn contains(&self, header: Block, block: Block) -> bool {
        let outer = &self.nodes[header.index()];
        self.nodes[block.index()].start.wrapping_sub(outer.start) < outer.size
    }
}

/// Disjoint sets of depth-first numbers, each named by its lowest.
struct Sets(Vec<u32>);

impl Sets {
    fn new(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    fn find(&mut self, mut member: u32) -> u32 {
        while self.0[member as usize] != member {
            self.0[member as usize] = self.0[self.0[member as usize] as usize];
            member = self.0[member as usize];
        }
        member
    }
}

/// An edge between depth-first numbers, as an entry of a linked list.
#[derive(Clone, Copy)]
struct Edge {
    from: u32,
    to: u32,
    next: Option<u32>,
}

/// Each block's enclosing header, with a size of 1 for headers.
fn find_loops(tree: &DepthFirstTree, cfg: &Cfg) -> Vec<LoopNode> {
    let mut nodes = vec![LoopNode { start: UNREACHED, ..LoopNode::default() }; tree.numbers.len()];
    // Loops collapse into their headers. An edge counts only from its ends' common ancestor
    // upwards, since no loop with a lower header holds both ends. It then moves to the list of its
    // target's outermost loop so far.
    let (mut edges, mut lists) = edges_by_common_ancestor(tree, cfg);
    let mut collapsed = Sets::new(tree.nodes.len());
    let mut pending = Vec::new();
    for (number, &(header, _)) in tree.nodes.iter().enumerate().rev() {
        // An edge back to this block makes it a header. Any other waits at its target.
        while let Some(at) = lists[number] {
            let edge = &mut edges[at as usize];
            lists[number] = edge.next;
            if edge.to as usize == number {
                nodes[header.index()].size = 1;
                pending.push(edge.from);
            } else {
                edge.next = lists[collapsed.find(edge.to) as usize].replace(at);
            }
        }

        // The loop is all that reaches those back edges. An inner loop counts as its header alone.
        while let Some(member) = pending.pop() {
            let member = collapsed.find(member) as usize;
            if member != number {
                collapsed.0[member] = number as u32;
                nodes[tree.nodes[member].0.index()].enclosing = Some(header);
                let edge_at = |at: Option<u32>| at.map(|at| edges[at as usize]);
                pending.extend(
                    successors(edge_at(lists[member]), |edge| edge_at(edge.next))
                        .map(|edge| edge.from),
                );
            }
        }
    }
    nodes
}

/// Every edge, and by number the first of those whose ends have that block as their nearest common
/// ancestor.
fn edges_by_common_ancestor(tree: &DepthFirstTree, cfg: &Cfg) -> (Vec<Edge>, Vec<Option<u32>>) {
    let mut edges = Vec::with_capacity(2 * tree.nodes.len());
    let mut lists = vec![None; tree.nodes.len()];
    // The walk is replayed, and a block that it has left joins its parent's set. At an edge's later
    // end, the set of the other end is then named by the ancestor.
    let mut left = Sets::new(tree.nodes.len());
    for (number, &(block, parent)) in (0u32..).zip(&tree.nodes) {
        let mut last = number.saturating_sub(1);
        while last != parent {
            left.0[last as usize] = tree.nodes[last as usize].1;
            last = tree.nodes[last as usize].1;
        }
        let numbered = |other: &Block| tree.numbers[other.index()];
        let incoming = cfg.predecessors(block).iter().map(numbered).filter(|&from| from <= number);
        let outgoing = cfg.successors(block).iter().map(numbered).filter(|&to| to < number);
        for (from, to) in incoming.map(|from| (from, number)).chain(outgoing.map(|to| (number, to)))
        {
            let next = lists[left.find(from.min(to)) as usize].replace(edges.len() as u32);
            edges.push(Edge { from, to, next });
        }
    }
    (edges, lists)
}

#[cfg(test)]
mod tests {
    use crate::depth_first::DepthFirstTree;
    use crate::test_graphs::{random_graphs, reached};
    use crate::{Block, Cfg, EntityRef, Loops};

    #[test]
    fn a_loop_is_the_cycles_through_its_header_that_avoid_earlier_blocks() {
        for body in random_graphs() {
            let cfg = Cfg::new(&body);
            let loops = Loops::new(&body, &cfg);
            let tree = DepthFirstTree::new(&body, &cfg);
            for &(header, _) in &tree.nodes {
                let allowed =
                    |block: Block| tree.numbers[block.index()] >= tree.numbers[header.index()];
                let ahead = reached(&body, header, allowed);
                for &block in &body.order {
                    let returns = |&next: &Block| reached(&body, next, allowed).contains(header);
                    let expected =
                        ahead.contains(block) && body.successors(block).iter().any(returns);
                    assert_eq!(loops.contains(header, block), expected);
                    let is_apart = |&&outer: &&Block| {
                        loops.contains(outer, header) && !loops.contains(outer, block)
                    };
                    assert_eq!(
                        loops.outermost_apart(header, block),
                        loops.headers().iter().find(is_apart).copied()
                    );
                }
            }
        }
    }
}
