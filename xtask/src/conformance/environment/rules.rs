//! The table of rules.

use super::listing::{Instruction, Listing};
use super::{floats, kernels, shaders};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Environment {
    OpenCl,
    Vulkan,
}

pub(super) struct Rule {
    /// Also that of its file in `examples/`.
    pub(super) name: &'static str,
    pub(super) environment: Environment,
    pub(super) says: &'static str,
    pub(super) source: &'static str,
    pub(super) is_broken_by: fn(&Listing<'_>, &Instruction<'_>) -> bool,
}

pub(super) const RULES: &[Rule] = &[
    Rule {
        name: "kernel-parameter",
        environment: Environment::OpenCl,
        says: "a kernel takes no array, no boolean, and no pointer but to global, local or constant memory",
        source: "OpenCL SPIR-V Environment, Kernel Arguments",
        is_broken_by: kernels::takes_what_no_host_passes,
    },
    Rule {
        name: "chosen-image",
        environment: Environment::OpenCl,
        says: "an image or a sampler is no operand of OpPhi or OpSelect",
        source: "SPIR-V, Universal Validation Rules",
        is_broken_by: kernels::chooses_image_or_sampler,
    },
    Rule {
        name: "kernel-float-remainder",
        environment: Environment::OpenCl,
        says: "OpFRem and OpFMod need not be exact, as LLVM's frem and OpenCL's fmod are",
        source: "OpenCL SPIR-V Environment, Relative Error as ULPs",
        is_broken_by: kernels::is_float_remainder,
    },
    Rule {
        name: "private-atomic",
        environment: Environment::OpenCl,
        says: "an atomic on the Function storage class is undefined, also through a generic pointer",
        source: "OpenCL SPIR-V Environment, Validation Rules",
        is_broken_by: kernels::is_atomic_on_private_memory,
    },
    Rule {
        name: "invocation-atomic",
        environment: Environment::OpenCl,
        says: "no atomic has the scope Invocation",
        source: "OpenCL SPIR-V Environment, Validation Rules",
        is_broken_by: kernels::is_atomic_for_one_invocation,
    },
    Rule {
        name: "barrier-group",
        environment: Environment::OpenCl,
        says: "a barrier waits for a work-group or a sub-group",
        source: "OpenCL SPIR-V Environment, Validation Rules",
        is_broken_by: kernels::waits_for_another_group,
    },
    Rule {
        name: "opencl-1.2-atomic",
        environment: Environment::OpenCl,
        says: "in OpenCL 1.2 an atomic has the scope Device",
        source: "OpenCL SPIR-V Environment, Validation Rules",
        is_broken_by: kernels::has_later_atomic_scope,
    },
    Rule {
        name: "opencl-1.2-barrier",
        environment: Environment::OpenCl,
        says: "in OpenCL 1.2 a barrier or a fence is sequentially consistent, and reaches the whole work-group",
        source: "OpenCL SPIR-V Environment, Validation Rules",
        is_broken_by: kernels::is_weaker_than_old_barrier,
    },
    Rule {
        name: "signed-remainder",
        environment: Environment::Vulkan,
        says: "OpSRem and OpSMod are undefined for a negative operand",
        source: "Vulkan, Precision and Operation of SPIR-V Instructions",
        is_broken_by: shaders::may_divide_negative_number,
    },
    Rule {
        name: "shader-float-remainder",
        environment: Environment::Vulkan,
        says: "OpFRem and OpFMod are approximations, which only a frem with the flags afn, nnan, ninf and nsz allows",
        source: "Vulkan, Precision and Operation of SPIR-V Instructions",
        is_broken_by: floats::approximates_exact_remainder,
    },
    Rule {
        name: "rearranged-arithmetic",
        environment: Environment::Vulkan,
        says: "arithmetic without NoContraction may be reassociated, which only the flag reassoc allows",
        source: "Vulkan, Precision and Operation of SPIR-V Instructions",
        is_broken_by: floats::may_be_rearranged,
    },
    Rule {
        name: "special-values",
        environment: Environment::Vulkan,
        says: "NaNs, infinities and the sign of zero may be lost without the mode SignedZeroInfNanPreserve",
        source: "Vulkan, Precision and Operation of SPIR-V Instructions",
        is_broken_by: floats::may_lose_special_values,
    },
    Rule {
        name: "rounding",
        environment: Environment::Vulkan,
        says: "arithmetic may round in either direction without a rounding mode",
        source: "Vulkan, Precision and Operation of SPIR-V Instructions",
        is_broken_by: floats::may_round_either_way,
    },
    Rule {
        name: "aliased-binding",
        environment: Environment::Vulkan,
        says: "variables on one binding are Aliased if one of them can be written",
        source: "SPIR-V, Aliasing",
        is_broken_by: shaders::hides_alias,
    },
    Rule {
        name: "coherence",
        environment: Environment::Vulkan,
        says: "a release or an acquire orders the plain accesses to a buffer or an image only if that is Coherent",
        source: "Vulkan, Memory Model, Non-Private Memory Operations; SPIR-V, the decoration Coherent",
        is_broken_by: shaders::orders_incoherent_memory,
    },
    Rule {
        name: "subgroup-scope",
        environment: Environment::Vulkan,
        says: "the memory scope Subgroup needs a capability for sub-groups",
        source: "Vulkan, VUID-StandaloneSpirv-SubgroupVoteKHR-07951",
        is_broken_by: shaders::has_undeclared_subgroup_scope,
    },
    Rule {
        name: "replacing-mode",
        environment: Environment::Vulkan,
        says: "a shader that writes the depth or the stencil reference has the execution mode that replaces it",
        source: "Vulkan, Built-In Variables, FragDepth and FragStencilRefEXT",
        is_broken_by: shaders::lacks_replacing_mode,
    },
    Rule {
        name: "helper-invocation",
        environment: Environment::Vulkan,
        says: "HelperInvocation is Volatile in a module that demotes invocations",
        source: "Vulkan, Built-In Variables, HelperInvocation",
        is_broken_by: shaders::reads_stale_helper_state,
    },
];
