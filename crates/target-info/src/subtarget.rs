//! What one compilation may use.

use spirv_llc_mc_desc::{
    AddressingModel, Capability, Extension, ExtensionSet, MemoryModel, StorageClass, Version,
};

use crate::{Arch, Os, ShaderStage, Triple, Vendor};

/// What the input's front end assumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conventions {
    /// Kernels with arguments, and OpenCL's builtins. SYCL and HIP follow these too.
    OpenCl,
    /// Entry points without arguments, which name their resources.
    Hlsl,
}

/// The runtime that takes the output, whose specification says which instructions it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Environment {
    /// OpenCL, or a runtime that takes the same modules, such as Level Zero.
    OpenCl,
    /// Vulkan.
    Vulkan,
}

/// What the output's pointers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// Addresses of bytes, which can be cast, stored and computed with.
    Physical,
    /// Paths into typed variables.
    Logical,
}

/// How the module's version is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VersionPolicy {
    /// This version.
    Exact(Version),
    /// The lowest that covers the output, up to this one.
    AtMost(Version),
}

/// A triple, with the choices that flags add to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subtarget {
    /// The triple.
    pub triple: Triple,
    /// What the input assumes.
    pub conventions: Conventions,
    /// What runs the output.
    pub environment: Environment,
    /// What the output's pointers are.
    pub addressing: Addressing,
    /// The version.
    pub version: VersionPolicy,
    /// The extensions that the output may declare.
    pub extensions: ExtensionSet,
    /// Capabilities to pass over where an instruction has a choice.
    pub avoided_capabilities: Vec<Capability>,
    /// Address spaces 0 and 4 trade meanings: 0 is Generic and 4 is Function. A data layout with
    /// `A4` asks for this.
    pub default_address_space_is_generic: bool,
}

impl Subtarget {
    /// `llc`'s defaults for a triple. Bare `spirv` is a shader target only if the module
    /// `has_shader_entry`: a function with the `hlsl.shader` attribute.
    pub fn new(triple: Triple, has_shader_entry: bool) -> Self {
        let environment = match triple.os {
            Os::Vulkan { .. } => Environment::Vulkan,
            Os::Unknown
                if triple.arch == Arch::Spirv && (has_shader_entry || triple.stage.is_some()) =>
            {
                Environment::Vulkan
            }
            Os::Unknown | Os::Compute => Environment::OpenCl,
        };
        let (conventions, addressing) = match environment {
            Environment::OpenCl => (Conventions::OpenCl, Addressing::Physical),
            Environment::Vulkan => (Conventions::Hlsl, Addressing::Logical),
        };
        let default_version = match (triple.os, triple.vendor) {
            (Os::Vulkan { minor: Some(0) }, _) => Version::V1_0,
            (Os::Vulkan { minor: Some(1) }, _) => Version::V1_3,
            (_, Vendor::Amd) => Version::V1_6,
            _ => Version::V1_4,
        };
        Self {
            triple,
            conventions,
            environment,
            addressing,
            version: VersionPolicy::Exact(triple.version.unwrap_or(default_version)),
            extensions: default_extensions(triple.vendor),
            avoided_capabilities: Vec::new(),
            default_address_space_is_generic: false,
        }
    }

    /// The same Vulkan target, for a module of OpenCL's kernels. Unless the triple gives a version,
    /// it has the newest that its Vulkan takes, since kernels use more of SPIR-V than shaders do.
    pub fn for_kernels(self) -> Self {
        let version = match (self.triple.version, self.triple.os) {
            (None, Os::Vulkan { minor: Some(2) }) => VersionPolicy::Exact(Version::V1_5),
            (None, Os::Vulkan { minor: Some(3..) }) => VersionPolicy::Exact(Version::V1_6),
            _ => self.version,
        };
        Self { conventions: Conventions::OpenCl, version, ..self }
    }

    /// Whether OpenCL's kernels are compiled for Vulkan.
    #[inline]
    pub fn has_kernels_on_vulkan(&self) -> bool {
        self.has_opencl_source() && self.is_vulkan()
    }

    /// Whether the input has OpenCL's conventions, not HLSL's.
    #[inline]
    pub fn has_opencl_source(&self) -> bool {
        self.conventions == Conventions::OpenCl
    }

