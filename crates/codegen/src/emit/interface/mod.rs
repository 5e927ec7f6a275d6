//! Vulkan's rules for the variables that an entry point shares with the pipeline.
//!
//! They depend on the entry point's stage, so the merge applies them, once it knows what each entry
//! point reaches.

mod locations;
mod ports;

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashMap;
use spirv_llc_ir::{Type, Types};
use spirv_llc_mc_desc::{
    BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Id, StorageClass,
};

use self::locations::{COMPONENTS, Footprint};
use self::ports::{Link, Port};
use crate::emit::registry::Registry;
use crate::support::error::{Fault, Result};
use crate::target::literals::Literals;
use crate::target::module_info::EntryPoint;
use crate::target::requirements::Need;
use crate::target::shader_stages::has_workgroups;
use crate::target::vulkan_builtins::Rate;

/// The inputs and outputs of a module of shaders.
pub(crate) struct Interface<'a> {
    ports: HashMap<Id, Port<'a>>,
    /// The stage whose input each variable first was.
    readers: HashMap<Id, ExecutionModel>,
}

impl<'a> Interface<'a> {
    /// Finds those that are in use, and checks what holds in any stage.
    pub(crate) fn new(registry: &Registry<'a>) -> Result<Self> {
        let module = registry.program.module;
        let mut ports = Vec::new();
        for (variable, data) in &module.variables {
            let Some(id) = registry.variables[variable] else { continue };
            if let class @ (StorageClass::Input | StorageClass::Output) = registry.class_of(id) {
                ports.push((id, Port::of_variable(module, data, class)?));
            }
        }
        let mut implied: Vec<_> =
            registry.builtins.iter().map(|(&(builtin, ty), &id)| (id, builtin, ty)).collect();
        implied.sort_unstable_by_key(|entry| entry.0);
        for (id, builtin, ty) in implied {
            ports.push((id, Port::of_builtin(builtin, ty)?));
        }
        for (_, port) in &ports {
            port.footprint(&module.types, None)?;
            port.check_builtin(&module.types, None)?;
        }
        Ok(Self { ports: ports.into_iter().rev().collect(), readers: HashMap::new() })
    }

    /// Adds what the front end leaves unsaid of the `variables` that an entry point reaches, and
    /// refuses those that cannot be connected.
    pub(crate) fn connect(
        &mut self,
        registry: &mut Registry<'_>,
        entry: &EntryPoint,
        variables: &[Id],
        modes: &mut BTreeSet<(u32, Literals)>,
    ) -> Result<()> {
        let module = registry.program.module;
        let stage = entry.model;
        check_classes(registry, stage, variables)?;
        let ports = || variables.iter().filter_map(|id| Some((*id, self.ports.get(id)?)));
        for (id, port) in ports() {
            let name = port.name;
            let is_input = port.class == StorageClass::Input;
            port.check_in(&module.types, entry)?;

            // Vulkan interpolates no integers or doubles, so a pixel shader's must be `Flat`. A
            // vertex shader's input may not be, so the two cannot share the variable.
            if is_input
                && matches!(stage, ExecutionModel::Vertex | ExecutionModel::Fragment)
                && module.types.has_leaf(port.ty, is_discrete)
            {
                if *self.readers.entry(id).or_insert(stage) != stage {
                    let message = format!(
                        "`{name}` must be Flat in a pixel shader, and so no vertex shader can read it"
                    );
                    return Err(Fault::unsupported(message)
                        .help("compile the two stages as separate modules"));
                }
                if stage == ExecutionModel::Fragment {
                    registry.decorate(id, Decoration::Flat, &[])?;
                }
            }

            complete(registry, stage, id, port, modes)?;
        }
        check_overlaps(&module.types, stage, ports().map(|entry| entry.1))
    }

    /// Makes `Flat` the outputs that a pixel shader could only read so. Vulkan ignores it, but GLSL
    /// and WGSL want both sides to agree. `users` are the stages, with the variables of each.
    pub(crate) fn flatten_outputs<'v>(
        &self,
        registry: &mut Registry<'_>,
        users: impl Iterator<Item = (ExecutionModel, &'v [Id])>,
    ) -> Result<()> {
        let types = &registry.program.module.types;
        let needs_flat = |port: &Port<'_>| {
            port.class == StorageClass::Output
                && matches!(port.link, Link::Location { .. })
                && !port.has_interpolation()
                && types.has_leaf(port.ty, is_discrete)
        };
        // A pixel shader's own outputs may not be, and a hull shader's never reach one.
        let mut outputs = BTreeMap::new();
        for (stage, variables) in users {
            for &id in variables.iter().filter(|id| self.ports.get(*id).is_some_and(needs_flat)) {
                *outputs.entry(id).or_insert(true) &= !matches!(
                    stage,
                    ExecutionModel::Fragment | ExecutionModel::TessellationControl
                );
            }
        }
        outputs.retain(|_, is_allowed| *is_allowed);
        outputs.into_keys().try_for_each(|id| registry.decorate(id, Decoration::Flat, &[]))
    }
}

/// Whether Vulkan cannot interpolate a number or a vector.
fn is_discrete(ty: Type) -> bool {
    ![Type::I1, Type::HALF, Type::FLOAT].contains(&ty.scalar())
}

