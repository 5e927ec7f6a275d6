//! The machine module: a header and its sections.

use std::fmt;
use std::ops::{Index, IndexMut};

use crate::{Instruction, Opcode, Section, Version};

const MAGIC_NUMBER: u32 = 0x0723_0203;

/// A result id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u32);

impl From<Id> for u32 {
    #[inline]
    fn from(id: Id) -> u32 {
        id.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

/// The parts of a module, in the specification's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SectionKind {
    /// `OpCapability`.
    Capabilities,
    /// `OpExtension`.
    Extensions,
    /// `OpExtInstImport`.
    ExtInstImports,
    /// `OpMemoryModel`.
    MemoryModel,
    /// `OpEntryPoint`.
    EntryPoints,
    /// `OpExecutionMode` and `OpExecutionModeId`.
    ExecutionModes,
    /// `OpString` and `OpSource`.
    DebugSources,
    /// `OpName` and `OpMemberName`.
    DebugNames,
    /// `OpModuleProcessed`.
    ModuleProcessed,
    /// The declarations of `SPV_INTEL_memory_access_aliasing`.
    Aliasing,
    /// Decorations.
    Annotations,
    /// Types, constants and global variables, each before its uses.
    Globals,
    /// Debug-info instructions at module scope.
    DebugInfo,
    /// Functions without a body.
    FunctionDeclarations,
    /// Functions with a body.
    FunctionDefinitions,
}

/// A whole module, with final ids. Index it by [`SectionKind`].
#[derive(Clone, Debug)]
pub struct Module {
    /// The header's version.
    pub version: Version,
    /// The header's generator: a tool in the high half, and its version in the low half.
    pub generator: u32,
    /// One more than the highest id.
    pub id_bound: u32,
    sections: [Section; SectionKind::FunctionDefinitions as usize + 1],
    /// Definitions that follow the last section, in the buffers that they were built in.
    definitions: Vec<Section>,
}

impl Module {
    /// A module with no instructions and no ids.
    pub fn new(version: Version, generator: u32) -> Self {
        Self {
            version,
            generator,
            id_bound: 1,
            sections: Default::default(),
            definitions: Vec::new(),
        }
    }

    /// Allocates an id.
    #[inline]
    pub fn fresh_id(&mut self) -> Id {
        self.id_bound += 1;
        Id(self.id_bound - 1)
    }

    /// Appends finished function definitions without copying them. They come after
    /// [`SectionKind::FunctionDefinitions`].
    pub fn push_definitions(&mut self, definitions: Section) {
        self.definitions.push(definitions);
    }

    /// The five words before the first instruction.
    pub fn header(&self) -> [u32; 5] {
        [MAGIC_NUMBER, self.version.word(), self.generator, self.id_bound, 0]
    }

    /// Every buffer, in layout order.
    pub fn sections(&self) -> impl Iterator<Item = &Section> {
        self.sections.iter().chain(&self.definitions)
    }

    /// Every instruction, in layout order.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.sections().flat_map(Section::instructions)
    }

    /// The size of the binary in words, header included.
    pub fn word_count(&self) -> usize {
        self.header().len() + self.sections().map(|section| section.words().len()).sum::<usize>()
    }

    /// An instruction that was too long to encode. A module that has one must not be written.
    pub fn oversized(&self) -> Option<Opcode> {
        self.sections().find_map(Section::oversized)
    }
}

impl Index<SectionKind> for Module {
    type Output = Section;

    #[inline]
    fn index(&self, kind: SectionKind) -> &Section {
        &self.sections[kind as usize]
    }
}

impl IndexMut<SectionKind> for Module {
    #[inline]
    fn index_mut(&mut self, kind: SectionKind) -> &mut Section {
        &mut self.sections[kind as usize]
    }
}
