//! Finds the members of a declared type that an access touches.

use num_integer::gcd;
use smallvec::SmallVec;
use spirv_llc_ir::{Builder, Type, Value};

use super::offset::{Arithmetic, Bounds, DryRun, Offset, Term};
use super::shape::{Field, Form, Shape, Shapes};

/// A part of an access that one access chain reaches.
pub(super) struct Piece {
    /// Where it starts in the accessed bytes.
    pub(super) at: u32,
    pub(super) length: u32,
    /// What the chain points to.
    pub(super) ty: Type,
    pub(super) indices: SmallVec<[Value; 4]>,
    /// If the piece is only a part of a scalar, where in the scalar it starts.
    pub(super) within: Option<Offset>,
}

/// Bytes of an object.
#[derive(Clone, Copy)]
pub(super) struct Region<'a> {
    pub(super) shape: Shape,
    /// The size of the object, with the padding that follows its last member.
    pub(super) extent: u32,
    /// The offset of the member of `shape` that the bytes are known to lie in.
    pub(super) member: Option<u32>,
    pub(super) offset: &'a Offset,
    pub(super) size: u32,
    /// An aggregate that is not taken apart if it is met at the start.
    pub(super) whole: Option<Shape>,
}

/// The pieces of an access, in order. Padding belongs to none.
pub(super) type Plan = SmallVec<[Piece; 1]>;

enum Found {
    Data(Piece),
    /// This many bytes that belong to no member.
    Padding(u32),
}

impl Shapes<'_> {
    /// `None` if the struct member that holds some byte is known only at run time.
    pub(super) fn plan(
        &self,
        region: Region<'_>,
        arithmetic: &mut impl Arithmetic,
    ) -> Option<Plan> {
        let mut plan = Plan::new();
        let mut at = 0;
        while at < region.size {
            at = match self.find(region, at, arithmetic)? {
                Found::Padding(length) => at.saturating_add(length),
                Found::Data(piece) => {
                    let end = at + piece.length;
                    plan.push(piece);
                    end
                }
            };
        }
        Some(plan)
    }

    /// The type of the first piece.
    pub(super) fn first_type(&self, region: Region<'_>) -> Option<Type> {
        if let Found::Data(piece) = self.find(region, 0, &mut DryRun)? {
            Some(piece.ty)
        } else {
            None
        }
    }

    /// The indices and the shape of the outermost member that starts at `offset`.
    pub(super) fn outermost(
        &self,
        mut shape: Shape,
        member: Option<u32>,
        offset: &Offset,
        b: &mut Builder<'_>,
    ) -> Option<(SmallVec<[Value; 4]>, Shape)> {
        let region = Region { shape, extent: 0, member, offset, size: 1, whole: None };
        let Found::Data(Piece { mut indices, within, .. }) = self.find(region, 0, b)? else {
            return None;
        };
        within.is_none_or(|within| within.is_zero()).then_some(())?;
        let last_step = indices.iter().rposition(|&index| b.body.dfg.as_unsigned(index) != Some(0));
        indices.truncate(last_step.map_or(0, |at| at + 1).max(member.is_some().into()));
        for &index in &indices {
            shape = match &self[shape].form {
                Form::Struct(members) => members[b.body.dfg.as_unsigned(index)? as usize].shape,
                &Form::Sequence { element, .. } => element,
                Form::Leaf => return None,
            };
        }
        Some((indices, shape))
    }

    /// Descends to the largest piece that starts `at` bytes into the region.
    fn find(&self, region: Region<'_>, at: u32, arithmetic: &mut impl Arithmetic) -> Option<Found> {
        let Region { mut shape, mut member, .. } = region;
        let mut offset = region.offset.plus(at);
        let remaining = region.size - at;
        let mut indices = SmallVec::new();

        // Past the last member is padding. An offset that only may be there needs a flat view.
        if offset.terms.is_empty() && offset.constant as u32 >= self[shape].size {
            return Some(Found::Padding(remaining));
        }
        if member.is_none()
            && offset.range_within(region.extent.max(self[shape].size)).greatest >= self[shape].size
        {
            return None;
        }
        loop {
            let data = &self[shape];
            let piece = |length, indices, within| {
                Found::Data(Piece { at, length, ty: data.plain, indices, within })
            };

            // Stop at a scalar, a vector or the wanted aggregate, if the access covers all of it.
            let is_unit = matches!(data.form, Form::Leaf)
                || data.plain.is_vector()
                || Some(shape) == region.whole;
            if is_unit && offset.is_zero() && data.size <= remaining {
                return Some(piece(data.size, indices, None));
            }
            // `offset` becomes relative to a member, and `room` is how far off the next member is.
            let room;
            (shape, room) = match &data.form {
                Form::Leaf if !data.plain.is_scalar() => return None,
                Form::Leaf => {
                    // Only a part of the scalar is wanted. It ends where it could first run past
                    // the scalar's end.
                    let step = gcd(offset.modulus(), data.size);
                    let length = step - offset.constant as u32 % step;
                    return Some(piece(length.min(remaining), indices, Some(offset)));
                }
                &Form::Sequence { element, stride, .. } => {
                    indices.push(split_index(&mut offset, stride, arithmetic));
                    (element, stride)
                }
                Form::Struct(members) => {
                    // The member is the one that holds the least offset, and it must hold the
                    // greatest too. Where the program named the member, that is taken on trust.
                    let known = member.take();
                    let Bounds { least, greatest } = offset.range_within(data.size);
                    let least = known.unwrap_or(least);
                    let Some(index) =
                        members.partition_point(|member| member.offset <= least).checked_sub(1)
                    else {
                        return offset
                            .terms
                            .is_empty()
                            .then(|| Found::Padding(members[0].offset - least));
                    };
                    let Field { offset: start, shape: chosen } = members[index];
                    let end = members.get(index + 1).map_or(data.size, |next| next.offset);
                    let is_known = known.is_some() && !offset.terms.is_empty();
                    if !is_known && greatest >= end {
                        return None;
                    }
                    indices.push(arithmetic.evaluate(&Offset::at(index as u32)));
                    offset = offset.plus(start.wrapping_neg());
                    (chosen, if is_known { self[chosen].size } else { end - start })
                }
            };

            // The offset may lie in the gap between this member and the next.
            if offset.range_within(room).greatest >= self[shape].size {
                return offset
                    .terms
                    .is_empty()
                    .then(|| Found::Padding(room - offset.constant as u32));
            }
        }
    }
}

/// Takes the index of an element out of `offset`, leaving the offset within the element.
pub(super) fn split_index(
    offset: &mut Offset,
    stride: u32,
    arithmetic: &mut impl Arithmetic,
) -> Value {
    let remainder = |unit: u32| i64::from(offset.constant).rem_euclid(unit.into()) as i32;
    let (outer, inner) =
        offset.terms.iter().copied().partition(|term| term.stride.is_multiple_of(stride));
    let within = Offset { constant: remainder(stride), terms: inner };
    if within.range().is_some_and(|(_, greatest)| greatest < stride.into()) {
        let index = arithmetic
            .evaluate(&Offset { constant: offset.constant, terms: outer }.divided(stride));
        *offset = within;
        return index;
    }
    // An index may run from one element into the next.
    let unit = gcd(stride, offset.modulus());
    let units = arithmetic.evaluate(&offset.divided(unit));
    let per_element = stride / unit;
    let term = Term {
        index: arithmetic.remainder(units, per_element),
        stride: unit,
        max: Some(per_element - 1),
    };
    *offset = Offset { constant: remainder(unit), terms: [term].into_iter().collect() };
    arithmetic.divide(units, per_element)
}
