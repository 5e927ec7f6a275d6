//! Work-group and sub-group functions, Intel's among them.

use spirv_llc_ir::{Type, Value};
use spirv_llc_mc_desc::{GroupOperation, Opcode, Scope};

use super::call::Call;
use super::conversions::split_lanes;
use super::instruction::{instruction, scoped};
use super::{Lowering, typing, with};
use crate::support::error::Result;

pub(super) fn find(name: &str) -> Option<Lowering> {
    match name.split_once("_group_")? {
        ("work", name) => uniform(Scope::Workgroup, name),
        ("sub", name) => uniform(Scope::Subgroup, name).or_else(|| non_uniform(name)),
        ("intel_sub", name) => intel(name).or_else(|| uniform(Scope::Subgroup, name)),
        _ => None,
    }
}

/// Those that every work-item of the group must reach.
fn uniform(scope: Scope, name: &str) -> Option<Lowering> {
    use Opcode as O;
    match name {
        "all" => Some(scoped(scope, O::GroupAll)),
        "any" => Some(scoped(scope, O::GroupAny)),
        "broadcast" => Some(with(move |call| broadcast(call, scope))),
        _ => {
            let (operation, name) = split_operation(name)?;
            let opcodes = match name {
                "add" => [O::GroupIAdd, O::GroupIAdd, O::GroupFAdd],
                "mul" => [O::GroupIMulKHR, O::GroupIMulKHR, O::GroupFMulKHR],
                "min" => [O::GroupSMin, O::GroupUMin, O::GroupFMin],
                "max" => [O::GroupSMax, O::GroupUMax, O::GroupFMax],
                "and" => [O::GroupBitwiseAndKHR; 3],
                "or" => [O::GroupBitwiseOrKHR; 3],
                "xor" => [O::GroupBitwiseXorKHR; 3],
                "logical_and" => [O::GroupLogicalAndKHR; 3],
                "logical_or" => [O::GroupLogicalOrKHR; 3],
                "logical_xor" => [O::GroupLogicalXorKHR; 3],
                _ => return None,
            };
            Some(arithmetic(scope, operation, opcodes))
        }
    }
}

fn non_uniform(name: &str) -> Option<Lowering> {
    use Opcode as O;
    let ballot = |operation| {
        Some(arithmetic(Scope::Subgroup, operation, [O::GroupNonUniformBallotBitCount; 3]))
    };
    let opcode = match name {
        "elect" => O::GroupNonUniformElect,
        "non_uniform_all" => O::GroupNonUniformAll,
        "non_uniform_any" => O::GroupNonUniformAny,
        "non_uniform_all_equal" => O::GroupNonUniformAllEqual,
        "non_uniform_broadcast" => O::GroupNonUniformBroadcast,
        "broadcast_first" => O::GroupNonUniformBroadcastFirst,
        "shuffle" => O::GroupNonUniformShuffle,
        "shuffle_xor" => O::GroupNonUniformShuffleXor,
        "shuffle_up" => O::GroupNonUniformShuffleUp,
        "shuffle_down" => O::GroupNonUniformShuffleDown,
        "rotate" | "clustered_rotate" => O::GroupNonUniformRotateKHR,
        "ballot" => O::GroupNonUniformBallot,
        "inverse_ballot" => O::GroupNonUniformInverseBallot,
        "ballot_bit_extract" => O::GroupNonUniformBallotBitExtract,
        "ballot_find_lsb" => O::GroupNonUniformBallotFindLSB,
        "ballot_find_msb" => O::GroupNonUniformBallotFindMSB,
        "ballot_bit_count" => return ballot(GroupOperation::Reduce),
        "ballot_inclusive_scan" => return ballot(GroupOperation::InclusiveScan),
        "ballot_exclusive_scan" => return ballot(GroupOperation::ExclusiveScan),
        _ => return non_uniform_arithmetic(name),
    };
    Some(scoped(Scope::Subgroup, opcode))
}

fn non_uniform_arithmetic(name: &str) -> Option<Lowering> {
    use Opcode as O;
    let (operation, name) = match name.strip_prefix("clustered_reduce_") {
        Some(name) => (GroupOperation::ClusteredReduce, name),
        None => split_operation(name.strip_prefix("non_uniform_")?)?,
    };
    let opcodes = match name {
        "add" => [O::GroupNonUniformIAdd, O::GroupNonUniformIAdd, O::GroupNonUniformFAdd],
        "mul" => [O::GroupNonUniformIMul, O::GroupNonUniformIMul, O::GroupNonUniformFMul],
        "min" => [O::GroupNonUniformSMin, O::GroupNonUniformUMin, O::GroupNonUniformFMin],
        "max" => [O::GroupNonUniformSMax, O::GroupNonUniformUMax, O::GroupNonUniformFMax],
        "and" => [O::GroupNonUniformBitwiseAnd; 3],
        "or" => [O::GroupNonUniformBitwiseOr; 3],
        "xor" => [O::GroupNonUniformBitwiseXor; 3],
        "logical_and" => [O::GroupNonUniformLogicalAnd; 3],
        "logical_or" => [O::GroupNonUniformLogicalOr; 3],
        "logical_xor" => [O::GroupNonUniformLogicalXor; 3],
        _ => return None,
    };
    Some(arithmetic(Scope::Subgroup, operation, opcodes))
}

