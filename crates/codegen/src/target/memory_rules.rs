//! The scopes and orders that each environment defines for atomics and barriers.
//!
//! One that it lacks gives way to the next wider or stronger one that it has. Where there is none,
//! the request stands, and the module needs a newer device.

use spirv_llc_ir::Module;
use spirv_llc_mc_desc::{Capability, MemorySemantics, Scope};
use spirv_llc_target_info::Subtarget;

use crate::target::requirements::Need;

/// The bits of memory semantics that give the order.
pub(crate) const ORDER_MASK: u32 = 0x1E;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MemoryRules {
    /// A module that says it is OpenCL C 1.x. Atomics have the scope of the device, and barriers
    /// are sequentially consistent in the work-group.
    OpenCl1,
    /// Any other kernel.
    OpenCl,
    Vulkan {
        has_subgroups: bool,
    },
}

impl MemoryRules {
    pub(crate) fn new(module: &Module, target: &Subtarget) -> Self {
        if target.is_vulkan() {
            return Self::Vulkan {
                has_subgroups: Need::from(Capability::GroupNonUniform).is_met_by(target),
            };
        }
        // A linked module lists the version of each of its parts.
        let metadata = &module.metadata;
        let versions = metadata.named("opencl.ocl.version");
        let is_old = !versions.is_empty()
            && versions.iter().all(|&version| metadata.int_at(version, 0) == Some(1));
        if is_old { Self::OpenCl1 } else { Self::OpenCl }
    }

    /// The scope that stands for `scope` in an atomic instruction.
    pub(crate) fn atomic_scope(self, scope: Scope) -> Scope {
        match (self, scope) {
            // OpenCL 1.x shares no memory with the host or another device while a kernel runs.
            (
                Self::OpenCl1,
                Scope::CrossDevice | Scope::Workgroup | Scope::Subgroup | Scope::Invocation,
            ) => Scope::Device,
            (Self::OpenCl, Scope::Invocation) => Scope::Workgroup,
            _ => self.barrier_scope(scope),
        }
    }

    /// The scope of memory that stands for `scope` in a fence, or in a work-group's barrier.
    pub(crate) fn barrier_scope(self, scope: Scope) -> Scope {
        match (self, scope) {
            (Self::OpenCl1, Scope::Subgroup | Scope::Invocation) => Scope::Workgroup,
            (Self::Vulkan { .. }, Scope::CrossDevice) => Scope::Device,
            (Self::Vulkan { has_subgroups: false }, Scope::Subgroup) => Scope::Device,
            _ => scope,
        }
    }

    /// The semantics that stand for `semantics` in a fence, or in a work-group's barrier.
    pub(crate) fn barrier_semantics(self, semantics: MemorySemantics) -> MemorySemantics {
        match self {
            Self::OpenCl1 => {
                MemorySemantics(semantics.0 & !ORDER_MASK) | MemorySemantics::SequentiallyConsistent
            }
            _ => semantics,
        }
    }
}
