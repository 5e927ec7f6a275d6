//! The builtin variables that Vulkan gives each stage.

use spirv_llc_ir::{AttachmentKind, Module, Type, Types, VariableData};
use spirv_llc_mc_desc::{BuiltIn, Decoration, ExecutionModel, StorageClass};

use crate::target::shader_stages;

/// A stage, and whether the variable is its input or its output.
pub(crate) type Role = (ExecutionModel, StorageClass);

pub(crate) const COMPUTE_INPUT: Role = (ExecutionModel::GLCompute, StorageClass::Input);
pub(crate) const VERTEX_INPUT: Role = (ExecutionModel::Vertex, StorageClass::Input);
pub(crate) const VERTEX_OUTPUT: Role = (ExecutionModel::Vertex, StorageClass::Output);
pub(crate) const HULL_INPUT: Role = (ExecutionModel::TessellationControl, StorageClass::Input);
pub(crate) const HULL_OUTPUT: Role = (ExecutionModel::TessellationControl, StorageClass::Output);
pub(crate) const DOMAIN_INPUT: Role = (ExecutionModel::TessellationEvaluation, StorageClass::Input);
pub(crate) const DOMAIN_OUTPUT: Role =
    (ExecutionModel::TessellationEvaluation, StorageClass::Output);
pub(crate) const GEOMETRY_INPUT: Role = (ExecutionModel::Geometry, StorageClass::Input);
pub(crate) const GEOMETRY_OUTPUT: Role = (ExecutionModel::Geometry, StorageClass::Output);
pub(crate) const TASK_INPUT: Role = (ExecutionModel::TaskEXT, StorageClass::Input);
pub(crate) const MESH_INPUT: Role = (ExecutionModel::MeshEXT, StorageClass::Input);
pub(crate) const MESH_OUTPUT: Role = (ExecutionModel::MeshEXT, StorageClass::Output);
pub(crate) const PIXEL_INPUT: Role = (ExecutionModel::Fragment, StorageClass::Input);
pub(crate) const PIXEL_OUTPUT: Role = (ExecutionModel::Fragment, StorageClass::Output);

const WORKGROUP_INPUT: &[Role] = &[COMPUTE_INPUT, TASK_INPUT, MESH_INPUT];
#[rustfmt::skip]
const ANY_INPUT: &[Role] = &[
    COMPUTE_INPUT, VERTEX_INPUT, HULL_INPUT, DOMAIN_INPUT, GEOMETRY_INPUT, TASK_INPUT, MESH_INPUT,
    PIXEL_INPUT,
];
/// A vertex's way to the rasteriser.
#[rustfmt::skip]
const OF_VERTEX: &[Role] = &[
    VERTEX_OUTPUT, HULL_INPUT, HULL_OUTPUT, DOMAIN_INPUT, DOMAIN_OUTPUT, GEOMETRY_INPUT,
    GEOMETRY_OUTPUT, MESH_OUTPUT,
];
#[rustfmt::skip]
const OF_VERTEX_AND_PIXEL: &[Role] = &[
    VERTEX_OUTPUT, HULL_INPUT, HULL_OUTPUT, DOMAIN_INPUT, DOMAIN_OUTPUT, GEOMETRY_INPUT,
    GEOMETRY_OUTPUT, MESH_OUTPUT, PIXEL_INPUT,
];

/// What an input or output has one value for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rate {
    Invocation,
    Vertex,
    Patch,
    /// Only a mesh shader has several primitives at once.
    Primitive,
}

impl Rate {
    fn of(builtin: BuiltIn) -> Self {
        use BuiltIn as B;
        match builtin {
            B::Position | B::PointSize | B::ClipDistance | B::CullDistance => Self::Vertex,
            B::TessLevelOuter | B::TessLevelInner => Self::Patch,
            B::PrimitiveId
            | B::Layer
            | B::ViewportIndex
            | B::PrimitiveShadingRateKHR
            | B::CullPrimitiveEXT
            | B::PrimitivePointIndicesEXT
            | B::PrimitiveLineIndicesEXT
            | B::PrimitiveTriangleIndicesEXT => Self::Primitive,
            _ => Self::Invocation,
        }
    }

