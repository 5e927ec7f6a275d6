//! The types of the instructions that builtins stand for, from the specifications' prose.

use spirv_llc_ir::{Type, Value};
use spirv_llc_mc_desc::{Capability, Class, ExtInst, Opcode, StorageClass, opencl_std as cl};

use super::call::Call;
use super::typing::Slot::{self, *};
use super::typing::Space::{Generic, Readable, Writable};
use super::typing::{Signature, anything, bools, floats, int, ints, numbers, truths, values};
use super::{atomics, enqueue, groups, image_rules, matrices, pipes};
use crate::target::spirv_type::TargetKind;

const VOID: Slot = Exactly(Type::VOID);
const BYTE: Slot = Exactly(Type::I8);
const HALF: Slot = Exactly(Type::HALF);
const INT: Slot = Any(int);
const INT2: Slot = Exactly(Type::I32.vector(2));
const BALLOT: Slot = Exactly(Type::I32.vector(4));
const POINTER: Slot = Any(Type::is_pointer);
const PACKET: Slot = Pointer(Generic, &BYTE);
const IMAGE: Slot = Handle(TargetKind::Image);
const SAMPLER: Slot = Handle(TargetKind::Sampler);
const SAMPLED_IMAGE: Slot = Handle(TargetKind::SampledImage);
const EVENT: Slot = Handle(TargetKind::Event);
const DEVICE_EVENT: Slot = Handle(TargetKind::DeviceEvent);
const DEVICE_EVENTS: Slot = Pointer(Generic, &DEVICE_EVENT);
const QUEUE: Slot = Handle(TargetKind::Queue);
const RANGE: Slot = Any(anything);
/// A function's id, which has no type.
const INVOKE: Slot = VOID;
const PIPE: Slot = Handle(TargetKind::Pipe);
const RESERVATION: Slot = Handle(TargetKind::ReserveId);
const MATRIX: Slot = Handle(TargetKind::Matrix);
const ELEMENTS: Slot = Pointer(Readable, &Any(numbers));

/// A table whose rows are `instructions => result, [operands] where class of T => rule;`, the last
/// two if needed.
macro_rules! signatures {
    ($key:expr, $names:ident;
     $($($name:ident)|+ => $result:expr, [$($slot:expr),*]
       $(where $class:expr)? $(=> $rule:expr)?;)*) => {
        match $key {
            $($($names::$name)|+ => Some(const {
                Signature::new($result, &[$($slot),*]) $(.over($class))? $(.such_that($rule))?
            }),)*
            _ => None,
        }
    };
}

