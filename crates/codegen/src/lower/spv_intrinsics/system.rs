//! Ids, sizes, barriers and what only pixel shaders do.

use spirv_llc_ir::{Op, Type, Value};
use spirv_llc_mc_desc::{BuiltIn, Capability, ExecutionModel, MemorySemantics, Opcode, Scope};

use super::Call;
use crate::lower::builtins::work_items;
use crate::support::error::{Fault, Result};
use crate::target::requirements::Need;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

/// The value of a builtin, in the type that the environment gives it.
pub(super) fn read_builtin(call: &mut Call<'_, '_>, mut builtin: BuiltIn) -> Result<Value> {
    let ty = work_items::variable_type(call.cx.target, builtin)
        .expect("the table names only compute builtins");
    // Vulkan lacks some of OpenCL's variables.
    match builtin {
        _ if call.cx.target.has_opencl_source() => {}
        BuiltIn::GlobalOffset => return Ok(call.b.zero(ty)),
        BuiltIn::WorkgroupSize => {
            let threads = call.callers.threads;
            let threads = threads.ok_or_else(|| {
                Fault::unsupported("only a compute, task or mesh shader has a workgroup size")
            })?;
            let lanes = threads.map(|count| call.b.i32(count));
            return Ok(call.b.body.dfg.aggregate(ty, &lanes));
        }
        BuiltIn::GlobalSize => {
            let size = read_builtin(call, BuiltIn::WorkgroupSize)?;
            let count = read_builtin(call, BuiltIn::NumWorkgroups)?;
            return Ok(call.b.mul(size, count));
        }
        BuiltIn::SubgroupSize | BuiltIn::SubgroupMaxSize => builtin = BuiltIn::SubgroupSize,
        BuiltIn::SubgroupLocalInvocationId => {}
        _ => call.callers.need_workgroup(format_args!("the builtin {builtin}"))?,
    }
    Ok(work_items::load(call.b, builtin, ty))
}

/// The dimension of a builtin that the call's argument names.
pub(super) fn axis(call: &mut Call<'_, '_>, builtin: BuiltIn) -> Result<Value> {
    let whole = read_builtin(call, builtin)?;
    let value = work_items::axis(call.b, builtin, call.b.ty(whole), call.args[0], |_| whole);
    Ok(call.b.zext_or_trunc(value, call.ty))
}

pub(super) fn barrier(
    call: &mut Call<'_, '_>,
    scope: Scope,
    memory: MemorySemantics,
    waits: bool,
) -> Result<Value> {
    if waits && call.callers.stages().eq([ExecutionModel::TessellationControl]) {
        return Ok(patch_barrier(call, scope, memory));
    }
    if waits || scope == Scope::Workgroup {
        call.callers.need_workgroup("a barrier for a workgroup")?;
    }
    // A kernel's `__gpu_sync_threads` is the group's barrier, and orders global memory too.
    let target = call.cx.target;
    let memory = match waits || memory.contains(MemorySemantics::UniformMemory) {
        true if target.is_opencl() => {
            MemorySemantics(memory.0 & !MemorySemantics::UniformMemory.0)
                | MemorySemantics::CrossWorkgroupMemory
        }
        true if target.has_opencl_source() => memory | MemorySemantics::UniformMemory,
        _ => memory,
    };
    let semantics =
        call.cx.memory_rules().barrier_semantics(memory | MemorySemantics::AcquireRelease);
    let operands = [Scope::Workgroup.0, scope.0, semantics.0].map(|word| call.b.i32(word));
    Ok(if waits {
        call.b.spirv(Opcode::ControlBarrier, Type::VOID, &operands)
    } else {
        call.b.spirv(Opcode::MemoryBarrier, Type::VOID, &operands[1..])
    })
}

/// A hull shader's group is its patch, which has no shared memory. The wait alone orders outputs.
fn patch_barrier(call: &mut Call<'_, '_>, scope: Scope, memory: MemorySemantics) -> Value {
    let resources = MemorySemantics(memory.0 & !MemorySemantics::WorkgroupMemory.0);
    let (scope, semantics) = if scope == Scope::Workgroup {
        (Scope::Invocation, MemorySemantics::Relaxed)
    } else {
        (scope, resources | MemorySemantics::AcquireRelease)
    };
    let operands = [Scope::Workgroup.0, scope.0, semantics.0].map(|word| call.b.i32(word));
    call.b.spirv(Opcode::ControlBarrier, Type::VOID, &operands)
}

/// Vulkan takes derivatives of 32-bit floats only.
pub(super) fn derivative(call: &mut Call<'_, '_>, opcode: Opcode) -> Result<Value> {
    call.callers.need_pixels("a derivative")?;
    let ty = call.ty.with_scalar(Type::FLOAT);
    let operand = call.b.fpext_or_trunc(call.args[0], ty);
    let result = call.lanewise(SpirvOp::Instruction(opcode), ty, &[operand]);
    Ok(call.b.fpext_or_trunc(result, call.ty))
}

/// A discarded pixel keeps running for its neighbours' derivatives, where the target can say so.
pub(super) fn discard(call: &mut Call<'_, '_>) -> Result<Value> {
    call.callers.need_pixels("`discard`")?;
    let b = &mut *call.b;
    if Need::from(Capability::DemoteToHelperInvocation).is_welcome_to(call.cx.target) {
        return Ok(b.spirv(Opcode::DemoteToHelperInvocation, Type::VOID, &[]));
    }
    let kill = b.spirv(Opcode::Kill, Type::VOID, &[]);
    b.inst(Op::Unreachable, Type::VOID, &[]);
    b.start_dead_block();
    Ok(kill)
}
