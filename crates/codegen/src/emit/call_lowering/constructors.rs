//! Leaves to the runtime the destructors, and the constructors of a module that has no kernel to
//! run them.
//!
//! ```text
//! @llvm.global_dtors lists @tidy    define spir_kernel void @spirv_llc.global_dtors.tidy() {
//!                                     call void @tidy()
//!                                     ret void
//!                                   }
//!                                   OpExecutionMode %spirv_llc.global_dtors.tidy Finalizer
//! ```
//!
//! With function pointers, a runtime reads the arrays themselves. Core SPIR-V has a kernel for each
//! in their place.

use spirv_llc_ir::{Body, Builder, CallingConvention, FunctionData, Module, Type};
use spirv_llc_mc_desc::{ExecutionMode, Extension};
use spirv_llc_target_info::Subtarget;
use spirv_llc_transforms::structors::Structors;

use crate::emit::lowered::Lowered;
use crate::target::spaces;

/// Each array, with the start of the name and the mode of the kernel that stands for it.
const KERNELS: [(Structors, &str, ExecutionMode); 2] = [
    (Structors::Constructors, "spirv_llc.global_ctors", ExecutionMode::Initializer),
    (Structors::Destructors, "spirv_llc.global_dtors", ExecutionMode::Finalizer),
];

fn keeps_arrays(target: &Subtarget) -> bool {
    target.allows(Extension::SPV_INTEL_function_pointers)
}

/// Whether a variable is one of the arrays, and belongs in the output.
pub(crate) fn is_kept_constructor_list(name: &str, target: &Subtarget) -> bool {
    keeps_arrays(target) && Structors::BOTH.iter().any(|list| list.array_name() == name)
}

/// The mode of a kernel that [`announce_structors`] made.
pub(super) fn constructor_mode(kernel: &str) -> Option<ExecutionMode> {
    KERNELS.iter().find(|(_, stem, _)| kernel.starts_with(stem)).map(|&(_, _, mode)| mode)
}

pub(super) fn announce_structors(
    module: &mut Module,
    functions: &mut Vec<Lowered>,
    target: &Subtarget,
) {
    for (list, stem, _) in KERNELS {
        if keeps_arrays(target) {
            // Front ends leave the array in the default address space, where SPIR-V has no
            // variables.
            if let Some(array) = list.array(module) {
                module.variables[array].address_space = spaces::CROSS_WORKGROUP;
            }
            continue;
        }
        let callees = list.functions(module);
        let Some(&first) = callees.first() else { continue };
        let mut body = Body::new(&[]);
        let entry = body.append_block();
        let mut b = Builder::new(&mut body, &module.types, entry);
        for callee in callees {
            b.call(callee, Type::VOID, &[]);
        }
        b.ret(None);

        // A front end names the function after its file, so modules that are linked get kernels of
        // different names.
        let name = format!("{stem}.{}", module.functions[first].name);
        let declaration = FunctionData::new(name.into(), module.types.function(Type::VOID, &[]));
        let data = FunctionData {
            calling_convention: CallingConvention::Kernel,
            is_defined: true,
            ..declaration
        };
        let kernel = module.functions.push(data);
        functions.push(Lowered::new(&module.types, kernel, body));
    }
}
