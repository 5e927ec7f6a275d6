//! Follows the recipes. A narrowed value leaves the function, and a table gives its word.

use smallvec::SmallVec;
use spirv_llc_ir::{
    BinaryOp, Body, Builder, CastOp, Dfg, Edit, Flags, IntPredicate, Op, SecondaryMap, Type, Types,
    Value,
};

use super::recipes::{Outcome, Recipe, Word};
use super::{Extensions, Recipes, is_long};
use crate::limits::{self, LimitExceeded, Result};

/// The word that stands for each value that has been narrowed.
#[derive(Default)]
struct Words(SecondaryMap<Value, Option<(Word, Value)>>);

pub(super) fn apply(
    types: &Types,
    body: &mut Body,
    recipes: &Recipes,
    extensions: &Extensions,
) -> Result<()> {
    let mut words = Words::default();
    let mut phis = Vec::new();
    let is_lost = |dfg: &Dfg, value: Value| {
        is_long(dfg, value) && recipes[value].is_some() && extensions[value].is_none()
    };
    let has_work = |dfg: &Dfg, inst: Value| match dfg[inst].op {
        Op::Debug(_) => dfg.operands(inst).iter().any(|&value| is_lost(dfg, value)),
        _ => recipes[inst].is_some(),
    };
    limits::rewrite::<LimitExceeded>(types, body, has_work, |b, inst| {
        let ty = b.ty(inst);
        Ok(match recipes[inst] {
            Some(Recipe::Plain(Op::Phi(_), _)) => {
                let phi = b.phi(word_type(ty), &[]);
                words.0[inst] = Some((Word::Low, phi));
                phis.push((inst, phi));
                Edit::Remove
            }
            Some(recipe) if let Some(extension) = extensions[inst] => {
                let word = words.follow(b, recipe, inst);
                Edit::Replace(b.cast(extension, word, ty))
            }
            Some(recipe) if is_long(&b.body.dfg, inst) => {
                words.0[inst] = Some((recipe.word(), words.follow(b, recipe, inst)));
                Edit::Remove
            }
            Some(recipe) => words.rewrite_user(b, recipe, inst),
            // A debug record loses a value that is no longer whole.
            None => {
                b.body.dfg.set_operands(inst, &[]);
                Edit::Keep
            }
        })
    })?;

    // Only a phi may use a value that the walk reaches after it.
    for (old, new) in phis {
        let mut incoming: SmallVec<[_; 2]> = body.dfg.incoming(old).collect();
        for (value, from) in &mut incoming {
            *value = body.build_at_end(types, *from, |b| words.of(b, *value, Word::Low));
        }
        body.dfg.set_incoming(new, &incoming);
    }
    Ok(())
}

fn word_type(ty: Type) -> Type {
    if ty.scalar() == Type::I64 { ty.with_scalar(Type::I32) } else { ty }
}

impl Words {
    /// One word of a 64-bit value, and any other value itself.
    fn of(&self, b: &mut Builder<'_>, value: Value, word: Word) -> Value {
        let dfg = &mut b.body.dfg;
        let ty = word_type(dfg.ty(value));
        let start = if word == Word::High { u32::BITS } else { 0 };
        match (self.0[value], dfg[value].op) {
            (Some((known, held)), _) if known == word => dfg.resolve(held),
            // No recipe asks for a high word unless the low one is zero.
            (Some(_), _) => dfg.zero(ty),
            _ if !is_long(dfg, value) => value,
            _ if let Some(number) = dfg.as_unsigned(value) => b.constant(ty, number >> start),
            (_, Op::Undef) => dfg.undef(ty),
            _ if word == Word::High => {
                let lowered = b.binary_with(BinaryOp::LShr, value, start.into());
                b.cast(CastOp::Trunc, lowered, ty)
            }
            (_, Op::Cast(CastOp::ZExt | CastOp::SExt)) if dfg.ty(dfg.operands(value)[0]) == ty => {
                dfg.resolve(dfg.operands(value)[0])
            }
            _ => {
                let low = dfg.push(Op::Cast(CastOp::Trunc), ty, Flags::empty(), &[value]);
                let is_constant = dfg[value].op.is_constant();
                is_constant.then(|| dfg.fold(b.types, low)).flatten().unwrap_or_else(|| {
                    b.place(low);
                    low
                })
            }
        }
    }

    fn of_operands(&self, b: &mut Builder<'_>, inst: Value, word: Word) -> SmallVec<[Value; 8]> {
        b.operands(inst).into_iter().map(|operand| self.of(b, operand, word)).collect()
    }

    /// Builds what a recipe gives. The words can wrap where the whole could not, so no flag stays.
    fn follow(&self, b: &mut Builder<'_>, recipe: Recipe, inst: Value) -> Value {
        let ty = word_type(b.ty(inst));
        let [first] = b.args(inst);
        match recipe {
            Recipe::Plain(op, word) => {
                let operands = self.of_operands(b, inst, word);
                b.inst(op, ty, &operands)
            }
            Recipe::Extension(cast) => b.cast(cast, first, ty),
            Recipe::Shift { op, count, from, .. } => {
                let word = self.of(b, first, from);
                if count == 0 { word } else { b.binary_with(op, word, count.into()) }
            }
            Recipe::Scale => {
                let [_, factor] = b.args(inst);
                let low = self.of(b, first, Word::Low);
                let high = self.of(b, factor, Word::High);
                b.mul(low, high)
            }
            Recipe::Mixed { op, signed_operand, if_negative } => {
                let operands = self.of_operands(b, inst, Word::Low);
                let unsigned = b.inst(op, ty, &operands);
                let is_negative = b.icmp_with(IntPredicate::Slt, operands[signed_operand], 0);
                let outcome = match if_negative {
                    Outcome::Constant(number) => b.constant(ty, number),
                    Outcome::OtherOperand => operands[1 - signed_operand],
                };
                b.select(is_negative, outcome, unsigned)
            }
            Recipe::Carrying { op, sum_operand, addend, if_carried } => {
                let operands = self.of_operands(b, inst, Word::Low);
                let unsigned = b.inst(op, ty, &operands);
                let addend = b.body.dfg.resolve(addend);
                let addend = self.of(b, addend, Word::Low);
                let (test, join) = match if_carried {
                    true => (IntPredicate::Ult, BinaryOp::Or),
                    false => (IntPredicate::Uge, BinaryOp::And),
                };
                let by_carry = b.icmp(test, operands[sum_operand], addend);
                b.binary(join, unsigned, by_carry)
            }
        }
    }

    /// Rewrites an instruction whose own type stays. One that is changed in place keeps its
    /// metadata.
    fn rewrite_user(&self, b: &mut Builder<'_>, recipe: Recipe, inst: Value) -> Edit {
        let Recipe::Plain(op, word) = recipe else {
            return Edit::Replace(self.follow(b, recipe, inst));
        };
        let operands = self.of_operands(b, inst, word);
        if op == Op::Cast(CastOp::Trunc) {
            return Edit::Replace(b.cast(CastOp::Trunc, operands[0], b.ty(inst)));
        }
        b.body.dfg[inst].op = op;
        b.body.dfg.set_operands(inst, &operands);
        Edit::Keep
    }
}
