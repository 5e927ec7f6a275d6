//! What a node computes. Each variant's comment lists its operands in order.

use bitflags::bitflags;

use crate::{
    Align, Block, BlockList, ByteList, Function, GlobalValue, IndexList, InlineAsmRef, Intrinsic,
    Md, Type, Value,
};

keywords! {
    /// An operation on two values of one type.
    pub enum BinaryOp {
        Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem", SRem = "srem",
        Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and", Or = "or", Xor = "xor",
        FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv", FRem = "frem",
    }
}

impl BinaryOp {
    /// Whether the operands are floats.
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }
}

keywords! {
    /// A conversion. The readers turn `ptrtoaddr` into `ptrtoint`.
    pub enum CastOp {
        Trunc = "trunc", ZExt = "zext", SExt = "sext",
        FpToUi = "fptoui", FpToSi = "fptosi", UiToFp = "uitofp", SiToFp = "sitofp",
        FpTrunc = "fptrunc", FpExt = "fpext",
        PtrToInt = "ptrtoint", IntToPtr = "inttoptr", Bitcast = "bitcast", AddrSpaceCast = "addrspacecast",
    }
}

keywords! {
    /// A comparison of integers or pointers, in bitcode's order.
    pub enum IntPredicate {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

impl IntPredicate {
    /// Whether the operands are compared as signed numbers.
    pub fn is_signed(self) -> bool {
        self >= Self::Sgt
    }
}

keywords! {
    /// A comparison of floats, in bitcode's order.
    pub enum FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", True = "true",
    }
}

keywords! {
    /// The operation of an `atomicrmw`, in bitcode's order.
    pub enum RmwOp {
        Xchg = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor",
        Max = "max", Min = "min", UMax = "umax", UMin = "umin",
        FAdd = "fadd", FSub = "fsub", FMax = "fmax", FMin = "fmin",
        UIncWrap = "uinc_wrap", UDecWrap = "udec_wrap", USubCond = "usub_cond", USubSat = "usub_sat",
        FMaximum = "fmaximum", FMinimum = "fminimum", FMaximumNum = "fmaximumnum", FMinimumNum = "fminimumnum",
    }
}

keywords! {
    /// An atomic ordering, in bitcode's order.
    pub enum Ordering {
        Unordered = "unordered", Monotonic = "monotonic", Acquire = "acquire", Release = "release",
        AcqRel = "acq_rel", SeqCst = "seq_cst",
    }
}

keywords! {
    /// The threads that an atomic operation synchronises with, narrowest first.
    pub enum SyncScope {
        SingleThread = "singlethread", SubGroup = "subgroup", WorkGroup = "workgroup", Device = "device", System = "",
    }
}

impl SyncScope {
    /// The scope that `syncscope("name")` means. An unknown name is the widest, which is always
    /// correct.
    pub fn parse(name: &str) -> Self {
        match name.strip_suffix("-one-as").unwrap_or(name) {
            "work_item" => Self::SingleThread,
            "sub_group" | "wavefront" => Self::SubGroup,
            "work_group" => Self::WorkGroup,
            "agent" => Self::Device,
            name => Self::from_name(name).unwrap_or(Self::System),
        }
    }
}

keywords! {
    /// A memory access under a mask, named as its intrinsic.
    pub enum MaskedOp {
        /// Operands: pointer, mask, pass-through.
        Load = "masked.load",
        /// Operands: value, pointer, mask.
        Store = "masked.store",
        /// Operands: pointers, mask, pass-through.
        Gather = "masked.gather",
        /// Operands: value, pointers, mask.
        Scatter = "masked.scatter",
        /// Operands: pointer, mask, pass-through.
        ExpandLoad = "masked.expandload",
        /// Operands: value, pointer, mask.
        CompressStore = "masked.compressstore",
    }
}

keywords! {
    /// What a debug record says of its operand. The readers turn `dbg_assign` into `dbg_value`.
    pub enum DebugKind {
        Declare = "dbg_declare", Value = "dbg_value",
    }
}

/// Ties a source variable to a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DebugRecord {
    /// Whether the operand is the variable's address or its value.
    pub kind: DebugKind,
    /// A `DILocalVariable`.
    pub variable: Md,
    /// A `DIExpression`.
    pub expression: Md,
}

/// How memory is accessed. Volatility is in [`Flags`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The pointer's alignment. The readers fill in the ABI's where the input gives none.
    pub align: Align,
    /// `None` for an access that is not atomic.
    pub ordering: Option<Ordering>,
    /// Matters only to an atomic access.
    pub scope: SyncScope,
}

impl Access {
    /// An access that is not atomic.
    pub const fn plain(align: Align) -> Self {
        Self { align, ordering: None, scope: SyncScope::System }
    }
}

/// An operation that only the backend understands, in the backend's own encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetOp(pub u64);

bitflags! {
    /// The flags of an instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// `nuw`.
        const NUW = 1 << 0;
        /// `nsw`.
        const NSW = 1 << 1;
        /// `inbounds`.
        const INBOUNDS = 1 << 2;
        /// `volatile`.
        const VOLATILE = 1 << 3;
        /// `!nontemporal`.
        const NONTEMPORAL = 1 << 4;
        /// `weak`, on `cmpxchg`.
        const WEAK = 1 << 5;
        /// `nnan`.
        const NNAN = 1 << 6;
        /// `ninf`.
        const NINF = 1 << 7;
        /// `nsz`.
        const NSZ = 1 << 8;
        /// `arcp`.
        const ARCP = 1 << 9;
        /// `contract`.
        const CONTRACT = 1 << 10;
        /// `afn`.
        const AFN = 1 << 11;
        /// `reassoc`.
        const REASSOC = 1 << 12;
        /// `fast`: every fast-math flag.
        const FAST = 0x7F << 6;
        /// A target operation that treats each lane alone, so that it may be split.
        const LANEWISE = 1 << 13;
        /// The instruction has entries in [`Body::attachments`](crate::Body::attachments).
        const ATTACHED = 1 << 14;
    }
}

