//! Checks constant scopes and memory semantics. It is done last because a stage may fold one that
//! was computed.

use spirv_llc_ir::Value;
use spirv_llc_mc_desc::{Capability, Class, MemorySemantics, Opcode, OperandKind, Scope};
use spirv_llc_target_info::Subtarget;

use super::Selector;
use crate::target::memory_rules::ORDER_MASK;
use crate::target::requirements::Need;

fn takes_scope(opcode: Opcode, scope: Scope, target: &Subtarget) -> bool {
    match opcode.class() {
        _ if opcode == Opcode::ReadClockKHR => {
            matches!(scope, Scope::Subgroup | Scope::Device)
                || scope == Scope::Workgroup && target.is_opencl()
        }
        Class::NonUniform => scope == Scope::Subgroup,
        Class::Group if target.is_vulkan() => scope == Scope::Subgroup,
        _ if opcode == Opcode::GroupNonUniformRotateKHR => {
            matches!(scope, Scope::Subgroup | Scope::Workgroup)
        }
        _ => scope.0 <= Scope::Invocation.0,
    }
}

fn is_valid_semantics(word: u32, target: &Subtarget) -> bool {
    use MemorySemantics as S;
    // The other bits belong to Vulkan's memory model, which no module has.
    let memories =
        S::SubgroupMemory | S::WorkgroupMemory | S::CrossWorkgroupMemory | S::ImageMemory;
    let memories = if target.is_vulkan() { memories | S::UniformMemory } else { memories };
    (word & ORDER_MASK).count_ones() <= 1 && memories.contains(MemorySemantics(word & !ORDER_MASK))
}

impl Selector<'_, '_> {
    /// `operands` are those after the result, and have been selected.
    pub(super) fn check_scopes(&mut self, opcode: Opcode, operands: &[Value]) {
        let target = self.program.target;
        let specs = opcode.operands();
        let after_result = usize::from(opcode.has_type()) + usize::from(opcode.has_result());
        for (at, (spec, &operand)) in specs[after_result..].iter().zip(operands).enumerate() {
            let Some(word) = self.constant_bits(operand) else {
                let is_rule =
                    matches!(spec.kind, OperandKind::IdScope | OperandKind::IdMemorySemantics);
                if is_rule && target.is_vulkan() {
                    self.refuse(format!("on Vulkan, {opcode} needs constant scopes and semantics"));
                }
                continue;
            };
            match (spec.kind, word as u32) {
                (OperandKind::IdScope, word) if !takes_scope(opcode, Scope(word), target) => {
                    self.refuse(format!("{opcode} cannot have the scope {:?}", Scope(word)));
                }
                (OperandKind::IdScope, word)
                    if target.is_vulkan()
                        && (opcode, at, Scope(word))
                            == (Opcode::ControlBarrier, 0, Scope::Workgroup) =>
                {
                    self.uses.waits_for_workgroup = true;
                }
                (OperandKind::IdScope, word) if target.is_vulkan() => {
                    self.note_shader_scope(opcode, Scope(word))
                }
                (OperandKind::IdMemorySemantics, word) if !is_valid_semantics(word, target) => {
                    self.refuse(format!("{opcode} needs valid memory semantics, not {word:#x}"));
                }
                (OperandKind::IdMemorySemantics, word) if target.is_vulkan() => {
                    let resources = MemorySemantics::UniformMemory | MemorySemantics::ImageMemory;
                    self.uses.orders_resources |= word & resources.0 != 0;
                }
                _ => {}
            }
        }
    }

    fn note_shader_scope(&mut self, opcode: Opcode, scope: Scope) {
        self.uses.needs_workgroup |= scope == Scope::Workgroup;
        self.uses.waits_for_subgroup |=
            (opcode, scope) == (Opcode::ControlBarrier, Scope::Subgroup);
        // Vulkan has this scope of memory only in a module that declares sub-groups.
        let subgroups = Need::from(Capability::GroupNonUniform);
        let has_memory_scope = matches!(opcode.class(), Class::Atomic | Class::Barrier);
        if scope == Scope::Subgroup && has_memory_scope && subgroups.is_met_by(self.program.target)
        {
            self.out.require(subgroups);
        }
    }
}
