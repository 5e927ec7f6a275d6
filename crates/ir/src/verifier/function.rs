//! The structure of a body: blocks, phis, and uses that follow their definitions.

use cranelift_entity::EntityRef;

use super::constants::Constants;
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
    let mut places = vec![Place::NOWHERE; body.dfg.len()];
    let result = place_values(body, signature, &mut places).and_then(|()| {
        let cfg = Cfg::new(body);
        let mut verifier = Verifier {
            rules,
            body,
            result: signature.result,
            places,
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

/// Where a value is defined.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    block: u32,
    position: u32,
}

impl Place {
    /// A parameter, or a constant that is checked.
    const EVERYWHERE: Self = Self { block: u32::MAX, position: 0 };
    const NOWHERE: Self = Self { block: u32::MAX, position: 1 };

    /// Passes most operands without the dominator tree.
    #[inline(always)]
    fn plainly_precedes(self, user: Self) -> bool {
        if self.block == user.block {
            self.position < user.position
        } else {
            self == Self::EVERYWHERE
        }
    }

    fn is_listed(self) -> bool {
        self.block != u32::MAX
    }
}

/// Fills `places`, and checks what finding the edges relies on.
fn place_values(body: &Body, signature: &FunctionType, places: &mut [Place]) -> Located {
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
    body.params.iter().for_each(|param| places[param.index()] = Place::EVERYWHERE);
    let mut is_in_order = vec![false; body.blocks.len()];
    for &block in &body.order {
        if is_in_order.get_mut(block.index()).is_none_or(|seen| std::mem::replace(seen, true)) {
            return fault(None, "a block is missing or is defined twice");
        }
    }
    for &block in &body.order {
        for (position, &inst) in (0..).zip(&body.blocks[block]) {
            match places.get_mut(inst.index()) {
                Some(place) if *place == Place::NOWHERE => {
                    *place = Place { block: block.as_u32(), position }
                }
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
    places: Vec<Place>,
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
        for (position, &inst) in insts.iter().enumerate().skip(phis.len()) {
            let is_last = position + 1 == insts.len();
            self.instruction(inst, block, position as u32, is_last)
                .map_err(|problem| (Some(inst), problem))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn instruction(&mut self, inst: Value, block: Block, position: u32, is_last: bool) -> Checked {
        let here = Place { block: block.as_u32(), position };
        let dfg = self.rules.dfg;
        let node = &dfg[inst];
        let operands = dfg.operands_of(node);
        for &operand in operands {
            if self.places.get(operand.index()).is_some_and(|it| it.plainly_precedes(here)) {
                continue;
            }
            self.operand(operand, block, position).or_else(|problem| {
                // LLVM lets a debug record name a value that is not defined on every path to it.
                let is_listed =
                    self.places.get(operand.index()).is_some_and(|place| place.is_listed());
                if is_listed && matches!(node.op, Op::Debug(_)) { Ok(()) } else { Err(problem) }
            })?;
        }
        match node.op {
            _ if is_last => self.rules.terminator(inst, self.result),
            Op::InlineAsm(asm) if !self.body.inline_asm.is_valid(asm) => {
                Err("the assembly is missing".into())
            }
            _ => self.rules.instruction_at_hand(inst, node, operands),
        }
    }

    /// Checks a use of `value` at `position` in `block`.
    #[inline(never)]
    fn operand(&mut self, value: Value, block: Block, position: u32) -> Checked {
        let place = self.places.get(value.index()).copied().unwrap_or(Place::NOWHERE);
        if place.is_listed() {
            let home = Block::from_u32(place.block);
            let precedes = if home == block {
                place.position < position
            } else {
                self.dominators.dominates(home, block)
            };
            require!(
                precedes || !self.dominators.is_reachable(block),
                "{value} is not defined on every path to this use"
            );
        } else if place == Place::NOWHERE {
            // What no block lists must be a constant, and is checked at its first use.
            self.constants.check(value, &|part| self.places[part.index()].is_listed())?;
            self.places[value.index()] = Place::EVERYWHERE;
        }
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
            self.operand(value, from, u32::MAX)?;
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
        let is_constant = |value: Value| !self.places[value.index()].is_listed();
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
