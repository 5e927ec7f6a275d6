//! Constants of illegal types, as constants of legal ones.

use hashbrown::HashMap;
use num_bigint::BigUint;
use spirv_llc_ir::{Dfg, Op, Type, Types, Value};

use super::Values;
use crate::target::rules::{Piece, Rules};

fn member(dfg: &mut Dfg, types: &Types, constant: Value, index: u64) -> Value {
    let member = dfg
        .constant_member(types, constant, index)
        .expect("the caller checked that it is a constant");
    dfg.resolve(member)
}

/// A scalar or vector constant with the same bits in each lane, in a type at least as wide. `undef`
/// becomes zero.
pub(super) fn retype(dfg: &mut Dfg, types: &Types, constant: Value, ty: Type) -> Value {
    if !matches!(dfg[constant].op, Op::Aggregate | Op::Data(_)) {
        let bits = dfg.as_big(constant).unwrap_or_default();
        return dfg.big_constant(ty, &bits);
    }
    let retype_lane = |index| {
        let lane = member(dfg, types, constant, index);
        retype(dfg, types, lane, ty.scalar())
    };
    let lanes: Values = (0..ty.lanes().into()).map(retype_lane).collect();
    dfg.aggregate(ty, &lanes)
}

/// Some lanes of a constant vector.
pub(super) fn slice(dfg: &mut Dfg, types: &Types, constant: Value, piece: Piece) -> Value {
    match dfg[constant].op {
        _ if !piece.ty.is_vector() => member(dfg, types, constant, piece.start.into()),
        Op::Aggregate | Op::Data(_) => {
            let lanes: Values =
                piece.lanes().map(|lane| member(dfg, types, constant, lane.into())).collect();
            dfg.aggregate(piece.ty, &lanes)
        }
        same_in_each_lane => dfg.leaf(same_in_each_lane, piece.ty),
    }
}

/// Turns constants into constants of their memory types, keeping shared parts shared. Any
/// expression in them must be of a type that is its own memory type.
pub(super) struct MemoryForms<'a> {
    rules: Rules<'a>,
    known: HashMap<Value, Value>,
}

impl<'a> MemoryForms<'a> {
    pub(super) fn new(rules: Rules<'a>) -> Self {
        Self { rules, known: HashMap::new() }
    }

    pub(super) fn of(&mut self, dfg: &mut Dfg, constant: Value) -> Value {
        let node = dfg[constant];
        let memory = self.rules.memory_type(dfg.ty(constant));
        if memory == node.ty {
            return constant;
        }
        if let Some(&known) = self.known.get(&constant) {
            return known;
        }
        let form = match node.op {
            Op::Undef => dfg.undef(memory),
            Op::Null | Op::Int(0) | Op::Float(0) => dfg.zero(memory),
            _ if self.rules.is_empty(node.ty) => dfg.zero(memory),
            // A table of `bfloat` becomes one of `i16`, without a node for each element.
            Op::Data(_) if self.has_same_packing(node.ty, memory) => dfg.leaf(node.op, memory),
            _ if self.rules.types.is_aggregate(node.ty)
                || self.rules.is_stored_by_lanes(node.ty) =>
            {
                self.by_members(dfg, constant, memory)
            }
            _ => self.by_bits(dfg, constant, memory),
        };
        self.known.insert(constant, form);
        form
    }

    /// Whether both types are arrays of numbers of one width.
    fn has_same_packing(&self, ty: Type, memory: Type) -> bool {
        let element_bits =
            |ty| self.rules.types.as_array(ty).and_then(|(element, _)| element.scalar_bits());
        element_bits(ty).is_some() && element_bits(ty) == element_bits(memory)
    }

    fn by_members(&mut self, dfg: &mut Dfg, constant: Value, memory: Type) -> Value {
        let types = self.rules.types;
        let ty = dfg.ty(constant);
        if ty.is_vector() && memory == self.rules.memory_type(ty.scalar()) {
            let only = member(dfg, types, constant, 0);
            return self.of(dfg, only);
        }
        let mut members = vec![None; types.member_count(memory).unwrap_or(0) as usize];
        for index in 0..types.member_count(ty).unwrap_or(0) {
            let member = member(dfg, types, constant, index);
            if !self.rules.is_empty(dfg.ty(member)) {
                members[self.rules.member_index(ty, index as u32) as usize] =
                    Some(self.of(dfg, member));
            }
        }
        let or_padding = |(index, member): (u64, Option<Value>)| {
            member.unwrap_or_else(|| dfg.zero(types.member(memory, index).unwrap_or(memory)))
        };
        let members: Vec<Value> = (0..).zip(members).map(or_padding).collect();
        dfg.aggregate(memory, &members)
    }

    fn by_bits(&mut self, dfg: &mut Dfg, constant: Value, memory: Type) -> Value {
        let types = self.rules.types;
        let mut bytes = dfg.packed_bytes(types, constant).unwrap_or_default();
        // A constant's bytes are packed, even where the layout pads each element.
        let packed_size = |(element, count)| types.bits(element) / 8 * count;
        bytes.resize(types.as_array(memory).map_or(types.size(memory), packed_size) as usize, 0);
        if memory.is_int() {
            return dfg.big_constant(memory, &BigUint::from_bytes_le(&bytes));
        }
        let bytes = dfg.byte_list(bytes);
        dfg.leaf(Op::Data(bytes), memory)
    }
}
