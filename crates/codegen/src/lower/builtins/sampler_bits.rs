//! Undoes an optimiser's merging of two literal samplers into one that is made from chosen bits.
//!
//! ```text
//! %bits = select %c, 18, 20           %is_18 = icmp eq %bits, 18
//! %sampler = call initialize(%bits)   %sampler = select %is_18, initialize(18), initialize(20)
//! ```

use hashbrown::HashSet;
use spirv_llc_ir::{Body, Dfg, Edit, IntPredicate, Op, Value};

use super::declaration::plain_name;
use crate::lower::context::Context;
use crate::support::error::Result;

/// The builtin that makes a sampler of OpenCL C's `CLK_*` bits.
pub(super) const INITIALIZER: &str = "__translate_sampler_initializer";

/// The most values that are searched for the bits of one sampler.
const MAX_SEARCHED: usize = 256;

pub(crate) fn split_chosen_samplers(cx: Context<'_>, body: &mut Body) -> Result<()> {
    let has_chosen_bits = |dfg: &Dfg, inst: Value| match dfg[inst].op {
        Op::Call(callee)
            if let &[bits] = dfg.operands(inst)
                && matches!(dfg[bits].op, Op::Phi(_) | Op::Select) =>
        {
            // A helper's callees are not in the module yet.
            let Some(callee) = cx.module.functions.get(callee) else { return false };
            dfg.ty(bits).is_int() && !callee.is_defined && plain_name(&callee.name) == INITIALIZER
        }
        _ => false,
    };
    cx.rewrite(body, has_chosen_bits, |b, call| {
        let node = b.body.dfg[call];
        let [bits] = b.args(call);
        let mut chosen = None;
        for option in constants_of(&b.body.dfg, bits).unwrap_or_default() {
            let sampler = b.inst(node.op, node.ty, &[option]);
            chosen = Some(chosen.map_or(sampler, |other| {
                let is_taken = b.icmp(IntPredicate::Eq, bits, option);
                b.select(is_taken, sampler, other)
            }));
        }
        Ok(chosen.map_or(Edit::Keep, Edit::Replace))
    })
}

/// The constants that `bits` chooses among, unless it may be something else.
fn constants_of(dfg: &Dfg, bits: Value) -> Option<Vec<Value>> {
    let mut constants = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = vec![bits];
    while let Some(value) = pending.pop() {
        let value = dfg.resolve(value);
        match dfg[value].op {
            _ if !seen.insert(value) => {}
            _ if seen.len() > MAX_SEARCHED => return None,
            Op::Undef => {}
            Op::Phi(_) => pending.extend(dfg.operands(value)),
            Op::Select => pending.extend(&dfg.operands(value)[1..]),
            _ => constants.push(dfg.as_unsigned(value).and(Some(value))?),
        }
    }
    Some(constants)
}
