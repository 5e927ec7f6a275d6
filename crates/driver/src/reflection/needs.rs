//! What a module asks of a Vulkan device, by the specification's appendix "Vulkan Environment for
//! SPIR-V". It is read from the finished words, so it holds whichever stage made them.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use spirv_llc_mc_desc::{
    self as mc, Capability, Class, Decoration, ExecutionMode, ExecutionModel, Instruction, Opcode,
    Scope, SectionKind, StorageClass, Version,
};

use super::declarations::Declarations;
use super::table::{self, Gate, Vulkan};
use super::{block_layout, text};

/// The `Sampled` operand of an image type that can be written.
pub(super) const STORAGE_IMAGE: u32 = 2;

pub(super) struct Needs {
    vulkan: Vulkan,
    extensions: BTreeSet<&'static str>,
    features: BTreeSet<String>,
    properties: BTreeSet<String>,
    subgroup_operations: BTreeSet<&'static str>,
    /// SPIR-V's capabilities and extensions that have no row in the tables.
    unmapped: BTreeSet<String>,
}

impl Needs {
    pub(super) fn of(module: &mc::Module, ids: &Declarations<'_>) -> Self {
        let mut needs = Self {
            vulkan: match module.version {
                version if version <= Version::V1_3 => Vulkan::V1_1,
                Version::V1_4 | Version::V1_5 => Vulkan::V1_2,
                _ => Vulkan::V1_3,
            },
            extensions: BTreeSet::new(),
            features: BTreeSet::new(),
            properties: BTreeSet::new(),
            subgroup_operations: BTreeSet::new(),
            unmapped: BTreeSet::new(),
        };
        for instruction in module.instructions() {
            needs.add_instruction(instruction, ids);
        }
        if let Some(feature) = block_layout::feature(module, ids) {
            needs.add_feature(feature);
        }
        needs.add_graphics_stores(module, ids);
        needs
    }

    pub(super) fn to_json(&self) -> Value {
        fn list(names: &BTreeSet<impl AsRef<str>>) -> Value {
            names.iter().map(AsRef::as_ref).collect()
        }
        json!({
            "vulkan": self.vulkan.name(),
            "extensions": list(&self.extensions),
            "features": list(&self.features),
            "properties": list(&self.properties),
            "subgroup_operations": list(&self.subgroup_operations),
            "unmapped": list(&self.unmapped),
        })
    }

    pub(super) fn add_feature(&mut self, name: &str) {
        if self.features.insert(name.to_owned()) {
            table::extension_of_feature(name).into_iter().for_each(|name| self.add_extension(name));
        }
    }

    /// Unless the version of Vulkan has it in its core.
    fn add_extension(&mut self, name: &'static str) {
        if table::promotion(name).is_none_or(|core| core > self.vulkan) {
            self.extensions.insert(name);
            table::dependency(name).into_iter().for_each(|name| self.add_extension(name));
        }
    }

    fn add_instruction(&mut self, instruction: Instruction<'_>, ids: &Declarations<'_>) {
        match (instruction.opcode, instruction.words) {
            (Opcode::Capability, &[capability]) => self.add_capability(Capability(capability)),
            (Opcode::Extension, words) => self.add_spirv_extension(text(words)),
            (Opcode::EntryPoint, &[model, ..]) => match ExecutionModel(model) {
                ExecutionModel::TaskEXT => self.add_feature("taskShader"),
                ExecutionModel::MeshEXT => self.add_feature("meshShader"),
                _ => {}
            },
            (Opcode::ExecutionMode | Opcode::ExecutionModeId, [_, mode, operands @ ..]) => {
                self.add_mode(ExecutionMode(*mode), operands);
            }
            (Opcode::Variable, &[_, _, class, _]) if class == StorageClass::Workgroup.0 => {
                self.add_feature("shaderZeroInitializeWorkgroupMemory");
            }
            (Opcode::ReadClockKHR, &[_, _, scope]) => {
                let is_device = ids.number(scope) == Some(Scope::Device.0);
                self.add_feature(if is_device {
                    "shaderDeviceClock"
                } else {
                    "shaderSubgroupClock"
                });
            }
            (Opcode::FmaKHR, &[ty, ..]) if let Some((_, bits)) = ids.lane(ty) => {
                self.add_feature(&format!("shaderFmaFloat{bits}"));
            }
            (opcode, _) if opcode.class() == Class::Atomic => {
                if let Some(feature) = atomic_feature(instruction, ids) {
                    self.add_feature(&feature);
                }
            }
            (opcode, words)
                if opcode.class() == Class::NonUniform
                    || opcode == Opcode::GroupNonUniformRotateKHR =>
            {
                if has_extended_type(instruction, ids) {
                    self.add_feature("shaderSubgroupExtendedTypes");
                }
                if let (Opcode::GroupNonUniformRotateKHR, [_, _, _, _, _, _cluster]) =
                    (opcode, words)
                {
                    self.add_feature("shaderSubgroupRotateClustered");
                }
            }
            _ => {}
        }
    }

