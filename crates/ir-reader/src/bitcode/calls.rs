//! Calls, and the operand bundles that precede them.

use spirv_llc_ir::{Flags, FunctionType, GlobalValue, Intrinsic, Op, ParamAttributes, Type, Value};

use super::body::BodyReader;
use super::operators::fast_math;
use super::record::{Operands, Record};
use super::{Context, Result};
use crate::upgrade::{
    Call, Callee, attach_max_error, is_read_as_written, orphan_phis, variadic_argument,
};

/// In the operand that holds the calling convention: fast-math flags come next.
const HAS_FAST_MATH: u64 = 1 << 17;

impl BodyReader<'_> {
    pub(super) fn bundle(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        if Some(operands.next()? as usize) == self.context.convergence_tag {
            self.convergence_token = Some(self.typed_value(operands)?);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn call(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let attribute_list = operands.next()?;
        let flags = if operands.next()? & HAS_FAST_MATH == 0 {
            Flags::empty()
        } else {
            fast_math(operands.next()?)
        };
        self.callee_and_arguments(operands, attribute_list, flags)
    }

    pub(super) fn invoke(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let attribute_list = operands.next()?;
        let _convention = operands.next()?;
        let next = self.block(operands)?;
        let _landing_pad = self.block(operands)?;
        self.callee_and_arguments(operands, attribute_list, Flags::empty())?;
        self.place(Op::Jump(next), Type::VOID, Flags::empty(), &[]);
        self.close_block();
        Ok(())
    }

    pub(super) fn landing_pad(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let ty = self.ty(operands)?;
        let dfg = &mut self.body.dfg;
        let nothing = dfg.undef(ty);
        // The phis still hold bitcode's numbers, which must not stay behind in the pool of operands.
        for &inst in &self.open_block {
            if let Op::Phi(_) = dfg[inst].op {
                dfg.operands_mut(inst).fill(nothing);
            }
        }
        orphan_phis(dfg, &self.open_block);
        self.emit(Op::Freeze, ty, Flags::empty(), &[nothing]);
        Ok(())
    }

    pub(super) fn va_arg(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let list_type = self.ty(operands)?;
        let list = self.value(operands, list_type)?;
        let ty = self.ty(operands)?;
        self.emit(Op::Intrinsic(Intrinsic::VaArg), ty, Flags::empty(), &[list]);
        Ok(())
    }

    #[inline(always)]
    fn callee_and_arguments(
        &mut self,
        operands: &mut Operands<'_>,
        attribute_list: u64,
        flags: Flags,
    ) -> Result<()> {
        let ty = self.ty(operands)?;
        let callee = self.id(operands.next()?);
        let signature = self
            .types
            .as_function(ty)
            .ok_or_else(|| operands.record.damaged("a call has no signature"))?;
        self.args.clear();
        let function = match self.context.global(callee) {
            Some(GlobalValue::Function(function))
                if self.module.functions[function].signature == ty =>
            {
                function
            }
            _ => {
                let callee = self.value_or_typed_forward(operands, callee)?;
                let op = self.other_callee(callee, ty);
                return self.call_as(operands, op, signature, flags, attribute_list);
            }
        };
        match self.context.callees[function] {
            None => self.call_as(operands, Op::Call(function), signature, flags, attribute_list),
            Some(Callee::Intrinsic(intrinsic))
                if !signature.variadic && is_read_as_written(intrinsic) =>
            {
                self.call_as(operands, Op::Intrinsic(intrinsic), signature, flags, attribute_list)
            }
            Some(callee) => self.intrinsic(*operands, callee, signature, flags, attribute_list),
        }
    }

    /// Reads the arguments of a call that needs no upgrade, and adds it.
    #[inline(always)]
    fn call_as(
        &mut self,
        operands: &mut Operands<'_>,
        op: Op,
        signature: &FunctionType,
        flags: Flags,
        attribute_list: u64,
    ) -> Result<()> {
        let first_argument = self.args.len();
        self.arguments(operands, signature, false)?;
        if signature.variadic {
            self.mark_copied_arguments(
                operands.record,
                attribute_list,
                first_argument,
                signature.params.len(),
            )?;
        }
        self.mark_convergence();
        let call = self.emit_with_args(op, signature.result, flags);
        self.keep_accuracy(call, attribute_list);
        Ok(())
    }

    #[cold]
    fn mark_copied_arguments(
        &mut self,
        record: &Record<'_>,
        attribute_list: u64,
        first_argument: usize,
        fixed_count: usize,
    ) -> Result<()> {
        let Context { attributes: table, types, .. } = self.context;
        let arguments = &mut self.args[first_argument..];
        let attributes = table.get(attribute_list, arguments.len(), types, record)?;
        for (index, argument) in arguments.iter_mut().enumerate().skip(fixed_count) {
            let dfg = &mut self.body.dfg;
            *argument = variadic_argument(
                dfg,
                self.types,
                &mut self.open_block,
                *argument,
                attributes.param(index),
            );
        }
        Ok(())
    }

    #[inline]
    fn keep_accuracy(&mut self, call: Value, attribute_list: u64) {
        if let Some(ulps) = self.context.attributes.max_error(attribute_list) {
            attach_max_error(&self.module.metadata, &mut self.body, call, ulps);
        }
    }

    /// A call through a value, which after an omitted cast may still be a function of the same
    /// signature.
    fn other_callee(&mut self, callee: Value, signature: Type) -> Op {
        match (self.body.dfg[callee].op, self.values.assembly.get(&callee)) {
            (_, Some(assembly)) => Op::InlineAsm(self.body.inline_asm.push(assembly.clone())),
            (Op::Global(GlobalValue::Function(function)), _)
                if self.module.functions[function].signature == signature =>
            {
                Op::Call(function)
            }
            _ => {
                self.args.push(callee);
                Op::CallIndirect(signature)
            }
        }
    }

    #[inline(always)]
    fn arguments(
        &mut self,
        operands: &mut Operands<'_>,
        signature: &FunctionType,
        unwraps_metadata: bool,
    ) -> Result<()> {
        for &ty in &signature.params {
            let arg = match ty {
                Type::METADATA => {
                    let id = self.id(operands.next()?) as u64;
                    self.metadata_argument(operands.record, id, unwraps_metadata)?
                }
                Type::LABEL => return Err(operands.record.foreign("a label as an argument")),
                _ => self.value(operands, ty)?,
            };
            self.args.push(arg);
        }
        while signature.variadic && operands.has_more() {
            let arg = self.typed_value(operands)?;
            self.args.push(arg);
        }
        Ok(())
    }

    fn metadata_argument(&mut self, record: &Record<'_>, id: u64, unwraps: bool) -> Result<Value> {
        if unwraps && let Some(value) = self.wrapped_value(record, id)? {
            return Ok(value);
        }
        let md = self.nodes().get(id, record)?;
        Ok(self.body.dfg.leaf(Op::Metadata(md), Type::METADATA))
    }

    #[inline(always)]
    fn mark_convergence(&mut self) {
        if let Some(token) = self.convergence_token.take() {
            self.place(
                Op::Intrinsic(Intrinsic::ConvergenceUse),
                Type::VOID,
                Flags::empty(),
                &[token],
            );
        }
    }

    #[inline(never)]
    fn intrinsic(
        &mut self,
        mut operands: Operands<'_>,
        callee: Callee,
        signature: &FunctionType,
        flags: Flags,
        attribute_list: u64,
    ) -> Result<()> {
        if callee != Callee::Dropped {
            self.arguments(&mut operands, signature, matches!(callee, Callee::Debug(_)))?;
        }
        if callee == Callee::Intrinsic(Intrinsic::ConvergenceLoop) {
            self.args.extend(self.convergence_token.take());
        }
        self.mark_convergence();
        let attributes;
        let (arg_attributes, result_attributes) = match callee {
            Callee::Intrinsic(_) | Callee::Debug(_) | Callee::Dropped => {
                (&[][..], ParamAttributes::default())
            }
            _ => {
                let Context { attributes: table, types, .. } = self.context;
                attributes = table.get(attribute_list, self.args.len(), types, operands.record)?;
                (&attributes.params[..], attributes.result)
            }
        };
        let call = Call {
            result: signature.result,
            flags,
            args: &mut self.args,
            arg_attributes,
            result_attributes,
        };
        match callee
            .upgrade(&mut self.body.dfg, self.types, call)
            .map_err(|error| operands.record.refuse(error))?
        {
            Some((op, flags)) => {
                let call = self.emit_with_args(op, signature.result, flags);
                self.keep_accuracy(call, attribute_list);
            }
            None => self.omit(None),
        }
        Ok(())
    }
}
