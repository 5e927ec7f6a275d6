//! Functions' signatures and attributes.

use hashbrown::HashMap;
use spirv_llc_ir::{
    AttachmentKind, CallingConvention, Function, FunctionData, FunctionFlags, Linkage,
    ParamAttributes, ParamFlags, Type,
};
use spirv_llc_mc_desc::{Decoration, FunctionControl, FunctionParameterAttribute as Attribute};

use super::Outline;
use crate::Result;
use crate::binary::Inst;
use crate::body::Source;
use crate::context::{Context, tuple};
use crate::index::Span;

/// LLVM's two producers have each written `Const` for a function that reads memory, so it promises
/// no more than `Pure`.
const CONTROLS: [(FunctionControl, FunctionFlags); 5] = [
    (FunctionControl::Inline, FunctionFlags::ALWAYS_INLINE),
    (FunctionControl::DontInline, FunctionFlags::NO_INLINE),
    (FunctionControl::Pure, FunctionFlags::READ_ONLY),
    (FunctionControl::Const, FunctionFlags::READ_ONLY),
    (FunctionControl::OptNoneEXT, FunctionFlags::OPT_NONE.union(FunctionFlags::NO_INLINE)),
];

const ATTRIBUTES: [(Attribute, ParamFlags); 8] = [
    (Attribute::Zext, ParamFlags::ZERO_EXT),
    (Attribute::Sext, ParamFlags::SIGN_EXT),
    (Attribute::ByVal, ParamFlags::BY_VAL),
    (Attribute::Sret, ParamFlags::STRUCT_RET),
    (Attribute::NoAlias, ParamFlags::NO_ALIAS),
    (Attribute::NoCapture, ParamFlags::NO_CAPTURE),
    (Attribute::NoWrite, ParamFlags::READ_ONLY),
    (Attribute::NoReadWrite, ParamFlags::READ_NONE),
];

/// Pairs that LLVM refuses together. The second gives way.
const RIVALS: [(ParamFlags, ParamFlags); 3] = [
    (ParamFlags::ZERO_EXT, ParamFlags::SIGN_EXT),
    (ParamFlags::BY_VAL, ParamFlags::STRUCT_RET),
    (ParamFlags::READ_ONLY, ParamFlags::READ_NONE),
];

const EXTENSIONS: ParamFlags = ParamFlags::ZERO_EXT.union(ParamFlags::SIGN_EXT);
const TYPED: ParamFlags = ParamFlags::BY_VAL.union(ParamFlags::STRUCT_RET);

impl Outline {
    /// Gives each of the index's functions its handle, and each kernel its own.
    pub(super) fn reserve_functions(&mut self, cx: &Context) -> Vec<Function> {
        let wrappers: HashMap<usize, usize> =
            self.kernels.iter().filter_map(|kernel| Some((kernel.wrapper?, kernel.span))).collect();
        let mut add = |source| {
            self.module.functions.push(FunctionData::new("".into(), Type::VOID));
            self.sources.push(source)
        };
        let own: Vec<Option<Function>> = (0..cx.index.functions.len())
            .map(|span| (!wrappers.contains_key(&span)).then(|| add(Source::Span(span))))
            .collect();
        let handle = |span: usize| {
            own[wrappers.get(&span).copied().unwrap_or(span)].expect("no wrapper wraps another")
        };

        // LLVM forbids calling a kernel. So where an entry point's function is called, or is another
        // entry point already, the kernel is a new function that calls it.
        let mut uses = vec![0; own.len()];
        cx.index
            .callees
            .iter()
            .filter_map(|&id| cx.index.function(id))
            .for_each(|span| uses[span] += 1);
        self.kernels
            .iter()
            .filter(|kernel| kernel.wrapper.is_none())
            .for_each(|kernel| uses[kernel.span] += 1);
        for kernel in &mut self.kernels {
            kernel.function = match uses[kernel.span] {
                1 => handle(kernel.span),
                _ => add(Source::Forward(handle(kernel.span))),
            };
        }
        (0..own.len()).map(handle).collect()
    }

    pub(super) fn describe_functions(&mut self, cx: &Context) -> Result<()> {
        for function in self.sources.keys() {
            match self.sources[function] {
                Source::Span(span) => {
                    self.describe_function(cx, function, &cx.index.functions[span])?
                }
                Source::Forward(callee) => {
                    let functions = &mut self.module.functions;
                    let name = std::mem::take(&mut functions[function].name);
                    let linkage = Linkage::External;
                    functions[function] =
                        FunctionData { name, linkage, ..functions[callee].clone() };
                }
            }
        }
        for kernel in &self.kernels {
            self.module.functions[kernel.function].calling_convention = CallingConvention::Kernel;
        }
        Ok(())
    }

