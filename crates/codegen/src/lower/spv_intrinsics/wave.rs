//! Wave and quad operations.

use smallvec::SmallVec;
use spirv_llc_ir::{Builder, Type, Value};
use spirv_llc_mc_desc::{GroupOperation, Opcode, Scope};

use super::Call;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Combine {
    Sum,
    Product,
    Min,
    Max,
    UnsignedMin,
    UnsignedMax,
    And,
    Or,
    Xor,
}

impl Combine {
    /// The instructions for floats, integers and booleans. As a signed number, `true` is -1.
    fn opcodes(self) -> [Opcode; 3] {
        use Opcode as O;
        let and = O::GroupNonUniformLogicalAnd;
        let or = O::GroupNonUniformLogicalOr;
        let xor = O::GroupNonUniformLogicalXor;
        match self {
            Self::Sum => [O::GroupNonUniformFAdd, O::GroupNonUniformIAdd, xor],
            Self::Product => [O::GroupNonUniformFMul, O::GroupNonUniformIMul, and],
            Self::Min => [O::GroupNonUniformFMin, O::GroupNonUniformSMin, or],
            Self::Max => [O::GroupNonUniformFMax, O::GroupNonUniformSMax, and],
            Self::UnsignedMin => [O::GroupNonUniformFMin, O::GroupNonUniformUMin, and],
            Self::UnsignedMax => [O::GroupNonUniformFMax, O::GroupNonUniformUMax, or],
            Self::And => [O::GroupNonUniformBitwiseAnd, O::GroupNonUniformBitwiseAnd, and],
            Self::Or => [O::GroupNonUniformBitwiseOr, O::GroupNonUniformBitwiseOr, or],
            Self::Xor => [O::GroupNonUniformBitwiseXor, O::GroupNonUniformBitwiseXor, xor],
        }
    }
}

fn with_scope(b: &mut Builder<'_>, operands: &[Value]) -> SmallVec<[Value; 4]> {
    [b.i32(Scope::Subgroup.0)].into_iter().chain(operands.iter().copied()).collect()
}

pub(super) fn whole(b: &mut Builder<'_>, opcode: Opcode, ty: Type, operands: &[Value]) -> Value {
    let operands = with_scope(b, operands);
    b.spirv(opcode, ty, &operands)
}

fn lanewise(call: &mut Call<'_, '_>, opcode: Opcode, operands: &[Value]) -> Value {
    let operands = with_scope(call.b, operands);
    call.lanewise(SpirvOp::Instruction(opcode), call.ty, &operands)
}

pub(super) fn combine(
    call: &mut Call<'_, '_>,
    operation: GroupOperation,
    combine: Combine,
) -> Value {
    let [for_floats, for_ints, for_booleans] = combine.opcodes();
    let opcode = match call.ty.int_bits() {
        None => for_floats,
        Some(1) => for_booleans,
        Some(_) => for_ints,
    };
    let operands = [call.b.literal(operation), call.args[0]];
    lanewise(call, opcode, &operands)
}

pub(super) fn read_lane(call: &mut Call<'_, '_>) -> Value {
    lanewise(call, Opcode::GroupNonUniformShuffle, call.args)
}

pub(super) fn quad_swap(call: &mut Call<'_, '_>, direction: u32) -> Value {
    let operands = [call.args[0], call.b.i32(direction)];
    lanewise(call, Opcode::GroupNonUniformQuadSwap, &operands)
}

/// SPIR-V gives one answer for a whole vector, and HLSL one for each lane.
pub(super) fn all_equal(call: &mut Call<'_, '_>) -> Value {
    let b = &mut *call.b;
    let value = call.args[0];
    if !call.ty.is_vector() {
        return whole(b, Opcode::GroupNonUniformAllEqual, Type::I1, &[value]);
    }
    let answer = |lane| {
        let lane = b.extract_lane(value, lane);
        whole(b, Opcode::GroupNonUniformAllEqual, Type::I1, &[lane])
    };
    let answers: SmallVec<[Value; 4]> = (0..call.ty.lanes()).map(answer).collect();
    b.vector(&answers)
}

/// How many lanes, or earlier lanes, pass `true`.
pub(super) fn count(call: &mut Call<'_, '_>, operation: GroupOperation) -> Value {
    let operands = [
        call.b.literal(operation),
        whole(call.b, Opcode::GroupNonUniformBallot, Type::I32.vector(4), call.args),
    ];
    whole(call.b, Opcode::GroupNonUniformBallotBitCount, Type::I32, &operands)
}
