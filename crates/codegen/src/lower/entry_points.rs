//! Entry points: their stages and execution modes, and what those allow the functions that they
//! reach.
//!
//! ```text
//! define void @main() "hlsl.shader"="compute"      OpEntryPoint GLCompute %main "main"
//!                     "hlsl.numthreads"="8,1,1"    OpExecutionMode %main LocalSize 8 1 1
//! ```

use std::fmt;

use smallvec::smallvec;
use spirv_llc_ir::{AddressSpace, Function, Module, Type};
use spirv_llc_mc_desc::{ExecutionMode, ExecutionModel, Extension};
use spirv_llc_target_info::{ShaderStage, Subtarget};

use crate::support::error::{Error, Fault, Result};
use crate::support::options::Options;
use crate::target::module_info::EntryPoint;
use crate::target::shader_stages::has_workgroups;
use crate::target::spaces;

const STAGES: [ExecutionModel; 8] = [
    ExecutionModel::GLCompute,
    ExecutionModel::Vertex,
    ExecutionModel::TessellationControl,
    ExecutionModel::TessellationEvaluation,
    ExecutionModel::Geometry,
    ExecutionModel::TaskEXT,
    ExecutionModel::MeshEXT,
    ExecutionModel::Fragment,
];

/// What is known of the entry points that reach a function.
#[derive(Clone, Copy, Default)]
pub(crate) struct Callers {
    /// Whether each of [`STAGES`] is among them.
    has_stage: [bool; STAGES.len()],
    /// The size of a workgroup, if the function is itself an entry point that has one.
    pub(crate) threads: Option<[u32; 3]>,
}

impl Callers {
    pub(crate) fn of(entry: &EntryPoint) -> Self {
        let size = entry.modes.iter().find(|(mode, _)| *mode == ExecutionMode::LocalSize);
        Self {
            has_stage: STAGES.map(|stage| stage == entry.model),
            threads: size.and_then(|(_, sizes)| sizes[..].try_into().ok()),
        }
    }

    /// Those of every function of a kernel on Vulkan.
    pub(crate) fn compute() -> Self {
        Self { has_stage: STAGES.map(|stage| stage == ExecutionModel::GLCompute), threads: None }
    }

    /// Takes in the callers of a function that calls this one.
    pub(crate) fn absorb(&mut self, caller: Self) {
        self.has_stage.iter_mut().zip(caller.has_stage).for_each(|(own, more)| *own |= more);
    }

    pub(crate) fn stages(&self) -> impl Iterator<Item = ExecutionModel> {
        STAGES.into_iter().zip(self.has_stage).filter_map(|(stage, has)| has.then_some(stage))
    }

    /// Refuses `what` if any stage reaches it that is not of the `kind` which `has_it`.
    fn need(
        &self,
        what: impl fmt::Display,
        kind: impl fmt::Display,
        has_it: impl Fn(ExecutionModel) -> bool,
    ) -> Result<()> {
        self.stages().find(|&stage| !has_it(stage)).map_or(Ok(()), |stage| {
            Err(Fault::unsupported(format!(
                "{what} needs a {kind} shader, but is reached from a {stage:?} shader"
            )))
        })
    }

    pub(crate) fn need_workgroup(&self, what: impl fmt::Display) -> Result<()> {
        self.need(what, "compute, task or mesh", has_workgroups)
    }

    pub(crate) fn need_pixels(&self, what: &str) -> Result<()> {
        self.need(what, "pixel", |stage| stage == ExecutionModel::Fragment)
    }

    pub(crate) fn need_stage(&self, wanted: ExecutionModel, what: impl fmt::Display) -> Result<()> {
        self.need(what, format_args!("{wanted:?}"), |stage| stage == wanted)
    }

    /// Refuses an access that some stage among them cannot make to memory in `space`.
    pub(crate) fn check_access(&self, space: AddressSpace, access: Access) -> Result<()> {
        let task = ExecutionModel::TaskEXT;
        let mesh = ExecutionModel::MeshEXT;
        match (space, access) {
            (spaces::WORKGROUP, _) => self.need_workgroup("group-shared memory"),
            (spaces::TASK_PAYLOAD, Access::Write) => self.need_stage(task, "writing a payload"),
            (spaces::TASK_PAYLOAD, Access::Read) => {
                self.need("a payload", "task or mesh", |stage| [task, mesh].contains(&stage))
            }
            (spaces::OUTPUT, Access::Read) if self.stages().any(|stage| stage == mesh) => {
                Err(Fault::invalid("a mesh shader cannot read its outputs"))
            }
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Access {
    Read,
    Write,
}

/// The functions that have the `hlsl.shader` attribute, or those of them that `--entry` names.
pub(crate) fn find(module: &Module, options: &Options) -> Result<Vec<EntryPoint>, Vec<Error>> {
    let target = &options.target;
    crate::lower::entries::find(module, options)?;
    let mut entries = Vec::new();
    for (function, data) in module.functions.iter().filter(|(_, data)| data.is_defined) {
        if options.is_whole_program() && !options.entries.iter().any(|name| **name == *data.name) {
            continue;
        }
        if let Some(stage) = data.attributes.string("hlsl.shader") {
            entries.push(
                describe(module, target, function, stage)
                    .map_err(|fault| fault.in_function(&data.name))?,
            );
        } else if data.is_kernel() || options.is_whole_program() {
            let fault = Fault::unsupported("an OpenCL kernel cannot be a Vulkan shader");
            return Err(fault
                .help("an entry point needs the attribute \"hlsl.shader\"")
                .in_function(&data.name));
        }
    }
    Ok(entries)
}

fn describe(
    module: &Module,
    target: &Subtarget,
    function: Function,
    stage: &str,
) -> Result<EntryPoint> {
    let data = &module.functions[function];
    let signature = module.signature(function);
    if signature.result != Type::VOID || !signature.params.is_empty() {
        return Err(Fault::invalid("a shader's entry point must take and return nothing"));
    }
    let model = ShaderStage::from_name(stage).and_then(ShaderStage::execution_model);
    let model = model.ok_or_else(|| Fault::invalid(format!("`{stage}` is no shader stage")))?;
    // `!spirv.ExecutionMode` adds to these later.
    let mut modes = match model {
        _ if has_workgroups(model) => {
            let sizes = data.attributes.string("hlsl.numthreads").unwrap_or("1,1,1").split(',');
            let sizes = sizes
                .map(|size| size.trim().parse().ok().filter(|&size| size > 0))
                .collect::<Option<Vec<u32>>>();
            let sizes = sizes.filter(|sizes| sizes.len() == 3);
            let sizes = sizes.ok_or_else(|| {
                Fault::invalid("\"hlsl.numthreads\" must be three positive numbers")
            })?;
            vec![(ExecutionMode::LocalSize, sizes.into())]
        }
        ExecutionModel::Fragment => vec![(ExecutionMode::OriginUpperLeft, smallvec![])],
        ExecutionModel::Geometry => vec![(ExecutionMode::Invocations, smallvec![1])],
        _ => Vec::new(),
    };
    // It is a request, which a target without the extension passes over as LLVM does.
    if data.attributes.string("enable-maximal-reconvergence") == Some("true")
        && target.allows(Extension::SPV_KHR_maximal_reconvergence)
    {
        modes.push((ExecutionMode::MaximallyReconvergesKHR, smallvec![]));
    }
    Ok(EntryPoint { function, declared_as: function, name: data.name.clone(), model, modes })
}
