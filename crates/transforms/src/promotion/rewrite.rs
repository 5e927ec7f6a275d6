//! Decides which groups of allocas to promote, and turns their accesses into uses of values.
//!
//! ```text
//! %a = alloca [2 x ptr]
//! store [2 x ptr] [ptr @x, ptr @y], ptr %a
//! %at = getelementptr ptr, ptr %a, i32 %i     %at = mul i32 %i, 8
//! %p = load ptr, ptr %at                      %is_second = icmp eq i32 %at, 8
//!                                             %p = select i1 %is_second, ptr @y, ptr @x
//! ```
//!
//! An address becomes an offset in its group, and an access that may mean several cells tests that
//! offset. The example is shown simplified.

use std::rc::Rc;

use num_bigint::BigUint;
use spirv_llc_ir::{
    Align, BinaryOp, Block, Body, Builder, Dfg, Edit, EntityRef, IntPredicate, Metadata, Module,
    Op, Type, Types, Value,
};

use super::addresses::{Address, Addresses};
use super::cells::{Cell, Cells, MAX_PLAIN_CELLS, Piece, Pieces, Place};
use super::debug_values::Declaration;
use super::leaves::{Leaf, Leaves, is_opaque};
use crate::limits::{self, LimitExceeded, Result};
use crate::ssa::{OverBudget, Point, SsaBuilder, Variable};

/// The budget of a round's phis.
const MAX_PHI_ENTRIES: usize = 1 << 24;
/// The most cells that a round's large allocas may have, and its large accesses may touch.
const MAX_LARGE_CELLS: usize = 1 << 21;
/// The most source variables that one cell is reported for. Inlining can give it a few.
const MAX_WATCHERS: usize = 4;

/// What this round does with a group. Where its accesses disagree, the later variant prevails.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Promote,
    /// Its copies and fills become loads and stores, so that the next round can promote it.
    ExpandBulk,
    Stay,
}

struct Plan<'a> {
    types: &'a Types,
    addresses: Addresses,
    /// By object, its offset in its group.
    bases: Vec<i64>,
    /// By the group's first object.
    groups: Vec<(Fate, Cells)>,
}

impl<'a> Plan<'a> {
    fn new(types: &'a Types, body: &Body, leaves: &mut Leaves<'_>) -> Result<Self> {
        let mut large_cells = 0;
        let mut count_cells = |count: usize| {
            large_cells += count.saturating_sub(MAX_PLAIN_CELLS);
            if large_cells <= MAX_LARGE_CELLS {
                return Ok(());
            }
            Err(LimitExceeded::new(format!(
                "the local variables that hold pointers or handles, and their uses, have more than {MAX_LARGE_CELLS} members"
            )))
        };

        // Lay each alloca out in its group. One that escapes or is too large keeps the whole group
        // in memory, since their addresses meet.
        let addresses = Addresses::new(types, body);
        let mut groups: Vec<_> =
            addresses.objects.iter().map(|_| (Fate::Promote, Cells::default())).collect();
        let mut bases = Vec::with_capacity(groups.len());
        for object in &addresses.objects {
            let (fate, cells) = &mut groups[object.group as usize];
            let may_hold_opaque = cells.holds_opaque || leaves.is_opaque_aggregate(object.ty);
            let own = leaves
                .of(object.ty)
                .filter(|own| !object.escapes && (may_hold_opaque || own.len() <= MAX_PLAIN_CELLS));
            count_cells(own.as_ref().map_or(0, |own| own.len()))?;
            let base = own.and_then(|own| cells.add(types.size(object.ty), &own));
            bases.push(base.unwrap_or(0));
            if base.is_none() || !cells.is_worth_splitting() {
                *fate = Fate::Stay;
                *cells = Cells::default();
            }
        }

        // So does one access that fits no cells.
        let mut plan = Self { types, addresses, bases, groups };
        for &(inst, at) in &plan.addresses.accesses {
            let Some((group, address)) = plan.locate(body.dfg.operands(inst)[at]) else { continue };
            let searched = if address.stride == 0 { 1 } else { plan.groups[group].1.cells.len() };
            let fate = match body.dfg[inst].op {
                Op::Load(_) | Op::Store(_) => plan
                    .fit(&body.dfg, leaves, inst, group, address)
                    .map(|(moved, _)| (Fate::Promote, moved.len() * searched)),
                _ => plan
                    .covered(&body.dfg, inst, group, address)
                    .map(|cells| (Fate::ExpandBulk, cells.len())),
            };
            let (fate, touched) = fate.unwrap_or((Fate::Stay, 0));
            count_cells(touched)?;
            let (group_fate, _) = &mut plan.groups[group];
            *group_fate = fate.max(*group_fate);
        }
        Ok(plan)
    }

