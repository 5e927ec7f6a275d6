//! What to compile for, and how.

use std::fmt;
use std::num::NonZeroUsize;
use std::str::FromStr;

use spirv_llc_mc_desc as mc;
use spirv_llc_target_info::{Arch, ListSyntax, Triple, apply_extension_list};

/// The settings of one compilation. The default behaves as `llc` with no flags.
///
/// ```
/// use spirv_llc::{Dialect, Options, Version};
///
/// let mut options = Options::default();
/// options.dialect = Dialect::LlvmSpirv;
/// options.target = Some("spirv32-unknown-unknown".parse()?);
/// options.max_version = Some(Version::V1_2);
/// options.extensions.allow("SPV_EXT_shader_atomic_float_add")?;
/// # Ok::<(), spirv_llc::OptionError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Whose conventions the output follows.
    pub dialect: Dialect,
    /// The target, in place of the module's triple.
    pub target: Option<Target>,
    /// Use the lowest version that covers the output, and at most this one. A version in the triple
    /// is exact, and must not be above it. Without either, [`Dialect`] decides.
    pub max_version: Option<Version>,
    /// The extensions that the output may use.
    pub extensions: Extensions,
    /// Capabilities to pass over where an instruction has a choice.
    pub avoided_capabilities: Vec<Capability>,
    /// The form in which to keep the input's debug info. `None` drops it.
    pub debug_info: Option<DebugInfo>,
    /// Whether the consumer may fuse floating-point operations.
    pub contraction: Contraction,
    /// An unknown `llvm.*` intrinsic whose name starts with one of these becomes an imported
    /// function; any other is an error. With none, [`Dialect`] decides.
    pub unknown_intrinsics: Vec<String>,
    /// Record each kernel's argument types and qualifiers as `OpString`s, which Mesa and other
    /// runtimes read.
    pub kernel_argument_strings: bool,
    /// Keep functions' attributes and metadata as `NonSemantic.AuxData`, for a reverse translation
    /// to restore. It allows `SPV_KHR_non_semantic_info`, and has no effect for Vulkan.
    pub preserve_aux_data: bool,
    /// The entry points. Naming any says that the inputs are a whole program: each becomes a
    /// kernel, what they do not reach is dropped, and what they reach must be defined.
    pub entries: Vec<String>,
    /// The bytes of each invocation's software stack, from 1 to 2³⁰; by default, 16 KiB. Giving it
    /// also asks for recursion to be lowered.
    pub stack_size: Option<u32>,
    /// How kernels on Vulkan are passed their buffers.
    pub buffer_form: BufferForm,
    /// Leave the `NonSemantic.ClspvReflection` instructions out of kernels for Vulkan.
    pub omit_reflection: bool,
    /// The most threads to use; by default, one for each core. Small modules use none. The output
    /// does not depend on it.
    pub threads: Option<NonZeroUsize>,
    /// `-march`, which changes only the first part of the triple.
    pub(crate) architecture: Option<Arch>,
    /// `--verify-each`.
    pub(crate) verify_each: bool,
}

/// The two tools that this one stands in for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// LLVM's backend: SPIR-V 1.4 by default, and unknown intrinsics are imported.
    #[default]
    Llc,
    /// Khronos's translator: the lowest version that covers the output, and unknown intrinsics are
    /// errors.
    LlvmSpirv,
}

/// An extended instruction set for debug info.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DebugInfo {
    /// `OpenCL.DebugInfo.100`.
    OpenCl100,
    /// `NonSemantic.Shader.DebugInfo.100`.
    Shader100,
    /// `NonSemantic.Shader.DebugInfo.200`.
    Shader200,
}

/// When a kernel gets the `ContractionOff` execution mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Contraction {
    /// As the IR says.
    #[default]
    On,
    /// Always.
    Off,
    /// Never.
    Fast,
}

/// How kernels on Vulkan are passed their buffers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BufferForm {
    /// As bindings, unless some pointer needs device addresses.
    #[default]
    Auto,
    /// As bindings. A pointer that needs a device address is an error.
    Bindings,
    /// As device addresses.
    Addresses,
}

/// A value that is not valid for its option.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct OptionError(String);

impl OptionError {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

/// A target triple, such as `spirv64-unknown-unknown` or `spirv1.6-unknown-vulkan1.3-compute`. Make
/// one with `parse`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target(pub(crate) Triple);

impl FromStr for Target {
    type Err = OptionError;

    fn from_str(triple: &str) -> Result<Self, OptionError> {
        triple.parse().map(Self).map_err(OptionError::new)
    }
}

/// A version of SPIR-V. It parses from and prints as `1.4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub(crate) mc::Version);

#[allow(missing_docs)]
impl Version {
    pub const V1_0: Self = Self(mc::Version::V1_0);
    pub const V1_1: Self = Self(mc::Version::V1_1);
    pub const V1_2: Self = Self(mc::Version::V1_2);
    pub const V1_3: Self = Self(mc::Version::V1_3);
    pub const V1_4: Self = Self(mc::Version::V1_4);
    pub const V1_5: Self = Self(mc::Version::V1_5);
    pub const V1_6: Self = Self(mc::Version::V1_6);
}

impl FromStr for Version {
    type Err = OptionError;

    fn from_str(text: &str) -> Result<Self, OptionError> {
        let unknown = || {
            OptionError(format!(
                "unknown SPIR-V version {text:?}: expected 1.0 to {}",
                mc::Version::LATEST
            ))
        };
        mc::Version::parse(text).map(Self).ok_or_else(unknown)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A SPIR-V capability. It parses from the specification's name, such as `Shader`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capability(pub(crate) mc::Capability);

impl FromStr for Capability {
    type Err = OptionError;

    fn from_str(name: &str) -> Result<Self, OptionError> {
        mc::Capability::from_name(name)
            .map(Self)
            .ok_or_else(|| OptionError(format!("unknown capability {name:?}")))
    }
}

/// Changes to the target's extensions. Only the AMD and Intel triples allow any by default.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extensions {
    /// What the changes make of the empty set.
    added: mc::ExtensionSet,
    /// What they make of the full set.
    kept: mc::ExtensionSet,
}

impl Default for Extensions {
    fn default() -> Self {
        Self { added: mc::ExtensionSet::EMPTY, kept: mc::ExtensionSet::all() }
    }
}

impl Extensions {
    /// Allows every extension.
    pub fn all() -> Self {
        Self { added: mc::ExtensionSet::all(), ..Self::default() }
    }

    /// Allows an extension, given its full name.
    pub fn allow(&mut self, name: &str) -> Result<(), OptionError> {
        self.apply_list(&format!("+{name}"), Dialect::LlvmSpirv)
    }

    /// Forbids an extension, given its full name.
    pub fn forbid(&mut self, name: &str) -> Result<(), OptionError> {
        self.apply_list(&format!("-{name}"), Dialect::LlvmSpirv)
    }

    /// Applies the value of `--spirv-ext`, in either tool's syntax.
    pub fn apply_list(&mut self, list: &str, syntax: Dialect) -> Result<(), OptionError> {
        let syntax = match syntax {
            Dialect::Llc => ListSyntax::Llc,
            Dialect::LlvmSpirv => ListSyntax::Translator,
        };
        let apply = |set| apply_extension_list(set, list, syntax).map_err(OptionError::new);
        [&mut self.added, &mut self.kept].into_iter().try_for_each(apply)
    }

    pub(crate) fn applied_to(&self, defaults: mc::ExtensionSet) -> mc::ExtensionSet {
        self.added
            .union(defaults.iter().filter(|&extension| self.kept.contains(extension)).collect())
    }
}
