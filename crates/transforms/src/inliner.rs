//! Replaces calls by their callees' code, from the caller downwards, so that the work is linear in
//! the result.
//!
//! ```text
//! define i32 @nonzero(i32 %x) {
//!   %zero = icmp eq i32 %x, 0                 %zero = icmp eq i32 %a, 0
//!   br i1 %zero, label %one, label %same      br i1 %zero, label %one, label %same
//! one:                                      one:
//!   ret i32 1                                 br label %join
//! same:                                     same:
//!   ret i32 %x                                br label %join
//! }                                         join:
//!   %n = call i32 @nonzero(i32 %a)            %n = phi i32 [ 1, %one ], [ %a, %same ]
//!   store i32 %n, ptr %p                      store i32 %n, ptr %p
//! ```
//!
//! Each block is emptied and then filled again, as a `Piece`. At a call, the piece goes on with the
//! callee's entry block, and what followed the call moves to the end of the block that returns.
//! Phis keep naming the old blocks until the end, when one pass corrects them all.

use hashbrown::HashMap;
use smallvec::SmallVec;
use spirv_llc_ir::debug_info::{DebugNode, Field, FieldValue, NodeKind};
use spirv_llc_ir::{
    Align, Block, Body, Builder, EntityRef, Flags, Function, Intrinsic, Location, Md, MdNode,
    Metadata, Module, Op, ParamFlags, Type, Value,
};

use crate::block_order::order_blocks;
use crate::limits::{LimitExceeded, PassError, Result};

/// The most values that inlining may add to a function. SPIR-V allows a module no more ids.
const MAX_GROWTH: usize = 1 << 22;

/// Inlines each call whose callee `body_of` gives, and each such call in what it inlines.
///
/// All bodies are regularized, and none reaches itself.
pub fn inline_calls<'b>(
    module: &Module,
    body: &mut Body,
    body_of: impl Fn(Function) -> Option<&'b Body>,
) -> Result<()> {
    if growth(body, &body_of)? == 0 {
        return Ok(());
    }
    let mut inliner = Inliner {
        module,
        body,
        unfinished: Vec::new(),
        allocas: Vec::new(),
        last_pieces: Vec::new(),
    };
    for block in inliner.body.order.clone() {
        inliner.schedule(block);
    }

    // A callee's instructions join the work that is left, so its own calls are met in turn.
    while let Some(mut piece) = inliner.unfinished.pop() {
        while let Some(inst) = piece.rest.pop() {
            match inliner.body.dfg[inst].op {
                Op::Call(callee) if let Some(code) = body_of(callee) => {
                    inliner.inline(&mut piece, inst, callee, code);
                    // Each call copies its callee's chains of `inlinedAt` locations.
                    if inliner.body.locations[inst].is_some()
                        && module.metadata.node_count() > MAX_GROWTH
                    {
                        let message =
                            format!("inlining makes more than {MAX_GROWTH} nodes of debug info");
                        return Err(LimitExceeded::new(message).at(inst));
                    }
                }
                // These gather in the entry block, where no loop repeats them.
                _ if inliner.body.dfg.is_fixed_alloca(inst) => inliner.allocas.push(inst),
                _ => inliner.body.blocks[piece.block].push(inst),
            }
        }
        inliner.last_pieces.push((piece.name, piece.block));
    }
    inliner.finish();
    Ok(())
}

