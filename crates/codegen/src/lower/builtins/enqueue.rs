//! Device-side enqueue: queues, events, ranges and blocks.

use spirv_llc_ir::{
    AddressSpace, Align, Body, CastOp, Dfg, Edit, GlobalValue, Module, Op, Type, Value,
};
use spirv_llc_mc_desc::{Extension, Opcode};
use spirv_llc_target_info::Subtarget;
use spirv_llc_transforms::dead_code::remove_unused;

use super::call::{Call, Values};
use super::instruction::instruction;
use super::{Lowering, with};
use crate::lower::context::Context;
use crate::support::error::Result;
use crate::target::pointers::{Offsets, base_of};
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

pub(super) fn find(name: &str) -> Option<Lowering> {
    use Opcode as O;
    Some(match name {
        "get_default_queue" => instruction(O::GetDefaultQueue),
        "create_user_event" => instruction(O::CreateUserEvent),
        "retain_event" => instruction(O::RetainEvent),
        "release_event" => instruction(O::ReleaseEvent),
        "is_valid_event" => instruction(O::IsValidEvent),
        "set_user_event_status" => instruction(O::SetUserEventStatus),
        "capture_event_profiling_info" => instruction(O::CaptureEventProfilingInfo),
        "enqueue_marker" => instruction(O::EnqueueMarker),
        "ndrange_1D" => with(|call| range(call, 1)),
        "ndrange_2D" => with(|call| range(call, 2)),
        "ndrange_3D" => with(|call| range(call, 3)),
        "__enqueue_kernel_basic" | "__enqueue_kernel_varargs" | "__enqueue_kernel_vaargs" => {
            with(|call| enqueue(call, 0))
        }
        "__enqueue_kernel_basic_events"
        | "__enqueue_kernel_events_varargs"
        | "__enqueue_kernel_events_vaargs" => with(|call| enqueue(call, 3)),
        "__get_kernel_work_group_size_impl" => query(O::GetKernelWorkGroupSize),
        "__get_kernel_preferred_work_group_size_multiple_impl" => {
            query(O::GetKernelPreferredWorkGroupSizeMultiple)
        }
        "__get_kernel_sub_group_count_for_ndrange_impl" => query(O::GetKernelNDrangeSubGroupCount),
        "__get_kernel_max_sub_group_size_for_ndrange_impl" => {
            query(O::GetKernelNDrangeMaxSubGroupSize)
        }
        _ => return None,
    })
}

/// The arguments are `[[offset,] global size, [local size]]`, each a `size_t` or a pointer to one
/// for each dimension.
fn range(call: &mut Call<'_, '_>, dimensions: u64) -> Result<Value> {
    let size = call.size_type();
    let ty = if dimensions == 1 { size } else { call.cx.types.array(size, dimensions) };
    let mut sizes = call.args.clone();
    for value in &mut sizes {
        if dimensions > 1 && call.ty(*value).is_pointer() {
            *value = call.b.load(ty, *value, call.cx.types.align(size));
        } else if call.ty(*value).is_int() {
            *value = call.resize(*value, size);
        }
    }
    let zero = call.b.zero(ty);
    let operands = match *sizes.as_slice() {
        [global] => [global, zero, zero],
        [global, local] => [global, local, zero],
        [offset, global, local] => [global, local, offset],
        _ => return Err(call.misfit()),
    };
    call.instruction(Opcode::BuildNDRange, call.result, &operands)
}

pub(super) fn is_range(call: &Call<'_, '_>, result: Type, operands: &[Value]) -> bool {
    let types = call.cx.types;
    let ty = call.ty(operands[0]);
    let (element, length) = types.as_array(ty).unwrap_or((ty, 1));
    types.as_struct(result).is_some() && element == call.size_type() && (1..=3).contains(&length)
}

/// The kernel that a pointer is the address of.
pub(super) fn invoke(call: &mut Call<'_, '_>, pointer: Value) -> Result<Value> {
    let dfg = &call.b.body.dfg;
    match dfg[base_of(dfg, pointer, Offsets::None)].op {
        Op::Global(GlobalValue::Function(function)) => {
            Ok(call.b.spirv_leaf(SpirvOp::FunctionId(function)))
        }
        _ => Err(call.needs("a block whose function is known at compile time")),
    }
}

/// Whether an instruction has an operand that [`invoke`] gave.
pub(super) fn names_kernel(dfg: &Dfg, inst: Value) -> bool {
    let is_kernel = |&operand| matches!(SpirvOp::of(dfg, operand), Some(SpirvOp::FunctionId(_)));
    dfg.operands(inst).iter().any(is_kernel)
}

