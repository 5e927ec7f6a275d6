//! Reads only the functions that are reached, and finishes each at once where that is possible.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;
use spirv_llc_ir::{Body, Builder, Function, GlobalValue, Module, Op, Type};
use spirv_llc_transforms::Bodies;
use spirv_llc_transforms::reachability::{Reached, Search, Uses};

use super::{Job, Runner, Stages, Unit};
use crate::emit::lowered::Lowered;
use crate::lower::context::{Context, HelperContext};
use crate::lower::helpers::Helpers;
use crate::lower::private_memory::Disguises;
use crate::lower::program;
use crate::pipeline::early_selection;
use crate::support::error::{Error, all_or_errors};
use crate::support::growth::Growth;
use crate::support::parallel::lock;
use crate::support::stage::Stage;

/// The functions that were finished while stubs went through the stages for them.
#[derive(Default)]
pub(in crate::pipeline) struct Streamed(HashMap<Function, Lowered>);

impl Streamed {
    pub(in crate::pipeline) fn replace_stubs(mut self, functions: &mut [Lowered]) {
        for lowered in functions {
            if let Some(streamed) = self.0.remove(&lowered.function) {
                *lowered = streamed;
            }
        }
    }
}

fn stub(module: &Module, function: Function) -> Body {
    let mut body = Body::new(&module.signature(function).params);
    let entry = body.append_block();
    Builder::new(&mut body, &module.types, entry).inst(Op::Unreachable, Type::VOID, &[]);
    body
}

