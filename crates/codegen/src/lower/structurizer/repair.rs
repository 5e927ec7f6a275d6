//! Restores SSA form once the edges are final.
//!
//! Every run still passes through the original blocks in the original order, with new blocks
//! between them. So a value is whatever its block last made, and a phi is the entry of whichever of
//! its old predecessors ran last. Both are left to the [`Carrier`].

use hashbrown::HashMap;
use spirv_llc_ir::{
    Block, Body, Builder, Dfg, Dominators, Edit, EntityRef, Op, Type, TypeData, Types, Value,
};
use spirv_llc_mc_desc::Opcode;
use spirv_llc_transforms::dead_code::remove_unused;
use spirv_llc_transforms::ssa::Point;

use super::carrier::Carrier;
use super::constructs::Selector;
use crate::lower::context::Context;
use crate::support::error::Result;
use crate::target::spirv_op::SpirvOp;
use crate::target::spirv_type::TargetKind;

pub(super) fn run(
    cx: Context<'_>,
    body: &mut Body,
    selector: &Selector,
    first_new_value: usize,
) -> Result<()> {
    // In the entry block, a variable still dominates its uses.
    hoist_allocas(body);
    let mut carrier = Carrier::new(body);
    let homes = Homes::new(body);

    // Some values no longer dominate their uses. Only those that cannot be dropped or computed
    // again are carried.
    if has_lost_use(body, &homes, &carrier.ssa.dominators) {
        drop_lost_debug_values(body, &homes, &carrier.ssa.dominators);
        recompute_handles(cx, body, &homes, &carrier.ssa.dominators)?;
        carry_values(body, &homes, &mut carrier);
    }

    // Phis and the selector are variables with a write in each of several blocks.
    move_phis(body, &mut carrier);
    carrier.carry(&mut body.dfg, Type::I32, &selector.writes, &selector.reads);
    carrier.finish(body);

    // A `select` that was made for the selector is of no use if no guard reads it.
    let is_new_select =
        |dfg: &Dfg, value: Value| value.index() >= first_new_value && dfg[value].op == Op::Select;
    if (first_new_value..body.dfg.len()).any(|index| is_new_select(&body.dfg, Value::new(index))) {
        remove_unused(body, is_new_select);
    }
    Ok(())
}

fn hoist_allocas(body: &mut Body) {
    let mut allocas = Vec::new();
    for &block in &body.order[1..] {
        allocas.extend(
            body.blocks[block].extract_if(.., |inst| matches!(body.dfg[*inst].op, Op::Alloca(..))),
        );
    }
    let entry = body.entry();
    body.blocks[entry].splice(..0, allocas);
}

/// Where an instruction stands.
#[derive(Clone, Copy)]
struct Home {
    block: Block,
    /// Among all of the function's instructions.
    position: u32,
}

struct Homes(Vec<Option<Home>>);

impl Homes {
    fn new(body: &Body) -> Self {
        let mut homes = vec![None; body.dfg.len()];
        let mut position = 0;
        for &block in &body.order {
            for inst in &body.blocks[block] {
                homes[inst.index()] = Some(Home { block, position });
                position += 1;
            }
        }
        Self(homes)
    }

    fn of(&self, value: Value) -> Option<Home> {
        *self.0.get(value.index())?
    }

    /// The block of `value`, if it no longer dominates `user`.
    fn out_of_reach(&self, dominators: &Dominators, value: Value, user: Block) -> Option<Block> {
        let home = self.of(value)?.block;
        (home != user && !dominators.dominates(home, user)).then_some(home)
    }
}

/// Whether any value no longer dominates one of its uses. In most functions each still does.
fn has_lost_use(body: &Body, homes: &Homes, dominators: &Dominators) -> bool {
    let dfg = &body.dfg;
    let is_lost = |value, user| homes.out_of_reach(dominators, value, user).is_some();
    body.order.iter().any(|&block| {
        body.blocks[block].iter().any(|&inst| match dfg[inst].op {
            // A phi uses its operand at the end of the predecessor.
            Op::Phi(_) => dfg.incoming(inst).any(|(value, from)| is_lost(value, from)),
            _ => dfg.operands(inst).iter().any(|&value| is_lost(value, block)),
        })
    })
}

/// Debug info must not change the code, so it gets no phis.
fn drop_lost_debug_values(body: &mut Body, homes: &Homes, dominators: &Dominators) {
    for &block in &body.order {
        for &inst in &body.blocks[block] {
            let is_lost = |&value: &Value| homes.out_of_reach(dominators, value, block).is_some();
            if matches!(body.dfg[inst].op, Op::Debug(_))
                && body.dfg.operands(inst).iter().any(is_lost)
            {
                body.dfg.set_operands(inst, &[]);
            }
        }
    }
}

/// Whether `value` is a pointer or handle, which no phi may carry, that gives the same result if
/// computed again.
fn is_recomputed(types: &Types, dfg: &Dfg, value: Value) -> bool {
    let is_handle = match types.data(dfg.ty(value)) {
        Some(TypeData::TypedPointer(..)) => true,
        Some(TypeData::Target(_)) => {
            TargetKind::of(types, dfg.ty(value)) != Some(TargetKind::Inline)
        }
        _ => dfg.ty(value).is_pointer(),
    };
    is_handle && !matches!(dfg[value].op, Op::Phi(_) | Op::Call(_))
}

