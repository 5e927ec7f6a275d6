//! Entry points: their stages and execution modes, and what those allow the functions that they
//! reach.
//!
//! ```text
//! define void @main() "hlsl.shader"="compute"      OpEntryPoint GLCompute %main "main"
//!                     "hlsl.numthreads"="8,1,1"    OpExecutionMode %main LocalSize 8 1 1
//! ```

use std::fmt;

use smallvec::smallvec;
use spirv_llc_ir::{Function, Module, Type};
use spirv_llc_mc_desc::{ExecutionMode, ExecutionModel, Extension};
use spirv_llc_target_info::{ShaderStage, Subtarget};

use crate::support::error::{Error, Fault, Result};
use crate::support::options::Options;
use crate::target::module_info::EntryPoint;

/// What is known of the entry points that reach a function.
#[derive(Clone, Copy, Default)]
pub(crate) struct Callers {
    /// A stage among them that has no workgroups.
    without_workgroup: Option<ExecutionModel>,
    /// A stage among them that has no pixels.
    without_pixels: Option<ExecutionModel>,
    /// The size of a workgroup, if the function is itself an entry point that has one.
    pub(crate) threads: Option<[u32; 3]>,
}

impl Callers {
    pub(crate) fn of(entry: &EntryPoint) -> Self {
        let size = entry.modes.iter().find(|(mode, _)| *mode == ExecutionMode::LocalSize);
        Self {
            without_workgroup: size.is_none().then_some(entry.model),
            without_pixels: Some(entry.model).filter(|&model| model != ExecutionModel::Fragment),
            threads: size.and_then(|(_, sizes)| sizes[..].try_into().ok()),
        }
    }

    /// Takes in the callers of a function that calls this one.
    pub(crate) fn absorb(&mut self, caller: Self) {
        self.without_workgroup = self.without_workgroup.or(caller.without_workgroup);
        self.without_pixels = self.without_pixels.or(caller.without_pixels);
    }

    pub(crate) fn need_workgroup(&self, what: impl fmt::Display) -> Result<()> {
        self.without_workgroup.map_or(Ok(()), |model| {
            Err(Fault::unsupported(format!(
                "{what} needs a compute shader, but is reached from a {model:?} shader"
            )))
        })
    }

    pub(crate) fn need_pixels(&self, what: &str) -> Result<()> {
        self.without_pixels.map_or(Ok(()), |model| {
            Err(Fault::unsupported(format!(
                "{what} needs a pixel shader, but is reached from a {model:?} shader"
            )))
        })
    }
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
    let mut modes = match model {
        ExecutionModel::GLCompute => {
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
        ExecutionModel::Vertex => Vec::new(),
        _ => {
            let fault = Fault::unsupported(format!(
                "a {stage} shader needs execution modes that LLVM IR has no way to give"
            ));
            return Err(fault.help("compute, vertex and pixel shaders are supported"));
        }
    };
    // It is a request, which a target without the extension passes over as LLVM does.
    if data.attributes.string("enable-maximal-reconvergence") == Some("true")
        && target.allows(Extension::SPV_KHR_maximal_reconvergence)
    {
        modes.push((ExecutionMode::MaximallyReconvergesKHR, smallvec![]));
    }
    Ok(EntryPoint { function, declared_as: function, name: data.name.clone(), model, modes })
}
