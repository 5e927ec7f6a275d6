//! Where a shader leaves Vulkan freer with floats than the IR's fast-math flags do.
//!
//! Nothing ties an instruction of the module to its line of the IR. So a rule fires only if no line
//! that the instruction could have come from allows what it does.

use super::input::Line;
use super::kernels::is_float_remainder;
use super::listing::{Instruction, Listing};

/// The instructions that Vulkan rounds correctly, and their names in the IR.
const ARITHMETIC: [(&str, &str); 3] = [("OpFAdd", "fadd"), ("OpFSub", "fsub"), ("OpFMul", "fmul")];

/// The IR's float types, by width.
const TYPES: [(&str, &str); 3] = [("16", "half"), ("32", "float"), ("64", "double")];

/// The first version of SPIR-V that has the execution modes for floats without an extension.
const FLOAT_CONTROLS_VERSION: &str = "1.4";

pub(super) fn approximates_exact_remainder(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    let allows_it =
        |line: Line<'_>| line.computes("frem") && line.allows(&["afn", "nnan", "ninf", "nsz"]);
    is_float_remainder(listing, inst) && !listing.input.lines().any(allows_it)
}

pub(super) fn may_be_rearranged(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    ARITHMETIC.iter().any(|&(opcode, _)| opcode == inst.opcode)
        && !listing.is_decorated(inst, "NoContraction", &[])
        && !listing.input.lines().any(|line| line.allows(&["reassoc"]))
}

pub(super) fn may_lose_special_values(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    let is_waived = |line: Line<'_>| line.allows(&["nnan", "ninf", "nsz"]);
    lacks_mode(listing, inst, &["SignedZeroInfNanPreserve"], is_waived)
}

pub(super) fn may_round_either_way(listing: &Listing<'_>, inst: &Instruction<'_>) -> bool {
    let is_waived = |line: Line<'_>| line.allows(&["reassoc"]) || line.allows(&["afn"]);
    lacks_mode(listing, inst, &["RoundingModeRTE", "RoundingModeRTZ"], is_waived)
}

/// Whether `inst` is the input's own arithmetic, and no entry point has any of `modes` for its
/// width.
fn lacks_mode(
    listing: &Listing<'_>,
    inst: &Instruction<'_>,
    modes: &[&str],
    is_waived: fn(Line<'_>) -> bool,
) -> bool {
    let Some(&(_, name)) = ARITHMETIC.iter().find(|&&(opcode, _)| opcode == inst.opcode) else {
        return false;
    };
    let width = listing.scalar_of(listing.type_of(inst)).operands[0];
    let Some(&(_, ty)) = TYPES.iter().find(|&&(bits, _)| bits == width) else { return false };

    let is_one_of_them =
        |given: &Instruction<'_>| modes.contains(&given.operands[1]) && given.operands[2] == width;
    if listing.all("OpExecutionMode").any(is_one_of_them) {
        return false;
    }
    // Each mode has a capability of its own name, which `--avoid-spirv-capabilities` may list.
    let can_have_mode = listing.version >= FLOAT_CONTROLS_VERSION
        && listing.all("OpEntryPoint").next().is_some()
        && !modes.iter().any(|mode| listing.input.mentions(mode));
    let sources = || listing.input.lines().filter(|line| line.has(name) && line.has(ty));
    can_have_mode && sources().next().is_some() && !sources().any(is_waived)
}
