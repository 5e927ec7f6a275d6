//! Random shaders, compiled and then run by a small interpreter. `cargo xtask conformance` runs
//! them on a real driver.

use std::collections::HashMap;

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::Op;
use spirv_llc::cli::testing::verifying;
use spirv_llc_tests::{RandomShader, THREADS};

const SEEDS: u64 = 100;

#[test]
fn tangled_graphs_compute_what_they_did() {
    (0..SEEDS).for_each(|seed| _ = check(seed, RandomShader::tangled(seed)));
}

#[test]
fn wave_operations_keep_their_threads() {
    (0..SEEDS).for_each(|seed| _ = check(seed, RandomShader::with_waves(seed)));
}

#[test]
fn values_that_outgrow_phis_travel_in_variables() {
    let module = check(0, RandomShader::sprawling(0));
    assert_eq!(module.functions[0].blocks[0].instructions[0].class.opcode, Op::Variable);
}

fn check(seed: u64, shader: RandomShader) -> Module {
    let module = spirv_llc::compile(shader.ir.as_bytes(), &verifying(Default::default()));
    let words =
        module.unwrap_or_else(|error| panic!("seed {seed}: {error}\n{}", shader.ir)).to_words();
    let module = rspirv::dr::load_words(words).unwrap();
    assert_eq!(run(&module, shader.expected.len()), shader.expected, "seed {seed}:\n{}", shader.ir);
    module
}

#[derive(Clone)]
struct Thread {
    number: u32,
    /// Integers and booleans. A pointer into the buffer is its last index.
    values: HashMap<u32, u32>,
    /// What each local variable holds.
    locals: HashMap<u32, u32>,
    /// The position of its next block, until it returns.
    next: Option<usize>,
    came_from: u32,
}

/// Runs the threads in step, and gives the buffer.
///
/// A merge block or continue target follows its construct, so always running the earliest block
/// that a thread waits at brings threads together where a device would.
fn run(module: &Module, words: usize) -> Vec<u32> {
    let [function] = &module.functions[..] else { panic!("the call was not inlined") };
    let positions: HashMap<_, _> = function
        .blocks
        .iter()
        .zip(0..)
        .map(|(block, at)| (block.label_id().unwrap(), at))
        .collect();
    let global = |inst: &Instruction| {
        let value = match (inst.class.opcode, inst.operands.first()) {
            (Op::Constant, Some(&Operand::LiteralBit32(number))) => number,
            (Op::ConstantTrue, _) => 1,
            (Op::Undef, _) => 0xDEAD_BEEF,
            _ => 0,
        };
        Some((inst.result_id?, value))
    };
    let values: HashMap<_, _> = module.types_global_values.iter().filter_map(global).collect();
    let thread = |number| Thread {
        number,
        values: values.clone(),
        locals: HashMap::new(),
        next: Some(0),
        came_from: 0,
    };
    let mut threads: Vec<_> = (0..THREADS).map(thread).collect();
    let mut buffer = vec![0; words];
    for _ in 0..1_000_000 {
        let Some(earliest) = threads.iter().filter_map(|thread| thread.next).min() else {
            return buffer;
        };
        let mut active: Vec<_> =
            threads.iter_mut().filter(|thread| thread.next == Some(earliest)).collect();
        let block = &function.blocks[earliest];
        let (phis, rest) = block.instructions.split_at(
            block.instructions.iter().take_while(|inst| inst.class.opcode == Op::Phi).count(),
        );
        active.iter_mut().for_each(|thread| thread.take_phis(phis));
        for inst in rest {
            if inst.class.opcode == Op::GroupNonUniformIAdd {
                let sum = active.iter().map(|thread| thread.operand(inst, 2)).sum();
                active.iter_mut().for_each(|thread| thread.define(inst, sum));
                continue;
            }
            for thread in &mut active {
                if let Some(target) = thread.step(inst, &mut buffer) {
                    thread.next = Some(positions[&target]);
                    thread.came_from = block.label_id().unwrap();
                }
            }
        }
    }
    panic!("the shader does not end");
}

impl Thread {
    fn operand(&self, inst: &Instruction, at: usize) -> u32 {
        self.values[&inst.operands[at].unwrap_id_ref()]
    }

    fn define(&mut self, inst: &Instruction, value: u32) {
        self.values.insert(inst.result_id.unwrap(), value);
    }

    fn take_phis(&mut self, phis: &[Instruction]) {
        let entry = |phi: &Instruction| {
            phi.operands.iter().position(|operand| *operand == Operand::IdRef(self.came_from))
        };
        let values: Vec<_> =
            phis.iter().map(|phi| self.operand(phi, entry(phi).unwrap() - 1)).collect();
        phis.iter().zip(values).for_each(|(phi, value)| self.define(phi, value));
    }

    /// Runs one instruction, and gives its target if it is a branch.
    fn step(&mut self, inst: &Instruction, buffer: &mut [u32]) -> Option<u32> {
        let arg = |at| self.operand(inst, at);
        let label = |at: usize| Some(inst.operands[at].unwrap_id_ref());
        let value = match inst.class.opcode {
            Op::IAdd => arg(0).wrapping_add(arg(1)),
            Op::ISub => arg(0).wrapping_sub(arg(1)),
            Op::IMul => arg(0).wrapping_mul(arg(1)),
            Op::UMod => arg(0) % arg(1),
            Op::ShiftLeftLogical => arg(0) << arg(1),
            Op::ShiftRightLogical => arg(0) >> arg(1),
            Op::IEqual => (arg(0) == arg(1)).into(),
            Op::INotEqual => (arg(0) != arg(1)).into(),
            Op::ULessThan => (arg(0) < arg(1)).into(),
            Op::SGreaterThan => (arg(0) as i32 > arg(1) as i32).into(),
            Op::Select => arg(if arg(0) != 0 { 1 } else { 2 }),
            Op::AccessChain | Op::InBoundsAccessChain => arg(inst.operands.len() - 1),
            Op::Variable => {
                self.locals.insert(inst.result_id.unwrap(), 0xDEAD_BEEF);
                return None;
            }
            Op::Load if let Some(&held) = self.locals.get(&label(0)?) => held,
            Op::Store if self.locals.contains_key(&label(0)?) => {
                self.locals.insert(label(0)?, arg(1));
                return None;
            }
            // All else that is ever loaded is the thread's id.
            Op::Load | Op::CompositeExtract => self.number,
            Op::Store => {
                buffer[arg(0) as usize] = arg(1);
                return None;
            }
            Op::SelectionMerge | Op::LoopMerge => return None,
            Op::Branch => return label(0),
            Op::BranchConditional => return label(if arg(0) != 0 { 1 } else { 2 }),
            Op::Switch => {
                let case = inst
                    .operands
                    .iter()
                    .position(|operand| *operand == Operand::LiteralBit32(arg(0)));
                return label(case.map_or(1, |at| at + 1));
            }
            Op::Return => {
                self.next = None;
                return None;
            }
            other => panic!("the interpreter does not know {other:?}"),
        };
        self.define(inst, value);
        None
    }
}
