//! Vector loads and stores, asynchronous copies and address-space casts.

use spirv_llc_ir::{BinaryOp, Builder, Type, Value};
use spirv_llc_mc_desc::{ExtInst, Opcode, Scope, StorageClass, opencl_std as cl};
use spirv_llc_target_info::Subtarget;

use super::call::Call;
use super::conversions::{Modifiers, split_lanes};
use super::instruction::scoped;
use super::typing::{Slot, Space};
use super::{Lowering, with};
use crate::support::error::Result;
use crate::target::spirv_op::SpirvBuilder;

pub(super) fn find(name: &str) -> Option<Lowering> {
    Some(match name {
        "async_work_group_copy" => with(async_copy),
        "async_work_group_strided_copy" => scoped(Scope::Workgroup, Opcode::GroupAsyncCopy),
        "wait_group_events" => scoped(Scope::Workgroup, Opcode::GroupWaitEvents),
        "to_global" | "__to_global" | "to_local" | "__to_local" | "to_private" | "__to_private" => {
            with(checked_cast)
        }
        "get_fence" => with(get_fence),
        "printf" => with(super::printing::printf),
        _ => return vector_access(name),
    })
}

fn vector_access(name: &str) -> Option<Lowering> {
    let (name, Modifiers { saturate: false, rounding }) = Modifiers::split(name) else {
        return None;
    };
    let (name, lanes) = split_lanes(name);
    // The instruction, and the literal that follows the arguments.
    let (inst, literal): (ExtInst, Option<u32>) = match (name, lanes, rounding.map(u32::from)) {
        ("vload", 2.., None) => (cl::vloadn, Some(lanes)),
        ("vload_half" | "vloada_half", 1, None) => (cl::vload_half, None),
        ("vload_half", _, None) => (cl::vload_halfn, Some(lanes)),
        ("vloada_half", _, None) => (cl::vloada_halfn, Some(lanes)),
        ("vstore", 2.., None) => (cl::vstoren, None),
        ("vstore_half" | "vstorea_half", 1, None) => (cl::vstore_half, None),
        ("vstore_half" | "vstorea_half", 1, mode) => (cl::vstore_half_r, mode),
        ("vstore_half", _, None) => (cl::vstore_halfn, None),
        ("vstore_half", _, mode) => (cl::vstore_halfn_r, mode),
        ("vstorea_half", _, None) => (cl::vstorea_halfn, None),
        ("vstorea_half", _, mode) => (cl::vstorea_halfn_r, mode),
        _ => return None,
    };
    Some(with(move |call| {
        let mut args = call.args.clone();
        call.ensure(
            call.result != Type::VOID
                || args.first().is_some_and(|&data| call.ty(data).lanes() == lanes),
        )?;
        args.extend(literal.map(|word| call.enumerant(word)));
        call.extended(inst, call.result, &args)
    }))
}

fn async_copy(call: &mut Call<'_, '_>) -> Result<Value> {
    let [destination, source, count, event] = call.exactly()?;
    let stride = call.b.constant(call.size_type(), 1);
    call.prefixed(
        Opcode::GroupAsyncCopy,
        &[Scope::Workgroup.into()],
        &[destination, source, count, stride, event],
    )
}

pub(super) fn checked_cast(call: &mut Call<'_, '_>) -> Result<Value> {
    call.ensure(matches!(call.args.len(), 1 | 2))?;
    let pointer =
        call.fill_slot(Slot::Pointer(Space::Generic, &Slot::T), Type::I8, call.args[0])?;
    let cast = cast_generic_pointer(call.b, call.cx.target, pointer, call.result);
    call.fit(cast)
}

/// A generic pointer to bytes as a `ty`, or null if it points elsewhere. `None` unless `ty` is in a
/// named address space.
pub(crate) fn cast_generic_pointer(
    b: &mut Builder<'_>,
    target: &Subtarget,
    pointer: Value,
    ty: Type,
) -> Option<Value> {
    use StorageClass as S;
    let space = ty.address_space().filter(|_| ty.is_pointer())?;
    let class @ (S::CrossWorkgroup | S::Workgroup | S::Function) =
        target.storage_class(space.number())?
    else {
        return None;
    };
    let operands = [pointer, b.literal(class)];
    Some(b.spirv(
        Opcode::GenericCastToPtrExplicit,
        b.types.typed_pointer(Type::I8, space),
        &operands,
    ))
}

/// The semantics' bits for local and global memory are the fence flags, shifted.
fn get_fence(call: &mut Call<'_, '_>) -> Result<Value> {
    let semantics =
        call.instruction(Opcode::GenericPtrMemSemantics, Type::I32, &call.args.clone())?;
    let flags = call.b.binary_with(BinaryOp::LShr, semantics, 8);
    call.convert_result(flags, call.result)
}
