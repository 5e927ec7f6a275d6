//! Appends instructions to a block, working out their types.

use num_bigint::BigUint;
use smallvec::SmallVec;

use crate::{
    Access, Align, BinaryOp, Block, Body, CastOp, Flags, FloatPredicate, Function, IntPredicate,
    Intrinsic, Location, Op, Type, Types, Value,
};

/// A cursor at the end of a block. It folds nothing, except casts that change nothing.
/// [`FlowBuilder`](crate::FlowBuilder) adds branches and loops.
pub struct Builder<'a> {
    /// The function being built.
    pub body: &'a mut Body,
    /// The module's types.
    pub types: &'a Types,
    /// Given to each new instruction.
    pub location: Option<Location>,
    block: Block,
}

macro_rules! binary_methods {
    ($($method:ident: $Op:ident,)*) => {
        $(
            #[doc = concat!("[`BinaryOp::", stringify!($Op), "`].")]
            pub fn $method(&mut self, left: Value, right: Value) -> Value {
                self.binary(BinaryOp::$Op, left, right)
            }
        )*
    };
}

impl<'a> Builder<'a> {
    /// A cursor at the end of `block`.
    pub fn new(body: &'a mut Body, types: &'a Types, block: Block) -> Self {
        Self { body, types, location: None, block }
    }

    /// The block that instructions go to.
    pub fn block(&self) -> Block {
        self.block
    }

    /// Makes an empty block. It joins the function's order when the builder first goes to it.
    pub fn new_block(&mut self) -> Block {
        self.body.blocks.push(Vec::new())
    }

    /// Continues in a block from [`new_block`](Self::new_block). Go to a block after its
    /// dominators, and only once.
    pub fn start_block(&mut self, block: Block) {
        self.body.order.push(block);
        self.block = block;
    }

    /// Ends the block with a jump to a new one, and continues there.
    pub fn fall_into(&mut self, block: Block) {
        self.jump(block);
        self.start_block(block);
    }

    /// After a terminator, continues in a new block that nothing reaches.
    pub fn start_dead_block(&mut self) {
        let dead = self.new_block();
        self.start_block(dead);
    }