    /// The group that `pointer` points into, with the offset counted from the group's start, unless
    /// the group stays.
    fn locate(&self, pointer: Value) -> Option<(usize, Address)> {
        let address = self.addresses.of(pointer)?;
        let group = self.addresses.objects[address.object as usize].group as usize;
        let offset = address.offset.wrapping_add(self.bases[address.object as usize]);
        (self.groups[group].0 != Fate::Stay).then_some((group, Address { offset, ..address }))
    }

    fn locate_if(&self, pointer: Value, fate: Fate) -> Option<(usize, Address)> {
        self.locate(pointer).filter(|&(group, _)| self.groups[group].0 == fate)
    }

    /// The leaves that a load or store moves, with the pieces of each.
    fn fit(
        &self,
        dfg: &Dfg,
        leaves: &mut Leaves<'_>,
        inst: Value,
        group: usize,
        address: Address,
    ) -> Option<(Rc<[Leaf]>, Vec<Pieces>)> {
        let (ty, access) = match dfg[inst].op {
            Op::Load(access) => (dfg.ty(inst), access),
            Op::Store(access) => (dfg.ty(dfg.operands(inst)[0]), access),
            _ => return None,
        };
        let leaves = leaves.of(ty)?;
        let pieces = self.groups[group].1.fit(
            self.types,
            &leaves,
            address.offset,
            address.stride,
            access.align,
        )?;
        Some((leaves, pieces))
    }

    /// The cells that a copy or fill covers.
    fn covered(&self, dfg: &Dfg, inst: Value, group: usize, address: Address) -> Option<&[Cell]> {
        let [_, source, length] = dfg.args(inst);
        let cells = &self.groups[group].1;
        let is_known = dfg.ty(source).is_pointer() || dfg.as_unsigned(source).is_some();
        let is_placed = address.stride == 0 || cells.holds_opaque;
        cells.covered(
            self.types,
            address.offset,
            dfg.as_unsigned(length).filter(|_| is_known && is_placed)?,
        )
    }

    /// If `inst` declares a source variable in an alloca that is promoted, has its cells watched.
    fn watch(
        &self,
        metadata: &Metadata,
        body: &Body,
        inst: Value,
        histories: &mut [Vec<History>],
    ) -> Option<()> {
        let Op::Debug(record) = body.dfg[inst].op else { return None };
        let alloca = *body.dfg.operands(inst).first()?;
        let Op::Alloca(ty, _) = body.dfg[alloca].op else { return None };
        let (group, Address { offset: start, .. }) = self.locate_if(alloca, Fate::Promote)?;
        let declaration = Declaration::of(metadata, record, body.locations[inst])?;
        let cells = &self.groups[group].1.cells;
        let [first, last] = [start, start + self.types.size(ty) as i64]
            .map(|at| cells.partition_point(|cell| cell.offset < at));
        for history in histories[group][first..last].iter_mut().take(MAX_PLAIN_CELLS) {
            if history.watchers.len() < MAX_WATCHERS {
                history.watchers.push(Watcher { declaration, start, is_only: last - first == 1 });
            }
        }
        Some(())
    }

