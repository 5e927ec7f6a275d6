//! Unrolling hints in kernels, whose control flow needs no structure otherwise.

use spirv_llc_ir::{AttachmentKind, Block, Body, Builder, Cfg, Dominators, Loops, Op, SecondaryMap};
use spirv_llc_mc_desc::Opcode;

use super::hints;
use crate::context::Context;
use crate::requirements::Need;
use crate::structure::{Merge, Structure};

/// The edges that leave a loop.
#[derive(Clone, Copy, Default)]
enum Exits {
    #[default]
    None,
    One(Block, Block),
    /// More, or one that leaves several loops.
    Tangled,
}

/// Gives each loop that has a hint the instruction that carries it. In core SPIR-V that is `OpLoopMerge`, which only a
/// loop with one way in, one way round and one way out can have. New blocks go at the end of the order.
pub(crate) fn hint_kernel_loops(cx: Context<'_>, body: &mut Body) -> Structure {
    let mut structure = Structure::new();
    if !body.attachments.values().any(|attachments| attachments.get(AttachmentKind::Loop).is_some()) {
        return structure;
    }
    let hinted = |&latch: &Block| Some((latch, hints::loop_control(cx, body, body.terminator(latch))?));
    let latches: Vec<_> = body.order.iter().filter_map(hinted).collect();
    if latches.is_empty() {
        return structure;
    }
    let cfg = Cfg::new(body);
    let (loops, dominators) = (Loops::new(body, &cfg), Dominators::new(body, &cfg));
    let exits = exits(body, &loops);
    let is_unstructured = Need::Opcode(Opcode::LoopControlINTEL).is_welcome_to(cx.target);
    for (latch, (control, parameter)) in latches {
        let Some(header) = loops.innermost(latch).filter(|header| body.successors(latch).contains(header)) else {
            continue;
        };
        if structure[header].is_some() || !matches!(body.dfg[body.terminator(header)].op, Op::Jump(_) | Op::Branch(_)) {
            continue;
        }
        let is_only_latch =
            || cfg.predecessors(header).iter().all(|&from| from == latch || !loops.contains(header, from));
        structure[header] = match exits[header] {
            _ if is_unstructured => Some(Merge::LoopHint { control, parameter }),
            Exits::One(from, to) if dominators.dominates(header, latch) && is_only_latch() => {
                Some(Merge::Loop { merge: split_edge(cx, body, from, to), continue_target: latch, control, parameter })
            }
            _ => None,
        };
    }
    structure
}

fn exits(body: &Body, loops: &Loops) -> SecondaryMap<Block, Exits> {
    let mut exits = SecondaryMap::<Block, Exits>::new();
    for &from in &body.order {
        for &to in body.successors(from) {
            let is_left = |header: &Block| !loops.contains(*header, to);
            let Some(inner) = loops.innermost(from).filter(is_left) else { continue };
            let mut outer = loops.enclosing(inner).filter(is_left);
            let is_plain = outer.is_none() && matches!(exits[inner], Exits::None);
            exits[inner] = if is_plain { Exits::One(from, to) } else { Exits::Tangled };
            for _ in 0..MAX_LOOPS_LEFT {
                let Some(header) = outer else { break };
                exits[header] = Exits::Tangled;
                outer = loops.enclosing(header).filter(is_left);
            }
            if outer.is_some() {
                return SecondaryMap::new();
            }
        }
    }
    exits
}

/// How many loops one edge may leave before a function's hints are given up, which keeps the work linear.
const MAX_LOOPS_LEFT: usize = 16;

/// Puts a block on an edge, so that a loop has a merge block that nothing else reaches.
fn split_edge(cx: Context<'_>, body: &mut Body, from: Block, to: Block) -> Block {
    let middle = body.append_block();
    Builder::new(body, cx.types, middle).jump(to);
    let branch = body.terminator(from);
    body.dfg.blocks_mut(branch).iter_mut().filter(|target| **target == to).for_each(|target| *target = middle);
    for at in 0..body.phis(to).len() {
        let phi = body.blocks[to][at];
        body.dfg.blocks_mut(phi).iter_mut().filter(|source| **source == from).for_each(|source| *source = middle);
    }
    middle
}
