//! Runs the stages in phases: what one function needs in parallel, what the module needs serially.

mod emission;
mod lowering;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use spirv_llc_ir::{Body, Function, Module, display_function, verify_module};
use spirv_llc_mc_desc as mc;

pub(crate) use self::lowering::Lowered;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::growth::Growth;
use crate::module_info::ModuleInfo;
use crate::parallel::Workers;
use crate::private_memory::Disguises;
use crate::regularizer::Captures;
use crate::spirv_op::SpirvOp;
use crate::stage::Clock;
use crate::{Error, Options, Stage, call_lowering, decorations};

/// Gives the bodies of a module's functions, on any thread.
pub trait BodySource: Sync {
    /// The body of a function that `module` defines.
    fn decode(&self, module: &Module, function: Function) -> Result<Body, Box<dyn std::error::Error + Send + Sync>>;

    /// Roughly how many instructions a function has.
    fn size_hint(&self, function: Function) -> usize;
}

/// What a compilation gives.
pub struct Outcome {
    /// The module, or an error for each function that failed, in the input's order.
    pub module: Result<mc::Module, Vec<Error>>,
    /// The time in each stage, summed over threads, if [`Options::time_stages`] asked.
    pub timings: Vec<(Stage, Duration)>,
    /// The IR that [`Options::print_after`] asked for.
    pub printed: String,
}

/// Compiles a module.
pub fn compile(module: Module, bodies: &dyn BodySource, options: &Options) -> Outcome {
    let defined: Vec<Function> =
        module.functions.iter().filter(|entry| entry.1.is_defined).map(|entry| entry.0).collect();
    let instructions = defined.iter().map(|&function| bodies.size_hint(function)).sum();
    let pipeline = Pipeline {
        options,
        source: bodies,
        captures: Captures::new(bodies),
        disguises: Disguises::new(bodies),
        workers: Workers::new(options.threads, instructions),
        clock: Clock::new(options.time_stages),
        growth: Growth::default(),
        printed: Mutex::default(),
    };
    let module = pipeline.workers.host(|| pipeline.run(module, defined));
    let mut printed = pipeline.printed.into_inner().unwrap_or_else(PoisonError::into_inner);
    printed.sort();
    Outcome { module, timings: pipeline.clock.finish(), printed: printed.into_iter().map(|entry| entry.1).collect() }
}

struct Pipeline<'a> {
    options: &'a Options,
    source: &'a dyn BodySource,
    captures: Captures<'a>,
    disguises: Disguises<'a>,
    workers: Workers,
    clock: Clock,
    growth: Growth,
    /// The IR that was asked for, after its stage's position.
    printed: Mutex<Vec<(usize, String)>>,
}

impl Pipeline<'_> {
    fn run(&self, mut module: Module, defined: Vec<Function>) -> Result<mc::Module, Vec<Error>> {
        self.clock.time(Stage::Verifier, || verify_module(&module)).map_err(Fault::from)?;
        let mut info = ModuleInfo::default();
        decorations::decorate_globals(&module, &self.options.target, &mut info)?;
        let functions = self.lower_all(&mut module, defined, &mut info);
        // Which functions met this limit depends on timing, so it is reported for the module.
        self.growth.check()?;
        let mut functions = functions?;
        if self.options.target.is_kernel() {
            call_lowering::add_kernel_entry_points(&mut module, &mut functions, &self.options.target, &mut info)?;
        }
        call_lowering::add_listed_modes(&module, &mut info)?;
        self.emit(&module, &info, functions)
    }

    /// Runs one stage on one function.
    fn stage<T>(
        &self,
        stage: Stage,
        cx: Context<'_>,
        function: Function,
        body: &mut Body,
        work: impl FnOnce(&mut Body) -> Result<T>,
    ) -> Result<T, Box<Error>> {
        let result = self.clock.time(stage, || self.growth.track(body, work));
        let result = result.map_err(|fault| fault.locate(cx.module, &cx.function(function).name, body))?;
        self.print(stage, cx.module, function, body);
        Ok(result)
    }

    /// Keeps a function's IR, if it was asked for after this stage.
    fn print(&self, stage: Stage, module: &Module, function: Function, body: &Body) {
        if self.options.print_after.contains(&stage) {
            let names = |op| SpirvOp::decode(op).name(&module.types);
            let text = format!("; after {}\n{}\n", stage.name(), display_function(module, function, body, &names));
            self.printed.lock().unwrap_or_else(PoisonError::into_inner).push((stage as usize, text));
        }
    }

    /// The result of `work` on each item, or all of its errors.
    fn each<T: Send, R: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> Result<R, Box<Error>> + Send + Sync,
    ) -> Result<Vec<R>, Vec<Error>> {
        let mut errors = Vec::new();
        let results = self.workers.map(items, work).into_iter();
        let results = results.filter_map(|result| result.map_err(|error| errors.push(*error)).ok()).collect();
        if errors.is_empty() { Ok(results) } else { Err(errors) }
    }
}
