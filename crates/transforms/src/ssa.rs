//! Turns variables that are written in several blocks into values and phis.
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
        self.find_sites(variable, reads)?;
        self.index_sites();
        for &(placeholder, point) in reads {
            let value = self.value_at(dfg, variable.ty, point);
            dfg.replace(placeholder, value);
        }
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
        let mut site_of = |sites: &mut Vec<Site>, block: Block| {
            let index = &mut site_indices[block.index()];
            if sites.get(*index as usize).is_none_or(|site| site.block != block) {
                *index = sites.len() as u32;
                sites.push(Site { block, written: None, is_join: false, phi: None, above: None });
            }
            *index as usize
        };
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
        let mut next = 0;
        frontiers.reset();
        while let Some(site) = sites.get(next) {
            frontiers.find(dominators, site.block, joins);
            joins.extend(loops.is_header(site.block).then_some(site.block));
            joins.extend(loops.enclosing(site.block));
            for join in joins.drain(..) {
                let below = dominators.positions(join);
                let is_seen = top.is_none_or(|top| top != join && dominators.dominates(top, join))
                    && (variable.outlives_iterations
                        || !(below.contains(&first) && below.contains(&last)));
                let site = is_seen.then(|| site_of(sites, join));
                let is_new =
                    site.is_some_and(|site| !std::mem::replace(&mut sites[site].is_join, true));
                *budget = budget
                    .checked_sub(if is_new { cfg.predecessors(join).len() } else { 1 })
                    .ok_or(OverBudget)?;
            }
            next += 1;
        }
        Ok(())
    }

    fn index_sites(&mut self) {
        let Self { sites, nearest_sites, dominators, .. } = self;
        sites.sort_unstable_by_key(|site| dominators.positions(site.block).start);
        nearest_sites.clear();
        nearest_sites.push((0, None));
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
                site.above = open.replace(index as u32);
                nearest_sites.push((start, open));
            }
        }
    }

    fn value_at(&mut self, dfg: &mut Dfg, ty: Type, point: Point) -> Value {
        let block = point.block();
        let position = self.dominators.positions(block).start;
        let mut nearest =
            self.nearest_sites[self.nearest_sites.partition_point(|run| run.0 <= position) - 1].1;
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
