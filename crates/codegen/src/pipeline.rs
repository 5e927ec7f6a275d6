//! Runs the stages in phases: what one function needs in parallel, what the module needs serially.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use spirv_llc_ir::{Body, Function, Module, Types, display_function, verify_body, verify_module};
use spirv_llc_mc_desc as mc;

use crate::builtins::Builtins;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::fragment::Fragment;
use crate::helpers::Helpers;
use crate::legalizer::IrregularGlobals;
use crate::merge::merge;
use crate::module_info::ModuleInfo;
use crate::parallel::Workers;
use crate::pointee_types::{Constraints, Pointees};
use crate::selector::{self, Hints, Program};
use crate::spirv_op::SpirvOp;
use crate::stage::Clock;
use crate::structure::Structure;
use crate::{Error, Options, Stage, call_lowering, decorations, legalizer, prepare, regularizer, structurizer, vulkan};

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

/// A function that is ready for the selector.
pub(crate) struct Lowered {
    pub(crate) function: Function,
    pub(crate) body: Body,
    pub(crate) structure: Structure,
    pub(crate) constraints: Constraints,
    pub(crate) called_kernels: Vec<Function>,
}

impl Lowered {
    /// A function with no merge instructions that calls no kernel.
    pub(crate) fn new(types: &Types, function: Function, body: Body) -> Self {
        let constraints = Constraints::collect(types, function, &body);
        Self { function, body, structure: Structure::new(), constraints, called_kernels: Vec::new() }
    }
}

/// More runs of functions than threads, so that one slow run does not hold up the rest.
const RUNS_PER_THREAD: usize = 4;

/// Cuts `functions` into at most `count` runs of about equal size.
fn split_into_runs(functions: Vec<Lowered>, count: usize) -> Vec<Vec<Lowered>> {
    let share = functions.iter().map(|lowered| lowered.body.dfg.len()).sum::<usize>().div_ceil(count);
    let (mut runs, mut room) = (Vec::<Vec<Lowered>>::new(), 0);
    for lowered in functions {
        let size = lowered.body.dfg.len();
        match runs.last_mut() {
            Some(run) if room > 0 => run.push(lowered),
            _ => {
                runs.push(vec![lowered]);
                room = share;
            }
        }
        room = room.saturating_sub(size);
    }
    runs
}

/// Compiles a module.
pub fn compile(module: Module, bodies: &dyn BodySource, options: &Options) -> Outcome {
    let defined: Vec<Function> =
        module.functions.iter().filter(|entry| entry.1.is_defined).map(|entry| entry.0).collect();
    let instructions = defined.iter().map(|&function| bodies.size_hint(function)).sum();
    let pipeline = Pipeline {
        options,
        source: bodies,
        workers: Workers::new(options.threads, instructions),
        clock: Clock::new(options.time_stages),
        printed: Mutex::default(),
    };
    let module = pipeline.run(module, defined);
    let mut printed = pipeline.printed.into_inner().unwrap_or_else(PoisonError::into_inner);
    printed.sort();
    Outcome { module, timings: pipeline.clock.finish(), printed: printed.into_iter().map(|entry| entry.1).collect() }
}

struct Pipeline<'a> {
    options: &'a Options,
    source: &'a dyn BodySource,
    workers: Workers,
    clock: Clock,
    /// The IR that was asked for, after its stage's position.
    printed: Mutex<Vec<(usize, String)>>,
}

