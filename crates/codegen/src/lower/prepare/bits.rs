//! Intrinsics that count, reverse and shift bits.

use smallvec::SmallVec;
use spirv_llc_ir::{BinaryOp, FlowBuilder, IntPredicate, Type, Value};
use spirv_llc_mc_desc::{Extension, Opcode, glsl_std, opencl_std};

use super::expander::{Expander, has_native_lanes, lane_bits, with_bits};
use super::integers::{Extreme, Sign};
use crate::support::error::Result;

/// An integer cut into pieces that the target's bit instructions take.
struct Words {
    /// The least significant first.
    words: SmallVec<[Value; 4]>,
    /// The width of each.
    bits: u32,
    /// How many zeros fill the top of the last.
    padding: u32,
}

impl Expander<'_, '_> {
    fn words(&mut self, value: Value) -> Words {
        let ty = self.ty(value);
        // Vulkan has its bit instructions only for 32 bits.
        let bits =
            if self.is_opencl() { lane_bits(ty).next_power_of_two().clamp(8, 64) } else { 32 };
        let word = |start| {
            let shifted = self.shifted(BinaryOp::LShr, value, start);
            self.zext_or_trunc(shifted, with_bits(ty, bits))
        };
        let words = (0..lane_bits(ty)).step_by(bits as usize).map(word).collect();
        Words { words, bits, padding: lane_bits(ty).next_multiple_of(bits) - lane_bits(ty) }
    }

    pub(super) fn count_ones(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let Words { words, .. } = self.words(value);
        let mut total = self.lanewise_core(Opcode::BitCount, &words[..1]);
        for &word in &words[1..] {
            let count = self.lanewise_core(Opcode::BitCount, &[word]);
            total = self.add(total, count);
        }
        self.zext_or_trunc(total, ty)
    }

    pub(super) fn leading_zeros(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let Words { words, bits, padding } = self.words(value);
        let mut count = self.zeros_across(&words, bits, |e, word| {
            if e.is_opencl() {
                return e.lanewise(opencl_std::clz, &[word]);
            }
            let top = e.constant(with_bits(ty, bits), 31);
            let position = e.lanewise(glsl_std::FindUMsb, &[word]);
            e.sub(top, position)
        });
        if padding > 0 {
            count = self.binary_with(BinaryOp::Sub, count, padding.into());
        }
        self.zext_or_trunc(count, ty)
    }

    pub(super) fn trailing_zeros(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let Words { mut words, bits, padding } = self.words(value);
        words.reverse();

        // A one just above the value stops the count at the value's width.
        if padding > 0 {
            words[0] = self.binary_with(BinaryOp::Or, words[0], 1 << (bits - padding));
        }
        let count = self.zeros_across(&words, bits, |e, word| {
            if e.is_opencl() {
                return e.lanewise(opencl_std::ctz, &[word]);
            }
            let all = e.constant(with_bits(ty, bits), 32);
            let position = e.lanewise(glsl_std::FindILsb, &[word]);
            e.extreme(Extreme::Min, Sign::Unsigned, position, all)
        });
        self.zext_or_trunc(count, ty)
    }

    /// The length of the run of zeros that starts in the last of `words` and goes on toward the
    /// first.
    fn zeros_across(
        &mut self,
        words: &[Value],
        bits: u32,
        count: impl Fn(&mut Self, Value) -> Value,
    ) -> Value {
        let mut total = count(self, words[0]);
        for &word in &words[1..] {
            let within = count(self, word);
            let beyond = self.binary_with(BinaryOp::Add, total, bits.into());
            let is_zero = self.icmp_with(IntPredicate::Eq, word, 0);
            total = self.select(is_zero, beyond, within);
        }
        total
    }

    pub(super) fn byte_swap(&mut self, value: Value) -> Result<Value> {
        let ty = self.ty(value);
        // The optimiser makes these of 32-bit shifts, and a call would need `shaderInt16`.
        if self.cx.target.is_vulkan() && ty.scalar() == Type::I16 {
            return Ok(self.swap_groups(value, 8));
        }
        self.call_helper("bswap", &[ty], ty, [value], |e, [value]| {
            Some(e.reverse(value, |e, word| e.swap_groups(word, 8)))
        })
    }

    pub(super) fn bit_reverse(&mut self, value: Value) -> Result<Value> {
        if self.cx.target.is_vulkan() || self.cx.target.allows(Extension::SPV_KHR_bit_instructions)
        {
            return Ok(self.reverse(value, |e, word| e.lanewise_core(Opcode::BitReverse, &[word])));
        }
        let ty = self.ty(value);
        self.call_helper("bitreverse", &[ty], ty, [value], |e, [value]| {
            Some(e.reverse(value, |e, word| e.swap_groups(word, 1)))
        })
    }

