//! The stages that rewrite OpenCL's kernels for Vulkan, in order.

use spirv_llc_transforms::block_order::order_blocks;

use super::opencl::program_stages;
use super::runner::{Job, Runner, Unit};
use super::vulkan;
use crate::emit::lowered::Lowered;
use crate::lower::addressing;
use crate::lower::builtins::{Builtins, passes_images, split_chosen_samplers};
use crate::lower::kernel_builtins::{self, Scratch};
use crate::lower::kernels::{arguments, forms, images, inlining, launch, printing, specialization};
use crate::lower::program::{self, undefined};
use crate::lower::runtime::{Runtime, quad_floats};
use crate::lower::spv_intrinsics::Intrinsics;
use crate::lower::{legalizer, maths, prepare, strict_floats};
use crate::support::error::Error;
use crate::support::stage::Stage;

pub(super) fn lower(runner: &Runner<'_>, unit: &mut Unit) -> Result<Vec<Lowered>, Vec<Error>> {
    let options = runner.options;
    let growth = &runner.growth;

    // Vulkan links nothing, so the kernels are a whole program.
    let builtins = runner.time(Stage::Builtins, || Builtins::look_up(&mut unit.module, options));
    let runtime = Runtime::look_up(&unit.module, options);
    runner.time(Stage::Globals, || legalizer::simplify_globals(&mut unit.module, options));
    let missing =
        undefined::find(&unit.module, |function| builtins.has(function) || runtime.has(function));
    let roots = program::roots(&unit.module, options)?;
    runner.read_reached(unit, &roots)?;
    program_stages(runner, unit, &builtins, &missing)?;
    runner.transform(Stage::Globals, unit, legalizer::call_constructors)?;

    // Builtins become plain IR, so that only plain instructions and `printf` take pointers.
    let intrinsics = Intrinsics::look_up(&unit.module);
    let scratch = Scratch::declare(&mut unit.module);
    let passes_images = passes_images(&unit.module);
    runner.each_body_and_helper(unit, |job: &mut Job<'_>| {
        let cx = job.cx;
        if passes_images {
            job.run(Stage::ImageChoices, |body| split_chosen_samplers(cx.plain, body))?;
        }
        job.run(Stage::SpvIntrinsics, |body| intrinsics.lower_in_kernel(cx.plain, body))?;
        job.run(Stage::Builtins, |body| builtins.lower(cx.plain, body))?;
        job.run(Stage::KernelBuiltins, |body| kernel_builtins::run(cx, scratch, body))?;
        if !runtime.is_empty() {
            job.run(Stage::Runtime, |body| runtime.lower(cx, body))?;
        }
        if job.rarities.has_quad_floats {
            job.run(Stage::QuadFloats, |body| quad_floats::lower(cx, body))?;
        }
        job.run(Stage::Maths, |body| maths::run(cx, body))?;
        job.run(Stage::Promotion, |body| {
            order_blocks(body);
            inlining::simplify(cx.plain, body)
        })
    })?;

    // Each pointer is brought as near to its object as can be.
    let mut memory = runner.whole_module(Stage::EntryPoints, unit, |unit| {
        let mut memory = arguments::run(&mut unit.module, &mut unit.bodies, &mut unit.info)?;
        launch::run(&unit.module, &mut unit.bodies, &mut memory, &mut unit.info)?;
        Ok::<_, Vec<Error>>(memory)
    })?;
    runner.whole_module(Stage::Inliner, unit, |unit| {
        inlining::run(&mut unit.module, &mut unit.bodies, &unit.info.entry_points, growth)
    })?;
    runner.each_body(Stage::Promotion, unit, |cx, _, body| inlining::simplify(cx, body))?;
    if images::are_used(&unit.module.types, &unit.bodies) {
        runner.whole_module(Stage::Images, unit, |unit| {
            images::run(&mut unit.module, &mut unit.bodies, &mut memory, &mut unit.info, growth)
        })?;
    }
    runner.whole_module(Stage::Specialization, unit, |unit| {
        let entries = &unit.info.entry_points;
        specialization::run(&mut unit.module, &mut unit.bodies, &mut memory, entries, growth)
    })?;
    if printing::is_used(&unit.bodies) {
        runner.whole_module(Stage::Printf, unit, |unit| {
            printing::run(&mut unit.module, &mut unit.bodies, &mut memory, &mut unit.info, growth)
        })?;
    }
    let remarks = runner.whole_module(Stage::PointerForms, unit, |unit| {
        forms::run(
            &mut unit.module,
            &mut unit.bodies,
            options,
            &runner.workers,
            memory,
            &mut unit.info,
        )
    })?;
    runner.print_remarks(Stage::PointerForms, &remarks);

    // The rest is a shader's.
    runner.each_body(Stage::StrictFloats, unit, |cx, _, body| {
        strict_floats::request_modes(cx, body);
        Ok(())
    })?;
    runner.whole_module(Stage::LogicalAddressing, unit, |unit| {
        let intrinsics = &Intrinsics::look_up(&unit.module);
        let facts = addressing::Facts {
            intrinsics,
            members: &Default::default(),
            callers: &Default::default(),
        };
        vulkan::address_logically(runner, unit, facts)
    })?;
    runner.transform(Stage::Traps, unit, prepare::propagate_traps)?;
    vulkan::last_stages(runner, unit, None)
}
