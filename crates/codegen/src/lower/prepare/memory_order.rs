//! The scopes and memory semantics that LLVM's atomics and fences get in each environment.

use spirv_llc_ir::{Edit, Ordering, SyncScope, Type, Value};
use spirv_llc_mc_desc::{MemorySemantics, Opcode, Scope};

use super::expander::Expander;
use crate::target::atomics::{Semantics, spirv_scope};
use crate::target::spirv_op::SpirvBuilder;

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
        let device_memory = if is_opencl {
            MemorySemantics::CrossWorkgroupMemory
        } else {
            MemorySemantics::UniformMemory | MemorySemantics::ImageMemory
        };
        Semantics::new(ordering, device_memory | MemorySemantics::WorkgroupMemory).encode()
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