    fn add_capability(&mut self, capability: Capability) {
        match table::gate(capability) {
            Some(Gate::Open | Gate::ByUse) => {}
            Some(Gate::Feature(name)) => self.add_feature(name),
            Some(Gate::FeatureBefore(name, version)) if self.vulkan < version => {
                self.add_feature(name);
            }
            Some(Gate::FeatureBefore(..)) => {}
            Some(Gate::Extension(name)) => self.add_extension(name),
            Some(Gate::SubgroupOperation(name)) => drop(self.subgroup_operations.insert(name)),
            None => drop(self.unmapped.insert(capability.to_string())),
        }
        capability.implies().iter().for_each(|&implied| self.add_capability(implied));
    }

    fn add_spirv_extension(&mut self, name: String) {
        match table::SPIRV_EXTENSIONS.iter().find(|row| row.0 == name) {
            Some(row) => self.add_extension(row.1),
            None => drop(self.unmapped.insert(name)),
        }
    }

    fn add_mode(&mut self, mode: ExecutionMode, operands: &[u32]) {
        match (mode, operands) {
            (
                ExecutionMode::DenormPreserve
                | ExecutionMode::DenormFlushToZero
                | ExecutionMode::SignedZeroInfNanPreserve
                | ExecutionMode::RoundingModeRTE
                | ExecutionMode::RoundingModeRTZ,
                [bits],
            ) => {
                self.properties.insert(format!("shader{mode}Float{bits}"));
                self.add_extension("VK_KHR_shader_float_controls");
            }
            (ExecutionMode::LocalSizeId, _) => self.add_feature("maintenance4"),
            (ExecutionMode::MaximallyReconvergesKHR, _) => {
                self.add_feature("shaderMaximalReconvergence");
            }
            _ => {}
        }
    }

    /// Outside compute shaders, a resource that may be written is a feature.
    fn add_graphics_stores(&mut self, module: &mc::Module, ids: &Declarations<'_>) {
        let mut variables = (module[SectionKind::Globals].instructions())
            .filter(|instruction| instruction.opcode == Opcode::Variable);
        if !variables.any(|variable| is_writable_resource(variable.words[1], ids) == Some(true)) {
            return;
        }
        for entry in module[SectionKind::EntryPoints].instructions() {
            match ExecutionModel(entry.words[0]) {
                ExecutionModel::Fragment => self.add_feature("fragmentStoresAndAtomics"),
                ExecutionModel::Vertex
                | ExecutionModel::TessellationControl
                | ExecutionModel::TessellationEvaluation
                | ExecutionModel::Geometry => self.add_feature("vertexPipelineStoresAndAtomics"),
                _ => {}
            }
        }
    }
}

/// Vulkan names these features by the memory, the type and the operation.
fn atomic_feature(atomic: Instruction<'_>, ids: &Declarations<'_>) -> Option<String> {
    let pointer = atomic.words.get(if atomic.opcode.has_result() { 2 } else { 0 })?;
    let (class, ty) = ids.pointee(*pointer)?;
    let memory = match class {
        StorageClass::Workgroup => "Shared",
        StorageClass::Image => "Image",
        _ => "Buffer",
    };
    let operation = match atomic.opcode {
        Opcode::AtomicFAddEXT => "AtomicAdd",
        Opcode::AtomicFMinEXT | Opcode::AtomicFMaxEXT => "AtomicMinMax",
        _ => "Atomics",
    };
    match ids.lane(ty)? {
        (Opcode::TypeFloat, bits) => Some(format!("shader{memory}Float{bits}{operation}")),
        (_, 64) => Some(format!("shader{memory}Int64{operation}")),
        _ => None,
    }
}

/// Whether a sub-group operation gives or takes a number that is neither 32 bits nor a `double`.
fn has_extended_type(operation: Instruction<'_>, ids: &Declarations<'_>) -> bool {
    let values = operation.operands().filter(|operand| operand.kind == mc::OperandKind::IdRef);
    let types = values.filter_map(|value| ids.type_of(value.words[0]));
    types
        .chain(operation.result_type().map(u32::from))
        .filter_map(|ty| ids.lane(ty))
        .any(|lane| !matches!(lane, (_, 32) | (Opcode::TypeFloat, 64)))
}

fn is_writable_resource(variable: u32, ids: &Declarations<'_>) -> Option<bool> {
    let is_writable = |id, member| ids.decoration(id, member, Decoration::NonWritable).is_none();
    let (class, mut ty) = ids.pointee(variable)?;
    if let (Opcode::TypeArray | Opcode::TypeRuntimeArray, &[element, ..]) = ids.definition(ty)? {
        ty = element;
    }
    let is_storage = match ids.definition(ty)? {
        (Opcode::TypeImage, &[_, _, _, _, _, sampled, ..]) => sampled == STORAGE_IMAGE,
        (Opcode::TypeStruct, members) if class == StorageClass::StorageBuffer => {
            (0..members.len() as u32).any(|member| is_writable(ty, Some(member)))
        }
        _ => false,
    };
    Some(is_storage && is_writable(variable, None))
}
