//! Decides how each access reaches its object, and which objects must be declared as flat arrays.

use std::slice;

use hashbrown::HashSet;
use spirv_llc_ir::{Access, Body, Dfg, Op, Type, Types, Value};

use super::Analysis;
use super::objects::{Object, Objects, Root};
use super::offset::{DryRun, Offset};
use super::plan::{Piece, Region};
use super::units::MAX_UNIT;
use super::views::View;
use crate::lower::addressing::address_types::holds_address;
use crate::lower::context::Context;
use crate::lower::entry_points::{self, Callers};
use crate::lower::resources::Resource;
use crate::support::error::{Fault, Result};
use crate::target::spaces;

/// The most bytes that one load or store may take apart.
const MAX_ACCESS: u64 = 1 << 20;
/// The most members that a module's loads and stores may be taken apart into. Each takes two of its
/// 2²² ids.
const MAX_MEMBERS: usize = 1 << 21;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Load,
    Store,
    Atomic,
}

/// What an instruction does to memory.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) mode: Mode,
    pub(super) ty: Type,
    /// The alignment that it promises, as far as that matters.
    pub(super) align: u32,
    /// The same, up to the size of the widest vector.
    pub(super) vector_align: u32,
    /// Whether it only moves padding along, which an object need not have.
    pub(super) is_padding: bool,
}

impl Request {
    /// The pointer that an instruction accesses, and how.
    pub(super) fn of(
        dfg: &Dfg,
        types: &Types,
        padding: &HashSet<Value>,
        inst: Value,
    ) -> Option<(Value, Self)> {
        let (pointer, ty, mode, access) = match (dfg[inst].op, dfg.operands(inst)) {
            (Op::Load(access), &[pointer]) => (pointer, dfg.ty(inst), Mode::Load, access),
            (Op::Store(access), &[value, pointer]) => (pointer, dfg.ty(value), Mode::Store, access),
            (Op::AtomicRmw(_, access) | Op::CmpXchg(access, _), &[pointer, value, ..]) => {
                (pointer, dfg.ty(value), Mode::Atomic, access)
            }
            _ => return None,
        };
        let Access { align, ordering, .. } = access;
        let vector_align = align.bytes().min(MAX_UNIT.into()) as u32;
        let is_atomic = ordering.is_some() || mode == Mode::Atomic;
        let (mode, align) =
            if is_atomic { (Mode::Atomic, types.size(ty)) } else { (mode, align.bytes().min(4)) };
        Some((
            pointer,
            Self {
                mode,
                ty,
                align: align as u32,
                vector_align,
                is_padding: padding.contains(&inst),
            },
        ))
    }

    /// The narrowest type on which Vulkan can carry out this atomic access.
    pub(super) fn atomic_unit(self) -> Type {
        if matches!(self.ty, Type::I8 | Type::I16) { Type::I32 } else { self.ty }
    }

    /// The same access to a member that starts `at` bytes in.
    pub(super) fn member(self, ty: Type, at: u32) -> Self {
        let [align, vector_align] =
            [self.align, self.vector_align].map(|align| 1 << (align | at).trailing_zeros());
        Self { ty, align, vector_align, ..self }
    }
}

/// The members of an aggregate that hold data: index, offset and type.
pub(super) fn members(types: &Types, ty: Type) -> impl Iterator<Item = (u32, u32, Type)> {
    let count = if types.size(ty) == 0 { 0 } else { types.member_count(ty).unwrap_or(0) };
    (0..count).filter_map(move |index| {
        let member = types
            .member(ty, index)
            .filter(|&member| types.size(member) > 0 && !types.is_padding(member))?;
        Some((index as u32, types.member_offset(ty, index)? as u32, member))
    })
}

