//! The range of a loop's counter, from the test that sends it round again.
//!
//! ```text
//! %i = phi i64 [ 0, %entry ], [ %next, %loop ]     0 <= %i < %n
//! %next = add nuw i64 %i, 1
//! %again = icmp ult i64 %next, %n
//! br i1 %again, label %loop, label %exit
//! ```

use spirv_llc_ir::{
    BinaryOp, Block, Body, Cfg, Dfg, Flags, IntPredicate, Loops, Op, SecondaryMap, Value,
};

use super::ranges::{Range, Ranges};

pub(super) struct Counters {
    loops: Loops,
    /// How many edges leave the loop that a block heads.
    exits: SecondaryMap<Block, i64>,
}

impl Counters {
    pub(super) fn new(body: &Body) -> Self {
        let cfg = Cfg::new(body);
        let loops = Loops::new(body, &cfg);

        // An edge counts in the innermost loop that it leaves, and is taken off again in the first
        // that it stays in. Each loop then adds up those inside it.
        let mut exits = SecondaryMap::<Block, i64>::new();
        for &from in &body.order {
            let Some(innermost) = loops.innermost(from) else { continue };
            for outermost in
                cfg.successors(from).iter().filter_map(|&to| loops.outermost_apart(from, to))
            {
                exits[innermost] += 1;
                if let Some(around) = loops.enclosing(outermost) {
                    exits[around] -= 1;
                }
            }
        }
        for &header in loops.headers().iter().rev() {
            if let Some(around) = loops.enclosing(header) {
                exits[around] += exits[header];
            }
        }
        Self { loops, exits }
    }

    /// The range of a phi of `header`, if it is a counter with one start and one next value.
    pub(super) fn range(
        &self,
        body: &Body,
        ranges: &Ranges,
        header: Block,
        phi: Value,
    ) -> Option<Range> {
        let dfg = &body.dfg;
        let (&[first, second], &[one, other]) = (dfg.operands(phi), dfg.blocks(phi)) else {
            return None;
        };
        let (start, next, latch) = match [one, other].map(|from| self.loops.contains(header, from))
        {
            [true, false] => (second, first, one),
            [false, true] => (first, second, other),
            _ => return None,
        };
        let (predicate, tested, bound) = condition_of_edge(body, latch, header, [next, phi])?;
        let [start, bound] = [start, bound].map(|value| ranges.of(dfg, value));
        let step = step_of(dfg, phi, next).map(|step| ranges.of(dfg, step));
        let cannot_wrap = dfg[next].flags.contains(Flags::NSW);

        // The bounds of `next` where the loop goes on. A test of the phi itself lets it go one step
        // further.
        let below = |greatest: i64| {
            let step = step.filter(|step| step.is_natural());
            match (tested == next, step) {
                (true, Some(_)) if cannot_wrap => Some(Range::new(start.least, greatest)),
                (false, Some(step)) => {
                    Some(Range::new(start.least, greatest.checked_add(step.greatest)?))
                }
                _ => None,
            }
        };
        let continuing = match predicate {
            IntPredicate::Ult if bound.is_natural() && tested == next => {
                Range::new(0, bound.greatest - 1)
            }
            IntPredicate::Ult if bound.is_natural() => below(bound.greatest - 1)?,
            IntPredicate::Slt => below(bound.greatest.checked_sub(1)?)?,
            // A counter that started past its bound would run on until it wrapped, unless the loop
            // had another way out.
            IntPredicate::Ne if step == Some(Range::new(1, 1)) => {
                let is_only_exit = self.exits[header] == 1
                    && body.successors(latch).iter().any(|&to| !self.loops.contains(header, to));
                let is_unsigned = dfg[next].flags.contains(Flags::NUW)
                    && start.is_natural()
                    && bound.is_natural();
                let must_meet = start.greatest < bound.least && bound.least == bound.greatest
                    || (cannot_wrap || is_unsigned) && is_only_exit;
                let last = bound.greatest.checked_sub((tested == next).into())?;
                must_meet.then_some(Range::new(start.least, last))?
            }
            _ => return None,
        };
        Some(start.join(continuing))
    }
}

/// What `next` adds to `phi`.
fn step_of(dfg: &Dfg, phi: Value, next: Value) -> Option<Value> {
    match (dfg[next].op, dfg.operands(next)) {
        (Op::Binary(BinaryOp::Add), &[left, right]) if left == phi => Some(right),
        (Op::Binary(BinaryOp::Add), &[left, right]) if right == phi => Some(left),
        _ => None,
    }
}

/// The comparison that holds on an edge, as a predicate, one of `candidates` and its bound.
fn condition_of_edge(
    body: &Body,
    from: Block,
    to: Block,
    candidates: [Value; 2],
) -> Option<(IntPredicate, Value, Value)> {
    use IntPredicate::*;
    let dfg = &body.dfg;
    let branch = body.terminator(from);
    let Op::Branch([if_true, if_false]) = dfg[branch].op else { return None };
    let [condition] = dfg.args(branch);
    let Op::ICmp(predicate) = dfg[condition].op else { return None };
    let [left, right] = dfg.args(condition);
    let condition = match (predicate, if_true == to, if_false == to) {
        (Ne, true, false) | (Eq, false, true) if candidates.contains(&right) => (Ne, right, left),
        (Ne, true, false) | (Eq, false, true) => (Ne, left, right),
        (Ult, true, false) | (Uge, false, true) => (Ult, left, right),
        (Ugt, true, false) | (Ule, false, true) => (Ult, right, left),
        (Slt, true, false) | (Sge, false, true) => (Slt, left, right),
        (Sgt, true, false) | (Sle, false, true) => (Slt, right, left),
        _ => return None,
    };
    candidates.contains(&condition.1).then_some(condition)
}
