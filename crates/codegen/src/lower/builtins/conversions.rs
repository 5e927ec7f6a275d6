//! `convert_*`, with saturation and rounding.

use spirv_llc_ir::{Type, Value};
use spirv_llc_mc_desc::{Decoration, FPRoundingMode, Opcode};

use super::call::Call;
use super::instruction::instruction;
use super::{Lowering, typing, with};
use crate::support::error::Result;
use crate::target::spirv_op::SpirvBuilder;

/// What the end of a name asks for: `_sat`, `_rte` or both.
#[derive(Clone, Copy)]
pub(super) struct Modifiers {
    pub(super) saturate: bool,
    pub(super) rounding: Option<FPRoundingMode>,
}

impl Modifiers {
    /// Splits them off a name.
    pub(super) fn split(name: &str) -> (&str, Self) {
        let (name, rounding) = match name.rsplit_once('_') {
            Some((stem, "rte")) => (stem, Some(FPRoundingMode::RTE)),
            Some((stem, "rtz")) => (stem, Some(FPRoundingMode::RTZ)),
            Some((stem, "rtp")) => (stem, Some(FPRoundingMode::RTP)),
            Some((stem, "rtn")) => (stem, Some(FPRoundingMode::RTN)),
            _ => (name, None),
        };
        let stem = name.strip_suffix("_sat");
        (stem.unwrap_or(name), Self { saturate: stem.is_some(), rounding })
    }

    /// Puts them on a conversion between numbers of these types, unless they cannot change its
    /// result.
    pub(super) fn decorate(
        self,
        call: &mut Call<'_, '_>,
        conversion: Value,
        opcode: Opcode,
        [from, to]: [Type; 2],
    ) -> Result<()> {
        let is_exact = is_resize(opcode) && from.scalar_bits() < to.scalar_bits();
        let saturates = matches!(opcode, Opcode::SatConvertSToU | Opcode::SatConvertUToS);
        if self.saturate && typing::ints(to) && !is_exact && !saturates {
            call.b.decorate(conversion, Decoration::SaturatedConversion, &[]);
        }
        if let Some(mode) =
            self.rounding.filter(|_| !is_exact && (typing::floats(from) || typing::floats(to)))
        {
            if call.cx.target.has_opencl_source() {
                call.b.decorate(conversion, Decoration::FPRoundingMode, &[mode.into()]);
            } else if !(mode == FPRoundingMode::RTZ && typing::ints(to)) {
                return Err(call.needs("a rounding mode, which a shader's conversions lack"));
            }
        }
        Ok(())
    }
}

/// Splits the vector length off a name such as `uchar16`.
pub(super) fn split_lanes(name: &str) -> (&str, u32) {
    let lengths = [("16", 16), ("2", 2), ("3", 3), ("4", 4), ("8", 8)];
    lengths
        .iter()
        .find_map(|&(digits, lanes)| Some((name.strip_suffix(digits)?, lanes)))
        .unwrap_or((name, 1))
}

pub(super) fn find(name: &str) -> Option<Lowering> {
    if name.starts_with("intel_round_tensor_float32") {
        return Some(instruction(Opcode::RoundFToTF32INTEL));
    }
    if let Some(name) = name.strip_prefix("intel_convert_") {
        return match split_lanes(name).0.rsplit_once('_')? {
            (stem, "ushort") if stem.starts_with("bfloat16") => {
                Some(instruction(Opcode::ConvertFToBF16INTEL))
            }
            (stem, "float") if stem.starts_with("as_bfloat16") => {
                Some(instruction(Opcode::ConvertBF16ToFINTEL))
            }
            _ => None,
        };
    }
    let (name, modifiers) = Modifiers::split(name.strip_prefix("convert_")?);
    let (name, lanes) = split_lanes(name);
    let scalar = match name {
        "char" | "uchar" => Type::I8,
        "short" | "ushort" => Type::I16,
        "int" | "uint" => Type::I32,
        "long" | "ulong" => Type::I64,
        "half" => Type::HALF,
        "float" => Type::FLOAT,
        "double" => Type::DOUBLE,
        _ => return None,
    };
    let to_signed = !name.starts_with('u');
    Some(with(move |call| {
        call.ensure((call.result.scalar(), call.result.lanes()) == (scalar, lanes))?;
        let from = call.ty(call.exactly::<1>()?[0]);
        let opcode =
            match (typing::floats(from), typing::floats(scalar), call.is_signed(0), to_signed) {
                (true, true, ..) => Opcode::FConvert,
                (true, false, _, true) => Opcode::ConvertFToS,
                (true, false, _, false) => Opcode::ConvertFToU,
                (false, true, true, _) => Opcode::ConvertSToF,
                (false, true, false, _) => Opcode::ConvertUToF,
                (false, false, true, false) if modifiers.saturate => Opcode::SatConvertSToU,
                (false, false, false, true) if modifiers.saturate => Opcode::SatConvertUToS,
                (false, false, true, _) => Opcode::SConvert,
                (false, false, false, _) => Opcode::UConvert,
            };
        convert(call, opcode, modifiers)
    }))
}

/// Converts the call's argument.
pub(super) fn convert(
    call: &mut Call<'_, '_>,
    opcode: Opcode,
    modifiers: Modifiers,
) -> Result<Value> {
    let [value] = call.exactly()?;
    let from = call.ty(value);
    let to = call.result;
    if is_resize(opcode) && from == to {
        return Ok(value);
    }
    let result = call.instruction(opcode, to, &[value])?;
    modifiers.decorate(call, result, opcode, [from, to])?;
    Ok(result)
}

fn is_resize(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::SConvert | Opcode::UConvert | Opcode::FConvert)
}
