//! Compute shaders with random control flow, each with the values that it must store.
//!
//! The expected values come from walking the graph, and from LLVM's definition of which threads are
//! converged.

mod nest;
mod text;

use std::collections::HashMap;

use fastrand::Rng;

/// The threads of the one workgroup. Every device's subgroups are at least as large.
pub const THREADS: u32 = 4;

/// Each thread's variables, which it stores when it ends.
const VARIABLES: usize = 3;
/// How many conditions a thread evaluates before it only goes forward.
const FUEL: u32 = 60;

/// A shader that fills the start of the storage buffer at set 0, binding 0.
pub struct RandomShader {
    /// Its LLVM IR.
    pub ir: String,
    /// The words that it stores.
    pub expected: Vec<u32>,
}

impl RandomShader {
    /// Any graph, most often an irreducible one.
    pub fn tangled(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let count = 3 + random.usize(..if seed.is_multiple_of(8) { 120 } else { 20 });
        let reach = 2 + random.usize(..count);
        let backward_odds = random.usize(..4);
        Self::with_edges(seed, random, count, reach, backward_odds)
    }

    /// A graph so large and tangled that phis cannot carry all of its values.
    pub fn sprawling(seed: u64) -> Self {
        Self::with_edges(seed, Rng::with_seed(seed), 400, 100, 3)
    }

    /// `count` blocks, whose edges span up to `reach` blocks. Of six extra edges, `backward_odds`
    /// lead back.
    fn with_edges(
        seed: u64,
        mut random: Rng,
        count: usize,
        reach: usize,
        backward_odds: usize,
    ) -> Self {
        let block = |at: usize| {
            let forward = |random: &mut Rng| at + 1 + random.usize(..reach.min(count - at));
            let steps = (0..random.usize(..3)).map(|_| Step::mix(&mut random)).collect();
            let mut targets = vec![forward(&mut random)];
            for _ in 0..[0, 1, 1, 1, 1, 2, 5][random.usize(..7)] {
                let goes_back = at > 0 && random.usize(..6) < backward_odds;
                targets.push(if goes_back {
                    at - random.usize(..reach.min(at))
                } else {
                    forward(&mut random)
                });
            }
            Block {
                steps,
                targets: if random.usize(..30) == 0 { Vec::new() } else { targets },
                tested: random.usize(..VARIABLES),
            }
        };
        let blocks = (0..count).map(block).chain([Block::default()]).collect();
        Graph { blocks }.into_shader(seed)
    }

    /// Nested loops and branches, with breaks through several levels.
    /// Wave operations tell which threads are together.
    pub fn with_waves(seed: u64) -> Self {
        Graph { blocks: nest::blocks(seed) }.into_shader(seed)
    }
}

/// A convergence token: that of the loop with this header, or the function's.
type Token = Option<usize>;

#[derive(Clone, Copy)]
enum Step {
    /// `to = to * 33 + from + constant`.
    Mix { to: usize, from: usize, constant: u32 },
    /// Defines the token of a loop's header.
    Iterate { outer: Token },
    /// Adds the set of threads that are here together to a checksum, which no branch reads.
    Wave { token: Token },
}

impl Step {
    fn mix(random: &mut Rng) -> Self {
        Self::Mix {
            to: random.usize(..VARIABLES),
            from: random.usize(..VARIABLES),
            constant: random.u32(..1000),
        }
    }
}

#[derive(Default)]
struct Block {
    steps: Vec<Step>,
    /// None to return. A variable picks among several; without fuel it is the first, which leads
    /// towards a return.
    targets: Vec<usize>,
    tested: usize,
}

struct Graph {
    blocks: Vec<Block>,
}

/// A dynamic instance of a token or of a wave operation. Threads are converged where these are
/// equal.
type Instance = Vec<(usize, u32)>;

impl Graph {
    fn into_shader(self, seed: u64) -> RandomShader {
        let runs: Vec<_> = (0..THREADS).map(|thread| self.run(thread)).collect();
        let mut together = HashMap::<&Instance, u32>::new();
        for (thread, (_, waves)) in runs.iter().enumerate() {
            waves.iter().for_each(|wave| *together.entry(wave).or_default() |= 1 << thread);
        }
        let checksum = |waves: &[Instance]| {
            waves.iter().fold(0u32, |sum, wave| sum.wrapping_mul(33).wrapping_add(together[wave]))
        };
        let expected = runs
            .iter()
            .flat_map(|(variables, waves)| variables.iter().copied().chain([checksum(waves)]))
            .collect();
        // The structurizer lays deep code out in another way, so some graphs start at about that
        // depth.
        let nesting = if seed.is_multiple_of(3) { 28 + seed % 5 } else { 0 };
        RandomShader { ir: self.to_ir(nesting).expect("a string takes any text"), expected }
    }

    /// One thread's final variables, and the wave operations that it met.
    fn run(&self, thread: u32) -> ([u32; VARIABLES], Vec<Instance>) {
        let mut variables = [(thread + 1).wrapping_mul(0x9E37_79B9); VARIABLES];
        let mut waves = Vec::new();
        let mut tokens = HashMap::from([(None, Instance::new())]);
        let mut iterations = HashMap::<(usize, Instance), u32>::new();
        let mut at = 0;
        let mut fuel = FUEL as i32;
        loop {
            let block = &self.blocks[at];
            for (position, &step) in (0..).zip(&block.steps) {
                match step {
                    Step::Mix { to, from, constant } => {
                        variables[to] = variables[to]
                            .wrapping_mul(33)
                            .wrapping_add(variables[from])
                            .wrapping_add(constant);
                    }
                    Step::Iterate { outer } => {
                        let count = iterations.entry((at, tokens[&outer].clone())).or_default();
                        *count += 1;
                        tokens.insert(Some(at), [&tokens[&outer][..], &[(at, *count)]].concat());
                    }
                    Step::Wave { token } => {
                        waves.push([&tokens[&token][..], &[(at, position)]].concat())
                    }
                }
            }
            at = match *block.targets {
                [] => return (variables, waves),
                [only] => only,
                _ => {
                    fuel -= 1;
                    block.targets[if fuel > 0 {
                        (variables[block.tested] >> 9) as usize % block.targets.len()
                    } else {
                        0
                    }]
                }
            };
        }
    }
}
