//! The calls that compilers make for arithmetic which a CPU lacks.
//!
//! A name is an operation, the modes of its types, and often a count of operands: `__udivti3`
//! divides two of `ti`, the 128-bit integer. The signature has the types, so only the operation is
//! read.

use spirv_llc_ir::{
    BinaryOp, Builder, CastOp, FloatPredicate, FlowBuilder, IntPredicate, Intrinsic, Op, Type,
    Value,
};

use super::Supply::{self, Mixed, Operation, With};

const INTEGER_MODES: [&str; 3] = ["si", "di", "ti"];
const FLOAT_MODES: [&str; 3] = ["sf", "df", "tf"];

fn without_mode<'n>(name: &'n str, modes: [&str; 3]) -> Option<&'n str> {
    modes.iter().find_map(|mode| name.strip_suffix(mode))
}

/// The pattern of a function's signature, and what stands for it.
pub(super) fn find(name: &str) -> Option<(&'static str, Supply)> {
    let name = name.strip_prefix("__")?.trim_end_matches(['2', '3', '4']);
    match without_mode(name, INTEGER_MODES) {
        Some(stem) => {
            without_mode(stem, FLOAT_MODES).and_then(to_integer).or_else(|| on_integers(stem))
        }
        None => {
            let stem = without_mode(name, FLOAT_MODES)?;
            without_mode(stem, INTEGER_MODES).and_then(from_integer).or_else(|| on_floats(stem))
        }
    }
}

fn on_integers(stem: &str) -> Option<(&'static str, Supply)> {
    let binary = |op| ("=:i=", Operation(Op::Binary(op)));
    let shift = |op| ("=:ii", Operation(Op::Binary(op)));
    Some(match stem {
        "mul" => binary(BinaryOp::Mul),
        "div" => binary(BinaryOp::SDiv),
        "udiv" => binary(BinaryOp::UDiv),
        "mod" => binary(BinaryOp::SRem),
        "umod" => binary(BinaryOp::URem),
        "ashl" => shift(BinaryOp::Shl),
        "ashr" => shift(BinaryOp::AShr),
        "lshr" => shift(BinaryOp::LShr),
        "neg" => ("=:i", With(|b, args, _| b.neg(args[0]))),
        "bswap" => ("=:i", With(swap_bytes)),
        "popcount" => ("i:i", Operation(Op::Intrinsic(Intrinsic::Ctpop))),
        "parity" => ("i:i", With(parity)),
        "clz" => ("i:i", With(|b, args, ty| count_zeros(b, Intrinsic::Ctlz, args[0], ty))),
        "ctz" => ("i:i", With(|b, args, ty| count_zeros(b, Intrinsic::Cttz, args[0], ty))),
        "ffs" => ("i:i", With(first_set)),
        "cmp" => (
            "i:i=",
            With(|b, args, ty| compare(b, [IntPredicate::Sgt, IntPredicate::Sge], args, ty)),
        ),
        "ucmp" => (
            "i:i=",
            With(|b, args, ty| compare(b, [IntPredicate::Ugt, IntPredicate::Uge], args, ty)),
        ),
        "divmod" => ("=:i=p", With(|b, args, _| divide(b, BinaryOp::SDiv, args))),
        "udivmod" => ("=:i=p", With(|b, args, _| divide(b, BinaryOp::UDiv, args))),
        "mulo" => ("=:i=p", With(multiply_with_overflow)),
        _ => return None,
    })
}

fn on_floats(stem: &str) -> Option<(&'static str, Supply)> {
    let binary = |op| ("=:f=", Mixed(Op::Binary(op)));
    Some(match stem {
        "add" => binary(BinaryOp::FAdd),
        "sub" => binary(BinaryOp::FSub),
        "mul" => binary(BinaryOp::FMul),
        "div" => binary(BinaryOp::FDiv),
        "powi" => ("=:fi", Mixed(Op::Intrinsic(Intrinsic::Powi))),
        "cmp" | "eq" | "ne" | "lt" | "le" => (
            "i:f=",
            With(|b, args, ty| order(b, [FloatPredicate::Ugt, FloatPredicate::Olt], args, ty)),
        ),
        "gt" | "ge" => (
            "i:f=",
            With(|b, args, ty| order(b, [FloatPredicate::Ogt, FloatPredicate::Ult], args, ty)),
        ),
        "unord" => ("i:f=", With(|b, args, ty| holds(b, FloatPredicate::Uno, args, ty))),
        _ if matches!(without_mode(stem, FLOAT_MODES)?, "extend" | "trunc") => {
            ("f:f", With(|b, args, ty| b.fpext_or_trunc(args[0], ty)))
        }
        _ => return None,
    })
}

