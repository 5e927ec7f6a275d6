//! Function pointers for targets that have none. An address becomes a number, and a call through
//! one a switch over the functions that fit it:
//!
//! ```text
//! store ptr @twice, ptr %slot    store ptr inttoptr (i32 16), ptr %slot
//! %y = call i32 %f(i32 %x)       %y = call i32 @spirv_llc.dispatch0(ptr %f, i32 %x)
//!
//!                                define i32 @spirv_llc.dispatch0(ptr %f, i32 %x)
//!                                  switch on %f: 16 => @twice(%x), 32 => @flip(%x), else trap
//! ```
//!
//! Afterwards the call graph is exact.

use std::convert::Infallible;

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    Body, Builder, CastOp, Dfg, Edit, EntityRef, Flags, FlowBuilder, Function, FunctionData,
    GlobalValue, IntPredicate, Intrinsic, Module, Op, Type, Value,
};

use crate::reachability::CallShape;
use crate::{Bodies, OWN_PREFIX};

/// Numbers are multiples of this, since programs keep flags in a pointer's low bits, as C++ does
/// for members.
const NUMBER_STEP: u32 = 16;

/// How the numbers are chosen.
#[derive(Clone, Copy)]
pub enum Numbering {
    /// From the lowest up, which gives the best switches. Only a whole program can do so.
    Dense,
    /// By a hash of the name, so that a number from another module is not taken for a different
    /// function.
    ByName,
}

/// Whether a function is one that [`lower`] added.
pub fn is_dispatcher(function: &FunctionData) -> bool {
    function.name.strip_prefix(OWN_PREFIX).is_some_and(|name| name.starts_with("dispatch"))
}

/// Replaces the addresses of the `addressed` functions, and every indirect call. No constant in a
/// body holds an address.
pub fn lower(
    module: &mut Module,
    bodies: &mut Bodies,
    addressed: &[Function],
    numbering: Numbering,
) {
    let numbers = number(module, addressed, numbering);
    replace_in_initializers(module, &numbers);

    let first_dispatcher = module.functions.len();
    let mut dispatchers = HashMap::<(CallShape, Type), Function>::new();
    let mut shapes = Vec::new();
    for (_, body) in bodies.iter_mut() {
        replace_in_body(module, body, &numbers);
        for call in body.insts().collect::<Vec<_>>() {
            let Op::CallIndirect(_) = body.dfg[call].op else { continue };
            let key = (
                CallShape::of(&module.types, &body.dfg, call),
                body.dfg.ty(body.dfg.operands(call)[0]),
            );
            let dispatcher = *dispatchers.entry(key).or_insert_with(|| {
                shapes.push(key);
                Function::new(first_dispatcher + shapes.len() - 1)
            });
            body.dfg[call].op = Op::Call(dispatcher);
        }
    }

    let candidates = Candidates::new(module, addressed);
    for (index, (shape, pointer)) in shapes.into_iter().enumerate() {
        let cases: Vec<_> =
            candidates.fitting(module, shape).map(|callee| (numbers[&callee], callee)).collect();
        let call = module.types.as_function(shape.0).expect("a shape is a signature");
        let params = [&[pointer], &call.params[..]].concat();
        let body = dispatcher_body(module, &params, call.result, &cases);
        let signature = module.types.function(call.result, &params);
        let name = format!("{OWN_PREFIX}dispatch{index}");
        bodies.push((module.functions.push(FunctionData::internal(name.into(), signature)), body));
    }
}

/// The functions that indirect calls may be to, listed under their signatures, or if variadic under
/// `None`.
struct Candidates(HashMap<Option<Type>, Vec<Function>>);

impl Candidates {
    fn new(module: &Module, functions: &[Function]) -> Self {
        let mut lists = HashMap::<_, Vec<_>>::new();
        for &function in functions {
            let signature = Some(module.functions[function].signature)
                .filter(|_| !module.signature(function).variadic);
            lists.entry(signature).or_default().push(function);
        }
        Self(lists)
    }

