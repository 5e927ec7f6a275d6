//! Builds an atomic that a builtin asks for: as SPIR-V's instruction where every OpenCL device has
//! that, and else as LLVM's, which `prepare` knows how to expand.

use smallvec::SmallVec;
use spirv_llc_ir::{Access, IntPredicate, Op, Ordering, RmwOp, SyncScope, Type, Value};
use spirv_llc_mc_desc::{MemorySemantics, Opcode, OperandKind, OperandSpec, Scope, StorageClass};

use super::call::{Call, Values};
use super::signatures;
use super::synchronization::Given;
use crate::lower::private_memory::Origin;
use crate::support::error::Result;
use crate::target::atomics::{Semantics, operation_of, strongest, sync_scope};
use crate::target::memory_rules::MemoryRules;
use crate::target::spirv_op::SpirvOp;

/// An atomic instruction, without its pointer and its values.
#[derive(Clone, Copy)]
pub(super) struct Atomic {
    pub(super) opcode: Opcode,
    pub(super) scope: Given<Scope>,
    pub(super) semantics: Given<Semantics>,
    /// The semantics of a compare-and-exchange that fails. No other instruction has them.
    pub(super) on_failure: Option<Given<Semantics>>,
}

/// Builds a `__spirv_Atomic*` builtin from the instruction's operands, which have been checked.
pub(super) fn build_from_operands(
    call: &mut Call<'_, '_>,
    opcode: Opcode,
    result: Type,
    operands: &[Value],
) -> Result<Value> {
    let &[pointer, scope, semantics, ref rest @ ..] = operands else {
        return Err(call.misfit());
    };
    let (on_failure, values) = match (opcode, rest) {
        (Opcode::AtomicCompareExchange, &[on_failure, ref values @ ..]) => {
            (Some(on_failure), values)
        }
        _ => (None, rest),
    };
    let word = |operand: Value| call.constant(operand).map(|word| word as u32);
    let decode = |operand: Value| {
        let known = word(operand).map(MemorySemantics).and_then(Semantics::decode);
        known.map_or(Given::Opaque(operand), Given::Known)
    };
    let atomic = Atomic {
        opcode,
        scope: word(scope).map(Scope).map_or(Given::Opaque(scope), Given::Known),
        semantics: decode(semantics),
        on_failure: on_failure.map(decode),
    };
    atomic.build_checked(call, result, pointer, values)
}

impl Atomic {
    /// Checks the arguments' types and builds the instruction. `args` are the pointer, then the
    /// values in the instruction's order.
    pub(super) fn build(
        self,
        call: &mut Call<'_, '_>,
        result: Type,
        args: &[Value],
    ) -> Result<Value> {
        let signature = call.fit(signatures::of_opcode(self.opcode))?;
        let is_argument = |spec: &OperandSpec| {
            !matches!(spec.kind, OperandKind::IdScope | OperandKind::IdMemorySemantics)
        };
        let grammar: SmallVec<[OperandSpec; 8]> =
            self.opcode.operands().iter().copied().filter(is_argument).collect();
        let (ty, operands) = call.operands(signature, &grammar, result, args)?;

        // A shader may not compute its scopes and semantics.
        if let Given::Opaque(word) = self.scope {
            call.synchronization(word)?;
        }
        for semantics in [self.semantics].into_iter().chain(self.on_failure) {
            if let Given::Opaque(word) = semantics {
                call.synchronization(word)?;
            }
        }

        let value = self.build_checked(call, ty, operands[0], &operands[1..])?;
        if result == Type::VOID { Ok(value) } else { call.convert_result(value, result) }
    }

    fn build_checked(
        mut self,
        call: &mut Call<'_, '_>,
        result: Type,
        pointer: Value,
        values: &[Value],
    ) -> Result<Value> {
        self.fit_orders_to_access(call);
        let held = match self.opcode {
            Opcode::AtomicStore => call.ty(values[0]),
            Opcode::AtomicFlagTestAndSet | Opcode::AtomicFlagClear => Type::I32,
            _ => result,
        };
        let is_everywhere = call.cx.target.has_physical_addressing()
            && matches!(held, Type::I32 | Type::I64)
            && takes_instruction(call, pointer);
        if !is_everywhere {
            return self.build_llvm(call, held, pointer, values);
        }

        let scope = defined_scope(call, self.scope);
        let mut operands = Values::from_slice(&[pointer, scope, self.semantics.operand(call)]);
        operands.extend(self.on_failure.map(|semantics| semantics.operand(call)));
        operands.extend_from_slice(values);
        Ok(call.emit(SpirvOp::Instruction(self.opcode), result, &operands))
    }

    /// SPIR-V lets no load release and no store acquire. An exchange that fails is a load, and may
    /// not be stronger than one that succeeds.
    fn fit_orders_to_access(&mut self, call: &Call<'_, '_>) {
        match (self.opcode, self.on_failure) {
            (Opcode::AtomicLoad, _) => self.semantics = for_load(self.semantics),
            (Opcode::AtomicStore | Opcode::AtomicFlagClear, _) => {
                self.semantics = for_store(self.semantics)
            }
            (_, Some(on_failure)) => {
                let on_failure = for_load(on_failure);
                self.on_failure = Some(on_failure);
                self.semantics = at_least(call, self.semantics, on_failure);
            }
            (_, None) => {}
        }
    }

