//! Gets pointers and handles out of memory, where a shader cannot keep them.
//!
//! ```text
//! %slot = alloca ptr          store i32 1, ptr @g
//! store ptr @g, ptr %slot
//! %p = load ptr, ptr %slot
//! store i32 1, ptr %p
//! ```

use std::collections::BTreeMap;

use hashbrown::HashMap;
use smallvec::SmallVec;
use spirv_llc_ir::{
    Align, Body, CastOp, Dfg, Edit, EntityRef, GlobalValue, Intrinsic, Op, Type, Types, Value,
    Variable,
};
use spirv_llc_transforms::promotion;

use super::address_types::holds_address;
use crate::lower::context::Context;
use crate::lower::regularizer;
use crate::support::error::{Fault, Result};

/// The addresses of variables that a function has.
pub(crate) fn variables(body: &Body) -> impl Iterator<Item = (Value, Variable)> {
    body.dfg.iter().filter_map(|(value, node)| match node.op {
        Op::Global(GlobalValue::Variable(variable)) => Some((value, variable)),
        _ => None,
    })
}

/// Gives an entry point its own copy of each variable that holds handles or pointers, so that they
/// can be promoted.
pub(crate) fn localize_variables(
    cx: Context<'_>,
    body: &mut Body,
    holds_handles: &[bool],
) -> Result<()> {
    let mut localized = BTreeMap::new();
    let mut copied = HashMap::new();
    let mut next = 0;
    // An initialiser may name more such variables. Its copy is appended, so this loop reaches those
    // too.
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

    // Store the initialisers. They may be constant expressions, which must become instructions.
    body.build_at_entry(cx.types, |b| {
        for &(address, value) in localized.values() {
            if b.body.dfg[value].op != Op::Undef {
                b.store(value, address, Align::ONE);
            }
        }
    });
    regularizer::reshape(cx, body)?;

    // Only then are all uses of the variables in sight, to be sent to the copies.
    let uses: Vec<_> = variables(body).collect();
    body.build_at_entry(cx.types, |b| {
        for (&variable, (address, _)) in &mut localized {
            let ty = cx.module.variables[variable].ty;
            *address = b.inst(Op::Alloca(ty, cx.types.align(ty)), b.ty(*address), &[]);
        }
    });
    for (value, variable) in uses {
        if let Some(&(local, _)) = localized.get(&variable) {
            body.dfg.replace(value, local);
        }
    }
    body.dfg.resolve_aliases();
    Ok(())
}

/// Promotes the local variables of a function whose callees are inlined.
pub(crate) fn promote(cx: Context<'_>, body: &mut Body) -> Result<()> {
    promotion::run(cx.module, body)?;
    if body.insts().any(|inst| {
        matches!(body.dfg[inst].op, Op::Load(_)) && holds_address(cx.types, body.dfg.ty(inst))
    }) {
        separate_handles(cx, body)?;
        promotion::run(cx.module, body)?;
    }
    Ok(())
}

/// Gives each variable that still holds handles a twin for them alone, which can be promoted while
/// the data stays.
fn separate_handles(cx: Context<'_>, body: &mut Body) -> Result<()> {
    let mut twins = HashMap::<Value, Value>::new();
    let untraceable =
        || Fault::unsupported("a shader cannot keep a pointer or a resource handle in this memory");
    cx.rewrite(
        body,
        |_, _| true,
        |b, inst| {
            let node = b.body.dfg[inst];
            let operands = b.operands(inst);
            let twinned: SmallVec<[Value; 8]> =
                operands.iter().map(|&one| twins.get(&one).copied().unwrap_or(one)).collect();
            let has_twin = |at: usize| twinned[at] != operands[at];
            let is_handle = |ty| holds_address(cx.types, ty) && !cx.types.is_aggregate(ty);

            // Whatever leads to a twin is repeated for it, and accesses of handles move over to it.
            let is_repeated = match node.op {
                Op::Alloca(ty, _) => holds_address(cx.types, ty),
                _ if twinned == operands => false,
                Op::Gep(_) | Op::Cast(CastOp::AddrSpaceCast) | Op::Freeze | Op::MemSet(_) => true,
                Op::MemCopy(..) | Op::MemMove(..) if has_twin(0) && has_twin(1) => true,
                Op::MemCopy(..) | Op::MemMove(..) => {
                    // A copy from or to other memory is sound only if it moves no handle.
                    let dfg = &b.body.dfg;
                    let side = operands[usize::from(has_twin(1))];
                    let copied = dfg
                        .as_unsigned(operands[2])
                        .and_then(|size| member_at(dfg, cx.types, side, size));
                    copied
                        .filter(|&ty| !holds_address(cx.types, ty))
                        .map(|_| false)
                        .ok_or_else(untraceable)?
                }
                Op::Store(_) if has_twin(0) => return Err(untraceable()),
                Op::Load(_) | Op::Store(_) => {
                    if is_handle(if node.ty == Type::VOID { b.ty(operands[0]) } else { node.ty }) {
                        b.body.dfg.set_operands(inst, &twinned);
                    }
                    false
                }
                Op::Debug(_) | Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
                    false
                }
                _ => return Err(untraceable()),
            };
            if is_repeated {
                twins.insert(inst, b.flagged(node.op, node.ty, node.flags, &twinned));
            }
            Ok(Edit::Keep)
        },
    )
}

/// The member of a local variable that is the `size` bytes at `pointer`.
fn member_at(dfg: &Dfg, types: &Types, mut pointer: Value, size: u64) -> Option<Type> {
    const MAX_STEPS: usize = 16;
    let mut offset = 0u64;
    for _ in 0..MAX_STEPS {
        let Op::Gep(_) = dfg[pointer].op else { break };
        // An element that is chosen at run time has the type of the first.
        offset = offset.wrapping_add_signed(dfg.gep_offset(types, pointer).constant);
        pointer = dfg.operands(pointer)[0];
    }
    let Op::Alloca(mut ty, _) = dfg[pointer].op else { return None };
    while (offset, types.size(ty)) != (0, size) {
        let index = match types.as_array(ty) {
            Some((element, _)) => offset.checked_div(types.size(element))?,
            None => {
                types.field_offsets(ty).partition_point(|&start| start <= offset).checked_sub(1)?
                    as u64
            }
        };
        offset -= types.member_offset(ty, index)?;
        ty = types.member(ty, index)?;
    }
    Some(ty)
}