/// `None` for an instruction that no builtin stands for.
pub(super) fn of_opcode(opcode: Opcode) -> Option<Signature> {
    // Arbitrary-precision arithmetic has the bits of its numbers in integers of any width.
    if ["Fixed", "ArbitraryFloat"].iter().any(|family| opcode.name().starts_with(family)) {
        return Some(const { Signature::new(Any(Type::is_int), &[Any(Type::is_int)]) });
    }
    signatures! { opcode, Opcode;
        SNegate | IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod => T, [T] where ints;
        Not | BitwiseAnd | BitwiseOr | BitwiseXor | BitReverse => T, [T] where ints;
        ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic
            => T, [T, Shaped(ints)] where ints;
        BitCount => Shaped(ints), [T] where ints;
        BitFieldInsert => T, [T, T, INT] where ints;
        BitFieldSExtract | BitFieldUExtract => T, [T, INT] where ints;
        BitwiseFunctionINTEL => T, [T, T, T, Word] where ints => ends_with_constant;
        IAddCarry | ISubBorrow | UMulExtended | SMulExtended => Pair, [T] where ints;
        SDot | UDot | SUDot => INT, [T] where ints => is_integer_dot;
        SDotAccSat | UDotAccSat | SUDotAccSat => INT, [T, T, INT] where ints => is_integer_dot;

        FNegate | FAdd | FSub | FMul | FDiv | FRem | FMod | FmaKHR => T, [T] where floats;
        ArithmeticFenceEXT => T, [T] where floats;
        VectorTimesScalar => T, [T, Lane] where float_vectors;
        Dot => Lane, [T] where float_vectors;

        ConvertFToU | ConvertFToS => Shaped(ints), [T] where floats;
        ConvertUToF | ConvertSToF => Shaped(floats), [T] where ints;
        UConvert | SConvert => Shaped(ints), [T] where ints => changes_type;
        SatConvertSToU | SatConvertUToS => Shaped(ints), [T] where ints;
        FConvert => Shaped(floats), [T] where floats => changes_type;
        QuantizeToF16 | RoundFToTF32INTEL => T, [T] where singles;
        ConvertFToBF16INTEL => Lanes(Type::I16), [T] where singles;
        ConvertBF16ToFINTEL => T, [Lanes(Type::I16)] where singles;

        Any | All => Truth, [Truths] where |ty| truths(ty) && ty.is_vector();
        IsNan | IsInf | IsFinite | IsNormal | SignBitSet | Ordered | Unordered
            => Truths, [T] where floats;
        FOrdEqual | FOrdNotEqual | FOrdLessThan | FOrdGreaterThan | FOrdLessThanEqual
        | FOrdGreaterThanEqual | FUnordEqual | FUnordNotEqual | FUnordLessThan | FUnordGreaterThan
        | FUnordLessThanEqual | FUnordGreaterThanEqual => Truths, [T] where floats;
        IEqual | INotEqual | ULessThan | SLessThan | UGreaterThan | SGreaterThan | ULessThanEqual
        | SLessThanEqual | UGreaterThanEqual | SGreaterThanEqual => Truths, [T] where ints;
        LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | LogicalNot => T, [T] where bools;
        VectorExtractDynamic => Lane, [T, INT] where |ty| values(ty) && ty.is_vector();
        VectorInsertDynamic => T, [T, Lane, INT] where |ty| values(ty) && ty.is_vector();
        ExpectKHR => T, [T] where truths;
        AssumeTrueKHR => VOID, [Truth];

        GenericPtrMemSemantics => Word, [PACKET];
        PtrEqual | PtrNotEqual => Truth, [Pointer(Readable, &BYTE)] => has_equal_operand_types;
        PredicatedLoadINTEL => T, [Pointer(Readable, &T), Truth, T] where numbers;
        PredicatedStoreINTEL => VOID, [Pointer(Writable, &T), T, Truth] where numbers;
        GroupAsyncCopy
            => EVENT, [Pointer(Writable, &Any(numbers)), ELEMENTS, Size, Size, EVENT]
            => is_async_copy;
        GroupWaitEvents => VOID, [Word, Pointer(Generic, &EVENT)];

        ControlBarrier | MemoryBarrier | ControlBarrierArriveINTEL | ControlBarrierWaitINTEL
            => VOID, [];
        NamedBarrierInitialize => Handle(TargetKind::NamedBarrier), [Word];
        MemoryNamedBarrier => VOID, [Handle(TargetKind::NamedBarrier)];
        ReadClockKHR => T, [] where |ty| ty == Type::I64 || ty == Type::I32.vector(2);

        AtomicLoad => T, [Pointer(Readable, &T)] where atomics::is_atomic;
        AtomicStore => VOID, [Pointer(Writable, &T), T] where atomics::is_atomic;
        AtomicExchange => T, [Pointer(Writable, &T), T] where atomics::is_atomic;
        AtomicCompareExchange | AtomicIIncrement | AtomicIDecrement | AtomicIAdd | AtomicISub
        | AtomicSMin | AtomicUMin | AtomicSMax | AtomicUMax | AtomicAnd | AtomicOr | AtomicXor
            => T, [Pointer(Writable, &T), T] where int;
        AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => T, [Pointer(Writable, &T), T] where floats;
        AtomicFlagTestAndSet => Truth, [Pointer(Writable, &Exactly(Type::I32))];
        AtomicFlagClear => VOID, [Pointer(Writable, &Exactly(Type::I32))];

        GroupAll | GroupAny | GroupNonUniformAll | GroupNonUniformAny => Truth, [Truth];
        GroupNonUniformElect => Truth, [];
        GroupNonUniformAllEqual => Truth, [T] where values;
        GroupBroadcast => T, [T, Any(|ty| ints(ty) && ty.lanes() <= 3)] where values;
        GroupNonUniformBroadcast | GroupNonUniformBroadcastFirst | GroupNonUniformShuffle
        | GroupNonUniformShuffleXor | GroupNonUniformShuffleUp | GroupNonUniformShuffleDown
            => T, [T, INT] where values;
        GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap
            => T, [T, Word] where values => ends_with_constant;
        GroupNonUniformRotateKHR => T, [T, Word] where values => groups::has_valid_rotation_cluster;
        GroupNonUniformBallot => BALLOT, [Truth];
        GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract => Truth, [BALLOT, INT];
        GroupNonUniformBallotBitCount | GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB
            => INT, [BALLOT];
        GroupIAdd | GroupUMin | GroupSMin | GroupUMax | GroupSMax | GroupIMulKHR
        | GroupBitwiseAndKHR | GroupBitwiseOrKHR | GroupBitwiseXorKHR | GroupNonUniformIAdd
        | GroupNonUniformIMul | GroupNonUniformSMin | GroupNonUniformUMin | GroupNonUniformSMax
        | GroupNonUniformUMax | GroupNonUniformBitwiseAnd | GroupNonUniformBitwiseOr
        | GroupNonUniformBitwiseXor => T, [T, Word] where ints => groups::has_valid_cluster;
        GroupFAdd | GroupFMin | GroupFMax | GroupFMulKHR | GroupNonUniformFAdd | GroupNonUniformFMul
        | GroupNonUniformFMin | GroupNonUniformFMax
            => T, [T, Word] where floats => groups::has_valid_cluster;
        GroupLogicalAndKHR | GroupLogicalOrKHR | GroupLogicalXorKHR | GroupNonUniformLogicalAnd
        | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor
            => Truths, [Truths, Word] where truths => groups::has_valid_cluster;

        SubgroupShuffleINTEL | SubgroupShuffleXorINTEL => T, [T, Word] where numbers;
        SubgroupShuffleDownINTEL | SubgroupShuffleUpINTEL => T, [T, T, Word] where numbers;
        SubgroupBlockReadINTEL => T, [Pointer(Readable, &Lane)] where numbers;
        SubgroupBlockWriteINTEL => VOID, [Pointer(Writable, &Lane), T] where numbers;
        SubgroupBlockPrefetchINTEL => VOID, [Pointer(Readable, &Hint), Word];
        SubgroupImageBlockReadINTEL | SubgroupImageMediaBlockReadINTEL
            => T, [IMAGE, INT2, Word] where ints;
        SubgroupImageBlockWriteINTEL => VOID, [IMAGE, INT2, T] where ints;
        SubgroupImageMediaBlockWriteINTEL => VOID, [IMAGE, INT2, Word, Word, T] where ints;
        Subgroup2DBlockLoadINTEL | Subgroup2DBlockLoadTransformINTEL
        | Subgroup2DBlockLoadTransposeINTEL | Subgroup2DBlockPrefetchINTEL
            => VOID, [Word, Word, Word, Word, POINTER, INT, INT, INT, INT2, POINTER];
        Subgroup2DBlockStoreINTEL
            => VOID, [Word, Word, Word, Word, POINTER, POINTER, INT, INT, INT, INT2];
        SubgroupMatrixMultiplyAccumulateINTEL => Any(numbers), [Word, Any(numbers)];

        SampledImage => SAMPLED_IMAGE, [IMAGE, SAMPLER] => image_rules::is_same_image;
        Image => IMAGE, [SAMPLED_IMAGE] => image_rules::is_same_image;
        ImageSampleExplicitLod
            => T, [SAMPLED_IMAGE, Any(numbers)] where texels => image_rules::is_access;
        ImageRead
            => T, [IMAGE, Any(ints)]
            where |ty| numbers(ty) && ty.lanes() <= 4 => image_rules::is_access;
        ImageWrite
            => VOID, [IMAGE, Any(ints), T]
            where |ty| numbers(ty) && ty.lanes() <= 4 => image_rules::is_access;
        ImageQuerySize | ImageQuerySizeLod
            => T, [IMAGE, Word] where ints => image_rules::is_size_query;
        ImageQueryFormat | ImageQueryOrder => INT, [IMAGE];
        ImageQueryLevels => INT, [IMAGE] => image_rules::has_levels;
        ImageQuerySamples => INT, [IMAGE] => image_rules::has_samples;
        ConvertHandleToImageINTEL => IMAGE, [INT];
        ConvertHandleToSamplerINTEL => SAMPLER, [INT];
        ConvertHandleToSampledImageINTEL => SAMPLED_IMAGE, [INT];

        ReadPipe => Word, [PIPE, PACKET, Word] => pipes::reads;
        WritePipe => Word, [PIPE, PACKET, Word] => pipes::writes;
        ReadPipeBlockingALTERA | WritePipeBlockingALTERA => VOID, [PIPE, PACKET, Word];
        ReservedReadPipe => Word, [PIPE, RESERVATION, Word, PACKET, Word] => pipes::reads;
        ReservedWritePipe => Word, [PIPE, RESERVATION, Word, PACKET, Word] => pipes::writes;
        ReserveReadPipePackets | GroupReserveReadPipePackets
            => RESERVATION, [PIPE, Word] => pipes::reads;
        ReserveWritePipePackets | GroupReserveWritePipePackets
            => RESERVATION, [PIPE, Word] => pipes::writes;
        CommitReadPipe | GroupCommitReadPipe => VOID, [PIPE, RESERVATION, Word] => pipes::reads;
        CommitWritePipe | GroupCommitWritePipe => VOID, [PIPE, RESERVATION, Word] => pipes::writes;
        GetNumPipePackets | GetMaxPipePackets => Word, [PIPE, Word] => pipes::reads_or_writes;
        IsValidReserveId => Truth, [RESERVATION];
        CreatePipeFromPipeStorage => PIPE, [Handle(TargetKind::PipeStorage)];

        GetDefaultQueue => QUEUE, [];
        CreateUserEvent => DEVICE_EVENT, [];
        RetainEvent | ReleaseEvent | SetUserEventStatus => VOID, [DEVICE_EVENT, Word];
        IsValidEvent => Truth, [DEVICE_EVENT];
        CaptureEventProfilingInfo => VOID, [DEVICE_EVENT, Word, Pointer(Writable, &BYTE)];
        EnqueueMarker => Word, [QUEUE, Word, DEVICE_EVENTS];
        BuildNDRange => Any(anything), [T] => enqueue::is_range;
        EnqueueKernel
            => Word, [QUEUE, Word, RANGE, Word, DEVICE_EVENTS, DEVICE_EVENTS,
                      INVOKE, PACKET, Word, Word, Any(anything)];
        GetKernelWorkGroupSize | GetKernelPreferredWorkGroupSizeMultiple | GetKernelMaxNumSubgroups
            => Word, [INVOKE, PACKET, Word];
        GetKernelNDrangeSubGroupCount | GetKernelNDrangeMaxSubGroupSize
        | GetKernelLocalSizeForSubgroupCount => Word, [RANGE, INVOKE, PACKET, Word];

        CooperativeMatrixLoadKHR
            => MATRIX, [ELEMENTS, Word, INT] => |call, _, ids| is_matrix_layout(call, &ids[1..]);
        CooperativeMatrixLoadCheckedINTEL => MATRIX, [ELEMENTS, INT];
        CooperativeMatrixStoreKHR => VOID, [ELEMENTS, MATRIX, Word, INT]
            => |call, _, ids| is_matrix_layout(call, &ids[2..]);
        CooperativeMatrixStoreCheckedINTEL => VOID, [ELEMENTS, INT, INT, MATRIX, INT];
        CooperativeMatrixMulAddKHR => MATRIX, [MATRIX] => matrices::is_product;
        CooperativeMatrixConstructCheckedINTEL
            => MATRIX, [INT, INT, INT, INT, Any(Type::is_scalar)];
        CooperativeMatrixGetElementCoordINTEL => INT2, [MATRIX, INT];
        CooperativeMatrixPrefetchINTEL => VOID, [POINTER, INT];
    }
}

