//! Unrolling hints in kernels, whose control flow needs no structure otherwise.
//!
//! ```text
//! loop: …                                loop:  …
//!       br %again, loop, exit,                  OpLoopMerge merge loop DontUnroll
//!          !llvm.loop.unroll.disable            br %again, loop, merge
//!                                        merge: br exit
//! ```

use spirv_llc_ir::{
    AttachmentKind, Block, Body, Builder, Cfg, Dominators, Loops, Op, SecondaryMap,
};
use spirv_llc_mc_desc::Opcode;

use super::hints::{self, LoopHint};
use crate::lower::context::Context;
use crate::target::requirements::Need;
use crate::target::structure::{Merge, Structure};

/// The edges that leave a loop.
#[derive(Clone, Copy, Default)]
enum Exits {
    #[default]
    None,
    One {
        from: Block,
        to: Block,
    },
    /// More, or one that leaves several loops.
    Tangled,
}

/// The block that was put on an edge, and where the edge went.
#[derive(Clone, Copy)]
struct SplitEdge {
    middle: Block,
    to: Block,
}

/// Gives each loop that has a hint the instruction that carries it. In core SPIR-V that is
/// `OpLoopMerge`, which only a loop with one way in, one way round and one way out can have. New
/// blocks go at the end of the order.
pub(crate) fn hint_kernel_loops(cx: Context<'_>, body: &mut Body) -> Structure {
    let mut structure = Structure::new();
    if !body.attachments.values().any(|attachments| attachments.get(AttachmentKind::Loop).is_some())
    {
        return structure;
    }
    let hinted =
        |&latch: &Block| Some((latch, hints::loop_control(cx, body, body.terminator(latch))?));
    let latches: Vec<_> = body.order.iter().filter_map(hinted).collect();
    if latches.is_empty() {
        return structure;
    }
    let cfg = Cfg::new(body);
    let loops = Loops::new(body, &cfg);
    let dominators = Dominators::new(body, &cfg);
    let exits = exits(body, &cfg, &loops);
    let mut latch_counts = SecondaryMap::new();
    let mut splits = SecondaryMap::new();
    for &header in loops.headers() {
        latch_counts[header] =
            cfg.predecessors(header).iter().filter(|&&from| loops.contains(header, from)).count();
    }
    let is_unstructured = Need::Opcode(Opcode::LoopControlINTEL).is_welcome_to(cx.target);
    for (latch, LoopHint { control, parameter }) in latches {
        // A hint counts only on a back edge.
        let Some(header) =
            loops.innermost(latch).filter(|header| body.successors(latch).contains(header))
        else {
            continue;
        };

        // The first hint wins, and no switch may follow the instruction that carries it.
        if structure[header].is_some()
            || !matches!(body.dfg[body.terminator(header)].op, Op::Jump(_) | Op::Branch(_))
        {
            continue;
        }
        structure[header] = match exits[header] {
            _ if is_unstructured => Some(Merge::LoopHint { control, parameter }),
            Exits::One { from, to }
                if dominators.dominates(header, latch) && latch_counts[header] == 1 =>
            {
                let merge = split_edge(cx, body, from, to);
                splits[from] = Some(SplitEdge { middle: merge, to });
                Some(Merge::Loop { merge, continue_target: latch, control, parameter })
            }
            _ => None,
        };
    }
    retarget_phis(body, &splits);
    structure
}

fn exits(body: &Body, cfg: &Cfg, loops: &Loops) -> SecondaryMap<Block, Exits> {
    let mut exits = SecondaryMap::<Block, Exits>::new();
    // For each loop, the least depth of a loop that an edge from inside it leaves.
    let mut depths_left = SecondaryMap::<Block, u32>::with_default(u32::MAX);
    for &from in &body.order {
        for &to in cfg.successors(from) {
            let Some((inner, outer)) = loops.innermost(from).zip(loops.outermost_apart(from, to))
            else {
                continue;
            };
            let is_plain = inner == outer && matches!(exits[inner], Exits::None);
            exits[inner] = if is_plain { Exits::One { from, to } } else { Exits::Tangled };
            depths_left[inner] = depths_left[inner].min(loops.depth(outer));
        }
    }

    // An edge that leaves several loops tangles each of them. Inner loops come first, and tell the
    // next one out.
    for &inner in loops.headers().iter().rev() {
        if let Some(outer) =
            loops.enclosing(inner).filter(|&outer| depths_left[inner] <= loops.depth(outer))
        {
            exits[outer] = Exits::Tangled;
            depths_left[outer] = depths_left[outer].min(depths_left[inner]);
        }
    }
    exits
}

/// Puts a block on an edge, so that a loop has a merge block that nothing else reaches. Phis are
/// left as they are.
fn split_edge(cx: Context<'_>, body: &mut Body, from: Block, to: Block) -> Block {
    let middle = body.append_block();
    Builder::new(body, cx.types, middle).jump(to);
    let branch = body.terminator(from);
    body.dfg
        .blocks_mut(branch)
        .iter_mut()
        .filter(|target| **target == to)
        .for_each(|target| *target = middle);
    middle
}

/// Makes phis name the block that was put on the one edge by which a predecessor leaves its loop.
fn retarget_phis(body: &mut Body, splits: &SecondaryMap<Block, Option<SplitEdge>>) {
    for &block in &body.order {
        for at in 0..body.phis(block).len() {
            for from in body.dfg.blocks_mut(body.blocks[block][at]) {
                if let Some(SplitEdge { middle, to }) = splits[*from]
                    && to == block
                {
                    *from = middle;
                }
            }
        }
    }
}
