//! The builtins that a kernel cannot use on Vulkan, refused under the names that the source gave.

use spirv_llc_mc_desc::{Class, Opcode};

use super::call::Call;
use super::{enqueue, pipes};
use crate::support::error::{Fault, Result};
use crate::target::spirv_type::TargetKind;

/// Whether an instruction comes from an extension that only OpenCL's devices have.
pub(super) fn is_vendors(opcode: Opcode) -> bool {
    ["INTEL", "ALTERA"].iter().any(|vendor| opcode.name().ends_with(vendor))
}

impl Call<'_, '_> {
    /// Refuses a whole feature, before anything is said of the call's arguments.
    pub(super) fn check_feature_on_vulkan(&self) -> Result<()> {
        if !self.cx.target.has_kernels_on_vulkan() {
            return Ok(());
        }
        let name = self.name();
        let stem = name.strip_prefix("__spirv_").and_then(|name| name.split('_').next());
        let class = stem.and_then(Opcode::from_name).map(Opcode::class);
        let is_matrix = |ty| TargetKind::of(self.cx.types, ty) == Some(TargetKind::Matrix);
        if is_matrix(self.result) || self.args.iter().any(|&arg| is_matrix(self.ty(arg))) {
            Err(self.lacking("cooperative matrices in a kernel"))
        } else if class == Some(Class::Pipe) || pipes::find(name).is_some() {
            Err(self.lacking("pipes"))
        } else if class == Some(Class::DeviceSideEnqueue) || enqueue::find(name).is_some() {
            Err(self.lacking("device-side enqueue"))
        } else {
            Ok(())
        }
    }

    /// Refuses an instruction that has no fallback, and that no later stage expands.
    pub(super) fn check_instruction_on_vulkan(&self, opcode: Opcode) -> Result<()> {
        if !self.cx.target.has_kernels_on_vulkan() {
            return Ok(());
        }
        match opcode {
            Opcode::NamedBarrierInitialize | Opcode::MemoryNamedBarrier => {
                Err(self.lacking("named barriers"))
            }
            _ if is_vendors(opcode) => Err(self.lacking(&opcode.to_string())),
            _ => Ok(()),
        }
    }

    fn lacking(&self, feature: &str) -> Fault {
        let name = self.name();
        Fault::unsupported(format!("Vulkan has no {feature}, which the builtin `{name}` needs"))
    }
}
