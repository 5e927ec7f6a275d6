//! Decides which functions stay. Those that pass pointers or handles around are inlined, so that each can be traced.

use hashbrown::HashSet;
use spirv_llc_ir::{
    Body, EntityRef, Function, GlobalValue, Linkage, Module, Op, SecondaryMap, Type, Value, Visibility,
};
use spirv_llc_target_info::ShaderStage;

use super::address_types::holds_address;
use super::entry_points::Callers;
use super::intrinsics::Intrinsics;
use super::locals::{localize_variables, variables};
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::growth::Growth;
use crate::module_info::EntryPoint;
use crate::{Error, inliner};

/// A function that stays, with its callees inlined as far as they must be.
pub(super) struct Kept {
    pub(super) function: Function,
    pub(super) body: Body,
    pub(super) callers: Callers,
}

type Bodies = SecondaryMap<Function, Option<Body>>;

fn callees(body: &Body) -> impl Iterator<Item = (Value, Function)> {
    body.insts().filter_map(|inst| if let Op::Call(callee) = body.dfg[inst].op { Some((inst, callee)) } else { None })
}

/// The functions that the entry points reach, or without any, the exported ones; in the input's order.
pub(super) fn flatten(
    cx: Context<'_>,
    intrinsics: &Intrinsics,
    entries: &[EntryPoint],
    growth: &Growth,
    defined: Vec<(Function, Body)>,
) -> Result<Vec<Kept>, Vec<Error>> {
    let module = cx.module;
    let is_exported = |function: &Function| {
        let data = &module.functions[*function];
        !data.linkage.is_local()
            && data.linkage != Linkage::AvailableExternally
            && data.visibility != Visibility::Hidden
    };
    let roots: Vec<Function> = match entries {
        [] => defined.iter().map(|entry| entry.0).filter(is_exported).collect(),
        _ => entries.iter().map(|entry| entry.function).collect(),
    };
    let mut bodies = Bodies::new();
    defined.into_iter().for_each(|(function, body)| bodies[function] = Some(body));
    let (mut callers, mut is_root) = (SecondaryMap::<Function, Callers>::new(), SecondaryMap::<Function, bool>::new());
    roots.iter().for_each(|&root| is_root[root] = true);
    let constructors = constructors(cx);
    for entry in entries {
        callers[entry.function] = Callers::of(entry);
        call_constructors(cx, &constructors, bodies[entry.function].as_mut().expect("an entry point is defined"));
    }

    let order = callees_first(module, &bodies, &roots)?;
    let holds_handles: Vec<bool> = module.variables.values().map(|data| holds_address(cx.types, data.ty)).collect();
    // Whether a function works only as part of an entry point, and whether it is inlined for any reason.
    let (mut is_tied, mut is_inlined) = (SecondaryMap::<Function, bool>::new(), SecondaryMap::<Function, bool>::new());
    let mut is_called = SecondaryMap::<Function, bool>::new();
    for &function in &order {
        let (body, signature) =
            (bodies[function].as_ref().expect("only definitions are ordered"), module.signature(function));
        callees(body).for_each(|(_, callee)| is_called[callee] = true);
        is_tied[function] = variables(body).any(|(_, variable)| holds_handles[variable.index()])
            || callees(body).any(|(call, callee)| is_tied[callee] || intrinsics.needs_entry_point(&body.dfg, call));
        // SPIR-V does not let an entry point be called.
        is_inlined[function] = is_tied[function]
            || module.functions[function].attributes.string("hlsl.shader").is_some()
            || signature.params.iter().chain([&signature.result]).any(|&ty| holds_address(cx.types, ty));
    }

    let mut kept = Vec::new();
    for &function in order.iter().rev() {
        let body = bodies[function].as_ref().expect("only definitions are ordered");
        let inherited = callers[function];
        callees(body).for_each(|(_, callee)| callers[callee].absorb(inherited));
        if is_inlined[function] && !is_root[function] {
            continue;
        }
        let mut body = if is_inlined[function] && is_called[function] {
            body.clone()
        } else {
            bodies[function].take().unwrap_or_default()
        };
        let complete = |body: &mut Body| {
            inliner::inline_calls(cx, body, |callee| bodies[callee].as_ref().filter(|_| is_inlined[callee]))?;
            if !entries.is_empty() && is_tied[function] { localize_variables(cx, body, &holds_handles) } else { Ok(()) }
        };
        let name = &module.functions[function].name;
        growth.track(&mut body, complete).map_err(|fault| vec![*fault.locate(module, name, &body)])?;
        kept.push(Kept { function, body, callers: inherited });
    }
    kept.sort_by_key(|kept| kept.function);
    Ok(kept)
}

/// The definitions that `roots` reach, each after those that it calls.
fn callees_first(module: &Module, bodies: &Bodies, roots: &[Function]) -> Result<Vec<Function>, Vec<Error>> {
    #[derive(Clone, Copy, Default, PartialEq)]
    enum State {
        #[default]
        Unseen,
        OnPath,
        Done,
    }
    let (mut order, mut states) = (Vec::new(), SecondaryMap::<Function, State>::new());
    let mut path = Vec::new();
    let visit = |function| bodies[function].as_ref().map(|body| (function, body, callees(body)));
    for &root in roots {
        if states[root] == State::Unseen {
            states[root] = State::OnPath;
            path.extend(visit(root));
        }
        while let Some((function, body, calls)) = path.last_mut() {
            match calls.next() {
                Some((call, callee)) if states[callee] == State::OnPath => {
                    let name = &module.functions[callee].name;
                    let fault =
                        Fault::unsupported(format!("a shader cannot have recursion, but `{name}` reaches itself"));
                    return Err(vec![*fault.at(call).locate(module, &module.functions[*function].name, body)]);
                }
                Some((_, callee)) if states[callee] == State::Unseen && bodies[callee].is_some() => {
                    states[callee] = State::OnPath;
                    path.extend(visit(callee));
                }
                Some(_) => {}
                None => {
                    states[*function] = State::Done;
                    order.push(*function);
                    path.pop();
                }
            }
        }
    }
    Ok(order)
}

/// What `llvm.global_ctors` runs, in order. In a library, clang keeps the list and has made the calls itself.
fn constructors(cx: Context<'_>) -> Vec<Function> {
    let constants = &cx.module.constants;
    let list = cx.module.variables.values().find(|data| &*data.name == "llvm.global_ctors");
    let Some(list) = list.and_then(|list| list.initializer).filter(|_| cx.target.stage() != Some(ShaderStage::Library))
    else {
        return Vec::new();
    };
    let constructor = |&entry: &Value| match *constants.operands(entry) {
        [priority, function, ..] if let Op::Global(GlobalValue::Function(function)) = constants[function].op => {
            let is_plain = cx.function(function).signature == cx.types.function(Type::VOID, &[]);
            is_plain.then(|| (constants.as_unsigned(priority), function))
        }
        _ => None,
    };
    let mut constructors: Vec<_> = constants.operands(list).iter().filter_map(constructor).collect();
    constructors.sort_by_key(|constructor| constructor.0);
    constructors.into_iter().map(|constructor| constructor.1).collect()
}

/// Makes an entry point start with the constructors that it does not call already.
fn call_constructors(cx: Context<'_>, constructors: &[Function], body: &mut Body) {
    if constructors.is_empty() {
        return;
    }
    let called: HashSet<Function> = callees(body).map(|(_, callee)| callee).collect();
    body.build_at_entry(cx.types, |b| {
        for &constructor in constructors.iter().filter(|constructor| !called.contains(*constructor)) {
            b.call(constructor, Type::VOID, &[]);
        }
    });
}
