//! Lays the region tree out as nested selections and loops.
//!
//! A region that only one branch enters becomes an arm of that branch. Every other region follows
//! its parent's construct, in order. An edge that is no arm, break or continue falls out of the
//! constructs around it, with the number of its target in a variable, the selector. A region that
//! some of the falling edges are not meant for stands behind a guard that tests the selector.
//! Threads therefore meet again at the first block where their paths do, and structured source
//! needs no guard.

use smallvec::{SmallVec, smallvec};
use spirv_llc_ir::{Block, Body, Builder, Cfg, EntityRef, IntPredicate, Op, Type, Value};
use spirv_llc_mc_desc::{LoopControl, SelectionControl};
use spirv_llc_transforms::ssa::Point;

use super::hints::LoopHint;
use super::regions::{Node, Regions};
use super::routes::{self, FLAT_DEPTH, Route, Target};
use super::{Slot, Slots, deeper, hints};
use crate::lower::context::Context;
use crate::support::error::Result;
use crate::target::structure::{Merge, Structure};

/// The uses of the selector. Most functions have writes and no reads.
#[derive(Default)]
pub(super) struct Selector {
    pub(super) writes: Vec<(Value, Block)>,
    pub(super) reads: Vec<(Value, Point)>,
}

/// Control that is on its way to whichever block is placed next.
#[derive(Default)]
struct Flow {
    slots: Slots,
    /// The header of a construct that has just ended, which that block is to be the merge of.
    header: Option<Block>,
    /// How many of the original edges it stands for.
    edges: i32,
}

/// A block that tests whether the flow is meant for some target.
struct Guard {
    block: Block,
    if_meant: Slot,
    otherwise: Slot,
}

/// A loop that is being laid out.
struct OpenLoop {
    /// The new header, and the original one, which starts the body.
    header: Block,
    first: Block,
    continue_target: Block,
    breaks: Slots,
    /// How many back edges have not gone straight to the continue target.
    back_edges: i32,
}

/// What remains to be done. A stack of these stands in for recursion.
enum Task {
    /// Lay out a region at this depth, behind a guard unless all of the flow is meant for it.
    Region {
        node: Node,
        depth: u32,
    },
    /// Lay out a region at this depth, as the arm of the innermost selection that `slots` enter.
    Arm {
        node: Node,
        slots: Slots,
        depth: u32,
    },
    /// Send the flow to the merge of the innermost selection.
    EndArm,
    EndSelection,
    EndLoop,
}

struct Layout<'a> {
    cx: Context<'a>,
    body: &'a mut Body,
    cfg: &'a Cfg,
    regions: &'a Regions,
    structure: Structure,
    selector: Selector,
    tasks: Vec<Task>,
    open_loops: Vec<OpenLoop>,
    /// For each selection that is being laid out, what goes to its merge so far.
    open_selections: Vec<Flow>,
}

/// Rewrites the body's branches and order. Phis go on naming their old predecessors.
pub(super) fn lay_out(
    cx: Context<'_>,
    body: &mut Body,
    cfg: &Cfg,
    regions: &Regions,
) -> Result<(Structure, Selector)> {
    let tasks = vec![Task::Region { node: Node::Block(body.entry()), depth: 0 }];
    body.order.clear();
    let mut layout = Layout {
        cx,
        body,
        cfg,
        regions,
        structure: Structure::new(),
        selector: Selector::default(),
        tasks,
        open_loops: Vec::new(),
        open_selections: Vec::new(),
    };
    let mut flow = Flow::default();
    while let Some(task) = layout.tasks.pop() {
        flow = layout.perform(task, flow)?;
    }

    // The last construct needs a merge block even though nothing reaches it.
    layout.close(flow);
    Ok((layout.structure, layout.selector))
}

