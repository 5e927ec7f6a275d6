//! The entry points of OpenCL kernels, and their execution modes.

use hashbrown::HashSet;
use spirv_llc_ir::{
    AttachmentKind, Body, Builder, CallingConvention, Function, GlobalValue, Linkage, Metadata, Module, Op, Type,
};
use spirv_llc_mc_desc::{ExecutionMode, ExecutionModel};

use crate::Error;
use crate::context::Context;
use crate::error::Fault;
use crate::module_info::{EntryPoint, Literals, ModuleInfo};
use crate::pipeline::Lowered;

/// The attachments that are an execution mode's operands, with how many it takes.
const SIZE_MODES: [(AttachmentKind, ExecutionMode, usize); 3] = [
    (AttachmentKind::ReqdWorkGroupSize, ExecutionMode::LocalSize, 3),
    (AttachmentKind::WorkGroupSizeHint, ExecutionMode::LocalSizeHint, 3),
    (AttachmentKind::ReqdSubGroupSize, ExecutionMode::SubgroupSize, 1),
];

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
    info: &mut ModuleInfo,
) -> Result<(), Vec<Error>> {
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
            let wrapper = wrap(module, *kernel);
            function = wrapper.function;
            wrappers.push(wrapper);
            if let Some(decorations) = info.decorations.remove(&GlobalValue::Function(*kernel)) {
                info.decorations.insert(GlobalValue::Function(function), decorations);
            }
        }
        let modes = execution_modes(&module.metadata, body);
        info.entry_points.push(EntryPoint { function, name, model: ExecutionModel::Kernel, modes });
    }
    functions.append(&mut wrappers);
    Ok(())
}

/// Turns `kernel` into a plain function, and gives a new kernel that calls it.
fn wrap(module: &mut Module, kernel: Function) -> Lowered {
    let wrapper = module.functions.push(module.functions[kernel].clone());
    module.functions[kernel].calling_convention = CallingConvention::Function;
    module.functions[kernel].linkage = Linkage::Internal;

    let mut body = Body::new(&module.signature(kernel).params);
    let (entry, params) = (body.append_block(), body.params.clone());
    let mut b = Builder::new(&mut body, &module.types, entry);
    b.call(kernel, Type::VOID, &params);
    b.ret(None);
    Lowered::new(&module.types, wrapper, body)
}

fn execution_modes(metadata: &Metadata, body: &Body) -> Vec<(ExecutionMode, Literals)> {
    let sizes = SIZE_MODES.iter().filter_map(|&(kind, mode, count)| {
        let node = body.function_attachments.get(kind)?;
        Some((mode, (0..count).map(|index| metadata.int_at(node, index).unwrap_or(1) as u32).collect()))
    });
    sizes.collect()
}
