//! Target types for what SPIR-V can declare and LLVM cannot: layouts, runtime arrays and signed
//! integers.

use spirv_llc_ir::{Type, Types};
use spirv_llc_mc_desc::Opcode;

use crate::target::spirv_type::SpirvType;

/// A length of 0 makes a runtime array.
pub(crate) fn array(types: &Types, element: Type, length: u32, stride: Option<u32>) -> Type {
    SpirvType::ExplicitArray { element, length, stride }.intern(types)
}

/// A struct of members after their offsets.
pub(crate) fn structure(types: &Types, names: u32, members: &[(u32, Type)]) -> Type {
    let (offsets, members): (Vec<u32>, Vec<Type>) = members.iter().copied().unzip();
    SpirvType::ExplicitStruct { names, members: &members, offsets: &offsets }.intern(types)
}

pub(crate) fn block(types: &Types, content: Type) -> Type {
    SpirvType::Block { content }.intern(types)
}

/// The signed form of an integer type or of a vector of one. Only images tell it from the unsigned.
pub(crate) fn signed(types: &Types, ty: Type) -> Type {
    const SIGNED: u32 = 1;
    let literal = |word| SpirvType::Literal { words: &[word] }.intern(types);
    let inline = |opcode: Opcode, operands: &[Type]| {
        SpirvType::Inline { opcode: opcode.0.into(), operands, size: 0, align: 0 }.intern(types)
    };
    let width = types.bits(ty.scalar()) as u32;
    let scalar = inline(Opcode::TypeInt, &[literal(width), literal(SIGNED)]);
    if ty.is_vector() { inline(Opcode::TypeVector, &[scalar, literal(ty.lanes())]) } else { scalar }
}
