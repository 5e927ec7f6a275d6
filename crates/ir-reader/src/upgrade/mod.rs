//! What both readers share: the rules that turn the forms of every LLVM version into the one form
//! of our IR.

mod accuracy;
mod attributes;
mod calls;
mod constants;
mod intrinsics;
mod opaque_types;

use spirv_llc_ir::{CastOp, Type, Types};

pub(crate) use accuracy::{attach_max_error, max_error};
pub(crate) use attributes::{FlagAttribute, KERNEL_CONVENTIONS, memory_flags};
pub(crate) use calls::{orphan_phis, variadic_argument};
pub(crate) use constants::constant_node;
pub use constants::{aggregate_constant, data_constant, data_element_size};
pub(crate) use intrinsics::{Call, Callee, is_read_as_written};
pub(crate) use opaque_types::{pointee_hint, pointer_type};

/// Whether the nodes listed under a name are decoded.
pub(crate) fn keeps_named_metadata(name: &str, debug_info: bool) -> bool {
    match name {
        "llvm.module.flags" => true,
        "llvm.dbg.cu" => debug_info,
        _ => ["opencl.", "spirv.", "hlsl."].iter().any(|prefix| name.starts_with(prefix)),
    }
}

/// Whether a cast changed only a typed pointer's pointee, so that its result is its operand.
pub(crate) fn is_idle_cast(types: &Types, op: CastOp, from: Type, to: Type) -> bool {
    from == to
        && match op {
            CastOp::Bitcast => to.address_space().is_some() || types.as_target(to).is_some(),
            CastOp::AddrSpaceCast => types.as_target(to).is_some(),
            _ => false,
        }
}
