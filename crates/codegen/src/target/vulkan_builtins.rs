//! The builtin variables that Vulkan gives compute, vertex and pixel shaders.

use spirv_llc_ir::{AttachmentKind, Module, Type, Types, VariableData};
use spirv_llc_mc_desc::{BuiltIn, Decoration, ExecutionModel, StorageClass};

/// A stage, and whether the variable is its input or its output.
pub(crate) type Role = (ExecutionModel, StorageClass);

const COMPUTE_INPUT: Role = (ExecutionModel::GLCompute, StorageClass::Input);
const VERTEX_INPUT: Role = (ExecutionModel::Vertex, StorageClass::Input);
const VERTEX_OUTPUT: Role = (ExecutionModel::Vertex, StorageClass::Output);
const PIXEL_INPUT: Role = (ExecutionModel::Fragment, StorageClass::Input);
const PIXEL_OUTPUT: Role = (ExecutionModel::Fragment, StorageClass::Output);
const ANY_INPUT: &[Role] = &[COMPUTE_INPUT, VERTEX_INPUT, PIXEL_INPUT];

/// What Vulkan demands of a builtin.
pub(crate) struct Rule {
    pub(crate) roles: &'static [Role],
    /// Its type, or that of its elements.
    pub(crate) ty: Type,
    is_array: bool,
}

impl Rule {
    /// `None` for a builtin of OpenCL or of another stage.
    pub(crate) fn of(builtin: BuiltIn) -> Option<Self> {
        use BuiltIn as B;
        let int = Type::I32;
        let float = Type::FLOAT;
        let (roles, ty): (&[Role], _) = match builtin {
            B::GlobalInvocationId | B::LocalInvocationId | B::WorkgroupId | B::NumWorkgroups => {
                (&[COMPUTE_INPUT], int.vector(3))
            }
            B::LocalInvocationIndex | B::SubgroupId | B::NumSubgroups => (&[COMPUTE_INPUT], int),

            B::VertexIndex | B::InstanceIndex | B::BaseVertex | B::BaseInstance | B::DrawIndex => {
                (&[VERTEX_INPUT], int)
            }
            B::Position => (&[VERTEX_OUTPUT], float.vector(4)),
            B::PointSize => (&[VERTEX_OUTPUT], float),
            B::PrimitiveShadingRateKHR => (&[VERTEX_OUTPUT], int),
            B::ClipDistance | B::CullDistance => (&[VERTEX_OUTPUT, PIXEL_INPUT], float),
            B::Layer | B::ViewportIndex => (&[VERTEX_OUTPUT, PIXEL_INPUT], int),
            B::ViewIndex => (&[VERTEX_INPUT, PIXEL_INPUT], int),

            B::FragCoord => (&[PIXEL_INPUT], float.vector(4)),
            B::BaryCoordKHR | B::BaryCoordNoPerspKHR => (&[PIXEL_INPUT], float.vector(3)),
            B::PointCoord | B::SamplePosition => (&[PIXEL_INPUT], float.vector(2)),
            B::FrontFacing | B::HelperInvocation | B::FullyCoveredEXT => (&[PIXEL_INPUT], Type::I1),
            B::SampleId | B::PrimitiveId | B::ShadingRateKHR | B::FragInvocationCountEXT => {
                (&[PIXEL_INPUT], int)
            }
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
        Some(Self {
            roles,
            ty,
            is_array: matches!(builtin, B::ClipDistance | B::CullDistance | B::SampleMask),
        })
    }

    pub(crate) fn has_type(&self, types: &Types, ty: Type) -> bool {
        if self.is_array {
            types.as_array(ty).is_some_and(|array| array.0 == self.ty)
        } else {
            ty == self.ty
        }
    }

    /// For instance "a `float` output of a Fragment shader".
    pub(crate) fn describe(&self) -> String {
        let role = |&(model, class): &Role| {
            format!(
                "{} of a {model:?} shader",
                if class == StorageClass::Input { "input" } else { "output" }
            )
        };
        let roles: Vec<String> = self.roles.iter().map(role).collect();
        format!(
            "a `{:?}`{} {}",
            self.ty,
            if self.is_array { " array" } else { "" },
            roles.join(" or ")
        )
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

/// Whether a variable is an input that SPIR-V makes a boolean, and HLSL keeps in an integer.
pub(crate) fn is_boolean_builtin(module: &Module, variable: &VariableData) -> bool {
    declared_builtin(module, variable).and_then(Rule::of).is_some_and(|rule| rule.ty == Type::I1)
}
