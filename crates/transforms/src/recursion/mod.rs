//! Recursion, for targets without it. The functions of a cycle become one, in which a call is a
//! branch:
//!
//! ```text
//! define @f(%n) {       f:     take a frame from the stack, and keep the return number in it
//!   ...                        ...
//!   %r = call @f(%m)           keep %n in the frame; pass %m and return number 1; br label %f
//!   ret add %r, %n      back1: pass %r + %n; free the frame
//! }                            switch on its return number: 1 => %back1, else leave
//! ```
//!
//! Arguments and results pass through one piece of memory, the *exchange*. A frame is an `alloca`
//! with a count, so the [software stack](crate::software_stack) must follow. Each old function only
//! calls the new one.

mod frames;

use std::convert::Infallible;

use hashbrown::HashMap;
use spirv_llc_ir::{
    Align, Block, Body, Builder, Dfg, Edit, EntityRef, Function, FunctionData, Intrinsic, Module,
    Op, ParamFlags, Type, Types, Value,
};

use self::frames::Frames;
use crate::block_order::order_blocks;
use crate::call_graph::cycles;
use crate::{Bodies, OWN_PREFIX};

/// The return number of a call from outside the cycle.
const OUTSIDE: u32 = 0;

/// A function that would have to keep an image, or another value without bytes, in a frame.
pub struct OpaqueValue {
    /// The function.
    pub function: Function,
    /// The value's type.
    pub ty: Type,
}

/// Whether a function is one that [`lower`] added.
pub fn is_merged_cycle(function: &FunctionData) -> bool {
    function.name.strip_prefix(OWN_PREFIX).is_some_and(|name| name.starts_with("recursion"))
}

/// Removes each cycle of the call graph that `is_wanted` picks. No function is variadic.
pub fn lower(
    module: &mut Module,
    bodies: &mut Bodies,
    is_wanted: impl Fn(&Module, &[Function]) -> bool,
) -> Result<(), OpaqueValue> {
    let positions: HashMap<Function, usize> =
        (bodies.iter().map(|(function, _)| *function)).zip(0..).collect();
    let mut wanted = cycles(bodies);
    wanted.retain(|members| is_wanted(module, members));
    for (index, members) in wanted.into_iter().enumerate() {
        let pointer = Type::pointer(module.types.data_layout.alloca_space);
        let signature = module.types.function(Type::VOID, &[Type::I32, pointer]);
        let merged = module.functions.push(FunctionData::internal(
            format!("{OWN_PREFIX}recursion{index}").into(),
            signature,
        ));

        let mut cycle = Cycle::new(module, &members);
        for (number, &function) in (0..).zip(&members) {
            let body = &mut bodies[positions[&function]].1;
            let mut outside = cycle.outside(function, merged, number);
            outside.present_as(body);
            cycle
                .add(function, std::mem::replace(body, outside))
                .map_err(|ty| OpaqueValue { function, ty })?;
        }
        bodies.push((merged, cycle.finish()));
    }
    Ok(())
}

/// The memory that all the functions of a cycle share, as one body names it.
#[derive(Clone, Copy)]
struct Shared {
    exchange: Value,
    /// A local variable with the address of the current frame.
    frame: Value,
    /// A local variable with the return number, while a call or a return is on its way.
    number: Value,
}

/// A call within the cycle. Its block ends in a jump.
struct CallSite {
    block: Block,
    /// Where the callee returns to.
    back: Block,
    callee: Function,
    number: u32,
}

/// A function of the cycle, in the merged body.
struct Member {
    entry: Block,
    /// The blocks that returned. Each has a terminator that is still to be replaced.
    exits: Vec<Block>,
}

struct Cycle<'a> {
    module: &'a Module,
    /// The position of each function of the cycle.
    positions: HashMap<Function, usize>,
    exchange_size: u64,
    exchange_align: Align,
    /// Its parameters are the position of the function that is called, and the exchange.
    merged: Body,
    shared: Shared,
    members: Vec<Member>,
    sites: Vec<CallSite>,
}

