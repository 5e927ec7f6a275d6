//! SPIR-V gives a function one linkage name, so an exported alias of one becomes a function that
//! calls it.

use spirv_llc_ir::{Alias, Body, Function, FunctionData, GlobalValue, Module, Op, Value};

use super::Bodies;

/// The aliases that other modules can call, each with its function.
pub(super) fn exported(module: &Module) -> Vec<(Alias, Function)> {
    let callee = |aliasee: Value| match module.constants[aliasee].op {
        Op::Global(GlobalValue::Function(function)) => Some(function),
        _ => None,
    };
    let can_forward = |&function: &Function| {
        !module.functions[function].is_kernel() && !module.signature(function).variadic
    };
    let visible = module.aliases.iter().filter(|(_, data)| !data.linkage.is_local());
    visible
        .filter_map(|(alias, data)| Some((alias, callee(data.aliasee).filter(can_forward)?)))
        .collect()
}

pub(super) fn define(module: &mut Module, bodies: &mut Bodies, aliases: &[(Alias, Function)]) {
    for &(alias, callee) in aliases {
        let body = Body::forwarding(&module.types, callee, module.signature(callee));
        let alias = &module.aliases[alias];
        let callee = &module.functions[callee];
        let declaration = FunctionData::new(alias.name.clone(), callee.signature);
        let data = FunctionData {
            linkage: alias.linkage,
            attributes: callee.attributes.clone(),
            is_defined: true,
            ..declaration
        };
        bodies.push((module.functions.push(data), body));
    }
}
