//! Values in their memory types: how an illegal aggregate holds its members, and how arguments
//! travel.

use spirv_llc_ir::{IndexList, Op, Type, Value};

use super::parts::bit_width;
use super::{Legalizer, Values};
use crate::support::error::Result;

impl Legalizer<'_, '_> {
    /// `value` as a value of its memory type.
    pub(super) fn in_memory_form(&mut self, value: Value) -> Result<Value> {
        let types = self.cx.types;
        let ty = self.b.ty(value);
        let memory = self.rules.memory_type(ty);
        if memory == ty || types.is_aggregate(ty) {
            return Ok(self.held(value));
        }
        if self.b.body.dfg[value].op.is_constant() {
            return Ok(self.constant_in_memory(value));
        }
        let members = if self.rules.is_stored_by_lanes(ty) {
            let lanes: Values = (0..ty.lanes()).map(|lane| self.lane(value, lane)).collect();
            self.settle()?;
            lanes.into_iter().map(|lane| self.in_memory_form(lane)).collect::<Result<_>>()?
        } else {
            let (unit, count) = types.as_array(memory).unwrap_or((memory, 1));
            let fields = self.fields(value)?;
            self.repack(&fields, std::iter::repeat_n(bit_width(unit), count as usize))
        };
        Ok(if self.b.ty(members[0]) == memory {
            members[0]
        } else {
            self.b.aggregate(memory, &members)
        })
    }

    /// The value of type `ty` that `stored`, of its memory type, stands for.
    pub(super) fn out_of_memory_form(&mut self, ty: Type, stored: Value) -> Result<Value> {
        let types = self.cx.types;
        let memory = self.b.ty(stored);
        if memory == ty || types.is_aggregate(ty) {
            return Ok(self.hold(ty, stored));
        }
        let is_by_lanes = self.rules.is_stored_by_lanes(ty);
        let members: Values = match types.as_array(memory) {
            Some((unit, _)) if !is_by_lanes || memory != self.rules.memory_type(ty.scalar()) => {
                let used = if is_by_lanes {
                    ty.lanes()
                } else {
                    types.bits(ty).div_ceil(types.bits(unit)) as u32
                };
                (0..used).map(|index| self.b.extract_member(stored, index)).collect()
            }
            _ => [stored].into_iter().collect(),
        };
        if !is_by_lanes {
            return self.join_fields(ty, &members);
        }
        let lanes = members.into_iter().map(|member| self.out_of_memory_form(ty.scalar(), member));
        let lanes: Values = lanes.collect::<Result<_>>()?;
        Ok(self.join_lanes(ty, &lanes))
    }

    /// The path to a member in an aggregate's memory type.
    fn memory_path(&mut self, mut aggregate: Type, path: IndexList) -> IndexList {
        let moved = |&index: &u32| {
            let moved = self.rules.member_index(aggregate, index);
            aggregate = self.cx.types.member(aggregate, index.into()).unwrap_or(aggregate);
            moved
        };
        let path: Vec<u32> = self.b.body.dfg[path].iter().map(moved).collect();
        self.b.body.dfg.index_list(path)
    }

    pub(super) fn extract_value(&mut self, inst: Value, path: IndexList) -> Result<Value> {
        let [aggregate] = self.b.args(inst);
        let ty = self.b.ty(inst);
        if self.rules.is_empty(ty) || self.rules.is_empty(self.b.ty(aggregate)) {
            return Ok(self.b.undef(ty));
        }
        let held = self.held(aggregate);
        let path = self.memory_path(self.b.ty(aggregate), path);
        let stored = self.b.inst(Op::ExtractValue(path), self.rules.memory_type(ty), &[held]);
        self.out_of_memory_form(ty, stored)
    }

    pub(super) fn insert_value(&mut self, inst: Value, path: IndexList) -> Result<Value> {
        let [aggregate, member] = self.b.args(inst);
        let ty = self.b.ty(inst);
        if self.rules.is_empty(self.b.ty(member)) {
            return Ok(aggregate);
        }
        let held = self.held(aggregate);
        let stored = self.in_memory_form(member)?;
        let path = self.memory_path(ty, path);
        let changed = self.b.inst(Op::InsertValue(path), self.b.ty(held), &[held, stored]);
        Ok(self.hold(ty, changed))
    }
}
