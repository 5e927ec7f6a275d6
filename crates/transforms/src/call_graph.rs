//! Which functions call which.

use hashbrown::HashSet;
use spirv_llc_ir::{Body, Dfg, Function, GlobalValue, Module, Op, SecondaryMap, Value};

use crate::Bodies;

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

/// The functions whose addresses a graph holds.
pub fn addressed_in(dfg: &Dfg) -> impl Iterator<Item = Function> {
    dfg.iter().filter_map(|(_, node)| match node.op {
        Op::Global(GlobalValue::Function(function)) => Some(function),
        _ => None,
    })
}

/// The functions whose addresses a module's bodies or constants hold.
pub fn addressed(module: &Module, bodies: &Bodies) -> HashSet<Function> {
    let graphs = bodies.iter().map(|(_, body)| &body.dfg).chain([&module.constants]);
    graphs.flat_map(addressed_in).collect()
}

/// The direct callers of each function.
pub struct Callers(SecondaryMap<Function, Vec<Function>>);

impl Callers {
    /// Looks at every call.
    pub fn of(bodies: &Bodies) -> Self {
        let mut callers = SecondaryMap::<Function, Vec<Function>>::new();
        for (caller, body) in bodies {
            calls(body).for_each(|(_, callee)| callers[callee].push(*caller));
        }
        Self(callers)
    }

    /// Whether some body calls `function`.
    pub fn is_called(&self, function: Function) -> bool {
        !self.0[function].is_empty()
    }

    /// `functions`, and all that call one of them at any depth.
    pub fn closure(&self, functions: impl IntoIterator<Item = Function>) -> HashSet<Function> {
        let mut found = HashSet::new();
        self.search(functions.into_iter().collect(), |function| found.insert(function));
        found
    }

    /// Goes from callees to callers, as far as `enter` allows.
    fn search(&self, mut pending: Vec<Function>, mut enter: impl FnMut(Function) -> bool) {
        while let Some(function) = pending.pop() {
            if enter(function) {
                pending.extend(&self.0[function]);
            }
        }
    }
}

/// The largest sets of functions in which each reaches all, itself included. This is Kosaraju's
/// algorithm.
pub fn cycles(bodies: &Bodies) -> Vec<Vec<Function>> {
    // List the functions as a depth-first walk finishes them.
    let mut unvisited = SecondaryMap::<Function, Option<&Body>>::new();
    bodies.iter().for_each(|(function, body)| unvisited[*function] = Some(body));
    let mut finished = Vec::new();
    let mut path = Vec::new();
    for (root, _) in bodies {
        path.extend(unvisited[*root].take().map(|body| (*root, calls(body))));
        while let Some((function, remaining)) = path.last_mut() {
            match remaining.next() {
                Some((_, callee)) => {
                    path.extend(unvisited[callee].take().map(|body| (callee, calls(body))))
                }
                None => {
                    finished.push(*function);
                    path.pop();
                }
            }
        }
    }

    // The last to finish has no caller left but those of its own cycle.
    let callers = Callers::of(bodies);
    let mut is_placed = SecondaryMap::<Function, bool>::new();
    let mut cycles = Vec::new();
    for &function in finished.iter().rev() {
        let mut members = Vec::new();
        callers.search(vec![function], |caller| {
            let is_new = !std::mem::replace(&mut is_placed[caller], true);
            members.extend(is_new.then_some(caller));
            is_new
        });
        if members.len() > 1 || members.len() == 1 && callers.0[function].contains(&function) {
            members.sort_unstable();
            cycles.push(members);
        }
    }
    cycles
}
