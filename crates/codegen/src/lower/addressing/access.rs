//! Loads, stores and atomics, as accesses to the members that memory is declared with.

use smallvec::SmallVec;
use spirv_llc_ir::{
    Access, Align, BinaryOp, Builder, Flags, Op, Ordering, RmwOp, SyncScope, Type, Value,
};

use super::addresses::Place;
use super::cases::Case;
use super::fragments::{Fragments, stored_type};
use super::lowering::Lowering;
use super::objects::Root;
use super::offset::{Arithmetic, Offset};
use super::plan::{Piece, Plan};
use super::survey::{Mode, Request, members};
use super::views::{Element, View};
use crate::lower::resources::Resource;
use crate::support::error::{Fault, Result};
use crate::target::spaces;

/// The object that one access goes to.
#[derive(Clone, Copy)]
struct Site {
    root: Root,
    element: Option<Element>,
    flags: Flags,
}

const UNALIGNED: Access = Access::plain(Align::ONE);

impl Lowering<'_, '_> {
    /// Builds `inst` again for one root of its pointer, and gives its result.
    pub(super) fn access(
        &mut self,
        b: &mut Builder<'_>,
        inst: Value,
        place: &Place,
        root: Root,
        request: Request,
    ) -> Result<Option<Value>> {
        if let Some(Resource::Image(image)) = self.objects[root].resource() {
            return self.access_texel(b, inst, place, root, image, request);
        }
        // It is undefined for a kernel's store to reach a constant.
        if !self.objects[root].is_writable() && !matches!(b.body.dfg[inst].op, Op::Load(_)) {
            return Ok((b.ty(inst) != Type::VOID).then(|| b.undef(b.ty(inst))));
        }
        let site = Site { root, element: self.element(b, place), flags: b.body.dfg[inst].flags };
        let op = b.body.dfg[inst].op;
        let first = b.body.dfg.operands(inst)[0];

        // An atomic on shared memory must go to one scalar: of its own type, or a wider integer.
        if request.mode == Mode::Atomic && self.objects[root].is_shared() {
            let (view, plan) = self.plan(b, site, &place.offset, request)?;
            return match &plan[..] {
                [piece @ Piece { within: None, .. }] if piece.ty == request.ty => {
                    let pointer = self.pointer(b, site, view, piece);
                    let is_local = matches!(
                        self.objects[root].space,
                        spaces::WORKGROUP | spaces::TASK_PAYLOAD
                    );
                    Ok(self.repeat_atomic(b, inst, pointer, is_local))
                }
                [piece @ Piece { ty: Type::I32 | Type::I64, within: Some(within), .. }]
                    if request.ty.is_int() =>
                {
                    let pointer = self.pointer(b, site, view, piece);
                    Ok(self.atomic_within(b, inst, pointer, [request.ty, piece.ty], within))
                }
                _ => Err(Fault::unsupported(
                    "atomic operations of different types cannot share a variable",
                )),
            };
        }
        // What no other invocation writes needs no atomics.
        let plain = |mode| Request { mode, align: request.align.min(4), ..request };
        match op {
            Op::Load(_) => self.load(b, site, &place.offset, plain(Mode::Load)).map(Some),
            Op::Store(_) => {
                self.store(b, site, &place.offset, plain(Mode::Store), first).map(|()| None)
            }
            _ => {
                // The value may lie across members, so the operation works on a copy of it.
                let old = self.load(b, site, &place.offset, plain(Mode::Load))?;
                let copy = b.alloca(request.ty);
                b.store(old, copy, Align::ONE);
                let result = self.repeat_atomic(b, inst, copy, false);
                let new = b.load(request.ty, copy, Align::ONE);
                self.store(b, site, &place.offset, plain(Mode::Store), new).map(|()| result)
            }
        }
    }

    fn plan(
        &mut self,
        b: &mut Builder<'_>,
        site: Site,
        offset: &Offset,
        request: Request,
    ) -> Result<(View, Plan)> {
        let unit = self.objects.choose_unit(site.root, offset, request);
        let unit_size = unit
            .filter(|_| {
                self.objects.is_untyped(site.root) || self.objects[site.root].length_id.is_some()
            })
            .map(|it| b.types.size(it));
        let promised = unit_size.map_or(0, |size| request.vector_align.min(size as u32));
        let offset = offset.aligned(request.align.max(promised), b);
        let region = self.objects.region(site.root, unit, &offset, request.ty);
        let plan = self.objects.shapes.plan(region, b);
        let is_opaque = |ty: Type| !ty.scalar().is_scalar();
        let is_direct = |plan: &Plan| matches!(&plan[..], [piece] if piece.ty == request.ty);
        let plan = plan.filter(|plan| {
            is_direct(plan)
                || !is_opaque(request.ty) && !plan.iter().any(|piece| is_opaque(piece.ty))
        });
        let plan = plan.ok_or_else(|| {
            Fault::unsupported("an inline SPIR-V type can be accessed only as itself")
        })?;
        Ok((View { object: site.root.object, unit }, plan))
    }

