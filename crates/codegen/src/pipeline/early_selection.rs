//! Selects a large function as soon as it is lowered, if nothing outside it can change its words.
//!
//! Otherwise every body waits in memory until the module's pointee types are solved. A body takes
//! three times the room of its words, and touching that much new memory costs more than selecting.

use spirv_llc_ir::{Body, Module};

use crate::emit::fragment::Fragment;
use crate::emit::lowered::Lowered;
use crate::emit::pointee_types::Pointees;
use crate::emit::program::Program;
use crate::emit::selector;
use crate::lower::legalizer;
use crate::support::options::Options;
use crate::target::module_info::ModuleInfo;

/// A smaller body is not worth a fragment of its own, whose requests one thread must resolve.
const FEWEST_VALUES: usize = 2048;

pub(super) fn is_large(module: &Module, body: &Body) -> bool {
    // A solution has a row for each function of the module, which the body's size must pay for.
    body.dfg.len() >= FEWEST_VALUES.max(module.functions.len())
}

/// Replaces the body of `lowered` by its words, or else leaves it as it is.
pub(super) fn try_select(
    module: &Module,
    options: &Options,
    info: &ModuleInfo,
    lowered: &mut Lowered,
) {
    let Lowered { function, ref body, ref structure, ref references, .. } = *lowered;
    let stands_alone = !module.functions[function].is_kernel()
        && !references.names_a_function()
        && legalizer::keeps_outside(module, options, function, &references.variables);
    if !stands_alone {
        return;
    }
    let Some(pointees) = Pointees::solve_alone(module, function, &lowered.constraints) else {
        return;
    };

    // A function that fails is selected again with the others, and reported among them.
    let program = Program::new(module, options, &pointees, info);
    let mut fragment = Fragment::new(program.target, function);
    if selector::select(program, function, body, structure, &mut fragment).is_ok() {
        lowered.constraints = lowered.constraints.of_signature(body.params.len());
        lowered.body = Body::default();
        lowered.selected = Some(Box::new(fragment.finish()));
    }
}
