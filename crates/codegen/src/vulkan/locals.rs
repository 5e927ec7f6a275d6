//! Gets pointers and handles out of memory, where a shader cannot keep them.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use spirv_llc_ir::{Align, Body, Builder, Dfg, EntityRef, GlobalValue, Op, Type, Types, Value, Variable};

use super::addressing::holds_address;
use crate::context::Context;
use crate::error::Result;
use crate::{promotion, regularizer};

/// The addresses of variables that a function has.
pub(super) fn variables(body: &Body) -> impl Iterator<Item = (Value, Variable)> {
    body.dfg.iter().filter_map(|(value, node)| match node.op {
        Op::Global(GlobalValue::Variable(variable)) => Some((value, variable)),
        _ => None,
    })
}

/// Builds instructions at the start of a function.
pub(super) fn prepend(cx: Context<'_>, body: &mut Body, build: impl FnOnce(&mut Builder<'_>)) {
    let entry = body.entry();
    let rest = std::mem::take(&mut body.blocks[entry]);
    build(&mut Builder::new(body, cx.types, entry));
    body.blocks[entry].extend(rest);
}

/// Gives an entry point its own copy of each variable that holds handles or pointers, so that they can be promoted.
pub(super) fn localize_variables(cx: Context<'_>, body: &mut Body, holds_handles: &[bool]) -> Result<()> {
    let (mut localized, mut copied, mut next) = (BTreeMap::new(), HashMap::new(), 0);
    // An initialiser may name more such variables. Its copy is appended, so this loop reaches those too.
    while next < body.dfg.len() {
        if let Op::Global(GlobalValue::Variable(variable)) = body.dfg[Value::new(next)].op
            && let Some(initializer) = cx.module.variables[variable].initializer
            && holds_handles[variable.index()]
        {
            let value = body.dfg.import(&cx.module.constants, initializer, &mut copied);
            localized.entry(variable).or_insert((Value::new(next), value));
        }
        next += 1;
    }
    prepend(cx, body, |b| {
        for &(address, value) in localized.values() {
            if b.body.dfg[value].op != Op::Undef {
                b.store(value, address, Align::ONE);
            }
        }
    });
    regularizer::run(cx, body)?;
    let uses: Vec<_> = variables(body).collect();
    prepend(cx, body, |b| {
        for (&variable, (address, _)) in &mut localized {
            let ty = cx.module.variables[variable].ty;
            *address = b.inst(Op::Alloca(ty, cx.types.align(ty)), b.ty(*address), &[]);
        }
    });
    for (value, variable) in uses {
        localized.get(&variable).inspect(|local| body.dfg.replace(value, local.0));
    }
    body.dfg.resolve_aliases();
    Ok(())
}

/// Promotes the local variables of a function whose callees are inlined.
pub(super) fn promote(cx: Context<'_>, body: &mut Body) -> Result<()> {
    promotion::run(cx, body)?;
    if retype_copies(cx.types, body) { promotion::run(cx, body) } else { Ok(()) }
}

/// LLVM copies a struct that holds one handle as an integer. This gives such a load the handle's type.
fn retype_copies(types: &Types, body: &mut Body) -> bool {
    let dfg = &body.dfg;
    if !body.insts().any(|inst| matches!(dfg[inst].op, Op::Alloca(ty, _) if holds_address(types, ty))) {
        return false;
    }
    let copied = |load: Value| {
        let is_number = matches!(dfg[load].op, Op::Load(_)) && dfg.ty(load).is_int();
        let held = is_number.then(|| held_at(dfg, types, dfg.operands(load)[0]))??;
        (holds_address(types, held) && types.bits(held) == types.bits(dfg.ty(load))).then_some((load, held))
    };
    let mut loads: HashMap<Value, Type> = body.insts().filter_map(copied).collect();
    for inst in body.insts().filter(|&inst| !matches!(dfg[inst].op, Op::Store(_))) {
        for operand in dfg.operands(inst) {
            loads.remove(operand);
        }
    }
    loads.iter().for_each(|(&load, &ty)| body.dfg[load].ty = ty);
    !loads.is_empty()
}

/// The innermost member of a local variable that `pointer` points to.
fn held_at(dfg: &Dfg, types: &Types, mut pointer: Value) -> Option<Type> {
    const MAX_STEPS: usize = 16;
    let mut offset = 0u64;
    for _ in 0..MAX_STEPS {
        let Op::Gep(_) = dfg[pointer].op else { break };
        let step = dfg.gep_offset(types, pointer);
        // An element that is chosen at run time has the type of the first.
        (pointer, offset) = (dfg.operands(pointer)[0], offset.wrapping_add_signed(step.constant));
    }
    let Op::Alloca(mut ty, _) = dfg[pointer].op else { return None };
    while types.is_aggregate(ty) {
        let index = match types.as_array(ty) {
            Some((element, _)) => offset.checked_div(types.size(element))?,
            None => types.field_offsets(ty).partition_point(|&start| start <= offset).checked_sub(1)? as u64,
        };
        (offset, ty) = (offset - types.member_offset(ty, index)?, types.member(ty, index)?);
    }
    (offset == 0).then_some(ty)
}