    /// Replaces a copy or fill by an access for each cell of one side, by preference a side with a
    /// pointer or handle.
    fn expand_bulk(&self, b: &mut Builder<'_>, inst: Value) -> Option<()> {
        let [destination, source] = b.args(inst);
        let sides = [source, destination]
            .into_iter()
            .filter_map(|side| self.locate_if(side, Fate::ExpandBulk));
        let (group, address) = sides.max_by_key(|&(group, _)| self.groups[group].1.holds_opaque)?;
        let cells = self.covered(&b.body.dfg, inst, group, address)?;
        let (to_align, from_align) = match b.body.dfg[inst].op {
            Op::MemCopy(to, from) | Op::MemMove(to, from) => (to, from),
            Op::MemSet(to) => (to, Align::ONE),
            _ => return None,
        };
        let read = |cell: &Cell| {
            let offset = (cell.offset - address.offset) as u64;
            // A fill's source is its byte, which spells no handle, and no pointer but null.
            let value = match (b.body.dfg.as_unsigned(source), cell.ty.scalar_bits()) {
                (Some(byte), Some(bits)) => b.big(
                    cell.ty,
                    &BigUint::from_bytes_le(&vec![byte as u8; bits.div_ceil(8) as usize]),
                ),
                (Some(0), None) if cell.ty.is_pointer() => b.zero(cell.ty),
                (Some(_), None) => b.undef(cell.ty),
                (None, _) => {
                    let pointer = b.byte_offset(source, offset);
                    b.load(cell.ty, pointer, from_align.at_offset(offset))
                }
            };
            (value, offset)
        };
        // Everything is read first, since the two sides may overlap.
        for (value, offset) in cells.iter().map(read).collect::<Vec<_>>() {
            let pointer = b.byte_offset(destination, offset);
            b.store(value, pointer, to_align.at_offset(offset));
        }
        Some(())
    }
}

/// A source variable that a cell belongs to.
#[derive(Clone, Copy)]
struct Watcher {
    declaration: Declaration,
    /// Where its alloca starts in the group.
    start: i64,
    /// Whether that has no other cell.
    is_only: bool,
}

/// The writes of one cell, and the reads that find none before them in their block.
#[derive(Clone, Default)]
struct History {
    /// What the cell holds, while the walk is still in this block.
    latest: Option<(Value, Block)>,
    writes: Vec<(Value, Block)>,
    reads: Vec<(Value, Point)>,
    watchers: Vec<Watcher>,
}

/// The cells of the group that an access goes to.
struct Memory<'a> {
    metadata: &'a Metadata,
    cells: &'a [Cell],
    histories: &'a mut [History],
    /// The access's pointer, which has become an offset in the group.
    address: Value,
}

