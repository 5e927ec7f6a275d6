//! SPIR-V lets only image instructions of its own block use an `OpSampledImage`, which an optimiser
//! does not know.

use hashbrown::HashMap;
use spirv_llc_ir::{Body, Dfg, Edit, Op, Value};
use spirv_llc_mc_desc::Opcode;

use crate::lower::context::Context;
use crate::support::error::{Fault, Result};
use crate::target::spirv_op::SpirvOp;

pub(super) fn is_sampled_image(dfg: &Dfg, value: Value) -> bool {
    matches!(SpirvOp::of(dfg, value), Some(SpirvOp::Instruction(Opcode::SampledImage)))
}

/// Repeats each `OpSampledImage` before its uses in other blocks.
pub(super) fn bring_to_uses(cx: Context<'_>, body: &mut Body) -> Result<()> {
    let placed = body
        .order
        .iter()
        .flat_map(|&block| body.blocks[block].iter().map(move |&inst| (inst, block)));
    let homes: HashMap<_, _> =
        placed.filter(|&(inst, _)| is_sampled_image(&body.dfg, inst)).collect();
    cx.rewrite(
        body,
        |dfg, inst| dfg.operands(inst).iter().any(|&operand| is_sampled_image(dfg, operand)),
        |b, inst| {
            if !matches!(b.body.dfg[inst].op, Op::Target(_) | Op::Debug(_)) {
                return Err(Fault::unsupported(
                    "the result of `__spirv_SampledImage` can go only to an image builtin",
                ));
            }
            for (at, operand) in b.operands(inst).into_iter().enumerate() {
                if homes.get(&operand).is_some_and(|&home| home != b.block()) {
                    let node = b.body.dfg[operand];
                    let parts = b.operands(operand);
                    b.body.dfg.operands_mut(inst)[at] = b.inst(node.op, node.ty, &parts);
                }
            }
            Ok(Edit::Keep)
        },
    )
}
