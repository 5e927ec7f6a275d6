//! The signatures of the intrinsics.

use super::instructions::mask_of;
use super::{Checked, Rules};
use crate::{Intrinsic, Op, Type, Types, Value};

/// A family of types.
#[derive(Clone, Copy)]
enum Class {
    /// An integer or a vector of them; and so on.
    Ints,
    Floats,
    Pointers,
    Int,
    Float,
    Pointer,
    IntVector,
    FloatVector,
    Vector,
    Sized,
}

impl Class {
    fn holds(self, types: &Types, ty: Type) -> bool {
        match self {
            Self::Ints => ty.scalar().is_int(),
            Self::Floats => ty.scalar().is_float(),
            Self::Pointers => ty.scalar().is_pointer(),
            Self::Int => ty.is_int(),
            Self::Float => ty.is_float(),
            Self::Pointer => ty.is_pointer(),
            Self::IntVector => ty.is_vector() && ty.scalar().is_int(),
            Self::FloatVector => ty.is_vector() && ty.scalar().is_float(),
            Self::Vector => ty.is_vector(),
            Self::Sized => types.is_sized(ty),
        }
    }
}

/// What a result or operand must be. `T` is the type that the intrinsic is overloaded on.
#[derive(Clone, Copy)]
enum Slot {
    T,
    /// The type of `T`'s lanes.
    Lane,
    /// `i1` in the shape of `T`.
    Mask,
    Is(Type),
    /// A number known at compile time.
    Immediate(Type),
    Any(Class),
    /// One of the class in the shape of `T`.
    Shaped(Class),
    /// One integer for all of `T`'s lanes, or one for each.
    Exponent,
    /// A vector of any length with `T`'s lanes.
    Lanes,
    Pair(&'static Slot, &'static Slot),
    /// Any further operands, which no stage reads.
    Rest,
}

/// The class of `T`, the result and the operands.
fn signature(intrinsic: Intrinsic) -> (Class, Slot, &'static [Slot]) {
    use {Class::*, Intrinsic::*, Slot::*};
    const VOID: Slot = Is(Type::VOID);
    const BOOL: Slot = Is(Type::I1);
    const TOKEN: Slot = Is(Type::TOKEN);
    const FLAG: Slot = Immediate(Type::I1);
    const NUMBER: Slot = Immediate(Type::I32);
    const LONG_NUMBER: Slot = Immediate(Type::I64);
    match intrinsic {
        BitReverse | Bswap | Ctpop => (Ints, T, &[T]),
        Abs | Ctlz | Cttz => (Ints, T, &[T, FLAG]),
        SMax | SMin | UMax | UMin | Clmul | Expect => (Ints, T, &[T, T]),
        SAddSat | UAddSat | SSubSat | USubSat | SShlSat | UShlSat => (Ints, T, &[T, T]),
        SCmp | UCmp => (Ints, Shaped(Ints), &[T, T]),
        Fshl | Fshr => (Ints, T, &[T, T, T]),
        SAddWithOverflow | UAddWithOverflow | SSubWithOverflow | USubWithOverflow
        | SMulWithOverflow | UMulWithOverflow => (Ints, Pair(&T, &Mask), &[T, T]),
        SMulFix | UMulFix | SMulFixSat | UMulFixSat | SDivFix | UDivFix | SDivFixSat
        | UDivFixSat => (Ints, T, &[T, T, NUMBER]),

        Sqrt | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh => (Floats, T, &[T]),
        Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Fabs | Canonicalize | ArithmeticFence => {
            (Floats, T, &[T])
        }
        Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven => (Floats, T, &[T]),
        Pow | Atan2 | CopySign | MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => {
            (Floats, T, &[T, T])
        }
        Fma | FMulAdd => (Floats, T, &[T, T, T]),
        Powi | Ldexp => (Floats, T, &[T, Exponent]),
        SinCos | SinCosPi | Modf => (Floats, Pair(&T, &T), &[T]),
        Frexp => (Floats, Pair(&T, &Shaped(Ints)), &[T]),
        IsFpClass => (Floats, Mask, &[T, NUMBER]),
        LRound | LLRound | LRint | LLRint | FpToSiSat | FpToUiSat => (Floats, Shaped(Ints), &[T]),
        FpTruncRound => (Floats, Shaped(Floats), &[T, Is(Type::METADATA)]),
        ConvertToFp16 => (Float, Is(Type::I16), &[T]),
        ConvertFromFp16 => (Float, T, &[Is(Type::I16)]),

        ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSMax | ReduceSMin
        | ReduceUMax | ReduceUMin => (IntVector, Lane, &[T]),
        ReduceFAdd | ReduceFMul => (FloatVector, Lane, &[Lane, T]),
        ReduceFMax | ReduceFMin | ReduceFMaximum | ReduceFMinimum => (FloatVector, Lane, &[T]),
        VectorInsert => (Vector, T, &[T, Lanes, LONG_NUMBER]),
        VectorExtract => (Vector, Lanes, &[T, LONG_NUMBER]),
        VectorReverse => (Vector, T, &[T]),
        VectorSplice => (Vector, T, &[T, T, NUMBER]),
        StepVector => (IntVector, T, &[]),
        ActiveLaneMask => (Int, Any(IntVector), &[T, T]),
        Interleave2 => (Vector, Lanes, &[T, T]),
        Deinterleave2 => (Vector, Pair(&Lanes, &Lanes), &[T]),
        MatrixMultiply => (Vector, Lanes, &[T, Lanes, NUMBER, NUMBER, NUMBER]),
        MatrixTranspose => (Vector, T, &[T, NUMBER, NUMBER]),

        LifetimeStart | LifetimeEnd | StackRestore => (Pointer, VOID, &[T]),
        InvariantStart => (Pointer, Any(Pointer), &[LONG_NUMBER, T]),
        InvariantEnd => (Pointer, VOID, &[Any(Pointer), LONG_NUMBER, T]),
        LaunderInvariantGroup | StripInvariantGroup | ThreadLocalAddress => (Pointer, T, &[T]),
        StackSave => (Pointer, T, &[]),
        PtrMask => (Pointers, T, &[T, Shaped(Ints)]),
        Prefetch => (Pointer, VOID, &[T, NUMBER, NUMBER, NUMBER]),
        ObjectSize => (Pointer, Any(Int), &[T, FLAG, Rest]),
        IsConstant => (Sized, BOOL, &[T]),

        Assume => (Sized, VOID, &[BOOL]),
        ExpectWithProbability => (Ints, T, &[T, T, Immediate(Type::DOUBLE)]),
        Annotation => (Ints, T, &[T, Rest]),
        PtrAnnotation => (Pointer, T, &[T, Rest]),
        VarAnnotation => (Pointer, VOID, &[T, Rest]),
        SsaCopy | ByValue => (Sized, T, &[T]),
        VaArg => (Sized, T, &[Any(Pointer)]),
        DoNothing | SideEffect | Trap | DebugTrap => (Sized, VOID, &[]),
        FakeUse | NoAliasScopeDecl | PseudoProbe | UbsanTrap => (Sized, VOID, &[Rest]),
        AllowRuntimeCheck | AllowUbsanCheck => (Sized, BOOL, &[Rest]),
        ReadCycleCounter | ReadSteadyCounter => (Sized, Is(Type::I64), &[]),

        ConvergenceEntry | ConvergenceAnchor => (Sized, TOKEN, &[]),
        ConvergenceLoop => (Sized, TOKEN, &[TOKEN]),
        ConvergenceUse => (Sized, VOID, &[TOKEN]),
    }
}

