//! Sizes, alignments and offsets of types. Sizes saturate, and a type without one counts as empty.

use crate::{AddressSpace, Align, Type, TypeData, TypeKind, Types};

#[derive(Default)]
pub(crate) struct Layout {
    size: u64,
    align: Align,
    sized: bool,
    offsets: Box<[u64]>,
}

impl Types {
    /// Whether `ty`, or any member of it at any depth, is no aggregate and passes `test`.
    pub fn has_leaf(&self, ty: Type, test: impl Fn(Type) -> bool) -> bool {
        if !self.is_aggregate(ty) {
            return test(ty);
        }
        // Literal structs share their parts, so each is visited once.
        let mut seen = hashbrown::HashSet::new();
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop() {
            match self.data(ty).filter(|_| self.is_aggregate(ty)) {
                Some(data) => pending.extend(data.parts().filter(|&part| seen.insert(part))),
                None if test(ty) => return true,
                None => {}
            }
        }
        false
    }

    #[inline]
    fn layout(&self, ty: Type) -> Option<&Layout> {
        self.entry(ty).map(|entry| entry.layout.get_or_init(|| self.lay_out(&entry.data)))
    }

    fn lay_out(&self, data: &TypeData) -> Layout {
        let like = |ty| Layout {
            size: self.size(ty),
            align: self.align(ty),
            sized: self.is_sized(ty),
            offsets: [].into(),
        };
        match data {
            &TypeData::Array(element, length) => {
                Layout { size: self.size(element).saturating_mul(length), ..like(element) }
            }
            TypeData::Struct(structure) => {
                let mut end = 0;
                let mut align = Align::ONE;
                let place = |&field: &Type| {
                    let field_align = if structure.packed { Align::ONE } else { self.align(field) };
                    let offset = field_align.round_up(end);
                    end = offset.saturating_add(self.size(field));
                    align = align.max(field_align);
                    offset
                };
                let offsets = structure.fields.iter().map(place).collect();
                if !structure.packed {
                    align = align.max(self.data_layout.aggregate_align);
                }
                let sized = structure.fields.iter().all(|&field| self.is_sized(field));
                Layout { size: align.round_up(end), align, sized, offsets }
            }
            &TypeData::TypedPointer(_, space) => like(Type::pointer(space)),
            TypeData::Target(target) => match (&*target.name, &*target.ints) {
                ("spirv.Padding", &[bytes]) => Layout { size: bytes.into(), ..like(Type::I8) },
                ("spirv.Type", &[_, size, align]) if size > 0 && align > 0 => Layout {
                    size: size.into(),
                    align: Align::covering(align.into()),
                    ..like(Type::I8)
                },
                ("spirv.Type", _) => like(Type::I32),
                _ => like(Type::PTR),
            },
            TypeData::Opaque(_) | TypeData::Function(_) | TypeData::Foreign(_) => Layout::default(),
        }
    }

    /// Whether values of `ty` can live in memory.
    pub fn is_sized(&self, ty: Type) -> bool {
        ty.scalar().is_scalar() || self.layout(ty).is_some_and(|layout| layout.sized)
    }

    /// Whether LLVM lets an access of `ty` be atomic: its size must be a power of two bytes.
    pub fn can_be_atomic(&self, ty: Type) -> bool {
        let bits = self.bits(ty);
        ty.scalar().is_scalar() && bits >= 8 && bits.is_power_of_two()
    }

    /// The bits that a value holds: 1 for `i1`, 96 for `<3 x float>`.
    pub fn bits(&self, ty: Type) -> u64 {
        match self.layout(ty) {
            Some(layout) => layout.size.saturating_mul(8),
            None => {
                let pointer_bits =
                    || ty.address_space().map(|space| self.data_layout.pointer_bits(space));
                u64::from(ty.scalar_bits().or_else(pointer_bits).unwrap_or(0))
                    * u64::from(ty.lanes())
            }
        }
    }

