//! One input or output, and the stages that it suits.

use spirv_llc_ir::{Module, Type, Types, VariableData};
use spirv_llc_mc_desc::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, StorageClass};

use super::locations::Footprint;
use crate::support::error::{Fault, Result};
use crate::target::module_info::EntryPoint;
use crate::target::shader_stages::has_workgroups;
use crate::target::vulkan_builtins::{
    DOMAIN_INPUT, GEOMETRY_OUTPUT, HULL_OUTPUT, MESH_OUTPUT, PIXEL_INPUT, PIXEL_OUTPUT, Rate, Role,
    Rule, VERTEX_INPUT, declared_builtin, decoration,
};

/// What a value may have on its way from a vertex shader to a pixel shader.
const INTERPOLATIONS: [Decoration; 4] =
    [Decoration::Flat, Decoration::NoPerspective, Decoration::Centroid, Decoration::Sample];

/// The decorations that only these roles take.
const STAGE_DECORATIONS: [(Decoration, &[Role]); 5] = [
    (Decoration::Index, &[PIXEL_OUTPUT]),
    (Decoration::PerVertexKHR, &[PIXEL_INPUT]),
    (Decoration::Patch, &[HULL_OUTPUT, DOMAIN_INPUT]),
    (Decoration::PerPrimitiveEXT, &[MESH_OUTPUT, PIXEL_INPUT]),
    (Decoration::Stream, &[GEOMETRY_OUTPUT]),
];

/// The builtin that lists a mesh's primitives, by their kind.
const INDICES: [(BuiltIn, ExecutionMode); 3] = [
    (BuiltIn::PrimitivePointIndicesEXT, ExecutionMode::OutputPoints),
    (BuiltIn::PrimitiveLineIndicesEXT, ExecutionMode::OutputLinesEXT),
    (BuiltIn::PrimitiveTriangleIndicesEXT, ExecutionMode::OutputTrianglesEXT),
];

/// How the pipeline finds an input or output.
pub(super) enum Link {
    BuiltIn(BuiltIn, Rule),
    /// `index` is that of a pixel shader's output for blending.
    Location {
        location: u32,
        component: Option<u32>,
        index: u32,
    },
}

impl Link {
    fn of_builtin(builtin: BuiltIn) -> Result<Self> {
        let missing = || {
            Fault::unsupported(format!(
                "Vulkan's compute and graphics shaders have no variable for {builtin}"
            ))
        };
        Ok(Self::BuiltIn(builtin, Rule::of(builtin).ok_or_else(missing)?))
    }
}

pub(super) struct Port<'a> {
    pub(super) name: &'a str,
    pub(super) class: StorageClass,
    pub(super) ty: Type,
    pub(super) link: Link,
    /// Those of [`INTERPOLATIONS`] and [`STAGE_DECORATIONS`] that the input gives it.
    decorations: Vec<Decoration>,
}

impl<'a> Port<'a> {
    pub(super) fn of_variable(
        module: &'a Module,
        data: &'a VariableData,
        class: StorageClass,
    ) -> Result<Self> {
        let name = &*data.name;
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
                Link::Location { location, component, index: given(Decoration::Index).unwrap_or(0) }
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
        let known = INTERPOLATIONS.into_iter().chain(STAGE_DECORATIONS.map(|row| row.0));
        let decorations = known.filter(|&one| given(one).is_some()).collect();
        Ok(Self { name, class, ty: data.ty, link, decorations })
    }

    /// The input that the compiler has made for a builtin.
    pub(super) fn of_builtin(builtin: BuiltIn, ty: Type) -> Result<Self> {
        let name = BuiltIn::KIND.enumerant(builtin.0).map_or("", |found| found.name());
        let link = Link::of_builtin(builtin)?;
        Ok(Self { name, class: StorageClass::Input, ty, link, decorations: Vec::new() })
    }

    pub(super) fn has(&self, decoration: Decoration) -> bool {
        self.decorations.contains(&decoration)
    }

    pub(super) fn has_interpolation(&self) -> bool {
        INTERPOLATIONS.into_iter().any(|one| self.has(one))
    }

    pub(super) fn rate(&self) -> Rate {
        match &self.link {
            Link::BuiltIn(_, rule) => rule.rate,
            _ if self.has(Decoration::Patch) => Rate::Patch,
            _ if self.has(Decoration::PerPrimitiveEXT) => Rate::Primitive,
            _ => Rate::Vertex,
        }
    }

    /// Whether it lists a mesh's primitives.
    pub(super) fn is_indices(&self) -> bool {
        matches!(self.link, Link::BuiltIn(own, _) if INDICES.iter().any(|row| row.0 == own))
    }

