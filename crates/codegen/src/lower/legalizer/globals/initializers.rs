//! Walks and simplifies the constants that initialise variables.

use spirv_llc_ir::{
    Alias, AliasData, BinaryOp, CastOp, Dfg, EntityRef, GlobalValue, Module, Op, PrimaryMap, Type,
    Types, Value,
};

use super::is_special;
use crate::support::options::Options;
use crate::target::rules::Rules;

/// The expressions on numbers that LLVM's text still has. They are evaluated here, since SPIR-V has
/// none on illegal types.
fn is_evaluated(op: Op) -> bool {
    matches!(
        op,
        Op::Cast(CastOp::Trunc | CastOp::Bitcast)
            | Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Xor)
    )
}

/// The constants that the declared variables hold, each after its operands. Where `next` names one
/// more constant for a node, that is treated as an operand too, unless it closes a cycle.
pub(super) fn postorder(module: &Module, next: impl Fn(Op) -> Option<Value>) -> Vec<Value> {
    let constants = &module.constants;
    let mut order = Vec::new();
    let mut is_seen = vec![false; constants.len()];
    let mut is_new = |value: Value| !std::mem::replace(&mut is_seen[value.index()], true);
    // Each value, with how many of its operands were visited.
    let mut path = Vec::new();
    for variable in module.variables.values().filter(|variable| !is_special(variable)) {
        path.extend(variable.initializer.filter(|&root| is_new(root)).map(|root| (root, 0)));
        while let Some((value, visited)) = path.pop() {
            let extra = || next(constants[value].op).filter(|_| visited == 0);
            match constants.operands(value).get(visited).copied().or_else(extra) {
                Some(operand) => {
                    path.push((value, visited + 1));
                    path.extend(is_new(operand).then_some((operand, 0)));
                }
                None => order.push(value),
            }
        }
    }
    order
}

/// Replaces each alias by what it names, each expression on numbers by its value, and each
/// `getelementptr` that the selector would not take by a byte offset. It works in place, since a
/// body that is still to be read may copy any constant.
pub(super) fn simplify(module: &mut Module, options: &Options) {
    for value in (0..module.constants.len()).map(Value::new) {
        copy_aliasee(&mut module.constants, &module.aliases, value);
    }
    let order = postorder(module, |_| None);
    let rules = Rules::new(&options.target, &module.types);
    let constants = &mut module.constants;
    for value in order {
        if is_evaluated(constants[value].op)
            && let Some(folded) = constants.fold(&module.types, value)
        {
            overwrite(constants, value, folded);
        } else if let Op::Gep(source) = constants[value].op
            && constants.ty(value).is_pointer()
        {
            let has_core_indices = constants.operands(value)[1..]
                .iter()
                .all(|&index| rules.is_core_int(constants.ty(index)));
            if rules.memory_type(source) != source || !has_core_indices {
                fold_indices(constants, &module.types, value);
            }
        }
    }
}

/// Makes a constant a copy of another of its type.
fn overwrite(constants: &mut Dfg, target: Value, source: Value) {
    let node = constants[source];
    let operands = constants.operands(source).to_vec();
    constants[target].op = node.op;
    constants[target].flags = node.flags;
    constants.set_operands(target, &operands);
}

/// Makes an alias, and any that it names in turn, a copy of the address at the end.
fn copy_aliasee(constants: &mut Dfg, aliases: &PrimaryMap<Alias, AliasData>, mut value: Value) {
    let mut chain = Vec::new();
    while let Op::Global(GlobalValue::Alias(alias)) = constants[value].op {
        chain.push(std::mem::replace(&mut value, aliases[alias].aliasee));
    }
    chain.into_iter().for_each(|link| overwrite(constants, link, value));
}

fn fold_indices(constants: &mut Dfg, types: &Types, gep: Value) {
    let [base] = constants.args(gep);
    let offset = constants.gep_offset(types, gep);
    if offset.scaled.is_empty() {
        let bytes = constants.signed_constant(Type::I64, offset.constant);
        constants.set_operands(gep, &[base, bytes]);
        constants[gep].op = Op::Gep(Type::I8);
    }
}
