//! Vectors that are split, and the instructions that move lanes.

use spirv_llc_ir::{BinaryOp, IndexList, IntPredicate, Op, Type, UNDEFINED_LANE, Value};

use super::{Legalizer, Values};
use crate::target::rules::{Action, Piece};

/// What is known of the index of an `extractelement` or an `insertelement`.
enum LaneIndex {
    Constant(u32),
    PastTheEnd,
    Variable,
}

impl Legalizer<'_, '_> {
    pub(super) fn is_split(&self, ty: Type) -> bool {
        matches!(self.rules.action(ty), Action::SplitVector | Action::Scalarize)
    }

    /// The value that holds a piece of a vector.
    pub(super) fn piece(&mut self, vector: Value, piece: Piece) -> Value {
        if self.is_split(self.b.ty(vector)) { self.part(vector, piece.index) } else { vector }
    }

    /// A vector, with each of its pieces made by `make`.
    pub(super) fn build_pieces(
        &mut self,
        ty: Type,
        mut make: impl FnMut(&mut Self, Piece) -> Value,
    ) -> Value {
        let pieces: Values = self.rules.pieces(ty).map(|piece| make(self, piece)).collect();
        if self.is_split(ty) { self.compose(ty, &pieces) } else { pieces[0] }
    }

    /// One lane of any vector. A scalar is its own every lane.
    pub(super) fn lane(&mut self, vector: Value, lane: u32) -> Value {
        let piece = self.rules.piece(self.b.ty(vector), lane);
        let holder = self.piece(vector, piece);
        if !piece.ty.is_vector() {
            return holder;
        }
        let constant =
            self.b.body.dfg.constant_member(self.cx.types, holder, (lane - piece.start).into());
        constant.unwrap_or_else(|| self.b.extract_lane(holder, lane - piece.start))
    }

    /// Any vector of these lanes, or a scalar that is the one given.
    pub(super) fn join_lanes(&mut self, ty: Type, lanes: &[Value]) -> Value {
        self.build_pieces(ty, |this, piece| {
            let lanes = &lanes[piece.start as usize..piece.lanes().end as usize];
            if piece.ty.is_vector() { this.b.vector(lanes) } else { lanes[0] }
        })
    }

    /// Repeats an instruction that treats each lane alone: for each piece, or for each lane where
    /// the pieces differ.
    pub(super) fn split_by_lanes(&mut self, inst: Value) -> Value {
        let ty = self.b.ty(inst);
        let operands = self.b.operands(inst);
        if self.types_of(inst).any(|ty| self.rules.action(ty) == Action::Scalarize) {
            let on_lane = |lane| {
                let lanes: Values =
                    operands.iter().map(|&operand| self.lane(operand, lane)).collect();
                self.repeat(inst, ty.scalar(), &lanes)
            };
            let lanes: Values = (0..ty.lanes()).map(on_lane).collect();
            return self.join_lanes(ty, &lanes);
        }
        self.build_pieces(ty, |this, piece| {
            let pieces: Values =
                operands.iter().map(|&operand| this.piece(operand, piece)).collect();
            this.repeat(inst, piece.ty, &pieces)
        })
    }

    fn lane_index(&self, vector: Value, index: Value) -> LaneIndex {
        match self.b.body.dfg.as_unsigned(index) {
            Some(lane) if lane < self.b.ty(vector).lanes().into() => {
                LaneIndex::Constant(lane as u32)
            }
            Some(_) => LaneIndex::PastTheEnd,
            None => LaneIndex::Variable,
        }
    }

    /// Whether an `i32` index falls in a piece, and its place there, which is in range even if it
    /// does not.
    fn locate(&mut self, index: Value, piece: Piece) -> (Value, Value) {
        if !piece.ty.is_vector() {
            return (self.b.icmp_with(IntPredicate::Eq, index, piece.start.into()), index);
        }
        let place = if piece.start == 0 {
            index
        } else {
            self.b.binary_with(BinaryOp::Sub, index, piece.start.into())
        };
        let is_inside = self.b.icmp_with(IntPredicate::Ult, place, piece.ty.lanes().into());
        let first = self.b.i32(0);
        (is_inside, self.b.select(is_inside, place, first))
    }

