//! The calls that C++ compilers make of their own accord, by the Itanium ABI. Only a whole program
//! is given them, since another module might define them.

use spirv_llc_ir::{
    Access, Align, Builder, FlowBuilder, IntPredicate, Op, Ordering, SyncScope, Type, Value,
};

use super::Supply::{self, With};

/// The states of the guard of a function's static variable. Callers test its first byte themselves.
const UNTOUCHED: u32 = 0;
const DONE: u32 = 1;
const RUNNING: u32 = 1 << 8;

/// The pattern of a function's signature, and what stands for it.
pub(super) fn find(name: &str) -> Option<(&'static str, Supply)> {
    Some(match name {
        "__cxa_guard_acquire" => ("i:p", With(acquire)),
        "__cxa_guard_release" => ("v:p", With(release)),
        // A program on a device never exits, so its destructors never run.
        "__cxa_atexit" | "__cxa_thread_atexit" => ("i:ppp", Supply::IGNORED),
        // Every virtual destructor names `operator delete`, even in a program without a heap.
        _ => match name.strip_prefix("_ZdlPv").or_else(|| name.strip_prefix("_ZdaPv"))? {
            "" => ("v:p", Supply::IGNORED),
            "j" | "m" | "St11align_val_t" => ("v:pi", Supply::IGNORED),
            "jSt11align_val_t" | "mSt11align_val_t" => ("v:pii", Supply::IGNORED),
            _ => return None,
        },
    })
}

fn guard_access(ordering: Ordering) -> Access {
    Access { align: Align::covering(4), ordering: Some(ordering), scope: SyncScope::Device }
}

/// Gives 1 to the work-item that must initialise the variable. Others wait for it, and get 0.
fn acquire(b: &mut Builder<'_>, args: &[Value], ty: Type) -> Value {
    let [untouched, running] = [UNTOUCHED, RUNNING].map(|state| b.i32(state));
    let [found] = b.until_loop(
        [running],
        |b, [found]| b.icmp(IntPredicate::Ne, found, running),
        |b, _| {
            let swap = Op::CmpXchg(guard_access(Ordering::Acquire), Ordering::Acquire);
            let pair = b.types.structure(&[Type::I32, Type::I1]);
            let outcome = b.inst(swap, pair, &[args[0], untouched, running]);
            [b.extract_member(outcome, 0)]
        },
    );
    let is_first = b.icmp(IntPredicate::Eq, found, untouched);
    b.zext_or_trunc(is_first, ty)
}

fn release(b: &mut Builder<'_>, args: &[Value], _: Type) -> Value {
    let done = b.i32(DONE);
    b.inst(Op::Store(guard_access(Ordering::Release)), Type::VOID, &[done, args[0]])
}
