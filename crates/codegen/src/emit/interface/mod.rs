//! Vulkan's rules for the variables that an entry point shares with the pipeline.
//!
//! They depend on the entry point's stage, so the merge applies them, once it knows what each entry
//! point reaches.

mod locations;

use std::collections::BTreeSet;

use hashbrown::HashMap;
use spirv_llc_ir::{Module, Type, VariableData};
use spirv_llc_mc_desc::{
    BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Id, StorageClass,
};

use self::locations::{COMPONENTS, Footprint};
use crate::emit::registry::Registry;
use crate::support::error::{Fault, Result};
use crate::target::literals::Literals;
use crate::target::module_info::EntryPoint;
use crate::target::vulkan_builtins::{Rule, declared_builtin, decoration};

/// What only a vertex shader's outputs and a pixel shader's inputs may have.
const INTERPOLATIONS: [Decoration; 4] =
    [Decoration::Flat, Decoration::NoPerspective, Decoration::Centroid, Decoration::Sample];

/// How the pipeline finds an input or output.
enum Link {
    BuiltIn(BuiltIn, Rule),
    /// With the `Index` of a pixel shader's output for blending.
    Location(Footprint, u32),
}

/// An input or output.
struct Port<'a> {
    name: &'a str,
    class: StorageClass,
    ty: Type,
    link: Link,
    interpolation: Option<Decoration>,
}

impl<'a> Port<'a> {
    fn of_variable(
        module: &'a Module,
        data: &'a VariableData,
        class: StorageClass,
    ) -> Result<Self> {
        let name = &*data.name;
        let ty = data.ty;
        let given = |wanted| decoration(module, data, wanted);
        let link = match (
            declared_builtin(module, data),
            given(Decoration::Location),
            given(Decoration::Component),
        ) {
            (Some(builtin), None, None) => Link::of_builtin(builtin)?,
            (Some(_), ..) => {
                return Err(Fault::invalid(format!(
                    "`{name}` is a builtin, and so has no location"
                )));
            }
            (None, Some(location), component) => {
                let footprint = Footprint::new(&module.types, ty, location, component);
                let misfit = || {
                    Fault::invalid(format!(
                        "the type of `{name}` does not fit its location and component"
                    ))
                };
                Link::Location(footprint.ok_or_else(misfit)?, given(Decoration::Index).unwrap_or(0))
            }
            (None, None, _) => {
                let fault = Fault::invalid(format!(
                    "the input or output `{name}` has no location and is no builtin"
                ));
                return Err(
                    fault.help("give it a Location or BuiltIn decoration in !spirv.Decorations")
                );
            }
        };
        let interpolation = INTERPOLATIONS.into_iter().find(|&one| given(one).is_some());
        Ok(Self { name, class, ty, link, interpolation })
    }

    /// Refuses a builtin of the wrong type or direction, or in a stage that lacks it.
    fn check_builtin(&self, module: &Module, stage: Option<ExecutionModel>) -> Result<()> {
        let Link::BuiltIn(builtin, rule) = &self.link else { return Ok(()) };
        let has_role = rule
            .roles
            .iter()
            .any(|role| role.1 == self.class && stage.is_none_or(|stage| stage == role.0));
        if has_role && rule.has_type(&module.types, self.ty) {
            return Ok(());
        }
        Err(Fault::invalid(format!(
            "`{}` is the builtin {builtin}, which must be {}",
            self.name,
            rule.describe()
        )))
    }
}

impl Link {
    fn of_builtin(builtin: BuiltIn) -> Result<Self> {
        let missing = || {
            Fault::unsupported(format!(
                "Vulkan's compute, vertex and pixel shaders have no variable for {builtin}"
            ))
        };
        Ok(Self::BuiltIn(builtin, Rule::of(builtin).ok_or_else(missing)?))
    }
}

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
            let name = BuiltIn::KIND.enumerant(builtin.0).map_or("", |found| found.name());
            let link = Link::of_builtin(builtin)?;
            ports.push((
                id,
                Port { name, class: StorageClass::Input, ty, link, interpolation: None },
            ));
        }
        ports.iter().try_for_each(|(_, port)| port.check_builtin(module, None))?;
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
            port.check_builtin(module, Some(stage))?;
            if let Some(interpolation) =
                port.interpolation.filter(|_| is_input != (stage == ExecutionModel::Fragment))
            {
                return Err(Fault::invalid(format!(
                    "`{name}` is not interpolated, and so cannot be {interpolation}"
                )));
            }

            // Vulkan interpolates no integers or doubles, so a pixel shader's must be `Flat`. A
            // vertex shader's input may not be, so the two cannot share the variable.
            let is_discrete =
                |ty: Type| ![Type::I1, Type::HALF, Type::FLOAT].contains(&ty.scalar());
            if is_input
                && stage != ExecutionModel::GLCompute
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

            // Some builtins need a mode, a decoration or a capability beside them.
            match port.link {
                Link::BuiltIn(BuiltIn::FragDepth, _) => {
                    modes.insert((ExecutionMode::DepthReplacing.0, Literals::new()));
                }
                Link::BuiltIn(BuiltIn::FragStencilRefEXT, _) => {
                    modes.insert((ExecutionMode::StencilRefReplacingEXT.0, Literals::new()));
                }
                // `discard` changes it while the shader runs.
                Link::BuiltIn(BuiltIn::HelperInvocation, _) => {
                    registry.decorate(id, Decoration::Volatile, &[])?
                }
                Link::BuiltIn(BuiltIn::Layer, _) if !is_input => {
                    require_in_vertex(registry, Capability::ShaderLayer)?
                }
                Link::BuiltIn(BuiltIn::ViewportIndex, _) if !is_input => {
                    require_in_vertex(registry, Capability::ShaderViewportIndex)?;
                }
                _ => {}
            }
        }
        check_overlaps(ports().map(|entry| entry.1))
    }
}

/// The grammar's first choice for these two builtins serves only a geometry shader's output.
fn require_in_vertex(registry: &mut Registry<'_>, capability: Capability) -> Result<()> {
    registry
        .require(capability)
        .or_else(|_| registry.require(Capability::ShaderViewportIndexLayerEXT))
}

fn check_classes(registry: &Registry<'_>, stage: ExecutionModel, variables: &[Id]) -> Result<()> {
    let count = |class| variables.iter().filter(|id| registry.class_of(**id) == class).count();
    let foreign = if stage == ExecutionModel::GLCompute {
        StorageClass::Output
    } else {
        StorageClass::Workgroup
    };
    if count(foreign) > 0 {
        return Err(Fault::invalid(format!(
            "a {stage:?} shader cannot use a variable in the storage class {foreign}"
        )));
    }
    if count(StorageClass::PushConstant) > 1 {
        return Err(Fault::unsupported("a shader can use only one push constant"));
    }
    Ok(())
}

fn check_overlaps<'p>(ports: impl Iterator<Item = &'p Port<'p>>) -> Result<()> {
    // Each claim is a run of numbers in one series: the builtins, or one component of the
    // locations.
    let mut claims = Vec::new();
    for port in ports {
        match &port.link {
            Link::BuiltIn(builtin, _) => {
                claims.push(((port.class, COMPONENTS, 0), builtin.0..builtin.0 + 1, port))
            }
            Link::Location(Footprint { locations, components }, index) => {
                claims.extend(
                    components
                        .clone()
                        .map(|at| ((port.class, at, *index), locations.clone(), port)),
                );
            }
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
    Err(Fault::invalid(format!("`{}` and `{}` {what}", first.name, second.name)))
}
