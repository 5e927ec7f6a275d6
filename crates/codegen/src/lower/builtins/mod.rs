//! OpenCL C's and `__spirv_*` builtins: looked up once for each declaration, then lowered at each
//! call.
//!
//! ```text
//! %m = call i32 @_Z3maxjj(i32 %a, i32 %b)            %m = u_max i32 %a, %b
//! %e = call i32 @_Z7isequalff(float %x, float %y)    %equal = OpFOrdEqual i1 %x, %y
//!                                                    %e = zext i1 %equal to i32
//! ```
//!
//! Each group's `find` maps a name to a [`Lowering`], which turns the call's arguments into those
//! of a SPIR-V instruction. `instruction` builds it: the grammar says which operands are literals,
//! `signatures` gives the types of the rest, and `fallbacks` steps in where the target lacks the
//! instruction.

mod abort;
mod atomic_instructions;
mod atomics;
mod barriers;
mod call;
mod conversions;
mod debug_printf;
mod declaration;
mod demangle;
mod enqueue;
mod fallbacks;
pub(crate) mod format;
mod groups;
mod handles;
mod image_choices;
mod image_rules;
mod images;
mod instruction;
mod math;
mod matrices;
mod memory;
mod named_handles;
mod operands;
mod pipes;
mod printing;
mod refusals;
mod sampled_images;
mod sampler_bits;
mod signatures;
mod spirv_names;
mod synchronization;
mod typing;
mod variables;
pub(crate) mod work_items;

use spirv_llc_ir::{Body, Dfg, Edit, EntityRef, Function, Module, Op, OpKinds, Type, Value};

pub(crate) use self::abort::{declares_abort, is_abort, lower_aborts};
use self::call::Call;
use self::declaration::Declaration;
pub(crate) use self::declaration::plain_name;
pub(crate) use self::enqueue::is_block_function;
pub(crate) use self::handles::has_disguised_arguments;
pub(crate) use self::image_choices::{is_image_or_sampler, passes_images, remove_image_choices};
pub(crate) use self::images::{FIRST_CHANNEL_DATA_TYPE, FIRST_CHANNEL_ORDER};
pub(crate) use self::memory::cast_generic_pointer;
pub(crate) use self::sampler_bits::split_chosen_samplers;
use self::variables::Variables;
use crate::lower::context::Context;
use crate::support::error::{Error, Result};
use crate::support::options::Options;

/// Builds the replacement of a call. The value is ignored if the builtin has no result.
type Lowering = Box<dyn Fn(&mut Call<'_, '_>) -> Result<Value> + Send + Sync>;

fn with(lower: impl Fn(&mut Call<'_, '_>) -> Result<Value> + Send + Sync + 'static) -> Lowering {
    Box::new(lower)
}

/// OpenCL C's builtins, by group.
const GROUPS: &[fn(&str) -> Option<Lowering>] = &[
    work_items::find,
    math::find,
    conversions::find,
    memory::find,
    barriers::find,
    atomics::find,
    images::find,
    groups::find,
    pipes::find,
    enqueue::find,
];

fn opencl_builtin(name: &str) -> Option<Lowering> {
    GROUPS.iter().find_map(|find| find(name))
}

/// Whether a function is a builtin that neither stores a pointer that it is given nor makes a
/// number of it.
pub(crate) fn only_accesses_pointers(cx: Context<'_>, function: Function) -> bool {
    let name = plain_name(&cx.function(function).name);
    !["__spirv_Store", "__spirv_ConvertPtrToU"].iter().any(|exception| name.starts_with(exception))
        && Declaration::look_up(cx.module, function, cx.options).is_some()
}

/// What each declaration of a module means.
pub(crate) struct Builtins {
    functions: Vec<Option<Declaration>>,
    variables: Variables,
    /// Whether blocks' functions are to lose their addresses.
    has_blocks: bool,
}

impl Builtins {
    pub(crate) fn look_up(module: &mut Module, options: &Options) -> Self {
        let functions = module
            .functions
            .keys()
            .map(|function| Declaration::look_up(module, function, options))
            .collect();
        let has_blocks = enqueue::drop_block_addresses_in_initializers(module, &options.target);
        Self { functions, variables: Variables::look_up(module), has_blocks }
    }

    /// Whether the calls of a declared function become instructions.
    pub(crate) fn has(&self, function: Function) -> bool {
        self.declaration(function).is_some()
    }

    fn declaration(&self, function: Function) -> Option<&Declaration> {
        self.functions.get(function.index())?.as_ref()
    }

    fn callee(&self, dfg: &Dfg, inst: Value) -> Option<(Function, &Declaration)> {
        let Op::Call(function) = dfg[inst].op else { return None };
        Some((function, self.declaration(function)?))
    }

    /// Replaces each use of a builtin variable now, before a stage that numbers the variables anew.
    pub(crate) fn lower_variables(
        &mut self,
        cx: Context<'_>,
        bodies: &mut [(Function, Body)],
    ) -> Result<(), Vec<Error>> {
        let variables = std::mem::take(&mut self.variables);
        bodies.iter_mut().try_for_each(|(function, body)| {
            variables
                .lower(cx, body)
                .map_err(|fault| vec![*fault.locate(cx.module, &cx.function(*function).name, body)])
        })
    }

    pub(crate) fn has_printing(&self) -> bool {
        self.functions.iter().flatten().any(|declaration| declaration.prints)
    }

    /// Replaces the calls that print now, before a stage that rewrites their strings.
    pub(crate) fn lower_printing(&self, cx: Context<'_>, body: &mut Body) -> Result<()> {
        self.lower_calls(cx, body, |declaration| declaration.prints)
    }

    /// Replaces each call of a builtin, and each use of a builtin variable.
    pub(crate) fn lower(&self, cx: Context<'_>, body: &mut Body) -> Result<()> {
        if !body.dfg.may_have(OpKinds::CALL | OpKinds::GLOBAL) {
            return Ok(());
        }
        self.variables.lower(cx, body)?;
        self.lower_calls(cx, body, |_| true)?;
        if self.has_blocks { enqueue::drop_block_addresses(cx, body) } else { Ok(()) }
    }

    fn lower_calls(
        &self,
        cx: Context<'_>,
        body: &mut Body,
        is_wanted: impl Fn(&Declaration) -> bool,
    ) -> Result<()> {
        let mut makes_sampled_images = false;
        let mut names_kernels = false;
        cx.rewrite(
            body,
            |dfg, inst| self.callee(dfg, inst).is_some_and(|(_, callee)| is_wanted(callee)),
            |b, inst| {
                let Some((function, declaration)) = self.callee(&b.body.dfg, inst) else {
                    return Ok(Edit::Keep);
                };
                let has_result = b.ty(inst) != Type::VOID;
                let result = Call::new(cx, b, inst, function, declaration).lower()?;
                makes_sampled_images |= sampled_images::is_sampled_image(&b.body.dfg, result);
                names_kernels |= enqueue::names_kernel(&b.body.dfg, result);
                Ok(if has_result { Edit::Replace(result) } else { Edit::Remove })
            },
        )?;
        if names_kernels {
            enqueue::drop_unused_addresses(body);
        }
        if makes_sampled_images {
            sampled_images::bring_to_uses(cx, body)?;
        }
        Ok(())
    }
}
