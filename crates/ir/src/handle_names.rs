//! The names that images, samplers and their kin have where they are not written as target types.

use smallvec::SmallVec;

use crate::{AddressSpace, TargetType, Type, Types};

impl TargetType {
    /// The pointer that stood for it before LLVM had target types.
    pub fn as_pointer(&self) -> Type {
        Type::pointer(AddressSpace::new(match self.name.trim_start_matches("spirv.") {
            "Image" | "SignedImage" | "SampledImage" | "VmeImageINTEL" => 1,
            "Pipe" | "PipeStorage" | "CooperativeMatrixKHR" | "JointMatrixINTEL" => 1,
            "Sampler" => 2,
            _ => 0,
        }))
    }
}

impl Types {
    /// The target type that an opaque struct's name stands for, such as `opencl.image2d_ro_t` or
    /// `spirv.Pipe._0`.
    pub fn handle_named(&self, name: &str) -> Option<Type> {
        // Linking modules gives a repeated name a number.
        let name = match name.rsplit_once('.') {
            Some((stem, number)) if number.bytes().all(|byte| byte.is_ascii_digit()) => stem,
            _ => name,
        };
        match name.split_once('.')? {
            ("opencl", name) => opencl_type(self, name.strip_suffix("_t")?),
            ("spirv", name) => spirv_type(self, name),
            _ => None,
        }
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
    let capitalized = |word| {
        str::char_indices(word).map(|(at, c)| if at == 0 { c.to_ascii_uppercase() } else { c })
    };
    words.split('_').flat_map(capitalized).collect()
}

fn image_type(types: &Types, name: &str, access: u32) -> Option<Type> {
    let mut words = name.split('_');
    let mut dim =
        ["image1d", "image2d", "image3d"].iter().position(|&first| name.starts_with(first))? as u32;
    words.next();
    let mut depth = 0;
    let mut arrayed = 0;
    let mut multisampled = 0;
    for word in words {
        match word {
            "buffer" => dim = 5,
            "depth" => depth = 1,
            "array" => arrayed = 1,
            "msaa" => multisampled = 1,
            _ => return None,
        }
    }
    Some(types.target(
        "spirv.Image",
        &[Type::VOID],
        &[dim, depth, arrayed, multisampled, 0, 0, access],
    ))
}

/// `name` is the translator's spelling after `spirv.`, such as `Image._void_1_0_0_0_0_0_0`.
fn spirv_type(types: &Types, name: &str) -> Option<Type> {
    let (kind, parameters) = name.split_once("._").unwrap_or((name, ""));
    let mut type_parameters = SmallVec::<[Type; 1]>::new();
    let mut ints = SmallVec::<[u32; 8]>::new();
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
