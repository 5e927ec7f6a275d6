//! Runs the stages: [`opencl`], [`vulkan`] and [`vulkan_kernels`] list those that rewrite IR, and
//! [`emission`] those that follow.

mod early_selection;
mod emission;
mod inspection;
mod opencl;
mod runner;
mod vulkan;
mod vulkan_kernels;

use std::time::Duration;

use spirv_llc_ir::{Module, verify_module};
use spirv_llc_mc_desc as mc;
use spirv_llc_target_info::Environment;

use self::runner::{Runner, Unit};
use crate::emit::call_lowering;
use crate::support::body_source::BodySource;
use crate::support::error::{Error, Fault};
use crate::support::options::Options;
use crate::support::stage::Stage;
use crate::target::decorations;
use crate::target::reflection::Reflection;

/// What a compilation gives.
pub struct Outcome {
    /// The module, or an error for each function that failed, in the input's order.
    pub module: Result<mc::Module, Vec<Error>>,
    /// The interface of a module that was compiled for Vulkan.
    pub reflection: Option<Reflection>,
    /// The time in each stage, summed over threads, if [`Options::time_stages`] asked.
    pub timings: Vec<(Stage, Duration)>,
    /// The IR that [`Options::print_after`] asked for.
    pub printed: String,
}

/// Compiles a module.
pub fn compile(module: Module, bodies: &dyn BodySource, options: &Options) -> Outcome {
    let runner = Runner::new(&module, bodies, options);
    let mut unit = Unit::new(module);
    let module = runner.workers.host(|| run(&runner, &mut unit));
    Outcome { reflection: unit.info.reflection, ..runner.finish(module) }
}

fn run(runner: &Runner<'_>, unit: &mut Unit) -> Result<mc::Module, Vec<Error>> {
    let target = &runner.options.target;
    runner.print_input(&unit.module);
    runner.time(Stage::Verifier, || verify_module(&unit.module)).map_err(Fault::from)?;
    decorations::decorate_globals(&unit.module, target, &mut unit.info)?;

    let functions = match target.environment {
        Environment::OpenCl => opencl::lower(runner, unit),
        Environment::Vulkan if target.has_opencl_source() => vulkan_kernels::lower(runner, unit),
        Environment::Vulkan => vulkan::lower(runner, unit),
    };
    // Which functions met this limit depends on timing, so it is reported for the module.
    runner.growth.check()?;
    let functions = functions?;

    call_lowering::add_listed_modes(&unit.module, target, &mut unit.info)?;
    emission::emit(runner, &unit.module, &unit.info, functions)
}
