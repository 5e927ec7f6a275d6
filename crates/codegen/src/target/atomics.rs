//! How LLVM's atomic operations, orderings and scopes are spelled in SPIR-V, and what each
//! instruction needs.

use spirv_llc_ir::{Ordering, RmwOp, SyncScope, Type};
use spirv_llc_mc_desc::{Capability, Extension, MemorySemantics, Opcode, Scope};

use crate::target::memory_rules::ORDER_MASK;

/// SPIR-V's memory semantics, taken apart.
#[derive(Clone, Copy)]
pub(crate) struct Semantics {
    pub(crate) ordering: Ordering,
    /// The kinds of memory that are ordered, and any other bits that are no order.
    pub(crate) memory: MemorySemantics,
}

impl Semantics {
    /// Orders nothing.
    pub(crate) const RELAXED: Self =
        Self { ordering: Ordering::Monotonic, memory: MemorySemantics::Relaxed };

    /// Orders `memory`, which a relaxed access has no need to name.
    pub(crate) fn new(ordering: Ordering, memory: MemorySemantics) -> Self {
        if ordering <= Ordering::Monotonic { Self::RELAXED } else { Self { ordering, memory } }
    }

    /// `None` if the word has several orders.
    pub(crate) fn decode(word: MemorySemantics) -> Option<Self> {
        let ordering = match MemorySemantics(word.0 & ORDER_MASK) {
            MemorySemantics::Relaxed => Ordering::Monotonic,
            MemorySemantics::Acquire => Ordering::Acquire,
            MemorySemantics::Release => Ordering::Release,
            MemorySemantics::AcquireRelease => Ordering::AcqRel,
            MemorySemantics::SequentiallyConsistent => Ordering::SeqCst,
            _ => return None,
        };
        Some(Self { ordering, memory: MemorySemantics(word.0 & !ORDER_MASK) })
    }

    pub(crate) fn encode(self) -> MemorySemantics {
        order_bit(self.ordering) | self.memory
    }
}

/// The bit of memory semantics that gives an ordering; none for a relaxed one.
pub(crate) fn order_bit(ordering: Ordering) -> MemorySemantics {
    match ordering {
        Ordering::Unordered | Ordering::Monotonic => MemorySemantics::Relaxed,
        Ordering::Acquire => MemorySemantics::Acquire,
        Ordering::Release => MemorySemantics::Release,
        Ordering::AcqRel => MemorySemantics::AcquireRelease,
        Ordering::SeqCst => MemorySemantics::SequentiallyConsistent,
    }
}

/// The weakest ordering that is as strong as a `cmpxchg`'s two. SPIR-V allows no stronger one on
/// failure.
pub(crate) fn strongest(success: Ordering, failure: Ordering) -> Ordering {
    if (success, failure) == (Ordering::Release, Ordering::Acquire) {
        Ordering::AcqRel
    } else {
        success.max(failure)
    }
}

pub(crate) fn spirv_scope(scope: SyncScope) -> Scope {
    match scope {
        SyncScope::SingleThread => Scope::Invocation,
        SyncScope::SubGroup => Scope::Subgroup,
        SyncScope::WorkGroup => Scope::Workgroup,
        SyncScope::Device => Scope::Device,
        SyncScope::System => Scope::CrossDevice,
    }
}

/// The inverse of [`spirv_scope`]. The widest scope stands for those that LLVM lacks.
pub(crate) fn sync_scope(scope: Scope) -> SyncScope {
    let mut all = SyncScope::ALL.iter().copied();
    all.find(|&known| spirv_scope(known) == scope).unwrap_or(SyncScope::System)
}

