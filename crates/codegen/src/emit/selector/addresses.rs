//! `getelementptr`, as access chains.
//!
//! Optimisers reduce most of them to byte offsets. Where an offset lands on a member of the base's
//! pointee, the chain to that member is rebuilt, which saves two casts and keeps the types that
//! consumers optimise by. If `%p` points to a `{ i32, float }`:
//!
//! ```text
//! %q = getelementptr i8, ptr %p, i64 4    %q = OpPtrAccessChain %ptr_to_float %p %uint_0 %uint_1
//! ```

use smallvec::SmallVec;
use spirv_llc_ir::{Flags, Node, Type, TypeData, Types, Value};
use spirv_llc_mc_desc::Opcode;

use super::{Selected, Selector};
use crate::emit::fragment::Ref;
use crate::emit::pointee_types::is_byte_offset;
use crate::target::rules::Rules;

type Path = SmallVec<[u32; 8]>;

/// The member of an array or struct that holds the byte at `offset`: its index, its type and the
/// offset within it.
fn member_at_offset(types: &Types, ty: Type, offset: u64) -> Option<(u32, Type, u64)> {
    let (index, member, start) = match types.data(ty)? {
        &TypeData::Array(element, length) => {
            let stride = types.size(element);
            let index = offset.checked_div(stride).filter(|&index| index < length)?;
            (index, element, index * stride)
        }
        TypeData::Struct(structure) => {
            let offsets = types.field_offsets(ty);
            let index = offsets.partition_point(|&start| start <= offset).checked_sub(1)?;
            (index as u64, structure.fields[index], offsets[index])
        }
        _ => return None,
    };
    // Indices are signed.
    Some((i32::try_from(index).ok()? as u32, member, offset - start))
}

/// The path to a member of `ty` that starts at `offset`: to one of type `wanted` if there is one,
/// else the outermost.
fn path_to_offset(
    types: &Types,
    mut ty: Type,
    mut offset: u64,
    wanted: Type,
) -> Option<(Path, Type)> {
    let mut path = Path::new();
    let mut outermost = None;
    loop {
        if offset == 0 {
            if ty == wanted {
                return Some((path, ty));
            }
            outermost.get_or_insert((path.len(), ty));
        }
        let Some((index, member, within)) = member_at_offset(types, ty, offset) else { break };
        path.push(index);
        ty = member;
        offset = within;
    }
    let (depth, ty) = outermost?;
    path.truncate(depth);
    Some((path, ty))
}

fn pointer_chain_opcode(flags: Flags) -> Opcode {
    if flags.contains(Flags::INBOUNDS) {
        Opcode::InBoundsPtrAccessChain
    } else {
        Opcode::PtrAccessChain
    }
}

/// What it takes to step a pointer over whole elements. Such steps come in long runs.
#[derive(Clone, Copy)]
pub(super) struct Stepping {
    pointer: Type,
    pointee: Type,
    /// An element has `1 << shift` bytes.
    shift: u32,
    /// The type that counts elements.
    index: Type,
}

impl Selector<'_, '_> {
    #[inline(always)]
    pub(super) fn gep(&mut self, inst: Value, node: &Node, source: Type) -> Selected {
        if let (Type::I8, &[base, offset]) = (source, self.dfg.operands_of(node))
            && let Some(offset) = self.dfg.as_signed(offset)
            && let Some(selected) = self.whole_elements(inst, node, base, offset)
        {
            return selected;
        }
        self.other_gep(inst, source)
    }

    /// The commonest case, which needs no cast, no path and no division: a constant offset that
    /// steps over whole elements of the base's own pointee.
    #[inline(always)]
    fn whole_elements(
        &mut self,
        inst: Value,
        node: &Node,
        base: Value,
        offset: i64,
    ) -> Option<Selected> {
        let Selected { id, pointee } = self.selected(base);
        if pointee != self.solved(inst) {
            return None;
        }
        let stepping = match self.last_stepping {
            Some(last) if last.pointer == node.ty && last.pointee == pointee => last,
            _ => self.stepping(node.ty, pointee)?,
        };
        if offset.trailing_zeros() < stepping.shift {
            return None;
        } else if offset == 0 {
            return Some(Selected { id, pointee });
        }
        let element = self.element_count(stepping.index, offset >> stepping.shift);
        let ty = self.out.pointer_type(pointee, node.ty.address_space()?);
        let id = self.out.define_pair(pointer_chain_opcode(node.flags), ty, [id, element]);
        Some(Selected { id, pointee })
    }

