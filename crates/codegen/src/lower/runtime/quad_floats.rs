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
const FRACTION_BITS: u32 = 112;
/// The exponent field of 1.0.
const BIAS: u64 = 16_383;
/// The exponent field of infinities and NaNs.
const TOP_EXPONENT: u64 = 2 * BIAS + 1;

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
    /// The same, but -0 is less than +0.
    StrictExtreme {
        predicate: FloatPredicate,
        passes_nans_on: bool,
    },
    Canonicalize,
    /// Whether the first operand is in one of the classes that the second has a bit for.
    IsInClass,
    Round(Direction),
    /// With the widths of the fraction and the exponent, of the operand and then of the result.
    Convert([u32; 4]),
    FromInteger {
        is_signed: bool,
    },
    ToInteger,
    RoundToInteger(Direction),
    SaturateToInteger {
        is_signed: bool,
    },
}

/// The bits of a format's fraction and of its exponent.
fn widths(ty: Type) -> Option<[u32; 2]> {
    match ty.float_kind()? {
        FloatKind::Half => Some([10, 5]),
        FloatKind::BFloat => Some([7, 8]),
        FloatKind::Float => Some([23, 8]),
        FloatKind::Double => Some([52, 11]),
        FloatKind::Fp128 => Some([FRACTION_BITS, 15]),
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
        let strict = |predicate, passes_nans_on| Self::StrictExtreme { predicate, passes_nans_on };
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
            Op::Intrinsic(Intrinsic::Minimum) => strict(FloatPredicate::Olt, true),
            Op::Intrinsic(Intrinsic::Maximum) => strict(FloatPredicate::Ogt, true),
            Op::Intrinsic(Intrinsic::MinimumNum) => strict(FloatPredicate::Olt, false),
            Op::Intrinsic(Intrinsic::MaximumNum) => strict(FloatPredicate::Ogt, false),
            Op::Intrinsic(Intrinsic::Canonicalize) => Self::Canonicalize,
            Op::Intrinsic(Intrinsic::IsFpClass) => Self::IsInClass,
            Op::Intrinsic(Intrinsic::FpToSiSat) => Self::SaturateToInteger { is_signed: true },
            Op::Intrinsic(Intrinsic::FpToUiSat) => Self::SaturateToInteger { is_signed: false },
            Op::Intrinsic(Intrinsic::LRound | Intrinsic::LLRound) => {
                Self::RoundToInteger(Direction::NearestAway)
            }
            Op::Intrinsic(Intrinsic::LRint | Intrinsic::LLRint) => {
                Self::RoundToInteger(Direction::NearestEven)
            }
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
                let addends = [args[0], negate(b, args[1])];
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
            Self::Compare(predicate) => compare(cx, b, predicate, args),
            Self::Extreme(predicate) => {
                let is_better = compare(cx, b, predicate, args)?;
                let is_other_nan = compare(cx, b, FloatPredicate::Uno, &[args[1]; 2])?;
                let is_first = b.or(is_better, is_other_nan);
                Ok(b.select(is_first, args[0], args[1]))
            }
            Self::StrictExtreme { predicate, passes_nans_on } => {
                strict_extreme(cx, b, predicate, passes_nans_on, args)
            }
            Self::Canonicalize => {
                let factors = [args[0], power_of_two(b, 0)];
                call_routine(cx, b, "quad_multiply", &factors, ty)
            }
            Self::IsInClass => {
                let classmate = float_of_same_class(b, args[0]);
                Ok(b.inst(Op::Intrinsic(Intrinsic::IsFpClass), ty, &[classmate, args[1]]))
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
            Self::RoundToInteger(direction) => {
                let whole = Self::Round(direction).build(cx, b, args, BITS)?;
                Self::ToInteger.build(cx, b, &[whole], ty)
            }
            Self::SaturateToInteger { is_signed } => saturate(cx, b, is_signed, args[0], ty),
        }
    }
}

fn compare(
    cx: HelperContext<'_>,
    b: &mut Builder<'_>,
    predicate: FloatPredicate,
    pair: &[Value],
) -> Result<Value> {
    // A predicate's number has a bit for each relation that satisfies it.
    let relation = call_routine(cx, b, "quad_compare", pair, Type::I32)?;
    let satisfied = b.binary_with(BinaryOp::And, relation, predicate as u64);
    Ok(b.icmp_with(IntPredicate::Ne, satisfied, 0))
}

fn power_of_two(b: &mut Builder<'_>, exponent: u32) -> Value {
    let field = b.constant(BITS, BIAS + u64::from(exponent));
    b.binary_with(BinaryOp::Shl, field, FRACTION_BITS.into())
}

