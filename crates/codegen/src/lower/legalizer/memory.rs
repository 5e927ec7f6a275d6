//! Loads, stores and addresses. An access touches exactly the bytes that the data layout gives its
//! type.
//!
//! Logical addressing leaves its accesses legal. Those of the local variables that are added later
//! move a whole memory type.

use spirv_llc_ir::{Access, Align, Edit, Op, Type, Value};

use super::parts::bit_width;
use super::{Legalizer, Values};
use crate::support::error::Result;
use crate::target::rules::Action;

/// The offsets and types of the fewest integers that cover `size` bytes.
fn units(size: u64) -> impl Iterator<Item = (u64, Type)> {
    let unit = move |offset: u64| {
        (offset < size)
            .then(|| (offset, 1u64 << (size - offset).min(size_of::<u64>() as u64).ilog2()))
    };
    std::iter::successors(unit(0), move |(offset, bytes)| unit(offset + bytes))
        .map(|(offset, bytes)| (offset, Type::int(8 * bytes as u32)))
}

impl Legalizer<'_, '_> {
    /// Whether each piece of a split vector starts at a byte.
    fn has_byte_pieces(&self, ty: Type) -> bool {
        self.is_split(ty) && self.cx.types.bits(ty.scalar()).is_multiple_of(8)
    }

    /// Repeats a load, or a store of `value`, `offset` bytes further on.
    fn access_at(
        &mut self,
        inst: Value,
        access: Access,
        offset: u64,
        ty: Type,
        value: Option<Value>,
    ) -> Value {
        let base = self.b.body.dfg.operands(inst)[usize::from(value.is_some())];
        let pointer = self.b.byte_offset(base, offset);
        let access = Access { align: access.align.at_offset(offset), ..access };
        let op = if value.is_some() { Op::Store(access) } else { Op::Load(access) };
        let repeated = match value {
            Some(value) => self.repeat(inst, Type::VOID, &[value, pointer]),
            None => self.repeat(inst, ty, &[pointer]),
        };
        self.b.body.dfg[repeated].op = op;
        repeated
    }

    /// Fails unless a load or a store goes to a whole `alloca`, whose type changes with it.
    fn check_local(&self, inst: Value) -> Result<()> {
        let dfg = &self.b.body.dfg;
        match dfg.operands(inst).last() {
            Some(&pointer) if dfg.is_fixed_alloca(pointer) => Ok(()),
            _ => Err(self.unsupported_operand(inst)),
        }
    }

    pub(super) fn load(&mut self, inst: Value, access: Access) -> Result<Value> {
        let ty = self.b.ty(inst);
        let types = self.cx.types;
        if self.rules.is_empty(ty) {
            return Ok(self.b.undef(ty));
        }
        if !self.rules.has_physical_memory {
            self.check_local(inst)?;
            let stored = self.access_at(inst, access, 0, self.rules.memory_type(ty), None);
            return self.out_of_memory_form(ty, stored);
        }
        if let Action::Soften(part) | Action::Relayout(part) = self.rules.action(ty) {
            let held = self.access_at(inst, access, 0, part, None);
            return Ok(self.hold(ty, held));
        }
        if self.has_byte_pieces(ty) {
            let stride = types.store_size(ty.scalar());
            return Ok(self.build_pieces(ty, |this, piece| {
                this.access_at(inst, access, u64::from(piece.start) * stride, piece.ty, None)
            }));
        }

        // Anything else is read as the integers that cover its bytes.
        let load = |(offset, unit)| self.access_at(inst, access, offset, unit, None);
        let fields: Values = units(types.store_size(ty)).map(load).collect();
        self.join_fields(ty, &fields)
    }

    pub(super) fn store(&mut self, inst: Value, access: Access) -> Result<Edit> {
        let [value] = self.b.args(inst);
        let types = self.cx.types;
        let ty = self.b.ty(value);
        let stores: Vec<(u64, Value)> = if self.rules.is_empty(ty) {
            Vec::new()
        } else if !self.rules.has_physical_memory {
            self.check_local(inst)?;
            vec![(0, self.in_memory_form(value)?)]
        } else if let Action::Soften(_) | Action::Relayout(_) = self.rules.action(ty) {
            vec![(0, self.held(value))]
        } else if self.has_byte_pieces(ty) {
            let stride = types.store_size(ty.scalar());
            self.rules
                .pieces(ty)
                .map(|piece| (u64::from(piece.start) * stride, self.piece(value, piece)))
                .collect()
        } else {
            let fields = self.fields(value)?;
            let size = types.store_size(ty);
            let repacked = self.repack(&fields, units(size).map(|(_, unit)| bit_width(unit)));
            units(size).map(|(offset, _)| offset).zip(repacked).collect()
        };
        for (offset, value) in stores {
            self.access_at(inst, access, offset, Type::VOID, Some(value));
        }
        Ok(Edit::Remove)
    }

    pub(super) fn alloca(&mut self, inst: Value, ty: Type, align: Align) -> Result<Edit> {
        self.check_supported(ty)?;
        self.b.body.dfg[inst].op = Op::Alloca(self.rules.memory_type(ty), align);
        Ok(Edit::Keep)
    }

    pub(super) fn copy_memory(&mut self, inst: Value) -> Edit {
        let [_, _, length] = self.b.args(inst);
        self.b.body.dfg.operands_mut(inst)[2] = self.core_int(length);
        Edit::Keep
    }

    /// A scalar `getelementptr`. Over an illegal type it becomes a step for each variable index,
    /// and a byte offset.
    pub(super) fn gep(&mut self, inst: Value, source: Type) -> Result<Value> {
        self.check_supported(source)?;
        let types = self.cx.types;
        let ty = self.b.ty(inst);
        let mut operands = self.b.operands(inst);
        let offset_type = self.rules.widened(self.rules.word_bits().min(types.bits(ty) as u32));
        let core_index = |this: &mut Self, index| {
            if this.rules.is_core_int(this.b.ty(index)) {
                index
            } else {
                this.resize(index, offset_type, true)
            }
        };
        if self.rules.memory_type(source) == source {
            operands[1..].iter_mut().for_each(|index| *index = core_index(self, *index));
            return Ok(self.repeat(inst, ty, &operands));
        }
        // The steps are in another order than the indices, so they may not stay in bounds.
        let mut pointer = operands[0];
        let offset = self.b.body.dfg.gep_offset(types, inst);
        for (index, stride) in offset.scaled.into_iter().filter(|&(_, stride)| stride > 0) {
            let index = core_index(self, index);
            pointer = self.b.gep(types.array(Type::I8, stride), pointer, &[index]);
        }
        Ok(self.b.byte_offset(pointer, offset.constant.cast_unsigned()))
    }
}