impl Runner<'_> {
    /// Reads each function that `roots` reach and takes it through `stages` in one go, while it is
    /// in the cache. `None` if a body turns out to need the stages
    /// that take the whole module. Nothing has changed then.
    pub(in crate::pipeline) fn stream_reached(
        &self,
        unit: &mut Unit,
        roots: &[GlobalValue],
        stages: impl Stages,
    ) -> Result<Option<Vec<Lowered>>, Vec<Error>> {
        let helpers = Helpers::new(&unit.module);
        let cx = self.helper_context(&unit.module, &helpers);
        let is_abandoned = AtomicBool::new(false);
        let (reached, lowered) = self.explore(cx.plain, roots, |function, body| {
            let job = self.job(cx, function, body);
            if job.rarities.needs_whole_module {
                is_abandoned.store(true, Ordering::Relaxed);
            }
            if is_abandoned.load(Ordering::Relaxed) {
                return Ok(None);
            }
            let mut lowered = job.finish(&stages)?;
            self.try_select(unit, &mut lowered);
            Ok(Some(lowered))
        });
        if is_abandoned.into_inner()
            || program::numbers_addresses(cx.module, self.options, &reached)
        {
            self.growth.reset();
            self.inspector.discard_kept();
            return Ok(None);
        }
        let lowered = lowered
            .and_then(|own| self.add_helpers(cx, own.into_iter().flatten().collect(), &stages));
        unit.unread.clear();
        program::keep_only(&mut unit.module, &mut unit.bodies, &reached);
        self.declare_helpers(unit, helpers)?;
        lowered.map(Some)
    }

    /// Reads the functions that `roots` reach, and drops all else from the module.
    pub(in crate::pipeline) fn read_reached(
        &self,
        unit: &mut Unit,
        roots: &[GlobalValue],
    ) -> Result<(), Vec<Error>> {
        let cx = Context::new(&unit.module, self.options);
        let (reached, bodies) = self.explore(cx, roots, |function, body| Ok((function, body)));
        self.keep_reached(unit, &reached, bodies)
    }

    /// As [`read_reached`](Self::read_reached), for a module of which the stages that take every
    /// body change only a part. A large function that `is_untouched` is streamed all the same, and
    /// leaves a stub among the bodies. That is undone unless the rest `leave_others_alone`.
    pub(in crate::pipeline) fn stream_untouched(
        &self,
        unit: &mut Unit,
        roots: &[GlobalValue],
        is_untouched: impl Fn(&Module, &Body) -> bool + Sync,
        leave_others_alone: impl FnOnce(&Module, &Bodies, &Reached) -> bool,
        stages: impl Stages,
    ) -> Result<Streamed, Vec<Error>> {
        let cx = Context::new(&unit.module, self.options);
        let streamed = Mutex::new(HashMap::new());
        // An attempt that fails must not use up what the module may grow by.
        let growth = Growth::default();
        let (reached, bodies) = self.explore(cx, roots, |function, body| {
            let is_large = early_selection::is_large(cx.module, &body);
            if !is_large || self.inspector.is_active() || !is_untouched(cx.module, &body) {
                return Ok((function, body));
            }
            let Some(lowered) = self.stream_alone(unit, function, body, &growth, &stages) else {
                return Ok((function, self.read(cx, function)?));
            };
            lock(&streamed).insert(function, lowered);
            Ok((function, stub(cx.module, function)))
        });

        let mut streamed = streamed.into_inner().unwrap_or_else(PoisonError::into_inner);
        let bodies = bodies.and_then(|bodies| {
            if streamed.is_empty() || leave_others_alone(cx.module, &bodies, &reached) {
                return Ok(bodies);
            }
            let stubs = std::mem::take(&mut streamed);
            self.growth.reset();
            self.each(bodies, |(function, body)| {
                let is_stub = stubs.contains_key(&function);
                Ok((function, if is_stub { self.read(cx, function)? } else { body }))
            })
        });
        self.keep_reached(unit, &reached, bodies)?;
        Ok(Streamed(streamed))
    }

    /// A function as words, unless it needs a helper or anything else from outside.
    fn stream_alone(
        &self,
        unit: &Unit,
        function: Function,
        body: Body,
        growth: &Growth,
        stages: &impl Stages,
    ) -> Option<Lowered> {
        // The module's own answers must wait for the stages that change it.
        let helpers = Helpers::new(&unit.module);
        let disguises = Disguises::new(self.source);
        let plain =
            Context { disguises: Some(&disguises), ..Context::new(&unit.module, self.options) };
        let cx = HelperContext { plain, helpers: &helpers };
        let job = Job { growth, ..self.job(cx, function, body) };
        if job.rarities.needs_whole_module {
            return None;
        }
        let mut lowered = job.finish(stages).ok().filter(|_| !disguises.were_asked_for())?;
        self.try_select(unit, &mut lowered);
        lowered.selected.is_some().then_some(lowered)
    }

    /// Later stages are printed and verified from bodies, so those stay if that is asked for.
    fn try_select(&self, unit: &Unit, lowered: &mut Lowered) {
        if early_selection::is_large(&unit.module, &lowered.body) && !self.inspector.is_active() {
            self.time(Stage::Selector, || {
                early_selection::try_select(&unit.module, self.options, &unit.info, lowered);
            });
        }
    }

    fn keep_reached(
        &self,
        unit: &mut Unit,
        reached: &Reached,
        bodies: Result<Bodies, Vec<Error>>,
    ) -> Result<(), Vec<Error>> {
        unit.unread.clear();
        program::keep_only(&mut unit.module, &mut unit.bodies, reached);
        self.take_bodies(unit, bodies)
    }

    /// Reads each function that `roots` reach as soon as it is found, and hands it to `work`. The
    /// results are in the module's order.
    fn explore<R: Send>(
        &self,
        cx: Context<'_>,
        roots: &[GlobalValue],
        work: impl Fn(Function, Body) -> Result<R, Box<Error>> + Sync,
    ) -> (Reached, Result<Vec<R>, Vec<Error>>) {
        let keeps_address = |function| program::keeps_address(cx.module, cx.options, function);
        let mut search = Search::new(cx.module, roots, &keeps_address);
        // The largest go first, so that none is left to finish alone, and the rest reuse its memory.
        let mut first = search.take_pending();
        first.sort_by_cached_key(|&function| Reverse(self.source.size_hint(function)));
        let search = Mutex::new(search);
        let results = Mutex::new(Vec::new());
        self.workers.explore(first, |function, spawn: &mut dyn FnMut(Function)| {
            let result = self.read(cx, function).and_then(|body| {
                let uses = Uses::of(cx.types, &body);
                let mut search = lock(&search);
                search.add(function, &uses);
                search.take_pending().into_iter().for_each(spawn);
                drop(search);
                work(function, body)
            });
            lock(&results).push((function, result));
        });
        let mut results = std::mem::take(&mut *lock(&results));
        results.sort_unstable_by_key(|(function, _)| *function);
        let search = search.into_inner().unwrap_or_else(PoisonError::into_inner);
        (search.finish(), all_or_errors(results.into_iter().map(|(_, result)| result)))
    }
}
