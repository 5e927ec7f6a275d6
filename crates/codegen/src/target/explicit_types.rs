//! Target types for what SPIR-V can declare and LLVM cannot: layouts, runtime arrays and signed
//! integers.

use spirv_llc_ir::{Type, Types};
use spirv_llc_mc_desc::Opcode;

/// Its type is the element; its integers are the length, or 0 for a runtime array, and the stride
/// if it has one.
pub(crate) const ARRAY: &str = "spirv.ExplicitArray";
/// Its types are the members, and its integers their offsets.
pub(crate) const STRUCT: &str = "spirv.ExplicitStruct";
/// Its type is what a buffer holds.
pub(crate) const BLOCK: &str = "spirv.Block";

pub(crate) fn array(types: &Types, element: Type, length: u32, stride: Option<u32>) -> Type {
    match stride {
        Some(stride) => types.target(ARRAY, &[element], &[length, stride]),
        None => types.target(ARRAY, &[element], &[length]),
    }
}

pub(crate) fn structure(types: &Types, members: &[(u32, Type)]) -> Type {
    let (offsets, members): (Vec<u32>, Vec<Type>) = members.iter().copied().unzip();
    types.target(STRUCT, &members, &offsets)
}

pub(crate) fn block(types: &Types, content: Type) -> Type {
    types.target(BLOCK, &[content], &[])
}

/// The signed form of an integer type or of a vector of one. Only images tell it from the unsigned.
pub(crate) fn signed(types: &Types, ty: Type) -> Type {
    let literal = |word| types.target("spirv.Literal", &[], &[word]);
    let inline = |opcode: Opcode, operands: &[Type]| {
        types.target("spirv.Type", operands, &[opcode.0.into(), 0, 0])
    };
    let scalar = inline(Opcode::TypeInt, &[literal(types.bits(ty.scalar()) as u32), literal(1)]);
    if ty.is_vector() { inline(Opcode::TypeVector, &[scalar, literal(ty.lanes())]) } else { scalar }
}
