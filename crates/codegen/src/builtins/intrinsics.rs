//! The `llvm.spv.*` intrinsics in kernels, which clang writes for `__builtin_spirv_*` and `gpuintrin.h`.

use spirv_llc_ir::{FunctionType, Types};
use spirv_llc_mc_desc::{BuiltIn, MemorySemantics, Opcode, Scope, opencl_std as cl};

use super::instruction::extended;
use super::work_items::query;
use super::{Lowering, memory, with};
use crate::vulkan::SharedIntrinsic;

/// `name` is what follows `llvm.spv.`.
pub(super) fn find(name: &str, types: &Types, signature: &FunctionType) -> Option<Lowering> {
    if name.starts_with("generic.cast.to.ptr.explicit") {
        return Some(with(memory::checked_cast));
    }
    let shared = SharedIntrinsic::find(name, types, signature)?;
    let (group, device) =
        (MemorySemantics::WorkgroupMemory, MemorySemantics::CrossWorkgroupMemory | MemorySemantics::ImageMemory);
    let waits = shared.stem.ends_with("sync");
    Some(match shared.stem {
        "thread.id" => query(BuiltIn::GlobalInvocationId),
        "thread.id.in.group" => query(BuiltIn::LocalInvocationId),
        "flattened.thread.id.in.group" => query(BuiltIn::LocalInvocationIndex),
        "group.id" => query(BuiltIn::WorkgroupId),
        "num.workgroups" => query(BuiltIn::NumWorkgroups),
        "workgroup.size" => query(BuiltIn::WorkgroupSize),
        "global.size" => query(BuiltIn::GlobalSize),
        "global.offset" => query(BuiltIn::GlobalOffset),
        "num.subgroups" => query(BuiltIn::NumSubgroups),
        "subgroup.id" => query(BuiltIn::SubgroupId),
        "subgroup.size" | "wave.get.lane.count" => query(BuiltIn::SubgroupSize),
        "subgroup.max.size" => query(BuiltIn::SubgroupMaxSize),
        "subgroup.local.invocation.id" => query(BuiltIn::SubgroupLocalInvocationId),

        "degrees" => extended(cl::degrees),
        "radians" => extended(cl::radians),
        "rsqrt" => extended(cl::rsqrt),
        "step" => extended(cl::step),
        "smoothstep" => extended(cl::smoothstep),
        "lerp" => extended(cl::mix),
        "nclamp" => extended(cl::fclamp),
        "cross" => extended(cl::cross),
        "length" => extended(cl::length),
        "distance" => extended(cl::distance),
        "normalize" => extended(cl::normalize),

        // `__gpu_sync_threads` is this one, and orders global memory too.
        "group.memory.barrier.with.group.sync" => barrier(Scope::Workgroup, group | device, waits),
        "group.memory.barrier" => barrier(Scope::Workgroup, group, waits),
        "device.memory.barrier" | "device.memory.barrier.with.group.sync" => barrier(Scope::Device, device, waits),
        "all.memory.barrier" | "all.memory.barrier.with.group.sync" => barrier(Scope::Device, group | device, waits),

        stem if is_core_spirv(stem) => {
            let lower = shared.lowering();
            with(move |call| lower(call.cx, call.b, call.result, &call.args))
        }
        _ => return None,
    })
}

/// Whether a shader's lowering needs nothing that only shaders have.
fn is_core_spirv(stem: &str) -> bool {
    ["wave.", "quad.", "subgroup.", "dot4add.", "is"].iter().any(|family| stem.starts_with(family))
        || matches!(stem, "all" | "any" | "sign" | "sclamp" | "uclamp" | "fdot" | "sdot" | "udot")
}

fn barrier(scope: Scope, memory: MemorySemantics, waits: bool) -> Lowering {
    let operands = [Scope::Workgroup.0, scope.0, (memory | MemorySemantics::AcquireRelease).0];
    with(move |call| {
        if waits {
            call.prefixed(Opcode::ControlBarrier, &operands, &[])
        } else {
            call.prefixed(Opcode::MemoryBarrier, &operands[1..], &[])
        }
    })
}
