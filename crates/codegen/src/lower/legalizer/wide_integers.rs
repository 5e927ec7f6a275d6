//! Integers that are wider than a word, as words. Inline code grows about as the width does; the rest is in
//! [`super::wide_helpers`].

use spirv_llc_ir::{BinaryOp, CastOp, IntPredicate, Op, Type, Value};
use spirv_llc_mc_desc::{Opcode, opencl_std};

use super::parts::bit_width;
use super::{Legalizer, Values};
use crate::support::error::Result;
use crate::target::rules::Action;
use crate::target::spirv_op::SpirvBuilder;

/// How many products of words a multiplication may take inline, unless one factor is a single word.
const MAX_INLINE_PRODUCTS: usize = 16;

impl Legalizer<'_, '_> {
    /// How many bits of a wide integer are in its last word.
    pub(super) fn top_bits(&self, ty: Type) -> u32 {
        (bit_width(ty) - 1) % self.rules.word_bits() + 1
    }

    /// The value of `ty` that is in the low bits of `words`.
    pub(super) fn wrap_words(&mut self, ty: Type, mut words: Values) -> Value {
        words.truncate(self.rules.word_count(ty));
        let top = words.len() - 1;
        words[top] = self.mask(words[top], self.top_bits(ty));
        self.compose(ty, &words)
    }

    /// Any integer, extended to whole words.
    fn words(&mut self, value: Value, is_signed: bool) -> Values {
        if self.action(value) != Action::SplitWords {
            return [self.resize(value, self.rules.word, is_signed)].into_iter().collect();
        }
        let mut words = self.parts(value);
        if let (true, Some(top)) = (is_signed, words.last_mut()) {
            *top = self.extend_sign(*top, self.top_bits(self.b.ty(value)));
        }
        words
    }

    /// What follows the last of `words` when they are extended.
    fn fill(&mut self, words: &[Value], is_signed: bool) -> Value {
        if is_signed {
            self.b.binary_with(
                BinaryOp::AShr,
                words[words.len() - 1],
                (self.rules.word_bits() - 1).into(),
            )
        } else {
            self.b.zero(self.rules.word)
        }
    }

    fn is_zero(&self, word: Value) -> bool {
        self.b.body.dfg[word].op == Op::Int(0)
    }

    fn or_words(&mut self, left: Value, right: Value) -> Value {
        match (self.is_zero(left), self.is_zero(right)) {
            (true, _) => right,
            (_, true) => left,
            _ => self.b.or(left, right),
        }
    }

    pub(super) fn wide_cast(&mut self, op: CastOp, value: Value, to: Type) -> Result<Value> {
        let is_signed = op == CastOp::SExt;
        let mut words = match op {
            CastOp::UiToFp | CastOp::SiToFp => {
                return self.wide_to_float(value, to, op == CastOp::SiToFp);
            }
            CastOp::FpToUi | CastOp::FpToSi => return self.float_to_wide(value, to),
            CastOp::PtrToInt => [self.b.cast(op, value, self.rules.word)].into_iter().collect(),
            _ => self.words(value, is_signed),
        };
        if self.rules.action(to) != Action::SplitWords {
            return Ok(self.b.cast(op, words[0], to));
        }
        if words.len() < self.rules.word_count(to) {
            let fill = self.fill(&words, is_signed);
            words.resize(self.rules.word_count(to), fill);
        }
        Ok(if matches!(op, CastOp::Trunc | CastOp::SExt) {
            self.wrap_words(to, words)
        } else {
            self.compose(to, &words)
        })
    }

    pub(super) fn wide_comparison(
        &mut self,
        predicate: IntPredicate,
        left: Value,
        right: Value,
    ) -> Value {
        use IntPredicate::*;
        let [left, right] = [left, right].map(|value| self.words(value, predicate.is_signed()));
        let unsigned = match predicate {
            Sgt => Ugt,
            Sge => Uge,
            Slt => Ult,
            Sle => Ule,
            unsigned => unsigned,
        };
        // The highest word that differs decides.
        let mut result = self.b.icmp(unsigned, left[0], right[0]);
        for index in 1..left.len() {
            let has_sign = index + 1 == left.len();
            let predicate_here = if has_sign { predicate } else { unsigned };
            let here = self.b.icmp(predicate_here, left[index], right[index]);
            result = match predicate {
                Eq => self.b.and(result, here),
                Ne => self.b.or(result, here),
                _ => {
                    let is_tie = self.b.icmp(Eq, left[index], right[index]);
                    self.b.select(is_tie, result, here)
                }
            };
        }
        result
    }

