//! How memory is declared: which SPIR-V type stands for an LLVM type, and which bytes each member
//! holds.

use hashbrown::HashMap;
use spirv_llc_ir::{EntityRef, FloatKind, StructType, Type, TypeData, TypeKind, Types};

use super::names;
use crate::lower::context::Context;
use crate::support::member_names::MemberNames;
use crate::target::explicit_types;
use crate::target::module_info::StructNames;
use crate::target::rules::Rules;
use crate::target::spirv_type::SpirvType;

/// Offsets are 32-bit and signed.
pub(super) const MAX_SIZE: u32 = i32::MAX as u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape(u32);

impl EntityRef for Shape {
    fn new(index: usize) -> Self {
        Self(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone)]
pub(super) enum Form {
    /// A scalar or an opaque type.
    Leaf,
    /// An array or a vector. A length of zero is known only at run time.
    Sequence { element: Shape, stride: u32, length: u32 },
    /// Members in order, without padding.
    Struct(Box<[Field]>),
}

/// A member of a struct.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub(super) offset: u32,
    pub(super) shape: Shape,
}

#[derive(Clone)]
pub(super) struct ShapeData {
    pub(super) form: Form,
    /// Where its last byte of data ends.
    pub(super) size: u32,
    /// The size of its widest scalar.
    align: u32,
    /// The sizes of its scalars, as a mask.
    pub(super) scalar_sizes: u32,
    /// Whether the target has all its scalars. If not, its memory is declared as words.
    pub(super) is_declarable: bool,
    /// Its type in memory that has no layout.
    pub(super) plain: Type,
    /// Its type with offsets and strides, unless Vulkan allows none such.
    pub(super) explicit: Option<Type>,
}

#[derive(Clone)]
pub(super) struct Shapes<'a> {
    types: &'a Types,
    rules: Rules<'a>,
    shapes: Vec<ShapeData>,
    by_type: HashMap<Type, Option<Shape>>,
    /// The answers of [`marks_its_padding`](Self::marks_its_padding).
    marking: HashMap<Type, bool>,
    member_names: &'a MemberNames,
    pub(super) struct_names: Vec<StructNames>,
}

impl std::ops::Index<Shape> for Shapes<'_> {
    type Output = ShapeData;

    fn index(&self, shape: Shape) -> &ShapeData {
        &self.shapes[shape.index()]
    }
}

impl<'a> Shapes<'a> {
    pub(super) fn new(cx: Context<'a>) -> Self {
        Self {
            types: cx.types,
            rules: cx.rules(),
            shapes: Vec::new(),
            by_type: HashMap::new(),
            marking: HashMap::new(),
            member_names: &cx.options.member_names,
            struct_names: Vec::new(),
        }
    }

    fn push(&mut self, data: ShapeData) -> Shape {
        self.shapes.push(data);
        Shape::new(self.shapes.len() - 1)
    }

    /// The shape of a type of at most [`MAX_SIZE`] bytes; `None` if it holds no data.
    pub(super) fn of(&mut self, ty: Type) -> Option<Shape> {
        if let Some(&shape) = self.by_type.get(&ty) {
            return shape;
        }
        let shape = self.derive(ty);
        self.by_type.insert(ty, shape);
        shape
    }

    /// Whether the type says of each byte that no member has that it is padding, as clang's types
    /// for constant buffers do. Any other gap is memory like the rest.
    pub(super) fn marks_its_padding(&mut self, ty: Type) -> bool {
        if let Some(&known) = self.marking.get(&ty) {
            return known;
        }
        let types = self.types;
        let marks = match types.data(ty) {
            Some(&TypeData::Array(element, _)) => self.marks_its_padding(element),
            Some(TypeData::Struct(StructType { fields, .. })) => {
                fields.iter().map(|&field| types.size(field)).sum::<u64>() == types.size(ty)
                    && fields.iter().all(|&field| self.marks_its_padding(field))
            }
            Some(_) => true,
            None => types.store_size(ty) == types.size(ty),
        };
        self.marking.insert(ty, marks);
        marks
    }

    fn derive(&mut self, ty: Type) -> Option<Shape> {
        let types = self.types;
        let size = types.store_size(ty) as u32;
        match (ty.kind(), types.data(ty)) {
            (TypeKind::Int(64), _) if !self.rules.is_legal(ty) => self.of(Type::I32.vector(2)),
            (TypeKind::Int(8 | 16 | 32 | 64), _)
            | (TypeKind::Float(FloatKind::Half | FloatKind::Float | FloatKind::Double), _) => {
                Some(self.leaf(ty, size))
            }
            (TypeKind::Vector(lane, 1), _) => self.of(lane),
            (TypeKind::Vector(lane, lanes), _) if types.bits(lane) == 8 * types.size(lane) => {
                let element = self.of(lane)?;
                let stride = types.size(lane) as u32;
                let shape = self.sequence(element, stride, lanes);
                if lanes <= 4 && self[element].plain == lane {
                    let data = &mut self.shapes[shape.index()];
                    data.plain = ty;
                    data.explicit = Some(ty);
                }
                Some(shape)
            }
            (_, Some(&TypeData::Array(element, length))) if size > 0 => {
                let shape = self.of(element)?;
                Some(self.sequence(shape, types.size(element) as u32, length as u32))
            }
            (_, Some(TypeData::Struct(structure))) => self.padded_array(structure).or_else(|| {
                let offsets = types.field_offsets(ty).iter().map(|&offset| offset as u32);
                self.structure(structure, offsets)
            }),
            (_, Some(TypeData::Target(_))) => match SpirvType::of(types, ty)? {
                SpirvType::Layout { structure, offsets, .. } if offsets.is_sorted() => {
                    self.structure(types.as_struct(structure)?, offsets.iter().copied())
                }
                SpirvType::Inline { .. } => Some(self.leaf(ty, size)),
                _ => None,
            },
            (_, Some(_)) => None,
            // What no shader has as a type is kept as the integers that hold its bits.
            _ if size == 0 => None,
            _ => {
                // The widest integer, up to a word, that divides the size.
                let unit = 1 << (size | 4).trailing_zeros();
                let element = self.of(Type::int(8 * unit))?;
                Some(if size == unit { element } else { self.sequence(element, unit, size / unit) })
            }
        }
    }