impl Layout<'_> {
    fn builder(&mut self, block: Block) -> Builder<'_> {
        Builder::new(self.body, self.cx.types, block)
    }

    /// Places `block`, as where `flow` goes.
    fn land(&mut self, flow: Flow, block: Block) {
        for slot in flow.slots {
            *slot.target(&mut self.body.dfg) = block;
        }
        if let Some(header) = flow.header
            && let Some(Merge::Selection { merge, .. } | Merge::Loop { merge, .. }) =
                &mut self.structure[header]
        {
            *merge = block;
        }
        self.body.order.push(block);
    }

    fn land_in_new_block(&mut self, flow: Flow) -> Block {
        let block = self.body.blocks.push(Vec::new());
        self.land(flow, block);
        block
    }

    /// Ends `block` with a jump whose target is still open.
    fn open_jump(&mut self, block: Block) -> Slots {
        let terminator = self.builder(block).inst(Op::Jump(block), Type::VOID, &[]);
        smallvec![Slot { terminator, index: 0 }]
    }

    /// Gives a construct that has just ended a merge block of its own, so that the flow can go to
    /// another's.
    fn close(&mut self, flow: Flow) -> Slots {
        if flow.header.is_none() {
            return flow.slots;
        }
        let is_reached = flow.edges > 0;
        let merge = self.land_in_new_block(flow);
        if is_reached {
            return self.open_jump(merge);
        }
        self.builder(merge).inst(Op::Unreachable, Type::VOID, &[]);
        Slots::new()
    }

    /// Places a block that tests whether `flow` is meant for `target`.
    fn test_selector(&mut self, flow: Flow, target: Block) -> Guard {
        let block = self.land_in_new_block(flow);
        let mut b = self.builder(block);

        // The selector's value is filled in once all of its writes are known.
        let selector = b.body.dfg.leaf(Op::Forward, Type::I32);
        let is_meant = b.icmp_with(IntPredicate::Eq, selector, target.index() as u64);
        let terminator = b.inst(Op::Branch([block; 2]), Type::VOID, &[is_meant]);
        self.selector.reads.push((selector, Point::Start(block)));
        let [if_meant, otherwise] = [0, 1].map(|index| Slot { terminator, index });
        Guard { block, if_meant, otherwise }
    }

    /// Takes the flow before a task to the flow after it.
    fn perform(&mut self, task: Task, flow: Flow) -> Result<Flow> {
        const OPENED: &str = "a construct is opened when its end is scheduled";
        Ok(match task {
            Task::Region { node, depth } if flow.edges == self.regions[node].incoming => {
                self.node(node, flow, depth, true)?
            }
            Task::Region { node, depth } => self.guarded(node, flow, depth)?,
            Task::Arm { node, slots, depth } => {
                self.tasks.push(Task::EndArm);
                self.node(node, Flow { slots, header: None, edges: 1 }, depth, true)?
            }
            Task::EndArm => {
                let edges = flow.edges;
                let slots = self.close(flow);
                let merging = self.open_selections.last_mut().expect(OPENED);
                merging.edges += edges;
                merging.slots.extend(slots);
                Flow::default()
            }
            Task::EndSelection => self.open_selections.pop().expect(OPENED),
            Task::EndLoop => {
                let open = self.open_loops.pop().expect(OPENED);
                self.end_loop(open, flow)
            }
        })
    }

    /// Starts a region that only some of `flow` is meant for, in a selection that the rest skips.
    fn guarded(&mut self, node: Node, flow: Flow, depth: u32) -> Result<Flow> {
        let entering = self.regions[node].incoming;
        let skipping = flow.edges - entering;
        let guard = self.test_selector(flow, node.entry());

        // A header names itself as its merge until `land` places the real one.
        let control = SelectionControl::None;
        self.structure[guard.block] = Some(Merge::Selection { merge: guard.block, control });
        self.open_selections.push(Flow {
            slots: smallvec![guard.otherwise],
            header: Some(guard.block),
            edges: skipping,
        });

        // Tasks are taken last first. So children that are scheduled now follow the selection, and
        // those that `node` schedules are inside it.
        let holds_children = depth < FLAT_DEPTH;
        if !holds_children {
            self.schedule_children(node, depth, |_| true);
        }
        self.tasks.extend([Task::EndSelection, Task::EndArm]);

        let flow = Flow { slots: smallvec![guard.if_meant], header: None, edges: entering };
        self.node(node, flow, deeper(depth)?, holds_children)
    }

    /// Makes the wanted children of a node the next tasks, in their order.
    fn schedule_children(&mut self, node: Node, depth: u32, wanted: impl Fn(Node) -> bool) {
        let first = self.tasks.len();
        let children = self.regions.children(node).filter(|&child| wanted(child));
        self.tasks.extend(children.map(|child| Task::Region { node: child, depth }));
        self.tasks[first..].reverse();
    }

    /// Starts a node that all of `flow` is meant for.
    fn node(&mut self, node: Node, flow: Flow, depth: u32, with_children: bool) -> Result<Flow> {
        let Node::Block(block) = node else {
            self.schedule_children(node, depth, |_| with_children);
            return self.start_loop(node.entry(), flow, depth);
        };
        self.land(flow, block);
        let regions = self.regions;
        let targets = routes::targets(self.body, regions, block, depth);

        // The selection schedules its own arms, and the other children follow it. A child with one
        // edge into it is an arm if any is.
        let next =
            targets.iter().find(|target| target.route == Route::Next).map(|target| target.block);
        let has_arms = targets.iter().any(|target| target.route == Route::Arm);
        let is_arm =
            |child: Node| has_arms && regions[child].incoming == 1 && Some(child.entry()) != next;
        self.schedule_children(node, depth, |child| with_children && !is_arm(child));

        // A branch whose targets all leave needs no construct, unless it is a switch or has a hint
        // to carry.
        let terminator = self.body.terminator(block);
        let control = hints::selection_control(self.cx, self.body, terminator);
        let is_switch = matches!(self.body.dfg[terminator].op, Op::Switch(_));
        if targets.len() > 1 && (has_arms || is_switch || control != SelectionControl::None) {
            self.structure[block] = Some(Merge::Selection { merge: block, control });
            self.start_selection(block, targets, deeper(depth)?);
            return Ok(Flow::default());
        }
        Ok(self.plain_branch(block, targets))
    }

    fn start_loop(&mut self, first: Block, mut flow: Flow, depth: u32) -> Result<Flow> {
        // naga would take the back edge for a `break` if the header were the merge of a loop or of
        // a switch.
        let has_breaks = |header: Block| {
            matches!(self.structure[header], Some(Merge::Loop { .. }))
                || matches!(self.body.dfg[self.body.terminator(header)].op, Op::Switch(_))
        };
        if flow.header.is_some_and(has_breaks) {
            flow = Flow { edges: flow.edges, slots: self.close(flow), header: None };
        }

        // The loop gets a header and a continue target that do nothing else, so that its first
        // block is free to head a selection.
        let header = self.land_in_new_block(flow);
        let continue_target = self.body.blocks.push(Vec::new());

        // Any of the back edges may have the hint.
        let latches = self
            .cfg
            .predecessors(first)
            .iter()
            .filter(|&&from| self.regions.loops.contains(first, from));
        let hint = latches.clone().find_map(|&latch| {
            hints::loop_control(self.cx, self.body, self.body.terminator(latch))
        });
        let LoopHint { control, parameter } = hint.unwrap_or(LoopHint::plain(LoopControl::None));
        self.structure[header] =
            Some(Merge::Loop { merge: header, continue_target, control, parameter });
        let back_edges = latches.count() as i32;

        // The body is laid out next, and the loop is closed after it.
        self.open_loops.push(OpenLoop {
            header,
            first,
            continue_target,
            breaks: Slots::new(),
            back_edges,
        });
        self.tasks.extend([
            Task::EndLoop,
            Task::Region { node: Node::Block(first), depth: deeper(depth)? },
        ]);
        Ok(Flow { slots: self.open_jump(header), ..Flow::default() })
    }

    /// `flow` fell out of inner loops, to continue this one or to leave it too.
    fn end_loop(&mut self, open: OpenLoop, flow: Flow) -> Flow {
        let OpenLoop { header, first, continue_target, mut breaks, back_edges } = open;
        let mut continuing = Flow::default();
        if back_edges == 0 {
            // Every back edge has gone straight to the continue target, so this flow leaves.
            breaks.extend(self.close(flow));
        } else if back_edges == flow.edges {
            // This flow is nothing but back edges.
            continuing.slots = self.close(flow);
        } else {
            let guard = self.test_selector(flow, first);
            continuing.slots.push(guard.if_meant);
            breaks.push(guard.otherwise);
        }
        self.land(continuing, continue_target);
        self.builder(continue_target).jump(header);
        Flow { slots: breaks, header: Some(header), edges: self.regions[Node::Loop(first)].exits }
    }

    /// A terminator with no arms, and at most two targets.
    fn plain_branch(&mut self, block: Block, mut targets: Vec<Target>) -> Flow {
        let terminator = self.body.terminator(block);

        // An edge that leaves may meet a guard, so the selector must say where it was going.
        let numbered =
            targets.iter().filter(|target| matches!(target.route, Route::Fall | Route::Break));
        match *numbered.map(|target| target.block).collect::<SmallVec<[Block; 2]>>() {
            [only] => self.write_selector(block, only),
            [if_true, if_false] => {
                let number = self.body.build_at_end(self.cx.types, block, |b| {
                    let [condition] = b.args(terminator);
                    let [if_true, if_false] =
                        [if_true, if_false].map(|to| b.i32(to.index() as u32));
                    b.select(condition, if_true, if_false)
                });
                self.selector.writes.push((number, block));
            }
            _ => {}
        }

        // Edges that go the same way differ only in the selector now, so one jump serves them.
        if !targets.is_empty() && targets.iter().all(|target| target.route == targets[0].route) {
            self.body.dfg[terminator].op = Op::Jump(block);
            self.body.dfg.set_operands(terminator, &[]);
            targets.iter_mut().for_each(|target| target.slots.clear());
            targets[0].slots.push(Slot { terminator, index: 0 });
        }

        // Breaks and continues go to the loop. The rest flows on.
        let mut flow = Flow::default();
        for target in targets {
            self.send(target.route, target.slots, &mut flow);
        }
        flow
    }

    /// Schedules the arms of a selection, and sends its other edges on their way.
    fn start_selection(&mut self, header: Block, targets: Vec<Target>, depth: u32) {
        let mut merging = Flow { header: Some(header), ..Flow::default() };
        self.tasks.push(Task::EndSelection);
        // One target can be reached straight through the merge. The others each need a block in the
        // construct.
        let direct =
            targets.iter().position(|target| matches!(target.route, Route::Next | Route::Fall));
        for (position, Target { block, route, slots }) in targets.into_iter().enumerate().rev() {
            if route == Route::Arm {
                self.tasks.push(Task::Arm { node: self.regions.node(block), slots, depth });
            } else if Some(position) == direct {
                self.write_selector(header, block);
                self.send(route, slots, &mut merging);
            } else {
                let edge = self.land_in_new_block(Flow { slots, header: None, edges: 1 });
                self.write_selector(edge, block);
                let slots = self.open_jump(edge);
                self.send(route, slots, &mut merging);
            }
        }
        self.open_selections.push(merging);
    }

    fn write_selector(&mut self, block: Block, target: Block) {
        let number = self.builder(block).i32(target.index() as u32);
        self.selector.writes.push((number, block));
    }

    /// Sends one edge that is no arm on its way.
    fn send(&mut self, route: Route, slots: Slots, flow: &mut Flow) {
        match (route, self.open_loops.last_mut()) {
            (Route::Break, Some(open)) => open.breaks.extend(slots),
            (Route::Continue, Some(open)) => {
                open.back_edges -= 1;
                for slot in slots {
                    *slot.target(&mut self.body.dfg) = open.continue_target;
                }
            }
            _ => {
                flow.slots.extend(slots);
                flow.edges += 1;
            }
        }
    }
}