    pub(super) fn wide_binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Result<Value> {
        use BinaryOp::*;
        let ty = self.b.ty(left);
        let lefts = self.words(left, op == AShr);
        let rights = self.parts(right);
        let words = match op {
            Add | Sub => self.add_words(op, &lefts, &rights),
            Shl | LShr | AShr => self.shift_words(op, lefts, rights[0]),
            Mul => match self.multiply_words(&lefts, &rights) {
                Some(product) => product,
                None => return self.long_multiplication(left, right),
            },
            UDiv | URem | SDiv | SRem => return self.long_division(op, left, right),
            _ => {
                let bitwise = |(left, right)| {
                    if op == Or {
                        self.or_words(left, right)
                    } else {
                        self.b.binary(op, left, right)
                    }
                };
                lefts.into_iter().zip(rights).map(bitwise).collect()
            }
        };

        // The bits past the type's width must stay zero, and only these operations cannot set them.
        Ok(if matches!(op, And | Or | Xor | LShr) {
            self.compose(ty, &words)
        } else {
            self.wrap_words(ty, words)
        })
    }

    /// The sum or difference of two words, and its carry or borrow if that is wanted and can be
    /// set.
    fn add_word(
        &mut self,
        op: BinaryOp,
        left: Value,
        right: Value,
        wants_carry: bool,
    ) -> (Value, Option<Value>) {
        if self.is_zero(right) || op == BinaryOp::Add && self.is_zero(left) {
            return (self.or_words(left, right), None);
        }
        let result = self.b.binary(op, left, right);

        // A sum has wrapped if it is below an operand, and a difference if the first operand is
        // below the second.
        let lesser = if op == BinaryOp::Add { result } else { left };
        (result, wants_carry.then(|| self.b.icmp(IntPredicate::Ult, lesser, right)))
    }

    fn add_words(&mut self, op: BinaryOp, lefts: &[Value], rights: &[Value]) -> Values {
        let mut carry = None;
        let add = |index: usize| {
            let wants_carry = index + 1 < lefts.len();

            // Add the words, then the carry. At most one of the two steps carries out.
            let (partial, first) = self.add_word(op, lefts[index], rights[index], wants_carry);
            let (word, second) = carry.map_or((partial, None), |carry| {
                let carry = self.b.cast(CastOp::ZExt, carry, self.rules.word);
                self.add_word(op, partial, carry, wants_carry)
            });
            carry =
                first.into_iter().chain(second).reduce(|first, second| self.b.or(first, second));
            word
        };
        (0..lefts.len()).map(add).collect()
    }

    /// The low words of a product, unless it takes too much code.
    fn multiply_words(&mut self, lefts: &[Value], rights: &[Value]) -> Option<Values> {
        let used = |words: &[Value]| words.iter().filter(|&&word| !self.is_zero(word)).count();
        let (long, short) =
            if used(lefts) < used(rights) { (rights, lefts) } else { (lefts, rights) };
        if used(short) > 1 && used(long) * used(short) > MAX_INLINE_PRODUCTS {
            return None;
        }

        // Each word of the short factor makes two rows to add: the low halves of its products, and
        // one word further up, their high halves.
        let zeros = Values::from_elem(self.b.zero(self.rules.word), long.len());
        let mut product = zeros.clone();
        for (place, &factor) in short.iter().enumerate() {
            if self.is_zero(factor) {
                continue;
            }
            let mut lows = zeros.clone();
            let mut highs = zeros.clone();
            for (at, &word) in (place..long.len()).zip(long) {
                if !self.is_zero(word) {
                    lows[at] = self.b.mul(word, factor);
                    if let Some(high) = highs.get_mut(at + 1) {
                        *high = self.high_product(word, factor);
                    }
                }
            }
            product = self.add_words(BinaryOp::Add, &product, &lows);
            product = self.add_words(BinaryOp::Add, &product, &highs);
        }
        Some(product)
    }

