//! What a consumer may do to floating-point arithmetic: what the IR's flags permit, and no more.

use spirv_llc_ir::{BinaryOp, Flags, Module, Op, Type};
use spirv_llc_mc_desc::{Capability, FPFastMathMode as Mode, Version};
use spirv_llc_target_info::Subtarget;

use crate::support::error::{Fault, Result};
use crate::support::options::{Contraction, Dialect, Options};
use crate::target::requirements::Need;

/// The modes of every version, each with the flags that it needs.
const CORE_MODES: [(Flags, Mode); 4] = [
    (Flags::NNAN, Mode::NotNaN),
    (Flags::NINF, Mode::NotInf),
    (Flags::NSZ, Mode::NSZ),
    (Flags::ARCP, Mode::AllowRecip),
];
const REWRITE_MODES: [(Flags, Mode); 2] =
    [(Flags::CONTRACT, Mode::AllowContract), (Flags::REASSOC, Mode::AllowReassoc)];

/// How a target is told.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FloatControls {
    /// `FPFastMathMode` relaxes an instruction, and `ContractionOff` restricts a kernel.
    Kernel {
        /// Whether instructions besides arithmetic take `FPFastMathMode`.
        decorates_all: bool,
        /// Whether `SPV_INTEL_fp_fast_math_mode` gives it bits for contraction and reassociation.
        has_rewrite_modes: bool,
    },
    /// `SPV_KHR_float_controls2`: `FPFastMathDefault` restricts a kernel, and `FPFastMathMode`
    /// relaxes anything.
    Explicit,
    /// Vulkan relaxes everything. `NoContraction` restricts an instruction, and execution modes an
    /// entry point.
    Shader,
}

impl FloatControls {
    pub(crate) fn of(target: &Subtarget) -> Self {
        let has = |capability: Capability| Need::from(capability).is_welcome_to(target);
        if target.is_vulkan() {
            Self::Shader
        } else if has(Capability::FloatControls2) && target.max_version() >= Version::V1_2 {
            Self::Explicit
        } else {
            Self::Kernel {
                // A hint is no reason to raise the version.
                decorates_all: target.final_version(Version::V1_0) >= Version::V1_6,
                has_rewrite_modes: has(Capability::FPFastMathModeINTEL),
            }
        }
    }

    /// The operand of an instruction's `FPFastMathMode`, which may be `None`.
    pub(crate) fn mode(self, op: Op, flags: Flags) -> Mode {
        let modes = |rows: &[(Flags, Mode)]| {
            rows.iter()
                .filter(|row| flags.contains(row.0))
                .fold(Mode::None, |modes, row| modes | row.1)
        };
        let when = |holds: bool, mode| if holds { mode } else { Mode::None };
        let is_decorable = |decorates_all| match op {
            Op::Binary(op) => op.is_float(),
            Op::FNeg | Op::FCmp(_) | Op::Target(_) => decorates_all,
            _ => false,
        };
        match self {
            Self::Kernel { decorates_all, has_rewrite_modes } if is_decorable(decorates_all) => {
                modes(&CORE_MODES)
                    | when(has_rewrite_modes, modes(&REWRITE_MODES))
                    | when(flags.contains(Flags::FAST), Mode::Fast)
            }
            Self::Explicit if is_decorable(true) => {
                let transforms = flags.contains(Flags::CONTRACT | Flags::REASSOC);
                modes(&CORE_MODES) | modes(&REWRITE_MODES) | when(transforms, Mode::AllowTransform)
            }
            _ => Mode::None,
        }
    }
}

/// A mask from the input, as `SPV_KHR_float_controls2` wants it: without `Fast`, and with all that
/// its bits imply.
pub(crate) fn spelled_out(mask: u32) -> Result<u32> {
    let transforms = Mode::AllowTransform | Mode::AllowContract | Mode::AllowReassoc;
    let all = CORE_MODES.iter().fold(transforms, |all, row| all | row.1);
    match Mode(mask) {
        mask if !(all | Mode::Fast).contains(mask) => {
            Err(Fault::invalid(format!("{:#x} is no fast-math mask", mask.0)))
        }
        mask if mask.contains(Mode::Fast) => Ok(all.0),
        mask if mask.contains(Mode::AllowTransform) => Ok((mask | transforms).0),
        mask => Ok(mask.0),
    }
}

/// Whether some code may have its products and sums fused. Joining two parts of a program gives the
/// greater.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fusing {
    /// It has none.
    #[default]
    Moot,
    Permitted,
    Forbidden,
}

impl Fusing {
    #[inline]
    pub(crate) fn of(op: BinaryOp, flags: Flags) -> Self {
        match op {
            BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul if flags.contains(Flags::CONTRACT) => {
                Self::Permitted
            }
            BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul => Self::Forbidden,
            _ => Self::Moot,
        }
    }

    /// What the command line, or else the module, says of all its code.
    pub(crate) fn throughout(module: &Module, options: &Options) -> Option<Self> {
        let is_enabled =
            || module.metadata.named.iter().any(|entry| &*entry.0 == "opencl.enable.FP_CONTRACT");
        match options.contraction {
            Contraction::Forbidden => Some(Self::Forbidden),
            Contraction::Allowed => Some(Self::Permitted),
            Contraction::AsWritten => is_enabled().then_some(Self::Permitted),
        }
    }

    /// Whether a kernel that runs such code gets `ContractionOff`. Where it is moot, the two tools
    /// differ.
    pub(crate) fn turns_contraction_off(self, dialect: Dialect) -> bool {
        self == Self::Forbidden || self == Self::Moot && dialect == Dialect::Llc
    }
}

/// The types that `FPFastMathDefault` can be set for.
pub(crate) const CONTROLLED_TYPES: [Type; 3] = [Type::HALF, Type::FLOAT, Type::DOUBLE];

/// Whether arithmetic with these flags may become an instruction whose order of operations is the
/// driver's, and which takes no `NoContraction`.
pub(crate) fn may_rearrange(flags: Flags, options: &Options) -> bool {
    flags.contains(Flags::REASSOC)
        && !flags.contains(Flags::ATTACHED)
        && options.contraction != Contraction::Forbidden
}
