//! Compute shaders with random control flow, each with the values that it must store.
//!
//! The expected values come from walking the graph, and from LLVM's definition of which threads are converged.

use std::collections::HashMap;
use std::fmt::Write;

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
        let (reach, backward_odds) = (2 + random.usize(..count), random.usize(..4));
        let block = |at: usize| {
            let forward = |random: &mut Rng| at + 1 + random.usize(..reach.min(count - at));
            let steps = (0..random.usize(..3)).map(|_| Step::mix(&mut random)).collect();
            let mut targets = vec![forward(&mut random)];
            for _ in 0..[0, 1, 1, 1, 1, 2, 5][random.usize(..7)] {
                let goes_back = at > 0 && random.usize(..6) < backward_odds;
                targets.push(if goes_back { at - random.usize(..reach.min(at)) } else { forward(&mut random) });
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

    /// Nested loops and branches, with breaks through several levels, and wave operations that tell which threads are together.
    pub fn with_waves(seed: u64) -> Self {
        let mut nest = Nest { random: Rng::with_seed(seed), blocks: vec![Block::default()], loops: Vec::new() };
        let end = nest.statements(0, 4);
        nest.blocks[end].steps.push(Step::Wave { token: None });
        nest.merge_chains();
        Graph { blocks: nest.blocks }.into_shader(seed)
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
        Self::Mix { to: random.usize(..VARIABLES), from: random.usize(..VARIABLES), constant: random.u32(..1000) }
    }
}

#[derive(Default)]
struct Block {
    steps: Vec<Step>,
    /// None to return. A variable picks among several; without fuel it is the first, which leads towards a return.
    targets: Vec<usize>,
    tested: usize,
}

/// Builds structured code.
struct Nest {
    random: Rng,
    blocks: Vec<Block>,
    /// The header and the exit of each open loop.
    loops: Vec<(usize, usize)>,
}

impl Nest {
    fn new_block(&mut self) -> usize {
        let (steps, tested) = (vec![Step::mix(&mut self.random)], self.random.usize(..VARIABLES));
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
        self.blocks[leave].steps.extend(self.random.bool().then_some(Step::Wave { token: Some(header) }));
        self.blocks[leave].targets = vec![exit];
        exit
    }

    /// Joins a block to its only predecessor, as an optimiser does, so that a loop's token can be last used midway.
    fn merge_chains(&mut self) {
        for at in 0..self.blocks.len() {
            while let [next] = *self.blocks[at].targets
                && self.blocks.iter().flat_map(|block| &block.targets).filter(|&&target| target == next).count() == 1
            {
                let Block { steps, targets, tested } = std::mem::take(&mut self.blocks[next]);
                self.blocks[at].steps.extend(steps);
                (self.blocks[at].targets, self.blocks[at].tested) = (targets, tested);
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

struct Graph {
    blocks: Vec<Block>,
}

/// A dynamic instance of a token or of a wave operation. Threads are converged where these are equal.
type Instance = Vec<(usize, u32)>;

impl Graph {
    fn into_shader(self, seed: u64) -> RandomShader {
        let runs: Vec<_> = (0..THREADS).map(|thread| self.run(thread)).collect();
        let mut together = HashMap::<&Instance, u32>::new();
        for (thread, (_, waves)) in runs.iter().enumerate() {
            waves.iter().for_each(|wave| *together.entry(wave).or_default() |= 1 << thread);
        }
        let checksum =
            |waves: &[Instance]| waves.iter().fold(0u32, |sum, wave| sum.wrapping_mul(33).wrapping_add(together[wave]));
        let expected =
            runs.iter().flat_map(|(variables, waves)| variables.iter().copied().chain([checksum(waves)])).collect();
        // The structurizer lays deep code out in another way, so some graphs start at about that depth.
        let nesting = if seed.is_multiple_of(3) { 28 + seed % 5 } else { 0 };
        RandomShader { ir: self.to_ir(nesting).expect("a string takes any text"), expected }
    }

    /// One thread's final variables, and the wave operations that it met.
    fn run(&self, thread: u32) -> ([u32; VARIABLES], Vec<Instance>) {
        let (mut variables, mut waves) = ([(thread + 1).wrapping_mul(0x9E37_79B9); VARIABLES], Vec::new());
        let mut tokens = HashMap::from([(None, Instance::new())]);
        let mut iterations = HashMap::<(usize, Instance), u32>::new();
        let (mut at, mut fuel) = (0, FUEL as i32);
        loop {
            let block = &self.blocks[at];
            for (position, &step) in (0..).zip(&block.steps) {
                match step {
                    Step::Mix { to, from, constant } => {
                        variables[to] =
                            variables[to].wrapping_mul(33).wrapping_add(variables[from]).wrapping_add(constant);
                    }
                    Step::Iterate { outer } => {
                        let count = iterations.entry((at, tokens[&outer].clone())).or_default();
                        *count += 1;
                        tokens.insert(Some(at), [&tokens[&outer][..], &[(at, *count)]].concat());
                    }
                    Step::Wave { token } => waves.push([&tokens[&token][..], &[(at, position)]].concat()),
                }
            }
            at = match *block.targets {
                [] => return (variables, waves),
                [only] => only,
                _ => {
                    fuel -= 1;
                    block.targets
                        [if fuel > 0 { (variables[block.tested] >> 9) as usize % block.targets.len() } else { 0 }]
                }
            };
        }
    }

    /// The graph is a function that keeps its variables in memory, so inlining and promotion are tested too.
    fn to_ir(&self, nesting: u64) -> Result<String, std::fmt::Error> {
        const BUFFER: &str = r#"target("spirv.VulkanBuffer", [0 x i32], 12, 1)"#;
        const WORDS: usize = VARIABLES + 1;
        let enter = |at| {
            format!(
                "  %always{at} = icmp ne i32 %thread, {THREADS}\n  br i1 %always{at}, label %in{at}, label %out{at}\nin{at}:\n"
            )
        };
        let leave = |at| format!("  br label %out{at}\nout{at}:\n");
        let (enter, leave): (String, String) =
            ((0..nesting).map(enter).collect(), (0..nesting).rev().map(leave).collect());
        let mut ir = format!(
            r#"target triple = "spirv1.6-unknown-vulkan1.3-compute"
@name = private constant [4 x i8] c"Out\00"
declare i32 @llvm.spv.thread.id.i32(i32)
declare i32 @llvm.spv.wave.reduce.sum.i32(i32) convergent
declare {BUFFER} @llvm.spv.resource.handlefrombinding(i32, i32, i32, i32, ptr)
declare ptr addrspace(11) @llvm.spv.resource.getpointer({BUFFER}, i32)
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()

define void @main() convergent "hlsl.shader"="compute" "hlsl.numthreads"="{THREADS},1,1" {{
  %token = call token @llvm.experimental.convergence.entry()
  %state = alloca [{WORDS} x i32]
  %thread = call i32 @llvm.spv.thread.id.i32(i32 0)
{enter}  call void @graph(ptr %state, i32 %thread) [ "convergencectrl"(token %token) ]
{leave}  %buffer = call {BUFFER} @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr @name)
  %first = mul i32 %thread, {WORDS}
"#
        );
        for word in 0..WORDS {
            writeln!(ir, "  %from{word} = getelementptr i32, ptr %state, i32 {word}")?;
            writeln!(ir, "  %value{word} = load i32, ptr %from{word}\n  %index{word} = add i32 %first, {word}")?;
            writeln!(
                ir,
                "  %to{word} = call ptr addrspace(11) @llvm.spv.resource.getpointer({BUFFER} %buffer, i32 %index{word})"
            )?;
            writeln!(ir, "  store i32 %value{word}, ptr addrspace(11) %to{word}")?;
        }
        writeln!(
            ir,
            "  ret void
}}

define internal void @graph(ptr %state, i32 %thread) convergent {{
  %token = call token @llvm.experimental.convergence.entry()
  %fuel = alloca i32
  store i32 {FUEL}, ptr %fuel
  %bit = shl i32 1, %thread
  %number = add i32 %thread, 1
  %start = mul i32 %number, u0x9E3779B9"
        )?;
        for word in 0..WORDS {
            writeln!(ir, "  %v{word} = getelementptr i32, ptr %state, i32 {word}")?;
            writeln!(ir, "  store i32 {}, ptr %v{word}", if word < VARIABLES { "%start" } else { "0" })?;
        }
        writeln!(ir, "  br label %b0")?;
        self.blocks.iter().enumerate().try_for_each(|(at, block)| block.write(&mut ir, at))?;
        Ok(ir + "}\n")
    }
}

impl Block {
    fn write(&self, ir: &mut String, at: usize) -> std::fmt::Result {
        let bundle = |token: Token| {
            format!(r#"[ "convergencectrl"(token %token{}) ]"#, token.map_or(String::new(), |at| at.to_string()))
        };
        writeln!(ir, "b{at}:")?;
        for (position, &step) in self.steps.iter().enumerate() {
            let n = format!("%s{at}.{position}");
            let to = match step {
                Step::Mix { to, from, constant } => {
                    writeln!(ir, "  {n}.from = load i32, ptr %v{from}\n  {n} = add i32 {n}.from, {constant}")?;
                    to
                }
                Step::Wave { token } => {
                    writeln!(ir, "  {n} = call i32 @llvm.spv.wave.reduce.sum.i32(i32 %bit) {}", bundle(token))?;
                    VARIABLES
                }
                Step::Iterate { outer } => {
                    writeln!(ir, "  %token{at} = call token @llvm.experimental.convergence.loop() {}", bundle(outer))?;
                    continue;
                }
            };
            writeln!(ir, "  {n}.old = load i32, ptr %v{to}\n  {n}.scaled = mul i32 {n}.old, 33")?;
            writeln!(ir, "  {n}.new = add i32 {n}.scaled, {n}\n  store i32 {n}.new, ptr %v{to}")?;
        }
        let (first, others) = match *self.targets {
            [] => return writeln!(ir, "  ret void"),
            [only] => return writeln!(ir, "  br label %b{only}"),
            [first, ref others @ ..] => (first, others),
        };
        let (n, tested, count) = (format!("%t{at}"), self.tested, self.targets.len());
        writeln!(
            ir,
            "  {n}.fuel = load i32, ptr %fuel
  {n}.left = add i32 {n}.fuel, -1
  store i32 {n}.left, ptr %fuel
  {n}.free = icmp sgt i32 {n}.left, 0
  {n}.tested = load i32, ptr %v{tested}
  {n}.high = lshr i32 {n}.tested, 9
  {n}.wish = urem i32 {n}.high, {count}
  {n} = select i1 {n}.free, i32 {n}.wish, i32 0"
        )?;
        if let [second] = others {
            return writeln!(ir, "  {n}.is = icmp ne i32 {n}, 0\n  br i1 {n}.is, label %b{second}, label %b{first}");
        }
        let cases: String = (1..).zip(others).map(|(case, target)| format!(" i32 {case}, label %b{target}")).collect();
        writeln!(ir, "  switch i32 {n}, label %b{first} [{cases} ]")
    }
}
