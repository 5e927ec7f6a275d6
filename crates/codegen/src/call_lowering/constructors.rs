//! `llvm.global_ctors` and `llvm.global_dtors`.
//!
//! With function pointers, a runtime reads the arrays themselves. Core SPIR-V has a kernel for each in their place.

use spirv_llc_ir::{Body, Builder, CallingConvention, Function, FunctionData, GlobalValue, Module, Op, Type, Value};
use spirv_llc_mc_desc::{ExecutionMode, Extension};
use spirv_llc_target_info::Subtarget;

use crate::pipeline::Lowered;

/// Each array, with the name and the mode of the kernel that stands for it.
const LISTS: [(&str, &str, ExecutionMode); 2] = [
    ("llvm.global_ctors", "spirv_llc.global_ctors", ExecutionMode::Initializer),
    ("llvm.global_dtors", "spirv_llc.global_dtors", ExecutionMode::Finalizer),
];

/// Whether a variable is one of the arrays, and belongs in the output.
pub(crate) fn is_kept_constructor_list(name: &str, target: &Subtarget) -> bool {
    target.allows(Extension::SPV_INTEL_function_pointers) && LISTS.iter().any(|list| list.0 == name)
}

/// The mode of a kernel that [`add_constructor_kernels`] made.
pub(super) fn constructor_mode(kernel: &str) -> Option<ExecutionMode> {
    LISTS.iter().find(|list| list.1 == kernel).map(|list| list.2)
}

pub(super) fn add_constructor_kernels(module: &mut Module, functions: &mut Vec<Lowered>, target: &Subtarget) {
    for (array, name, mode) in LISTS.into_iter().filter(|list| !is_kept_constructor_list(list.0, target)) {
        let list =
            module.variables.values().find(|variable| &*variable.name == array).and_then(|list| list.initializer);
        let entries = list.iter().flat_map(|&list| module.constants.operands(list));
        let mut callees: Vec<(u64, Function)> = entries.filter_map(|&entry| listed_function(module, entry)).collect();
        if callees.is_empty() {
            continue;
        }
        callees.sort_by_key(|callee| callee.0);
        if mode == ExecutionMode::Finalizer {
            callees.reverse();
        }

        let mut body = Body::new(&[]);
        let entry = body.append_block();
        let mut b = Builder::new(&mut body, &module.types, entry);
        callees.iter().for_each(|callee| _ = b.call(callee.1, Type::VOID, &[]));
        b.ret(None);
        let data = FunctionData::new(name.into(), module.types.function(Type::VOID, &[]));
        let kernel = module.functions.push(FunctionData {
            calling_convention: CallingConvention::Kernel,
            is_defined: true,
            ..data
        });
        functions.push(Lowered::new(&module.types, kernel, body));
    }
}

/// An entry's priority and function. C++ for OpenCL lists a kernel, which the host launches by name.
fn listed_function(module: &Module, entry: Value) -> Option<(u64, Function)> {
    let dfg = &module.constants;
    let &[priority, address, ..] = dfg.operands(entry) else { return None };
    let address = if let Op::Cast(_) = dfg[address].op { dfg.operands(address)[0] } else { address };
    let Op::Global(GlobalValue::Function(function)) = dfg[address].op else { return None };
    let data = &module.functions[function];
    let is_callable = !data.is_kernel() && data.signature == module.types.function(Type::VOID, &[]);
    is_callable.then_some((dfg.as_unsigned(priority)?, function))
}
