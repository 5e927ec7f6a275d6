//! The frame of a recursive function: where to return to, its local variables, and the values that
//! live across a call.

use hashbrown::HashMap;
use spirv_llc_ir::{
    Align, Block, Body, Builder, CastOp, Cfg, Intrinsic, Op, SecondaryMap, Type, Types, Value,
};

use super::{Shared, is_opaque};

/// The most edges that the searches for live values follow. After that, every value that leaves its
/// block is kept.
const MAX_STEPS: usize = 1 << 24;

/// A frame starts with the address of the caller's frame, and then the return number.
pub(super) struct Frames<'a> {
    types: &'a Types,
    shared: Shared,
    pointer: Type,
}

/// Where in a frame each `alloca`, and each value that must be kept, lies.
struct Layout {
    offsets: HashMap<Value, u64>,
    size: u64,
    align: Align,
}

impl<'a> Frames<'a> {
    pub(super) fn new(types: &'a Types, shared: Shared) -> Self {
        Self { types, shared, pointer: Type::pointer(types.data_layout.alloca_space) }
    }

    fn load(&self, b: &mut Builder<'_>, ty: Type, place: Value) -> Value {
        b.load(ty, place, self.types.align(ty))
    }

    fn copy(&self, b: &mut Builder<'_>, ty: Type, to: Value, from: Value) {
        let value = self.load(b, ty, from);
        b.store(value, to, self.types.align(ty));
    }

    /// The address of what lies at `offset` in the current frame.
    fn place(&self, b: &mut Builder<'_>, offset: u64) -> Value {
        let frame = self.load(b, self.pointer, self.shared.frame);
        b.byte_offset(frame, offset)
    }

    fn enter(&self, b: &mut Builder<'_>, layout: &Layout) {
        let one = b.i32(1);
        let frame = b.inst(
            Op::Alloca(self.types.array(Type::I8, layout.size), layout.align),
            self.pointer,
            &[one],
        );
        self.copy(b, self.pointer, frame, self.shared.frame);
        let number = b.byte_offset(frame, self.types.size(self.pointer));
        self.copy(b, Type::I32, number, self.shared.number);
        b.store(frame, self.shared.frame, self.types.align(self.pointer));
    }

    /// Frees the current frame, and leaves its return number in the shared variable.
    pub(super) fn leave(&self, b: &mut Builder<'_>) {
        let frame = self.place(b, 0);
        let number = b.byte_offset(frame, self.types.size(self.pointer));
        self.copy(b, Type::I32, self.shared.number, number);
        self.copy(b, self.pointer, self.shared.frame, frame);
        // The software stack can go back to any of its addresses, so the frame need not hold a
        // saved one.
        b.inst(Op::Intrinsic(Intrinsic::StackRestore), Type::VOID, &[frame]);
    }

    /// Gives a body its frame. Calls come back at `backs`. The error is a type that no frame can
    /// hold.
    pub(super) fn fill(&self, body: &mut Body, backs: &[Block]) -> Result<(), Type> {
        let mut homes = SecondaryMap::<Value, Option<Block>>::new();
        for &block in &body.order {
            body.blocks[block].iter().for_each(|&inst| homes[inst] = Some(block));
        }
        let layout = self.lay_out(body, &live_across_calls(body, &homes, backs))?;

        // A phi's operand is used at the end of the block that it comes from.
        for block in body.order.clone() {
            for phi in body.phis(block).to_vec() {
                for (at, (value, from)) in
                    body.dfg.incoming(phi).collect::<Vec<_>>().into_iter().enumerate()
                {
                    let fetch = |b: &mut Builder<'_>| self.fetch(b, &layout, value, homes[value]);
                    body.dfg.operands_mut(phi)[at] = body.build_at_end(self.types, from, fetch);
                }
            }
        }
        for block in body.order.clone() {
            let phi_count = body.phis(block).len();
            let rest = body.blocks[block].split_off(phi_count);
            let phis = body.blocks[block].clone();
            let b = &mut Builder::new(body, self.types, block);
            phis.into_iter().for_each(|phi| self.keep(b, &layout, phi));
            for inst in rest {
                if b.body.dfg.is_fixed_alloca(inst) {
                    continue;
                }
                for (at, operand) in b.operands(inst).into_iter().enumerate() {
                    b.body.dfg.operands_mut(inst)[at] =
                        self.fetch(b, &layout, operand, homes[operand]);
                }
                b.place(inst);
                self.keep(b, &layout, inst);
            }
        }
        body.build_at_entry(self.types, |b| self.enter(b, &layout));
        Ok(())
    }

