//! The operands of atomics and barriers.

use super::listing::{Instruction, Listing};

pub(super) mod scope {
    pub(crate) const DEVICE: u64 = 1;
    pub(crate) const WORKGROUP: u64 = 2;
    pub(crate) const SUBGROUP: u64 = 3;
    pub(crate) const INVOCATION: u64 = 4;
}

pub(super) mod semantics {
    pub(crate) const ANY_ORDER: u64 = 0x1E;
    pub(crate) const SEQUENTIALLY_CONSISTENT: u64 = 0x10;
    pub(crate) const UNIFORM_MEMORY: u64 = 0x40;
    pub(crate) const IMAGE_MEMORY: u64 = 0x800;
}

/// An atomic, a barrier or a fence. A number is `None` if it is known only at run time.
pub(super) struct Synchronization<'a> {
    /// What an atomic works on.
    pub(super) pointer: Option<&'a str>,
    /// The scope that a barrier waits for.
    pub(super) group: Option<u64>,
    pub(super) scope: Option<u64>,
    pub(super) semantics: Option<u64>,
}

impl<'a> Synchronization<'a> {
    pub(super) fn of(listing: &Listing<'_>, inst: &Instruction<'a>) -> Option<Self> {
        Self::of_atomic(listing, inst).or_else(|| Self::of_barrier(listing, inst))
    }

    pub(super) fn of_atomic(listing: &Listing<'_>, inst: &Instruction<'a>) -> Option<Self> {
        let operands = inst
            .opcode
            .starts_with("OpAtomic")
            .then(|| &inst.operands[inst.result.iter().len()..])?;
        Some(Self {
            pointer: Some(operands[0]),
            ..Self::ordering(listing, operands[1], operands[2])
        })
    }

    pub(super) fn of_barrier(listing: &Listing<'_>, inst: &Instruction<'a>) -> Option<Self> {
        match (inst.opcode, &inst.operands[..]) {
            ("OpMemoryBarrier", [scope, semantics]) => {
                Some(Self::ordering(listing, scope, semantics))
            }
            ("OpControlBarrier", [group, scope, semantics]) => Some(Self {
                group: listing.constant(group),
                ..Self::ordering(listing, scope, semantics)
            }),
            _ => None,
        }
    }

    fn ordering(listing: &Listing<'_>, scope: &str, semantics: &str) -> Self {
        Self {
            pointer: None,
            group: None,
            scope: listing.constant(scope),
            semantics: listing.constant(semantics),
        }
    }
}
