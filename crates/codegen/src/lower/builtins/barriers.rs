//! Barriers, fences and clocks, and the translation of OpenCL C's fence flags.

use spirv_llc_ir::{BinaryOp, Type, Value};
use spirv_llc_mc_desc::{MemorySemantics as Semantics, Opcode, Scope};

use super::call::{Call, Values};
use super::instruction::scoped;
use super::{Lowering, with};
use crate::support::error::Result;
use crate::target::memory_rules::ORDER_MASK;
use crate::target::spirv_op::SpirvOp;

pub(super) fn find(name: &str) -> Option<Lowering> {
    use Opcode as O;
    Some(match name {
        "barrier" | "work_group_barrier" => {
            barrier(O::ControlBarrier, Scope::Workgroup, Semantics::SequentiallyConsistent)
        }
        "sub_group_barrier" => {
            barrier(O::ControlBarrier, Scope::Subgroup, Semantics::SequentiallyConsistent)
        }
        "intel_work_group_barrier_arrive" => {
            barrier(O::ControlBarrierArriveINTEL, Scope::Workgroup, Semantics::Release)
        }
        "intel_work_group_barrier_wait" => {
            barrier(O::ControlBarrierWaitINTEL, Scope::Workgroup, Semantics::Acquire)
        }
        "mem_fence" => fence(Semantics::AcquireRelease),
        "read_mem_fence" => fence(Semantics::Acquire),
        "write_mem_fence" => fence(Semantics::Release),
        "atomic_work_item_fence" => with(work_item_fence),
        "clock_read_device" | "clock_read_hilo_device" => scoped(Scope::Device, O::ReadClockKHR),
        "clock_read_work_group" | "clock_read_hilo_work_group" => {
            scoped(Scope::Workgroup, O::ReadClockKHR)
        }
        "clock_read_sub_group" | "clock_read_hilo_sub_group" => {
            scoped(Scope::Subgroup, O::ReadClockKHR)
        }
        _ => return None,
    })
}

/// A barrier in Vulkan's terms: it has no sequential consistency, no scope past the device, and no
/// order without a memory. The strongest scope and semantics stand for any that are computed.
pub(super) fn build_in_shader(
    call: &mut Call<'_, '_>,
    opcode: Opcode,
    operands: &[Value],
) -> Result<Value> {
    use Semantics as S;
    let words: Vec<Option<u32>> =
        operands.iter().map(|&operand| Some(call.constant(operand)? as u32)).collect();
    let &[ref group @ .., scope, semantics] = &words[..] else { return Err(call.misfit()) };
    let is_group = |group: &u32| [Scope::Workgroup, Scope::Subgroup].contains(&Scope(*group));
    let group: Option<Vec<u32>> = group.iter().map(|group| group.filter(is_group)).collect();
    let group = group.ok_or_else(|| call.needs("the scope of a work-group or a sub-group"))?;
    let shared = S::UniformMemory | S::WorkgroupMemory | S::ImageMemory;
    let scope = scope.unwrap_or(Scope::Device.0);
    let semantics = semantics.unwrap_or((S::AcquireRelease | shared).0);
    let scope = call.cx.memory_rules().barrier_scope(Scope(scope));
    let mut memories = Semantics(semantics & shared.0);
    if Semantics(semantics).contains(S::CrossWorkgroupMemory) {
        memories |= S::UniformMemory;
    }
    let semantics = match Semantics(semantics & ORDER_MASK) {
        order if order == S::Relaxed || memories == S::Relaxed || scope == Scope::Invocation => {
            S::Relaxed
        }
        S::SequentiallyConsistent => S::AcquireRelease | memories,
        order => order | memories,
    };
    if group.is_empty() && semantics == S::Relaxed {
        return call.nothing();
    }
    let operands: Vec<Value> =
        group.iter().chain(&[scope.0, semantics.0]).map(|&word| call.b.i32(word)).collect();
    Ok(call.emit(SpirvOp::Instruction(opcode), Type::VOID, &operands))
}

/// `OpControlBarrier` or `OpMemoryBarrier`, with the constants among its operands in the
/// environment's terms.
pub(super) fn build_in_kernel(
    call: &mut Call<'_, '_>,
    opcode: Opcode,
    operands: &[Value],
) -> Value {
    let rules = call.cx.memory_rules();
    let mut operands = Values::from_slice(operands);
    // A sub-group's barrier comes from an extension, which brings its own scopes.
    if let [ref group @ .., ref mut scope, ref mut semantics] = operands[..]
        && group.iter().all(|&group| call.constant(group) != Some(Scope::Subgroup.0.into()))
    {
        if let Some(word) = call.constant(*scope) {
            *scope = call.enumerant(rules.barrier_scope(Scope(word as u32)));
        }
        if let Some(word) = call.constant(*semantics) {
            *semantics = call.enumerant(rules.barrier_semantics(Semantics(word as u32)));
        }
    }
    call.emit(SpirvOp::Instruction(opcode), Type::VOID, &operands)
}

impl Call<'_, '_> {
    /// `left | right`, folded: consumers want scopes and semantics constant.
    fn union(&mut self, left: Value, right: Value) -> Value {
        match (self.constant(left), self.constant(right)) {
            (Some(left), Some(right)) => self.b.constant(Type::I32, left | right),
            _ => self.b.or(left, right),
        }
    }

    /// The semantics that order the memory which `cl_mem_fence_flags` name.
    fn fence_semantics(&mut self, flags: Value, order: Value) -> Result<Value> {
        // Masks of flags, each with the shift to its bits of semantics: local and global, then
        // image.
        const MOVES: [(u64, u64); 2] = [(0b011, 8), (0b100, 9)];
        let flags = self.any_int_as_i32(flags)?;
        if self.constant(flags) == Some(0) {
            return Ok(flags);
        }
        Ok(MOVES.into_iter().fold(order, |semantics, (mask, shift)| {
            let bits = match self.constant(flags) {
                Some(flags) => self.b.constant(Type::I32, (flags & mask) << shift),
                None => {
                    let bits = self.b.binary_with(BinaryOp::And, flags, mask);
                    self.b.binary_with(BinaryOp::Shl, bits, shift)
                }
            };
            self.union(semantics, bits)
        }))
    }
}

fn barrier(opcode: Opcode, group: Scope, order: Semantics) -> Lowering {
    with(move |call| {
        call.ensure(matches!(call.args.len(), 1 | 2))?;
        let scope = call.scope(call.args.get(1).copied(), group)?.operand(call);
        let order = call.enumerant(order);
        let semantics = call.fence_semantics(call.args[0], order)?;
        call.prefixed(opcode, &[group.into()], &[scope, semantics])
    })
}

fn fence(order: Semantics) -> Lowering {
    with(move |call| {
        let [flags] = call.exactly()?;
        let order = call.enumerant(order);
        let semantics = call.fence_semantics(flags, order)?;
        call.prefixed(Opcode::MemoryBarrier, &[Scope::Workgroup.into()], &[semantics])
    })
}

fn work_item_fence(call: &mut Call<'_, '_>) -> Result<Value> {
    let [flags, order, scope] = call.exactly()?;
    let scope = call.scope(Some(scope), Scope::Device)?.operand(call);
    let order = call.order(order)?.operand(call);
    let semantics = call.fence_semantics(flags, order)?;
    call.instruction(Opcode::MemoryBarrier, call.result, &[scope, semantics])
}
