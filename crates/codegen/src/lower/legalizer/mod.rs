//! Rewrites the types that the target lacks into those that it has.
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
mod memory;
mod narrow_integers;
mod parts;
mod vectors;
mod wide_helpers;
mod wide_integers;

use hashbrown::HashMap;
use smallvec::SmallVec;
use spirv_llc_ir::{
    BinaryOp, Body, Builder, CastOp, Dfg, Edit, Flags, Function, IntPredicate, Node, Op, Type,
    Value,
};
use spirv_llc_transforms::limits::MAX_GROWTH;

pub(crate) use self::globals::{IrregularGlobals, run_on_module};
use self::parts::PendingPhi;
use crate::lower::context::HelperContext;
use crate::support::error::{Fault, Result};
use crate::support::type_cache::TypeCache;
use crate::target::rules::{Action, Rules, is_core_int};
use crate::target::spirv_op::SpirvOp;

type Values = SmallVec<[Value; 8]>;

/// Legalizes a body, its parameters and its calls. The module still has its original signatures and
/// variables.
pub(crate) fn run(cx: HelperContext<'_>, function: Function, body: &mut Body) -> Result<()> {
    let rules = cx.rules();
    let is_kernel = cx.function(function).is_kernel();
    // Most values have one of a few types, so ask once for each.
    let mut verdicts = TypeCache::<bool>::default();
    let mut is_legal = |ty| verdicts.get_or_insert_with(ty, || rules.is_legal(ty));
    // Every operand is a node too, so this scan need not look at operands' types.
    let is_suspect = |(value, node): (Value, &Node)| {
        !is_commonplace(node) && (!is_legal(node.ty) || lacks(cx, &rules, &body.dfg, value))
    };
    let has_work = body.dfg.iter().any(is_suspect)
        || body
            .params
            .iter()
            .any(|&param| rules.carrier(body.dfg.ty(param), is_kernel) != body.dfg.ty(param));
    if !has_work {
        return Ok(());
    }
    let state = &mut State {
        constants: HashMap::new(),
        phis: Vec::new(),
        most_values: body.dfg.len() + MAX_GROWTH,
    };
    body.build_at_entry(cx.types, |b| {
        Legalizer::new(cx, rules, state, b).receive_parameters(is_kernel)
    })?;
    cx.rewrite(
        body,
        |dfg, inst| is_illegal(cx, &rules, dfg, inst),
        |b, inst| Legalizer::new(cx, rules, state, b).legalize(inst),
    )?;
    body.build_at_entry(cx.types, |b| Legalizer::new(cx, rules, state, b).complete_phis())?;
    body.dfg.resolve_aliases();
    Ok(())
}

fn is_illegal(cx: HelperContext<'_>, rules: &Rules<'_>, dfg: &Dfg, inst: Value) -> bool {
    let node = &dfg[inst];
    let has_illegal_operand =
        || dfg.operands(inst).iter().any(|&operand| !rules.is_legal(dfg.ty(operand)));
    !is_commonplace(node)
        && (!rules.is_legal(node.ty) || has_illegal_operand() || lacks(cx, rules, dfg, inst))
}

/// Passes most nodes at a glance: those that every target has, whatever their operands.
#[inline]
fn is_commonplace(node: &Node) -> bool {
    matches!(node.ty, Type::I32 | Type::I64 | Type::FLOAT)
        && matches!(
            node.op,
            Op::Binary(_) | Op::Int(_) | Op::Float(_) | Op::Phi(_) | Op::Load(_) | Op::Replaced(_)
        )
}

/// Whether the target lacks an operation even if it has the types of the result and the operands.
#[inline(always)]
fn lacks(cx: HelperContext<'_>, rules: &Rules<'_>, dfg: &Dfg, inst: Value) -> bool {
    let node = &dfg[inst];
    let operand = |index: usize| dfg.ty(dfg.operands(inst)[index]);
    let is_bool = |ty: Type| ty.scalar() == Type::I1;
    let is_emulated = |ty: Type| ty.scalar() == Type::BFLOAT && !rules.has_bfloat_arithmetic;
    let are_core = |values: &[Value]| values.iter().all(|&value| is_core_int(dfg.ty(value)));
    match node.op {
        Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)
        | Op::ICmp(IntPredicate::Eq | IntPredicate::Ne) => false,
        Op::Binary(_) | Op::FNeg => is_bool(node.ty) || is_emulated(node.ty),
        Op::ICmp(_) | Op::FCmp(_) => is_bool(operand(0)) || is_emulated(operand(0)),
        Op::Cast(CastOp::FpToUi | CastOp::FpToSi | CastOp::PtrToInt) => is_bool(node.ty),
        Op::Cast(CastOp::IntToPtr) => is_bool(operand(0)),
        Op::Cast(CastOp::Bitcast) => {
            let from = operand(0);
            let to = node.ty;
            let few = from.lanes().min(to.lanes());
            let many = from.lanes().max(to.lanes());
            is_bool(from) || is_bool(to) || !many.is_multiple_of(few)
        }
        Op::Select => {
            !rules.has_composite_select
                && operand(0) == Type::I1
                && rules.types.member_count(node.ty).is_some()
        }
        Op::ExtractElement => !is_core_int(operand(1)),
        Op::InsertElement => !is_core_int(operand(2)),
        Op::Alloca(ty, _) => rules.memory_type(ty) != ty,
        Op::Load(_) => is_bool(node.ty) && rules.has_physical_memory,
        Op::Store(_) => is_bool(operand(0)) && rules.has_physical_memory,
        Op::Gep(source) => {
            source != Type::I8 && rules.memory_type(source) != source
                || !are_core(&dfg.operands(inst)[1..])
        }
        Op::MemCopy(..) => !is_core_int(operand(2)),
        Op::Switch(_) => !is_core_int(operand(0)),
        Op::Call(callee) => {
            dfg.operands(inst).iter().any(|&argument| is_bool(dfg.ty(argument)))
                && cx.function(callee).is_kernel()
        }
        Op::Target(_) => {
            let names_illegal_type = |value| match SpirvOp::of(dfg, value) {
                Some(SpirvOp::View(ty)) => rules.viewed_type(ty) != ty,
                Some(SpirvOp::TypeId(ty)) => !rules.is_legal(ty),
                Some(SpirvOp::ConstantVariable(_)) => {
                    value == inst && rules.memory_type(operand(0)) != operand(0)
                }
                _ => false,
            };
            let is_type_id =
                |&value: &Value| matches!(SpirvOp::of(dfg, value), Some(SpirvOp::TypeId(_)));
            names_illegal_type(inst)
                || dfg.operands(inst).iter().copied().filter(is_type_id).any(names_illegal_type)
        }
        _ => false,
    }
}

/// What lasts for the whole walk of a function.
struct State {
    /// The legalized form of each illegal constant met so far.
    constants: HashMap<Value, Value>,
    phis: Vec<PendingPhi>,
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
        let block = self.b.block();
        let built: Values = self.b.body.blocks[block].drain(self.settled..).collect();
        for inst in built {
            self.b.body.dfg.resolve_operands(inst);
            let is_illegal = is_illegal(self.cx, &self.rules, &self.b.body.dfg, inst);
            match if is_illegal { self.legalize(inst)? } else { Edit::Keep } {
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
                return self.spirv_op(inst);
            }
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
        Fault::unsupported(format!(
            "this operation is not available for the type {}",
            self.cx.types.display(ty)
        ))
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
