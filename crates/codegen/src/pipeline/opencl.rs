//! The stages that rewrite IR for OpenCL, in order.

use spirv_llc_ir::{Body, GlobalValue, Module, Op};
use spirv_llc_mc_desc::Extension;
use spirv_llc_transforms::reachability::Reached;
use spirv_llc_transforms::{Bodies, relative_tables, variadics};

use super::runner::{Job, Runner, Stages, Streamed, Unit};
use crate::emit::call_lowering;
use crate::emit::lowered::Lowered;
use crate::lower::builtins::{self, Builtins};
use crate::lower::entries::{self, PlainPointers};
use crate::lower::program::{self, Rarities, undefined};
use crate::lower::runtime::{Runtime, quad_floats};
use crate::lower::spv_intrinsics::Intrinsics;
use crate::lower::{legalizer, prepare, private_memory, structurizer};
use crate::support::error::Error;
use crate::support::options::Options;
use crate::support::stage::Stage;

pub(super) fn lower(runner: &Runner<'_>, unit: &mut Unit) -> Result<Vec<Lowered>, Vec<Error>> {
    let options = runner.options;
    let target = &options.target;

    let builtins = runner.time(Stage::Builtins, || Builtins::look_up(&mut unit.module, options));
    let runtime = Runtime::look_up(&unit.module, options);
    runner.time(Stage::Globals, || legalizer::simplify_globals(&mut unit.module, options));
    let roots = program::roots(&unit.module, options)?;

    // Most modules have work for no stage that needs every body at once.
    let reach = declared_reach(&unit.module, options, &builtins);
    let mut streamed = None;
    if reach == Reach::Nothing {
        let stages = function_stages(&unit.module, &builtins, &runtime);
        streamed = runner.stream_reached(unit, &roots, stages)?;
    }
    let mut functions = match streamed {
        Some(functions) => functions,
        None => {
            let is_supplied = |function| builtins.has(function) || runtime.has(function);
            let missing = undefined::find(&unit.module, is_supplied);
            let mut untouched = Streamed::default();
            if reach == Reach::Users {
                let stages = function_stages(&unit.module, &builtins, &runtime);
                untouched = runner.stream_untouched(
                    unit,
                    &roots,
                    |module, body| is_untouched(module, options, &builtins, body),
                    |module, bodies, reached| leave_others_alone(module, options, bodies, reached),
                    stages,
                )?;
            } else {
                runner.read_reached(unit, &roots)?;
            }
            whole_module_stages(runner, unit, &builtins, &missing)?;
            let stages = function_stages(&unit.module, &builtins, &runtime);
            let mut functions = runner.each_function_and_helper(unit, stages)?;
            untouched.replace_stubs(&mut functions);
            functions
        }
    };

    // What is left is the outside of functions.
    runner.outsides(Stage::Signatures, unit, &mut functions, |unit, _| {
        Ok(legalizer::run_on_module(&mut unit.module, options)?)
    })?;
    if target.allows(Extension::SPV_INTEL_function_pointers) {
        runner.outsides(Stage::Thunks, unit, &mut functions, |unit, functions| {
            call_lowering::add_thunks(&mut unit.module, functions);
            Ok(())
        })?;
    }
    runner.outsides(Stage::EntryPoints, unit, &mut functions, |unit, functions| {
        call_lowering::add_kernel_entry_points(&mut unit.module, functions, target, &mut unit.info)
    })?;
    Ok(functions)
}

/// Which functions [`whole_module_stages`] may change.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Nothing,
    /// Those that can trap, and those that name a variable which must move.
    Users,
    Any,
}

/// What the options and the declarations show of that. A body may show more.
fn declared_reach(module: &Module, options: &Options, builtins: &Builtins) -> Reach {
    let is_wide = options.is_whole_program()
        || options.stack_size.is_some()
        || undefined::declares_stand_in(module)
        || builtins.has_disguised_handles(module)
        || relative_tables::are_declared(module)
        || variadics::are_declared(module);
    let has_irregular_globals = !is_wide && legalizer::has_irregular_globals(module, options);
    if is_wide || has_irregular_globals && legalizer::needs_start_up(module, options) {
        Reach::Any
    } else if has_irregular_globals || builtins::declares_abort(module) || prepare::may_trap(module)
    {
        Reach::Users
    } else {
        Reach::Nothing
    }
}

/// Whether a body is outside [`Reach::Users`], and tells those stages nothing.
fn is_untouched(module: &Module, options: &Options, builtins: &Builtins, body: &Body) -> bool {
    let is_plain = |op: Op| match op {
        Op::Call(callee) => builtins.has(callee) && !builtins::is_abort(&module.functions[callee]),
        Op::Global(GlobalValue::Variable(variable)) => {
            !legalizer::is_misplaced(&module.variables[variable], &options.target)
        }
        Op::Global(_) | Op::CallIndirect(_) => false,
        op => !prepare::is_trap(op),
    };
    body.dfg.iter().all(|(_, node)| is_plain(node.op))
        && !private_memory::hands_out(body, &options.target)
}

