//! Calls. Intrinsics and a backend's operations are nodes of their own in our IR, and in the text
//! are calls of functions that it declares for them.

use std::fmt::{self, Display, Formatter, from_fn};

use hashbrown::{HashMap, HashSet};

use super::names::{Namespace, quoted};
use super::values::{Scope, number};
use super::{Printer, TargetSpelling, commas, when};
use crate::llvm_form::{Argument, Call, Callee, Forms};
use crate::{
    AddressSpace, FunctionData, FunctionType, GlobalValue, InlineAsmRef, Op, ParamAttributes, Type,
    TypeData, Value,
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

impl Scope<'_> {
    pub(super) fn forms(&self) -> Forms<'_, impl Fn(Value) -> Type> {
        let Printer { module, syntax, .. } = *self.printer;
        Forms { module, dfg: self.dfg, syntax, type_of: |value| self.type_of(value) }
    }

    /// `None` for an instruction that LLVM has a keyword for.
    pub(super) fn as_call(&self, inst: Value) -> Option<Call> {
        let Op::Target(op) = self.dfg[inst].op else { return self.forms().call(inst) };
        let TargetSpelling::Call(name) = (self.printer.targets)(op) else { return None };
        Some(Call::new(Callee::Implied(name), self.dfg.operands(inst)))
    }

    /// The instructions of a block that its calls spell as `byval`.
    pub(super) fn spelled_as_copies(&self, insts: &[Value]) -> HashSet<Value> {
        let is_call = |&&inst: &&Value| matches!(self.op(inst), Op::Call(_) | Op::CallIndirect(_));
        let arguments = insts.iter().filter(is_call).flat_map(|&call| self.dfg.operands(call));
        let pair = |&marked: &Value| Some([self.forms().copy_behind(marked)?.0, marked]);
        arguments.filter_map(pair).flatten().collect()
    }

    /// `token` is that of the `ConvergenceUse` before the call.
    pub(super) fn call(
        &self,
        f: &mut Formatter<'_>,
        inst: Value,
        call: &Call,
        token: Option<Value>,
    ) -> fmt::Result {
        write!(f, "call{} ", self.flags(inst))?;
        let result = self.result_type(inst);
        let repeated = self.repeated_declaration(call);
        if let Some(data) = repeated {
            f.write_str(self.printer.convention(&data.name, data.is_kernel()))?;
            for word in self.printer.attribute_words(result, data.attributes.result) {
                write!(f, "{word} ")?;
            }
        } else if matches!(call.callee, Callee::Pointer { .. } | Callee::Assembly(_)) {
            f.write_str(self.printer.convention("", false))?;
        }
        self.callee(f, call, result)?;
        let argument = |(index, &argument): (usize, &Argument)| {
            self.argument(argument, repeated.map(|data| data.attributes.param(index)))
        };
        write!(f, "({})", commas(|| call.arguments.iter().enumerate().map(argument)))?;
        match call.token.or(token) {
            Some(token) => write!(f, " convergent [ \"convergencectrl\"({}) ]", self.typed(token)),
            None => Ok(()),
        }
    }

    /// The callee, if the call must repeat its convention and attributes.
    fn repeated_declaration(&self, call: &Call) -> Option<&FunctionData> {
        let Callee::Function(function) = call.callee else { return None };
        self.printer.module.functions.get(function).filter(|_| self.printer.syntax.is_portable())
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
                let fixed = if variadic { &[][..] } else { &call.arguments[..] };
                let params = fixed.iter().map(|&one| self.forms().argument_type(one)).collect();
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

    fn argument(&self, argument: Argument, repeated: Option<ParamAttributes>) -> impl Display {
        from_fn(move |f| {
            let ty = self.forms().argument_type(argument);
            write!(f, "{} ", self.printer.ty(ty))?;
            match argument {
                Argument::Value(value) => {
                    for word in self.printer.attribute_words(ty, repeated.unwrap_or_default()) {
                        write!(f, "{word} ")?;
                    }
                    self.value(value).fmt(f)
                }
                Argument::Metadata(md) => self.metadata(md).fmt(f),
                Argument::Described(Some(value)) => self.typed(value).fmt(f),
                Argument::Described(None) => f.write_str("!{}"),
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
