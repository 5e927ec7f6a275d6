//! Masked loads and stores, as one guarded access for each lane.

use spirv_llc_ir::{Align, BinaryOp, CastOp, Edit, FlowBuilder, MaskedOp, Op, Type, Value};

use super::expander::{Expander, lane_bits};

impl Expander<'_, '_> {
    pub(super) fn masked(&mut self, op: MaskedOp, align: Align, args: &[Value]) -> Edit {
        let is_load = matches!(op, MaskedOp::Load | MaskedOp::Gather | MaskedOp::ExpandLoad);
        let [data, pointer, mask] =
            if is_load { [args[2], args[0], args[1]] } else { [args[0], args[1], args[2]] };
        let ty = self.ty(data);
        let bits = self.types.bits(ty.scalar());
        let is_scattered = self.ty(pointer).is_vector();
        let shares_bytes =
            !bits.is_multiple_of(8) && matches!(op, MaskedOp::Load | MaskedOp::Store);
        let is_packed = matches!(op, MaskedOp::ExpandLoad | MaskedOp::CompressStore);
        let index_type = self.address_type(pointer);
        let mut used = self.zero(index_type);
        let mut loaded = Vec::new();
        for lane in 0..ty.lanes() {
            let is_on = self.lane(mask, lane);
            let element = self.lane(data, lane);
            loaded.extend(self.when(is_on, is_load.then_some(element), |e| {
                if shares_bytes {
                    return e.access_bits(is_load, element, pointer, align, u64::from(lane) * bits);
                }
                let (address, align) = if is_scattered {
                    (e.lane_address(pointer, lane), align)
                } else if is_packed {
                    (
                        e.gep(ty.scalar(), pointer, &[used]),
                        align.at_offset(e.types.size(ty.scalar())),
                    )
                } else {
                    let offset = u64::from(lane) * bits / 8;
                    (e.byte_offset(pointer, offset), align.at_offset(offset))
                };
                if is_load {
                    return Some(e.load(ty.scalar(), address, align));
                }
                e.store(element, address, align);
                None
            }));
            if is_packed && lane + 1 < ty.lanes() {
                let step = self.cast(CastOp::ZExt, is_on, index_type);
                used = self.add(used, step);
            }
        }
        if is_load { Edit::Replace(self.vector(&loaded)) } else { Edit::Remove }
    }

    /// One of a vector of pointers. Vulkan must see which object it points into, so there it is
    /// computed alone.
    pub(super) fn lane_address(&mut self, pointers: Value, lane: u32) -> Value {
        let (Op::Gep(source), true) = (self.body.dfg[pointers].op, self.precedes_addressing) else {
            return self.traced_lane(pointers, lane);
        };
        let operands = self.operands(pointers).into_iter();
        let scalars: Vec<Value> = operands.map(|operand| self.traced_lane(operand, lane)).collect();
        self.gep(source, scalars[0], &scalars[1..])
    }

    /// One lane of a vector. Before logical addressing, it is the scalar that was put there.
    fn traced_lane(&mut self, mut vector: Value, mut lane: u32) -> Value {
        // No more steps than building a vector takes, so that a long chain costs nothing.
        let steps = if self.precedes_addressing { 2 * self.ty(vector).lanes() } else { 0 };
        for _ in 0..steps {
            let dfg = &self.body.dfg;
            vector = dfg.resolve(vector);
            match (dfg[vector].op, dfg.operands(vector)) {
                (Op::InsertElement, &[rest, element, at]) if let Some(at) = dfg.as_unsigned(at) => {
                    if at == lane.into() {
                        return dfg.resolve(element);
                    }
                    vector = rest;
                }
                (Op::Shuffle(mask), &[first, _])
                    if dfg[mask][lane as usize] < dfg.ty(first).lanes() =>
                {
                    (vector, lane) = (first, dfg[mask][lane as usize]);
                }
                _ => break,
            }
        }
        self.lane(vector, lane)
    }

    /// Loads or stores an integer like `element` that starts at any bit, through the bytes that
    /// hold it.
    fn access_bits(
        &mut self,
        is_load: bool,
        element: Value,
        pointer: Value,
        align: Align,
        start: u64,
    ) -> Option<Value> {
        let ty = self.ty(element);
        let shift = (start % 8) as u32;
        let bytes_type = Type::int((shift + lane_bits(ty)).next_multiple_of(8));
        let address = self.byte_offset(pointer, start / 8);
        let align = align.at_offset(start / 8);
        let bytes = self.load(bytes_type, address, align);
        let lowered = self.shifted(BinaryOp::LShr, bytes, shift);
        let old = self.zext_or_trunc(lowered, ty);
        if is_load {
            return Some(old);
        }
        let changes = self.xor(old, element);
        let changes = self.zext_or_trunc(changes, bytes_type);
        let changes = self.shifted(BinaryOp::Shl, changes, shift);
        let changed = self.xor(bytes, changes);
        self.store(changed, address, align);
        None
    }

    /// `llvm.ptrmask`, as an offset so that the pointer keeps its origin.
    pub(super) fn mask_pointer(&mut self, pointer: Value, mask: Value) -> Value {
        let address_type = self.address_type(pointer);
        self.per_lane([pointer, mask], |e, [pointer, mask]| {
            let address = e.cast(CastOp::PtrToInt, pointer, address_type);
            let mask = e.zext_or_trunc(mask, address_type);
            let masked = e.and(address, mask);
            let offset = e.binary(BinaryOp::Sub, masked, address);
            e.gep(Type::I8, pointer, &[offset])
        })
    }
}
