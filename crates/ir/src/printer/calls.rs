//! Calls. Intrinsics and a backend's operations are nodes of their own in our IR, and in the text
//! are calls of functions that it declares for them.

use std::fmt::{self, Display, Formatter, from_fn};

use hashbrown::{HashMap, HashSet};

use super::names::{Namespace, quoted};
use super::values::{Scope, number};
use super::{Printer, TargetSpelling, commas, when};
use crate::verifier::overloaded_types;
use crate::{
    AddressSpace, Align, Flags, FloatKind, Function, FunctionType, GlobalValue, InlineAsmRef,
    Intrinsic, MaskedOp, Op, Type, TypeData, TypeKind, Value,
};

/// A global that the text needs and the module does not have.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Implied {
    Function { signature: Type },
    Variable { ty: Type, space: AddressSpace },
}

/// Those that a text has mentioned.
#[derive(Default)]
pub(super) struct ImpliedGlobals {
    pub(super) namespace: Namespace,
    spellings: HashMap<(String, Implied), String>,
    /// Each with its spelling, in order of first mention.
    pub(super) in_order: Vec<(String, Implied)>,
}

impl ImpliedGlobals {
    fn spelling(&mut self, name: String, global: Implied) -> String {
        let claim = |(name, _): &(String, Implied)| {
            let spelling = self.namespace.claim('@', name);
            self.in_order.push((spelling.clone(), global));
            spelling
        };
        self.spellings.entry((name, global)).or_insert_with_key(claim).clone()
    }
}

impl Printer<'_> {
    pub(super) fn implied_variable(&self, name: String, ty: Type, space: AddressSpace) -> String {
        self.implied_globals.borrow_mut().spelling(name, Implied::Variable { ty, space })
    }
}

enum Callee {
    Function(Function),
    Pointer {
        address: Value,
        signature: Type,
    },
    Assembly(InlineAsmRef),
    /// A function of this name, whose parameters are the call's arguments.
    Implied(String),
    /// The same, but it takes any arguments.
    ImpliedVariadic(String),
}

#[derive(Clone, Copy)]
enum Argument {
    Value(Value),
    Aligned(Value, Align),
    /// A pointer to what the call copies, with that one's type.
    ByValue(Value, Type, Align),
    /// A number that is no operand in our IR.
    Immediate(Type, u64),
}

/// An instruction as a call.
pub(super) struct Call {
    callee: Callee,
    arguments: Vec<Argument>,
    /// The token of a `convergencectrl` bundle that is one of the instruction's operands.
    token: Option<Value>,
}

impl Call {
    fn new(callee: Callee, operands: &[Value]) -> Self {
        let arguments = operands.iter().copied().map(Argument::Value).collect();
        Self { callee, arguments, token: None }
    }

    fn align(&mut self, index: usize, align: Align) {
        if let Some(&Argument::Value(pointer)) = self.arguments.get(index) {
            self.arguments[index] = Argument::Aligned(pointer, align);
        }
    }
}

