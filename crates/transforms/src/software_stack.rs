//! A stack in private memory, for the `alloca`s whose size or number is known only at run time.
//!
//! Each entry point owns one array. The functions that lead to such an `alloca` take its address
//! and the offset of its top as two more parameters, so returning frees what a function took.
//!
//! ```text
//! %p = alloca i32, i32 %n          %start = %top, rounded up to 4
//!                                  if %start + 4 * %n > SIZE: trap
//!                                  %top = %start + 4 * %n
//!                                  %p = %stack + %start
//! ```

use std::convert::Infallible;

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    Align, BinaryOp, Body, Builder, CastOp, Dfg, Edit, FlowBuilder, Function, IntPredicate,
    Intrinsic, Module, Op, Type, Value,
};

use crate::Bodies;
use crate::call_graph::Callers;
use crate::extra_parameters;

/// The largest stack, for which no sum of offsets overflows 32 bits.
pub const MAX_BYTES: u32 = 1 << 30;

fn is_counted_alloca(dfg: &Dfg, inst: Value) -> bool {
    matches!(dfg[inst].op, Op::Alloca(..)) && !dfg.is_fixed_alloca(inst)
}

/// Moves the `alloca`s with a count to a stack of `size` bytes, in the functions that `is_user`
/// picks.
pub fn lower(
    module: &mut Module,
    bodies: &mut Bodies,
    size: u32,
    is_user: impl Fn(&Module, Function, &Body) -> bool,
) {
    let mut users = HashSet::new();
    let mut align = Align::covering(8);
    for (function, body) in
        bodies.iter().filter(|(function, body)| is_user(module, *function, body))
    {
        users.insert(*function);
        for alloca in body.insts().filter(|&inst| is_counted_alloca(&body.dfg, inst)) {
            if let Op::Alloca(_, own) = body.dfg[alloca].op {
                align = align.max(own);
            }
        }
    }
    if users.is_empty() {
        return;
    }
    let callers = Callers::of(bodies);
    let carriers = callers.closure(users.iter().copied());
    let added = [Type::pointer(module.types.data_layout.alloca_space), Type::I32];
    let receivers = extra_parameters::add(module, bodies, &callers, &carriers, &added, "stacked");

    let with_parameters: HashSet<Function> = receivers.values().copied().collect();
    let users: HashSet<Function> =
        users.iter().map(|user| *receivers.get(user).unwrap_or(user)).collect();
    for (function, body) in bodies {
        if carriers.contains(function) || with_parameters.contains(function) {
            let stack = Stack::enter(module, body, with_parameters.contains(function), size, align);
            stack.rewrite(module, body, &receivers, users.contains(function));
        }
    }
}

/// The stack, as one function sees it.
struct Stack {
    base: Value,
    /// A local variable with the offset of the first free byte.
    top: Value,
    size: u32,
}

impl Stack {
    fn enter(module: &Module, body: &mut Body, is_passed: bool, size: u32, align: Align) -> Self {
        body.build_at_entry(&module.types, |b| {
            let (base, first_free) = match b.body.params[..] {
                [.., base, top] if is_passed => (base, top),
                _ => {
                    let words = b.types.array(Type::I32, size.div_ceil(4).into());
                    let pointer = Type::pointer(b.types.data_layout.alloca_space);
                    (b.inst(Op::Alloca(words, align), pointer, &[]), b.i32(0))
                }
            };
            let stack = Self { base, top: b.alloca(Type::I32), size };
            stack.set_top(b, first_free);
            stack
        })
    }

    fn top(&self, b: &mut Builder<'_>) -> Value {
        b.load(Type::I32, self.top, b.types.align(Type::I32))
    }

    fn set_top(&self, b: &mut Builder<'_>, offset: Value) {
        b.store(offset, self.top, b.types.align(Type::I32));
    }

    fn address(&self, b: &mut Builder<'_>, offset: Value, ty: Type) -> Value {
        let pointer = b.gep(Type::I8, self.base, &[offset]);
        b.cast(CastOp::AddrSpaceCast, pointer, ty)
    }

    fn rewrite(
        &self,
        module: &Module,
        body: &mut Body,
        receivers: &HashMap<Function, Function>,
        is_user: bool,
    ) {
        let is_wanted = |dfg: &Dfg, inst: Value| match dfg[inst].op {
            Op::Call(callee) => receivers.contains_key(&callee),
            Op::Intrinsic(Intrinsic::StackSave | Intrinsic::StackRestore) => is_user,
            Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
                is_user && !dfg.is_fixed_alloca(dfg.resolve(dfg.operands(inst)[0]))
            }
            _ => is_user && is_counted_alloca(dfg, inst),
        };
        let Ok(()) = body.rewrite(&module.types, is_wanted, |b, inst| {
            let operands = b.operands(inst);
            Ok::<_, Infallible>(match b.body.dfg[inst].op {
                Op::Call(callee) => {
                    let added = [self.base, self.top(b)];
                    b.body.dfg[inst].op = Op::Call(receivers[&callee]);
                    b.body.dfg.set_operands(inst, &[&operands[..], &added].concat());
                    Edit::Keep
                }
                Op::Alloca(element, align) => {
                    let start = self.allocate(b, b.types.size(element), operands[0], align);
                    Edit::Replace(self.address(b, start, b.ty(inst)))
                }
                Op::Intrinsic(Intrinsic::StackSave) => {
                    let top = self.top(b);
                    Edit::Replace(self.address(b, top, b.ty(inst)))
                }
                Op::Intrinsic(Intrinsic::StackRestore) => {
                    let saved = b.cast(CastOp::AddrSpaceCast, operands[0], b.ty(self.base));
                    let [saved, base] = [saved, self.base]
                        .map(|pointer| b.cast(CastOp::PtrToInt, pointer, Type::I32));
                    let offset = b.sub(saved, base);
                    self.set_top(b, offset);
                    Edit::Remove
                }
                _ => Edit::Remove,
            })
        });
    }

    /// Takes room for `count` elements, or traps, and gives its offset.
    fn allocate(
        &self,
        b: &mut Builder<'_>,
        element_size: u64,
        mut count: Value,
        align: Align,
    ) -> Value {
        // The count is tested by itself first, since a larger one could overflow the product.
        if b.ty(count).int_bits() < Some(32) {
            count = b.zext_or_trunc(count, Type::I32);
        }
        let most = u64::from(self.size) / element_size.max(1);
        let is_count_small = b.icmp_with(IntPredicate::Ule, count, most);
        let count = b.zext_or_trunc(count, Type::I32);
        let bytes = b.binary_with(BinaryOp::Mul, count, element_size);

        let mask = align.bytes().min(MAX_BYTES.into()) - 1;
        let top = self.top(b);
        let padded = b.binary_with(BinaryOp::Add, top, mask);
        let start = b.binary_with(BinaryOp::And, padded, !mask);
        let end = b.add(start, bytes);
        let is_end_inside = b.icmp_with(IntPredicate::Ule, end, self.size.into());

        let fits = b.and(is_count_small, is_end_inside);
        let overflows = b.not(fits);
        b.if_then(overflows, |b| b.inst(Op::Intrinsic(Intrinsic::Trap), Type::VOID, &[]));
        self.set_top(b, end);
        start
    }
}
