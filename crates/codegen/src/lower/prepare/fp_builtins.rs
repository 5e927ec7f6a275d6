//! DPC++'s `llvm.fpbuiltin.*`: arithmetic and maths functions whose calls say how accurate they
//! must be.
//!
//! The readers turn a call's `"fpbuiltin-max-error"` into `!fpmath`. `SPV_INTEL_fp_max_error`
//! passes that on to the consumer. Without it, an operation that the environment lets be less
//! accurate is computed in a wider type.

use smallvec::SmallVec;
use spirv_llc_ir::{AttachmentKind, BinaryOp, CastOp, Edit, FloatKind, Op, Type, Value};
use spirv_llc_mc_desc::{Decoration, ExtInst, opencl_std as cl};

use super::calls::{first_part, malformed};
use super::expander::Expander;
use super::float_format::Format;
use super::integers::Sign;
use crate::support::error::{Fault, Result};
use crate::target::decorations::{Argument, is_available};

/// The error of a correctly rounded result, in ULPs.
const ROUNDED: f32 = 0.5;
/// The error of a division of `float`s in OpenCL, and of any division in Vulkan.
const DIVISION: f32 = 2.5;

/// Each function, with its number of float arguments and the error that OpenCL's full profile
/// allows it in `float`. That of `double` is the same, except in `sqrt`, and that of `half` is no
/// greater.
const FUNCTIONS: [(ExtInst, usize, f32); 27] = [
    (cl::acos, 1, 4.0),
    (cl::acosh, 1, 4.0),
    (cl::asin, 1, 4.0),
    (cl::asinh, 1, 4.0),
    (cl::atan, 1, 5.0),
    (cl::atan2, 2, 6.0),
    (cl::atanh, 1, 5.0),
    (cl::cos, 1, 4.0),
    (cl::cosh, 1, 4.0),
    (cl::erf, 1, 16.0),
    (cl::erfc, 1, 16.0),
    (cl::exp, 1, 3.0),
    (cl::exp10, 1, 3.0),
    (cl::exp2, 1, 3.0),
    (cl::expm1, 1, 3.0),
    (cl::hypot, 2, 4.0),
    (cl::log, 1, 3.0),
    (cl::log10, 1, 3.0),
    (cl::log1p, 1, 2.0),
    (cl::log2, 1, 3.0),
    (cl::pow, 2, 16.0),
    (cl::rsqrt, 1, 2.0),
    (cl::sin, 1, 4.0),
    (cl::sinh, 1, 4.0),
    (cl::sqrt, 1, 3.0),
    (cl::tan, 1, 5.0),
    (cl::tanh, 1, 5.0),
];

/// What an intrinsic of the family computes.
#[derive(Clone, Copy)]
pub(super) enum FpBuiltin {
    Arithmetic(BinaryOp),
    Function {
        inst: ExtInst,
        arity: usize,
        ulps: f32,
    },
    /// Its second argument is an integer.
    Ldexp,
    /// It stores a sine and a cosine through its last two arguments.
    SinCos,
}

impl FpBuiltin {
    /// The meaning of a function's full name.
    pub(super) fn named(name: &str) -> Option<Self> {
        match first_part(name.strip_prefix("llvm.fpbuiltin.")?) {
            "ldexp" => Some(Self::Ldexp),
            "sincos" => Some(Self::SinCos),
            name => BinaryOp::from_name(name)
                .filter(|op| op.is_float())
                .map(Self::Arithmetic)
                .or_else(|| Self::function(name)),
        }
    }

    fn function(name: &str) -> Option<Self> {
        let &(inst, arity, ulps) = FUNCTIONS.iter().find(|(inst, ..)| inst.name() == name)?;
        Some(Self::Function { inst, arity, ulps })
    }

    /// Whether IEEE 754 defines it, so that a wider result rounds to the nearest narrow one.
    fn is_basic(self) -> bool {
        !matches!(self, Self::Function { inst, .. } if inst != cl::sqrt)
    }
}

