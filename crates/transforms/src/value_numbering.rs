//! Computes only once what a function computes several times, and drops steps that change nothing.
//!
//! ```text
//! %a = add i32 %i, 1        %a = add i32 %i, 1
//! %b = add i32 %i, 1        %c = mul i32 %a, %a
//! %same = or i32 %b, 0
//! %c = mul i32 %a, %same
//! ```
//!
//! Nothing moves: an instruction gives way only to an equal one that dominates it.

use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use spirv_llc_ir::{
    BinaryOp, Block, Body, CastOp, Cfg, Dfg, Dominators, EntityRef, Op, Types, Value,
};

/// When two instructions that look alike give the same result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    /// Wherever they are.
    Always,
    /// While memory is unchanged.
    UntilWrite,
    /// Not surely, but they change no memory.
    Never,
    /// Not surely, and they may change memory.
    Writes,
}

/// A stretch of one block in which memory does not change.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Epoch(u32);

impl Epoch {
    /// Stands for every stretch, in what does not depend on memory.
    const ANY: Self = Self(0);

    fn advance(&mut self) {
        self.0 += 1;
    }
}

/// An instruction or a constant that stands for all that are equal to it.
struct Leader {
    value: Value,
    hash: u32,
    block: Block,
    /// The state of memory that it read.
    epoch: Epoch,
}

/// Rewrites a body all of whose blocks are reachable.
pub fn run(types: &Types, body: &mut Body, repeats: impl Fn(&Dfg, Value) -> Repeats) {
    let dominators = Dominators::new(body, &Cfg::new(body));
    let mut table = Table {
        leaders: HashTable::with_capacity(body.insts().count()),
        hasher: DefaultHashBuilder::default(),
        dominators: &dominators,
    };
    let entry = body.entry();
    let Body { dfg, blocks, .. } = body;

    // Equal constants are separate nodes, so each is first given a leader too.
    let mut constant_leaders: Vec<Option<Value>> = Vec::new();
    let mut epoch = Epoch::ANY;
    for &block in dominators.preorder() {
        epoch.advance();
        blocks[block].retain(|&inst| {
            let read_epoch = match repeats(dfg, inst) {
                Repeats::Always => Epoch::ANY,
                Repeats::UntilWrite => epoch,
                Repeats::Never => return true,
                Repeats::Writes => {
                    epoch.advance();
                    return true;
                }
            };
            dfg.resolve_operands(inst);
            if let Some(simpler) = simplified(types, dfg, inst) {
                dfg.replace(inst, simpler);
                return false;
            }
            constant_leaders.resize(dfg.len(), None);
            for at in 0..dfg.operands(inst).len() {
                let operand = dfg.operands(inst)[at];
                if is_plain_constant(dfg[operand].op) {
                    let leader = &mut constant_leaders[operand.index()];
                    dfg.operands_mut(inst)[at] = *leader
                        .get_or_insert_with(|| table.leader(dfg, operand, entry, Epoch::ANY));
                }
            }
            let leader = table.leader(dfg, inst, block, read_epoch);
            dfg.replace(inst, leader);
            leader == inst
        });
    }
    dfg.resolve_aliases();
}

fn is_plain_constant(op: Op) -> bool {
    matches!(op, Op::Int(_) | Op::Float(_) | Op::Data(_) | Op::Null | Op::Undef | Op::Global(_))
}

/// The operand or the constant that an instruction plainly equals.
fn simplified(types: &Types, dfg: &mut Dfg, inst: Value) -> Option<Value> {
    use BinaryOp::*;
    let number =
        |value: Value| if let Op::Int(number) = dfg[value].op { Some(number) } else { None };
    if dfg.ty(inst).is_int() && dfg.operands(inst).iter().all(|&operand| number(operand).is_some())
    {
        return dfg.fold(types, inst);
    }
    match (dfg[inst].op, dfg.operands(inst)) {
        (Op::Cast(CastOp::Bitcast), &[value]) if dfg.ty(value) == dfg.ty(inst) => Some(value),
        (Op::Binary(op), &[left, right]) => match (op, number(left), number(right)) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, _, Some(0)) | (Mul, _, Some(1)) => {
                Some(left)
            }
            (Add | Or | Xor, Some(0), _) | (Mul, Some(1), _) => Some(right),
            _ => None,
        },
        _ => None,
    }
}

struct Table<'a> {
    leaders: HashTable<Leader>,
    hasher: DefaultHashBuilder,
    dominators: &'a Dominators,
}

impl Table<'_> {
    /// The value that stands for `value`, which is itself if no equal one is in reach.
    fn leader(&mut self, dfg: &Dfg, value: Value, block: Block, epoch: Epoch) -> Value {
        let shape = Shape::of(dfg, value);
        let mut hasher = self.hasher.build_hasher();
        (&shape, dfg.ty(value)).hash(&mut hasher);
        dfg.operands(value).iter().for_each(|operand| operand.hash(&mut hasher));
        let hash = hasher.finish() as u32;

        let is_equal = |&Leader { value: other, hash: other_hash, .. }: &Leader| {
            other_hash == hash
                && Shape::of(dfg, other) == shape
                && (dfg.ty(other), dfg[other].flags) == (dfg.ty(value), dfg[value].flags)
                && dfg.operands(other) == dfg.operands(value)
        };
        let new = Leader { value, hash, block, epoch };
        // The table takes its tags from a hash's highest bits.
        let widened = |hash: u32| u64::from(hash) << u32::BITS | u64::from(hash);
        match self.leaders.entry(widened(hash), is_equal, |leader| widened(leader.hash)) {
            Entry::Vacant(place) => place.insert(new).get().value,
            // Blocks come in the dominator tree's order, so one that is out of reach stays so.
            Entry::Occupied(mut place) => {
                let old = place.get_mut();
                if old.epoch != epoch || !self.dominators.dominates(old.block, block) {
                    *old = new;
                }
                old.value
            }
        }
    }
}

/// An operation, with the contents of its list in place of the list's handle.
#[derive(PartialEq, Eq, Hash)]
enum Shape<'a> {
    Shuffle(&'a [u32]),
    Extract(&'a [u32]),
    Data(&'a [u8]),
    Other(Op),
}

impl<'a> Shape<'a> {
    fn of(dfg: &'a Dfg, value: Value) -> Self {
        match dfg[value].op {
            Op::Shuffle(mask) => Self::Shuffle(&dfg[mask]),
            Op::ExtractValue(path) => Self::Extract(&dfg[path]),
            Op::Data(bytes) => Self::Data(&dfg[bytes]),
            op => Self::Other(op),
        }
    }
}
