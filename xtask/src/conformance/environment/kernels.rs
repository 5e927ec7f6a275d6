//! What breaks OpenCL's rules.

use super::listing::{Instruction, Listing};
use super::synchronization::{Synchronization, scope, semantics};

pub(super) fn takes_what_no_host_passes(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    if inst.opcode != "OpEntryPoint" {
        return false;
    }
    let kernel = listing.definition(inst.operands[1]);
    let header = listing.after(kernel).iter().take_while(|inst| inst.opcode != "OpLabel");
    header.filter(|inst| inst.opcode == "OpFunctionParameter").any(|parameter| {
        let ty = listing.type_of(parameter);
        match (ty.opcode, &ty.operands[..]) {
            // This is how a struct is passed.
            ("OpTypePointer", ["Function", pointee])
                if listing.is_decorated(parameter, "FuncParamAttr", &["ByVal"]) =>
            {
                is_array_or_boolean(listing, listing.definition(pointee))
            }
            // AMD's runtime takes generic pointers, and the device passes one to a block that it
            // enqueues.
            ("OpTypePointer", ["Generic", _]) => {
                !listing.input.mentions("spirv64-amd") && !is_block(listing, inst.operands[1])
            }
            ("OpTypePointer", [class, _]) => *class == "Function",
            _ => is_array_or_boolean(listing, ty),
        }
    })
}

/// Whether a kernel, or the function that it wraps, is enqueued by the device.
fn is_block(listing: &Listing<'_>, kernel: &str) -> bool {
    let body = listing
        .after(listing.definition(kernel))
        .iter()
        .take_while(|inst| inst.opcode != "OpFunctionEnd");
    let callees = body.filter(|inst| inst.opcode == "OpFunctionCall").map(|call| call.operands[1]);
    let takes_block =
        |opcode: &str| opcode == "OpEnqueueKernel" || opcode.starts_with("OpGetKernel");
    callees.chain([kernel]).any(|function| {
        listing
            .instructions
            .iter()
            .any(|inst| takes_block(inst.opcode) && inst.operands.contains(&function))
    })
}

fn is_array_or_boolean(listing: &Listing<'_>, ty: &Instruction<'_>) -> bool {
    matches!(listing.scalar_of(ty).opcode, "OpTypeArray" | "OpTypeBool")
}

pub(super) fn chooses_image_or_sampler(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    matches!(inst.opcode, "OpPhi" | "OpSelect")
        && matches!(
            listing.type_of(inst).opcode,
            "OpTypeImage" | "OpTypeSampler" | "OpTypeSampledImage"
        )
}

pub(super) fn is_float_remainder(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    matches!(inst.opcode, "OpFRem" | "OpFMod") && !listing.is_asked_for(inst)
}

pub(super) fn is_atomic_on_private_memory(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    let Some(pointer) = Synchronization::of_atomic(listing, inst).and_then(|atomic| atomic.pointer)
    else {
        return false;
    };
    let is_private =
        |pointer: &Instruction<'_>| listing.type_of(pointer).operands.first() == Some(&"Function");
    let pointer = listing.definition(pointer);
    let mut origin = pointer;
    while matches!(origin.opcode, "OpPtrCastToGeneric" | "OpGenericCastToPtr" | "OpBitcast")
        || origin.opcode.ends_with("AccessChain")
    {
        origin = listing.definition(origin.operands[1]);
    }
    // Some front ends cast buffers to the private space. Then only a variable is sure to be
    // private.
    let may_be_buffer =
        origin.opcode != "OpVariable" && listing.all("OpGenericCastToPtr").next().is_some();
    is_private(pointer) || (is_private(origin) && !may_be_buffer && !listing.is_asked_for(inst))
}

pub(super) fn is_atomic_for_one_invocation(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    Synchronization::of_atomic(listing, inst)
        .is_some_and(|atomic| atomic.scope == Some(scope::INVOCATION))
}

pub(super) fn waits_for_another_group(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    let group = Synchronization::of_barrier(listing, inst).and_then(|barrier| barrier.group);
    group.is_some_and(|group| !matches!(group, scope::WORKGROUP | scope::SUBGROUP))
}

fn is_opencl_1(listing: &Listing<'_>) -> bool {
    const VERSIONS: std::ops::Range<u32> = 100_000..200_000;
    listing.all("OpSource").any(|source| {
        source.operands[0] == "OpenCL_C"
            && source.operands[1].parse().is_ok_and(|version| VERSIONS.contains(&version))
    })
}

/// OpenCL 1.2 has no orders either. A module has one only where its input asks for it, and then
/// needs a later device.
pub(super) fn has_later_atomic_scope(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    Synchronization::of_atomic(listing, inst)
        .is_some_and(|atomic| atomic.scope != Some(scope::DEVICE))
        && is_opencl_1(listing)
}

/// A scope past the work-group is likewise the input's request. A sub-group's barrier has its
/// extension's rules.
pub(super) fn is_weaker_than_old_barrier(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    let Some(barrier) = Synchronization::of_barrier(listing, inst) else { return false };
    let is_narrow = matches!(barrier.scope, Some(scope::SUBGROUP | scope::INVOCATION));
    let is_weak =
        barrier.semantics.is_some_and(|word| word & semantics::SEQUENTIALLY_CONSISTENT == 0);
    (is_narrow || is_weak) && barrier.group != Some(scope::SUBGROUP) && is_opencl_1(listing)
}
