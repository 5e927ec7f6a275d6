//! Fits the instructions of sub-groups to Vulkan, which has no long vectors and may have no
//! integers but `i32`. `builtins` has already turned the uniform ones, and Intel's, into these.
//!
//! ```text
//! OpGroupNonUniformShuffle <8 x float> %x, i64 %id    eight of them, on `float` and an `i32` id
//! ```

use spirv_llc_ir::{BinaryOp, Builder, Type, Value};
use spirv_llc_mc_desc::Opcode;

use super::group::Group;
use super::{Inst, by_lanes, literal};
use crate::support::error::{Fault, Result};
use crate::target::spirv_op::SpirvBuilder;

/// The most lanes of a vector in Vulkan.
const MAX_LANES: u32 = 4;

pub(super) fn expand(b: &mut Builder<'_>, opcode: Opcode, inst: Inst<'_>) -> Result<Value> {
    if Group::of(b, inst.args[0])? != Group::Sub {
        return Err(Fault::unsupported(format!("Vulkan has {opcode} only for a sub-group")));
    }
    // The value follows the scope, and the operation if there is one.
    let mut args = inst.args.to_vec();
    let Some(at) = (1..args.len()).find(|&at| literal(&b.body.dfg, args[at]).is_none()) else {
        return Ok(b.spirv(opcode, inst.ty, &args));
    };

    // What follows the value is a work-item's number or a cluster's size.
    for number in &mut args[at + 1..] {
        *number = match b.body.dfg.as_unsigned(*number) {
            Some(known) => b.constant(Type::I32, known),
            None => b.zext_or_trunc(*number, Type::I32),
        };
    }

    let value = args[at];
    let ty = b.ty(value);
    if ty.lanes() > MAX_LANES {
        let results = by_lanes(b, ty, |b, lane| {
            args[at] = b.extract_lane(value, lane);
            b.spirv(opcode, inst.ty.scalar(), &args)
        });
        let is_vote = opcode == Opcode::GroupNonUniformAllEqual;
        return Ok(if is_vote { b.fold_lanes(BinaryOp::And, results) } else { results });
    }
    let counts = matches!(
        opcode,
        Opcode::GroupNonUniformBallotBitCount
            | Opcode::GroupNonUniformBallotFindLSB
            | Opcode::GroupNonUniformBallotFindMSB
    );
    let result = b.spirv(opcode, if counts { Type::I32 } else { inst.ty }, &args);
    Ok(if counts { b.zext_or_trunc(result, inst.ty) } else { result })
}