/// Stores `values` as a struct at the start of the exchange.
fn put(b: &mut Builder<'_>, exchange: Value, values: &[Value]) {
    let record = b.types.structure(&values.iter().map(|&value| b.ty(value)).collect::<Vec<_>>());
    for (&value, &offset) in values.iter().zip(b.types.field_offsets(record)) {
        let place = b.byte_offset(exchange, offset);
        b.store(value, place, b.types.align(b.ty(value)));
    }
}

/// Loads what [`put`] stored.
fn take(b: &mut Builder<'_>, exchange: Value, types: &[Type]) -> Vec<Value> {
    let offsets = b.types.field_offsets(b.types.structure(types));
    let load = |(&ty, &offset): (&Type, &u64)| {
        let place = b.byte_offset(exchange, offset);
        b.load(ty, place, b.types.align(ty))
    };
    types.iter().zip(offsets).map(load).collect()
}

/// Whether a type holds a handle or a token, which is no bytes that memory could keep.
fn is_opaque(types: &Types, ty: Type) -> bool {
    types.has_leaf(ty, |leaf| leaf.scalar_bits().is_none() && !leaf.scalar().is_pointer())
}

fn results(result: &Type) -> &[Type] {
    if *result == Type::VOID { &[] } else { std::slice::from_ref(result) }
}

impl<'a> Cycle<'a> {
    fn new(module: &'a Module, functions: &[Function]) -> Self {
        let types = &module.types;
        let signatures = functions.iter().map(|&function| module.signature(function));
        let records =
            signatures.flat_map(|signature| [&signature.params[..], results(&signature.result)]);
        let records: Vec<Type> = records.map(|members| types.structure(members)).collect();

        let pointer = Type::pointer(types.data_layout.alloca_space);
        let mut merged = Body::new(&[Type::I32, pointer]);
        let exchange = merged.params[1];
        let entry = merged.append_block();
        let b = &mut Builder::new(&mut merged, types, entry);
        let shared = Shared { exchange, frame: b.alloca(pointer), number: b.alloca(Type::I32) };
        Self {
            module,
            positions: functions.iter().copied().zip(0..).collect(),
            exchange_size: records.iter().map(|&record| types.size(record)).fold(1, u64::max),
            exchange_align: records
                .iter()
                .map(|&record| types.align(record))
                .fold(Align::ONE, Align::max),
            merged,
            shared,
            members: Vec::new(),
            sites: Vec::new(),
        }
    }

    /// The body that a function of the cycle has from now on.
    fn outside(&self, function: Function, merged: Function, position: u32) -> Body {
        let types = &self.module.types;
        let signature = self.module.signature(function);
        let mut body = Body::new(&signature.params);
        let params = body.params.clone();
        let entry = body.append_block();
        let b = &mut Builder::new(&mut body, types, entry);
        let bytes = Op::Alloca(types.array(Type::I8, self.exchange_size), self.exchange_align);
        let exchange = b.inst(bytes, Type::pointer(types.data_layout.alloca_space), &[]);
        put(b, exchange, &params);
        let position = b.i32(position);
        b.call(merged, Type::VOID, &[position, exchange]);
        let result = take(b, exchange, results(&signature.result)).pop();
        b.ret(result);
        body
    }

