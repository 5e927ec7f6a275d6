//! Removes instructions whose results nothing needs.
//!
//! ```text
//! %x = load i32, ptr %p    %z = call i32 @f()
//! %y = add i32 %x, 1       ret void
//! %z = call i32 @f()
//! ret void
//! ```

use spirv_llc_ir::{Body, Dfg, EntityRef, Flags, Op, Value};

/// Removes the unused instructions that have no effect. Calls stay. Returns whether there were any.
pub fn remove_dead_code(body: &mut Body) -> bool {
    remove_unused(body, |dfg, inst| match dfg[inst].op {
        Op::Load(access) => access.ordering.is_none() && !dfg[inst].flags.contains(Flags::VOLATILE),
        op => op.is_pure(),
    })
}

/// Removes each instruction that `is_optional` picks, unless one that it does not pick depends on
/// it. A debug record keeps nothing alive: it loses its operand instead. Returns whether any went.
pub fn remove_unused(body: &mut Body, is_optional: impl Fn(&Dfg, Value) -> bool) -> bool {
    // Marking from the instructions that must stay also finds the cycles of phis that only use each
    // other. Going backwards, most instructions are marked before they would be asked about.
    let mut is_needed = vec![false; body.dfg.len()];
    let mut pending = Vec::new();
    let mut records = Vec::new();
    for inst in body.insts().rev() {
        if is_needed[inst.index()] {
            continue;
        }
        if matches!(body.dfg[inst].op, Op::Debug(_)) {
            records.push(inst);
        } else if !is_optional(&body.dfg, inst) {
            is_needed[inst.index()] = true;
            pending.push(inst);
        }
        while let Some(value) = pending.pop() {
            for &operand in body.dfg.operands(value) {
                if !std::mem::replace(&mut is_needed[operand.index()], true) {
                    pending.push(operand);
                }
            }
        }
    }

    // Debug info must not change the code, so a record gives up a value that is about to go.
    for record in records {
        is_needed[record.index()] = true;
        let is_removed =
            |&value: &Value| !is_needed[value.index()] && is_optional(&body.dfg, value);
        if body.dfg.operands(record).iter().any(is_removed) {
            body.dfg.set_operands(record, &[]);
        }
    }

    let mut has_removed = false;
    for &block in &body.order {
        let removed = body.blocks[block].extract_if(.., |inst| !is_needed[inst.index()]).count();
        has_removed |= removed > 0;
    }
    has_removed
}
