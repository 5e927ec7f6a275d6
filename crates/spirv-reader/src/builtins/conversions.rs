//! Conversions that saturate or round, which LLVM's casts cannot say.
//!
//! ```text
//! OpConvertFToU %uchar %x, SaturatedConversion    convert_uchar_sat(x)
//!                                                 __spirv_ConvertFToU_Ruchar_sat(x)
//! ```

use spirv_llc_ir::{FunctionFlags, Value};
use spirv_llc_mc_desc::{Decoration, Opcode};

use super::Sign::{self, Signed, Unsigned};
use super::number_name;
use crate::Result;
use crate::body::Decoder;

/// How a conversion between numbers takes its operand and its result.
pub(super) fn signs(opcode: Opcode) -> Option<[Sign; 2]> {
    Some(match opcode {
        Opcode::ConvertFToS | Opcode::ConvertSToF | Opcode::SConvert | Opcode::FConvert => {
            [Signed, Signed]
        }
        Opcode::ConvertFToU | Opcode::SatConvertSToU => [Signed, Unsigned],
        Opcode::ConvertUToF | Opcode::SatConvertUToS => [Unsigned, Signed],
        Opcode::UConvert => [Unsigned, Unsigned],
        _ => return None,
    })
}

impl Decoder<'_> {
    /// The end of a name for an `FPRoundingMode`.
    pub(super) fn rounding_suffix(&self, mode: u32) -> Result<&'static str> {
        let suffix = ["_rte", "_rtz", "_rtp", "_rtn"].get(mode as usize).copied();
        suffix.ok_or_else(|| self.inst.invalid("has an unknown rounding mode"))
    }

    pub(super) fn modified_conversion(&mut self) -> Result<Value> {
        let (inst, ty) = (self.inst, self.result);
        let [from, to] = signs(inst.opcode).ok_or_else(|| inst.misfit())?;
        let arg = self.arg(inst.take::<1>()?[0], from)?;
        let index = &self.cx.index;
        let mode = index.decoration_word(inst.result, Decoration::FPRoundingMode);
        let rounding = mode.map_or(Ok(""), |mode| self.rounding_suffix(mode))?;
        let is_marked = index.decoration(inst.result, Decoration::SaturatedConversion).is_some();
        let always_saturates =
            matches!(inst.opcode, Opcode::SatConvertSToU | Opcode::SatConvertUToS);

        let name = if self.cx.options.calls_opencl() && ty.scalar_bits().is_some() {
            // OpenCL C has no `_sat` for a float, which has infinities instead.
            let saturates = (is_marked || always_saturates) && ty.int_bits().is_some();
            let saturation = if saturates { "_sat" } else { "" };
            format!("convert_{}{saturation}{rounding}", number_name(ty, to))
        } else {
            let saturation = if is_marked && !always_saturates { "_sat" } else { "" };
            let result = self.result_suffix(to)?;
            format!("__spirv_{}{result}{saturation}{rounding}", inst.opcode.name())
        };
        self.call_with(FunctionFlags::READ_NONE, &name, &[arg], ty)
    }
}
