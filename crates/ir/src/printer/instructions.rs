//! Instructions other than calls, and the constant expressions that look like them.

use std::fmt::{self, Display, Formatter, from_fn};

use hashbrown::HashSet;

use super::values::{Locals, Scope};
use super::{commas, when};
use crate::{
    Access, Block, Flags, Intrinsic, Op, Ordering, SyncScope, Type, UNDEFINED_LANE, Value,
};

/// `fast` comes first, and stands for those after it.
const FLAG_NAMES: [(Flags, &str); 13] = [
    (Flags::NUW, "nuw"),
    (Flags::NSW, "nsw"),
    (Flags::INBOUNDS, "inbounds"),
    (Flags::WEAK, "weak"),
    (Flags::VOLATILE, "volatile"),
    (Flags::FAST, "fast"),
    (Flags::REASSOC, "reassoc"),
    (Flags::NNAN, "nnan"),
    (Flags::NINF, "ninf"),
    (Flags::NSZ, "nsz"),
    (Flags::ARCP, "arcp"),
    (Flags::CONTRACT, "contract"),
    (Flags::AFN, "afn"),
];

/// What an instruction's text takes from the place where it stands.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub(super) block: Block,
    /// For a call, the token of its `convergencectrl` bundle.
    pub(super) token: Option<Value>,
}

/// Whether an operation stands in a block, or is a constant expression.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Instruction,
    Expression,
}

impl Scope<'_> {
    /// An instruction, with the name of its result and without its metadata.
    pub(super) fn instruction(&self, inst: Value, placement: Option<Placement>) -> impl Display {
        from_fn(move |f| {
            match &self.locals {
                _ if self.result_type(inst) == Type::VOID => {}
                Locals::Named { .. } => write!(f, "{} = ", self.value(inst))?,
                _ => write!(f, "{inst} = ")?,
            }
            match self.dfg[inst].op {
                Op::Debug(record) if !self.printer.syntax.is_portable() => {
                    self.debug_record(f, inst, record)
                }
                Op::Phi(_) => self.phi(f, inst, placement.map(|placement| placement.block)),
                op if op.is_terminator() => self.terminator(f, inst),
                _ if let Some(call) = self.as_call(inst) => {
                    self.call(f, inst, &call, placement.and_then(|placement| placement.token))
                }
                _ => self.operation(f, inst, Form::Instruction),
            }
        })
    }

    pub(super) fn expression(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        self.operation(f, value, Form::Expression)
    }

    /// The flags of `inst` that LLVM allows on it, each after a space. A stage may leave others.
    pub(super) fn flags(&self, inst: Value) -> impl Display {
        from_fn(move |f| {
            let mut unwritten = self.forms().flags(inst);
            for (flags, name) in FLAG_NAMES {
                if unwritten.contains(flags) {
                    unwritten -= flags;
                    write!(f, " {name}")?;
                }
            }
            Ok(())
        })
    }

    /// `mnemonic flags predicate operands`. An expression has its operands in parentheses.
    fn operation(&self, f: &mut Formatter<'_>, inst: Value, form: Form) -> fmt::Result {
        let op = self.dfg[inst].op;
        write!(f, "{}{}", mnemonic(op), self.flags(inst))?;
        match op {
            Op::ICmp(predicate) => write!(f, " {predicate}")?,
            Op::FCmp(predicate) => write!(f, " {predicate}")?,
            Op::AtomicRmw(op, _) => write!(f, " {op}")?,
            Op::Fence(ordering, scope) => return synchronization(ordering, scope).fmt(f),
            _ => {}
        }
        f.write_str(if form == Form::Expression { " (" } else { " " })?;
        self.operands(f, inst, form)?;
        f.write_str(when(form == Form::Expression, ")"))
    }

    fn operands(&self, f: &mut Formatter<'_>, inst: Value, form: Form) -> fmt::Result {
        let printer = self.printer;
        let ty = self.dfg.ty(inst);
        let operands = self.dfg.operands(inst);
        let all = self.list(operands);
        match (self.dfg[inst].op, operands) {
            // Only an expression repeats the type of a pair.
            (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_), &[left, right])
                if form == Form::Instruction && self.type_of(left) == self.type_of(right) =>
            {
                write!(f, "{}, {}", self.typed(left), self.value(right))
            }
            (Op::Cast(_), _) => write!(f, "{all} to {}", printer.ty(ty)),
            (Op::Intrinsic(Intrinsic::VaArg), _) => write!(f, "{all}, {}", printer.ty(ty)),
            (Op::Shuffle(mask), _) => write!(f, "{all}, {}", shuffle_mask(&self.dfg[mask])),
            (Op::ExtractValue(path) | Op::InsertValue(path), _) => {
                write!(f, "{all}, {}", commas(|| &self.dfg[path]))
            }
            (Op::Alloca(held, align), _) => {
                let comma = when(!operands.is_empty(), ", ");
                write!(f, "{}{comma}{all}, align {}", printer.ty(held), align.bytes())?;
                match ty.address_space().map(|space| space.number()) {
                    None | Some(0) => Ok(()),
                    Some(space) => write!(f, ", addrspace({space})"),
                }
            }
            (Op::Gep(source), _) => write!(f, "{}, {all}", printer.ty(source)),
            (Op::Load(access), _) => write!(f, "{}, {all}{}", printer.ty(ty), suffix(access, None)),
            (Op::Store(access) | Op::AtomicRmw(_, access), _) => {
                write!(f, "{all}{}", suffix(access, None))
            }
            (Op::CmpXchg(access, failure), _) => {
                write!(f, "{all}{}", suffix(access, Some(failure)))
            }
            _ => all.fmt(f),
        }
    }

    /// Our phis may list a block once however many edges come from it. LLVM's list each edge.
    fn phi(&self, f: &mut Formatter<'_>, phi: Value, block: Option<Block>) -> fmt::Result {
        let mut entries: Vec<(Value, Block)> = self.dfg.incoming(phi).collect();
        if let (Locals::Named { edge_counts, .. }, Some(block)) = (&self.locals, block) {
            let mut listed = HashSet::new();
            entries.retain(|&(_, from)| listed.insert(from));
            let for_each_edge = |(value, from)| {
                let edges = edge_counts.get(&(from, block)).copied().unwrap_or(1);
                std::iter::repeat_n((value, from), edges)
            };
            entries = entries.into_iter().flat_map(for_each_edge).collect();
        }
        let entry = |&(value, from): &(Value, Block)| {
            from_fn(move |f| write!(f, "[ {}, %{} ]", self.value(value), self.block(from)))
        };
        let ty = self.printer.ty(self.dfg.ty(phi));
        write!(f, "phi{} {ty} {}", self.flags(phi), commas(|| entries.iter().map(entry)))
    }

    fn terminator(&self, f: &mut Formatter<'_>, inst: Value) -> fmt::Result {
        let label = |block: Block| format!("label %{}", self.block(block));
        let operands = self.dfg.operands(inst);
        let all = self.list(operands);
        match (self.dfg[inst].op, operands, self.dfg.blocks(inst)) {
            (Op::Return, [], _) => f.write_str("ret void"),
            (Op::Return, _, _) => write!(f, "ret {all}"),
            (Op::Jump(target), _, _) => write!(f, "br {}", label(target)),
            (Op::Branch([if_true, if_false]), _, _) => {
                write!(f, "br {all}, {}, {}", label(if_true), label(if_false))
            }
            (Op::Switch(_), [selector, cases @ ..], [default, targets @ ..]) => {
                write!(f, "switch {}, {} [", self.typed(*selector), label(*default))?;
                for (&case, &target) in cases.iter().zip(targets) {
                    write!(f, " {}, {}", self.typed(case), label(target))?;
                }
                f.write_str(" ]")
            }
            (Op::Switch(_), _, _) => write!(f, "switch {all}"),
            _ => f.write_str("unreachable"),
        }
    }
}

