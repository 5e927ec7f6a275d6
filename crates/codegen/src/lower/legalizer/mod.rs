//! Rewrites the types that the target lacks into those that it has.
//!
//! ```text
//! %sum = add i24 %a, %b    %wide = add i32 %a, %b
//!                          %sum = and i32 %wide, 0xFFFFFF
//! %x = xor i128 %c, %d     %x.low = xor i64 %c.low, %d.low
//!                          %x.high = xor i64 %c.high, %d.high
//! ```
//!
//! [`Rules`] gives each type one step towards legality. An instruction that involves an illegal
//! type is replaced by instructions on its operands' [`parts`], and those are legalized in turn
//! before the walk moves on. No rule changes the control flow: what needs a loop calls a helper.

mod aggregates;
mod bits;
mod calls;
mod constants;
mod floats;
mod globals;
mod groups;
mod integer_instructions;
mod legality;
mod memory;
mod narrow_integers;
mod parts;
mod sparing;
mod vectors;
mod wide_helpers;
mod wide_integers;

use hashbrown::HashMap;
use smallvec::SmallVec;
use spirv_llc_ir::{
    BinaryOp, Body, Builder, CastOp, Edit, Flags, Function, IntPredicate, Op, Type, Value,
};
use spirv_llc_transforms::limits::MAX_GROWTH;

pub(crate) use self::globals::{
    call_constructors, has_escaping_variable, has_irregular_globals, is_misplaced, keeps_outside,
    needs_start_up, rewrite_globals, run_on_module, simplify_globals,
};
use self::legality::{has_work, is_illegal};
use self::parts::PendingPhi;
use crate::lower::context::HelperContext;
use crate::support::error::{Fault, Result};
use crate::target::rules::{Action, OptionalInt, Rules};

type Values = SmallVec<[Value; 8]>;

/// Legalizes a body, its parameters and its calls. The module still has its original signatures and
/// variables.
pub(crate) fn run(cx: HelperContext<'_>, function: Function, body: &mut Body) -> Result<()> {
    let mut rules = cx.rules();
    if cx.target.is_vulkan() {
        sparing::needless_ints(cx.target, body).for_each(|int| rules.spare(int));
    }
    let is_kernel = cx.function(function).is_kernel();
    if !has_work(cx, &rules, body, is_kernel) {
        return Ok(());
    }
    let state = &mut State {
        constants: HashMap::new(),
        phis: Vec::new(),
        most_values: body.dfg.len() + MAX_GROWTH,
    };

    // Parameters get their parts first. Blocks follow their dominators, so every other operand has
    // its parts too by the time that it is used.
    body.build_at_entry(cx.types, |b| {
        Legalizer::new(cx, rules, state, b).receive_parameters(is_kernel)
    })?;
    cx.rewrite(
        body,
        |dfg, inst| is_illegal(cx, &rules, dfg, inst),
        |b, inst| Legalizer::new(cx, rules, state, b).legalize(inst),
    )?;

    // Only a phi may use a value that the walk reaches after it.
    body.build_at_entry(cx.types, |b| Legalizer::new(cx, rules, state, b).complete_phis())?;
    body.dfg.resolve_aliases();
    Ok(())
}

/// What lasts for the whole walk of a function.
struct State {
    /// The legalized form of each illegal constant met so far.
    constants: HashMap<Value, Value>,
    phis: Vec<PendingPhi>,
    /// The size at which the function counts as having grown too much.
    most_values: usize,
}

/// The rules at work on one instruction. Each file of this folder adds those for one subject.
struct Legalizer<'a, 'b> {
    cx: HelperContext<'a>,
    rules: Rules<'a>,
    state: &'a mut State,
    b: &'a mut Builder<'b>,
    /// How many of the block's instructions are known to be legal.
    settled: usize,
}

impl<'a, 'b> Legalizer<'a, 'b> {
    fn new(
        cx: HelperContext<'a>,
        rules: Rules<'a>,
        state: &'a mut State,
        b: &'a mut Builder<'b>,
    ) -> Self {
        let settled = b.body.blocks[b.block()].len();
        Self { cx, rules, state, b, settled }
    }

    /// Applies an instruction's rule, and legalizes what that builds. Rules nest only a few deep.
    fn legalize(&mut self, inst: Value) -> Result<Edit> {
        self.check_growth(0)?;
        let edit = self.apply_rule(inst)?;
        self.settle()?;
        Ok(edit)
    }

    /// Legalizes what has been built since the last call, so that it has [`parts`](Self::parts).
    fn settle(&mut self) -> Result<()> {
        // Take the new instructions out of the block, and put each back or its replacement.
        let block = self.b.block();
        let built: Values = self.b.body.blocks[block].drain(self.settled..).collect();
        for inst in built {
            self.b.body.dfg.resolve_operands(inst);
            let is_illegal = is_illegal(self.cx, &self.rules, &self.b.body.dfg, inst);
            let edit = if is_illegal { self.legalize(inst)? } else { Edit::Keep };
            match edit {
                Edit::Keep => self.b.place(inst),
                Edit::Replace(new) => self.b.body.dfg.replace(inst, new),
                Edit::Remove => {}
            }
            self.settled = self.b.body.blocks[block].len();
        }
        Ok(())
    }

    /// Fails if the function would be too big with `more` values.
    fn check_growth(&self, more: u64) -> Result<()> {
        if more.saturating_add(self.b.body.dfg.len() as u64) <= self.state.most_values as u64 {
            return Ok(());
        }
        Err(Fault::limit(format!(
            "splitting this function's types takes more than {MAX_GROWTH} instructions"
        )))
    }