    /// Rewrites a function's body and moves it into the merged one. The error is a type that no
    /// frame can hold.
    fn add(&mut self, function: Function, mut body: Body) -> Result<(), Type> {
        let types = &self.module.types;
        let signature = self.module.signature(function);
        if let Some(&ty) = signature
            .params
            .iter()
            .chain(results(&signature.result))
            .find(|&&ty| is_opaque(types, ty))
        {
            return Err(ty);
        }
        let pointer = Type::pointer(types.data_layout.alloca_space);
        let [exchange, frame, number] = [(); 3].map(|()| body.dfg.leaf(Op::Forward, pointer));
        let own = Shared { exchange, frame, number };
        let frames = Frames::new(types, own);

        self.receive_parameters(function, &mut body, exchange);
        let first_site = self.sites.len();
        let exits = self.replace_calls_and_returns(&mut body, own, &frames);
        let backs: Vec<Block> = self.sites[first_site..].iter().map(|site| site.back).collect();
        frames.fill(&mut body, &backs)?;

        // Now the blocks and the placeholders get their meanings in the merged body.
        let (new_value, new_block) = append(&mut self.merged, &body);
        let Shared { exchange, frame, number } = self.shared;
        for (placeholder, meaning) in
            [(own.exchange, exchange), (own.frame, frame), (own.number, number)]
        {
            self.merged.dfg.replace(new_value(placeholder), meaning);
        }
        for site in &mut self.sites[first_site..] {
            site.block = new_block(site.block);
            site.back = new_block(site.back);
        }
        self.members.push(Member {
            entry: new_block(body.entry()),
            exits: exits.into_iter().map(new_block).collect(),
        });
        Ok(())
    }

    fn receive_parameters(&self, function: Function, body: &mut Body, exchange: Value) {
        let data = &self.module.functions[function];
        body.build_at_entry(&self.module.types, |b| {
            let arguments = take(b, exchange, &self.module.signature(function).params);
            for (index, mut argument) in arguments.into_iter().enumerate() {
                // A branch makes no copy of a `byval` argument, so the callee does.
                let attributes = data.attributes.param(index);
                if let Some(ty) =
                    attributes.pointee.filter(|_| attributes.flags.contains(ParamFlags::BY_VAL))
                {
                    let align = attributes.align.unwrap_or(Align::ONE);
                    let copy =
                        b.inst(Op::Alloca(ty, align.max(b.types.align(ty))), b.ty(argument), &[]);
                    let size = b.constant(Type::I64, b.types.size(ty));
                    b.inst(Op::MemCopy(align, align), Type::VOID, &[copy, argument, size]);
                    argument = copy;
                }
                b.body.dfg.replace(b.body.params[index], argument);
            }
        });
        body.dfg.resolve_aliases();
    }

    /// Notes each call within the cycle, and gives the blocks that returned. For now a call jumps
    /// straight to where it comes back, so that the body still shows which values live across it.
    fn replace_calls_and_returns(
        &mut self,
        body: &mut Body,
        own: Shared,
        frames: &Frames<'_>,
    ) -> Vec<Block> {
        use Intrinsic::{
            ConvergenceAnchor, ConvergenceEntry, ConvergenceLoop, ConvergenceUse, LifetimeEnd,
            LifetimeStart,
        };
        let is_wanted = |dfg: &Dfg, inst: Value| match dfg[inst].op {
            Op::Call(callee) => self.positions.contains_key(&callee),
            // These describe a function or a variable that will not exist.
            Op::Debug(_) | Op::Intrinsic(LifetimeStart | LifetimeEnd) => true,
            Op::Intrinsic(
                ConvergenceEntry | ConvergenceAnchor | ConvergenceLoop | ConvergenceUse,
            ) => true,
            op => op == Op::Return,
        };
        let mut exits = Vec::new();
        let Ok(()) = body.rewrite(&self.module.types, is_wanted, |b, inst| {
            let operands = b.operands(inst);
            let mut result = None;
            match b.body.dfg[inst].op {
                Op::Call(callee) => {
                    let number = OUTSIDE + 1 + self.sites.len() as u32;
                    put(b, own.exchange, &operands);
                    set_number(b, own, number);
                    let back = b.new_block();
                    self.sites.push(CallSite { block: b.block(), back, callee, number });
                    b.jump(back);
                    b.start_block(back);
                    result = take(b, own.exchange, results(&b.ty(inst))).pop();
                }
                Op::Return => {
                    put(b, own.exchange, &operands);
                    frames.leave(b);
                    b.inst(Op::Unreachable, Type::VOID, &[]);
                    exits.push(b.block());
                }
                _ => {}
            }
            Ok::<_, Infallible>(result.map_or(Edit::Remove, Edit::Replace))
        });
        exits
    }