    fn pointer(&mut self, b: &mut Builder<'_>, site: Site, view: View, piece: &Piece) -> Value {
        let content = self.objects.is_wrapped(view).then(|| b.i32(0));
        self.objects.chain(
            b,
            view,
            site.element,
            content.into_iter().chain(piece.indices.iter().copied()),
            piece.ty,
        )
    }

    /// Only an access through a device address states its alignment.
    fn access_of(&self, site: Site, piece: &Piece) -> Access {
        match self.objects[site.root].space {
            spaces::DEVICE_ADDRESS => Access::plain(Align::covering(self.cx.types.size(piece.ty))),
            _ => UNALIGNED,
        }
    }

    fn is_taken_apart(&mut self, site: Site, offset: &Offset, request: Request) -> bool {
        self.cx.types.is_aggregate(request.ty)
            && !self.objects.holds_whole(site.root, offset, request)
    }

    fn load(
        &mut self,
        b: &mut Builder<'_>,
        site: Site,
        offset: &Offset,
        request: Request,
    ) -> Result<Value> {
        if self.is_taken_apart(site, offset, request) {
            let mut aggregate = b.undef(request.ty);
            for (index, at, ty) in members(self.cx.types, request.ty) {
                let member = self.load(b, site, &offset.plus(at), request.member(ty, at))?;
                aggregate = b.insert_member(aggregate, member, index);
            }
            return Ok(aggregate);
        }

        match self.cases(b, site.root, offset, request) {
            Some(cases) => self.load_cases(b, site, cases, request),
            None => self.load_pieces(b, site, offset, request),
        }
    }

    /// The places that a load must choose among, if no one access chain serves it.
    fn cases(
        &mut self,
        b: &mut Builder<'_>,
        root: Root,
        offset: &Offset,
        request: Request,
    ) -> Option<Vec<Case>> {
        if !self.objects[root].is_constant_block() || self.objects.fits(root, offset, request) {
            return None;
        }
        if let Some((condition, [chosen, other])) = offset.as_choice(&b.body.dfg) {
            let chosen = Case { conditions: [condition].into_iter().collect(), offset: chosen };
            return Some(vec![chosen, Case { offset: other, ..Case::default() }]);
        }
        self.objects.has_cases(root, offset, request).then_some(())?;
        self.objects.cases(root, &offset.aligned(request.align, b), request.ty, b)
    }

    fn load_cases(
        &mut self,
        b: &mut Builder<'_>,
        site: Site,
        cases: Vec<Case>,
        request: Request,
    ) -> Result<Value> {
        let mut result = None;
        for Case { conditions, offset } in cases.into_iter().rev() {
            let value = self.load_pieces(b, site, &offset, Request { align: 1, ..request })?;
            result = Some(match result {
                Some(later) => {
                    let holds = conditions.into_iter().reduce(|all, next| b.and(all, next));
                    holds.map_or(value, |holds| b.select(holds, value, later))
                }
                None => value,
            });
        }
        Ok(result.expect("a load has at least one case"))
    }

    /// Loads each member that holds some of the bytes, and joins them.
    fn load_pieces(
        &mut self,
        b: &mut Builder<'_>,
        site: Site,
        offset: &Offset,
        request: Request,
    ) -> Result<Value> {
        let (view, plan) = self.plan(b, site, offset, request)?;
        let mut fragments = Fragments::default();
        for piece in &plan {
            let pointer = self.pointer(b, site, view, piece);
            let mut value =
                b.flagged(Op::Load(self.access_of(site, piece)), piece.ty, site.flags, &[pointer]);
            match &piece.within {
                None if piece.ty == request.ty => return Ok(value),
                None if piece.ty == Type::I1 => {
                    value = b.zext_or_trunc(value, Type::int(8 * piece.length))
                }
                None => {}
                Some(within) => {
                    let (bits, shift) = position(b, piece.ty, within);
                    value = b.bitcast(value, bits);
                    value = b.lshr(value, shift);
                    value = b.zext_or_trunc(value, Type::int(8 * piece.length));
                }
            }
            fragments.push(piece.at, value);
        }
        Ok(fragments.read(b, 0, request.ty))
    }

