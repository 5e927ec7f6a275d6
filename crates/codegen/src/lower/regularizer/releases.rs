//! Finds whether every path frees an `alloca` before its loop goes round again.
//!
//! A walk follows 64 `alloca`s at once, a bit for each, and goes only as far as one of them is
//! still in use. So short scopes cost their length, and many long ones a 64th of what they would
//! cost one by one.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use spirv_llc_ir::{Block, Body, EntityRef, Intrinsic, Op, Value};

use super::escapes::Flows;

/// The most edges that a function's walks follow. What is still unproved then counts as not freed.
const MAX_STEPS: usize = 1 << 28;

/// Where an instruction stands. Blocks are in reverse postorder.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    /// The position of its block.
    pub(super) block: usize,
    in_block: usize,
}

/// The order of blocks and instructions.
pub(super) struct Places {
    of_blocks: Vec<usize>,
    of_insts: Vec<Place>,
}

impl Places {
    pub(super) fn new(body: &Body) -> Self {
        let mut of_blocks = vec![0; body.blocks.len()];
        let mut of_insts = vec![Place::default(); body.dfg.len()];
        for (position, &block) in body.order.iter().enumerate() {
            of_blocks[block.index()] = position;
            for (in_block, inst) in body.blocks[block].iter().enumerate() {
                of_insts[inst.index()] = Place { block: position, in_block };
            }
        }
        Self { of_blocks, of_insts }
    }

    pub(super) fn of_block(&self, block: Block) -> usize {
        self.of_blocks[block.index()]
    }

    pub(super) fn of_inst(&self, inst: Value) -> Place {
        self.of_insts[inst.index()]
    }
}

/// Those of `allocas` that some path takes back past their own place before it frees them.
pub(super) fn unreleased(
    body: &Body,
    flows: &Flows<'_>,
    places: &Places,
    mut allocas: Vec<Value>,
) -> Vec<Value> {
    allocas.sort_by_key(|&alloca| places.of_inst(alloca));
    let mut releases = Releases::find(body, flows, places);
    let mut unreleased = Vec::new();
    for batch in allocas.chunks(Mask::BITS as usize) {
        let carried = releases.walk(batch);
        unreleased
            .extend((0..batch.len()).filter(|bit| carried >> bit & 1 != 0).map(|bit| batch[bit]));
    }
    unreleased
}

/// A set of the `alloca`s of one walk, which are in the order of their places.
type Mask = u64;

/// An `llvm.stackrestore`.
struct Restore {
    place: Place,
    /// The earliest stack that it, or a later restore of its block, goes back to. All after that
    /// place is freed.
    saved_at: Place,
}

struct Releases<'a> {
    body: &'a Body,
    places: &'a Places,
    /// Where each `alloca` has an `llvm.lifetime.end`.
    ends: HashMap<Value, Vec<Place>>,
    /// In order.
    restores: Vec<Restore>,
    steps: usize,
}

impl<'a> Releases<'a> {
    fn find(body: &'a Body, flows: &Flows<'_>, places: &'a Places) -> Self {
        let dfg = &body.dfg;
        let mut ends = HashMap::<Value, Vec<Place>>::new();
        let mut restores = Vec::new();
        for inst in body.insts() {
            let place = places.of_inst(inst);
            match (dfg[inst].op, dfg.operands(inst)) {
                (Op::Intrinsic(Intrinsic::LifetimeEnd), &[pointer]) => {
                    ends.entry(pointer).or_default().push(place)
                }
                (Op::Intrinsic(Intrinsic::StackRestore), &[mut saved]) => {
                    // Without optimisation, the saved stack goes through a variable of its own.
                    if let Op::Load(_) = dfg[saved].op {
                        saved = flows.only_content(dfg.operands(saved)[0]).unwrap_or(saved);
                    }
                    if dfg[saved].op == Op::Intrinsic(Intrinsic::StackSave) {
                        restores.push(Restore { place, saved_at: places.of_inst(saved) });
                    }
                }
                _ => {}
            }
        }

        // Let each restore stand for the later ones of its block too, so that one look-up answers
        // for the rest of a block.
        for later in (1..restores.len()).rev() {
            if restores[later - 1].place.block == restores[later].place.block {
                restores[later - 1].saved_at =
                    restores[later - 1].saved_at.min(restores[later].saved_at);
            }
        }
        Self { body, places, ends, restores, steps: 0 }
    }

    /// The earliest stack that a block goes back to, from `start` on.
    fn restored_from(&self, start: Place) -> Option<Place> {
        let next =
            self.restores.get(self.restores.partition_point(|restore| restore.place < start))?;
        (next.place.block == start.block).then_some(next.saved_at)
    }

    /// Gives those of `batch` that are carried round.
    fn walk(&mut self, batch: &[Value]) -> Mask {
        let homes: Vec<Place> = batch.iter().map(|&alloca| self.places.of_inst(alloca)).collect();
        let all_from = |place: Place| {
            Mask::MAX.unbounded_shl(homes.partition_point(|&home| home < place) as u32)
        };

        // By a block's position: what it ends the lifetime of, and what is in use at its end.
        let mut ended = HashMap::<usize, Mask>::new();
        let mut pending = BTreeMap::<usize, Mask>::new();
        for (bit, (alloca, &home)) in batch.iter().zip(&homes).enumerate() {
            let mut is_freed_at_home =
                self.restored_from(home).is_some_and(|saved_at| saved_at < home);
            for end in self.ends.get(alloca).into_iter().flatten() {
                *ended.entry(end.block).or_default() |= 1 << bit;
                is_freed_at_home |= end.block == home.block;
            }
            if !is_freed_at_home {
                *pending.entry(home.block).or_default() |= 1 << bit;
            }
        }

        let mut carried = 0;
        let mut entered = HashMap::<usize, Mask>::new();
        while let Some((position, in_use)) = pending.pop_first() {
            let successors = self.body.successors(self.body.order[position]);
            self.steps += successors.len();
            if self.steps > MAX_STEPS {
                return Mask::MAX;
            }
            for &successor in successors {
                let start = Place { block: self.places.of_block(successor), in_block: 0 };

                // An edge to a place at or before an `alloca` that is in use carries it round.
                carried |= in_use & all_from(start);

                // Go on with those that are new to the block, and that it does not free.
                let known = entered.entry(start.block).or_default();
                let arriving = in_use & !carried & !*known;
                *known |= arriving;
                let freed = ended.get(&start.block).copied().unwrap_or(0)
                    | self.restored_from(start).map_or(0, all_from);
                if arriving & !freed != 0 {
                    *pending.entry(start.block).or_default() |= arriving & !freed;
                }
            }
        }
        carried
    }
}