    /// The bytes that a store writes: 12 for `<3 x float>`.
    pub fn store_size(&self, ty: Type) -> u64 {
        self.layout(ty).map_or_else(|| self.bits(ty).div_ceil(8), |layout| layout.size)
    }

    /// The stride of an array of `ty`: 16 for `<3 x float>`.
    #[inline]
    pub fn size(&self, ty: Type) -> u64 {
        match (ty, self.layout(ty)) {
            // Old releases of LLVM let a layout align bytes to more than one. Bytes still count
            // offsets and fill gaps, so neither they nor their arrays are padded.
            (Type::I8, _) => 1,
            (_, Some(layout)) => match layout.align.round_up(layout.size) {
                padded if padded == layout.size || self.as_array(ty).is_none() => padded,
                _ => layout.size,
            },
            _ => self.align(ty).round_up(self.bits(ty).div_ceil(8)),
        }
    }

    /// The ABI alignment.
    pub fn align(&self, ty: Type) -> Align {
        let rules = &self.data_layout;
        match ty.kind() {
            TypeKind::Int(bits) => rules.int_align(bits),
            TypeKind::Float(kind) => rules.float_align(kind.bits()),
            TypeKind::Pointer(space) => rules.pointer_align(space),
            TypeKind::Vector(scalar, _) if rules.vectors_align_as_lanes => self.align(scalar),
            TypeKind::Vector(..) => rules.vector_align(self.bits(ty)),
            _ => self.layout(ty).map_or(Align::ONE, |layout| layout.align),
        }
    }

    /// The offsets of a struct's members; empty for any other type.
    pub fn field_offsets(&self, ty: Type) -> &[u64] {
        self.layout(ty).map_or(&[], |layout| &layout.offsets)
    }

    /// The offset of a member of a struct, array or vector, wrapping as `getelementptr` does.
    pub fn member_offset(&self, ty: Type, index: u64) -> Option<u64> {
        let member = self.member(ty, index)?;
        Some(match self.field_offsets(ty) {
            [] => self.size(member).wrapping_mul(index),
            offsets => offsets[index as usize],
        })
    }

    /// The integer type as wide as a pointer into `space`.
    pub fn pointer_int(&self, space: AddressSpace) -> Type {
        Type::int(self.data_layout.pointer_bits(space))
    }
}

#[cfg(test)]
mod tests {
    use crate::{AddressSpace, StructType, Type, TypeData, Types};

    fn types(layout: &str) -> Types {
        let mut types = Types::default();
        types.data_layout = layout.parse().unwrap();
        types
    }

    #[test]
    fn odd_scalars_and_vectors_are_padded() {
        let types = types("e-p:32:32-i64:64-v96:128");
        let sizes = |ty| (types.bits(ty), types.store_size(ty), types.size(ty));
        assert_eq!(sizes(Type::I1), (1, 1, 1));
        assert_eq!(sizes(Type::int(24)), (24, 3, 4));
        assert_eq!(sizes(Type::int(65)), (65, 9, 16));
        assert_eq!(sizes(Type::FLOAT.vector(3)), (96, 12, 16));
        assert_eq!(sizes(Type::I1.vector(9)), (9, 2, 2));
        assert_eq!(sizes(Type::pointer(AddressSpace::new(1))), (32, 4, 4));
    }

    #[test]
    fn vectors_can_align_as_their_lanes() {
        assert_eq!(types("e-ve-i64:64").size(Type::FLOAT.vector(3)), 12);
    }

    #[test]
    fn structs_are_padded_unless_packed() {
        let types = types("e-i64:64");
        let fields = [Type::I8, Type::I64, Type::I16];
        let plain = types.structure(&fields);
        let packed = types.intern(TypeData::Struct(StructType {
            name: None,
            fields: fields.into(),
            packed: true,
        }));
        assert_eq!((types.field_offsets(plain), types.size(plain)), (&[0, 8, 16][..], 24));
        assert_eq!((types.field_offsets(packed), types.size(packed)), (&[0, 1, 9][..], 11));
    }
}
