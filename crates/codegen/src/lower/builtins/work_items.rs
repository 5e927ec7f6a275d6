//! Work-item functions, which read SPIR-V's builtin variables.

use spirv_llc_ir::{Builder, IntPredicate, Op, Type, Value};
use spirv_llc_mc_desc::BuiltIn;
use spirv_llc_target_info::Subtarget;

use super::{Lowering, typing, with};
use crate::target::spirv_op::SpirvBuilder;

pub(super) fn find(name: &str) -> Option<Lowering> {
    Some(query(match name {
        "get_work_dim" => BuiltIn::WorkDim,
        "get_global_id" => BuiltIn::GlobalInvocationId,
        "get_global_size" => BuiltIn::GlobalSize,
        "get_global_offset" => BuiltIn::GlobalOffset,
        "get_global_linear_id" => BuiltIn::GlobalLinearId,
        "get_local_id" => BuiltIn::LocalInvocationId,
        "get_local_size" => BuiltIn::WorkgroupSize,
        "get_local_linear_id" => BuiltIn::LocalInvocationIndex,
        "get_enqueued_local_size" => BuiltIn::EnqueuedWorkgroupSize,
        "get_group_id" => BuiltIn::WorkgroupId,
        "get_num_groups" => BuiltIn::NumWorkgroups,
        "get_sub_group_id" => BuiltIn::SubgroupId,
        "get_sub_group_size" => BuiltIn::SubgroupSize,
        "get_sub_group_local_id" | "__hlsl_wave_get_lane_index" => {
            BuiltIn::SubgroupLocalInvocationId
        }
        "get_max_sub_group_size" => BuiltIn::SubgroupMaxSize,
        "get_num_sub_groups" => BuiltIn::NumSubgroups,
        "get_enqueued_num_sub_groups" => BuiltIn::NumEnqueuedSubgroups,
        "get_sub_group_eq_mask" => BuiltIn::SubgroupEqMask,
        "get_sub_group_ge_mask" => BuiltIn::SubgroupGeMask,
        "get_sub_group_gt_mask" => BuiltIn::SubgroupGtMask,
        "get_sub_group_le_mask" => BuiltIn::SubgroupLeMask,
        "get_sub_group_lt_mask" => BuiltIn::SubgroupLtMask,
        _ => return None,
    }))
}

/// The type that the environment gives a compute builtin.
pub(crate) fn variable_type(target: &Subtarget, builtin: BuiltIn) -> Option<Type> {
    use BuiltIn as B;
    let size = if target.is_vulkan() { Type::I32 } else { Type::int(target.pointer_width()) };
    Some(match builtin {
        B::GlobalInvocationId | B::GlobalOffset | B::LocalInvocationId | B::WorkgroupId => {
            size.vector(3)
        }
        _ if is_extent(builtin) => size.vector(3),
        B::GlobalLinearId | B::LocalInvocationIndex => size,
        B::WorkDim
        | B::SubgroupId
        | B::SubgroupSize
        | B::SubgroupLocalInvocationId
        | B::SubgroupMaxSize => Type::I32,
        B::NumSubgroups | B::NumEnqueuedSubgroups => Type::I32,
        B::SubgroupEqMask
        | B::SubgroupGeMask
        | B::SubgroupGtMask
        | B::SubgroupLeMask
        | B::SubgroupLtMask => Type::I32.vector(4),
        _ => return None,
    })
}

/// Whether a builtin is 1, rather than 0, in a dimension that does not exist.
fn is_extent(builtin: BuiltIn) -> bool {
    use BuiltIn as B;
    matches!(
        builtin,
        B::GlobalSize | B::WorkgroupSize | B::EnqueuedWorkgroupSize | B::NumWorkgroups
    )
}

pub(crate) fn load(b: &mut Builder<'_>, builtin: BuiltIn, ty: Type) -> Value {
    let variable = b.builtin_variable(builtin, ty);
    b.load(ty, variable, b.types.align(ty))
}

/// The builtin that gives a variable whole, or the lane that its argument names.
pub(super) fn query(builtin: BuiltIn) -> Lowering {
    with(move |call| {
        let ty = variable_type(call.cx.target, builtin).unwrap_or(call.result);
        call.ensure(typing::values(ty))?;
        let value = match *call.args.as_slice() {
            [] => load(call.b, builtin, ty),
            [dimension] if ty.is_vector() && typing::int(call.ty(dimension)) => {
                axis(call.b, builtin, ty, dimension, |b| load(b, builtin, ty))
            }
            _ => return Err(call.misfit()),
        };
        call.convert_result(value, call.result)
    })
}

/// One dimension of a builtin, whose value `whole` gives if that dimension may exist.
pub(crate) fn axis(
    b: &mut Builder<'_>,
    builtin: BuiltIn,
    ty: Type,
    dimension: Value,
    whole: impl FnOnce(&mut Builder<'_>) -> Value,
) -> Value {
    let outside = b.constant(ty.scalar(), is_extent(builtin).into());
    let known = b.body.dfg.as_unsigned(dimension);
    if known.is_some_and(|dimension| dimension >= ty.lanes().into()) {
        return outside;
    }
    let whole = whole(b);
    let lane = b.inst(Op::ExtractElement, ty.scalar(), &[whole, dimension]);
    if known.is_some() {
        return lane;
    }
    let exists = b.icmp_with(IntPredicate::Ult, dimension, ty.lanes().into());
    b.select(exists, lane, outside)
}
