//! Decides which functions stay. Those that pass pointers or handles around are inlined, so that
//! each can be traced.
//!
//! ```text
//! define void @set(ptr %p) { store i32 1, ptr %p }    define void @main() { store i32 1, ptr @g }
//! define void @unused() { … }
//! define void @main() { call void @set(ptr @g) }
//! ```

use hashbrown::HashSet;
use spirv_llc_ir::{Body, EntityRef, Function, Linkage, Module, SecondaryMap, Type, Visibility};
use spirv_llc_target_info::ShaderStage;
use spirv_llc_transforms::call_graph::{Recursion, callees_first, calls};
use spirv_llc_transforms::inliner;
use spirv_llc_transforms::structors::Structors;

use super::address_types::holds_address;
use super::locals::{localize_variables, variables};
use crate::lower::context::Context;
use crate::lower::entry_points::Callers;
use crate::lower::spv_intrinsics::Intrinsics;
use crate::support::error::{Error, Fault, Result};
use crate::support::growth::Growth;
use crate::support::options::Options;
use crate::target::module_info::EntryPoint;

/// Keeps the functions that the entry points reach, or without any, the exported ones, in the
/// input's order. Gives what is known of each one's callers.
pub(crate) fn flatten(
    module: &mut Module,
    defined: &mut Vec<(Function, Body)>,
    options: &Options,
    intrinsics: &Intrinsics,
    entries: &[EntryPoint],
    growth: &Growth,
) -> Result<SecondaryMap<Function, Callers>, Vec<Error>> {
    let cx = Context::new(module, options);
    let is_exported = |function: &Function| {
        let data = &module.functions[*function];
        !data.linkage.is_local()
            && data.linkage != Linkage::AvailableExternally
            && data.visibility != Visibility::Hidden
    };
    let roots: Vec<Function> = match entries {
        [] => defined.iter().map(|&(function, _)| function).filter(is_exported).collect(),
        _ => entries.iter().map(|entry| entry.function).collect(),
    };

    // Take every body out. Those that stay are put back.
    let mut bodies = SecondaryMap::<Function, Option<Body>>::new();
    defined.drain(..).for_each(|(function, body)| bodies[function] = Some(body));
    let mut callers = SecondaryMap::<Function, Callers>::new();
    let mut is_root = SecondaryMap::<Function, bool>::new();
    roots.iter().for_each(|&root| is_root[root] = true);
    // In a library, clang keeps the list of constructors and has made the calls itself.
    let is_library = cx.target.stage() == Some(ShaderStage::Library);
    let constructors =
        if is_library { Vec::new() } else { Structors::Constructors.functions(module) };
    for entry in entries {
        callers[entry.function] = Callers::of(entry);
        call_constructors(
            cx,
            &constructors,
            bodies[entry.function].as_mut().expect("an entry point is defined"),
        );
    }

    // This order leaves out what no root reaches.
    let order = callees_first(&roots, |function| bodies[function].as_ref()).map_err(
        |Recursion { caller, call, callee }| {
            let name = &module.functions[callee].name;
            let fault = Fault::unsupported(format!(
                "a shader cannot have recursion, but `{name}` reaches itself"
            ));
            let body = bodies[caller].as_ref().expect("it holds the call");
            vec![*fault.at(call).locate(module, &module.functions[caller].name, body)]
        },
    )?;
    let holds_handles: Vec<bool> =
        module.variables.values().map(|data| holds_address(cx.types, data.ty)).collect();
    // Whether a function works only as part of an entry point, and whether it is inlined for any
    // reason.
    let mut is_tied = SecondaryMap::<Function, bool>::new();
    let mut is_inlined = SecondaryMap::<Function, bool>::new();
    let mut is_called = SecondaryMap::<Function, bool>::new();
    for &function in &order {
        let body = bodies[function].as_ref().expect("only definitions are ordered");
        let signature = module.signature(function);
        calls(body).for_each(|(_, callee)| is_called[callee] = true);
        is_tied[function] = variables(body).any(|(_, variable)| holds_handles[variable.index()])
            || calls(body).any(|(call, callee)| {
                is_tied[callee] || intrinsics.needs_entry_point(&body.dfg, call)
            });
        // SPIR-V does not let an entry point be called.
        is_inlined[function] = is_tied[function]
            || module.functions[function].attributes.string("hlsl.shader").is_some()
            || signature
                .params
                .iter()
                .chain([&signature.result])
                .any(|&ty| holds_address(cx.types, ty));
    }

    // Callers come first here, so that each passes on what it knows, and inlines bodies that are
    // still as they were read.
    for &function in order.iter().rev() {
        let body = bodies[function].as_ref().expect("only definitions are ordered");
        let inherited = callers[function];
        calls(body).for_each(|(_, callee)| callers[callee].absorb(inherited));
        if is_inlined[function] && !is_root[function] {
            continue;
        }

        // A root that is also called must leave its body behind, for its callers to inline.
        let mut body = if is_inlined[function] && is_called[function] {
            body.clone()
        } else {
            bodies[function].take().unwrap_or_default()
        };
        let complete = |body: &mut Body| {
            inliner::inline_calls(module, body, |callee| {
                bodies[callee].as_ref().filter(|_| is_inlined[callee])
            })?;
            if !entries.is_empty() && is_tied[function] {
                localize_variables(cx, body, &holds_handles)
            } else {
                Ok(())
            }
        };
        let name = &module.functions[function].name;
        growth
            .track(&mut body, complete)
            .map_err(|fault| vec![*fault.locate(module, name, &body)])?;
        defined.push((function, body));
    }
    defined.sort_by_key(|&(function, _)| function);

    // What has lost its body is a declaration now.
    module.functions.values_mut().for_each(|data| data.is_defined = false);
    defined.iter().for_each(|&(function, _)| module.functions[function].is_defined = true);
    Ok(callers)
}

/// Makes an entry point start with the constructors that it does not call already.
fn call_constructors(cx: Context<'_>, constructors: &[Function], body: &mut Body) {
    if constructors.is_empty() {
        return;
    }
    let called: HashSet<Function> = calls(body).map(|(_, callee)| callee).collect();
    body.build_at_entry(cx.types, |b| {
        for &constructor in constructors.iter().filter(|constructor| !called.contains(*constructor))
        {
            b.call(constructor, Type::VOID, &[]);
        }
    });
}
