//! One debug instruction, whatever its set.

use spirv_llc_ir::debug_info::{SP_DEFINITION, SP_LOCAL_TO_UNIT, SP_OPTIMIZED};
use spirv_llc_mc_desc::{DebugInfoFlags as Flag, ExtInst, ExtInstSet, shader_debug as op};

use super::MAX_CHAIN;
use crate::binary::Inst;
use crate::context::{Context, InstructionSet};

/// Each of SPIR-V's flags with its bit among LLVM's `DIFlags`.
const FLAGS: [(Flag, u64); 13] = [
    (Flag::FlagIsPrivate, 1 << 0),
    (Flag::FlagIsProtected, 1 << 1),
    (Flag::FlagFwdDecl, 1 << 2),
    (Flag::FlagArtificial, 1 << 6),
    (Flag::FlagExplicit, 1 << 7),
    (Flag::FlagPrototyped, 1 << 8),
    (Flag::FlagObjectPointer, 1 << 10),
    (Flag::FlagStaticMember, 1 << 12),
    (Flag::FlagLValueReference, 1 << 13),
    (Flag::FlagRValueReference, 1 << 14),
    (Flag::FlagTypePassByValue, 1 << 22),
    (Flag::FlagTypePassByReference, 1 << 23),
    (Flag::FlagIsEnumClass, 1 << 24),
];

const SUBPROGRAM_FLAGS: [(Flag, u64); 2] =
    [(Flag::FlagIsLocal, SP_LOCAL_TO_UNIT), (Flag::FlagIsOptimized, SP_OPTIMIZED)];

#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    cx: &'a Context,
    pub(crate) id: u32,
    /// The sets number their instructions alike, so each is named as in the non-semantic one.
    /// `None` for one that only another set has.
    pub(crate) op: Option<ExtInst>,
    /// Whether it is of `OpenCL.DebugInfo.100`.
    pub(crate) has_literals: bool,
    pub(crate) operands: &'a [u32],
}

/// What the node of an instruction may be used as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Unit,
    Namespace,
    Function,
    Block,
    Inlining,
    Type,
    Member,
}

impl<'a> Entry<'a> {
    pub(crate) fn of(cx: &'a Context, inst: Inst<'a>) -> Option<Self> {
        let has_literals = match cx.set_of(inst)? {
            InstructionSet::DebugInfo => true,
            InstructionSet::ShaderDebugInfo => false,
            _ => return None,
        };
        let op = ExtInstSet::ShaderDebugInfo.instruction(*inst.args.get(1)?);
        Some(Self { cx, id: inst.result, op, has_literals, operands: inst.rest(2) })
    }

    pub(crate) fn is(self, op: ExtInst) -> bool {
        self.op == Some(op)
    }

    pub(super) fn role(self) -> Option<Role> {
        Some(match self.op? {
            op::DebugCompilationUnit => Role::Unit,
            op::DebugFunction => Role::Function,
            // A namespace is a block with a name.
            op::DebugLexicalBlock if self.operands.len() > 4 => Role::Namespace,
            op::DebugLexicalBlock => Role::Block,
            op::DebugInlinedAt => Role::Inlining,
            op::DebugTypeMember | op::DebugTypeInheritance => Role::Member,
            op::DebugTypeBasic | op::DebugTypePointer | op::DebugTypeQualifier => Role::Type,
            op::DebugTypeArray | op::DebugTypeVector | op::DebugTypedef => Role::Type,
            op::DebugTypeFunction | op::DebugTypeEnum | op::DebugTypeComposite => Role::Type,
            _ => return None,
        })
    }

    pub(crate) fn word(self, at: usize) -> Option<u32> {
        self.operands.get(at).copied()
    }

    /// An operand that is a constant in every set.
    pub(super) fn constant(self, at: usize) -> Option<u64> {
        self.cx.bits(self.word(at)?)
    }

    /// An operand that is a literal in one set, and a constant in the others.
    pub(crate) fn number(self, at: usize) -> Option<u64> {
        let number =
            if self.has_literals { self.word(at).map(u64::from) } else { self.constant(at) };
        number.filter(|&number| number <= u32::MAX.into())
    }

    pub(super) fn has_flag(self, at: usize, flag: Flag) -> bool {
        Flag(self.number(at).unwrap_or(0) as u32).contains(flag)
    }

    fn flag_bits(self, at: usize, table: &[(Flag, u64)]) -> u64 {
        table.iter().filter(|row| self.has_flag(at, row.0)).map(|row| row.1).sum()
    }

    pub(super) fn flags(self, at: usize) -> u64 {
        self.flag_bits(at, &FLAGS)
    }

    pub(super) fn subprogram_flags(self, at: usize) -> u64 {
        self.flag_bits(at, &SUBPROGRAM_FLAGS) | SP_DEFINITION
    }

    /// The debug instruction that an operand names. A template stands for what it instantiates, and
    /// a discriminator for its block.
    pub(crate) fn entry(self, at: usize) -> Option<Self> {
        let named = |entry: Self, at| Self::of(self.cx, self.cx.index.definition(entry.word(at)?)?);
        let mut entry = named(self, at)?;
        for _ in 0..MAX_CHAIN {
            entry = match entry.op {
                Some(op::DebugTypeTemplate) => named(entry, 0)?,
                Some(op::DebugLexicalBlockDiscriminator) => named(entry, 2)?,
                _ => return Some(entry),
            };
        }
        None
    }

    /// The id of the string in the `DebugSource` that an operand names, or 0.
    pub(crate) fn path(self, at: usize) -> u32 {
        let source = self.entry(at).filter(|source| source.is(op::DebugSource));
        source.and_then(|source| source.word(0)).unwrap_or(0)
    }

    /// This scope, then those around it.
    pub(super) fn ancestors(self) -> impl Iterator<Item = Self> {
        let parent = |scope: &Self| match scope.op? {
            op::DebugLexicalBlock => scope.entry(3),
            op::DebugFunction | op::DebugTypeComposite => scope.entry(5),
            op::DebugLocalVariable | op::DebugGlobalVariable => scope.entry(5),
            _ => None,
        };
        std::iter::successors(Some(self), parent).take(MAX_CHAIN)
    }
}
