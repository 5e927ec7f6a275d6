//! Prepare functions: expands the intrinsics and instructions that have no single SPIR-V
//! instruction.
//!
//! ```text
//! %m = call i32 @llvm.umin.i32(i32 %a, i32 %b)    %m = u_min i32 %a, %b
//! %n = call i24 @llvm.umin.i24(i24 %c, i24 %d)    %less = icmp ult i24 %c, %d
//!                                                 %n = select i1 %less, i24 %c, i24 %d
//! ```
//!
//! Each becomes an instruction of the target where its lanes have a type that the target has, and
//! plain IR on its own type otherwise. Types are left to the legalizer, so one expansion serves
//! every width and length.

mod atomic_loops;
mod atomics;
mod bits;
mod calls;
mod control_flow;
mod domains;
mod early_accesses;
mod elements;
mod expander;
mod float_bits;
mod float_format;
mod floats;
mod fma;
mod fp_builtins;
mod freeze;
mod inline_asm;
mod integers;
mod intrinsics;
mod masked;
mod matrices;
mod memory;
mod memory_order;
mod predicated;
mod remainders;
mod stack;
mod unwinding;
mod vectors;

use spirv_llc_ir::{
    BinaryOp, Body, Dfg, Edit, Flags, FlowBuilder, Function, Intrinsic, Op, Type, Value,
};
use spirv_llc_transforms::block_order::order_blocks;

pub(crate) use self::early_accesses::simplify_accesses;
use self::expander::Expander;
pub(crate) use self::float_format::Format;
use self::fp_builtins::FpBuiltin;
pub(crate) use self::integers::Sign;
pub(crate) use self::unwinding::{is_trap, may_trap, propagate_traps};
use crate::lower::context::HelperContext;
use crate::support::error::Result;
use crate::target::opcodes::FunnelShift;

pub(crate) fn run(cx: HelperContext<'_>, function: Function, body: &mut Body) -> Result<()> {
    let lifetimes = stack::Lifetimes::default();
    let mut has_dead_code = false;
    let mut freezes = Vec::new();
    let word = cx.rules().word;
    cx.rewrite(
        body,
        #[inline(always)]
        |dfg, inst| needs_expansion(cx, word, dfg, inst),
        |b, inst| {
            let node = b.body.dfg[inst];
            let args = b.operands(inst);
            let first_new = b.body.dfg.len();
            let mut e = Expander::new(cx, b, node.flags);
            let edit = match node.op {
                Op::Intrinsic(Intrinsic::Trap | Intrinsic::UbsanTrap) => {
                    has_dead_code = true;
                    e.trap(cx.function(function))
                }
                Op::Intrinsic(marker @ (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)) => {
                    lifetimes.mark(&mut e, marker, args[0])
                }
                Op::Intrinsic(intrinsic) => e.any_intrinsic(intrinsic, node.ty, &args)?,
                Op::Call(callee)
                    if let Some(builtin) = FpBuiltin::named(&cx.function(callee).name) =>
                {
                    return e.fp_builtin(builtin, inst);
                }
                Op::Call(callee) => e.call_by_name(&cx.function(callee).name, node.ty, &args)?,
                Op::Binary(op) => {
                    e.remainder(op, args[0], args[1])?.map_or(Edit::Keep, Edit::Replace)
                }
                Op::Freeze => {
                    freezes.push(inst);
                    Edit::Keep
                }
                Op::Load(access) => Edit::Replace(e.atomic_load(access, node.ty, args[0])?),
                Op::Store(access) => e.atomic_store(access, args[0], args[1])?,
                Op::AtomicRmw(op, access) => {
                    Edit::Replace(e.atomic_rmw(op, access, args[0], args[1])?)
                }
                Op::CmpXchg(access, failure) => {
                    Edit::Replace(e.cmpxchg(access, failure, node.ty, &args)?)
                }
                Op::Fence(ordering, scope) => e.fence(ordering, scope),
                Op::MemCopy(..) | Op::MemMove(..) | Op::MemSet(_) => e.memory_intrinsic(inst)?,
                Op::Masked(op, align) => e.masked(op, align, &args),
                Op::Alloca(element, align) => {
                    Edit::Replace(e.variable_alloca(element, align, node.ty, args[0])?)
                }
                Op::InlineAsm(asm) => e.inline_asm(asm, node.ty, &args)?,
                Op::Switch(_) => e.split_switch(inst),
                // `OpSelect` takes no image, sampler or event, but `OpPhi` does.
                Op::Select => e
                    .when(args[0], Some(args[2]), |_| Some(args[1]))
                    .map_or(Edit::Keep, Edit::Replace),
                _ => Edit::Keep,
            };
            if let Edit::Replace(new) = edit
                && node.flags.contains(Flags::ATTACHED)
            {
                e.inherit_attachments(inst, new, first_new);
            }
            Ok(edit)
        },
    )?;
    lifetimes.finish(cx, body)?;
    freeze::fix_values(cx, function, body, &freezes)?;
    if has_dead_code {
        order_blocks(body);
    }
    Ok(())
}