    fn apply_rule(&mut self, inst: Value) -> Result<Edit> {
        let node = self.b.body.dfg[inst];
        for ty in self.types_of(inst) {
            self.check_supported(ty)?;
        }
        let has_split_vector = self.types_of(inst).any(|ty| self.is_split(ty));
        let value = match node.op {
            // These have rules of their own for any illegal type.
            Op::Phi(_) => self.phi(inst),
            Op::Freeze => self.freeze(inst),
            Op::ExtractElement => self.extract_element(inst),
            Op::InsertElement => self.insert_element(inst),
            Op::Shuffle(mask) => self.shuffle(inst, mask),
            Op::ExtractValue(path) => self.extract_value(inst, path)?,
            Op::InsertValue(path) => self.insert_value(inst, path)?,
            Op::Cast(CastOp::Bitcast) => self.bitcast(inst)?,
            Op::Load(access) => self.load(inst, access)?,
            Op::Store(access) => return self.store(inst, access),
            Op::Alloca(ty, align) => return self.alloca(inst, ty, align),
            Op::MemCopy(..) => return Ok(self.copy_memory(inst)),
            Op::Call(_) | Op::CallIndirect(_) => return self.call(inst),
            Op::Return => return self.ret(inst),
            Op::Switch(_) => return Ok(self.switch(inst)),
            Op::Debug(_) => return Ok(self.debug_record(inst)),
            Op::Target(_) if !(has_split_vector && node.flags.contains(Flags::LANEWISE)) => {
                match self.emulate_instruction(inst)? {
                    Some(value) => value,
                    None => return self.spirv_op(inst),
                }
            }

            // The rest treat each lane alone. A vector is split first, and its pieces come back
            // here if their lanes are illegal too.
            Op::Binary(_)
            | Op::FNeg
            | Op::Cast(_)
            | Op::ICmp(_)
            | Op::FCmp(_)
            | Op::Select
            | Op::Gep(_)
            | Op::Target(_)
                if has_split_vector =>
            {
                self.split_by_lanes(inst)
            }

            // What is left is illegal for its lanes.
            Op::Gep(source) => self.gep(inst, source)?,
            Op::Select => self.select(inst)?,
            Op::Binary(op) if !op.is_float() => self.integer_binary(inst, op)?,
            Op::Binary(_) | Op::FCmp(_) => self.float_operation(inst)?,
            Op::FNeg => self.float_negation(inst),
            Op::ICmp(predicate) => self.integer_comparison(inst, predicate),
            Op::Cast(op) => self.cast(inst, op)?,
            _ => return Err(self.unsupported_operand(inst)),
        };
        Ok(Edit::Replace(value))
    }

    /// The types of an instruction's result and operands.
    fn types_of(&self, inst: Value) -> impl Iterator<Item = Type> {
        let dfg = &self.b.body.dfg;
        std::iter::once(dfg.ty(inst))
            .chain(dfg.operands(inst).iter().map(|&operand| dfg.ty(operand)))
    }

    fn action(&self, value: Value) -> Action {
        self.rules.action(self.b.ty(value))
    }

    fn check_supported(&self, ty: Type) -> Result<()> {
        if self.rules.action(ty) == Action::Refuse {
            Err(foreign_type(&self.rules, ty))
        } else {
            Ok(())
        }
    }

    fn unsupported_operand(&self, inst: Value) -> Fault {
        let ty =
            self.types_of(inst).find(|&ty| !self.rules.is_legal(ty)).unwrap_or(self.b.ty(inst));
        let fault = Fault::unsupported(format!(
            "this operation is not available for the type {}",
            self.cx.types.display(ty)
        ));
        let capability = OptionalInt::holding(ty).map(OptionalInt::capability);
        match capability.filter(|&it| self.cx.target.is_vulkan() && self.cx.target.avoids(it)) {
            Some(avoided) => fault.help(format!(
                "it cannot be emulated: take {avoided} out of --avoid-spirv-capabilities"
            )),
            None => fault,
        }
    }

    /// Builds `inst` again, with its flags and metadata, for another type and other operands.
    fn repeat(&mut self, inst: Value, ty: Type, operands: &[Value]) -> Value {
        let node = self.b.body.dfg[inst];
        let copy = self.b.flagged(node.op, ty, node.flags, operands);
        if node.flags.contains(Flags::ATTACHED) {
            self.b.body.copy_attachments(inst, copy);
        }
        copy
    }

    fn cast(&mut self, inst: Value, op: CastOp) -> Result<Value> {
        let [value] = self.b.args(inst);
        let to = self.b.ty(inst);
        if self.types_of(inst).any(|ty| ty.float_kind().is_some() && !self.rules.is_legal(ty)) {
            return self.softened_cast(op, value, to);
        }
        if self.types_of(inst).any(|ty| self.rules.action(ty) == Action::SplitWords) {
            return self.wide_cast(op, value, to);
        }
        Ok(self.narrow_cast(op, value, to))
    }

    fn integer_binary(&mut self, inst: Value, op: BinaryOp) -> Result<Value> {
        let [left, right] = self.b.args(inst);
        Ok(match self.action(inst) {
            Action::SplitWords => self.wide_binary(op, left, right)?,
            Action::Legal => self.bool_binary(op, left, right),
            _ => self.narrow_binary(op, left, right),
        })
    }

    fn integer_comparison(&mut self, inst: Value, predicate: IntPredicate) -> Value {
        let [left, right] = self.b.args(inst);
        match self.action(left) {
            Action::SplitWords => self.wide_comparison(predicate, left, right),
            Action::Legal => self.bool_comparison(predicate, left, right),
            _ => self.narrow_comparison(predicate, left, right),
        }
    }
}

fn foreign_type(rules: &Rules<'_>, ty: Type) -> Fault {
    Fault::unsupported(format!(
        "the type {} has no meaning on a SPIR-V device",
        rules.types.display(ty)
    ))
}
