//! Looks through the instructions that derive one pointer from another.

use smallvec::{SmallVec, smallvec};
use spirv_llc_ir::{CastOp, Dfg, Op, Value};
use spirv_llc_mc_desc::StorageClass;
use spirv_llc_target_info::Subtarget;

use crate::spirv_op::SpirvOp;

/// Which `getelementptr`s to look through, beside casts.
#[derive(Clone, Copy)]
pub(crate) enum Offsets {
    None,
    /// Those whose indices are all 0.
    Zero,
    Any,
}

/// What a pointer is derived from.
pub(crate) fn base_of(dfg: &Dfg, mut pointer: Value, offsets: Offsets) -> Value {
    // Front ends make short chains, and the bound keeps many uses of one long chain linear.
    const MAX_STEPS: usize = 8;
    for _ in 0..MAX_STEPS {
        let operands = dfg.operands(pointer);
        let is_passed = match (dfg[pointer].op, offsets) {
            (Op::Cast(CastOp::AddrSpaceCast | CastOp::Bitcast), _) | (Op::Gep(_), Offsets::Any) => true,
            (Op::Gep(_), Offsets::Zero) => operands[1..].iter().all(|&index| dfg.as_unsigned(index) == Some(0)),
            _ => false,
        };
        if !is_passed {
            break;
        }
        pointer = dfg.resolve(operands[0]);
    }
    pointer
}

/// Whether a pointer is known to be into the invocation's own stack, whichever address space it has been cast to.
pub(crate) fn is_private(dfg: &Dfg, target: &Subtarget, pointer: Value) -> bool {
    // The bound keeps many uses of one large web of pointers linear.
    const MAX_SOURCES: usize = 64;
    let has_private_type = |pointer: Value| {
        let space = dfg.ty(pointer).address_space();
        space.and_then(|space| target.storage_class(space.number())) == Some(StorageClass::Function)
    };
    let mut found: SmallVec<[Value; 8]> = smallvec![dfg.resolve(pointer)];
    let mut visited = 0;
    while let Some(&value) = found.get(visited) {
        visited += 1;
        let operands = dfg.operands(value);
        let sources = match dfg[value].op {
            Op::Alloca(..) | Op::Undef | Op::Null => &[],
            Op::Cast(CastOp::AddrSpaceCast | CastOp::Bitcast) | Op::Gep(_) | Op::Freeze => &operands[..1],
            Op::Target(_) if matches!(SpirvOp::of(dfg, value), Some(SpirvOp::View(_))) => operands,
            Op::Select => &operands[1..],
            Op::Phi(_) => operands,
            _ if has_private_type(value) => &[],
            _ => return false,
        };
        if found.len() + sources.len() > MAX_SOURCES {
            return has_private_type(pointer);
        }
        for source in sources.iter().map(|&source| dfg.resolve(source)) {
            if !found.contains(&source) {
                found.push(source);
            }
        }
    }
    // A null pointer alone says nothing.
    found.into_iter().any(|value| has_private_type(value) || matches!(dfg[value].op, Op::Alloca(..)))
}
