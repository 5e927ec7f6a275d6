//! Sends each intrinsic to its expansion, and deals with those that are only hints.

use spirv_llc_ir::{BinaryOp, Edit, Flags, FloatKind, Intrinsic, Op, Type, Value};
use spirv_llc_mc_desc::{Extension, Opcode, Scope};

use super::expander::{Expander, has_native_lanes};
use super::integers::{Arithmetic, Extreme, Sign};
use crate::support::error::{Fault, Result};
use crate::target::decorations::{Site, annotation_decorations};
use crate::target::spirv_op::SpirvBuilder;

impl Expander<'_, '_> {
    /// Expands an intrinsic that has a result or not.
    pub(super) fn any_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        ty: Type,
        args: &[Value],
    ) -> Result<Edit> {
        use Intrinsic::*;
        match intrinsic {
            // The structurizer reads these.
            ConvergenceEntry | ConvergenceAnchor | ConvergenceLoop | ConvergenceUse
                if self.cx.target.is_vulkan() =>
            {
                return Ok(Edit::Keep);
            }
            ConvergenceEntry | ConvergenceAnchor | ConvergenceLoop | ConvergenceUse => {}
            Assume if self.takes_expectations() => {
                _ = self.spirv(Opcode::AssumeTrueKHR, Type::VOID, &args[..1])
            }
            VarAnnotation => self.annotate(args),
            StackRestore => self.restore_stack(args[0]),
            _ if ty == Type::VOID => {}
            _ => return self.value_of(intrinsic, ty, args).map(Edit::Replace),
        }
        Ok(Edit::Remove)
    }

    /// Expands an intrinsic that has a result.
    pub(super) fn value_of(
        &mut self,
        intrinsic: Intrinsic,
        ty: Type,
        args: &[Value],
    ) -> Result<Value> {
        use Arithmetic::{Add, Mul, Sub};
        use Intrinsic::*;
        use Sign::{Signed, Unsigned};
        self.refuse_wide_floats(intrinsic, ty, args)?;
        Ok(match intrinsic {
            Abs => self.abs(args[0]),
            SMax => self.extreme(Extreme::Max, Signed, args[0], args[1]),
            SMin => self.extreme(Extreme::Min, Signed, args[0], args[1]),
            UMax => self.extreme(Extreme::Max, Unsigned, args[0], args[1]),
            UMin => self.extreme(Extreme::Min, Unsigned, args[0], args[1]),
            SCmp => self.three_way(Signed, ty, args[0], args[1]),
            UCmp => self.three_way(Unsigned, ty, args[0], args[1]),

            BitReverse => self.bit_reverse(args[0])?,
            Bswap => self.byte_swap(args[0])?,
            Ctpop => self.count_ones(args[0]),
            Ctlz => self.leading_zeros(args[0]),
            Cttz => self.trailing_zeros(args[0]),
            Fshl => self.funnel_shift(BinaryOp::Shl, args[0], args[1], args[2]),
            Fshr => self.funnel_shift(BinaryOp::LShr, args[0], args[1], args[2]),
            Clmul => self.carryless_multiply(args[0], args[1])?,

            SAddWithOverflow => self.with_overflow(Add, Signed, ty, args)?,
            UAddWithOverflow => self.with_overflow(Add, Unsigned, ty, args)?,
            SSubWithOverflow => self.with_overflow(Sub, Signed, ty, args)?,
            USubWithOverflow => self.with_overflow(Sub, Unsigned, ty, args)?,
            SMulWithOverflow => self.with_overflow(Mul, Signed, ty, args)?,
            UMulWithOverflow => self.with_overflow(Mul, Unsigned, ty, args)?,
            SAddSat => self.saturating_add(Signed, args[0], args[1]),
            UAddSat => self.saturating_add(Unsigned, args[0], args[1]),
            SSubSat => self.saturating_sub(Signed, args[0], args[1]),
            USubSat => self.saturating_sub(Unsigned, args[0], args[1]),
            SShlSat => self.saturating_shl(Signed, args[0], args[1]),
            UShlSat => self.saturating_shl(Unsigned, args[0], args[1]),
            SMulFix | UMulFix | SMulFixSat | UMulFixSat | SDivFix | UDivFix | SDivFixSat
            | UDivFixSat => self.fixed_point(intrinsic, args)?,

            Sqrt | Pow | Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh
            | Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Powi | Ldexp | SinCos | SinCosPi => {
                self.elementary(intrinsic, ty, args)?
            }
            Fma => self.fma([args[0], args[1], args[2]])?,
            FMulAdd => self.multiply_add(args),
            Fabs => self.fabs(args[0]),
            CopySign => self.copy_sign(args[0], args[1]),
            Canonicalize => self.canonicalize(args[0]),
            IsFpClass => self.is_in_class(args[0], args[1]),
            Frexp => self.frexp(ty, args[0]),
            Modf => self.modf(ty, args[0]),
            MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => {
                self.float_extreme(intrinsic, args[0], args[1])
            }
            Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven => {
                self.round(intrinsic, args[0])
            }
            LRound | LLRound => self.round_to_int(Round, ty, args[0]),
            LRint | LLRint => self.round_to_int(Rint, ty, args[0]),
            FpToSiSat => self.saturating_float_to_int(Signed, ty, args[0]),
            FpToUiSat => self.saturating_float_to_int(Unsigned, ty, args[0]),
            FpTruncRound => self.truncate_rounding(ty, args[0], args[1])?,
            ConvertToFp16 => {
                let half = self.fpext_or_trunc(args[0], Type::HALF);
                self.bitcast(half, ty)
            }
            ConvertFromFp16 => {
                let half = self.bitcast(args[0], Type::HALF);
                self.fpext_or_trunc(half, ty)
            }

            ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSMax | ReduceSMin
            | ReduceUMax | ReduceUMin | ReduceFAdd | ReduceFMul | ReduceFMax | ReduceFMin
            | ReduceFMaximum | ReduceFMinimum => self.reduce(intrinsic, args),
            VectorInsert => self.insert_subvector(args[0], args[1], args[2]),
            VectorExtract => self.extract_subvector(ty, args[0], args[1]),
            VectorReverse => self.shuffle(args[0], args[0], (0..ty.lanes()).rev()),
            VectorSplice => self.splice(args[0], args[1], args[2]),
            StepVector => self.lane_numbers(ty),
            ActiveLaneMask => self.active_lane_mask(ty, args[0], args[1]),
            Interleave2 => self.interleave(args),
            Deinterleave2 => self.deinterleave(ty, args[0], 2),
            MatrixMultiply => self.matrix_multiply(args),
            MatrixTranspose => self.matrix_transpose(args[0], args[1], args[2]),

            StackSave => self.save_stack(ty),
            PtrMask => self.mask_pointer(args[0], args[1]),
            // The size is unknown: as small or as large as can be, whichever is asked for.
            ObjectSize => {
                let size = if self.immediate(args[1]) == 0 { -1 } else { 0 };
                self.signed(ty, size)
            }
            IsConstant => {
                let op = self.body.dfg[args[0]].op;
                self.constant(ty, (op.is_constant() && !matches!(op, Op::Global(_))).into())
            }
            Expect | ExpectWithProbability
                if self.takes_expectations() && (has_native_lanes(ty) || ty == Type::I1) =>
            {
                self.lanewise_core(Opcode::ExpectKHR, &args[..2])
            }
            ArithmeticFence
                if self.cx.target.allows(Extension::SPV_EXT_arithmetic_fence)
                    && has_native_lanes(ty) =>
            {
                self.lanewise_core(Opcode::ArithmeticFenceEXT, args)
            }
            Expect
            | ExpectWithProbability
            | ArithmeticFence
            | Annotation
            | SsaCopy
            | ByValue
            | LaunderInvariantGroup
            | StripInvariantGroup
            | ThreadLocalAddress => args[0],
            PtrAnnotation => {
                self.annotate(args);
                args[0]
            }
            AllowRuntimeCheck | AllowUbsanCheck => self.constant(ty, 1),
            ReadCycleCounter => self.read_clock(ty, Scope::Subgroup),
            ReadSteadyCounter => self.read_clock(ty, Scope::Device),

            VaArg => {
                return Err(Fault::unsupported("`va_arg` needs a variadic function in the module"));
            }
            InvariantStart => self.zero(ty),
            LifetimeStart | LifetimeEnd | InvariantEnd | StackRestore | Prefetch | Assume
            | VarAnnotation | DoNothing | SideEffect | FakeUse | NoAliasScopeDecl | PseudoProbe
            | Trap | DebugTrap | UbsanTrap | ConvergenceEntry | ConvergenceAnchor
            | ConvergenceLoop | ConvergenceUse => {
                return Err(Fault::invalid(format!("`llvm.{intrinsic}` has no result")));
            }
        })
    }

    pub(super) fn refuse_wide_floats(
        &self,
        intrinsic: Intrinsic,
        ty: Type,
        args: &[Value],
    ) -> Result<()> {
        let mut kinds =
            args.iter().map(|&arg| self.ty(arg)).chain([ty]).filter_map(Type::float_kind);
        match kinds.find(|&kind| kind > FloatKind::Double) {
            Some(kind) => Err(Fault::unsupported(format!(
                "SPIR-V has no `{kind}` arithmetic for `llvm.{intrinsic}`"
            ))),
            None => Ok(()),
        }
    }

    fn annotate(&mut self, args: &[Value]) {
        if self.is_opencl() && !self.body.dfg[args[0]].op.is_constant() {
            let cx = self.cx;
            let dfg = &self.body.dfg;
            let site = if dfg.is_fixed_alloca(args[0]) {
                Site::Local
            } else {
                Site::Result(Opcode::CopyObject, dfg.ty(args[0]))
            };
            for (decoration, operands) in
                annotation_decorations(cx.module, dfg, args, site, cx.target)
            {
                self.decorate(args[0], decoration, &operands);
            }
        }
    }

    /// A shader would need a device feature for what is only a hint.
    fn takes_expectations(&self) -> bool {
        self.is_opencl() && self.cx.target.allows(Extension::SPV_KHR_expect_assume)
    }

    /// LLVM defines a counter that the target lacks to read 0.
    fn read_clock(&mut self, ty: Type, scope: Scope) -> Value {
        if !self.cx.target.allows(Extension::SPV_KHR_shader_clock) {
            return self.zero(ty);
        }
        let scope = self.i32(scope.0);
        self.spirv(Opcode::ReadClockKHR, ty, &[scope])
    }

    /// Whether the instruction being expanded has all of these flags.
    pub(super) fn may_assume(&self, flags: Flags) -> bool {
        self.flags.contains(flags)
    }
}
