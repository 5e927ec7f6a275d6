//! The builder that expansions share, with the shapes of code that several of them need.

use std::fmt::Write;
use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;
use spirv_llc_ir::{
    BinaryOp, Builder, EntityRef, Flags, FloatKind, FlowBuilder, Op, Type, TypeKind, Value,
};
use spirv_llc_mc_desc::{ExtInst, Opcode, StorageClass};

use crate::lower::context::HelperContext;
use crate::lower::helpers::{INTRINSIC_PREFIX, OWN_PREFIX};
use crate::support::error::Result;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

/// A builder just before the instruction that is being expanded.
pub(super) struct Expander<'e, 'b> {
    pub(super) cx: HelperContext<'e>,
    /// The flags of that instruction.
    pub(super) flags: Flags,
    /// Whether logical addressing is still to come, so that atomics must stay LLVM's.
    pub(super) precedes_addressing: bool,
    builder: &'e mut Builder<'b>,
}

impl<'b> Deref for Expander<'_, 'b> {
    type Target = Builder<'b>;

    fn deref(&self) -> &Builder<'b> {
        self.builder
    }
}

impl<'b> DerefMut for Expander<'_, 'b> {
    fn deref_mut(&mut self) -> &mut Builder<'b> {
        self.builder
    }
}

impl<'b> FlowBuilder<'b> for Expander<'_, 'b> {
    fn builder(&mut self) -> &mut Builder<'b> {
        self.builder
    }
}

/// Whether the lanes of `ty` are integers or floats that every instruction of the target takes.
pub(super) fn has_native_lanes(ty: Type) -> bool {
    matches!(ty.int_bits(), Some(8 | 16 | 32 | 64))
        || matches!(ty.float_kind(), Some(FloatKind::Half | FloatKind::Float | FloatKind::Double))
}

/// The width of each lane of an integer or float type.
pub(super) fn lane_bits(ty: Type) -> u32 {
    ty.scalar_bits().expect("the verifier checked the intrinsic's types")
}

/// `ty` with integer lanes of this width.
pub(super) fn with_bits(ty: Type, bits: u32) -> Type {
    ty.with_scalar(Type::int(bits))
}

impl<'e, 'b> Expander<'e, 'b> {
    pub(super) fn new(cx: HelperContext<'e>, builder: &'e mut Builder<'b>, flags: Flags) -> Self {
        Self { cx, flags, precedes_addressing: false, builder }
    }

    /// Whether memory can be accessed as any type, at any offset.
    pub(super) fn has_untyped_memory(&self) -> bool {
        self.precedes_addressing || self.cx.target.has_physical_addressing()
    }

    pub(super) fn is_opencl(&self) -> bool {
        self.cx.target.is_opencl()
    }

    /// The storage class that a pointer points into.
    pub(super) fn storage_class(&self, pointer: Value) -> Option<StorageClass> {
        self.cx.target.storage_class(self.ty(pointer).address_space()?.number())
    }

    /// The integer type as wide as a pointer.
    pub(super) fn address_type(&self, pointer: Value) -> Type {
        self.types.pointer_int(self.ty(pointer).address_space().unwrap_or_default())
    }

    /// An operand that the verifier found to be a constant integer.
    pub(super) fn immediate(&self, value: Value) -> u64 {
        self.body.dfg.as_unsigned(value).unwrap_or(0)
    }

