//! Prints the IR in a form close to LLVM's text, for messages and for debugging. It trusts nothing:
//! any body prints.

use std::cell::Cell;
use std::fmt::{self, Display, Formatter, from_fn};

use cranelift_entity::EntityRef;

use crate::constants::sign_extend;
use crate::{
    Access, Body, Dfg, Flags, FloatKind, Function, GlobalValue, Module, Op, Ordering, SyncScope,
    TargetOp, Type, UNDEFINED_LANE, Value,
};

/// Spells an [`Op::Target`].
pub type TargetNames<'a> = &'a dyn Fn(TargetOp) -> String;

/// How many operands and members one line shows. Constants share their parts, so they can be
/// exponentially long.
const MAX_PARTS: u32 = 256;

const FLAG_NAMES: [(Flags, &str); 12] = [
    (Flags::NUW, "nuw"),
    (Flags::NSW, "nsw"),
    (Flags::INBOUNDS, "inbounds"),
    (Flags::WEAK, "weak"),
    (Flags::VOLATILE, "volatile"),
    (Flags::NNAN, "nnan"),
    (Flags::NINF, "ninf"),
    (Flags::NSZ, "nsz"),
    (Flags::ARCP, "arcp"),
    (Flags::CONTRACT, "contract"),
    (Flags::AFN, "afn"),
    (Flags::REASSOC, "reassoc"),
];

/// One instruction, without a line break.
pub fn display_inst(
    module: &Module,
    body: &Body,
    inst: Value,
    targets: TargetNames<'_>,
) -> impl Display {
    from_fn(move |f| {
        let line = Line { body: Some(body), targets, ..Line::new(module, &body.dfg) };
        if body.dfg.ty(inst) != Type::VOID {
            write!(f, "{inst} = ")?;
        }
        line.operation(f, inst)
    })
}

/// A function's definition. `function` may be past the module's end.
pub fn display_function(
    module: &Module,
    function: Function,
    body: &Body,
    targets: TargetNames<'_>,
) -> impl Display {
    from_fn(move |f| {
        f.write_str("define ")?;
        if module.functions.is_valid(function) {
            write!(f, "{} ", result_type(module, function))?;
        }
        let name = display_global(module, GlobalValue::Function(function));
        writeln!(f, "{name}({}) {{", Line::new(module, &body.dfg).list(&body.params))?;
        for &block in &body.order {
            writeln!(f, "{block}:")?;
            for &inst in body.blocks.get(block).into_iter().flatten() {
                writeln!(f, "  {}", display_inst(module, body, inst, targets))?;
            }
        }
        writeln!(f, "}}")
    })
}

/// A module's variables, aliases and declarations: all but the functions that it defines.
pub fn display_module(module: &Module) -> impl Display {
    from_fn(move |f| {
        writeln!(f, "target triple = {:?}", module.triple)?;
        for (variable, data) in &module.variables {
            let name = display_global(module, GlobalValue::Variable(variable));
            let kind = if data.is_constant { "constant" } else { "global" };
            let space = data.address_space.number();
            let ty = module.types.display(data.ty);
            write!(f, "{name} = {} addrspace({space}) {kind} {ty}", data.linkage)?;
            if let Some(initializer) = data.initializer {
                write!(f, " {}", Line::new(module, &module.constants).value(initializer))?;
            }
            data.align.iter().try_for_each(|align| write!(f, ", align {}", align.bytes()))?;
            writeln!(f)?;
        }
        for (alias, data) in &module.aliases {
            let name = display_global(module, GlobalValue::Alias(alias));
            let line = Line::new(module, &module.constants);
            writeln!(f, "{name} = {} alias {}", data.linkage, line.typed(data.aliasee))?;
        }
        for (function, data) in module.functions.iter().filter(|(_, data)| !data.is_defined) {
            let name = display_global(module, GlobalValue::Function(function));
            writeln!(f, "declare {name}: {}", module.types.display(data.signature))?;
        }
        Ok(())
    })
}

