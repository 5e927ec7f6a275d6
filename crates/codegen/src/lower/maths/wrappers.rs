//! Takes maths out of the intrinsics that wrap it, which `prepare` would give to GLSL.std.450.
//!
//! ```text
//! call double @llvm.experimental.constrained.sin(double %x, metadata ...)    @llvm.sin(double %x)
//! ```

use smallvec::SmallVec;
use spirv_llc_ir::{
    BinaryOp, Body, Builder, Dfg, Edit, Flags, Intrinsic, Op, Type, Value, verify_instruction,
};

use super::Request;
use crate::lower::context::HelperContext;
use crate::lower::prepare;
use crate::support::error::Result;

/// How each family's names start, and how many operands other than metadata it adds at the end.
/// A lane that `llvm.vp` masks off may have any value.
const FAMILIES: [(&str, usize); 2] = [("llvm.experimental.constrained.", 0), ("llvm.vp.", 2)];

pub(super) fn unwrap(cx: HelperContext<'_>, body: &mut Body) -> Result<()> {
    prepare::expand_fp_builtins(cx, body)?;
    let is_wrapper = |dfg: &Dfg, inst| wrapped(cx, dfg, inst).is_some();
    cx.rewrite(body, is_wrapper, |b, call| Ok(plain(cx, b, call).map_or(Edit::Keep, Edit::Replace)))
}

/// The operation, if it is this stage's, and its wrapper's number of added operands.
fn wrapped(cx: HelperContext<'_>, dfg: &Dfg, inst: Value) -> Option<(Op, usize)> {
    let Op::Call(callee) = dfg[inst].op else { return None };
    let name = &cx.function(callee).name;
    let (name, added) =
        FAMILIES.iter().find_map(|&(prefix, added)| Some((name.strip_prefix(prefix)?, added)))?;
    let word = name.split('.').next()?;
    let op = BinaryOp::from_name(word)
        .map(Op::Binary)
        .or_else(|| Intrinsic::from_name(word).map(Op::Intrinsic))?;
    Request::of_op(op).map(|_| (op, added))
}

/// `None` for a malformed call, which `prepare` reports.
fn plain(cx: HelperContext<'_>, b: &mut Builder<'_>, call: Value) -> Option<Value> {
    let (op, added) = wrapped(cx, &b.body.dfg, call)?;
    let node = b.body.dfg[call];
    let args: SmallVec<[Value; 5]> =
        b.operands(call).into_iter().filter(|&arg| b.ty(arg) != Type::METADATA).collect();
    let args = &args[..args.len().checked_sub(added)?];
    let inst = b.body.dfg.push(op, node.ty, Flags::empty(), args);
    verify_instruction(cx.module, &b.body.dfg, inst).ok()?;
    Some(b.flagged(op, node.ty, node.flags & Flags::FAST, args))
}