/// The types that LLVM spells in the name of an intrinsic that has this result and these operands.
pub(crate) fn overloaded_types(
    types: &Types,
    intrinsic: Intrinsic,
    result: Type,
    operands: &[Type],
) -> Vec<Type> {
    use Intrinsic::*;
    // Our signatures leave these freer than LLVM's do, or do not look at all their operands.
    match (intrinsic, operands) {
        (Interleave2, _) => return vec![result],
        (Deinterleave2 | InvariantStart | InvariantEnd, &[.., last]) => return vec![last],
        (Annotation | PtrAnnotation | VarAnnotation, &[value, text, ..]) => {
            return vec![value, text];
        }
        _ => {}
    }
    let (_, result_slot, operand_slots) = signature(intrinsic);
    let results = match (result_slot, types.as_struct(result).map(|pair| &*pair.fields)) {
        (Slot::Pair(&first, &second), Some(&[one, other])) => vec![(first, one), (second, other)],
        _ => vec![(result_slot, result)],
    };
    let operands = operand_slots.iter().copied().zip(operands.iter().copied());

    // `T` is spelled where it first stands, and so is each type that `T` does not determine.
    let mut has_met_t = false;
    let mut overloads = Vec::new();
    for (slot, ty) in results.into_iter().chain(operands) {
        match slot {
            Slot::T if !has_met_t => {
                has_met_t = true;
                overloads.push(ty);
            }
            Slot::Any(_) | Slot::Shaped(_) | Slot::Exponent | Slot::Lanes => overloads.push(ty),
            _ => {}
        }
    }
    overloads
}

impl Slot {
    /// Whether `ty` may stand here when `T` is `overload`.
    fn takes(&self, types: &Types, overload: Type, ty: Type) -> bool {
        match *self {
            Self::T => ty == overload,
            Self::Lane => ty == overload.scalar(),
            Self::Mask => ty == mask_of(overload),
            Self::Is(expected) | Self::Immediate(expected) => ty == expected,
            Self::Any(class) => class.holds(types, ty),
            Self::Shaped(class) => class.holds(types, ty) && mask_of(ty) == mask_of(overload),
            Self::Exponent => ty.is_int() || Self::Shaped(Class::Ints).takes(types, overload, ty),
            Self::Lanes => ty.is_vector() && ty.scalar() == overload.scalar(),
            Self::Pair(first, second) => types.as_struct(ty).is_some_and(|pair| {
                let &[one, other] = &*pair.fields else { return false };
                first.takes(types, overload, one) && second.takes(types, overload, other)
            }),
            Self::Rest => types.is_sized(ty) || ty == Type::METADATA,
        }
    }
}