    /// Whether a variable in this role is an array, with an element for each vertex or primitive.
    pub(crate) fn is_arrayed(self, role @ (stage, class): Role) -> bool {
        match self {
            Self::Invocation | Self::Patch => false,
            Self::Vertex => shader_stages::is_arrayed(stage, class),
            Self::Primitive => role == MESH_OUTPUT,
        }
    }
}

/// Whether a builtin's value is an array.
#[derive(Clone, Copy)]
enum Length {
    NoArray,
    Any,
    Exactly(u64),
}

/// What Vulkan demands of a builtin.
pub(crate) struct Rule {
    pub(crate) roles: &'static [Role],
    pub(crate) rate: Rate,
    /// The type of one value, or that of its elements.
    pub(crate) ty: Type,
    length: Length,
}

impl Rule {
    /// `None` for a builtin of OpenCL or of ray tracing.
    pub(crate) fn of(builtin: BuiltIn) -> Option<Self> {
        use BuiltIn as B;
        let int = Type::I32;
        let float = Type::FLOAT;
        let (roles, ty): (&[Role], _) = match builtin {
            B::GlobalInvocationId | B::LocalInvocationId | B::WorkgroupId | B::NumWorkgroups => {
                (WORKGROUP_INPUT, int.vector(3))
            }
            B::LocalInvocationIndex | B::SubgroupId | B::NumSubgroups => (WORKGROUP_INPUT, int),

            B::VertexIndex | B::InstanceIndex | B::BaseVertex | B::BaseInstance => {
                (&[VERTEX_INPUT], int)
            }
            B::DrawIndex => (&[VERTEX_INPUT, TASK_INPUT, MESH_INPUT], int),
            B::Position => (OF_VERTEX, float.vector(4)),
            B::PointSize => (OF_VERTEX, float),
            B::ClipDistance | B::CullDistance => (OF_VERTEX_AND_PIXEL, float),
            B::PrimitiveShadingRateKHR => (&[VERTEX_OUTPUT, GEOMETRY_OUTPUT, MESH_OUTPUT], int),
            B::Layer | B::ViewportIndex => {
                (&[VERTEX_OUTPUT, DOMAIN_OUTPUT, GEOMETRY_OUTPUT, MESH_OUTPUT, PIXEL_INPUT], int)
            }
            B::ViewIndex => (
                &[VERTEX_INPUT, HULL_INPUT, DOMAIN_INPUT, GEOMETRY_INPUT, MESH_INPUT, PIXEL_INPUT],
                int,
            ),
            B::PrimitiveId => (
                &[
                    HULL_INPUT,
                    DOMAIN_INPUT,
                    GEOMETRY_INPUT,
                    GEOMETRY_OUTPUT,
                    MESH_OUTPUT,
                    PIXEL_INPUT,
                ],
                int,
            ),

            B::InvocationId => (&[HULL_INPUT, GEOMETRY_INPUT], int),
            B::PatchVertices => (&[HULL_INPUT, DOMAIN_INPUT], int),
            B::TessLevelOuter | B::TessLevelInner => (&[HULL_OUTPUT, DOMAIN_INPUT], float),
            B::TessCoord => (&[DOMAIN_INPUT], float.vector(3)),

            B::PrimitivePointIndicesEXT => (&[MESH_OUTPUT], int),
            B::PrimitiveLineIndicesEXT => (&[MESH_OUTPUT], int.vector(2)),
            B::PrimitiveTriangleIndicesEXT => (&[MESH_OUTPUT], int.vector(3)),
            B::CullPrimitiveEXT => (&[MESH_OUTPUT], Type::I1),

            B::FragCoord => (&[PIXEL_INPUT], float.vector(4)),
            B::BaryCoordKHR | B::BaryCoordNoPerspKHR => (&[PIXEL_INPUT], float.vector(3)),
            B::PointCoord | B::SamplePosition => (&[PIXEL_INPUT], float.vector(2)),
            B::FrontFacing | B::HelperInvocation | B::FullyCoveredEXT => (&[PIXEL_INPUT], Type::I1),
            B::SampleId | B::ShadingRateKHR | B::FragInvocationCountEXT => (&[PIXEL_INPUT], int),
            B::FragSizeEXT => (&[PIXEL_INPUT], int.vector(2)),
            B::SampleMask => (&[PIXEL_INPUT, PIXEL_OUTPUT], int),
            B::FragDepth => (&[PIXEL_OUTPUT], float),
            B::FragStencilRefEXT => (&[PIXEL_OUTPUT], int),

            B::SubgroupSize | B::SubgroupLocalInvocationId | B::DeviceIndex => (ANY_INPUT, int),
            B::SubgroupEqMask
            | B::SubgroupGeMask
            | B::SubgroupGtMask
            | B::SubgroupLeMask
            | B::SubgroupLtMask => (ANY_INPUT, int.vector(4)),
            _ => return None,
        };
        let length = match builtin {
            B::ClipDistance | B::CullDistance | B::SampleMask => Length::Any,
            B::TessLevelOuter => Length::Exactly(4),
            B::TessLevelInner => Length::Exactly(2),
            _ => Length::NoArray,
        };
        Some(Self { roles, rate: Rate::of(builtin), ty, length })
    }

