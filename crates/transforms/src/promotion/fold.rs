//! Folds what promotion leaves behind: known integers, known branches, and members taken from where
//! they were put.

use smallvec::SmallVec;
use spirv_llc_ir::{
    BinaryOp, Block, Body, Builder, CastOp, Cfg, Dfg, Dominators, Edit, IntPredicate, Op,
    SecondaryMap, Type, Types, Value,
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
    for &block in body.order.iter().filter(|_| has_phis) {
        body.blocks[block].iter().for_each(|&inst| homes[inst] = Some(block));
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

fn fold(b: &mut Builder<'_>, inst: Value, searches: &mut Searches) -> Option<Value> {
    let dfg = &b.body.dfg;
    let ty = b.ty(inst);
    let operands = dfg.operands(inst);
    let number = |at: usize| {
        let is_narrow =
            dfg.ty(operands[at]).is_int() && dfg.ty(operands[at]).int_bits() <= Some(64);
        dfg.as_unsigned(operands[at]).zip(dfg.as_signed(operands[at])).filter(|_| is_narrow)
    };
    let bits = match dfg[inst].op {
        Op::Binary(op) => binary(op, ty, number(0)?, number(1)?)?,
        Op::ICmp(predicate) => compare(predicate, number(0)?, number(1)?).into(),
        Op::Cast(CastOp::Trunc | CastOp::ZExt) => number(0)?.0,
        Op::Cast(CastOp::SExt) => {
            let signed = number(0)?.1;
            return Some(b.signed(ty, signed));
        }
        Op::Freeze => number(0)?.0,
        Op::Select => {
            let [_, if_true, if_false] = dfg.args(inst);
            return match number(0) {
                Some((condition, _)) => Some(if condition == 0 { if_false } else { if_true }),
                None if dfg[if_true].op == Op::Undef => Some(if_false),
                None => (dfg[if_false].op == Op::Undef || are_equal(dfg, if_true, if_false))
                    .then_some(if_true),
            };
        }
        Op::ExtractElement => {
            let vector = operands[0];
            let lane = number(1)?.0;
            return find_lane(b, vector, lane, searches);
        }
        Op::ExtractValue(path) => {
            let aggregate = operands[0];
            let path = dfg[path].into();
            return find_member(b, inst, aggregate, path, searches);
        }
        _ => return None,
    };
    Some(b.constant(ty, bits))
}

/// An integer, zero-extended and sign-extended.
type Number = (u64, i64);

fn binary(
    op: BinaryOp,
    ty: Type,
    (left, signed_left): Number,
    (right, signed_right): Number,
) -> Option<u64> {
    let shift = Some(right).filter(|&count| Some(count) < ty.int_bits().map(u64::from));
    Some(match op {
        BinaryOp::Add => left.wrapping_add(right),
        BinaryOp::Sub => left.wrapping_sub(right),
        BinaryOp::Mul => left.wrapping_mul(right),
        BinaryOp::UDiv => left.checked_div(right)?,
        BinaryOp::URem => left.checked_rem(right)?,
        BinaryOp::SDiv => signed_left.checked_div(signed_right)? as u64,
        BinaryOp::SRem => signed_left.checked_rem(signed_right)? as u64,
        BinaryOp::Shl => left << shift?,
        BinaryOp::LShr => left >> shift?,
        BinaryOp::AShr => (signed_left >> shift?) as u64,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        _ => return None,
    })
}

fn compare(predicate: IntPredicate, left: Number, right: Number) -> bool {
    use IntPredicate::*;
    let ordering = if predicate.is_signed() { left.1.cmp(&right.1) } else { left.0.cmp(&right.0) };
    match predicate {
        Eq => ordering.is_eq(),
        Ne => ordering.is_ne(),
        Ugt | Sgt => ordering.is_gt(),
        Uge | Sge => ordering.is_ge(),
        Ult | Slt => ordering.is_lt(),
        Ule | Sle => ordering.is_le(),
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
            Op::InsertValue(inserted) if path.starts_with(&dfg[inserted]) => {
                path.drain(..dfg[inserted].len());
                from = dfg.operands(from)[1];
            }
            Op::InsertValue(inserted) if !dfg[inserted].starts_with(&path) => {
                from = dfg.operands(from)[0]
            }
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
