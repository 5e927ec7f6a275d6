//! What running a stage involves besides its own work: threads, timing, the limit on growth,
//! errors' places, inspection.

mod streaming;

use spirv_llc_ir::{Body, Function, Module, verify_body};
use spirv_llc_mc_desc as mc;
use spirv_llc_transforms::Bodies;
use spirv_llc_transforms::block_order::order_blocks;

pub(super) use self::streaming::Streamed;
use super::Outcome;
use super::inspection::{Inspector, views_of};
use crate::emit::call_lowering;
use crate::emit::lowered::{Lowered, References};
use crate::lower::context::{Context, HelperContext};
use crate::lower::helpers::Helpers;
use crate::lower::private_memory::Disguises;
use crate::lower::program::Rarities;
use crate::lower::regularizer::{self, Captures};
use crate::support::body_source::BodySource;
use crate::support::error::{Error, Fault, Result, all_or_errors};
use crate::support::growth::Growth;
use crate::support::options::Options;
use crate::support::parallel::Workers;
use crate::support::stage::{Clock, Stage};
use crate::target::module_info::ModuleInfo;
use crate::target::printing::FunctionView;
use crate::target::structure::Structure;

/// A module on its way through the stages.
pub(super) struct Unit {
    pub(super) module: Module,
    pub(super) info: ModuleInfo,
    /// Empty until a stage needs every body at once.
    pub(super) bodies: Bodies,
    /// The definitions whose bodies are still encoded.
    unread: Vec<Function>,
}

impl Unit {
    pub(super) fn new(module: Module) -> Self {
        let unread = definitions(&module).collect();
        Self { module, info: ModuleInfo::default(), bodies: Vec::new(), unread }
    }
}

fn definitions(module: &Module) -> impl Iterator<Item = Function> {
    module.functions.iter().filter(|(_, data)| data.is_defined).map(|(function, _)| function)
}

pub(super) struct Runner<'a> {
    pub(super) options: &'a Options,
    pub(super) workers: Workers,
    pub(super) growth: Growth,
    source: &'a dyn BodySource,
    captures: Captures<'a>,
    disguises: Disguises<'a>,
    clock: Clock,
    inspector: Inspector<'a>,
}

/// One function on its way through the stages that need no other.
pub(super) struct Job<'a> {
    runner: &'a Runner<'a>,
    growth: &'a Growth,
    pub(super) cx: HelperContext<'a>,
    pub(super) function: Function,
    pub(super) body: Body,
    pub(super) rarities: Rarities,
    structure: Structure,
}

