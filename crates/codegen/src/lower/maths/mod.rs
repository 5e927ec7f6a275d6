//! Gives a kernel on Vulkan the maths of OpenCL. Vulkan's own is far less precise, lacks special
//! values, and has almost no functions of `double`. So each lane goes to a routine of our library:
//!
//! ```text
//! %s = sin float %x                   %s = call float @spirv_llc.sin_f32(float %x)
//! %n = native_sin float %x            %n = call afn float @llvm.sin(float %x)
//! %q = fdiv double %a, %b             %q = call double @spirv_llc.rounded_quotient_f64(%a, %b)
//! ```
//!
//! What Vulkan computes well enough is left as one of LLVM's intrinsics, for `prepare`.

mod division;
mod functions;
mod geometry;
mod library;
mod table;
mod wrappers;

use spirv_llc_ir::{
    AttachmentKind, BinaryOp, Body, Builder, Dfg, Edit, Flags, FloatKind, Intrinsic, Op, Type,
    Value,
};
use spirv_llc_mc_desc::{ExtInst, opencl_std as cl};
use spirv_llc_transforms::dead_code::remove_unused;

use crate::lower::context::HelperContext;
use crate::support::error::Result;
use crate::target::decorations::Argument;
use crate::target::spirv_op::SpirvOp;

/// What an instruction asks for.
#[derive(Clone, Copy)]
enum Request {
    /// An instruction of `OpenCL.std`, or what means the same.
    Function(ExtInst),
    /// An intrinsic that has no such twin, or takes other operands.
    Intrinsic(Intrinsic),
    Division,
}

impl Request {
    fn of_op(op: Op) -> Option<Self> {
        match op {
            Op::Binary(BinaryOp::FDiv) => Some(Self::Division),
            Op::Binary(BinaryOp::FRem) => Some(Self::Function(cl::fmod)),
            Op::Intrinsic(
                intrinsic @ (Intrinsic::Powi
                | Intrinsic::Ldexp
                | Intrinsic::Frexp
                | Intrinsic::SinCos
                | Intrinsic::SinCosPi),
            ) => Some(Self::Intrinsic(intrinsic)),
            Op::Intrinsic(intrinsic) => table::twin_of(intrinsic).map(Self::Function),
            Op::Target(op) => match SpirvOp::decode(op) {
                SpirvOp::Extended(inst) if table::is_maths(inst) => Some(Self::Function(inst)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Floats wider than `double` are left to the runtime library.
    fn of(dfg: &Dfg, inst: Value) -> Option<Self> {
        let request = Self::of_op(dfg[inst].op)?;
        let kind = dfg.ty(dfg.operands(inst)[0]).float_kind();
        kind.is_none_or(|kind| kind <= FloatKind::Double).then_some(request)
    }
}

/// A builder just before the instruction that is being replaced.
struct Maths<'m, 'b> {
    cx: HelperContext<'m>,
    b: &'m mut Builder<'b>,
    /// The fast-math flags of that instruction.
    flags: Flags,
    /// What its `!fpmath` allows, in ULPs. Without that, a quotient or a root is rounded correctly.
    allowed_error: f32,
}

pub(crate) fn run(cx: HelperContext<'_>, body: &mut Body) -> Result<()> {
    wrappers::unwrap(cx, body)?;
    let mut took_pointer = false;
    let is_wanted = |dfg: &Dfg, inst| Request::of(dfg, inst).is_some();
    cx.rewrite(body, is_wanted, |b, inst| {
        let request = Request::of(&b.body.dfg, inst).expect("only such instructions are visited");
        let node = b.body.dfg[inst];
        let args = b.operands(inst);
        took_pointer |= args.iter().any(|&arg| b.ty(arg).is_pointer());
        let allowed_error = allowed_error(cx, b.body, inst).unwrap_or(0.0);
        let mut maths = Maths { cx, b, flags: node.flags & Flags::FAST, allowed_error };
        Ok(Edit::Replace(match request {
            Request::Function(function) => maths.function(function, node.ty, &args)?,
            Request::Intrinsic(intrinsic) => maths.intrinsic(intrinsic, node.ty, &args)?,
            Request::Division => maths.divide(args[0], args[1])?,
        }))
    })?;
    if took_pointer {
        remove_unused(body, |dfg, inst| matches!(SpirvOp::of(dfg, inst), Some(SpirvOp::View(_))));
    }
    Ok(())
}

fn allowed_error(cx: HelperContext<'_>, body: &Body, inst: Value) -> Option<f32> {
    let metadata = &cx.module.metadata;
    let accuracy = body.attachment(inst, AttachmentKind::FpMath)?;
    match Argument::of(metadata, metadata.element(accuracy, 0)) {
        Argument::Float(ulps) => Some(ulps),
        _ => None,
    }
}

impl Maths<'_, '_> {
    /// An operation with the type of its first operand, and the flags of the instruction.
    fn relaxed(&mut self, op: Op, args: &[Value]) -> Value {
        self.b.flagged(op, self.b.ty(args[0]), self.flags, args)
    }

    /// Whether the device's own instruction may stand for a function of this type.
    fn may_approximate(&self, ty: Type) -> bool {
        self.flags.contains(Flags::AFN) && ty.scalar() != Type::DOUBLE
    }

    /// A constant that is a normal `float`, or zero, in a type that holds it exactly.
    fn number(&mut self, ty: Type, number: f32) -> Value {
        if ty.scalar() == Type::DOUBLE {
            return self.b.constant(ty, f64::from(number).to_bits());
        }
        let single = self.b.constant(ty.with_scalar(Type::FLOAT), number.to_bits().into());
        self.b.fpext_or_trunc(single, ty)
    }
}