/// How many values inlining adds. Growth past the limit is refused before any work is done.
fn growth<'b>(body: &Body, body_of: &impl Fn(Function) -> Option<&'b Body>) -> Result<usize> {
    let callees = |body: &Body| -> Vec<(Function, &'b Body)> {
        let callee = |inst: Value| {
            if let Op::Call(callee) = body.dfg[inst].op {
                Some(callee).zip(body_of(callee))
            } else {
                None
            }
        };
        body.insts().filter_map(callee).collect()
    };
    // A function's size with its callees inlined.
    let mut sizes = HashMap::<Function, usize>::new();
    // The chain of calls from `body`: each function, its calls that are still to count, and its
    // size so far. A chain may be too long for recursion.
    let mut path = vec![(None, callees(body), 0usize)];
    while let Some((function, calls, size)) = path.last_mut() {
        let Some(&(callee, code)) = calls.last() else {
            // Every call is counted. Only `body` has no function, and its sum is the answer.
            let Some(function) = *function else { return Ok(*size) };
            sizes.insert(function, *size);
            path.pop();
            continue;
        };
        match sizes.get(&callee) {
            Some(inner) => {
                *size += inner;
                calls.pop();
                if *size > MAX_GROWTH {
                    return Err(LimitExceeded::new(format!(
                        "inlining would add more than {MAX_GROWTH} values to the function"
                    )));
                }
            }
            // The call stays in the list, to be counted once its callee has a size.
            None => path.push((Some(callee), callees(code), code.dfg.len())),
        }
    }
    Ok(0)
}

/// A block that is being filled.
struct Piece {
    block: Block,
    /// Its remaining instructions, last first, so that a callee's are added in time that does not
    /// depend on the caller's.
    rest: Vec<Value>,
    /// What phis call the block that holds the terminator in `rest`.
    name: Block,
}

struct Inliner<'a> {
    module: &'a Module,
    body: &'a mut Body,
    /// The pieces that wait for their turn.
    unfinished: Vec<Piece>,
    /// What goes to the start of the entry block.
    allocas: Vec<Value>,
    /// Each name that phis use, with the block that it now means.
    last_pieces: Vec<(Block, Block)>,
}

