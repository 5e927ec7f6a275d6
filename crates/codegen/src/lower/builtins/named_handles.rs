//! Which parameters and results are images, samplers or events, where only a name or a kernel's
//! metadata says so.

use spirv_llc_ir::{AttachmentKind, Body, Function, Module, ParamFlags, Type};
use spirv_llc_mc_desc::AccessQualifier;

use super::declaration::{Param, plain_name};
use super::demangle::Mangled;
use super::images;
use crate::target::spirv_type::{SpirvType, TargetKind};

/// A function's result, which comes before its parameters.
pub(super) const RESULT: usize = 0;
pub(super) const FIRST_PARAM: usize = 1;

/// The handles in a function's signature that its name tells of, by position: the result, then the
/// parameters.
pub(super) fn named_handles(
    module: &Module,
    function: Function,
    is_builtin: bool,
) -> Vec<(usize, Type)> {
    let types = &module.types;
    let data = &module.functions[function];
    let params =
        Mangled::parse(&data.name).map(|mangled| Param::all(types, mangled)).unwrap_or_default();
    let first =
        FIRST_PARAM + usize::from(data.attributes.param(0).flags.contains(ParamFlags::STRUCT_RET));
    let mut handles: Vec<_> =
        (first..).zip(&params).filter_map(|(at, param)| Some((at, param.handle?))).collect();

    let name = plain_name(&data.name);
    let plain = |at: usize, kind: TargetKind| (at, kind.plain_type(types));
    match name {
        _ if !is_builtin => {}
        "__translate_sampler_initializer" => handles.push(plain(RESULT, TargetKind::Sampler)),
        "async_work_group_copy" | "async_work_group_strided_copy" | "__spirv_GroupAsyncCopy" => {
            handles.push(plain(RESULT, TargetKind::Event))
        }
        "get_default_queue" | "__spirv_GetDefaultQueue" => {
            handles.push(plain(RESULT, TargetKind::Queue))
        }
        "create_user_event" | "__spirv_CreateUserEvent" => {
            handles.push(plain(RESULT, TargetKind::DeviceEvent))
        }
        "__spirv_SampledImage" => {
            let image = params.first().and_then(|param| param.handle);
            let sampled = image.and_then(|image| images::sampled_image_type(types, image));
            handles.extend(sampled.map(|ty| (RESULT, ty)));
        }
        _ if name.starts_with("__enqueue_kernel") || name == "__spirv_EnqueueKernel" => {
            handles.push(plain(FIRST_PARAM, TargetKind::Queue))
        }
        _ if name.starts_with("__") && name.contains("_pipe") => {
            let writes = name.contains("write") || name.ends_with("_wo");
            let access =
                if writes { AccessQualifier::WriteOnly } else { AccessQualifier::ReadOnly };
            handles.push((FIRST_PARAM, SpirvType::Pipe { access }.intern(types)));
            if name.contains("reserve") {
                handles.push(plain(RESULT, TargetKind::ReserveId));
            } else if name.contains("commit") || name.ends_with('4') {
                handles.push(plain(FIRST_PARAM + 1, TargetKind::ReserveId));
            }
        }
        _ => {}
    }
    handles
}

/// The handle that a kernel's metadata says a parameter is.
pub(super) fn kernel_handle(module: &Module, body: &Body, index: usize) -> Option<Type> {
    let text = |kind| module.metadata.string_at(body.function_attachments.get(kind)?, index);
    let access = match text(AttachmentKind::KernelArgAccessQual) {
        Some("write_only") => "wo",
        Some("read_write") => "rw",
        _ => "ro",
    };
    let is_pipe =
        text(AttachmentKind::KernelArgTypeQual).is_some_and(|words| words.contains("pipe"));
    let stem = |kind| text(kind).filter(|name| !name.contains(' '))?.strip_suffix("_t");
    let stem = if is_pipe {
        "pipe"
    } else {
        stem(AttachmentKind::KernelArgBaseType).or(stem(AttachmentKind::KernelArgType))?
    };
    module.types.handle_named(&format!("opencl.{stem}_{access}_t"))
}
