//! Cooperative matrices: their construction, their elements, and arithmetic on each element.

use spirv_llc_ir::{FunctionType, Type, Types, Value};
use spirv_llc_mc_desc::{Class, CooperativeMatrixOperands, Extension, Opcode};

use super::call::{Call, Values};
use super::conversions::Modifiers;
use super::typing::{self, Slot};
use super::{Lowering, signatures, with};
use crate::support::error::Result;
use crate::support::options::Dialect;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};
use crate::target::spirv_type::{MatrixRole, MatrixShape, SpirvType};

pub(super) fn find(
    opcode: Opcode,
    modifiers: Modifiers,
    types: &Types,
    signature: &FunctionType,
) -> Option<Lowering> {
    Some(match (opcode, component(types, signature.result)) {
        (Opcode::AccessChain, _) => with(element),
        (Opcode::CooperativeMatrixLengthKHR, _) => with(length),
        (_, None) => return None,
        (Opcode::CooperativeMatrixMulAddKHR, _) => with(multiply_add),
        (Opcode::CompositeConstruct, Some(component)) => with(move |call| fill(call, component)),
        (Opcode::MatrixTimesScalar, Some(component)) => with(move |call| scale(call, component)),
        (_, Some(component)) if is_elementwise(opcode) => {
            with(move |call| elementwise(call, opcode, modifiers, component))
        }
        _ => return None,
    })
}

/// The type of a matrix's elements.
pub(super) fn component(types: &Types, ty: Type) -> Option<Type> {
    match SpirvType::of(types, ty)? {
        SpirvType::Matrix { component, .. } => Some(component),
        _ => None,
    }
}

fn shape(types: &Types, ty: Type) -> Option<MatrixShape> {
    match SpirvType::of(types, ty)? {
        SpirvType::Matrix { shape, .. } => Some(shape),
        _ => None,
    }
}

/// Whether `A B + C` has the result's scope and size, and each matrix the role of its place.
pub(super) fn is_product(call: &Call<'_, '_>, result: Type, operands: &[Value]) -> bool {
    let types = call.cx.types;
    let [a, b, c] = [0, 1, 2].map(|index| shape(types, call.ty(operands[index])));
    let (Some(sum), Some(a)) = (shape(types, result), a) else { return false };
    let inner = a.columns;
    sum.role == MatrixRole::Accumulator
        && a == MatrixShape { columns: inner, role: MatrixRole::A, ..sum }
        && b == Some(MatrixShape { rows: inner, role: MatrixRole::B, ..sum })
        && c == Some(sum)
}

/// Khronos's grammar lacks the component types of `SPV_INTEL_joint_matrix`, so its tools reject an
/// instruction that has one. `llc`'s callers get an import then, like that extension's own loads
/// and stores; `llvm-spirv`'s expect the operand.
fn multiply_add(call: &mut Call<'_, '_>) -> Result<Value> {
    let first_unpublished = CooperativeMatrixOperands::MatrixAAndBTF32ComponentsINTEL.0.into();
    let is_unpublished =
        call.args.get(3).and_then(|&mask| call.constant(mask)) >= Some(first_unpublished);
    if is_unpublished
        && call.cx.options.dialect == Dialect::Llc
        && call.cx.target.allows(Extension::SPV_INTEL_joint_matrix)
    {
        return Ok(call.keep());
    }
    call.instruction(Opcode::CooperativeMatrixMulAddKHR, call.result, &call.args.clone())
}

/// A matrix with one value in every element. C++ may pass the value by reference.
fn fill(call: &mut Call<'_, '_>, component: Type) -> Result<Value> {
    let [mut value] = call.exactly()?;
    call.ensure(component.is_int() || component.is_float())?;
    if call.ty(value).is_pointer() {
        value = call.b.load(component, value, call.cx.types.align(component));
    }
    let value = call.fill_slot(Slot::T, component, value)?;
    Ok(call.b.spirv(Opcode::CompositeConstruct, call.result, &[value]))
}

fn scale(call: &mut Call<'_, '_>, component: Type) -> Result<Value> {
    let [matrix, factor] = call.exactly()?;
    call.ensure(call.ty(matrix) == call.result && call.ty(factor) == component)?;
    Ok(call.b.spirv(Opcode::MatrixTimesScalar, call.result, &[matrix, factor]))
}

/// The extension lets matrices take the arithmetic and the conversions, but for a few.
fn is_elementwise(opcode: Opcode) -> bool {
    use Opcode as O;
    matches!(opcode.class(), Class::Arithmetic | Class::Conversion)
        && !matches!(opcode, O::UMod | O::SRem | O::SMod | O::FRem | O::FMod)
        && !matches!(opcode, O::QuantizeToF16 | O::SatConvertSToU | O::SatConvertUToS)
}

/// An instruction on matrices of one shape, which fits if it would fit their elements.
fn elementwise(
    call: &mut Call<'_, '_>,
    opcode: Opcode,
    modifiers: Modifiers,
    result: Type,
) -> Result<Value> {
    let types = call.cx.types;
    let args = call.args.clone();
    let mut elements = Values::new();
    for &arg in &args {
        let element = component(types, call.ty(arg))
            .filter(|_| shape(types, call.ty(arg)) == shape(types, call.result));
        elements.push(call.b.undef(call.fit(element)?));
    }
    if opcode == Opcode::Bitcast {
        let is_as_wide = |element| call.ty(element).scalar_bits() == result.scalar_bits();
        call.ensure(matches!(*elements, [element] if is_as_wide(element)))?;
    } else {
        call.operands(
            call.fit(signatures::of_opcode(opcode))?,
            opcode.operands(),
            result,
            &elements,
        )?;
    }
    let value = call.emit(SpirvOp::Instruction(opcode), call.result, &args);
    if opcode.class() == Class::Conversion && opcode != Opcode::Bitcast {
        modifiers.decorate(call, value, opcode, [call.ty(elements[0]), result])?;
    }
    Ok(value)
}

/// The address of one of the work-item's elements.
fn element(call: &mut Call<'_, '_>) -> Result<Value> {
    let [pointer, index] = call.exactly()?;
    call.ensure(
        call.ty(pointer) == call.result && call.result.is_pointer() && typing::int(call.ty(index)),
    )?;
    let types = call.cx.types;
    let mut first_members =
        std::iter::successors(call.traced_pointee(pointer), |&ty| types.member(ty, 0));
    let found = first_members.find_map(|ty| Some((ty, component(types, ty)?)));
    let (matrix, component) =
        found.ok_or_else(|| call.needs("the address of a cooperative matrix"))?;
    let pointer = call.b.view(pointer, matrix);
    let ty = types.typed_pointer(component, call.result.address_space().unwrap_or_default());
    Ok(call.b.spirv(Opcode::AccessChain, ty, &[pointer, index]))
}

fn length(call: &mut Call<'_, '_>) -> Result<Value> {
    let ty = call.ty(call.exactly::<1>()?[0]);
    call.fit(component(call.cx.types, ty))?;
    let ty = call.b.spirv_leaf(SpirvOp::TypeId(ty));
    let length = call.b.spirv(Opcode::CooperativeMatrixLengthKHR, Type::I32, &[ty]);
    call.convert_result(length, call.result)
}
