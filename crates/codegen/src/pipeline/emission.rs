//! From legal IR to a module: pointee types, the selector and the merge.

use spirv_llc_ir::Module;
use spirv_llc_mc_desc as mc;

use super::runner::Runner;
use crate::emit::fragment::Fragment;
use crate::emit::lowered::Lowered;
use crate::emit::merge::merge;
use crate::emit::pointee_types::Pointees;
use crate::emit::program::{Hints, Program};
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

    let options = runner.options;
    let target = &options.target;
    let program = Program {
        module,
        types: &module.types,
        options,
        target,
        pointees: &pointees,
        info,
        hints: Hints::of(target),
    };
    let fragments = select_all(runner, program, functions)?;
    runner.time(Stage::Merge, || merge(program, fragments, &runner.workers))
}

fn select_all<'p>(
    runner: &Runner<'_>,
    program: Program<'p>,
    functions: Vec<Lowered>,
) -> Result<Vec<Fragment<'p>>, Vec<Error>> {
    let threads = runner.workers.count();
    let runs = split_into_runs(functions, if threads == 1 { 1 } else { threads * RUNS_PER_THREAD });
    // A run's functions share a fragment, and so make each request once. One that fails does not
    // stop the rest, since each is to be reported.
    let selected = runner.workers.map(runs, |run| {
        let mut fragment = Fragment::new(program.target, run[0].function);
        let mut errors = Vec::new();
        for Lowered { function, body, structure, .. } in run {
            let select = || selector::select(program, function, &body, &structure, &mut fragment);
            if let Err(fault) = runner.time(Stage::Selector, select) {
                errors.push(*fault.locate(
                    program.module,
                    &program.module.functions[function].name,
                    &body,
                ));
            }
        }
        (fragment, errors)
    });
    let (fragments, errors): (Vec<_>, Vec<_>) = selected.into_iter().unzip();
    let errors: Vec<Error> = errors.into_iter().flatten().collect();
    if errors.is_empty() { Ok(fragments) } else { Err(errors) }
}

/// Cuts `functions` into at most `count` runs of about equal size.
fn split_into_runs(functions: Vec<Lowered>, count: usize) -> Vec<Vec<Lowered>> {
    let share =
        functions.iter().map(|lowered| lowered.body.dfg.len()).sum::<usize>().div_ceil(count);
    let mut runs = Vec::<Vec<Lowered>>::new();
    let mut room = 0;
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
