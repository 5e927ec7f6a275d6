//! Follows a value that outlives its scope back to the addresses that it may hold.

use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::HashMap;
use smallvec::SmallVec;
use spirv_llc_ir::{Body, CastOp, EntityRef, Function, Op, ParamFlags, Value, verify_body};

use crate::lower::builtins;
use crate::lower::context::Context;
use crate::support::body_source::BodySource;

/// How many loads lie between a value and what is kept: 0 for the value itself, 1 for what it
/// points to, and so on. Keeping an address keeps all that is reached through it, so a lower number
/// is always safe.
type Depth = u8;

const ITSELF: Depth = 0;
const POINTEE: Depth = 1;
const MAX_DEPTH: Depth = 3;
const NOT_KEPT: Depth = Depth::MAX;

/// Past so many calls, a callee's body is not looked into.
const MAX_CALL_LEVEL: u8 = 4;

/// What a function may do with an argument.
#[derive(Clone, Copy)]
struct Capture {
    /// What it may leave in memory.
    stored: Depth,
    /// What its result may hold.
    returned: Depth,
}

impl Capture {
    const ALL: Self = Self { stored: ITSELF, returned: ITSELF };
    const CONTENTS: Self = Self { stored: POINTEE, returned: POINTEE };
}

/// A function's [`Capture`] of each parameter.
type Summary = Arc<[Capture]>;

/// What functions do with their arguments, worked out when first asked. Few modules ever ask.
pub(crate) struct Captures<'a> {
    source: &'a dyn BodySource,
    /// By call level too, so that the answer does not depend on which thread asks first.
    known: Mutex<HashMap<(Function, u8), Summary>>,
}

impl<'a> Captures<'a> {
    pub(crate) fn new(source: &'a dyn BodySource) -> Self {
        Self { source, known: Mutex::default() }
    }

    fn of(&self, cx: Context<'_>, function: Function, level: u8) -> Summary {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(captures) = known().get(&(function, level)) {
            return captures.clone();
        }
        let captures =
            self.of_body(cx, function, level).unwrap_or_else(|| of_declaration(cx, function));
        known().insert((function, level), captures.clone());
        captures
    }

    fn of_body(&self, cx: Context<'_>, function: Function, level: u8) -> Option<Summary> {
        if !cx.function(function).is_defined || level == MAX_CALL_LEVEL {
            return None;
        }
        // A body's own turn reports its errors.
        let body = self.source.decode(cx.module, function).ok()?;
        verify_body(cx.module, function, &body).ok()?;

        // Walk back once from all that the body stores, and once from all that it returns. The
        // depth at which each walk meets a parameter is the answer.
        let flows = Flows::at_level(cx, &body, self, level + 1);
        let mut stored = Trace::new(&flows);
        let mut returned = Trace::new(&flows);
        stored.follow_escapes(|_| {});
        for ret in body.insts().filter(|&inst| body.dfg[inst].op == Op::Return) {
            body.dfg
                .operands(ret)
                .iter()
                .for_each(|&result| returned.follow(result, ITSELF, |_| {}));
        }
        let capture = |(at, param): (usize, &Value)| {
            // What escapes of a `byval` parameter is the callee's copy.
            let is_copy =
                cx.function(function).attributes.param(at).flags.contains(ParamFlags::BY_VAL);
            let least = Depth::from(is_copy);
            let [stored, returned] =
                [&stored, &returned].map(|trace| trace.depths[param.index()].max(least));
            Capture { stored, returned }
        };
        Some(body.params.iter().enumerate().map(capture).collect())
    }
}

fn of_declaration(cx: Context<'_>, function: Function) -> Summary {
    let data = cx.function(function);
    let signature = cx.module.signature(function);
    let only_accesses =
        data.name.starts_with("llvm.") || builtins::only_accesses_pointers(cx, function);
    let capture = |at: usize| {
        let flags = data.attributes.param(at).flags;
        if !signature.params[at].is_pointer() {
            Capture::ALL
        } else if flags.intersects(ParamFlags::NO_CAPTURE | ParamFlags::BY_VAL) {
            Capture::CONTENTS
        } else if only_accesses {
            // It may still hand the pointer back.
            let returned = if signature.result.is_pointer() { ITSELF } else { POINTEE };
            Capture { stored: POINTEE, returned }
        } else {
            Capture::ALL
        }
    };
    (0..signature.params.len()).map(capture).collect()
}

/// How values move through a function's memory and calls.
pub(super) struct Flows<'b> {
    body: &'b Body,
    /// What is written to each `alloca`: a value at depth 0, or at depth 1 the source of a copy.
    contents: HashMap<Value, SmallVec<[(Value, Depth); 2]>>,
    /// What is written to any other memory.
    escapes: Vec<(Value, Depth)>,
    callees: HashMap<Function, Summary>,
}

