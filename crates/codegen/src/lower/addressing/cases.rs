//! Loads from a constant buffer or a push constant at an offset that may reach several members.
//!
//! The optimiser forgets which array a subscript was for, and may even let one stand for several.
//! The block keeps its declared type all the same: each member that the offset can reach is loaded.
//!
//! ```text
//! %block = { [8 x float], float }            %inside = icmp ule i32 %i, 7
//! %p = getelementptr float, ptr @b, i32 %i   %index = select i1 %inside, i32 %i, i32 0
//! %x = load float, ptr %p                    %element = load of access chain @b, 0, %index
//!                                            %last = load of access chain @b, 1
//!                                            %x = select i1 %inside, float %element, float %last
//! ```

use num_integer::Integer;
use smallvec::SmallVec;
use spirv_llc_ir::{Type, Value};

use super::objects::{Objects, Root};
use super::offset::{Arithmetic, Bounds, DryRun, Offset, Term};
use super::plan::{Region, split_index};
use super::shape::{Field, Form, Shape, Shapes};

/// The most members that one load may choose among. Past that, a flat view is the shorter code.
const MAX_CASES: usize = 8;

/// One place that a load may go to.
#[derive(Clone, Default)]
pub(super) struct Case {
    /// It is the place if all of these hold, and those of no earlier case do.
    pub(super) conditions: SmallVec<[Value; 2]>,
    /// It stays within one member, even where the conditions fail.
    pub(super) offset: Offset,
}

struct Search<'s, A> {
    shapes: &'s Shapes<'s>,
    arithmetic: &'s mut A,
    /// The bytes that are loaded.
    size: u32,
    cases: Vec<Case>,
}

/// The offsets at which a load may start in one member.
struct Span {
    member: Field,
    first: u32,
    /// How many others follow, each a modulus further.
    steps: u32,
}

impl Objects<'_> {
    /// The cases of a load of a number or a vector, unless they are none or too many.
    pub(super) fn cases(
        &mut self,
        root: Root,
        offset: &Offset,
        ty: Type,
        arithmetic: &mut impl Arithmetic,
    ) -> Option<Vec<Case>> {
        let Region { shape, extent, size, .. } = self.region(root, None, offset, ty);
        let shapes = &self.shapes;
        let mut search = Search { shapes, arithmetic, size, cases: Vec::new() };

        // The load lies within the block, and within the member that the program names, if any.
        let extent = extent.max(shapes[shape].size);
        let end;
        if let (Form::Struct(members), Some(named)) = (&shapes[shape].form, root.member) {
            let at = members.binary_search_by_key(&named, |member| member.offset).ok()?;
            end = members.get(at + 1).map_or(extent, |next| next.offset).checked_sub(size)? + 1;
            search.choose(&members[at..=at], end, &Case::default(), offset, true)?;
        } else {
            end = extent.checked_sub(size)? + 1;
            search.descend(shape, end, Case::default(), offset.clone(), true)?;
        }

        // Every case is loaded, so each must be as safe as the one that is meant.
        let is_safe = |case: &Case| case.offset.range().is_some_and(|range| range.1 < end.into());
        Some(search.cases).filter(|cases| !cases.is_empty() && cases.iter().all(is_safe))
    }
}

impl<A: Arithmetic> Search<'_, A> {
    /// Adds the cases of an offset, below `end`, into the `shape` that `outer` leads to. With
    /// `is_certain`, the load has no case outside that.
    fn descend(
        &mut self,
        shape: Shape,
        end: u32,
        mut outer: Case,
        mut offset: Offset,
        is_certain: bool,
    ) -> Option<()> {
        let region = Region {
            shape,
            extent: 0,
            member: None,
            offset: &offset,
            size: self.size,
            whole: None,
        };
        let is_inside = offset.range().is_some_and(|(least, greatest)| {
            least >= 0 && greatest + i64::from(self.size) <= self.shapes[shape].size.into()
        });
        if offset.terms.is_empty() || is_inside && self.shapes.plan(region, &mut DryRun).is_some() {
            outer.offset = outer.offset.plus(offset.constant as u32);
            outer.offset.terms.extend(offset.terms);
            self.cases.push(outer);
            return (self.cases.len() <= MAX_CASES).then_some(());
        }
        match &self.shapes[shape].form {
            Form::Leaf => None,
            &Form::Sequence { element, stride, length } => {
                let index = split_index(&mut offset, stride, self.arithmetic);
                outer.offset.terms.push(Term { index, stride, max: length.checked_sub(1) });
                self.descend(element, stride, outer, offset, is_certain)
            }
            Form::Struct(members) => self.choose(members, end, &outer, &offset, is_certain),
        }
    }

    /// Adds the cases of each member in which `offset` may lie.
    fn choose(
        &mut self,
        members: &[Field],
        end: u32,
        outer: &Case,
        offset: &Offset,
        is_certain: bool,
    ) -> Option<()> {
        let modulus = offset.modulus().max(1);
        let spans = self.spans(members, offset.range_within(end), modulus)?;
        let is_certain = is_certain && spans.len() == 1;
        for (at, &Span { member, first, steps }) in spans.iter().enumerate() {
            let mut case = outer.clone();
            case.offset = case.offset.plus(member.offset);
            let mut within = Offset::at(first - member.offset);

            // The last member needs no test of its own, but its index must stay in range.
            let is_last = at + 1 == spans.len();
            if steps > 0 || !is_last {
                let distance = offset.plus(first.wrapping_neg()).divided(modulus);
                let mut index = self.arithmetic.evaluate(&distance);
                if !is_certain {
                    let is_inside = self.arithmetic.is_at_most(index, steps);
                    case.conditions.extend((!is_last).then_some(is_inside));
                    if steps > 0 {
                        index = self.arithmetic.or_zero(is_inside, index);
                    }
                }
                within.terms.extend((steps > 0).then_some(Term {
                    index,
                    stride: modulus,
                    max: Some(steps),
                }));
            }
            let size = self.shapes[member.shape].size;
            self.descend(member.shape, size, case, within, is_certain)?;
        }
        Some(())
    }

    /// The members in which an offset may lie that goes up by `modulus` from its least.
    fn spans(&self, members: &[Field], bounds: Bounds, modulus: u32) -> Option<Vec<Span>> {
        let Bounds { least, greatest } = bounds;
        let span = |&member: &Field| {
            let skipped = Integer::div_ceil(&member.offset.saturating_sub(least), &modulus);
            let first = skipped.checked_mul(modulus)?.checked_add(least)?;
            let last = greatest.min(member.offset + (self.shapes[member.shape].size - 1));
            Some(Span { member, first, steps: last.checked_sub(first)? / modulus })
        };
        let spans: Vec<Span> = members.iter().filter_map(span).take(MAX_CASES + 1).collect();
        (spans.len() <= MAX_CASES).then_some(spans)
    }
}
