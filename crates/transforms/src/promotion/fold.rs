//! Folds what promotion leaves behind: known integers, known branches, and members taken from where
//! they were put.
//!
//! ```text
//! %s = insertvalue { i32, ptr } undef, ptr @g, 1    store i32 1, ptr @g
//! %p = extractvalue { i32, ptr } %s, 1
//! %q = select i1 true, ptr %p, ptr null
//! store i32 1, ptr %q
//! ```
//!
//! The instructions that this leaves unused go with the dead code.

use smallvec::SmallVec;
use spirv_llc_ir::{
    Block, Body, Builder, CastOp, Cfg, Dfg, Dominators, Edit, Op, SecondaryMap, Types, Value,
};

use super::cells::MAX_PLAIN_CELLS;
use crate::block_order::order_blocks;
use crate::limits::{self, Result};

/// Limits the searches through chains of insertions, which could otherwise take quadratic time.
pub(super) struct Searches {
    steps_left: usize,
}

impl Searches {
    /// Enough to take apart an aggregate of 4,096 members, each found from the top.
    pub(super) fn new() -> Self {
        Self { steps_left: 1 << 24 }
    }

    /// Yields once for each step that a new search may take.
    fn start(&mut self) -> impl Iterator<Item = ()> {
        self.steps_left += MAX_PLAIN_CELLS;
        std::iter::from_fn(|| self.steps_left.checked_sub(1).map(|left| self.steps_left = left))
    }
}

/// Folds each instruction once, and returns whether any changed.
pub(super) fn run(types: &Types, body: &mut Body, searches: &mut Searches) -> Result<bool> {
    // Only a phi asks where a value stands.
    let has_phis = body.order.iter().any(|&block| !body.phis(block).is_empty());
    let dominators = has_phis.then(|| Dominators::new(body, &Cfg::new(body)));
    let mut homes = SecondaryMap::<Value, Option<Block>>::new();
    if has_phis {
        homes.resize(body.dfg.len());
        for &block in &body.order {
            body.blocks[block].iter().for_each(|&inst| homes[inst] = Some(block));
        }
    }
    let precedes = |value: Value, block: Block| match (homes[value], &dominators) {
        (Some(home), Some(dominators)) => home != block && dominators.dominates(home, block),
        _ => true,
    };

    let mut has_changed = false;
    let mut lost_edges = false;
    limits::rewrite(
        types,
        body,
        |dfg, inst| dfg[inst].op.is_pure() || matches!(dfg[inst].op, Op::Branch(_) | Op::Switch(_)),
        |b, inst| {
            if let Some(target) = known_target(&b.body.dfg, inst) {
                b.body.dfg.set_operands(inst, &[]);
                b.body.dfg[inst].op = Op::Jump(target);
                lost_edges = true;
            }
            let folded = match b.body.dfg[inst].op {
                // The value may not be defined on the edges that bring `undef`.
                Op::Phi(_) => {
                    only_value(&b.body.dfg, inst).filter(|&value| precedes(value, b.block()))
                }
                _ => fold(b, inst, searches),
            };
            has_changed |= folded.is_some();
            Ok(folded.map_or(Edit::Keep, Edit::Replace))
        },
    )?;
    if lost_edges {
        drop_lost_edges(body);
    }
    Ok(has_changed || lost_edges)
}

fn known_target(dfg: &Dfg, inst: Value) -> Option<Block> {
    let (&selector, cases) = dfg.operands(inst).split_first()?;
    let position = match (dfg[inst].op, dfg[selector].op) {
        (Op::Branch(_), Op::Int(condition)) => usize::from(condition == 0),
        (Op::Switch(_), known @ Op::Int(_)) => {
            cases.iter().position(|&case| dfg[case].op == known).map_or(0, |at| at + 1)
        }
        _ => return None,
    };
    Some(dfg.blocks(inst)[position])
}

/// Removes the phi entries of edges that are gone, and the blocks that only those edges reached.
fn drop_lost_edges(body: &mut Body) {
    for position in 0..body.order.len() {
        let block = body.order[position];
        for phi in body.phis(block).to_vec() {
            // A branch that was folded is a jump, so an edge is lost if its source now jumps
            // elsewhere.
            let still_comes = |&(_, from): &(Value, Block)| !matches!(body.successors(from), &[only] if only != block);
            let kept: Vec<_> = body.dfg.incoming(phi).filter(still_comes).collect();
            body.dfg.set_incoming(phi, &kept);
        }
    }
    order_blocks(body);
}

