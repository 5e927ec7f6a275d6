//! Leaves few kinds of instruction that take a pointer, so that the later steps know them all.
//!
//! ```text
//! call void @llvm.lifetime.start(ptr %p)         %address = ptrtoint ptr %p to i64
//! %q = call ptr @llvm.ptrmask(ptr %p, i64 -8)    %q = getelementptr i8, ptr %p, <the change>
//! ```

use spirv_llc_ir::{Body, CastOp, Dfg, Edit, Intrinsic, Op, Type, Value};

use crate::lower::addressing::copies::{expand_long_move, is_long_move};
use crate::lower::context::Context;
use crate::support::error::Result;
use crate::target::spirv_op::SpirvOp;

pub(super) fn simplify(cx: Context<'_>, body: &mut Body) -> Result<()> {
    let is_wanted = |dfg: &Dfg, inst: Value| match dfg[inst].op {
        Op::Intrinsic(_) => {
            let mut values = dfg.operands(inst).iter().chain([&inst]);
            values.any(|&value| dfg.ty(value).address_space().is_some())
        }
        Op::Target(_) => matches!(SpirvOp::of(dfg, inst), Some(SpirvOp::View(_))),
        _ => is_long_move(dfg, inst),
    };
    cx.rewrite(body, is_wanted, |b, inst| {
        let ty = b.ty(inst);
        let args = b.operands(inst);
        Ok(match b.body.dfg[inst].op {
            // The instruction under a view may give a typed pointer, which must now be a plain one.
            Op::Target(_) => {
                b.body.dfg[args[0]].ty = ty;
                Edit::Replace(args[0])
            }
            // Its direction depends on a comparison, which must be seen like any other.
            Op::MemMove(..) => {
                expand_long_move(b, inst);
                Edit::Remove
            }
            Op::Intrinsic(Intrinsic::PtrMask) => {
                let space = ty.address_space().unwrap_or_default();
                let number = ty.with_scalar(b.types.pointer_int(space));
                let address = b.cast(CastOp::PtrToInt, args[0], number);
                let mask = b.sext_or_trunc(args[1], number);
                let masked = b.and(address, mask);
                let change = b.sub(masked, address);
                Edit::Replace(b.gep(Type::I8, args[0], &[change]))
            }
            // The size is unknown: as small or as large as can be, whichever is asked for.
            Op::Intrinsic(Intrinsic::ObjectSize) => {
                let wants_most = b.body.dfg.as_unsigned(args[1]) == Some(0);
                Edit::Replace(b.signed(ty, -i64::from(wants_most)))
            }
            Op::Intrinsic(
                Intrinsic::InvariantStart | Intrinsic::StackSave | Intrinsic::IsConstant,
            ) => Edit::Replace(b.zero(ty)),
            Op::Intrinsic(intrinsic) if gives_its_argument(intrinsic) => Edit::Replace(args[0]),
            Op::Intrinsic(_) if ty == Type::VOID => Edit::Remove,
            _ => Edit::Keep,
        })
    })
}

fn gives_its_argument(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        LaunderInvariantGroup
            | StripInvariantGroup
            | ThreadLocalAddress
            | Annotation
            | PtrAnnotation
            | SsaCopy
            | ByValue
    )
}
