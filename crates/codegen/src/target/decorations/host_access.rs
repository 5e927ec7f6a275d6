//! The name by which the host finds a variable, as SYCL's `device_global` and HIP's `__device__`
//! variables need.
//!
//! Two extensions have this decoration. DPC++ writes and allows the draft, and SPIRV-Tools knows
//! only its successor.

use spirv_llc_ir::VariableData;
use spirv_llc_mc_desc::{Decoration, HostAccessQualifier as Access};
use spirv_llc_target_info::{Subtarget, Vendor};

use super::{Decorated, is_available};
use crate::target::literals::string_words;

/// The accesses, in the order of the draft's numbers.
const DRAFT_ACCESSES: [Access; 4] =
    [Access::ReadINTEL, Access::WriteINTEL, Access::ReadWriteINTEL, Access::NoneINTEL];

/// The decorations that mean the same as this one, itself included.
pub(super) fn forms(decoration: Decoration) -> impl Iterator<Item = Decoration> {
    const BOTH: [Decoration; 2] = [Decoration::HostAccessINTEL, Decoration::HostAccessDraftINTEL];
    BOTH.into_iter().filter(move |_| BOTH.contains(&decoration)).chain([decoration])
}

/// A host access in a form that the target has, the newer for choice. Any other decoration stays as
/// it is.
pub(super) fn in_available_form(
    (decoration, mut operands): Decorated,
    target: &Subtarget,
) -> Decorated {
    let has_newer = is_available(Decoration::HostAccessINTEL, target);
    let other_form = match decoration {
        Decoration::HostAccessDraftINTEL if has_newer => DRAFT_ACCESSES
            .get(operands[0] as usize)
            .map(|access| (Decoration::HostAccessINTEL, access.0)),
        Decoration::HostAccessINTEL
            if !has_newer && is_available(Decoration::HostAccessDraftINTEL, target) =>
        {
            let number = DRAFT_ACCESSES.iter().position(|access| access.0 == operands[0]);
            number.map(|number| (Decoration::HostAccessDraftINTEL, number as u32))
        }
        _ => None,
    };
    let Some((decoration, access)) = other_form else { return (decoration, operands) };
    operands[0] = access;
    (decoration, operands)
}

/// The decoration from which AMD's runtime restores `externally_initialized`.
pub(super) fn of_externally_initialized(
    variable: &VariableData,
    target: &Subtarget,
) -> Option<Decorated> {
    let is_wanted = variable.is_externally_initialized
        && target.triple.vendor == Vendor::Amd
        && is_available(Decoration::HostAccessINTEL, target);
    is_wanted.then(|| {
        let mut operands = string_words(&variable.name);
        operands.insert(0, Access::ReadWriteINTEL.0);
        (Decoration::HostAccessINTEL, operands)
    })
}
