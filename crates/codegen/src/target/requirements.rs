//! The capabilities, extensions and version that a module needs, from the grammar's tables.
//!
//! ```text
//! OpGroupNonUniformElect    Capability GroupNonUniform, and SPIR-V 1.3
//! OpReadClockKHR            Capability ShaderClockKHR, and the extension SPV_KHR_shader_clock
//! ```
//!
//! A need is checked when it arises, so that an error can name its instruction. Where there is a
//! choice of capabilities, it is made at the end, in favour of those that the module declares
//! anyway.

use std::collections::BTreeSet;
use std::fmt;

use hashbrown::HashSet;
use spirv_llc_mc_desc::{
    Availability, Capability, Category, ExtInst, Extension, ExtensionSet, Instruction, Opcode,
    OperandKind, Version,
};
use spirv_llc_target_info::{Subtarget, VersionPolicy};

use crate::support::error::{Fault, Result};
use crate::support::number_map::FEW;

/// The capabilities that an environment lacks, beside those that imply one. No module has Vulkan's
/// memory model.
const NOT_IN_SHADERS: &[Capability] = &[
    Capability::Kernel,
    Capability::Addresses,
    Capability::Groups,
    Capability::SampledRect,
    Capability::VulkanMemoryModel,
];
const NOT_IN_KERNELS: &[Capability] = &[Capability::Shader, Capability::VulkanMemoryModel];

/// The version that an extension builds on, which the grammar does not say.
fn base_version(extension: Extension) -> Version {
    match extension {
        Extension::SPV_KHR_vulkan_memory_model
        | Extension::SPV_QCOM_cooperative_matrix_conversion => Version::V1_3,
        Extension::SPV_EXT_mesh_shader
        | Extension::SPV_EXT_shader_invocation_reorder
        | Extension::SPV_KHR_workgroup_memory_explicit_layout
        | Extension::SPV_NV_cluster_acceleration_structure
        | Extension::SPV_NV_linear_swept_spheres
        | Extension::SPV_NV_shader_invocation_reorder
        | Extension::SPV_QCOM_image_processing
        | Extension::SPV_QCOM_image_processing2 => Version::V1_4,
        _ => Version::V1_0,
    }
}

/// Something that a module uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Need {
    Opcode(Opcode),
    Extended(ExtInst),
    Enumerant(OperandKind, u32),
    /// Any one of these, the first for choice.
    AnyCapability(&'static [Capability]),
    Extension(Extension),
    Version(Version),
}

impl From<Capability> for Need {
    fn from(capability: Capability) -> Self {
        Self::Enumerant(OperandKind::Capability, capability.0)
    }
}

impl Need {
    /// What lets a module import a non-semantic set: SPIR-V 1.6, or an extension. The extension is
    /// chosen where it spares raising the version.
    pub(crate) fn for_non_semantic_sets(target: &Subtarget) -> Self {
        let extension = Self::Extension(Extension::SPV_KHR_non_semantic_info);
        let version = Self::Version(Version::V1_6);
        let has_version = target.final_version(Version::V1_0) >= Version::V1_6;
        let must_raise_version = !extension.is_met_by(target) && version.is_met_by(target);
        if has_version || must_raise_version { version } else { extension }
    }

    fn availability(self) -> Option<Availability> {
        let always = Availability {
            capabilities: &[],
            extensions: &[],
            first_version: None,
            last_version: None,
        };
        match self {
            Self::Opcode(opcode) => Some(opcode.availability()),
            Self::Extended(inst) => Some(inst.availability()),
            Self::Enumerant(kind, value) => {
                kind.enumerant(value).map(|enumerant| enumerant.availability())
            }
            Self::AnyCapability(capabilities) => Some(Availability { capabilities, ..always }),
            Self::Extension(_) => Some(always),
            Self::Version(version) => Some(Availability { first_version: Some(version), ..always }),
        }
    }

    /// Whether `target` allows it.
    pub(crate) fn is_met_by(self, target: &Subtarget) -> bool {
        self.obstacle(target).is_none()
    }

    /// Whether `target` allows it with no capability that is to be avoided. Hints and choices go by
    /// this.
    pub(crate) fn is_welcome_to(self, target: &Subtarget) -> bool {
        let choices = self.availability().map_or(&[][..], |availability| availability.capabilities);
        let is_avoided = match self {
            Self::Enumerant(OperandKind::Capability, value) => target.avoids(Capability(value)),
            _ => !choices.is_empty() && choices.iter().all(|&choice| target.avoids(choice)),
        };
        !is_avoided && self.is_met_by(target)
    }

