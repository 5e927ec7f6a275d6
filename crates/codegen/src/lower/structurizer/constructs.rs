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

use super::regions::{EdgeKind, Node, Regions};
use super::{Slot, deeper, hints};
use crate::lower::context::Context;
use crate::support::error::Result;
use crate::target::structure::{Merge, Structure};

/// From this depth on, regions follow each other behind guards instead of nesting, so that only
/// loops go deeper.
const FLAT_DEPTH: u32 = 32;

/// The uses of the selector. Most functions have writes and no reads.
#[derive(Default)]
pub(super) struct Selector {
    pub(super) writes: Vec<(Value, Block)>,
    pub(super) reads: Vec<(Value, Point)>,
}

type Slots = SmallVec<[Slot; 2]>;

/// Control that is on its way to whichever block is placed next.
#[derive(Default)]
struct Flow {
    slots: Slots,
    /// The header of a construct that has just ended, which that block is to be the merge of.
    header: Option<Block>,
    /// How many of the original edges it stands for.
    edges: i32,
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
    Region(Node, u32),
    /// Lay out a region at this depth, as an arm of the innermost selection.
    Arm(Node, Slots, u32),
    /// Send the flow to the merge of the innermost selection.
    EndArm,
    EndSelection,
    EndLoop,
}

/// How a branch gets to one of its targets.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    /// The target's region is nested in the branch's construct.
    Arm,
    /// Nothing else falls out of the branch, so the target can follow it without a guard.
    Next,
    Fall,
    Break,
    Continue,
}

struct Target {
    block: Block,
    route: Route,
    slots: Slots,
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
    let tasks = vec![Task::Region(Node::Block(body.entry()), 0)];
    body.order.clear();
    let (structure, selector, open_loops, open_selections) = Default::default();
    let mut layout =
        Layout { cx, body, cfg, regions, structure, selector, tasks, open_loops, open_selections };
    let mut flow = Flow::default();
    while let Some(task) = layout.tasks.pop() {
        flow = layout.perform(task, flow)?;
    }
    layout.close(flow);
    Ok((layout.structure, layout.selector))
}

