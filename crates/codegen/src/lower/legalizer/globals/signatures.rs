//! Gives signatures and variables the types that the legalized bodies expect.
//!
//! ```text
//! declare i24 @f(i24)                    declare i32 @f(i32)
//! @flag = addrspace(1) global i1 true    @flag = addrspace(1) global i8 1
//! ```

use spirv_llc_ir::{
    Function, FunctionData, Module, ParamAttributes, ParamFlags, Type, Types, Variable,
    VariableData,
};
use spirv_llc_target_info::Vendor;

use super::is_special;
use super::long_arrays::{LongArrays, MAX_MEMBERS};
use crate::lower::legalizer::constants::MemoryForms;
use crate::lower::legalizer::foreign_type;
use crate::support::error::Result;
use crate::support::options::Options;
use crate::target::rules::Rules;
use crate::target::spaces;

/// SPIR-V has no array of no length, so AMD's runtime takes this one for it.
const AMD_DYNAMIC_LENGTH: u64 = u32::MAX as u64;

pub(crate) fn run_on_module(module: &mut Module, options: &Options) -> Result<()> {
    let Module { types, functions, variables, constants, .. } = module;
    let rules = Rules::new(&options.target, types);
    for function in functions.values_mut() {
        legalize_signature(&rules, function);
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

        // The new type may be aligned less strictly than the old one, which accesses count on.
        if variable.ty != original {
            variable.align = Some(align);
        }
    }
    Ok(())
}

/// Whether [`run_on_module`] is sure to change neither `function` nor the types of `variables`.
pub(crate) fn keeps_outside(
    module: &Module,
    options: &Options,
    function: Function,
    variables: &[Variable],
) -> bool {
    let rules = Rules::new(&options.target, &module.types);
    let original = &module.functions[function];
    let mut legalized = original.clone();
    legalize_signature(&rules, &mut legalized);
    let keeps_type = |&variable: &Variable| {
        let ty = module.variables[variable].ty;
        rules.memory_type(ty) == ty && (1..=MAX_MEMBERS).contains(&module.types.size(ty))
    };
    legalized.signature == original.signature
        && legalized.attributes == original.attributes
        && variables.iter().all(keeps_type)
}

/// Whether a variable that was declared as a `ty` is work-group memory whose size the launch gives.
fn is_dynamic_shared_memory(types: &Types, variable: &VariableData, ty: Type) -> bool {
    let has_no_length = matches!(types.as_array(ty), Some((_, 0)));
    has_no_length && variable.address_space == spaces::WORKGROUP && variable.initializer.is_none()
}

fn legalize_signature(rules: &Rules<'_>, function: &mut FunctionData) {
    let Some(signature) = rules.types.as_function(function.signature) else { return };
    let is_kernel = function.is_kernel();
    function.signature = if is_kernel {
        rules.signature(signature, true)
    } else {
        rules.memory_type(function.signature)
    };
    legalize_attributes(rules, &mut function.attributes.result, signature.result, false);
    for (attributes, &ty) in function.attributes.params.iter_mut().zip(&signature.params) {
        legalize_attributes(rules, attributes, ty, is_kernel);
    }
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
        attributes.pointee = match rules.memory_type(pointee) {
            // An argument in memory must keep its size, though nothing can read its members.
            Type::VOID if attributes.flags.intersects(ParamFlags::IN_MEMORY) => {
                Some(rules.types.array(Type::I8, rules.types.size(pointee)))
            }
            Type::VOID => None,
            memory => Some(memory),
        };
    }
    if rules.carrier(ty, is_kernel) != ty {
        attributes.flags -= ParamFlags::SIGN_EXT | ParamFlags::ZERO_EXT;
    }
}
