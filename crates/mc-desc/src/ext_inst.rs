//! Extended instruction sets.

use crate::generated::tables::EXT_INST_TABLES;
use crate::rows::{self, EntryRow};
use crate::{Availability, OperandSpec};

/// An extended instruction set that `OpExtInstImport` can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ExtInstSet {
    /// `OpenCL.std`; see [`opencl_std`](crate::opencl_std).
    OpenClStd,
    /// `GLSL.std.450`; see [`glsl_std`](crate::glsl_std).
    GlslStd450,
    /// `OpenCL.DebugInfo.100`; see [`opencl_debug`](crate::opencl_debug).
    OpenClDebugInfo,
    /// `NonSemantic.Shader.DebugInfo.100`; see [`shader_debug`](crate::shader_debug).
    ShaderDebugInfo,
    /// `NonSemantic.ClspvReflection`; see [`clspv_reflection`](crate::clspv_reflection).
    ClspvReflection,
    /// `NonSemantic.DebugPrintf`; see [`debug_printf`](crate::debug_printf).
    DebugPrintf,
}

impl ExtInstSet {
    /// Every set; `set as usize` is its position.
    pub const ALL: [Self; 6] = [
        Self::OpenClStd,
        Self::GlslStd450,
        Self::OpenClDebugInfo,
        Self::ShaderDebugInfo,
        Self::ClspvReflection,
        Self::DebugPrintf,
    ];

    /// The name that imports it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::OpenClStd => "OpenCL.std",
            Self::GlslStd450 => "GLSL.std.450",
            Self::OpenClDebugInfo => "OpenCL.DebugInfo.100",
            Self::ShaderDebugInfo => "NonSemantic.Shader.DebugInfo.100",
            // The oldest revision that has every instruction that we write.
            Self::ClspvReflection => "NonSemantic.ClspvReflection.5",
            Self::DebugPrintf => "NonSemantic.DebugPrintf",
        }
    }

    /// The set that `name` imports.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|set| set.name() == name)
    }

    /// The instruction with this number.
    pub fn instruction(self, number: u32) -> Option<ExtInst> {
        self.row(number).map(|row| ExtInst { set: self, number: row.0 as u16 })
    }

    /// The instruction with this name.
    pub fn instruction_named(self, name: &str) -> Option<ExtInst> {
        rows::find_name(EXT_INST_TABLES[self as usize], name)
            .map(|number| ExtInst { set: self, number: number as u16 })
    }

    fn row(self, number: u32) -> Option<&'static EntryRow> {
        rows::find_value(EXT_INST_TABLES[self as usize], number, number)
    }
}

/// An instruction of an extended set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExtInst {
    pub(crate) set: ExtInstSet,
    pub(crate) number: u16,
}

impl ExtInst {
    /// Its set.
    pub const fn set(self) -> ExtInstSet {
        self.set
    }

    /// Its number, the operand of `OpExtInst`.
    pub const fn number(self) -> u32 {
        self.number as u32
    }

    /// The specification's name.
    pub fn name(self) -> &'static str {
        self.row().1.text()
    }

    /// The operands after the number.
    pub fn operands(self) -> &'static [OperandSpec] {
        self.row().2.operands()
    }

    /// What it needs.
    pub fn availability(self) -> Availability {
        self.row().availability()
    }

    fn row(self) -> &'static EntryRow {
        self.set.row(self.number()).expect("an ExtInst only comes from the tables")
    }
}