    /// Why `target` does not allow it, if it does not.
    fn obstacle(self, target: &Subtarget) -> Option<Obstacle> {
        let Some(availability) = self.availability() else { return Some(Obstacle::Unknown) };
        let foreign = if target.is_vulkan() { NOT_IN_SHADERS } else { NOT_IN_KERNELS };
        match self {
            Self::Extension(extension) if !target.allows(extension) => {
                return Some(Obstacle::Extension(extension));
            }
            _ if foreign.iter().any(|&capability| self == capability.into()) => {
                return Some(Obstacle::Environment);
            }
            _ if availability.last_version.is_some_and(|last| last < target.max_version()) => {
                return Some(Obstacle::Removed);
            }
            _ => {}
        }
        // An extension can bring an instruction through a capability, but a core one only through
        // its sole capability.
        let follows_capability =
            availability.first_version.is_none() || availability.capabilities.len() == 1;
        let capabilities = availability
            .capabilities
            .iter()
            .filter(|_| matches!(self, Self::Opcode(_)) && follows_capability);
        let brought = capabilities
            .filter_map(|capability| capability.availability())
            .flat_map(|found| found.extensions);
        if !is_core(&availability, target)
            && !availability.extensions.iter().chain(brought).any(|&name| target.allows(name))
        {
            // `SPV_NV_mesh_shader` comes first in the grammar, but no stage of ours is its.
            let extension =
                availability.extensions.iter().find(|&&name| name != Extension::SPV_NV_mesh_shader);
            match (extension.or(availability.extensions.first()), availability.first_version) {
                (Some(&extension), _) => return Some(Obstacle::Extension(extension)),
                (None, Some(version)) => return Some(Obstacle::Version(version)),
                (None, None) => {}
            }
        }
        if !is_core(&availability, target)
            && let Some(extension) = first_allowed(&availability, target)
            && base_version(extension) > target.max_version()
        {
            return Some(Obstacle::Version(base_version(extension)));
        }
        // Of several blocked capabilities, report one that a flag can unblock.
        availability
            .capabilities
            .iter()
            .map(|&capability| Self::from(capability).obstacle(target))
            .min()
            .flatten()
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Opcode(opcode) => write!(f, "{opcode}"),
            Self::Extended(inst) => write!(f, "{} of {}", inst.name(), inst.set().name()),
            Self::Enumerant(kind, value) => match kind.enumerant(value) {
                Some(enumerant) => write!(f, "{kind:?} {}", enumerant.name()),
                None => write!(f, "{kind:?} {value}"),
            },
            Self::AnyCapability(capabilities) => write!(f, "Capability {}", capabilities[0]),
            Self::Extension(_) | Self::Version(_) => f.write_str("this"),
        }
    }
}

fn is_core(availability: &Availability, target: &Subtarget) -> bool {
    availability.first_version.is_some_and(|first| first <= target.max_version())
}

/// The extension that a module declares for something that is not core.
fn first_allowed(availability: &Availability, target: &Subtarget) -> Option<Extension> {
    availability.extensions.iter().copied().find(|&name| target.allows(name))
}

/// Why a target does not allow something; the easiest to remove first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    Extension(Extension),
    Version(Version),
    Removed,
    Environment,
    Unknown,
}

impl Obstacle {
    fn fault(self, subject: &dyn fmt::Display, target: &Subtarget) -> Fault {
        match self {
            Self::Extension(extension) => {
                Fault::unsupported(format!("{subject} needs the extension {extension}"))
                    .help(format!("allow it with --spirv-ext=+{extension}"))
            }
            Self::Version(version) => Fault::unsupported(format!(
                "{subject} needs SPIR-V {version}"
            ))
            .help(match target.version {
                VersionPolicy::AtMost(_) => format!("allow it with --spirv-max-version={version}"),
                VersionPolicy::Exact(_) if target.is_vulkan() => {
                    format!("ask for it with a triple that starts spirv{version}, through -mtriple")
                }
                VersionPolicy::Exact(_) => {
                    format!("ask for it with -mtriple=spirv{}v{version}", target.pointer_width())
                }
            }),
            Self::Removed => Fault::unsupported(format!(
                "{subject} is gone from SPIR-V {}",
                target.max_version()
            )),
            Self::Environment => {
                let dialect = if target.is_vulkan() { "Vulkan shaders" } else { "OpenCL kernels" };
                Fault::unsupported(format!("{subject} is not available to {dialect}"))
            }
            Self::Unknown => Fault::invalid(format!("{subject} does not exist in SPIR-V")),
        }
    }
}

/// What a module declares.
pub(crate) struct Declarations {
    pub(crate) capabilities: BTreeSet<Capability>,
    pub(crate) extensions: ExtensionSet,
    pub(crate) version: Version,
}

/// The needs met so far.
pub(crate) struct Requirements<'a> {
    target: &'a Subtarget,
    needs: HashSet<Need>,
}

/// What a part of the module has required.
pub(crate) struct Needs(HashSet<Need>);

impl<'a> Requirements<'a> {
    pub(crate) fn new(target: &'a Subtarget) -> Self {
        Self { target, needs: HashSet::with_capacity(FEW / 2) }
    }

