//! Exposes the pointers and handles that travel inside other values, so that promotion can follow
//! them.
//!
//! ```text
//! %s = select i1 %c, { ptr } %a, { ptr } %b    store { ptr } %a, ptr %slot.a
//!                                              store { ptr } %b, ptr %slot.b
//!                                              %slot = select i1 %c, ptr %slot.a, ptr %slot.b
//!                                              %s = load { ptr }, ptr %slot
//!
//! %bits = load i64, ptr %holds_a_pointer       %p = load ptr, ptr %holds_a_pointer
//! store i64 %bits, ptr %copy                   store ptr %p, ptr %copy
//! ```

use hashbrown::HashMap;
use spirv_llc_ir::{Body, Builder, Dfg, Edit, Op, Type, Types, Value};

use super::addresses::Addresses;
use super::leaves::{Leaves, is_opaque};
use crate::dead_code::remove_dead_code;
use crate::limits::{self, Result};

/// Passes each phi and select of an aggregate that holds a pointer or handle through an alloca,
/// which promotion then splits. Returns whether there were any.
pub(super) fn spill_aggregates(
    types: &Types,
    body: &mut Body,
    leaves: &mut Leaves<'_>,
) -> Result<bool> {
    let mut is_wanted = |dfg: &Dfg, inst: Value| {
        matches!(dfg[inst].op, Op::Phi(_) | Op::Select) && leaves.is_opaque_aggregate(dfg.ty(inst))
    };
    if !body.insts().any(|inst| is_wanted(&body.dfg, inst)) {
        return Ok(false);
    }
    let mut allocas = Vec::new();
    let mut spills = Vec::new();
    limits::rewrite(types, body, is_wanted, |b, inst| {
        let ty = b.ty(inst);
        let align = types.align(b.ty(inst));
        let mut new_slot = |b: &mut Builder<'_>| {
            *allocas.push_mut(b.body.dfg.leaf(Op::Alloca(ty, align), Type::PTR))
        };
        let slot = if b.body.dfg[inst].op == Op::Select {
            let [condition, if_true, if_false] = b.args(inst);
            let [if_true, if_false] = [if_true, if_false].map(|value| {
                let slot = new_slot(b);
                b.store(value, slot, align);
                slot
            });
            b.select(condition, if_true, if_false)
        } else {
            let slot = new_slot(b);
            spills.extend(b.body.dfg.incoming(inst).map(|(value, from)| (value, slot, from)));
            slot
        };
        Ok(Edit::Replace(b.load(ty, slot, align)))
    })?;

    // A phi's values are stored in its predecessors. They may be phis that were replaced since.
    for (value, slot, from) in spills {
        let value = body.dfg.resolve(value);
        body.build_at_end(types, from, |b| b.store(value, slot, types.align(b.ty(value))));
    }
    let entry = body.entry();
    body.blocks[entry].splice(..0, allocas);

    // A load stands where its phi did, perhaps before phis that stay.
    for &block in &body.order {
        body.blocks[block].sort_by_key(|&inst| !matches!(body.dfg[inst].op, Op::Phi(_)));
    }
    Ok(true)
}

/// An optimiser turns the copy of a small struct into a load and a store of an integer. Where one
/// side holds a pointer or handle, this copies that type instead. Returns whether there were any.
pub(super) fn retype_copies(
    types: &Types,
    body: &mut Body,
    leaves: &mut Leaves<'_>,
) -> Result<bool> {
    let dfg = &body.dfg;
    let is_integer_load =
        |value: Value| matches!(dfg[value].op, Op::Load(_)) && dfg.ty(value).is_int();
    let is_copy = |&inst: &Value| {
        matches!(dfg[inst].op, Op::Store(_)) && is_integer_load(dfg.operands(inst)[0])
    };

    // Find each integer load whose copies read or write an opaque leaf of its size, with the stores
    // of those copies.
    let mut addresses = None;
    let mut retyped = HashMap::<Value, (Type, Vec<Value>)>::new();
    for store in body.insts().filter(is_copy) {
        let addresses = addresses.get_or_insert_with(|| Addresses::new(types, body));
        let [load, destination] = dfg.args(store);
        let held = [dfg.operands(load)[0], destination].into_iter().find_map(|pointer| {
            let address = addresses.of(pointer)?;
            let leaves = leaves.of(addresses.objects[address.object as usize].ty)?;
            let ty = leaves
                [leaves.binary_search_by_key(&address.offset, |leaf| leaf.offset as i64).ok()?]
            .ty;
            (is_opaque(ty) && types.bits(ty) == types.bits(dfg.ty(load))).then_some(ty)
        });
        held.into_iter()
            .for_each(|ty| retyped.entry(load).or_insert((ty, Vec::new())).1.push(store));
    }
    if retyped.is_empty() {
        return Ok(false);
    }

    // The integer may have other uses, so a second load serves the stores.
    limits::rewrite(
        types,
        body,
        |_, inst| retyped.contains_key(&inst),
        |b, load| {
            let (ty, stores) = &retyped[&load];
            let node = b.body.dfg[load];
            let pointer = b.args::<1>(load);
            let value = b.flagged(node.op, *ty, node.flags, &pointer);
            stores.iter().for_each(|&store| b.body.dfg.operands_mut(store)[0] = value);
            Ok(Edit::Keep)
        },
    )?;
    remove_dead_code(body);
    Ok(true)
}
