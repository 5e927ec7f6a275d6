//! Runs a module's static constructors from its own kernels.
//!
//! SPIR-V's `Initializer` kernels belong to OpenCL 2.2 alone: 3.0 dropped them, and PoCL fails to
//! load a module that has one. So every kernel first calls a helper, in which one work-item runs
//! the constructors and the others wait:
//!
//! ```text
//! while state != DONE {
//!     if compare_and_swap(state, UNTOUCHED, RUNNING) { constructors(); state = DONE }
//! }
//! ```
//!
//! The constructors run inside the loop, since work-items in lockstep would wait for ever for one
//! that had left it.

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    Access, Align, Body, Builder, Dfg, FlowBuilder, Function, FunctionData, GlobalValue,
    IntPredicate, Linkage, Module, Op, Ordering, SyncScope, Type, Value, VariableData,
};
use spirv_llc_transforms::structors::Structors;

use super::{Bodies, call_on_entry, initializers};
use crate::target::spaces;

const HELPER_NAME: &str = "spirv_llc.construct";
const STATE_NAME: &str = "spirv_llc.construction_state";

const UNTOUCHED: u32 = 0;
const RUNNING: u32 = 1;
const DONE: u32 = 2;

/// The constructors that the module's kernels should run. One without kernels leaves them to the
/// runtime.
pub(super) fn find(module: &Module) -> Vec<Function> {
    let constructors = Structors::Constructors.functions(module);
    let has_kernel =
        || module.functions.values().any(|function| function.is_defined && function.is_kernel());
    if constructors.is_empty() || has_kernel() { constructors } else { Vec::new() }
}

pub(super) fn run_on_entry(module: &mut Module, bodies: &mut Bodies, constructors: &[Function]) {
    let Some(array) = Structors::Constructors.array(module).filter(|_| !constructors.is_empty())
    else {
        return;
    };
    // What the constructors call must not wait for them. If that is a kernel, only the runtime can
    // come first.
    let in_construction = reached_from(constructors, module, bodies);
    if in_construction.iter().any(|&function| module.functions[function].is_kernel()) {
        return;
    }
    module.variables[array].initializer = None;

    let helper = add_once(module, bodies, [HELPER_NAME, STATE_NAME], constructors);
    call_on_entry(module, bodies, helper, |function, data| {
        (data.is_kernel() || !data.linkage.is_local()) && !in_construction.contains(&function)
    });
}

/// Adds a helper that calls `functions` once, however many work-items and launches call it.
pub(super) fn add_once(
    module: &mut Module,
    bodies: &mut Bodies,
    [helper_name, state_name]: [&str; 2],
    functions: &[Function],
) -> Function {
    let state = module.variables.push(VariableData {
        linkage: Linkage::Internal,
        initializer: Some(module.constants.bits_constant(Type::I32, UNTOUCHED.into())),
        align: Some(state_access(Ordering::Monotonic).align),
        ..VariableData::new(state_name.into(), Type::I32, spaces::CROSS_WORKGROUP)
    });
    let mut body = Body::new(&[]);
    let state = body
        .dfg
        .leaf(Op::Global(GlobalValue::Variable(state)), Type::pointer(spaces::CROSS_WORKGROUP));
    let entry = body.append_block();
    build_helper(&mut Builder::new(&mut body, &module.types, entry), state, functions);

    let helper = module
        .functions
        .push(FunctionData::internal(helper_name.into(), module.types.function(Type::VOID, &[])));
    bodies.push((helper, body));
    helper
}

/// `roots` and all that they may call. An indirect call may reach any function whose address a
/// variable holds.
fn reached_from(roots: &[Function], module: &Module, bodies: &Bodies) -> HashSet<Function> {
    let named_function = |op: Op| match op {
        Op::Call(function) | Op::Global(GlobalValue::Function(function)) => Some(function),
        _ => None,
    };
    let graphs: HashMap<Function, &Dfg> =
        bodies.iter().map(|(function, body)| (*function, &body.dfg)).collect();
    let mut held = initializers::postorder(module, |_| None);
    let mut reached = HashSet::new();
    let mut pending = roots.to_vec();
    while let Some(function) = pending.pop() {
        let Some(dfg) = graphs.get(&function).filter(|_| reached.insert(function)) else {
            continue;
        };
        for (_, node) in dfg.iter() {
            pending.extend(named_function(node.op));
            if let Op::CallIndirect(_) = node.op {
                pending.extend(
                    held.drain(..).filter_map(|value| named_function(module.constants[value].op)),
                );
            }
        }
    }
    reached
}

fn state_access(ordering: Ordering) -> Access {
    Access { align: Align::covering(4), ordering: Some(ordering), scope: SyncScope::Device }
}

fn build_helper(b: &mut Builder<'_>, state: Value, constructors: &[Function]) {
    let [untouched, running, done] = [UNTOUCHED, RUNNING, DONE].map(|number| b.i32(number));
    b.until_loop(
        [],
        |b, []| {
            let current = b.inst(Op::Load(state_access(Ordering::Acquire)), Type::I32, &[state]);
            b.icmp(IntPredicate::Eq, current, done)
        },
        |b, []| {
            let swap = Op::CmpXchg(state_access(Ordering::Monotonic), Ordering::Monotonic);
            let pair = b.types.structure(&[Type::I32, Type::I1]);
            let outcome = b.inst(swap, pair, &[state, untouched, running]);
            let is_first = b.extract_member(outcome, 1);
            b.if_then(is_first, |b| {
                for &constructor in constructors {
                    b.call(constructor, Type::VOID, &[]);
                }
                b.inst(Op::Store(state_access(Ordering::Release)), Type::VOID, &[done, state]);
            });
            []
        },
    );
    b.ret(None);
}