/// Computes each pointer and handle again in the blocks that it no longer dominates.
fn recompute_handles(
    cx: Context<'_>,
    body: &mut Body,
    homes: &Homes,
    dominators: &Dominators,
) -> Result<()> {
    let is_lost = |dfg: &Dfg, value, user| {
        homes.out_of_reach(dominators, value, user).is_some() && is_recomputed(cx.types, dfg, value)
    };
    let uses_lost = |dfg: &Dfg, inst: Value| {
        !matches!(dfg[inst].op, Op::Phi(_))
            && homes.of(inst).is_some_and(|user| {
                dfg.operands(inst).iter().any(|&value| is_lost(dfg, value, user.block))
            })
    };
    if !body.insts().any(|inst| uses_lost(&body.dfg, inst)) {
        return Ok(());
    }

    // A copy needs its original's decorations, such as `NonUniform`.
    let mut decorations = HashMap::<Value, Vec<Value>>::new();
    let is_decoration = |&inst: &Value| {
        SpirvOp::of(&body.dfg, inst) == Some(SpirvOp::Instruction(Opcode::Decorate))
    };
    for inst in body.insts().filter(is_decoration) {
        if let Some(&target) = body.dfg.operands(inst).first() {
            decorations.entry(target).or_default().push(inst);
        }
    }
    let mut copies = HashMap::<(Block, Value), Value>::new();
    cx.rewrite(body, uses_lost, |b, inst| {
        let block = b.block();

        // Find the lost values behind the operands, other than those that this block has copied
        // already.
        let mut needed = Vec::new();
        let mut pending = b.operands(inst);
        while let Some(value) = pending.pop() {
            if is_lost(&b.body.dfg, value, block)
                && copies.try_insert((block, value), value).is_ok()
            {
                needed.push(value);
                pending.extend_from_slice(b.body.dfg.operands(value));
            }
        }

        // In their old order, each is copied after its own operands.
        needed.sort_unstable_by_key(|&value| homes.of(value).map(|home| home.position));
        let use_copies = |b: &mut Builder<'_>, copies: &HashMap<_, _>, user| {
            for operand in b.body.dfg.operands_mut(user) {
                *operand = *copies.get(&(block, *operand)).unwrap_or(operand);
            }
        };
        let with_decorations =
            |value| std::iter::once(value).chain(decorations.get(value).into_iter().flatten());
        for original in needed.iter().flat_map(with_decorations) {
            let node = b.body.dfg[*original];
            let operands = b.operands(*original);
            let copy = b.flagged(node.op, node.ty, node.flags, &operands);
            use_copies(b, &copies, copy);
            copies.insert((block, *original), copy);
        }
        use_copies(b, &copies, inst);
        Ok(Edit::Keep)
    })
}

/// A use of a value whose block no longer dominates it.
struct LostUse {
    value: Value,
    home: Block,
    /// What stands for the value in the user, until the carrier resolves it.
    placeholder: Value,
    point: Point,
}

/// Carries each value to the uses that it no longer dominates.
fn carry_values(body: &mut Body, homes: &Homes, carrier: &mut Carrier) {
    let Body { dfg, blocks, order, .. } = body;
    let mut lost = Vec::new();
    for &block in order.iter() {
        for &inst in &blocks[block] {
            for at in 0..dfg.operands(inst).len() {
                // A phi uses its operand at the end of the predecessor.
                let value = dfg.operands(inst)[at];
                let is_phi = matches!(dfg[inst].op, Op::Phi(_));
                let user = if is_phi { dfg.blocks(inst)[at] } else { block };
                let Some(home) = homes.out_of_reach(&carrier.ssa.dominators, value, user) else {
                    continue;
                };
                let placeholder = dfg.leaf(Op::Forward, dfg.ty(value));
                dfg.operands_mut(inst)[at] = placeholder;
                let point = if is_phi { Point::End(user) } else { Point::Start(user) };
                lost.push(LostUse { value, home, placeholder, point });
            }
        }
    }

    // The uses of one value are carried together, so that they share their phis.
    lost.sort_by_key(|lost| lost.value);
    for uses in lost.chunk_by(|one, other| one.value == other.value) {
        let LostUse { value, home, .. } = uses[0];
        let reads: Vec<_> = uses.iter().map(|lost| (lost.placeholder, lost.point)).collect();
        carrier.carry(dfg, dfg.ty(value), &[(value, home)], &reads);
    }
}

/// Rebuilds the phis of each block whose predecessors have changed.
fn move_phis(body: &mut Body, carrier: &mut Carrier) {
    let mut last_successor = vec![None; body.blocks.len()];
    let mut writes = Vec::new();
    for position in 0..body.order.len() {
        let block = body.order[position];
        let Some(&first) = body.phis(block).first() else { continue };

        // Mark the new predecessors, to see in linear time whether they are the old ones.
        let old = body.dfg.blocks(first);
        let new = carrier.ssa.cfg.predecessors(block);
        new.iter().for_each(|from| last_successor[from.index()] = Some(block));
        if old.len() == new.len()
            && old.iter().all(|from| last_successor[from.index()] == Some(block))
        {
            continue;
        }
        let count = body.phis(block).len();
        for phi in body.blocks[block].drain(..count) {
            writes.clear();
            writes.extend(body.dfg.incoming(phi));
            let ty = body.dfg.ty(phi);
            carrier.carry(&mut body.dfg, ty, &writes, &[(phi, Point::Start(block))]);
        }
    }
}
