//! `OpFunction` and its parameters, for definitions and declarations alike.

use smallvec::SmallVec;
use spirv_llc_ir::{Body, Function, FunctionFlags, GlobalValue, ParamAttributes, ParamFlags, Type};
use spirv_llc_mc_desc::{Decoration, FunctionControl, FunctionParameterAttribute as Attribute, Opcode};

use super::linkage_operands;
use crate::error::{Fault, Result};
use crate::fragment::{Fragment, Ref, Request};
use crate::module_info::Literals;
use crate::pointee_types::as_pointer;
use crate::selector::Program;

/// SPIR-V's universal limit.
const MAX_PARAMETERS: usize = 255;

const CONTROLS: [(FunctionFlags, FunctionControl); 4] = [
    (FunctionFlags::ALWAYS_INLINE, FunctionControl::Inline),
    (FunctionFlags::NO_INLINE, FunctionControl::DontInline),
    (FunctionFlags::READ_ONLY, FunctionControl::Pure),
    (FunctionFlags::READ_NONE, FunctionControl::Const),
];

const INTEGER_ATTRIBUTES: [(ParamFlags, Attribute); 2] =
    [(ParamFlags::ZERO_EXT, Attribute::Zext), (ParamFlags::SIGN_EXT, Attribute::Sext)];

const POINTER_ATTRIBUTES: [(ParamFlags, Attribute); 4] = [
    (ParamFlags::BY_VAL, Attribute::ByVal),
    (ParamFlags::STRUCT_RET, Attribute::Sret),
    (ParamFlags::NO_ALIAS, Attribute::NoAlias),
    (ParamFlags::READ_ONLY, Attribute::NoWrite),
];

/// Emits a function up to its first block, and gives each parameter's id and type. A declaration has no `body`.
pub(crate) fn begin_function<'a>(
    program: Program<'a>,
    function: Function,
    body: Option<&Body>,
    out: &mut Fragment<'a>,
) -> Result<SmallVec<[(Ref, Type); 8]>> {
    let data = &program.module.functions[function];
    let function_type = program.pointees.signature(function);
    let signature = program.types.as_function(function_type).expect("a signature is a function type");
    if signature.params.len() > MAX_PARAMETERS {
        return Err(Fault::limit(format!("SPIR-V allows a function no more than {MAX_PARAMETERS} parameters")));
    }
    let controls = CONTROLS.iter().filter(|row| data.attributes.flags.contains(row.0));
    let control = controls.fold(FunctionControl::None, |control, row| control | row.1);

    let id = out.request(Request::Function(function));
    let words = [out.ty(signature.result).into(), id.into(), control.0, out.ty(function_type).into()];
    out.emit(Opcode::Function, &words);
    if !data.name.is_empty() {
        let mut words = out.string(&data.name);
        words.insert(0, id.into());
        out.emit_at_module_scope(Opcode::Name, &words);
    }
    let global = GlobalValue::Function(function);
    let linkage = if data.is_kernel() && data.is_defined {
        None
    } else {
        linkage_operands(program, global, data.linkage, data.visibility, body.is_some())?
    };
    let linkage = linkage.map(|words| (Decoration::LinkageAttributes, words));
    for (decoration, literals) in linkage.iter().chain(program.info.decorations.get(&global).into_iter().flatten()) {
        let words: Literals = literals.iter().map(|&word| out.literal(word)).collect();
        out.decorate(id, *decoration, &words);
    }

    let params = signature.params.iter().enumerate().map(|(index, &ty)| {
        let type_id = out.ty(ty);
        let id = out.define_core::<u32>(Opcode::FunctionParameter, type_id, &[]);
        if program.target.is_kernel() {
            decorate_parameter(program, id, ty, data.attributes.param(index), out);
        }
        (id, ty)
    });
    let params = params.collect();
    out.fault.take().map_or(Ok(params), Err)
}

fn decorate_parameter(program: Program<'_>, id: Ref, ty: Type, attributes: ParamAttributes, out: &mut Fragment<'_>) {
    let is_pointer = as_pointer(program.types, ty).is_some();
    let table: &[_] = match ty.int_bits() {
        _ if is_pointer => &POINTER_ATTRIBUTES,
        Some(_) => &INTEGER_ATTRIBUTES,
        None => &[],
    };
    for &(_, attribute) in table.iter().filter(|row| attributes.flags.contains(row.0)) {
        out.decorate(id, Decoration::FuncParamAttr, &[attribute.0]);
    }
    if let Some(align) = attributes.align.filter(|_| is_pointer) {
        out.decorate(id, Decoration::Alignment, &[align.bytes().min(1 << 30) as u32]);
    }
}