impl Rules<'_> {
    pub(super) fn intrinsic(&self, inst: Value, intrinsic: Intrinsic) -> Checked {
        let dfg = self.dfg;
        let args = self.dfg.operands(inst);
        let (class, result, params) = signature(intrinsic);

        // Most take and give one type.
        let ty = dfg.ty(inst);
        let is_own = |(slot, &arg)| matches!(slot, &Slot::T) && dfg.ty(arg) == ty;
        let is_uniform = matches!(result, Slot::T)
            && args.len() == params.len()
            && params.iter().zip(args).all(is_own);
        if !is_uniform || !class.holds(&self.module.types, ty) {
            self.intrinsic_types(inst, intrinsic)?;
        }
        require!(
            self.sizes_agree(inst, intrinsic),
            "the widths, lengths or constants of llvm.{intrinsic} do not agree"
        );
        Ok(())
    }

    #[inline(never)]
    fn intrinsic_types(&self, inst: Value, intrinsic: Intrinsic) -> Checked {
        let dfg = self.dfg;
        let types = &self.module.types;
        let args = self.dfg.operands(inst);
        let (class, result, params) = signature(intrinsic);
        let is_variadic = matches!(params.last(), Some(Slot::Rest));
        let fixed = params.len() - usize::from(is_variadic);
        require!(
            args.len() == fixed || is_variadic && args.len() > fixed,
            "llvm.{intrinsic} takes {fixed} arguments"
        );

        let first_overloaded =
            params.iter().position(|slot| matches!(slot, Slot::T)).map(|at| args[at]);
        let overload = first_overloaded
            .or(matches!(result, Slot::T).then_some(inst))
            .map(|value| dfg.ty(value));
        let unsuited = overload.filter(|&ty| !class.holds(types, ty));
        require!(
            unsuited.is_none(),
            "llvm.{intrinsic} cannot take {}",
            types.display(overload.unwrap_or(Type::VOID))
        );
        let overload = overload.unwrap_or(Type::VOID);
        for (at, &arg) in args.iter().enumerate() {
            let number = at + 1;
            let slot = &params[at.min(fixed)];
            require!(
                slot.takes(types, overload, dfg.ty(arg)),
                "argument {number} of llvm.{intrinsic} has the wrong type"
            );
            let is_known = !matches!(slot, Slot::Immediate(_))
                || matches!(dfg[arg].op, Op::Int(_) | Op::Float(_));
            require!(is_known, "argument {number} of llvm.{intrinsic} must be a constant");
        }
        require!(
            result.takes(types, overload, dfg.ty(inst)),
            "the result of llvm.{intrinsic} has the wrong type"
        );
        Ok(())
    }

    /// The rules that a signature cannot state.
    fn sizes_agree(&self, inst: Value, intrinsic: Intrinsic) -> bool {
        use Intrinsic::*;
        let dfg = self.dfg;
        let types = &self.module.types;
        let args = self.dfg.operands(inst);
        let result = dfg.ty(inst);
        let result_lanes = u64::from(result.lanes());
        let result_bits = u64::from(result.scalar_bits().unwrap_or(0));
        let lanes = |at: usize| u64::from(dfg.ty(args[at]).lanes());
        let number = |at: usize| dfg.as_unsigned(args[at]).unwrap_or(u64::MAX);
        let is_part = |start: u64, part: u64, whole: u64| {
            start.is_multiple_of(part) && start.saturating_add(part) <= whole
        };
        match intrinsic {
            Bswap => result_bits.is_multiple_of(16),
            SCmp | UCmp => result_bits >= 2,
            SMulFix | SMulFixSat | SDivFix | SDivFixSat => number(2) < result_bits,
            UMulFix | UMulFixSat | UDivFix | UDivFixSat => number(2) <= result_bits,
            IsFpClass => number(1) < 1 << 10,
            FpTruncRound => result.scalar_bits() < dfg.ty(args[0]).scalar_bits(),
            VectorInsert => is_part(number(2), lanes(1), result_lanes),
            VectorExtract => is_part(number(1), result_lanes, lanes(0)),
            VectorSplice => {
                (-(result_lanes as i64)..result_lanes as i64).contains(&(number(2) as i32).into())
            }
            ActiveLaneMask => result_bits == 1,
            Interleave2 => result_lanes == 2 * lanes(0),
            Deinterleave2 => (0..2).all(|at| {
                types.member(result, at).is_some_and(|half| 2 * u64::from(half.lanes()) == lanes(0))
            }),
            MatrixMultiply => {
                let rows = number(2);
                let inner = number(3);
                let columns = number(4);
                result_bits > 0
                    && [lanes(0), lanes(1), result_lanes]
                        == [rows * inner, inner * columns, rows * columns]
            }
            MatrixTranspose => result_lanes == number(1) * number(2),
            _ => true,
        }
    }
}