    fn fitting(&self, module: &Module, shape: CallShape) -> impl Iterator<Item = Function> {
        let lists = [Some(shape.0), None].into_iter().filter_map(|key| self.0.get(&key));
        lists.flatten().copied().filter(move |&function| shape.fits(module, function))
    }
}

fn number(module: &Module, functions: &[Function], numbering: Numbering) -> HashMap<Function, u32> {
    // Below 2³¹, so that no extension of a number changes it.
    const SLOTS: u32 = (1 << 31) / NUMBER_STEP - 1;
    let mut taken = HashSet::new();
    let mut numbers = HashMap::new();
    for (position, &function) in (0..).zip(functions) {
        let data = &module.functions[function];
        let mut slot = match numbering {
            Numbering::Dense => position,
            Numbering::ByName if data.linkage.is_local() => {
                hash(&[&module.source_filename, &data.name]).wrapping_add(position) % SLOTS
            }
            Numbering::ByName => hash(&[&data.name]) % SLOTS,
        };
        while !taken.insert(slot) {
            slot = (slot + 1) % SLOTS;
        }
        numbers.insert(function, (slot + 1) * NUMBER_STEP);
    }
    numbers
}

/// FNV-1a. Modules that are compiled apart must agree on it, which no library's default hasher
/// promises.
fn hash(texts: &[&str]) -> u32 {
    let bytes = texts.iter().flat_map(|text| text.bytes());
    bytes.fold(0x811C_9DC5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// The number of the function that `value` is the address of, in any address space. A cast of the
/// number itself might change its bits.
fn number_of(dfg: &Dfg, mut value: Value, numbers: &HashMap<Function, u32>) -> Option<u32> {
    const MAX_CASTS: usize = 8;
    for _ in 0..MAX_CASTS {
        match dfg[value].op {
            Op::Cast(CastOp::AddrSpaceCast) => value = dfg.operands(value)[0],
            Op::Global(GlobalValue::Function(function)) => return numbers.get(&function).copied(),
            _ => break,
        }
    }
    None
}

fn replace_in_body(module: &Module, body: &mut Body, numbers: &HashMap<Function, u32>) {
    let values = body.dfg.iter().map(|(value, _)| value);
    let addresses: Vec<(Value, u32)> =
        values.filter_map(|value| Some((value, number_of(&body.dfg, value, numbers)?))).collect();
    let mut unplaced = Vec::new();
    for (address, number) in addresses {
        if body.dfg[address].op.is_constant() {
            unplaced.push(address);
        }
        let integer =
            module.types.pointer_int(body.dfg.ty(address).address_space().unwrap_or_default());
        let number = body.dfg.bits_constant(integer, number.into());
        body.dfg[address].op = Op::Cast(CastOp::IntToPtr);
        body.dfg.set_operands(address, &[number]);
    }
    let entry = body.entry();
    body.blocks[entry].splice(..0, unplaced);
}

/// Makes new constants, since `llvm.global_ctors` and its kin may share the old ones, and must keep
/// them.
fn replace_in_initializers(module: &mut Module, numbers: &HashMap<Function, u32>) {
    let Module { variables, constants, types, .. } = module;
    let mut replacements = HashMap::<Value, Value>::new();
    for variable in variables.values_mut().filter(|variable| !variable.name.starts_with("llvm.")) {
        let mut unfinished = Vec::from_iter(variable.initializer);
        while let Some(&value) = unfinished.last() {
            let node = constants[value];
            let replacement = if let Some(&known) = replacements.get(&value) {
                known
            } else if let Some(number) = number_of(constants, value, numbers) {
                let integer = types.pointer_int(node.ty.address_space().unwrap_or_default());
                let number = constants.bits_constant(integer, number.into());
                constants.push(Op::Cast(CastOp::IntToPtr), node.ty, Flags::empty(), &[number])
            } else {
                let old = constants.operands(value);
                let new: Vec<Value> =
                    old.iter().filter_map(|operand| replacements.get(operand)).copied().collect();
                if new.len() < old.len() {
                    unfinished
                        .extend(old.iter().filter(|operand| !replacements.contains_key(*operand)));
                    continue;
                }
                if new == old { value } else { constants.push(node.op, node.ty, node.flags, &new) }
            };
            replacements.insert(value, replacement);
            unfinished.pop();
        }
        variable.initializer = variable.initializer.map(|old| replacements[&old]);
    }
}

/// Traps, and gives a value for the code after it, which never runs.
fn trap(b: &mut Builder<'_>, ty: Type) -> Value {
    b.inst(Op::Intrinsic(Intrinsic::Trap), Type::VOID, &[]);
    b.undef(ty)
}

fn dispatcher_body(
    module: &Module,
    params: &[Type],
    result: Type,
    cases: &[(u32, Function)],
) -> Body {
    let mut body = Body::new(params);
    let params = body.params.clone();
    let entry = body.append_block();
    let b = &mut Builder::new(&mut body, &module.types, entry);

    // The high bits are left out, since a cast between address spaces may put a tag there.
    let selector = b.cast(CastOp::PtrToInt, params[0], Type::I32);
    let numbers: Vec<Value> = cases.iter().map(|&(number, _)| b.i32(number)).collect();
    let Ok(value) = b.switch(selector, &numbers, |b, arm| {
        let value = match arm.checked_sub(1) {
            Some(case) => b.call(cases[case].1, result, &params[1..]),
            None => trap(b, result),
        };
        Ok::<_, Infallible>((result != Type::VOID).then_some(value))
    });
    b.ret(value);
    body
}

/// For targets that do have function pointers: makes each indirect call test whether it is to one
/// of `callees`, and call that directly if so. A later pass can then change how those are called.
///
/// A callee that `is_stand_in` picks only traps, and fits any call, as the one for a pure virtual
/// function does.
pub fn call_directly(
    module: &Module,
    bodies: &mut Bodies,
    callees: &[Function],
    is_stand_in: impl Fn(&Function) -> bool,
) {
    let (stand_ins, others): (Vec<Function>, Vec<Function>) =
        callees.iter().copied().partition(&is_stand_in);
    let candidates = Candidates::new(module, &others);
    for (_, body) in bodies {
        let is_indirect = |dfg: &Dfg, inst: Value| matches!(dfg[inst].op, Op::CallIndirect(_));
        let Ok(()) = body.rewrite(&module.types, is_indirect, |b, call| {
            let node = b.body.dfg[call];
            let operands = b.operands(call);
            let shape = CallShape::of(&module.types, &b.body.dfg, call);
            let known: Vec<Function> =
                stand_ins.iter().copied().chain(candidates.fitting(module, shape)).collect();
            if known.is_empty() {
                return Ok(Edit::Keep);
            }
            // The callee's position in `known`, counting from 1, or else 0.
            let integer = module.types.pointer_int(Default::default());
            let called = b.cast(CastOp::PtrToInt, operands[0], integer);
            let positions: Vec<Value> =
                (1..=known.len() as u32).map(|position| b.i32(position)).collect();
            let mut selector = b.i32(0);
            for (global, &position) in
                known.iter().map(|&callee| GlobalValue::Function(callee)).zip(&positions)
            {
                let address = b.body.dfg.leaf(Op::Global(global), module.address_type(global));
                let address = b.cast(CastOp::PtrToInt, address, integer);
                let is_it = b.icmp(IntPredicate::Eq, address, called);
                selector = b.select(is_it, position, selector);
            }
            let Ok(result) = b.switch(selector, &positions, |b, arm| {
                let value = match arm.checked_sub(1).map(|index| known[index]) {
                    Some(callee) if is_stand_in(&callee) => trap(b, node.ty),
                    Some(callee) => b.call(callee, node.ty, &operands[1..]),
                    None => b.flagged(node.op, node.ty, node.flags, &operands),
                };
                Ok::<_, Infallible>((node.ty != Type::VOID).then_some(value))
            });
            Ok::<_, Infallible>(result.map_or(Edit::Remove, Edit::Replace))
        });
    }
}
