//! The structure of a body: blocks, phis, and uses that follow their definitions.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;

use super::constants::Constants;
use super::usable::Usable;
use super::{Checked, Origin, Problem, Rules, VerifyError};
use crate::{Block, Body, Cfg, Dominators, Function, FunctionType, Module, Op, Type, Value};

/// Checks the body of `function`, in a module that [`verify_module`](crate::verify_module) accepts.
///
/// So that it can run between stages, it lets pass what no reader makes: [`Op::Target`], and calls
/// of functions past the module's end.
pub fn verify_body(module: &Module, function: Function, body: &Body) -> Result<(), VerifyError> {
    verify_body_from(Origin::Input, module, function, body)
}

/// As [`verify_body`], for IR of any origin.
pub fn verify_body_from(
    origin: Origin,
    module: &Module,
    function: Function,
    body: &Body,
) -> Result<(), VerifyError> {
    let rules = Rules { module, dfg: &body.dfg, origin };
    let signature = module.signature(function);

    // Dominators can be found only once every block is known to end in a sound terminator.
    let mut homes = vec![PackedOption::default(); body.dfg.len()];
    let result = find_homes(body, signature, &mut homes).and_then(|()| {
        let cfg = Cfg::new(body);
        let mut usable = Usable::new(&body.dfg);
        body.params.iter().for_each(|&param| usable.add_for_good(param, body.dfg.ty(param)));
        let mut verifier = Verifier {
            rules,
            body,
            result: signature.result,
            homes,
            usable,
            constants: Constants::new(rules),
            dominators: Dominators::new(body, &cfg),
            edges: vec![Edge::default(); body.blocks.len()],
        };
        body.order.iter().try_for_each(|&block| verifier.block(block, cfg.predecessors(block)))
    });

    // A type with no meaning on a device may be the true cause, so the error gets those involved.
    result.map_err(|(inst, problem)| {
        let operands = inst.iter().flat_map(|&inst| body.dfg.operands(inst));
        let values = inst.iter().chain(operands).filter(|value| value.index() < body.dfg.len());
        let held = inst.and_then(|inst| {
            if let Op::Alloca(ty, _) | Op::Gep(ty) = body.dfg[inst].op { Some(ty) } else { None }
        });
        VerifyError::new(
            problem,
            inst,
            &module.types,
            values.map(|&value| body.dfg.ty(value)).chain(held),
        )
    })
}

type Located = Result<(), (Option<Value>, Problem)>;

/// Finds the block of each instruction, and checks what finding the edges relies on.
fn find_homes(body: &Body, signature: &FunctionType, homes: &mut [PackedOption<Block>]) -> Located {
    let fault = |inst, message: &str| Err((inst, message.into()));
    let is_param = |((index, &param), &ty): ((u32, &Value), &Type)| {
        param.index() < body.dfg.len()
            && body.dfg[param].op == Op::Param(index)
            && body.dfg.ty(param) == ty
    };
    if body.params.len() != signature.params.len()
        || !(0..).zip(&body.params).zip(&signature.params).all(is_param)
    {
        return fault(None, "the parameters do not match the function's type");
    }
    let mut is_in_order = vec![false; body.blocks.len()];
    for &block in &body.order {
        if is_in_order.get_mut(block.index()).is_none_or(|seen| std::mem::replace(seen, true)) {
            return fault(None, "a block is missing or is defined twice");
        }
    }
    for &block in &body.order {
        for &inst in &body.blocks[block] {
            match homes.get_mut(inst.index()) {
                Some(home) if home.is_none() => *home = block.into(),
                _ => return fault(None, "an instruction is missing or stands in two places"),
            }
        }
        let last = body.blocks[block].last().copied();
        if !last.is_some_and(|last| body.dfg[last].op.is_terminator()) {
            return fault(last, "a block must end with a terminator");
        }
        for &target in body.successors(block) {
            if is_in_order.get(target.index()) != Some(&true) {
                return fault(last, "the target of a branch is never defined");
            } else if target == body.entry() {
                return fault(last, "nothing may branch to the entry block");
            }
        }
    }
    if body.params.iter().any(|param| homes[param.index()].is_some()) {
        return fault(None, "a parameter stands in a block");
    }
    if body.order.is_empty() { fault(None, "a function's body must have a block") } else { Ok(()) }
}

/// What is known of the edge from a block to the block whose phis are being checked.
#[derive(Clone, Copy, Default)]
struct Edge {
    target: Option<Block>,
    /// The last phi that named the edge, with its value.
    entry: Option<(Value, Value)>,
}

struct Verifier<'a> {
    rules: Rules<'a>,
    body: &'a Body,
    result: Type,
    /// The block of each instruction.
    homes: Vec<PackedOption<Block>>,
    usable: Usable,
    constants: Constants<'a>,
    dominators: Dominators,
    edges: Vec<Edge>,
}

