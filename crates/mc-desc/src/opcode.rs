//! Opcodes, and what the grammar says about each.

use std::fmt;

use crate::generated::tables::{ENTRIES, OPCODE_TABLE, OPCODES};
use crate::rows::{self, EntryRow, OpcodeRow};
use crate::{Availability, Class, OperandSpec, SectionKind};

/// An instruction's opcode. One that the grammar lacks has the properties of `OpNop`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub u16);

const ROW_COUNT: usize = OPCODE_TABLE.0.1 as usize;

/// Each opcode's row, worked out at compile time.
static ROW_OF: [u16; ENTRIES[ROW_COUNT - 1].0 as usize + 1] = {
    let mut rows = [0; _];
    let mut row = 0;
    while row < ROW_COUNT {
        rows[ENTRIES[row].0 as usize] = row as u16;
        row += 1;
    }
    rows
};

impl Opcode {
    /// Looks up a name or alias, given without `Op`: `IAdd`.
    pub fn from_name(name: &str) -> Option<Self> {
        rows::find_name(OPCODE_TABLE, name).map(|value| Self(value as u16))
    }

    /// The first word of an instruction with this opcode and `word_count` words in all.
    #[inline]
    pub const fn header(self, word_count: u16) -> u32 {
        (word_count as u32) << 16 | self.0 as u32
    }

    #[inline]
    fn index(self) -> usize {
        ROW_OF.get(usize::from(self.0)).map_or(0, |&row| usize::from(row))
    }

    #[inline]
    fn entry(self) -> &'static EntryRow {
        &ENTRIES[self.index()]
    }

    #[inline]
    fn row(self) -> &'static OpcodeRow {
        &OPCODES[self.index()]
    }

    /// Whether the grammar has it.
    pub fn is_known(self) -> bool {
        self.entry().0 == u32::from(self.0)
    }

    /// The name without `Op`. `Display` adds it.
    pub fn name(self) -> &'static str {
        self.entry().1.text()
    }

    /// Its operands, the result type and the result included.
    #[inline]
    pub fn operands(self) -> &'static [OperandSpec] {
        self.entry().2.operands()
    }

    /// What the opcode itself needs; its enumerant operands may need more.
    #[inline]
    pub fn availability(self) -> Availability {
        self.entry().availability()
    }

    /// Whether every version has it, with no capability or extension.
    #[inline]
    pub fn is_always_available(self) -> bool {
        self.entry().is_always_available()
    }

    /// The specification's grouping.
    #[inline]
    pub fn class(self) -> Class {
        self.row().0
    }

    /// Whether its first operand is a result type.
    #[inline]
    pub fn has_type(self) -> bool {
        self.row().1
    }

    /// Whether it defines an id.
    #[inline]
    pub fn has_result(self) -> bool {
        self.row().2
    }

    /// Whether any operand can be an enumerant or a mask, leaving aside those of extended
    /// instructions.
    #[inline]
    pub fn has_enumerants(self) -> bool {
        self.row().3
    }

    /// Where it belongs. Those that may stand at module scope too (`OpVariable`, `OpUndef`,
    /// `OpExtInst`, `OpLine`) give [`SectionKind::FunctionDefinitions`].
    pub fn section(self) -> SectionKind {
        match self {
            Self::Capability | Self::ConditionalCapabilityINTEL => SectionKind::Capabilities,
            Self::Extension | Self::ConditionalExtensionINTEL => SectionKind::Extensions,
            Self::ExtInstImport => SectionKind::ExtInstImports,
            Self::MemoryModel | Self::SamplerImageAddressingModeNV => SectionKind::MemoryModel,
            Self::EntryPoint | Self::ConditionalEntryPointINTEL => SectionKind::EntryPoints,
            Self::ExecutionMode | Self::ExecutionModeId => SectionKind::ExecutionModes,
            Self::String | Self::Source | Self::SourceContinued | Self::SourceExtension => {
                SectionKind::DebugSources
            }
            Self::Name | Self::MemberName => SectionKind::DebugNames,
            Self::ModuleProcessed => SectionKind::ModuleProcessed,
            Self::AliasDomainDeclINTEL
            | Self::AliasScopeDeclINTEL
            | Self::AliasScopeListDeclINTEL => SectionKind::Aliasing,
            Self::ConstantFunctionPointerINTEL
            | Self::ConstantPipeStorage
            | Self::AsmTargetINTEL
            | Self::AsmINTEL => SectionKind::Globals,
            _ => match self.class() {
                Class::Annotation => SectionKind::Annotations,
                Class::TypeDeclaration | Class::ConstantCreation => SectionKind::Globals,
                Class::Unclassified if self.name().starts_with("Type") => SectionKind::Globals,
                _ => SectionKind::FunctionDefinitions,
            },
        }
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_known() {
            write!(f, "Op{}", self.name())
        } else {
            write!(f, "opcode {}", self.0)
        }
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
