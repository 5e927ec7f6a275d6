//! The legal type that stands for each type in memory, inside aggregates and across calls. For a
//! kernel:
//!
//! ```text
//! i1             i8
//! i128           [2 x i64]
//! { i24, i8 }    { i32, i8 }
//! ```
//!
//! In a kernel it has the size and the member offsets that the data layout gives the original, and
//! has them under OpenCL C's layout too, which is the one that consumers apply. In a shader it has
//! the original's shape, so that an access chain keeps its indices.

use spirv_llc_ir::{Align, FunctionType, StructType, Type, TypeData};

use super::Rules;

impl Rules<'_> {
    /// The memory type of `ty`: a placeholder if it is empty, and `void` if it has no meaning on a
    /// device.
    #[inline]
    pub(crate) fn memory_type(&self, ty: Type) -> Type {
        self.types
            .stand_in(ty, |data| self.of_target().derive(ty, data))
            .unwrap_or_else(|| self.primitive_memory_type(ty))
    }

    /// What an instruction that accesses a `ty` takes a pointer to. A number stays one, even if the
    /// layout pads it.
    pub(crate) fn viewed_type(&self, ty: Type) -> Type {
        let number = if ty.scalar() == Type::BFLOAT && !self.is_legal(ty) {
            ty.with_scalar(Type::I16)
        } else {
            ty
        };
        if number.scalar_bits() > Some(1) && self.is_legal(number) {
            number
        } else {
            self.memory_type(ty)
        }
    }

    /// Whether `ty` holds nothing, and so is never accessed. A kernel's memory types leave it out.
    pub(crate) fn is_empty(&self, ty: Type) -> bool {
        self.types.is_aggregate(ty)
            && match self.has_physical_memory {
                true => self.types.size(ty) == 0,
                false => self.types.member_count(ty) == Some(0),
            }
    }

    /// Whether the memory type of `ty` lists its lanes. If not, it is integers that hold its bits,
    /// lowest first.
    pub(crate) fn is_stored_by_lanes(&self, ty: Type) -> bool {
        let stride = self.types.size(ty.scalar());
        let is_dense = || {
            self.types.bits(ty.scalar()) == 8 * stride && self.types.size(ty).is_multiple_of(stride)
        };
        ty.is_vector() && (!self.has_physical_memory || is_dense())
    }

    /// Where a member that is not empty went in the memory type of its aggregate.
    pub(crate) fn member_index(&self, aggregate: Type, index: u32) -> u32 {
        match self.types.field_offsets(aggregate).get(index as usize) {
            Some(offset) if self.has_physical_memory => {
                self.types
                    .field_offsets(self.memory_type(aggregate))
                    .partition_point(|at| at < offset) as u32
            }
            _ => index,
        }
    }

    fn primitive_memory_type(&self, ty: Type) -> Type {
        if self.is_legal(ty) && !self.has_physical_memory
            || !ty.scalar().is_scalar()
            || ty.is_pointer()
        {
            return ty;
        }
        let types = self.types;
        let lane = ty.scalar();

        // A shader's memory has no layout to keep, so any type with room for the bits serves.
        if !self.has_physical_memory {
            let bits = types.bits(lane) as u32;
            return match bits {
                _ if ty.is_vector() => types.array(self.memory_type(lane), ty.lanes().into()),
                _ if ty.is_float() => self.memory_type(Type::int(bits)),
                _ if bits <= self.word_bits() => self.widened(bits),
                _ => types.array(self.word, self.word_count(ty) as u64),
            };
        }

        // In a kernel, a legal type stands for itself if OpenCL C gives it the same size.
        let size = types.size(ty);
        let is_dense = !ty.is_vector() || self.is_stored_by_lanes(ty);
        if self.is_legal(ty)
            && lane != Type::I1
            && is_dense
            && size == self.natural_align(ty).bytes()
        {
            return ty;
        }

        // Any other fills its size with its lanes, or else with the widest integers that divide it.
        let repeated = |unit, count| if count == 1 { unit } else { types.array(unit, count) };
        if self.is_stored_by_lanes(ty) {
            return repeated(self.memory_type(lane), size / types.size(lane));
        }
        if lane.is_pointer() {
            return Type::VOID;
        }
        let fits = |&unit: &Type| {
            types.size(unit) == types.store_size(unit) && size.is_multiple_of(types.size(unit))
        };
        let unit = [Type::I64, Type::I32, Type::I16].into_iter().find(fits).unwrap_or(Type::I8);
        repeated(unit, size / types.store_size(unit))
    }

    fn derive(&self, ty: Type, data: &TypeData) -> Type {
        let types = self.types;
        match data {
            TypeData::Foreign(_) => Type::VOID,
            TypeData::Opaque(_) | TypeData::Target(_) => ty,
            TypeData::Function(signature) => self.signature(signature, false),
            &TypeData::TypedPointer(pointee, space) => match self.viewed_type(pointee) {
                Type::VOID => ty,
                pointee => types.typed_pointer(pointee, space),
            },
            _ if data.parts().any(|part| self.memory_type(part) == Type::VOID) => Type::VOID,
            _ if !types.is_sized(ty) => ty,
            _ if self.is_empty(ty) && self.has_physical_memory => Type::I8,
            // SPIR-V has no empty array, and Mesa cannot pass an empty struct to a function.
            &TypeData::Array(element, 0) => types.array(self.memory_type(element), 1),
            _ if self.is_empty(ty) => types.structure(&[Type::I32]),
            // Members are told apart by their offsets, which saturate.
            _ if types
                .field_offsets(ty)
                .last()
                .is_some_and(|&offset| i64::try_from(offset).is_err()) =>
            {
                Type::VOID
            }
            &TypeData::Array(element, length) => types.array(self.memory_type(element), length),
            TypeData::Struct(structure) => self.memory_struct(ty, structure),
        }
    }

    fn memory_struct(&self, ty: Type, structure: &StructType) -> Type {
        let types = self.types;
        let with = |fields: Vec<Type>, packed| {
            types.intern(TypeData::Struct(StructType {
                name: structure.name.clone(),
                fields: fields.into(),
                packed,
            }))
        };
        let members = || {
            let all = structure.fields.iter().zip(types.field_offsets(ty));
            all.filter(|member| !(self.has_physical_memory && self.is_empty(*member.0)))
                .map(|(&field, &offset)| (self.memory_type(field), offset))
        };

        // The same members, each in its memory type, serve wherever they land where they were.
        let alike = with(members().map(|member| member.0).collect(), structure.packed);
        let offsets = types.field_offsets(alike).iter().copied();
        let keeps_layout =
            || types.size(alike) == types.size(ty) && offsets.eq(members().map(|member| member.1));
        if !self.has_physical_memory || keeps_layout() && self.has_natural_layout(alike) {
            return alike;
        }

        // Otherwise the struct is packed, and bytes of padding put each member at its offset.
        let mut fields = Vec::new();
        let mut end = 0;
        for (field, offset) in members() {
            fields.extend((offset > end).then(|| types.array(Type::I8, offset - end)));
            fields.push(field);
            end = offset.saturating_add(types.size(field));
        }
        fields.extend((types.size(ty) > end).then(|| types.array(Type::I8, types.size(ty) - end)));
        with(fields, true)
    }

    /// Whether OpenCL C lays a struct of memory types out as the data layout does, and aligns it so
    /// too.
    fn has_natural_layout(&self, ty: Type) -> bool {
        let Some(structure) = self.types.as_struct(ty).filter(|structure| !structure.packed) else {
            return true;
        };
        let mut end = 0;
        let mut most = Align::ONE;
        let offsets_agree =
            structure.fields.iter().zip(self.types.field_offsets(ty)).all(|(&field, &offset)| {
                let align = self.natural_align(field);
                let agrees = align.round_up(end) == offset;
                end = offset.saturating_add(self.types.size(field));
                most = most.max(align);
                agrees
            });
        offsets_agree && most == self.types.align(ty)
    }

    /// The alignment of a memory type in OpenCL C.
    fn natural_align(&self, ty: Type) -> Align {
        match self.types.data(ty) {
            Some(&TypeData::Array(element, _)) => self.natural_align(element),
            // A struct is a memory type only if the two layouts align it alike.
            Some(_) => self.types.align(ty),
            None => Align::covering(self.types.store_size(ty)),
        }
    }

    /// The type in which an argument or result travels. The host writes a kernel's arguments as
    /// memory.
    pub(crate) fn carrier(&self, ty: Type, is_kernel: bool) -> Type {
        if self.is_legal(ty) && !(is_kernel && ty.scalar() == Type::I1) {
            return ty;
        }
        Some(self.memory_type(ty)).filter(|&memory| memory != Type::VOID).unwrap_or(ty)
    }

    /// A signature with each parameter and the result replaced by its carrier.
    pub(crate) fn signature(&self, signature: &FunctionType, is_kernel: bool) -> Type {
        self.types.intern(TypeData::Function(FunctionType {
            result: self.carrier(signature.result, false),
            params: signature.params.iter().map(|&param| self.carrier(param, is_kernel)).collect(),
            variadic: signature.variadic,
        }))
    }
}
