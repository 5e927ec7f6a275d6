//! LLVM's orderings and scopes as SPIR-V's memory semantics and scopes.

use spirv_llc_ir::{Edit, Ordering, SyncScope, Type, Value};
use spirv_llc_mc_desc::{MemorySemantics, Opcode, Scope};

use super::expander::Expander;
use crate::target::spirv_op::SpirvBuilder;

/// The weakest ordering that is as strong as a `cmpxchg`'s two. SPIR-V allows no stronger one on
/// failure.
pub(super) fn strongest(success: Ordering, failure: Ordering) -> Ordering {
    if (success, failure) == (Ordering::Release, Ordering::Acquire) {
        Ordering::AcqRel
    } else {
        success.max(failure)
    }
}

fn spirv_scope(scope: SyncScope) -> Scope {
    match scope {
        SyncScope::SingleThread => Scope::Invocation,
        SyncScope::SubGroup => Scope::Subgroup,
        SyncScope::WorkGroup => Scope::Workgroup,
        SyncScope::Device => Scope::Device,
        SyncScope::System => Scope::CrossDevice,
    }
}

impl Expander<'_, '_> {
    pub(super) fn atomic_scope(&mut self, scope: SyncScope) -> Value {
        let scope = self.cx.memory_rules().atomic_scope(spirv_scope(scope));
        self.i32(scope.0)
    }

    pub(super) fn semantics(
        &mut self,
        ordering: Ordering,
        nearest: Ordering,
        scope: SyncScope,
    ) -> Value {
        // An invocation already sees its own accesses in order.
        let ordering =
            if scope == SyncScope::SingleThread { Ordering::Monotonic } else { ordering };
        let semantics = self.spirv_semantics(ordering, nearest);
        self.i32(semantics.0)
    }

    /// An ordering holds for all shared memory, whichever the pointer is to. Vulkan has no
    /// sequential consistency: `nearest` is the most that it allows for this kind of access.
    fn spirv_semantics(&self, ordering: Ordering, nearest: Ordering) -> MemorySemantics {
        let is_opencl = self.is_opencl();
        let ordering = if ordering == Ordering::SeqCst && !is_opencl { nearest } else { ordering };
        let order = match ordering {
            Ordering::Unordered | Ordering::Monotonic => return MemorySemantics::Relaxed,
            Ordering::Acquire => MemorySemantics::Acquire,
            Ordering::Release => MemorySemantics::Release,
            Ordering::AcqRel => MemorySemantics::AcquireRelease,
            Ordering::SeqCst => MemorySemantics::SequentiallyConsistent,
        };
        let device_memory = if is_opencl {
            MemorySemantics::CrossWorkgroupMemory
        } else {
            MemorySemantics::UniformMemory | MemorySemantics::ImageMemory
        };
        order | device_memory | MemorySemantics::WorkgroupMemory
    }

    pub(super) fn fence(&mut self, ordering: Ordering, scope: SyncScope) -> Edit {
        let scope = match scope {
            // Few OpenCL devices have a fence for one invocation, and all have the work-group's.
            SyncScope::SingleThread if self.is_opencl() => Scope::Workgroup,
            // Vulkan allows none, and an invocation already sees its own accesses in order.
            SyncScope::SingleThread => return Edit::Remove,
            _ => spirv_scope(scope),
        };
        let rules = self.cx.memory_rules();
        let semantics = rules.barrier_semantics(self.spirv_semantics(ordering, Ordering::AcqRel));
        let operands = [rules.barrier_scope(scope).0, semantics.0].map(|word| self.i32(word));
        self.spirv(Opcode::MemoryBarrier, Type::VOID, &operands);
        Edit::Remove
    }
}