impl Inliner<'_> {
    fn take_reversed(&mut self, block: Block) -> Vec<Value> {
        let mut insts = std::mem::take(&mut self.body.blocks[block]);
        insts.reverse();
        insts
    }

    fn schedule(&mut self, block: Block) {
        let rest = self.take_reversed(block);
        self.unfinished.push(Piece { block, rest, name: block });
    }

    /// Inlines `call`, which was taken from `piece`. The piece goes on with the callee's entry
    /// block.
    fn inline(&mut self, piece: &mut Piece, call: Value, callee: Function, code: &Body) {
        // An argument may be the result of a call that was inlined before this one.
        self.body.dfg.resolve_operands(call);

        // The call's convergence token is in a marker just before it. The callee's entry token will
        // become that one, so that its code runs with the same threads as the call did.
        let dfg = &self.body.dfg;
        let is_marker =
            |last: &mut Value| dfg[*last].op == Op::Intrinsic(Intrinsic::ConvergenceUse);
        let marker = self.body.blocks[piece.block].pop_if(is_marker);
        let token = marker.map(|marker| dfg.operands(marker)[0]);

        // Each call gets its own copy of the callee, with the arguments for the parameters.
        let arguments = self.pass_arguments(piece.block, call, callee);
        let blocks = self.copy(code, call, &arguments, token);
        let entry = blocks[0];

        // The code after the call needs one block to follow, however many return.
        let returns = |&block: &Block| self.body.dfg[self.body.terminator(block)].op == Op::Return;
        let exits: SmallVec<[Block; 2]> = blocks.iter().copied().filter(returns).collect();
        let exit = if let [exit] = exits[..] {
            exit
        } else {
            self.join_returns(&exits, self.body.dfg.ty(call))
        };

        // That block now falls into the caller's code, and what it returned is the call's value.
        let ret = self.body.blocks[exit].pop();
        if let Some(ret) = ret
            && let &[result] = self.body.dfg.operands(ret)
        {
            self.body.dfg.replace(call, result);
        }

        // A callee without tokens still runs with the call's threads, so the token is in use until
        // it returns.
        let takes_token =
            |inst: Value| code.dfg[inst].op == Op::Intrinsic(Intrinsic::ConvergenceEntry);
        piece.rest.extend(marker.filter(|_| !code.insts().any(takes_token)));

        // `rest` is last first, so this puts the exit's instructions before the code after the
        // call. For a callee of one block, that is all.
        piece.rest.extend(self.take_reversed(exit));
        if exit == entry {
            return;
        }

        // The exit block takes those instructions, and with their terminator the name by which the
        // successors' phis know it.
        let after_call = std::mem::take(&mut piece.rest);
        self.unfinished.push(Piece { block: exit, rest: after_call, name: piece.name });

        // This block now ends as the callee's entry did, so the callee's phis know it by that name.
        piece.rest = self.take_reversed(entry);
        piece.name = entry;

        // The blocks in between may hold calls too.
        for &block in blocks[1..].iter().filter(|&&block| block != exit) {
            self.schedule(block);
        }
    }

    /// The call's arguments, with a copy in place of each `byval` one.
    fn pass_arguments(
        &mut self,
        block: Block,
        call: Value,
        callee: Function,
    ) -> SmallVec<[Value; 8]> {
        let types = &self.module.types;
        let mut b = Builder::new(self.body, types, block);
        let mut arguments = b.operands(call);
        for (argument, attributes) in
            arguments.iter_mut().zip(&self.module.functions[callee].attributes.params)
        {
            if let Some(ty) =
                attributes.pointee.filter(|_| attributes.flags.contains(ParamFlags::BY_VAL))
            {
                let align = attributes.align.unwrap_or(Align::ONE);
                let copy =
                    b.body.dfg.leaf(Op::Alloca(ty, align.max(types.align(ty))), b.ty(*argument));
                let size = b.constant(Type::I64, types.size(ty));
                b.inst(Op::MemCopy(align, align), Type::VOID, &[copy, *argument, size]);
                self.allocas.push(copy);
                *argument = copy;
            }
        }
        arguments
    }

    /// Copies a callee's values and blocks, and gives the copies of the blocks in its order.
    fn copy(
        &mut self,
        code: &Body,
        call: Value,
        arguments: &[Value],
        token: Option<Value>,
    ) -> Vec<Block> {
        let body = &mut *self.body;
        // Every node is copied, in order, so a copy is its original plus a constant. That needs no
        // map, and lets an operand be named before it is copied.
        let first_value = body.dfg.len();
        let first_block = body.blocks.len();
        let new_value = |value: Value| Value::new(first_value + value.index());
        let new_block = |block: Block| Block::new(first_block + block.index());
        let mut operands = Vec::new();
        for (value, node) in code.dfg.iter() {
            let op = match node.op {
                // Nothing uses an alias, but it must hold its place in the numbering.
                Op::Replaced(_) => Op::Undef,
                Op::InlineAsm(asm) => {
                    Op::InlineAsm(body.inline_asm.push(code.inline_asm[asm].clone()))
                }
                // Without the caller's token, the callee's threads are whichever arrive together.
                Op::Intrinsic(Intrinsic::ConvergenceEntry) => {
                    Op::Intrinsic(Intrinsic::ConvergenceAnchor)
                }
                op => body.dfg.copy_op(&code.dfg, op),
            };
            operands.clear();
            operands.extend(code.dfg.operands(value).iter().copied().map(new_value));
            let copy = body.dfg.push(op, node.ty, node.flags, &operands);
            body.dfg.blocks_mut(copy).iter_mut().for_each(|block| *block = new_block(*block));
        }
        body.attachments
            .extend(code.attachments.iter().map(|(&inst, list)| (new_value(inst), list.clone())));

        // Aliases pass the arguments, with no search for the parameters' uses.
        code.params
            .iter()
            .zip(arguments)
            .for_each(|(&param, &argument)| body.dfg.replace(new_value(param), argument));

        // List the copies in new blocks. Each keeps its own line, marked as inlined at the call's.
        let mut call_site =
            body.locations[call].map(|location| CallSite::new(&self.module.metadata, location));
        for _ in code.blocks.keys() {
            body.blocks.push(Vec::new());
        }
        for (block, &inst) in code
            .order
            .iter()
            .flat_map(|&block| code.blocks[block].iter().map(move |inst| (block, inst)))
        {
            match token {
                Some(token) if code.dfg[inst].op == Op::Intrinsic(Intrinsic::ConvergenceEntry) => {
                    body.dfg.replace(new_value(inst), token);
                }
                _ => body.blocks[new_block(block)].push(new_value(inst)),
            }
            if let (Some(location), Some(call_site)) = (code.locations[inst], &mut call_site) {
                body.locations[new_value(inst)] = Some(Location {
                    inlined_at: Some(call_site.extend(location.inlined_at)),
                    ..location
                });
            }
        }
        code.order.iter().copied().map(new_block).collect()
    }

    /// Sends every return to one new block, which returns.
    fn join_returns(&mut self, exits: &[Block], result: Type) -> Block {
        let join = self.body.blocks.push(Vec::new());
        let mut incoming = Vec::new();
        for &exit in exits {
            let ret = self.body.terminator(exit);
            incoming.extend(self.body.dfg.operands(ret).first().map(|&value| (value, exit)));
            self.body.dfg.set_operands(ret, &[]);
            self.body.dfg[ret].op = Op::Jump(join);
            self.body.dfg[ret].flags = Flags::empty();
        }
        let mut b = Builder::new(self.body, &self.module.types, join);
        let result = (result != Type::VOID).then(|| b.phi(result, &incoming));
        b.ret(result);
        join
    }

    fn finish(self) {
        let body = self.body;
        // A phi must name the block that now holds the branch to it.
        let mut meanings: Vec<Block> = body.blocks.keys().collect();
        self.last_pieces.iter().for_each(|&(name, block)| meanings[name.index()] = block);
        for &(_, block) in &self.last_pieces {
            for at in 0..body.phis(block).len() {
                let phi = body.blocks[block][at];
                body.dfg.blocks_mut(phi).iter_mut().for_each(|from| *from = meanings[from.index()]);
            }
        }

        let entry = body.entry();
        body.blocks[entry].splice(..0, self.allocas);

        // Any order that starts with the entry will do. `order_blocks` sorts it, and drops what
        // follows a call that never returns.
        let others = self.last_pieces.iter().map(|&(_, block)| block).filter(|&b| b != entry);
        body.order = [entry].into_iter().chain(others).collect();
        body.dfg.resolve_aliases();
        order_blocks(body);
    }
}

