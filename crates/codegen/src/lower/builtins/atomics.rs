//! OpenCL 1.x atomics, and C11 atomics with their orders and scopes.

use spirv_llc_ir::{FlowBuilder, IntPredicate, Op, Ordering, Type, Value};
use spirv_llc_mc_desc::{MemorySemantics, Opcode, Scope, StorageClass};

use super::atomic_instructions::Atomic;
use super::call::{Call, Values};
use super::synchronization::Given;
use super::{Lowering, typing, with};
use crate::support::error::Result;
use crate::target::atomics::Semantics;

pub(super) fn find(name: &str) -> Option<Lowering> {
    let name = name.strip_prefix("atomic_").or(name.strip_prefix("atom_"))?;
    let c11_name = name.strip_suffix("_explicit").unwrap_or(name);
    Some(match (name, c11_name) {
        ("inc", _) => with(|call| legacy(call, [Opcode::AtomicIIncrement; 3])),
        ("dec", _) => with(|call| legacy(call, [Opcode::AtomicIDecrement; 3])),
        ("xchg", _) => with(|call| legacy(call, [Opcode::AtomicExchange; 3])),
        ("cmpxchg", _) => with(legacy_compare_exchange),
        ("init", _) => with(init),
        (_, "load") => with(|call| c11(call, [Opcode::AtomicLoad; 3], 0)),
        (_, "store") => with(|call| c11(call, [Opcode::AtomicStore; 3], 1)),
        (_, "exchange") => with(|call| c11(call, [Opcode::AtomicExchange; 3], 1)),
        (_, "flag_test_and_set") => with(|call| c11(call, [Opcode::AtomicFlagTestAndSet; 3], 0)),
        (_, "flag_clear") => with(|call| c11(call, [Opcode::AtomicFlagClear; 3], 0)),
        // The weak instruction is the same as the strong one, and SPIR-V 1.4 removed it.
        (_, "compare_exchange_strong" | "compare_exchange_weak") => with(compare_exchange),
        _ => match c11_name.strip_prefix("fetch_") {
            Some(name) => {
                arithmetic(name).map(|opcodes| with(move |call| c11(call, opcodes, 1)))?
            }
            None => arithmetic(name).map(|opcodes| with(move |call| legacy(call, opcodes)))?,
        },
    })
}

/// The opcodes for signed, unsigned and float operands.
fn arithmetic(name: &str) -> Option<[Opcode; 3]> {
    Some(match name {
        "add" => [Opcode::AtomicIAdd, Opcode::AtomicIAdd, Opcode::AtomicFAddEXT],
        "sub" => [Opcode::AtomicISub, Opcode::AtomicISub, Opcode::AtomicFAddEXT],
        "min" => [Opcode::AtomicSMin, Opcode::AtomicUMin, Opcode::AtomicFMinEXT],
        "max" => [Opcode::AtomicSMax, Opcode::AtomicUMax, Opcode::AtomicFMaxEXT],
        "and" => [Opcode::AtomicAnd; 3],
        "or" => [Opcode::AtomicOr; 3],
        "xor" => [Opcode::AtomicXor; 3],
        _ => return None,
    })
}

pub(super) fn is_atomic(ty: Type) -> bool {
    typing::numbers(ty) && !ty.is_vector()
}

/// The memory that an atomic on `pointer` orders.
fn memory_of(call: &Call<'_, '_>, pointer: Value) -> MemorySemantics {
    let local = MemorySemantics::WorkgroupMemory;
    let global = MemorySemantics::CrossWorkgroupMemory;
    match call.storage_class(call.ty(pointer)) {
        Some(StorageClass::Workgroup) => local,
        Some(StorageClass::Generic) => local | global,
        _ => global,
    }
}

/// The semantics for a `memory_order`, which is sequential consistency where the call gives none.
fn semantics(
    call: &mut Call<'_, '_>,
    pointer: Value,
    order: Option<Value>,
) -> Result<Given<Semantics>> {
    let memory = memory_of(call, pointer);
    let order = match order {
        Some(order) => call.order(order)?,
        None => Given::Known(Ordering::SeqCst),
    };
    Ok(match order {
        Given::Known(ordering) => Given::Known(Semantics::new(ordering, memory)),
        Given::Opaque(order_bit) => {
            let memory = call.enumerant(memory);
            Given::Opaque(call.b.or(order_bit, memory))
        }
    })
}

