//! Turns variables that are written in several blocks into values and phis.
//!
//! ```text
//! left:  v = 1     left:
//! right: v = 2     right:
//! join:  read v    join:  %v = phi i32 [ 1, %left ], [ 2, %right ]
//! ```
//!
//! The blocks that write a variable, and the joins where those writes may meet, are its sites. A
//! read takes the value of the nearest site that dominates it.
//!
//! A phi is made only when a read needs it, and a variable costs time in its own writes, reads and
//! phis, whatever the size of the function. Many variables that meet at many joins still need a
//! quadratic number of phi entries, so the builder works on a budget.

use spirv_llc_ir::{
    Block, Body, Cfg, Dfg, Dominators, EntityRef, Frontiers, Loops, Op, Type, Value,
};

/// What each write and read adds to the budget, which counts the joins that are found and the
/// entries of their phis.
const ALLOWANCE: usize = 64;

/// A variable needs more phis than the budget has left.
pub struct OverBudget;

/// A place where a variable is read.
#[derive(Clone, Copy)]
pub enum Point {
    /// Before a block's first instruction.
    Start(Block),
    /// Before a block's terminator.
    End(Block),
}

impl Point {
    fn block(self) -> Block {
        let (Self::Start(block) | Self::End(block)) = self;
        block
    }
}

/// Something that is written and read, and undefined until it is written.
pub struct Variable<'a> {
    /// The type of its values.
    pub ty: Type,
    /// What it holds at the end of each block that writes it. Of two entries for a block, the later
    /// counts.
    pub writes: &'a [(Value, Block)],
    /// Whether a write may be read in a later iteration of a loop whose header dominates every
    /// write.
    pub outlives_iterations: bool,
}

/// A block that writes the current variable, or where its values meet.
struct Site {
    block: Block,
    written: Option<Value>,
    is_join: bool,
    phi: Option<Value>,
    /// The nearest other site that dominates this one.
    above: Option<u32>,
}

/// Builds the phis of a body whose edges no longer change.
pub struct SsaBuilder {
    /// The body's edges.
    pub cfg: Cfg,
    /// The body's dominator tree.
    pub dominators: Dominators,
    frontiers: Frontiers,
    loops: Loops,
    phis: Vec<(Block, Value)>,
    budget: usize,

    sites: Vec<Site>,
    /// Each block's index among the sites. It is stale unless that site names the block.
    site_indices: Vec<u32>,
    /// From each of these positions in the dominator tree's preorder onwards, the nearest site that
    /// dominates a block.
    nearest_sites: Vec<(u32, Option<u32>)>,
    joins: Vec<Block>,
    unfilled_phis: Vec<(Block, Value)>,
}

impl SsaBuilder {
    /// `budget` is what may be spent beyond the variables' allowances.
    pub fn new(body: &Body, budget: usize) -> Self {
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(body, &cfg);
        Self {
            frontiers: Frontiers::new(body, &cfg, &dominators),
            loops: Loops::new(body, &cfg),
            cfg,
            dominators,
            phis: Vec::new(),
            budget,
            sites: Vec::new(),
            site_indices: vec![0; body.blocks.len()],
            nearest_sites: Vec::new(),
            joins: Vec::new(),
            unfilled_phis: Vec::new(),
        }
    }

    /// Makes each placeholder in `reads` an alias of the variable's value at its point. A failure
    /// changes nothing.
    pub fn resolve(
        &mut self,
        dfg: &mut Dfg,
        variable: &Variable<'_>,
        reads: &[(Value, Point)],
    ) -> Result<(), OverBudget> {
        if reads.is_empty() {
            return Ok(());
        }
        self.budget += ALLOWANCE * (variable.writes.len() + reads.len());

        // Only this step can fail, and it leaves the function alone.
        self.find_sites(variable, reads)?;
        self.index_sites();

        // A read that meets a join gets a phi, which has no entries yet.
        for &(placeholder, point) in reads {
            let value = self.value_at(dfg, variable.ty, point);
            dfg.replace(placeholder, value);
        }

        // Each entry is one more read, at the end of a predecessor, and may ask for further phis.
        let mut incoming = Vec::new();
        while let Some((block, phi)) = self.unfilled_phis.pop() {
            incoming.clear();
            for at in 0..self.cfg.predecessors(block).len() {
                let from = self.cfg.predecessors(block)[at];
                incoming.push((self.value_at(dfg, variable.ty, Point::End(from)), from));
            }
            dfg.set_incoming(phi, &incoming);
            self.phis.push((block, phi));
        }
        Ok(())
    }

    /// Puts the new phis in their blocks, and the values in place of the placeholders.
    pub fn finish(mut self, body: &mut Body) {
        self.phis.sort_unstable();
        for phis in self.phis.chunk_by(|one, other| one.0 == other.0) {
            body.blocks[phis[0].0].splice(..0, phis.iter().map(|entry| entry.1));
        }
        body.dfg.resolve_aliases();
    }