    /// Whether the environment is OpenCL.
    #[inline]
    pub fn is_opencl(&self) -> bool {
        self.environment == Environment::OpenCl
    }

    /// Whether the environment is Vulkan.
    #[inline]
    pub fn is_vulkan(&self) -> bool {
        self.environment == Environment::Vulkan
    }

    /// Whether the output's pointers are addresses of bytes.
    #[inline]
    pub fn has_physical_addressing(&self) -> bool {
        self.addressing == Addressing::Physical
    }

    /// The triple's shader stage.
    pub fn stage(&self) -> Option<ShaderStage> {
        self.triple.stage
    }

    /// The width of a pointer and of `size_t`, in bits.
    #[inline]
    pub fn pointer_width(&self) -> u32 {
        if self.triple.arch == Arch::Spirv32 { 32 } else { 64 }
    }

    /// The newest version whose features may be used.
    #[inline]
    pub fn max_version(&self) -> Version {
        let (VersionPolicy::Exact(version) | VersionPolicy::AtMost(version)) = self.version;
        version
    }

    /// The header's version, for a module whose contents need `required`.
    pub fn final_version(&self, required: Version) -> Version {
        match self.version {
            VersionPolicy::Exact(version) => version,
            VersionPolicy::AtMost(_) => required,
        }
    }

    /// Whether the output may declare `extension`.
    #[inline]
    pub fn allows(&self, extension: Extension) -> bool {
        self.extensions.contains(extension)
    }

    /// Whether to pass over `capability` where there is a choice.
    pub fn avoids(&self, capability: Capability) -> bool {
        self.avoided_capabilities.contains(&capability)
    }

    /// The operands of `OpMemoryModel`.
    pub fn memory_model(&self) -> (AddressingModel, MemoryModel) {
        match (self.environment, self.pointer_width()) {
            (Environment::Vulkan, _) => (AddressingModel::Logical, MemoryModel::GLSL450),
            (Environment::OpenCl, 32) => (AddressingModel::Physical32, MemoryModel::OpenCL),
            (Environment::OpenCl, _) => (AddressingModel::Physical64, MemoryModel::OpenCL),
        }
    }

    /// The address space of the Function storage class.
    #[inline]
    pub fn private_address_space(&self) -> u8 {
        if self.default_address_space_is_generic { 4 } else { 0 }
    }

    /// The address space of the Generic storage class.
    #[inline]
    pub fn generic_address_space(&self) -> u8 {
        if self.default_address_space_is_generic { 0 } else { 4 }
    }

    /// The storage class of an LLVM address space, if this target has one for it.
    #[inline]
    pub fn storage_class(&self, address_space: u32) -> Option<StorageClass> {
        let usm = self.allows(Extension::SPV_INTEL_usm_storage_classes);
        Some(match address_space {
            0 if self.default_address_space_is_generic => StorageClass::Generic,
            4 if self.default_address_space_is_generic => StorageClass::Function,
            0 => StorageClass::Function,
            2 => StorageClass::UniformConstant,
            3 => StorageClass::Workgroup,
            4 => StorageClass::Generic,
            5 if usm => StorageClass::DeviceOnlyINTEL,
            6 if usm => StorageClass::HostOnlyINTEL,
            1 | 5 | 6 => StorageClass::CrossWorkgroup,
            7 => StorageClass::Input,
            9 => StorageClass::CodeSectionINTEL,
            _ if self.is_opencl() => return None,
            8 => StorageClass::Output,
            10 => StorageClass::Private,
            11 => StorageClass::StorageBuffer,
            12 => StorageClass::Uniform,
            13 => StorageClass::PushConstant,
            14 => StorageClass::TaskPayloadWorkgroupEXT,
            // No front end writes these: they are for device addresses, and for the texels that
            // atomic operations point to.
            254 => StorageClass::PhysicalStorageBuffer,
            255 => StorageClass::Image,
            _ => return None,
        })
    }
}

fn default_extensions(vendor: Vendor) -> ExtensionSet {
    match vendor {
        Vendor::Unknown => ExtensionSet::EMPTY,
        Vendor::Amd => ExtensionSet::all(),
        Vendor::Intel => ExtensionSet::from_iter([
            Extension::SPV_INTEL_function_pointers,
            Extension::SPV_EXT_relaxed_printf_string_address_space,
        ]),
    }
}