impl<'b> Flows<'b> {
    pub(super) fn new(cx: Context<'_>, body: &'b Body, captures: &Captures<'_>) -> Self {
        Self::at_level(cx, body, captures, 0)
    }

    fn at_level(cx: Context<'_>, body: &'b Body, captures: &Captures<'_>, level: u8) -> Self {
        let mut flows =
            Self { body, contents: HashMap::new(), escapes: Vec::new(), callees: HashMap::new() };
        // The `alloca` that each pointer is known to point into.
        let mut roots: Vec<Option<Value>> = vec![None; body.dfg.len()];
        for inst in body.insts() {
            let operands = body.dfg.operands(inst);
            let mut write = |pointer: Value, written| match roots[pointer.index()] {
                Some(alloca) => flows.contents.entry(alloca).or_default().push(written),
                None => flows.escapes.push(written),
            };
            match body.dfg[inst].op {
                Op::Alloca(..) => roots[inst.index()] = Some(inst),
                Op::Gep(_) | Op::Cast(CastOp::AddrSpaceCast | CastOp::Bitcast) => {
                    roots[inst.index()] = roots[operands[0].index()];
                }
                Op::Store(_) => write(operands[1], (operands[0], ITSELF)),
                Op::MemCopy(..) | Op::MemMove(..) => write(operands[0], (operands[1], POINTEE)),
                Op::AtomicRmw(..) | Op::CmpXchg(..) => {
                    write(operands[0], (operands[operands.len() - 1], ITSELF))
                }
                Op::Masked(..) => {
                    flows.escapes.extend(
                        operands.iter().map(|&one| (one, body.dfg.ty(one).is_pointer().into())),
                    );
                }
                Op::CallIndirect(_) | Op::InlineAsm(_) => {
                    flows.escapes.extend(operands.iter().map(|&one| (one, ITSELF)))
                }
                Op::Call(callee) => {
                    let known = flows
                        .callees
                        .entry(callee)
                        .or_insert_with(|| captures.of(cx, callee, level));
                    let stored =
                        known.iter().map(|capture| capture.stored).chain(std::iter::repeat(ITSELF));
                    flows.escapes.extend(operands.iter().copied().zip(stored));
                }
                _ => {}
            }
        }
        flows
    }

    /// The one value that is ever stored to an `alloca`.
    pub(super) fn only_content(&self, alloca: Value) -> Option<Value> {
        if let [(value, ITSELF)] = **self.contents.get(&alloca)? { Some(value) } else { None }
    }
}

/// A walk against the flows. It meets each value once for each depth, however often it is resumed.
pub(super) struct Trace<'f> {
    flows: &'f Flows<'f>,
    /// The least at which each value is kept.
    depths: Vec<Depth>,
}

impl<'f> Trace<'f> {
    pub(super) fn new(flows: &'f Flows<'f>) -> Self {
        Self { flows, depths: vec![NOT_KEPT; flows.body.dfg.len()] }
    }

    /// Follows all that is written to memory which is not the function's own.
    pub(super) fn follow_escapes(&mut self, mut found: impl FnMut(Value)) {
        for &(value, depth) in self.flows.escapes.iter().filter(|&&(_, depth)| depth != NOT_KEPT) {
            self.follow(value, depth, &mut found);
        }
    }

    /// Tells `found` of each `alloca` whose address `value` may keep at `depth`, unless an earlier
    /// call met it.
    pub(super) fn follow(&mut self, value: Value, depth: Depth, mut found: impl FnMut(Value)) {
        let flows = self.flows;
        let dfg = &self.flows.body.dfg;
        let mut pending = SmallVec::<[(Value, Depth); 8]>::from_slice(&[(value, depth)]);
        while let Some((value, depth)) = pending.pop() {
            let depth = depth.min(MAX_DEPTH);
            let operands = dfg.operands(value);
            if depth >= self.depths[value.index()] {
                continue;
            }
            self.depths[value.index()] = depth;
            match dfg[value].op {
                Op::Alloca(..) => {
                    if depth == ITSELF {
                        found(value);
                    }

                    // Whoever can read the variable keeps what was written to it, one load nearer.
                    let contents = flows.contents.get(&value).into_iter().flatten();
                    pending.extend(
                        contents.map(|&(written, at)| (written, at + depth.saturating_sub(1))),
                    );
                }

                // A loaded value is what its pointer holds, one load further off.
                Op::Load(_) | Op::AtomicRmw(..) | Op::CmpXchg(..) => {
                    pending.push((operands[0], depth + 1))
                }
                Op::Call(callee) if let Some(captures) = flows.callees.get(&callee) => {
                    let returned = operands
                        .iter()
                        .zip(&**captures)
                        .filter(|(_, capture)| capture.returned != NOT_KEPT);
                    pending.extend(
                        returned.map(|(&argument, capture)| (argument, capture.returned + depth)),
                    );
                }
                Op::ICmp(_) => {}
                _ => pending.extend(operands.iter().map(|&operand| (operand, depth))),
            }
        }
    }
}
