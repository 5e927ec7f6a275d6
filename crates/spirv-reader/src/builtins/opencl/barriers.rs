//! Barriers, fences and clocks, and the translation of scopes and memory semantics, which a program
//! may compute at run time.

use spirv_llc_ir::{BinaryOp, IntPredicate, Type, Value};
use spirv_llc_mc_desc::{MemorySemantics as Semantics, Opcode, Scope};

use crate::body::Decoder;
use crate::builtins::mangle::CType;
use crate::builtins::{Arg, Sign};
use crate::{Builtins, Result};

/// The `memory_scope` for each of SPIR-V's scopes, in hexadecimal digits from the lowest.
const MEMORY_SCOPES: u32 = 0x2_04123;

/// The `memory_order` for each bit of semantics, weakest first. With none it is 0, relaxed.
const MEMORY_ORDERS: [(Semantics, u32); 4] = [
    (Semantics::Acquire, 2),
    (Semantics::Release, 3),
    (Semantics::AcquireRelease, 4),
    (Semantics::SequentiallyConsistent, 5),
];

/// `cl_mem_fence_flags`, each with how much higher its bits of semantics are: local and global, then
/// image.
const FENCE_FLAGS: [(u32, u32); 2] = [(0b011, 8), (0b100, 9)];

impl Decoder<'_> {
    fn word_of(&self, id: u32) -> Option<u32> {
        self.cx.bits(id).map(|bits| bits as u32)
    }

    fn int_value(&mut self, id: u32) -> Result<Value> {
        let value = self.value(id)?;
        self.inst.ensure(self.ty(value).is_int())?;
        Ok(self.b().zext_or_trunc(value, Type::I32))
    }

    /// The start of the names of a group's functions.
    pub(super) fn group_name(&self, scope: u32) -> Option<&'static str> {
        match Scope(self.word_of(scope)?) {
            Scope::Workgroup => Some("work_group"),
            Scope::Subgroup => Some("sub_group"),
            _ => None,
        }
    }

    pub(super) fn memory_scope(&mut self, id: u32) -> Result<Arg> {
        let value = match self.word_of(id) {
            Some(scope) => self.b().i32(MEMORY_SCOPES >> (4 * scope.min(5)) & 0xF),
            None => {
                let scope = self.int_value(id)?;
                let mut b = self.b();
                let table = b.i32(MEMORY_SCOPES);
                let shift = b.binary_with(BinaryOp::Shl, scope, 2);
                let digits = b.lshr(table, shift);
                b.binary_with(BinaryOp::And, digits, 0xF)
            }
        };
        Ok(Arg { value, c_type: CType::named("memory_scope") })
    }

    pub(super) fn memory_order(&mut self, id: u32) -> Result<Arg> {
        let value = match self.word_of(id).map(Semantics) {
            Some(semantics) => {
                let strongest = MEMORY_ORDERS.iter().rfind(|row| semantics.contains(row.0));
                self.b().i32(strongest.map_or(0, |row| row.1))
            }
            None => {
                let semantics = self.int_value(id)?;
                let mut b = self.b();
                MEMORY_ORDERS.iter().fold(b.i32(0), |weaker, &(bit, order)| {
                    let bit = b.binary_with(BinaryOp::And, semantics, bit.0.into());
                    let is_set = b.icmp_with(IntPredicate::Ne, bit, 0);
                    let order = b.i32(order);
                    b.select(is_set, order, weaker)
                })
            }
        };
        Ok(Arg { value, c_type: CType::named("memory_order") })
    }

    fn fence_flags(&mut self, id: u32) -> Result<Arg> {
        let value = match self.word_of(id) {
            Some(semantics) => self
                .b()
                .i32(FENCE_FLAGS.iter().map(|(mask, shift)| semantics >> shift & mask).sum()),
            None => {
                let semantics = self.int_value(id)?;
                let mut b = self.b();
                let [low, high] = FENCE_FLAGS.map(|(mask, shift)| {
                    let moved = b.binary_with(BinaryOp::LShr, semantics, shift.into());
                    b.binary_with(BinaryOp::And, moved, mask.into())
                });
                b.or(low, high)
            }
        };
        Ok(self.number_arg(value, Sign::Unsigned))
    }

    pub(super) fn barrier(&mut self) -> Result<Option<Value>> {
        let inst = self.inst;
        let has_scopes = self.cx.options.builtins == Builtins::OpenCl20;
        let (name, scope, semantics) = match (inst.opcode, inst.args) {
            (Opcode::MemoryBarrier, &[scope, semantics]) if has_scopes => {
                let flags = self.fence_flags(semantics)?;
                let args = [flags, self.memory_order(semantics)?, self.memory_scope(scope)?];
                return self.call("atomic_work_item_fence", &args, Type::VOID).map(Some);
            }
            (Opcode::MemoryBarrier, &[scope, semantics]) => ("mem_fence", scope, semantics),
            (Opcode::ControlBarrier, &[group, scope, semantics]) => {
                let name = match self.group_name(group) {
                    Some("sub_group") => "sub_group_barrier",
                    _ if has_scopes => "work_group_barrier",
                    _ => "barrier",
                };
                (name, scope, semantics)
            }
            (Opcode::ControlBarrierArriveINTEL, &[_, scope, semantics]) => {
                ("intel_work_group_barrier_arrive", scope, semantics)
            }
            (Opcode::ControlBarrierWaitINTEL, &[_, scope, semantics]) => {
                ("intel_work_group_barrier_wait", scope, semantics)
            }
            _ => return Ok(None),
        };
        let mut args = vec![self.fence_flags(semantics)?];
        if has_scopes {
            args.push(self.memory_scope(scope)?);
        }
        self.call(name, &args, Type::VOID).map(Some)
    }

    pub(super) fn clock(&mut self) -> Result<Option<Value>> {
        let [scope] = self.inst.take()?;
        let group = self.group_name(scope).unwrap_or("device");
        let halves = if self.result.is_vector() { "hilo_" } else { "" };
        self.call(&format!("clock_read_{halves}{group}"), &[], self.result).map(Some)
    }
}
