//! `OpFunction` and its parameters, for definitions and declarations alike.
//!
//! ```text
//! define i32 @f(i32 signext %x) noinline    OpDecorate %f LinkageAttributes "f" Export
//!                                           OpDecorate %x FuncParamAttr Sext
//!                                           %f = OpFunction %uint DontInline %f_type
//!                                           %x = OpFunctionParameter %uint
//! ```

use smallvec::SmallVec;
use spirv_llc_ir::{AttachmentKind, Body, Function, FunctionFlags, GlobalValue, Type};
use spirv_llc_mc_desc::{Decoration, FunctionControl, Opcode};

use super::parameters::{Parameter, decorate_result, record_argument_strings};
use crate::emit::fragment::{Fragment, Ref, Request};
use crate::emit::linkage::linkage_operands;
use crate::emit::pointee_types::as_pointer;
use crate::emit::program::Program;
use crate::lower::helpers;
use crate::support::error::{Fault, Result};
use crate::target::decorations::{self, Applied, Site, is_available};
use crate::target::literals::Literals;
use crate::target::requirements::Need;
use crate::target::spaces;

/// SPIR-V's universal limit.
const MAX_PARAMETERS: usize = 255;

const CONTROLS: [(FunctionFlags, FunctionControl); 5] = [
    (FunctionFlags::ALWAYS_INLINE, FunctionControl::Inline),
    (FunctionFlags::NO_INLINE, FunctionControl::DontInline),
    (FunctionFlags::READ_ONLY, FunctionControl::Pure),
    (FunctionFlags::READ_NONE, FunctionControl::Const),
    (FunctionFlags::OPT_NONE, FunctionControl::OptNoneEXT),
];

/// Emits a function up to its first block, and gives each parameter's id and type. A declaration
/// has no `body`.
pub(crate) fn begin_function<'a>(
    program: Program<'a>,
    function: Function,
    body: Option<&Body>,
    out: &mut Fragment<'a>,
) -> Result<SmallVec<[(Ref, Type); 8]>> {
    let data = &program.module.functions[function];
    let metadata = &program.module.metadata;
    let target = program.target;
    let attachments = body.map_or(&data.attachments, |body| &body.function_attachments);
    let function_type = program.pointees.signature(function);
    let signature =
        program.types.as_function(function_type).expect("a signature is a function type");
    if signature.params.len() > MAX_PARAMETERS {
        return Err(Fault::limit(format!(
            "SPIR-V allows a function no more than {MAX_PARAMETERS} parameters"
        )));
    }

    // Addressing has refused a `ret` of a pointer, but an import or a function that traps has none.
    if !target.has_physical_addressing()
        && as_pointer(program.types, signature.result)
            .is_some_and(|(_, space)| space != spaces::DEVICE_ADDRESS)
    {
        return Err(Fault::unsupported("a shader's function cannot return a pointer"));
    }

    // Controls are hints, so one that the target lacks is left out.
    let controls = CONTROLS.iter().filter(|row| data.attributes.flags.contains(row.0));
    let is_welcome = |control: &FunctionControl| {
        Need::Enumerant(FunctionControl::KIND, control.0).is_welcome_to(target)
    };
    let control = controls
        .map(|row| row.1)
        .filter(is_welcome)
        .fold(FunctionControl::None, |all, control| all | control);

    out.asked = Applied::default();
    let id = out.request(Request::Function(function));
    let words =
        [out.ty(signature.result).into(), id.into(), control.0, out.ty(function_type).into()];
    out.emit(Opcode::Function, &words);
    out.name(id, &data.name);
    if data.linkage.is_local() && helpers::has_helper_name(&data.name) {
        // People read the first name, and runtimes built on the Khronos translator act on the last.
        // They would take `spirv.llvm_*` for an intrinsic that must be exported, and merge the
        // namesakes that `spirv-link` brings.
        let nothing = out.string("");
        out.emit_at_module_scope(Opcode::Name, &[&[id.into()], &nothing[..]].concat());
    }

    // A kernel is found through its entry point, and needs no linkage.
    let global = GlobalValue::Function(function);
    let linkage = if data.is_kernel() && data.is_defined {
        None
    } else {
        linkage_operands(program, global, data.linkage, data.visibility, body.is_some())?
    };
    if target.is_opencl() && body.is_some() && linkage.is_some() && signature.result.is_int() {
        decorate_result(id, data.attributes.result, out);
    }

    // Of two decorations that conflict the first stands, so those that the input asks for lead.
    let site = Site::of_global(program.module, global, target);
    let mut asked = decorations::read_list(
        metadata,
        attachments.get(AttachmentKind::Decorations),
        site,
        target,
    )?;
    asked.extend(program.info.decorations.get(&global).into_iter().flatten().cloned());
    asked.extend(linkage.map(|words| (Decoration::LinkageAttributes, words)));
    if data.attributes.string("referenced-indirectly").is_some()
        && is_available(Decoration::ReferencedIndirectlyINTEL, target)
    {
        asked.push((Decoration::ReferencedIndirectlyINTEL, Literals::new()));
    }
    out.decorate_as_asked(id, &asked);
    if data.is_kernel() && program.options.kernel_argument_strings {
        record_argument_strings(metadata, &data.name, attachments, out);
    }
    if program.options.preserves_aux_data {
        out.attachments.push((function, attachments.clone()));
    }

    let mut params = SmallVec::new();
    for (index, &ty) in signature.params.iter().enumerate() {
        let type_id = out.ty(ty);
        let id = out.define_core::<u32>(Opcode::FunctionParameter, type_id, &[]);
        if target.is_opencl() {
            let attributes = data.attributes.param(index);
            let name = body.and_then(|body| body.param_name(index));
            Parameter { id, index, name, ty, attributes, attachments }.decorate(program, out)?;
        }
        params.push((id, ty));
    }
    out.fault.take().map_or(Ok(params), Err)
}
