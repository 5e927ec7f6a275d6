//! LLVM's target-independent intrinsics. Any other `llvm.*` function stays a call to its
//! declaration.

keywords! {
    /// An intrinsic, by its name between `llvm.` and the type suffixes. Its operands are the call's
    /// arguments.
    pub enum Intrinsic {
        Abs = "abs", SMax = "smax", SMin = "smin", UMax = "umax", UMin = "umin", SCmp = "scmp", UCmp = "ucmp",
        BitReverse = "bitreverse", Bswap = "bswap", Ctpop = "ctpop", Ctlz = "ctlz", Cttz = "cttz",
        Fshl = "fshl", Fshr = "fshr", Clmul = "clmul",

        SAddWithOverflow = "sadd.with.overflow", UAddWithOverflow = "uadd.with.overflow",
        SSubWithOverflow = "ssub.with.overflow", USubWithOverflow = "usub.with.overflow",
        SMulWithOverflow = "smul.with.overflow", UMulWithOverflow = "umul.with.overflow",
        SAddSat = "sadd.sat", UAddSat = "uadd.sat", SSubSat = "ssub.sat", USubSat = "usub.sat",
        SShlSat = "sshl.sat", UShlSat = "ushl.sat",
        SMulFix = "smul.fix", UMulFix = "umul.fix", SMulFixSat = "smul.fix.sat", UMulFixSat = "umul.fix.sat",
        SDivFix = "sdiv.fix", UDivFix = "udiv.fix", SDivFixSat = "sdiv.fix.sat", UDivFixSat = "udiv.fix.sat",

        Sqrt = "sqrt", Powi = "powi", Pow = "pow",
        Sin = "sin", Cos = "cos", Tan = "tan", Asin = "asin", Acos = "acos", Atan = "atan", Atan2 = "atan2",
        Sinh = "sinh", Cosh = "cosh", Tanh = "tanh", SinCos = "sincos", SinCosPi = "sincospi",
        Exp = "exp", Exp2 = "exp2", Exp10 = "exp10", Log = "log", Log2 = "log2", Log10 = "log10",
        Ldexp = "ldexp", Frexp = "frexp", Modf = "modf", Fma = "fma", FMulAdd = "fmuladd",
        Fabs = "fabs", CopySign = "copysign", Canonicalize = "canonicalize", IsFpClass = "is.fpclass",
        MinNum = "minnum", MaxNum = "maxnum", Minimum = "minimum", Maximum = "maximum",
        MinimumNum = "minimumnum", MaximumNum = "maximumnum",
        Floor = "floor", Ceil = "ceil", Trunc = "trunc", Rint = "rint", NearbyInt = "nearbyint",
        Round = "round", RoundEven = "roundeven",
        LRound = "lround", LLRound = "llround", LRint = "lrint", LLRint = "llrint",
        FpToSiSat = "fptosi.sat", FpToUiSat = "fptoui.sat", FpTruncRound = "fptrunc.round",
        ConvertToFp16 = "convert.to.fp16", ConvertFromFp16 = "convert.from.fp16",
        ArithmeticFence = "arithmetic.fence",

        ReduceAdd = "vector.reduce.add", ReduceMul = "vector.reduce.mul",
        ReduceAnd = "vector.reduce.and", ReduceOr = "vector.reduce.or", ReduceXor = "vector.reduce.xor",
        ReduceSMax = "vector.reduce.smax", ReduceSMin = "vector.reduce.smin",
        ReduceUMax = "vector.reduce.umax", ReduceUMin = "vector.reduce.umin",
        ReduceFAdd = "vector.reduce.fadd", ReduceFMul = "vector.reduce.fmul",
        ReduceFMax = "vector.reduce.fmax", ReduceFMin = "vector.reduce.fmin",
        ReduceFMaximum = "vector.reduce.fmaximum", ReduceFMinimum = "vector.reduce.fminimum",
        VectorInsert = "vector.insert", VectorExtract = "vector.extract", VectorReverse = "vector.reverse",
        VectorSplice = "vector.splice", StepVector = "stepvector", ActiveLaneMask = "get.active.lane.mask",
        Interleave2 = "vector.interleave2", Deinterleave2 = "vector.deinterleave2",
        MatrixMultiply = "matrix.multiply", MatrixTranspose = "matrix.transpose",

        /// Its one operand is the pointer, in every version.
        LifetimeStart = "lifetime.start",
        /// Its one operand is the pointer, in every version.
        LifetimeEnd = "lifetime.end",
        InvariantStart = "invariant.start", InvariantEnd = "invariant.end",
        LaunderInvariantGroup = "launder.invariant.group", StripInvariantGroup = "strip.invariant.group",
        StackSave = "stacksave", StackRestore = "stackrestore", PtrMask = "ptrmask", Prefetch = "prefetch",
        ObjectSize = "objectsize", IsConstant = "is.constant", ThreadLocalAddress = "threadlocal.address",

        Assume = "assume", Expect = "expect", ExpectWithProbability = "expect.with.probability",
        Annotation = "annotation", PtrAnnotation = "ptr.annotation", VarAnnotation = "var.annotation",
        DoNothing = "donothing", SideEffect = "sideeffect", FakeUse = "fake.use", SsaCopy = "ssa.copy",
        NoAliasScopeDecl = "experimental.noalias.scope.decl", PseudoProbe = "pseudoprobe",
        AllowRuntimeCheck = "allow.runtime.check", AllowUbsanCheck = "allow.ubsan.check",
        Trap = "trap", DebugTrap = "debugtrap", UbsanTrap = "ubsantrap",
        ReadCycleCounter = "readcyclecounter", ReadSteadyCounter = "readsteadycounter",

        /// Ours: the instruction `va_arg`. Its operand is the address of the list.
        VaArg = "va_arg",
        /// Ours: gives its operand, which a variadic call passes with `byval`.
        ByValue = "byval",

        ConvergenceEntry = "experimental.convergence.entry", ConvergenceAnchor = "experimental.convergence.anchor",
        /// Its operand is the token of its `convergencectrl` bundle.
        ConvergenceLoop = "experimental.convergence.loop",
        /// Ours: stands before any other call with a `convergencectrl` bundle, and takes the
        /// bundle's token.
        ConvergenceUse = "convergencectrl",
    }
}

impl Intrinsic {
    /// The intrinsic that a function's full name, such as `llvm.smul.fix.sat.i32`, declares.
    pub fn of_function(name: &str) -> Option<Self> {
        // No name has more parts, which keeps the search short for any input.
        const MAX_PARTS: usize = 4;
        let name = name.strip_prefix("llvm.")?;
        let ends = name.match_indices('.').map(|(at, _)| at).chain([name.len()]);
        ends.take(MAX_PARTS).filter_map(|end| Self::from_name(&name[..end])).last()
    }
}

#[cfg(test)]
mod tests {
    use super::Intrinsic;

    #[test]
    fn the_longest_name_wins() {
        assert_eq!(Intrinsic::of_function("llvm.smul.fix.sat.i32"), Some(Intrinsic::SMulFixSat));
        assert_eq!(Intrinsic::of_function("llvm.smul.fix.i32"), Some(Intrinsic::SMulFix));
        assert_eq!(Intrinsic::of_function("llvm.absolute"), None);
        for &intrinsic in Intrinsic::ALL {
            assert_eq!(Intrinsic::of_function(&format!("llvm.{intrinsic}")), Some(intrinsic));
        }
    }
}