impl Memory<'_> {
    /// What a cell holds here. A value from another block is a placeholder until every write is
    /// known.
    fn current(&mut self, b: &mut Builder<'_>, cell: usize) -> Value {
        let history = &mut self.histories[cell];
        if let Some((value, _)) = history.latest.filter(|latest| latest.1 == b.block()) {
            return value;
        }
        let placeholder = b.body.dfg.leaf(Op::Forward, self.cells[cell].ty);
        history.reads.push((placeholder, Point::Start(b.block())));
        history.latest = Some((placeholder, b.block()));
        placeholder
    }

    fn read_place(&mut self, b: &mut Builder<'_>, place: Place, ty: Type) -> Value {
        let whole = self.current(b, place.cell);
        let value = place.lane.map_or(whole, |lane| b.extract_lane(whole, lane));
        b.bitcast(value, ty)
    }

    /// `here` if the access means `place`, and otherwise `elsewhere`.
    fn choose(&self, b: &mut Builder<'_>, place: Place, here: Value, elsewhere: Value) -> Value {
        let is_here = b.icmp_with(IntPredicate::Eq, self.address, place.address as u64);
        b.select(is_here, here, elsewhere)
    }

    fn read(&mut self, b: &mut Builder<'_>, piece: &Piece) -> Value {
        let first = self.read_place(b, piece.places[0], piece.ty);
        piece.places[1..].iter().fold(first, |elsewhere, &place| {
            let here = self.read_place(b, place, piece.ty);
            self.choose(b, place, here, elsewhere)
        })
    }

    fn write(&mut self, b: &mut Builder<'_>, piece: &Piece, value: Value) {
        for &place in &piece.places {
            let mut value = value;
            // Each place that the store does not mean keeps what it had.
            if piece.places.len() > 1 {
                let old = self.read_place(b, place, piece.ty);
                value = self.choose(b, place, value, old);
            }
            let ty = self.cells[place.cell].ty;
            let whole = match place.lane {
                Some(lane) => {
                    let old = self.current(b, place.cell);
                    value = b.bitcast(value, ty.scalar());
                    b.insert_lane(old, value, lane)
                }
                None => b.bitcast(value, ty),
            };
            let history = &mut self.histories[place.cell];
            history.latest = Some((whole, b.block()));
            history.writes.push((whole, b.block()));

            // A lane is reported alone, since nothing may need the vector that it goes into.
            for &Watcher { declaration, start, is_only } in &history.watchers {
                let lane = u64::from(place.lane.unwrap_or(0)) * b.types.store_size(ty.scalar());
                let offset = (self.cells[place.cell].offset - start) as u64 + lane;
                let (stored, offset) = match place.lane {
                    Some(_) => (value, Some(offset)),
                    None => (whole, (!is_only).then_some(offset)),
                };
                declaration.report(self.metadata, b, stored, offset);
            }
        }
    }

    fn load(&mut self, b: &mut Builder<'_>, ty: Type, leaves: &[Leaf], pieces: &[Pieces]) -> Value {
        leaves.iter().zip(pieces).fold(b.undef(ty), |whole, (leaf, pieces)| {
            let parts: Vec<Value> = pieces.iter().map(|piece| self.read(b, piece)).collect();
            let value = if pieces[0].ty == leaf.ty { parts[0] } else { b.vector(&parts) };
            if leaf.path.is_empty() {
                return value;
            }
            let path = b.body.dfg.index_list(leaf.path.iter().copied());
            b.inst(Op::InsertValue(path), ty, &[whole, value])
        })
    }

    fn store(&mut self, b: &mut Builder<'_>, whole: Value, leaves: &[Leaf], pieces: &[Pieces]) {
        for (leaf, pieces) in leaves.iter().zip(pieces) {
            let path = b.body.dfg.index_list(leaf.path.iter().copied());
            let value = if leaf.path.is_empty() {
                whole
            } else {
                b.inst(Op::ExtractValue(path), leaf.ty, &[whole])
            };
            for (lane, piece) in (0..).zip(pieces) {
                let part = if piece.ty == leaf.ty { value } else { b.extract_lane(value, lane) };
                self.write(b, piece, part);
            }
        }
    }
}