/// A global's name with its `@`, or its kind and index if it has no name.
pub fn display_global(module: &Module, global: GlobalValue) -> impl Display {
    let (name, kind, index) = match global {
        GlobalValue::Function(at) => {
            (module.functions.get(at).map(|data| &*data.name), "function", at.index())
        }
        GlobalValue::Variable(at) => {
            (module.variables.get(at).map(|data| &*data.name), "variable", at.index())
        }
        GlobalValue::Alias(at) => {
            (module.aliases.get(at).map(|data| &*data.name), "alias", at.index())
        }
    };
    from_fn(move |f| match name {
        None | Some("") => write!(f, "@{kind}{index}"),
        Some(name) if name.chars().all(|c| c.is_alphanumeric() || "$._-".contains(c)) => {
            write!(f, "@{name}")
        }
        Some(name) => write!(f, "@{name:?}"),
    })
}

fn result_type(module: &Module, function: Function) -> impl Display {
    let signature = module.functions[function].signature;
    module.types.display(
        module.types.as_function(signature).map_or(signature, |signature| signature.result),
    )
}

fn atomic_suffix(ordering: Ordering, scope: SyncScope) -> impl Display {
    from_fn(move |f| match scope {
        SyncScope::System => write!(f, " {ordering}"),
        _ => write!(f, " syncscope(\"{scope}\") {ordering}"),
    })
}

fn access_suffix(access: Access) -> impl Display {
    from_fn(move |f| {
        access
            .ordering
            .iter()
            .try_for_each(|&ordering| atomic_suffix(ordering, access.scope).fmt(f))?;
        write!(f, ", align {}", access.align.bytes())
    })
}

/// Prints one line's values.
struct Line<'a> {
    module: &'a Module,
    dfg: &'a Dfg,
    /// Without a body, every operation is a constant expression.
    body: Option<&'a Body>,
    targets: TargetNames<'a>,
    parts_left: Cell<u32>,
}

impl<'a> Line<'a> {
    fn new(module: &'a Module, dfg: &'a Dfg) -> Self {
        Self {
            module,
            dfg,
            body: None,
            targets: &|op| format!("target.{}", op.0),
            parts_left: MAX_PARTS.into(),
        }
    }

    /// Items between commas, for as long as the line has room.
    fn separated<T: Display>(
        &self,
        f: &mut Formatter<'_>,
        items: impl IntoIterator<Item = T>,
    ) -> fmt::Result {
        for (at, item) in items.into_iter().enumerate() {
            f.write_str(if at == 0 { "" } else { ", " })?;
            let Some(left) = self.parts_left.get().checked_sub(1) else {
                return f.write_str("…");
            };
            self.parts_left.set(left);
            item.fmt(f)?;
        }
        Ok(())
    }

    fn list(&self, values: &[Value]) -> impl Display {
        from_fn(move |f| self.separated(f, values.iter().map(|&value| self.typed(value))))
    }

    fn typed(&self, value: Value) -> impl Display {
        from_fn(move |f| {
            if value.index() < self.dfg.len() && self.dfg.ty(value) != Type::VOID {
                write!(f, "{} ", self.module.types.display(self.dfg.ty(value)))?;
            }
            self.value(value).fmt(f)
        })
    }

    fn value(&self, value: Value) -> impl Display {
        from_fn(move |f| self.write_value(f, value))
    }

