//! Finds the `alloca`s that cannot have one fixed place, because a loop may carry their address into its next round.

use hashbrown::HashSet;
use spirv_llc_ir::{Block, Body, Builder, Cfg, EntityRef, Intrinsic, Loops, Op, Value};

use super::escapes::{Captures, Flows, Trace};
use crate::context::Context;
use crate::error::{Fault, Result};

/// How often the searches for releases may pass over the whole function, together.
const SEARCH_PASSES: usize = 32;

/// Gives each such `alloca` a count, which makes it one of the dynamic stack. Blocks are in reverse postorder.
pub(super) fn mark_carried(cx: Context<'_>, body: &mut Body, captures: &Captures<'_>) -> Result<()> {
    let loops = Loops::new(body, &Cfg::new(body));
    let mut in_loops = body.order.iter().filter(|&&block| loops.innermost(block).is_some());
    if !in_loops.any(|&block| body.blocks[block].iter().any(|&inst| body.dfg.is_fixed_alloca(inst))) {
        return Ok(());
    }
    let (flows, places) = (Flows::new(cx, body, captures), Places::new(body));
    let mut carried = outliving(body, &loops, &flows, &places);
    let mut releases = Releases { body, flows: &flows, places: &places, budget: SEARCH_PASSES * body.dfg.len() };
    carried.retain(|&alloca| !releases.end_each_round(alloca));

    let entry = body.entry();
    let b = &mut Builder::new(body, cx.types, entry);
    for alloca in carried {
        if cx.target.is_shader() {
            return Err(carried_alloca().at(alloca));
        }
        let one = b.i32(1);
        b.body.dfg.set_operands(alloca, &[one]);
    }
    Ok(())
}

/// The error for one on a target without a dynamic stack.
pub(crate) fn carried_alloca() -> Fault {
    Fault::unsupported("a loop may keep the memory of an `alloca` from one round to the next")
}

/// The order of blocks and instructions.
struct Places {
    of_blocks: Vec<usize>,
    /// The position of each instruction's block, and its own in that.
    of_insts: Vec<(usize, usize)>,
}

impl Places {
    fn new(body: &Body) -> Self {
        let mut places = Self { of_blocks: vec![0; body.blocks.len()], of_insts: vec![(0, 0); body.dfg.len()] };
        for (position, &block) in body.order.iter().enumerate() {
            places.of_blocks[block.index()] = position;
            for (at, inst) in body.blocks[block].iter().enumerate() {
                places.of_insts[inst.index()] = (position, at);
            }
        }
        places
    }
}

/// The `alloca`s whose address may reach a phi of their loop's header, or memory from before their loop.
fn outliving(body: &Body, loops: &Loops, flows: &Flows<'_>, places: &Places) -> Vec<Value> {
    let (mut trace, mut found) = (Trace::new(flows), Vec::new());
    let mut note = |alloca: Value, kept_from: usize| {
        let header = loops.innermost(body.order[places.of_insts[alloca.index()].0]);
        if body.dfg.is_fixed_alloca(alloca)
            && header.is_some_and(|header| kept_from <= places.of_blocks[header.index()])
        {
            found.push(alloca);
        }
    };
    // The trace meets an `alloca` only once, so what lasts longest comes first.
    trace.follow_escapes(|alloca| note(alloca, 0));
    for (position, &block) in body.order.iter().enumerate() {
        let incoming = body.phis(block).iter().flat_map(|&phi| body.dfg.incoming(phi));
        for (value, _) in incoming.filter(|(_, from)| places.of_blocks[from.index()] >= position) {
            trace.follow(value, 0, |alloca| note(alloca, position));
        }
        for &memory in body.blocks[block].iter().filter(|&&inst| matches!(body.dfg[inst].op, Op::Alloca(..))) {
            trace.follow(memory, 1, |alloca| note(alloca, position + 1));
        }
    }
    found
}

/// Looks for the instructions that free an `alloca`.
struct Releases<'a> {
    body: &'a Body,
    flows: &'a Flows<'a>,
    places: &'a Places,
    /// How many more instructions and edges may be looked at. A scope is short, but a function may have many.
    budget: usize,
}

impl Releases<'_> {
    /// Whether every path from `alloca` frees it before it branches back past it.
    fn end_each_round(&mut self, alloca: Value) -> bool {
        let (body, (position, at)) = (self.body, self.places.of_insts[alloca.index()]);
        let mut seen = HashSet::<Block>::new();
        let mut pending = vec![(body.order[position], at)];
        while let Some((block, start)) = pending.pop() {
            let rest = &body.blocks[block][start..];
            let release = rest.iter().take(self.budget).position(|&inst| self.frees(inst, alloca));
            let steps = release.unwrap_or(rest.len() + body.successors(block).len());
            self.budget = self.budget.saturating_sub(steps);
            if release.is_some() {
                continue;
            }
            let next = body.successors(block);
            if self.budget == 0 || next.iter().any(|next| self.places.of_blocks[next.index()] <= position) {
                return false;
            }
            pending.extend(next.iter().filter(|&&next| seen.insert(next)).map(|&next| (next, 0)));
        }
        true
    }

    fn frees(&self, inst: Value, alloca: Value) -> bool {
        let dfg = &self.body.dfg;
        match (dfg[inst].op, dfg.operands(inst)) {
            (Op::Intrinsic(Intrinsic::LifetimeEnd), &[pointer]) => pointer == alloca,
            (Op::Intrinsic(Intrinsic::StackRestore), &[mut saved]) => {
                // Without optimisation, the saved stack goes through a variable of its own.
                if let Op::Load(_) = dfg[saved].op {
                    saved = self.flows.only_content(dfg.operands(saved)[0]).unwrap_or(saved);
                }
                dfg[saved].op == Op::Intrinsic(Intrinsic::StackSave)
                    && self.places.of_insts[saved.index()] < self.places.of_insts[alloca.index()]
            }
            _ => false,
        }
    }
}