fn are_equal(dfg: &Dfg, one: Value, other: Value) -> bool {
    one == other
        || dfg[one].op == dfg[other].op && dfg[one].op.is_constant() && dfg[one].op != Op::Aggregate
}

/// The one value that a phi can have, apart from `undef`.
fn only_value(dfg: &Dfg, phi: Value) -> Option<Value> {
    let others = || dfg.operands(phi).iter().copied().filter(|&value| value != phi);
    let mut defined = others().filter(|&value| dfg[value].op != Op::Undef);
    let first = defined.next().or_else(|| others().next())?;
    defined.all(|value| are_equal(dfg, first, value)).then_some(first)
}

/// The number in a scalar integer constant of at most 64 bits.
fn small_number(dfg: &Dfg, value: Value) -> Option<u64> {
    let ty = dfg.ty(value);
    dfg.as_unsigned(value).filter(|_| ty.is_int() && ty.int_bits() <= Some(u64::BITS))
}

/// Whether a phi has only one value. All else is folded in one walk, but a phi is visited before
/// what its back edges bring.
pub(super) fn has_needless_phi(body: &Body) -> bool {
    let mut phis = body.order.iter().flat_map(|&block| body.phis(block));
    phis.any(|&phi| only_value(&body.dfg, phi).is_some())
}

fn fold(b: &mut Builder<'_>, inst: Value, searches: &mut Searches) -> Option<Value> {
    let dfg = &b.body.dfg;
    let operands = dfg.operands(inst);
    match dfg[inst].op {
        Op::Binary(_)
        | Op::ICmp(_)
        | Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt)
        | Op::Freeze
            if operands.iter().all(|&operand| small_number(dfg, operand).is_some()) =>
        {
            b.body.dfg.fold(b.types, inst)
        }
        Op::Select => {
            let [condition, if_true, if_false] = dfg.args(inst);
            match small_number(dfg, condition) {
                Some(condition) => Some(if condition == 0 { if_false } else { if_true }),
                None if dfg[if_true].op == Op::Undef => Some(if_false),
                None => (dfg[if_false].op == Op::Undef || are_equal(dfg, if_true, if_false))
                    .then_some(if_true),
            }
        }
        Op::ExtractElement => {
            let vector = operands[0];
            let lane = small_number(dfg, operands[1])?;
            find_lane(b, vector, lane, searches)
        }
        Op::ExtractValue(path) => {
            let aggregate = operands[0];
            let path = dfg[path].into();
            find_member(b, inst, aggregate, path, searches)
        }
        _ => None,
    }
}

fn find_lane(
    b: &mut Builder<'_>,
    mut vector: Value,
    lane: u64,
    searches: &mut Searches,
) -> Option<Value> {
    let dfg = &mut b.body.dfg;
    for _ in (0..dfg.ty(vector).lanes()).zip(searches.start()) {
        if dfg[vector].op != Op::InsertElement {
            break;
        }
        let [below, element, inserted_at] = dfg.args(vector);
        if dfg.as_unsigned(inserted_at)? == lane {
            return Some(element);
        }
        vector = below;
    }
    dfg.constant_member(b.types, vector, lane)
}

/// What `extraction` gives. Where that is not known, it is made to start from the deepest aggregate
/// that is.
fn find_member(
    b: &mut Builder<'_>,
    extraction: Value,
    mut from: Value,
    mut path: SmallVec<[u32; 8]>,
    searches: &mut Searches,
) -> Option<Value> {
    let dfg = &mut b.body.dfg;
    let start = from;
    for () in searches.start() {
        let Some(&first) = path.first() else { return Some(from) };
        match dfg[from].op {
            // The member is within what was inserted.
            Op::InsertValue(inserted) if path.starts_with(&dfg[inserted]) => {
                path.drain(..dfg[inserted].len());
                from = dfg.operands(from)[1];
            }
            // The insertion is beside the member. One inside it would end the search.
            Op::InsertValue(inserted) if !dfg[inserted].starts_with(&path) => {
                from = dfg.operands(from)[0]
            }
            // A member of a member is one of the outer aggregate.
            Op::ExtractValue(outer) => {
                path.insert_from_slice(0, &dfg[outer]);
                from = dfg.operands(from)[0];
            }
            _ => {
                let Some(member) = dfg.constant_member(b.types, from, first.into()) else { break };
                path.remove(0);
                from = member;
            }
        }
    }
    if path.is_empty() {
        return Some(from);
    } else if from != start && searches.steps_left > 0 {
        dfg[extraction].op = Op::ExtractValue(dfg.index_list(path));
        dfg.operands_mut(extraction)[0] = from;
    }
    None
}
