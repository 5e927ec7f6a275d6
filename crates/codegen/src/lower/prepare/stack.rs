//! Private memory: lifetimes, and arrays whose length is known only at run time.

use std::cell::Cell;

use spirv_llc_ir::{Align, BinaryOp, Body, CastOp, Dfg, Edit, Intrinsic, Op, Type, Value};
use spirv_llc_mc_desc::{Extension, Opcode, StorageClass};

use super::expander::{Expander, has_native_lanes};
use crate::lower::context::HelperContext;
use crate::lower::regularizer::carried_alloca;
use crate::support::error::{Fault, Result};
use crate::target::pointers::{Offsets, base_of};
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

/// The lifetime markers of one function. They let a driver overlap variables.
#[derive(Default)]
pub(super) struct Lifetimes {
    /// Whether a marker's variable was not found. An end without its start would be wrong, so then
    /// all must go.
    is_incomplete: Cell<bool>,
}

impl Lifetimes {
    pub(super) fn mark(&self, e: &mut Expander<'_, '_>, marker: Intrinsic, pointer: Value) -> Edit {
        if !e.cx.target.has_physical_addressing() {
            return Edit::Remove;
        }
        let variable = base_of(&e.body.dfg, pointer, Offsets::Zero);
        let is_variable = matches!(e.body.dfg[variable].op, Op::Alloca(..));
        if is_variable && e.storage_class(variable) == Some(StorageClass::Function) {
            let opcode = if marker == Intrinsic::LifetimeStart {
                Opcode::LifetimeStart
            } else {
                Opcode::LifetimeStop
            };
            let whole = e.literal(0u32);
            e.spirv(opcode, Type::VOID, &[variable, whole]);
        } else {
            self.is_incomplete.set(true);
        }
        Edit::Remove
    }

    pub(super) fn finish(self, cx: HelperContext<'_>, body: &mut Body) -> Result<()> {
        let is_marker = |dfg: &Dfg, inst| {
            matches!(
                SpirvOp::of(dfg, inst),
                Some(SpirvOp::Instruction(Opcode::LifetimeStart | Opcode::LifetimeStop))
            )
        };
        if self.is_incomplete.get() {
            cx.rewrite(body, is_marker, |_, _| Ok(Edit::Remove))
        } else {
            Ok(())
        }
    }
}

impl Expander<'_, '_> {
    /// A private variable.
    pub(super) fn temporary(&mut self, ty: Type, align: Align) -> Value {
        let variable = self.alloca(ty);
        self.body.dfg[variable].op = Op::Alloca(ty, align);
        variable
    }

    fn has_dynamic_stack(&self) -> bool {
        self.is_opencl() && self.cx.target.allows(Extension::SPV_INTEL_variable_length_array)
    }

    /// One of the extension's instructions that give a private pointer to `pointee`, as a `ty`.
    fn stack_pointer(
        &mut self,
        opcode: Opcode,
        pointee: Type,
        ty: Type,
        operands: &[Value],
    ) -> Value {
        let typed = self.types.typed_pointer(pointee, self.types.data_layout.alloca_space);
        let pointer = self.spirv(opcode, typed, operands);
        self.cast(CastOp::AddrSpaceCast, pointer, ty)
    }

    pub(super) fn variable_alloca(
        &mut self,
        element: Type,
        align: Align,
        ty: Type,
        count: Value,
    ) -> Result<Value> {
        if !self.has_dynamic_stack() {
            if SpirvOp::of(&self.body.dfg, count)
                == Some(SpirvOp::Instruction(Opcode::SpecConstant))
            {
                return Ok(self.inst(Op::Alloca(element, align), ty, &[count]));
            }
            let fault = match self.body.dfg[count].op {
                Op::Int(_) => carried_alloca(),
                _ => Fault::unsupported("an `alloca` has a length that is not a constant"),
            };
            let help = "allow it with --spirv-ext=+SPV_INTEL_variable_length_array";
            return Err(if self.is_opencl() { fault.help(help) } else { fault });
        }
        if element.is_scalar()
            && has_native_lanes(element)
            && self.types.size(element) == self.types.store_size(element)
            && has_native_lanes(self.ty(count))
            && align <= self.types.align(element)
        {
            return Ok(self.stack_pointer(Opcode::VariableLengthArrayINTEL, element, ty, &[count]));
        }
        // Any other element may be a type that the target lacks, so reserve its bytes in units that
        // give the alignment.
        let unit = match align.bytes() {
            bytes @ ..=8 => Type::int(8 * bytes as u32),
            bytes @ ..=128 => Type::I64.vector(bytes as u32 / 8),
            bytes => {
                return Err(Fault::limit(format!(
                    "an `alloca` of variable length cannot be aligned to {bytes} bytes"
                )));
            }
        };
        let size = self.types.size(element);
        let address_type = self.types.pointer_int(self.types.data_layout.alloca_space);
        let count = self.zext_or_trunc(count, address_type);
        let bytes = self.binary_with(BinaryOp::Mul, count, size);
        let rounded = self.binary_with(BinaryOp::Add, bytes, align.bytes() - 1);
        let units = self.shifted(BinaryOp::LShr, rounded, align.bytes().ilog2());
        Ok(self.stack_pointer(Opcode::VariableLengthArrayINTEL, unit, ty, &[units]))
    }

    /// Without the extension every variable has a fixed place, and there is nothing to save or
    /// restore.
    pub(super) fn save_stack(&mut self, ty: Type) -> Value {
        if self.has_dynamic_stack() {
            self.stack_pointer(Opcode::SaveMemoryINTEL, Type::I8, ty, &[])
        } else {
            self.zero(ty)
        }
    }

    pub(super) fn restore_stack(&mut self, saved: Value) {
        if self.has_dynamic_stack() {
            let saved = self.view(saved, Type::I8);
            self.spirv(Opcode::RestoreMemoryINTEL, Type::VOID, &[saved]);
        }
    }
}