    fn store(
        &mut self,
        b: &mut Builder<'_>,
        site: Site,
        offset: &Offset,
        request: Request,
        value: Value,
    ) -> Result<()> {
        if self.is_taken_apart(site, offset, request) {
            return members(self.cx.types, request.ty).try_for_each(|(index, at, ty)| {
                let member = b.extract_member(value, index);
                self.store(b, site, &offset.plus(at), request.member(ty, at), member)
            });
        }

        // The value is cut up only if no member takes it whole.
        let (view, plan) = self.plan(b, site, offset, request)?;
        let mut fragments = None;
        for piece in &plan {
            let pointer = self.pointer(b, site, view, piece);
            let mut read = |b: &mut Builder<'_>, ty| match ty == request.ty {
                true if piece.at == 0 => value,
                _ => fragments.get_or_insert_with(|| Fragments::of(b, value)).read(b, piece.at, ty),
            };
            let Some(within) = &piece.within else {
                let part = read(b, piece.ty);
                b.flagged(
                    Op::Store(self.access_of(site, piece)),
                    Type::VOID,
                    site.flags,
                    &[part, pointer],
                );
                continue;
            };
            let part = read(b, Type::int(8 * piece.length));
            self.store_within(b, site, pointer, piece.ty, within, part)?;
        }
        Ok(())
    }

    /// Changes some bytes of a scalar and keeps the rest, which another invocation may be changing.
    fn store_within(
        &mut self,
        b: &mut Builder<'_>,
        site: Site,
        pointer: Value,
        ty: Type,
        within: &Offset,
        part: Value,
    ) -> Result<()> {
        // Move the part to its place in the scalar, and mask the bits that stay.
        let (bits, shift) = position(b, ty, within);
        let ones = b.constant(bits, u64::MAX >> (64 - b.types.bits(b.ty(part))));
        let mask = b.shl(ones, shift);
        let part = b.zext_or_trunc(part, bits);
        let kept = b.not(mask);
        let part = b.shl(part, shift);
        let object = &self.objects[site.root];
        if !object.is_shared() {
            let old = b.load(ty, pointer, Align::ONE);
            let old = b.bitcast(old, bits);
            let cleared = b.and(old, kept);
            let new = b.or(cleared, part);
            let new = b.bitcast(new, ty);
            b.flagged(Op::Store(UNALIGNED), Type::VOID, site.flags, &[new, pointer]);
        } else if [Type::I32, Type::I64].contains(&ty) {
            // Two atomics clear and set those bytes, and leave the others alone.
            let scope = if object.space == spaces::WORKGROUP {
                SyncScope::WorkGroup
            } else {
                SyncScope::Device
            };
            let access =
                Access { align: b.types.align(ty), ordering: Some(Ordering::Monotonic), scope };
            b.inst(Op::AtomicRmw(RmwOp::And, access), ty, &[pointer, kept]);
            b.inst(Op::AtomicRmw(RmwOp::Or, access), ty, &[pointer, part]);
        } else {
            return Err(Fault::unsupported(
                "a narrow store cannot share a variable with atomic operations on floats",
            ));
        }
        Ok(())
    }

    /// A pointer that a call can take: to the outermost member that starts at the place.
    pub(super) fn argument(
        &mut self,
        b: &mut Builder<'_>,
        place: &Place,
        root: Root,
    ) -> Result<Value> {
        let object = &self.objects[root];
        let view = View { object: root.object, unit: object.flat_unit };
        let is_laid_out = object.is_laid_out();
        let found =
            (object.shape.is_some() || view.unit.is_some()).then(|| self.objects.shape(view));
        let found = found
            .and_then(|shape| self.objects.shapes.outermost(shape, root.member, &place.offset, b));
        let (indices, shape) = found.ok_or_else(|| {
            Fault::unsupported("a pointer that a call takes must point to a whole member")
        })?;
        let indices: SmallVec<[Value; 4]> =
            self.objects.is_wrapped(view).then(|| b.i32(0)).into_iter().chain(indices).collect();
        let data = &self.objects.shapes[shape];
        let ty = match data.explicit.filter(|_| is_laid_out) {
            Some(_) if indices.is_empty() => self.objects.element_type(view, shape),
            explicit => explicit.unwrap_or(data.plain),
        };
        let element = self.element(b, place);
        Ok(self.objects.chain(b, view, element, indices, ty))
    }
}

/// The integer type as wide as a scalar, and how many bits into it an offset is.
pub(super) fn position(b: &mut Builder<'_>, scalar: Type, within: &Offset) -> (Type, Value) {
    let bits = Type::int(b.types.bits(stored_type(b, scalar)) as u32);
    if within.terms.is_empty() {
        return (bits, b.constant(bits, 8 * u64::from(within.constant as u32)));
    }
    let bytes = b.evaluate(within);
    let shift = b.binary_with(BinaryOp::Shl, bytes, 3);
    (bits, b.zext_or_trunc(shift, bits))
}
