//! OpenCL 1.x atomics, and C11 atomics with their orders and scopes.

use spirv_llc_ir::{Access, IntPredicate, Op, Ordering, RmwOp, SyncScope, Type, Value};
use spirv_llc_mc_desc::{MemorySemantics as Semantics, Opcode, Scope, StorageClass};

use super::call::{Call, Values};
use super::{Lowering, fallbacks, typing, with};
use crate::lower::private_memory::Origin;
use crate::support::error::Result;
use crate::target::memory_rules::{MemoryRules, ORDER_MASK};
use crate::target::spirv_op::SpirvOp;

pub(super) fn find(name: &str) -> Option<Lowering> {
    let name = name.strip_prefix("atomic_").or(name.strip_prefix("atom_"))?;
    let c11_name = name.strip_suffix("_explicit").unwrap_or(name);
    Some(match (name, c11_name) {
        ("inc", _) => with(|call| legacy(call, [Opcode::AtomicIIncrement; 3])),
        ("dec", _) => with(|call| legacy(call, [Opcode::AtomicIDecrement; 3])),
        ("xchg", _) => with(|call| legacy(call, [Opcode::AtomicExchange; 3])),
        ("cmpxchg", _) => with(|call| legacy(call, [Opcode::AtomicCompareExchange; 3])),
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
fn memory_of(call: &Call<'_, '_>, pointer: Value) -> Semantics {
    match call.storage_class(call.ty(pointer)) {
        Some(StorageClass::Workgroup) => Semantics::WorkgroupMemory,
        Some(StorageClass::Generic) => Semantics::WorkgroupMemory | Semantics::CrossWorkgroupMemory,
        _ => Semantics::CrossWorkgroupMemory,
    }
}

/// The semantics for a `memory_order`, which is sequential consistency where the call gives none.
fn semantics(call: &mut Call<'_, '_>, pointer: Value, order: Option<Value>) -> Result<Value> {
    let order = match order {
        Some(order) => call.order(order)?,
        None => call.enumerant(Semantics::SequentiallyConsistent),
    };
    if call.constant(order) == Some(Semantics::Relaxed.0.into()) {
        return Ok(order);
    }
    let memory = call.enumerant(memory_of(call, pointer));
    Ok(call.union(order, memory))
}

/// OpenCL 1.x atomics order nothing, and reach as far as their memory is shared.
fn legacy(call: &mut Call<'_, '_>, opcodes: [Opcode; 3]) -> Result<Value> {
    let pointer = *call.fit(call.args.first())?;
    let is_local = memory_of(call, pointer) == Semantics::WorkgroupMemory;
    let scope = call.enumerant(if is_local { Scope::Workgroup } else { Scope::Device });
    let relaxed = call.enumerant(Semantics::Relaxed);
    match (opcodes[0], call.args.as_slice()) {
        (Opcode::AtomicCompareExchange, &[_, expected, new]) => call.instruction(
            opcodes[0],
            call.result,
            &[pointer, scope, relaxed, relaxed, new, expected],
        ),
        _ => operate(call, opcodes, [pointer, scope, relaxed], &call.args.clone()[1..]),
    }
}

/// Arguments: the pointer, so many values, then perhaps an order and a scope.
fn c11(call: &mut Call<'_, '_>, opcodes: [Opcode; 3], values: usize) -> Result<Value> {
    let args = call.args.clone();
    call.ensure((1 + values..=3 + values).contains(&args.len()))?;
    let semantics = semantics(call, args[0], args.get(1 + values).copied())?;
    let scope = call.scope(args.get(2 + values).copied(), Scope::Device)?;
    operate(call, opcodes, [args[0], scope, semantics], &args[1..=values])
}

fn operate(
    call: &mut Call<'_, '_>,
    opcodes: [Opcode; 3],
    head: [Value; 3],
    values: &[Value],
) -> Result<Value> {
    let opcode = call.by_type(call.result, opcodes);
    let mut args: Values = head.iter().chain(values).copied().collect();
    if let ([Opcode::AtomicISub, .., float], &[value]) = (opcodes, values)
        && opcode == float
        && typing::floats(call.ty(value))
    {
        args[3] = call.b.inst(Op::FNeg, call.ty(value), &[value]);
    }
    call.instruction(opcode, call.result, &args)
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
    let old = call.instruction(
        Opcode::AtomicCompareExchange,
        bits,
        &[pointer, scope, success, failure, new, expected],
    )?;
    let succeeded = call.b.icmp(IntPredicate::Eq, old, expected);
    let failed = call.b.not(succeeded);
    fallbacks::only_if(call, failed, |call| call.b.store(old, expected_at, align));
    call.convert_result(succeeded, call.result)
}

/// Drops the half of an order that an access has no use for and SPIR-V forbids: `Release` or
/// `Acquire`.
fn without(call: &mut Call<'_, '_>, half: Semantics, semantics: Value) -> Value {
    let Some(word) = call.constant(semantics).map(|word| word as u32) else { return semantics };
    match Semantics(word & ORDER_MASK) {
        order if order == half => call.enumerant(Semantics::Relaxed),
        Semantics::AcquireRelease => call
            .enumerant(word & !ORDER_MASK | (Semantics::Acquire | Semantics::Release).0 & !half.0),
        _ => semantics,
    }
}

/// The semantics of an exchange that succeeds, which SPIR-V wants as strong as those of one that
/// fails.
fn at_least(call: &mut Call<'_, '_>, success: Value, failure: Value) -> Value {
    let Some(failure) =
        call.constant(failure).map(|word| word as u32).filter(|word| word & ORDER_MASK != 0)
    else {
        return success;
    };
    let success =
        call.constant(success).map_or(Semantics::SequentiallyConsistent.0, |word| word as u32);
    let order = match (Semantics(success & ORDER_MASK), Semantics(failure & ORDER_MASK)) {
        (Semantics::Release, Semantics::Acquire) => Semantics::AcquireRelease,
        (success, failure) => success.max(failure),
    };
    call.enumerant((success | failure) & !ORDER_MASK | order.0)
}

/// Builds an atomic instruction whose operands have been checked.
pub(super) fn build(
    call: &mut Call<'_, '_>,
    opcode: Opcode,
    result: Type,
    operands: &[Value],
) -> Value {
    let mut operands = Values::from_slice(operands);
    match opcode {
        Opcode::AtomicLoad => operands[2] = without(call, Semantics::Release, operands[2]),
        Opcode::AtomicCompareExchange => {
            operands[3] = without(call, Semantics::Release, operands[3]);
            operands[2] = at_least(call, operands[2], operands[3]);
        }
        Opcode::AtomicStore | Opcode::AtomicFlagClear => {
            operands[2] = without(call, Semantics::Acquire, operands[2])
        }
        _ => {}
    }
    let ty = match opcode {
        Opcode::AtomicStore => call.ty(operands[3]),
        Opcode::AtomicFlagTestAndSet | Opcode::AtomicFlagClear => Type::I32,
        _ => result,
    };
    if !call.cx.target.has_physical_addressing()
        || !matches!(ty, Type::I32 | Type::I64)
        || !takes_instruction(call, operands[0])
    {
        return as_ir(call, opcode, ty, &operands);
    }
    operands[1] = defined_scope(call, operands[1]);
    call.emit(SpirvOp::Instruction(opcode), result, &operands)
}

/// OpenCL leaves an atomic instruction on private memory undefined. A call that names the
/// instruction for a generic pointer gets it all the same, as it does from the translator.
fn takes_instruction(call: &Call<'_, '_>, pointer: Value) -> bool {
    call.storage_class(call.ty(pointer)) != Some(StorageClass::Function)
        && (call.name().starts_with("__spirv_")
            || Origin::of(&call.b.body.dfg, call.cx.target, pointer) == Origin::Shared)
}

/// The scope that stands for `scope` in a kernel's atomic instruction.
fn defined_scope(call: &mut Call<'_, '_>, scope: Value) -> Value {
    let rules = call.cx.memory_rules();
    match call.constant(scope) {
        Some(word) => call.enumerant(rules.atomic_scope(Scope(word as u32))),
        None if rules == MemoryRules::OpenCl1 => call.enumerant(Scope::Device),
        None => {
            let is_invocation =
                call.b.icmp_with(IntPredicate::Eq, scope, Scope::Invocation.0.into());
            let wider = call.enumerant(rules.atomic_scope(Scope::Invocation));
            call.b.select(is_invocation, wider, scope)
        }
    }
}

/// An atomic that not every target has as it is written. Prepare functions knows which do, and what
/// to do otherwise.
fn as_ir(call: &mut Call<'_, '_>, opcode: Opcode, ty: Type, operands: &[Value]) -> Value {
    // The strongest order and the widest scope stand in for those known only at run time.
    let ordering = |semantics| match call
        .constant(semantics)
        .map(|word| Semantics(word as u32 & ORDER_MASK))
    {
        Some(Semantics::Relaxed) => Ordering::Monotonic,
        Some(Semantics::Acquire) => Ordering::Acquire,
        Some(Semantics::Release) => Ordering::Release,
        Some(Semantics::AcquireRelease) => Ordering::AcqRel,
        _ => Ordering::SeqCst,
    };
    let scope = match call.constant(operands[1]).map(|word| Scope(word as u32)) {
        Some(Scope::Invocation) => SyncScope::SingleThread,
        Some(Scope::Subgroup) => SyncScope::SubGroup,
        Some(Scope::Workgroup) => SyncScope::WorkGroup,
        Some(Scope::Device) => SyncScope::Device,
        _ => SyncScope::System,
    };
    let pointer = operands[0];
    let access =
        Access { align: call.cx.types.align(ty), ordering: Some(ordering(operands[2])), scope };
    let op = match opcode {
        Opcode::AtomicLoad => return call.b.inst(Op::Load(access), ty, &[pointer]),
        Opcode::AtomicStore => {
            return call.b.inst(Op::Store(access), Type::VOID, &[operands[3], pointer]);
        }
        Opcode::AtomicFlagClear => {
            let clear = call.b.zero(ty);
            return call.b.inst(Op::Store(access), Type::VOID, &[clear, pointer]);
        }
        Opcode::AtomicFlagTestAndSet => {
            let set = call.b.constant(ty, 1);
            let old = call.b.inst(Op::AtomicRmw(RmwOp::Xchg, access), ty, &[pointer, set]);
            return call.b.icmp_with(IntPredicate::Ne, old, 0);
        }
        Opcode::AtomicCompareExchange => {
            let op = Op::CmpXchg(access, ordering(operands[3]));
            let pair = call.cx.types.structure(&[ty, Type::I1]);
            let pair = call.b.inst(op, pair, &[pointer, operands[5], operands[4]]);
            return call.b.extract_member(pair, 0);
        }
        Opcode::AtomicIAdd | Opcode::AtomicIIncrement => RmwOp::Add,
        Opcode::AtomicISub | Opcode::AtomicIDecrement => RmwOp::Sub,
        Opcode::AtomicSMin => RmwOp::Min,
        Opcode::AtomicUMin => RmwOp::UMin,
        Opcode::AtomicSMax => RmwOp::Max,
        Opcode::AtomicUMax => RmwOp::UMax,
        Opcode::AtomicAnd => RmwOp::And,
        Opcode::AtomicOr => RmwOp::Or,
        Opcode::AtomicXor => RmwOp::Xor,
        Opcode::AtomicFAddEXT => RmwOp::FAdd,
        Opcode::AtomicFMinEXT => RmwOp::FMin,
        Opcode::AtomicFMaxEXT => RmwOp::FMax,
        _ => RmwOp::Xchg,
    };
    let value = operands.get(3).copied().unwrap_or_else(|| call.b.constant(ty, 1));
    call.b.inst(Op::AtomicRmw(op, access), ty, &[pointer, value])
}