impl Layout<'_> {
    fn builder(&mut self, block: Block) -> Builder<'_> {
        Builder::new(self.body, self.cx.types, block)
    }

    /// Places `block`, as where `flow` goes.
    fn land(&mut self, flow: Flow, block: Block) {
        flow.slots.iter().for_each(|slot| *slot.target(&mut self.body.dfg) = block);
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
        smallvec![Slot {
            terminator: self.builder(block).inst(Op::Jump(block), Type::VOID, &[]),
            index: 0
        }]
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

    /// Places a block that tests whether `flow` is meant for `target`. Gives it, and its slots for
    /// yes and for no.
    fn test_selector(&mut self, flow: Flow, target: Block) -> (Block, [Slot; 2]) {
        let block = self.land_in_new_block(flow);
        let mut b = self.builder(block);
        let selector = b.body.dfg.leaf(Op::Forward, Type::I32);
        let is_meant = b.icmp_with(IntPredicate::Eq, selector, target.index() as u64);
        let terminator = b.inst(Op::Branch([block; 2]), Type::VOID, &[is_meant]);
        self.selector.reads.push((selector, Point::Start(block)));
        (block, [0, 1].map(|index| Slot { terminator, index }))
    }

    /// Takes the flow before a task to the flow after it.
    fn perform(&mut self, task: Task, flow: Flow) -> Result<Flow> {
        const OPENED: &str = "a construct is opened when its end is scheduled";
        Ok(match task {
            Task::Region(node, depth) if flow.edges == self.regions[node].incoming => {
                self.node(node, flow, depth, true)?
            }
            Task::Region(node, depth) => self.guarded(node, flow, depth)?,
            Task::Arm(node, slots, depth) => {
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

    fn guarded(&mut self, node: Node, flow: Flow, depth: u32) -> Result<Flow> {
        let edges = self.regions[node].incoming;
        let others = flow.edges - edges;
        let (guard, [enter, skip]) = self.test_selector(flow, node.entry());
        self.structure[guard] =
            Some(Merge::Selection { merge: guard, control: SelectionControl::None });
        self.open_selections.push(Flow {
            slots: smallvec![skip],
            header: Some(guard),
            edges: others,
        });
        let holds_children = depth < FLAT_DEPTH;
        if !holds_children {
            self.schedule_children(node, depth, |_| true);
        }
        self.tasks.extend([Task::EndSelection, Task::EndArm]);
        self.node(
            node,
            Flow { slots: smallvec![enter], header: None, edges },
            deeper(depth)?,
            holds_children,
        )
    }

    fn schedule_children(&mut self, node: Node, depth: u32, wanted: impl Fn(Node) -> bool) {
        let first = self.tasks.len();
        let children = self.regions.children(node).filter(|&child| wanted(child));
        self.tasks.extend(children.map(|child| Task::Region(child, depth)));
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
        let targets = self.targets(block, depth);
        // A child with one edge into it is an arm if any is.
        let next =
            targets.iter().find(|target| target.route == Route::Next).map(|target| target.block);
        let has_arms = targets.iter().any(|target| target.route == Route::Arm);
        let is_arm =
            |child: Node| has_arms && regions[child].incoming == 1 && Some(child.entry()) != next;
        self.schedule_children(node, depth, |child| with_children && !is_arm(child));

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

    fn start_loop(&mut self, first: Block, flow: Flow, depth: u32) -> Result<Flow> {
        let header = self.land_in_new_block(flow);
        let continue_target = self.body.blocks.push(Vec::new());
        let latches = self
            .cfg
            .predecessors(first)
            .iter()
            .filter(|&&from| self.regions.loops.contains(first, from));
        let hint = latches.clone().find_map(|&latch| {
            hints::loop_control(self.cx, self.body, self.body.terminator(latch))
        });
        let (control, parameter) = hint.unwrap_or((LoopControl::None, None));
        self.structure[header] =
            Some(Merge::Loop { merge: header, continue_target, control, parameter });
        let back_edges = latches.count() as i32;
        self.open_loops.push(OpenLoop {
            header,
            first,
            continue_target,
            breaks: Slots::new(),
            back_edges,
        });
        self.tasks.extend([Task::EndLoop, Task::Region(Node::Block(first), deeper(depth)?)]);
        Ok(Flow { slots: self.open_jump(header), ..Flow::default() })
    }

    /// `flow` fell out of inner loops, to continue this one or to leave it too.
    fn end_loop(&mut self, open: OpenLoop, flow: Flow) -> Flow {
        let OpenLoop { header, first, continue_target, mut breaks, back_edges } = open;
        let mut continuing = Flow::default();
        if back_edges == 0 {
            breaks.extend(self.close(flow));
        } else if back_edges == flow.edges {
            continuing.slots = self.close(flow);
        } else {
            let (_, [again, leave]) = self.test_selector(flow, first);
            continuing.slots.push(again);
            breaks.push(leave);
        }
        self.land(continuing, continue_target);
        self.builder(continue_target).jump(header);
        Flow { slots: breaks, header: Some(header), edges: self.regions[Node::Loop(first)].exits }
    }

    /// The different targets of a block, in the order in which they are to be placed.
    fn targets(&self, block: Block, depth: u32) -> Vec<Target> {
        let regions = self.regions;
        let terminator = self.body.terminator(block);
        let mut edges: SmallVec<[_; 2]> =
            self.body.successors(block).iter().copied().zip(0..).collect();
        edges.sort_unstable();
        let target = |edges: &[(Block, usize)]| {
            let to = edges[0].0;
            let route = match regions.edge_kind(block, to) {
                EdgeKind::Break => Route::Break,
                EdgeKind::Continue => Route::Continue,
                EdgeKind::Forward
                    if regions[regions.node(to)].incoming == 1 && depth < FLAT_DEPTH =>
                {
                    Route::Arm
                }
                EdgeKind::Forward => Route::Fall,
            };
            Target {
                block: to,
                route,
                slots: edges.iter().map(|&(_, index)| Slot { terminator, index }).collect(),
            }
        };
        let mut targets: Vec<Target> =
            edges.chunk_by(|one, other| one.0 == other.0).map(target).collect();
        targets.sort_unstable_by_key(|target| target.slots[0].index);

        // After `if (c) return;`, the rest need not nest. If no arm falls out, the largest is the
        // rest.
        let region = |target: &Target| &regions[regions.node(target.block)];
        let falls = |target: &Target| {
            target.route == Route::Fall || target.route == Route::Arm && region(target).outgoing > 0
        };
        let falling = targets.iter().filter(|target| falls(target)).count();
        let candidates = targets
            .iter_mut()
            .filter(|target| target.route == Route::Arm && falling == usize::from(falls(target)));
        if let Some(next) = candidates.max_by_key(|target| region(target).size) {
            next.route = Route::Next;
        }
        targets
    }

    /// A terminator with no arms, and at most two targets.
    fn plain_branch(&mut self, block: Block, mut targets: Vec<Target>) -> Flow {
        let terminator = self.body.terminator(block);
        let numbered =
            targets.iter().filter(|target| matches!(target.route, Route::Fall | Route::Break));
        match *numbered.map(|target| target.block).collect::<SmallVec<[Block; 2]>>() {
            [only] => self.write_selector(block, only),
            [if_true, if_false] => {
                let number = self.body.build_at_end(self.cx.types, block, |b| {
                    let [condition] = b.args(terminator);
                    let numbers = [if_true, if_false].map(|to| b.i32(to.index() as u32));
                    b.select(condition, numbers[0], numbers[1])
                });
                self.selector.writes.push((number, block));
            }
            _ => {}
        }
        if !targets.is_empty() && targets.iter().all(|target| target.route == targets[0].route) {
            self.body.dfg[terminator].op = Op::Jump(block);
            self.body.dfg.set_operands(terminator, &[]);
            targets.iter_mut().for_each(|target| target.slots.clear());
            targets[0].slots.push(Slot { terminator, index: 0 });
        }
        let mut flow = Flow::default();
        targets.into_iter().for_each(|target| self.send(target.route, target.slots, &mut flow));
        flow
    }

    fn start_selection(&mut self, header: Block, targets: Vec<Target>, depth: u32) {
        let mut merging = Flow { header: Some(header), ..Flow::default() };
        self.tasks.push(Task::EndSelection);
        // One target can be reached straight through the merge. The others each need a block in the
        // construct.
        let direct =
            targets.iter().position(|target| matches!(target.route, Route::Next | Route::Fall));
        for (position, Target { block, route, slots }) in targets.into_iter().enumerate().rev() {
            if route == Route::Arm {
                self.tasks.push(Task::Arm(self.regions.node(block), slots, depth));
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
                slots
                    .iter()
                    .for_each(|slot| *slot.target(&mut self.body.dfg) = open.continue_target);
            }
            _ => {
                flow.slots.extend(slots);
                flow.edges += 1;
            }
        }
    }
}
