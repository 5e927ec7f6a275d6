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
        let start = ranges.of(dfg, start);
        let only_shrinks = matches!(
            dfg[next].op,
            Op::Binary(BinaryOp::LShr | BinaryOp::AShr | BinaryOp::UDiv | BinaryOp::And)
        );
        if only_shrinks && dfg.operands(next)[0] == phi {
            return start.is_natural().then_some(Range::new(0, start.greatest));
        }

        let (predicate, tested, bound) = condition_of_edge(body, latch, header, [next, phi])?;
        let bound = ranges.of(dfg, bound);
        if predicate == IntPredicate::Ult && tested == next && bound.is_natural() {
            return Some(start.join(Range::new(0, bound.greatest - 1)));
        }
        let leaves = |&to: &Block| !self.loops.contains(header, to);
        let counter = Counter {
            start,
            step: ranges.of(dfg, step_of(dfg, phi, next)?),
            bound,
            tests_next: tested == next,
            cannot_wrap: dfg[next].flags.contains(Flags::NSW),
            is_only_exit: self.exits[header] == 1 && body.successors(latch).iter().any(leaves),
        };
        let is_natural = start.is_natural() && bound.is_natural();
        let is_rising = counter.step.is_natural();
        let has_no_unsigned_wrap = is_natural && dfg[next].flags.contains(Flags::NUW);
        match predicate {
            IntPredicate::Slt => counter.while_below(),
            IntPredicate::Sgt => counter.negated()?.while_below()?.negated(),
            // The two orders agree while nothing is negative.
            IntPredicate::Ult if is_natural => counter.while_below(),
            IntPredicate::Ugt if is_natural && !counter.tests_next => {
                counter.negated()?.while_below()?.negated().filter(|range| range.is_natural())
            }
            IntPredicate::Ne if is_rising => {
                let cannot_wrap = counter.cannot_wrap || has_no_unsigned_wrap;
                Counter { cannot_wrap, ..counter }.until_equal()
            }
            IntPredicate::Ne => counter.negated()?.until_equal()?.negated(),
            _ => None,
        }
    }
}

/// A phi that grows by a step on each trip. One that falls is negated first.
#[derive(Clone, Copy)]
struct Counter {
    start: Range,
    step: Range,
    bound: Range,
    /// Whether the loop tests the next value, and not the phi itself.
    tests_next: bool,
    cannot_wrap: bool,
    /// Whether the loop ends only by that test.
    is_only_exit: bool,
}

impl Counter {
    fn negated(self) -> Option<Self> {
        let Self { start, step, bound, .. } = self;
        Some(Self {
            start: start.negated()?,
            step: step.negated()?,
            bound: bound.negated()?,
            ..self
        })
    }

    /// Its range, if each value that passes the test is below the greatest bound.
    fn below_bound(self) -> Option<Range> {
        let overshoot = if self.tests_next { 0 } else { self.step.greatest };
        let last = self.bound.greatest.checked_sub(1)?.checked_add(overshoot)?;
        Some(Range::new(self.start.least, self.start.greatest.max(last)))
    }

    fn while_below(self) -> Option<Range> {
        // A next value that had wrapped would pass the test.
        let only_grows = self.step.is_natural() && (self.cannot_wrap || !self.tests_next);
        self.below_bound().filter(|_| only_grows)
    }

    fn until_equal(self) -> Option<Range> {
        // A counter that passed its bound would run on until it wrapped, unless the loop had
        // another way out.
        let Self { start, bound, .. } = self;
        let must_meet = start.greatest < bound.least && bound.least == bound.greatest
            || self.cannot_wrap && self.is_only_exit;
        self.below_bound().filter(|_| must_meet && self.step == Range::new(1, 1))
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
    // Each row has a predicate, its negation, and the two with their operands swapped.
    let forms = [[Eq, Ne, Eq, Ne], [Ult, Uge, Ugt, Ule], [Slt, Sge, Sgt, Sle]];
    let row = forms.into_iter().find(|row| row.contains(&predicate))?;
    let column = row.iter().position(|&form| form == predicate)? ^ usize::from(if_true != to);
    match [left, right].map(|operand| candidates.contains(&operand)) {
        _ if if_true == if_false => None,
        [true, _] => Some((row[column], left, right)),
        [_, true] => Some((row[column ^ 2], right, left)),
        _ => None,
    }
}
