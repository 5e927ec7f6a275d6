//! What shaders share with a pipeline, read from the finished words.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};
use spirv_llc_mc_desc::{
    self as mc, BuiltIn, Decoration, Dim, ExecutionMode, ImageFormat, Instruction, Opcode,
    OperandKind, SectionKind, StorageClass,
};

use super::data_types::{DataTypes, Described};
use super::declarations::Declarations;
use super::needs::STORAGE_IMAGE;
use super::{STAGES, hex, joined, text};

/// The decorations of an input or output that the other side must agree with.
const QUALIFIERS: &[(Decoration, &str)] = &[
    (Decoration::Flat, "flat"),
    (Decoration::NoPerspective, "no_perspective"),
    (Decoration::Centroid, "centroid"),
    (Decoration::Sample, "sample"),
    (Decoration::Patch, "patch"),
    (Decoration::PerPrimitiveEXT, "per_primitive"),
];

const DIMENSIONS: &[(Dim, &str)] =
    &[(Dim::Dim1D, "1d"), (Dim::Dim2D, "2d"), (Dim::Dim3D, "3d"), (Dim::Cube, "cube")];

/// A variable at module scope.
#[derive(Clone, Copy)]
struct Variable {
    id: u32,
    class: StorageClass,
    ty: u32,
}

/// A variable that has a binding.
struct Resource {
    variable: Variable,
    kind: &'static str,
    /// How many descriptors it has; 0 if the pipeline's layout decides.
    count: u32,
    /// The type of each.
    ty: u32,
}

struct Shaders<'a> {
    module: &'a mc::Module,
    ids: &'a Declarations<'a>,
    types: DataTypes<'a>,
}

pub(super) fn describe(module: &mc::Module, ids: &Declarations<'_>) -> Value {
    let mut shaders = Shaders { module, ids, types: DataTypes::new(ids) };
    let globals = module[SectionKind::Globals].instructions();
    let variables: Vec<Variable> = globals
        .filter(|global| global.opcode == Opcode::Variable)
        .filter_map(|global| shaders.variable(global.result()?.0))
        .collect();
    let json = json!({
        "source": "hlsl",
        "bindings": shaders.bindings(&variables),
        "push_constants": shaders.push_constants(&variables),
        "specialization_constants": shaders.specialization_constants(),
        "entry_points": shaders.entry_points(),
    });
    joined(json, json!({ "structs": shaders.types.structs }))
}

