//! Gives every body the shape that later stages assume.
//!
//! ```text
//! %p = alloca i32, i32 4                        %g = ptrtoint ptr @g to i64
//! store i64 ptrtoint (ptr @g to i64), ptr %p    %p = alloca [4 x i32]
//!                                               store i64 %g, ptr %p
//! ```
//!
//! Afterwards every block is reachable and follows its dominators, a phi lists each predecessor
//! once, no constant holds an address or an expression, no alias is named, and no cast is between
//! equal types.

mod calls;
mod constant_expressions;
mod debug_operands;
mod escapes;
mod loop_allocas;
mod releases;
mod wide_joins;

use std::cell::Cell;

use spirv_llc_ir::{Body, CastOp, Dfg, Edit, Op, OpKinds, Value};
use spirv_llc_transforms::block_order::order_blocks;

pub(crate) use self::escapes::Captures;
pub(crate) use self::loop_allocas::carried_alloca;
use crate::lower::context::Context;
use crate::support::error::Result;

pub(crate) fn run(cx: Context<'_>, body: &mut Body, captures: &Captures<'_>) -> Result<()> {
    let allocas = reshape(cx, body)?;
    let in_entry = body.blocks[body.entry()]
        .iter()
        .filter(|&&inst| matches!(body.dfg[inst].op, Op::Alloca(..)));

    // Only an `alloca` outside the entry block can be in a loop.
    if allocas > 0 && allocas > in_entry.count() {
        loop_allocas::mark_carried(cx, body, captures)
    } else {
        Ok(())
    }
}

/// All of the stage but the search for `alloca`s that loops carry. Returns how many `alloca`s there
/// are.
pub(crate) fn reshape(cx: Context<'_>, body: &mut Body) -> Result<usize> {
    debug_operands::drop_unusable_operands(body);
    constant_expressions::place(cx, body);
    order_blocks(body);
    wide_joins::split(cx.types, body);
    if !body.dfg.may_have(OpKinds::BITCAST | OpKinds::INDIRECT_CALL | OpKinds::ALLOCA) {
        body.dfg.resolve_aliases();
        return Ok(0);
    }
    let allocas = Cell::new(0);
    cx.rewrite(
        body,
        |dfg, inst| is_irregular(dfg, inst, &allocas),
        |b, inst| {
            let first = b.body.dfg.operands(inst)[0];
            match (b.body.dfg[inst].op, b.body.dfg[first].op) {
                // `is_irregular` picks only the casts that change nothing.
                (Op::Cast(_), _) => return Ok(Edit::Replace(first)),
                (Op::CallIndirect(signature), _) => {
                    return Ok(calls::make_direct(cx, b, inst, signature));
                }
                // A constant count goes into the type.
                (Op::Alloca(element, align), Op::Int(count)) => {
                    b.body.dfg.set_operands(inst, &[]);
                    b.body.dfg[inst].op = Op::Alloca(
                        if count > 1 { cx.types.array(element, count) } else { element },
                        align,
                    );
                }
                _ => {}
            }
            Ok(Edit::Keep)
        },
    )?;
    Ok(allocas.get())
}

/// Also counts the `allocas`, to save a scan.
fn is_irregular(dfg: &Dfg, inst: Value, allocas: &Cell<usize>) -> bool {
    let node = &dfg[inst];
    match node.op {
        Op::Cast(CastOp::Bitcast) => dfg.ty(dfg.operands(inst)[0]) == node.ty,
        Op::CallIndirect(_) => true,
        Op::Alloca(..) => {
            allocas.set(allocas.get() + 1);
            !dfg.operands(inst).is_empty()
        }
        _ => false,
    }
}
