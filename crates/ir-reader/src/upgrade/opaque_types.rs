//! Typed pointers. Before LLVM 16, images, samplers and their kin were pointers to opaque structs
//! with set names.

use spirv_llc_ir::limits::TypeError;
use spirv_llc_ir::{AddressSpace, Type, TypeData, Types};

/// The type of a value that the input gives as `pointee addrspace(space)*`.
pub(crate) fn pointer_type(types: &Types, pointee: Type, space: AddressSpace) -> Type {
    match types.data(pointee) {
        Some(TypeData::Opaque(name)) => types.handle_named(name),
        _ => None,
    }
    .unwrap_or(Type::pointer(space))
}

/// What is kept of a type as another pointer's pointee. `ty` is its type as a value, and `pointee`
/// its own hint.
pub(crate) fn pointee_hint(
    types: &Types,
    ty: Type,
    pointee: Option<Type>,
) -> Result<Type, TypeError> {
    match (pointee, ty.address_space()) {
        (Some(pointee), Some(space)) if ty.is_pointer() => {
            types.try_intern(TypeData::TypedPointer(pointee, space))
        }
        _ => Ok(ty),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pointers_to_named_structs_become_what_clang_writes_today() {
        let types = Types::default();
        for (name, expected) in [
            ("opencl.image1d_buffer_wo_t", r#"target("spirv.Image", void, 5, 0, 0, 0, 0, 0, 1)"#),
            (
                "opencl.image2d_array_msaa_depth_rw_t.3",
                r#"target("spirv.Image", void, 1, 1, 1, 1, 0, 0, 2)"#,
            ),
            ("opencl.pipe_wo_t", r#"target("spirv.Pipe", 1)"#),
            ("opencl.clk_event_t", r#"target("spirv.DeviceEvent")"#),
            ("opencl.intel_sub_group_avc_mce_payload_t", r#"target("spirv.AvcMcePayloadINTEL")"#),
            (
                "spirv.SampledImage._float_1_0_0_0_0_0_0",
                r#"target("spirv.SampledImage", float, 1, 0, 0, 0, 0, 0, 0)"#,
            ),
            ("spirv.Sampler", r#"target("spirv.Sampler")"#),
            ("opencl.block", "ptr addrspace(1)"),
            ("struct.image2d_t", "ptr addrspace(1)"),
        ] {
            let ty = pointer_type(
                &types,
                types.intern(TypeData::Opaque(name.into())),
                AddressSpace::new(1),
            );
            assert_eq!(types.display(ty).to_string(), expected);
        }
    }
}
