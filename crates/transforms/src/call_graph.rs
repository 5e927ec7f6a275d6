//! Which functions call which.

use spirv_llc_ir::{Body, Function, Op, SecondaryMap, Value};

/// Each direct call of a body, with its callee.
pub fn calls(body: &Body) -> impl Iterator<Item = (Value, Function)> {
    body.insts().filter_map(|inst| match body.dfg[inst].op {
        Op::Call(callee) => Some((inst, callee)),
        _ => None,
    })
}

/// A call that closes a cycle.
pub struct Recursion {
    /// The function that holds the call.
    pub caller: Function,
    /// The instruction.
    pub call: Value,
    /// The function that reaches itself.
    pub callee: Function,
}

/// The functions that `roots` reach and that `body_of` gives a body, each after those that it
/// calls.
pub fn callees_first<'b>(
    roots: &[Function],
    body_of: impl Fn(Function) -> Option<&'b Body>,
) -> Result<Vec<Function>, Recursion> {
    #[derive(Clone, Copy, Default, PartialEq)]
    enum State {
        #[default]
        Unseen,
        OnPath,
        Done,
    }
    let mut order = Vec::new();
    let mut states = SecondaryMap::<Function, State>::new();
    // The chain of calls from a root, each function with the calls that are still to follow.
    let mut path = Vec::new();
    let enter = |function| body_of(function).map(|body| (function, calls(body)));
    for &root in roots {
        if states[root] == State::Unseen {
            states[root] = State::OnPath;
            path.extend(enter(root));
        }
        while let Some((function, remaining)) = path.last_mut() {
            match remaining.next() {
                Some((call, callee)) if states[callee] == State::OnPath => {
                    return Err(Recursion { caller: *function, call, callee });
                }
                Some((_, callee))
                    if states[callee] == State::Unseen && body_of(callee).is_some() =>
                {
                    states[callee] = State::OnPath;
                    path.extend(enter(callee));
                }
                Some(_) => {}
                None => {
                    states[*function] = State::Done;
                    order.push(*function);
                    path.pop();
                }
            }
        }
    }
    Ok(order)
}