/// What a pipeline does to each function alone.
pub(super) trait Stages: Fn(&mut Job<'_>) -> Result<(), Box<Error>> + Sync {}

impl<F: Fn(&mut Job<'_>) -> Result<(), Box<Error>> + Sync> Stages for F {}

impl Job<'_> {
    pub(super) fn run<T>(
        &mut self,
        stage: Stage,
        work: impl FnOnce(&mut Body) -> Result<T>,
    ) -> Result<T, Box<Error>> {
        let result = self.apply(stage, work)?;
        self.show(stage);
        Ok(result)
    }

    /// Runs a stage if it has work in this function. The module that is printed has the function
    /// either way.
    pub(super) fn run_if(
        &mut self,
        has_work: bool,
        stage: Stage,
        work: impl FnOnce(&mut Body) -> Result<()>,
    ) -> Result<(), Box<Error>> {
        if has_work {
            self.apply(stage, work)?;
        }
        self.show(stage);
        Ok(())
    }

    /// Runs the stage that chooses the function's merge instructions.
    pub(super) fn structure(
        &mut self,
        stage: Stage,
        work: impl FnOnce(&mut Body) -> Result<Structure>,
    ) -> Result<(), Box<Error>> {
        self.structure = self.apply(stage, work)?;
        self.show(stage);
        Ok(())
    }

    /// An expansion that never returns, such as a trap's, leaves blocks that nothing reaches.
    pub(super) fn order_blocks_if_more_than(
        &mut self,
        block_count: usize,
    ) -> Result<(), Box<Error>> {
        self.run_if(self.body.blocks.len() > block_count, Stage::BlockOrder, |body| {
            order_blocks(body);
            Ok(())
        })
    }

    fn finish(mut self, stages: &impl Stages) -> Result<Lowered, Box<Error>> {
        stages(&mut self)?;
        let Self { runner, cx, function, body, structure, .. } = self;
        let references = References::of(cx.module, &body);
        let lowered = runner.time(Stage::PointeeTypes, || Lowered::new(cx.types, function, body));
        Ok(Lowered { structure, references, ..lowered })
    }

    fn apply<T>(
        &mut self,
        stage: Stage,
        work: impl FnOnce(&mut Body) -> Result<T>,
    ) -> Result<T, Box<Error>> {
        let name = &self.cx.function(self.function).name;
        self.runner.on_body(stage, self.growth, self.cx.module, name, &mut self.body, work)
    }

    fn show(&self, stage: Stage) {
        let structure = Some(&self.structure);
        let view = FunctionView { function: self.function, body: &self.body, structure };
        self.runner.inspector.keep(stage, view);
    }
}

impl<'a> Runner<'a> {
    pub(super) fn new(module: &Module, source: &'a dyn BodySource, options: &'a Options) -> Self {
        let instructions: usize =
            definitions(module).map(|function| source.size_hint(function)).sum();
        // For Vulkan, threads have about twice as much to share for each instruction.
        let work = if options.target.is_vulkan() { instructions * 2 } else { instructions };
        Self {
            options,
            workers: Workers::new(options.threads, work),
            growth: Growth::default(),
            source,
            captures: Captures::new(source),
            disguises: Disguises::new(source),
            clock: Clock::new(options.time_stages),
            inspector: Inspector::new(options),
        }
    }

    pub(super) fn finish(self, module: Result<mc::Module, Vec<Error>>) -> Outcome {
        Outcome {
            module,
            reflection: None,
            timings: self.clock.finish(),
            printed: self.inspector.into_printed(),
        }
    }

    /// Prints the module as it was read, if that was asked for.
    pub(super) fn print_input(&self, module: &Module) {
        self.inspector.print_input(module, self.source);
    }

    /// Prints why a stage chose as it did, if its result was asked for.
    pub(super) fn print_remarks(&self, stage: Stage, remarks: &[Error]) {
        self.inspector.print_remarks(stage, remarks);
    }

    /// Counts work that changes no body towards a stage.
    pub(super) fn time<T>(&self, stage: Stage, work: impl FnOnce() -> T) -> T {
        self.clock.time(stage, work)
    }

    /// Runs a stage that needs every body at once.
    pub(super) fn whole_module<T, E: Into<Vec<Error>>>(
        &self,
        stage: Stage,
        unit: &mut Unit,
        work: impl FnOnce(&mut Unit) -> Result<T, E>,
    ) -> Result<T, Vec<Error>> {
        self.read_all(unit)?;
        let result = self.time(stage, || work(unit)).map_err(E::into)?;
        self.inspector.inspect(stage, &unit.module, views_of(&unit.bodies))?;
        Ok(result)
    }

    /// The same for one that cannot fail.
    pub(super) fn transform(
        &self,
        stage: Stage,
        unit: &mut Unit,
        work: impl FnOnce(&mut Module, &mut Bodies),
    ) -> Result<(), Vec<Error>> {
        self.whole_module(stage, unit, |unit| {
            work(&mut unit.module, &mut unit.bodies);
            Ok::<_, Vec<Error>>(())
        })
    }

    /// Runs a stage on every body, in parallel, before any goes further.
    pub(super) fn each_body(
        &self,
        stage: Stage,
        unit: &mut Unit,
        work: impl Fn(Context<'_>, Function, &mut Body) -> Result<()> + Sync,
    ) -> Result<(), Vec<Error>> {
        self.read_all(unit)?;
        let cx = Context::new(&unit.module, self.options);
        self.each(unit.bodies.iter_mut().collect(), |&mut (function, ref mut body)| {
            let name = &cx.function(function).name;
            self.on_body(stage, &self.growth, cx.module, name, body, |body| {
                work(cx, function, body)
            })
        })?;
        self.inspector.inspect(stage, &unit.module, views_of(&unit.bodies))
    }

    /// Takes each function through `stages`, in parallel, and then each helper that they ask for.
    pub(super) fn each_function_and_helper(
        &self,
        unit: &mut Unit,
        stages: impl Stages,
    ) -> Result<Vec<Lowered>, Vec<Error>> {
        self.read_all(unit)?;
        let target = &self.options.target;
        if target.has_physical_addressing() {
            self.disguises.settle(&unit.module, target, unit.bodies.iter().map(|(_, body)| body));
        }
        let helpers = Helpers::new(&unit.module);
        let cx = self.helper_context(&unit.module, &helpers);
        let lowered = self.lower_each(cx, std::mem::take(&mut unit.bodies), &stages);
        let lowered = lowered.and_then(|own| self.add_helpers(cx, own, &stages));
        self.declare_helpers(unit, helpers)?;
        lowered
    }

    /// The same for stages that others follow, so that the helpers join the module's bodies.
    pub(super) fn each_body_and_helper(
        &self,
        unit: &mut Unit,
        stages: impl Stages,
    ) -> Result<(), Vec<Error>> {
        self.read_all(unit)?;
        let helpers = Helpers::new(&unit.module);
        let cx = self.helper_context(&unit.module, &helpers);
        let run = |bodies: Bodies| {
            self.each(bodies, |(function, body)| {
                let mut job = self.job(cx, function, body);
                stages(&mut job).map(|()| (function, job.body))
            })
        };
        let bodies = run(std::mem::take(&mut unit.bodies)).and_then(|mut bodies| {
            let first_helper = bodies.len();
            while let Some(requested) = helpers.take_unlowered() {
                bodies.extend(run(requested)?);
            }
            bodies[first_helper..].sort_by_key(|&(helper, _)| &cx.function(helper).name);
            Ok(bodies)
        });
        self.declare_helpers(unit, helpers)?;
        unit.bodies = bodies?;
        Ok(())
    }

    fn helper_context<'c>(&'c self, module: &'c Module, helpers: &'c Helpers) -> HelperContext<'c> {
        let disguises = self.options.target.has_physical_addressing().then_some(&self.disguises);
        HelperContext {
            plain: Context { disguises, ..Context::new(module, self.options) },
            helpers,
        }
    }

    fn job<'c>(&'c self, cx: HelperContext<'c>, function: Function, body: Body) -> Job<'c> {
        let rarities = Rarities::of(cx.module, cx.options, &body);
        let growth = &self.growth;
        Job { runner: self, growth, cx, function, body, rarities, structure: Structure::new() }
    }

    fn lower_each(
        &self,
        cx: HelperContext<'_>,
        bodies: Bodies,
        stages: &impl Stages,
    ) -> Result<Vec<Lowered>, Vec<Error>> {
        self.each(bodies, |(function, body)| self.job(cx, function, body).finish(stages))
    }

    /// A helper may ask for others. Their numbers depend on timing, so their names give the order.
    fn add_helpers(
        &self,
        cx: HelperContext<'_>,
        mut lowered: Vec<Lowered>,
        stages: &impl Stages,
    ) -> Result<Vec<Lowered>, Vec<Error>> {
        let first_helper = lowered.len();
        while let Some(bodies) = cx.helpers.take_unlowered() {
            lowered.extend(self.lower_each(cx, bodies, stages)?);
        }
        lowered[first_helper..].sort_by_key(|helper| &cx.function(helper.function).name);
        Ok(lowered)
    }

    /// Runs even after an error, since what the stages did before one failed is worth a look.
    fn declare_helpers(&self, unit: &mut Unit, helpers: Helpers) -> Result<(), Vec<Error>> {
        let first_helper = unit.module.functions.len();
        for declaration in helpers.into_declarations() {
            unit.module.functions.push(declaration);
        }
        self.inspector.inspect_kept(&mut unit.module, first_helper)
    }

    /// Runs a stage on the module and its finished functions.
    pub(super) fn outsides(
        &self,
        stage: Stage,
        unit: &mut Unit,
        functions: &mut Vec<Lowered>,
        work: impl FnOnce(&mut Unit, &mut Vec<Lowered>) -> Result<(), Vec<Error>>,
    ) -> Result<(), Vec<Error>> {
        self.time(stage, || work(unit, functions))?;
        let views = functions.iter().map(|lowered| FunctionView {
            function: lowered.function,
            body: &lowered.body,
            structure: Some(&lowered.structure),
        });
        self.inspector.inspect(stage, &unit.module, views)
    }

    fn read_all(&self, unit: &mut Unit) -> Result<(), Vec<Error>> {
        let cx = Context::new(&unit.module, self.options);
        let unread = std::mem::take(&mut unit.unread);
        let bodies = self.each(unread, |function| Ok((function, self.read(cx, function)?)));
        self.take_bodies(unit, bodies)
    }

    fn take_bodies(
        &self,
        unit: &mut Unit,
        bodies: Result<Bodies, Vec<Error>>,
    ) -> Result<(), Vec<Error>> {
        let function_count = unit.module.functions.len();
        self.inspector.inspect_kept(&mut unit.module, function_count)?;
        unit.bodies.extend(bodies?);
        Ok(())
    }

    /// The stages that every body starts with.
    fn read(&self, cx: Context<'_>, function: Function) -> Result<Body, Box<Error>> {
        let module = cx.module;
        let data = cx.function(function);
        let decode = || self.source.decode(module, function).map_err(Fault::unreadable);
        let body = self.time(Stage::Reader, || {
            self.growth.track_reading(self.source.size_hint(function), decode)
        });
        let mut body = body.map_err(|fault| fault.locate(module, &data.name, &Body::default()))?;

        self.on_body(Stage::Verifier, &self.growth, module, &data.name, &mut body, |body| {
            verify_body(module, function, body)?;
            call_lowering::refuse_explicit_simd(data, body, cx.target)
        })?;
        self.on_body(Stage::Regularizer, &self.growth, module, &data.name, &mut body, |body| {
            regularizer::run(cx, body, &self.captures)
        })?;
        let view = FunctionView { function, body: &body, structure: None };
        self.inspector.keep(Stage::Regularizer, view);
        Ok(body)
    }

    fn on_body<T>(
        &self,
        stage: Stage,
        growth: &Growth,
        module: &Module,
        name: &str,
        body: &mut Body,
        work: impl FnOnce(&mut Body) -> Result<T>,
    ) -> Result<T, Box<Error>> {
        self.time(stage, || growth.track_function(module, name, body, work))
    }

    /// The result of `work` on each item, or all of its errors.
    fn each<T: Send, R: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> Result<R, Box<Error>> + Send + Sync,
    ) -> Result<Vec<R>, Vec<Error>> {
        all_or_errors(self.workers.map(items, work))
    }
}
