//! The group instructions that a target lacks, in terms of those that it has.

use spirv_llc_ir::{BinaryOp, CastOp, IntPredicate, Type, Value};
use spirv_llc_mc_desc::{BuiltIn, MemorySemantics, Opcode, Scope};

use crate::lower::builtins::call::Call;
use crate::lower::builtins::work_items;
use crate::support::error::Result;
use crate::target::memory_rules::ORDER_MASK;
use crate::target::requirements::Need;
use crate::target::spirv_op::SpirvBuilder;

pub(super) fn expand(
    call: &mut Call<'_, '_>,
    opcode: Opcode,
    ty: Type,
    operands: &[Value],
) -> Result<Option<Value>> {
    use Opcode as O;
    let is_in_subgroup =
        operands.first().and_then(|&scope| call.constant(scope)) == Some(Scope::Subgroup.0.into());
    let has_shuffles = Need::Opcode(O::GroupNonUniformShuffle).is_met_by(call.cx.target);
    Ok(Some(match (opcode, operands) {
        // Waiting for all to wait, rather than to arrive, is only slower.
        (O::ControlBarrierArriveINTEL, _) => call.b.undef(Type::VOID),
        (O::ControlBarrierWaitINTEL, &[group, scope, semantics]) => {
            let semantics = match call.constant(semantics) {
                Some(0) | None => semantics,
                Some(word) => {
                    call.enumerant(word as u32 & !ORDER_MASK | MemorySemantics::AcquireRelease.0)
                }
            };
            call.instruction(O::ControlBarrier, ty, &[group, scope, semantics])?
        }
        (O::SubgroupBlockReadINTEL, &[pointer]) => {
            let align = call.cx.types.align(ty.scalar());
            let addresses = block_addresses(call, pointer, ty).into_iter();
            let lanes: Vec<Value> =
                addresses.map(|at| call.b.load(ty.scalar(), at, align)).collect();
            if ty.is_vector() { call.b.vector(&lanes) } else { lanes[0] }
        }
        (O::SubgroupBlockWriteINTEL, &[pointer, data]) => {
            let ty = call.ty(data);
            for (lane, at) in (0..).zip(block_addresses(call, pointer, ty)) {
                let lane = if ty.is_vector() { call.b.extract_lane(data, lane) } else { data };
                call.b.store(lane, at, call.cx.types.align(ty.scalar()));
            }
            call.b.undef(Type::VOID)
        }
        _ if let Some(twin) =
            non_uniform_twin(opcode).filter(|_| is_in_subgroup && has_shuffles) =>
        {
            call.b.spirv(twin, ty, operands)
        }
        (
            O::GroupLogicalAndKHR | O::GroupLogicalOrKHR | O::GroupLogicalXorKHR,
            &[scope, operation, truth],
        ) => {
            let number = call.b.cast(CastOp::ZExt, truth, ty.with_scalar(Type::I32));
            let bit = reduce_bit(call, opcode, [scope, operation, number]);
            call.b.icmp_with(IntPredicate::Ne, bit, 0)
        }
        (
            O::GroupBitwiseAndKHR | O::GroupBitwiseOrKHR | O::GroupBitwiseXorKHR,
            &[scope, operation, value],
        ) => {
            let zero = call.b.zero(ty);
            (0..ty.int_bits().unwrap_or_default().into()).fold(zero, |result, position| {
                let moved = call.b.binary_with(BinaryOp::LShr, value, position);
                let bit = call.b.binary_with(BinaryOp::And, moved, 1);
                let bit = reduce_bit(call, opcode, [scope, operation, bit]);
                let moved = call.b.binary_with(BinaryOp::Shl, bit, position);
                call.b.or(result, moved)
            })
        }
        _ if !has_shuffles => return Ok(None),
        (O::GroupBroadcast, &[_, value, source]) if is_in_subgroup => shuffle(call, value, source)?,
        (O::GroupNonUniformBroadcast, &[scope, value, source]) => {
            exchange(call, value, |call, value| {
                Ok(call.b.spirv(O::GroupNonUniformShuffle, call.ty(value), &[scope, value, source]))
            })?
        }
        (O::GroupNonUniformRotateKHR, &[_, value, delta, ref cluster @ ..]) if is_in_subgroup => {
            let [id, max_size] = position(call);
            let mask =
                call.b.binary_with(BinaryOp::Sub, cluster.first().copied().unwrap_or(max_size), 1);
            let moved = call.b.add(id, delta);
            let difference = call.b.xor(id, moved);
            let change = call.b.and(difference, mask);
            let source = call.b.xor(id, change);
            shuffle(call, value, source)?
        }
        (O::SubgroupShuffleINTEL, &[value, source]) => shuffle(call, value, source)?,
        (O::SubgroupShuffleXorINTEL, &[value, mask]) => {
            let scope = call.enumerant(Scope::Subgroup);
            exchange(call, value, |call, value| {
                call.instruction(
                    O::GroupNonUniformShuffleXor,
                    call.ty(value),
                    &[scope, value, mask],
                )
            })?
        }
        (O::SubgroupShuffleDownINTEL | O::SubgroupShuffleUpINTEL, &[low, high, delta]) => {
            // Both index the two values laid end to end: down from the start of the first, up from
            // that of the second.
            let [id, max_size] = position(call);
            let distance = if opcode == O::SubgroupShuffleUpINTEL {
                call.b.sub(max_size, delta)
            } else {
                delta
            };
            let index = call.b.add(id, distance);
            let source = call.b.binary(BinaryOp::URem, index, max_size);
            let low = shuffle(call, low, source)?;
            let high = shuffle(call, high, source)?;
            let is_low = call.b.icmp(IntPredicate::Ult, index, max_size);
            call.b.select(is_low, low, high)
        }
        _ => return Ok(None),
    }))
}