    /// Reverses an integer of any width, given a way to reverse one word.
    fn reverse(&mut self, value: Value, reverse_word: impl Fn(&mut Self, Value) -> Value) -> Value {
        let ty = self.ty(value);
        let Words { words, bits, padding } = self.words(value);
        let last = reverse_word(self, words[words.len() - 1]);
        let last = self.shifted(BinaryOp::LShr, last, padding);
        let mut result = self.zext_or_trunc(last, ty);
        for (at, &word) in (1..).zip(words.iter().rev().skip(1)) {
            let reversed = reverse_word(self, word);
            let widened = self.zext_or_trunc(reversed, ty);
            let placed = self.shifted(BinaryOp::Shl, widened, at * bits - padding);
            result = self.or(result, placed);
        }
        result
    }

    /// Swaps a word's halves, then the halves of those, down to groups of `unit` bits.
    fn swap_groups(&mut self, mut word: Value, unit: u32) -> Value {
        let bits = lane_bits(self.ty(word));
        for group in (unit.ilog2()..bits.ilog2()).rev().map(|log| 1u32 << log) {
            // Every other group is ones: 0x00FF00FF… for bytes.
            let low_groups = u64::MAX / ((1 << group) + 1);
            let masked = |e: &mut Self, part| {
                if 2 * group < bits { e.binary_with(BinaryOp::And, part, low_groups) } else { part }
            };
            let low = masked(self, word);
            let raised = self.shifted(BinaryOp::Shl, low, group);
            let lowered = self.shifted(BinaryOp::LShr, word, group);
            let lowered = masked(self, lowered);
            word = self.or(raised, lowered);
        }
        word
    }

    /// Shifts `high:low` in the direction of `shift`, by a count modulo the width, and keeps the
    /// half on that side.
    pub(super) fn funnel_shift(
        &mut self,
        shift: BinaryOp,
        high: Value,
        low: Value,
        count: Value,
    ) -> Value {
        let ty = self.ty(high);
        let bits = lane_bits(ty);
        let is_left = shift == BinaryOp::Shl;
        let (kept, filler, back) =
            if is_left { (high, low, BinaryOp::LShr) } else { (low, high, BinaryOp::Shl) };
        let is_rotate = high == low && self.is_opencl() && has_native_lanes(ty);
        let constant = if bits == 1 { Some(0) } else { self.body.dfg.as_unsigned(count) };
        let (moved, filling) = match constant.map(|count| (count % u64::from(bits)) as u32) {
            Some(0) => return kept,
            Some(count) if is_rotate => {
                let count = self.constant(ty, if is_left { count } else { bits - count }.into());
                return self.lanewise(opencl_std::rotate, &[kept, count]);
            }
            None if is_rotate => {
                let count = if is_left { count } else { self.neg(count) };
                return self.lanewise(opencl_std::rotate, &[kept, count]);
            }
            Some(count) => {
                (self.shifted(shift, kept, count), self.shifted(back, filler, bits - count))
            }
            None => {
                let top = self.constant(ty, (bits - 1).into());
                let count = if bits.is_power_of_two() {
                    self.and(count, top)
                } else {
                    self.binary_with(BinaryOp::URem, count, bits.into())
                };
                // In two steps, since a shift by the whole width is undefined.
                let filler = self.shifted(back, filler, 1);
                let rest = self.sub(top, count);
                (self.binary(shift, kept, count), self.binary(back, filler, rest))
            }
        };
        self.or(moved, filling)
    }

    pub(super) fn carryless_multiply(&mut self, left: Value, right: Value) -> Result<Value> {
        let ty = self.ty(left);
        self.call_helper("clmul", &[ty], ty, [left, right], |e, [left, right]| {
            let zero = e.zero(ty);
            let first_bit = e.constant(ty, 1);
            let first = e.zero(Type::I32);
            let [product, ..] =
                e.repeat([zero, left, first_bit, first], |e, [product, term, bit, done]| {
                    let tested = e.and(right, bit);
                    let is_set = e.icmp(IntPredicate::Ne, tested, zero);
                    let added = e.xor(product, term);
                    let done = e.binary_with(BinaryOp::Add, done, 1);
                    let next = [
                        e.select(is_set, added, product),
                        e.add(term, term),
                        e.add(bit, bit),
                        done,
                    ];
                    (next, e.icmp_with(IntPredicate::Eq, done, lane_bits(ty).into()))
                });
            Some(product)
        })
    }
}
