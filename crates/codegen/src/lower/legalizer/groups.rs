//! Sub-group instructions on the integers that a Vulkan device lacks, as instructions on `i32`.
//!
//! ```text
//! %y = GroupNonUniformShuffle i64 %x, %id    %y.low = GroupNonUniformShuffle i32 %x.low, %id
//!                                            %y.high = GroupNonUniformShuffle i32 %x.high, %id
//! ```

use spirv_llc_ir::{BinaryOp, Builder, CastOp, FlowBuilder, IntPredicate, Intrinsic, Type, Value};
use spirv_llc_mc_desc::{BuiltIn, GroupOperation, Opcode, Scope};

use super::parts::bit_width;
use super::{Legalizer, Values};
use crate::support::error::Result;
use crate::target::rules::Action;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

/// What an instruction does with the values of a sub-group.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Move,
    AllEqual,
    Bitwise,
    Sum,
    Product,
    Extreme(Intrinsic),
}

impl Kind {
    fn of(opcode: Opcode) -> Option<Self> {
        use Opcode as O;
        Some(match opcode {
            O::GroupNonUniformBroadcast
            | O::GroupNonUniformBroadcastFirst
            | O::GroupNonUniformShuffle
            | O::GroupNonUniformShuffleXor
            | O::GroupNonUniformShuffleUp
            | O::GroupNonUniformShuffleDown
            | O::GroupNonUniformRotateKHR
            | O::GroupNonUniformQuadBroadcast
            | O::GroupNonUniformQuadSwap => Self::Move,
            O::GroupNonUniformAllEqual => Self::AllEqual,
            O::GroupNonUniformBitwiseAnd
            | O::GroupNonUniformBitwiseOr
            | O::GroupNonUniformBitwiseXor => Self::Bitwise,
            O::GroupNonUniformIAdd => Self::Sum,
            O::GroupNonUniformIMul => Self::Product,
            O::GroupNonUniformUMin => Self::Extreme(Intrinsic::UMin),
            O::GroupNonUniformSMin => Self::Extreme(Intrinsic::SMin),
            O::GroupNonUniformUMax => Self::Extreme(Intrinsic::UMax),
            O::GroupNonUniformSMax => Self::Extreme(Intrinsic::SMax),
            _ => return None,
        })
    }

    /// Which operand is the value. It follows the scope, and the operation if there is one.
    fn value_index(self) -> usize {
        if matches!(self, Self::Move | Self::AllEqual) { 1 } else { 2 }
    }
}

/// An instruction, to be repeated on other values.
struct Group {
    inst: Value,
    kind: Kind,
    operands: Values,
}

impl Legalizer<'_, '_> {
    pub(super) fn emulate_group_instruction(
        &mut self,
        inst: Value,
        opcode: Opcode,
    ) -> Result<Option<Value>> {
        let Some(kind) = Kind::of(opcode) else { return Ok(None) };
        let mut operands = self.b.operands(inst);
        let Some(&value) = operands.get(kind.value_index()) else { return Ok(None) };

        // What follows the value is an invocation's number or a cluster's size.
        for operand in &mut operands[kind.value_index() + 1..] {
            *operand = self.resize(*operand, Type::I32, false);
        }
        let group = Group { inst, kind, operands };
        let ty = self.b.ty(value);
        Ok(match self.rules.action(ty) {
            Action::Legal => Some(self.repeat_on(&group, value)),
            Action::Widen(_) => Some(self.narrow_group(&group, value)),
            Action::SplitWords => self.wide_group(&group, value)?,
            Action::Scalarize | Action::SplitVector => {
                let on_lane = |lane| {
                    let lane = self.lane(value, lane);
                    self.repeat_on(&group, lane)
                };
                let lanes: Values = (0..ty.lanes()).map(on_lane).collect();
                Some(match kind {
                    Kind::AllEqual => self.all_of(&lanes),
                    _ => self.join_lanes(ty, &lanes),
                })
            }
            _ => None,
        })
    }

    fn repeat_on(&mut self, group: &Group, value: Value) -> Value {
        let mut operands = group.operands.clone();
        operands[group.kind.value_index()] = value;
        let ty = if group.kind == Kind::AllEqual { Type::I1 } else { self.b.ty(value) };
        self.repeat(group.inst, ty, &operands)
    }

    fn all_of(&mut self, conditions: &[Value]) -> Value {
        conditions[1..].iter().fold(conditions[0], |so_far, &next| self.b.and(so_far, next))
    }

    fn narrow_group(&mut self, group: &Group, value: Value) -> Value {
        let ty = self.b.ty(value);
        let held = self.held(value);
        if let Kind::Extreme(_) = group.kind {
            // In the high bits the sign is in place, and so is the start of an exclusive scan.
            let spare = u64::from(bit_width(self.b.ty(held)) - bit_width(ty));
            let raised = self.b.binary_with(BinaryOp::Shl, held, spare);
            let result = self.repeat_on(group, raised);
            let lowered = self.b.binary_with(BinaryOp::LShr, result, spare);
            return self.compose(ty, &[lowered]);
        }
        let result = self.repeat_on(group, held);
        if group.kind == Kind::AllEqual { result } else { self.wrap(ty, result) }
    }

