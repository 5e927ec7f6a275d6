//! Asks for the execution modes without which Vulkan may ignore NaNs, infinities and signs of zero,
//! or round either way.
//!
//! ```text
//! fadd double %a, %b                  SignedZeroInfNanPreserve 64, RoundingModeRTE 64
//! fcmp olt float %a, %b               SignedZeroInfNanPreserve 32
//! fadd reassoc nnan ninf nsz float    nothing
//! ```
//!
//! Each mode needs a property of the device, so only the input's own instructions count, and not
//! what they expand to.

use std::collections::BTreeSet;

use spirv_llc_ir::{
    BinaryOp, Body, CastOp, Dfg, Flags, FloatKind, Intrinsic, Op, RmwOp, Type, Value,
};
use spirv_llc_mc_desc::{ExecutionMode, Opcode};

use crate::lower::context::Context;
use crate::target::requirements::Need;
use crate::target::spirv_op::SpirvBuilder;

/// What an operation depends on, unless its flags say otherwise.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sensitivity {
    /// NaNs and infinities. Both zeros give the same result.
    Comparison,
    /// Those, and the sign of zero.
    SpecialValues,
    /// All of those, and the direction of rounding.
    Rounding,
}

/// How the names start of the functions that compute on floats and are not an [`Intrinsic`].
const FAMILIES: [(&str, Sensitivity); 5] = [
    ("llvm.experimental.constrained.", Sensitivity::Rounding),
    ("llvm.fpbuiltin.", Sensitivity::Rounding),
    ("llvm.vp.", Sensitivity::Rounding),
    ("llvm.spv.isinf", Sensitivity::Comparison),
    ("llvm.spv.isnan", Sensitivity::Comparison),
];

/// Gives the modes that a function needs to every entry point that reaches it, as far as the target
/// welcomes them.
pub(crate) fn request_modes(cx: Context<'_>, body: &mut Body) {
    let dfg = &body.dfg;
    let mut modes = BTreeSet::new();
    for inst in body.insts() {
        let Some(sensitivity) = sensitivity(cx, dfg, inst) else { continue };
        let node = &dfg[inst];
        let finite = Flags::NNAN | Flags::NINF;
        let waivers =
            if sensitivity == Sensitivity::Comparison { finite } else { finite | Flags::NSZ };
        if !node.flags.contains(waivers) {
            let types = dfg.operands(inst).iter().map(|&operand| dfg.ty(operand)).chain([node.ty]);
            modes.extend(
                types
                    .filter_map(computed_width)
                    .map(|width| (ExecutionMode::SignedZeroInfNanPreserve.0, width)),
            );
        }
        if sensitivity == Sensitivity::Rounding
            && !node.flags.intersects(Flags::REASSOC | Flags::AFN)
        {
            modes.extend(
                computed_width(node.ty).map(|width| (ExecutionMode::RoundingModeRTE.0, width)),
            );
        }
    }
    modes.retain(|&(mode, _)| Need::Enumerant(ExecutionMode::KIND, mode).is_welcome_to(cx.target));
    for (mode, width) in modes {
        body.build_at_entry(cx.types, |b| {
            let operands = [b.literal(mode), b.literal(width)];
            b.spirv(Opcode::ExecutionMode, Type::VOID, &operands);
        });
    }
}

/// `None` for an instruction that only moves floats or reads their bits. One without floats may get
/// any answer.
fn sensitivity(cx: Context<'_>, dfg: &Dfg, inst: Value) -> Option<Sensitivity> {
    use Intrinsic::*;
    Some(match dfg[inst].op {
        Op::FCmp(_) | Op::Intrinsic(FpToSiSat | FpToUiSat) => Sensitivity::Comparison,
        Op::Binary(BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul)
        | Op::Cast(CastOp::FpTrunc)
        | Op::AtomicRmw(RmwOp::FAdd | RmwOp::FSub, _)
        | Op::Intrinsic(
            Fma | FMulAdd | Ldexp | ReduceFAdd | ReduceFMul | MatrixMultiply | FpTruncRound,
        ) => Sensitivity::Rounding,
        // HLSL has no flags with which to waive this.
        Op::Cast(CastOp::SiToFp | CastOp::UiToFp) if cx.target.has_opencl_source() => {
            Sensitivity::Rounding
        }
        Op::AtomicRmw(RmwOp::Xchg, _)
        | Op::Intrinsic(
            IsFpClass | LRound | LLRound | LRint | LLRint | ArithmeticFence | FakeUse | SsaCopy
            | IsConstant,
        )
        | Op::Intrinsic(
            VectorInsert | VectorExtract | VectorReverse | VectorSplice | MatrixTranspose,
        )
        | Op::Intrinsic(Interleave2 | Deinterleave2) => return None,
        Op::Binary(BinaryOp::FDiv | BinaryOp::FRem)
        | Op::FNeg
        | Op::Cast(CastOp::FpExt)
        | Op::AtomicRmw(..)
        | Op::Intrinsic(_) => Sensitivity::SpecialValues,
        Op::Call(callee) => {
            let name = &cx.function(callee).name;
            let (_, sensitivity) =
                FAMILIES.into_iter().find(|(prefix, _)| name.starts_with(prefix))?;
            sensitivity
        }
        _ => return None,
    })
}

/// The width in which floats of this type are computed.
fn computed_width(ty: Type) -> Option<u32> {
    match ty.float_kind()? {
        FloatKind::BFloat => Some(FloatKind::Float.bits()),
        kind @ (FloatKind::Half | FloatKind::Float | FloatKind::Double) => Some(kind.bits()),
        _ => None,
    }
}
