//! Typed pointers. Before LLVM 16, images, samplers and their kin were pointers to opaque structs with set names.

use smallvec::SmallVec;
use spirv_llc_ir::limits::TypeError;
use spirv_llc_ir::{AddressSpace, Type, TypeData, Types};

/// The type of a value that the input gives as `pointee addrspace(space)*`.
pub(crate) fn pointer_type(types: &Types, pointee: Type, space: AddressSpace) -> Type {
    match types.data(pointee) {
        Some(TypeData::Opaque(name)) => target_type(types, name),
        _ => None,
    }
    .unwrap_or(Type::pointer(space))
}

/// What is kept of a type as another pointer's pointee. `ty` is its type as a value, and `pointee` its own hint.
pub(crate) fn pointee_hint(types: &Types, ty: Type, pointee: Option<Type>) -> Result<Type, TypeError> {
    match (pointee, ty.address_space()) {
        (Some(pointee), Some(space)) if ty.is_pointer() => types.try_intern(TypeData::TypedPointer(pointee, space)),
        _ => Ok(ty),
    }
}

fn target_type(types: &Types, name: &str) -> Option<Type> {
    // Linking modules gives a repeated name a number.
    let name = match name.rsplit_once('.') {
        Some((stem, number)) if number.bytes().all(|byte| byte.is_ascii_digit()) => stem,
        _ => name,
    };
    match name.split_once('.')? {
        ("opencl", name) => opencl_type(types, name.strip_suffix("_t")?),
        ("spirv", name) => spirv_type(types, name),
        _ => None,
    }
}

/// `name` is what stands between `opencl.` and `_t`.
fn opencl_type(types: &Types, name: &str) -> Option<Type> {
    let (stem, access) = match name.rsplit_once('_') {
        Some((stem, "ro")) => (stem, 0),
        Some((stem, "wo")) => (stem, 1),
        Some((stem, "rw")) => (stem, 2),
        _ => (name, 0),
    };
    let plain = |name| Some(types.target(name, &[], &[]));
    match stem {
        "sampler" => plain("spirv.Sampler"),
        "event" => plain("spirv.Event"),
        "clk_event" => plain("spirv.DeviceEvent"),
        "queue" => plain("spirv.Queue"),
        "reserve_id" => plain("spirv.ReserveId"),
        "pipe" => Some(types.target("spirv.Pipe", &[], &[access])),
        _ => match stem.strip_prefix("intel_sub_group_") {
            Some(words) => plain(&format!("spirv.{}INTEL", camel_case(words))),
            None => image_type(types, stem, access),
        },
    }
}

fn camel_case(words: &str) -> String {
    let capitalized = |word| str::char_indices(word).map(|(at, c)| if at == 0 { c.to_ascii_uppercase() } else { c });
    words.split('_').flat_map(capitalized).collect()
}

fn image_type(types: &Types, name: &str, access: u32) -> Option<Type> {
    let mut words = name.split('_');
    let mut dim = ["image1d", "image2d", "image3d"].iter().position(|&first| name.starts_with(first))? as u32;
    words.next();
    let (mut depth, mut arrayed, mut multisampled) = (0, 0, 0);
    for word in words {
        match word {
            "buffer" => dim = 5,
            "depth" => depth = 1,
            "array" => arrayed = 1,
            "msaa" => multisampled = 1,
            _ => return None,
        }
    }
    Some(types.target("spirv.Image", &[Type::VOID], &[dim, depth, arrayed, multisampled, 0, 0, access]))
}

/// `name` is the translator's spelling after `spirv.`, such as `Image._void_1_0_0_0_0_0_0`.
fn spirv_type(types: &Types, name: &str) -> Option<Type> {
    let (kind, parameters) = name.split_once("._").unwrap_or((name, ""));
    let (mut type_parameters, mut ints) = (SmallVec::<[Type; 1]>::new(), SmallVec::<[u32; 8]>::new());
    for parameter in parameters.split('_').filter(|parameter| !parameter.is_empty()) {
        match parameter.parse() {
            Ok(number) => ints.push(number),
            Err(_) => type_parameters.push(scalar_type(parameter)?),
        }
    }
    Some(types.target(&format!("spirv.{kind}"), &type_parameters, &ints))
}

fn scalar_type(name: &str) -> Option<Type> {
    Some(match name {
        "void" => Type::VOID,
        "half" => Type::HALF,
        "bfloat16" => Type::BFLOAT,
        "float" => Type::FLOAT,
        "double" => Type::DOUBLE,
        "char" | "uchar" => Type::I8,
        "short" | "ushort" => Type::I16,
        "int" | "uint" => Type::I32,
        "long" | "ulong" => Type::I64,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pointers_to_named_structs_become_what_clang_writes_today() {
        let types = Types::default();
        for (name, expected) in [
            ("opencl.image1d_buffer_wo_t", r#"target("spirv.Image", void, 5, 0, 0, 0, 0, 0, 1)"#),
            ("opencl.image2d_array_msaa_depth_rw_t.3", r#"target("spirv.Image", void, 1, 1, 1, 1, 0, 0, 2)"#),
            ("opencl.pipe_wo_t", r#"target("spirv.Pipe", 1)"#),
            ("opencl.clk_event_t", r#"target("spirv.DeviceEvent")"#),
            ("opencl.intel_sub_group_avc_mce_payload_t", r#"target("spirv.AvcMcePayloadINTEL")"#),
            ("spirv.SampledImage._float_1_0_0_0_0_0_0", r#"target("spirv.SampledImage", float, 1, 0, 0, 0, 0, 0, 0)"#),
            ("spirv.Sampler", r#"target("spirv.Sampler")"#),
            ("opencl.block", "ptr addrspace(1)"),
            ("struct.image2d_t", "ptr addrspace(1)"),
        ] {
            let ty = pointer_type(&types, types.intern(TypeData::Opaque(name.into())), AddressSpace::new(1));
            assert_eq!(types.display(ty).to_string(), expected);
        }
    }
}
