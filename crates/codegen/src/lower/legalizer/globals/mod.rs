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

use spirv_llc_ir::{
    Alias, Body, Function, FunctionData, FunctionFlags, Module, Type, Variable, VariableData,
};

use self::late_initialization::LateMember;
pub(crate) use self::signatures::run_on_module;
use crate::lower::context::Context;
use crate::lower::regularizer;
use crate::support::error::Result;
use crate::support::options::Options;

/// The bodies of a module's functions.
type Bodies = Vec<(Function, Body)>;

/// The variables and aliases of a kernel module that SPIR-V cannot declare as they stand.
pub(crate) struct IrregularGlobals {
    misplaced: Vec<Variable>,
    late: Vec<LateMember>,
    aliases: Vec<(Alias, Function)>,
    constructors: Vec<Function>,
}

impl IrregularGlobals {
    /// Simplifies the initialisers, and finds what is left to do, if anything.
    pub(crate) fn find(module: &mut Module, options: &Options) -> Result<Option<Self>> {
        // Its first value is not known, so nothing may fold a load of it.
        for variable in
            module.variables.values_mut().filter(|variable| variable.is_externally_initialized)
        {
            variable.is_constant = false;
        }
        initializers::simplify(module, options);
        let misplaced = address_spaces::misplaced(module, &options.target);
        let late = late_initialization::find(module, options)?;
        let aliases = aliases::exported(module);
        let constructors = construction::find(module);
        let is_regular = misplaced.is_empty()
            && late.is_empty()
            && aliases.is_empty()
            && constructors.is_empty();
        Ok((!is_regular).then_some(Self { misplaced, late, aliases, constructors }))
    }

    /// Rewrites the variables, and the bodies, which have passed the regularizer.
    pub(crate) fn rewrite(
        self,
        module: &mut Module,
        bodies: &mut Bodies,
        options: &Options,
    ) -> Result<()> {
        let regularize = |module: &Module, bodies: &mut [(Function, Body)]| {
            bodies.iter_mut().try_for_each(|(_, body)| {
                regularizer::reshape(Context::new(module, options), body).map(drop)
            })
        };
        let first_new = bodies.len();
        aliases::define(module, bodies, &self.aliases);
        // Each puts its call first, so the constructors see the variables' late members.
        construction::run_on_entry(module, bodies, &self.constructors);
        late_initialization::defer(module, bodies, &self.late);

        // Relocation follows addresses through instructions, so the new bodies may hold no constant
        // expressions.
        regularize(module, &mut bodies[first_new..])?;
        address_spaces::relocate(module, bodies, &self.misplaced, &options.target);
        regularize(module, bodies)
    }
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
