//! One form for each constant, however it is spelled or encoded.

use spirv_llc_ir::{CastOp, Dfg, MdNode, Op, Type, Value, little_endian};

/// The size in bytes of each element of an [`Op::Data`] of `element`, if there can be one.
pub fn data_element_size(element: Type) -> Option<usize> {
    let bits = element
        .scalar_bits()
        .filter(|bits| element.is_scalar() && matches!(bits, 8 | 16 | 32 | 64));
    bits.map(|bits| bits as usize / 8)
}

/// The array or vector with these little-endian bytes.
pub fn data_constant(dfg: &mut Dfg, ty: Type, bytes: &[u8]) -> Value {
    if bytes.iter().all(|&byte| byte == 0) {
        return dfg.zero(ty);
    }
    let first = &bytes[..bytes.len() / ty.lanes() as usize];
    if ty.is_vector() && bytes.chunks(first.len()).all(|lane| lane == first) {
        return dfg.bits_constant(ty, little_endian(first));
    }
    let bytes = dfg.byte_list(bytes.iter().copied());
    dfg.leaf(Op::Data(bytes), ty)
}

/// The array, struct or vector of these constants.
pub fn aggregate_constant(dfg: &mut Dfg, ty: Type, members: &[Value]) -> Value {
    if members.iter().all(|&member| matches!(dfg[member].op, Op::Null | Op::Int(0) | Op::Float(0)))
    {
        return dfg.zero(ty);
    }
    let first = dfg[members[0]].op;
    let is_like_first = |&member: &Value| match (first, dfg[member].op) {
        (Op::Undef, Op::Undef) => true,
        (Op::Int(_) | Op::Float(_), op) => ty.is_vector() && op == first,
        (Op::Wide(first), Op::Wide(other)) => ty.is_vector() && dfg[first] == dfg[other],
        _ => false,
    };
    if members.iter().all(is_like_first) { dfg.leaf(first, ty) } else { dfg.aggregate(ty, members) }
}

/// What is kept of a constant inside metadata.
pub(crate) fn constant_node(dfg: &Dfg, constant: Value) -> MdNode {
    let ty = dfg.ty(constant);
    let mut address = constant;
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