fn strict_extreme(
    cx: HelperContext<'_>,
    b: &mut Builder<'_>,
    predicate: FloatPredicate,
    passes_nans_on: bool,
    pair: &[Value],
) -> Result<Value> {
    let extreme = Operation::Extreme(predicate).build(cx, b, pair, BITS)?;

    // Equal numbers differ at most in the sign of a zero.
    let are_equal = compare(cx, b, FloatPredicate::Oeq, pair)?;
    let merge = if predicate == FloatPredicate::Olt { BinaryOp::Or } else { BinaryOp::And };
    let merged = b.binary(merge, pair[0], pair[1]);
    let extreme = b.select(are_equal, merged, extreme);
    if !passes_nans_on {
        return Ok(extreme);
    }
    let has_nan = compare(cx, b, FloatPredicate::Uno, pair)?;
    let quiet_nan = call_routine(cx, b, "quad_add", pair, BITS)?;
    Ok(b.select(has_nan, quiet_nan, extreme))
}

/// A number past the range of `ty` gives its bound, and a NaN gives 0.
fn saturate(
    cx: HelperContext<'_>,
    b: &mut Builder<'_>,
    is_signed: bool,
    number: Value,
    ty: Type,
) -> Result<Value> {
    let bits = ty.int_bits().expect("the verifier checked the result");
    let zero = b.zero(BITS);
    let all_ones = b.signed(ty, -1);
    let upper = power_of_two(b, bits - u32::from(is_signed));
    let (lower, greatest) = if is_signed {
        (negate(b, upper), b.binary_with(BinaryOp::LShr, all_ones, 1))
    } else {
        (zero, all_ones)
    };
    let least = b.xor(greatest, all_ones);

    let is_inside = compare(cx, b, FloatPredicate::Ogt, &[number, lower])?;
    let is_too_great = compare(cx, b, FloatPredicate::Oge, &[number, upper])?;
    let is_too_small = compare(cx, b, FloatPredicate::Ole, &[number, lower])?;
    let convertible = b.select(is_inside, number, zero);
    let convertible = b.select(is_too_great, zero, convertible);
    let integer = Operation::ToInteger.build(cx, b, &[convertible], ty)?;
    let integer = b.select(is_too_small, least, integer);
    Ok(b.select(is_too_great, greatest, integer))
}

fn negate(b: &mut Builder<'_>, encoding: Value) -> Value {
    let number = b.bitcast(encoding, QUAD);
    let negated = b.inst(Op::FNeg, QUAD, &[number]);
    b.bitcast(negated, BITS)
}

/// A `float` with the same sign and class, which `llvm.is.fpclass` can then test.
fn float_of_same_class(b: &mut Builder<'_>, encoding: Value) -> Value {
    const SIGN: u64 = 0x8000_0000;
    const LEAST_NORMAL: u64 = 0x0080_0000;
    const INFINITY: u64 = 0x7F80_0000;
    const QUIET: u64 = 0x0040_0000;

    let exponent = b.binary_with(BinaryOp::LShr, encoding, FRACTION_BITS.into());
    let exponent = b.binary_with(BinaryOp::And, exponent, TOP_EXPONENT);
    let fraction = b.binary_with(BinaryOp::Shl, encoding, (128 - FRACTION_BITS).into());
    let traits = [
        (b.icmp_with(IntPredicate::Slt, encoding, 0), SIGN),
        (b.icmp_with(IntPredicate::Ne, exponent, 0), LEAST_NORMAL),
        (b.icmp_with(IntPredicate::Eq, exponent, TOP_EXPONENT), INFINITY),
        (b.icmp_with(IntPredicate::Slt, fraction, 0), QUIET),
        (b.icmp_with(IntPredicate::Ne, fraction, 0), 1),
    ];
    let bits = traits.into_iter().fold(b.i32(0), |bits, (holds, mask)| {
        let with_trait = b.binary_with(BinaryOp::Or, bits, mask);
        b.select(holds, with_trait, bits)
    });
    b.bitcast(bits, Type::FLOAT)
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
                let is_vector = b.ty(operand).is_vector();
                let number = if is_vector { b.extract_lane(operand, lane) } else { operand };
                b.bitcast(number, bits_type(b.ty(number)))
            };
            let args: Vec<Value> = operands.iter().map(encoding).collect();
            let result = operation.build(cx, b, &args, bits_type(ty))?;
            lanes.push(b.bitcast(result, ty.scalar()));
        }
        Ok(Edit::Replace(if ty.is_vector() { b.vector(&lanes) } else { lanes[0] }))
    })
}
