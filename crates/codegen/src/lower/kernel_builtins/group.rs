//! The work-items that do something together: how many they are, and how they wait for each other.

use spirv_llc_ir::{BinaryOp, Builder, Type, Value};
use spirv_llc_mc_desc::{BuiltIn, MemorySemantics, Opcode, Scope};

use crate::lower::builtins::work_items;
use crate::support::error::{Fault, Result};
use crate::target::spirv_op::SpirvBuilder;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Group {
    Work,
    Sub,
}

impl Group {
    /// The group that an instruction's scope names.
    pub(super) fn of(b: &Builder<'_>, scope: Value) -> Result<Self> {
        match b.body.dfg.as_unsigned(scope).map(|word| Scope(word as u32)) {
            Some(Scope::Workgroup) => Ok(Self::Work),
            Some(Scope::Subgroup) => Ok(Self::Sub),
            _ => Err(Fault::unsupported(
                "on Vulkan, a group's scope must be a constant: a work-group or a sub-group",
            )),
        }
    }

    /// The work-item's number in the group.
    pub(super) fn index(self, b: &mut Builder<'_>) -> Value {
        let builtin = match self {
            Self::Work => BuiltIn::LocalInvocationIndex,
            Self::Sub => BuiltIn::SubgroupLocalInvocationId,
        };
        work_items::load(b, builtin, Type::I32)
    }

    pub(super) fn size(self, b: &mut Builder<'_>) -> Value {
        if self == Self::Sub {
            return work_items::load(b, BuiltIn::SubgroupSize, Type::I32);
        }
        let extents = work_group_extents(b);
        b.fold_lanes(BinaryOp::Mul, extents)
    }

    /// Waits for the whole group, and for what it has done to `memory`.
    pub(super) fn barrier(self, b: &mut Builder<'_>, memory: MemorySemantics) -> Value {
        let scope = if self == Self::Work { Scope::Workgroup } else { Scope::Subgroup };
        let semantics = MemorySemantics::AcquireRelease | memory;
        let operands = [scope.0, scope.0, semantics.0].map(|word| b.i32(word));
        b.spirv(Opcode::ControlBarrier, Type::VOID, &operands)
    }
}

pub(super) fn work_group_extents(b: &mut Builder<'_>) -> Value {
    work_items::load(b, BuiltIn::WorkgroupSize, Type::I32.vector(3))
}