    /// Whether a variable in one of its roles can have this type.
    pub(crate) fn has_type(&self, types: &Types, role: Role, ty: Type) -> bool {
        let value = match self.rate.is_arrayed(role) {
            true => types.as_array(ty).map(|(element, _)| element),
            false => Some(ty),
        };
        value.is_some_and(|value| match self.length {
            Length::NoArray => value == self.ty,
            Length::Any => types.as_array(value).is_some_and(|array| array.0 == self.ty),
            Length::Exactly(length) => types.as_array(value) == Some((self.ty, length)),
        })
    }

    /// For instance "a `float` output of a Fragment shader". Where `stage` has the builtin, the
    /// other stages go unmentioned.
    pub(crate) fn describe(&self, stage: Option<ExecutionModel>) -> String {
        let is_own = |role: &Role| Some(role.0) == stage;
        let has_own = self.roles.iter().any(is_own);
        let role = |&role: &Role| {
            let (model, class) = role;
            let direction = if class == StorageClass::Input { "input" } else { "output" };
            let arrayed = if self.rate.is_arrayed(role) { " (in an array)" } else { "" };
            format!("{direction} of a {model:?} shader{arrayed}")
        };
        let roles: Vec<String> =
            self.roles.iter().filter(|role| !has_own || is_own(role)).map(role).collect();
        let ty = self.ty;
        let value = match self.length {
            Length::NoArray => format!("`{ty:?}`"),
            Length::Any => format!("`{ty:?}` array"),
            Length::Exactly(length) => format!("`[{length} x {ty:?}]`"),
        };
        format!("a {value} {}", roles.join(" or "))
    }
}

/// The first operand of a decoration in a variable's `!spirv.Decorations`, or 0 if it has none.
pub(crate) fn decoration(
    module: &Module,
    variable: &VariableData,
    wanted: Decoration,
) -> Option<u32> {
    let metadata = &module.metadata;
    let mut listed =
        metadata.tuple(variable.attachments.get(AttachmentKind::Decorations)?).iter().flatten();
    let &found = listed.find(|&&node| metadata.int_at(node, 0) == Some(wanted.0.into()))?;
    Some(metadata.int_at(found, 1).unwrap_or(0) as u32)
}

/// The builtin that a variable is declared to be.
pub(crate) fn declared_builtin(module: &Module, variable: &VariableData) -> Option<BuiltIn> {
    decoration(module, variable, Decoration::BuiltIn).map(BuiltIn)
}

/// Whether a variable is one that SPIR-V makes a boolean, and HLSL keeps in an integer.
pub(crate) fn is_boolean_builtin(module: &Module, variable: &VariableData) -> bool {
    declared_builtin(module, variable).and_then(Rule::of).is_some_and(|rule| rule.ty == Type::I1)
}