impl Objects<'_> {
    pub(super) fn region<'r>(
        &mut self,
        root: Root,
        unit: Option<Type>,
        offset: &'r Offset,
        ty: Type,
    ) -> Region<'r> {
        let shape = self.shape(View { object: root.object, unit });
        let whole = if self.cx.types.is_aggregate(ty) { self.shapes.of(ty) } else { None };
        let size =
            whole.map_or(self.cx.types.store_size(ty) as u32, |whole| self.shapes[whole].size);
        let extent = self.cx.types.size(self[root].ty) as u32;
        Region {
            shape,
            extent,
            member: root.member.filter(|_| unit.is_none()),
            offset,
            size,
            whole,
        }
    }

    /// Whether one access chain reaches a whole aggregate of the requested type.
    pub(super) fn holds_whole(&mut self, root: Root, offset: &Offset, request: Request) -> bool {
        let object = &self[root];
        if object.shape.is_none() || object.flat_unit.is_some() || object.is_laid_out() {
            return false;
        }
        let offset = offset.aligned(request.align, &mut DryRun);
        let region = self.region(root, None, &offset, request.ty);
        region.whole.is_some_and(|whole| self.shapes[whole].plain == request.ty)
            && self.shapes.first_type(region) == Some(request.ty)
    }

    /// Whether the object's declared type can serve a request.
    pub(super) fn fits(&mut self, root: Root, offset: &Offset, request: Request) -> bool {
        let types = self.cx.types;
        if self[root].shape.is_none() {
            return false;
        }
        if types.is_aggregate(request.ty) {
            return self.holds_whole(root, offset, request)
                || members(types, request.ty).all(|(_, at, ty)| {
                    self.members_surveyed += 1;
                    self.serves(root, &offset.plus(at), request.member(ty, at))
                });
        }
        let offset = offset.aligned(request.align, &mut DryRun);
        let region = self.region(root, None, &offset, request.ty);
        let Some(plan) = self.shapes.plan(region, &mut DryRun) else { return false };
        let is_complete = request.is_padding
            || self[root].is_constant_block()
            || plan.iter().map(|piece| piece.length).sum::<u32>() == region.size;
        let is_boolean = matches!(&plan[..], [Piece { ty: Type::I1, .. }, ..]);
        match request.mode {
            // A variable that is declared as a boolean has no parts, and can be given only a
            // boolean.
            _ if is_boolean
                && (plan[0].within.is_some()
                    || request.mode != Mode::Load && request.ty != Type::I1) =>
            {
                false
            }
            Mode::Atomic => {
                let unit = request.atomic_unit();
                let is_aligned = |piece: &Piece| piece.within.is_none() || unit != request.ty;
                matches!(&plan[..], [piece] if piece.ty == unit && is_aligned(piece))
            }

            // Writing a part of a scalar rewrites the rest, which another invocation may be
            // changing.
            Mode::Store if self[root].is_shared() => {
                is_complete && plan.iter().all(|piece| piece.within.is_none())
            }
            Mode::Load | Mode::Store => is_complete,
        }
    }

    /// Whether a load of a number or a vector has a few cases, which the declared type can serve.
    pub(super) fn has_cases(&mut self, root: Root, offset: &Offset, request: Request) -> bool {
        if !self[root].is_constant_block() || !request.ty.scalar().is_scalar() {
            return false;
        }
        let offset = offset.aligned(request.align, &mut DryRun);
        let request = Request { align: 1, ..request };
        self.cases(root, &offset, request.ty, &mut DryRun)
            .is_some_and(|cases| cases.iter().all(|case| self.fits(root, &case.offset, request)))
    }

    /// Whether a request needs no flat view.
    fn serves(&mut self, root: Root, offset: &Offset, request: Request) -> bool {
        self.fits(root, offset, request) || self.has_cases(root, offset, request)
    }

    /// The unit of the flat view that serves a request for a number or a vector; `None` for the
    /// declared type.
    ///
    /// A buffer can be bound to several variables, so it has a view for each width that its
    /// accesses need.
    pub(super) fn choose_unit(
        &mut self,
        root: Root,
        offset: &Offset,
        request: Request,
    ) -> Option<Type> {
        if !self[root].has_views() {
            return self[root].flat_unit;
        }
        if self.is_untyped(root) {
            return Some(self.natural_unit(root, offset, request));
        }
        let size = self.cx.types.store_size(request.ty) as u32;
        let align = if offset.terms.is_empty() {
            offset.alignment(4)
        } else {
            offset.alignment(4).max(request.align)
        };
        match request.mode {
            _ if self.fits(root, offset, Request { is_padding: false, ..request }) => None,
            Mode::Atomic => Some(request.ty),
            // The standard layout of a uniform block allows no shorter stride.
            _ if self[root].space == spaces::UNIFORM => Some(Type::I32.vector(4)),
            // A buffer may end in the middle of a word.
            _ if (align | size) % 4 == 2
                && self[root].space == spaces::STORAGE_BUFFER
                && self.cx.rules().is_legal(Type::I16) =>
            {
                Some(Type::I16)
            }
            _ => Some(Type::I32),
        }
    }

    /// Checks each access of a function, and flattens the variables whose types do not fit one.
    pub(super) fn survey(
        &mut self,
        body: &Body,
        analysis: &Analysis,
        callers: &Callers,
    ) -> Result<()> {
        let dfg = &body.dfg;
        let cx = self.cx;
        for inst in body.insts() {
            let Some((pointer, request)) = Request::of(dfg, cx.types, &analysis.padding, inst)
            else {
                // Whatever a call is given must be declared, though nothing is known of its
                // accesses.
                if matches!(dfg[inst].op, Op::Call(_)) {
                    for &operand in dfg.operands(inst) {
                        for root in analysis.addresses.place(operand).roots {
                            self[root].is_used = true;
                        }
                    }
                }
                continue;
            };

            // The access must suit each object that it may go to.
            let place = analysis.addresses.place(pointer);
            let is_write = !matches!(dfg[inst].op, Op::Load(_));
            check_type(cx, request).map_err(|fault| fault.at(inst))?;
            for &root in place.roots.iter().filter(|&&root| root != Root::NULL) {
                let choice = place.offset.as_choice(dfg).filter(|_| self[root].is_constant_block());
                for offset in choice.as_ref().map_or(slice::from_ref(&place.offset), |it| &it.1) {
                    self.admit(root, offset, request, is_write, callers)
                        .map_err(|fault| fault.at(inst))?;
                }
            }

            // Whether copied padding matters is known only once every object's form is.
            if request.is_padding
                && is_write
                && let value = dfg.operands(inst)[0]
                && let Op::Load(_) = dfg[value].op
            {
                let sources = analysis.addresses.place(dfg.operands(value)[0]).roots;
                for root in place.roots {
                    self.padding_sources.entry(root.object).or_default().extend(&sources);
                }
            }
        }
        Ok(())
    }

    /// Checks one access to one object, and flattens the object if its type cannot serve it.
    fn admit(
        &mut self,
        root: Root,
        offset: &Offset,
        request: Request,
        is_write: bool,
        callers: &Callers,
    ) -> Result<()> {
        if self.members_surveyed > MAX_MEMBERS {
            return Err(Fault::limit(format!(
                "loads and stores of aggregates have more than {MAX_MEMBERS} members in all"
            )));
        }
        let is_kernel = self.cx.target.has_opencl_source();
        let rules = self.cx.rules();
        let object = &mut self[root];
        object.is_used = true;
        // A kernel's pointer may choose between a constant and other memory, and be written.
        if is_write && !object.is_writable() && !is_kernel {
            return Err(Fault::invalid("a store to memory that a shader can only read"));
        }
        let access =
            if is_write { entry_points::Access::Write } else { entry_points::Access::Read };
        callers.check_access(object.space, access)?;
        if request.mode == Mode::Atomic
            && object.is_shared()
            && !rules.is_legal(request.atomic_unit())
        {
            return Err(Fault::unsupported("atomic operations on `i64` cannot be emulated")
                .help("take Int64 out of --avoid-spirv-capabilities"));
        }
        match object.resource() {
            Some(Resource::Opaque(_)) => {
                return Err(Fault::invalid("this resource has no memory to access"));
            }

            // A buffer or an image is never flattened: each access picks its own view.
            Some(_) => return Ok(()),
            None if object.has_views() => return Ok(()),
            None => {}
        }
        // What no other invocation sees needs no atomics.
        let plain = Request {
            mode: if is_write { Mode::Store } else { Mode::Load },
            align: request.align.min(4),
            ..request
        };
        let request = if object.is_shared() { request } else { plain };
        if request.mode == Mode::Atomic {
            let widest = self.atomic_types.entry(root.object).or_insert(request.atomic_unit());
            if (*widest, request.ty) == (Type::I32, Type::I64) {
                *widest = Type::I64;
            }
        }
        // A kernel's local argument has no type, and takes that of its accesses if they agree.
        if self[root].length_id.is_some() {
            let unit = self.natural_unit(root, offset, request);
            if *self[root].flat_unit.get_or_insert(unit) == unit {
                return Ok(());
            }
        }
        if self[root].flat_unit.is_none() && self.serves(root, offset, request) {
            return Ok(());
        }
        if self[root].is_interface() {
            let types = self.cx.types;
            let declared = self[root].ty;
            return Err(Fault::unsupported(format!(
                "this access to a `{}` does not fit the members of `{}`, which is part of the \
                 shader's interface",
                types.display(request.ty),
                types.display(declared)
            )));
        }
        self.flatten(root);
        Ok(())
    }

    fn flatten(&mut self, root: Root) {
        self[root].flat_unit =
            Some(self.atomic_types.get(&root.object).copied().unwrap_or(Type::I32));
    }

    /// A buffer or a flat variable keeps its padding, so whatever is copied into that must keep its
    /// own.
    pub(super) fn keep_copied_padding(&mut self) {
        let keeps_padding = |object: &Object| object.flat_unit.is_some() || object.has_views();
        let mut pending: Vec<u32> = self.padding_sources.keys().copied().collect();
        pending.retain(|&object| keeps_padding(&self.objects[object as usize]));
        while let Some(object) = pending.pop() {
            for source in self.padding_sources.remove(&object).unwrap_or_default() {
                if source != Root::NULL
                    && !keeps_padding(&self[source])
                    && !self[source].is_interface()
                {
                    self.flatten(source);
                    pending.push(source.object);
                }
            }
        }
    }
}

fn check_type(cx: Context<'_>, request: Request) -> Result<()> {
    let types = cx.types;
    let ty = request.ty;
    if types.size(ty) > MAX_ACCESS {
        return Err(Fault::limit(format!(
            "a shader cannot load or store more than {MAX_ACCESS} bytes at once"
        )));
    }
    if holds_address(types, ty) {
        let fault = Fault::unsupported(
            "a shader cannot keep a pointer or a resource handle in this memory",
        );
        return Err(fault.help("only local and static variables can hold one"));
    }
    let is_word = [Type::I32, Type::I64, Type::HALF, Type::FLOAT, Type::DOUBLE].contains(&ty);
    let is_kernels_part = cx.target.has_opencl_source() && request.atomic_unit() != ty;
    if request.mode == Mode::Atomic && !is_word && !is_kernels_part {
        return Err(Fault::unsupported(format!(
            "Vulkan has no atomic operations on `{}`",
            types.display(ty)
        )));
    }
    Ok(())
}