impl Verifier<'_> {
    fn block(&mut self, block: Block, predecessors: &[Block]) -> Located {
        let insts = &self.body.blocks[block];
        let phis = self.body.phis(block);
        if !phis.is_empty() {
            predecessors.iter().for_each(|from| self.edges[from.index()].target = Some(block));
        }
        for &phi in phis {
            self.phi(phi, block, predecessors.len()).map_err(|problem| (Some(phi), problem))?;
        }
        let dfg = self.rules.dfg;
        phis.iter().for_each(|&phi| self.usable.add(phi, dfg.ty(phi)));

        // The terminator is never plainly sound, so it ends this loop.
        let mut rest = &insts[phis.len()..];
        while !rest.is_empty() {
            let (passed, others) = rest.split_at(self.usable.add_plainly_sound(dfg, rest));
            debug_assert!(passed.iter().all(|&inst| self.rules.instruction(inst).is_ok()));
            let inst = others[0];
            rest = &others[1..];
            self.instruction(inst, block, rest.is_empty())
                .map_err(|problem| (Some(inst), problem))?;
            self.usable.add(inst, dfg.ty(inst));
        }
        self.usable.end_block();
        Ok(())
    }

    fn instruction(&mut self, inst: Value, block: Block, is_last: bool) -> Checked {
        let dfg = self.rules.dfg;
        let op = dfg[inst].op;
        for &operand in dfg.operands(inst) {
            if self.usable.type_of(operand).is_some() {
                continue;
            }
            match self.home_of(operand) {
                None => self.constant(operand)?,
                // What stands earlier in the same block is known to be usable.
                Some(home) if home != block && self.dominators.dominates(home, block) => {
                    self.usable.add(operand, dfg.ty(operand));
                }
                // LLVM lets a debug record name a value that is not defined on every path to it.
                Some(_) if matches!(op, Op::Debug(_)) => {}
                Some(_) => self.excuse_early_use(operand, block)?,
            }
        }
        match op {
            _ if is_last => self.rules.terminator(inst, self.result),
            Op::InlineAsm(asm) if !self.body.inline_asm.is_valid(asm) => {
                Err("the assembly is missing".into())
            }
            _ => self.rules.instruction(inst),
        }
    }

    fn home_of(&self, value: Value) -> Option<Block> {
        self.homes.get(value.index())?.expand()
    }

    /// What no block lists must be a constant, and is checked at its first use.
    fn constant(&mut self, value: Value) -> Checked {
        self.constants.check(value, &|part| self.homes[part.index()].is_some())?;
        self.usable.add_for_good(value, self.rules.dfg.ty(value));
        Ok(())
    }

    /// Only code that never runs may use a value that is not defined on every path to it.
    fn excuse_early_use(&self, value: Value, block: Block) -> Checked {
        require!(
            !self.dominators.is_reachable(block),
            "{value} is not defined on every path to this use"
        );
        Ok(())
    }

    fn phi(&mut self, phi: Value, block: Block, predecessors: usize) -> Checked {
        let dfg = &self.body.dfg;
        let types = &self.rules.module.types;
        let ty = dfg.ty(phi);
        require!(types.is_sized(ty), "a phi cannot have the type {}", types.display(ty));
        require!(
            dfg.operands(phi).len() == dfg.blocks(phi).len(),
            "a phi must have a value for each of its blocks"
        );
        let mut named = 0;
        for (value, from) in dfg.incoming(phi) {
            let is_edge =
                self.edges.get(from.index()).is_some_and(|edge| edge.target == Some(block));
            require!(is_edge, "{from} does not branch to this phi's block");
            // A phi uses its value at the end of the predecessor.
            match self.home_of(value) {
                None if self.usable.type_of(value).is_some() => {}
                None => self.constant(value)?,
                Some(home) if home == from || self.dominators.dominates(home, from) => {}
                Some(_) => self.excuse_early_use(value, from)?,
            }
            require!(dfg.ty(value) == ty, "a phi's values must have its type");
            // A predecessor may be listed once for each of its edges, and counts once.
            match self.edges[from.index()].entry.replace((phi, value)) {
                Some((last, earlier)) if last == phi => {
                    require!(
                        self.may_be_equal(earlier, value),
                        "the phi has two values for {from}"
                    );
                }
                _ => named += 1,
            }
        }
        require!(
            named == predecessors,
            "a phi must have a value for each block that branches to it"
        );
        Ok(())
    }

    /// Constants are not interned, and any one of a phi's repeats may be kept, so only scalars are
    /// compared.
    fn may_be_equal(&self, first: Value, second: Value) -> bool {
        let is_constant = |value: Value| self.home_of(value).is_none();
        match (self.body.dfg[first].op, self.body.dfg[second].op) {
            (one @ (Op::Int(_) | Op::Float(_) | Op::Param(_)), other)
                if self.body.dfg.ty(first).is_scalar() =>
            {
                one == other
            }
            _ => first == second || is_constant(first) && is_constant(second),
        }
    }
}
