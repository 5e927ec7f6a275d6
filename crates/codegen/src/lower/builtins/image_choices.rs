//! Removes the phis and selects of images and samplers, which SPIR-V forbids and an optimiser
//! makes.
//!
//! A driver must know which image each access is to. So a choice among parameters becomes a choice
//! among numbers, and each use is repeated for every candidate:
//!
//! ```text
//! %image = select %c, %a, %b            %number = select %c, 0, 1
//! %texel = call read(%image)            switch %number: 0 => read(%a), 1 => read(%b)
//!                                       %texel = phi of the two
//! ```
//!
//! Any other choice goes through a private variable, as in unoptimised code.

use std::convert::Infallible;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use spirv_llc_ir::{Body, Builder, Dfg, Edit, Flags, FlowBuilder, Module, Op, Type, Types, Value};

use super::declaration::plain_name;
use super::sampler_bits::{INITIALIZER, split_chosen_samplers};
use crate::lower::context::Context;
use crate::support::error::Result;
use crate::target::spirv_type::TargetKind;

/// The most copies of one use.
const MAX_COPIES: usize = 64;
/// The most phis, selects and candidates that are searched for one choice.
const MAX_SEARCHED: usize = 1024;

/// The builtins that make a handle from their arguments alone, and so can be called again anywhere.
const MAKERS: [&str; 2] = [INITIALIZER, "__spirv_SampledImage"];

pub(crate) fn is_image_or_sampler(types: &Types, ty: Type) -> bool {
    use TargetKind::{Image, SampledImage, Sampler, SignedImage};
    matches!(TargetKind::of(types, ty), Some(Image | SignedImage | Sampler | SampledImage))
}

fn is_choice(types: &Types, dfg: &Dfg, value: Value) -> bool {
    matches!(dfg[value].op, Op::Phi(_) | Op::Select | Op::Freeze)
        && is_image_or_sampler(types, dfg.ty(value))
}

/// Whether [`remove_image_choices`] may have work in some function, judged by the signatures.
pub(crate) fn passes_images(module: &Module) -> bool {
    let signatures =
        module.functions.values().filter_map(|function| module.types.data(function.signature));
    signatures
        .flat_map(|signature| signature.parts())
        .any(|ty| is_image_or_sampler(&module.types, ty))
}

pub(crate) fn remove_image_choices(cx: Context<'_>, body: &mut Body) -> Result<()> {
    split_chosen_samplers(cx, body)?;
    let choices: Vec<Value> =
        body.insts().filter(|&inst| is_choice(cx.types, &body.dfg, inst)).collect();
    if choices.is_empty() {
        return Ok(());
    }
    match Candidates::find(cx, body) {
        Some(candidates) => candidates.repeat_uses(cx, body, &choices),
        None => {
            choose_through_variables(cx.types, body, &choices);
            Ok(())
        }
    }
}

/// The handles that each used choice may be.
#[derive(Default)]
struct Candidates(HashMap<Value, Vec<Value>>);

impl Candidates {
    /// `None` unless every use can be repeated, and every candidate is at hand there.
    fn find(cx: Context<'_>, body: &Body) -> Option<Self> {
        let dfg = &body.dfg;
        let mut found = Self::default();
        let uses = body.insts().filter(|&inst| {
            !is_choice(cx.types, dfg, inst) && !matches!(dfg[inst].op, Op::Debug(_))
        });
        for inst in uses {
            let can_repeat =
                matches!(dfg[inst].op, Op::Call(_) | Op::CallIndirect(_) | Op::Store(_))
                    && !is_image_or_sampler(cx.types, dfg.ty(inst));
            let mut copies = 1;
            for &choice in
                dfg.operands(inst).iter().filter(|&&operand| is_choice(cx.types, dfg, operand))
            {
                if !found.0.contains_key(&choice) {
                    found.0.insert(choice, candidates_of(cx, dfg, choice)?);
                }
                copies *= found.0[&choice].len();
                if !can_repeat || !(1..=MAX_COPIES).contains(&copies) {
                    return None;
                }
            }
        }
        Some(found)
    }

    fn repeat_uses(&self, cx: Context<'_>, body: &mut Body, choices: &[Value]) -> Result<()> {
        let numbered: HashSet<Value> = choices.iter().copied().collect();
        for &choice in choices {
            body.dfg[choice].ty = Type::I32;
        }
        for &choice in choices {
            for at in 0..body.dfg.operands(choice).len() {
                let operand = body.dfg.operands(choice)[at];
                if is_image_or_sampler(cx.types, body.dfg.ty(operand)) {
                    body.dfg.operands_mut(choice)[at] = number_of(&mut body.dfg, operand);
                }
            }
        }
        let is_use = |dfg: &Dfg, inst: Value| {
            !numbered.contains(&inst)
                && dfg.operands(inst).iter().any(|operand| numbered.contains(operand))
        };
        cx.rewrite(body, is_use, |b, inst| {
            if let Op::Debug(_) = b.body.dfg[inst].op {
                b.body.dfg.set_operands(inst, &[]);
                return Ok(Edit::Keep);
            }
            let result = self.repeat(b, inst, &b.operands(inst));
            Ok(result.map_or(Edit::Remove, Edit::Replace))
        })
    }

