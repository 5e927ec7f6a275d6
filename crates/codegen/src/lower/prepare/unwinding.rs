//! Carries a trap out of the function that it is in, up to the entry point, which can stop by
//! returning.
//!
//! ```text
//! define internal void @check() {    define internal void @check.unwinding0(ptr %flag) {
//!   call void @llvm.trap()             store i32 1, ptr %flag
//!   unreachable                        ret void
//! }                                  }
//! define spir_kernel void @k() {     define spir_kernel void @k() {
//!                                      %flag = alloca i32
//!                                      store i32 0, ptr %flag
//!   call void @check()                 call void @check.unwinding0(ptr %flag)
//!                                      %state = load i32, ptr %flag
//!                                      %has_trapped = icmp ne i32 %state, 0
//!                                      br i1 %has_trapped, label %trapped, label %rest
//!                                    trapped:
//!                                      call void @llvm.trap()
//!                                      unreachable
//!                                    rest:
//!   ret void                           ret void
//! }                                  }
//! ```
//!
//! A function that may trap and is called gets one more parameter: the address of a flag. It traps
//! by setting the flag and returning, and each caller then traps in turn.

use std::convert::Infallible;

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    Align, Block, Body, Builder, CallingConvention, Dfg, Edit, EntityRef, Function, FunctionFlags,
    IntPredicate, Intrinsic, Linkage, Module, Op, Type, Types, Value,
};
use spirv_llc_transforms::block_order::order_blocks;
use spirv_llc_transforms::call_graph::{Callers, addressed};

pub(crate) fn is_trap(op: Op) -> bool {
    matches!(op, Op::Intrinsic(Intrinsic::Trap | Intrinsic::UbsanTrap))
}

/// Whether [`propagate_traps`] may have work, judged before any body is read.
pub(crate) fn may_trap(module: &Module) -> bool {
    module
        .functions
        .values()
        .any(|function| matches!(&*function.name, "llvm.trap" | "llvm.ubsantrap"))
}

/// Rewrites bodies that have passed the regularizer. Traps remain only in functions with no caller
/// to tell.
pub(crate) fn propagate_traps(module: &mut Module, bodies: &mut Vec<(Function, Body)>) {
    let holds_trap = |body: &Body| body.insts().any(|inst| is_trap(body.dfg[inst].op));
    let callers = Callers::of(bodies);
    let mut trapping = callers
        .closure(bodies.iter().filter(|(_, body)| holds_trap(body)).map(|(function, _)| *function));
    trapping.retain(|&function| callers.is_called(function));
    if trapping.is_empty() {
        return;
    }
    let addressed = addressed(module, bodies);

    let mut flagged = HashMap::new();
    let mut outsides = Vec::new();
    for (function, body) in bodies.iter_mut().filter(|entry| trapping.contains(&entry.0)) {
        let data = &module.functions[*function];
        if !data.linkage.is_local() || data.is_kernel() || addressed.contains(function) {
            // Callers that we cannot see need the old signature.
            let mut outside =
                Body::forwarding(&module.types, *function, module.signature(*function));
            outside.present_as(body);
            outsides.push((*function, outside));
        } else {
            module.functions[*function].is_defined = false;
        }
        let inside = add_flag(module, *function, body);
        flagged.insert(std::mem::replace(function, inside), inside);
    }
    bodies.append(&mut outsides);

    let insides: HashSet<Function> = flagged.values().copied().collect();
    for (function, body) in bodies {
        let flag = body.params.last().copied().filter(|_| insides.contains(function));
        let unwinder =
            Unwinder { flagged: &flagged, flag, result: module.signature(*function).result };
        unwinder.rewrite(&module.types, body);
    }
}

/// Declares the form of `function` that takes a flag, and makes `body` its body.
fn add_flag(module: &mut Module, function: Function, body: &mut Body) -> Function {
    let signature = module.signature(function).clone();
    let flag = Type::pointer(module.types.data_layout.alloca_space);
    body.append_param(flag);
    module.functions[function].attributes.flags -=
        FunctionFlags::READ_NONE | FunctionFlags::READ_ONLY | FunctionFlags::NO_RETURN;
    let mut data = module.functions[function].clone();
    // Runtimes built on the Khronos translator merge functions of one name.
    data.name = format!("{}.unwinding{}", data.name, function.index()).into();
    data.signature =
        module.types.function(signature.result, &[&signature.params[..], &[flag]].concat());
    data.linkage = Linkage::Internal;
    data.calling_convention = CallingConvention::Function;
    data.is_defined = true;
    module.functions.push(data)
}

struct Unwinder<'a> {
    /// The form with a flag of each function that has one.
    flagged: &'a HashMap<Function, Function>,
    /// This function's own flag.
    flag: Option<Value>,
    result: Type,
}

impl Unwinder<'_> {
    fn rewrite(&self, types: &Types, body: &mut Body) {
        let wanted = |dfg: &Dfg, inst: Value| match dfg[inst].op {
            Op::Call(callee) => self.flagged.contains_key(&callee),
            op => is_trap(op) && self.flag.is_some(),
        };
        let Ok(()) = body.rewrite(types, wanted, |b, inst| {
            let rest = b.new_block();
            let edit = match b.body.dfg[inst].op {
                Op::Call(callee) => Edit::Replace(self.call(b, inst, self.flagged[&callee], rest)),
                _ => Edit::Remove,
            };
            self.stop(b);
            b.start_block(rest);
            Ok::<_, Infallible>(edit)
        });
        order_blocks(body);
    }

    /// Goes on to `rest` unless the callee trapped, and leaves the builder where it did.
    fn call(&self, b: &mut Builder<'_>, inst: Value, callee: Function, rest: Block) -> Value {
        let flag = self.flag.unwrap_or_else(|| {
            let flag = b.alloca(Type::I32);
            set(b, flag, 0);
            flag
        });
        let result = b.call(callee, b.ty(inst), &[&b.operands(inst)[..], &[flag]].concat());
        let state = b.load(Type::I32, flag, Align::covering(4));
        let has_trapped = b.icmp_with(IntPredicate::Ne, state, 0);
        let trapped = b.new_block();
        b.branch(has_trapped, trapped, rest);
        b.start_block(trapped);
        result
    }

    fn stop(&self, b: &mut Builder<'_>) {
        if let Some(flag) = self.flag {
            set(b, flag, 1);
            let result = (self.result != Type::VOID).then(|| b.undef(self.result));
            b.ret(result);
        } else {
            b.inst(Op::Intrinsic(Intrinsic::Trap), Type::VOID, &[]);
            b.inst(Op::Unreachable, Type::VOID, &[]);
        }
    }
}

fn set(b: &mut Builder<'_>, flag: Value, state: u32) {
    let state = b.i32(state);
    b.store(state, flag, Align::covering(4));
}
