//! The instructions that stand for LLVM's operations, in functions and in constant expressions
//! alike.

use smallvec::{SmallVec, smallvec};
use spirv_llc_ir::{AddressSpace, BinaryOp, CastOp, Dfg, Intrinsic, Op, Type, Value};
use spirv_llc_mc_desc::{Opcode, StorageClass};
use spirv_llc_target_info::Subtarget;

use crate::target::spaces;

/// The instruction for operands of type `ty`.
#[inline]
pub(crate) fn binary_opcode(op: BinaryOp, ty: Type) -> Opcode {
    let is_bool = ty.scalar() == Type::I1;
    match op {
        BinaryOp::And if is_bool => Opcode::LogicalAnd,
        BinaryOp::Or if is_bool => Opcode::LogicalOr,
        BinaryOp::Xor if is_bool => Opcode::LogicalNotEqual,
        BinaryOp::Add => Opcode::IAdd,
        BinaryOp::Sub => Opcode::ISub,
        BinaryOp::Mul => Opcode::IMul,
        BinaryOp::UDiv => Opcode::UDiv,
        BinaryOp::SDiv => Opcode::SDiv,
        BinaryOp::URem => Opcode::UMod,
        BinaryOp::SRem => Opcode::SRem,
        BinaryOp::Shl => Opcode::ShiftLeftLogical,
        BinaryOp::LShr => Opcode::ShiftRightLogical,
        BinaryOp::AShr => Opcode::ShiftRightArithmetic,
        BinaryOp::And => Opcode::BitwiseAnd,
        BinaryOp::Or => Opcode::BitwiseOr,
        BinaryOp::Xor => Opcode::BitwiseXor,
        BinaryOp::FAdd => Opcode::FAdd,
        BinaryOp::FSub => Opcode::FSub,
        BinaryOp::FMul => Opcode::FMul,
        BinaryOp::FDiv => Opcode::FDiv,
        BinaryOp::FRem => Opcode::FRem,
    }
}

/// The instruction for a conversion that involves no `i1`. `None` for a change of address space.
pub(crate) fn cast_opcode(op: CastOp) -> Option<Opcode> {
    Some(match op {
        CastOp::Trunc | CastOp::ZExt => Opcode::UConvert,
        CastOp::SExt => Opcode::SConvert,
        CastOp::FpToUi => Opcode::ConvertFToU,
        CastOp::FpToSi => Opcode::ConvertFToS,
        CastOp::UiToFp => Opcode::ConvertUToF,
        CastOp::SiToFp => Opcode::ConvertSToF,
        CastOp::FpTrunc | CastOp::FpExt => Opcode::FConvert,
        CastOp::PtrToInt => Opcode::ConvertPtrToU,
        CastOp::IntToPtr => Opcode::ConvertUToPtr,
        CastOp::Bitcast => Opcode::Bitcast,
        CastOp::AddrSpaceCast => return None,
    })
}

/// The steps of an `addrspacecast`, each with the space of its result, or `None` for an integer.
pub(crate) fn address_space_casts(
    target: &Subtarget,
    from: AddressSpace,
    to: AddressSpace,
) -> SmallVec<[(Opcode, Option<AddressSpace>); 2]> {
    use StorageClass as S;
    let generic = AddressSpace::new(target.generic_address_space());
    match [from, to].map(|space| target.storage_class(space.number())) {
        [a, b] if a == b => smallvec![],
        [Some(S::Function | S::Workgroup | S::CrossWorkgroup), Some(S::Generic)] => {
            smallvec![(Opcode::PtrCastToGeneric, Some(to))]
        }
        [Some(S::Generic), Some(S::Function | S::Workgroup | S::CrossWorkgroup)] => {
            smallvec![(Opcode::GenericCastToPtr, Some(to))]
        }
        [Some(S::DeviceOnlyINTEL | S::HostOnlyINTEL), Some(S::CrossWorkgroup)] => {
            smallvec![(Opcode::PtrCastToCrossWorkgroupINTEL, Some(to))]
        }
        [Some(S::CrossWorkgroup), Some(S::DeviceOnlyINTEL | S::HostOnlyINTEL)] => {
            smallvec![(Opcode::CrossWorkgroupCastToPtrINTEL, Some(to))]
        }
        [Some(S::DeviceOnlyINTEL | S::HostOnlyINTEL), Some(S::Generic)] => smallvec![
            (Opcode::PtrCastToCrossWorkgroupINTEL, Some(spaces::CROSS_WORKGROUP)),
            (Opcode::PtrCastToGeneric, Some(to))
        ],
        [Some(S::Generic), Some(S::DeviceOnlyINTEL | S::HostOnlyINTEL)] => smallvec![
            (Opcode::GenericCastToPtr, Some(spaces::CROSS_WORKGROUP)),
            (Opcode::CrossWorkgroupCastToPtrINTEL, Some(to))
        ],
        [
            Some(S::Function | S::Workgroup | S::CrossWorkgroup),
            Some(S::Function | S::Workgroup | S::CrossWorkgroup),
        ] => {
            smallvec![
                (Opcode::PtrCastToGeneric, Some(generic)),
                (Opcode::GenericCastToPtr, Some(to))
            ]
        }
        // No instruction leaves or enters the other classes. The address itself is all that can be
        // kept.
        _ => smallvec![(Opcode::ConvertPtrToU, None), (Opcode::ConvertUToPtr, Some(to))],
    }
}

/// Whether two equal instructions can be given different values, so that they must not be shared.
pub(crate) fn is_specializable(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::SpecConstant | Opcode::SpecConstantTrue | Opcode::SpecConstantFalse)
}

/// `llvm.fshl` or `llvm.fshr` of two integers by a constant: `kept` shifted by `count`, with bits of
/// `filler` moved in. Hashes and ciphers are full of these, so the selector expands them itself,
/// which spares each stage before it five nodes.
pub(crate) struct FunnelShift {
    pub(crate) kept: Value,
    pub(crate) filler: Value,
    /// The shifts of those two.
    pub(crate) opcodes: [Opcode; 2],
    pub(crate) counts: [u64; 2],
}

impl FunnelShift {
    #[inline]
    pub(crate) fn of(dfg: &Dfg, inst: Value) -> Option<Self> {
        const LEFT: Opcode = Opcode::ShiftLeftLogical;
        const RIGHT: Opcode = Opcode::ShiftRightLogical;
        let node = &dfg[inst];
        let &[high, low, count] = dfg.operands(inst) else { return None };
        let (kept, filler, opcodes) = match node.op {
            Op::Intrinsic(Intrinsic::Fshl) => (high, low, [LEFT, RIGHT]),
            Op::Intrinsic(Intrinsic::Fshr) => (low, high, [RIGHT, LEFT]),
            _ => return None,
        };
        let bits = u64::from(node.ty.int_bits()?);
        match dfg[count].op {
            Op::Int(count) if (1..bits).contains(&count) => {
                Some(Self { kept, filler, opcodes, counts: [count, bits - count] })
            }
            _ => None,
        }
    }
}
