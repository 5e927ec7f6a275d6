//! From legal IR to a module: pointee types, the selector and the merge.

use spirv_llc_ir::Module;
use spirv_llc_mc_desc as mc;

use super::runner::Runner;
use crate::emit::fragment::{FinishedFragment, Fragment};
use crate::emit::lowered::Lowered;
use crate::emit::merge::merge;
use crate::emit::pointee_types::Pointees;
use crate::emit::program::Program;
use crate::emit::selector;
use crate::support::error::Error;
use crate::support::stage::Stage;
use crate::target::module_info::ModuleInfo;

/// More runs of functions than threads, so that one slow run does not hold up the rest.
const RUNS_PER_THREAD: usize = 4;

pub(super) fn emit(
    runner: &Runner<'_>,
    module: &Module,
    info: &ModuleInfo,
    mut functions: Vec<Lowered>,
) -> Result<mc::Module, Vec<Error>> {
    // Pointers pass between functions, so their types are solved before any function is selected.
    let constraints = functions
        .iter_mut()
        .map(|lowered| (lowered.function, std::mem::take(&mut lowered.constraints)));
    let pointees =
        runner.time(Stage::PointeeTypes, || Pointees::solve(module, constraints.collect()));

    let program = Program::new(module, runner.options, &pointees, info);
    let fragments = select_all(runner, program, functions)?;
    runner.time(Stage::Merge, || merge(program, fragments, &runner.workers))
}

/// Functions that follow each other, and share a fragment.
enum Run {
    Selected(Box<FinishedFragment>),
    Waiting(Vec<Lowered>),
}

fn select_all(
    runner: &Runner<'_>,
    program: Program<'_>,
    functions: Vec<Lowered>,
) -> Result<Vec<FinishedFragment>, Vec<Error>> {
    let threads = runner.workers.count();
    let runs = split_into_runs(functions, if threads == 1 { 1 } else { threads * RUNS_PER_THREAD });
    let selected = runner.workers.map(runs, |run| match run {
        Run::Selected(fragment) => (*fragment, Vec::new()),
        Run::Waiting(run) => runner.time(Stage::Selector, || select_run(program, run)),
    });
    let (fragments, errors): (Vec<_>, Vec<_>) = selected.into_iter().unzip();
    let errors: Vec<Error> = errors.into_iter().flatten().collect();
    if errors.is_empty() { Ok(fragments) } else { Err(errors) }
}

/// A function that fails does not stop the rest, since each is to be reported.
fn select_run(program: Program<'_>, run: Vec<Lowered>) -> (FinishedFragment, Vec<Error>) {
    let module = program.module;
    let mut fragment = Fragment::new(program.target, run[0].function);
    let mut errors = Vec::new();
    for Lowered { function, body, structure, .. } in run {
        if let Err(fault) = selector::select(program, function, &body, &structure, &mut fragment) {
            errors.push(*fault.locate(module, &module.functions[function].name, &body));
        }
    }
    (fragment.finish(), errors)
}

/// Cuts `functions` into runs of about one `count`th of their size. One that is already selected
/// ends a run.
fn split_into_runs(functions: Vec<Lowered>, count: usize) -> Vec<Run> {
    let share =
        functions.iter().map(|lowered| lowered.body.dfg.len()).sum::<usize>().div_ceil(count);
    let mut runs = Vec::new();
    let mut room = 0;
    for lowered in functions {
        let size = lowered.body.dfg.len();
        match (lowered, runs.last_mut()) {
            (Lowered { selected: Some(fragment), .. }, _) => runs.push(Run::Selected(fragment)),
            (lowered, Some(Run::Waiting(run))) if room > 0 => run.push(lowered),
            (lowered, _) => {
                runs.push(Run::Waiting(vec![lowered]));
                room = share;
            }
        }
        room = room.saturating_sub(size);
    }
    runs
}
