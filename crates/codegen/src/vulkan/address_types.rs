//! Which types are, or hold, what a shader cannot keep in memory.

use hashbrown::HashSet;
use spirv_llc_ir::{Type, Types};

use super::resources::is_handle;

/// Whether a value of this type refers to a variable or a resource.
#[inline]
pub(super) fn is_address(types: &Types, ty: Type) -> bool {
    ty.address_space().is_some() || is_handle(types, ty)
}

/// Whether a value of `ty` is, or has in it, a pointer or a handle.
pub(super) fn holds_address(types: &Types, ty: Type) -> bool {
    !types.holds_only_numbers(ty) && has_leaf(types, ty, |leaf| is_address(types, leaf))
}

/// Whether `ty`, or any member of it at any depth, is no aggregate and passes `test`.
pub(super) fn has_leaf(types: &Types, ty: Type, test: impl Fn(Type) -> bool) -> bool {
    if !types.is_aggregate(ty) {
        return test(ty);
    }
    // Literal structs share their parts, so each is visited once.
    let (mut pending, mut seen) = (vec![ty], HashSet::new());
    while let Some(ty) = pending.pop() {
        match types.data(ty).filter(|_| types.is_aggregate(ty)) {
            Some(data) => pending.extend(data.parts().filter(|&part| seen.insert(part))),
            None if test(ty) => return true,
            None => {}
        }
    }
    false
}
