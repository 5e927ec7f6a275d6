//! Gives any control-flow graph the nested constructs that a shader must have, without copying any
//! block.
//!
//! ```text
//! a: br %c, b, d    a; next = d
//! b: br %e, d, f    if %c { b; next = %e ? d : f }
//! d: br f           if next == d { d }
//! f: ret            f
//! ```
//!
//! 1. `irreducible` gives each cycle one entry.
//! 2. `convergence` extends each loop over the blocks that use its convergence token.
//! 3. `regions` arranges blocks and loops in a tree, and `constructs` lays the tree out as
//!    selections and loops.
//! 4. `repair` restores SSA form, which the steps before it ignore.

mod carrier;
mod constructs;
mod convergence;
mod hints;
mod irreducible;
mod kernel_loops;
mod regions;
mod repair;
mod routes;

use regions::Regions;
use smallvec::SmallVec;
use spirv_llc_ir::{Block, Body, Cfg, Dfg, Loops, Value};
use spirv_llc_transforms::block_order::order_blocks;

pub(crate) use self::kernel_loops::hint_kernel_loops;
use crate::lower::context::Context;
use crate::support::error::{Fault, Result};
use crate::target::structure::Structure;

/// SPIR-V's limit on how deep constructs nest.
const MAX_DEPTH: u32 = 1023;

/// One of a terminator's targets.
#[derive(Clone, Copy)]
struct Slot {
    terminator: Value,
    index: usize,
}

type Slots = SmallVec<[Slot; 2]>;

impl Slot {
    fn target(self, dfg: &mut Dfg) -> &mut Block {
        &mut dfg.blocks_mut(self.terminator)[self.index]
    }
}

/// Structures a regularized body, and removes its convergence tokens. A merge block may be left
/// unreachable.
pub(crate) fn run(cx: Context<'_>, body: &mut Body) -> Result<Structure> {
    order_blocks(body);
    if body.order.len() == 1 {
        convergence::remove_tokens(body);
        return Ok(Structure::new());
    }

    // A loop can only be extended by whole blocks.
    convergence::split_between_regions(cx, body)?;
    let first_new_value = body.dfg.len();

    // Give each cycle one header. Dispatchers change the graph, which is then analysed again.
    let mut cfg = Cfg::new(body);
    let mut loops = shallow_loops(body, &cfg)?;
    if irreducible::add_dispatchers(cx.types, body, &cfg, &loops) {
        cfg = Cfg::new(body);
        loops = shallow_loops(body, &cfg)?;
    }

    // The extra edges only decide which blocks a loop holds. The layout follows the real ones.
    let extensions = convergence::loop_extensions(body, &loops);
    if !extensions.is_empty() {
        loops = shallow_loops(body, &Cfg::with_extra_edges(body, &extensions))?;
    }
    convergence::remove_tokens(body);

    // Laying out changes edges and leaves values alone, so they are mended last.
    let regions = Regions::new(body, &cfg, loops);
    let (structure, selector) = constructs::lay_out(cx, body, &cfg, &regions)?;
    repair::run(cx, body, &selector, first_new_value)?;
    Ok(structure)
}

/// The loops of a body, if they nest within the limit.
fn shallow_loops(body: &Body, cfg: &Cfg) -> Result<Loops> {
    let loops = Loops::new(body, cfg);
    loops.headers().iter().try_for_each(|&header| deeper(loops.depth(header) - 1).map(drop))?;
    Ok(loops)
}

fn deeper(depth: u32) -> Result<u32> {
    if depth >= MAX_DEPTH {
        return Err(Fault::limit(format!(
            "loops and branches nest deeper than SPIR-V's limit of {MAX_DEPTH}"
        )));
    }
    Ok(depth + 1)
}