fn to_integer(stem: &str) -> Option<(&'static str, Supply)> {
    match stem {
        "fix" => Some(("i:f", Mixed(Op::Intrinsic(Intrinsic::FpToSiSat)))),
        "fixuns" => Some(("i:f", Mixed(Op::Intrinsic(Intrinsic::FpToUiSat)))),
        _ => None,
    }
}

fn from_integer(stem: &str) -> Option<(&'static str, Supply)> {
    match stem {
        "float" => Some(("f:i", Mixed(Op::Cast(CastOp::SiToFp)))),
        "floatun" => Some(("f:i", Mixed(Op::Cast(CastOp::UiToFp)))),
        _ => None,
    }
}

fn swap_bytes(b: &mut Builder<'_>, args: &[Value], ty: Type) -> Value {
    // The intrinsic takes only whole pairs of bytes, and a wrong declaration may have any width.
    let bits = ty.int_bits().unwrap_or(0).next_multiple_of(16);
    let whole = b.zext_or_trunc(args[0], Type::int(bits));
    let swapped = b.intrinsic(Intrinsic::Bswap, &[whole]);
    b.zext_or_trunc(swapped, ty)
}

fn parity(b: &mut Builder<'_>, args: &[Value], ty: Type) -> Value {
    let count = b.intrinsic(Intrinsic::Ctpop, args);
    let lowest_bit = b.binary_with(BinaryOp::And, count, 1);
    b.zext_or_trunc(lowest_bit, ty)
}

fn count_zeros(b: &mut Builder<'_>, intrinsic: Intrinsic, number: Value, ty: Type) -> Value {
    let is_zero_poison = b.zero(Type::I1);
    let count = b.intrinsic(intrinsic, &[number, is_zero_poison]);
    b.zext_or_trunc(count, ty)
}

/// The position of the lowest set bit, counting from 1, or 0 for none.
fn first_set(b: &mut Builder<'_>, args: &[Value], ty: Type) -> Value {
    let zeros = count_zeros(b, Intrinsic::Cttz, args[0], ty);
    let position = b.binary_with(BinaryOp::Add, zeros, 1);
    let is_zero = b.icmp_with(IntPredicate::Eq, args[0], 0);
    let none = b.zero(ty);
    b.select(is_zero, none, position)
}

/// 0 for less, 1 for equal and 2 for greater: the number of the `predicates` that hold.
fn compare(b: &mut Builder<'_>, predicates: [IntPredicate; 2], args: &[Value], ty: Type) -> Value {
    let [greater, at_least] = predicates.map(|predicate| {
        let holds = b.icmp(predicate, args[0], args[1]);
        b.zext_or_trunc(holds, ty)
    });
    b.add(greater, at_least)
}

/// -1 for less, 0 for equal and 1 for greater. A NaN counts as one of the two, so that the
/// comparison in the routine's name fails, or for `ne` holds.
fn order(b: &mut Builder<'_>, predicates: [FloatPredicate; 2], args: &[Value], ty: Type) -> Value {
    let [greater, less] = predicates.map(|predicate| holds(b, predicate, args, ty));
    b.sub(greater, less)
}

/// 1 if two floats compare so, and else 0.
fn holds(b: &mut Builder<'_>, predicate: FloatPredicate, args: &[Value], ty: Type) -> Value {
    let truth = b.fcmp(predicate, args[0], args[1]);
    b.zext_or_trunc(truth, ty)
}

/// Gives the quotient, and stores the remainder unless its pointer is null.
fn divide(b: &mut Builder<'_>, op: BinaryOp, args: &[Value]) -> Value {
    let quotient = b.binary(op, args[0], args[1]);
    let multiple = b.mul(quotient, args[1]);
    let remainder = b.sub(args[0], multiple);
    let null = b.zero(b.ty(args[2]));
    let is_wanted = b.icmp(IntPredicate::Ne, args[2], null);
    b.if_then(is_wanted, |b| b.store(remainder, args[2], b.types.align(b.ty(remainder))));
    quotient
}

fn multiply_with_overflow(b: &mut Builder<'_>, args: &[Value], ty: Type) -> Value {
    let both = b.inst(
        Op::Intrinsic(Intrinsic::SMulWithOverflow),
        b.types.structure(&[ty, Type::I1]),
        &args[..2],
    );
    let overflowed = b.extract_member(both, 1);
    let flag = b.zext_or_trunc(overflowed, Type::I32);
    b.store(flag, args[2], b.types.align(Type::I32));
    b.extract_member(both, 0)
}