    fn write_value(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        if value.index() >= self.dfg.len() {
            return write!(f, "{value}");
        }
        let value = self.dfg.resolve(value);
        let node = &self.dfg[value];
        let types = &self.module.types;
        let (open, close) = match types.as_struct(node.ty) {
            Some(_) => ("{ ", " }"),
            None if node.ty.is_vector() => ("<", ">"),
            None => ("[", "]"),
        };
        match node.op {
            Op::Int(bits) | Op::Float(bits) if node.ty.is_vector() => {
                write!(f, "splat ({:?} {})", node.ty.scalar(), number(node.ty, bits))
            }
            Op::Int(bits) | Op::Float(bits) => number(node.ty, bits).fmt(f),
            Op::Wide(_) => write!(f, "u0x{:X}", self.dfg.as_big(value).unwrap_or_default()),
            Op::Data(_) => {
                let element = types.member(node.ty, 0).unwrap_or(Type::I8);
                f.write_str(open)?;
                self.separated(
                    f,
                    self.dfg.data_elements(types, value).map(|bits| number(element, bits)),
                )?;
                f.write_str(close)
            }
            Op::Null => f.write_str(if node.ty.is_pointer() { "null" } else { "zeroinitializer" }),
            Op::Undef => f.write_str("undef"),
            Op::Aggregate => write!(f, "{open}{}{close}", self.list(self.dfg.operands(value))),
            Op::Global(global) => display_global(self.module, global).fmt(f),
            Op::Metadata(md) => match self.module.metadata.string(md) {
                Some(text) => write!(f, "!{text:?}"),
                None => f.write_str("!{…}"),
            },
            Op::Target(op) if node.ty == Type::VOID => f.write_str(&(self.targets)(op)),
            Op::Param(_) | Op::Forward => write!(f, "{value}"),
            // Only a search of every block tells an expression from an instruction, so a body shows
            // the usual kinds.
            _ if self.body.is_none() || self.is_global_address(value) => {
                f.write_str("(")?;
                self.operation(f, value)?;
                f.write_str(")")
            }
            _ => write!(f, "{value}"),
        }
    }

    /// Whether `value` is a cast or constant offset of a global.
    fn is_global_address(&self, value: Value) -> bool {
        let op =
            |operand: &Value| (operand.index() < self.dfg.len()).then(|| self.dfg[*operand].op);
        let operands = self.dfg.operands(value);
        matches!(self.dfg[value].op, Op::Gep(_) | Op::Cast(_))
            && matches!(operands.first().and_then(op), Some(Op::Global(_)))
            && operands
                .iter()
                .take(MAX_PARTS as usize)
                .all(|operand| op(operand).is_some_and(|op| op.is_constant()))
    }