/// The signature of an instruction of `OpenCL.std`.
pub(super) fn of_extended(inst: ExtInst) -> Signature {
    let class = if is_plain_float_maths(inst) { floats } else { ints };
    of_irregular(inst).unwrap_or(Signature::new(T, &[T]).over(class))
}

/// Whether the operands and the result of an instruction of `OpenCL.std` all have one float type.
pub(super) fn is_plain_float_maths(inst: ExtInst) -> bool {
    // The set lists its float instructions first.
    inst.number() < cl::s_abs.number() && of_irregular(inst).is_none()
}

fn of_irregular(inst: ExtInst) -> Option<Signature> {
    signatures! { inst, cl;
        fract | modf | sincos => T, [T, Pointer(Writable, &T)] where floats;
        frexp | lgamma_r => T, [T, Pointer(Writable, &Lanes(Type::I32))] where floats;
        remquo => T, [T, T, Pointer(Writable, &Lanes(Type::I32))] where floats;
        ldexp | pown | rootn => T, [T, Lanes(Type::I32)] where floats;
        ilogb => Lanes(Type::I32), [T] where floats;
        nan => T, [Bits] where floats;
        cross => T, [T] where |ty| floats(ty) && matches!(ty.lanes(), 3 | 4);
        normalize | fast_normalize => T, [T] where points;
        distance | length | fast_distance | fast_length => Lane, [T] where points;

        s_mad24 | u_mad24 | s_mul24 | u_mul24
            => T, [T] where |ty| ints(ty) && ty.scalar() == Type::I32;
        s_upsample | u_upsample => Shaped(ints), [T] where ints => doubles_width;
        bitselect => T, [T] where numbers;
        select => T, [T, T, Bits] where numbers;
        shuffle => Any(numbers), [T, Any(ints)] where numbers => is_shuffle;
        shuffle2 => Any(numbers), [T, T, Any(ints)] where numbers => is_shuffle;

        vloadn => T, [Size, Pointer(Readable, &Lane)] where numbers => ends_with_lanes;
        vload_half => Exactly(Type::FLOAT), [Size, Pointer(Readable, &HALF)];
        vload_halfn | vloada_halfn
            => T, [Size, Pointer(Readable, &HALF)] where singles => ends_with_lanes;
        vstoren
            => VOID, [T, Size, Pointer(Writable, &Lane)] where |ty| numbers(ty) && ty.is_vector();
        vstore_half | vstore_half_r
            => VOID, [T, Size, Pointer(Writable, &HALF)]
            where |ty| ty == Type::FLOAT || ty == Type::DOUBLE;
        vstore_halfn | vstore_halfn_r | vstorea_halfn | vstorea_halfn_r
            => VOID, [T, Size, Pointer(Writable, &HALF)]
            where |ty| float_vectors(ty) && ty.scalar_bits() > Some(16);
        prefetch => VOID, [Pointer(Readable, &Hint), Size] => reads_global_memory;
        printf => Word, [Pointer(Readable, &BYTE), Any(|ty| values(ty) || ty.is_pointer())];
    }
}

