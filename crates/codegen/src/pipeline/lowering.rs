//! From encoded bodies to legal IR.

use spirv_llc_ir::{Body, Function, Module, Types, verify_body};
use spirv_llc_mc_desc::Extension;

use super::Pipeline;
use crate::builtins::{self, Builtins};
use crate::call_lowering::References;
use crate::context::Context;
use crate::error::Fault;
use crate::helpers::Helpers;
use crate::legalizer::IrregularGlobals;
use crate::module_info::ModuleInfo;
use crate::pointee_types::Constraints;
use crate::structure::Structure;
use crate::{Error, Stage, call_lowering, legalizer, prepare, regularizer, structurizer, vulkan};

/// A function that is ready for the selector.
pub(crate) struct Lowered {
    pub(crate) function: Function,
    pub(crate) body: Body,
    pub(crate) structure: Structure,
    pub(crate) constraints: Constraints,
    pub(crate) references: References,
}

impl Lowered {
    /// A function that has no merge instructions, calls no kernel and takes no function's address.
    pub(crate) fn new(types: &Types, function: Function, body: Body) -> Self {
        let constraints = Constraints::collect(types, function, &body);
        Self { function, body, structure: Structure::new(), constraints, references: References::default() }
    }
}

impl Pipeline<'_> {
    /// Takes every body, and the helpers that they request, as far as the selector.
    pub(super) fn lower_all(
        &self,
        module: &mut Module,
        defined: Vec<Function>,
        info: &mut ModuleInfo,
    ) -> Result<Vec<Lowered>, Vec<Error>> {
        let mut builtins = self.clock.time(Stage::Builtins, || Builtins::look_up(module, self.options));
        let pending = self.rewrite_together(module, defined, &mut builtins, info)?;

        let helpers = Helpers::new(module);
        let disguises = self.options.target.is_kernel().then_some(&self.disguises);
        let cx = Context { disguises, ..Context::new(module, self.options, &helpers) };
        let intrinsics = vulkan::Intrinsics::look_up(module);
        let passes_images = cx.target.is_kernel() && builtins::passes_images(module);
        let mut lowered = self.each(pending, |(function, body)| {
            let mut body = body.map_or_else(|| self.read(cx, function), Ok)?;
            self.stage(Stage::Builtins, cx, function, &mut body, |body| {
                if passes_images {
                    builtins::remove_image_choices(cx, body)?;
                }
                intrinsics.lower_in_kernel(cx, body)?;
                builtins.lower(cx, body)
            })?;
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
        if self.options.target.allows(Extension::SPV_INTEL_function_pointers) {
            call_lowering::add_thunks(module, &mut lowered);
        }
        Ok(lowered)
    }

    /// Runs the rewrites that need every body at once, if the module has work for any, and gives those bodies.
    /// Otherwise it reads none, so that each can go from the reader through every stage while it is in the cache.
    fn rewrite_together(
        &self,
        module: &mut Module,
        defined: Vec<Function>,
        builtins: &mut Builtins,
        info: &mut ModuleInfo,
    ) -> Result<Vec<(Function, Option<Body>)>, Vec<Error>> {
        let has_disguised_handles = builtins.has_disguised_handles(module);
        let may_abort = builtins::declares_abort(module);
        let may_trap = may_abort || prepare::may_trap(module);
        let irregular = self.clock.time(Stage::Legalizer, || IrregularGlobals::find(module, self.options))?;
        if self.options.target.is_kernel() && irregular.is_none() && !has_disguised_handles && !may_trap {
            return Ok(defined.into_iter().map(|function| (function, None)).collect());
        }
        let helpers = Helpers::new(module);
        let cx = Context::new(module, self.options, &helpers);
        let mut bodies = self.each(defined, |function| {
            let mut body = self.read(cx, function)?;
            if may_abort {
                self.stage(Stage::Builtins, cx, function, &mut body, |body| builtins::lower_aborts(cx, body))?;
            }
            Ok((function, body))
        })?;
        if self.options.target.is_shader() {
            self.clock.time(Stage::Builtins, || builtins.lower_variables(cx, &mut bodies))?;
        }
        if has_disguised_handles {
            self.clock.time(Stage::Builtins, || builtins.recover_handles(module, &mut bodies))?;
        }
        if let Some(globals) = irregular {
            self.clock.time(Stage::Legalizer, || globals.rewrite(module, &mut bodies, self.options))?;
        } else if self.options.target.is_shader() {
            bodies = self
                .clock
                .time(Stage::LogicalAddressing, || vulkan::run(module, bodies, self.options, &self.growth, info))?;
            bodies.iter().for_each(|(function, body)| self.print(Stage::LogicalAddressing, module, *function, body));
        }
        if may_trap {
            self.clock.time(Stage::Prepare, || prepare::propagate_traps(module, &mut bodies));
        }
        if self.options.target.is_kernel() {
            self.disguises.settle(module, &self.options.target, bodies.iter().map(|(_, body)| body));
        }
        Ok(bodies.into_iter().map(|(function, body)| (function, Some(body))).collect())
    }

    fn read(&self, cx: Context<'_>, function: Function) -> Result<Body, Box<Error>> {
        let decode = || self.source.decode(cx.module, function).map_err(Fault::unreadable);
        let body =
            self.clock.time(Stage::Reader, || self.growth.track_reading(self.source.size_hint(function), decode));
        let mut body = body.map_err(|fault| fault.locate(cx.module, &cx.function(function).name, &Body::default()))?;
        self.print(Stage::Reader, cx.module, function, &body);
        self.stage(Stage::Verifier, cx, function, &mut body, |body| {
            verify_body(cx.module, function, body)?;
            call_lowering::refuse_explicit_simd(cx.function(function), body, cx.target)
        })?;
        self.stage(Stage::Regularizer, cx, function, &mut body, |body| regularizer::run(cx, body, &self.captures))?;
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
        let references = References::of(cx, &body);
        Ok(Lowered {
            structure,
            references,
            ..self.clock.time(Stage::PointeeTypes, || Lowered::new(cx.types, function, body))
        })
    }
}