/// Removes the casts that [`invoke`] looked through, since a function's address needs an extension.
pub(super) fn drop_unused_addresses(body: &mut Body) {
    remove_unused(body, |dfg, inst| {
        matches!(dfg[base_of(dfg, inst, Offsets::None)].op, Op::Global(GlobalValue::Function(_)))
    });
}

/// A block's four operands: its kernel, its literal, and the literal's size and alignment.
fn block(call: &mut Call<'_, '_>, kernel: Value, literal: Value) -> Result<[Value; 4]> {
    call.ensure(call.ty(literal).is_pointer())?;
    let types = call.cx.types;
    let [size, align] =
        match call.traced_pointee(literal).filter(|&ty| types.as_struct(ty).is_some()) {
            // clang packs the literal's struct, so its alignment is that of its members.
            Some(ty) => {
                let members = types.data(ty).into_iter().flat_map(|data| data.parts());
                let align = members.map(|member| types.align(member)).max().unwrap_or_default();
                [types.size(ty), align.bytes()].map(|bytes| call.b.constant(Type::I32, bytes))
            }
            // Every literal starts with the two.
            None => [0, 4].map(|offset| {
                let field = call.b.byte_offset(literal, offset);
                call.b.load(Type::I32, field, Align::covering(4))
            }),
        };
    Ok([invoke(call, kernel)?, literal, size, align])
}

fn query(opcode: Opcode) -> Lowering {
    with(move |call| {
        let args = call.args.clone();
        let &[ref range @ .., kernel, literal] = args.as_slice() else { return Err(call.misfit()) };
        let operands: Values = range.iter().copied().chain(block(call, kernel, literal)?).collect();
        call.instruction(opcode, call.result, &operands)
    })
}

/// Arguments: queue, flags, range, so many about events, the block, then perhaps the sizes of its
/// local memory.
///
/// The specification has the range and the sizes as values, but both of LLVM's producers give their
/// addresses, and that is what drivers read.
fn enqueue(call: &mut Call<'_, '_>, event_args: usize) -> Result<Value> {
    const MAX_LOCAL_SIZES: u32 = 255;
    let args = call.args.clone();
    let Some((head, &[kernel, literal, ref local @ ..])) = args.split_at_checked(3 + event_args)
    else {
        return Err(call.misfit());
    };
    let mut operands = Values::from_slice(head);
    if event_args == 0 {
        let generic = AddressSpace::new(call.cx.target.generic_address_space());
        let no_events = call.b.zero(Type::pointer(generic));
        operands.extend([call.b.i32(0), no_events, no_events]);
    }
    operands.extend(block(call, kernel, literal)?);
    if let &[count, sizes] = local {
        let count = call.word(count, "number of local sizes")?;
        let size = call.size_type();
        call.ensure(count <= MAX_LOCAL_SIZES && call.ty(sizes).is_pointer())?;
        for index in 0..count {
            let index = call.b.i32(index);
            operands.push(call.b.gep(size, sizes, &[index]));
        }
    } else {
        call.ensure(local.is_empty())?;
    }
    call.instruction(Opcode::EnqueueKernel, call.result, &operands)
}

pub(crate) fn is_block_function(name: &str) -> bool {
    name.starts_with("__") && name.contains("_block_invoke")
}

/// Whether a value is the address of a block's function, cast or not.
fn is_block_address(module: &Module, dfg: &Dfg, value: Value) -> bool {
    let origin = if dfg[value].op == Op::Cast(CastOp::AddrSpaceCast) {
        dfg.operands(value)[0]
    } else {
        value
    };
    let Op::Global(global @ GlobalValue::Function(_)) = dfg[origin].op else { return false };
    is_block_function(module.name(global))
}

/// A block's literal holds its function's address, which core SPIR-V cannot express. OpenCL C
/// resolves every call of a block at compile time and never reads the address, so null stands in.
///
/// Returns whether bodies need [`drop_block_addresses`].
pub(super) fn drop_block_addresses_in_initializers(
    module: &mut Module,
    target: &Subtarget,
) -> bool {
    if target.allows(Extension::SPV_INTEL_function_pointers)
        || !module.functions.values().any(|function| is_block_function(&function.name))
    {
        return false;
    }
    let constants = module.constants.iter().map(|(value, _)| value);
    for value in constants
        .filter(|&value| is_block_address(module, &module.constants, value))
        .collect::<Vec<_>>()
    {
        module.constants[value].op = Op::Null;
        module.constants.set_operands(value, &[]);
    }
    true
}

pub(super) fn drop_block_addresses(cx: Context<'_>, body: &mut Body) -> Result<()> {
    cx.rewrite(
        body,
        |dfg, inst| is_block_address(cx.module, dfg, inst),
        |b, inst| Ok(Edit::Replace(b.zero(b.ty(inst)))),
    )
}
