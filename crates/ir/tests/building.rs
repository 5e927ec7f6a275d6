//! Builds branches and loops, and runs them by folding each instruction.

use std::convert::Infallible;

use hashbrown::HashMap;
use num_bigint::BigUint;
use spirv_llc_ir::{
    BinaryOp, Body, Builder, Dfg, Flags, FlowBuilder, IntPredicate, Op, Type, Types, Value,
};

/// Builds a function of one `i32`, and runs it on each of `inputs`.
fn run<const N: usize>(
    inputs: [u64; N],
    build: impl FnOnce(&mut Builder<'_>, Value) -> Value,
) -> [u64; N] {
    let types = Types::default();
    let mut body = Body::new(&[Type::I32]);
    let param = body.params[0];
    let entry = body.append_block();
    let b = &mut Builder::new(&mut body, &types, entry);
    let result = build(b, param);
    b.ret(Some(result));
    inputs.map(|input| interpret(&types, body.clone(), input))
}

fn interpret(types: &Types, mut body: Body, input: u64) -> u64 {
    let mut known = HashMap::<Value, Value>::new();
    known.insert(body.params[0], body.dfg.bits_constant(Type::I32, input));
    let mut previous = body.entry();
    let mut block = body.entry();
    loop {
        let on_entry = known.clone();
        for inst in body.blocks[block].clone() {
            let dfg = &mut body.dfg;
            let node = dfg[inst];
            let constant = |value: &Value| *known.get(value).unwrap_or(value);
            let operands: Vec<Value> = dfg.operands(inst).iter().map(constant).collect();
            let number = |at: usize| dfg.as_unsigned(operands[at]).unwrap();
            let taken = match node.op {
                Op::Return => return number(0),
                Op::Jump(_) => 0,
                Op::Branch(_) => usize::from(number(0) == 0),
                Op::Switch(_) => {
                    (1..operands.len()).find(|&at| number(at) == number(0)).unwrap_or(0)
                }
                Op::Phi(_) => {
                    let mut incoming = dfg.incoming(inst);
                    let (value, _) = incoming.find(|&(_, from)| from == previous).unwrap();
                    known.insert(inst, *on_entry.get(&value).unwrap_or(&value));
                    continue;
                }
                _ => {
                    let copy = dfg.push(node.op, node.ty, node.flags, &operands);
                    known.insert(inst, dfg.fold(types, copy).unwrap());
                    continue;
                }
            };
            previous = block;
            block = dfg.blocks(inst)[taken];
        }
    }
}

#[test]
fn a_loop_carries_its_state_through_a_nested_branch() {
    let collatz_steps = run([1, 6, 27], |b, start| {
        let zero = b.i32(0);
        let [_, steps] = b.while_loop(
            [start, zero],
            |b, [number, _]| b.icmp_with(IntPredicate::Ne, number, 1),
            |b, [number, steps]| {
                let low_bit = b.binary_with(BinaryOp::And, number, 1);
                let is_even = b.icmp_with(IntPredicate::Eq, low_bit, 0);
                let [next] = b.if_else(
                    is_even,
                    |b| [b.binary_with(BinaryOp::LShr, number, 1)],
                    |b| {
                        let tripled = b.binary_with(BinaryOp::Mul, number, 3);
                        [b.binary_with(BinaryOp::Add, tripled, 1)]
                    },
                );
                [next, b.binary_with(BinaryOp::Add, steps, 1)]
            },
        );
        steps
    });
    assert_eq!(collatz_steps, [0, 8, 111]);
}

#[test]
fn a_counted_loop_may_hold_another() {
    let results = run([1, 20], |b, start| {
        let [result] = b.repeat_times(3, [start], |b, state| {
            b.repeat(state, |b, [number]| {
                let doubled = b.add(number, number);
                ([doubled], b.icmp_with(IntPredicate::Ugt, doubled, 10))
            })
        });
        result
    });
    assert_eq!(results, [64, 160]);
}

#[test]
fn a_switch_falls_back_on_its_first_arm() {
    let results = run([7, 9, 8, 0], |b, selector| {
        let is_zero = b.icmp_with(IntPredicate::Eq, selector, 0);
        b.return_if(is_zero, |b| Some(b.i32(99)));
        let cases = [b.i32(7), b.i32(9)];
        let Ok(arm) =
            b.switch(selector, &cases, |b, arm| Ok::<_, Infallible>(Some(b.i32(10 + arm as u32))));
        arm.unwrap()
    });
    assert_eq!(results, [11, 12, 10, 99]);
}

fn fold(op: BinaryOp, ty: Type, operands: [i64; 2]) -> Option<BigUint> {
    let mut dfg = Dfg::default();
    let operands = operands.map(|number| dfg.signed_constant(ty, number));
    let operation = dfg.push(Op::Binary(op), ty, Flags::empty(), &operands);
    let folded = dfg.fold(&Types::default(), operation)?;
    dfg.as_big(folded)
}

#[test]
fn results_wrap_at_any_width() {
    for width in [5, 64, 70] {
        let ones = (BigUint::from(1u8) << width) - 1u8;
        assert_eq!(fold(BinaryOp::Sub, Type::int(width), [2, 3]), Some(ones));
    }
}

#[test]
fn undefined_results_are_left() {
    assert_eq!(fold(BinaryOp::UDiv, Type::I32, [1, 0]), None);
    assert_eq!(fold(BinaryOp::Shl, Type::I8, [1, 8]), None);
}
