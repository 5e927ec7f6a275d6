//! Takes out of a function for Vulkan what the stages before have left roundabout or repeated.
//!
//! ```text
//! %a = insertelement <2 x float> undef, %s, 0
//! %b = insertelement <2 x float> %a, %s, 1
//! %v = load <2 x float>, ptr @input                %v = load <2 x float>, ptr @input
//! %again = load <2 x float>, ptr @input            %r = OpVectorTimesScalar %v, %s
//! %r = fmul reassoc <2 x float> %again, %b
//! ```
//!
//! The work is in `transforms`. This tells it what SPIR-V's own instructions do.

use hashbrown::HashSet;
use spirv_llc_ir::{BinaryOp, Body, Dfg, Edit, Flags, Op, Type, Value};
use spirv_llc_mc_desc::{Class, ExtInstSet, Opcode};
use spirv_llc_transforms::dead_code::remove_unused;
use spirv_llc_transforms::lanes;
use spirv_llc_transforms::value_numbering::{self, Repeats};

use crate::lower::context::Context;
use crate::support::error::Result;
use crate::target::float_controls::may_rearrange;
use crate::target::spaces;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

pub(crate) fn run(cx: Context<'_>, body: &mut Body) -> Result<()> {
    let mut builds_vectors = false;
    let mut decorated = HashSet::new();
    for inst in body.insts() {
        builds_vectors |= matches!(body.dfg[inst].op, Op::InsertElement | Op::Shuffle(_));
        if is_instruction(&body.dfg, inst, Opcode::Decorate) {
            decorated.extend(body.dfg.operands(inst).first().copied());
        }
    }
    if builds_vectors {
        lanes::run(cx.types, body, |b, ty, parts| b.spirv(Opcode::CompositeConstruct, ty, parts));
        scale_by_scalars(cx, body)?;
    }

    // A decoration sets an instruction apart from those that look like it.
    value_numbering::run(cx.types, body, |dfg, inst| match repeats(dfg, inst) {
        Repeats::Writes => Repeats::Writes,
        _ if dfg[inst].flags.contains(Flags::ATTACHED) || decorated.contains(&inst) => {
            Repeats::Never
        }
        repeats => repeats,
    });
    remove_unused(body, |dfg, inst| {
        dfg[inst].op.is_pure()
            || matches!(repeats(dfg, inst), Repeats::Always | Repeats::UntilWrite)
    });
    Ok(())
}

fn is_instruction(dfg: &Dfg, value: Value, opcode: Opcode) -> bool {
    SpirvOp::of(dfg, value) == Some(SpirvOp::Instruction(opcode))
}

/// Multiplies by a scalar itself, in place of a vector that has it in every lane.
fn scale_by_scalars(cx: Context<'_>, body: &mut Body) -> Result<()> {
    let is_product = |dfg: &Dfg, inst: Value| {
        let node = &dfg[inst];
        node.op == Op::Binary(BinaryOp::FMul) && may_rearrange(node.flags, cx.options)
    };
    let splatted = |dfg: &Dfg, vector: Value| {
        let (&first, rest) = dfg.operands(vector).split_first()?;
        let is_splat = is_instruction(dfg, vector, Opcode::CompositeConstruct)
            && !dfg.ty(first).is_vector()
            && rest.iter().all(|&lane| lane == first);
        is_splat.then_some(first)
    };
    cx.rewrite(body, is_product, |b, product| {
        let [left, right] = b.args(product);
        let operands = match [left, right].map(|operand| splatted(&b.body.dfg, operand)) {
            [_, Some(scalar)] => [left, scalar],
            [Some(scalar), _] => [right, scalar],
            _ => return Ok(Edit::Keep),
        };
        Ok(Edit::Replace(b.spirv(Opcode::VectorTimesScalar, b.ty(product), &operands)))
    })
}

fn repeats(dfg: &Dfg, inst: Value) -> Repeats {
    let node = &dfg[inst];
    match node.op {
        Op::Phi(_) | Op::Alloca(..) | Op::Freeze | Op::Debug(_) => Repeats::Never,
        Op::Load(access) if access.ordering.is_none() && !node.flags.contains(Flags::VOLATILE) => {
            match dfg.ty(dfg.operands(inst)[0]).address_space() {
                // The one input that can change is a boolean: `HelperInvocation`.
                Some(spaces::INPUT) if node.ty != Type::I1 => Repeats::Always,
                Some(spaces::UNIFORM | spaces::UNIFORM_CONSTANT | spaces::PUSH_CONSTANT) => {
                    Repeats::Always
                }
                _ => Repeats::UntilWrite,
            }
        }
        Op::Target(op) if only_computes(dfg, inst, SpirvOp::decode(op)) => Repeats::Always,
        op if op.is_pure() => Repeats::Always,
        _ => Repeats::Writes,
    }
}

/// Whether one of SPIR-V's own instructions depends on its operands alone, and has no effect.
fn only_computes(dfg: &Dfg, inst: Value, op: SpirvOp) -> bool {
    match op {
        SpirvOp::View(_) | SpirvOp::Specialized { .. } => true,
        SpirvOp::Instruction(Opcode::AccessChain | Opcode::InBoundsAccessChain) => true,
        SpirvOp::Instruction(opcode) => matches!(
            opcode.class(),
            Class::Arithmetic | Class::Bit | Class::Composite | Class::RelationalAndLogical
        ),
        SpirvOp::Extended(extended) => {
            extended.set() == ExtInstSet::GlslStd450
                && dfg.operands(inst).iter().all(|&operand| !dfg.ty(operand).is_pointer())
        }
        _ => false,
    }
}
