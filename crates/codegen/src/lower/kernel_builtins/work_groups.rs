//! The collectives of a work-group, through local memory and barriers.
//!
//! ```text
//! %s = OpGroupIAdd Workgroup, InclusiveScan, i32 %x
//!                                 %s = call i32 @spirv_llc.work_group_scan_inclusive_add_i32(%x)
//! ```
//!
//! The group's size is known only when the pipeline is made, so the work-items use a fixed number
//! of slots in turns. Sub-groups are of no help: a scan goes by local ids, and Vulkan does not say
//! which of those share a sub-group.

use spirv_llc_ir::{
    BinaryOp, Builder, FlowBuilder, GlobalValue, IntPredicate, Intrinsic, Linkage, Module, Op,
    Type, Value, Variable, VariableData,
};
use spirv_llc_mc_desc::{GroupOperation, MemorySemantics, Opcode};

use super::group::{Group, work_group_extents};
use super::{Inst, lane_bits, lane_of, literal};
use crate::lower::builtins::plain_name;
use crate::lower::context::HelperContext;
use crate::lower::helpers::OWN_PREFIX;
use crate::lower::prepare::Format;
use crate::support::error::{Fault, Result};
use crate::target::spaces;

/// How many work-items take part in one turn.
const SLOTS: u32 = 256;

/// The local variables that all collectives share, if the module may have one: a slot's low word
/// is in the first and its high word in the second. Only those that are used take memory.
#[derive(Clone, Copy)]
pub(crate) struct Scratch(Option<Slots>);

#[derive(Clone, Copy)]
struct Slots([Variable; 2]);

impl Scratch {
    pub(crate) fn declare(module: &mut Module) -> Self {
        let may_collect = module.functions.values().any(|function| {
            let name = plain_name(&function.name);
            !function.is_defined
                && (name.starts_with("work_group_") || name.starts_with("__spirv_Group"))
        });
        let mut declare = |word| {
            let ty = module.types.array(Type::I32, SLOTS.into());
            let name = format!("{OWN_PREFIX}collective_{word}");
            let data = VariableData::new(name.into(), ty, spaces::WORKGROUP);
            let initializer = Some(module.constants.undef(ty));
            module.variables.push(VariableData { linkage: Linkage::Internal, initializer, ..data })
        };
        Self(may_collect.then(|| Slots([declare("low"), declare("high")])))
    }
}

impl Slots {
    /// The addresses of the words of a slot that holds a `ty`.
    fn words(self, b: &mut Builder<'_>, ty: Type, slot: Value) -> Vec<Value> {
        let address = |&variable: &Variable| {
            let global = Op::Global(GlobalValue::Variable(variable));
            let start = b.body.dfg.leaf(global, Type::pointer(spaces::WORKGROUP));
            b.gep(Type::I32, start, &[slot])
        };
        self.0[..lane_bits(ty).div_ceil(32) as usize].iter().map(address).collect()
    }

    fn write(self, b: &mut Builder<'_>, slot: Value, value: Value) {
        let ty = b.ty(value);
        let bits = b.bitcast(value, Type::int(lane_bits(ty)));
        for (at, address) in self.words(b, ty, slot).into_iter().enumerate() {
            let lowered = if at == 0 { bits } else { b.binary_with(BinaryOp::LShr, bits, 32) };
            let word = b.zext_or_trunc(lowered, Type::I32);
            b.store(word, address, b.types.align(Type::I32));
        }
    }

    fn read(self, b: &mut Builder<'_>, slot: Value, ty: Type) -> Value {
        let addresses = self.words(b, ty, slot).into_iter();
        let words: Vec<Value> =
            addresses.map(|address| b.load(Type::I32, address, b.types.align(Type::I32))).collect();
        let bits = match words[..] {
            [word] => b.zext_or_trunc(word, Type::int(lane_bits(ty))),
            _ => b.vector(&words),
        };
        b.bitcast(bits, ty)
    }
}

/// What an instruction does with the work-items' values.
#[derive(Clone, Copy)]
pub(super) enum Collective {
    Broadcast,
    Binary(BinaryOp),
    Extreme(Intrinsic),
}

