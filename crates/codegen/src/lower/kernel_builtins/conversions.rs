//! Conversions between numbers, with the saturation and the rounding that decorations ask for.

use hashbrown::HashMap;
use spirv_llc_ir::{AttachmentKind, Body, Builder, CastOp, Dfg, Edit, Intrinsic, Op, Type, Value};
use spirv_llc_mc_desc::{Decoration, FPRoundingMode, Opcode};

use super::float_formats::{float_from_integer, narrowed_bits};
use super::integers::saturate;
use super::{Inst, lane_bits, literal};
use crate::lower::context::Context;
use crate::lower::prepare::{Format, Sign};
use crate::support::error::Result;
use crate::target::spirv_op::SpirvOp;

/// What a conversion's decorations say.
#[derive(Clone, Copy, Default)]
pub(super) struct Modifiers {
    saturates: bool,
    rounding: Option<FPRoundingMode>,
}

impl Modifiers {
    /// Takes in a decoration, and tells whether it is one of a conversion's.
    fn note(&mut self, decoration: Decoration, parameter: Option<u32>) -> bool {
        match (decoration, parameter) {
            (Decoration::SaturatedConversion, _) => self.saturates = true,
            (Decoration::FPRoundingMode, Some(mode))
                if FPRoundingMode::KIND.enumerant(mode).is_some() =>
            {
                self.rounding = Some(FPRoundingMode(mode));
            }
            _ => return false,
        }
        true
    }
}

/// Removes the decorations of conversions, which Vulkan lacks, and gives what they said.
pub(super) fn take_modifiers(
    cx: Context<'_>,
    body: &mut Body,
) -> Result<HashMap<Value, Modifiers>> {
    let mut found = HashMap::<Value, Modifiers>::new();
    let decorates =
        |dfg: &Dfg, inst| SpirvOp::of(dfg, inst) == Some(SpirvOp::Instruction(Opcode::Decorate));
    cx.rewrite(body, decorates, |b, inst| {
        let dfg = &b.body.dfg;
        let operands = dfg.operands(inst);
        let word = |at: usize| literal(dfg, *operands.get(at)?);
        let modifiers = found.entry(operands[0]).or_default();
        let is_taken = word(1).is_some_and(|kind| modifiers.note(Decoration(kind), word(2)));
        Ok(if is_taken { Edit::Remove } else { Edit::Keep })
    })?;

    // A front end may give them as metadata too.
    let metadata = &cx.module.metadata;
    for (&inst, attachments) in &body.attachments {
        let list = attachments.get(AttachmentKind::Decorations);
        for &entry in list.iter().flat_map(|&list| metadata.tuple(list)).flatten() {
            let word = |at| metadata.int_at(entry, at).and_then(|word| word.try_into().ok());
            let mut modifiers = found.get(&inst).copied().unwrap_or_default();
            if word(0).is_some_and(|kind| modifiers.note(Decoration(kind), word(1))) {
                found.insert(inst, modifiers);
            }
        }
    }
    Ok(found)
}

/// What a conversion is from and to.
#[derive(Clone, Copy)]
enum Kind {
    /// The signs of the operand and of the result.
    Integers([Sign; 2]),
    FloatToInteger(Sign),
    IntegerToFloat(Sign),
    Floats,
}

/// One of SPIR-V's conversions.
pub(super) fn expand(
    b: &mut Builder<'_>,
    opcode: Opcode,
    inst: Inst<'_>,
    mut modifiers: Modifiers,
) -> Option<Value> {
    use Sign::{Signed, Unsigned};
    let kind = match opcode {
        Opcode::SConvert => Kind::Integers([Signed, Signed]),
        Opcode::UConvert => Kind::Integers([Unsigned, Unsigned]),
        Opcode::SatConvertSToU => Kind::Integers([Signed, Unsigned]),
        Opcode::SatConvertUToS => Kind::Integers([Unsigned, Signed]),
        Opcode::ConvertFToS => Kind::FloatToInteger(Signed),
        Opcode::ConvertFToU => Kind::FloatToInteger(Unsigned),
        Opcode::ConvertSToF => Kind::IntegerToFloat(Signed),
        Opcode::ConvertUToF => Kind::IntegerToFloat(Unsigned),
        Opcode::FConvert => Kind::Floats,
        _ => return None,
    };
    modifiers.saturates |= matches!(kind, Kind::Integers([from, to]) if from != to);
    Some(convert(b, kind, inst, modifiers))
}

