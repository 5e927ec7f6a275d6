//! What sets the stages of a pipeline apart: the execution modes that each takes and needs, and
//! which of its inputs and outputs have an element for each vertex.

use spirv_llc_mc_desc::{ExecutionMode as Mode, ExecutionModel as Model, StorageClass};

use crate::support::error::{Fault, Result};
use crate::target::module_info::EntryPoint;

/// Modes of which an entry point has at most one.
pub(crate) struct ModeGroup {
    stages: &'static [Model],
    pub(crate) modes: &'static [Mode],
    is_required: bool,
}

const fn optional(stages: &'static [Model], modes: &'static [Mode]) -> ModeGroup {
    ModeGroup { stages, modes, is_required: false }
}

const fn required(stages: &'static [Model], modes: &'static [Mode]) -> ModeGroup {
    ModeGroup { stages, modes, is_required: true }
}

const PIXEL: &[Model] = &[Model::Fragment];
const GEOMETRY: &[Model] = &[Model::Geometry];
const MESH: &[Model] = &[Model::MeshEXT];
/// Either of the two may give a mode for both, so neither is required to.
const TESSELLATION: &[Model] = &[Model::TessellationControl, Model::TessellationEvaluation];

const MODE_GROUPS: &[ModeGroup] = &[
    optional(&[Model::Vertex, Model::TessellationEvaluation, Model::Geometry], &[Mode::Xfb]),
    optional(TESSELLATION, &[Mode::Triangles, Mode::Quads, Mode::Isolines]),
    optional(
        TESSELLATION,
        &[Mode::SpacingEqual, Mode::SpacingFractionalEven, Mode::SpacingFractionalOdd],
    ),
    optional(TESSELLATION, &[Mode::VertexOrderCw, Mode::VertexOrderCcw]),
    optional(TESSELLATION, &[Mode::PointMode]),
    optional(TESSELLATION, &[Mode::OutputVertices]),
    required(
        GEOMETRY,
        &[
            Mode::InputPoints,
            Mode::InputLines,
            Mode::InputLinesAdjacency,
            Mode::Triangles,
            Mode::InputTrianglesAdjacency,
        ],
    ),
    required(GEOMETRY, &[Mode::OutputPoints, Mode::OutputLineStrip, Mode::OutputTriangleStrip]),
    required(GEOMETRY, &[Mode::Invocations]),
    required(&[Model::Geometry, Model::MeshEXT], &[Mode::OutputVertices]),
    required(MESH, &[Mode::OutputPrimitivesEXT]),
    required(MESH, &[Mode::OutputPoints, Mode::OutputLinesEXT, Mode::OutputTrianglesEXT]),
    optional(PIXEL, &[Mode::EarlyFragmentTests]),
    optional(PIXEL, &[Mode::PostDepthCoverage]),
    optional(PIXEL, &[Mode::DepthReplacing]),
    optional(PIXEL, &[Mode::StencilRefReplacingEXT]),
    optional(PIXEL, &[Mode::DepthGreater, Mode::DepthLess, Mode::DepthUnchanged]),
    optional(
        PIXEL,
        &[
            Mode::PixelInterlockOrderedEXT,
            Mode::PixelInterlockUnorderedEXT,
            Mode::SampleInterlockOrderedEXT,
            Mode::SampleInterlockUnorderedEXT,
            Mode::ShadingRateInterlockOrderedEXT,
            Mode::ShadingRateInterlockUnorderedEXT,
        ],
    ),
];

/// The modes whose operand is a count, which Vulkan wants positive.
const COUNTS: [Mode; 3] = [Mode::Invocations, Mode::OutputVertices, Mode::OutputPrimitivesEXT];

/// The vertices in each kind of primitive that a geometry shader takes.
const INPUT_VERTICES: [(Mode, u32); 5] = [
    (Mode::InputPoints, 1),
    (Mode::InputLines, 2),
    (Mode::Triangles, 3),
    (Mode::InputLinesAdjacency, 4),
    (Mode::InputTrianglesAdjacency, 6),
];

fn groups_of(stage: Model) -> impl Iterator<Item = &'static ModeGroup> {
    MODE_GROUPS.iter().filter(move |group| group.stages.contains(&stage))
}

/// `None` if the stage does not take the mode.
pub(crate) fn mode_group(stage: Model, mode: Mode) -> Option<&'static ModeGroup> {
    groups_of(stage).find(|group| group.modes.contains(&mode))
}

/// Whether the stage's invocations run in work-groups, which have ids and share memory.
pub(crate) fn has_workgroups(stage: Model) -> bool {
    matches!(stage, Model::GLCompute | Model::TaskEXT | Model::MeshEXT)
}

/// Whether a variable that is not for a whole patch is an array over vertices or primitives.
pub(crate) fn is_arrayed(stage: Model, class: StorageClass) -> bool {
    match stage {
        Model::TessellationControl => true,
        Model::TessellationEvaluation | Model::Geometry => class == StorageClass::Input,
        Model::MeshEXT => class == StorageClass::Output,
        _ => false,
    }
}

impl EntryPoint {
    pub(crate) fn has_mode(&self, mode: Mode) -> bool {
        self.modes.iter().any(|own| own.0 == mode)
    }

    /// The operand of a mode that has one.
    pub(crate) fn count(&self, mode: Mode) -> Option<u32> {
        self.modes.iter().find(|own| own.0 == mode)?.1.first().copied()
    }

    /// The length that its arrayed variables must have, where its modes decide that.
    pub(crate) fn array_length(&self, is_per_primitive: bool) -> Option<u32> {
        match self.model {
            Model::Geometry => {
                INPUT_VERTICES.iter().find(|row| self.has_mode(row.0)).map(|row| row.1)
            }
            Model::MeshEXT if is_per_primitive => self.count(Mode::OutputPrimitivesEXT),
            Model::MeshEXT => self.count(Mode::OutputVertices),
            _ => None,
        }
    }

    /// Refuses an entry point that lacks a mode which its stage needs.
    pub(crate) fn check_modes(&self) -> Result<()> {
        let stage = self.model;
        if let Some(mode) = COUNTS.into_iter().find(|&mode| self.count(mode) == Some(0)) {
            return Err(Fault::invalid(format!("the count of the mode {mode} must be positive")));
        }
        let is_missing = |group: &&ModeGroup| {
            group.is_required && !group.modes.iter().any(|&mode| self.has_mode(mode))
        };
        let Some(missing) = groups_of(stage).find(is_missing) else { return Ok(()) };
        let choices: Vec<String> =
            missing.modes.iter().map(|mode| format!("{mode} ({})", mode.0)).collect();
        let message =
            format!("a {stage:?} shader needs the execution mode {}", choices.join(" or "));
        Err(Fault::invalid(message)
            .help("list it in !spirv.ExecutionMode, as !{ptr @function, i32 MODE, i32 OPERAND…}"))
    }
}
