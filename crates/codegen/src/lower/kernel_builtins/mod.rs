//! Expands for Vulkan the instructions that `builtins` chose for OpenCL, apart from maths, images
//! and `printf`.
//!
//! ```text
//! %h = u_hadd <8 x i16> %a, %b       %h = add (and %a, %b), (lshr (xor %a, %b), 1)
//! %v = vloadn %i, ptr %p, 4          %v = load <4 x float>, (gep float, ptr %p, 4 * %i), align 4
//! %n = OpIsNormal float %x           %n = call i1 @llvm.is.fpclass(float %x, i32 264)
//! ```
//!
//! Each becomes plain IR or one of LLVM's intrinsics, so the later stages take it at any width and
//! length, and see every access to memory.

mod async_copies;
mod common;
mod conversions;
mod events;
mod float_formats;
mod group;
mod integers;
mod operators;
mod sub_groups;
mod vector_memory;
mod work_groups;

use spirv_llc_ir::{Body, Builder, Dfg, Edit, Flags, Op, Type, Value};
use spirv_llc_mc_desc::{Class, ExtInst, ExtInstSet, Opcode};
use spirv_llc_transforms::dead_code::remove_unused;

use self::conversions::Modifiers;
pub(crate) use self::work_groups::Scratch;
use crate::lower::context::HelperContext;
use crate::lower::prepare;
use crate::support::error::Result;
use crate::target::spirv_op::SpirvOp;

/// An instruction, taken apart.
#[derive(Clone, Copy)]
struct Inst<'i> {
    ty: Type,
    /// Its fast-math flags.
    flags: Flags,
    args: &'i [Value],
}

pub(crate) fn run(cx: HelperContext<'_>, scratch: Scratch, body: &mut Body) -> Result<()> {
    let mut took_pointer = prepare::simplify_accesses(cx, body)?;
    prepare::decorate_constrained_conversions(cx, body)?;
    let modifiers = conversions::take_modifiers(cx.plain, body)?;
    let is_wanted = |dfg: &Dfg, inst: Value| {
        matches!(dfg[inst].op, Op::Target(_)) || modifiers.contains_key(&inst)
    };
    cx.rewrite(body, is_wanted, |b, value| {
        let node = b.body.dfg[value];
        let args = b.operands(value);
        let inst = Inst { ty: node.ty, flags: node.flags & Flags::FAST, args: &args };
        let modifiers = modifiers.get(&value).copied().unwrap_or_default();
        let expansion = match (node.op, SpirvOp::of(&b.body.dfg, value)) {
            (_, Some(SpirvOp::Extended(function))) => extended(b, function, inst),
            (_, Some(SpirvOp::Instruction(opcode))) => {
                core(cx, scratch, b, opcode, inst, modifiers)?
            }
            (Op::Cast(op), _) => conversions::cast(b, op, inst, modifiers),
            _ => None,
        };
        let Some(expansion) = expansion else { return Ok(Edit::Keep) };
        took_pointer |= args.iter().any(|&arg| b.ty(arg).is_pointer());
        Ok(if node.ty == Type::VOID { Edit::Remove } else { Edit::Replace(expansion) })
    })?;
    took_pointer |= events::erase(cx.plain, body)?;

    // A pointer that is left over could make its object escape.
    if took_pointer {
        remove_unused(body, |dfg, inst| dfg[inst].op.is_pure() || viewed(dfg, inst).is_some());
    }
    Ok(())
}

/// What stands for an extended instruction, unless it is another stage's.
fn extended(b: &mut Builder<'_>, function: ExtInst, inst: Inst<'_>) -> Option<Value> {
    if function.set() != ExtInstSet::OpenClStd {
        return None;
    }
    integers::expand(b, function, inst)
        .or_else(|| common::expand(b, function, inst))
        .or_else(|| vector_memory::expand(b, function, inst))
}

/// What stands for a core instruction, unless Vulkan takes it as it is or it is another stage's.
fn core(
    cx: HelperContext<'_>,
    scratch: Scratch,
    b: &mut Builder<'_>,
    opcode: Opcode,
    inst: Inst<'_>,
    modifiers: Modifiers,
) -> Result<Option<Value>> {
    Ok(match opcode {
        Opcode::GroupAsyncCopy => Some(async_copies::copy(b, inst)?),
        Opcode::GroupWaitEvents => Some(async_copies::wait(b, inst)?),
        _ if let Some(operation) = work_groups::Collective::of(opcode) => {
            Some(work_groups::expand(cx, scratch, b, operation, inst)?)
        }
        _ if opcode.class() == Class::NonUniform => Some(sub_groups::expand(b, opcode, inst)?),
        _ => conversions::expand(b, opcode, inst, modifiers)
            .or_else(|| operators::expand(b, opcode, inst)),
    })
}

/// The type that a builtin's operand points to, and the pointer without that view of it.
fn viewed(dfg: &Dfg, operand: Value) -> Option<(Type, Value)> {
    let SpirvOp::View(pointee) = SpirvOp::of(dfg, operand)? else { return None };
    Some((pointee, dfg.resolve(dfg.operands(operand)[0])))
}

/// The word of an operand that is a literal.
fn literal(dfg: &Dfg, operand: Value) -> Option<u32> {
    if let SpirvOp::Literal(word) = SpirvOp::of(dfg, operand)? { Some(word) } else { None }
}

/// The width of each lane of a type that `builtins` found to be made of numbers.
fn lane_bits(ty: Type) -> u32 {
    ty.scalar_bits().expect("the builtin's signature takes only numbers here")
}

/// The integers of the same shape and width.
fn integers_like(ty: Type) -> Type {
    ty.with_scalar(Type::int(lane_bits(ty)))
}

/// A vector or a scalar of type `ty`, from a function that builds each lane by its number.
fn by_lanes(
    b: &mut Builder<'_>,
    ty: Type,
    mut build: impl FnMut(&mut Builder<'_>, u32) -> Value,
) -> Value {
    let lanes: Vec<Value> = (0..ty.lanes()).map(|lane| build(b, lane)).collect();
    if ty.is_vector() { b.vector(&lanes) } else { lanes[0] }
}

/// One lane of a vector, or a scalar itself.
fn lane_of(b: &mut Builder<'_>, value: Value, lane: u32) -> Value {
    if b.ty(value).is_vector() { b.extract_lane(value, lane) } else { value }
}
