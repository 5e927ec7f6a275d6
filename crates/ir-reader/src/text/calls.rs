//! Calls: to functions, to intrinsics, through pointers and to inline assembly.

use smallvec::SmallVec;
use spirv_llc_ir::{
    Flags, Function, GlobalValue, InlineAsm, InlineAsmRef, Intrinsic, MdNode, Op, ParamAttributes,
    Type, Value,
};

use super::Result;
use super::instructions::is_instruction_word;
use super::operations::Operation;
use super::parser::Parser;
use super::types::is_type_word;
use crate::upgrade::{Call, Callee, max_error, variadic_argument};

enum Target {
    Function(Function),
    Upgraded(Callee),
    /// An intrinsic that stays a call, and that the module does not declare.
    Undeclared(Box<str>),
    Pointer(Value),
    Asm(InlineAsmRef),
}

impl Parser<'_, '_> {
    /// What follows the `call` at `at`; `None` if it is dropped. It may add an instruction of its
    /// own to `insts`.
    pub(super) fn call(&mut self, at: usize, insts: &mut Vec<Value>) -> Result<Option<Operation>> {
        let flags = self.flags();
        let prefix = self.function_prefix()?;
        let pointer =
            Type::pointer(self.address_space()?.unwrap_or(self.types.data_layout.program_space));
        let written = self.ty()?;
        let signature = self.types.as_function(written);
        let ty = signature.map_or(written, |signature| signature.result);
        let signature = signature.map(|_| written);
        let target = self.call_target(pointer)?;
        let mut arg_attributes = SmallVec::<[ParamAttributes; 4]>::new();
        match target {
            Target::Upgraded(Callee::Dropped) if self.cursor.peek() == b'(' => {
                self.cursor.skip()?
            }
            _ => self.arguments(&mut arg_attributes)?,
        }
        if let Some(signature) = signature.and_then(|signature| self.types.as_function(signature)) {
            let arguments = self.operands.iter_mut().zip(&arg_attributes);
            for (argument, &attributes) in arguments.skip(signature.params.len()) {
                *argument =
                    variadic_argument(&mut self.body.dfg, self.types, insts, *argument, attributes);
            }
        }
        self.call_attributes()?;
        if let Some(token) = self.bundles()? {
            if matches!(target, Target::Upgraded(Callee::Intrinsic(Intrinsic::ConvergenceLoop))) {
                self.operands.push(token);
            } else {
                let op = Op::Intrinsic(Intrinsic::ConvergenceUse);
                insts.push(self.body.dfg.push(op, Type::VOID, Flags::empty(), &[token]));
            }
        }
        let op = match target {
            Target::Upgraded(callee) => {
                let args = &mut self.operands;
                let result_attributes = prefix.result;
                let call = Call {
                    result: ty,
                    flags,
                    args,
                    arg_attributes: &arg_attributes,
                    result_attributes,
                };
                let upgraded = callee.upgrade(&mut self.body.dfg, self.types, call);
                let upgraded = upgraded.map_err(|error| self.cursor.error_at(at, error))?;
                return Ok(upgraded.map(|(op, flags)| Operation { op, ty, flags }));
            }
            Target::Function(function) if self.is_own_signature(function, signature, ty) => {
                Op::Call(function)
            }
            Target::Function(function) => {
                let pointer = Type::pointer(self.module.functions[function].address_space);
                let callee =
                    self.body.dfg.leaf(Op::Global(GlobalValue::Function(function)), pointer);
                self.indirect_call(at, callee, signature, ty)?
            }
            Target::Pointer(callee) => self.indirect_call(at, callee, signature, ty)?,
            Target::Undeclared(name) => {
                let key = (name, self.call_signature(at, signature, ty)?);
                self.source.undeclared.get(&key).map(|&function| Op::Call(function)).unwrap_or_else(
                    || {
                        // This body is thrown away, and read again once the intrinsic is declared.
                        self.undeclared.push(key);
                        Op::Undef
                    },
                )
            }
            Target::Asm(asm) => Op::InlineAsm(asm),
        };
        Ok(Some(Operation { op, ty, flags }))
    }

    fn call_target(&mut self, pointer: Type) -> Result<Target> {
        if self.cursor.eat_word("asm") {
            return self.inline_asm().map(Target::Asm);
        }
        if self.cursor.peek() == b'@' {
            let before = self.cursor.clone();
            let name = self.cursor.name()?;
            match self.source.outline.globals.get(name).map(|global| (global.value, global.callee))
            {
                Some((_, Some(callee))) => return Ok(Target::Upgraded(callee)),
                Some((GlobalValue::Function(function), _)) => {
                    return Ok(Target::Function(function));
                }
                None if name.bytes().starts_with(b"llvm.") => {
                    let name = name.text();
                    let callee = Callee::of(&name, self.source.outline.debug_info);
                    return Ok(callee.map_or(Target::Undeclared(name), Target::Upgraded));
                }
                _ => self.cursor = before,
            }
        }
        let callee = self.value(pointer)?;
        // With typed pointers, a cast may have hidden a function.
        let Op::Global(GlobalValue::Function(function)) = self.body.dfg[callee].op else {
            return Ok(Target::Pointer(callee));
        };
        let upgraded =
            Callee::of(&self.module.functions[function].name, self.source.outline.debug_info);
        Ok(upgraded.map_or(Target::Function(function), Target::Upgraded))
    }

