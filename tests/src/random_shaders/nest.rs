//! Graphs that structured source code gives.

use fastrand::Rng;

use super::{Block, Step, Token, VARIABLES};

pub(super) fn blocks(seed: u64) -> Vec<Block> {
    let mut nest =
        Nest { random: Rng::with_seed(seed), blocks: vec![Block::default()], loops: Vec::new() };
    let end = nest.statements(0, 4);
    nest.blocks[end].steps.push(Step::Wave { token: None });
    nest.merge_chains();
    nest.blocks
}

struct Nest {
    random: Rng,
    blocks: Vec<Block>,
    /// The header and the exit of each open loop.
    loops: Vec<(usize, usize)>,
}

impl Nest {
    fn new_block(&mut self) -> usize {
        let steps = vec![Step::mix(&mut self.random)];
        let tested = self.random.usize(..VARIABLES);
        self.blocks.push(Block { steps, targets: Vec::new(), tested });
        self.blocks.len() - 1
    }

    /// Continues from `block`, and gives the block in which the statements end.
    fn statements(&mut self, mut block: usize, depth: u32) -> usize {
        for _ in 0..1 + self.random.usize(..3) {
            let token = self.loops.last().map(|open| open.0);
            match self.random.usize(..if depth == 0 { 1 } else { 4 }) {
                0 => self.blocks[block].steps.push(Step::Wave { token }),
                1 => block = self.repeat(block, token, depth - 1),
                _ => block = self.choose(block, depth - 1),
            }
        }
        block
    }

    fn repeat(&mut self, block: usize, outer: Token, depth: u32) -> usize {
        let [header, exit] = [(); 2].map(|()| self.new_block());
        self.blocks[block].targets = vec![header];
        self.blocks[header].steps.insert(0, Step::Iterate { outer });
        self.loops.push((header, exit));
        let latch = self.statements(header, depth);
        self.loops.pop();
        let leave = self.new_block();
        self.blocks[latch].targets = vec![leave, header, header];
        self.blocks[leave]
            .steps
            .extend(self.random.bool().then_some(Step::Wave { token: Some(header) }));
        self.blocks[leave].targets = vec![exit];
        exit
    }

    /// Joins a block to its only predecessor, as an optimiser does, so that a loop's token can be
    /// last used midway.
    fn merge_chains(&mut self) {
        for at in 0..self.blocks.len() {
            while let [next] = *self.blocks[at].targets
                && self
                    .blocks
                    .iter()
                    .flat_map(|block| &block.targets)
                    .filter(|&&target| target == next)
                    .count()
                    == 1
            {
                let Block { steps, targets, tested } = std::mem::take(&mut self.blocks[next]);
                self.blocks[at].steps.extend(steps);
                self.blocks[at].targets = targets;
                self.blocks[at].tested = tested;
            }
        }
    }

    fn choose(&mut self, block: usize, depth: u32) -> usize {
        let join = self.new_block();
        let mut next = join;
        for _ in 0..1 + self.random.usize(..3) {
            let arm = self.new_block();
            let end = self.statements(arm, depth);
            let open = self.loops.get(self.random.usize(..self.loops.len().max(1))).copied();
            self.blocks[end].targets = match (self.random.usize(..12), open) {
                (0, _) => Vec::new(),
                (1..=3, Some((_, exit))) => vec![exit],
                (4..=5, Some((header, _))) => vec![join, header],
                (6..=7, _) => vec![next],
                _ => vec![join],
            };
            self.blocks[block].targets.push(arm);
            next = arm;
        }
        if self.blocks[block].targets.len() == 1 || self.random.usize(..2) == 0 {
            self.blocks[block].targets.push(join);
        }
        join
    }
}
