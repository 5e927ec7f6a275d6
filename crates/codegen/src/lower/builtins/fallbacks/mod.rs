//! Core SPIR-V for the instructions that a target lacks. With no fallback, the selector's error
//! names the flag to give.

mod arithmetic;
mod groups;

use spirv_llc_ir::{FlowBuilder, IntPredicate, Intrinsic, Type, Value};
use spirv_llc_mc_desc::{Capability, Opcode, Version};
use spirv_llc_target_info::VersionPolicy;

use super::call::Call;
use crate::lower::short_floats;
use crate::support::error::Result;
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
