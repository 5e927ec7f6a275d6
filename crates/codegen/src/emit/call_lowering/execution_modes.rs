//! The execution modes that attachments and `!spirv.ExecutionMode` ask for.
//!
//! ```text
//! define spir_kernel void @k() !reqd_work_group_size !0    OpExecutionMode %k LocalSize 8 4 1
//! !0 = !{i32 8, i32 4, i32 1}
//! ```

use hashbrown::HashMap;
use spirv_llc_ir::{
    AttachmentKind as Kind, Attachments, GlobalValue, Md, MdNode, Metadata, Module, Type,
};
use spirv_llc_mc_desc::{ExecutionMode as Mode, ExecutionModel};
use spirv_llc_target_info::Subtarget;

use crate::support::error::{Fault, Result};
use crate::target::decorations::{Argument, encode_operands};
use crate::target::float_controls::spelled_out;
use crate::target::literals::Literals;
use crate::target::module_info::ModuleInfo;
use crate::target::requirements::Need;
use crate::target::shader_stages::mode_group;

/// Whether a kernel can do without a mode that the target lacks.
#[derive(PartialEq, Eq)]
enum Force {
    Binding,
    Hint,
}

/// The attachments that hold a mode's operands. A missing size is 1.
const SIZE_MODES: [(Kind, Mode, Force); 7] = [
    (Kind::ReqdWorkGroupSize, Mode::LocalSize, Force::Binding),
    (Kind::ReqdSubGroupSize, Mode::SubgroupSize, Force::Binding),
    (Kind::WorkGroupSizeHint, Mode::LocalSizeHint, Force::Hint),
    (Kind::MaxWorkGroupSize, Mode::MaxWorkgroupSizeINTEL, Force::Hint),
    (Kind::MaxGlobalWorkDim, Mode::MaxWorkDimINTEL, Force::Hint),
    (Kind::NumSimdWorkItems, Mode::NumSIMDWorkitemsINTEL, Force::Hint),
    (Kind::NoGlobalWorkOffset, Mode::NoGlobalOffsetINTEL, Force::Hint),
];

/// The modes that an entry point may have once for each float width. It has any other once.
const WIDTH_MODES: [Mode; 9] = [
    Mode::DenormPreserve,
    Mode::DenormFlushToZero,
    Mode::SignedZeroInfNanPreserve,
    Mode::RoundingModeRTE,
    Mode::RoundingModeRTZ,
    Mode::RoundingModeRTPINTEL,
    Mode::RoundingModeRTNINTEL,
    Mode::FloatingPointModeALTINTEL,
    Mode::FloatingPointModeIEEEINTEL,
];

/// What a kernel may list and Vulkan has no mode for. The sizes are in the reflection, the hints
/// change nothing, and each instruction says for itself that it is not to be contracted.
const KERNEL_MODES: [Mode; 5] = [
    Mode::LocalSize,
    Mode::SubgroupSize,
    Mode::LocalSizeHint,
    Mode::VecTypeHint,
    Mode::ContractionOff,
];

/// The lane types of `VecTypeHint`, by their codes.
const HINTED_TYPES: [Type; 7] =
    [Type::I8, Type::I16, Type::I32, Type::I64, Type::HALF, Type::FLOAT, Type::DOUBLE];

/// The modes that a kernel's own attachments give it.
pub(super) fn attached_modes(
    metadata: &Metadata,
    attachments: &Attachments,
    target: &Subtarget,
) -> Vec<(Mode, Literals)> {
    let sizes = SIZE_MODES.iter().filter_map(|(kind, mode, force)| {
        let node = attachments.get(*kind)?;
        let count = Mode::KIND.enumerant(mode.0)?.parameters().len();
        let is_kept =
            *force == Force::Binding || Need::Enumerant(Mode::KIND, mode.0).is_welcome_to(target);
        is_kept.then(|| {
            (
                *mode,
                (0..count).map(|index| metadata.int_at(node, index).unwrap_or(1) as u32).collect(),
            )
        })
    });
    let vector_hint = attachments.get(Kind::VecTypeHint).and_then(|node| {
        let ty = type_of(metadata, metadata.element(node, 0)?)?;
        let code = HINTED_TYPES.iter().position(|&lane| lane == ty.scalar())? as u32;
        Some((
            Mode::VecTypeHint,
            [if ty.is_vector() { ty.lanes() << 16 | code } else { code }][..].into(),
        ))
    });
    sizes.chain(vector_hint).collect()
}

