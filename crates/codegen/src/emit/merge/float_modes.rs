//! The execution modes that keep a consumer from relaxing an entry point's floating-point
//! arithmetic.

use std::collections::BTreeSet;

use spirv_llc_ir::Type;
use spirv_llc_mc_desc::{ExecutionMode, FPFastMathMode, Opcode};

use crate::emit::program::Program;
use crate::emit::registry::Registry;
use crate::support::error::Result;
use crate::target::float_controls::{CONTROLLED_TYPES, FloatControls, Fusing};
use crate::target::literals::Literals;
use crate::target::module_info::EntryPoint;

/// Adds to the literal `modes` of an entry point that reaches code of this `fusing`, or emits
/// defaults in their place.
pub(super) fn complete(
    program: Program<'_>,
    registry: &mut Registry<'_>,
    entry: &EntryPoint,
    fusing: Fusing,
    modes: &mut BTreeSet<(u32, Literals)>,
) -> Result<()> {
    let throughout = Fusing::throughout(program.module, program.options);
    let contraction_off = (ExecutionMode::ContractionOff.0, Literals::new());
    match program.hints.floats {
        // The rounding that the input asks for by name prevails, and a device may have only one for
        // all widths.
        FloatControls::Shader
            if entry.modes.iter().any(|mode| mode.0 == ExecutionMode::RoundingModeRTZ) =>
        {
            let is_listed = |width: &Literals| {
                entry.modes.contains(&(ExecutionMode::RoundingModeRTE, width.clone()))
            };
            modes.retain(|(mode, width)| {
                *mode != ExecutionMode::RoundingModeRTE.0 || is_listed(width)
            });
        }
        FloatControls::Shader => {}
        FloatControls::Kernel { .. } => {
            if throughout.unwrap_or(fusing).turns_contraction_off(program.options.dialect) {
                modes.insert(contraction_off);
            }
        }
        FloatControls::Explicit => {
            // The extension forbids both older modes beside a default, and a strict default says as
            // much.
            let is_off = modes.remove(&contraction_off);
            modes.retain(|mode| mode.0 != ExecutionMode::SignedZeroInfNanPreserve.0);
            let fuses = throughout == Some(Fusing::Permitted) && !is_off;
            let usual = if fuses { FPFastMathMode::AllowContract } else { FPFastMathMode::None };
            for ty in CONTROLLED_TYPES {
                let Some(type_id) = registry.existing_type(ty) else { continue };
                let asked = program.info.fast_math_defaults.get(&(entry.function, ty));
                let mask =
                    registry.number(Type::I32, asked.map_or(usual.0, |&mask| mask).into())?;
                let words = [
                    registry.function(entry.function).0,
                    ExecutionMode::FPFastMathDefault.0,
                    type_id.0,
                    mask.0,
                ];
                registry.emit(Opcode::ExecutionModeId, &words)?;
            }
        }
    }
    Ok(())
}