    /// Joins the members by the branches that stand for calls and returns.
    fn finish(mut self) -> Body {
        let mut returns: Vec<Vec<(u32, Block)>> = vec![Vec::new(); self.members.len()];
        for site in &self.sites {
            let position = self.positions[&site.callee];
            let jump = self.merged.terminator(site.block);
            self.merged.dfg[jump].op = Op::Jump(self.members[position].entry);
            returns[position].push((site.number, site.back));
        }

        let entry = self.merged.entry();
        let called = self.merged.params[0];
        let b = &mut Builder::new(&mut self.merged, &self.module.types, entry);
        set_number(b, self.shared, OUTSIDE);
        let no_frame = b.zero(b.ty(self.shared.frame));
        b.store(no_frame, self.shared.frame, b.types.align(b.ty(no_frame)));
        let entries: Vec<(u32, Block)> =
            (0..).zip(self.members.iter().map(|member| member.entry)).collect();
        switch(b, called, &entries[1..], self.members[0].entry);

        let leave = b.new_block();
        b.start_block(leave);
        b.ret(None);
        for (member, backs) in self.members.iter().zip(&returns) {
            let returning = b.new_block();
            b.start_block(returning);
            let number = b.load(Type::I32, self.shared.number, b.types.align(Type::I32));
            switch(b, number, backs, leave);
            for &exit in &member.exits {
                let terminator = b.body.terminator(exit);
                b.body.dfg[terminator].op = Op::Jump(returning);
            }
        }
        self.merged.dfg.resolve_aliases();
        order_blocks(&mut self.merged);
        self.merged
    }
}

fn set_number(b: &mut Builder<'_>, shared: Shared, number: u32) {
    let number = b.i32(number);
    b.store(number, shared.number, b.types.align(Type::I32));
}

fn switch(b: &mut Builder<'_>, selector: Value, cases: &[(u32, Block)], default: Block) {
    let mut operands = vec![selector];
    operands.extend(cases.iter().map(|&(number, _)| b.i32(number)));
    let targets =
        b.body.dfg.block_list([default].into_iter().chain(cases.iter().map(|&(_, block)| block)));
    b.inst(Op::Switch(targets), Type::VOID, &operands);
}

/// Copies the values and blocks of `code` into `body`, without debug info, and says what each has
/// become.
fn append(
    body: &mut Body,
    code: &Body,
) -> (impl Fn(Value) -> Value + use<>, impl Fn(Block) -> Block + use<>) {
    let first_value = body.dfg.len();
    let first_block = body.blocks.len();
    let new_value = move |value: Value| Value::new(first_value + value.index());
    let new_block = move |block: Block| Block::new(first_block + block.index());
    for (value, node) in code.dfg.iter() {
        let op = match node.op {
            Op::Replaced(_) | Op::Debug(_) => Op::Undef,
            Op::InlineAsm(assembly) => {
                Op::InlineAsm(body.inline_asm.push(code.inline_asm[assembly].clone()))
            }
            op => body.dfg.copy_op(&code.dfg, op),
        };
        let operands: Vec<Value> =
            code.dfg.operands(value).iter().copied().map(new_value).collect();
        let copy = body.dfg.push(op, node.ty, node.flags, &operands);
        body.dfg.blocks_mut(copy).iter_mut().for_each(|block| *block = new_block(*block));
    }
    for insts in code.blocks.values() {
        body.blocks.push(insts.iter().copied().map(new_value).collect());
    }
    body.order.extend(code.order.iter().copied().map(new_block));
    body.attachments
        .extend(code.attachments.iter().map(|(&inst, list)| (new_value(inst), list.clone())));
    (new_value, new_block)
}
