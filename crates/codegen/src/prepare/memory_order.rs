//! LLVM's orderings and scopes as SPIR-V's memory semantics and scopes.

use spirv_llc_ir::{Edit, Ordering, SyncScope, Type, Value};
use spirv_llc_mc_desc::{MemorySemantics, Opcode, Scope};

use super::expander::Expander;
use crate::spirv_op::SpirvBuilder;

/// The weakest ordering that is as strong as a `cmpxchg`'s two. SPIR-V allows no stronger one on failure.
pub(super) fn strongest(success: Ordering, failure: Ordering) -> Ordering {
    if (success, failure) == (Ordering::Release, Ordering::Acquire) { Ordering::AcqRel } else { success.max(failure) }
}

impl Expander<'_, '_> {
    pub(super) fn scope(&mut self, scope: SyncScope) -> Value {
        let scope = match scope {
            SyncScope::SingleThread => Scope::Invocation,
            SyncScope::SubGroup => Scope::Subgroup,
            SyncScope::WorkGroup => Scope::Workgroup,
            SyncScope::System if self.is_kernel() => Scope::CrossDevice,
            SyncScope::Device | SyncScope::System => Scope::Device,
        };
        self.i32(scope.0)
    }

    /// An ordering holds for all shared memory, whichever the pointer is to. Vulkan has no sequential consistency:
    /// `nearest` is the most that it allows for this kind of access.
    pub(super) fn semantics(&mut self, ordering: Ordering, nearest: Ordering, scope: SyncScope) -> Value {
        let is_kernel = self.is_kernel();
        let ordering = match ordering {
            _ if !is_kernel && scope == SyncScope::SingleThread => Ordering::Monotonic,
            Ordering::SeqCst if !is_kernel => nearest,
            ordering => ordering,
        };
        let order = match ordering {
            Ordering::Unordered | Ordering::Monotonic => return self.i32(MemorySemantics::Relaxed.0),
            Ordering::Acquire => MemorySemantics::Acquire,
            Ordering::Release => MemorySemantics::Release,
            Ordering::AcqRel => MemorySemantics::AcquireRelease,
            Ordering::SeqCst => MemorySemantics::SequentiallyConsistent,
        };
        let device_memory = if is_kernel {
            MemorySemantics::CrossWorkgroupMemory
        } else {
            MemorySemantics::UniformMemory | MemorySemantics::ImageMemory
        };
        self.i32((order | device_memory | MemorySemantics::WorkgroupMemory).0)
    }

    pub(super) fn fence(&mut self, ordering: Ordering, scope: SyncScope) -> Edit {
        // An invocation already sees its own accesses in order, and Vulkan allows no barrier for it.
        if self.is_kernel() || scope != SyncScope::SingleThread {
            let operands = [self.scope(scope), self.semantics(ordering, Ordering::AcqRel, scope)];
            self.spirv(Opcode::MemoryBarrier, Type::VOID, &operands);
        }
        Edit::Remove
    }
}
