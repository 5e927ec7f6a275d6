//! Intel's explicit SIMD, which runs only with decorations and vector types that we do not write.

use spirv_llc_ir::{AttachmentKind, Body, FunctionData};
use spirv_llc_mc_desc::Extension;
use spirv_llc_target_info::Subtarget;

use crate::support::error::{Fault, Result};

/// Refuses an ESIMD function. As for `llvm-spirv`, its marks mean nothing unless the caller allows
/// their extension.
pub(crate) fn refuse_explicit_simd(
    function: &FunctionData,
    body: &Body,
    target: &Subtarget,
) -> Result<()> {
    let is_marked = || {
        function.attributes.string("VCFunction").is_some()
            || body.function_attachments.get(AttachmentKind::ExplicitSimd).is_some()
    };
    if target.allows(Extension::SPV_INTEL_vector_compute) && is_marked() {
        let fault =
            Fault::unsupported("ESIMD (explicit SIMD, SPV_INTEL_vector_compute) is not supported");
        return Err(fault.help("compile this file with the llvm-spirv that comes with DPC++"));
    }
    Ok(())
}