/// What a node computes.
///
/// Constants and parameters are nodes that no block lists. So is a constant expression: an
/// instruction whose operands are all constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The function's parameter of this index.
    Param(u32),
    /// An integer, zero-extended. With a vector type, every lane.
    Int(u64),
    /// A float's bits. With a vector type, every lane.
    Float(u64),
    /// The little-endian bytes of an integer or float that does not fit in 64 bits. With a vector
    /// type, every lane.
    Wide(ByteList),
    /// The little-endian bytes of an array or vector of 8, 16, 32 or 64-bit integers or floats.
    Data(ByteList),
    /// All zeros, of a type not made of one integer or float type: a pointer, an aggregate, a
    /// target type, a token.
    Null,
    /// `undef` or `poison`.
    Undef,
    /// A constant array, struct or vector. Operands: the members.
    Aggregate,
    /// The address of a variable, function or alias.
    Global(GlobalValue),
    /// Metadata as a call's argument.
    Metadata(Md),
    /// A value that is used before its definition. It is replaced before its body is handed on.
    Forward,
    /// A node whose uses now mean another value. See [`Dfg::replace`](crate::Dfg::replace).
    Replaced(Value),

    /// Operands: left, right.
    Binary(BinaryOp),
    /// Operand: the value.
    FNeg,
    /// Operand: the value.
    Cast(CastOp),
    /// Operands: left, right.
    ICmp(IntPredicate),
    /// Operands: left, right.
    FCmp(FloatPredicate),
    /// Operands: condition, if true, if false.
    Select,
    /// Operand: the value.
    Freeze,
    /// Operands: a value for each listed block.
    Phi(BlockList),
    /// Operands: vector, lane.
    ExtractElement,
    /// Operands: vector, element, lane.
    InsertElement,
    /// Picks the listed lanes, or [`UNDEFINED_LANE`](crate::UNDEFINED_LANE). Operands: two vectors.
    Shuffle(IndexList),
    /// Operand: the aggregate.
    ExtractValue(IndexList),
    /// Operands: aggregate, member.
    InsertValue(IndexList),

    /// Reserves memory for a type. Operand: how many of it, or none for the constant 1.
    Alloca(Type, Align),
    /// Operand: pointer.
    Load(Access),
    /// Operands: value, pointer.
    Store(Access),
    /// `getelementptr` over this source type. Operands: pointer, indices.
    Gep(Type),
    /// No operands.
    Fence(Ordering, SyncScope),
    /// Operands: pointer, value.
    AtomicRmw(RmwOp, Access),
    /// With the ordering on failure. Operands: pointer, expected, new. The result is `{ old, i1 }`.
    CmpXchg(Access, Ordering),
    /// `llvm.memcpy`, with the two pointers' alignments. Operands: destination, source, length.
    MemCopy(Align, Align),
    /// `llvm.memmove`, with the two pointers' alignments. Operands: destination, source, length.
    MemMove(Align, Align),
    /// `llvm.memset`. Operands: destination, byte, length.
    MemSet(Align),
    /// `llvm.masked.*`, without the alignment operand of older versions.
    Masked(MaskedOp, Align),

    /// Operands: the call's arguments.
    Intrinsic(Intrinsic),
    /// A call with the callee's own signature. Operands: the arguments.
    Call(Function),
    /// Any other call, with this signature. Operands: callee, arguments.
    CallIndirect(Type),
    /// Operands: the arguments.
    InlineAsm(InlineAsmRef),
    /// Operand: the value described, or none where it is lost.
    Debug(DebugRecord),
    /// Operands: as the backend defines.
    Target(TargetOp),

    /// Operand: the result, or none.
    Return,
    /// No operands.
    Jump(Block),
    /// Goes to the first block if true, else to the second. Operand: the condition.
    Branch([Block; 2]),
    /// The default block, then a block for each case. Operands: the selector, then each case's
    /// constant.
    Switch(BlockList),
    /// No operands.
    Unreachable,
}

impl Op {
    /// Whether this ends a block.
    #[inline]
    pub const fn is_terminator(&self) -> bool {
        matches!(
            self,
            Self::Return | Self::Jump(_) | Self::Branch(_) | Self::Switch(_) | Self::Unreachable
        )
    }

    /// Whether this is a constant other than an expression, though an aggregate may hold
    /// expressions.
    #[inline]
    pub const fn is_constant(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Int(_)
                | Float(_)
                | Wide(_)
                | Data(_)
                | Null
                | Undef
                | Aggregate
                | Global(_)
                | Metadata(_)
        )
    }

    /// Whether an instruction can be removed when nothing uses its result.
    pub const fn is_pure(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Binary(_)
                | FNeg
                | Cast(_)
                | ICmp(_)
                | FCmp(_)
                | Select
                | Freeze
                | Phi(_)
                | Gep(_)
                | Alloca(..)
        ) || matches!(
            self,
            ExtractElement | InsertElement | Shuffle(_) | ExtractValue(_) | InsertValue(_)
        )
    }
}