/// One of LLVM's that has decorations.
pub(super) fn cast(
    b: &mut Builder<'_>,
    op: CastOp,
    inst: Inst<'_>,
    modifiers: Modifiers,
) -> Option<Value> {
    let kind = match op {
        CastOp::FpToSi => Kind::FloatToInteger(Sign::Signed),
        CastOp::FpToUi => Kind::FloatToInteger(Sign::Unsigned),
        CastOp::SiToFp => Kind::IntegerToFloat(Sign::Signed),
        CastOp::UiToFp => Kind::IntegerToFloat(Sign::Unsigned),
        CastOp::FpTrunc | CastOp::FpExt => Kind::Floats,
        CastOp::SExt => Kind::Integers([Sign::Signed; 2]),
        // SPIR-V has `trunc` as its unsigned conversion.
        CastOp::Trunc | CastOp::ZExt => Kind::Integers([Sign::Unsigned; 2]),
        _ => return None,
    };
    let fits = [inst.ty, b.ty(inst.args[0])].iter().all(|&ty| (8..=64).contains(&lane_bits(ty)));
    fits.then(|| convert(b, kind, inst, modifiers))
}

fn convert(b: &mut Builder<'_>, kind: Kind, inst: Inst<'_>, modifiers: Modifiers) -> Value {
    let Inst { ty, flags, args } = inst;
    let value = args[0];
    let directed = modifiers.rounding.filter(|&mode| mode != FPRoundingMode::RTE);
    match kind {
        Kind::Integers(signs) if modifiers.saturates => saturate(b, value, signs, ty),
        Kind::Integers([sign, _]) => sign.resize(b, value, ty),
        Kind::FloatToInteger(sign) => {
            let whole = match modifiers.rounding {
                Some(FPRoundingMode::RTE) => b.intrinsic(Intrinsic::RoundEven, &[value]),
                Some(FPRoundingMode::RTP) => b.intrinsic(Intrinsic::Ceil, &[value]),
                Some(FPRoundingMode::RTN) => b.intrinsic(Intrinsic::Floor, &[value]),
                _ => value,
            };
            let op = match modifiers.saturates {
                true => Op::Intrinsic(sign.pick(Intrinsic::FpToSiSat, Intrinsic::FpToUiSat)),
                false => Op::Cast(sign.pick(CastOp::FpToSi, CastOp::FpToUi)),
            };
            b.inst(op, ty, &[whole])
        }
        Kind::IntegerToFloat(sign) => match directed {
            Some(mode) => float_from_integer(b, value, sign, ty, mode),
            None => b.cast(sign.pick(CastOp::SiToFp, CastOp::UiToFp), value, ty),
        },
        Kind::Floats => {
            // `half` and `bfloat` meet in `float`.
            let is_same_width = lane_bits(b.ty(value)) == lane_bits(ty);
            let single = ty.with_scalar(Type::FLOAT);
            let value = if is_same_width { b.cast(CastOp::FpExt, value, single) } else { value };
            let [from, to] = [b.ty(value), ty].map(Format::of);
            // A device may round twice on the way from 64 bits to 16.
            if from.bits > to.bits && (directed.is_some() || from.bits > 2 * to.bits) {
                let bits = narrowed_bits(b, value, to, directed.unwrap_or(FPRoundingMode::RTE));
                return b.bitcast(bits, ty);
            }
            let op = if from.bits < to.bits { CastOp::FpExt } else { CastOp::FpTrunc };
            b.flagged(Op::Cast(op), ty, flags, &[value])
        }
    }
}
