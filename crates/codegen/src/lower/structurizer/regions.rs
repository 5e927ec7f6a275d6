//! The region tree of a reducible graph.
//!
//! With each inner loop taken as one node, a loop's body has no cycles. The tree is the dominator
//! tree of each such body. A node and its descendants make a region with one entry, and counting
//! the edges into and out of regions is all that laying them out needs.

use std::ops::{Index, IndexMut};

use spirv_llc_ir::{Block, Body, Cfg, Dominators, EntityRef, Loops};

/// A loop's header is two nodes: the loop, in the body around it, and the block, at the root of the
/// loop's own body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Node {
    Block(Block),
    Loop(Block),
}

impl Node {
    pub(super) fn entry(self) -> Block {
        let (Self::Block(block) | Self::Loop(block)) = self;
        block
    }

    fn index(self) -> usize {
        2 * self.entry().index() + usize::from(matches!(self, Self::Loop(_)))
    }
}

/// What an edge is to the innermost loop around its source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EdgeKind {
    Forward,
    Continue,
    Break,
}

/// Edges from one block to another count once.
#[derive(Clone, Copy, Default)]
pub(super) struct Region {
    /// The edges that enter the node.
    pub(super) incoming: i32,
    /// The edges that leave the region, other than the breaks and continues of the loop around it.
    pub(super) outgoing: i32,
    /// For a loop, the edges that leave the node itself.
    pub(super) exits: i32,
    /// The blocks in the region.
    pub(super) size: u32,
    first_child: Option<Node>,
    next_sibling: Option<Node>,
}

pub(super) struct Regions {
    pub(super) loops: Loops,
    regions: Vec<Region>,
}

impl Regions {
    /// `body` is in reverse postorder.
    pub(super) fn new(body: &Body, cfg: &Cfg, loops: Loops) -> Self {
        let mut this = Self { loops, regions: vec![Region::default(); 2 * body.blocks.len()] };
        for &to in &body.order {
            for &from in cfg.predecessors(to) {
                this.count_edge(from, to);
            }
        }

        // Going backwards, a node's region is complete by the time that its parent takes it in.
        let dominators = Dominators::new(body, cfg);
        for &block in body.order.iter().rev() {
            this[Node::Block(block)].size += 1;
            let node = this.node(block);
            if let Node::Loop(_) = node {
                this.complete_loop(block);
            }

            // A block that follows a loop is dominated by a block inside it, for which the loop
            // stands.
            if let Some(dominator) = dominators.parent(block) {
                let left = this.loops.outermost_apart(dominator, block);
                let parent = left.map_or(Node::Block(dominator), Node::Loop);
                this.adopt(parent, node);
            }
        }
        this
    }

    /// Adds a loop's own body and exits to its region, and passes the count of exits outwards.
    fn complete_loop(&mut self, header: Block) {
        let node = Node::Loop(header);
        let exits = self[node].exits;
        let size = self[Node::Block(header)].size;
        self[node].outgoing += exits;
        self[node].size += size;
        if let Some(outer) = self.loops.enclosing(header) {
            self[Node::Loop(outer)].exits += exits;
        }
    }

    fn count_edge(&mut self, from: Block, to: Block) {
        let returns = self.loops.contains(to, from);
        if !returns {
            let node = self.node(to);
            self[node].incoming += 1;
        }
        if self.edge_kind(from, to) == EdgeKind::Forward {
            self[Node::Block(from)].outgoing += 1;
        }
        // Summed outwards, these count the edge in each loop that holds its source and not its
        // target.
        let holds_both = if returns { Some(to) } else { self.loops.enclosing(to) };
        if let Some(header) = self.loops.innermost(from) {
            self[Node::Loop(header)].exits += 1;
        }
        if let Some(header) = holds_both {
            self[Node::Loop(header)].exits -= 1;
        }
    }

    fn adopt(&mut self, parent: Node, child: Node) {
        let Region { incoming, outgoing, size, .. } = self[child];

        // The edges into the child all start in the parent's region, and now stay within it.
        self[parent].outgoing += outgoing - incoming;
        self[parent].size += size;
        self[child].next_sibling = self[parent].first_child.replace(child);
    }

    /// The node that a forward edge to `block` enters.
    pub(super) fn node(&self, block: Block) -> Node {
        if self.loops.is_header(block) { Node::Loop(block) } else { Node::Block(block) }
    }

    pub(super) fn edge_kind(&self, from: Block, to: Block) -> EdgeKind {
        match self.loops.innermost(from) {
            Some(header) if header == to => EdgeKind::Continue,
            Some(header) if !self.loops.contains(header, to) => EdgeKind::Break,
            _ => EdgeKind::Forward,
        }
    }

    /// A node's children. No edge leads from the region of one to an earlier one.
    pub(super) fn children(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(self[node].first_child, |&child| self[child].next_sibling)
    }
}

impl Index<Node> for Regions {
    type Output = Region;

    fn index(&self, node: Node) -> &Region {
        &self.regions[node.index()]
    }
}

impl IndexMut<Node> for Regions {
    fn index_mut(&mut self, node: Node) -> &mut Region {
        &mut self.regions[node.index()]
    }
}