    pub(super) fn leaf(&mut self, ty: Type, size: u32) -> Shape {
        let (align, scalar_sizes) = if ty.is_scalar() { (size, size) } else { (1, 0) };
        self.push(ShapeData {
            form: Form::Leaf,
            size,
            align,
            scalar_sizes,
            is_declarable: !ty.is_int() || self.rules.is_legal(ty),
            plain: ty,
            explicit: Some(ty),
        })
    }

    /// `length` elements; with a length of zero, as many as the buffer has.
    pub(super) fn sequence(&mut self, element: Shape, stride: u32, length: u32) -> Shape {
        let ShapeData { size, align, scalar_sizes, is_declarable, plain, explicit, .. } =
            self[element];
        let explicit = explicit.filter(|_| stride.is_multiple_of(align) && stride >= size);
        self.push(ShapeData {
            form: Form::Sequence { element, stride, length },
            size: length
                .checked_sub(1)
                .map_or(MAX_SIZE, |last| last.saturating_mul(stride).saturating_add(size)),
            align,
            scalar_sizes,
            is_declarable,
            plain: self.types.array(plain, length.into()),
            explicit: explicit
                .map(|element| explicit_types::array(self.types, element, length, Some(stride))),
        })
    }

    /// A constant buffer pads each element of an array but the last:
    /// `<{ [N x <{ T, padding }>], T }>`.
    fn padded_array(&mut self, structure: &StructType) -> Option<Shape> {
        let &[leading, last] = &*structure.fields else { return None };
        let (padded, length) = self.types.as_array(leading)?;
        let &[first, padding] = &*self.types.as_struct(padded)?.fields else { return None };
        if !structure.packed || first != last || !self.types.is_padding(padding) {
            return None;
        }
        let element = self.of(last)?;
        Some(self.sequence(element, self.types.size(padded) as u32, length as u32 + 1))
    }

    fn structure(
        &mut self,
        structure: &StructType,
        offsets: impl Iterator<Item = u32>,
    ) -> Option<Shape> {
        // A constant buffer's padded element is the element itself.
        if let [element, padding] = *structure.fields
            && self.types.is_padding(padding)
        {
            return self.of(element);
        }
        let source = names::of_struct(self.types, self.member_names, structure);
        let (members, names): (Vec<Field>, Vec<Box<str>>) = offsets
            .zip(&structure.fields)
            .zip(source.members)
            .filter_map(|((offset, &ty), name)| Some((Field { offset, shape: self.of(ty)? }, name)))
            .unzip();
        let last = *members.last()?;
        let names = self.add_names(StructNames { name: source.name, members: names });
        let shapes = || members.iter().map(|member| &self[member.shape]);
        let fields = shapes().map(|shape| shape.plain).collect();
        let plain = StructType { name: structure.name.clone(), fields, packed: false };
        // Vulkan allows an explicit layout only where each member is aligned to its scalars.
        let aligned = |&Field { offset, shape }: &Field| {
            let explicit = self[shape].explicit?;
            offset.is_multiple_of(self[shape].align).then_some((offset, explicit))
        };
        let explicit: Option<Vec<(u32, Type)>> = members.iter().map(aligned).collect();
        let data = ShapeData {
            size: last.offset.saturating_add(self[last.shape].size),
            align: shapes().map(|shape| shape.align).max()?,
            scalar_sizes: shapes().fold(0, |sizes, shape| sizes | shape.scalar_sizes),
            is_declarable: shapes().all(|shape| shape.is_declarable),
            plain: self.types.intern(TypeData::Struct(plain)),
            explicit: explicit
                .map(|members| explicit_types::structure(self.types, names, &members)),
            form: Form::Struct(members.into()),
        };
        Some(self.push(data))
    }

    fn add_names(&mut self, names: StructNames) -> u32 {
        self.struct_names.push(names);
        self.struct_names.len() as u32 - 1
    }

    /// A struct like `shape`, whose members are named by their offsets. `None` for any other shape.
    pub(super) fn with_members_named<'n>(
        &mut self,
        shape: Shape,
        name_at: impl Fn(u32) -> &'n str,
    ) -> Option<Shape> {
        let types = self.types;
        let SpirvType::ExplicitStruct { names, members, offsets } =
            SpirvType::of(types, self[shape].explicit?)?
        else {
            return None;
        };
        let names = self.add_names(StructNames {
            name: self.struct_names.get(names as usize)?.name.clone(),
            members: offsets.iter().map(|&offset| name_at(offset).into()).collect(),
        });
        let explicit = Some(SpirvType::ExplicitStruct { names, members, offsets }.intern(types));
        Some(self.push(ShapeData { explicit, ..self[shape].clone() }))
    }
}
