//! `fp128` arithmetic, as calls of the runtime library's routines on its encodings:
//!
//! ```text
//! %c = fmul fp128 %a, %b    %bits = call i128 @spirv_llc.quad_multiply(bitcast %a, bitcast %b)
//!                           %c = bitcast i128 %bits to fp128
//! ```

use spirv_llc_ir::{
    BinaryOp, Body, Builder, CastOp, Dfg, Edit, FloatKind, FloatPredicate, IntPredicate, Intrinsic,
    Op, Type, Value,
};

use super::call_routine;
use crate::lower::context::HelperContext;
use crate::support::error::Result;

pub(crate) const QUAD: Type = Type::float(FloatKind::Fp128);
const BITS: Type = Type::int(128);

/// How `quad_round` rounds, in the order of its own numbers.
#[derive(Clone, Copy)]
enum Direction {
    TowardsZero,
    Down,
    Up,
    NearestAway,
    NearestEven,
}

/// An operation on one lane.
#[derive(Clone, Copy)]
enum Operation {
    /// The routine takes and gives encodings.
    Routine(&'static str),
    Subtract,
    /// The first operand with the sign of the second, or with none if it is alone.
    ReplaceSign,
    Compare(FloatPredicate),
    /// The first operand if this holds of the two, or if the second is a NaN; else the second.
    Extreme(FloatPredicate),
    Round(Direction),
    /// With the widths of the fraction and the exponent, of the operand and then of the result.
    Convert([u32; 4]),
    FromInteger {
        is_signed: bool,
    },
    ToInteger,
}

/// The bits of a format's fraction and of its exponent.
fn widths(ty: Type) -> Option<[u32; 2]> {
    match ty.float_kind()? {
        FloatKind::Half => Some([10, 5]),
        FloatKind::BFloat => Some([7, 8]),
        FloatKind::Float => Some([23, 8]),
        FloatKind::Double => Some([52, 11]),
        FloatKind::Fp128 => Some([112, 15]),
        FloatKind::X86Fp80 | FloatKind::PpcFp128 => None,
    }
}

impl Operation {
    /// `None` for an instruction that involves no `fp128`, needs no routine, or has none.
    fn of(dfg: &Dfg, inst: Value) -> Option<Self> {
        let to = dfg.ty(inst).scalar();
        let from = dfg.ty(*dfg.operands(inst).first()?).scalar();
        if from != QUAD && to != QUAD
            || from.scalar_bits().max(to.scalar_bits()) > BITS.scalar_bits()
        {
            return None;
        }
        Some(match dfg[inst].op {
            Op::Binary(BinaryOp::FAdd) => Self::Routine("quad_add"),
            Op::Binary(BinaryOp::FSub) => Self::Subtract,
            Op::Binary(BinaryOp::FMul) => Self::Routine("quad_multiply"),
            Op::Binary(BinaryOp::FDiv) => Self::Routine("quad_divide"),
            Op::Binary(BinaryOp::FRem) => Self::Routine("quad_remainder"),
            Op::FCmp(predicate) => Self::Compare(predicate),
            Op::Cast(CastOp::FpExt | CastOp::FpTrunc) => {
                let [from_fraction, from_exponent] = widths(from)?;
                let [to_fraction, to_exponent] = widths(to)?;
                Self::Convert([from_fraction, from_exponent, to_fraction, to_exponent])
            }
            Op::Cast(op @ (CastOp::SiToFp | CastOp::UiToFp)) => {
                Self::FromInteger { is_signed: op == CastOp::SiToFp }
            }
            Op::Cast(CastOp::FpToSi | CastOp::FpToUi) => Self::ToInteger,
            Op::Intrinsic(Intrinsic::Fabs | Intrinsic::CopySign) => Self::ReplaceSign,
            Op::Intrinsic(Intrinsic::Sqrt) => Self::Routine("quad_sqrt"),
            Op::Intrinsic(Intrinsic::Fma | Intrinsic::FMulAdd) => Self::Routine("quad_fma"),
            Op::Intrinsic(Intrinsic::MinNum) => Self::Extreme(FloatPredicate::Olt),
            Op::Intrinsic(Intrinsic::MaxNum) => Self::Extreme(FloatPredicate::Ogt),
            Op::Intrinsic(Intrinsic::Trunc) => Self::Round(Direction::TowardsZero),
            Op::Intrinsic(Intrinsic::Floor) => Self::Round(Direction::Down),
            Op::Intrinsic(Intrinsic::Ceil) => Self::Round(Direction::Up),
            Op::Intrinsic(Intrinsic::Round) => Self::Round(Direction::NearestAway),
            Op::Intrinsic(Intrinsic::Rint | Intrinsic::NearbyInt | Intrinsic::RoundEven) => {
                Self::Round(Direction::NearestEven)
            }
            _ => return None,
        })
    }