    /// Lists the writes, and as much of their iterated dominance frontier as a read can see.
    fn find_sites(
        &mut self,
        variable: &Variable<'_>,
        reads: &[(Value, Point)],
    ) -> Result<(), OverBudget> {
        let Self { sites, site_indices, cfg, dominators, frontiers, loops, budget, joins, .. } =
            self;
        sites.clear();

        // Checking an index against its site spares clearing the table for each variable.
        let mut site_of = |sites: &mut Vec<Site>, block: Block| {
            let index = &mut site_indices[block.index()];
            if sites.get(*index as usize).is_none_or(|site| site.block != block) {
                *index = sites.len() as u32;
                sites.push(Site { block, written: None, is_join: false, phi: None, above: None });
            }
            *index as usize
        };

        // A block dominates every write if its subtree holds the first and the last of them, in the
        // dominator tree's preorder.
        let mut first = u32::MAX;
        let mut last = 0;
        for &(value, block) in variable.writes {
            let site = site_of(sites, block);
            let position = dominators.positions(block).start;
            sites[site].written = Some(value);
            first = first.min(position);
            last = last.max(position);
        }

        // A variable that is written before every other use, as most are, needs no joins outside
        // what that dominates.
        let precedes_uses = |&top: &Block| {
            let precedes = |&(_, point): &(Value, Point)| {
                dominators.dominates(top, point.block())
                    && !matches!(point, Point::Start(block) if block == top)
            };
            dominators.positions(top).contains(&last) && reads.iter().all(precedes)
        };
        let top = dominators.preorder().get(first as usize).copied().filter(precedes_uses);

        // A join writes the variable too, so `sites` is also the work list. `Frontiers` leaves back
        // edges out, and the headers of the loops around a site stand for them.
        let mut next = 0;
        frontiers.reset();
        while let Some(site) = sites.get(next) {
            frontiers.find(dominators, site.block, joins);
            joins.extend(loops.is_header(site.block).then_some(site.block));
            joins.extend(loops.enclosing(site.block));
            for join in joins.drain(..) {
                let below = dominators.positions(join);
                let is_under_top =
                    top.is_none_or(|top| top != join && dominators.dominates(top, join));
                // A join above every write can only bring a value from an earlier iteration.
                let dominates_writes = below.contains(&first) && below.contains(&last);
                let is_seen = is_under_top && (variable.outlives_iterations || !dominates_writes);

                let mut cost = 1;
                if is_seen {
                    let site = site_of(sites, join);
                    if !sites[site].is_join {
                        // Its phi is paid for now, so that filling it cannot fail.
                        cost = cfg.predecessors(join).len();
                    }
                    sites[site].is_join = true;
                }
                *budget = budget.checked_sub(cost).ok_or(OverBudget)?;
            }
            next += 1;
        }
        Ok(())
    }

    /// Fills `nearest_sites` and each site's `above`.
    fn index_sites(&mut self) {
        let Self { sites, nearest_sites, dominators, .. } = self;
        sites.sort_unstable_by_key(|site| dominators.positions(site.block).start);
        nearest_sites.clear();
        nearest_sites.push((0, None));

        // Subtrees nest like brackets in the preorder. `open` is the innermost site whose subtree
        // has begun and not ended. One round past the last site ends them all.
        let mut open: Option<u32> = None;
        for index in 0..=sites.len() {
            let start =
                sites.get(index).map_or(u32::MAX, |site| dominators.positions(site.block).start);
            while let Some(site) = open.map(|open| &sites[open as usize])
                && dominators.positions(site.block).end <= start
            {
                open = site.above;
                nearest_sites.push((dominators.positions(site.block).end, open));
            }
            if let Some(site) = sites.get_mut(index) {
                site.above = open;
                open = Some(index as u32);
                nearest_sites.push((start, open));
            }
        }
    }

    /// The variable's value at `point`. A phi that this makes is left in `unfilled_phis`.
    fn value_at(&mut self, dfg: &mut Dfg, ty: Type, point: Point) -> Value {
        let block = point.block();
        let position = self.dominators.positions(block).start;
        let run = self.nearest_sites.partition_point(|&(start, _)| start <= position) - 1;
        let (_, mut nearest) = self.nearest_sites[run];

        // The nearest site answers, unless its write comes after the point and it is no join.
        while let Some(site) = nearest.map(|index| &mut self.sites[index as usize]) {
            let precedes_write = matches!(point, Point::Start(_)) && site.block == block;
            if let Some(value) = site.written.filter(|_| !precedes_write) {
                return value;
            } else if site.is_join {
                return *site.phi.get_or_insert_with(|| {
                    let phi = dfg.leaf(Op::Forward, ty);
                    self.unfilled_phis.push((site.block, phi));
                    phi
                });
            }
            nearest = site.above;
        }
        dfg.undef(ty)
    }
}