    /// LLVM's instruction, on memory that holds a `ty`.
    fn build_llvm(
        self,
        call: &mut Call<'_, '_>,
        ty: Type,
        pointer: Value,
        values: &[Value],
    ) -> Result<Value> {
        if !call.cx.types.can_be_atomic(ty) {
            return Err(call.misfit());
        }
        // The strongest order and the widest scope stand in for those known only at run time.
        let ordering = |semantics: Given<Semantics>| match semantics {
            Given::Known(known) => known.ordering,
            Given::Opaque(_) => Ordering::SeqCst,
        };
        let scope = match self.scope {
            Given::Known(scope) => sync_scope(scope),
            Given::Opaque(_) => SyncScope::System,
        };
        let access = Access {
            align: call.cx.types.align(ty),
            ordering: Some(ordering(self.semantics)),
            scope,
        };

        let b = &mut *call.b;
        Ok(match (self.opcode, self.on_failure, values) {
            (Opcode::AtomicLoad, ..) => b.inst(Op::Load(access), ty, &[pointer]),
            (Opcode::AtomicStore, _, &[value]) => {
                b.inst(Op::Store(access), Type::VOID, &[value, pointer])
            }
            (Opcode::AtomicFlagClear, ..) => {
                let clear = b.zero(ty);
                b.inst(Op::Store(access), Type::VOID, &[clear, pointer])
            }
            (Opcode::AtomicFlagTestAndSet, ..) => {
                let set = b.constant(ty, 1);
                let old = b.inst(Op::AtomicRmw(RmwOp::Xchg, access), ty, &[pointer, set]);
                b.icmp_with(IntPredicate::Ne, old, 0)
            }
            (_, Some(on_failure), &[new, expected]) => {
                let op = Op::CmpXchg(access, ordering(on_failure));
                let pair =
                    b.inst(op, b.types.structure(&[ty, Type::I1]), &[pointer, expected, new]);
                b.extract_member(pair, 0)
            }
            _ => {
                let Some(op) = operation_of(self.opcode) else { return Err(call.misfit()) };
                let value = values.first().copied().unwrap_or_else(|| b.constant(ty, 1));
                b.inst(Op::AtomicRmw(op, access), ty, &[pointer, value])
            }
        })
    }
}

fn for_load(semantics: Given<Semantics>) -> Given<Semantics> {
    keep_half(semantics, Ordering::Acquire)
}

fn for_store(semantics: Given<Semantics>) -> Given<Semantics> {
    keep_half(semantics, Ordering::Release)
}

/// Of acquiring and releasing, drops the one that is not `half`.
fn keep_half(semantics: Given<Semantics>, half: Ordering) -> Given<Semantics> {
    let Given::Known(known) = semantics else { return semantics };
    Given::Known(match known.ordering {
        Ordering::AcqRel => Semantics { ordering: half, ..known },
        Ordering::Acquire | Ordering::Release if known.ordering != half => Semantics::RELAXED,
        _ => known,
    })
}

/// `success`, made as strong as `failure`.
fn at_least(
    call: &Call<'_, '_>,
    success: Given<Semantics>,
    failure: Given<Semantics>,
) -> Given<Semantics> {
    let failure = match failure {
        Given::Known(known) if known.ordering != Ordering::Monotonic => known,
        _ => return success,
    };
    match success {
        Given::Known(success) => Given::Known(Semantics {
            ordering: strongest(success.ordering, failure.ordering),
            memory: success.memory | failure.memory,
        }),
        // A constant that is not valid is left for the selector to refuse.
        Given::Opaque(word) if call.constant(word).is_some() => success,
        Given::Opaque(_) => Given::Known(Semantics { ordering: Ordering::SeqCst, ..failure }),
    }
}

/// SPIR-V has no atomic instruction on constant memory, and OpenCL leaves one on private memory
/// undefined. A call that names the instruction for a generic pointer gets it all the same, as it
/// does from the translator.
fn takes_instruction(call: &Call<'_, '_>, pointer: Value) -> bool {
    let class = call.storage_class(call.ty(pointer));
    !matches!(class, Some(StorageClass::Function | StorageClass::UniformConstant))
        && (call.name().starts_with("__spirv_")
            || Origin::of(&call.b.body.dfg, call.cx.target, pointer) == Origin::Shared)
}

/// The operand that stands for `scope` in a kernel's atomic instruction.
fn defined_scope(call: &mut Call<'_, '_>, scope: Given<Scope>) -> Value {
    let rules = call.cx.memory_rules();
    match scope {
        Given::Known(scope) => call.enumerant(rules.atomic_scope(scope)),
        Given::Opaque(_) if rules == MemoryRules::OpenCl1 => call.enumerant(Scope::Device),
        Given::Opaque(scope) => {
            let is_invocation =
                call.b.icmp_with(IntPredicate::Eq, scope, Scope::Invocation.0.into());
            let wider = call.enumerant(rules.atomic_scope(Scope::Invocation));
            call.b.select(is_invocation, wider, scope)
        }
    }
}