    fn high_product(&mut self, left: Value, right: Value) -> Value {
        if self.cx.target.is_opencl() {
            return self.b.extended(opencl_std::u_mul_hi, self.rules.word, &[left, right]);
        }
        let halves = self.b.spirv(
            Opcode::UMulExtended,
            self.cx.types.structure(&[self.rules.word; 2]),
            &[left, right],
        );
        self.b.extract_member(halves, 1)
    }

    /// Shifts by whole words, then by the bits that remain.
    fn shift_words(&mut self, op: BinaryOp, mut words: Values, count: Value) -> Values {
        let fill = self.fill(&words, op == BinaryOp::AShr);

        // A left shift is a right shift of the words in reverse.
        let is_left = op == BinaryOp::Shl;
        let shift = if is_left {
            Shift { op, towards: BinaryOp::Shl, away: BinaryOp::LShr, fill }
        } else {
            Shift { op, towards: BinaryOp::LShr, away: BinaryOp::Shl, fill }
        };
        if is_left {
            words.reverse();
        }
        match self.b.body.dfg[count].op {
            Op::Int(count) => self.shift_by_constant(shift, &mut words, count),
            _ => self.shift_by_variable(shift, &mut words, count),
        }
        if is_left {
            words.reverse();
        }
        words
    }

    fn shift_by_constant(&mut self, shift: Shift, words: &mut [Value], count: u64) {
        let word_bits = u64::from(self.rules.word_bits());
        let skipped = (count / word_bits).min(words.len() as u64) as usize;
        let bits = count % word_bits;
        for index in 0..words.len() {
            let near = shift.word_at(words, index + skipped);
            let far = shift.word_at(words, index + skipped + 1);
            words[index] = if bits == 0 || near == shift.fill {
                near
            } else {
                let near = self.shift_word(shift.towards, near, bits);
                let far = self.shift_word(shift.away, far, word_bits - bits);
                self.or_words(near, far)
            };
        }
    }

    fn shift_word(&mut self, op: BinaryOp, word: Value, bits: u64) -> Value {
        if self.is_zero(word) { word } else { self.b.binary_with(op, word, bits) }
    }

    fn shift_by_variable(&mut self, shift: Shift, words: &mut [Value], count: Value) {
        let word_bits = u64::from(self.rules.word_bits());
        let length = words.len();

        // Each high bit of the count moves the words by a power of two.
        for skipped in (0..).map(|log| 1usize << log).take_while(|&skipped| skipped < length) {
            let bit = self.b.binary_with(BinaryOp::And, count, skipped as u64 * word_bits);
            let skips = self.b.icmp_with(IntPredicate::Ne, bit, 0);
            for index in 0..length {
                let moved = shift.word_at(words, index + skipped);
                words[index] = self.b.select(skips, moved, words[index]);
            }
        }

        // Its low bits move bits between neighbours. The far word moves in two steps, because a
        // shift by a whole word is undefined.
        let bits = self.b.binary_with(BinaryOp::And, count, word_bits - 1);
        let rest = self.b.binary_with(BinaryOp::Xor, bits, word_bits - 1);
        for index in 0..length - 1 {
            let near = self.b.binary(shift.towards, words[index], bits);
            let far = self.b.binary_with(shift.away, words[index + 1], 1);
            let far = self.b.binary(shift.away, far, rest);
            words[index] = self.b.or(near, far);
        }
        words[length - 1] = self.b.binary(shift.op, words[length - 1], bits);
    }
}

/// A shift of words that are in order from the end which bits move towards.
#[derive(Clone, Copy)]
struct Shift {
    op: BinaryOp,
    /// Moves the bits of the near word, which stay in it.
    towards: BinaryOp,
    /// Brings in those of the far word, which is the next one.
    away: BinaryOp,
    /// What follows the last word.
    fill: Value,
}

impl Shift {
    fn word_at(self, words: &[Value], index: usize) -> Value {
        words.get(index).copied().unwrap_or(self.fill)
    }
}
