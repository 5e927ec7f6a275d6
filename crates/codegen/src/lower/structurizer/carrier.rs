//! Carries values from block to block: in phis, or in local variables where the phis would outgrow
//! the function.
//!
//! A loop with n exits that each use a value of their own would need n phis of n entries in its
//! merge block.

use spirv_llc_ir::{Access, Align, Block, Body, Dfg, Flags, Op, Type, Value};
use spirv_llc_transforms::ssa::{Point, SsaBuilder, Variable};

/// So that a function of ordinary size uses only phis.
const BUDGET: usize = 1 << 16;

pub(super) struct Carrier {
    pub(super) ssa: SsaBuilder,
    allocas: Vec<Value>,
    /// The loads that follow each block's phis.
    at_starts: Vec<(Block, Value)>,
    /// The loads and stores that precede each block's terminator, in order.
    at_ends: Vec<(Block, Value)>,
}

impl Carrier {
    pub(super) fn new(body: &Body) -> Self {
        Self {
            ssa: SsaBuilder::new(body, BUDGET),
            allocas: Vec::new(),
            at_starts: Vec::new(),
            at_ends: Vec::new(),
        }
    }

    /// Makes each placeholder in `reads` mean the value of whichever block of `writes` ran last.
    pub(super) fn carry(
        &mut self,
        dfg: &mut Dfg,
        ty: Type,
        writes: &[(Value, Block)],
        reads: &[(Value, Point)],
    ) {
        let variable = Variable { ty, writes, outlives_iterations: false };
        if self.ssa.resolve(dfg, &variable, reads).is_ok() {
            return;
        }

        // The budget for phis is spent, so this value goes through memory.
        let alloca = dfg.leaf(Op::Alloca(ty, Align::ONE), Type::PTR);
        let access = Access::plain(Align::ONE);
        self.allocas.push(alloca);
        for &(value, block) in writes {
            let store = dfg.push(Op::Store(access), Type::VOID, Flags::empty(), &[value, alloca]);
            self.at_ends.push((block, store));
        }
        for &(placeholder, point) in reads {
            let load = dfg.push(Op::Load(access), ty, Flags::empty(), &[alloca]);
            dfg.replace(placeholder, load);
            match point {
                Point::Start(block) => self.at_starts.push((block, load)),
                Point::End(block) => self.at_ends.push((block, load)),
            }
        }
    }

    /// Puts the new instructions in their blocks.
    pub(super) fn finish(mut self, body: &mut Body) {
        self.at_starts.sort_unstable();
        for loads in self.at_starts.chunk_by(|(one, _), (other, _)| one == other) {
            let (block, _) = loads[0];
            let at = body.phis(block).len();
            body.blocks[block].splice(at..at, loads.iter().map(|&(_, load)| load));
        }
        for (block, inst) in self.at_ends {
            let insts = &mut body.blocks[block];
            insts.insert(insts.len() - 1, inst);
        }
        let entry = body.entry();
        body.blocks[entry].splice(..0, self.allocas);
        self.ssa.finish(body);
    }
}