fn type_of(metadata: &Metadata, constant: Md) -> Option<Type> {
    match *metadata.node(constant) {
        MdNode::Constant(ty) | MdNode::Int(ty, _) | MdNode::Float(ty, _) => Some(ty),
        _ => None,
    }
}

/// Applies `!spirv.ExecutionMode`, which prevails over attachments. Only an entry point can have a
/// mode.
pub(crate) fn add_listed_modes(
    module: &Module,
    target: &Subtarget,
    info: &mut ModuleInfo,
) -> Result<()> {
    let metadata = &module.metadata;
    let listed = module.metadata.named("spirv.ExecutionMode");
    if listed.is_empty() {
        return Ok(());
    }
    let mut entries: HashMap<_, _> =
        info.entry_points.iter_mut().map(|entry| (entry.declared_as, entry)).collect();
    for &node in listed {
        let function = metadata.element(node, 0).map(|function| metadata.node(function));
        let Some(MdNode::Global(GlobalValue::Function(function))) = function else { continue };
        let Some(entry) = entries.get_mut(function) else { continue };
        let mode = metadata.int_at(node, 1).and_then(|mode| u32::try_from(mode).ok()).map(Mode);
        let mode =
            mode.ok_or_else(|| Fault::invalid("an entry of !spirv.ExecutionMode has no mode"))?;
        if target.has_kernels_on_vulkan() && KERNEL_MODES.contains(&mode) {
            continue;
        }
        // This mode's operands are ids, which only the merge can give.
        if mode == Mode::FPFastMathDefault {
            let ty = metadata
                .element(node, 2)
                .and_then(|ty| type_of(metadata, ty))
                .filter(|ty| ty.is_float());
            let default = ty.zip(metadata.int_at(node, 3).map(|flags| flags as u32));
            let misfit = || {
                Fault::invalid("FPFastMathDefault takes a constant of a float type, then a mask")
            };
            let (ty, mask) = default.ok_or_else(misfit)?;
            info.fast_math_defaults.insert((entry.function, ty), spelled_out(mask)?);
            continue;
        }
        let arguments = metadata.tuple(node)[2..].iter().map(|&part| Argument::of(metadata, part));
        let operands = encode_operands(Mode::KIND, mode.0, arguments)?;
        let listed = (mode, operands);
        if !suits(mode, entry.model) && !entry.modes.contains(&listed) {
            let model = entry.model;
            let name = &entry.name;
            return Err(Fault::unsupported(format!(
                "the {model:?} shader `{name}` cannot be given the mode {mode}"
            )));
        }
        // A later mode replaces an earlier one that cannot stand beside it.
        if !WIDTH_MODES.contains(&mode) {
            let rivals = mode_group(entry.model, mode).map_or(&[][..], |group| group.modes);
            entry.modes.retain(|earlier| earlier.0 != mode && !rivals.contains(&earlier.0));
        }
        entry.modes.push(listed);
    }
    Ok(())
}

/// Whether an entry point may be given a mode. The grammar's capabilities sort out most of a
/// kernel's, but not a stage's.
fn suits(mode: Mode, model: ExecutionModel) -> bool {
    match mode {
        // These are for pixels, though their capabilities do not imply `Shader`.
        Mode::NonCoherentColorAttachmentReadEXT
        | Mode::NonCoherentDepthAttachmentReadEXT
        | Mode::NonCoherentStencilAttachmentReadEXT
        | Mode::PostDepthCoverage
        | Mode::QuadDerivativesKHR
        | Mode::RequireFullQuadsKHR => mode_group(model, mode).is_some(),
        _ if model == ExecutionModel::Kernel || WIDTH_MODES.contains(&mode) => true,
        Mode::MaximallyReconvergesKHR | Mode::SubgroupUniformControlFlowKHR => true,
        _ => mode_group(model, mode).is_some(),
    }
}
