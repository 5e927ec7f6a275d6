//! Gives each cycle that has several entries a new header, which dispatches to the entry that was
//! meant.
//!
//! ```text
//! entry: br %c, a, b       entry:    br %c, dispatch(a), dispatch(b)
//! a:     br b              dispatch: switch on the position that it is given: a or b
//! b:     br %d, a, exit    a:        br b
//!                          b:        br %d, dispatch(a), exit
//! ```
//!
//! An edge says where it was going by its target's position in the loop forest. A loop is a run of
//! positions, so a dispatcher passes an edge on to an inner one with one test, however many entries
//! that has.

use hashbrown::HashMap;
use spirv_llc_ir::{
    BinaryOp, Block, Body, Builder, Cfg, IntPredicate, Loops, Op, SecondaryMap, Type, Types, Value,
    reverse_postorder,
};

use super::Slot;

/// The new header of a loop.
struct Dispatcher {
    block: Block,
    /// The blocks and inner loops, other than the header, that are reached straight from outside
    /// the loop.
    entries: Vec<Block>,
    /// The position that each edge into it carries.
    incoming: Vec<(Value, Block)>,
}

/// By the loop's old header.
type Dispatchers = HashMap<Block, Dispatcher>;

/// Returns whether the graph was irreducible. Phis go on naming their old predecessors.
pub(super) fn add_dispatchers(types: &Types, body: &mut Body, cfg: &Cfg, loops: &Loops) -> bool {
    let mut dispatchers = find_entries(body, cfg, loops);
    if dispatchers.is_empty() {
        return false;
    }

    // Each edge that enters such a loop, or goes back to its header, goes to its dispatcher
    // instead. One that enters several goes to the outermost.
    for position in 0..body.order.len() {
        let from = body.order[position];
        for index in 0..body.successors(from).len() {
            let to = body.successors(from)[index];
            let header =
                if loops.contains(to, from) { Some(to) } else { loops.outermost_apart(to, from) };
            if let Some(dispatcher) = header.and_then(|header| dispatchers.get_mut(&header)) {
                let slot = Slot { terminator: body.terminator(from), index };
                dispatcher.receive(types, body, slot, loops.positions(to).start);
            }
        }
    }
    // An outer loop comes first, since it adds edges to the dispatchers inside it.
    for &header in loops.headers() {
        if let Some(dispatcher) = dispatchers.remove(&header) {
            dispatcher.build(types, body, loops, header, &mut dispatchers);
        }
    }
    body.order = reverse_postorder(body);
    true
}

/// An empty dispatcher for each loop that has an entry besides its header.
fn find_entries(body: &mut Body, cfg: &Cfg, loops: &Loops) -> Dispatchers {
    let mut dispatchers = Dispatchers::new();
    // For each loop, the least depth of a loop that an edge enters on its way to one of the loop's
    // other entries.
    let mut inner_depths = SecondaryMap::<Block, u32>::with_default(u32::MAX);
    let plain_blocks = body.order.iter().filter(|&&block| !loops.is_header(block));
    for &block in plain_blocks.chain(loops.headers().iter().rev()) {
        let Some(header) = loops.enclosing(block) else { continue };

        // The block is an entry of its loop if an edge to it, or into it, comes from outside that
        // loop.
        let entered =
            cfg.predecessors(block).iter().filter_map(|&from| loops.outermost_apart(block, from));
        let depth =
            entered.map(|outermost| loops.depth(outermost)).fold(inner_depths[block], u32::min);
        if depth <= loops.depth(header) {
            inner_depths[header] = inner_depths[header].min(depth);
            let empty = || Dispatcher {
                block: body.blocks.push(Vec::new()),
                entries: Vec::new(),
                incoming: Vec::new(),
            };
            dispatchers.entry(header).or_insert_with(empty).entries.push(block);
        }
    }
    dispatchers
}

impl Dispatcher {
    /// Takes over an edge, through a block that stands for its target's position.
    fn receive(&mut self, types: &Types, body: &mut Body, slot: Slot, position: u32) {
        let edge = body.blocks.push(Vec::new());
        *slot.target(&mut body.dfg) = edge;
        let mut b = Builder::new(body, types, edge);
        self.incoming.push((b.i32(position), edge));
        let jump = b.inst(Op::Jump(self.block), Type::VOID, &[]);
        body.copy_attachments(slot.terminator, jump);
    }

    fn build(
        self,
        types: &Types,
        body: &mut Body,
        loops: &Loops,
        header: Block,
        others: &mut Dispatchers,
    ) {
        let b = &mut Builder::new(body, types, self.block);
        let position = b.phi(Type::I32, &self.incoming);

        // A plain entry is a case of the final switch, whose default is the old header.
        let mut operands = vec![position];
        let mut targets = vec![header];
        for entry in self.entries {
            let positions = loops.positions(entry);
            let Some(inner) = others.get_mut(&entry) else {
                operands.push(b.i32(positions.start));
                targets.push(entry);
                continue;
            };

            // An inner loop with a dispatcher of its own takes every position in its run.
            let offset = b.binary_with(BinaryOp::Sub, position, positions.start.into());
            let is_inside = b.icmp_with(IntPredicate::Ult, offset, positions.len() as u64);
            let next = b.new_block();
            b.branch(is_inside, inner.block, next);
            inner.incoming.push((position, b.block()));
            b.start_block(next);
        }
        let targets = b.body.dfg.block_list(targets);
        b.inst(Op::Switch(targets), Type::VOID, &operands);
    }
}
