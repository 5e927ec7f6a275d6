//! Sorts instructions by what they become.

use spirv_llc_ir::{BinaryOp as B, FloatPredicate as F, IntPredicate as I};
use spirv_llc_mc_desc::{Class, Decoration, Opcode};

use crate::Result;
use crate::binary::Inst;
use crate::context::{Context, InstructionSet};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Binary(B),
    CompareInts(I),
    CompareFloats(F),
    /// One of LLVM's casts.
    Conversion,
    /// An intrinsic, or a few instructions.
    Arithmetic,
    Composite,
    /// An access chain.
    Address,
    Memory,
    /// A call that the module itself makes.
    Call,
    Phi,
    ControlFlow,
    /// A line, a scope, or a record of a variable.
    Debug,
    /// A call of a builtin function.
    Builtin,
    Nothing,
}

/// Whether the outline must declare what an instruction calls.
#[inline]
pub(crate) fn becomes_call(cx: &Context, inst: Inst<'_>) -> bool {
    Shape::of(cx, inst) == Shape::Builtin
}

/// The instruction with which a function computes a constant.
pub(crate) fn as_code(constant: Inst<'_>) -> Result<Inst<'_>> {
    use Opcode as O;
    let opcode = match constant.opcode {
        O::SpecConstantOp => return operation_of(constant),
        O::ConstantComposite | O::SpecConstantComposite => O::CompositeConstruct,
        O::ConstantCompositeReplicateEXT | O::SpecConstantCompositeReplicateEXT => {
            O::CompositeConstructReplicateEXT
        }
        opcode => opcode,
    };
    Ok(Inst { opcode, ..constant })
}

/// The instruction that an `OpSpecConstantOp` holds.
fn operation_of(inst: Inst<'_>) -> Result<Inst<'_>> {
    use Shape::*;
    let [opcode] = inst.take()?;
    let opcode = Opcode(opcode as u16);
    match Shape::of_opcode(opcode) {
        Binary(_) | CompareInts(_) | CompareFloats(_) | Conversion | Arithmetic | Composite
        | Address => Ok(Inst { opcode, args: inst.rest(1), ..inst }),
        _ => Err(inst.unsupported(format_args!("cannot compute {opcode}"))),
    }
}

impl Shape {
    #[inline]
    pub(super) fn of(cx: &Context, inst: Inst<'_>) -> Self {
        match Self::of_opcode(inst.opcode) {
            Self::Builtin => match cx.set_of(inst) {
                Some(InstructionSet::DebugInfo | InstructionSet::ShaderDebugInfo) => Self::Debug,
                Some(InstructionSet::Ignored | InstructionSet::AuxData) => Self::Nothing,
                _ => Self::Builtin,
            },
            Self::Conversion if rounds_or_saturates(cx, inst) => Self::Builtin,
            _ if cx.has_matrices && works_on_matrix(cx, inst) => Self::Builtin,
            shape => shape,
        }
    }

    #[inline]
    #[rustfmt::skip]
    fn of_opcode(opcode: Opcode) -> Self {
        use Opcode as O;
        use Shape::*;
        match opcode {
            O::IAdd => Binary(B::Add),
            O::ISub => Binary(B::Sub),
            O::IMul => Binary(B::Mul),
            O::UDiv => Binary(B::UDiv),
            O::SDiv => Binary(B::SDiv),
            O::UMod => Binary(B::URem),
            O::SRem => Binary(B::SRem),
            O::ShiftLeftLogical => Binary(B::Shl),
            O::ShiftRightLogical => Binary(B::LShr),
            O::ShiftRightArithmetic => Binary(B::AShr),
            O::BitwiseAnd | O::LogicalAnd => Binary(B::And),
            O::BitwiseOr | O::LogicalOr => Binary(B::Or),
            O::BitwiseXor => Binary(B::Xor),
            O::FAdd => Binary(B::FAdd),
            O::FSub => Binary(B::FSub),
            O::FMul => Binary(B::FMul),
            O::FDiv => Binary(B::FDiv),
            O::FRem => Binary(B::FRem),

            O::IEqual | O::LogicalEqual | O::PtrEqual => CompareInts(I::Eq),
            O::INotEqual | O::LogicalNotEqual | O::PtrNotEqual => CompareInts(I::Ne),
            O::UGreaterThan => CompareInts(I::Ugt),
            O::UGreaterThanEqual => CompareInts(I::Uge),
            O::ULessThan => CompareInts(I::Ult),
            O::ULessThanEqual => CompareInts(I::Ule),
            O::SGreaterThan => CompareInts(I::Sgt),
            O::SGreaterThanEqual => CompareInts(I::Sge),
            O::SLessThan => CompareInts(I::Slt),
            O::SLessThanEqual => CompareInts(I::Sle),

            O::FOrdEqual => CompareFloats(F::Oeq),
            O::FOrdNotEqual | O::LessOrGreater => CompareFloats(F::One),
            O::FOrdGreaterThan => CompareFloats(F::Ogt),
            O::FOrdGreaterThanEqual => CompareFloats(F::Oge),
            O::FOrdLessThan => CompareFloats(F::Olt),
            O::FOrdLessThanEqual => CompareFloats(F::Ole),
            O::Ordered => CompareFloats(F::Ord),
            O::FUnordEqual => CompareFloats(F::Ueq),
            O::FUnordNotEqual => CompareFloats(F::Une),
            O::FUnordGreaterThan => CompareFloats(F::Ugt),
            O::FUnordGreaterThanEqual => CompareFloats(F::Uge),
            O::FUnordLessThan => CompareFloats(F::Ult),
            O::FUnordLessThanEqual => CompareFloats(F::Ule),
            O::Unordered => CompareFloats(F::Uno),

            O::ConvertFToU | O::ConvertFToS | O::ConvertSToF | O::ConvertUToF | O::UConvert
            | O::SConvert | O::FConvert | O::ConvertPtrToU | O::ConvertUToPtr | O::Bitcast
            | O::PtrCastToGeneric | O::GenericCastToPtr | O::PtrCastToCrossWorkgroupINTEL
            | O::CrossWorkgroupCastToPtrINTEL => Conversion,

            O::SNegate | O::FNegate | O::Not | O::LogicalNot | O::SMod | O::FMod | O::Select
            | O::VectorTimesScalar | O::IAddCarry | O::ISubBorrow | O::BitReverse | O::PtrDiff
            | O::SizeOf | O::ExpectKHR | O::AssumeTrueKHR | O::ArithmeticFenceEXT | O::FreezeKHR
            | O::CopyObject | O::Undef | O::PoisonKHR => Arithmetic,

            O::CompositeConstruct | O::CompositeConstructReplicateEXT | O::CompositeExtract
            | O::CompositeInsert | O::VectorExtractDynamic | O::VectorInsertDynamic
            | O::VectorShuffle => Composite,

            O::AccessChain | O::InBoundsAccessChain | O::PtrAccessChain | O::InBoundsPtrAccessChain
            | O::UntypedAccessChainKHR | O::UntypedInBoundsAccessChainKHR
            | O::UntypedPtrAccessChainKHR | O::UntypedInBoundsPtrAccessChainKHR => Address,

            O::Variable | O::UntypedVariableKHR | O::Load | O::Store | O::CopyMemory
            | O::CopyMemorySized | O::CopyLogical | O::LifetimeStart | O::LifetimeStop
            | O::VariableLengthArrayINTEL | O::UntypedVariableLengthArrayINTEL | O::SaveMemoryINTEL
            | O::RestoreMemoryINTEL | O::MaskedGatherINTEL | O::MaskedScatterINTEL => Memory,

            O::FunctionCall | O::FunctionPointerCallINTEL | O::AsmCallINTEL => Call,
            O::Phi => Phi,
            O::Label | O::Branch | O::BranchConditional | O::Switch | O::Return | O::ReturnValue
            | O::Unreachable | O::LoopMerge | O::LoopControlINTEL => ControlFlow,
            O::Line | O::NoLine => Debug,
            O::Nop | O::SelectionMerge | O::CompositeConstructContinuedINTEL
            | O::UntypedPrefetchKHR => Nothing,
            _ => Builtin,
        }
    }
}

#[inline]
fn rounds_or_saturates(cx: &Context, inst: Inst<'_>) -> bool {
    let changes_it =
        |kind| matches!(kind, Decoration::FPRoundingMode | Decoration::SaturatedConversion);
    cx.index.decorations(inst.result).any(|found| changes_it(found.kind))
}

/// Whether an instruction computes with a cooperative matrix or reaches into one.
fn works_on_matrix(cx: &Context, inst: Inst<'_>) -> bool {
    let is_matrix = |ty: Inst<'_>| ty.opcode == Opcode::TypeCooperativeMatrixKHR;
    let operand = |at: usize| cx.declared_type(inst, *inst.args.get(at)?).ok();
    match inst.opcode {
        Opcode::AccessChain | Opcode::InBoundsAccessChain => {
            inst.args.len() == 2
                && operand(0).and_then(|ty| cx.pointee(ty)).is_some_and(|(ty, _)| is_matrix(ty))
        }
        Opcode::CompositeExtract | Opcode::VectorExtractDynamic | Opcode::VectorInsertDynamic => {
            operand(0).is_some_and(is_matrix)
        }
        Opcode::CopyObject => false,
        opcode => {
            matches!(opcode.class(), Class::Arithmetic | Class::Conversion | Class::Composite)
                && cx.index.definition(inst.result_type).is_some_and(is_matrix)
        }
    }
}