/// The capability that an instruction needs for the types that it is used with.
pub(super) fn capability_for_types(
    call: &Call<'_, '_>,
    opcode: Opcode,
    result: Type,
    operands: &[Value],
) -> Option<Capability> {
    let first = call.ty(*operands.first()?);
    match opcode {
        Opcode::Dot => (result == Type::BFLOAT).then_some(Capability::BFloat16DotProductKHR),
        Opcode::SDot
        | Opcode::UDot
        | Opcode::SUDot
        | Opcode::SDotAccSat
        | Opcode::UDotAccSat
        | Opcode::SUDotAccSat => Some(match (first.scalar(), first.lanes()) {
            (_, 1) => Capability::DotProductInput4x8BitPacked,
            (Type::I8, 4) => Capability::DotProductInput4x8Bit,
            _ => Capability::DotProductInputAll,
        }),
        _ if opcode.class() == Class::Image => image_rules::capability_for(call, opcode, operands),
        _ => None,
    }
}

fn singles(ty: Type) -> bool {
    floats(ty) && ty.scalar() == Type::FLOAT
}

fn float_vectors(ty: Type) -> bool {
    floats(ty) && ty.is_vector()
}

fn points(ty: Type) -> bool {
    floats(ty) && ty.lanes() <= 4
}

