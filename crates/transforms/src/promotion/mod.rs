//! Moves local variables from memory into values, as far as logical addressing needs.
//!
//! ```text
//! %n = alloca i32             ret i32 7
//! %slot = alloca ptr
//! store ptr %n, ptr %slot
//! %p = load ptr, ptr %slot
//! store i32 7, ptr %p
//! %x = load i32, ptr %n
//! ret i32 %x
//! ```
//!
//! A shader cannot keep a pointer or a handle in memory, and a front end that does not optimise
//! keeps everything there. Each round promotes the allocas whose every use is known and folds what
//! that exposes, which may reveal more uses. Above, the first round promotes `%slot`. That leaves
//! the address of `%n` stored nowhere, so the second promotes `%n`.

mod addresses;
mod cells;
mod debug_values;
mod fold;
mod leaves;
mod opaque_values;
mod rewrite;

use leaves::Leaves;
use spirv_llc_ir::{Body, Module, Op};

use crate::dead_code::remove_dead_code;
use crate::limits::Result;

/// A round removes one level of pointers to local variables, of which real programs have a few.
const MAX_ROUNDS: u32 = 64;

/// Afterwards a pointer or handle is in local memory only if that memory's address escapes, and no
/// phi or select is of an aggregate that holds one. The body is and stays regularized.
pub fn run(module: &Module, body: &mut Body) -> Result<()> {
    let types = &module.types;
    let mut leaves = Leaves::new(types);
    let mut searches = fold::Searches::new();
    for _ in 0..MAX_ROUNDS {
        // Promotion follows a pointer only where it is stored and loaded as one.
        let spilled = opaque_values::spill_aggregates(types, body, &mut leaves)?;
        let has_memory = has_allocas(body);
        let retyped = has_memory && opaque_values::retype_copies(types, body, &mut leaves)?;

        // What was in memory may prove to be a constant index or a known branch. Folding those, and
        // dropping dead uses of addresses, is what lets the next round go further.
        let promoted = has_memory && rewrite::promote(module, body, &mut leaves)?;
        let folded = fold::run(types, body, &mut searches)?;
        let removed = remove_dead_code(body);
        let has_changed = spilled || retyped || promoted || folded || removed;
        if !(has_changed && (has_memory && has_allocas(body) || fold::has_needless_phi(body))) {
            break;
        }
    }
    Ok(())
}

fn has_allocas(body: &Body) -> bool {
    body.insts().any(|inst| matches!(body.dfg[inst].op, Op::Alloca(..)))
}