/// Operations with their instructions. Where either is listed twice, its first row is the exact
/// one.
const OPERATIONS: [(RmwOp, Opcode); 16] = [
    (RmwOp::Xchg, Opcode::AtomicExchange),
    (RmwOp::Add, Opcode::AtomicIAdd),
    (RmwOp::Add, Opcode::AtomicIIncrement),
    (RmwOp::Sub, Opcode::AtomicISub),
    (RmwOp::Sub, Opcode::AtomicIDecrement),
    (RmwOp::And, Opcode::AtomicAnd),
    (RmwOp::Or, Opcode::AtomicOr),
    (RmwOp::Xor, Opcode::AtomicXor),
    (RmwOp::Max, Opcode::AtomicSMax),
    (RmwOp::Min, Opcode::AtomicSMin),
    (RmwOp::UMax, Opcode::AtomicUMax),
    (RmwOp::UMin, Opcode::AtomicUMin),
    (RmwOp::FAdd, Opcode::AtomicFAddEXT),
    (RmwOp::FSub, Opcode::AtomicFAddEXT),
    (RmwOp::FMax, Opcode::AtomicFMaxEXT),
    (RmwOp::FMin, Opcode::AtomicFMinEXT),
];

/// The instruction for an operation, at the types that have one. `fsub` adds the negated operand.
pub(crate) fn opcode_of(op: RmwOp) -> Option<Opcode> {
    OPERATIONS.into_iter().find_map(|(known, opcode)| (known == op).then_some(opcode))
}

/// The operation of an instruction that reads and writes. An increment or decrement is by 1.
pub(crate) fn operation_of(opcode: Opcode) -> Option<RmwOp> {
    OPERATIONS.into_iter().find_map(|(op, known)| (known == opcode).then_some(op))
}

/// What an atomic instruction needs at some type.
#[derive(Clone, Copy)]
pub(crate) enum Support {
    Core(Option<Capability>),
    Extension(Extension, Capability),
    None,
}

pub(crate) fn support(opcode: Opcode, ty: Type) -> Support {
    use Capability as C;
    use Extension as E;
    let is_move =
        matches!(opcode, Opcode::AtomicLoad | Opcode::AtomicStore | Opcode::AtomicExchange);
    let is_add = opcode == Opcode::AtomicFAddEXT;
    let (extension, capability) = match ty {
        Type::I32 => return Support::Core(None),
        Type::I64 => return Support::Core(Some(C::Int64Atomics)),
        Type::FLOAT if is_move => return Support::Core(None),
        Type::DOUBLE if is_move => return Support::Core(Some(C::Int64Atomics)),
        Type::I16 if is_move || opcode == Opcode::AtomicCompareExchange => {
            (E::SPV_INTEL_16bit_atomics, C::AtomicInt16CompareExchangeINTEL)
        }
        Type::I16 => (E::SPV_INTEL_16bit_atomics, C::Int16AtomicsINTEL),
        _ if is_move => return Support::None,
        Type::HALF if is_add => (E::SPV_EXT_shader_atomic_float16_add, C::AtomicFloat16AddEXT),
        Type::FLOAT if is_add => (E::SPV_EXT_shader_atomic_float_add, C::AtomicFloat32AddEXT),
        Type::DOUBLE if is_add => (E::SPV_EXT_shader_atomic_float_add, C::AtomicFloat64AddEXT),
        Type::BFLOAT if is_add => (E::SPV_INTEL_16bit_atomics, C::AtomicBFloat16AddINTEL),
        Type::HALF => (E::SPV_EXT_shader_atomic_float_min_max, C::AtomicFloat16MinMaxEXT),
        Type::FLOAT => (E::SPV_EXT_shader_atomic_float_min_max, C::AtomicFloat32MinMaxEXT),
        Type::DOUBLE => (E::SPV_EXT_shader_atomic_float_min_max, C::AtomicFloat64MinMaxEXT),
        Type::BFLOAT => (E::SPV_INTEL_16bit_atomics, C::AtomicBFloat16MinMaxINTEL),
        _ if ty.scalar() == Type::HALF && matches!(ty.lanes(), 2 | 4) => {
            (E::SPV_NV_shader_atomic_fp16_vector, C::AtomicFloat16VectorNV)
        }
        _ => return Support::None,
    };
    Support::Extension(extension, capability)
}
