//! Tells which instructions the legalizer must rewrite. Every function passes through here, and
//! most have none.

use spirv_llc_ir::{BinaryOp, Body, CastOp, Dfg, IntPredicate, Intrinsic, Node, Op, Type, Value};

use crate::lower::context::HelperContext;
use crate::support::type_cache::TypeCache;
use crate::target::rules::Rules;
use crate::target::spirv_op::SpirvOp;

/// Whether a function may have an illegal instruction or parameter.
pub(super) fn has_work(
    cx: HelperContext<'_>,
    rules: &Rules<'_>,
    body: &Body,
    is_kernel: bool,
) -> bool {
    // Most values have one of a few types, so ask once for each.
    let mut verdicts = TypeCache::<bool>::default();
    let mut is_legal = |ty| verdicts.get_or_insert_with(ty, || rules.is_legal(ty));
    // Every operand is a node too, so this scan need not look at operands' types.
    let is_suspect = |(value, node): (Value, &Node)| {
        !is_commonplace(rules, &body.dfg, node)
            && (!is_legal(node.ty) || lacks(cx, rules, &body.dfg, value))
    };
    let is_passed_otherwise = |&param: &Value| {
        let ty = body.dfg.ty(param);
        rules.carrier(ty, is_kernel) != ty
    };
    body.dfg.iter().any(is_suspect) || body.params.iter().any(is_passed_otherwise)
}

#[inline]
pub(super) fn is_illegal(cx: HelperContext<'_>, rules: &Rules<'_>, dfg: &Dfg, inst: Value) -> bool {
    let node = &dfg[inst];
    let has_illegal_operand =
        || dfg.operands(inst).iter().any(|&operand| !rules.is_legal(dfg.ty(operand)));
    !is_commonplace(rules, dfg, node)
        && (!rules.is_legal(node.ty) || has_illegal_operand() || lacks(cx, rules, dfg, inst))
}

/// Passes most nodes at a glance: those that every target has, on the commonest types.
#[inline(always)]
fn is_commonplace(rules: &Rules<'_>, dfg: &Dfg, node: &Node) -> bool {
    let is_index = |ty: Type| ty == Type::I32 || ty == rules.word;
    let is_number = |ty: Type| is_index(ty) || ty == Type::FLOAT;
    match node.op {
        Op::Binary(_)
        | Op::Int(_)
        | Op::Float(_)
        | Op::Phi(_)
        | Op::Load(_)
        | Op::Replaced(_)
        | Op::Intrinsic(Intrinsic::Fshl | Intrinsic::Fshr) => is_number(node.ty),
        Op::Store(_) => matches!(*dfg.operands_of(node), [value, _] if is_number(dfg.ty(value))),
        Op::Gep(Type::I8) => {
            node.ty.is_pointer()
                && matches!(*dfg.operands_of(node), [_, offset] if is_index(dfg.ty(offset)))
        }
        _ => false,
    }
}

/// Whether the target lacks an operation even if it has the types of the result and the operands.
#[inline(never)]
fn lacks(cx: HelperContext<'_>, rules: &Rules<'_>, dfg: &Dfg, inst: Value) -> bool {
    let node = &dfg[inst];
    let operand = |index: usize| dfg.ty(dfg.operands(inst)[index]);
    let is_bool = |ty: Type| ty.scalar() == Type::I1;
    let is_emulated = |ty: Type| ty.scalar() == Type::BFLOAT && !rules.has_bfloat_arithmetic;
    let are_core = |values: &[Value]| values.iter().all(|&value| rules.is_core_int(dfg.ty(value)));
    match node.op {
        // Booleans have logic and equality, but no arithmetic, order or conversions to them.
        Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)
        | Op::ICmp(IntPredicate::Eq | IntPredicate::Ne) => false,
        Op::Binary(_) | Op::FNeg => is_bool(node.ty) || is_emulated(node.ty),
        Op::ICmp(_) | Op::FCmp(_) => is_bool(operand(0)) || is_emulated(operand(0)),
        Op::Cast(CastOp::FpToUi | CastOp::FpToSi | CastOp::PtrToInt) => is_bool(node.ty),
        Op::Cast(CastOp::IntToPtr) => is_bool(operand(0)),
        // `OpBitcast` takes no booleans, and each lane of one side must be whole lanes of the
        // other.
        Op::Cast(CastOp::Bitcast) => {
            let from = operand(0);
            let to = node.ty;
            let few = from.lanes().min(to.lanes());
            let many = from.lanes().max(to.lanes());
            is_bool(from) || is_bool(to) || !many.is_multiple_of(few)
        }
        Op::Select => {
            !rules.has_composite_select
                && operand(0) == Type::I1
                && rules.types.member_count(node.ty).is_some()
        }

        // An extension may bring an integer type that cannot be an index, a size or a selector.
        Op::ExtractElement => !rules.is_core_int(operand(1)),
        Op::InsertElement => !rules.is_core_int(operand(2)),
        // A type may be legal as a value and have another form in memory.
        Op::Alloca(ty, _) => rules.memory_type(ty) != ty,
        Op::Load(_) => is_bool(node.ty) && rules.has_physical_memory,
        Op::Store(_) => is_bool(operand(0)) && rules.has_physical_memory,
        Op::Gep(source) => {
            source != Type::I8 && rules.memory_type(source) != source
                || !are_core(&dfg.operands(inst)[1..])
        }
        Op::MemCopy(..) => !rules.is_core_int(operand(2)),
        Op::Switch(_) => !rules.is_core_int(operand(0)),
        // A kernel cannot take a boolean.
        Op::Call(callee) => {
            dfg.operands(inst).iter().any(|&argument| is_bool(dfg.ty(argument)))
                && cx.function(callee).is_kernel()
        }
        Op::Target(_) => {
            let names_illegal_type = |value| match SpirvOp::of(dfg, value) {
                Some(SpirvOp::View(ty)) => rules.viewed_type(ty) != ty,
                Some(SpirvOp::TypeId(ty)) => !rules.is_legal(ty),
                Some(SpirvOp::ConstantVariable(_)) => {
                    value == inst && rules.memory_type(operand(0)) != operand(0)
                }
                _ => false,
            };
            let is_type_id =
                |&value: &Value| matches!(SpirvOp::of(dfg, value), Some(SpirvOp::TypeId(_)));
            names_illegal_type(inst)
                || dfg.operands(inst).iter().copied().filter(is_type_id).any(names_illegal_type)
        }
        _ => false,
    }
}
