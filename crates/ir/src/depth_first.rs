//! The depth-first spanning tree that dominators and loops are found in.

use cranelift_entity::EntityRef;

use crate::{Block, Body, Cfg};

/// The number of a block that the entry does not reach.
pub(crate) const UNREACHED: u32 = u32::MAX;

/// The reachable blocks, numbered in depth-first preorder.
pub(crate) struct DepthFirstTree {
    /// Each block's number.
    pub(crate) numbers: Vec<u32>,
    /// By number, the block and its parent's number. The entry is its own parent.
    pub(crate) nodes: Vec<(Block, u32)>,
}

impl DepthFirstTree {
    pub(crate) fn new(body: &Body, cfg: &Cfg) -> Self {
        let mut numbers = vec![UNREACHED; body.blocks.len()];
        let mut nodes = Vec::with_capacity(body.order.len());
        let mut pending = vec![(body.entry(), 0)];
        while let Some((block, parent)) = pending.pop() {
            if numbers[block.index()] == UNREACHED {
                let number = nodes.len() as u32;
                numbers[block.index()] = number;
                nodes.push((block, parent));
                pending.extend(cfg.successors(block).iter().rev().map(|&next| (next, number)));
            }
        }
        Self { numbers, nodes }
    }
}
