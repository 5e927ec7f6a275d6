//! The entry points of OpenCL kernels.

use hashbrown::HashSet;
use spirv_llc_ir::{Attachments, Body, CallingConvention, Function, GlobalValue, Linkage, Module, Op, Type};
use spirv_llc_mc_desc::ExecutionModel;
use spirv_llc_target_info::Subtarget;

use super::constructors::{add_constructor_kernels, constructor_mode};
use super::execution_modes::attached_modes;
use crate::Error;
use crate::context::Context;
use crate::error::Fault;
use crate::module_info::{EntryPoint, Literals, ModuleInfo};
use crate::pipeline::Lowered;

/// The kernels that a body calls.
pub(crate) fn called_kernels(cx: Context<'_>, body: &Body) -> Vec<Function> {
    let callees =
        body.dfg.iter().filter_map(|(_, node)| if let Op::Call(callee) = node.op { Some(callee) } else { None });
    callees.filter(|&callee| cx.function(callee).is_kernel()).collect()
}

/// Makes each kernel an entry point. SPIR-V lets nothing call one, so a kernel that is called gets a wrapper.
pub(crate) fn add_kernel_entry_points(
    module: &mut Module,
    functions: &mut Vec<Lowered>,
    target: &Subtarget,
    info: &mut ModuleInfo,
) -> Result<(), Vec<Error>> {
    add_constructor_kernels(module, functions, target);
    let called: HashSet<Function> = functions.iter().flat_map(|lowered| &lowered.called_kernels).copied().collect();
    let mut wrappers = Vec::new();
    for Lowered { function: kernel, body, .. } in &*functions {
        let data = &module.functions[*kernel];
        if !data.is_kernel() {
            continue;
        }
        let name = data.name.clone();
        if module.signature(*kernel).result != Type::VOID {
            return Err(vec![*Fault::unsupported("a kernel must return void").locate(module, &name, body)]);
        }
        let mut function = *kernel;
        if called.contains(kernel) {
            let wrapper = wrap(module, *kernel, &body.function_attachments);
            function = wrapper.function;
            wrappers.push(wrapper);
            if let Some(decorations) = info.decorations.remove(&GlobalValue::Function(*kernel)) {
                info.decorations.insert(GlobalValue::Function(function), decorations);
            }
        }
        let mut modes = attached_modes(&module.metadata, &body.function_attachments, target);
        modes.extend(constructor_mode(&name).map(|mode| (mode, Literals::new())));
        info.entry_points.push(EntryPoint { function, name, model: ExecutionModel::Kernel, modes });
    }
    functions.append(&mut wrappers);
    Ok(())
}

/// Turns `kernel` into a plain function, and gives a new kernel that calls it.
fn wrap(module: &mut Module, kernel: Function, attachments: &Attachments) -> Lowered {
    let wrapper = module.functions.push(module.functions[kernel].clone());
    module.functions[kernel].calling_convention = CallingConvention::Function;
    module.functions[kernel].linkage = Linkage::Internal;

    let mut body = Body::forwarding(&module.types, kernel, module.signature(kernel));
    body.function_attachments = attachments.without_debug_info();
    Lowered::new(&module.types, wrapper, body)
}
