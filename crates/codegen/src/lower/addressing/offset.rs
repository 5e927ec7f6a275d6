//! Byte offsets as a constant plus strided indices. All arithmetic is done in 32 bits.

use num_integer::gcd;
use smallvec::SmallVec;
use spirv_llc_ir::{
    BinaryOp, Builder, CastOp, Dfg, EntityRef, Flags, IntPredicate, Op, Type, Types, Value,
};

/// How many instructions deep an index is examined.
const MAX_DEPTH: u32 = 6;

/// `index * stride`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Term {
    /// A signed integer of any width.
    pub(super) index: Value,
    pub(super) stride: u32,
    /// If known, the index is between zero and this.
    pub(super) max: Option<u32>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Offset {
    pub(super) constant: i32,
    pub(super) terms: SmallVec<[Term; 2]>,
}

/// Each access copies several offsets, and a derived `clone` would take the terms one at a time.
impl Clone for Offset {
    fn clone(&self) -> Self {
        Self { constant: self.constant, terms: SmallVec::from_slice(&self.terms) }
    }
}

/// What an offset lies between, both included.
pub(super) struct Bounds {
    pub(super) least: u32,
    pub(super) greatest: u32,
}

impl Offset {
    pub(super) fn at(constant: u32) -> Self {
        Self { constant: constant as i32, terms: SmallVec::new() }
    }

    pub(super) fn is_zero(&self) -> bool {
        self.constant == 0 && self.terms.is_empty()
    }

    pub(super) fn plus(&self, bytes: u32) -> Self {
        Self { constant: self.constant.wrapping_add(bytes as i32), ..self.clone() }
    }

    /// The largest number that divides every stride; zero for a constant.
    pub(super) fn modulus(&self) -> u32 {
        self.terms.iter().fold(0, |modulus, term| gcd(modulus, term.stride))
    }

    /// The largest power of two, up to `limit`, that divides the offset.
    pub(super) fn alignment(&self, limit: u32) -> u32 {
        1 << (self.constant as u32 | self.modulus() | limit).trailing_zeros()
    }

    /// The least and the greatest value, if every index is bounded.
    pub(super) fn range(&self) -> Option<(i64, i64)> {
        let span = |sum: i64, term: &Term| {
            sum.checked_add(i64::from(term.max?).checked_mul(term.stride.into())?)
        };
        Some((self.constant.into(), self.terms.iter().try_fold(self.constant.into(), span)?))
    }

    /// The least and the greatest value of an offset that is known to lie in `0..size`.
    pub(super) fn range_within(&self, size: u32) -> Bounds {
        let last = i64::from(size) - 1;
        let (residue, top) = match i64::from(self.modulus()) {
            // Most offsets are constants, which need no division.
            0 => (0, last),
            modulus => {
                let residue = i64::from(self.constant).rem_euclid(modulus);
                (residue, last - (last - residue).rem_euclid(modulus))
            }
        };
        let (least, greatest) = self.range().unwrap_or((residue, top));
        Bounds {
            least: least.max(residue).min(last) as u32,
            greatest: greatest.min(top).max(0) as u32,
        }
    }

    /// If its one index is a choice of two constants: the condition, and the offset for each.
    pub(super) fn as_choice(&self, dfg: &Dfg) -> Option<(Value, [Self; 2])> {
        let &[Term { index, stride, .. }] = &self.terms[..] else { return None };
        let index = dfg.resolve(index);
        let (Op::Select, &[condition, first, second]) = (dfg[index].op, dfg.operands(index)) else {
            return None;
        };
        let with = |choice| {
            let number = dfg.as_signed(dfg.resolve(choice))? as u32;
            Some(Self::at(self.constant as u32).plus(number.wrapping_mul(stride)))
        };
        Some((dfg.resolve(condition), [with(first)?, with(second)?]))
    }

    /// Adds `index * stride`.
    pub(super) fn add_term(&mut self, dfg: &Dfg, index: Value, stride: u32, max: Option<u32>) {
        match dfg.as_signed(index) {
            Some(number) => {
                self.constant =
                    self.constant.wrapping_add((number as i32).wrapping_mul(stride as i32))
            }
            None if stride == 0 || dfg[index].op == Op::Undef => {}
            None => self.terms.push(Term {
                index,
                stride,
                max: max.or_else(|| bound(dfg, index, MAX_DEPTH)),
            }),
        }
    }

