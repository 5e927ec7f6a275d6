//! Types. The IR limits their nesting, so recursion over them is safe.

use spirv_llc_ir::{AddressSpace, FloatKind, StructType, Type, TypeData, TypeKind};
use spirv_llc_mc_desc::{Capability, Decoration, FPEncoding, Id, Opcode, StorageClass};

use super::{Registry, Words};
use crate::support::error::{Fault, Result};
use crate::target::literals::string_words;
use crate::target::requirements::Need;

/// SPIR-V's universal limit.
const MAX_MEMBERS: usize = 16_383;

impl Registry<'_> {
    /// The type of a value that a function computes with.
    pub(crate) fn value_type(&mut self, ty: Type) -> Result<Id> {
        if ty.scalar() == Type::HALF {
            self.require(Capability::Float16)?;
        }
        self.ty(ty)
    }

    pub(crate) fn ty(&mut self, ty: Type) -> Result<Id> {
        if let Some(id) = self.existing_type(ty) {
            return Ok(id);
        }
        let id = self.lower_type(ty)?;
        match ty.interned_index() {
            Some(index) => {
                self.interned_types.resize(self.interned_types.len().max(index + 1), None);
                self.interned_types[index] = Some(id);
            }
            None => _ = self.packed_types.insert(ty, id),
        }
        Ok(id)
    }

    /// The id of a type, if the module uses it.
    pub(crate) fn existing_type(&self, ty: Type) -> Option<Id> {
        match ty.interned_index() {
            Some(index) => *self.interned_types.get(index)?,
            None => self.packed_types.get(&ty).copied(),
        }
    }

    pub(crate) fn storage_class(&self, space: AddressSpace) -> Result<StorageClass> {
        let class = self.program.target.storage_class(space.number());
        class.ok_or_else(|| {
            Fault::unsupported(format!("this target has no address space {}", space.number()))
        })
    }

    pub(crate) fn pointer_type(&mut self, pointee: Type, space: AddressSpace) -> Result<Id> {
        let words = [self.storage_class(space)?.0, self.ty(pointee)?.0];
        self.share(Opcode::TypePointer, &words)
    }

    pub(super) fn unsupported_type(&self, ty: Type) -> Fault {
        Fault::unsupported(format!(
            "the type {} has no SPIR-V equivalent",
            self.program.types.display(ty)
        ))
    }

    fn require_for_type(&mut self, ty: Type, need: impl Into<Need>) -> Result<()> {
        self.requirements.require_for(need.into(), &format_args!("the type {ty:?}"))
    }

    fn lower_type(&mut self, ty: Type) -> Result<Id> {
        match ty.kind() {
            TypeKind::Void => self.share(Opcode::TypeVoid, &[]),
            TypeKind::Int(1) => self.share(Opcode::TypeBool, &[]),
            TypeKind::Int(bits) => self.int_type(ty, bits),
            TypeKind::Float(kind) => self.float_type(ty, kind),
            TypeKind::Pointer(space) => self.pointer_type(Type::I8, space),
            TypeKind::Vector(scalar, lanes @ (2..=4 | 8 | 16)) if !scalar.is_pointer() => {
                if lanes > 4 {
                    self.require_for_type(ty, Capability::Vector16)?;
                }
                let scalar = self.ty(scalar)?;
                self.share(Opcode::TypeVector, &[scalar.0, lanes])
            }
            _ => match self.program.types.data(ty) {
                Some(&TypeData::Array(element, length @ 1..)) => {
                    let length_type = if length > u32::MAX.into() { Type::I64 } else { Type::I32 };
                    let words = [self.ty(element)?.0, self.number(length_type, length)?.0];
                    self.share(Opcode::TypeArray, &words)
                }
                Some(TypeData::Struct(structure)) => self.struct_type(structure),
                Some(TypeData::Opaque(name)) => self.share(Opcode::TypeOpaque, &string_words(name)),
                Some(data @ TypeData::Function(_)) => {
                    let words = data
                        .parts()
                        .map(|part| Ok(self.value_type(part)?.0))
                        .collect::<Result<Words>>()?;
                    self.share(Opcode::TypeFunction, &words)
                }
                Some(&TypeData::TypedPointer(pointee, space)) => self.pointer_type(pointee, space),
                Some(TypeData::Target(_)) => self.target_type(ty),
                _ => Err(self.unsupported_type(ty)),
            },
        }
    }

    fn int_type(&mut self, ty: Type, bits: u32) -> Result<Id> {
        match bits {
            32 => {}
            8 => self.require(Capability::Int8)?,
            16 => self.require(Capability::Int16)?,
            64 => self.require(Capability::Int64)?,
            4 if Need::from(Capability::Int4TypeINTEL).is_met_by(self.program.target) => {
                self.require(Capability::Int4TypeINTEL)?;
            }
            _ => self.require_for_type(ty, Capability::ArbitraryPrecisionIntegersINTEL)?,
        }
        self.share(Opcode::TypeInt, &[bits, 0])
    }

    fn float_type(&mut self, ty: Type, kind: FloatKind) -> Result<Id> {
        match kind {
            FloatKind::Float => {}
            FloatKind::Double => self.require(Capability::Float64)?,
            // A kernel may point to halves on a device that cannot compute with them.
            FloatKind::Half => {
                self.require_for_type(
                    ty,
                    Need::AnyCapability(&[Capability::Float16Buffer, Capability::Float16]),
                )?;
            }
            FloatKind::BFloat => {
                return self.share(Opcode::TypeFloat, &[16, FPEncoding::BFloat16KHR.0]);
            }
            FloatKind::X86Fp80 | FloatKind::Fp128 | FloatKind::PpcFp128 => {
                return Err(self.unsupported_type(ty));
            }
        }
        self.share(Opcode::TypeFloat, &[kind.bits()])
    }

    pub(super) fn define_struct(&mut self, fields: &[Type]) -> Result<Id> {
        if fields.len() > MAX_MEMBERS {
            let subject = format_args!("a struct of more than {MAX_MEMBERS} members");
            self.requirements.require_for(Capability::LongCompositesINTEL.into(), &subject)?;
        }
        let members =
            fields.iter().map(|&field| Ok(self.ty(field)?.0)).collect::<Result<Words>>()?;
        self.define(Opcode::TypeStruct, &members)
    }

    /// Structs are never shared: each has its own name and decorations.
    fn struct_type(&mut self, structure: &StructType) -> Result<Id> {
        let id = self.define_struct(&structure.fields)?;
        self.name(id, structure.name.as_deref().unwrap_or_default());
        if structure.packed && self.program.target.has_physical_addressing() {
            self.decorate(id, Decoration::CPacked, &[])?;
        }
        Ok(id)
    }
}