fn split_operation(name: &str) -> Option<(GroupOperation, &str)> {
    let prefixes = [
        ("reduce_", GroupOperation::Reduce),
        ("scan_inclusive_", GroupOperation::InclusiveScan),
        ("scan_exclusive_", GroupOperation::ExclusiveScan),
    ];
    prefixes
        .into_iter()
        .find_map(|(prefix, operation)| Some((operation, name.strip_prefix(prefix)?)))
}

/// `opcodes` are for signed, unsigned and float operands.
fn arithmetic(scope: Scope, operation: GroupOperation, opcodes: [Opcode; 3]) -> Lowering {
    with(move |call| {
        call.prefixed(
            call.by_type(call.result, opcodes),
            &[scope.into(), operation.into()],
            &call.args.clone(),
        )
    })
}

/// The local id may come as two or three arguments.
fn broadcast(call: &mut Call<'_, '_>, scope: Scope) -> Result<Value> {
    let args = call.args.clone();
    let id = match args.as_slice() {
        &[_, id] => id,
        [_, ids @ ..] if (2..=3).contains(&ids.len()) => {
            call.ensure(
                ids.iter().all(|&id| typing::int(call.ty(id)) && call.ty(id) == call.ty(ids[0])),
            )?;
            call.b.vector(ids)
        }
        _ => return Err(call.misfit()),
    };
    call.prefixed(Opcode::GroupBroadcast, &[scope.into()], &[args[0], id])
}

fn intel(name: &str) -> Option<Lowering> {
    use Opcode as O;
    let (name, lanes) = split_lanes(name);
    let elements = [("_uc", 1), ("_us", 2), ("_ui", 4), ("_ul", 8)];
    let (name, bytes) = elements
        .iter()
        .find_map(|&(suffix, bytes)| Some((name.strip_suffix(suffix)?, bytes)))
        .unwrap_or((name, 4));
    Some(match name {
        "shuffle" => instruction(O::SubgroupShuffleINTEL),
        "shuffle_down" => instruction(O::SubgroupShuffleDownINTEL),
        "shuffle_up" => instruction(O::SubgroupShuffleUpINTEL),
        "shuffle_xor" => instruction(O::SubgroupShuffleXorINTEL),
        "block_read" => block_access(O::SubgroupBlockReadINTEL, O::SubgroupImageBlockReadINTEL),
        "block_write" => block_access(O::SubgroupBlockWriteINTEL, O::SubgroupImageBlockWriteINTEL),
        "block_prefetch" => with(move |call| {
            let [pointer] = call.exactly()?;
            let bytes = call.b.i32(lanes * bytes);
            call.instruction(O::SubgroupBlockPrefetchINTEL, call.result, &[pointer, bytes])
        }),
        "media_block_read" => media_block(O::SubgroupImageMediaBlockReadINTEL),
        "media_block_write" => media_block(O::SubgroupImageMediaBlockWriteINTEL),
        _ => return None,
    })
}

fn block_access(on_buffer: Opcode, on_image: Opcode) -> Lowering {
    with(move |call| {
        let is_buffer = call.args.first().is_some_and(|&first| call.ty(first).is_pointer());
        call.instruction(
            if is_buffer { on_buffer } else { on_image },
            call.result,
            &call.args.clone(),
        )
    })
}

/// OpenCL C has the image last, and SPIR-V has it first.
fn media_block(opcode: Opcode) -> Lowering {
    with(move |call| {
        let mut args = call.args.clone();
        call.ensure(!args.is_empty())?;
        args.rotate_right(1);
        call.instruction(opcode, call.result, &args)
    })
}

fn is_cluster_size(call: &Call<'_, '_>, size: Value) -> bool {
    call.constant(size).is_some_and(u64::is_power_of_two)
}

/// A clustered reduction, and nothing else, has a cluster size. The partitioned operations would
/// need a ballot in its place.
pub(super) fn has_valid_cluster(call: &Call<'_, '_>, _: Type, operands: &[Value]) -> bool {
    use GroupOperation as G;
    match (call.literal_of(operands[1]).map(GroupOperation), operands.get(3)) {
        (Some(G::ClusteredReduce), Some(&size)) => is_cluster_size(call, size),
        (Some(G::Reduce | G::InclusiveScan | G::ExclusiveScan), None) => true,
        _ => false,
    }
}

pub(super) fn has_valid_rotation_cluster(call: &Call<'_, '_>, _: Type, operands: &[Value]) -> bool {
    operands.get(3).is_none_or(|&size| is_cluster_size(call, size))
}
