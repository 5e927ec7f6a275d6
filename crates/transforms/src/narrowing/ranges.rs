//! What each integer of at most 64 bits lies between, found in one walk.

use spirv_llc_ir::{BinaryOp, Block, Body, CastOp, Dfg, Intrinsic, Op, SecondaryMap, Type, Value};

use super::counters::Counters;

/// Signed bounds on an integer, or on each lane of a vector. Both are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub(super) least: i64,
    pub(super) greatest: i64,
}

impl Range {
    pub(super) const SIGNED_WORD: Self = Self::new(i32::MIN as i64, i32::MAX as i64);
    pub(super) const UNSIGNED_WORD: Self = Self::new(0, u32::MAX as i64);

    pub(super) const fn new(least: i64, greatest: i64) -> Self {
        Self { least, greatest }
    }

    /// Every number of a type. One that is wider than 64 bits has no meaningful range.
    fn of_type(ty: Type) -> Self {
        let spare = i64::BITS.saturating_sub(ty.int_bits().unwrap_or(i64::BITS));
        Self::new(i64::MIN >> spare, i64::MAX >> spare)
    }

    pub(super) fn is_within(self, other: Self) -> bool {
        other.least <= self.least && self.greatest <= other.greatest
    }

    pub(super) fn contains(self, number: i64) -> bool {
        (self.least..=self.greatest).contains(&number)
    }

    pub(super) fn is_natural(self) -> bool {
        self.least >= 0
    }

    pub(super) fn join(self, other: Self) -> Self {
        Self::new(self.least.min(other.least), self.greatest.max(other.greatest))
    }

    pub(super) fn negated(self) -> Option<Self> {
        Some(Self::new(self.greatest.checked_neg()?, self.least.checked_neg()?))
    }

    /// The results of an operation that has its extremes where its operands have theirs.
    fn corners(self, other: Self, op: impl Fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let side = |own| {
            let (first, second) = (op(own, other.least)?, op(own, other.greatest)?);
            Some(Self::new(first.min(second), first.max(second)))
        };
        Some(side(self.least)?.join(side(self.greatest)?))
    }

    /// The numbers that need no more bits than these do.
    fn filled(self) -> Self {
        let magnitude = self.greatest.max(!self.least).max(0);
        let ones = i64::MAX >> (magnitude.leading_zeros() - 1);
        Self::new(if self.is_natural() { 0 } else { !ones }, ones)
    }
}

/// What the integers of a function lie between.
pub struct Ranges(SecondaryMap<Value, Option<Range>>);

impl Ranges {
    /// The blocks must follow their dominators.
    pub fn new(body: &Body) -> Self {
        let mut ranges = Self(SecondaryMap::new());
        let counters = Counters::new(body);
        for &block in &body.order {
            for &inst in &body.blocks[block] {
                let ty = body.dfg.ty(inst);
                if ty.int_bits().is_some_and(|bits| bits <= i64::BITS) {
                    // A result outside the type has wrapped, and may then be anything.
                    let range = ranges.derive(body, &counters, block, inst);
                    ranges.0[inst] = range.filter(|range| range.is_within(Range::of_type(ty)));
                }
            }
        }
        ranges
    }

    /// The range of any integer of at most 64 bits. That of its type, until the walk has met it.
    pub(super) fn of(&self, dfg: &Dfg, value: Value) -> Range {
        match dfg.as_signed(value) {
            Some(number) => Range::new(number, number),
            None => self.0[value].unwrap_or_else(|| Range::of_type(dfg.ty(value))),
        }
    }

    /// The greatest value of an integer that is never negative, if that fits in 32 bits.
    pub fn greatest_if_natural(&self, dfg: &Dfg, value: Value) -> Option<u32> {
        let range = self.of(dfg, value);
        range.greatest.try_into().ok().filter(|_| range.is_natural())
    }

    /// The extension of 32 bits that gives all of a value, if one does.
    pub(super) fn extension(&self, dfg: &Dfg, value: Value) -> Option<(CastOp, Range)> {
        let words = [(CastOp::ZExt, Range::UNSIGNED_WORD), (CastOp::SExt, Range::SIGNED_WORD)];
        words.into_iter().find(|word| self.of(dfg, value).is_within(word.1))
    }

