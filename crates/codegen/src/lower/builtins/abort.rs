//! `__spirv_AbortKHR`: the extension's instruction, or else a trap, which ends the invocation
//! without the message.
//!
//! ```text
//! call void @__spirv_AbortKHR(i32 %message)    call void @llvm.trap()
//! br label %next                               unreachable
//! ```

use spirv_llc_ir::{
    Body, Builder, Dfg, Edit, FunctionData, Intrinsic, Module, Op, ParamFlags, Type, Value,
};
use spirv_llc_mc_desc::{Extension, Opcode};
use spirv_llc_transforms::block_order::order_blocks;

use super::declaration::plain_name;
use crate::lower::context::Context;
use crate::support::error::{Fault, Result};
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

const NAME: &str = "__spirv_AbortKHR";

pub(crate) fn is_abort(function: &FunctionData) -> bool {
    !function.is_defined && function.name.contains(NAME) && plain_name(&function.name) == NAME
}

pub(crate) fn declares_abort(module: &Module) -> bool {
    module.functions.values().any(is_abort)
}

/// Comes before the other builtins, since the callers of a function that traps must change too.
pub(crate) fn lower_aborts(cx: Context<'_>, body: &mut Body) -> Result<()> {
    let callee = |dfg: &Dfg, inst: Value| match dfg[inst].op {
        Op::Call(callee) => Some(cx.function(callee)).filter(|callee| is_abort(callee)),
        _ => None,
    };
    // A shader's message would need an explicit layout, which the IR does not give.
    let is_native = cx.target.is_opencl() && cx.target.allows(Extension::SPV_KHR_abort);
    cx.rewrite(
        body,
        |dfg, inst| callee(dfg, inst).is_some(),
        |b, inst| {
            let (Some(abort), &[argument], Type::VOID) =
                (callee(&b.body.dfg, inst), &*b.operands(inst), b.ty(inst))
            else {
                return Err(Fault::unsupported(format!(
                    "the builtin `{NAME}` takes one message and has no result"
                )));
            };
            if is_native {
                let message = message(b, abort, argument);
                if b.types.holds_target_type(b.ty(message)) {
                    return Err(Fault::unsupported(format!(
                        "the message of `{NAME}` cannot hold an image, an event or another handle"
                    )));
                }
                let message_type = b.spirv_leaf(SpirvOp::TypeId(b.ty(message)));
                b.spirv(Opcode::AbortKHR, Type::VOID, &[message_type, message]);
            } else {
                b.inst(Op::Intrinsic(Intrinsic::Trap), Type::VOID, &[]);
            }
            b.inst(Op::Unreachable, Type::VOID, &[]);
            b.start_dead_block();
            Ok(Edit::Remove)
        },
    )?;
    order_blocks(body);
    Ok(())
}

/// The message itself, where a front end passes a struct in memory.
fn message(b: &mut Builder<'_>, abort: &FunctionData, argument: Value) -> Value {
    let attributes = abort.attributes.param(0);
    let given = b.ty(argument);
    match attributes.pointee.filter(|_| attributes.flags.contains(ParamFlags::BY_VAL)) {
        // A message is bytes, and SPIR-V's booleans have none.
        _ if given.scalar() == Type::I1 => b.zext_or_trunc(argument, given.with_scalar(Type::I8)),
        _ if !given.is_pointer() => argument,
        Some(ty) => b.load(ty, argument, attributes.align.unwrap_or(b.types.align(ty))),
        None => b.view(argument, Type::I8),
    }
}
