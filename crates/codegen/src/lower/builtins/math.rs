//! Maths, integer, common, geometric and relational functions, bit operations and dot products.

use spirv_llc_ir::{IntPredicate, Type, Value};
use spirv_llc_mc_desc::{ExtInst, ExtInstSet, Opcode, PackedVectorFormat, opencl_std as cl};

use super::call::Call;
use super::instruction::{extended, instruction};
use super::{Lowering, typing, with};
use crate::support::error::Result;

pub(super) fn find(name: &str) -> Option<Lowering> {
    Some(match name {
        "abs" => by_sign(cl::s_abs, cl::u_abs),
        "abs_diff" => by_sign(cl::s_abs_diff, cl::u_abs_diff),
        "add_sat" => by_sign(cl::s_add_sat, cl::u_add_sat),
        "sub_sat" => by_sign(cl::s_sub_sat, cl::u_sub_sat),
        "hadd" => by_sign(cl::s_hadd, cl::u_hadd),
        "rhadd" => by_sign(cl::s_rhadd, cl::u_rhadd),
        "mul_hi" => by_sign(cl::s_mul_hi, cl::u_mul_hi),
        "mad_hi" => by_sign(cl::s_mad_hi, cl::u_mad_hi),
        "mad_sat" => by_sign(cl::s_mad_sat, cl::u_mad_sat),
        "mul24" => by_sign(cl::s_mul24, cl::u_mul24),
        "mad24" => by_sign(cl::s_mad24, cl::u_mad24),
        "upsample" => by_sign(cl::s_upsample, cl::u_upsample),
        "clamp" => by_type([cl::s_clamp, cl::u_clamp, cl::fclamp]),
        "max" => by_type([cl::s_max, cl::u_max, cl::fmax_common]),
        "min" => by_type([cl::s_min, cl::u_min, cl::fmin_common]),

        "isequal" => instruction(Opcode::FOrdEqual),
        "isnotequal" => instruction(Opcode::FUnordNotEqual),
        "isgreater" => instruction(Opcode::FOrdGreaterThan),
        "isgreaterequal" => instruction(Opcode::FOrdGreaterThanEqual),
        "isless" => instruction(Opcode::FOrdLessThan),
        "islessequal" => instruction(Opcode::FOrdLessThanEqual),
        "islessgreater" => instruction(Opcode::FOrdNotEqual),
        "isordered" => instruction(Opcode::Ordered),
        "isunordered" => instruction(Opcode::Unordered),
        "isfinite" => instruction(Opcode::IsFinite),
        "isinf" => instruction(Opcode::IsInf),
        "isnan" => instruction(Opcode::IsNan),
        "isnormal" => instruction(Opcode::IsNormal),
        "signbit" => instruction(Opcode::SignBitSet),
        "any" => with(|call| top_bits(call, Opcode::Any)),
        "all" => with(|call| top_bits(call, Opcode::All)),

        "bitfield_insert" => instruction(Opcode::BitFieldInsert),
        "bitfield_extract_signed" => instruction(Opcode::BitFieldSExtract),
        "bitfield_extract_unsigned" => instruction(Opcode::BitFieldUExtract),
        "bit_reverse" => instruction(Opcode::BitReverse),

        "dot" | "dot_acc_sat" => with(dot),
        "dot_4x8packed_uu_uint" | "dot_acc_sat_4x8packed_uu_uint" => packed_dot([false, false]),
        "dot_4x8packed_ss_int" | "dot_acc_sat_4x8packed_ss_int" => packed_dot([true, true]),
        "dot_4x8packed_su_int" | "dot_acc_sat_4x8packed_su_int" => packed_dot([true, false]),
        "dot_4x8packed_us_int" | "dot_acc_sat_4x8packed_us_int" => packed_dot([false, true]),

        // `memory` has these, whose arguments are not the instructions' operands.
        _ if name == "printf" || name.starts_with('v') => return None,
        // The rest go by their names in `OpenCL.std`.
        _ => extended(ExtInstSet::OpenClStd.instruction_named(name)?),
    })
}

fn by_sign(signed: ExtInst, unsigned: ExtInst) -> Lowering {
    by_type([signed, unsigned, signed])
}

fn by_type(choices: [ExtInst; 3]) -> Lowering {
    with(move |call| {
        call.extended(call.by_type(call.result, choices), call.result, &call.args.clone())
    })
}

/// `any` and `all` look at each lane's top bit.
fn top_bits(call: &mut Call<'_, '_>, opcode: Opcode) -> Result<Value> {
    let [lanes] = call.exactly()?;
    call.ensure(typing::ints(call.ty(lanes)))?;
    let set = call.b.icmp_with(IntPredicate::Slt, lanes, 0);
    if call.ty(set).is_vector() {
        call.instruction(opcode, call.result, &[set])
    } else {
        call.convert_result(set, call.result)
    }
}

pub(super) fn dot(call: &mut Call<'_, '_>) -> Result<Value> {
    let first = call.ty(*call.fit(call.args.first())?);
    let opcode = match (first.float_kind(), first.is_vector()) {
        (None, _) => return integer_dot(call, [call.is_signed(0), call.is_signed(1)]),
        (Some(_), true) => Opcode::Dot,
        (Some(_), false) => Opcode::FMul,
    };
    call.instruction(opcode, call.result, &call.args.clone())
}

fn packed_dot(signs: [bool; 2]) -> Lowering {
    with(move |call| integer_dot(call, signs))
}

fn integer_dot(call: &mut Call<'_, '_>, signs: [bool; 2]) -> Result<Value> {
    let mut args = call.args.clone();
    call.ensure(matches!(args.len(), 2 | 3))?;
    let opcodes = match signs {
        [true, true] => [Opcode::SDot, Opcode::SDotAccSat],
        [false, false] => [Opcode::UDot, Opcode::UDotAccSat],
        _ => [Opcode::SUDot, Opcode::SUDotAccSat],
    };
    let opcode = opcodes[args.len() - 2];
    if signs == [false, true] {
        args.swap(0, 1);
    }
    if call.ty(args[0]) == Type::I32 {
        args.push(call.enumerant(PackedVectorFormat::PackedVectorFormat4x8Bit));
    }
    call.instruction(opcode, call.result, &args)
}
