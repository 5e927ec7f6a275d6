//! One call of a builtin, while it is being replaced.

use smallvec::SmallVec;
use spirv_llc_ir::{
    Align, Builder, Flags, FlowBuilder, Function, GlobalValue, Op, ParamAttributes, ParamFlags,
    Type, TypeData, Value,
};

use super::declaration::{Declaration, Param, plain_name};
use crate::lower::context::Context;
use crate::support::error::{Fault, Result};
use crate::target::pointers::{Offsets, base_of};
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

/// Values that are on their way to becoming operands.
pub(super) type Values = SmallVec<[Value; 8]>;

pub(super) struct Call<'a, 'b> {
    pub(super) cx: Context<'a>,
    /// Stands just before the call.
    pub(super) b: &'a mut Builder<'b>,
    /// The arguments, without a pointer for the result.
    pub(super) args: Values,
    /// The result's type, even if it is returned through a pointer.
    pub(super) result: Type,
    inst: Value,
    function: Function,
    declaration: &'a Declaration,
    result_pointer: Option<Value>,
}

impl<'a, 'b> Call<'a, 'b> {
    pub(super) fn new(
        cx: Context<'a>,
        b: &'a mut Builder<'b>,
        inst: Value,
        function: Function,
        declaration: &'a Declaration,
    ) -> Self {
        let mut args = b.operands(inst);
        let mut result = b.ty(inst);
        let mut result_pointer = None;
        if let ParamAttributes { flags, pointee: Some(pointee), .. } =
            cx.function(function).attributes.param(0)
            && flags.contains(ParamFlags::STRUCT_RET)
            && result == Type::VOID
            && args.first().is_some_and(|&first| b.ty(first).is_pointer())
        {
            result = pointee;
            result_pointer = Some(args.remove(0));
        }
        Self { cx, b, args, result, inst, function, declaration, result_pointer }
    }

    pub(super) fn lower(mut self) -> Result<Value> {
        self.check_feature_on_vulkan()?;
        let value = (self.declaration.lowering)(&mut self)?;
        self.ensure(self.result == Type::VOID || self.ty(value) == self.result)?;
        if let Some(pointer) = self.result_pointer {
            let align = self.cx.function(self.function).attributes.param(0).align;
            self.b.store(value, pointer, align.unwrap_or(self.cx.types.align(self.result)));
        }
        Ok(value)
    }

    /// Leaves a call that has a result as it is, so that its callee is imported.
    pub(super) fn keep(&self) -> Value {
        self.inst
    }

