//! Turns constant expressions into instructions at the start of the entry block, and aliases into
//! what they name.

use hashbrown::HashMap;
use spirv_llc_ir::{Body, Builder, EntityRef, GlobalValue, Op, Value};

use crate::lower::context::Context;

pub(super) fn place(cx: Context<'_>, body: &mut Body) {
    if !cx.module.aliases.is_empty() {
        resolve_aliases(cx, body);
    }
    if !has_expressions(body) {
        return;
    }
    let insts: Vec<Value> = body.insts().collect();
    let mut is_done = vec![false; body.dfg.len()];
    for inst in &insts {
        is_done[inst.index()] = true;
    }
    body.build_at_entry(cx.types, |b| place_operands(b, &insts, is_done));
    body.dfg.resolve_aliases();
}

/// Places what `insts` use, operands first, except the values that are done.
fn place_operands(b: &mut Builder<'_>, insts: &[Value], mut is_done: Vec<bool>) {
    // Each value, with how many of its operands were visited.
    let mut path = Vec::new();
    for &inst in insts {
        path.push((inst, 0));
        while let Some((value, visited)) = path.pop() {
            if let Some(&operand) = b.body.dfg.operands(value).get(visited) {
                path.push((value, visited + 1));
                if !std::mem::replace(&mut is_done[operand.index()], true) {
                    path.push((operand, 0));
                }
            } else if value != inst {
                place_one(b, value);
            }
        }
    }
}

/// Whether there are more instructions than the blocks list, or an aggregate that holds an address.
fn has_expressions(body: &Body) -> bool {
    let mut instructions = 0;
    for (value, node) in body.dfg.iter() {
        match node.op {
            Op::Aggregate
                if body
                    .dfg
                    .operands(value)
                    .iter()
                    .any(|&member| !is_plain(body.dfg[member].op)) =>
            {
                return true;
            }
            Op::Param(_) | Op::Forward | Op::Replaced(_) => {}
            op => instructions += usize::from(!op.is_constant()),
        }
    }
    instructions > body.blocks.values().map(Vec::len).sum()
}

fn is_plain(op: Op) -> bool {
    op.is_constant() && !matches!(op, Op::Global(_))
}

/// Places a value whose operands are placed, if it needs it.
fn place_one(b: &mut Builder<'_>, value: Value) {
    match b.body.dfg[value].op {
        Op::Aggregate => build_aggregate(b, value),
        Op::Param(_) | Op::Target(_) => {}
        op if op.is_constant() => {}
        _ => b.place(value),
    }
}

/// Inserts the members that are not plain constants into a constant that has the others.
fn build_aggregate(b: &mut Builder<'_>, aggregate: Value) {
    let ty = b.ty(aggregate);
    let mut members = b.operands(aggregate);
    let mut computed = Vec::new();
    for (index, member) in (0..).zip(&mut members) {
        if !is_plain(b.body.dfg[*member].op) {
            computed.push((index, std::mem::replace(member, b.undef(b.ty(*member)))));
        }
    }
    if computed.is_empty() {
        return;
    }
    let mut built = b.body.dfg.aggregate(ty, &members);
    for (index, member) in computed {
        built = if ty.is_vector() {
            b.insert_lane(built, member, index)
        } else {
            b.insert_member(built, member, index)
        };
    }
    b.body.dfg.replace(aggregate, built);
}

fn resolve_aliases(cx: Context<'_>, body: &mut Body) {
    let mut copied = HashMap::new();
    // An aliasee may name other aliases. Its copy is appended, so this loop reaches those too.
    let mut index = 0;
    while index < body.dfg.len() {
        let value = Value::new(index);
        if let Op::Global(GlobalValue::Alias(alias)) = body.dfg[value].op {
            let aliasee = body.dfg.import(
                &cx.module.constants,
                cx.module.aliases[alias].aliasee,
                &mut copied,
            );
            body.dfg.replace(value, aliasee);
        }
        index += 1;
    }
    body.dfg.resolve_aliases();
}
