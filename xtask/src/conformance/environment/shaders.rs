//! What breaks Vulkan's rules.

use super::listing::{Instruction, Listing};
use super::synchronization::{Synchronization, scope, semantics};

/// Only the constants among the operands are known not to be negative.
pub(super) fn may_divide_negative_number(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    let is_natural = |id: &&str| {
        let Some(value) = listing.constant(id) else { return false };
        let width = listing.type_of(listing.definition(id)).operands[0].parse::<u32>();
        value == 0 || width.is_ok_and(|width| value >> (width - 1) == 0)
    };
    matches!(inst.opcode, "OpSRem" | "OpSMod")
        && !inst.operands[1..].iter().all(is_natural)
        && !listing.is_asked_for(inst)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    Buffer,
    Image,
}

/// What a variable is, if it is of a kind that shaders can write.
fn storage(listing: &Listing<'_>, variable: &Instruction<'_>) -> Option<Storage> {
    if variable.opcode != "OpVariable" {
        return None;
    }
    let mut held = listing.definition(listing.type_of(variable).operands[1]);
    if matches!(held.opcode, "OpTypeArray" | "OpTypeRuntimeArray") {
        held = listing.definition(held.operands[0]);
    }
    match (variable.operands[1], held.opcode, &held.operands[..]) {
        ("StorageBuffer", ..) => Some(Storage::Buffer),
        ("UniformConstant", "OpTypeImage", [_, dim, _, _, _, "2", ..]) if *dim != "SubpassData" => {
            Some(Storage::Image)
        }
        _ => None,
    }
}

/// The variables that reach the same storage buffer or image as `variable`, which is among them.
fn views<'l>(listing: &'l Listing<'_>, variable: &Instruction<'_>) -> Vec<&'l Instruction<'l>> {
    let memory = |variable: &Instruction<'_>| {
        let binding = ["DescriptorSet", "Binding"].map(|kind| listing.decoration(variable, kind));
        Some((storage(listing, variable)?, binding))
    };
    let Some(own) = memory(variable) else { return Vec::new() };
    listing.all("OpVariable").filter(|other| memory(other) == Some(own)).collect()
}

fn has_writer(listing: &Listing<'_>, views: &[&Instruction<'_>]) -> bool {
    views.iter().any(|view| !listing.is_decorated(view, "NonWritable", &[]))
}

pub(super) fn hides_alias(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    let views = views(listing, inst);
    views.len() > 1 && has_writer(listing, &views) && !listing.is_decorated(inst, "Aliased", &[])
}

pub(super) fn orders_incoherent_memory(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    let word = Synchronization::of(listing, inst).and_then(|found| found.semantics).unwrap_or(0);
    let is_ordered = |variable: &Instruction<'_>| match storage(listing, variable) {
        Some(Storage::Buffer) => word & semantics::UNIFORM_MEMORY != 0,
        Some(Storage::Image) => word & semantics::IMAGE_MEMORY != 0,
        None => false,
    };
    word & semantics::ANY_ORDER != 0
        && listing.all("OpVariable").filter(|variable| is_ordered(variable)).any(|variable| {
            has_writer(listing, &views(listing, variable))
                && !listing.is_decorated(variable, "Coherent", &[])
        })
}

pub(super) fn has_undeclared_subgroup_scope(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    let is_for_subgroups = |name: &str| {
        name.starts_with("GroupNonUniform")
            || matches!(name, "SubgroupVoteKHR" | "SubgroupBallotKHR")
    };
    Synchronization::of(listing, inst).is_some_and(|found| found.scope == Some(scope::SUBGROUP))
        && !listing.all("OpCapability").any(|capability| is_for_subgroups(capability.operands[0]))
}

pub(super) fn lacks_replacing_mode(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    const MODES: [(&str, &str); 2] =
        [("FragDepth", "DepthReplacing"), ("FragStencilRefEXT", "StencilRefReplacingEXT")];
    let ("OpEntryPoint", [_, function, _, interface @ ..]) = (inst.opcode, &inst.operands[..])
    else {
        return false;
    };
    MODES.into_iter().any(|(builtin, mode)| {
        interface
            .iter()
            .any(|id| listing.is_decorated(listing.definition(id), "BuiltIn", &[builtin]))
            && !listing.all("OpExecutionMode").any(|given| given.operands == [*function, mode])
    })
}

pub(super) fn reads_stale_helper_state(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    inst.opcode == "OpVariable"
        && listing.is_decorated(inst, "BuiltIn", &["HelperInvocation"])
        && !listing.is_decorated(inst, "Volatile", &[])
        && listing.all("OpDemoteToHelperInvocation").next().is_some()
}