    /// The type of a value.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.body.dfg.ty(value)
    }

    /// The first `N` operands of an instruction that has so many.
    #[inline]
    pub fn args<const N: usize>(&self, inst: Value) -> [Value; N] {
        self.body.dfg.args(inst)
    }

    /// A copy of an instruction's operands.
    pub fn operands(&self, inst: Value) -> SmallVec<[Value; 8]> {
        SmallVec::from_slice(self.body.dfg.operands(inst))
    }

    /// Appends an instruction that exists but stands in no block.
    #[inline]
    pub fn place(&mut self, inst: Value) {
        self.body.blocks[self.block].push(inst);
    }

    /// Appends any instruction. [`Flags::ATTACHED`] is dropped, since no metadata comes along.
    #[inline]
    pub fn flagged(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Value {
        let inst = self.body.dfg.push(op, ty, flags - Flags::ATTACHED, operands);
        if self.location.is_some() {
            self.body.locations[inst] = self.location;
        }
        self.place(inst);
        inst
    }

    /// Appends any instruction, without flags.
    #[inline]
    pub fn inst(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.flagged(op, ty, Flags::empty(), operands)
    }

    /// An integer or float constant with these bits, cut to its width. With a vector type, every
    /// lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.body.dfg.bits_constant(ty, bits)
    }

    /// An integer constant, sign-extended or cut to its width. With a vector type, every lane.
    pub fn signed(&mut self, ty: Type, number: i64) -> Value {
        self.body.dfg.signed_constant(ty, number)
    }

    /// A constant of any width. With a vector type, every lane.
    pub fn big(&mut self, ty: Type, bits: &BigUint) -> Value {
        self.body.dfg.big_constant(ty, bits)
    }

    /// An `i32` constant.
    pub fn i32(&mut self, number: u32) -> Value {
        self.constant(Type::I32, number.into())
    }

    /// All zeros, of any type.
    pub fn zero(&mut self, ty: Type) -> Value {
        self.body.dfg.zero(ty)
    }

    /// `undef`.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.body.dfg.undef(ty)
    }

    /// An operation on two values of one type.
    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.inst(Op::Binary(op), self.ty(left), &[left, right])
    }

    /// An operation on a value and a constant of its type.
    pub fn binary_with(&mut self, op: BinaryOp, left: Value, right: u64) -> Value {
        let right = self.constant(self.ty(left), right);
        self.binary(op, left, right)
    }

    binary_methods! {
        add: Add, sub: Sub, mul: Mul, and: And, or: Or, xor: Xor, shl: Shl, lshr: LShr,
        fadd: FAdd, fsub: FSub, fmul: FMul, fdiv: FDiv,
    }

    /// Every bit flipped.
    pub fn not(&mut self, value: Value) -> Value {
        let ones = self.signed(self.ty(value), -1);
        self.xor(value, ones)
    }

    /// Zero minus an integer.
    pub fn neg(&mut self, value: Value) -> Value {
        let zero = self.zero(self.ty(value));
        self.sub(zero, value)
    }

    /// The remainder of a signed division, with the divisor's sign.
    pub fn modulo(&mut self, dividend: Value, divisor: Value) -> Value {
        let remainder = self.binary(BinaryOp::SRem, dividend, divisor);
        let signs = self.xor(remainder, divisor);
        let signs_differ = self.icmp_with(IntPredicate::Slt, signs, 0);
        let is_inexact = self.icmp_with(IntPredicate::Ne, remainder, 0);
        let is_off = self.and(signs_differ, is_inexact);
        let moved = self.add(remainder, divisor);
        self.select(is_off, moved, remainder)
    }

    /// `icmp`.
    pub fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.inst(Op::ICmp(predicate), self.ty(left).with_scalar(Type::I1), &[left, right])
    }

    /// `icmp` of an integer with a constant.
    pub fn icmp_with(&mut self, predicate: IntPredicate, left: Value, right: u64) -> Value {
        let right = self.constant(self.ty(left), right);
        self.icmp(predicate, left, right)
    }

    /// `fcmp`.
    pub fn fcmp(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        self.inst(Op::FCmp(predicate), self.ty(left).with_scalar(Type::I1), &[left, right])
    }

    /// `select`.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.inst(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    /// A conversion, or `value` itself if it has the type.
    pub fn cast(&mut self, op: CastOp, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.inst(Op::Cast(op), ty, &[value]) }
    }

    /// `bitcast`, or `value` itself if it has the type.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        self.cast(CastOp::Bitcast, value, ty)
    }

    fn resize(&mut self, widen: CastOp, narrow: CastOp, value: Value, ty: Type) -> Value {
        self.cast(
            if self.ty(value).scalar_bits() < ty.scalar_bits() { widen } else { narrow },
            value,
            ty,
        )
    }

    /// `zext`, `trunc` or nothing, as the widths need.
    pub fn zext_or_trunc(&mut self, value: Value, ty: Type) -> Value {
        self.resize(CastOp::ZExt, CastOp::Trunc, value, ty)
    }

    /// `sext`, `trunc` or nothing, as the widths need.
    pub fn sext_or_trunc(&mut self, value: Value, ty: Type) -> Value {
        self.resize(CastOp::SExt, CastOp::Trunc, value, ty)
    }

    /// `fpext`, `fptrunc` or nothing, as the widths need.
    pub fn fpext_or_trunc(&mut self, value: Value, ty: Type) -> Value {
        self.resize(CastOp::FpExt, CastOp::FpTrunc, value, ty)
    }

    /// One lane of a vector.
    pub fn extract_lane(&mut self, vector: Value, lane: u32) -> Value {
        let lane = self.i32(lane);
        self.inst(Op::ExtractElement, self.ty(vector).scalar(), &[vector, lane])
    }

    /// The lanes of a vector combined from first to last, or a scalar itself.
    pub fn fold_lanes(&mut self, op: BinaryOp, value: Value) -> Value {
        let ty = self.ty(value);
        let first = if ty.is_vector() { self.extract_lane(value, 0) } else { value };
        (1..ty.lanes()).fold(first, |so_far, lane| {
            let lane = self.extract_lane(value, lane);
            self.binary(op, so_far, lane)
        })
    }

    /// A vector with one lane changed.
    pub fn insert_lane(&mut self, vector: Value, element: Value, lane: u32) -> Value {
        let lane = self.i32(lane);
        self.inst(Op::InsertElement, self.ty(vector), &[vector, element, lane])
    }

    /// `shufflevector`.
    pub fn shuffle(
        &mut self,
        first: Value,
        second: Value,
        mask: impl IntoIterator<Item = u32>,
    ) -> Value {
        let mask = self.body.dfg.index_list(mask);
        let ty = self.ty(first).scalar().vector(self.body.dfg[mask].len() as u32);
        self.inst(Op::Shuffle(mask), ty, &[first, second])
    }

    /// A vector of these lanes, of which there is at least one.
    pub fn vector(&mut self, lanes: &[Value]) -> Value {
        let empty = self.undef(self.ty(lanes[0]).vector(lanes.len() as u32));
        (0..).zip(lanes).fold(empty, |vector, (at, &lane)| self.insert_lane(vector, lane, at))
    }

    /// A scalar in every lane of a vector as long as `shape`. It is `value` itself unless only
    /// `shape` is a vector.
    pub fn splat(&mut self, value: Value, shape: Type) -> Value {
        let node = self.body.dfg[value];
        if !shape.is_vector() || node.ty.is_vector() {
            return value;
        }
        let ty = shape.with_scalar(node.ty);
        if matches!(node.op, Op::Int(_) | Op::Float(_) | Op::Wide(_) | Op::Null | Op::Undef) {
            return self.body.dfg.leaf(node.op, ty);
        }
        let empty = self.undef(ty);
        let first = self.insert_lane(empty, value, 0);
        self.shuffle(first, empty, std::iter::repeat_n(0, ty.lanes() as usize))
    }

    /// One member of an aggregate that has it.
    pub fn extract_member(&mut self, aggregate: Value, index: u32) -> Value {
        let ty = self
            .types
            .member(self.ty(aggregate), index.into())
            .expect("the caller knows the aggregate's type");
        let path = self.body.dfg.index_list([index]);
        self.inst(Op::ExtractValue(path), ty, &[aggregate])
    }

    /// An aggregate with one member changed.
    pub fn insert_member(&mut self, aggregate: Value, member: Value, index: u32) -> Value {
        let path = self.body.dfg.index_list([index]);
        self.inst(Op::InsertValue(path), self.ty(aggregate), &[aggregate, member])
    }

    /// An array or struct of these members.
    pub fn aggregate(&mut self, ty: Type, members: &[Value]) -> Value {
        let empty = self.undef(ty);
        (0..)
            .zip(members)
            .fold(empty, |aggregate, (at, &member)| self.insert_member(aggregate, member, at))
    }

    /// A phi. Entries that are not known yet can follow through
    /// [`Dfg::set_incoming`](crate::Dfg::set_incoming).
    pub fn phi(&mut self, ty: Type, incoming: &[(Value, Block)]) -> Value {
        let phi = self.inst(Op::Forward, ty, &[]);
        self.body.dfg.set_incoming(phi, incoming);
        phi
    }

    /// Memory for one `ty`, in the data layout's space for it. A backend may hoist it to the entry
    /// block.
    pub fn alloca(&mut self, ty: Type) -> Value {
        self.inst(
            Op::Alloca(ty, self.types.align(ty)),
            Type::pointer(self.types.data_layout.alloca_space),
            &[],
        )
    }

    /// A plain load.
    pub fn load(&mut self, ty: Type, pointer: Value, align: Align) -> Value {
        self.inst(Op::Load(Access::plain(align)), ty, &[pointer])
    }

    /// A plain store.
    pub fn store(&mut self, value: Value, pointer: Value, align: Align) -> Value {
        self.inst(Op::Store(Access::plain(align)), Type::VOID, &[value, pointer])
    }

    /// `getelementptr` with scalar operands.
    pub fn gep(&mut self, source: Type, pointer: Value, indices: &[Value]) -> Value {
        let operands: SmallVec<[Value; 8]> = [pointer].iter().chain(indices).copied().collect();
        self.inst(Op::Gep(source), self.ty(pointer), &operands)
    }

    /// A pointer `offset` bytes further on.
    pub fn byte_offset(&mut self, pointer: Value, offset: u64) -> Value {
        if offset == 0 {
            return pointer;
        }
        let index = self.types.pointer_int(self.ty(pointer).address_space().unwrap_or_default());
        let offset = self.constant(index, offset);
        self.gep(Type::I8, pointer, &[offset])
    }

    /// An intrinsic whose result has the type of its first argument.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        self.inst(Op::Intrinsic(intrinsic), self.ty(args[0]), args)
    }

    /// A direct call.
    pub fn call(&mut self, callee: Function, result: Type, args: &[Value]) -> Value {
        self.inst(Op::Call(callee), result, args)
    }

    /// `br label`.
    pub fn jump(&mut self, target: Block) {
        self.inst(Op::Jump(target), Type::VOID, &[]);
    }

    /// `br i1`.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.inst(Op::Branch([if_true, if_false]), Type::VOID, &[condition]);
    }

    /// `ret`.
    pub fn ret(&mut self, result: Option<Value>) {
        self.inst(Op::Return, Type::VOID, result.as_slice());
    }
}