    /// Takes integers, with each float as its encoding, and gives a `ty` in the same way.
    fn build(
        self,
        cx: HelperContext<'_>,
        b: &mut Builder<'_>,
        args: &[Value],
        ty: Type,
    ) -> Result<Value> {
        match self {
            Self::Routine(name) => call_routine(cx, b, name, args, ty),
            Self::Subtract => {
                let subtrahend = b.bitcast(args[1], QUAD);
                let negated = b.inst(Op::FNeg, QUAD, &[subtrahend]);
                let addends = [args[0], b.bitcast(negated, BITS)];
                call_routine(cx, b, "quad_add", &addends, ty)
            }
            Self::ReplaceSign => {
                let shifted = b.binary_with(BinaryOp::Shl, args[0], 1);
                let magnitude = b.binary_with(BinaryOp::LShr, shifted, 1);
                let Some(&signed) = args.get(1) else { return Ok(magnitude) };
                let is_negative = b.binary_with(BinaryOp::LShr, signed, 127);
                let sign = b.binary_with(BinaryOp::Shl, is_negative, 127);
                Ok(b.or(magnitude, sign))
            }
            Self::Compare(predicate) => {
                // A predicate's number has a bit for each relation that satisfies it.
                let relation = call_routine(cx, b, "quad_compare", args, Type::I32)?;
                let satisfied = b.binary_with(BinaryOp::And, relation, predicate as u64);
                Ok(b.icmp_with(IntPredicate::Ne, satisfied, 0))
            }
            Self::Extreme(predicate) => {
                let is_better = Self::Compare(predicate).build(cx, b, args, Type::I1)?;
                let is_other_nan =
                    Self::Compare(FloatPredicate::Uno).build(cx, b, &[args[1]; 2], Type::I1)?;
                let is_first = b.or(is_better, is_other_nan);
                Ok(b.select(is_first, args[0], args[1]))
            }
            Self::Round(direction) => {
                let args = [args[0], b.i32(direction as u32)];
                call_routine(cx, b, "quad_round", &args, ty)
            }
            Self::Convert(widths) => {
                let args: Vec<Value> =
                    [args[0]].into_iter().chain(widths.map(|width| b.i32(width))).collect();
                call_routine(cx, b, "quad_convert", &args, ty)
            }
            Self::FromInteger { is_signed } => {
                let integer = if is_signed { b.sext_or_trunc(args[0], BITS) } else { args[0] };
                let args = [integer, b.i32(is_signed.into())];
                call_routine(cx, b, "quad_from_integer", &args, ty)
            }
            Self::ToInteger => call_routine(cx, b, "quad_to_integer", args, ty),
        }
    }
}

fn bits_type(ty: Type) -> Type {
    Type::int(ty.scalar_bits().expect("the operations are on numbers"))
}

pub(crate) fn lower(cx: HelperContext<'_>, body: &mut Body) -> Result<()> {
    let is_wanted = |dfg: &Dfg, inst: Value| Operation::of(dfg, inst).is_some();
    cx.rewrite(body, is_wanted, |b, inst| {
        let operation =
            Operation::of(&b.body.dfg, inst).expect("only such instructions are visited");
        let ty = b.ty(inst);
        let operands = b.operands(inst);
        let mut lanes = Vec::new();
        for lane in 0..ty.lanes() {
            let encoding = |&operand: &Value| {
                let number = if ty.is_vector() { b.extract_lane(operand, lane) } else { operand };
                b.bitcast(number, bits_type(b.ty(number)))
            };
            let args: Vec<Value> = operands.iter().map(encoding).collect();
            let result = operation.build(cx, b, &args, bits_type(ty))?;
            lanes.push(b.bitcast(result, ty.scalar()));
        }
        Ok(Edit::Replace(if ty.is_vector() { b.vector(&lanes) } else { lanes[0] }))
    })
}
