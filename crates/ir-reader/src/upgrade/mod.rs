//! What both readers share: the rules that turn the forms of every LLVM version into the one form of our IR.

mod attributes;
mod intrinsics;
mod opaque_types;

use spirv_llc_ir::{CastOp, Dfg, MdNode, Op, Type, Types, Value};

pub(crate) use attributes::{FlagAttribute, memory_flags};
pub(crate) use intrinsics::{Call, Callee};
pub(crate) use opaque_types::{pointee_hint, pointer_type};

/// Whether the nodes listed under a name are decoded.
pub(crate) fn keeps_named_metadata(name: &str, debug_info: bool) -> bool {
    match name {
        "llvm.module.flags" => true,
        "llvm.dbg.cu" => debug_info,
        _ => ["opencl.", "spirv.", "hlsl."].iter().any(|prefix| name.starts_with(prefix)),
    }
}

/// Whether a cast changed only a typed pointer's pointee, so that its result is its operand.
pub(crate) fn is_idle_cast(types: &Types, op: CastOp, from: Type, to: Type) -> bool {
    from == to
        && match op {
            CastOp::Bitcast => to.address_space().is_some() || types.as_target(to).is_some(),
            CastOp::AddrSpaceCast => types.as_target(to).is_some(),
            _ => false,
        }
}

/// What is kept of a constant inside metadata.
pub(crate) fn constant_node(dfg: &Dfg, constant: Value) -> MdNode {
    let (ty, mut address) = (dfg.ty(constant), constant);
    while let Op::Cast(CastOp::Bitcast | CastOp::AddrSpaceCast) = dfg[address].op {
        address = dfg.operands(address)[0];
    }
    match (dfg[constant].op, dfg[address].op) {
        (_, Op::Global(global)) => MdNode::Global(global),
        (Op::Int(number), _) if ty.is_int() => MdNode::Int(ty, number),
        (Op::Wide(bytes), _) if ty.is_int() => {
            MdNode::Int(ty, dfg[bytes].first_chunk().map_or(0, |&low| u64::from_le_bytes(low)))
        }
        (Op::Float(bits), _) if ty.is_float() => MdNode::Float(ty, bits),
        _ => MdNode::Constant(ty),
    }
}