fn texels(ty: Type) -> bool {
    numbers(ty) && ty.lanes() == 4
}

fn changes_type(call: &Call<'_, '_>, result: Type, operands: &[Value]) -> bool {
    call.ty(operands[0]) != result
}

fn doubles_width(call: &Call<'_, '_>, result: Type, operands: &[Value]) -> bool {
    call.ty(operands[0]).int_bits().map(|bits| 2 * bits) == result.int_bits()
}

fn has_equal_operand_types(call: &Call<'_, '_>, _: Type, operands: &[Value]) -> bool {
    call.ty(operands[0]) == call.ty(operands[1])
}

fn ends_with_constant(call: &Call<'_, '_>, _: Type, operands: &[Value]) -> bool {
    operands.last().is_some_and(|&last| call.constant(last).is_some())
}

fn ends_with_lanes(call: &Call<'_, '_>, result: Type, operands: &[Value]) -> bool {
    result.is_vector() && call.literal_of(operands[2]) == Some(result.lanes())
}

fn is_shuffle(call: &Call<'_, '_>, result: Type, operands: &[Value]) -> bool {
    let source = call.ty(operands[0]);
    let mask = call.ty(operands[operands.len() - 1]);
    [source, mask].iter().all(|ty| ty.is_vector() && ty.lanes() != 3)
        && result == mask.with_scalar(source.scalar())
        && mask.scalar_bits() == source.scalar_bits()
}

