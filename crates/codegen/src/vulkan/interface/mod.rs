//! Vulkan's rules for the variables that an entry point shares with the pipeline.

use hashbrown::HashMap;
use spirv_llc_ir::{AddressSpace, AttachmentKind, GlobalValue, Module, Type, VariableData};
use spirv_llc_mc_desc::{BuiltIn, Decoration, ExecutionMode, ExecutionModel};

use super::addressing::has_leaf;
use crate::error::{Fault, Result};
use crate::module_info::ModuleInfo;
use crate::spaces;

/// The first operand of a decoration in a variable's `!spirv.Decorations`, or 0 if it has none.
fn decoration(module: &Module, variable: &VariableData, wanted: Decoration) -> Option<u64> {
    let metadata = &module.metadata;
    let mut listed = metadata.tuple(variable.attachments.get(AttachmentKind::Decorations)?).iter().flatten();
    let &found = listed.find(|&&node| metadata.int_at(node, 0) == Some(wanted.0.into()))?;
    Some(metadata.int_at(found, 1).unwrap_or(0))
}

/// Whether a variable is an input that SPIR-V makes a boolean, and HLSL keeps in an integer.
pub(super) fn is_boolean_builtin(module: &Module, variable: &VariableData) -> bool {
    let builtin = decoration(module, variable, Decoration::BuiltIn).map(|number| BuiltIn(number as u32));
    builtin.and_then(rule).is_some_and(|(_, _, ty)| ty == Type::I1)
}

/// The stage, the direction and the type of each builtin that Vulkan allows in only one of the stages.
fn rule(builtin: BuiltIn) -> Option<(ExecutionModel, AddressSpace, Type)> {
    use BuiltIn as B;
    let (compute, vertex, pixel) = (ExecutionModel::GLCompute, ExecutionModel::Vertex, ExecutionModel::Fragment);
    let (input, output) = (spaces::INPUT, spaces::OUTPUT);
    Some(match builtin {
        B::GlobalInvocationId | B::LocalInvocationId | B::WorkgroupId | B::NumWorkgroups => {
            (compute, input, Type::I32.vector(3))
        }
        B::LocalInvocationIndex | B::SubgroupId | B::NumSubgroups => (compute, input, Type::I32),
        B::VertexIndex | B::InstanceIndex | B::BaseVertex | B::BaseInstance | B::DrawIndex => {
            (vertex, input, Type::I32)
        }
        B::Position => (vertex, output, Type::FLOAT.vector(4)),
        B::PointSize => (vertex, output, Type::FLOAT),
        B::FragCoord => (pixel, input, Type::FLOAT.vector(4)),
        B::PointCoord | B::SamplePosition => (pixel, input, Type::FLOAT.vector(2)),
        B::FrontFacing | B::HelperInvocation | B::FullyCoveredEXT => (pixel, input, Type::I1),
        B::SampleId | B::PrimitiveId => (pixel, input, Type::I32),
        B::FragDepth => (pixel, output, Type::FLOAT),
        _ => return None,
    })
}

fn check_builtin(info: &ModuleInfo, variable: &VariableData, builtin: BuiltIn) -> Result<()> {
    let name = &variable.name;
    if matches!(builtin, BuiltIn::VertexId | BuiltIn::InstanceId) {
        return Err(Fault::unsupported(format!("`{name}` is the builtin {builtin}, which Vulkan does not have")));
    }
    let Some((model, space, ty)) = rule(builtin) else { return Ok(()) };
    let has_stage = info.entry_points.is_empty() || info.entry_points.iter().any(|entry| entry.model == model);
    if has_stage && (variable.address_space, variable.ty) == (space, ty) {
        return Ok(());
    }
    let direction = if space == spaces::INPUT { "input" } else { "output" };
    Err(Fault::invalid(format!(
        "`{name}` is the builtin {builtin}, which must be a `{ty:?}` {direction} of a {model:?} shader"
    )))
}

/// Adds what the front end leaves unsaid, and refuses what cannot be connected.
pub(super) fn complete(module: &Module, info: &mut ModuleInfo) -> Result<()> {
    let is_for_pixels = info.entry_points.iter().any(|entry| entry.model == ExecutionModel::Fragment);
    let mut push_constants = module.variables.values().filter(|data| data.address_space == spaces::PUSH_CONSTANT);
    if let (Some(first), Some(second), 1) = (push_constants.next(), push_constants.next(), info.entry_points.len()) {
        let (first, second) = (&first.name, &second.name);
        return Err(Fault::unsupported(format!(
            "a shader can use one push constant, not both `{first}` and `{second}`"
        )));
    }
    let cannot_be_interpolated = |ty: Type| ![Type::I1, Type::HALF, Type::FLOAT].contains(&ty.scalar());
    let mut places = HashMap::new();
    for (variable, data) in &module.variables {
        if ![spaces::INPUT, spaces::OUTPUT].contains(&data.address_space) {
            continue;
        }
        let builtin = decoration(module, data, Decoration::BuiltIn);
        if builtin.is_none() && decoration(module, data, Decoration::Location).is_none() {
            let fault =
                Fault::invalid(format!("the input or output `{}` has no location and is no builtin", data.name));
            return Err(fault.help("give it a Location or BuiltIn decoration in !spirv.Decorations"));
        }
        builtin.map_or(Ok(()), |number| check_builtin(info, data, BuiltIn(number as u32)))?;
        if let (Some(location), 1) = (decoration(module, data, Decoration::Location), info.entry_points.len()) {
            let within = [Decoration::Component, Decoration::Index].map(|it| decoration(module, data, it).unwrap_or(0));
            if let Some(other) = places.insert((data.address_space, location, within), &data.name) {
                return Err(Fault::invalid(format!("`{other}` and `{}` have the same location", data.name)));
            }
        }
        let needs_flat =
            data.address_space == spaces::INPUT && has_leaf(&module.types, data.ty, cannot_be_interpolated);
        if is_for_pixels && needs_flat && decoration(module, data, Decoration::Flat).is_none() {
            info.decorate(GlobalValue::Variable(variable), Decoration::Flat, &[]);
        }
        if builtin == Some(BuiltIn::FragDepth.0.into()) {
            for entry in info.entry_points.iter_mut().filter(|entry| entry.model == ExecutionModel::Fragment) {
                entry.modes.push((ExecutionMode::DepthReplacing, Default::default()));
            }
        }
    }
    Ok(())
}