impl Pipeline<'_> {
    fn run(&self, mut module: Module, defined: Vec<Function>) -> Result<mc::Module, Vec<Error>> {
        self.clock.time(Stage::Verifier, || verify_module(&module)).map_err(Fault::from)?;
        let mut info = ModuleInfo::default();
        decorations::decorate_globals(&module, &self.options.target, &mut info)?;
        let mut functions = self.lower_all(&mut module, defined, &mut info)?;
        if self.options.target.is_kernel() {
            call_lowering::add_kernel_entry_points(&mut module, &mut functions, &self.options.target, &mut info)?;
        }
        call_lowering::add_listed_modes(&module, &mut info)?;
        let constraints =
            functions.iter_mut().map(|lowered| (lowered.function, std::mem::take(&mut lowered.constraints)));
        let pointees = self.clock.time(Stage::PointeeTypes, || Pointees::solve(&module, constraints.collect()));

        let (module, options) = (&module, self.options);
        let program = Program {
            module,
            types: &module.types,
            options,
            target: &options.target,
            pointees: &pointees,
            info: &info,
            hints: Hints::of(&options.target),
        };
        let fragments = self.select_all(program, functions)?;
        self.clock.time(Stage::Merge, || merge(program, fragments, &self.workers))
    }

    fn select_all<'p>(&self, program: Program<'p>, functions: Vec<Lowered>) -> Result<Vec<Fragment<'p>>, Vec<Error>> {
        let threads = self.workers.count();
        let runs = split_into_runs(functions, if threads == 1 { 1 } else { threads * RUNS_PER_THREAD });
        let selected = self.workers.map(runs, |run| {
            let mut fragment = Fragment::new(program.target, run[0].function);
            let mut errors = Vec::new();
            for Lowered { function, body, structure, .. } in run {
                let select = || selector::select(program, function, &body, &structure, &mut fragment);
                if let Err(fault) = self.clock.time(Stage::Selector, select) {
                    errors.push(*fault.locate(program.module, &program.module.functions[function].name, &body));
                }
            }
            (fragment, errors)
        });
        let (fragments, errors): (Vec<_>, Vec<_>) = selected.into_iter().unzip();
        let errors: Vec<Error> = errors.into_iter().flatten().collect();
        if errors.is_empty() { Ok(fragments) } else { Err(errors) }
    }

    /// Takes every body, and the helpers that they request, as far as the selector.
    fn lower_all(
        &self,
        module: &mut Module,
        defined: Vec<Function>,
        info: &mut ModuleInfo,
    ) -> Result<Vec<Lowered>, Vec<Error>> {
        let mut builtins = self.clock.time(Stage::Builtins, || Builtins::look_up(module, self.options));
        let has_disguised_handles = builtins.has_disguised_handles(module);
        let may_trap = prepare::may_trap(module);
        let irregular = self.clock.time(Stage::Legalizer, || IrregularGlobals::find(module, self.options))?;
        // A shader's functions are rewritten together, and so are those around irregular globals, disguised handles
        // or traps. Any others go from the reader through every stage while they are in the cache.
        let is_whole = self.options.target.is_shader() || irregular.is_some() || has_disguised_handles || may_trap;
        let pending: Vec<(Function, Option<Body>)> = if is_whole {
            let helpers = Helpers::new(module);
            let cx = Context::new(module, self.options, &helpers);
            let mut bodies = self.each(defined, |function| Ok((function, self.read(cx, function)?)))?;
            if self.options.target.is_shader() {
                self.clock.time(Stage::Builtins, || builtins.lower_variables(cx, &mut bodies))?;
            }
            if has_disguised_handles {
                self.clock.time(Stage::Builtins, || builtins.recover_handles(module, &mut bodies))?;
            }
            if let Some(globals) = irregular {
                self.clock.time(Stage::Legalizer, || globals.rewrite(module, &mut bodies, self.options))?;
            } else if self.options.target.is_shader() {
                bodies =
                    self.clock.time(Stage::LogicalAddressing, || vulkan::run(module, bodies, self.options, info))?;
                bodies
                    .iter()
                    .for_each(|(function, body)| self.print(Stage::LogicalAddressing, module, *function, body));
            }
            if may_trap {
                self.clock.time(Stage::Prepare, || prepare::propagate_traps(module, &mut bodies));
            }
            bodies.into_iter().map(|(function, body)| (function, Some(body))).collect()
        } else {
            defined.into_iter().map(|function| (function, None)).collect()
        };

        let helpers = Helpers::new(module);
        let cx = Context::new(module, self.options, &helpers);
        let mut lowered = self.each(pending, |(function, body)| {
            let mut body = body.map_or_else(|| self.read(cx, function), Ok)?;
            self.stage(Stage::Builtins, cx, function, &mut body, |body| builtins.lower(cx, body))?;
            self.lower(cx, function, body)
        })?;

        let first_helper = lowered.len();
        while let Some(bodies) = helpers.take_unlowered() {
            lowered.extend(self.each(bodies, |(helper, body)| self.lower(cx, helper, body))?);
        }
        lowered[first_helper..].sort_by_key(|helper| &cx.function(helper.function).name);
        for declaration in helpers.into_declarations() {
            module.functions.push(declaration);
        }
        self.clock.time(Stage::Legalizer, || legalizer::run_on_module(module, self.options))?;
        Ok(lowered)
    }

    fn read(&self, cx: Context<'_>, function: Function) -> Result<Body, Box<Error>> {
        let mut body = Body::default();
        self.stage(Stage::Reader, cx, function, &mut body, |body| {
            self.source.decode(cx.module, function).map(|decoded| *body = decoded).map_err(Fault::unreadable)
        })?;
        self.stage(Stage::Verifier, cx, function, &mut body, |body| Ok(verify_body(cx.module, function, body)?))?;
        self.stage(Stage::Regularizer, cx, function, &mut body, |body| regularizer::run(cx, body))?;
        Ok(body)
    }

    fn lower(&self, cx: Context<'_>, function: Function, mut body: Body) -> Result<Lowered, Box<Error>> {
        let block_count = body.blocks.len();
        self.stage(Stage::Prepare, cx, function, &mut body, |body| prepare::run(cx, function, body))?;
        self.stage(Stage::Legalizer, cx, function, &mut body, |body| legalizer::run(cx, function, body))?;
        let hinted = cx.target.is_kernel().then(|| structurizer::hint_kernel_loops(cx, &mut body));
        if body.blocks.len() > block_count {
            // An expansion that never returns, such as a trap's, leaves blocks that nothing reaches.
            regularizer::order_blocks(&mut body);
        }
        let structure = match hinted {
            Some(structure) => structure,
            None => self.stage(Stage::Structurizer, cx, function, &mut body, |body| structurizer::run(cx, body))?,
        };
        let called_kernels = call_lowering::called_kernels(cx, &body);
        Ok(Lowered {
            structure,
            called_kernels,
            ..self.clock.time(Stage::PointeeTypes, || Lowered::new(cx.types, function, body))
        })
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
        let result = self.clock.time(stage, || work(body));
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