    /// The text of a `metadata !"…"` operand.
    pub(super) fn metadata_string(&self, value: Value) -> Option<&'e str> {
        if let Op::Metadata(md) = self.body.dfg[value].op {
            self.cx.module.metadata.string(md)
        } else {
            None
        }
    }

    /// Gives `old`'s metadata to its replacement, if that is one of the target's instructions made
    /// since `first_new`.
    pub(super) fn inherit_attachments(&mut self, old: Value, new: Value, first_new: usize) {
        if new.index() >= first_new && matches!(self.body.dfg[new].op, Op::Target(_)) {
            self.body.copy_attachments(old, new);
        }
    }

    /// An extended instruction that treats each lane alone, with the type of its first operand.
    pub(super) fn lanewise(&mut self, inst: ExtInst, operands: &[Value]) -> Value {
        let ty = self.ty(operands[0]);
        let flags = self.flags & Flags::FAST | Flags::LANEWISE;
        self.spirv_op(SpirvOp::Extended(inst), ty, flags, operands)
    }

    /// A core instruction that treats each lane alone, with the type of its first operand.
    pub(super) fn lanewise_core(&mut self, opcode: Opcode, operands: &[Value]) -> Value {
        let ty = self.ty(operands[0]);
        self.spirv_op(SpirvOp::Instruction(opcode), ty, Flags::LANEWISE, operands)
    }

    /// An operation on two values, with the fast-math flags of the instruction being expanded.
    pub(super) fn relaxed(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let ty = self.ty(left);
        let flags = self.flags & Flags::FAST;
        self.flagged(Op::Binary(op), ty, flags, &[left, right])
    }

    /// An integer extended or cut to `ty`.
    pub(super) fn resized(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        if signed { self.sext_or_trunc(value, ty) } else { self.zext_or_trunc(value, ty) }
    }

    /// A shift by a constant, which may be 0.
    pub(super) fn shifted(&mut self, op: BinaryOp, value: Value, count: u32) -> Value {
        if count == 0 { value } else { self.binary_with(op, value, count.into()) }
    }

    /// A shift by a count of any width.
    pub(super) fn shifted_by(&mut self, op: BinaryOp, value: Value, count: Value) -> Value {
        let ty = self.ty(value);
        let count = self.zext_or_trunc(count, ty);
        self.binary(op, value, count)
    }

    /// The lanes of a vector, or a scalar alone.
    pub(super) fn lanes(&mut self, value: Value) -> SmallVec<[Value; 16]> {
        (0..self.ty(value).lanes()).map(|lane| self.lane(value, lane)).collect()
    }

    /// One lane of a vector, as a constant if the vector is one. A scalar stands for every lane.
    pub(super) fn lane(&mut self, value: Value, lane: u32) -> Value {
        if !self.ty(value).is_vector() {
            return value;
        }
        let constant = self.builder.body.dfg.constant_member(self.cx.types, value, lane.into());
        constant.unwrap_or_else(|| self.extract_lane(value, lane))
    }

    /// Applies an expansion that takes only scalars to each lane of `args`, the first of which
    /// gives the shape.
    pub(super) fn per_lane<const N: usize>(
        &mut self,
        args: [Value; N],
        mut expand: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Value {
        let shape = self.ty(args[0]);
        let results = (0..shape.lanes()).map(|lane| {
            let scalars = args.map(|arg| self.lane(arg, lane));
            expand(self, scalars)
        });
        let results: SmallVec<[Value; 16]> = results.collect();
        if shape.is_vector() { self.vector(&results) } else { results[0] }
    }

    /// Calls a helper on each lane of `args`. They and the result have one type.
    pub(super) fn call_helper_per_lane<const N: usize>(
        &mut self,
        stem: &str,
        args: [Value; N],
        build: impl Fn(&mut Expander<'_, '_>, [Value; N]) -> Value,
    ) -> Result<Value> {
        let ty = self.ty(args[0]);
        let call = |lane| {
            let scalars = args.map(|arg| self.lane(arg, lane));
            self.call_helper(stem, &[ty.scalar()], ty.scalar(), scalars, |e, params| {
                Some(build(e, params))
            })
        };
        let results = (0..ty.lanes()).map(call).collect::<Result<SmallVec<[Value; 16]>>>()?;
        Ok(if ty.is_vector() { self.vector(&results) } else { results[0] })
    }

    /// Calls the helper `<prefix><stem>_<overloads>`, which `build` writes from its parameters on
    /// first use. The name, with `.volatile` for a volatile instruction, must determine the code.
    pub(super) fn call_helper<const N: usize>(
        &mut self,
        stem: &str,
        overloads: &[Type],
        result: Type,
        args: [Value; N],
        build: impl FnOnce(&mut Expander<'_, '_>, [Value; N]) -> Option<Value>,
    ) -> Result<Value> {
        let cx = self.cx;
        let flags = self.flags & Flags::VOLATILE;
        let is_core = |ty: Type| {
            let is_core_lane = ty.is_pointer() || matches!(ty.int_bits(), Some(8 | 16 | 32 | 64));
            is_core_lane && cx.rules().is_legal(ty)
        };
        let is_intrinsic = self.is_opencl()
            && matches!(stem, "bswap" | "bitreverse" | "memset")
            && overloads.iter().copied().all(is_core);
        let mut name =
            format!("{}{stem}", if is_intrinsic { INTRINSIC_PREFIX } else { OWN_PREFIX });
        overloads.iter().for_each(|&ty| push_overload(&mut name, ty));
        if !flags.is_empty() {
            name.push_str(".volatile");
        }
        let helper =
            cx.helpers.request(cx.types, &name, result, &args.map(|arg| self.ty(arg)), |b| {
                let params = std::array::from_fn(|at| b.body.params[at]);
                let result = build(&mut Expander::new(cx, b, flags), params);
                b.ret(result);
                Ok(())
            })?;
        Ok(self.call(helper, result, &args))
    }
}

/// Appends a scalar or vector type as LLVM spells it in an intrinsic's name.
fn push_overload(name: &mut String, ty: Type) {
    name.push('_');
    if ty.is_vector() {
        _ = write!(name, "v{}", ty.lanes());
    }
    _ = match ty.scalar().kind() {
        TypeKind::Pointer(space) => write!(name, "p{}", space.number()),
        TypeKind::Float(FloatKind::BFloat) => write!(name, "bf16"),
        TypeKind::Float(kind) => write!(name, "f{}", kind.bits()),
        _ => write!(name, "i{}", lane_bits(ty)),
    };
}