/// OpenCL 1.x atomics order nothing, and reach as far as their memory is shared.
fn legacy_scope(call: &Call<'_, '_>, pointer: Value) -> Given<Scope> {
    let is_local = memory_of(call, pointer) == MemorySemantics::WorkgroupMemory;
    Given::Known(if is_local { Scope::Workgroup } else { Scope::Device })
}

fn legacy(call: &mut Call<'_, '_>, opcodes: [Opcode; 3]) -> Result<Value> {
    let pointer = *call.fit(call.args.first())?;
    let scope = legacy_scope(call, pointer);
    operate(call, opcodes, scope, Given::Known(Semantics::RELAXED), call.args.clone())
}

fn legacy_compare_exchange(call: &mut Call<'_, '_>) -> Result<Value> {
    let [pointer, expected, new] = call.exactly()?;
    let relaxed = Given::Known(Semantics::RELAXED);
    let atomic = Atomic {
        opcode: Opcode::AtomicCompareExchange,
        scope: legacy_scope(call, pointer),
        semantics: relaxed,
        on_failure: Some(relaxed),
    };
    atomic.build(call, call.result, &[pointer, new, expected])
}

/// Arguments: the pointer, so many values, then perhaps an order and a scope.
fn c11(call: &mut Call<'_, '_>, opcodes: [Opcode; 3], values: usize) -> Result<Value> {
    let all = call.args.clone();
    let (args, options) = call.fit(all.split_at_checked(1 + values))?;
    call.ensure(options.len() <= 2)?;
    let semantics = semantics(call, args[0], options.first().copied())?;
    let scope = call.scope(options.get(1).copied(), Scope::Device)?;
    operate(call, opcodes, scope, semantics, args.into())
}

/// Builds the one of `opcodes` that suits the call's type. `args` are the pointer and the values.
fn operate(
    call: &mut Call<'_, '_>,
    opcodes: [Opcode; 3],
    scope: Given<Scope>,
    semantics: Given<Semantics>,
    mut args: Values,
) -> Result<Value> {
    let opcode = call.by_type(call.result, opcodes);
    // SPIR-V has no atomic subtraction of floats.
    let subtracts_by_adding =
        opcodes.contains(&Opcode::AtomicISub) && opcode == Opcode::AtomicFAddEXT;
    if subtracts_by_adding
        && let [_, value] = &mut args[..]
        && typing::floats(call.ty(*value))
    {
        *value = call.b.inst(Op::FNeg, call.ty(*value), &[*value]);
    }
    Atomic { opcode, scope, semantics, on_failure: None }.build(call, call.result, &args)
}

fn init(call: &mut Call<'_, '_>) -> Result<Value> {
    let [pointer, value] = call.exactly()?;
    call.ensure(call.ty(pointer).is_pointer() && is_atomic(call.ty(value)))?;
    call.b.store(value, pointer, call.cx.types.align(call.ty(value)));
    call.nothing()
}

/// Compares bits, so floats go as integers. `expected` is written only on failure, since it may be
/// shared.
fn compare_exchange(call: &mut Call<'_, '_>) -> Result<Value> {
    let args = call.args.clone();
    let &[pointer, expected_at, new, ref orders @ ..] = args.as_slice() else {
        return Err(call.misfit());
    };
    let fits = matches!(orders.len(), 0 | 2 | 3)
        && call.ty(expected_at).is_pointer()
        && is_atomic(call.ty(new));
    call.ensure(fits)?;
    let success = semantics(call, pointer, orders.first().copied())?;
    let failure = semantics(call, pointer, orders.get(1).copied())?;
    let scope = call.scope(orders.get(2).copied(), Scope::Device)?;

    let bits = Type::int(call.cx.types.bits(call.ty(new)) as u32);
    let align = call.cx.types.align(bits);
    let new = call.b.bitcast(new, bits);
    let expected = call.b.load(bits, expected_at, align);
    let atomic = Atomic {
        opcode: Opcode::AtomicCompareExchange,
        scope,
        semantics: success,
        on_failure: Some(failure),
    };
    let old = atomic.build(call, bits, &[pointer, new, expected])?;
    let succeeded = call.b.icmp(IntPredicate::Eq, old, expected);
    let failed = call.b.not(succeeded);
    call.b.if_then(failed, |b| b.store(old, expected_at, align));
    call.convert_result(succeeded, call.result)
}