fn non_uniform_twin(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        Opcode::GroupAll => Opcode::GroupNonUniformAll,
        Opcode::GroupAny => Opcode::GroupNonUniformAny,
        Opcode::GroupIAdd => Opcode::GroupNonUniformIAdd,
        Opcode::GroupFAdd => Opcode::GroupNonUniformFAdd,
        Opcode::GroupSMin => Opcode::GroupNonUniformSMin,
        Opcode::GroupUMin => Opcode::GroupNonUniformUMin,
        Opcode::GroupFMin => Opcode::GroupNonUniformFMin,
        Opcode::GroupSMax => Opcode::GroupNonUniformSMax,
        Opcode::GroupUMax => Opcode::GroupNonUniformUMax,
        Opcode::GroupFMax => Opcode::GroupNonUniformFMax,
        Opcode::GroupIMulKHR => Opcode::GroupNonUniformIMul,
        Opcode::GroupFMulKHR => Opcode::GroupNonUniformFMul,
        Opcode::GroupBitwiseAndKHR => Opcode::GroupNonUniformBitwiseAnd,
        Opcode::GroupBitwiseOrKHR => Opcode::GroupNonUniformBitwiseOr,
        Opcode::GroupBitwiseXorKHR => Opcode::GroupNonUniformBitwiseXor,
        Opcode::GroupLogicalAndKHR => Opcode::GroupNonUniformLogicalAnd,
        Opcode::GroupLogicalOrKHR => Opcode::GroupNonUniformLogicalOr,
        Opcode::GroupLogicalXorKHR => Opcode::GroupNonUniformLogicalXor,
        _ => return None,
    })
}

/// `and`, `or` or `xor` over integers that are 0 or 1: the low bit of their minimum, maximum or
/// sum.
fn reduce_bit(call: &mut Call<'_, '_>, opcode: Opcode, operands: [Value; 3]) -> Value {
    let opcode = match opcode {
        Opcode::GroupLogicalAndKHR | Opcode::GroupBitwiseAndKHR => Opcode::GroupUMin,
        Opcode::GroupLogicalOrKHR | Opcode::GroupBitwiseOrKHR => Opcode::GroupUMax,
        _ => Opcode::GroupIAdd,
    };
    let reduced = call.b.spirv(opcode, call.ty(operands[2]), &operands);
    call.b.binary_with(BinaryOp::And, reduced, 1)
}

/// The work-item's id in its sub-group, and the most that a sub-group has.
fn position(call: &mut Call<'_, '_>) -> [Value; 2] {
    let size = if call.cx.target.has_opencl_source() {
        BuiltIn::SubgroupMaxSize
    } else {
        BuiltIn::SubgroupSize
    };
    [BuiltIn::SubgroupLocalInvocationId, size]
        .map(|builtin| work_items::load(call.b, builtin, Type::I32))
}

fn shuffle(call: &mut Call<'_, '_>, value: Value, source: Value) -> Result<Value> {
    let scope = call.enumerant(Scope::Subgroup);
    exchange(call, value, |call, value| {
        call.instruction(Opcode::GroupNonUniformShuffle, call.ty(value), &[scope, value, source])
    })
}

/// Applies a shuffle to a value, or to each of its lanes, since OpenCL's shuffles take only scalars.
fn exchange(
    call: &mut Call<'_, '_>,
    value: Value,
    shuffle: impl Fn(&mut Call<'_, '_>, Value) -> Result<Value>,
) -> Result<Value> {
    let ty = call.ty(value);
    if !ty.is_vector() || call.cx.target.is_vulkan() {
        return shuffle(call, value);
    }
    let mut lanes = Vec::new();
    for lane in 0..ty.lanes() {
        let lane = call.b.extract_lane(value, lane);
        lanes.push(shuffle(call, lane)?);
    }
    Ok(call.b.vector(&lanes))
}

/// Where each of the work-item's lanes is in a block: lane by lane, the work-items' elements lie
/// side by side.
fn block_addresses(call: &mut Call<'_, '_>, pointer: Value, ty: Type) -> Vec<Value> {
    let [id, max_size] = position(call);
    let mut addresses = vec![call.b.gep(ty.scalar(), pointer, &[id])];
    for lane in 1..ty.lanes() as usize {
        addresses.push(call.b.gep(ty.scalar(), addresses[lane - 1], &[max_size]));
    }
    addresses
}
