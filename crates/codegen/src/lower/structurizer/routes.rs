//! Decides how a branch gets to each of its targets: by nesting it, or by leaving for it.

use smallvec::SmallVec;
use spirv_llc_ir::{Block, Body};

use super::regions::{EdgeKind, Regions};
use super::{Slot, Slots};

/// From this depth on, regions follow each other behind guards instead of nesting, so that only
/// loops go deeper.
pub(super) const FLAT_DEPTH: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// The target's region is nested in the branch's construct.
    Arm,
    /// Nothing else falls out of the branch, so the target can follow it without a guard.
    Next,
    /// The edge falls out of constructs until it comes to the target's region.
    Fall,
    Break,
    Continue,
}

pub(super) struct Target {
    pub(super) block: Block,
    pub(super) route: Route,
    /// Where the terminator names it, in order.
    pub(super) slots: Slots,
}

/// The different targets of a block, in the order in which they are to be placed.
pub(super) fn targets(body: &Body, regions: &Regions, block: Block, depth: u32) -> Vec<Target> {
    // A switch may name one target many times. Sorting brings those edges together.
    let terminator = body.terminator(block);
    let mut edges: SmallVec<[(Block, usize); 2]> =
        body.successors(block).iter().copied().zip(0..).collect();
    edges.sort_unstable();

    let target = |edges: &[(Block, usize)]| {
        let (to, _) = edges[0];
        // A region can nest only in the one branch that enters it.
        let can_nest = || regions[regions.node(to)].incoming == 1 && depth < FLAT_DEPTH;
        let route = match regions.edge_kind(block, to) {
            EdgeKind::Break => Route::Break,
            EdgeKind::Continue => Route::Continue,
            EdgeKind::Forward if can_nest() => Route::Arm,
            EdgeKind::Forward => Route::Fall,
        };
        let slots = edges.iter().map(|&(_, index)| Slot { terminator, index }).collect();
        Target { block: to, route, slots }
    };
    let mut targets: Vec<Target> =
        edges.chunk_by(|(one, _), (other, _)| one == other).map(target).collect();
    targets.sort_unstable_by_key(|target| target.slots[0].index);

    unnest_one_arm(regions, &mut targets);
    targets
}

/// After `if (c) return;`, the rest need not nest. An arm can be the rest if nothing else falls out
/// of the branch. Where several can, it is the largest.
fn unnest_one_arm(regions: &Regions, targets: &mut [Target]) {
    let region = |target: &Target| &regions[regions.node(target.block)];
    let falls = |target: &Target| match target.route {
        Route::Fall => true,
        Route::Arm => region(target).outgoing > 0,
        _ => false,
    };
    let falling = targets.iter().filter(|target| falls(target)).count();
    let no_other_falls = |target: &Target| falling == usize::from(falls(target));
    let candidates =
        targets.iter_mut().filter(|target| target.route == Route::Arm && no_other_falls(target));
    if let Some(next) = candidates.max_by_key(|target| region(target).size) {
        next.route = Route::Next;
    }
}
