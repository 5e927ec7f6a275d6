//! Keeps debug records from changing the code.

use spirv_llc_ir::{Block, Body, Cfg, Dominators, EntityRef, Op, Value};

/// Makes a record lose its value where that is a constant that would take instructions to compute,
/// or is not defined on every path to the record, which LLVM allows and SPIR-V does not.
pub(super) fn drop_unusable_operands(body: &mut Body) {
    if body.locations.is_empty() {
        return;
    }
    let mut places = vec![None; body.dfg.len()];
    let mut records = Vec::<(Value, Block, usize)>::new();
    for &block in &body.order {
        for (position, &inst) in body.blocks[block].iter().enumerate() {
            places[inst.index()] = Some((block, position));
            if matches!(body.dfg[inst].op, Op::Debug(_)) {
                records.push((inst, block, position));
            }
        }
    }
    if records.is_empty() {
        return;
    }
    let dominators = Dominators::new(body, &Cfg::new(body));
    for (record, block, position) in records {
        let is_usable = |&value: &Value| match places[value.index()] {
            Some((home, defined)) if home == block => defined < position,
            Some((home, _)) => dominators.dominates(home, block),
            None => {
                matches!(body.dfg[value].op, Op::Param(_) | Op::Int(_) | Op::Float(_) | Op::Data(_))
            }
        };
        if !body.dfg.operands(record).iter().all(is_usable) {
            body.dfg.set_operands(record, &[]);
        }
    }
}