impl Shaders<'_> {
    fn variable(&self, id: u32) -> Option<Variable> {
        self.ids.pointee(id).map(|(class, ty)| Variable { id, class, ty })
    }

    fn decoration(&self, id: u32, kind: Decoration) -> Option<u32> {
        self.ids.decoration(id, None, kind)
    }

    fn entry_points(&mut self) -> Vec<Value> {
        let module = self.module;
        let sizes: HashMap<u32, &[u32]> = module[SectionKind::ExecutionModes]
            .instructions()
            .filter(|mode| mode.words[1] == ExecutionMode::LocalSize.0)
            .map(|mode| (mode.words[0], &mode.words[2..]))
            .collect();
        let shader = |entry: Instruction<'_>| {
            json!({
                "name": text(&entry.words[2..]),
                "stage": STAGES.iter().find(|row| row.0.0 == entry.words[0]).map(|row| row.1),
                "workgroup_size": sizes.get(&entry.words[1]),
                "inputs": self.ports(entry, StorageClass::Input),
                "outputs": self.ports(entry, StorageClass::Output),
            })
        };
        module[SectionKind::EntryPoints].instructions().map(shader).collect()
    }

    /// An entry point's inputs or outputs: by their locations, and then the builtins.
    fn ports(&mut self, entry: Instruction<'_>, class: StorageClass) -> Vec<Value> {
        let listed = entry.operands().filter(|operand| operand.kind == OperandKind::IdRef).skip(1);
        let mut ports: Vec<Variable> = listed
            .filter_map(|operand| self.variable(operand.words[0]))
            .filter(|variable| variable.class == class)
            .collect();
        let order =
            [Decoration::BuiltIn, Decoration::Location, Decoration::Component, Decoration::Index];
        ports.sort_by_cached_key(|port| order.map(|kind| self.decoration(port.id, kind)));
        ports.into_iter().map(|port| self.port(port)).collect()
    }

    fn port(&mut self, Variable { id, ty, .. }: Variable) -> Value {
        let builtin = self.decoration(id, Decoration::BuiltIn).map(BuiltIn);
        let qualifiers = QUALIFIERS.iter().filter(|row| self.decoration(id, row.0).is_some());
        let qualifiers: Vec<&str> = qualifiers.map(|row| row.1).collect();
        json!({
            "name": self.ids.name(id, None),
            "builtin": builtin.map(|builtin| builtin.to_string()),
            "location": self.decoration(id, Decoration::Location),
            "component": self.decoration(id, Decoration::Component),
            "blend_index": self.decoration(id, Decoration::Index),
            "qualifiers": Some(qualifiers).filter(|list| !list.is_empty()),
            "type": self.types.describe(ty).json,
        })
    }

    fn bindings(&mut self, variables: &[Variable]) -> Vec<Value> {
        // A buffer may have flat views beside its declared type, each with the same name.
        let mut resources = BTreeMap::<_, Resource>::new();
        for &variable in variables {
            let given = |kind| self.decoration(variable.id, kind);
            let Some(place) = given(Decoration::DescriptorSet).zip(given(Decoration::Binding))
            else {
                continue;
            };
            let resource = self.resource(variable);
            let key = (place, resource.kind, self.ids.name(variable.id, None));
            if resources.get(&key).is_none_or(|known| self.tells_more(&resource, known)) {
                resources.insert(key, resource);
            }
        }
        let binding = |(((set, binding), kind, name), resource): (_, Resource)| {
            let count = resource.count;
            let place = json!({ "set": set, "binding": binding, "count": count });
            joined(joined(place, json!({ "name": name, "kind": kind })), self.details(&resource))
        };
        resources.into_iter().map(binding).collect()
    }

    fn resource(&self, variable: Variable) -> Resource {
        let (ty, count) = match self.ids.definition(variable.ty) {
            Some((Opcode::TypeArray, &[ty, length])) => (ty, self.ids.number(length).unwrap_or(0)),
            Some((Opcode::TypeRuntimeArray, &[ty])) => (ty, 0),
            _ => (variable.ty, 1),
        };
        let kind = match (variable.class, self.ids.definition(ty)) {
            (StorageClass::Uniform, _) => "uniform_buffer",
            (StorageClass::StorageBuffer, _) => "storage_buffer",
            (_, Some((Opcode::TypeImage, &[_, dim, _, _, _, sampled, ..]))) => {
                match (Dim(dim), sampled == STORAGE_IMAGE) {
                    (Dim::SubpassData, _) => "input_attachment",
                    (Dim::Buffer, true) => "storage_texel_buffer",
                    (Dim::Buffer, false) => "uniform_texel_buffer",
                    (_, true) => "storage_image",
                    (_, false) => "sampled_image",
                }
            }
            (_, Some((Opcode::TypeSampler, _))) => "sampler",
            _ => "opaque",
        };
        Resource { variable, kind, count, ty }
    }

    /// Whether of two views of a buffer only the second is an array of integers, as a flat one is.
    fn tells_more(&self, first: &Resource, second: &Resource) -> bool {
        let is_flat = |view: &Resource| match self.ids.definition(self.types.content(view.ty)) {
            Some((Opcode::TypeArray | Opcode::TypeRuntimeArray, &[element, ..])) => {
                matches!(self.ids.lane(element), Some((Opcode::TypeInt, _)))
            }
            _ => false,
        };
        is_flat(second) && !is_flat(first)
    }

    /// What only a buffer or an image has.
    fn details(&mut self, &Resource { variable, ty, .. }: &Resource) -> Value {
        let is_writable = self.decoration(variable.id, Decoration::NonWritable).is_none();
        match (variable.class, self.ids.definition(ty)) {
            (StorageClass::Uniform, _) => self.block(ty),
            (StorageClass::StorageBuffer, _) => {
                joined(self.block(ty), json!({ "writable": is_writable }))
            }
            (_, Some((Opcode::TypeImage, &[channel, dim, _, arrayed, samples, _, format, ..]))) => {
                let format = Some(ImageFormat(format)).filter(|&it| it != ImageFormat::Unknown);
                json!({
                    "type": self.types.describe(channel).json,
                    "dimension": DIMENSIONS.iter().find(|row| row.0.0 == dim).map(|row| row.1),
                    "arrayed": arrayed != 0,
                    "multisampled": samples != 0,
                    "format": format.map(|format| format!("{format:?}")),
                })
            }
            _ => Value::Null,
        }
    }

    fn block(&mut self, ty: u32) -> Value {
        let Described { json, size } = self.types.describe(self.types.content(ty));
        json!({ "type": json, "size": size })
    }

    fn push_constants(&mut self, variables: &[Variable]) -> Vec<Value> {
        let blocks = variables.iter().filter(|it| it.class == StorageClass::PushConstant);
        blocks
            .map(|it| joined(self.block(it.ty), json!({ "name": self.ids.name(it.id, None) })))
            .collect()
    }

    fn specialization_constants(&mut self) -> Vec<Value> {
        let mut constants = BTreeMap::new();
        for constant in self.module[SectionKind::Globals].instructions() {
            // A boolean is set as a `VkBool32`.
            let (ty, id, words) = match (constant.opcode, constant.words) {
                (Opcode::SpecConstant, &[ty, id, ref words @ ..]) => (ty, id, words),
                (Opcode::SpecConstantFalse, &[ty, id]) => (ty, id, &[0][..]),
                (Opcode::SpecConstantTrue, &[ty, id]) => (ty, id, &[1][..]),
                _ => continue,
            };
            let Some(number) = self.decoration(id, Decoration::SpecId) else { continue };
            let Described { json, size } = self.types.describe(ty);
            let bytes = words.iter().flat_map(|word| word.to_le_bytes());
            let bytes: Vec<u8> =
                bytes.take(size.map_or(usize::MAX, |size| size as usize)).collect();
            let name = self.ids.name(id, None);
            constants.entry(number).or_insert_with(
                || json!({ "name": name, "id": number, "type": json, "data": hex(&bytes) }),
            );
        }
        constants.into_values().collect()
    }
}
