//! Computes in 32 bits the 64-bit arithmetic whose high bits nobody needs or are plainly known.
//!
//! ```text
//! %id = zext i32 %x to i64             %twice = shl i32 %x, 1
//! %limit = zext i32 %n to i64          %inside = icmp ult i32 %x, %n
//! %twice = shl i64 %id, 1
//! %index = trunc i64 %twice to i32
//! %inside = icmp ult i64 %id, %limit
//! ```
//!
//! One walk finds each integer's range, and from those each instruction's
//! recipe on 32-bit words. A value stays wide if it has no recipe, or if something that
//! stays uses it. Every other is replaced by one of its words, so nothing is computed twice. A
//! division that fits is narrowed in any case, and extended again for the users that stay.

mod counters;
mod ranges;
mod recipes;
mod rewrite;

use spirv_llc_ir::{BinaryOp, Body, CastOp, Dfg, Op, SecondaryMap, Type, Types, Value};

pub use self::ranges::Ranges;
use self::recipes::Recipe;
use crate::limits::Result;

/// The recipe of each instruction that is to be rewritten.
type Recipes = SecondaryMap<Value, Option<Recipe>>;

/// For each narrowed value that is still needed whole, the cast that restores it.
type Extensions = SecondaryMap<Value, Option<CastOp>>;

/// Narrows the `i64`s of a function, and vectors of them.
pub fn run(types: &Types, body: &mut Body) -> Result<()> {
    if !body.insts().any(|inst| is_long(&body.dfg, inst)) {
        return Ok(());
    }
    let ranges = Ranges::new(body);
    let mut recipes = Recipes::new();
    for inst in body.insts() {
        recipes[inst] = recipes::find(&body.dfg, &ranges, &recipes, inst);
    }
    let extensions = keep_needed_values(body, &ranges, &mut recipes);
    rewrite::apply(types, body, &recipes, &extensions)
}

fn is_long(dfg: &Dfg, value: Value) -> bool {
    dfg.ty(value).scalar() == Type::I64
}

/// Takes the recipes from the values whose high words are needed, and then from the instructions
/// that use only such values.
fn keep_needed_values(body: &Body, ranges: &Ranges, recipes: &mut Recipes) -> Extensions {
    use BinaryOp::{SDiv, SRem, UDiv, URem};
    let dfg = &body.dfg;
    let mut extensions = Extensions::new();
    let stays = |&inst: &Value| recipes[inst].is_none() && !matches!(dfg[inst].op, Op::Debug(_));
    let mut pending: Vec<Value> = body.insts().filter(stays).collect();
    while let Some(user) = pending.pop() {
        for &operand in dfg.operands(user) {
            if !is_long(dfg, operand) || recipes[operand].is_none() {
                continue;
            }
            // A wide `freeze` could leave the range that it was given.
            if matches!(dfg[operand].op, Op::Binary(UDiv | SDiv | URem | SRem) | Op::Freeze)
                && let Some((extension, _)) = ranges.extension(dfg, operand)
            {
                extensions[operand] = Some(extension);
            } else {
                recipes[operand] = None;
                pending.push(operand);
            }
        }
    }
    for inst in body.insts().filter(|&inst| !is_long(dfg, inst)) {
        let is_narrowed = |&operand: &Value| is_long(dfg, operand) && recipes[operand].is_some();
        if !dfg.operands(inst).iter().any(is_narrowed) {
            recipes[inst] = None;
        }
    }
    extensions
}