/// Whether the bodies show no more than [`Reach::Users`].
fn leave_others_alone(
    module: &Module,
    options: &Options,
    bodies: &Bodies,
    reached: &Reached,
) -> bool {
    !program::numbers_addresses(module, options, reached)
        && !bodies.iter().any(|(_, body)| Rarities::of(module, options, body).needs_whole_module)
        && !legalizer::has_escaping_variable(module, bodies, &options.target)
}

/// The stages that need every body at once. `missing` are the symbols that nothing defines.
fn whole_module_stages(
    runner: &Runner<'_>,
    unit: &mut Unit,
    builtins: &Builtins,
    missing: &[GlobalValue],
) -> Result<(), Vec<Error>> {
    let options = runner.options;
    let plain_pointers = program_stages(runner, unit, builtins, missing)?;
    runner.whole_module(Stage::Globals, unit, |unit| {
        legalizer::rewrite_globals(&mut unit.module, &mut unit.bodies, options, plain_pointers)
    })?;
    if options.is_whole_program() {
        runner.transform(Stage::VariableTable, unit, program::pass_writable_variables)?;
    }
    runner.transform(Stage::Traps, unit, |module, bodies| {
        program::expose_indirect_traps(module, bodies);
        prepare::propagate_traps(module, bodies);
    })
}

/// Those of them that kernels on Vulkan need too: they give a program what a CPU would.
pub(super) fn program_stages(
    runner: &Runner<'_>,
    unit: &mut Unit,
    builtins: &Builtins,
    missing: &[GlobalValue],
) -> Result<PlainPointers, Vec<Error>> {
    let options = runner.options;

    let mut plain_pointers = PlainPointers::Private;
    if options.is_whole_program() {
        plain_pointers = runner.whole_module(Stage::Entries, unit, |unit| {
            entries::make_kernels(&mut unit.module, &mut unit.bodies, options)
        })?;
    }
    if options.is_whole_program() || undefined::declares_stand_in(&unit.module) {
        runner.whole_module(Stage::UndefinedSymbols, unit, |unit| {
            undefined::resolve(&mut unit.module, &mut unit.bodies, options, missing)
        })?;
    }
    if builtins::declares_abort(&unit.module) {
        runner.each_body(Stage::Aborts, unit, |cx, _, body| builtins::lower_aborts(cx, body))?;
    }
    // Vulkan's reflection names the kind of every argument, used or not.
    if builtins.has_disguised_handles(&unit.module)
        || options.target.has_kernels_on_vulkan()
            && builtins::has_disguised_arguments(&unit.module, &unit.bodies)
    {
        runner.whole_module(Stage::Handles, unit, |unit| {
            builtins.recover_handles(&mut unit.module, &mut unit.bodies)
        })?;
    }
    if relative_tables::are_declared(&unit.module) {
        runner.transform(Stage::RelativeTables, unit, relative_tables::lower)?;
    }

    // Each of these may make work for the next: a dispatcher calls variadic functions, closes
    // cycles and traps, and a cycle's frames need the stack, whose overflow traps.
    runner.transform(Stage::FunctionPointers, unit, |module, bodies| {
        program::lower_function_pointers(module, bodies, options);
    })?;
    runner.transform(Stage::Variadics, unit, variadics::lower)?;
    runner.whole_module(Stage::Recursion, unit, |unit| {
        program::lower_recursion(&mut unit.module, &mut unit.bodies, options)
    })?;
    runner.transform(Stage::SoftwareStack, unit, |module, bodies| {
        program::add_software_stack(module, bodies, options);
    })?;
    Ok(plain_pointers)
}

/// The stages that each function goes through alone.
fn function_stages<'a>(
    module: &Module,
    builtins: &'a Builtins,
    runtime: &'a Runtime,
) -> impl Stages + use<'a> {
    let intrinsics = Intrinsics::look_up(module);
    let passes_images = builtins::passes_images(module);
    move |job: &mut Job<'_>| {
        let cx = job.cx;
        let function = job.function;
        if passes_images {
            job.run(Stage::ImageChoices, |body| builtins::remove_image_choices(cx.plain, body))?;
        }
        job.run(Stage::SpvIntrinsics, |body| intrinsics.lower_in_kernel(cx.plain, body))?;
        job.run(Stage::Builtins, |body| builtins.lower(cx.plain, body))?;
        let block_count = job.body.blocks.len();
        if !runtime.is_empty() {
            job.run(Stage::Runtime, |body| runtime.lower(cx, body))?;
        }
        let has_quad_floats = job.rarities.has_quad_floats;
        job.run_if(has_quad_floats, Stage::QuadFloats, |body| quad_floats::lower(cx, body))?;
        job.run(Stage::Prepare, |body| {
            prepare::run(cx, function, body)?;
            // An operation that has no routine has now been expanded into those that do.
            if has_quad_floats { quad_floats::lower(cx, body) } else { Ok(()) }
        })?;
        job.run(Stage::Legalizer, |body| legalizer::run(cx, function, body))?;
        job.structure(Stage::LoopHints, |body| {
            Ok(structurizer::hint_kernel_loops(cx.plain, body))
        })?;
        job.order_blocks_if_more_than(block_count)
    }
}