    /// Adds `index * stride`, taking constant factors and summands out of the index where they
    /// cannot wrap.
    pub(super) fn add_expression(
        &mut self,
        dfg: &Dfg,
        mut index: Value,
        mut stride: u32,
        mut is_unsigned: bool,
    ) {
        let mut exact = Flags::NSW;
        for _ in 0..MAX_DEPTH {
            let node = &dfg[index];
            let bits = node.ty.int_bits().unwrap_or(0);
            let cannot_wrap = bits >= 64 || bits == 32 && node.flags.contains(exact);
            match (node.op, dfg.operands(index)) {
                (Op::Cast(cast @ (CastOp::SExt | CastOp::ZExt)), &[source])
                    if dfg.ty(source) == Type::I32 =>
                {
                    index = source;
                    is_unsigned |= cast == CastOp::ZExt;
                    exact = if cast == CastOp::SExt { Flags::NSW } else { Flags::NUW };
                }
                (Op::Binary(op), &[left, right]) if cannot_wrap => {
                    let scaled = |factor: i64| {
                        stride.checked_mul(factor.try_into().ok()?).filter(|&s| s < 1 << 24)
                    };
                    let Some(next) = dfg.as_signed(right).and_then(|number| match op {
                        BinaryOp::Shl if (0..24).contains(&number) => scaled(1 << number),
                        BinaryOp::Mul => scaled(number),
                        BinaryOp::Add => Some(stride),
                        _ => None,
                    }) else {
                        break;
                    };
                    if op == BinaryOp::Add {
                        self.add_term(dfg, right, stride, None);
                    }
                    index = left;
                    is_unsigned &= node.flags.contains(Flags::NUW);
                    stride = next;
                }
                _ => break,
            }
        }
        // An index without a sign is at least known not to go backwards.
        let max = u32::MAX.checked_div(stride).filter(|_| is_unsigned);
        self.add_term(dfg, index, stride, bound(dfg, index, MAX_DEPTH).or(max));
    }

    /// Adds what a `getelementptr` adds.
    pub(super) fn add_gep(&mut self, dfg: &Dfg, types: &Types, gep: Value) {
        let added = dfg.gep_offset(types, gep);
        self.constant = self.constant.wrapping_add(added.constant as i32);
        for (&(index, stride), length) in added.scaled.iter().zip(added.lengths) {
            // A subscript stays within its array, as the source language demands.
            match length.and_then(|length| u32::try_from(length.checked_sub(1)?).ok()) {
                max @ Some(_) if dfg[gep].flags.contains(Flags::INBOUNDS) => {
                    self.add_term(dfg, index, stride as u32, max)
                }
                _ => {
                    let is_unsigned = dfg[gep].flags.contains(Flags::NUW);
                    self.add_expression(dfg, index, stride as u32, is_unsigned)
                }
            }
        }
    }

    /// The offset in units of `unit`, which divides every stride, rounded down.
    pub(super) fn divided(&self, unit: u32) -> Self {
        let terms =
            self.terms.iter().map(|&term| Term { stride: term.stride / unit, ..term }).collect();
        Self { constant: i64::from(self.constant).div_euclid(unit.into()) as i32, terms }
    }

    /// The same offset, written so that it shows the alignment that an access promises.
    pub(super) fn aligned(&self, align: u32, arithmetic: &mut impl Arithmetic) -> Self {
        if self.terms.is_empty() || self.modulus().is_multiple_of(align) {
            return self.clone();
        }
        let bytes = arithmetic.evaluate(self);
        let index = arithmetic.divide(bytes, align);
        let max =
            self.range().and_then(|(_, greatest)| u32::try_from(greatest / i64::from(align)).ok());
        Self { constant: 0, terms: [Term { index, stride: align, max }].into_iter().collect() }
    }
}

/// The greatest value of an index that is plainly not negative.
fn bound(dfg: &Dfg, index: Value, depth: u32) -> Option<u32> {
    let of = |value| bound(dfg, value, depth.checked_sub(1)?);
    match (dfg[index].op, dfg.operands(index)) {
        (Op::Int(_), _) => dfg.as_signed(index)?.try_into().ok(),
        (Op::Binary(BinaryOp::And), &[_, mask]) => of(mask),
        (Op::Binary(BinaryOp::URem), &[_, divisor]) => of(divisor)?.checked_sub(1),
        (Op::Cast(CastOp::ZExt), &[flag]) if dfg.ty(flag) == Type::I1 => Some(1),
        (Op::Cast(CastOp::ZExt | CastOp::SExt), &[source]) => of(source),
        (Op::Select, &[_, first, second]) => Some(of(first)?.max(of(second)?)),
        _ => None,
    }
}

