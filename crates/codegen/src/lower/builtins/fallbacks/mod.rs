//! Core SPIR-V for the instructions that a target lacks. With no fallback, the selector's error
//! names the flag to give.

mod arithmetic;
mod groups;

use spirv_llc_ir::{FlowBuilder, IntPredicate, Intrinsic, Type, Value};
use spirv_llc_mc_desc::{Capability, Class, MemoryAccess, Opcode, Scope, Version};
use spirv_llc_target_info::VersionPolicy;

use super::call::Call;
use super::refusals;
use crate::lower::short_floats;
use crate::support::error::{Fault, Result};
use crate::target::requirements::Need;

/// What stands in for an instruction whose operands have been checked, or `None` to build the
/// instruction itself.
pub(super) fn expand(
    call: &mut Call<'_, '_>,
    opcode: Opcode,
    ty: Type,
    operands: &[Value],
) -> Result<Option<Value>> {
    use Opcode as O;
    if let (O::PredicatedLoadINTEL | O::PredicatedStoreINTEL, &[_, _, _, mask, ..]) =
        (opcode, operands)
        && call.literal_of(mask).is_some_and(|mask| mask & MemoryAccess::Volatile.0 != 0)
    {
        return Err(Fault::invalid(format!("{opcode} cannot be Volatile")));
    }
    if is_usable(call, opcode, ty, operands) {
        return Ok(None);
    }
    let b = &mut *call.b;
    Ok(Some(match (opcode, operands) {
        (O::ExpectKHR | O::ArithmeticFenceEXT, _) => operands[0],
        (O::AssumeTrueKHR | O::SubgroupBlockPrefetchINTEL | O::Subgroup2DBlockPrefetchINTEL, _) => {
            b.undef(Type::VOID)
        }
        (O::FmaKHR, _) => b.intrinsic(Intrinsic::Fma, operands),
        (O::BitReverse, _) => b.intrinsic(Intrinsic::BitReverse, operands),
        (O::BitCount, _) => {
            let count = b.intrinsic(Intrinsic::Ctpop, operands);
            b.zext_or_trunc(count, ty)
        }
        (O::PtrEqual, &[left, right]) => b.icmp(IntPredicate::Eq, left, right),
        (O::PtrNotEqual, &[left, right]) => b.icmp(IntPredicate::Ne, left, right),
        (O::BitFieldInsert, &[base, field, offset, count]) => {
            arithmetic::insert_field(b, base, field, offset, count)
        }
        (O::BitFieldUExtract | O::BitFieldSExtract, &[base, offset, count]) => {
            arithmetic::extract_field(b, base, offset, count, opcode == O::BitFieldSExtract)
        }
        (O::BitwiseFunctionINTEL, &[x, y, z, table]) => {
            arithmetic::bitwise_function(b, [x, y, z], table)
        }
        (O::ConvertFToBF16INTEL, &[value]) => arithmetic::to_bfloat_bits(b, value),
        (O::ConvertBF16ToFINTEL, &[bits]) => short_floats::float_from_bfloat_bits(b, bits),
        (O::RoundFToTF32INTEL, &[value]) => arithmetic::round_to_tensor_float(b, value),
        (O::Dot, &[left, right]) => arithmetic::float_dot(b, left, right),
        (O::SDot | O::UDot | O::SUDot | O::SDotAccSat | O::UDotAccSat | O::SUDotAccSat, _) => {
            arithmetic::integer_dot(b, opcode, ty, operands)
        }
        (O::PredicatedLoadINTEL, &[pointer, predicate, otherwise, ..]) => {
            let before = b.block();
            let align = b.types.align(ty);
            let (loaded, from) = b.if_then(predicate, |b| (b.load(ty, pointer, align), b.block()));
            b.phi(ty, &[(otherwise, before), (loaded, from)])
        }
        (O::PredicatedStoreINTEL, &[pointer, value, predicate, ..]) => {
            let align = b.types.align(b.ty(value));
            b.if_then(predicate, |b| b.store(value, pointer, align))
        }
        _ => return groups::expand(call, opcode, ty, operands),
    }))
}

fn is_usable(call: &Call<'_, '_>, opcode: Opcode, ty: Type, operands: &[Value]) -> bool {
    let target = call.cx.target;
    match opcode {
        _ if target.has_kernels_on_vulkan()
            && let Some(is_usable) = is_usable_in_vulkan_kernel(call, opcode, ty, operands) =>
        {
            is_usable
        }
        Opcode::Dot if ty == Type::BFLOAT => {
            Need::from(Capability::BFloat16DotProductKHR).is_met_by(target)
        }
        // Vulkan has these only for 32 bits.
        Opcode::BitCount
        | Opcode::BitReverse
        | Opcode::BitFieldInsert
        | Opcode::BitFieldSExtract
        | Opcode::BitFieldUExtract
            if target.is_vulkan() =>
        {
            call.ty(operands[0]).scalar() == Type::I32
        }
        // Its id had to be a constant before 1.5.
        Opcode::GroupNonUniformBroadcast if call.constant(operands[2]).is_none() => {
            matches!(target.version, VersionPolicy::Exact(version) if version >= Version::V1_5)
        }
        _ => opcode.is_always_available() || Need::Opcode(opcode).is_met_by(target),
    }
}

/// The answer for a kernel on Vulkan, where that differs from a shader's. What `kernel-builtins`
/// expands counts as usable.
fn is_usable_in_vulkan_kernel(
    call: &Call<'_, '_>,
    opcode: Opcode,
    ty: Type,
    operands: &[Value],
) -> Option<bool> {
    use Opcode as O;
    let is_welcome = |capability| Need::from(capability).is_welcome_to(call.cx.target);
    Some(match opcode {
        _ if refusals::is_vendors(opcode) => false,
        O::ExpectKHR | O::AssumeTrueKHR | O::ArithmeticFenceEXT | O::FmaKHR => false,
        O::BitCount | O::BitReverse | O::PtrEqual | O::PtrNotEqual => false,
        O::BitFieldInsert | O::BitFieldSExtract | O::BitFieldUExtract => {
            ty.lanes() <= 4 && operands.iter().all(|&it| call.ty(it).scalar() == Type::I32)
        }
        // Only packed bytes need no integer type that the device may lack.
        O::SDot | O::UDot | O::SUDot | O::SDotAccSat | O::UDotAccSat | O::SUDotAccSat => {
            [ty, call.ty(operands[0])] == [Type::I32; 2]
                && is_welcome(Capability::DotProduct)
                && is_welcome(Capability::DotProductInput4x8BitPacked)
        }
        O::Dot => true,
        _ if opcode.class() == Class::Group => {
            call.constant(*operands.first()?) != Some(Scope::Subgroup.0.into())
        }
        _ => return None,
    })
}
