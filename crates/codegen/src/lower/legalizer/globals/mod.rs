//! Variables that SPIR-V cannot declare where they are, or as they are initialised. They need the
//! help of the functions, so those are rewritten together first. Last of all, [`signatures`] gives
//! every variable its memory type.
//!
//! ```text
//! @count = global i32 0    @count = addrspace(1) global i32 0
//!
//! load i32, ptr @count     load i32, ptr addrspace(1) @count
//! ```

mod address_spaces;
mod aliases;
mod construction;
mod generic_pointers;
mod initializers;
mod late_initialization;
mod long_arrays;
mod signatures;

use spirv_llc_ir::{Body, Function, FunctionData, FunctionFlags, Module, Type, VariableData};

use spirv_llc_transforms::Bodies;

pub(crate) use self::address_spaces::{has_escaping_variable, is_misplaced};
pub(crate) use self::signatures::{keeps_outside, run_on_module};
use crate::lower::context::Context;
use crate::lower::entries::PlainPointers;
use crate::lower::regularizer;
use crate::support::error::Result;
use crate::support::options::Options;
use crate::target::spaces;

/// Simplifies the initialisers, which comes before anything else looks at them.
pub(crate) fn simplify_globals(module: &mut Module, options: &Options) {
    // Its first value is not known, so nothing may fold a load of it.
    for variable in
        module.variables.values_mut().filter(|variable| variable.is_externally_initialized)
    {
        variable.is_constant = false;
    }
    initializers::simplify(module, options);
}

/// Whether a kernel module has variables, aliases or constructors that SPIR-V cannot declare as
/// they stand.
pub(crate) fn has_irregular_globals(module: &Module, options: &Options) -> bool {
    !address_spaces::misplaced(module, &options.target).is_empty()
        || !aliases::exported(module).is_empty()
        || needs_start_up(module, options)
}

/// Whether every kernel and export must first see that the variables are initialised.
pub(crate) fn needs_start_up(module: &Module, options: &Options) -> bool {
    !construction::find(module).is_empty() || late_initialization::is_needed(module, options)
}

/// Rewrites those, and the bodies, which have passed the regularizer.
pub(crate) fn rewrite_globals(
    module: &mut Module,
    bodies: &mut Bodies,
    options: &Options,
    plain_pointers: PlainPointers,
) -> Result<()> {
    let has_flat_pointers = plain_pointers == PlainPointers::Anywhere;
    if !has_flat_pointers && !has_irregular_globals(module, options) {
        return Ok(());
    }
    let regularize = |module: &Module, bodies: &mut [(Function, Body)]| {
        bodies.iter_mut().try_for_each(|(_, body)| {
            regularizer::reshape(Context::new(module, options), body).map(drop)
        })
    };
    let misplaced = address_spaces::misplaced(module, &options.target);
    let late = late_initialization::find(module, options)?;
    let constructors = construction::find(module);

    let first_new = bodies.len();
    aliases::define(module, bodies, &aliases::exported(module));
    // Each puts its call first, so the constructors see the variables' late members.
    construction::run_on_entry(module, bodies, &constructors);
    late_initialization::defer(module, bodies, &late, options);
    regularize(module, &mut bodies[first_new..])?;

    // Constant memory cannot be written at run time, and a pointer's type does not say which
    // variable it is into.
    if late
        .iter()
        .any(|member| module.variables[member.variable].address_space == spaces::UNIFORM_CONSTANT)
    {
        generic_pointers::merge_spaces(
            module,
            bodies,
            spaces::UNIFORM_CONSTANT,
            spaces::CROSS_WORKGROUP,
        );
    }
    address_spaces::relocate(module, bodies, &misplaced, &options.target, has_flat_pointers);
    regularize(module, bodies)
}

/// Runs the constructors from the kernels. On Vulkan, no variable needs more than that.
pub(crate) fn call_constructors(module: &mut Module, bodies: &mut Bodies) {
    let constructors = construction::find(module);
    construction::run_on_entry(module, bodies, &constructors);
}

/// Starts each function that `is_entry` picks with a call of `helper`, which writes memory.
fn call_on_entry(
    module: &mut Module,
    bodies: &mut Bodies,
    helper: Function,
    is_entry: impl Fn(Function, &FunctionData) -> bool,
) {
    for (function, body) in bodies {
        let data = &mut module.functions[*function];
        if is_entry(*function, data) {
            data.attributes.flags -= FunctionFlags::READ_NONE | FunctionFlags::READ_ONLY;
            body.build_at_entry(&module.types, |b| b.call(helper, Type::VOID, &[]));
        }
    }
}

/// Whether a variable is a note to the compiler or a builtin, and so is not declared as it stands.
fn is_special(variable: &VariableData) -> bool {
    variable.name.starts_with("llvm.") || variable.name.starts_with("__spirv_BuiltIn")
}
