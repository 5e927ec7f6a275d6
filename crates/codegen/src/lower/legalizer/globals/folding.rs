//! Evaluates the constant expressions whose operands are plain numbers, since SPIR-V has none on
//! illegal types.

use num_bigint::BigUint;
use spirv_llc_ir::{BinaryOp, CastOp, Dfg, Op, Type, Types, Value};

use crate::lower::legalizer::constants::{lane_bits, packed_bytes};
use crate::lower::legalizer::parts::bit_width;

/// The constant that an expression equals, if it is one of those that LLVM's text still has.
pub(super) fn fold(dfg: &mut Dfg, types: &Types, value: Value) -> Option<Value> {
    let op = dfg[value].op;
    let ty = dfg.ty(value);
    let width = ty.scalar_bits()? as usize;
    let lanes: Vec<BigUint> = match (op, dfg.operands(value)) {
        (Op::Cast(CastOp::Trunc), &[operand]) => lane_bits(dfg, types, operand)?,
        (Op::Cast(CastOp::Bitcast), &[operand]) => {
            let bytes = packed_bytes(dfg, types, operand)?;
            let lane = |start: usize| {
                BigUint::from_bytes_le(&bytes[start / 8..(start + width).div_ceil(8)])
                    >> (start % 8)
            };
            (0..ty.lanes() as usize).map(|index| lane(index * width)).collect()
        }
        (Op::Binary(op), &[left, right]) => {
            let pairs = lane_bits(dfg, types, left)?.into_iter().zip(lane_bits(dfg, types, right)?);
            pairs.map(|(left, right)| binary(op, ty, left, right)).collect::<Option<_>>()?
        }
        _ => return None,
    };
    let lanes: Vec<Value> = lanes.iter().map(|bits| dfg.big_constant(ty.scalar(), bits)).collect();
    Some(if ty.is_vector() { dfg.aggregate(ty, &lanes) } else { lanes[0] })
}

/// The result in the low bits of a number that may have more.
fn binary(op: BinaryOp, ty: Type, left: BigUint, right: BigUint) -> Option<BigUint> {
    match op {
        BinaryOp::Add => Some(left + right),
        BinaryOp::Sub => Some((BigUint::from(1u8) << bit_width(ty)) + left - right),
        BinaryOp::Mul => Some(left * right),
        BinaryOp::Xor => Some(left ^ right),
        _ => None,
    }
}
