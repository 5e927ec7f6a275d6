//! Reductions, and intrinsics that rearrange vectors.

use smallvec::SmallVec;
use spirv_llc_ir::{BinaryOp, CastOp, IntPredicate, Intrinsic, Op, Type, UNDEFINED_LANE, Value};

use super::expander::{Expander, lane_bits, with_bits};
use super::integers::{Extreme, Sign};

impl Expander<'_, '_> {
    /// Combines the lanes of every operand from first to last, which is the order that floats need.
    pub(super) fn reduce(&mut self, reduction: Intrinsic, args: &[Value]) -> Value {
        let lanes: Vec<Value> = args.iter().flat_map(|&arg| self.lanes(arg)).collect();
        lanes[1..].iter().fold(lanes[0], |so_far, &lane| self.combine(reduction, so_far, lane))
    }

    /// One step of a reduction.
    pub(super) fn combine(&mut self, reduction: Intrinsic, left: Value, right: Value) -> Value {
        use Intrinsic::*;
        match reduction {
            ReduceAdd => self.add(left, right),
            ReduceMul => self.mul(left, right),
            ReduceAnd => self.and(left, right),
            ReduceOr => self.or(left, right),
            ReduceXor => self.xor(left, right),
            ReduceSMax => self.extreme(Extreme::Max, Sign::Signed, left, right),
            ReduceSMin => self.extreme(Extreme::Min, Sign::Signed, left, right),
            ReduceUMax => self.extreme(Extreme::Max, Sign::Unsigned, left, right),
            ReduceUMin => self.extreme(Extreme::Min, Sign::Unsigned, left, right),
            ReduceFAdd => self.relaxed(BinaryOp::FAdd, left, right),
            ReduceFMul => self.relaxed(BinaryOp::FMul, left, right),
            ReduceFMax => self.float_extreme(MaxNum, left, right),
            ReduceFMin => self.float_extreme(MinNum, left, right),
            ReduceFMaximum => self.float_extreme(Maximum, left, right),
            _ => self.float_extreme(Minimum, left, right),
        }
    }

    pub(super) fn insert_subvector(&mut self, vector: Value, part: Value, start: Value) -> Value {
        let lanes = self.ty(vector).lanes();
        let part_lanes = self.ty(part).lanes();
        let start = self.immediate(start);
        let source =
            |lane: u32| u64::from(lane).checked_sub(start).filter(|&at| at < part_lanes.into());
        let placed = self.shuffle(
            part,
            part,
            (0..lanes).map(|lane| source(lane).map_or(UNDEFINED_LANE, |at| at as u32)),
        );
        self.shuffle(
            vector,
            placed,
            (0..lanes).map(|lane| if source(lane).is_some() { lanes + lane } else { lane }),
        )
    }

    pub(super) fn extract_subvector(&mut self, ty: Type, vector: Value, start: Value) -> Value {
        let lanes = self.ty(vector).lanes();
        let start = self.immediate(start).min(lanes.into()) as u32;
        let mask = (start..start + ty.lanes())
            .map(|lane| if lane < lanes { lane } else { UNDEFINED_LANE });
        self.shuffle(vector, vector, mask)
    }

    /// A negative offset counts from the end of the first vector.
    pub(super) fn splice(&mut self, first: Value, second: Value, offset: Value) -> Value {
        let lanes = self.ty(first).lanes();
        let start = self.body.dfg.as_signed(offset).unwrap_or(0).rem_euclid(lanes.into()) as u32;
        self.shuffle(first, second, start..start + lanes)
    }

    /// `<0, 1, 2, …>`.
    pub(super) fn lane_numbers(&mut self, ty: Type) -> Value {
        let lanes: SmallVec<[Value; 16]> =
            (0..ty.lanes()).map(|lane| self.constant(ty.scalar(), lane.into())).collect();
        self.body.dfg.aggregate(ty, &lanes)
    }