    fn inline_asm(&mut self) -> Result<InlineAsmRef> {
        let has_side_effects = self.cursor.eat_word("sideeffect");
        while !self.cursor.word().is_empty() {}
        let text = self.cursor.string()?;
        self.cursor.expect(b',')?;
        let constraints = self.cursor.string()?;
        Ok(self.body.inline_asm.push(InlineAsm { text, constraints, has_side_effects }))
    }

    fn arguments(&mut self, attributes: &mut SmallVec<[ParamAttributes; 4]>) -> Result<()> {
        self.cursor.expect(b'(')?;
        while self.cursor.next_item(self.operands.len(), b')')? && !self.eat_ellipsis()? {
            let ty = self.ty()?;
            let argument = if ty == Type::METADATA {
                self.metadata_argument()?
            } else {
                attributes.resize(self.operands.len(), ParamAttributes::default());
                attributes.push(self.argument_attributes()?);
                self.value(ty)?
            };
            self.operands.push(argument);
        }
        Ok(())
    }

    /// A value that is wrapped as metadata stands for itself.
    pub(super) fn metadata_argument(&mut self) -> Result<Value> {
        if self.cursor.peek() != b'!' {
            return self.typed_value();
        }
        let md = self.metadata()?.unwrap_or_else(|| self.module.metadata.push(MdNode::Skipped));
        Ok(self.body.dfg.leaf(Op::Metadata(md), Type::METADATA))
    }

    /// Nothing marks the end of a call, so its attributes reach up to whatever looks like the next
    /// statement. Only its accuracy is kept.
    fn call_attributes(&mut self) -> Result<()> {
        loop {
            match self.cursor.peek() {
                b'#' if self.cursor.peek_second().is_ascii_digit() => {
                    let name = self.cursor.name()?;
                    if !self.source.max_errors.is_empty()
                        && let Some(group) = self.source.outline.attribute_groups.index_of(name)
                    {
                        self.max_error =
                            self.source.max_errors.get(&group).copied().or(self.max_error);
                    }
                }
                b'"' if !self.cursor.is_at_label() => {
                    self.max_error = max_error(&[self.string_attribute()?]).or(self.max_error);
                }
                b'a'..=b'z'
                    if !self.cursor.is_at_label()
                        && self.cursor.peek_word() != b"to"
                        && !is_instruction_word(self.cursor.peek_word()) =>
                {
                    let before = self.cursor.clone();
                    self.skip_attribute()?;
                    if is_type_word(self.cursor.peek_word()) && !self.cursor.is_at_label() {
                        self.cursor = before;
                        return Ok(());
                    }
                }
                _ => return Ok(()),
            }
        }
    }

    /// Reads a call's operand bundles, and gives the token of its `convergencectrl`.
    fn bundles(&mut self) -> Result<Option<Value>> {
        let mut token = None;
        let mut count = 0;
        if self.cursor.eat(b'[') {
            while self.cursor.next_item(count, b']')? {
                count += 1;
                if self.cursor.raw_string()? == b"convergencectrl" {
                    self.cursor.expect(b'(')?;
                    token = Some(self.typed_value()?);
                    self.cursor.expect(b')')?;
                } else {
                    self.cursor.skip()?;
                }
            }
        }
        Ok(token)
    }

    fn argument_types(&self) -> impl Iterator<Item = Type> {
        self.operands.iter().map(|&argument| self.body.dfg.ty(argument))
    }

    fn is_own_signature(&self, function: Function, written: Option<Type>, result: Type) -> bool {
        if let Some(written) = written {
            return written == self.module.functions[function].signature;
        }
        let own = self.module.signature(function);
        own.result == result
            && !own.variadic
            && self.argument_types().eq(own.params.iter().copied())
    }

    fn call_signature(&self, at: usize, written: Option<Type>, result: Type) -> Result<Type> {
        written
            .map_or_else(|| self.signature(at, result, self.argument_types().collect(), false), Ok)
    }

    fn indirect_call(
        &mut self,
        at: usize,
        callee: Value,
        written: Option<Type>,
        result: Type,
    ) -> Result<Op> {
        let signature = self.call_signature(at, written, result)?;
        self.operands.insert(0, callee);
        Ok(Op::CallIndirect(signature))
    }
}
