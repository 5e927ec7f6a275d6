//! `llvm.memcpy`, `llvm.memmove` and `llvm.memset`.

use spirv_llc_ir::{
    Access, Align, BinaryOp, CastOp, Edit, Flags, FlowBuilder, IntPredicate, Op, Type, Value,
};
use spirv_llc_mc_desc::StorageClass;

use super::expander::Expander;
use crate::support::error::{Fault, Result};
use crate::target::spaces;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

/// The longest fill that is copied from a constant. Devices may have as little as 64 kB for all
/// constants.
const MAX_CONSTANT_FILL: u64 = 1024;
/// The longest move that goes through private memory.
const MAX_BUFFERED_MOVE: u64 = 128;

impl Expander<'_, '_> {
    pub(super) fn memory_intrinsic(&mut self, inst: Value) -> Result<Edit> {
        let [to, from, length] = self.args(inst);
        let known_length = self.body.dfg.as_unsigned(length);
        if known_length == Some(0) || self.body.dfg[length].op == Op::Undef {
            return Ok(Edit::Remove);
        }
        if !self.cx.target.has_physical_addressing() {
            return Err(Fault::unsupported("a shader cannot copy or fill this memory by bytes"));
        }
        let address_type = self.address_type(to);
        let is_native = matches!(self.ty(length), Type::I32 | Type::I64);
        let length = if is_native { length } else { self.zext_or_trunc(length, address_type) };
        match self.body.dfg[inst].op {
            Op::MemSet(align) => self.fill(to, align, from, length)?,
            Op::MemMove(to_align, from_align) if self.may_overlap(to, from) => match known_length {
                Some(bytes @ ..=MAX_BUFFERED_MOVE) => {
                    let buffer_type = self.types.array(Type::I8, bytes);
                    let align = to_align.min(from_align);
                    let buffer = self.temporary(buffer_type, align);
                    self.copy([buffer, from, length], align, from_align);
                    self.copy([to, buffer, length], to_align, align);
                }
                _ => self.move_bytes(to, from, length)?,
            },
            Op::MemMove(to_align, from_align) => {
                self.copy([to, from, length], to_align, from_align)
            }
            _ => {
                self.body.dfg.operands_mut(inst)[2] = length;
                return Ok(Edit::Keep);
            }
        }
        Ok(Edit::Remove)
    }

    fn access(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let flags = self.flags & Flags::VOLATILE;
        self.flagged(op, ty, flags, operands)
    }

    fn copy(&mut self, operands: [Value; 3], to_align: Align, from_align: Align) {
        self.access(Op::MemCopy(to_align, from_align), Type::VOID, &operands);
    }

    fn byte_at(&mut self, pointer: Value, index: Value) -> Value {
        // An index is signed and a length is not.
        let address_type = self.address_type(pointer);
        let index = self.zext_or_trunc(index, address_type);
        let ty = self.ty(pointer);
        self.flagged(Op::Gep(Type::I8), ty, Flags::INBOUNDS, &[pointer, index])
    }

    fn store_byte(&mut self, byte: Value, pointer: Value, index: Value) {
        let address = self.byte_at(pointer, index);
        self.access(Op::Store(Access::plain(Align::ONE)), Type::VOID, &[byte, address]);
    }

    fn fill(&mut self, to: Value, align: Align, byte: Value, length: Value) -> Result<()> {
        if let (Op::Int(byte), Op::Int(bytes @ ..=MAX_CONSTANT_FILL)) =
            (self.body.dfg[byte].op, self.body.dfg[length].op)
        {
            let ty = self.types.array(Type::I8, bytes);
            let dfg = &mut self.body.dfg;
            let repeated = std::iter::repeat_n(byte as u8, bytes as usize);
            let op = if byte == 0 { Op::Null } else { Op::Data(dfg.byte_list(repeated)) };
            let initializer = dfg.leaf(op, ty);
            let variable = SpirvOp::ConstantVariable(align);
            let from = self.spirv_op(
                variable,
                Type::pointer(spaces::UNIFORM_CONSTANT),
                Flags::empty(),
                &[initializer],
            );
            self.copy([to, from, length], align, align);
            return Ok(());
        }
        let overloads = [self.ty(to), self.ty(length)];
        let is_volatile = self.flags.contains(Flags::VOLATILE);
        let args = [to, byte, length, self.constant(Type::I1, is_volatile.into())];
        self.call_helper("memset", &overloads, Type::VOID, args, |e, [to, byte, length, _]| {
            e.for_each_index(length, |e, index| e.store_byte(byte, to, index));
            None
        })?;
        Ok(())
    }

    pub(super) fn may_overlap(&self, to: Value, from: Value) -> bool {
        let memory = |pointer| match self.storage_class(pointer) {
            Some(StorageClass::DeviceOnlyINTEL | StorageClass::HostOnlyINTEL) => {
                Some(StorageClass::CrossWorkgroup)
            }
            class => class,
        };
        match [memory(to), memory(from)] {
            [_, Some(StorageClass::UniformConstant | StorageClass::Input)] => false,
            classes => classes[0] == classes[1] || classes.contains(&Some(StorageClass::Generic)),
        }
    }

    /// Compares two pointers that may overlap.
    pub(super) fn is_below(&mut self, to: Value, from: Value) -> Value {
        // Addresses compare only within one space.
        let common = self.ty(if self.storage_class(from) == Some(StorageClass::Generic) {
            from
        } else {
            to
        });
        let [to, from] =
            [to, from].map(|pointer| self.cast(CastOp::AddrSpaceCast, pointer, common));
        self.icmp(IntPredicate::Ult, to, from)
    }

    fn move_bytes(&mut self, to: Value, from: Value, length: Value) -> Result<()> {
        let overloads = [to, from, length].map(|arg| self.ty(arg));
        self.call_helper(
            "memmove",
            &overloads,
            Type::VOID,
            [to, from, length],
            |e, [to, from, length]| {
                let goes_forward = e.is_below(to, from);
                let last = e.binary_with(BinaryOp::Sub, length, 1);
                e.for_each_index(length, |e, step| {
                    let mirrored = e.sub(last, step);
                    let index = e.select(goes_forward, step, mirrored);
                    let address = e.byte_at(from, index);
                    let byte = e.access(Op::Load(Access::plain(Align::ONE)), Type::I8, &[address]);
                    e.store_byte(byte, to, index);
                });
                None
            },
        )?;
        Ok(())
    }
}
