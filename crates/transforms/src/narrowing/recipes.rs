//! How each instruction on 64 bits can be done with 32-bit words of its operands.

use spirv_llc_ir::{BinaryOp, CastOp, Dfg, IntPredicate, Intrinsic, Op, Value};

use super::ranges::{Range, Ranges};
use super::{Recipes, is_long};

/// One half of a 64-bit value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Word {
    Low,
    /// Stands only for a value whose low word is zero.
    High,
}

/// Gives the result of an instruction, or one word of it if it has 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Recipe {
    /// This operation on that word of each 64-bit operand.
    Plain(Op, Word),
    /// The source of an extension, extended only to 32 bits.
    Extension(CastOp),
    /// A shift of a word of the first operand by a constant.
    Shift { op: BinaryOp, count: u32, from: Word, to: Word },
    /// The high word of a product: the low word of the first factor by the high word of the second.
    Scale,
    /// An unsigned operation on the low words, unless one operand is negative. That one is extended
    /// with its sign, and the other with zeros.
    Mixed { op: Op, signed_operand: usize, if_negative: Outcome },
    /// An unsigned comparison of the low words, unless one operand has carried out of its own. That
    /// one is the sum of `addend` and another unsigned word.
    Carrying { op: Op, sum_operand: usize, addend: Value, if_carried: bool },
}

/// What a [`Recipe::Mixed`] gives for a negative operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Constant(u64),
    OtherOperand,
}

impl Recipe {
    /// The word that it gives of a 64-bit result.
    pub(super) fn word(self) -> Word {
        match self {
            Self::Plain(_, word) | Self::Shift { to: word, .. } => word,
            Self::Scale => Word::High,
            Self::Extension(_) | Self::Mixed { .. } | Self::Carrying { .. } => Word::Low,
        }
    }
}

/// Which extension of their low words gives some operands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    Unsigned,
    Signed,
    /// Of two operands, the one at this index is signed and the other unsigned.
    Mixed(usize),
}

/// What is known of one instruction's operands.
struct Operands<'a> {
    dfg: &'a Dfg,
    ranges: &'a Ranges,
    recipes: &'a Recipes,
    values: &'a [Value],
}

/// The recipe of an instruction, given those of the instructions before it.
pub(super) fn find(dfg: &Dfg, ranges: &Ranges, recipes: &Recipes, inst: Value) -> Option<Recipe> {
    let operands = Operands { dfg, ranges, recipes, values: dfg.operands(inst) };
    let op = dfg[inst].op;
    let plain = Recipe::Plain(op, Word::Low);
    let fits_word = |value| dfg.ty(value).int_bits().is_some_and(|bits| bits <= u32::BITS);
    match op {
        // No vector is so long that a lane's number needs its high word.
        Op::ExtractElement | Op::InsertElement => Some(plain),
        _ if !is_long(dfg, inst) && !is_long(dfg, *operands.values.first()?) => None,
        Op::Phi(_) | Op::Select | Op::Shuffle(_) | Op::Freeze => Some(plain),
        Op::Cast(cast @ (CastOp::ZExt | CastOp::SExt)) => {
            fits_word(operands.values[0]).then_some(Recipe::Extension(cast))
        }
        Op::Cast(CastOp::Trunc) => fits_word(inst).then_some(plain),
        Op::Cast(cast @ (CastOp::UiToFp | CastOp::SiToFp)) => match operands.fit()? {
            Fit::Unsigned => Some(Recipe::Plain(Op::Cast(CastOp::UiToFp), Word::Low)),
            _ => (cast == CastOp::SiToFp).then_some(plain),
        },
        Op::Switch(_) => matches!(operands.fit()?, Fit::Unsigned | Fit::Signed).then_some(plain),
        Op::Binary(op) => operands.binary(op),
        Op::ICmp(predicate) => operands.comparison(predicate),
        Op::Intrinsic(intrinsic) => operands.extreme(intrinsic),
        _ => None,
    }
}