    pub(crate) fn require(&mut self, need: impl Into<Need>) -> Result<()> {
        let need = need.into();
        self.require_for(need, &need)
    }

    /// With `subject` as what an error says is in need.
    pub(crate) fn require_for(&mut self, need: Need, subject: &dyn fmt::Display) -> Result<()> {
        if !self.needs.contains(&need) {
            if let Some(obstacle) = need.obstacle(self.target) {
                return Err(obstacle.fault(subject, self.target));
            }
            self.needs.insert(need);
        }
        Ok(())
    }

    /// Requires an instruction's opcode and enumerants.
    #[inline]
    pub(crate) fn require_instruction(&mut self, instruction: Instruction<'_>) -> Result<()> {
        let opcode = instruction.opcode;
        if !opcode.is_always_available() {
            self.require(Need::Opcode(opcode))?;
        }
        if opcode.has_enumerants() { self.require_enumerants(instruction) } else { Ok(()) }
    }

    fn require_enumerants(&mut self, instruction: Instruction<'_>) -> Result<()> {
        for operand in instruction.operands() {
            let kind = operand.kind;
            let word = operand.words[0];
            let mut require = |value| {
                if kind != OperandKind::Capability
                    && kind.enumerant(value).is_some_and(|e| e.is_always_available())
                {
                    return Ok(());
                }
                let need = Need::Enumerant(kind, value);
                self.require_for(need, &format_args!("{} with {need}", instruction.opcode))
            };
            match kind.category() {
                Category::ValueEnum => require(word)?,
                Category::BitEnum => {
                    let highest = u32::BITS - word.leading_zeros();
                    (0..highest)
                        .map(|bit| word & 1 << bit)
                        .filter(|&bit| bit != 0)
                        .try_for_each(require)?;
                }
                _ if kind == OperandKind::LiteralSpecConstantOpInteger => {
                    self.require(Need::Opcode(Opcode(word as u16)))?
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(crate) fn into_needs(self) -> Needs {
        Needs(self.needs)
    }

    pub(crate) fn absorb(&mut self, needs: &Needs) {
        self.needs.extend(&needs.0);
    }

    /// Makes the choices. The result does not depend on the order of the needs.
    pub(crate) fn finish(&self) -> Declarations {
        let mut declared = Declarations {
            capabilities: BTreeSet::new(),
            extensions: ExtensionSet::EMPTY,
            version: Version::V1_0,
        };

        // What is needed by name is declared first, so that the choices can count on it.
        let mut implied = Vec::new();
        for &need in &self.needs {
            match need {
                Need::Enumerant(OperandKind::Capability, value) => {
                    declared.add(Capability(value), self.target)
                }
                Need::Extension(extension) => declared.extensions.insert(extension),
                _ => implied.extend(need.availability()),
            }
        }
        let mut choices: Vec<_> = implied.iter().map(|found| found.capabilities).collect();

        // The needs with the fewest options go first, since what they declare may serve the others.
        // Sorting also undoes the order of the hash set.
        choices.sort_unstable_by_key(|&options| (options.len(), options));
        for options in choices {
            if options.len() > 1 && options.iter().any(|&option| declared.provides(option)) {
                continue;
            }
            let usable =
                options.iter().copied().filter(|&option| Need::from(option).is_met_by(self.target));
            if let Some(choice) = usable.min_by_key(|&option| self.target.avoids(option)) {
                declared.add(choice, self.target);
            }
        }

        // Of the extensions that bring an instruction or an enumerant, its capability's is enough.
        let brought = declared.extensions;
        for availability in &implied {
            if is_core(availability, self.target)
                || !availability.extensions.iter().any(|&name| brought.contains(name))
            {
                declared.enable(availability, self.target);
            }
        }
        declared.version = self.target.final_version(declared.version);
        declared
    }
}

impl Declarations {
    fn add(&mut self, capability: Capability, target: &Subtarget) {
        self.capabilities.insert(capability);
        self.enable_with_implied(capability, target);
    }

    fn enable_with_implied(&mut self, capability: Capability, target: &Subtarget) {
        if let Some(availability) = capability.availability() {
            self.enable(&availability, target);
            availability
                .capabilities
                .iter()
                .for_each(|&implied| self.enable_with_implied(implied, target));
        }
    }

    /// Takes the version or the extension that brings something.
    fn enable(&mut self, availability: &Availability, target: &Subtarget) {
        if is_core(availability, target) {
            self.version = self.version.max(availability.first_version.unwrap_or(Version::V1_0));
        } else if let Some(extension) = first_allowed(availability, target) {
            self.extensions.insert(extension);
            self.version = self.version.max(base_version(extension));
        }
    }

    fn provides(&self, wanted: Capability) -> bool {
        fn implies(capability: Capability, wanted: Capability) -> bool {
            capability == wanted
                || capability.implies().iter().any(|&implied| implies(implied, wanted))
        }
        self.capabilities.iter().any(|&capability| implies(capability, wanted))
    }
}
