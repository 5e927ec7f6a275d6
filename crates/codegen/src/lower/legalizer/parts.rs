//! How a value of an illegal type is held, and the instructions that treat all its parts alike.
//!
//! A legalized value is an [`Op::Forward`] in no block, of the illegal type, whose operands are its
//! parts. Nothing legal uses one, so none reaches the selector.

use spirv_llc_ir::{Block, Edit, Flags, Node, Op, Type, Value, little_endian};

use super::{Legalizer, Values, constants};
use crate::support::error::Result;
use crate::target::rules::Action;

/// A phi whose entries may not be legalized yet.
pub(super) struct PendingPhi {
    /// A phi without entries for each legal part.
    phis: Values,
    incoming: Vec<(Value, Block)>,
}

impl Legalizer<'_, '_> {
    /// The value of type `ty` that is held in `parts`.
    pub(super) fn compose(&mut self, ty: Type, parts: &[Value]) -> Value {
        // A long list of parts takes as much memory as many values do.
        self.state.most_values =
            self.state.most_values.saturating_sub(size_of_val(parts) / size_of::<Node>());
        self.b.body.dfg.push(Op::Forward, ty, Flags::empty(), parts)
    }

    fn composed(&mut self, value: Value) -> Value {
        let value = self.b.body.dfg.resolve(value);
        if self.b.body.dfg[value].op == Op::Forward {
            return value;
        }
        if let Some(&known) = self.state.constants.get(&value) {
            return known;
        }
        let parts = self.constant_parts(value);
        let composed = self.compose(self.b.ty(value), &parts);
        self.state.constants.insert(value, composed);
        composed
    }

    /// The parts of a value of an illegal type: an operand, a constant, or what was built before a
    /// [`settle`](Self::settle).
    pub(super) fn parts(&mut self, value: Value) -> Values {
        let composed = self.composed(value);
        self.b.body.dfg.resolve_operands(composed);
        self.b.operands(composed)
    }

    /// One of the [`parts`](Self::parts).
    pub(super) fn part(&mut self, value: Value, index: usize) -> Value {
        let composed = self.composed(value);
        self.b.body.dfg.resolve(self.b.body.dfg.operands(composed)[index])
    }

    /// The one part of a value that is not split, or a legal value itself.
    pub(super) fn held(&mut self, value: Value) -> Value {
        if self.action(value) == Action::Legal { value } else { self.part(value, 0) }
    }

    /// The inverse of [`held`](Self::held).
    pub(super) fn hold(&mut self, ty: Type, held: Value) -> Value {
        if self.b.ty(held) == ty { held } else { self.compose(ty, &[held]) }
    }

    fn constant_parts(&mut self, constant: Value) -> Values {
        let ty = self.b.ty(constant);
        let dfg = &mut self.b.body.dfg;
        debug_assert!(dfg[constant].op.is_constant(), "{constant} has not been legalized");
        match self.rules.action(ty) {
            Action::Widen(part) | Action::Soften(part) => {
                [constants::retype(dfg, self.cx.types, constant, part)].into_iter().collect()
            }
            Action::SplitWords => {
                let word_bytes = self.rules.word_bits() as usize / 8;
                let mut bytes = dfg.as_big(constant).unwrap_or_default().to_bytes_le();
                bytes.resize(self.rules.word_count(ty) * word_bytes, 0);
                let word = |bytes| dfg.bits_constant(self.rules.word, little_endian(bytes));
                bytes.chunks(word_bytes).map(word).collect()
            }
            Action::SplitVector | Action::Scalarize => self
                .rules
                .pieces(ty)
                .map(|piece| constants::slice(dfg, self.cx.types, constant, piece))
                .collect(),
            _ => [self.constant_in_memory(constant)].into_iter().collect(),
        }
    }

    /// The memory form of a constant in a body, where none holds an expression.
    pub(super) fn constant_in_memory(&mut self, constant: Value) -> Value {
        constants::MemoryForms::new(self.rules).of(&mut self.b.body.dfg, constant)
    }

