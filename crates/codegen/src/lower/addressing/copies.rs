//! `memcpy`, `memmove` and `memset` become loads and stores of the members that they cover.

use hashbrown::HashSet;
use spirv_llc_ir::{
    Access, Align, BinaryOp, Body, Builder, CastOp, Dfg, Edit, Flags, FlowBuilder, IntPredicate,
    Op, Type, Value,
};

use super::addresses::{Addresses, Place};
use super::objects::Objects;
use super::offset::{Arithmetic, DryRun, Offset, narrow};
use super::plan::{Plan, Region};
use crate::support::error::Result;

/// A longer copy is a loop.
const MAX_UNROLLED: u64 = 512;

pub(super) fn is_copy(dfg: &Dfg, inst: Value) -> bool {
    matches!(dfg[inst].op, Op::MemCopy(..) | Op::MemMove(..) | Op::MemSet(_))
}

/// Whether an instruction is a `memmove` that needs a loop, and so a direction.
pub(crate) fn is_long_move(dfg: &Dfg, inst: Value) -> bool {
    matches!(dfg[inst].op, Op::MemMove(..))
        && dfg.as_unsigned(dfg.operands(inst)[2]).is_none_or(|size| size > MAX_UNROLLED)
}

/// Builds the loop for one, from what the instruction itself promises.
pub(crate) fn expand_long_move(b: &mut Builder<'_>, inst: Value) {
    let node = b.body.dfg[inst];
    let Op::MemMove(to, from) = node.op else { return };
    let [destination, source, length] = b.args(inst);
    let align = to.min(from).bytes().min(4) as u32;
    Copy { destination, source, align, flags: node.flags }.in_a_loop(b, length, true);
}

/// Bytes that are moved as one value.
#[derive(Clone, Copy)]
struct Segment {
    at: u32,
    ty: Type,
    is_gap: bool,
}

struct Copy {
    destination: Value,
    /// A pointer, or the byte to fill with.
    source: Value,
    /// How both pointers are aligned, up to a word.
    align: u32,
    flags: Flags,
}

/// Gives the loads and stores that only fill the destination's padding.
pub(super) fn expand(
    objects: &mut Objects<'_>,
    addresses: &Addresses,
    body: &mut Body,
) -> Result<HashSet<Value>> {
    let mut padding = HashSet::new();
    let cx = objects.cx;
    cx.rewrite(body, is_copy, |b, inst| {
        let node = b.body.dfg[inst];
        let [destination, source, length] = b.args(inst);
        let places = [destination, source].map(|pointer| addresses.place(pointer));
        let known = |place: &Place, align: Align| {
            place.offset.alignment(4).max(align.bytes().min(4) as u32)
        };
        let align = match node.op {
            Op::MemCopy(to, from) | Op::MemMove(to, from) => {
                known(&places[0], to).min(known(&places[1], from))
            }
            Op::MemSet(to) => known(&places[0], to),
            _ => unreachable!("only copies are visited"),
        };
        let copy = Copy { destination, source, align, flags: node.flags };
        match b.body.dfg.as_unsigned(length) {
            Some(size @ ..=MAX_UNROLLED) => {
                let [to, from] =
                    places.each_ref().map(|place| members_of(objects, place, size as u32));
                let gaps_are_padding = to.is_some();
                let segments = segments(&to.or(from).unwrap_or_default(), size as u32, align);
                // Every load comes first, as the two sides may overlap.
                let offset = |b: &mut Builder<'_>, segment: &Segment| b.i32(segment.at);
                let values: Vec<Value> = (segments.iter())
                    .map(|segment| {
                        let at = offset(b, segment);
                        copy.read(b, at, segment.ty, copy.align_at(segment.at))
                    })
                    .collect();
                for (segment, value) in segments.iter().zip(values) {
                    let at = offset(b, segment);
                    let store = copy.write(b, at, value, copy.align_at(segment.at));
                    padding.extend(
                        [value, store].into_iter().filter(|_| segment.is_gap && gaps_are_padding),
                    );
                }
            }
            _ => copy.in_a_loop(b, length, matches!(node.op, Op::MemMove(..))),
        }
        Ok(Edit::Remove)
    })?;
    Ok(padding)
}