    pub(super) fn extract_element(&mut self, inst: Value) -> Value {
        let [vector, index] = self.b.args(inst);
        let ty = self.b.ty(inst);
        match self.lane_index(vector, index) {
            LaneIndex::PastTheEnd => return self.b.undef(ty),
            LaneIndex::Constant(lane) if self.is_split(self.b.ty(vector)) => {
                return self.lane(vector, lane);
            }
            _ => {}
        }
        let index = self.resize(index, Type::I32, false);
        if !self.is_split(self.b.ty(vector)) {
            let held = self.held(vector);
            let lane = self.b.inst(Op::ExtractElement, self.b.ty(held).scalar(), &[held, index]);
            return self.hold(ty, lane);
        }

        // The lane may be in any piece, so take one from each and select among those.
        let mut result = None;
        for piece in self.rules.pieces(self.b.ty(vector)) {
            let holder = self.piece(vector, piece);
            let (is_inside, place) = self.locate(index, piece);
            let lane = if piece.ty.is_vector() {
                self.b.inst(Op::ExtractElement, ty, &[holder, place])
            } else {
                holder
            };
            result = Some(result.map_or(lane, |earlier| self.b.select(is_inside, lane, earlier)));
        }
        result.expect("a vector has a piece")
    }

    pub(super) fn insert_element(&mut self, inst: Value) -> Value {
        let [vector, element, index] = self.b.args(inst);
        let ty = self.b.ty(inst);
        match self.lane_index(vector, index) {
            LaneIndex::PastTheEnd => return self.b.undef(ty),
            LaneIndex::Constant(lane) if self.is_split(ty) => {
                let piece = self.rules.piece(ty, lane);
                let mut parts = self.parts(vector);
                let part = &mut parts[piece.index];
                *part = if piece.ty.is_vector() {
                    self.b.insert_lane(*part, element, lane - piece.start)
                } else {
                    element
                };
                return self.compose(ty, &parts);
            }
            _ => {}
        }
        let index = self.resize(index, Type::I32, false);
        if !self.is_split(ty) {
            let [vector, element] = [vector, element].map(|value| self.held(value));
            let changed =
                self.b.inst(Op::InsertElement, self.b.ty(vector), &[vector, element, index]);
            return self.hold(ty, changed);
        }

        // Insert into every piece, and keep the change only in the one that has the lane.
        self.build_pieces(ty, |this, piece| {
            let old = this.piece(vector, piece);
            let (is_inside, place) = this.locate(index, piece);
            let new = if piece.ty.is_vector() {
                this.b.inst(Op::InsertElement, piece.ty, &[old, element, place])
            } else {
                element
            };
            this.b.select(is_inside, new, old)
        })
    }

    pub(super) fn shuffle(&mut self, inst: Value, mask: IndexList) -> Value {
        let sources = self.b.args::<2>(inst);
        let ty = self.b.ty(inst);
        let source_type = self.b.ty(sources[0]);
        let mask = self.b.body.dfg[mask].to_vec();
        if !self.is_split(ty) && !self.is_split(source_type) {
            let [first, second] = sources.map(|source| self.held(source));
            let shuffled = self.b.shuffle(first, second, mask);
            return self.hold(ty, shuffled);
        }

        // Each piece of the result is one shuffle if it can be, and else is built lane by lane.
        let length = source_type.lanes();
        let source_of = |lane: u32| {
            (lane != UNDEFINED_LANE).then(|| (sources[(lane / length) as usize], lane % length))
        };
        self.build_pieces(ty, |this, piece| {
            let picks: Vec<_> = piece.lanes().map(|lane| source_of(mask[lane as usize])).collect();
            this.shuffle_two_pieces(piece.ty, &picks).unwrap_or_else(|| {
                let pick = |pick: &Option<(Value, u32)>| match *pick {
                    Some((source, lane)) => this.lane(source, lane),
                    None => this.b.undef(ty.scalar()),
                };
                let lanes: Values = picks.iter().map(pick).collect();
                if piece.ty.is_vector() { this.b.vector(&lanes) } else { lanes[0] }
            })
        })
    }

    /// The picked lanes in one shuffle, if they come from one or two pieces of one vector type.
    fn shuffle_two_pieces(&mut self, ty: Type, picks: &[Option<(Value, u32)>]) -> Option<Value> {
        let mut holders = Values::new();
        let mut mask = Vec::with_capacity(picks.len());
        for &pick in picks {
            let Some((source, lane)) = pick else {
                mask.push(UNDEFINED_LANE);
                continue;
            };
            let piece = self.rules.piece(self.b.ty(source), lane);
            let holder = self.piece(source, piece);
            let side = holders.iter().position(|&known| known == holder).unwrap_or_else(|| {
                holders.push(holder);
                holders.len() - 1
            });
            if side > 1
                || !ty.is_vector()
                || !piece.ty.is_vector()
                || piece.ty != self.b.ty(holders[0])
            {
                return None;
            }
            mask.push(side as u32 * piece.ty.lanes() + lane - piece.start);
        }
        let (Some(&first), Some(&last)) = (holders.first(), holders.last()) else {
            return Some(self.b.undef(ty));
        };
        let is_identity = self.b.ty(first) == ty && mask.iter().copied().eq(0..ty.lanes());
        Some(if is_identity { first } else { self.b.shuffle(first, last, mask) })
    }
}