    /// Builds `inst` for each combination of the choices among `operands`, and gives its result if
    /// it has one.
    fn repeat(&self, b: &mut Builder<'_>, inst: Value, operands: &[Value]) -> Option<Value> {
        let ty = b.ty(inst);
        let Some((&choice, candidates)) =
            operands.iter().find_map(|operand| self.0.get_key_value(operand))
        else {
            let copy = copy_with(b, inst, operands);
            return (ty != Type::VOID).then_some(copy);
        };
        // The first candidate is the default, and so needs no case.
        let cases: Vec<Value> = candidates[1..]
            .iter()
            .map(|&candidate| number_of(&mut b.body.dfg, candidate))
            .collect();
        let Ok(result) = b.switch(choice, &cases, |b, arm| {
            let candidate = candidates[arm];
            let is_made = matches!(b.body.dfg[candidate].op, Op::Call(_));
            let handle =
                if is_made { copy_with(b, candidate, &b.operands(candidate)) } else { candidate };
            let chosen: SmallVec<[Value; 8]> = operands
                .iter()
                .map(|&operand| if operand == choice { handle } else { operand })
                .collect();
            Ok::<_, Infallible>(self.repeat(b, inst, &chosen))
        });
        result
    }
}

fn candidates_of(cx: Context<'_>, dfg: &Dfg, choice: Value) -> Option<Vec<Value>> {
    let is_everywhere =
        |value: Value| matches!(dfg[value].op, Op::Param(_)) || dfg[value].op.is_constant();
    let mut candidates = Vec::new();
    let mut seen = HashSet::<Value>::from_iter([choice]);
    let mut pending = vec![choice];
    while let Some(value) = pending.pop() {
        let operands = dfg.operands(value);
        match dfg[value].op {
            _ if seen.len() > MAX_SEARCHED => return None,
            Op::Undef => {}
            Op::Phi(_) | Op::Select | Op::Freeze => {
                pending.extend(
                    operands
                        .iter()
                        .filter(|&&option| dfg.ty(option) != Type::I1 && seen.insert(option)),
                );
            }
            Op::Call(callee) => {
                let callee = cx.function(callee);
                let is_maker = !callee.is_defined && MAKERS.contains(&plain_name(&callee.name));
                (is_maker && operands.iter().copied().all(is_everywhere))
                    .then(|| candidates.push(value))?;
            }
            _ => is_everywhere(value).then(|| candidates.push(value))?,
        }
    }
    Some(candidates)
}

/// The constant that stands for a candidate.
fn number_of(dfg: &mut Dfg, candidate: Value) -> Value {
    dfg.bits_constant(Type::I32, candidate.as_u32().into())
}

fn copy_with(b: &mut Builder<'_>, inst: Value, operands: &[Value]) -> Value {
    let node = b.body.dfg[inst];
    let copy = b.flagged(node.op, node.ty, node.flags, operands);
    if node.flags.contains(Flags::ATTACHED) {
        b.body.copy_attachments(inst, copy);
    }
    copy
}

/// Makes each choice a load: of a variable that a phi's predecessors store to, or of one of a
/// select's two.
fn choose_through_variables(types: &Types, body: &mut Body, choices: &[Value]) {
    let mut variables = HashMap::new();
    for &choice in choices {
        let ty = body.dfg.ty(choice);
        let incoming: Vec<_> = body.dfg.incoming(choice).collect();
        if incoming.is_empty() {
            continue;
        }
        let variable = body.build_at_entry(types, |b| b.alloca(ty));
        for (handle, from) in incoming {
            body.build_at_end(types, from, |b| b.store(handle, variable, types.align(ty)));
        }
        variables.insert(choice, variable);
    }
    // The loads must follow the phis that stay.
    for block in body.order.clone() {
        let phi_count = body.phis(block).len();
        body.blocks[block][..phi_count].sort_by_key(|phi| variables.contains_key(phi));
    }
    let Ok(()) = body.rewrite(
        types,
        |dfg, inst| is_choice(types, dfg, inst),
        |b, choice| {
            let ty = b.ty(choice);
            let variable = match (variables.get(&choice), &*b.operands(choice)) {
                (Some(&variable), _) => variable,
                (None, &[condition, if_true, if_false]) => {
                    let [if_true, if_false] = [if_true, if_false].map(|handle| {
                        let variable = b.alloca(ty);
                        b.store(handle, variable, types.align(ty));
                        variable
                    });
                    b.select(condition, if_true, if_false)
                }
                (None, frozen) => return Ok(Edit::Replace(frozen[0])),
            };
            Ok::<_, Infallible>(Edit::Replace(b.load(ty, variable, types.align(ty))))
        },
    );
}
