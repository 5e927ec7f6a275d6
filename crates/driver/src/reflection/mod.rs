//! What a host must know to run a module on Vulkan, as the JSON of `docs/reference/reflection.md`.

mod block_layout;
mod data_types;
mod declarations;
mod needs;
mod shaders;
mod table;

use serde_json::{Value, json};
use spirv_llc_codegen::reflection::{
    Argument, ArgumentKind, ArgumentProperty, Binding, BufferContents, BufferPlace, ImageKind,
    Kernel, LiteralSampler, ModuleBuffer, PrintfString, PropertyKind, Reflection, Relocation, Slot,
};
use spirv_llc_mc_desc::{self as mc, ExecutionModel};

use self::declarations::Declarations;
use self::needs::Needs;

/// It changes only if a host that follows the docs would misread the output.
const FORMAT_VERSION: u32 = 1;

const ADDRESS_SIZE: u32 = 8;

const STAGES: &[(ExecutionModel, &str)] = &[
    (ExecutionModel::GLCompute, "compute"),
    (ExecutionModel::Vertex, "vertex"),
    (ExecutionModel::TessellationControl, "tessellation_control"),
    (ExecutionModel::TessellationEvaluation, "tessellation_evaluation"),
    (ExecutionModel::Geometry, "geometry"),
    (ExecutionModel::TaskEXT, "task"),
    (ExecutionModel::MeshEXT, "mesh"),
    (ExecutionModel::Fragment, "fragment"),
];

/// `kernels` is `None` for shaders.
pub(crate) fn to_json(module: &mc::Module, kernels: Option<&Reflection>) -> String {
    let ids = Declarations::of(module);
    let mut needs = Needs::of(module, &ids);
    let description = match kernels {
        Some(reflection) => {
            if reflection.kernels.iter().any(|kernel| kernel.required_subgroup_size.is_some()) {
                needs.add_feature("subgroupSizeControl");
            }
            module_of_kernels(reflection)
        }
        None => shaders::describe(module, &ids),
    };
    let mut json =
        joined(description, json!({ "version": FORMAT_VERSION, "requires": needs.to_json() }));
    remove_nulls(&mut json);
    format!("{json:#}\n")
}

/// The members of two objects, in one.
fn joined(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

/// What does not apply is left out.
fn remove_nulls(json: &mut Value) {
    match json {
        Value::Array(elements) => elements.iter_mut().for_each(remove_nulls),
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(remove_nulls);
        }
        _ => {}
    }
}

fn text(words: &[u32]) -> String {
    String::from_utf8_lossy(&mc::decode_string(words).collect::<Vec<_>>()).into_owned()
}

fn module_of_kernels(reflection: &Reflection) -> Value {
    json!({
        "source": "opencl",
        "entry_points": reflection.kernels.iter().map(kernel).collect::<Value>(),
        "specialization_ids": {
            "workgroup_size": reflection.workgroup_size_ids,
            "global_offset": reflection.global_offset_ids,
            "work_dim": reflection.work_dim_id,
        },
        "buffers": reflection.buffers.iter().map(buffer).collect::<Value>(),
        "samplers": reflection.literal_samplers.iter().map(sampler).collect::<Value>(),
        "printf_strings": reflection.printf_strings.iter().map(printf_string).collect::<Value>(),
    })
}

fn kernel(kernel: &Kernel) -> Value {
    let mut arguments: Vec<Value> = kernel.arguments.iter().map(argument).collect();
    for property in &kernel.properties {
        let key = match property.kind {
            PropertyKind::ChannelOrder => "channel_order",
            PropertyKind::ChannelDataType => "channel_data_type",
            PropertyKind::SamplerMask => "sampler_mask",
        };
        let place = Slot { buffer: None, offset: property.offset, size: ArgumentProperty::SIZE };
        arguments[property.ordinal as usize][key] = slot(place);
    }
    json!({
        "name": kernel.name,
        "stage": "compute",
        "workgroup_size": kernel.required_size,
        "subgroup_size": kernel.required_subgroup_size,
        "arguments": arguments,
        "may_print": kernel.may_print,
    })
}

fn argument(argument: &Argument) -> Value {
    let (kind, place) = match argument.kind {
        ArgumentKind::Buffer(place) => ("buffer", binding(place)),
        ArgumentKind::Address(place) => ("address", slot(place)),
        ArgumentKind::Value(place) => ("value", slot(place)),
        ArgumentKind::Local { length_id, element_size } => {
            ("local", json!({ "length_id": length_id, "element_size": element_size }))
        }
        ArgumentKind::Image(kind, place) => (image_kind(kind), binding(place)),
        ArgumentKind::Sampler(place) => ("sampler", binding(place)),
    };
    let name = Some(&argument.name).filter(|name| !name.is_empty());
    joined(place, json!({ "kind": kind, "name": name, "type": argument.type_name }))
}

fn image_kind(kind: ImageKind) -> &'static str {
    match kind {
        ImageKind::Sampled => "sampled_image",
        ImageKind::Storage => "storage_image",
        ImageKind::UniformTexelBuffer => "uniform_texel_buffer",
        ImageKind::StorageTexelBuffer => "storage_texel_buffer",
    }
}

fn sampler(sampler: &LiteralSampler) -> Value {
    joined(binding(sampler.binding), json!({ "mask": sampler.mask.0 }))
}

fn printf_string(PrintfString { text, argument_sizes }: &PrintfString) -> Value {
    json!({ "text": text, "argument_sizes": argument_sizes })
}

fn binding(Binding { set, binding }: Binding) -> Value {
    json!({ "set": set, "binding": binding })
}

fn slot(Slot { buffer, offset, size }: Slot) -> Value {
    joined(json!({ "offset": offset, "size": size }), buffer.map(binding).unwrap_or_default())
}

fn buffer(buffer: &ModuleBuffer) -> Value {
    let place = match buffer.place {
        BufferPlace::Binding(place) => binding(place),
        BufferPlace::PushConstant { offset } => {
            slot(Slot { buffer: None, offset, size: ADDRESS_SIZE })
        }
    };
    let contents = match &buffer.contents {
        BufferContents::Constants(bytes) => json!({ "kind": "constants", "data": hex(bytes) }),
        BufferContents::Variables { bytes, relocations } => json!({
            "kind": "variables",
            "data": hex(bytes),
            "relocations": relocations.iter().map(relocation).collect::<Value>(),
        }),
        BufferContents::Printf { size } => json!({ "kind": "printf", "capacity": size }),
    };
    joined(place, contents)
}

fn relocation(&Relocation { target, offset, size }: &Relocation) -> Value {
    json!({ "target": target, "offset": offset, "size": size })
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xF]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