    /// A value of `ty`, with each legal part made by `make`.
    fn build_from_legal_parts(
        &mut self,
        ty: Type,
        make: &mut impl FnMut(&mut Self, Type) -> Value,
    ) -> Value {
        let parts: Values = match self.rules.action(ty) {
            Action::Legal | Action::Refuse => return make(self, ty),
            Action::Widen(part) | Action::Soften(part) | Action::Relayout(part) => {
                [self.build_from_legal_parts(part, make)].into_iter().collect()
            }
            Action::SplitWords => {
                (0..self.rules.word_count(ty)).map(|_| make(self, self.rules.word)).collect()
            }
            Action::SplitVector | Action::Scalarize => self
                .rules
                .pieces(ty)
                .map(|piece| self.build_from_legal_parts(piece.ty, make))
                .collect(),
        };
        self.compose(ty, &parts)
    }

    fn push_legal_parts(&mut self, value: Value, legal: &mut Vec<Value>) {
        if self.action(value) == Action::Legal {
            return legal.push(value);
        }
        for part in self.parts(value) {
            self.push_legal_parts(part, legal);
        }
    }

    pub(super) fn phi(&mut self, phi: Value) -> Value {
        let mut pending =
            PendingPhi { phis: Values::new(), incoming: self.b.body.dfg.incoming(phi).collect() };
        let value = self.build_from_legal_parts(self.b.ty(phi), &mut |this, ty| {
            let part = this.b.phi(ty, &[]);
            pending.phis.push(part);
            part
        });
        self.state.phis.push(pending);
        value
    }

    /// Gives the phis their entries, once every value has its parts.
    pub(super) fn complete_phis(&mut self) -> Result<()> {
        let mut parts = Vec::new();
        let mut entries = Vec::new();
        for PendingPhi { phis, incoming } in std::mem::take(&mut self.state.phis) {
            self.check_growth(phis.len() as u64 * incoming.len() as u64)?;
            parts.clear();
            for &(value, _) in &incoming {
                self.push_legal_parts(value, &mut parts);
            }
            // `parts` now has a row for each predecessor, and a column for each phi.
            for (column, &phi) in phis.iter().enumerate() {
                let rows = parts.chunks(phis.len()).zip(&incoming);
                entries.clear();
                entries.extend(rows.map(|(row, &(_, from))| (row[column], from)));
                self.b.body.dfg.set_incoming(phi, &entries);
            }
        }
        Ok(())
    }

    pub(super) fn freeze(&mut self, inst: Value) -> Value {
        let [value] = self.b.args(inst);
        let ty = self.b.ty(inst);
        let parts = self.parts(value);
        let frozen: Values =
            parts.into_iter().map(|part| self.repeat(inst, self.b.ty(part), &[part])).collect();
        // Poison may have any high bits.
        match self.rules.action(ty) {
            Action::Widen(_) => self.wrap(ty, frozen[0]),
            Action::SplitWords => self.wrap_words(ty, frozen),
            _ => self.compose(ty, &frozen),
        }
    }

    /// A `select` of anything but a split vector.
    pub(super) fn select(&mut self, inst: Value) -> Result<Value> {
        let [condition, if_true, if_false] = self.b.args(inst);
        let ty = self.b.ty(inst);
        if !self.rules.is_legal(ty) {
            let pairs = self.parts(if_true).into_iter().zip(self.parts(if_false));
            let parts: Values =
                pairs.map(|(one, other)| self.b.select(condition, one, other)).collect();
            return Ok(self.compose(ty, &parts));
        }
        if ty.is_vector() {
            let condition = self.b.splat(condition, ty);
            return Ok(self.repeat(inst, ty, &[condition, if_true, if_false]));
        }
        // An aggregate is selected member by member: two extractions, a `select` and an insertion
        // each.
        const VALUES_PER_MEMBER: u64 = 4;
        let count = self.cx.types.member_count(ty).unwrap_or(0);
        self.check_growth(count.saturating_mul(VALUES_PER_MEMBER))?;
        let select_member = |index| {
            let [one, other] = [if_true, if_false].map(|value| self.b.extract_member(value, index));
            self.b.select(condition, one, other)
        };
        let members: Values = (0..count as u32).map(select_member).collect();
        Ok(self.b.aggregate(ty, &members))
    }

    /// A variable keeps a value that is held in one integer or vector, and loses any other.
    pub(super) fn debug_record(&mut self, inst: Value) -> Edit {
        let [value] = self.b.args(inst);
        let kept = matches!(self.action(value), Action::Widen(_)).then(|| self.held(value));
        self.b.body.dfg.set_operands(inst, kept.as_slice());
        Edit::Keep
    }
}

/// The width of an integer or float, or of each lane of a vector of them.
pub(super) fn bit_width(ty: Type) -> u32 {
    ty.scalar_bits().unwrap_or(0)
}
