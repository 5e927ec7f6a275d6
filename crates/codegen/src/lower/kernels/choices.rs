//! Choices at run time among things that Vulkan must know when it compiles: images, samplers and
//! the strings of `printf`. Each phi and select of them gets a twin that chooses among numbers.
//!
//! ```text
//! %image = select %c, %a, %b    %number = select %c, 0, 1
//! %texel = read %image          switch %number: 0 => read %a, 1 => read %b
//! ```

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{Body, Builder, CastOp, Dfg, Flags, FlowBuilder, IntPredicate, Op, Type, Value};

use crate::support::error::{Fault, Result};

/// The most values that are searched for the options of one.
pub(super) const MAX_SEARCHED: usize = 1024;

/// What a value may be. There is no option if it is undefined.
pub(super) struct Choice<T> {
    /// The number of the option that is taken.
    selector: Value,
    options: Vec<(Value, T)>,
}

impl<T> Choice<T> {
    pub(super) fn options(&self) -> impl Iterator<Item = &T> {
        self.options.iter().map(|(_, option)| option)
    }

    /// Runs what `build` makes of the option that is taken, and gives its result of type `ty`.
    pub(super) fn branch(
        &self,
        b: &mut Builder<'_>,
        ty: Type,
        mut build: impl FnMut(&mut Builder<'_>, &T) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        match &self.options[..] {
            [] => Ok((ty != Type::VOID).then(|| b.undef(ty))),
            [(_, only)] => build(b, only),
            [_, others @ ..] => {
                let cases: Vec<Value> = others.iter().map(|&(number, _)| number).collect();
                b.switch(self.selector, &cases, |b, arm| build(b, &self.options[arm].1))
            }
        }
    }

    /// The `word` of the option that is taken.
    pub(super) fn select(
        &self,
        b: &mut Builder<'_>,
        mut word: impl FnMut(&T) -> u32,
    ) -> Option<Value> {
        let ((_, first), others) = self.options.split_first()?;
        let mut chosen = b.i32(word(first));
        for (number, option) in others {
            let is_taken = b.icmp(IntPredicate::Eq, self.selector, *number);
            let word = b.i32(word(option));
            chosen = b.select(is_taken, word, chosen);
        }
        Some(chosen)
    }
}

/// The value behind those that only pass it on.
fn origin(dfg: &Dfg, mut value: Value) -> Value {
    for _ in 0..MAX_SEARCHED {
        match dfg[value].op {
            Op::Freeze | Op::Cast(CastOp::AddrSpaceCast | CastOp::Bitcast) => {
                value = dfg.operands(value)[0];
            }
            _ => break,
        }
    }
    value
}

/// The position of the first operand that an instruction chooses among.
fn first_option(op: Op) -> Option<usize> {
    match op {
        Op::Phi(_) => Some(0),
        Op::Select => Some(1),
        _ => None,
    }
}

/// The phis and selects that `value` comes through, and the values that it starts as.
pub(super) fn search(dfg: &Dfg, value: Value) -> Result<(Vec<Value>, Vec<Value>)> {
    let (mut merges, mut sources) = (Vec::new(), Vec::new());
    let mut seen = HashSet::new();
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        let value = origin(dfg, value);
        if !seen.insert(value) || dfg[value].op == Op::Undef {
            continue;
        }
        if seen.len() > MAX_SEARCHED {
            return Err(Fault::limit(format!(
                "an image, a sampler or a string comes through more than {MAX_SEARCHED} choices"
            )));
        }
        match first_option(dfg[value].op) {
            Some(first) => {
                merges.push(value);
                pending.extend(dfg.operands(value)[first..].iter().rev());
            }
            None => sources.push(value),
        }
    }
    Ok((merges, sources))
}

/// The twins of one function, which are in no block until they are placed.
#[derive(Default)]
pub(super) struct Twins {
    of_merges: HashMap<Value, Value>,
    /// The number of each value that is chosen, in the order that they are met.
    numbers: HashMap<Value, u32>,
}

impl Twins {
    /// The choice that `value` is. `identify` says what each source means, or `None` if it is
    /// undefined.
    pub(super) fn choice<T>(
        &mut self,
        dfg: &mut Dfg,
        value: Value,
        identify: impl Fn(&Dfg, Value) -> Result<Option<T>>,
    ) -> Result<Choice<T>> {
        let (mut merges, sources) = search(dfg, value)?;
        merges.retain(|merge| !self.of_merges.contains_key(merge));
        for &merge in &merges {
            let op = match dfg[merge].op {
                Op::Phi(_) => Op::Phi(dfg.block_list(dfg.blocks(merge).to_vec())),
                op => op,
            };
            let operands = dfg.operands(merge).to_vec();
            self.of_merges.insert(merge, dfg.push(op, Type::I32, Flags::empty(), &operands));
        }
        // A loop's phi may be its own option, so operands come once all the twins exist.
        for merge in merges {
            for at in first_option(dfg[merge].op).unwrap_or(0)..dfg.operands(merge).len() {
                let number = self.number(dfg, dfg.operands(merge)[at]);
                dfg.operands_mut(self.of_merges[&merge])[at] = number;
            }
        }

        let mut options = Vec::new();
        for source in sources {
            options.extend(identify(dfg, source)?.map(|option| (self.number(dfg, source), option)));
        }
        Ok(Choice { selector: self.number(dfg, value), options })
    }

    fn number(&mut self, dfg: &mut Dfg, value: Value) -> Value {
        let value = origin(dfg, value);
        self.of_merges.get(&value).copied().unwrap_or_else(|| {
            let next = self.numbers.len() as u32;
            dfg.bits_constant(Type::I32, (*self.numbers.entry(value).or_insert(next)).into())
        })
    }

    /// Puts each twin after its original.
    pub(super) fn place(self, body: &mut Body) {
        if self.of_merges.is_empty() {
            return;
        }
        for &block in &body.order {
            let with_twin =
                |inst: &Value| [*inst].into_iter().chain(self.of_merges.get(inst).copied());
            body.blocks[block] = body.blocks[block].iter().flat_map(with_twin).collect();
        }
    }
}
