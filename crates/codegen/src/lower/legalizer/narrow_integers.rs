//! Integers of odd widths up to a word, and vectors of them; and arithmetic on `i1`.
//!
//! The bits above a widened integer's own width are always zero. So unsigned operations need
//! nothing, signed ones extend the sign first, and any operation that can set a high bit is masked.

use spirv_llc_ir::{BinaryOp, CastOp, Edit, IntPredicate, Type, Value};

use super::parts::bit_width;
use super::{Legalizer, Values};
use crate::target::rules::Action;

impl Legalizer<'_, '_> {
    /// `value` with all but its low `bits` cleared.
    pub(super) fn mask(&mut self, value: Value, bits: u32) -> Value {
        if bits >= bit_width(self.b.ty(value)) {
            value
        } else {
            self.b.binary_with(BinaryOp::And, value, (1 << bits) - 1)
        }
    }

    /// `value` with the highest of its low `bits` copied to all above.
    pub(super) fn extend_sign(&mut self, value: Value, bits: u32) -> Value {
        match u64::from(bit_width(self.b.ty(value)) - bits) {
            0 => value,
            spare => {
                let high = self.b.binary_with(BinaryOp::Shl, value, spare);
                self.b.binary_with(BinaryOp::AShr, high, spare)
            }
        }
    }

    /// The value of a widened type that is in the low bits of `held`.
    pub(super) fn wrap(&mut self, ty: Type, held: Value) -> Value {
        let masked = self.mask(held, bit_width(ty));
        self.compose(ty, &[masked])
    }

    /// A legal integer with the same number as `value`, which is legal or widened.
    pub(super) fn extended(&mut self, value: Value, is_signed: bool) -> Value {
        let held = self.held(value);
        if is_signed { self.extend_sign(held, bit_width(self.b.ty(value))) } else { held }
    }

    /// Any integer, extended or cut to `ty`.
    pub(super) fn resize(&mut self, value: Value, ty: Type, is_signed: bool) -> Value {
        let dfg = &self.b.body.dfg;
        let constant = if is_signed {
            dfg.as_signed(value)
        } else {
            dfg.as_unsigned(value).map(u64::cast_signed)
        };
        match constant {
            Some(number) if bit_width(ty) <= i64::BITS => self.b.signed(ty, number),
            _ if is_signed => self.b.sext_or_trunc(value, ty),
            _ => self.b.zext_or_trunc(value, ty),
        }
    }

    pub(super) fn narrow_binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        use BinaryOp::*;
        let ty = self.b.ty(left);
        let left = self.extended(left, matches!(op, SDiv | SRem | AShr));
        let right = self.extended(right, matches!(op, SDiv | SRem));
        let result = self.b.binary(op, left, right);
        if matches!(op, UDiv | URem | LShr | And | Or | Xor) {
            self.compose(ty, &[result])
        } else {
            self.wrap(ty, result)
        }
    }

    pub(super) fn narrow_comparison(
        &mut self,
        predicate: IntPredicate,
        left: Value,
        right: Value,
    ) -> Value {
        let [left, right] = [left, right].map(|value| self.extended(value, predicate.is_signed()));
        self.b.icmp(predicate, left, right)
    }

    /// A cast from or to a widened integer, or between `i1` and a float or pointer.
    pub(super) fn narrow_cast(&mut self, op: CastOp, value: Value, to: Type) -> Value {
        use CastOp::*;
        let source = self.extended(value, matches!(op, SExt | SiToFp));
        let held = if let Action::Widen(held) = self.rules.action(to) { held } else { to };
        let result = match op {
            Trunc | ZExt | SExt => self.resize(source, held, op == SExt),
            IntToPtr if self.b.ty(source) == Type::I1 => {
                let address = self.b.cast(ZExt, source, Type::I32);
                self.b.cast(op, address, to)
            }
            _ if to.scalar() == Type::I1 => {
                let number = self.b.cast(op, source, to.with_scalar(Type::I32));
                self.b.cast(Trunc, number, to)
            }
            _ => self.b.cast(op, source, held),
        };
        match op {
            _ if held == to => result,
            ZExt => self.compose(to, &[result]),
            _ => self.wrap(to, result),
        }
    }

    pub(super) fn bool_binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        match op {
            BinaryOp::Add | BinaryOp::Sub => self.b.xor(left, right),
            BinaryOp::Mul => self.b.and(left, right),
            // The only divisor is 1, and the only shift count is 0.
            BinaryOp::URem | BinaryOp::SRem => self.b.zero(self.b.ty(left)),
            _ => left,
        }
    }

    pub(super) fn bool_comparison(
        &mut self,
        predicate: IntPredicate,
        left: Value,
        right: Value,
    ) -> Value {
        use IntPredicate::*;
        // As a signed number, true is -1.
        let (lesser, greater) =
            if matches!(predicate, Ult | Ule | Sgt | Sge) { (left, right) } else { (right, left) };
        let is_least = self.b.not(lesser);
        let op =
            if matches!(predicate, Ult | Ugt | Slt | Sgt) { BinaryOp::And } else { BinaryOp::Or };
        self.b.binary(op, is_least, greater)
    }

    pub(super) fn switch(&mut self, inst: Value) -> Edit {
        let operands = self.b.operands(inst);
        let operands: Values = match self.action(operands[0]) {
            Action::SplitWords => self.number_cases(operands[0], &operands[1..]),
            _ => operands.into_iter().map(|operand| self.core_int(operand)).collect(),
        };
        self.b.body.dfg.set_operands(inst, &operands);
        Edit::Keep
    }

    /// The number of the case that a wide selector matches, counting from 1, and then each case's
    /// number.
    fn number_cases(&mut self, selector: Value, cases: &[Value]) -> Values {
        let mut operands: Values =
            (0..=cases.len() as u32).map(|number| self.b.i32(number)).collect();
        for (index, &case) in cases.iter().enumerate() {
            let matches = self.b.icmp(IntPredicate::Eq, selector, case);
            operands[0] = self.b.select(matches, operands[index + 1], operands[0]);
        }
        operands
    }

    /// An unsigned integer in a type that SPIR-V takes as an index, a length or a selector.
    pub(super) fn core_int(&mut self, value: Value) -> Value {
        let ty = self.b.ty(value);
        if self.rules.is_core_int(ty) {
            value
        } else {
            let bits = bit_width(ty).min(self.rules.word_bits());
            self.resize(value, self.rules.widened(bits), false)
        }
    }
}