impl Expander<'_, '_> {
    pub(super) fn fp_builtin(&mut self, builtin: FpBuiltin, call: Value) -> Result<Edit> {
        let result = self.ty(call);
        let mut args = self.operands(call);
        let ty = args.first().map(|&first| self.ty(first)).ok_or_else(malformed)?;
        if ty.float_kind().ok_or_else(malformed)? > FloatKind::Double {
            return Err(Fault::unsupported(format!(
                "SPIR-V has no arithmetic on {}",
                self.types.display(ty)
            )));
        }
        if !self.cx.target.has_opencl_source() && !matches!(builtin, FpBuiltin::Arithmetic(_)) {
            return Err(Fault::unsupported(
                "only a kernel has the maths functions of `llvm.fpbuiltin`",
            ));
        }
        let are_floats = |count| {
            result == ty && args.len() == count && args.iter().all(|&arg| self.ty(arg) == ty)
        };
        let is_exponent =
            |arg: Type| arg.int_bits().is_some() && (!arg.is_vector() || arg.lanes() == ty.lanes());
        match (builtin, &args[..]) {
            (FpBuiltin::Arithmetic(_), _) if are_floats(2) => {}
            (FpBuiltin::Function { arity, .. }, _) if are_floats(arity) => {}
            (FpBuiltin::Ldexp, &[_, exponent])
                if result == ty && is_exponent(self.ty(exponent)) =>
            {
                let exponent =
                    self.saturate(Sign::Signed, exponent, self.ty(exponent).with_scalar(Type::I32));
                args[1] = self.splat(exponent, ty);
            }
            (FpBuiltin::SinCos, &[angle, sine, cosine])
                if result == Type::VOID
                    && self.ty(sine).is_pointer()
                    && self.ty(cosine).is_pointer() =>
            {
                for (name, pointer) in [("sin", sine), ("cos", cosine)] {
                    let value = self.accurately(
                        FpBuiltin::function(name).ok_or_else(malformed)?,
                        call,
                        &[angle],
                    )?;
                    let align = self.types.align(ty.scalar());
                    self.store(value, pointer, align);
                }
                return Ok(Edit::Remove);
            }
            _ => return Err(malformed()),
        }
        self.accurately(builtin, call, &args).map(Edit::Replace)
    }

    /// The result, within the error that `call` allows.
    fn accurately(&mut self, builtin: FpBuiltin, call: Value, args: &[Value]) -> Result<Value> {
        let ty = self.ty(args[0]);
        // No result is better than the nearest float.
        let allowed = self.max_error(call).map_or(f32::INFINITY, |ulps| ulps.max(ROUNDED));
        let can_ask =
            self.is_opencl() && is_available(Decoration::FPMaxErrorDecorationINTEL, self.cx.target);
        if ty.scalar() != Type::BFLOAT && (can_ask || self.promised_error(builtin, ty) <= allowed) {
            let result = self.compute(builtin, args)?;
            if !matches!(self.body.dfg[result].op, Op::Cast(_)) {
                self.body.copy_attachments(call, result);
            }
            return Ok(result);
        }
        let wide =
            ty.with_scalar(if ty.scalar() == Type::FLOAT { Type::DOUBLE } else { Type::FLOAT });
        if ty.scalar() == Type::DOUBLE || self.error_through(builtin, ty, wide) > f64::from(allowed)
        {
            let fault = Fault::unsupported(format!(
                "the target does not promise a result within {allowed} ULP"
            ));
            return Err(fault.help(
                "--spirv-ext=+SPV_INTEL_fp_max_error passes a kernel's request on to the device",
            ));
        }
        let widen = |&arg: &Value| {
            if self.ty(arg) == ty { self.cast(CastOp::FpExt, arg, wide) } else { arg }
        };
        let args: SmallVec<[Value; 2]> = args.iter().map(widen).collect();
        let result = self.compute(builtin, &args)?;
        Ok(self.cast(CastOp::FpTrunc, result, ty))
    }

    fn compute(&mut self, builtin: FpBuiltin, args: &[Value]) -> Result<Value> {
        match builtin {
            FpBuiltin::Arithmetic(op) => self.checked(Op::Binary(op), self.ty(args[0]), args),
            FpBuiltin::Function { inst, .. } => Ok(self.lanewise(inst, args)),
            FpBuiltin::Ldexp => Ok(self.lanewise(cl::ldexp, args)),
            FpBuiltin::SinCos => Err(malformed()),
        }
    }

    fn max_error(&self, call: Value) -> Option<f32> {
        let metadata = &self.cx.module.metadata;
        let accuracy = self.body.attachment(call, AttachmentKind::FpMath)?;
        if let Argument::Float(ulps) = Argument::of(metadata, metadata.element(accuracy, 0)) {
            Some(ulps)
        } else {
            None
        }
    }

    /// The greatest error that the environment allows the operation in `ty`.
    fn promised_error(&self, builtin: FpBuiltin, ty: Type) -> f32 {
        let is_kernel = self.cx.target.has_opencl_source();
        let is_double = is_kernel && ty.scalar() == Type::DOUBLE;
        match builtin {
            // The stage `maths` rounds these correctly unless `!fpmath` allows more.
            _ if is_kernel && !self.is_opencl() && builtin.is_basic() => ROUNDED,
            FpBuiltin::Arithmetic(BinaryOp::FDiv) if !is_double => DIVISION,
            FpBuiltin::Function { inst, ulps, .. } if !(is_double && inst == cl::sqrt) => ulps,
            _ => ROUNDED,
        }
    }

    /// The greatest error of computing in `wide` and rounding to `ty`.
    fn error_through(&self, builtin: FpBuiltin, ty: Type, wide: Type) -> f64 {
        let promised = self.promised_error(builtin, wide);
        if builtin.is_basic() && promised == ROUNDED {
            return ROUNDED.into();
        }
        // A shader's `double` need be no more precise than its `float`.
        let precise = if self.cx.target.has_opencl_source() { wide } else { Type::FLOAT };
        let extra_bits = Format::of(precise).fraction_bits - Format::of(ty).fraction_bits;
        f64::from(ROUNDED) + f64::from(promised) / f64::from(1u32 << extra_bits)
    }
}
