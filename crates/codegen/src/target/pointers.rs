//! Looks through the instructions that derive one pointer from another.

use spirv_llc_ir::{CastOp, Dfg, Op, Value};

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
            (Op::Cast(CastOp::AddrSpaceCast | CastOp::Bitcast), _) | (Op::Gep(_), Offsets::Any) => {
                true
            }
            (Op::Gep(_), Offsets::Zero) => {
                operands[1..].iter().all(|&index| dfg.as_unsigned(index) == Some(0))
            }
            _ => false,
        };
        if !is_passed {
            break;
        }
        pointer = dfg.resolve(operands[0]);
    }
    pointer
}
