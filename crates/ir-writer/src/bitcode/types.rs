//! The table of types, in which each follows its parts.

use spirv_llc_ir::llvm_form::Syntax;
use spirv_llc_ir::{FloatKind, Type, TypeData, TypeKind, Types};
use spirv_llc_ir_reader::codes::{block, ty as code};

use super::numbering::Numbering;
use super::stream::Stream;
use crate::WriteError;

pub(super) struct TypeTable<'a> {
    types: &'a Types,
    syntax: Syntax,
    numbers: Numbering<Type>,
}

impl<'a> TypeTable<'a> {
    pub(super) fn new(types: &'a Types, syntax: Syntax) -> Self {
        Self { types, syntax, numbers: Numbering::default() }
    }

    pub(super) fn add(&mut self, ty: Type) -> Result<(), WriteError> {
        if self.numbers.get(&ty).is_some() {
            return Ok(());
        }
        match self.types.data(ty) {
            Some(TypeData::Foreign(spelling)) => {
                let message = format!("the type {spelling} cannot be written as bitcode");
                return Err(WriteError::unsupported(message));
            }
            Some(data) => data.parts().try_for_each(|part| self.add(part))?,
            None if ty.is_vector() => self.add(ty.scalar())?,
            None => {}
        }
        self.numbers.add(ty);
        Ok(())
    }

    #[inline]
    pub(super) fn number(&self, ty: Type) -> u64 {
        self.numbers.number(&ty).into()
    }

    pub(super) fn write(&self, module: &mut Stream) {
        module.add_block(block::TYPES, |out| {
            out.record(code::COUNT, &[self.numbers.items().len() as u64]);
            for &ty in self.numbers.items() {
                self.write_type(out, ty);
            }
        });
    }

    fn write_type(&self, out: &mut Stream, ty: Type) {
        if let Some(data) = self.types.data(ty) {
            return self.write_interned(out, data);
        }
        match ty.kind() {
            TypeKind::Int(bits) => out.record(code::INTEGER, &[bits.into()]),
            TypeKind::Float(kind) => out.record(float_code(kind), &[]),
            TypeKind::Pointer(space) => out.record(code::POINTER, &[space.number().into()]),
            TypeKind::Vector(scalar, lanes) => {
                out.record(code::VECTOR, &[lanes.into(), self.number(scalar)]);
            }
            TypeKind::Label => out.record(code::LABEL, &[]),
            TypeKind::Metadata => out.record(code::METADATA, &[]),
            TypeKind::Token => out.record(code::TOKEN, &[]),
            TypeKind::Void | TypeKind::Interned => out.record(code::VOID, &[]),
        }
    }

    fn write_interned(&self, out: &mut Stream, data: &TypeData) {
        let parts_after = |first: u64| -> Vec<u64> {
            [first].into_iter().chain(data.parts().map(|part| self.number(part))).collect()
        };
        match data {
            TypeData::Array(_, length) => out.record(code::ARRAY, &parts_after(*length)),
            TypeData::Struct(structure) => {
                let operands = parts_after(structure.packed.into());
                let Some(name) = &structure.name else {
                    return out.record(code::LITERAL_STRUCT, &operands);
                };
                out.text_record(code::NAME, &[], name);
                out.record(code::NAMED_STRUCT, &operands);
            }
            TypeData::Opaque(name) | TypeData::Foreign(name) => {
                out.text_record(code::NAME, &[], name);
                out.record(code::OPAQUE, &[0]);
            }
            TypeData::Function(function) => {
                out.record(code::FUNCTION, &parts_after(function.variadic.into()));
            }
            TypeData::Target(target) if self.syntax == Syntax::PortableWithPointers => {
                self.write_type(out, target.as_pointer());
            }
            TypeData::Target(target) => {
                let mut operands = parts_after(target.types.len() as u64);
                operands.extend(target.ints.iter().copied().map(u64::from));
                out.text_record(code::NAME, &[], &target.name);
                out.record(code::TARGET, &operands);
            }
            &TypeData::TypedPointer(_, space) => self.write_type(out, Type::pointer(space)),
        }
    }
}

fn float_code(kind: FloatKind) -> u32 {
    match kind {
        FloatKind::Half => code::HALF,
        FloatKind::BFloat => code::BFLOAT,
        FloatKind::Float => code::FLOAT,
        FloatKind::Double => code::DOUBLE,
        FloatKind::X86Fp80 => code::X86_FP80,
        FloatKind::Fp128 => code::FP128,
        FloatKind::PpcFp128 => code::PPC_FP128,
    }
}