/// The declared members that `size` bytes at a place are, if that is known.
fn members_of(objects: &mut Objects<'_>, place: &Place, size: u32) -> Option<Plan> {
    let &[root] = &place.roots[..] else { return None };
    objects[root].shape?;
    let region = objects.region(root, None, &place.offset, Type::VOID);
    let plan = objects.shapes.plan(Region { size, ..region }, &mut DryRun)?;
    plan.iter().all(|piece| piece.within.is_none()).then_some(plan)
}

/// The pieces of `plan`, with integers for the bytes between them.
fn segments(plan: &Plan, size: u32, align: u32) -> Vec<Segment> {
    let mut segments = Vec::new();
    let mut at = 0;
    for piece in plan.iter().map(Some).chain([None]) {
        let end = piece.map_or(size, |piece| piece.at);
        while at < end {
            // The widest integer that is aligned here and ends in time.
            let length = 1 << (at | align).trailing_zeros().min((end - at).ilog2());
            segments.push(Segment { at, ty: Type::int(8 * length), is_gap: true });
            at += length;
        }
        if let Some(piece) = piece {
            segments.push(Segment { at, ty: piece.ty, is_gap: false });
            at += piece.length;
        }
    }
    segments
}

impl Copy {
    fn align_at(&self, offset: u32) -> Align {
        Align::covering(self.align.into()).at_offset(offset.into())
    }

    fn read(&self, b: &mut Builder<'_>, offset: Value, ty: Type, align: Align) -> Value {
        if b.ty(self.source).is_pointer() {
            let pointer = b.gep(Type::I8, self.source, &[offset]);
            return b.flagged(Op::Load(Access::plain(align)), ty, self.flags, &[pointer]);
        }
        let Some(bits) = ty.scalar_bits() else { return b.zero(ty) };
        let lane = Type::int(bits);

        // Multiplying by 0x0101… repeats the byte.
        let ones = u64::MAX / 0xFF;
        if let Some(byte) = b.body.dfg.as_unsigned(self.source) {
            return b.constant(ty, byte * ones);
        }
        let byte = b.zext_or_trunc(self.source, lane);
        let repeated = b.binary_with(BinaryOp::Mul, byte, ones);
        let scalar = b.bitcast(repeated, ty.scalar());
        b.splat(scalar, ty)
    }

    fn write(&self, b: &mut Builder<'_>, offset: Value, value: Value, align: Align) -> Value {
        let pointer = b.gep(Type::I8, self.destination, &[offset]);
        b.flagged(Op::Store(Access::plain(align)), Type::VOID, self.flags, &[value, pointer])
    }

    fn in_a_loop(&self, b: &mut Builder<'_>, length: Value, may_overlap: bool) {
        // Each round moves the widest unit that divides the length and suits both pointers.
        let mut bytes = Offset::default();
        bytes.add_expression(&b.body.dfg, length, 1, false);
        let unit = bytes.alignment(self.align);
        let length = if b.ty(length).int_bits() > Some(32) {
            narrow(b, length, 2)
        } else {
            b.zext_or_trunc(length, Type::I32)
        };
        let count = b.divide(length, unit);

        // A move to a higher address starts at the end, so that it reads each unit before
        // overwriting it.
        let is_backwards = may_overlap.then(|| {
            let source = b.cast(CastOp::AddrSpaceCast, self.source, b.ty(self.destination));
            b.icmp(IntPredicate::Ugt, self.destination, source)
        });
        let zero = b.i32(0);
        b.while_loop(
            [zero],
            |b, [done]| b.icmp(IntPredicate::Ult, done, count),
            |b, [done]| {
                let next = b.binary_with(BinaryOp::Add, done, 1);
                let index = is_backwards.map_or(done, |is_backwards| {
                    let from_end = b.sub(count, next);
                    b.select(is_backwards, from_end, done)
                });
                let scale = b.i32(unit);
                let offset =
                    b.flagged(Op::Binary(BinaryOp::Mul), Type::I32, Flags::NSW, &[index, scale]);
                let value = self.read(b, offset, Type::int(8 * unit), self.align_at(unit));
                self.write(b, offset, value, self.align_at(unit));
                [next]
            },
        );
    }
}
