//! Turns variables that are written in several blocks into values and phis.
//!
//! A phi is made only when a read needs it, and a variable costs time in its own writes, reads and phis, whatever the
//! size of the function.

use spirv_llc_ir::{Block, Body, Cfg, Dfg, Dominators, EntityRef, Frontiers, Op, Type, Value};

/// A place where a variable is read.
#[derive(Clone, Copy)]
pub(crate) enum Point {
    Start(Block),
    End(Block),
}

/// Something that is written and read, and undefined until it is written.
pub(crate) struct Variable<'a> {
    pub(crate) ty: Type,
    /// What it holds at the end of each block that writes it. Of two entries for a block, the later counts.
    pub(crate) writes: &'a [(Value, Block)],
    /// Whether a write may be read in a later iteration of a loop whose header dominates every write.
    pub(crate) outlives_iterations: bool,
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
pub(crate) struct SsaBuilder {
    pub(crate) cfg: Cfg,
    pub(crate) dominators: Dominators,
    frontiers: Frontiers,
    phis: Vec<(Block, Value)>,

    sites: Vec<Site>,
    /// Each block's index among the sites. It is stale unless that site names the block.
    site_indices: Vec<u32>,
    /// From each of these positions in the dominator tree's preorder onwards, the nearest site that dominates a block.
    nearest_sites: Vec<(u32, Option<u32>)>,
    unfilled_phis: Vec<(Block, Value)>,
}

impl SsaBuilder {
    pub(crate) fn new(body: &Body) -> Self {
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(body, &cfg);
        Self {
            frontiers: Frontiers::new(body, &cfg, &dominators),
            cfg,
            dominators,
            phis: Vec::new(),
            sites: Vec::new(),
            site_indices: vec![0; body.blocks.len()],
            nearest_sites: Vec::new(),
            unfilled_phis: Vec::new(),
        }
    }

    /// Makes each placeholder in `reads` an alias of the variable's value at its point.
    pub(crate) fn resolve(&mut self, dfg: &mut Dfg, variable: &Variable<'_>, reads: &[(Value, Point)]) {
        if reads.is_empty() {
            return;
        }
        self.find_sites(variable);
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
    }

    /// Puts the new phis in their blocks, and the values in place of the placeholders.
    pub(crate) fn finish(mut self, body: &mut Body) {
        self.phis.sort_unstable();
        for phis in self.phis.chunk_by(|one, other| one.0 == other.0) {
            body.blocks[phis[0].0].splice(..0, phis.iter().map(|entry| entry.1));
        }
        body.dfg.resolve_aliases();
    }

    /// Lists the writes and their iterated dominance frontier.
    fn find_sites(&mut self, variable: &Variable<'_>) {
        let Self { sites, site_indices, dominators, frontiers, .. } = self;
        sites.clear();
        let mut site_of = |sites: &mut Vec<Site>, block: Block| {
            let index = &mut site_indices[block.index()];
            if sites.get(*index as usize).is_none_or(|site| site.block != block) {
                *index = sites.len() as u32;
                sites.push(Site { block, written: None, is_join: false, phi: None, above: None });
            }
            *index as usize
        };
        let (mut first, mut last) = (u32::MAX, 0);
        for &(value, block) in variable.writes {
            let (site, position) = (site_of(sites, block), dominators.positions(block).start);
            sites[site].written = Some(value);
            (first, last) = (first.min(position), last.max(position));
        }
        let mut next = 0;
        while let Some(site) = sites.get(next) {
            for join in frontiers.of(dominators, site.block) {
                let below = dominators.positions(join);
                if variable.outlives_iterations || !(below.contains(&first) && below.contains(&last)) {
                    let site = site_of(sites, join);
                    sites[site].is_join = true;
                }
            }
            next += 1;
        }
    }

    fn index_sites(&mut self) {
        let Self { sites, nearest_sites, dominators, .. } = self;
        sites.sort_unstable_by_key(|site| dominators.positions(site.block).start);
        nearest_sites.clear();
        nearest_sites.push((0, None));
        let mut open: Option<u32> = None;
        for index in 0..=sites.len() {
            let start = sites.get(index).map_or(u32::MAX, |site| dominators.positions(site.block).start);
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
        let (Point::Start(block) | Point::End(block)) = point;
        let position = self.dominators.positions(block).start;
        let mut nearest = self.nearest_sites[self.nearest_sites.partition_point(|run| run.0 <= position) - 1].1;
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
