//! Gives each cycle that has several entries a new header, which dispatches to the entry that was meant.

use hashbrown::HashMap;
use spirv_llc_ir::{Block, Body, Builder, Cfg, Loops, Op, Type, Types, reverse_postorder};

use super::Slot;

/// The edges that reach a loop's blocks from outside it, and those that return to its header from inside.
#[derive(Default)]
struct Arrivals {
    entering: Vec<Slot>,
    returning: Vec<Slot>,
}

/// Returns whether the graph was irreducible. Phis go on naming their old predecessors.
pub(super) fn add_dispatchers(types: &Types, body: &mut Body, cfg: &Cfg, loops: &Loops) -> bool {
    let enters_midway = |from, to| loops.enclosing(to).is_some_and(|header| !loops.contains(header, from));
    if !body.order.iter().any(|&from| cfg.successors(from).iter().any(|&to| enters_midway(from, to))) {
        return false;
    }
    let mut arrivals = HashMap::<Block, Arrivals>::new();
    for &from in &body.order {
        for (index, &to) in body.successors(from).iter().enumerate() {
            let slot = Slot { terminator: body.terminator(from), index };
            if loops.contains(to, from) {
                arrivals.entry(to).or_default().returning.push(slot);
            } else if let Some(header) = outermost_entered(loops, from, to) {
                arrivals.entry(header).or_default().entering.push(slot);
            }
        }
    }
    // An outer loop comes first, since its dispatcher may enter an inner loop midway.
    for &header in loops.headers() {
        let Arrivals { entering, returning } = arrivals.remove(&header).unwrap_or_default();
        if entering.iter().all(|slot| *slot.target(&mut body.dfg) == header) {
            continue;
        }
        let dispatcher = dispatch(types, body, header, entering.into_iter().chain(returning));
        for (index, &entry) in body.successors(dispatcher).iter().enumerate() {
            if let Some(inner) = outermost_entered(loops, header, entry) {
                arrivals
                    .entry(inner)
                    .or_default()
                    .entering
                    .push(Slot { terminator: body.terminator(dispatcher), index });
            }
        }
    }
    body.order = reverse_postorder(body);
    true
}

/// The outermost loop that holds `to` and not `from`.
fn outermost_entered(loops: &Loops, from: Block, to: Block) -> Option<Block> {
    let around = std::iter::successors(loops.innermost(to), |&header| loops.enclosing(header));
    around.take_while(|&header| !loops.contains(header, from)).last()
}

/// Sends `edges` to a new block, which switches to where each went.
fn dispatch(types: &Types, body: &mut Body, header: Block, edges: impl Iterator<Item = Slot>) -> Block {
    let dispatcher = body.append_block();
    let b = &mut Builder::new(body, types, dispatcher);
    let mut entries = vec![header];
    let mut numbers: HashMap<Block, u32> = HashMap::from([(header, 0)]);
    let mut incoming = Vec::new();
    for slot in edges {
        let edge = b.new_block();
        let entry = std::mem::replace(slot.target(&mut b.body.dfg), edge);
        let number = *numbers.entry(entry).or_insert_with(|| {
            entries.push(entry);
            entries.len() as u32 - 1
        });
        incoming.push((b.i32(number), edge));
        b.start_block(edge);
        let jump = b.inst(Op::Jump(dispatcher), Type::VOID, &[]);
        b.body.copy_attachments(slot.terminator, jump);
    }
    let b = &mut Builder::new(body, types, dispatcher);
    let mut operands = vec![b.phi(Type::I32, &incoming)];
    operands.extend((1..entries.len() as u32).map(|number| b.i32(number)));
    let entries = b.body.dfg.block_list(entries);
    b.inst(Op::Switch(entries), Type::VOID, &operands);
    dispatcher
}