/// Adds one call to the end of its callee's chains of `inlinedAt` locations.
struct CallSite<'a> {
    metadata: &'a Metadata,
    call: Md,
    /// The copy of each link that was met, since chains share their ends.
    extended: HashMap<Md, Md>,
}

impl<'a> CallSite<'a> {
    fn new(metadata: &'a Metadata, call: Location) -> Self {
        Self { metadata, call: location_node(metadata, call), extended: HashMap::new() }
    }

    /// A copy of `chain` that ends with the call.
    fn extend(&mut self, mut chain: Option<Md>) -> Md {
        // Walk outwards, to the end of the chain or to a link that has its copy.
        let mut links = Vec::new();
        let mut outer = self.call;
        while let Some((node, location)) =
            chain.and_then(|node| Some((node, self.metadata.location(node)?)))
        {
            // Entering the node at once also ends a chain that is a cycle.
            if let Err(known) = self.extended.try_insert(node, self.call) {
                outer = *known.entry.get();
                break;
            }
            links.push((node, location));
            chain = location.inlined_at;
        }

        // A link names the next one out, so the copies are made from the outside in.
        for (node, location) in links.into_iter().rev() {
            outer = location_node(self.metadata, Location { inlined_at: Some(outer), ..location });
            self.extended.insert(node, outer);
        }
        outer
    }
}

fn location_node(metadata: &Metadata, location: Location) -> Md {
    let place = [
        (Field::Line, FieldValue::Int(location.line.into())),
        (Field::Column, FieldValue::Int(location.column.into())),
        (Field::Scope, FieldValue::Node(location.scope)),
    ];
    let caller = location.inlined_at.map(|caller| (Field::InlinedAt, FieldValue::Node(caller)));
    let fields = place.into_iter().chain(caller).collect();
    metadata.push(MdNode::Debug(DebugNode { kind: NodeKind::Location, fields }))
}
