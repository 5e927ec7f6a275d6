//! Builds branches and loops from closures.

use smallvec::SmallVec;

use crate::{BinaryOp, Block, Builder, IntPredicate, Op, Type, Value};

/// Branches and loops, for a [`Builder`] or anything that wraps one.
///
/// Each method leaves the builder after its construct. A closure may build further constructs, and
/// must leave its last block open. A loop's state is an array of values, which become phis.
///
/// ```
/// # use spirv_llc_ir::{BinaryOp, Body, Builder, FlowBuilder, IntPredicate, Type, Types};
/// # let types = Types::default();
/// # let mut body = Body::new(&[Type::I32]);
/// # let number = body.params[0];
/// # let entry = body.append_block();
/// # let b = &mut Builder::new(&mut body, &types, entry);
/// // while (rest != 0) { rest >>= 1; width += 1; }
/// let zero = b.i32(0);
/// let [_, width] = b.while_loop(
///     [number, zero],
///     |b, [rest, _]| b.icmp_with(IntPredicate::Ne, rest, 0),
///     |b, [rest, width]| {
///         [b.binary_with(BinaryOp::LShr, rest, 1), b.binary_with(BinaryOp::Add, width, 1)]
///     },
/// );
/// b.ret(Some(width));
/// ```
pub trait FlowBuilder<'a>: Sized {
    /// The builder that blocks and instructions go to.
    fn builder(&mut self) -> &mut Builder<'a>;

    /// Runs `then` only if `condition` holds. What it builds does not dominate the code after it.
    fn if_then<T>(&mut self, condition: Value, then: impl FnOnce(&mut Self) -> T) -> T {
        let b = self.builder();
        let taken = b.new_block();
        let after = b.new_block();
        b.branch(condition, taken, after);

        b.start_block(taken);
        let built = then(self);
        self.builder().fall_into(after);
        built
    }

    /// Runs one of two arms, and gives the values of the one that ran.
    fn if_else<const N: usize>(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> [Value; N],
        otherwise: impl FnOnce(&mut Self) -> [Value; N],
    ) -> [Value; N] {
        let b = self.builder();
        let [if_true, if_false, after] = [(); 3].map(|()| b.new_block());
        b.branch(condition, if_true, if_false);

        b.start_block(if_true);
        let true_values = then(self);
        let b = self.builder();
        let true_end = b.block();
        b.jump(after);

        b.start_block(if_false);
        let false_values = otherwise(self);
        let b = self.builder();
        let false_end = b.block();
        b.fall_into(after);

        std::array::from_fn(|at| {
            let incoming = [(true_values[at], true_end), (false_values[at], false_end)];
            b.phi(b.ty(true_values[at]), &incoming)
        })
    }

    /// Runs `then` only if `condition` holds, and gives its result or else `otherwise`. A constant
    /// condition needs no branch.
    fn when(
        &mut self,
        condition: Value,
        otherwise: Option<Value>,
        then: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        match self.builder().body.dfg[condition].op {
            Op::Int(0) | Op::Undef => return otherwise,
            Op::Int(_) => return then(self),
            _ => {}
        }
        let before = self.builder().block();
        let (result, last) = self.if_then(condition, |this| (then(this), this.builder().block()));
        let (result, otherwise) = result.zip(otherwise)?;
        let b = self.builder();
        Some(b.phi(b.ty(result), &[(result, last), (otherwise, before)]))
    }

    /// Returns what `result` builds from the function, if `condition` holds.
    fn return_if(&mut self, condition: Value, result: impl FnOnce(&mut Self) -> Option<Value>) {
        let b = self.builder();
        let returning = b.new_block();
        let after = b.new_block();
        b.branch(condition, returning, after);

        b.start_block(returning);
        let result = result(self);
        let b = self.builder();
        b.ret(result);
        b.start_block(after);
    }

    /// Runs arm `n + 1` if `selector` equals the constant `cases[n]`, and else arm 0. `arm` builds
    /// each from its number. Gives the result of the one that ran; all have one, or none has.
    fn switch<E>(
        &mut self,
        selector: Value,
        cases: &[Value],
        mut arm: impl FnMut(&mut Self, usize) -> Result<Option<Value>, E>,
    ) -> Result<Option<Value>, E> {
        let b = self.builder();
        let arms: SmallVec<[Block; 4]> = (0..=cases.len()).map(|_| b.new_block()).collect();
        let after = b.new_block();
        let targets = b.body.dfg.block_list(arms.iter().copied());
        b.inst(Op::Switch(targets), Type::VOID, &[&[selector], cases].concat());

        let mut results = Vec::new();
        for (number, block) in arms.into_iter().enumerate() {
            self.builder().start_block(block);
            let result = arm(self, number)?;
            let b = self.builder();
            results.extend(result.map(|result| (result, b.block())));
            b.jump(after);
        }

        let b = self.builder();
        b.start_block(after);
        Ok(results.first().map(|&(first, _)| b.phi(b.ty(first), &results)))
    }

    /// Runs `step` once, and again until it gives true. It takes the state, and gives the next one
    /// too. The last state is returned.
    fn repeat<const N: usize>(
        &mut self,
        initial: [Value; N],
        step: impl FnOnce(&mut Self, [Value; N]) -> ([Value; N], Value),
    ) -> [Value; N] {
        let b = self.builder();
        let open = OpenLoop::enter(b);
        let after = b.new_block();
        let state = open.carry(b, initial);

        let (next, is_done) = step(self, state);
        let b = self.builder();
        open.pass_back(b, state, next);
        b.branch(is_done, after, open.header);
        b.start_block(after);
        next
    }

    /// Runs `step` so many `times`, at least once, and gives the last state.
    fn repeat_times<const N: usize>(
        &mut self,
        times: u32,
        initial: [Value; N],
        step: impl FnOnce(&mut Self, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        let b = self.builder();
        let open = OpenLoop::enter(b);
        let after = b.new_block();
        let times = b.i32(times);
        let [counter] = open.carry(b, [times]);
        let state = open.carry(b, initial);

        let next = step(self, state);
        let b = self.builder();
        let remaining = b.binary_with(BinaryOp::Sub, counter, 1);
        open.pass_back(b, [counter], [remaining]);
        open.pass_back(b, state, next);
        let goes_on = b.icmp_with(IntPredicate::Ne, remaining, 0);
        b.branch(goes_on, open.header, after);
        b.start_block(after);
        next
    }

    /// Runs `step` for as long as `goes_on` holds of the state, and gives the state that it fails
    /// for.
    fn while_loop<const N: usize>(
        &mut self,
        initial: [Value; N],
        goes_on: impl FnOnce(&mut Self, [Value; N]) -> Value,
        step: impl FnOnce(&mut Self, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        loop_with_test_first(self, initial, Leave::IfFalse, goes_on, step)
    }

    /// [`while_loop`](Self::while_loop) with the opposite test.
    fn until_loop<const N: usize>(
        &mut self,
        initial: [Value; N],
        is_done: impl FnOnce(&mut Self, [Value; N]) -> Value,
        step: impl FnOnce(&mut Self, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        loop_with_test_first(self, initial, Leave::IfTrue, is_done, step)
    }

    /// Runs `step` with each index below `count`, which may be 0.
    fn for_each_index(&mut self, count: Value, step: impl FnOnce(&mut Self, Value)) {
        let is_any = self.builder().icmp_with(IntPredicate::Ne, count, 0);
        self.if_then(is_any, |this| {
            let b = this.builder();
            let zero = b.zero(b.ty(count));
            this.repeat([zero], |this, [index]| {
                step(this, index);
                let b = this.builder();
                let next = b.binary_with(BinaryOp::Add, index, 1);
                ([next], b.icmp(IntPredicate::Eq, next, count))
            });
        });
    }

    /// Runs `step` again and again. What is built afterwards is unreachable.
    fn forever(&mut self, step: impl FnOnce(&mut Self)) {
        let open = OpenLoop::enter(self.builder());
        step(self);
        let b = self.builder();
        b.jump(open.header);
        b.start_dead_block();
    }
}

impl<'a> FlowBuilder<'a> for Builder<'a> {
    fn builder(&mut self) -> &mut Self {
        self
    }
}

/// Which outcome of its test ends a loop.
enum Leave {
    IfTrue,
    IfFalse,
}

fn loop_with_test_first<'a, B: FlowBuilder<'a>, const N: usize>(
    this: &mut B,
    initial: [Value; N],
    leave: Leave,
    test: impl FnOnce(&mut B, [Value; N]) -> Value,
    step: impl FnOnce(&mut B, [Value; N]) -> [Value; N],
) -> [Value; N] {
    let b = this.builder();
    let open = OpenLoop::enter(b);
    let inside = b.new_block();
    let after = b.new_block();
    let state = open.carry(b, initial);

    let outcome = test(this, state);
    let b = this.builder();
    match leave {
        Leave::IfTrue => b.branch(outcome, after, inside),
        Leave::IfFalse => b.branch(outcome, inside, after),
    }

    b.start_block(inside);
    let next = step(this, state);
    let b = this.builder();
    open.pass_back(b, state, next);
    b.jump(open.header);
    b.start_block(after);
    state
}

/// A loop whose back edge is still to be built.
#[derive(Clone, Copy)]
struct OpenLoop {
    before: Block,
    header: Block,
}

impl OpenLoop {
    fn enter(b: &mut Builder<'_>) -> Self {
        let before = b.block();
        let header = b.new_block();
        b.fall_into(header);
        Self { before, header }
    }

    /// Phis that start with these values. The builder is still at the top of the header.
    fn carry<const N: usize>(self, b: &mut Builder<'_>, initial: [Value; N]) -> [Value; N] {
        initial.map(|value| b.phi(b.ty(value), &[(value, self.before)]))
    }

    /// Gives the phis their values for the next round. The builder's block has the back edge.
    fn pass_back<const N: usize>(self, b: &mut Builder<'_>, phis: [Value; N], next: [Value; N]) {
        let latch = b.block();
        for (phi, next) in phis.into_iter().zip(next) {
            let [initial] = b.args(phi);
            b.body.dfg.set_incoming(phi, &[(initial, self.before), (next, latch)]);
        }
    }
}