/// Vectors take no format, and packed words need one. An accumulator has the result's type.
fn is_integer_dot(call: &Call<'_, '_>, result: Type, operands: &[Value]) -> bool {
    let input = call.ty(operands[0]);
    let is_packed = operands.last().is_some_and(|&last| call.literal_of(last).is_some());
    let fits = if is_packed {
        input == Type::I32
    } else {
        input.is_vector() && input.int_bits() <= result.int_bits()
    };
    fits && operands[2..]
        .iter()
        .all(|&operand| call.literal_of(operand).is_some() || call.ty(operand) == result)
}

/// The layout must be a constant, and one by rows or by columns must be followed by its stride.
fn is_matrix_layout(call: &Call<'_, '_>, operands: &[Value]) -> bool {
    const BY_ROWS: u64 = 0;
    const BY_COLUMNS: u64 = 1;
    match call.constant(operands[0]) {
        Some(BY_ROWS | BY_COLUMNS) => operands.len() > 1,
        layout => layout.is_some(),
    }
}

fn reads_global_memory(call: &Call<'_, '_>, _: Type, operands: &[Value]) -> bool {
    call.storage_class(call.ty(operands[0])) == Some(StorageClass::CrossWorkgroup)
}

fn is_async_copy(call: &Call<'_, '_>, _: Type, operands: &[Value]) -> bool {
    use StorageClass as S;
    let classes = [operands[1], operands[2]].map(|pointer| call.storage_class(call.ty(pointer)));
    let [destination, source] = [operands[1], operands[2]].map(|view| call.b.body.dfg[view].op);
    destination == source
        && matches!(
            classes,
            [Some(S::Workgroup), Some(S::CrossWorkgroup)]
                | [Some(S::CrossWorkgroup), Some(S::Workgroup)]
        )
}