    fn derive(&self, body: &Body, counters: &Counters, block: Block, inst: Value) -> Option<Range> {
        let dfg = &body.dfg;
        let operands = dfg.operands(inst);
        let operand = |at: usize| self.of(dfg, operands[at]);
        let source_bits = || dfg.ty(operands[0]).int_bits().filter(|&bits| bits <= i64::BITS);
        match dfg[inst].op {
            Op::Cast(CastOp::ZExt) if !operand(0).is_natural() => {
                Some(Range::new(0, i64::MAX >> (i64::BITS - 1 - source_bits()?)))
            }
            Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc) => {
                source_bits().map(|_| operand(0))
            }
            Op::Binary(op) => binary(op, source_bits()?, operand(0), operand(1)),
            Op::Intrinsic(intrinsic) => extreme(intrinsic, || (operand(0), operand(1))),
            Op::Select => Some(operand(1).join(operand(2))),
            Op::ExtractElement => Some(operand(0)),
            Op::InsertElement | Op::Shuffle(_) => Some(operand(0).join(operand(1))),
            // Poison has no range. The rewrite extends the frozen word, which gives it this one.
            Op::Freeze if super::is_long(dfg, inst) => {
                self.extension(dfg, operands[0]).map(|(_, word)| word)
            }
            Op::Phi(_) => counters
                .range(body, self, block, inst)
                .or_else(|| operands.iter().map(|&value| self.of(dfg, value)).reduce(Range::join)),
            _ => None,
        }
    }
}

fn binary(op: BinaryOp, bits: u32, left: Range, right: Range) -> Option<Range> {
    use BinaryOp::*;
    let is_count = right.is_within(Range::new(0, i64::from(bits) - 1));
    let up_to = |greatest| Some(Range::new(0, greatest));
    match op {
        Add => left.corners(right, i64::checked_add),
        Sub => left.corners(right, i64::checked_sub),
        Mul => left.corners(right, i64::checked_mul),
        Shl | LShr | AShr if !is_count => None,
        Shl => left.corners(right, |number, count| (i128::from(number) << count).try_into().ok()),
        LShr if !left.is_natural() => {
            up_to((u64::MAX >> (u64::BITS - bits) >> right.least).try_into().ok()?)
        }
        LShr | AShr => left.corners(right, |number, count| Some(number >> count)),
        And if left.is_natural() || right.is_natural() => {
            let naturals = [left, right].into_iter().filter(|range| range.is_natural());
            up_to(naturals.map(|range| range.greatest).min()?)
        }
        And | Or | Xor => Some(left.join(right).filled()),
        UDiv if left.is_natural() => up_to(left.greatest / right.least.max(1)),
        URem if right.least > 0 => up_to(right.greatest - 1),
        URem if left.is_natural() => up_to(left.greatest),
        SRem => Some(left.join(Range::new(0, 0))),
        SDiv if right.is_natural() => Some(left.join(Range::new(0, 0))),
        SDiv => {
            let magnitude = left.least.checked_abs()?.max(left.greatest);
            Some(Range::new(-magnitude, magnitude))
        }
        _ => None,
    }
}

fn extreme(intrinsic: Intrinsic, operands: impl Fn() -> (Range, Range)) -> Option<Range> {
    let pick = match intrinsic {
        Intrinsic::SMin | Intrinsic::UMin => i64::min,
        Intrinsic::SMax | Intrinsic::UMax => i64::max,
        _ => return None,
    };
    let (left, right) = operands();
    let is_signed = matches!(intrinsic, Intrinsic::SMin | Intrinsic::SMax);
    match (left.is_natural(), right.is_natural()) {
        (true, false) if intrinsic == Intrinsic::UMin => Some(Range::new(0, left.greatest)),
        (false, true) if intrinsic == Intrinsic::UMin => Some(Range::new(0, right.greatest)),
        (false, _) | (_, false) if !is_signed => Some(left.join(right)),
        _ => left.corners(right, |left, right| Some(pick(left, right))),
    }
}