/// Expands only `llvm.fpbuiltin.*`, into arithmetic and instructions of `OpenCL.std`.
pub(crate) fn expand_fp_builtins(cx: HelperContext<'_>, body: &mut Body) -> Result<()> {
    let builtin_of = |dfg: &Dfg, inst: Value| match dfg[inst].op {
        Op::Call(callee) => FpBuiltin::named(&cx.function(callee).name),
        _ => None,
    };
    cx.rewrite(
        body,
        |dfg, inst| builtin_of(dfg, inst).is_some(),
        |b, call| {
            let builtin = builtin_of(&b.body.dfg, call).expect("only such calls are visited");
            let flags = b.body.dfg[call].flags;
            Expander::new(cx, b, flags).fp_builtin(builtin, call)
        },
    )
}

/// Expands only the constrained conversions from integers, into casts whose decorations give their
/// rounding. The caller must take those off again.
pub(crate) fn decorate_constrained_conversions(
    cx: HelperContext<'_>,
    body: &mut Body,
) -> Result<()> {
    let name_of = |dfg: &Dfg, inst: Value| {
        let Op::Call(callee) = dfg[inst].op else { return None };
        let name = &cx.function(callee).name;
        let operation = calls::first_part(name.strip_prefix("llvm.experimental.constrained.")?);
        matches!(operation, "sitofp" | "uitofp").then_some(name)
    };
    cx.rewrite(
        body,
        |dfg, inst| name_of(dfg, inst).is_some(),
        |b, call| {
            let name = name_of(&b.body.dfg, call).expect("only such calls are visited");
            let node = b.body.dfg[call];
            let args = b.operands(call);
            let mut e = Expander::new(cx, b, node.flags);
            e.precedes_addressing = true;
            e.call_by_name(name, node.ty, &args)
        },
    )
}

#[inline(always)]
fn needs_expansion(cx: HelperContext<'_>, word: Type, dfg: &Dfg, inst: Value) -> bool {
    match dfg[inst].op {
        Op::Load(access) | Op::Store(access) => access.ordering.is_some(),
        Op::Intrinsic(_) => !is_left_to_selector(cx, word, dfg, inst),
        Op::AtomicRmw(..) | Op::CmpXchg(..) | Op::Fence(..) | Op::InlineAsm(_) => true,
        Op::MemCopy(..) | Op::MemMove(..) | Op::MemSet(_) | Op::Masked(..) => true,
        Op::Binary(BinaryOp::SRem) => cx.target.is_vulkan(),
        Op::Binary(BinaryOp::FRem) | Op::Freeze => true,
        Op::Call(callee) => cx.function(callee).name.starts_with("llvm."),
        Op::Alloca(..) => !dfg.operands(inst).is_empty(),
        Op::Select => cx.target.is_opencl() && cx.types.holds_target_type(dfg.ty(inst)),
        Op::Switch(targets) => dfg[targets].len() > 1 + control_flow::MAX_SWITCH_CASES,
        _ => false,
    }
}

/// A rotation has an instruction of its own, and Vulkan's later stages see only plain shifts.
#[inline(always)]
fn is_left_to_selector(cx: HelperContext<'_>, word: Type, dfg: &Dfg, inst: Value) -> bool {
    let node = &dfg[inst];
    let is_plain = (node.ty == Type::I32 || node.ty == word) && node.flags.is_empty();
    let is_no_rotation = |shift: FunnelShift| dfg.resolve(shift.kept) != dfg.resolve(shift.filler);
    is_plain && cx.target.is_opencl() && FunnelShift::of(dfg, inst).is_some_and(is_no_rotation)
}
