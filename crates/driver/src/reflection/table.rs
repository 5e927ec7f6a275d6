//! Vulkan's tables of SPIR-V's capabilities and extensions, as its registry `vk.xml` has them, for
//! all that the compiler's stages can declare.

use spirv_llc_mc_desc::Capability;

/// A version of Vulkan.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Vulkan {
    V1_1,
    V1_2,
    V1_3,
}

impl Vulkan {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::V1_1 => "1.1",
            Self::V1_2 => "1.2",
            Self::V1_3 => "1.3",
        }
    }
}

/// What allows a capability.
pub(super) enum Gate {
    /// Every device has it.
    Open,
    /// The instructions or the execution modes that use it decide.
    ByUse,
    Feature(&'static str),
    /// From that version on, the format of the image decides.
    FeatureBefore(&'static str, Vulkan),
    Extension(&'static str),
    /// A bit of the property `subgroupSupportedOperations`.
    SubgroupOperation(&'static str),
}

pub(super) fn gate(capability: Capability) -> Option<Gate> {
    use Capability as C;
    use Gate::{ByUse, Extension, Feature, FeatureBefore, Open, SubgroupOperation};
    Some(match capability {
        C::Matrix
        | C::Shader
        | C::Sampled1D
        | C::Image1D
        | C::SampledBuffer
        | C::ImageBuffer
        | C::ImageQuery
        | C::DerivativeControl
        | C::StorageImageExtendedFormats
        | C::DeviceGroup => Open,
        C::Int64Atomics
        | C::AtomicFloat16AddEXT
        | C::AtomicFloat32AddEXT
        | C::AtomicFloat64AddEXT
        | C::AtomicFloat16MinMaxEXT
        | C::AtomicFloat32MinMaxEXT
        | C::AtomicFloat64MinMaxEXT
        | C::ShaderClockKHR
        | C::DenormPreserve
        | C::DenormFlushToZero
        | C::SignedZeroInfNanPreserve
        | C::RoundingModeRTE
        | C::RoundingModeRTZ
        | C::FMAKHR => ByUse,
        C::Geometry => Feature("geometryShader"),
        C::Tessellation => Feature("tessellationShader"),
        C::GeometryPointSize | C::TessellationPointSize => {
            Feature("shaderTessellationAndGeometryPointSize")
        }
        C::GeometryStreams => Feature("geometryStreams"),
        C::TransformFeedback => Feature("transformFeedback"),
        C::MeshShadingEXT => Extension("VK_EXT_mesh_shader"),
        C::Float64 => Feature("shaderFloat64"),
        C::Int64 => Feature("shaderInt64"),
        C::Int64ImageEXT => Feature("shaderImageInt64Atomics"),
        C::Int16 => Feature("shaderInt16"),
        C::ImageGatherExtended => Feature("shaderImageGatherExtended"),
        C::StorageImageMultisample | C::ImageMSArray => Feature("shaderStorageImageMultisample"),
        C::UniformBufferArrayDynamicIndexing => Feature("shaderUniformBufferArrayDynamicIndexing"),
        C::SampledImageArrayDynamicIndexing => Feature("shaderSampledImageArrayDynamicIndexing"),
        C::StorageBufferArrayDynamicIndexing => Feature("shaderStorageBufferArrayDynamicIndexing"),
        C::StorageImageArrayDynamicIndexing => Feature("shaderStorageImageArrayDynamicIndexing"),
        C::ClipDistance => Feature("shaderClipDistance"),
        C::CullDistance => Feature("shaderCullDistance"),
        C::ImageCubeArray | C::SampledCubeArray => Feature("imageCubeArray"),
        C::SampleRateShading | C::InterpolationFunction => Feature("sampleRateShading"),
        C::SparseResidency => Feature("shaderResourceResidency"),
        C::MinLod => Feature("shaderResourceMinLod"),
        C::MultiViewport => Feature("multiViewport"),
        C::DrawParameters => Feature("shaderDrawParameters"),
        C::MultiView => Feature("multiview"),
        C::ShaderViewportIndex => Feature("shaderOutputViewportIndex"),
        C::ShaderLayer => Feature("shaderOutputLayer"),
        C::StorageBuffer16BitAccess => Feature("storageBuffer16BitAccess"),
        C::UniformAndStorageBuffer16BitAccess => Feature("uniformAndStorageBuffer16BitAccess"),
        C::StoragePushConstant16 => Feature("storagePushConstant16"),
        C::StorageInputOutput16 => Feature("storageInputOutput16"),
        C::RuntimeDescriptorArray => Feature("runtimeDescriptorArray"),
        C::UniformTexelBufferArrayDynamicIndexing => {
            Feature("shaderUniformTexelBufferArrayDynamicIndexing")
        }
        C::StorageTexelBufferArrayDynamicIndexing => {
            Feature("shaderStorageTexelBufferArrayDynamicIndexing")
        }
        C::UniformBufferArrayNonUniformIndexing => {
            Feature("shaderUniformBufferArrayNonUniformIndexing")
        }
        C::SampledImageArrayNonUniformIndexing => {
            Feature("shaderSampledImageArrayNonUniformIndexing")
        }
        C::StorageBufferArrayNonUniformIndexing => {
            Feature("shaderStorageBufferArrayNonUniformIndexing")
        }
        C::StorageImageArrayNonUniformIndexing => {
            Feature("shaderStorageImageArrayNonUniformIndexing")
        }
        C::UniformTexelBufferArrayNonUniformIndexing => {
            Feature("shaderUniformTexelBufferArrayNonUniformIndexing")
        }
        C::StorageTexelBufferArrayNonUniformIndexing => {
            Feature("shaderStorageTexelBufferArrayNonUniformIndexing")
        }
        C::Float16 => Feature("shaderFloat16"),
        C::Int8 => Feature("shaderInt8"),
        C::StorageBuffer8BitAccess => Feature("storageBuffer8BitAccess"),
        C::UniformAndStorageBuffer8BitAccess => Feature("uniformAndStorageBuffer8BitAccess"),
        C::StoragePushConstant8 => Feature("storagePushConstant8"),
        C::VulkanMemoryModel => Feature("vulkanMemoryModel"),
        C::VulkanMemoryModelDeviceScope => Feature("vulkanMemoryModelDeviceScope"),
        C::PhysicalStorageBufferAddresses => Feature("bufferDeviceAddress"),
        C::DemoteToHelperInvocation => Feature("shaderDemoteToHelperInvocation"),
        C::DotProductInputAll
        | C::DotProductInput4x8Bit
        | C::DotProductInput4x8BitPacked
        | C::DotProduct => Feature("shaderIntegerDotProduct"),
        C::CooperativeMatrixKHR => Feature("cooperativeMatrix"),
        C::GroupNonUniformRotateKHR => Feature("shaderSubgroupRotate"),
        C::ExpectAssumeKHR => Feature("shaderExpectAssume"),
        C::FloatControls2 => Feature("shaderFloatControls2"),
        C::BFloat16TypeKHR => Feature("shaderBFloat16Type"),
        C::BFloat16DotProductKHR => Feature("shaderBFloat16DotProduct"),
        C::BFloat16CooperativeMatrixKHR => Feature("shaderBFloat16CooperativeMatrix"),
        C::StorageImageReadWithoutFormat => {
            FeatureBefore("shaderStorageImageReadWithoutFormat", Vulkan::V1_3)
        }
        C::StorageImageWriteWithoutFormat => {
            FeatureBefore("shaderStorageImageWriteWithoutFormat", Vulkan::V1_3)
        }
        C::StencilExportEXT => Extension("VK_EXT_shader_stencil_export"),
        C::ShaderViewportIndexLayerEXT => Extension("VK_EXT_shader_viewport_index_layer"),
        C::ShaderNonUniform => Extension("VK_EXT_descriptor_indexing"),
        C::GroupNonUniform => SubgroupOperation("VK_SUBGROUP_FEATURE_BASIC_BIT"),
        C::GroupNonUniformVote => SubgroupOperation("VK_SUBGROUP_FEATURE_VOTE_BIT"),
        C::GroupNonUniformArithmetic => SubgroupOperation("VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"),
        C::GroupNonUniformBallot => SubgroupOperation("VK_SUBGROUP_FEATURE_BALLOT_BIT"),
        C::GroupNonUniformShuffle => SubgroupOperation("VK_SUBGROUP_FEATURE_SHUFFLE_BIT"),
        C::GroupNonUniformShuffleRelative => {
            SubgroupOperation("VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT")
        }
        C::GroupNonUniformClustered => SubgroupOperation("VK_SUBGROUP_FEATURE_CLUSTERED_BIT"),
        C::GroupNonUniformQuad => SubgroupOperation("VK_SUBGROUP_FEATURE_QUAD_BIT"),
        _ => return None,
    })
}

/// Each of SPIR-V's extensions, and the one of Vulkan's that allows it.
pub(super) const SPIRV_EXTENSIONS: &[(&str, &str)] = &[
    ("SPV_EXT_demote_to_helper_invocation", "VK_EXT_shader_demote_to_helper_invocation"),
    ("SPV_EXT_descriptor_indexing", "VK_EXT_descriptor_indexing"),
    ("SPV_EXT_mesh_shader", "VK_EXT_mesh_shader"),
    ("SPV_EXT_shader_atomic_float16_add", "VK_EXT_shader_atomic_float2"),
    ("SPV_EXT_shader_atomic_float_add", "VK_EXT_shader_atomic_float"),
    ("SPV_EXT_shader_atomic_float_min_max", "VK_EXT_shader_atomic_float2"),
    ("SPV_EXT_shader_image_int64", "VK_EXT_shader_image_atomic_int64"),
    ("SPV_EXT_shader_stencil_export", "VK_EXT_shader_stencil_export"),
    ("SPV_EXT_shader_viewport_index_layer", "VK_EXT_shader_viewport_index_layer"),
    ("SPV_GOOGLE_decorate_string", "VK_GOOGLE_decorate_string"),
    ("SPV_GOOGLE_hlsl_functionality1", "VK_GOOGLE_hlsl_functionality1"),
    ("SPV_GOOGLE_user_type", "VK_GOOGLE_user_type"),
    ("SPV_KHR_16bit_storage", "VK_KHR_16bit_storage"),
    ("SPV_KHR_8bit_storage", "VK_KHR_8bit_storage"),
    ("SPV_KHR_bfloat16", "VK_KHR_shader_bfloat16"),
    ("SPV_KHR_cooperative_matrix", "VK_KHR_cooperative_matrix"),
    ("SPV_KHR_device_group", "VK_KHR_device_group"),
    ("SPV_KHR_expect_assume", "VK_KHR_shader_expect_assume"),
    ("SPV_KHR_float_controls", "VK_KHR_shader_float_controls"),
    ("SPV_KHR_float_controls2", "VK_KHR_shader_float_controls2"),
    ("SPV_KHR_fma", "VK_KHR_shader_fma"),
    ("SPV_KHR_integer_dot_product", "VK_KHR_shader_integer_dot_product"),
    ("SPV_KHR_maximal_reconvergence", "VK_KHR_shader_maximal_reconvergence"),
    ("SPV_KHR_multiview", "VK_KHR_multiview"),
    ("SPV_KHR_non_semantic_info", "VK_KHR_shader_non_semantic_info"),
    ("SPV_KHR_physical_storage_buffer", "VK_KHR_buffer_device_address"),
    ("SPV_KHR_relaxed_extended_instruction", "VK_KHR_shader_relaxed_extended_instruction"),
    ("SPV_KHR_shader_clock", "VK_KHR_shader_clock"),
    ("SPV_KHR_shader_draw_parameters", "VK_KHR_shader_draw_parameters"),
    ("SPV_KHR_storage_buffer_storage_class", "VK_KHR_storage_buffer_storage_class"),
    ("SPV_KHR_subgroup_rotate", "VK_KHR_shader_subgroup_rotate"),
    ("SPV_KHR_terminate_invocation", "VK_KHR_shader_terminate_invocation"),
    ("SPV_KHR_vulkan_memory_model", "VK_KHR_vulkan_memory_model"),
];

/// The extension that brought a feature, unless Vulkan 1.1 has it or no extension does.
pub(super) fn extension_of_feature(feature: &str) -> Option<&'static str> {
    Some(match feature {
        "shaderUniformTexelBufferArrayDynamicIndexing"
        | "shaderStorageTexelBufferArrayDynamicIndexing"
        | "shaderUniformBufferArrayNonUniformIndexing"
        | "shaderSampledImageArrayNonUniformIndexing"
        | "shaderStorageBufferArrayNonUniformIndexing"
        | "shaderStorageImageArrayNonUniformIndexing"
        | "shaderUniformTexelBufferArrayNonUniformIndexing"
        | "shaderStorageTexelBufferArrayNonUniformIndexing"
        | "runtimeDescriptorArray" => "VK_EXT_descriptor_indexing",
        "taskShader" | "meshShader" => "VK_EXT_mesh_shader",
        "geometryStreams" | "transformFeedback" => "VK_EXT_transform_feedback",
        "scalarBlockLayout" => "VK_EXT_scalar_block_layout",
        "shaderBufferFloat32Atomics"
        | "shaderBufferFloat32AtomicAdd"
        | "shaderBufferFloat64Atomics"
        | "shaderBufferFloat64AtomicAdd"
        | "shaderSharedFloat32Atomics"
        | "shaderSharedFloat32AtomicAdd"
        | "shaderSharedFloat64Atomics"
        | "shaderSharedFloat64AtomicAdd"
        | "shaderImageFloat32Atomics"
        | "shaderImageFloat32AtomicAdd" => "VK_EXT_shader_atomic_float",
        "shaderBufferFloat16Atomics"
        | "shaderBufferFloat16AtomicAdd"
        | "shaderBufferFloat16AtomicMinMax"
        | "shaderBufferFloat32AtomicMinMax"
        | "shaderBufferFloat64AtomicMinMax"
        | "shaderSharedFloat16Atomics"
        | "shaderSharedFloat16AtomicAdd"
        | "shaderSharedFloat16AtomicMinMax"
        | "shaderSharedFloat32AtomicMinMax"
        | "shaderSharedFloat64AtomicMinMax"
        | "shaderImageFloat32AtomicMinMax" => "VK_EXT_shader_atomic_float2",
        "shaderDemoteToHelperInvocation" => "VK_EXT_shader_demote_to_helper_invocation",
        "shaderImageInt64Atomics" => "VK_EXT_shader_image_atomic_int64",
        "subgroupSizeControl" => "VK_EXT_subgroup_size_control",
        "storageBuffer8BitAccess"
        | "uniformAndStorageBuffer8BitAccess"
        | "storagePushConstant8" => "VK_KHR_8bit_storage",
        "bufferDeviceAddress" => "VK_KHR_buffer_device_address",
        "cooperativeMatrix" => "VK_KHR_cooperative_matrix",
        "maintenance4" => "VK_KHR_maintenance4",
        "shaderBufferInt64Atomics" | "shaderSharedInt64Atomics" => "VK_KHR_shader_atomic_int64",
        "shaderBFloat16Type" | "shaderBFloat16DotProduct" | "shaderBFloat16CooperativeMatrix" => {
            "VK_KHR_shader_bfloat16"
        }
        "shaderSubgroupClock" | "shaderDeviceClock" => "VK_KHR_shader_clock",
        "shaderExpectAssume" => "VK_KHR_shader_expect_assume",
        "shaderFloat16" | "shaderInt8" => "VK_KHR_shader_float16_int8",
        "shaderFloatControls2" => "VK_KHR_shader_float_controls2",
        "shaderFmaFloat16" | "shaderFmaFloat32" | "shaderFmaFloat64" => "VK_KHR_shader_fma",
        "shaderIntegerDotProduct" => "VK_KHR_shader_integer_dot_product",
        "shaderMaximalReconvergence" => "VK_KHR_shader_maximal_reconvergence",
        "shaderSubgroupExtendedTypes" => "VK_KHR_shader_subgroup_extended_types",
        "shaderSubgroupRotate" | "shaderSubgroupRotateClustered" => "VK_KHR_shader_subgroup_rotate",
        "uniformBufferStandardLayout" => "VK_KHR_uniform_buffer_standard_layout",
        "vulkanMemoryModel" | "vulkanMemoryModelDeviceScope" => "VK_KHR_vulkan_memory_model",
        "shaderZeroInitializeWorkgroupMemory" => "VK_KHR_zero_initialize_workgroup_memory",
        _ => return None,
    })
}

/// The version whose core has an extension, up to 1.3.
pub(super) fn promotion(extension: &str) -> Option<Vulkan> {
    Some(match extension {
        "VK_KHR_16bit_storage"
        | "VK_KHR_device_group"
        | "VK_KHR_multiview"
        | "VK_KHR_shader_draw_parameters"
        | "VK_KHR_storage_buffer_storage_class" => Vulkan::V1_1,
        "VK_EXT_descriptor_indexing"
        | "VK_EXT_scalar_block_layout"
        | "VK_EXT_shader_viewport_index_layer"
        | "VK_KHR_8bit_storage"
        | "VK_KHR_buffer_device_address"
        | "VK_KHR_shader_atomic_int64"
        | "VK_KHR_shader_float16_int8"
        | "VK_KHR_shader_float_controls"
        | "VK_KHR_shader_subgroup_extended_types"
        | "VK_KHR_uniform_buffer_standard_layout"
        | "VK_KHR_vulkan_memory_model" => Vulkan::V1_2,
        "VK_EXT_shader_demote_to_helper_invocation"
        | "VK_EXT_subgroup_size_control"
        | "VK_KHR_maintenance4"
        | "VK_KHR_shader_integer_dot_product"
        | "VK_KHR_shader_non_semantic_info"
        | "VK_KHR_shader_terminate_invocation"
        | "VK_KHR_zero_initialize_workgroup_memory" => Vulkan::V1_3,
        _ => return None,
    })
}

/// An extension that must be enabled with another, beyond those in Vulkan 1.1.
pub(super) fn dependency(extension: &str) -> Option<&'static str> {
    Some(match extension {
        "VK_EXT_shader_atomic_float2" => "VK_EXT_shader_atomic_float",
        "VK_KHR_shader_float_controls2" => "VK_KHR_shader_float_controls",
        _ => return None,
    })
}
