//! The stages that rewrite shaders for Vulkan, in order.

use spirv_llc_transforms::block_order::order_blocks;
use spirv_llc_transforms::dead_code::remove_unused;
use spirv_llc_transforms::{narrowing, variadics};

use super::runner::{Job, Runner, Unit};
use crate::emit::lowered::Lowered;
use crate::lower::addressing::constant_buffers::constant_buffer_members;
use crate::lower::addressing::{self, flattening, locals, names};
use crate::lower::builtins::{self, Builtins};
use crate::lower::context::Context;
use crate::lower::kernels::forms;
use crate::lower::runtime::quad_floats;
use crate::lower::spv_intrinsics::Intrinsics;
use crate::lower::stage_instructions::StageInstructions;
use crate::lower::{clean_up, entry_points, legalizer, prepare, strict_floats, structurizer};
use crate::support::error::Error;
use crate::support::stage::Stage;

pub(super) fn lower(runner: &Runner<'_>, unit: &mut Unit) -> Result<Vec<Lowered>, Vec<Error>> {
    let options = runner.options;
    let growth = &runner.growth;

    // The declarations tell which stages have work.
    let mut builtins =
        runner.time(Stage::Builtins, || Builtins::look_up(&mut unit.module, options));
    let has_disguised_handles = builtins.has_disguised_handles(&unit.module);
    let may_abort = builtins::declares_abort(&unit.module);
    let stage_instructions = StageInstructions::look_up(&unit.module);
    let may_trap = may_abort || prepare::may_trap(&unit.module);

    if may_abort {
        runner.each_body(Stage::Aborts, unit, |cx, _, body| builtins::lower_aborts(cx, body))?;
    }
    runner.whole_module(Stage::BuiltinVariables, unit, |unit| {
        builtins.lower_variables(Context::new(&unit.module, options), &mut unit.bodies)
    })?;
    if has_disguised_handles {
        runner.whole_module(Stage::Handles, unit, |unit| {
            builtins.recover_handles(&mut unit.module, &mut unit.bodies)
        })?;
    }
    if variadics::are_declared(&unit.module) {
        runner.transform(Stage::Variadics, unit, variadics::lower)?;
    }
    unit.info.entry_points = runner
        .whole_module(Stage::EntryPoints, unit, |unit| entry_points::find(&unit.module, options))?;

    let bodies = unit.bodies.iter().map(|(_, body)| body);
    unit.info.specialization_names = names::of_specialization_constants(&unit.module, bodies);

    // Logical addressing must see where each pointer comes from, so pointers first leave calls and
    // local memory.
    let intrinsics = Intrinsics::look_up(&unit.module);
    let members = constant_buffer_members(
        &unit.module,
        &intrinsics,
        unit.bodies.iter().map(|(_, body)| body),
    );
    let callers = runner.whole_module(Stage::Inliner, unit, |unit| {
        flattening::flatten(
            &mut unit.module,
            &mut unit.bodies,
            options,
            &intrinsics,
            &unit.info.entry_points,
            growth,
        )
    })?;
    runner.each_body(Stage::Promotion, unit, |cx, _, body| locals::promote(cx, body))?;
    if builtins.has_printing() {
        runner.each_body(Stage::Printf, unit, |cx, _, body| builtins.lower_printing(cx, body))?;
    }
    runner.each_body(Stage::PointerForms, unit, forms::address_shader_pointers)?;
    runner.each_body(Stage::StrictFloats, unit, |cx, _, body| {
        strict_floats::request_modes(cx, body);
        Ok(())
    })?;
    runner.each_body(Stage::SpvIntrinsics, unit, |cx, function, body| {
        intrinsics.lower(cx, body, &callers[function])?;
        order_blocks(body);
        remove_unused(body, |dfg, inst| dfg[inst].op.is_pure() || intrinsics.only_names(dfg, inst));
        Ok(())
    })?;
    runner.whole_module(Stage::LogicalAddressing, unit, |unit| {
        let facts =
            addressing::Facts { intrinsics: &intrinsics, members: &members, callers: &callers };
        address_logically(runner, unit, facts)
    })?;
    if let Some(declared) = &stage_instructions {
        runner.each_body(Stage::StageInstructions, unit, |cx, function, body| {
            declared.lower(cx, body, &callers[function])
        })?;
    }
    if may_trap {
        runner.transform(Stage::Traps, unit, prepare::propagate_traps)?;
    }

    last_stages(runner, unit, Some(&builtins))
}

/// The work of [`Stage::LogicalAddressing`], for shaders and kernels alike.
pub(super) fn address_logically(
    runner: &Runner<'_>,
    unit: &mut Unit,
    facts: addressing::Facts<'_>,
) -> Result<(), Vec<Error>> {
    let Unit { module, bodies, info, .. } = unit;
    addressing::run(module, bodies, runner.options, facts, &runner.workers, &runner.growth, info)
}

/// The stages that follow logical addressing. Kernels have had their `builtins` lowered before it.
pub(super) fn last_stages(
    runner: &Runner<'_>,
    unit: &mut Unit,
    builtins: Option<&Builtins>,
) -> Result<Vec<Lowered>, Vec<Error>> {
    let options = runner.options;

    // Each function goes through these alone.
    let mut functions = runner.each_function_and_helper(unit, |job: &mut Job<'_>| {
        let cx = job.cx;
        let function = job.function;
        if let Some(builtins) = builtins {
            job.run(Stage::Builtins, |body| builtins.lower(cx.plain, body))?;
        }
        job.run(Stage::Narrowing, |body| Ok(narrowing::run(cx.types, body)?))?;
        let block_count = job.body.blocks.len();
        job.run(Stage::Prepare, |body| prepare::run(cx, function, body))?;
        if job.rarities.has_quad_floats && cx.target.has_opencl_source() {
            job.run(Stage::QuadFloats, |body| quad_floats::lower(cx, body))?;
        }
        job.run(Stage::Legalizer, |body| legalizer::run(cx, function, body))?;
        job.order_blocks_if_more_than(block_count)?;
        job.run(Stage::CleanUp, |body| clean_up::run(cx.plain, body))?;
        job.structure(Stage::Structurizer, |body| structurizer::run(cx.plain, body))
    })?;

    runner.outsides(Stage::Signatures, unit, &mut functions, |unit, _| {
        Ok(legalizer::run_on_module(&mut unit.module, options)?)
    })?;
    Ok(functions)
}