impl Scope<'_> {
    /// `None` for an instruction that LLVM has a keyword for.
    pub(super) fn as_call(&self, inst: Value) -> Option<Call> {
        let operands = self.dfg.operands(inst);
        Some(match self.dfg[inst].op {
            Op::Call(function) => self.with_copies(self.direct_call(function, operands)),
            Op::CallIndirect(signature) => {
                let (&address, arguments) = operands.split_first()?;
                self.with_copies(Call::new(Callee::Pointer { address, signature }, arguments))
            }
            Op::InlineAsm(asm) => Call::new(Callee::Assembly(asm), operands),
            Op::Intrinsic(Intrinsic::VaArg) => return None,
            Op::Intrinsic(intrinsic) => self.intrinsic_call(inst, intrinsic),
            Op::MemCopy(to, from) => self.memory_call(inst, "memcpy", to, Some(from)),
            Op::MemMove(to, from) => self.memory_call(inst, "memmove", to, Some(from)),
            Op::MemSet(to) => self.memory_call(inst, "memset", to, None),
            Op::Masked(op, align) => self.masked_call(inst, op, align),
            Op::Target(op) => {
                let TargetSpelling::Call(name) = (self.printer.targets)(op) else { return None };
                Call::new(Callee::Implied(name), operands)
            }
            _ => return None,
        })
    }

    /// The readers make a load and a mark of a variadic call's `byval` argument. Given such a mark,
    /// this gives the load, and the argument as it was.
    fn copy_behind(&self, marked: Value) -> Option<(Value, Argument)> {
        if self.op(marked) != Op::Intrinsic(Intrinsic::ByValue) {
            return None;
        }
        let &load = self.dfg.operands(marked).first()?;
        let Op::Load(access) = self.op(load) else { return None };
        let &pointer = self.dfg.operands(load).first()?;
        Some((load, Argument::ByValue(pointer, self.type_of(load), access.align)))
    }

    fn with_copies(&self, mut call: Call) -> Call {
        for argument in &mut call.arguments {
            if let Argument::Value(value) = *argument
                && let Some((_, copy)) = self.copy_behind(value)
            {
                *argument = copy;
            }
        }
        call
    }

    /// The instructions of a block that its calls spell as `byval`.
    pub(super) fn spelled_as_copies(&self, insts: &[Value]) -> HashSet<Value> {
        let is_call = |&&inst: &&Value| matches!(self.op(inst), Op::Call(_) | Op::CallIndirect(_));
        let arguments = insts.iter().filter(is_call).flat_map(|&call| self.dfg.operands(call));
        let pair = |&marked: &Value| Some([self.copy_behind(marked)?.0, marked]);
        arguments.filter_map(pair).flatten().collect()
    }

    fn direct_call(&self, function: Function, operands: &[Value]) -> Call {
        let mut call = Call::new(Callee::Function(function), operands);
        // A call's attributes are not kept, and LLVM demands that the pointers of an atomic copy or
        // fill are aligned to its elements.
        let name = self.printer.module.functions.get(function).map_or("", |data| &data.name);
        if name.starts_with("llvm.mem")
            && name.contains(".element.unordered.atomic")
            && let &[_, source, _, element_size] = operands
            && let Op::Int(bytes) = self.op(element_size)
        {
            call.align(0, Align::covering(bytes));
            if self.type_of(source).is_pointer() {
                call.align(1, Align::covering(bytes));
            }
        }
        call
    }

    fn operand_types(&self, inst: Value) -> Vec<Type> {
        self.dfg.operands(inst).iter().map(|&operand| self.type_of(operand)).collect()
    }

    fn intrinsic_call(&self, inst: Value, intrinsic: Intrinsic) -> Call {
        let types = &self.printer.module.types;
        let operands = self.dfg.operands(inst);
        let overloads =
            overloaded_types(types, intrinsic, self.dfg.ty(inst), &self.operand_types(inst));
        let name = intrinsic_name(intrinsic.name(), overloads);
        match (intrinsic, operands) {
            (Intrinsic::ConvergenceLoop, &[token]) => {
                Call { token: Some(token), ..Call::new(Callee::Implied(name), &[]) }
            }
            (Intrinsic::FakeUse, _) => Call::new(Callee::ImpliedVariadic(name), operands),
            // Since LLVM 22 these take only an `alloca`. The older form, with a size that may be
            // unknown, takes any pointer and is still read.
            (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, &[pointer])
                if !matches!(self.op(pointer), Op::Alloca(..)) =>
            {
                let mut call = Call::new(Callee::Implied(name), operands);
                call.arguments.insert(0, Argument::Immediate(Type::I64, u64::MAX));
                call
            }
            _ => Call::new(Callee::Implied(name), operands),
        }
    }

    /// A copy, which has a source to align, or a fill.
    fn memory_call(&self, inst: Value, stem: &str, to: Align, from: Option<Align>) -> Call {
        let mut overloads = self.operand_types(inst);
        if from.is_none() && overloads.len() > 1 {
            // A fill's byte is always an `i8`.
            overloads.remove(1);
        }
        let callee = Callee::Implied(intrinsic_name(stem, overloads));
        let mut call = Call::new(callee, self.dfg.operands(inst));
        call.align(0, to);
        if let Some(from) = from {
            call.align(1, from);
        }
        let is_volatile = self.dfg[inst].flags.contains(Flags::VOLATILE);
        call.arguments.push(Argument::Immediate(Type::I1, is_volatile.into()));
        call
    }

    fn masked_call(&self, inst: Value, op: MaskedOp, align: Align) -> Call {
        let result = self.dfg.ty(inst);
        let is_store = result == Type::VOID;
        // The name has the type of the data and then the pointer's. A store's operands start so.
        let loaded = (!is_store).then_some(result);
        let overloads = loaded.into_iter().chain(self.operand_types(inst)).take(2);
        let callee = Callee::Implied(intrinsic_name(op.name(), overloads));
        let mut call = Call::new(callee, self.dfg.operands(inst));
        call.align(is_store.into(), align);
        call
    }

    /// `token` is that of the [`Intrinsic::ConvergenceUse`] before the call.
    pub(super) fn call(
        &self,
        f: &mut Formatter<'_>,
        inst: Value,
        call: &Call,
        token: Option<Value>,
    ) -> fmt::Result {
        write!(f, "call{} ", self.flags(inst))?;
        self.callee(f, call, self.result_type(inst))?;
        write!(f, "({})", commas(|| call.arguments.iter().map(|&one| self.argument(one))))?;
        match call.token.or(token) {
            Some(token) => write!(f, " convergent [ \"convergencectrl\"({}) ]", self.typed(token)),
            None => Ok(()),
        }
    }

    /// All that stands between a call's flags and its arguments.
    fn callee(&self, f: &mut Formatter<'_>, call: &Call, result: Type) -> fmt::Result {
        let printer = self.printer;
        let types = &printer.module.types;
        let usual_space = types.data_layout.program_space;
        let mut write = |signature: Option<Type>, space: AddressSpace, name: &dyn Display| {
            if space != usual_space {
                write!(f, "addrspace({}) ", space.number())?;
            }
            // The arguments tell any other signature.
            let is_variadic = |&ty: &Type| types.as_function(ty).is_some_and(|ty| ty.variadic);
            write!(f, "{} {name}", printer.ty(signature.filter(is_variadic).unwrap_or(result)))
        };
        match call.callee {
            Callee::Function(function) => {
                let data = printer.module.functions.get(function);
                let space = data.map_or(usual_space, |data| data.address_space);
                let name = printer.global(GlobalValue::Function(function));
                write(data.map(|data| data.signature), space, &name)
            }
            Callee::Pointer { address, signature } => {
                let space = self.type_of(address).address_space().unwrap_or(usual_space);
                write(Some(signature), space, &self.value(address))
            }
            Callee::Assembly(asm) => write(None, usual_space, &self.assembly(asm)),
            Callee::Implied(ref name) | Callee::ImpliedVariadic(ref name) => {
                let variadic = matches!(call.callee, Callee::ImpliedVariadic(_));
                let fixed = if variadic { &[][..] } else { &call.arguments };
                let params = fixed.iter().map(|&one| self.argument_type(one)).collect();
                let signature =
                    types.intern(TypeData::Function(FunctionType { result, params, variadic }));
                let function = Implied::Function { signature };
                let name = printer.implied_globals.borrow_mut().spelling(name.clone(), function);
                write(Some(signature), usual_space, &name)
            }
        }
    }

    fn assembly(&self, asm: InlineAsmRef) -> impl Display {
        from_fn(move |f| match self.body().and_then(|body| body.inline_asm.get(asm)) {
            Some(asm) => {
                let effects = when(asm.has_side_effects, "sideeffect ");
                write!(f, "asm {effects}{}, {}", quoted(&asm.text), quoted(&asm.constraints))
            }
            None => f.write_str("asm <badref>"),
        })
    }

    fn argument_type(&self, argument: Argument) -> Type {
        match argument {
            Argument::Value(value) | Argument::Aligned(value, _) | Argument::ByValue(value, ..) => {
                self.type_of(value)
            }
            Argument::Immediate(ty, _) => ty,
        }
    }

    fn argument(&self, argument: Argument) -> impl Display {
        from_fn(move |f| {
            let ty = self.argument_type(argument);
            write!(f, "{} ", self.printer.ty(ty))?;
            match argument {
                Argument::Value(value) => self.value(value).fmt(f),
                Argument::Aligned(value, align) => {
                    write!(f, "align {} {}", align.bytes(), self.value(value))
                }
                Argument::ByValue(value, copied, align) => {
                    let copied = self.printer.ty(copied);
                    write!(f, "byval({copied}) align {} {}", align.bytes(), self.value(value))
                }
                Argument::Immediate(_, bits) => number(ty, bits).fmt(f),
            }
        })
    }
}

/// For example `llvm.memset.p1.i64`.
fn intrinsic_name(stem: &str, overloads: impl IntoIterator<Item = Type>) -> String {
    let suffixes = overloads.into_iter().filter_map(type_suffix);
    suffixes.fold(format!("llvm.{stem}"), |name, suffix| name + "." + &suffix)
}

/// `None` for an aggregate or a target type. LLVM completes a name that lacks a suffix.
fn type_suffix(ty: Type) -> Option<String> {
    Some(match ty.kind() {
        TypeKind::Int(bits) => format!("i{bits}"),
        TypeKind::Float(FloatKind::BFloat) => "bf16".to_owned(),
        TypeKind::Float(FloatKind::PpcFp128) => "ppcf128".to_owned(),
        TypeKind::Float(kind) => format!("f{}", kind.bits()),
        TypeKind::Pointer(space) => format!("p{}", space.number()),
        TypeKind::Vector(scalar, lanes) => format!("v{lanes}{}", type_suffix(scalar)?),
        _ => return None,
    })
}
