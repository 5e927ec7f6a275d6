//! Signatures and global variables.
//!
//! Most need only their memory types, which they get last. A variable that SPIR-V cannot declare
//! where it is, or as it is initialised, needs the help of the functions, so those are rewritten
//! together first.

mod address_spaces;
mod aliases;
mod construction;
mod generic_pointers;
mod initializers;
mod late_initialization;
mod long_arrays;

use spirv_llc_ir::{
    Alias, Body, Function, FunctionData, FunctionFlags, Module, ParamAttributes, ParamFlags, Type,
    Types, Variable, VariableData,
};
use spirv_llc_target_info::Vendor;

use self::late_initialization::LateMember;
use self::long_arrays::LongArrays;
use super::constants::MemoryForms;
use super::foreign_type;
use crate::lower::context::Context;
use crate::lower::regularizer;
use crate::support::error::Result;
use crate::support::options::Options;
use crate::target::rules::Rules;
use crate::target::spaces;

/// SPIR-V has no array of no length, so AMD's runtime takes this one for it.
const AMD_DYNAMIC_LENGTH: u64 = u32::MAX as u64;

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

/// Gives signatures and variables the types that the legalized bodies expect.
pub(crate) fn run_on_module(module: &mut Module, options: &Options) -> Result<()> {
    let Module { types, functions, variables, constants, .. } = module;
    let rules = Rules::new(&options.target, types);
    for function in functions.values_mut() {
        let Some(signature) = types.as_function(function.signature) else { continue };
        let is_kernel = function.is_kernel();
        function.signature = if is_kernel {
            rules.signature(signature, true)
        } else {
            rules.memory_type(function.signature)
        };
        legalize_attributes(&rules, &mut function.attributes.result, signature.result, false);
        for (attributes, &ty) in function.attributes.params.iter_mut().zip(&signature.params) {
            legalize_attributes(&rules, attributes, ty, is_kernel);
        }
    }
    // A shader's variables were given legal types with their accesses.
    if !options.target.has_physical_addressing() {
        return Ok(());
    }
    let mut forms = MemoryForms::new(rules);
    let mut long_arrays = LongArrays::new(types);
    for variable in variables.values_mut().filter(|variable| !is_special(variable)) {
        let align = variable.align.unwrap_or_else(|| types.align(variable.ty));
        let original = variable.ty;
        variable.ty = rules.memory_type(original);
        if variable.ty == Type::VOID {
            return Err(foreign_type(&rules, original).in_variable(&variable.name));
        }
        if options.target.triple.vendor == Vendor::Amd
            && is_dynamic_shared_memory(types, variable, original)
        {
            let element =
                types.member(original, 0).map_or(Type::I8, |element| rules.memory_type(element));
            variable.ty = types.array(element, AMD_DYNAMIC_LENGTH);
        }
        if let Some(initializer) = &mut variable.initializer {
            *initializer = forms.of(constants, *initializer);
            *initializer = long_arrays.split_initializer(constants, *initializer);
            variable.ty = constants.ty(*initializer);
        }
        if variable.ty != original {
            variable.align = Some(align);
        }
    }
    Ok(())
}

/// Whether a variable that was declared as a `ty` is work-group memory whose size the launch gives.
fn is_dynamic_shared_memory(types: &Types, variable: &VariableData, ty: Type) -> bool {
    let has_no_length = matches!(types.as_array(ty), Some((_, 0)));
    has_no_length && variable.address_space == spaces::WORKGROUP && variable.initializer.is_none()
}

fn legalize_attributes(
    rules: &Rules<'_>,
    attributes: &mut ParamAttributes,
    ty: Type,
    is_kernel: bool,
) {
    if let Some(pointee) = attributes.pointee {
        if attributes.flags.contains(ParamFlags::BY_VAL) && rules.memory_type(pointee) != pointee {
            attributes.align.get_or_insert_with(|| rules.types.align(pointee));
        }
        attributes.pointee =
            Some(rules.memory_type(pointee)).filter(|&memory| memory != Type::VOID);
    }
    if rules.carrier(ty, is_kernel) != ty {
        attributes.flags -= ParamFlags::SIGN_EXT | ParamFlags::ZERO_EXT;
    }
}

/// Whether a variable is a note to the compiler or a builtin, and so is not declared as it stands.
fn is_special(variable: &VariableData) -> bool {
    variable.name.starts_with("llvm.") || variable.name.starts_with("__spirv_BuiltIn")
}
