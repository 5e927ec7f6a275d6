//! Finds the optional integer types that a function can do without, so that a module asks no
//! feature of a Vulkan device for what only the optimiser made.
//!
//! ```text
//! %byte = trunc i32 %x to i8      %byte = and i32 %x, 255
//! %third = udiv i8 %byte, 3       %third = udiv i32 %byte, 3
//! ```
//!
//! A type is needed if it is in memory, in an aggregate or in a call, or if emulating it is dear.

use spirv_llc_ir::{BinaryOp, Body, CastOp, Dfg, Op, Type, Value};
use spirv_llc_target_info::Subtarget;

use super::integer_instructions::is_comparing_instruction;
use crate::target::rules::OptionalInt;
use crate::target::spirv_op::SpirvOp;

/// How many operations on 64 bits a kernel's function may have split into words, counting each
/// lane. One with more means to compute in 64 bits.
const MAX_SPLIT_OPERATIONS: u32 = 64;

/// How a function uses a type. The greatest of its uses decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    None,
    Needless,
    Needed,
}

/// The types that a function uses, and is better off without.
pub(super) fn needless_ints(
    target: &Subtarget,
    body: &Body,
) -> impl Iterator<Item = OptionalInt> + use<> {
    // A shader's source seldom computes in 64 bits, and the optimiser often does: it tests a bit of
    // a mask in place of a `switch`, and copies small structs as integers.
    let is_shader = !target.has_opencl_source();
    let dfg = &body.dfg;
    let mut usages = [Usage::None; OptionalInt::ALL.len()];
    let mut split_operations = 0u32;
    for value in body.params.iter().copied().chain(body.insts()) {
        // Debug info must not change the code.
        if matches!(dfg[value].op, Op::Debug(_)) {
            continue;
        }
        let mut split_lanes = 0;
        for ty in types_named_by(dfg, value) {
            if matches!(ty, Type::I32 | Type::FLOAT | Type::VOID) {
                continue;
            }
            let Some(int) = OptionalInt::holding(as_held(ty)) else { continue };
            let is_needless = ty.float_kind().is_none()
                && (is_cheap_without(int, dfg, value) || is_shader && is_shift(dfg, value));
            let usage = if is_needless { Usage::Needless } else { Usage::Needed };
            usages[int as usize] = usages[int as usize].max(usage);
            if int == OptionalInt::I64 {
                split_lanes = split_lanes.max(ty.lanes());
            }
        }
        split_operations = split_operations.saturating_add(split_lanes);
    }
    if split_operations > MAX_SPLIT_OPERATIONS && !is_shader {
        usages[OptionalInt::I64 as usize] = Usage::Needed;
    }
    OptionalInt::ALL.into_iter().filter(move |&int| usages[int as usize] == Usage::Needless)
}

/// The types of a value and its operands, and any other that they name.
fn types_named_by(dfg: &Dfg, value: Value) -> impl Iterator<Item = Type> {
    let named = |value: Value| match (dfg[value].op, SpirvOp::of(dfg, value)) {
        (Op::Alloca(ty, _) | Op::Gep(ty), _) => ty,
        (_, Some(SpirvOp::View(ty) | SpirvOp::TypeId(ty))) => ty,
        _ => dfg.ty(value),
    };
    let operands = match (dfg[value].op, dfg.operands(value)) {
        // A constant lane is a literal, whatever its type.
        (Op::ExtractElement | Op::InsertElement, [rest @ .., lane])
            if dfg[*lane].op.is_constant() =>
        {
            rest
        }
        (_, operands) => operands,
    };
    std::iter::once(value).chain(operands.iter().copied()).map(named)
}

/// A float that the target may lack counts as its bits.
fn as_held(ty: Type) -> Type {
    match ty.float_kind() {
        Some(kind) if ![Type::HALF, Type::FLOAT, Type::DOUBLE].contains(&ty.scalar()) => {
            Type::int(kind.bits())
        }
        _ => ty,
    }
}

fn is_shift(dfg: &Dfg, value: Value) -> bool {
    matches!(dfg[value].op, Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr))
}

/// Whether a few instructions do what `value` does with `int`.
fn is_cheap_without(int: OptionalInt, dfg: &Dfg, value: Value) -> bool {
    use BinaryOp::*;
    let is_widened = int != OptionalInt::I64;
    match dfg[value].op {
        _ if is_shift(dfg, value) => is_widened || dfg[dfg.operands(value)[1]].op.is_constant(),
        Op::Binary(Mul) => dfg.ty(value).int_bits() <= Some(u64::BITS),
        Op::Binary(UDiv | SDiv | URem | SRem)
        | Op::Cast(CastOp::UiToFp | CastOp::SiToFp | CastOp::FpToUi | CastOp::FpToSi) => is_widened,
        Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::Bitcast) => true,
        Op::Binary(_) | Op::ICmp(_) | Op::Select | Op::Phi(_) | Op::Freeze | Op::Switch(_) => true,
        Op::ExtractElement | Op::InsertElement | Op::Shuffle(_) => true,
        _ => is_comparing_instruction(dfg, value),
    }
}