fn mnemonic(op: Op) -> &'static str {
    match op {
        Op::Binary(op) => op.name(),
        Op::Cast(op) => op.name(),
        Op::FNeg => "fneg",
        Op::ICmp(_) => "icmp",
        Op::FCmp(_) => "fcmp",
        Op::Select => "select",
        Op::Freeze => "freeze",
        Op::ExtractElement => "extractelement",
        Op::InsertElement => "insertelement",
        Op::Shuffle(_) => "shufflevector",
        Op::ExtractValue(_) => "extractvalue",
        Op::InsertValue(_) => "insertvalue",
        Op::Alloca(..) => "alloca",
        Op::Load(Access { ordering: None, .. }) => "load",
        Op::Load(_) => "load atomic",
        Op::Store(Access { ordering: None, .. }) => "store",
        Op::Store(_) => "store atomic",
        Op::Gep(_) => "getelementptr",
        Op::Fence(..) => "fence",
        Op::AtomicRmw(..) => "atomicrmw",
        Op::CmpXchg(..) => "cmpxchg",
        Op::Intrinsic(Intrinsic::VaArg) => "va_arg",
        _ => "<no instruction>",
    }
}

fn shuffle_mask(mask: &[u32]) -> impl Display {
    let lane = |&lane: &u32| match lane {
        UNDEFINED_LANE => "i32 poison".to_owned(),
        _ => format!("i32 {lane}"),
    };
    from_fn(move |f| write!(f, "<{} x i32> <{}>", mask.len(), commas(|| mask.iter().map(lane))))
}

fn synchronization(ordering: Ordering, scope: SyncScope) -> impl Display {
    from_fn(move |f| match scope {
        SyncScope::System => write!(f, " {ordering}"),
        _ => write!(f, " syncscope(\"{scope}\") {ordering}"),
    })
}

/// What follows the operands of an access. Only `cmpxchg` has an ordering on `failure`.
fn suffix(access: Access, failure: Option<Ordering>) -> impl Display {
    from_fn(move |f| {
        if let Some(ordering) = access.ordering {
            synchronization(ordering, access.scope).fmt(f)?;
        }
        if let Some(failure) = failure {
            write!(f, " {failure}")?;
        }
        write!(f, ", align {}", access.align.bytes())
    })
}