    fn mnemonic(op: Op) -> &'static str {
        match op {
            Op::Binary(op) => op.name(),
            Op::Cast(op) => op.name(),
            Op::Debug(record) => record.kind.name(),
            Op::FNeg => "fneg",
            Op::ICmp(_) => "icmp",
            Op::FCmp(_) => "fcmp",
            Op::Select => "select",
            Op::Freeze => "freeze",
            Op::Phi(_) => "phi",
            Op::ExtractElement => "extractelement",
            Op::InsertElement => "insertelement",
            Op::Shuffle(_) => "shufflevector",
            Op::ExtractValue(_) => "extractvalue",
            Op::InsertValue(_) => "insertvalue",
            Op::Alloca(..) => "alloca",
            Op::Load(_) => "load",
            Op::Store(_) => "store",
            Op::Gep(_) => "getelementptr",
            Op::Fence(..) => "fence",
            Op::AtomicRmw(..) => "atomicrmw",
            Op::CmpXchg(..) => "cmpxchg",
            Op::MemCopy(..)
            | Op::MemMove(..)
            | Op::MemSet(_)
            | Op::Masked(..)
            | Op::Intrinsic(_) => "call",
            Op::Call(_) | Op::CallIndirect(_) | Op::InlineAsm(_) | Op::Target(_) => "call",
            Op::Return => "ret",
            Op::Jump(_) | Op::Branch(_) => "br",
            Op::Switch(_) => "switch",
            Op::Unreachable => "unreachable",
            _ => "value",
        }
    }

    fn operation(&self, f: &mut Formatter<'_>, inst: Value) -> fmt::Result {
        let node = &self.dfg[inst];
        let operands = self.dfg.operands(inst);
        let types = &self.module.types;
        let ty = types.display(node.ty);
        let all = self.list(operands);
        let (first, rest) = operands.split_at(operands.len().min(1));
        f.write_str(Self::mnemonic(node.op))?;
        FLAG_NAMES
            .iter()
            .filter(|flag| node.flags.contains(flag.0))
            .try_for_each(|flag| write!(f, " {}", flag.1))?;
        match node.op {
            Op::Cast(_) => write!(f, " {all} to {ty}"),
            Op::ICmp(predicate) => write!(f, " {predicate} {all}"),
            Op::FCmp(predicate) => write!(f, " {predicate} {all}"),
            Op::Phi(_) => {
                write!(f, " {ty} ")?;
                let entry = |(value, from)| {
                    from_fn(move |f| write!(f, "[ {}, %{from} ]", self.value(value)))
                };
                self.separated(f, self.dfg.incoming(inst).map(entry))
            }
            Op::Shuffle(list) | Op::ExtractValue(list) | Op::InsertValue(list) => {
                write!(f, " {all}, ")?;
                let index = |&at: &u32| {
                    from_fn(
                        move |f| {
                            if at == UNDEFINED_LANE { f.write_str("undef") } else { at.fmt(f) }
                        },
                    )
                };
                self.separated(f, self.dfg[list].iter().map(index))
            }
            Op::Alloca(held, align) => {
                let comma = if operands.is_empty() { "" } else { ", " };
                write!(f, " {}{comma}{all}, align {}", types.display(held), align.bytes())
            }
            Op::Load(access) => write!(f, " {ty}, {all}{}", access_suffix(access)),
            Op::Store(access) => write!(f, " {all}{}", access_suffix(access)),
            Op::Gep(source) => write!(f, " {}, {all}", types.display(source)),
            Op::Fence(ordering, scope) => atomic_suffix(ordering, scope).fmt(f),
            Op::AtomicRmw(op, access) => write!(f, " {op} {all}{}", access_suffix(access)),
            Op::CmpXchg(access, failure) => {
                write!(f, " {all}{}, else {failure}", access_suffix(access))
            }
            Op::MemCopy(..) => write!(f, " {ty} @llvm.memcpy({all})"),
            Op::MemMove(..) => write!(f, " {ty} @llvm.memmove({all})"),
            Op::MemSet(_) => write!(f, " {ty} @llvm.memset({all})"),
            Op::Masked(op, _) => write!(f, " {ty} @llvm.{op}({all})"),
            Op::Intrinsic(intrinsic) => write!(f, " {ty} @llvm.{intrinsic}({all})"),
            Op::Call(callee) => {
                write!(
                    f,
                    " {ty} {}({all})",
                    display_global(self.module, GlobalValue::Function(callee))
                )
            }
            Op::CallIndirect(_) => write!(f, " {ty} {}({})", self.list(first), self.list(rest)),
            Op::InlineAsm(asm) => {
                let text =
                    self.body.and_then(|body| body.inline_asm.get(asm)).map_or("", |asm| &asm.text);
                write!(f, " {ty} asm {text:?}({all})")
            }
            Op::Target(op) => write!(f, " {ty} {}({all})", (self.targets)(op)),
            Op::Return if operands.is_empty() => f.write_str(" void"),
            Op::Jump(target) => write!(f, " label %{target}"),
            Op::Branch([if_true, if_false]) => {
                write!(f, " {all}, label %{if_true}, label %{if_false}")
            }
            Op::Switch(targets) => {
                let mut targets = self.dfg[targets].iter();
                write!(f, " {}", self.list(first))?;
                targets.next().iter().try_for_each(|default| write!(f, ", label %{default}"))?;
                f.write_str(" [")?;
                let case = |(&case, target)| {
                    from_fn(move |f| write!(f, "{}: %{target}", self.value(case)))
                };
                self.separated(f, rest.iter().zip(targets).map(case))?;
                f.write_str("]")
            }
            Op::Unreachable => Ok(()),
            _ => write!(f, " {all}"),
        }
    }
}

/// A scalar of at most 64 bits.
fn number(ty: Type, bits: u64) -> impl Display {
    from_fn(move |f| match (ty.float_kind(), ty.int_bits()) {
        (Some(FloatKind::Float), _) if !f32::from_bits(bits as u32).is_nan() => {
            write!(f, "{:?}", f32::from_bits(bits as u32))
        }
        (Some(FloatKind::Double), _) if !f64::from_bits(bits).is_nan() => {
            write!(f, "{:?}", f64::from_bits(bits))
        }
        (Some(_), _) => write!(f, "f0x{bits:X}"),
        (_, Some(1)) => write!(f, "{}", bits != 0),
        (_, Some(width @ ..=64)) => write!(f, "{}", sign_extend(bits, width)),
        _ => write!(f, "{bits}"),
    })
}