/// Some builtins need a mode, a decoration or a capability beside them.
fn complete(
    registry: &mut Registry<'_>,
    stage: ExecutionModel,
    id: Id,
    port: &Port<'_>,
    modes: &mut BTreeSet<(u32, Literals)>,
) -> Result<()> {
    use ExecutionModel as Model;

    // In a pixel shader, the grammar's first choice for this decoration would be NVIDIA's.
    if port.has(Decoration::PerPrimitiveEXT)
        && Need::from(Capability::MeshShadingEXT).is_met_by(registry.program.target)
    {
        registry.require(Capability::MeshShadingEXT)?;
    }
    let Link::BuiltIn(builtin, _) = port.link else { return Ok(()) };
    match (builtin, stage) {
        (BuiltIn::FragDepth, _) => {
            modes.insert((ExecutionMode::DepthReplacing.0, Literals::new()));
        }
        (BuiltIn::FragStencilRefEXT, _) => {
            modes.insert((ExecutionMode::StencilRefReplacingEXT.0, Literals::new()));
        }
        // `discard` changes it while the shader runs.
        (BuiltIn::HelperInvocation, _) => registry.decorate(id, Decoration::Volatile, &[])?,
        (BuiltIn::Layer, Model::Vertex | Model::TessellationEvaluation) => {
            require_before_geometry(registry, Capability::ShaderLayer)?;
        }
        (BuiltIn::ViewportIndex, Model::Vertex | Model::TessellationEvaluation) => {
            require_before_geometry(registry, Capability::ShaderViewportIndex)?;
        }
        (BuiltIn::PointSize, Model::Geometry) => registry.require(Capability::GeometryPointSize)?,
        (BuiltIn::PointSize, Model::TessellationControl | Model::TessellationEvaluation) => {
            registry.require(Capability::TessellationPointSize)?;
        }
        _ if port.rate() == Rate::Patch => registry.decorate(id, Decoration::Patch, &[])?,
        (_, Model::MeshEXT) if port.rate() == Rate::Primitive && !port.is_indices() => {
            registry.decorate(id, Decoration::PerPrimitiveEXT, &[])?;
        }
        _ => {}
    }
    Ok(())
}

/// The grammar's first choice for these two builtins serves only a geometry shader's output.
fn require_before_geometry(registry: &mut Registry<'_>, capability: Capability) -> Result<()> {
    registry
        .require(capability)
        .or_else(|_| registry.require(Capability::ShaderViewportIndexLayerEXT))
}

fn check_classes(registry: &Registry<'_>, stage: ExecutionModel, variables: &[Id]) -> Result<()> {
    let count = |class| variables.iter().filter(|id| registry.class_of(**id) == class).count();
    let is_task = stage == ExecutionModel::TaskEXT;
    let foreign = [
        (StorageClass::Output, is_task || stage == ExecutionModel::GLCompute),
        (StorageClass::Workgroup, !has_workgroups(stage)),
        (StorageClass::TaskPayloadWorkgroupEXT, !is_task && stage != ExecutionModel::MeshEXT),
    ];
    if let Some((class, _)) = foreign.into_iter().find(|&(class, is)| is && count(class) > 0) {
        return Err(Fault::invalid(format!(
            "a {stage:?} shader cannot use a variable in the storage class {class}"
        )));
    }
    if count(StorageClass::TaskPayloadWorkgroupEXT) > 1 {
        return Err(Fault::invalid("a shader can use only one payload"));
    }
    if count(StorageClass::PushConstant) > 1 {
        return Err(Fault::unsupported("a shader can use only one push constant"));
    }
    Ok(())
}

fn check_overlaps<'p>(
    types: &Types,
    stage: ExecutionModel,
    ports: impl Iterator<Item = &'p Port<'p>>,
) -> Result<()> {
    // Each claim is a run of numbers in one series: the builtins, or one component of the
    // locations.
    let mut claims = Vec::new();
    for port in ports {
        match (&port.link, port.footprint(types, Some(stage))?) {
            (Link::BuiltIn(builtin, _), _) => {
                claims.push(((port.class, COMPONENTS, 0), builtin.0..builtin.0 + 1, port))
            }
            (Link::Location { index, .. }, Some(Footprint { locations, components })) => {
                // A patch's variables are numbered apart from its vertices'.
                let index = if port.rate() == Rate::Patch { u32::MAX } else { *index };
                claims.extend(
                    components.map(|at| ((port.class, at, index), locations.clone(), port)),
                );
            }
            (Link::Location { .. }, None) => unreachable!("a location has a footprint"),
        }
    }

    // In order of their starts, if any two runs overlap then two neighbours do.
    claims.sort_by_key(|(series, run, _)| (*series, run.start));
    let Some(pair) =
        claims.windows(2).find(|pair| pair[0].0 == pair[1].0 && pair[0].1.end > pair[1].1.start)
    else {
        return Ok(());
    };
    let first = pair[0].2;
    let second = pair[1].2;
    let what = if matches!(first.link, Link::BuiltIn(..)) {
        "are the same builtin"
    } else {
        "have the same location"
    };
    let fault = Fault::invalid(format!("`{}` and `{}` {what}", first.name, second.name));
    if pair[0].1.start == pair[1].1.start {
        return Err(fault);
    }
    Err(fault.help(format!(
        "`{}` takes {} locations; if it is a matrix, clang gave it only one, so pass an array of \
         its rows instead",
        first.name,
        pair[0].1.len()
    )))
}