    fn lay_out(&self, body: &Body, is_kept: &SecondaryMap<Value, bool>) -> Result<Layout, Type> {
        let mut members = Vec::new();
        for inst in body.insts() {
            let ty = body.dfg.ty(inst);
            match body.dfg[inst].op {
                Op::Alloca(ty, align) if body.dfg.is_fixed_alloca(inst) => {
                    members.push((inst, ty, align))
                }
                _ if is_kept[inst] => members.push((inst, ty, self.types.align(ty))),
                _ => {}
            }
        }
        // In this order there is the least padding.
        members.sort_by_key(|&(_, _, align)| align);

        let header_size = self.types.size(self.pointer) + self.types.size(Type::I32);
        let mut layout = Layout {
            offsets: HashMap::new(),
            size: header_size,
            align: self.types.align(self.pointer),
        };
        for (member, ty, align) in members {
            if is_opaque(self.types, ty) {
                return Err(ty);
            }
            let offset = align.round_up(layout.size);
            layout.offsets.insert(member, offset);
            layout.size = offset.saturating_add(self.types.size(ty));
            layout.align = layout.align.max(align);
        }
        Ok(layout)
    }

    /// Stores a value that has just been computed, if it is one to keep.
    fn keep(&self, b: &mut Builder<'_>, layout: &Layout, value: Value) {
        if let Some(&offset) = layout.offsets.get(&value) {
            let place = self.place(b, offset);
            b.store(value, place, self.types.align(b.ty(value)));
        }
    }

    /// What stands for a use of `value`, which is defined in `home`, at the builder's place.
    fn fetch(
        &self,
        b: &mut Builder<'_>,
        layout: &Layout,
        value: Value,
        home: Option<Block>,
    ) -> Value {
        let Some(&offset) = layout.offsets.get(&value) else { return value };
        if b.body.dfg.is_fixed_alloca(value) {
            let place = self.place(b, offset);
            b.cast(CastOp::AddrSpaceCast, place, b.ty(value))
        } else if home == Some(b.block()) {
            value
        } else {
            let place = self.place(b, offset);
            self.load(b, b.ty(value), place)
        }
    }
}

/// The values with a use that some path reaches from one of `backs`, without passing their
/// definitions.
fn live_across_calls(
    body: &Body,
    homes: &SecondaryMap<Value, Option<Block>>,
    backs: &[Block],
) -> SecondaryMap<Value, bool> {
    let mut uses = Vec::<(Value, Block)>::new();
    for &block in &body.order {
        for &inst in &body.blocks[block] {
            match body.dfg[inst].op {
                Op::Phi(_) => uses.extend(body.dfg.incoming(inst)),
                _ => uses.extend(body.dfg.operands(inst).iter().map(|&operand| (operand, block))),
            }
        }
    }
    uses.retain(|&(value, block)| {
        homes[value].is_some_and(|home| home != block) && !body.dfg.is_fixed_alloca(value)
    });
    // With a value's uses side by side, one mark for each block can serve all its searches.
    uses.sort_unstable();

    let cfg = Cfg::new(body);
    let mut is_back = SecondaryMap::<Block, bool>::new();
    backs.iter().for_each(|&back| is_back[back] = true);
    let mut searched_for = SecondaryMap::<Block, Option<Value>>::new();
    let mut is_live = SecondaryMap::<Value, bool>::new();
    let mut steps = 0;
    for (value, used_in) in uses {
        let mut pending = vec![used_in];
        while let Some(block) = pending.pop().filter(|_| !is_live[value]) {
            if homes[value] == Some(block) || searched_for[block].replace(value) == Some(value) {
                continue;
            }
            steps += cfg.predecessors(block).len();
            is_live[value] = is_back[block] || steps > MAX_STEPS;
            pending.extend(cfg.predecessors(block));
        }
    }
    is_live
}
