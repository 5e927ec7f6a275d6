//! Bitcasts between any two types of one size. A value is taken apart into integer fields, lowest
//! bits first, which are cut and joined into the fields of the other type.

use spirv_llc_ir::{BinaryOp, CastOp, Type, Value};

use super::parts::bit_width;
use super::{Legalizer, Values};
use crate::support::error::Result;
use crate::target::rules::Action;

impl Legalizer<'_, '_> {
    /// The widths of the fields of one lane of `ty`.
    fn field_widths(&self, ty: Type) -> impl Iterator<Item = u32> + Clone + use<> {
        std::iter::repeat_n(self.rules.word_bits(), self.rules.word_count(ty) - 1)
            .chain([self.top_bits(ty)])
    }

    pub(super) fn bitcast(&mut self, inst: Value) -> Result<Value> {
        let [value] = self.b.args(inst);
        let to = self.b.ty(inst);
        let from = self.b.ty(value);
        if from == to {
            return Ok(value);
        }

        // Lanes that match are reinterpreted one for one.
        if from.lanes() == to.lanes() && (self.is_split(from) || self.is_split(to)) {
            return Ok(self.split_by_lanes(inst));
        }

        // A float that the target lacks is held as its bits already.
        if let Action::Soften(_) = self.rules.action(from) {
            let bits = self.held(value);
            return Ok(self.b.bitcast(bits, to));
        }
        if let Action::Soften(int) = self.rules.action(to) {
            let bits = self.b.bitcast(value, int);
            return Ok(self.compose(to, &[bits]));
        }
        if let Some(result) = self.short_float_bitcast(value, to) {
            return Ok(result);
        }
        if let Some(words) = self.word_vector(from, to).or_else(|| self.word_vector(to, from)) {
            let words = self.b.bitcast(value, words);
            return Ok(self.b.bitcast(words, to));
        }

        // With no shorter way, go through fields.
        let fields = self.fields(value)?;
        self.join_fields(to, &fields)
    }

    /// A bitcast between a 16-bit float and a widened `i16`. The float is the first of a pair, which
    /// is as wide as what holds the integer.
    fn short_float_bitcast(&mut self, value: Value, to: Type) -> Option<Value> {
        let from = self.b.ty(value);
        if from.is_float() && to == Type::I16 {
            let zeros = self.b.zero(from.vector(2));
            let pair = self.b.insert_lane(zeros, value, 0);
            let held = self.b.bitcast(pair, Type::I32);
            return Some(self.compose(to, &[held]));
        }
        (from == Type::I16 && to.is_float()).then(|| {
            let held = self.held(value);
            let pair = self.b.bitcast(held, to.vector(2));
            self.b.extract_lane(pair, 0)
        })
    }

    /// The vector of words through which one instruction reinterprets a `double`, or a legal vector
    /// of other lanes, as `wide`.
    fn word_vector(&self, wide: Type, vector: Type) -> Option<Type> {
        if !wide.is_int() || self.top_bits(wide) != self.rules.word_bits() {
            return None;
        }
        let words = self.rules.word_count(wide) as u32;
        let is_direct = self.rules.has_length(words)
            && self.rules.is_legal(vector)
            && (vector.lanes().is_multiple_of(words) || vector.scalar() == Type::DOUBLE);
        (is_direct && vector.scalar() != self.rules.word).then(|| self.rules.word.vector(words))
    }

    /// The bits of a scalar or vector of numbers, as integers of at most a word.
    pub(super) fn fields(&mut self, value: Value) -> Result<Values> {
        let ty = self.b.ty(value);
        self.check_growth(u64::from(ty.lanes()) * self.rules.word_count(ty) as u64)?;
        let int = Type::int(bit_width(ty));
        let as_int = |lane| {
            let lane = self.lane(value, lane);
            self.b.bitcast(lane, int)
        };
        let lanes: Values = (0..ty.lanes()).map(as_int).collect();
        if self.rules.word_count(ty) == 1 {
            return Ok(lanes);
        }

        // The lanes are wide integers, which have words only once they are legalized.
        self.settle()?;
        let mut fields = Values::new();
        for lane in lanes {
            let words = self.parts(lane).into_iter().zip(self.field_widths(ty));
            fields.extend(
                words.map(|(word, bits)| self.b.cast(CastOp::Trunc, word, Type::int(bits))),
            );
        }
        Ok(fields)
    }

    /// The scalar or vector of numbers whose bits are the lowest of `fields`.
    pub(super) fn join_fields(&mut self, ty: Type, fields: &[Value]) -> Result<Value> {
        self.check_growth(u64::from(ty.lanes()) * self.rules.word_count(ty) as u64)?;
        let widths = std::iter::repeat_n(self.field_widths(ty), ty.lanes() as usize).flatten();
        let fields = self.repack(fields, widths);
        let count = self.rules.word_count(ty);
        let join = |fields: &[Value]| {
            let int = if let &[only] = fields {
                only
            } else {
                let words: Values = fields
                    .iter()
                    .map(|&field| self.b.cast(CastOp::ZExt, field, self.rules.word))
                    .collect();
                self.compose(Type::int(bit_width(ty)), &words)
            };
            self.b.bitcast(int, ty.scalar())
        };
        let lanes: Values = fields.chunks(count).map(join).collect();
        Ok(self.join_lanes(ty, &lanes))
    }

    /// The same bits in fields of other widths, and zeros after them.
    pub(super) fn repack(
        &mut self,
        mut fields: &[Value],
        widths: impl Iterator<Item = u32>,
    ) -> Values {
        // How many bits of the first field are used up.
        let mut taken = 0;
        let next_field = |width: u32| {
            let ty = Type::int(width);
            let mut filled = 0;
            let mut result = None;
            while filled < width
                && let Some(&field) = fields.first()
            {
                // Put what is left of this field above the bits that are filled.
                let low = self.shift(BinaryOp::LShr, field, taken);
                let resized = self.b.zext_or_trunc(low, ty);
                let placed = self.shift(BinaryOp::Shl, resized, filled);
                result = Some(result.map_or(placed, |lower| self.b.or(lower, placed)));

                // Move on by as many bits as fitted.
                let field_width = bit_width(self.b.ty(field));
                let moved = (field_width - taken).min(width - filled);
                taken += moved;
                filled += moved;
                if taken == field_width {
                    fields = &fields[1..];
                    taken = 0;
                }
            }
            result.unwrap_or_else(|| self.b.zero(ty))
        };
        widths.map(next_field).collect()
    }

    fn shift(&mut self, op: BinaryOp, value: Value, count: u32) -> Value {
        if count == 0 { value } else { self.b.binary_with(op, value, count.into()) }
    }
}