    /// A mask shaped as `shape`, true in its first `count` lanes.
    pub(super) fn first_lanes(&mut self, shape: Type, count: Value) -> Value {
        let ty = with_bits(shape, lane_bits(self.ty(count)).max(32));
        let count = self.zext_or_trunc(count, ty.scalar());
        let numbers = self.lane_numbers(ty);
        let count = self.splat(count, ty);
        self.icmp(IntPredicate::Ult, numbers, count)
    }

    pub(super) fn active_lane_mask(&mut self, ty: Type, base: Value, end: Value) -> Value {
        let count = self.saturating_sub(Sign::Unsigned, end, base);
        self.first_lanes(ty, count)
    }

    pub(super) fn interleave(&mut self, vectors: &[Value]) -> Value {
        let lanes = self.ty(vectors[0]).lanes();
        if let [even, odd] = *vectors {
            return self.shuffle(even, odd, (0..lanes).flat_map(|lane| [lane, lanes + lane]));
        }
        let sources = (0..lanes).flat_map(|lane| vectors.iter().map(move |&vector| (vector, lane)));
        let result: Vec<Value> = sources.map(|(vector, lane)| self.lane(vector, lane)).collect();
        self.vector(&result)
    }

    pub(super) fn deinterleave(&mut self, ty: Type, vector: Value, ways: u32) -> Value {
        let lanes = self.ty(vector).lanes();
        let part = |first| self.shuffle(vector, vector, (first..lanes).step_by(ways as usize));
        let parts: SmallVec<[Value; 8]> = (0..ways).map(part).collect();
        self.aggregate(ty, &parts)
    }

    /// Adds each run of `terms` that is as long as `sums` to it.
    pub(super) fn partial_sums(&mut self, add: BinaryOp, sums: Value, terms: Value) -> Value {
        let lanes = self.ty(sums).lanes();
        (0..self.ty(terms).lanes()).step_by(lanes as usize).fold(sums, |sums, start| {
            let run = self.shuffle(terms, terms, start..start + lanes);
            self.relaxed(add, sums, run)
        })
    }

    /// The lanes that are on, moved to the front of `rest`.
    pub(super) fn compress(&mut self, vector: Value, mask: Value, rest: Value) -> Value {
        let ty = self.ty(vector);
        let mut result = rest;
        let mut used = self.i32(0);
        for (lane, is_on) in self.lanes(vector).into_iter().zip(self.lanes(mask)) {
            let kept = self.inst(Op::ExtractElement, ty.scalar(), &[result, used]);
            let element = self.select(is_on, lane, kept);
            let step = self.cast(CastOp::ZExt, is_on, Type::I32);
            result = self.inst(Op::InsertElement, ty, &[result, element, used]);
            used = self.add(used, step);
        }
        result
    }

    pub(super) fn last_active(&mut self, vector: Value, mask: Value, otherwise: Value) -> Value {
        let lanes = self.lanes(vector).into_iter().zip(self.lanes(mask));
        lanes.fold(otherwise, |earlier, (lane, is_on)| self.select(is_on, lane, earlier))
    }

    /// Which of the lanes that are on equal a lane of `set`.
    pub(super) fn matching_lanes(&mut self, vector: Value, set: Value, mask: Value) -> Value {
        let ty = self.ty(vector);
        let mask_type = self.ty(mask);
        let found = self.lanes(set).into_iter().fold(self.zero(mask_type), |found, member| {
            let member = self.splat(member, ty);
            let is_equal = self.icmp(IntPredicate::Eq, vector, member);
            self.or(found, is_equal)
        });
        self.and(found, mask)
    }

    /// How many lanes are zero before the first that is not.
    pub(super) fn leading_zero_lanes(&mut self, ty: Type, vector: Value) -> Value {
        let lanes = self.ty(vector).lanes();
        let is_zero = self.icmp_with(IntPredicate::Eq, vector, 0);
        (0..lanes).rev().fold(self.constant(ty, lanes.into()), |later, lane| {
            let is_zero = self.lane(is_zero, lane);
            let here = self.constant(ty, lane.into());
            self.select(is_zero, later, here)
        })
    }
}