    fn describe_function(&mut self, cx: &Context, function: Function, span: &Span) -> Result<()> {
        let inst = cx.index.binary.inst(span.words.start);
        let [control, signature] = inst.take()?;
        let signature = cx.ty(inst, signature)?;
        let shape = self.module.types.as_function(signature).ok_or_else(|| inst.misfit())?;
        let params: Vec<Inst<'_>> = cx.index.params(span).collect();
        let param_types = params.iter().map(|&param| cx.ty(param, param.result_type));
        if *param_types.collect::<Result<Vec<_>>>()? != *shape.params
            || cx.ty(inst, inst.result_type)? != shape.result
        {
            return Err(inst.invalid("has a result or parameters that its type does not have"));
        }

        let mut attributes = Vec::new();
        for (position, (&param, &ty)) in params.iter().zip(&shape.params).enumerate() {
            let mut own = self.attributes(cx, param, ty)?;
            // LLVM has `sret` only where C++ puts it.
            if position > 1 || shape.result != Type::VOID {
                own.flags -= ParamFlags::STRUCT_RET;
            }
            attributes.push(own);
        }
        let result = attribute_flags(cx, inst.result, shape.result) & EXTENSIONS;

        let metadata = &self.module.metadata;
        let data = &mut self.module.functions[function];
        data.signature = signature;
        data.is_defined = span.has_body;
        data.attributes.flags = function_flags(FunctionControl(control));
        data.attributes.params = attributes;
        data.attributes.result.flags = result;
        if cx.index.decoration(inst.result, Decoration::ReferencedIndirectlyINTEL).is_some() {
            data.attributes.strings = vec![("referenced-indirectly".into(), "".into())].into();
        }

        if let Some(listed) = cx.listed_decorations(metadata, inst.result) {
            data.attachments.push(AttachmentKind::Decorations, listed);
        }
        let lists: Vec<_> =
            params.iter().map(|param| cx.listed_decorations(metadata, param.result)).collect();
        if lists.iter().any(Option::is_some) {
            let lists = lists.iter().map(|list| list.unwrap_or_else(|| tuple(metadata, [])));
            data.attachments.push(AttachmentKind::ParameterDecorations, tuple(metadata, lists));
        }
        Ok(())
    }

    fn attributes(&self, cx: &Context, param: Inst<'_>, ty: Type) -> Result<ParamAttributes> {
        let id = param.result;
        let mut flags = attribute_flags(cx, id, ty);
        if !ty.is_pointer() {
            return Ok(ParamAttributes { flags, ..ParamAttributes::default() });
        }
        let pointee = cx.pointee(cx.declared_type(param, id)?).map(|(_, pointee)| pointee);
        let pointee = pointee.filter(|&pointee| self.module.types.is_sized(pointee));
        if pointee.is_none() {
            if flags.contains(ParamFlags::BY_VAL) {
                return Err(param.invalid("is ByVal, and points to nothing that has a size"));
            }
            flags -= TYPED;
        }
        let is_hint = |pointee: &Type| cx.options.for_compiler && !pointee.is_pointer();
        let offset = [Decoration::MaxByteOffset, Decoration::MaxByteOffsetId];
        Ok(ParamAttributes {
            flags,
            pointee: pointee.filter(|pointee| flags.intersects(TYPED) || is_hint(pointee)),
            align: cx.alignment(id),
            dereferenceable: cx.decorated_number(id, offset).unwrap_or(0),
        })
    }
}

fn function_flags(control: FunctionControl) -> FunctionFlags {
    let rows = CONTROLS.iter().filter(|row| control.contains(row.0));
    let flags = rows.fold(FunctionFlags::empty(), |flags, row| flags | row.1);
    match flags.contains(FunctionFlags::NO_INLINE) {
        true => flags - FunctionFlags::ALWAYS_INLINE,
        false => flags,
    }
}

/// The `FuncParamAttr`s of an id that LLVM lets a value of its type have.
fn attribute_flags(cx: &Context, id: u32, ty: Type) -> ParamFlags {
    let mut flags = ParamFlags::empty();
    for found in cx.index.decorations(id).filter(|found| found.kind == Decoration::FuncParamAttr) {
        let row = ATTRIBUTES.iter().find(|row| found.operands.first() == Some(&row.0.0));
        flags |= row.map_or(ParamFlags::empty(), |row| row.1);
    }
    for (kept, rival) in RIVALS {
        if flags.contains(kept) {
            flags -= rival;
        }
    }
    match ty {
        _ if ty.is_int() => flags & EXTENSIONS,
        _ if ty.is_pointer() => flags - EXTENSIONS,
        _ => ParamFlags::empty(),
    }
}
