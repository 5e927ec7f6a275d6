//! The part of `prepare` that a kernel on Vulkan needs while its pointers still have offsets. It
//! leaves only plain loads and stores, and the atomics that SPIR-V has for integers.
//!
//! ```text
//! atomicrmw fadd ptr %p, float %x          a loop of `cmpxchg` on `i32`
//! store atomic half %x, ptr %p             store atomic i16
//! call @llvm.masked.load(ptr %p, %mask)    a load of each lane that is on
//! ```

use spirv_llc_ir::{Access, Body, Dfg, Edit, Op, Ordering, Type, Value};
use spirv_llc_mc_desc::Opcode;

use super::expander::Expander;
use super::fp_builtins::FpBuiltin;
use crate::lower::context::HelperContext;
use crate::support::error::Result;
use crate::target::atomics::{opcode_of, operation_of};

/// Tells whether there was anything to do.
pub(crate) fn simplify_accesses(cx: HelperContext<'_>, body: &mut Body) -> Result<bool> {
    let is_wanted = |dfg: &Dfg, inst: Value| {
        let is_odd = |value: Value| !matches!(dfg.ty(value), Type::I32 | Type::I64);
        let operands = dfg.operands(inst);
        let takes_pointer = || operands.iter().any(|&it| dfg.ty(it).address_space().is_some());
        match dfg[inst].op {
            Op::Load(access) => access.ordering.is_some() && is_odd(inst),
            Op::Store(access) => access.ordering.is_some() && is_odd(operands[0]),
            Op::AtomicRmw(op, _) => is_odd(inst) || opcode_of(op).is_none(),
            Op::CmpXchg(..) => is_odd(operands[1]),
            Op::Masked(..) => true,
            Op::Call(callee) => {
                // `llvm.fpbuiltin.sincos` is left to the stage of maths.
                let name = &cx.function(callee).name;
                name.starts_with("llvm.") && FpBuiltin::named(name).is_none() && takes_pointer()
            }
            Op::InlineAsm(_) => takes_pointer(),
            _ => false,
        }
    };
    let mut has_work = false;
    cx.rewrite(body, is_wanted, |b, inst| {
        has_work = true;
        let node = b.body.dfg[inst];
        let args = b.operands(inst);
        let mut e = Expander::new(cx, b, node.flags);
        e.precedes_addressing = true;
        Ok(match node.op {
            Op::Load(access) => Edit::Replace(e.atomic_load(access, node.ty, args[0])?),
            Op::Store(access) => e.atomic_store(access, args[0], args[1])?,
            Op::AtomicRmw(op, access) => Edit::Replace(e.atomic_rmw(op, access, args[0], args[1])?),
            Op::CmpXchg(access, failure) => {
                Edit::Replace(e.cmpxchg(access, failure, node.ty, &args)?)
            }
            Op::Masked(op, align) => e.masked(op, align, &args),
            Op::Call(callee) => e.call_by_name(&cx.function(callee).name, node.ty, &args)?,
            Op::InlineAsm(asm) => e.inline_asm(asm, node.ty, &args)?,
            _ => Edit::Keep,
        })
    })?;
    Ok(has_work)
}

impl Expander<'_, '_> {
    /// LLVM's instruction for one of SPIR-V's that is no compare-and-swap.
    pub(super) fn plain_atomic(
        &mut self,
        opcode: Opcode,
        access: Access,
        ty: Type,
        pointer: Value,
        value: Option<Value>,
    ) -> Value {
        let access = self.aligned_and_ordered(access, ty);
        match (value, operation_of(opcode)) {
            (None, _) => self.inst(Op::Load(access), ty, &[pointer]),
            (Some(value), None) => self.inst(Op::Store(access), Type::VOID, &[value, pointer]),
            (Some(value), Some(op)) => self.inst(Op::AtomicRmw(op, access), ty, &[pointer, value]),
        }
    }

    /// `cmpxchg` on a pointer, the expected value and the new one. Gives the old one.
    pub(super) fn plain_compare_and_swap(
        &mut self,
        access: Access,
        failure: Ordering,
        operands: [Value; 3],
    ) -> Value {
        let ty = self.ty(operands[1]);
        let op = Op::CmpXchg(self.aligned_and_ordered(access, ty), failure);
        let pair = self.types.structure(&[ty, Type::I1]);
        let outcome = self.inst(op, pair, &operands);
        self.extract_member(outcome, 0)
    }

    fn aligned_and_ordered(&self, access: Access, ty: Type) -> Access {
        let ordering = access.ordering.max(Some(Ordering::Monotonic));
        Access { align: access.align.max(self.types.align(ty)), ordering, ..access }
    }
}