    /// Its locations, unless it is a builtin. An array over vertices has those of one element.
    pub(super) fn footprint(
        &self,
        types: &Types,
        stage: Option<ExecutionModel>,
    ) -> Result<Option<Footprint>> {
        let Link::Location { location, component, .. } = self.link else { return Ok(None) };
        let is_arrayed = stage.is_some_and(|stage| self.rate().is_arrayed((stage, self.class)));
        let ty = types.as_array(self.ty).filter(|_| is_arrayed).map_or(self.ty, |array| array.0);
        let name = self.name;
        // By now a boolean is a byte.
        if types.has_leaf(ty, |leaf| leaf.scalar() == Type::I8) {
            let message = format!("the input or output `{name}` cannot hold booleans or bytes");
            return Err(Fault::unsupported(message).help("pass a `uint` instead"));
        }
        let misfit = || {
            Fault::invalid(format!("the type of `{name}` does not fit its location and component"))
        };
        Footprint::new(types, ty, location, component).map(Some).ok_or_else(misfit)
    }

    /// Refuses a builtin of the wrong type or direction, or in a stage that lacks it.
    pub(super) fn check_builtin(&self, types: &Types, stage: Option<ExecutionModel>) -> Result<()> {
        let Link::BuiltIn(builtin, rule) = &self.link else { return Ok(()) };
        let fits = |&role: &Role| {
            role.1 == self.class
                && stage.is_none_or(|stage| stage == role.0)
                && rule.has_type(types, role, self.ty)
        };
        if rule.roles.iter().any(fits) {
            return Ok(());
        }
        Err(Fault::invalid(format!(
            "`{}` is the builtin {builtin}, which must be {}",
            self.name,
            rule.describe(stage)
        )))
    }

    /// Refuses a variable that the entry point's stage and modes have no place for.
    pub(super) fn check_in(&self, types: &Types, entry: &EntryPoint) -> Result<()> {
        self.check_builtin(types, Some(entry.model))?;
        self.check_decorations(entry.model)?;
        let name = self.name;
        let stage = entry.model;
        match self.link {
            Link::Location { .. }
                if self.class == StorageClass::Input
                    && matches!(stage, ExecutionModel::TaskEXT | ExecutionModel::MeshEXT) =>
            {
                Err(Fault::invalid(format!(
                    "`{name}` is no builtin, as a {stage:?} shader's inputs are"
                )))
            }
            Link::BuiltIn(builtin, _)
                if let Some(&(_, mode)) = INDICES.iter().find(|row| row.0 == builtin)
                    && !entry.has_mode(mode) =>
            {
                Err(Fault::invalid(format!("`{name}` is {builtin}, which needs the mode {mode}")))
            }
            _ if self.has(Decoration::PerVertexKHR) && types.as_array(self.ty).is_none() => {
                Err(Fault::invalid(format!("`{name}` is PerVertexKHR, and so must be an array")))
            }
            _ => self.check_length(types, entry),
        }
    }

    fn check_decorations(&self, stage: ExecutionModel) -> Result<()> {
        let name = self.name;
        let role = (stage, self.class);
        let is_interpolated = !has_workgroups(stage) || self.class == StorageClass::Output;
        let is_at_an_end = [VERTEX_INPUT, PIXEL_OUTPUT].contains(&role);
        if let Some(interpolation) = INTERPOLATIONS.into_iter().find(|&one| self.has(one))
            && (is_at_an_end || !is_interpolated)
        {
            return Err(Fault::invalid(format!(
                "`{name}` is not interpolated, and so cannot be {interpolation}"
            )));
        }
        let suits_rate = |decoration| match decoration {
            Decoration::Patch => self.rate() == Rate::Patch,
            Decoration::PerPrimitiveEXT => self.rate() == Rate::Primitive,
            _ => true,
        };
        let misplaced = STAGE_DECORATIONS.into_iter().find(|&(decoration, roles)| {
            self.has(decoration) && !(roles.contains(&role) && suits_rate(decoration))
        });
        misplaced.map_or(Ok(()), |(decoration, _)| {
            Err(Fault::invalid(format!("`{name}` cannot be {decoration} in a {stage:?} shader")))
        })
    }

    fn check_length(&self, types: &Types, entry: &EntryPoint) -> Result<()> {
        let rate = self.rate();
        if !rate.is_arrayed((entry.model, self.class)) {
            return Ok(());
        }
        let is_per_primitive = rate == Rate::Primitive;
        let wanted = entry.array_length(is_per_primitive);
        let fits = |length: u64| wanted.map_or(length > 0, |wanted| length == u64::from(wanted));
        if types.as_array(self.ty).is_some_and(|(_, length)| fits(length)) {
            return Ok(());
        }
        Err(Fault::invalid(format!(
            "`{}` must be an array{} in a {:?} shader, with an element for each {}",
            self.name,
            wanted.map_or(String::new(), |wanted| format!(" of {wanted}")),
            entry.model,
            if is_per_primitive { "primitive" } else { "vertex" },
        )))
    }
}