    #[inline(never)]
    fn stepping(&mut self, pointer: Type, pointee: Type) -> Option<Stepping> {
        let space =
            pointer.address_space().filter(|_| self.program.target.has_physical_addressing())?;
        let shift = self.stride(pointee).filter(|size| size.is_power_of_two())?.trailing_zeros();
        let index = self.types.pointer_int(space);
        self.last_stepping = Some(Stepping { pointer, pointee, shift, index });
        self.last_stepping
    }

    #[inline(never)]
    fn other_gep(&mut self, inst: Value, source: Type) -> Selected {
        let (base, indices) = match self.dfg.operands(inst) {
            [base, indices @ ..] if !indices.is_empty() => (*base, indices),
            operands => return self.selected(operands[0]),
        };
        if is_byte_offset(self.types, self.dfg, inst, source)
            && let Some(selected) =
                self.byte_offset(inst, base, indices[0], self.types.size(source))
        {
            return selected;
        }
        let base = self.pointer(base, source);
        let element = (self.dfg.as_unsigned(indices[0]) != Some(0)).then(|| self.value(indices[0]));
        let members = self.values_of(&indices[1..]);
        self.chain(inst, base, element, &members, self.dfg.indexed_type(self.types, inst, source))
    }

    /// `base` plus `index` times `stride` bytes, if some better type than bytes can express it.
    fn byte_offset(
        &mut self,
        inst: Value,
        base: Value,
        index: Value,
        stride: u64,
    ) -> Option<Selected> {
        let own = self.selected(base).pointee;
        let wanted = self.solved(inst);

        // A run-time index can only step over elements of exactly its stride.
        let Some(count) = self.dfg.as_signed(index) else {
            let element = [own, wanted].into_iter().find(|&ty| self.stride(ty) == Some(stride))?;
            let base = self.pointer(base, element);
            let index = self.value(index);
            return Some(self.chain(inst, base, Some(index), &[], element));
        };

        // A constant is so many whole elements, then a path into one. The base's own pointee is
        // tried first, since it needs no cast.
        let offset = count.checked_mul(i64::try_from(stride).ok()?)?;
        let (pointee, elements, (mut path, member)) = [own, wanted].into_iter().find_map(|ty| {
            let size = i64::try_from(self.stride(ty)?).ok()?;
            // A step back past the member might leave the object, which `inbounds` forbids.
            let within = u64::try_from(offset % size).ok()?;
            Some((ty, offset / size, path_to_offset(self.types, ty, within, wanted)?))
        })?;
        let base = self.pointer(base, pointee);
        let index = self.types.pointer_int(self.space(inst));
        let element = (elements != 0).then(|| self.element_count(index, elements));
        path.iter_mut().for_each(|step| *step = self.out.number(Type::I32, (*step).into()).into());
        Some(self.chain(inst, base, element, &path, member))
    }

    /// The constant of the integer type `index` that steps over so many elements.
    #[inline(always)]
    fn element_count(&mut self, index: Type, elements: i64) -> Ref {
        let bits = index.int_bits().unwrap_or(u64::BITS);
        self.out.number(index, elements as u64 & u64::MAX >> (u64::BITS - bits))
    }

    /// The distance between elements of `ty`, if the data layout and every consumer agree on it.
    #[inline]
    fn stride(&mut self, ty: Type) -> Option<u64> {
        let types = self.types;
        let target = self.program.target;
        self.strides.get_or_insert_with(ty, || {
            let is_agreed = types.is_sized(ty)
                && types.as_target(ty).is_none()
                && Rules::new(target, types).memory_type(ty) == ty;
            Some(types.size(ty)).filter(|&size| is_agreed && size > 0)
        })
    }

    fn chain(
        &mut self,
        inst: Value,
        base: Ref,
        element: Option<Ref>,
        members: &[u32],
        pointee: Type,
    ) -> Selected {
        if element.is_none() && members.is_empty() {
            return Selected { id: base, pointee };
        }
        let flags = self.dfg[inst].flags;
        let ty = self.out.pointer_type(pointee, self.space(inst));
        let id = if self.program.target.has_physical_addressing() {
            // Kernels always get the form with an element: runtimes are tested on little else.
            let opcode = pointer_chain_opcode(flags);
            let element = element.unwrap_or_else(|| self.out.number(Type::I32, 0));
            let id = self.out.fresh();
            self.out.code.push_parts(
                opcode,
                [ty.into(), id.into(), base.into(), element.into()],
                members,
            );
            id
        } else if element.is_none() {
            let opcode = if flags.contains(Flags::INBOUNDS) {
                Opcode::InBoundsAccessChain
            } else {
                Opcode::AccessChain
            };
            let id = self.out.fresh();
            self.out.code.push_parts(opcode, [ty.into(), id.into(), base.into()], members);
            id
        } else {
            return self.refuse("logical addressing has no pointer arithmetic");
        };
        Selected { id, pointee }
    }
}
