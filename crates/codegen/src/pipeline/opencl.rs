//! The stages that rewrite IR for OpenCL, in order.

use spirv_llc_mc_desc::Extension;

use super::runner::{Runner, Unit};
use crate::emit::call_lowering;
use crate::emit::lowered::Lowered;
use crate::lower::builtins::{self, Builtins};
use crate::lower::legalizer::{self, IrregularGlobals};
use crate::lower::spv_intrinsics::Intrinsics;
use crate::lower::{prepare, structurizer};
use crate::support::error::Error;
use crate::support::stage::Stage;

pub(super) fn lower(runner: &Runner<'_>, unit: &mut Unit) -> Result<Vec<Lowered>, Vec<Error>> {
    let options = runner.options;
    let target = &options.target;

    // The declarations tell which stages have work.
    let builtins = runner.time(Stage::Builtins, || Builtins::look_up(&mut unit.module, options));
    let has_disguised_handles = builtins.has_disguised_handles(&unit.module);
    let may_abort = builtins::declares_abort(&unit.module);
    let may_trap = may_abort || prepare::may_trap(&unit.module);
    let irregular_globals =
        runner.time(Stage::Globals, || IrregularGlobals::find(&mut unit.module, options))?;

    // Each of these needs every body at once. Most modules have work for none, and no body is read
    // yet.
    if may_abort {
        runner.each_body(Stage::Aborts, unit, |cx, _, body| builtins::lower_aborts(cx, body))?;
    }
    if has_disguised_handles {
        runner.whole_module(Stage::Handles, unit, |unit| {
            builtins.recover_handles(&mut unit.module, &mut unit.bodies)
        })?;
    }
    if let Some(globals) = irregular_globals {
        runner.whole_module(Stage::Globals, unit, |unit| {
            globals.rewrite(&mut unit.module, &mut unit.bodies, options)
        })?;
    }
    if may_trap {
        runner.whole_module(Stage::Traps, unit, |unit| {
            prepare::propagate_traps(&mut unit.module, &mut unit.bodies);
            Ok::<_, Vec<Error>>(())
        })?;
    }

    // Each function goes through these alone, while it is in the cache.
    let intrinsics = Intrinsics::look_up(&unit.module);
    let passes_images = builtins::passes_images(&unit.module);
    let mut functions = runner.each_function_and_helper(unit, |job| {
        let cx = job.cx;
        let function = job.function;
        if passes_images {
            job.run(Stage::ImageChoices, |body| builtins::remove_image_choices(cx.plain, body))?;
        }
        job.run(Stage::SpvIntrinsics, |body| intrinsics.lower_in_kernel(cx.plain, body))?;
        job.run(Stage::Builtins, |body| builtins.lower(cx.plain, body))?;
        let block_count = job.body.blocks.len();
        job.run(Stage::Prepare, |body| prepare::run(cx, function, body))?;
        job.run(Stage::Legalizer, |body| legalizer::run(cx, function, body))?;
        job.structure(Stage::LoopHints, |body| {
            Ok(structurizer::hint_kernel_loops(cx.plain, body))
        })?;
        job.order_blocks_if_more_than(block_count)
    })?;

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