/// Runs one round, and returns whether it changed anything.
pub(super) fn promote(module: &Module, body: &mut Body, leaves: &mut Leaves<'_>) -> Result<bool> {
    let types = &module.types;
    let plan = Plan::new(types, body, leaves)?;
    if plan.groups.iter().all(|group| group.0 == Fate::Stay) {
        return Ok(false);
    }

    // For each instruction with work, the first promoted address that it is or uses; a copy or fill
    // has `Some(None)`. This is settled first, since operands change as the walk goes.
    let mut work: Vec<Option<Option<(usize, Address)>>> = vec![None; body.dfg.len()];
    let mut has_work = false;
    for inst in body.insts() {
        let mut pointers = [&inst].into_iter().chain(body.dfg.operands(inst)).copied();
        let is_bulk =
            matches!(body.dfg[inst].op, Op::MemCopy(..) | Op::MemMove(..) | Op::MemSet(_));
        work[inst.index()] = match is_bulk {
            true => pointers.any(|pointer| plan.locate(pointer).is_some()).then_some(None),
            false => pointers.find_map(|pointer| plan.locate_if(pointer, Fate::Promote)).map(Some),
        };
        has_work |= work[inst.index()].is_some();
    }
    if !has_work {
        return Ok(false);
    }

    // Replace each access by values, and record what each cell is given and asked for.
    let promoted =
        |(fate, cells): &(Fate, Cells)| if *fate == Fate::Promote { cells.cells.len() } else { 0 };
    let mut histories: Vec<_> =
        plan.groups.iter().map(|group| vec![History::default(); promoted(group)]).collect();
    for inst in body.insts() {
        plan.watch(&module.metadata, body, inst, &mut histories);
    }
    limits::rewrite(
        types,
        body,
        |_, inst| work[inst.index()].is_some(),
        |b, inst| {
            let Some((group, address)) = work[inst.index()].flatten() else {
                // A copy or fill.
                return Ok(plan.expand_bulk(b, inst).map_or(Edit::Keep, |()| Edit::Remove));
            };
            let Some((leaves, pieces)) = plan.fit(&b.body.dfg, leaves, inst, group, address) else {
                // The plan has fitted every load and store, so this is neither.
                return Ok(pointer_as_offset(b, inst, address));
            };
            let operands = b.operands(inst);
            let cells = &plan.groups[group].1.cells;
            let mut memory = Memory {
                metadata: &module.metadata,
                cells,
                histories: &mut histories[group],
                address: operands[operands.len() - 1],
            };
            if b.ty(inst) != Type::VOID {
                return Ok(Edit::Replace(memory.load(b, b.ty(inst), &leaves, &pieces)));
            }
            memory.store(b, operands[0], &leaves, &pieces);
            Ok(Edit::Remove)
        },
    )?;

    // Every write is now known, so each placeholder can get its value or its phi.
    let mut ssa = SsaBuilder::new(body, MAX_PHI_ENTRIES);
    for (cell, history) in
        plan.groups.iter().zip(&histories).flat_map(|(group, all)| group.1.cells.iter().zip(all))
    {
        let variable = Variable { ty: cell.ty, writes: &history.writes, outlives_iterations: true };
        ssa.resolve(&mut body.dfg, &variable, &history.reads).map_err(|OverBudget| {
            LimitExceeded::new(format!(
                "the function's local variables need more than {MAX_PHI_ENTRIES} entries of phis"
            ))
        })?;
    }
    ssa.finish(body);
    Ok(true)
}

/// Rewrites what computes, compares or marks a promoted address. The address becomes an `i32`
/// offset in its group.
fn pointer_as_offset(b: &mut Builder<'_>, inst: Value, address: Address) -> Edit {
    match b.body.dfg[inst].op {
        // A lifetime marker or a debug record.
        _ if b.ty(inst) == Type::VOID => Edit::Remove,
        // Each operand becomes an offset in its own turn, except `undef`, which has none.
        Op::Phi(_) | Op::Select | Op::ICmp(_) => {
            for (at, operand) in b.operands(inst).into_iter().enumerate() {
                if b.body.dfg[operand].op == Op::Undef && is_opaque(b.ty(operand)) {
                    b.body.dfg.operands_mut(inst)[at] = b.undef(Type::I32);
                }
            }
            if b.ty(inst).is_pointer() {
                b.body.dfg[inst].ty = Type::I32;
            }
            Edit::Keep
        }
        _ if address.stride == 0 => Edit::Replace(b.signed(Type::I32, address.offset)),
        Op::Gep(_) => {
            let [base] = b.args(inst);
            let terms = b.body.dfg.gep_offset(b.types, inst);
            let start = b.binary_with(BinaryOp::Add, base, terms.constant as u64);
            Edit::Replace(terms.scaled.iter().fold(start, |sum, &(index, stride)| {
                let index = b.sext_or_trunc(index, Type::I32);
                let term = b.binary_with(BinaryOp::Mul, index, stride);
                b.add(sum, term)
            }))
        }
        // A cast or a `freeze`.
        _ => Edit::Replace(b.args::<1>(inst)[0]),
    }
}
