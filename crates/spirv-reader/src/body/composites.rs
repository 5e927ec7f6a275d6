//! Vectors, arrays and structs as values.

use spirv_llc_ir::{Op, Type, UNDEFINED_LANE, Value};
use spirv_llc_mc_desc::Opcode;

use super::Decoder;
use super::operands::Values;
use crate::Result;

impl Decoder<'_> {
    pub(super) fn composite(&mut self) -> Result<Value> {
        let (inst, ty) = (self.inst, self.result);
        match inst.opcode {
            Opcode::CompositeExtract => {
                let [whole] = self.operands()?;
                let (path, lane) = self.split_path(whole, inst.rest(1))?;
                let part = self.extract(whole, path)?;
                Ok(lane.map_or(part, |lane| self.b().extract_lane(part, lane)))
            }
            Opcode::CompositeInsert => {
                let [mut part, whole] = self.operands()?;
                let (path, lane) = self.split_path(whole, inst.rest(2))?;
                if let Some(lane) = lane {
                    let vector = self.extract(whole, path)?;
                    part = self.b().insert_lane(vector, part, lane);
                }
                if path.is_empty() {
                    return Ok(part);
                }
                let path = self.body.dfg.index_list(path.iter().copied());
                Ok(self.b().inst(Op::InsertValue(path), ty, &[whole, part]))
            }
            Opcode::VectorExtractDynamic => {
                let operands = self.operands::<2>()?;
                Ok(self.b().inst(Op::ExtractElement, ty, &operands))
            }
            Opcode::VectorInsertDynamic => {
                let operands = self.operands::<3>()?;
                Ok(self.b().inst(Op::InsertElement, ty, &operands))
            }
            Opcode::VectorShuffle => self.shuffle(),
            Opcode::CompositeConstructReplicateEXT => {
                let [member] = self.operands()?;
                let count = self.types().member_count(ty).ok_or_else(|| inst.misfit())?;
                self.spend(count)?;
                self.construct(&vec![member; count as usize])
            }
            _ => {
                let members = self.values(&self.cx.index.members(inst))?;
                self.construct(&members)
            }
        }
    }

    /// Splits indices into those that go through aggregates, and a last one into a vector.
    fn split_path<'p>(&self, whole: Value, indices: &'p [u32]) -> Result<(&'p [u32], Option<u32>)> {
        let Some((&last, path)) = indices.split_last() else { return Ok((indices, None)) };
        match self.types().member_at(self.ty(whole), path) {
            Some(ty) if ty.is_vector() => Ok((path, Some(last))),
            Some(_) => Ok((indices, None)),
            None => Err(self.inst.misfit()),
        }
    }

    fn extract(&mut self, whole: Value, path: &[u32]) -> Result<Value> {
        if path.is_empty() {
            return Ok(whole);
        }
        let ty = self.types().member_at(self.ty(whole), path).ok_or_else(|| self.inst.misfit())?;
        let path = self.body.dfg.index_list(path.iter().copied());
        Ok(self.b().inst(Op::ExtractValue(path), ty, &[whole]))
    }

    fn construct(&mut self, members: &[Value]) -> Result<Value> {
        let ty = self.result;
        if !ty.is_vector() {
            self.inst.ensure(self.types().member_count(ty) == Some(members.len() as u64))?;
            return Ok(self.b().aggregate(ty, members));
        }
        // A vector may be made of shorter ones.
        let count: u64 = members.iter().map(|&member| u64::from(self.ty(member).lanes())).sum();
        let are_lanes = members.iter().all(|&member| self.ty(member).scalar() == ty.scalar());
        self.inst.ensure(are_lanes && count == ty.lanes().into())?;
        self.spend(count)?;
        let mut b = self.b();
        let mut lanes = Values::new();
        for &member in members {
            match b.ty(member) {
                part if part.is_vector() => {
                    lanes.extend((0..part.lanes()).map(|lane| b.extract_lane(member, lane)))
                }
                _ => lanes.push(member),
            }
        }
        Ok(b.vector(&lanes))
    }

    /// Unlike LLVM's, `OpVectorShuffle` takes two vectors of any lengths.
    fn shuffle(&mut self) -> Result<Value> {
        let vectors = self.operands::<2>()?;
        let picks = self.inst.rest(2);
        let [first, second] = vectors.map(|vector| self.ty(vector));
        let (own, width) = (first.lanes(), first.lanes().max(second.lanes()));
        let is_lane = |&pick: &u32| pick == UNDEFINED_LANE || pick < own + second.lanes();
        self.inst.ensure(first.is_vector() && second.is_vector() && picks.iter().all(is_lane))?;
        self.inst.ensure(picks.len() == self.result.lanes() as usize)?;
        if own != second.lanes() {
            self.spend(width.into())?;
        }

        let mut b = self.b();
        let [first, second] = vectors.map(|vector| match b.ty(vector).lanes() {
            lanes if lanes == width => vector,
            lanes => {
                let padded = (0..width).map(|at| if at < lanes { at } else { UNDEFINED_LANE });
                b.shuffle(vector, vector, padded)
            }
        });
        let moved = |&pick: &u32| match pick {
            _ if pick < own || pick == UNDEFINED_LANE => pick,
            _ => pick - own + width,
        };
        Ok(b.shuffle(first, second, picks.iter().map(moved)))
    }

    /// A scalar in every lane of a vector as long as `shape`, or a vector as it is.
    pub(crate) fn splat(&mut self, value: Value, shape: Type) -> Result<Value> {
        self.inst.ensure(self.ty(value).scalar().is_scalar())?;
        self.spend(shape.lanes().into())?;
        Ok(self.b().splat(value, shape))
    }
}