impl Operands<'_> {
    fn range(&self, at: usize) -> Range {
        self.ranges.of(self.dfg, self.values[at])
    }

    fn fit(&self) -> Option<Fit> {
        let all_within = |word| (0..self.values.len()).all(|at| self.range(at).is_within(word));
        if all_within(Range::UNSIGNED_WORD) {
            return Some(Fit::Unsigned);
        }
        if all_within(Range::SIGNED_WORD) {
            return Some(Fit::Signed);
        }
        let is_signed_one = |&at: &usize| {
            self.values.len() == 2
                && self.range(at).is_within(Range::SIGNED_WORD)
                && self.range(1 - at).is_within(Range::UNSIGNED_WORD)
        };
        (0..2).find(is_signed_one).map(Fit::Mixed)
    }

    /// If one of two operands is an unsigned word and the other a sum of two such, as in the test of
    /// a loop over `size_t`: the sum's index, and one of its addends.
    fn sum_of_words(&self) -> Option<(usize, Value)> {
        let is_word = |value| self.ranges.of(self.dfg, value).is_within(Range::UNSIGNED_WORD);
        (0..2).find_map(|at| {
            let sum = self.values[at];
            let (Op::Binary(BinaryOp::Add), &[left, right]) =
                (self.dfg[sum].op, self.dfg.operands(sum))
            else {
                return None;
            };
            [left, right, self.values[1 - at]].into_iter().all(is_word).then_some((at, right))
        })
    }

    fn has_zero_low_word(&self, at: usize) -> bool {
        let value = self.values[at];
        self.dfg.as_unsigned(value).is_some_and(|number| number as u32 == 0)
            || self.recipes[value].is_some_and(|recipe| recipe.word() == Word::High)
    }

    fn are_high_words(&self) -> bool {
        self.has_zero_low_word(0) && self.has_zero_low_word(1)
    }

    fn binary(&self, op: BinaryOp) -> Option<Recipe> {
        use BinaryOp::*;
        let on_low_words = |op| Some(Recipe::Plain(Op::Binary(op), Word::Low));
        match op {
            Add | Sub | And | Or | Xor if self.are_high_words() => {
                Some(Recipe::Plain(Op::Binary(op), Word::High))
            }
            Mul if self.has_zero_low_word(1) => Some(Recipe::Scale),
            Add | Sub | Mul | And | Or | Xor => on_low_words(op),
            Shl | LShr | AShr => self.shift(op),
            _ => match (op, self.fit()?) {
                (UDiv | SDiv, Fit::Unsigned) => on_low_words(UDiv),
                (URem | SRem, Fit::Unsigned) => on_low_words(URem),
                (SDiv | SRem, Fit::Signed) => {
                    let overflows =
                        self.range(0).contains(i32::MIN.into()) && self.range(1).contains(-1);
                    on_low_words(op).filter(|_| !overflows)
                }
                // A negative divisor is greater than any dividend.
                (UDiv | URem, Fit::Mixed(1) | Fit::Signed) if self.range(0).is_natural() => {
                    let if_negative =
                        if op == UDiv { Outcome::Constant(0) } else { Outcome::OtherOperand };
                    Some(Recipe::Mixed { op: Op::Binary(op), signed_operand: 1, if_negative })
                }
                _ => None,
            },
        }
    }

    fn shift(&self, op: BinaryOp) -> Option<Recipe> {
        use BinaryOp::*;
        let shift = |op, count, from, to| Some(Recipe::Shift { op, count, from, to });
        let constant = self.dfg.as_unsigned(self.values[1]).and_then(|it| u32::try_from(it).ok());
        match (op, constant) {
            (Shl, Some(count @ 32..64)) => return shift(Shl, count - 32, Word::Low, Word::High),
            (_, Some(count @ ..64)) if self.has_zero_low_word(0) => {
                return match (op, count) {
                    (Shl, _) => shift(Shl, count, Word::High, Word::High),
                    (_, 32..) => shift(op, count - 32, Word::High, Word::Low),
                    (_, 1..) => shift(Shl, 32 - count, Word::High, Word::Low),
                    _ => None,
                };
            }
            _ => {}
        }
        let op = match op {
            _ if !self.range(1).is_within(Range::new(0, 31)) => return None,
            Shl => Shl,
            _ if self.range(0).is_within(Range::UNSIGNED_WORD) => LShr,
            AShr if self.range(0).is_within(Range::SIGNED_WORD) => AShr,
            _ => return None,
        };
        Some(Recipe::Plain(Op::Binary(op), Word::Low))
    }

    fn comparison(&self, predicate: IntPredicate) -> Option<Recipe> {
        use IntPredicate::*;
        if self.are_high_words() {
            return Some(Recipe::Plain(Op::ICmp(predicate), Word::High));
        }
        let unsigned = Op::ICmp(match predicate {
            Sgt => Ugt,
            Sge => Uge,
            Slt => Ult,
            Sle => Ule,
            unsigned => unsigned,
        });
        let Some(fit) = self.fit() else {
            let (sum_operand, addend) = self.sum_of_words()?;
            let if_carried = holds_of_unequal(predicate, sum_operand == 1);
            return Some(Recipe::Carrying { op: unsigned, sum_operand, addend, if_carried });
        };
        Some(match fit {
            Fit::Unsigned => Recipe::Plain(unsigned, Word::Low),
            // Extending signs keeps the unsigned order too.
            Fit::Signed => Recipe::Plain(Op::ICmp(predicate), Word::Low),
            Fit::Mixed(signed_operand) => {
                let is_left_less = (signed_operand == 0) == predicate.is_signed();
                let holds = holds_of_unequal(predicate, is_left_less);
                let if_negative = Outcome::Constant(holds.into());
                Recipe::Mixed { op: unsigned, signed_operand, if_negative }
            }
        })
    }

    fn extreme(&self, intrinsic: Intrinsic) -> Option<Recipe> {
        use Intrinsic::*;
        let unsigned = Op::Intrinsic(match intrinsic {
            SMin | UMin => UMin,
            SMax | UMax => UMax,
            _ => return None,
        });
        match self.fit()? {
            Fit::Unsigned => Some(Recipe::Plain(unsigned, Word::Low)),
            Fit::Signed => Some(Recipe::Plain(Op::Intrinsic(intrinsic), Word::Low)),
            Fit::Mixed(signed_operand) => {
                matches!(intrinsic, UMin | SMax).then_some(Recipe::Mixed {
                    op: unsigned,
                    signed_operand,
                    if_negative: Outcome::OtherOperand,
                })
            }
        }
    }
}

/// The result of comparing two numbers that differ, given which is the lesser in its order.
fn holds_of_unequal(predicate: IntPredicate, is_left_less: bool) -> bool {
    use IntPredicate::*;
    match predicate {
        Eq => false,
        Ne => true,
        Ult | Ule | Slt | Sle => is_left_less,
        Ugt | Uge | Sgt | Sge => !is_left_less,
    }
}