    pub(super) fn name(&self) -> &'a str {
        plain_name(&self.cx.function(self.function).name)
    }

    /// The error for a call whose types fit no overload.
    pub(super) fn misfit(&self) -> Fault {
        let dfg = &self.b.body.dfg;
        let params: Vec<Type> = dfg.operands(self.inst).iter().map(|&arg| dfg.ty(arg)).collect();
        let signature = self.cx.types.display(self.cx.types.function(dfg.ty(self.inst), &params));
        Fault::unsupported(format!(
            "the builtin `{}` has no overload of type `{signature}`",
            self.name()
        ))
    }

    pub(super) fn ensure(&self, fits: bool) -> Result<()> {
        if fits { Ok(()) } else { Err(self.misfit()) }
    }

    pub(super) fn fit<T>(&self, found: Option<T>) -> Result<T> {
        found.ok_or_else(|| self.misfit())
    }

    /// The error for an argument whose type fits but whose value does not.
    pub(super) fn needs(&self, what: &str) -> Fault {
        Fault::unsupported(format!("the builtin `{}` needs {what}", self.name()))
    }

    /// The arguments, which must be `N`.
    pub(super) fn exactly<const N: usize>(&self) -> Result<[Value; N]> {
        self.fit(self.args.as_slice().try_into().ok())
    }

    pub(super) fn ty(&self, value: Value) -> Type {
        self.b.ty(value)
    }

    /// The value of a constant scalar integer.
    pub(super) fn constant(&self, value: Value) -> Option<u64> {
        self.b.body.dfg.as_unsigned(value).filter(|_| self.ty(value).is_int())
    }

    /// The word of an argument that SPIR-V takes as a literal.
    pub(super) fn word(&self, value: Value, what: &str) -> Result<u32> {
        let word = self.constant(value).and_then(|number| number.try_into().ok());
        word.ok_or_else(|| self.needs(&format!("a constant {what}")))
    }

    /// A scalar integer of any width, as an `i32`.
    pub(super) fn any_int_as_i32(&mut self, value: Value) -> Result<Value> {
        self.ensure(self.ty(value).is_int())?;
        Ok(self.resize(value, Type::I32))
    }

    /// `zext` or `trunc`, which keeps a constant constant.
    pub(super) fn resize(&mut self, value: Value, ty: Type) -> Value {
        match self.constant(value) {
            _ if self.ty(value) == ty => value,
            Some(number) => self.b.constant(ty, number),
            None => self.b.zext_or_trunc(value, ty),
        }
    }

    /// A scope, or any other enumerant, as an argument.
    pub(super) fn enumerant(&mut self, word: impl Into<u32>) -> Value {
        self.b.i32(word.into())
    }

    /// `size_t`.
    pub(super) fn size_type(&self) -> Type {
        Type::int(self.cx.target.pointer_width())
    }

    /// What a builtin without a result gives when it needs no instruction.
    pub(super) fn nothing(&mut self) -> Result<Value> {
        self.ensure(self.result == Type::VOID)?;
        Ok(self.b.undef(Type::VOID))
    }

    /// Builds the instruction that stands for the call, with the call's fast-math flags and
    /// metadata.
    pub(super) fn emit(&mut self, op: SpirvOp, ty: Type, operands: &[Value]) -> Value {
        let flags = self.b.body.dfg[self.inst].flags;
        let value = self.b.spirv_op(op, ty, flags & Flags::FAST, operands);
        if flags.contains(Flags::ATTACHED) {
            self.b.body.copy_attachments(self.inst, value);
        }
        value
    }

    fn param(&self, index: usize) -> Param {
        self.declaration.params.get(index).copied().unwrap_or_default()
    }

    fn attributes(&self, index: usize) -> ParamAttributes {
        self.cx
            .function(self.function)
            .attributes
            .param(index + usize::from(self.result_pointer.is_some()))
    }

    /// Whether an argument is, or points to, signed integers.
    pub(super) fn is_signed(&self, index: usize) -> bool {
        self.param(index).is_signed
    }

    /// The one of `[signed, unsigned, float]` that suits a type, with the first argument's
    /// signedness.
    pub(super) fn by_type<T: Copy>(&self, ty: Type, [signed, unsigned, float]: [T; 3]) -> T {
        match (ty.float_kind(), self.is_signed(0)) {
            (Some(_), _) => float,
            (None, true) => signed,
            (None, false) => unsigned,
        }
    }

    /// Replaces each argument that is passed by value in memory with that value.
    pub(super) fn load_by_value_args(&mut self) {
        for index in 0..self.args.len() {
            if let ParamAttributes { flags, pointee: Some(ty), align, .. } = self.attributes(index)
                && flags.contains(ParamFlags::BY_VAL)
                && self.ty(self.args[index]).is_pointer()
            {
                self.args[index] = self.b.load(ty, self.args[index], align.unwrap_or(Align::ONE));
            }
        }
    }

    /// What the declaration says that an argument points to.
    pub(super) fn declared_pointee(&self, pointer: Value) -> Option<Type> {
        let index = self.args.iter().position(|&arg| arg == pointer)?;
        self.param(index).pointee.or(self.attributes(index).pointee)
    }

    /// What a pointer points to, if its origin tells.
    pub(super) fn traced_pointee(&self, pointer: Value) -> Option<Type> {
        let dfg = &self.b.body.dfg;
        let types = self.cx.types;
        let origin = base_of(dfg, pointer, Offsets::None);
        let pointee = match dfg[origin].op {
            Op::Alloca(ty, _) => ty,
            Op::Global(GlobalValue::Variable(variable)) => self.cx.module.variables[variable].ty,
            Op::Gep(source) => {
                dfg.operands(origin).iter().skip(2).try_fold(source, |ty, &index| {
                    types.member(ty, dfg.as_unsigned(dfg.resolve(index)).unwrap_or(0))
                })?
            }
            _ => return None,
        };
        (!matches!(types.data(pointee), Some(TypeData::Opaque(_)))).then_some(pointee)
    }
}

impl<'b> FlowBuilder<'b> for Call<'_, 'b> {
    fn builder(&mut self) -> &mut Builder<'b> {
        self.b
    }
}
