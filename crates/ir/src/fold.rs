//! Evaluates operations whose operands are constant numbers.

use num_bigint::BigUint;

use crate::constants::sign_extend;
use crate::{BinaryOp, CastOp, Dfg, IntPredicate, Op, Types, Value};

/// A scalar integer of at most 64 bits, read both ways.
#[derive(Clone, Copy)]
struct Word {
    unsigned: u64,
    signed: i64,
}

impl Dfg {
    /// The constant that an instruction or a constant expression equals, where that is known.
    ///
    /// On scalar integers of at most 64 bits it is known for arithmetic, comparisons, changes of
    /// width and `freeze`, except for a division by zero and a shift past the width. At any width
    /// and length it is known for `add`, `sub`, `mul`, `xor`, `trunc` and `bitcast`, which take
    /// `undef` for zero.
    pub fn fold(&mut self, types: &Types, value: Value) -> Option<Value> {
        self.fold_words(value).or_else(|| self.fold_lanes(types, value))
    }

    /// The common case, which allocates nothing.
    fn fold_words(&mut self, value: Value) -> Option<Value> {
        let ty = self.ty(value);
        let operand = |at: usize| self.as_word(self.operands(value)[at]);
        let bits = match self[value].op {
            Op::Binary(op) => word_binary(op, ty.int_bits()?, operand(0)?, operand(1)?)?,
            Op::ICmp(predicate) => compare(predicate, operand(0)?, operand(1)?).into(),
            Op::Cast(CastOp::Trunc | CastOp::ZExt) | Op::Freeze => operand(0)?.unsigned,
            Op::Cast(CastOp::SExt) => {
                let number = operand(0)?.signed;
                return Some(self.signed_constant(ty, number));
            }
            _ => return None,
        };
        Some(self.bits_constant(ty, bits))
    }

    fn as_word(&self, value: Value) -> Option<Word> {
        let ty = self.ty(value);
        let width = ty.int_bits().filter(|&width| ty.is_int() && width <= u64::BITS)?;
        let unsigned = self.as_unsigned(value)?;
        Some(Word { unsigned, signed: sign_extend(unsigned, width) })
    }

    fn fold_lanes(&mut self, types: &Types, value: Value) -> Option<Value> {
        let ty = self.ty(value);
        let width = ty.scalar_bits()? as usize;
        // A lane may have more bits than its type until it is made a constant.
        let lanes: Vec<BigUint> = match (self[value].op, self.operands(value)) {
            (Op::Cast(CastOp::Trunc), &[operand]) => self.lane_bits(types, operand)?,
            (Op::Cast(CastOp::Bitcast), &[operand]) => {
                let bytes = self.packed_bytes(types, operand)?;
                let lane = |start: usize| {
                    let covering = &bytes[start / 8..(start + width).div_ceil(8)];
                    BigUint::from_bytes_le(covering) >> (start % 8)
                };
                (0..ty.lanes() as usize).map(|index| lane(index * width)).collect()
            }
            (Op::Binary(op), &[left, right]) => {
                let left = self.lane_bits(types, left)?;
                let right = self.lane_bits(types, right)?;
                let pairs = left.into_iter().zip(right);
                pairs
                    .map(|(left, right)| big_binary(op, width, left, right))
                    .collect::<Option<_>>()?
            }
            _ => return None,
        };
        let lanes: Vec<Value> =
            lanes.iter().map(|bits| self.big_constant(ty.scalar(), bits)).collect();
        Some(if ty.is_vector() { self.aggregate(ty, &lanes) } else { lanes[0] })
    }

    /// The bits of each lane of a constant that is only numbers. `undef` counts as zero.
    fn lane_bits(&mut self, types: &Types, constant: Value) -> Option<Vec<BigUint>> {
        let ty = self.ty(constant);
        let bits = |index| {
            let lane = if ty.is_vector() {
                self.constant_member(types, constant, index)?
            } else {
                constant
            };
            if self[lane].op == Op::Undef { Some(BigUint::ZERO) } else { self.as_big(lane) }
        };
        (0..ty.lanes().into()).map(bits).collect()
    }

    /// The bytes of a scalar or vector constant that is only numbers, with its lanes packed lowest
    /// first.
    pub fn packed_bytes(&mut self, types: &Types, constant: Value) -> Option<Vec<u8>> {
        let width = self.ty(constant).scalar_bits()? as usize;
        let lanes = self.lane_bits(types, constant)?;
        let mut bytes = vec![0; (lanes.len() * width).div_ceil(8)];
        for (start, lane) in (0usize..).step_by(width).zip(lanes) {
            let shifted = (lane << (start % 8)).to_bytes_le();
            for (byte, bits) in bytes[start / 8..].iter_mut().zip(shifted) {
                *byte |= bits;
            }
        }
        Some(bytes)
    }
}

/// The result, in the low `width` bits.
fn word_binary(op: BinaryOp, width: u32, left: Word, right: Word) -> Option<u64> {
    let shift = Some(right.unsigned).filter(|&count| count < width.into());
    Some(match op {
        BinaryOp::Add => left.unsigned.wrapping_add(right.unsigned),
        BinaryOp::Sub => left.unsigned.wrapping_sub(right.unsigned),
        BinaryOp::Mul => left.unsigned.wrapping_mul(right.unsigned),
        BinaryOp::UDiv => left.unsigned.checked_div(right.unsigned)?,
        BinaryOp::URem => left.unsigned.checked_rem(right.unsigned)?,
        BinaryOp::SDiv => left.signed.checked_div(right.signed)? as u64,
        BinaryOp::SRem => left.signed.checked_rem(right.signed)? as u64,
        BinaryOp::Shl => left.unsigned << shift?,
        BinaryOp::LShr => left.unsigned >> shift?,
        BinaryOp::AShr => (left.signed >> shift?) as u64,
        BinaryOp::And => left.unsigned & right.unsigned,
        BinaryOp::Or => left.unsigned | right.unsigned,
        BinaryOp::Xor => left.unsigned ^ right.unsigned,
        _ => return None,
    })
}

/// The result, in the low `width` bits.
fn big_binary(op: BinaryOp, width: usize, left: BigUint, right: BigUint) -> Option<BigUint> {
    match op {
        BinaryOp::Add => Some(left + right),
        BinaryOp::Sub => Some((BigUint::from(1u8) << width) + left - right),
        BinaryOp::Mul => Some(left * right),
        BinaryOp::Xor => Some(left ^ right),
        _ => None,
    }
}

fn compare(predicate: IntPredicate, left: Word, right: Word) -> bool {
    use IntPredicate::*;
    let ordering = if predicate.is_signed() {
        left.signed.cmp(&right.signed)
    } else {
        left.unsigned.cmp(&right.unsigned)
    };
    match predicate {
        Eq => ordering.is_eq(),
        Ne => ordering.is_ne(),
        Ugt | Sgt => ordering.is_gt(),
        Uge | Sge => ordering.is_ge(),
        Ult | Slt => ordering.is_lt(),
        Ule | Sle => ordering.is_le(),
    }
}