impl Collective {
    pub(super) fn of(opcode: Opcode) -> Option<Self> {
        use Opcode as O;
        Some(match opcode {
            O::GroupBroadcast => Self::Broadcast,
            O::GroupIAdd => Self::Binary(BinaryOp::Add),
            O::GroupFAdd => Self::Binary(BinaryOp::FAdd),
            O::GroupIMulKHR => Self::Binary(BinaryOp::Mul),
            O::GroupFMulKHR => Self::Binary(BinaryOp::FMul),
            O::GroupAll | O::GroupLogicalAndKHR | O::GroupBitwiseAndKHR => {
                Self::Binary(BinaryOp::And)
            }
            O::GroupAny | O::GroupLogicalOrKHR | O::GroupBitwiseOrKHR => Self::Binary(BinaryOp::Or),
            O::GroupLogicalXorKHR | O::GroupBitwiseXorKHR => Self::Binary(BinaryOp::Xor),
            O::GroupSMin => Self::Extreme(Intrinsic::SMin),
            O::GroupUMin => Self::Extreme(Intrinsic::UMin),
            O::GroupFMin => Self::Extreme(Intrinsic::MinNum),
            O::GroupSMax => Self::Extreme(Intrinsic::SMax),
            O::GroupUMax => Self::Extreme(Intrinsic::UMax),
            O::GroupFMax => Self::Extreme(Intrinsic::MaxNum),
            _ => return None,
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Broadcast => "broadcast",
            Self::Binary(op) => op.name(),
            Self::Extreme(intrinsic) => intrinsic.name(),
        }
    }

    fn combine(self, b: &mut Builder<'_>, earlier: Value, later: Value) -> Value {
        match self {
            Self::Broadcast => earlier,
            Self::Binary(op) => b.binary(op, earlier, later),
            Self::Extreme(intrinsic) => b.intrinsic(intrinsic, &[earlier, later]),
        }
    }

    /// What an exclusive scan gives the first work-item.
    fn identity(self, b: &mut Builder<'_>, ty: Type) -> Value {
        let top_bit = 1 << (lane_bits(ty) - 1);
        let bits = match self {
            Self::Binary(BinaryOp::Mul) => 1,
            Self::Binary(BinaryOp::FMul) => Format::of(ty).encode(1.0),
            Self::Binary(BinaryOp::And) | Self::Extreme(Intrinsic::UMin) => u64::MAX,
            Self::Extreme(Intrinsic::SMin) => top_bit - 1,
            Self::Extreme(Intrinsic::SMax) => top_bit,
            Self::Extreme(Intrinsic::MinNum) => Format::of(ty).infinity(),
            Self::Extreme(Intrinsic::MaxNum) => Format::of(ty).infinity() | top_bit,
            _ => 0,
        };
        b.constant(ty, bits)
    }
}

pub(super) fn expand(
    cx: HelperContext<'_>,
    Scratch(slots): Scratch,
    b: &mut Builder<'_>,
    collective: Collective,
    inst: Inst<'_>,
) -> Result<Value> {
    let (Group::Work, Some(slots)) = (Group::of(b, inst.args[0])?, slots) else {
        return Err(Fault::unsupported("the functions of a sub-group need Vulkan 1.1"));
    };
    let (operation, value, source) = match (collective, inst.args) {
        (Collective::Broadcast, &[_, value, id]) => (None, value, Some(linear_id(b, id))),
        (_, &[_, operation, value, ..]) => (literal(&b.body.dfg, operation), value, None),
        (_, args) => (None, args[1], None),
    };
    let operation = operation.map_or(GroupOperation::Reduce, GroupOperation);
    let stem = match operation {
        GroupOperation::Reduce if source.is_some() => "",
        GroupOperation::Reduce => "reduce_",
        GroupOperation::InclusiveScan => "scan_inclusive_",
        GroupOperation::ExclusiveScan => "scan_exclusive_",
        _ => return Err(Fault::unsupported("a work-group has only reductions and scans")),
    };

    let ty = inst.ty.scalar();
    let name =
        format!("{OWN_PREFIX}work_group_{stem}{}_{}", collective.name(), cx.types.display(ty));
    let params: Vec<Type> = [ty].into_iter().chain(source.map(|_| Type::I32)).collect();
    let helper = cx.helpers.request(cx.types, &name, ty, &params, |b| {
        let result = match b.body.params[..] {
            [value, source] => broadcast(b, slots, value, source),
            _ => scan(b, slots, collective, operation),
        };
        b.ret(Some(result));
        Ok(())
    })?;
    Ok(super::by_lanes(b, inst.ty, |b, lane| {
        let args: Vec<Value> = [lane_of(b, value, lane)].into_iter().chain(source).collect();
        b.call(helper, ty, &args)
    }))
}

/// The number in its work-group of the work-item with a local id of one to three dimensions.
fn linear_id(b: &mut Builder<'_>, id: Value) -> Value {
    let id = b.zext_or_trunc(id, b.ty(id).with_scalar(Type::I32));
    let last = b.ty(id).lanes() - 1;
    let outermost = lane_of(b, id, last);
    (0..last).rev().fold(outermost, |outer, axis| {
        let extents = work_group_extents(b);
        let [id, extent] = [id, extents].map(|vector| b.extract_lane(vector, axis));
        let start = b.mul(outer, extent);
        b.add(start, id)
    })
}

fn barrier(b: &mut Builder<'_>) {
    Group::Work.barrier(b, MemorySemantics::WorkgroupMemory);
}

/// Like every collective, it ends with a barrier that frees the slots for the next.
fn broadcast(b: &mut Builder<'_>, slots: Slots, value: Value, source: Value) -> Value {
    let slot = b.i32(0);
    let index = Group::Work.index(b);
    let is_source = b.icmp(IntPredicate::Eq, index, source);
    b.if_then(is_source, |b| slots.write(b, slot, value));
    barrier(b);
    let result = slots.read(b, slot, b.ty(value));
    barrier(b);
    result
}

/// Combines the function's parameter. Each turn scans as many work-items as there are slots, and
/// carries their total to the next. A reduction is the last total.
fn scan(b: &mut Builder<'_>, slots: Slots, op: Collective, operation: GroupOperation) -> Value {
    let value = b.body.params[0];
    let ty = b.ty(value);
    let index = Group::Work.index(b);
    let size = Group::Work.size(b);
    let [zero, one, most] = [0, 1, SLOTS].map(|number| b.i32(number));
    let identity = op.identity(b, ty);
    let [_, total, own] = b.repeat([zero, identity, value], |b, [start, carry, own]| {
        let rest = b.sub(size, start);
        let count = b.intrinsic(Intrinsic::UMin, &[rest, most]);
        let slot = b.sub(index, start);
        let has_turn = b.icmp(IntPredicate::Ult, slot, count);
        // The others follow along on the first slot, and write nothing.
        let slot = b.select(has_turn, slot, zero);
        let is_first = b.icmp(IntPredicate::Eq, slot, zero);

        // The identity is never combined, since adding 0 to -0 would change it.
        let has_carry = b.icmp(IntPredicate::Ne, start, zero);
        let takes_carry = b.and(is_first, has_carry);
        let carried = op.combine(b, carry, value);
        let first = b.select(takes_carry, carried, value);
        let inclusive = scan_slots(b, slots, op, Turn { slot, count, has_turn }, first);

        let result = if operation == GroupOperation::ExclusiveScan {
            let before = b.intrinsic(Intrinsic::USubSat, &[slot, one]);
            let earlier = slots.read(b, before, ty);
            b.select(is_first, carry, earlier)
        } else {
            inclusive
        };
        let last = b.sub(count, one);
        let total = slots.read(b, last, ty);
        barrier(b);
        let next = [b.add(start, count), total, b.select(has_turn, result, own)];
        (next, b.icmp(IntPredicate::Eq, next[0], size))
    });
    if operation == GroupOperation::Reduce { total } else { own }
}

/// A work-item's part in one turn.
#[derive(Clone, Copy)]
struct Turn {
    slot: Value,
    /// How many slots are in use.
    count: Value,
    has_turn: Value,
}

/// Leaves in each slot the combination of the values up to its own, and gives that. Each round
/// doubles how many a slot has taken in.
fn scan_slots(
    b: &mut Builder<'_>,
    slots: Slots,
    op: Collective,
    turn: Turn,
    value: Value,
) -> Value {
    let Turn { slot, count, has_turn } = turn;
    let one = b.i32(1);
    let [_, scanned] = b.while_loop(
        [one, value],
        |b, [distance, so_far]| {
            b.if_then(has_turn, |b| slots.write(b, slot, so_far));
            barrier(b);
            b.icmp(IntPredicate::Ult, distance, count)
        },
        |b, [distance, so_far]| {
            let source = b.intrinsic(Intrinsic::USubSat, &[slot, distance]);
            let earlier = slots.read(b, source, b.ty(value));
            barrier(b);
            let combined = op.combine(b, earlier, so_far);
            let has_earlier = b.icmp(IntPredicate::Uge, slot, distance);
            [b.add(distance, distance), b.select(has_earlier, combined, so_far)]
        },
    );
    scanned
}
