//! Inlines the functions that pass pointers, where that costs little or nothing else would do.
//!
//! ```text
//! define void @set(ptr %p) { store i32 1, ptr %p }
//! define spir_kernel void @k() { call void @set(ptr @g) }    … @k() { store i32 1, ptr @g }
//! ```
//!
//! A large function that is called from several places stays, and `specialization` copies it. The
//! exception is one that loads an image, which has no bits that memory could hold.

use spirv_llc_ir::{Body, Function, FunctionFlags, Module, Op, SecondaryMap, Type, Types, Value};
use spirv_llc_transforms::call_graph::{Recursion, callees_first, calls};
use spirv_llc_transforms::{Bodies, inliner, promotion};

use super::plain_pointers;
use crate::lower::addressing::address_types::holds_address;
use crate::lower::builtins::is_image_or_sampler;
use crate::lower::context::Context;
use crate::support::error::{Error, Fault, Result};
use crate::support::growth::Growth;
use crate::target::module_info::EntryPoint;
use crate::target::pointers::{Offsets, base_of};
use crate::target::spaces;

/// The most instructions of a function that is inlined at several calls, its own callees included.
const SMALL: usize = 64;
/// The most instructions that inlining one function may add, to take an image out of memory.
const MAX_ADDED_FOR_IMAGES: usize = 1 << 18;

/// Readies a body for the decisions on its pointers.
pub(crate) fn simplify(cx: Context<'_>, body: &mut Body) -> Result<()> {
    plain_pointers::simplify(cx, body)?;
    Ok(promotion::run(cx.module, body)?)
}

/// Keeps, in their order, the functions that the kernels still reach.
pub(crate) fn run(
    module: &mut Module,
    defined: &mut Bodies,
    entries: &[EntryPoint],
    growth: &Growth,
) -> Result<(), Vec<Error>> {
    let listed: Vec<Function> = defined.iter().map(|&(function, _)| function).collect();
    let mut bodies = SecondaryMap::<Function, Option<Body>>::new();
    defined.drain(..).for_each(|(function, body)| bodies[function] = Some(body));

    let order = order_calls(module, entries, |function| bodies[function].as_ref())?;
    let is_inlined = choose(module, &order, &bodies);
    let mut finished = SecondaryMap::<Function, Option<Body>>::new();
    for &function in order.iter().filter(|&&function| !is_inlined[function]) {
        let mut body = bodies[function].take().expect("only definitions are ordered");
        let body_of = |callee| bodies[callee].as_ref().filter(|_| is_inlined[callee]);
        growth.track(&mut body, |body| Ok(inliner::inline_calls(module, body, body_of)?)).map_err(
            |fault| vec![*fault.locate(module, &module.functions[function].name, &body)],
        )?;
        finished[function] = Some(body);
    }

    for function in listed {
        module.functions[function].is_defined = finished[function].is_some();
        defined.extend(finished[function].take().map(|body| (function, body)));
    }
    Ok(())
}

/// The functions that the kernels reach, each after its callees.
pub(super) fn order_calls<'b>(
    module: &Module,
    entries: &[EntryPoint],
    body_of: impl Fn(Function) -> Option<&'b Body>,
) -> Result<Vec<Function>, Vec<Error>> {
    let roots: Vec<Function> = entries.iter().map(|entry| entry.function).collect();
    callees_first(&roots, body_of).map_err(|Recursion { caller, callee, .. }| {
        let name = &module.functions[callee].name;
        Fault::unsupported(format!("Vulkan has no recursion, but `{name}` reaches itself"))
            .in_function(&module.functions[caller].name)
    })
}

fn choose(
    module: &Module,
    callees_first: &[Function],
    bodies: &SecondaryMap<Function, Option<Body>>,
) -> SecondaryMap<Function, bool> {
    let body_of = |function: Function| bodies[function].as_ref().expect("it is a definition");
    let mut call_counts = SecondaryMap::<Function, usize>::new();
    for &function in callees_first {
        calls(body_of(function)).for_each(|(_, callee)| call_counts[callee] += 1);
    }

    let mut is_inlined = SecondaryMap::<Function, bool>::new();
    let mut loads_images = SecondaryMap::<Function, bool>::new();
    let mut sizes = SecondaryMap::<Function, usize>::new();
    for &function in callees_first {
        let body = body_of(function);
        let inlined = calls(body).filter(|&(_, callee)| is_inlined[callee]);
        sizes[function] = inlined
            .fold(body.insts().count(), |size, (_, callee)| size.saturating_add(sizes[callee]));

        // A copy can tell only where a plain pointer parameter points.
        let signature = module.signature(function);
        let holds_address = |ty: Type| holds_address(&module.types, ty);
        let needs_caller = holds_address(signature.result)
            || signature.params.iter().any(|&ty| holds_address(ty) && !ty.is_pointer());
        let takes_pointer = signature.params.iter().any(|ty| ty.is_pointer());
        let is_cheap = call_counts[function] == 1 || sizes[function] <= SMALL;
        // Without optimisation, clang marks every function `noinline`.
        let flags = module.functions[function].attributes.flags;
        let asks_to_stay =
            flags.contains(FunctionFlags::NO_INLINE) && !flags.contains(FunctionFlags::OPT_NONE);
        let takes_handle = || {
            let is_handle = |leaf| module.types.as_target(leaf).is_some();
            let mut all = signature.params.iter().chain([&signature.result]);
            all.any(|&ty| module.types.has_leaf(ty, is_handle))
        };
        // An image leaves memory only in the function that owns that memory.
        loads_images[function] =
            takes_pointer && loads_callers_image(&module.types, body, &loads_images);
        let frees_image = loads_images[function]
            && sizes[function].saturating_mul(call_counts[function]) <= MAX_ADDED_FOR_IMAGES;
        // A returned pointer can always be a number instead, so it justifies only so much growth.
        is_inlined[function] = takes_pointer && is_cheap && !asks_to_stay
            || frees_image
            || needs_caller && (is_cheap || sizes[function] <= 16 * SMALL || takes_handle());
    }
    is_inlined
}

/// Whether a body loads an image or a sampler from memory that may be a caller's, or passes such
/// memory to a function that does.
fn loads_callers_image(
    types: &Types,
    body: &Body,
    callees_that_do: &SecondaryMap<Function, bool>,
) -> bool {
    let dfg = &body.dfg;
    let may_be_callers = |&value: &Value| {
        dfg.ty(value).address_space().is_some_and(|space| space != spaces::CROSS_WORKGROUP)
            && matches!(dfg[base_of(dfg, value, Offsets::Any)].op, Op::Param(_) | Op::Load(_))
    };
    body.insts().any(|inst| {
        let loads_image = match dfg[inst].op {
            Op::Load(_) => {
                let ty = dfg.ty(inst);
                !types.holds_only_numbers(ty)
                    && types.has_leaf(ty, |leaf| is_image_or_sampler(types, leaf))
            }
            Op::Call(callee) => callees_that_do[callee],
            _ => false,
        };
        loads_image && dfg.operands(inst).iter().any(may_be_callers)
    })
}
