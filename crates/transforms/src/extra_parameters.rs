//! Parameters that carry something from an entry point down to the functions that need it.

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    Body, CallingConvention, EntityRef, Function, FunctionData, FunctionFlags, Linkage, Module,
    Type,
};

use crate::Bodies;
use crate::call_graph::{Callers, addressed};

/// Gives the `added` parameters to each of the `carriers` that is called, and returns the function
/// that then has its body. Callers that we cannot see keep the old function, which calls a copy
/// whose name has the `suffix`. The calls are left for the pass to change.
pub(crate) fn add(
    module: &mut Module,
    bodies: &mut Bodies,
    callers: &Callers,
    carriers: &HashSet<Function>,
    added: &[Type],
    suffix: &str,
) -> HashMap<Function, Function> {
    let addressed = addressed(module, bodies);
    let mut receivers = HashMap::new();
    let mut outsides = Vec::new();
    for (function, body) in bodies.iter_mut() {
        let old = *function;
        if !carriers.contains(&old) || !callers.is_called(old) {
            continue;
        }
        let signature = module.signature(old).clone();
        let data = &module.functions[old];
        if !data.linkage.is_local() || data.is_kernel() || addressed.contains(&old) {
            let mut outside = Body::forwarding(&module.types, old, &signature);
            outside.present_as(body);
            outsides.push((old, outside));
            *function = module.functions.push(FunctionData {
                name: format!("{}.{suffix}{}", data.name, old.index()).into(),
                linkage: Linkage::Internal,
                calling_convention: CallingConvention::Function,
                ..data.clone()
            });
        }
        added.iter().for_each(|&ty| _ = body.append_param(ty));
        let data = &mut module.functions[*function];
        data.signature =
            module.types.function(signature.result, &[&signature.params[..], added].concat());
        data.attributes.flags -= FunctionFlags::READ_NONE | FunctionFlags::READ_ONLY;
        receivers.insert(old, *function);
    }
    bodies.append(&mut outsides);
    receivers
}
