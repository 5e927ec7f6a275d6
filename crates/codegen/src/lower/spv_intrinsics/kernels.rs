//! The same intrinsics in a kernel, where clang's `__builtin_spirv_*` functions put them.

use spirv_llc_ir::{Body, Edit, Type, Value};
use spirv_llc_mc_desc::{ExtInst, StorageClass, glsl_std as glsl, opencl_std as opencl};

use super::{Call, Intrinsics, Lowering, build};
use crate::lower::builtins::cast_generic_pointer;
use crate::lower::context::Context;
use crate::lower::entry_points::Callers;
use crate::support::error::{Fault, Result};
use crate::target::spirv_op::SpirvBuilder;

/// The instructions that both sets have.
const EQUIVALENTS: [(ExtInst, ExtInst); 11] = [
    (glsl::Cross, opencl::cross),
    (glsl::Degrees, opencl::degrees),
    (glsl::Distance, opencl::distance),
    (glsl::FMix, opencl::mix),
    (glsl::InverseSqrt, opencl::rsqrt),
    (glsl::Length, opencl::length),
    (glsl::NClamp, opencl::fclamp),
    (glsl::Normalize, opencl::normalize),
    (glsl::Radians, opencl::radians),
    (glsl::SmoothStep, opencl::smoothstep),
    (glsl::Step, opencl::step),
];

fn only_in_shaders() -> Fault {
    Fault::unsupported("only a Vulkan shader has this intrinsic")
}

impl Call<'_, '_> {
    /// The environment's instruction for the operation that `GLSL.std.450` calls `inst`.
    pub(super) fn native(&self, inst: ExtInst) -> Result<ExtInst> {
        if !self.cx.target.has_opencl_source() {
            return Ok(inst);
        }
        let found = EQUIVALENTS.into_iter().find(|&(in_glsl, _)| in_glsl == inst);
        found.map(|(_, in_opencl)| in_opencl).ok_or_else(only_in_shaders)
    }
}

impl Intrinsics {
    /// Replaces each call of an intrinsic.
    pub(crate) fn lower_in_kernel(&self, cx: Context<'_>, body: &mut Body) -> Result<()> {
        if self.lowerings.is_empty() {
            return Ok(());
        }
        let callers = if cx.target.is_vulkan() { Callers::compute() } else { Callers::default() };
        cx.rewrite(
            body,
            |dfg, inst| self.of_call(dfg, inst).is_some(),
            |b, inst| {
                let ty = b.ty(inst);
                let args = b.operands(inst);
                let lowering = self
                    .of_call(&b.body.dfg, inst)
                    .filter(|found| !matches!(found, Lowering::Resource(_)));
                let call = &mut Call { cx, b, callers: &callers, ty, args: &args };
                let result = build(call, lowering.ok_or_else(only_in_shaders)?)?;
                Ok(if ty == Type::VOID { Edit::Remove } else { Edit::Replace(result) })
            },
        )
    }
}

/// A generic pointer in a named address space, or null if it points into another.
pub(super) fn explicit_cast(call: &mut Call<'_, '_>) -> Result<Value> {
    let b = &mut *call.b;
    let target = call.cx.target;
    let class =
        b.ty(call.args[0]).address_space().and_then(|space| target.storage_class(space.number()));
    let bytes = (target.has_opencl_source() && class == Some(StorageClass::Generic))
        .then(|| b.view(call.args[0], Type::I8));
    bytes.and_then(|bytes| cast_generic_pointer(b, target, bytes, call.ty)).ok_or_else(|| {
        Fault::unsupported(
            "only a kernel's generic pointer can be cast to private, local or global memory",
        )
    })
}