/// Computes indices, or only pretends to, so that one walk both plans an access and builds it.
pub(super) trait Arithmetic {
    /// The offset as an `i32`.
    fn evaluate(&mut self, offset: &Offset) -> Value;
    fn divide(&mut self, value: Value, divisor: u32) -> Value;
    fn remainder(&mut self, value: Value, divisor: u32) -> Value;
    /// Compares without a sign.
    fn is_at_most(&mut self, value: Value, max: u32) -> Value;
    /// `value`, or zero unless `condition` holds.
    fn or_zero(&mut self, condition: Value, value: Value) -> Value;
}

/// Builds nothing. The values that it gives mean nothing.
pub(super) struct DryRun;

impl Arithmetic for DryRun {
    fn evaluate(&mut self, _: &Offset) -> Value {
        Value::new(0)
    }

    fn divide(&mut self, value: Value, _: u32) -> Value {
        value
    }

    fn remainder(&mut self, value: Value, _: u32) -> Value {
        value
    }

    fn is_at_most(&mut self, value: Value, _: u32) -> Value {
        value
    }

    fn or_zero(&mut self, _: Value, value: Value) -> Value {
        value
    }
}

impl Arithmetic for Builder<'_> {
    fn evaluate(&mut self, offset: &Offset) -> Value {
        let mut sum = None;
        for term in &offset.terms {
            let index = narrow(self, term.index, MAX_DEPTH);
            let scaled = if term.stride == 1 {
                index
            } else {
                self.binary_with(BinaryOp::Mul, index, term.stride.into())
            };
            sum = Some(sum.map_or(scaled, |sum| self.add(sum, scaled)));
        }
        match (sum, offset.constant as u32) {
            (None, constant) => self.i32(constant),
            (Some(sum), 0) => sum,
            (Some(sum), constant) => self.binary_with(BinaryOp::Add, sum, constant.into()),
        }
    }

    fn divide(&mut self, value: Value, divisor: u32) -> Value {
        if divisor.is_power_of_two() {
            self.binary_with(BinaryOp::LShr, value, divisor.ilog2().into())
        } else {
            self.binary_with(BinaryOp::UDiv, value, divisor.into())
        }
    }

    fn remainder(&mut self, value: Value, divisor: u32) -> Value {
        if divisor.is_power_of_two() {
            self.binary_with(BinaryOp::And, value, (divisor - 1).into())
        } else {
            self.binary_with(BinaryOp::URem, value, divisor.into())
        }
    }

    fn is_at_most(&mut self, value: Value, max: u32) -> Value {
        self.icmp_with(IntPredicate::Ule, value, max.into())
    }

    fn or_zero(&mut self, condition: Value, value: Value) -> Value {
        let zero = self.i32(0);
        self.select(condition, value, zero)
    }
}

/// An index as an `i32`. LLVM computes indices in 64 bits, which many devices lack, so simple ones
/// are redone in 32.
pub(super) fn narrow(b: &mut Builder<'_>, index: Value, depth: u32) -> Value {
    use BinaryOp::{Add, And, Mul, Or, Shl, Sub, Xor};
    let index = b.body.dfg.resolve(index);
    if b.ty(index).int_bits() <= Some(32) || depth == 0 {
        return b.sext_or_trunc(index, Type::I32);
    }
    match (b.body.dfg[index].op, &b.operands(index)[..]) {
        (Op::Int(number), _) => b.i32(number as u32),
        (Op::Cast(CastOp::ZExt), &[source]) => b.zext_or_trunc(source, Type::I32),
        (Op::Cast(CastOp::SExt), &[source]) => b.sext_or_trunc(source, Type::I32),
        (Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor | Shl)), &[left, right])
            if op != Shl || b.body.dfg.as_unsigned(right).is_some_and(|count| count < 32) =>
        {
            let [left, right] = [left, right].map(|operand| narrow(b, operand, depth - 1));
            b.binary(op, left, right)
        }
        (Op::Select, &[condition, first, second]) => {
            let [first, second] = [first, second].map(|operand| narrow(b, operand, depth - 1));
            b.select(condition, first, second)
        }
        _ => b.sext_or_trunc(index, Type::I32),
    }
}
