//! Control flow. A block may go to any other while fuel lasts, and then only to the next.

use std::fmt::Write;

use spirv_llc_ir::Type;

use super::program::{Generator, Value};
use super::values::width;

/// How many blocks run before the program heads for its end.
const FUEL: u32 = 12;

struct Block {
    /// One for each variable.
    phis: Vec<Value>,
    code: String,
    /// The variables at the block's end.
    outgoing: Vec<Value>,
    /// Repeats included.
    successors: Vec<usize>,
}

impl Generator {
    /// The blocks of the function: the entry, and then the others in any order.
    pub(super) fn body(&mut self) -> String {
        self.fill_scratch();
        let count = self.pick(&[1, 2, 3, 4, 6]);
        (0..12 - count).for_each(|_| self.statement());
        let variables = [self.any_type(2), self.number_type()].map(|ty| self.value(ty));
        let outgoing = [self.named(Type::I32, FUEL)].into_iter().chain(variables).collect();
        self.line("br label %b1");
        let code = std::mem::take(&mut self.code);
        let mut blocks = vec![Block { phis: Vec::new(), code, outgoing, successors: vec![1] }];

        let dominating = self.pool.len();
        for index in 1..=count {
            self.pool.truncate(dominating);
            blocks.push(self.block(index, count, &blocks[0].outgoing));
        }
        let mut order: Vec<usize> = (0..=count).collect();
        self.rng.shuffle(&mut order[1..]);
        order.into_iter().map(|index| spell_block(&blocks, index)).collect()
    }

    /// The first variable is the fuel.
    fn block(&mut self, index: usize, last: usize, variables: &[Value]) -> Block {
        let phis: Vec<Value> =
            variables.iter().map(|variable| self.fresh(variable.ty, "phi")).collect();
        for phi in &phis {
            self.keep(phi.clone(), &format!("the phis of b{index}"));
        }
        (0..self.rng.u32(1..3)).for_each(|_| self.statement());
        let mut outgoing = vec![self.binary_with("sub", &phis[0], 1)];
        outgoing.extend(phis[1..].iter().map(|phi| self.value(phi.ty)));
        let successors = if index == last {
            self.exit()
        } else {
            self.terminator(&outgoing[0], index + 1, last)
        };
        Block { phis, code: std::mem::take(&mut self.code), outgoing, successors }
    }

    fn exit(&mut self) -> Vec<usize> {
        self.line("ret void");
        Vec::new()
    }

    fn terminator(&mut self, fuel: &Value, next: usize, last: usize) -> Vec<usize> {
        let has_fuel = self.binary_with("icmp sgt", fuel, 0);
        if self.one_in(2) {
            let condition = self.value(Type::I1);
            let target = self.rng.usize(1..=last);
            let condition = self.binary("and", &condition, &has_fuel);
            self.line(format_args!("br {condition}, label %b{target}, label %b{next}"));
            return vec![target, next];
        }
        // The selector has two bits that vary, anywhere in its width. Zero goes to the default.
        let ty = self.int_type_like(Type::I1);
        let ty = if ty == Type::I1 { Type::int(2) } else { ty };
        let bits = self.value(Type::int(2));
        let shift = self.rng.u32(..width(ty) - 1);
        let bits = self.select(&has_fuel, &bits, &self.named(bits.ty, 0));
        let selector = self.cast("zext", &bits, ty);
        let selector = self.binary_with("shl", &selector, shift);
        let mut successors = vec![next];
        let mut cases = String::new();
        for case in 1..=3u8 {
            let case = num_bigint::BigUint::from(case) << shift;
            let target = self.rng.usize(1..=last);
            write!(cases, " {ty:?} {case}, label %b{target}").expect("a string has room");
            successors.push(target);
        }
        self.line(format_args!("switch {selector}, label %b{next} [{cases} ]"));
        successors
    }
}

fn spell_block(blocks: &[Block], index: usize) -> String {
    let edges = blocks.iter().enumerate().flat_map(|(from, block)| {
        block.successors.iter().filter(|&&to| to == index).map(move |_| (from, block))
    });
    let phis = blocks[index].phis.iter().enumerate().map(|(variable, phi)| {
        let entries = edges
            .clone()
            .map(|(from, block)| format!("[ {}, %b{from} ]", block.outgoing[variable].name));
        format!(
            "  {} = phi {} {}\n",
            phi.name,
            phi.spelled_type,
            entries.collect::<Vec<_>>().join(", ")
        )
    });
    format!("b{index}:\n{}{}", phis.collect::<String>(), blocks[index].code)
}