    fn wide_group(&mut self, group: &Group, value: Value) -> Result<Option<Value>> {
        let ty = self.b.ty(value);
        Ok(match group.kind {
            Kind::Move | Kind::Bitwise | Kind::AllEqual => {
                let words = self.parts(value);
                let words: Values = words.iter().map(|&word| self.repeat_on(group, word)).collect();
                Some(match group.kind {
                    Kind::AllEqual => self.all_of(&words),
                    _ => self.wrap_words(ty, words),
                })
            }
            Kind::Sum if ty == Type::I64 => Some(self.wide_group_sum(group, value)),
            _ if ty == Type::I64 => self.combine_in_turn(group, value)?,
            _ => None,
        })
    }

    /// Adds three fields apart, each in a word with room for the carries of a whole sub-group.
    fn wide_group_sum(&mut self, group: &Group, value: Value) -> Value {
        const FIELD_BITS: u32 = 22;
        let mut total = self.b.zero(Type::I64);
        for start in (0..u64::from(u64::BITS)).step_by(FIELD_BITS as usize) {
            let lowered = self.b.binary_with(BinaryOp::LShr, value, start);
            let word = self.b.cast(CastOp::Trunc, lowered, Type::I32);
            let field = self.mask(word, FIELD_BITS);
            let sum = self.repeat_on(group, field);
            let sum = self.b.cast(CastOp::ZExt, sum, Type::I64);
            let raised = self.b.binary_with(BinaryOp::Shl, sum, start);
            total = self.b.add(total, raised);
        }
        total
    }

    /// A product or an extreme, by a helper that visits each active invocation.
    fn combine_in_turn(&mut self, group: &Group, value: Value) -> Result<Option<Value>> {
        use GroupOperation as G;
        let Some(SpirvOp::Literal(operation)) = SpirvOp::of(&self.b.body.dfg, group.operands[1])
        else {
            return Ok(None);
        };

        // An invocation takes the values of those from `first` up to, but not including, `end`.
        let own = self.b.builtin_variable(BuiltIn::SubgroupLocalInvocationId, Type::I32);
        let own = self.b.load(Type::I32, own, self.cx.types.align(Type::I32));
        let zero = self.b.i32(0);
        let (first, end) = match (GroupOperation(operation), group.operands.get(3)) {
            (G::Reduce, _) => (zero, self.b.i32(u32::MAX)),
            (G::InclusiveScan, _) => (zero, self.b.binary_with(BinaryOp::Add, own, 1)),
            (G::ExclusiveScan, _) => (zero, own),
            (G::ClusteredReduce, Some(&size)) => {
                let high_bits = self.b.neg(size);
                let first = self.b.and(own, high_bits);
                (first, self.b.add(first, size))
            }
            _ => return Ok(None),
        };
        let kind = group.kind;
        let stem = if let Kind::Extreme(extreme) = kind { extreme.name() } else { "mul" };
        let name = format!("sub_group_{stem}_i64");
        self.call_helper(&name, Type::I64, &[value, first, end], |b, params| {
            combine_range(b, kind, params[0], params[1]..params[2])
        })
        .map(Some)
    }
}

/// Combines the `value`s of the active invocations whose numbers are in `range`. Every invocation
/// makes the same trips, so all take part in each shuffle.
fn combine_range(
    b: &mut Builder<'_>,
    kind: Kind,
    value: Value,
    range: std::ops::Range<Value>,
) -> Value {
    let identity = match kind {
        Kind::Extreme(Intrinsic::UMin) => -1,
        Kind::Extreme(Intrinsic::SMin) => i64::MAX,
        Kind::Extreme(Intrinsic::UMax) => 0,
        Kind::Extreme(_) => i64::MIN,
        _ => 1,
    };
    let scope = b.i32(Scope::Subgroup.0);
    let yes = b.constant(Type::I1, 1);
    let active = b.spirv(Opcode::GroupNonUniformBallot, Type::I32.vector(4), &[scope, yes]);
    let last = b.spirv(Opcode::GroupNonUniformBallotFindMSB, Type::I32, &[scope, active]);
    let start = [b.signed(Type::I64, identity), b.i32(0)];
    let [result, _] = b.repeat(start, |b, [so_far, other]| {
        let is_active =
            b.spirv(Opcode::GroupNonUniformBallotBitExtract, Type::I1, &[scope, active, other]);
        let source = b.select(is_active, other, last);
        let theirs = b.spirv(Opcode::GroupNonUniformShuffle, Type::I64, &[scope, value, source]);
        let combined = match kind {
            Kind::Extreme(extreme) => b.intrinsic(extreme, &[so_far, theirs]),
            _ => b.mul(so_far, theirs),
        };
        let is_from_start = b.icmp(IntPredicate::Uge, other, range.start);
        let is_before_end = b.icmp(IntPredicate::Ult, other, range.end);
        let is_in_range = b.and(is_from_start, is_before_end);
        let counts = b.and(is_active, is_in_range);
        let next = [b.select(counts, combined, so_far), b.binary_with(BinaryOp::Add, other, 1)];
        (next, b.icmp(IntPredicate::Eq, other, last))
    });
    result
}
