//! Convergence regions.
//!
//! In `for (…) { if (c) { wave(); break; } }`, the call is in no cycle, yet only the threads that
//! leave in the same iteration may run it together. The front end says so by giving it the loop's
//! token. A loop's region is the loop with every path from it to a use of its token, and the whole
//! region has to become the loop's construct.

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{Block, Body, Edit, Intrinsic, Loops, Op, Value};

use crate::lower::context::Context;
use crate::support::error::Result;

/// Starts a new block wherever the token in use changes. An optimiser merges a `break` with what
/// follows the loop, so a region can end in the middle of a block.
pub(super) fn split_between_regions(cx: Context<'_>, body: &mut Body) -> Result<()> {
    let mut boundaries = HashSet::new();
    for &block in &body.order {
        let mut in_use = None;
        for &inst in &body.blocks[block] {
            let Some(intrinsic) = token_operation(body, inst) else { continue };
            let token = body.dfg.operands(inst).first();
            if in_use.is_some() && in_use != token {
                boundaries.insert(inst);
            }
            in_use = token.filter(|_| intrinsic == Intrinsic::ConvergenceUse);
        }
    }
    if boundaries.is_empty() {
        return Ok(());
    }
    cx.rewrite(
        body,
        |_, inst| boundaries.contains(&inst),
        |b, _| {
            let next = b.new_block();
            b.fall_into(next);
            Ok(Edit::Keep)
        },
    )
}

/// An edge to a loop's header from each block outside the loop that uses its token.
///
/// A token's definition dominates its uses, so these are back edges. With them, each loop is its
/// convergence region, and the regions nest as loops do.
pub(super) fn loop_extensions(body: &Body, loops: &Loops) -> Vec<(Block, Block)> {
    let mut loop_of_token = HashMap::<Value, Option<Block>>::new();
    let mut edges = Vec::new();
    for &block in &body.order {
        for &inst in &body.blocks[block] {
            let Some(intrinsic) = token_operation(body, inst) else { continue };
            let used =
                body.dfg.operands(inst).first().and_then(|token| *loop_of_token.get(token)?);
            edges.extend(
                used.filter(|&header| !loops.contains(header, block)).map(|header| (block, header)),
            );
            match intrinsic {
                Intrinsic::ConvergenceUse => None,
                // Its loop was optimised away, so it stands for the token that it was given.
                Intrinsic::ConvergenceLoop if !loops.is_header(block) => {
                    loop_of_token.insert(inst, used)
                }
                _ => loop_of_token.insert(inst, loops.innermost(block)),
            };
        }
    }
    edges
}

pub(super) fn remove_tokens(body: &mut Body) {
    for position in 0..body.order.len() {
        let block = body.order[position];
        let mut insts = std::mem::take(&mut body.blocks[block]);
        insts.retain(|&inst| token_operation(body, inst).is_none());
        body.blocks[block] = insts;
    }
}

fn token_operation(body: &Body, inst: Value) -> Option<Intrinsic> {
    use Intrinsic::*;
    match body.dfg[inst].op {
        Op::Intrinsic(
            it @ (ConvergenceEntry | ConvergenceAnchor | ConvergenceLoop | ConvergenceUse),
        ) => Some(it),
        _ => None,
    }
}
