//! Target triples.

use std::str::FromStr;

use spirv_llc_mc_desc::{ExecutionModel, Version};

/// The first part of a triple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    /// `spirv32`, or the older `spir`.
    Spirv32,
    /// `spirv64`, or the older `spir64`.
    Spirv64,
    /// `spirv`: logical addressing, if the module is a shader.
    Spirv,
}

/// The vendors that change the defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// Any other.
    Unknown,
    /// `amd`.
    Amd,
    /// `intel`.
    Intel,
}

/// The runtime that a triple names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Os {
    /// None, or one that changes nothing.
    Unknown,
    /// `opencl`, `chipstar` or `amdhsa`.
    Compute,
    /// `vulkan`.
    Vulkan {
        /// The `x` of `vulkan1.x`.
        minor: Option<u8>,
    },
}

/// A shader stage, as a triple or the `hlsl.shader` attribute names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ShaderStage {
    Compute,
    Vertex,
    Pixel,
    Geometry,
    Hull,
    Domain,
    Mesh,
    Amplification,
    /// No stage: each entry point names its own.
    Library,
}

impl ShaderStage {
    /// The stage with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "compute" => Self::Compute,
            "vertex" => Self::Vertex,
            "pixel" => Self::Pixel,
            "geometry" => Self::Geometry,
            "hull" => Self::Hull,
            "domain" => Self::Domain,
            "mesh" => Self::Mesh,
            "amplification" => Self::Amplification,
            "library" => Self::Library,
            _ => return None,
        })
    }

    /// The execution model of the stage's entry points.
    pub fn execution_model(self) -> Option<ExecutionModel> {
        Some(match self {
            Self::Compute => ExecutionModel::GLCompute,
            Self::Vertex => ExecutionModel::Vertex,
            Self::Pixel => ExecutionModel::Fragment,
            Self::Geometry => ExecutionModel::Geometry,
            Self::Hull => ExecutionModel::TessellationControl,
            Self::Domain => ExecutionModel::TessellationEvaluation,
            Self::Mesh => ExecutionModel::MeshEXT,
            Self::Amplification => ExecutionModel::TaskEXT,
            Self::Library => return None,
        })
    }
}

/// A SPIR or SPIR-V target triple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Triple {
    /// The architecture.
    pub arch: Arch,
    /// The version in `spirv64v1.3` or `spirv1.6`.
    pub version: Option<Version>,
    /// Whether the architecture is spelled `spir` or `spir64`, which only the translator takes.
    pub is_spir: bool,
    /// The vendor.
    pub vendor: Vendor,
    /// The runtime.
    pub os: Os,
    /// The shader stage.
    pub stage: Option<ShaderStage>,
}

/// Why a triple was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TripleError {
    /// Another architecture.
    #[error("{0:?} is not a SPIR-V target: expected spirv32, spirv64, spirv, spir or spir64")]
    NotSpirv(String),
    /// A version that does not exist.
    #[error("{0:?} names an unknown version: SPIR-V has 1.0 to 1.6, and Vulkan 1.0 to 1.4")]
    UnknownVersion(String),
}

/// Each spelling of an architecture, longest first, with the text between it and a version.
const ARCHES: [(&str, &str, Arch); 5] = [
    ("spirv32", "v", Arch::Spirv32),
    ("spirv64", "v", Arch::Spirv64),
    ("spir64", "v", Arch::Spirv64),
    ("spirv", "", Arch::Spirv),
    ("spir", "v", Arch::Spirv32),
];

/// What DPC++ appends to `spir` or `spir64` to name the device that a later tool compiles for,
/// ahead of time. The SPIR-V is the same for all of them.
const DEVICE_SUFFIXES: [&str; 3] = ["_x86_64", "_gen", "_fpga"];

impl FromStr for Triple {
    type Err = TripleError;

    /// Like LLVM, it knows the parts after the first by their spelling, not their position.
    fn from_str(text: &str) -> Result<Self, TripleError> {
        let not_spirv = || TripleError::NotSpirv(text.to_owned());
        let unknown_version = || TripleError::UnknownVersion(text.to_owned());
        let mut parts = text.split('-');
        let first = parts.next().unwrap_or_default();
        let &(name, separator, arch) =
            ARCHES.iter().find(|row| first.starts_with(row.0)).ok_or_else(not_spirv)?;
        let is_spir = !name.starts_with("spirv");
        let version = match &first[name.len()..] {
            "" => None,
            suffix if is_spir && DEVICE_SUFFIXES.contains(&suffix) => None,
            suffix => {
                let number = suffix.strip_prefix(separator).ok_or_else(not_spirv)?;
                Some(Version::parse(number.trim_start_matches('v')).ok_or_else(unknown_version)?)
            }
        };
        let mut triple = Self { version, is_spir, ..Self::new(arch) };
        for part in parts {
            match part {
                "amd" => triple.vendor = Vendor::Amd,
                "intel" => triple.vendor = Vendor::Intel,
                "opencl" | "chipstar" | "amdhsa" => triple.os = Os::Compute,
                "vulkan" => triple.os = Os::Vulkan { minor: None },
                _ if part.starts_with("vulkan") => {
                    let minor = part.strip_prefix("vulkan1.").and_then(|minor| minor.parse().ok());
                    triple.os = Os::Vulkan {
                        minor: Some(minor.filter(|&minor| minor <= 4).ok_or_else(unknown_version)?),
                    };
                }
                _ => triple.stage = ShaderStage::from_name(part).or(triple.stage),
            }
        }
        Ok(triple)
    }
}

macro_rules! data_layout {
    ($before:literal, $after:literal) => {
        concat!(
            $before,
            "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024",
            $after
        )
    };
}

impl Triple {
    /// `ARCH-unknown-unknown`.
    pub const fn new(arch: Arch) -> Self {
        Self {
            arch,
            version: None,
            is_spir: false,
            vendor: Vendor::Unknown,
            os: Os::Unknown,
            stage: None,
        }
    }

    /// The data layout of a module that states none.
    pub fn default_data_layout(&self) -> &'static str {
        match (self.arch, self.vendor) {
            (Arch::Spirv32, _) => data_layout!("e-p:32:32-", "-n8:16:32:64-G1"),
            (Arch::Spirv64, Vendor::Amd) => data_layout!("e-", "-n32:64-S32-G1-P4-A0"),
            (Arch::Spirv64, Vendor::Intel) => data_layout!("e-", "-n8:16:32:64-G1-P9-A0"),
            (Arch::Spirv64, Vendor::Unknown) => data_layout!("e-", "-n8:16:32:64-G1"),
            (Arch::Spirv, _) => data_layout!("e-", "-n8:16:32:64-G10"),
        }
    }
}
