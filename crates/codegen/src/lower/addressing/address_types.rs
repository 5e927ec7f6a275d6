//! Which types are, or hold, what a shader cannot keep in memory.

use spirv_llc_ir::{Type, Types};

use crate::lower::resources::is_handle;

/// Whether a value of this type refers to a variable or a resource.
#[inline]
pub(super) fn is_address(types: &Types, ty: Type) -> bool {
    ty.address_space().is_some() || is_handle(types, ty)
}

/// Whether a value of `ty` is, or has in it, a pointer or a handle.
pub(crate) fn holds_address(types: &Types, ty: Type) -> bool {
    !types.holds_only_numbers(ty) && types.has_leaf(ty, |leaf| is_address(types, leaf))
}
