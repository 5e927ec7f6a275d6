//! The values that the instruction being checked is known to be able to use. With them, most
//! instructions pass at a glance.

use cranelift_entity::EntityRef;

use crate::{Dfg, Intrinsic, Node, Op, Type, Value};

/// Counts the blocks as they are checked, from 1.
type Turn = u32;

#[derive(Clone, Copy)]
struct Entry {
    /// The value is usable until this block has been checked.
    last_turn: Turn,
    ty: Type,
}

/// A value that is not here may still be usable: the dominator tree decides.
pub(super) struct Usable {
    entries: Vec<Entry>,
    turn: Turn,
}

impl Usable {
    pub(super) fn new(dfg: &Dfg) -> Self {
        Self { entries: vec![Entry { last_turn: 0, ty: Type::VOID }; dfg.len()], turn: 1 }
    }

    /// Forgets what held only in the block that was being checked.
    pub(super) fn end_block(&mut self) {
        self.turn += 1;
    }

    /// Adds a parameter, or a constant that is checked.
    pub(super) fn add_for_good(&mut self, value: Value, ty: Type) {
        self.entries[value.index()] = Entry { last_turn: Turn::MAX, ty };
    }

    /// Adds, for the rest of the block, an instruction that dominates it.
    #[inline(always)]
    pub(super) fn add(&mut self, inst: Value, ty: Type) {
        self.entries[inst.index()] = Entry { last_turn: self.turn, ty };
    }

    /// The type of a value, if it is known to be usable.
    #[inline(always)]
    pub(super) fn type_of(&self, value: Value) -> Option<Type> {
        let entry = self.entries.get(value.index())?;
        (entry.last_turn >= self.turn).then_some(entry.ty)
    }

    /// Adds instructions until one needs a closer look, and gives how many passed.
    #[inline(never)]
    pub(super) fn add_plainly_sound(&mut self, dfg: &Dfg, insts: &[Value]) -> usize {
        let passes = |&&inst: &&Value| {
            let node = &dfg[inst];
            let is_sound = self.is_plainly_sound(node, dfg.operands_of(node)) == Some(true);
            if is_sound {
                self.add(inst, node.ty);
            }
            is_sound
        };
        insts.iter().take_while(passes).count()
    }

    /// Knows only the commonest forms of the commonest operations, and passes none that the full
    /// rules refuse. `None` if an operand is not known.
    #[inline(always)]
    fn is_plainly_sound(&self, node: &Node, operands: &[Value]) -> Option<bool> {
        let ty = |value| self.type_of(value);
        let is_number_or_pointer = |ty: Type| ty.scalar().is_scalar();
        Some(match (node.op, operands) {
            (Op::Load(access), &[pointer]) if access.ordering.is_none() => {
                ty(pointer)?.is_pointer() && is_number_or_pointer(node.ty)
            }
            (Op::Store(access), &[value, pointer]) if access.ordering.is_none() => {
                ty(pointer)?.is_pointer()
                    && is_number_or_pointer(ty(value)?)
                    && node.ty == Type::VOID
            }
            (Op::Gep(source), &[base, index]) => {
                node.ty.is_pointer()
                    && ty(base)? == node.ty
                    && ty(index)?.is_int()
                    && is_number_or_pointer(source)
            }
            (Op::Binary(op), &[left, right]) => {
                let lane = node.ty.scalar();
                let suits = if op.is_float() { lane.is_float() } else { lane.is_int() };
                suits && ty(left)? == node.ty && ty(right)? == node.ty
            }
            (Op::Intrinsic(Intrinsic::Fshl | Intrinsic::Fshr), &[high, low, count]) => {
                node.ty.is_int() && [ty(high)?, ty(low)?, ty(count)?] == [node.ty; 3]
            }
            _ => false,
        })
    }
}
