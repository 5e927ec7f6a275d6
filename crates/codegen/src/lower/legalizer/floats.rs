//! `bfloat`, computed through `float`; and the formats past `double`, which can only be moved
//! about.

use num_bigint::BigUint;
use spirv_llc_ir::{CastOp, FloatKind, FloatPredicate, IntPredicate, Op, Type, Value};

use super::parts::bit_width;
use super::wide_helpers::signed_to_float;
use super::{Legalizer, Values};
use crate::lower::short_floats::{self, BFLOAT_DROPPED_BITS};
use crate::support::error::{Fault, Result};

/// Integers this wide are exact in a `float`.
const FLOAT_PRECISION: u32 = 24;

fn check_computable(ty: Type) -> Result<()> {
    match ty.float_kind() {
        Some(kind) if kind.bits() > FloatKind::Double.bits() => {
            Err(Fault::unsupported(format!("SPIR-V has no arithmetic on {kind}"))
                .help("compute in double instead"))
        }
        _ => Ok(()),
    }
}

impl Legalizer<'_, '_> {
    /// Arithmetic or a comparison. A `float` is precise enough that rounding twice gives the same
    /// as rounding once.
    pub(super) fn float_operation(&mut self, inst: Value) -> Result<Value> {
        let operands = self.b.operands(inst);
        let ty = self.b.ty(inst);
        check_computable(self.b.ty(operands[0]))?;
        let float = ty.with_scalar(Type::FLOAT);
        let operands: Values =
            operands.into_iter().map(|value| self.b.cast(CastOp::FpExt, value, float)).collect();
        if ty.scalar() == Type::I1 {
            return Ok(self.repeat(inst, ty, &operands));
        }
        let result = self.repeat(inst, float, &operands);
        Ok(self.b.cast(CastOp::FpTrunc, result, ty))
    }

    pub(super) fn float_negation(&mut self, inst: Value) -> Value {
        let [value] = self.b.args(inst);
        let ty = self.b.ty(inst);
        let int = ty.with_scalar(Type::int(bit_width(ty)));
        let mut sign = BigUint::from(1u8) << (bit_width(ty) - 1);
        // It is the sum of two doubles.
        if ty.float_kind() == Some(FloatKind::PpcFp128) {
            sign.set_bit((FloatKind::Double.bits() - 1).into(), true);
        }
        let bits = self.b.bitcast(value, int);
        let sign = self.b.big(int, &sign);
        let flipped = self.b.xor(bits, sign);
        self.b.bitcast(flipped, ty)
    }

    /// A conversion from or to a float that the target lacks.
    pub(super) fn softened_cast(&mut self, op: CastOp, value: Value, to: Type) -> Result<Value> {
        let from = self.b.ty(value);
        check_computable(from)?;
        check_computable(to)?;
        let [float, word, half_word] =
            [Type::FLOAT, Type::I32, Type::I16].map(|lane| to.with_scalar(lane));
        if from.scalar() == Type::BFLOAT {
            let bits = self.b.bitcast(value, half_word);
            let exact = short_floats::float_from_bfloat_bits(self.b, bits);
            return Ok(self.b.cast(op, exact, to));
        }

        // The way to a `bfloat` leads through a `float`, which may round too. That is mended below
        // for unsigned integers and doubles, so a signed integer goes by its magnitude.
        let is_exact = from == float || from.int_bits().is_some_and(|bits| bits <= FLOAT_PRECISION);
        if op == CastOp::SiToFp && !is_exact {
            return Ok(signed_to_float(self.b, value, to));
        }
        let near = self.b.cast(op, value, float);
        let mut bits = self.b.bitcast(near, word);
        if !is_exact {
            bits = self.break_false_tie(value, near, bits);
        }
        let mut rounded = short_floats::round_to_even(self.b, bits, BFLOAT_DROPPED_BITS);

        // Only a float can be a NaN.
        if op == CastOp::FpTrunc {
            let is_nan = self.b.fcmp(FloatPredicate::Uno, near, near);
            let quiet = short_floats::quieted(self.b, bits);
            rounded = self.b.select(is_nan, quiet, rounded);
        }
        let high = short_floats::bfloat_bits(self.b, rounded);
        Ok(self.b.bitcast(high, to))
    }

    /// Rounding twice errs only if the first lands halfway. Then this moves `near`'s bits one step
    /// towards `exact`, a double or an unsigned integer.
    fn break_false_tie(&mut self, exact: Value, near: Value, bits: Value) -> Value {
        let ty = self.b.ty(exact);
        let (exact, near) = if ty.int_bits().is_some() {
            (exact, self.b.cast(CastOp::FpToUi, near, ty))
        } else {
            // The bits of floats of one sign are ordered as their magnitudes.
            let near = self.b.cast(CastOp::FpExt, near, ty);
            let int = ty.with_scalar(Type::I64);
            (self.b.bitcast(exact, int), self.b.bitcast(near, int))
        };
        let [up, down] = [IntPredicate::Ugt, IntPredicate::Ult].map(|predicate| {
            let holds = self.b.icmp(predicate, exact, near);
            self.b.inst(Op::Cast(CastOp::ZExt), self.b.ty(bits), &[holds])
        });
        let step = self.b.sub(up, down);
        let moved = self.b.add(bits, step);
        let dropped = self.mask(bits, BFLOAT_DROPPED_BITS as u32);
        let is_tie =
            self.b.icmp_with(IntPredicate::Eq, dropped, short_floats::halfway(BFLOAT_DROPPED_BITS));
        self.b.select(is_tie, moved, bits)
    }
}
