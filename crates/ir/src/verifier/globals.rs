//! Signatures, variables and aliases.

use cranelift_entity::EntityRef;
use hashbrown::HashSet;

use super::constants::Constants;
use super::{Checked, Origin, Rules, VerifyError, unsized_parts};
use crate::{
    FunctionData, GlobalValue, Module, ParamFlags, Type, TypeData, Types, Value, VariableData,
    display_global,
};

/// Checks all of a module but its bodies.
pub fn verify_module(module: &Module) -> Result<(), VerifyError> {
    verify_module_from(Origin::Input, module)
}

/// As [`verify_module`], for IR of any origin.
pub fn verify_module_from(origin: Origin, module: &Module) -> Result<(), VerifyError> {
    let types = &module.types;
    let named = |global, ty: Option<Type>, result: Checked| {
        result.map_err(|problem| {
            let error = VerifyError::new(problem, None, types, ty);
            VerifyError { message: format!("{}: {error}", display_global(module, global)), ..error }
        })
    };
    for (function, data) in &module.functions {
        named(GlobalValue::Function(function), Some(data.signature), check_function(types, data))?;
    }
    let functions = module.functions.keys();
    let variables = module.variables.keys();
    let globals = functions.map(GlobalValue::Function).chain(variables.map(GlobalValue::Variable));
    let mut names = HashSet::with_capacity(module.functions.len() + module.variables.len());
    if origin == Origin::Input {
        for global in globals.chain(module.aliases.keys().map(GlobalValue::Alias)) {
            named(global, None, check_name(module.name(global), &mut names))?;
        }
    }
    let mut constants = Constants::new(Rules { module, dfg: &module.constants, origin });
    let mut type_of = |constant: Value| {
        constants.check(constant, &|_| false).map(|()| module.constants.ty(constant))
    };
    for (alias, data) in &module.aliases {
        let is_address = data.aliasee.index() < module.constants.len()
            && module.constants.ty(data.aliasee).is_pointer();
        named(GlobalValue::Alias(alias), None, check_alias(is_address))?;
    }
    for (alias, data) in &module.aliases {
        named(GlobalValue::Alias(alias), None, type_of(data.aliasee).map(drop))?;
    }
    for (variable, data) in &module.variables {
        let initializer = data.initializer.map(&mut type_of).transpose();
        let result = initializer.and_then(|initializer| check_variable(types, data, initializer));
        named(GlobalValue::Variable(variable), Some(data.ty), result)?;
    }
    Ok(())
}

/// Whether a declaration may mention `ty`: it has a size, or lacks one only because a part is
/// opaque or foreign.
fn is_declarable(types: &Types, ty: Type) -> bool {
    use TypeData::*;
    types.is_sized(ty)
        || unsized_parts(types, [ty]).all(|ty| {
            matches!(types.data(ty), Some(Array(..) | Struct(_) | Opaque(_) | Foreign(_)))
        })
}

fn check_function(types: &Types, function: &FunctionData) -> Checked {
    let Some(signature) = types.as_function(function.signature) else {
        return Err("its type is no function's".into());
    };
    let is_passable = |ty| match ty {
        _ if function.is_defined => types.is_sized(ty),
        Type::TOKEN | Type::METADATA => function.name.starts_with("llvm."),
        _ => is_declarable(types, ty),
    };
    let result = signature.result;
    require!(
        result == Type::VOID || is_passable(result),
        "a function cannot return {}",
        types.display(result)
    );
    for (index, &param) in signature.params.iter().enumerate() {
        require!(is_passable(param), "a parameter cannot have the type {}", types.display(param));
        let attributes = function.attributes.param(index);
        if attributes.flags.intersects(ParamFlags::IN_MEMORY) {
            require!(
                param.is_pointer()
                    && attributes.pointee.is_some_and(|pointee| types.is_sized(pointee)),
                "a byval, byref or sret parameter must point to a type with a size"
            );
        }
    }
    Ok(())
}

/// An intrinsic that is used without its suffixes has a declaration for each signature.
fn check_name<'a>(name: &'a str, taken: &mut HashSet<&'a str>) -> Checked {
    require!(!name.contains('\0'), "a name cannot hold a zero byte");
    require!(
        name.is_empty() || name.starts_with("llvm.") || taken.insert(name),
        "another global has this name"
    );
    Ok(())
}

fn check_alias(is_address: bool) -> Checked {
    require!(is_address, "an alias must name an address");
    Ok(())
}

fn check_variable(types: &Types, variable: &VariableData, initializer: Option<Type>) -> Checked {
    let ty = variable.ty;
    let can_be_held =
        if initializer.is_some() { types.is_sized(ty) } else { is_declarable(types, ty) };
    require!(can_be_held, "a variable cannot have the type {}", types.display(ty));
    require!(
        initializer.is_none_or(|found| found == ty),
        "its initialiser must have the type {}",
        types.display(ty)
    );
    Ok(())
}
