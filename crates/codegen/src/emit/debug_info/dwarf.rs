//! DWARF's constants and LLVM's flags, with what SPIR-V has for them.

use spirv_llc_ir::debug_info::{DebugNode, Field, SP_DEFINITION, SP_LOCAL_TO_UNIT, SP_OPTIMIZED};
use spirv_llc_mc_desc::{
    DebugBaseTypeAttributeEncoding as Encoding, DebugCompositeType, DebugInfoFlags,
    DebugTypeQualifier, SourceLanguage,
};

pub(super) const FLAG_FORWARD_DECLARATION: u64 = 1 << 2;
pub(super) const FLAG_VECTOR: u64 = 1 << 11;

/// What a derived or composite type is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tag {
    Array,
    Composite(DebugCompositeType),
    Enumeration,
    /// A pointer or, with its flag, a reference.
    Pointer(DebugInfoFlags),
    Qualifier(DebugTypeQualifier),
    Typedef,
    Member,
    Inheritance,
    Other,
}

pub(super) fn tag(node: &DebugNode) -> Tag {
    match node.int(Field::Tag) {
        0x01 => Tag::Array,
        0x02 => Tag::Composite(DebugCompositeType::Class),
        0x04 => Tag::Enumeration,
        0x0D => Tag::Member,
        0x0F => Tag::Pointer(DebugInfoFlags::None),
        0x10 => Tag::Pointer(DebugInfoFlags::FlagLValueReference),
        0x13 => Tag::Composite(DebugCompositeType::Structure),
        0x16 | 0x43 => Tag::Typedef,
        0x17 => Tag::Composite(DebugCompositeType::Union),
        0x1C => Tag::Inheritance,
        0x26 | 0x4B => Tag::Qualifier(DebugTypeQualifier::ConstType),
        0x35 => Tag::Qualifier(DebugTypeQualifier::VolatileType),
        0x37 => Tag::Qualifier(DebugTypeQualifier::RestrictType),
        0x42 => Tag::Pointer(DebugInfoFlags::FlagRValueReference),
        0x47 => Tag::Qualifier(DebugTypeQualifier::AtomicType),
        _ => Tag::Other,
    }
}

pub(super) fn encoding(node: &DebugNode) -> Encoding {
    match node.int(Field::Encoding) {
        0x01 => Encoding::Address,
        0x02 => Encoding::Boolean,
        0x04 => Encoding::Float,
        0x05 => Encoding::Signed,
        0x06 => Encoding::SignedChar,
        0x07 | 0x10 => Encoding::Unsigned,
        0x08 => Encoding::UnsignedChar,
        _ => Encoding::Unspecified,
    }
}

pub(super) fn language(unit: &DebugNode) -> SourceLanguage {
    match unit.int(Field::Language) {
        0x01 | 0x02 | 0x0C | 0x15 | 0x1D | 0x2C => SourceLanguage::OpenCL_C,
        0x04 | 0x19 | 0x1A | 0x21 | 0x2A | 0x2B | 0x38 => SourceLanguage::CPP_for_OpenCL,
        0x34 => SourceLanguage::GLSL,
        0x35 => SourceLanguage::ESSL,
        0x36 => SourceLanguage::HLSL,
        0x37 => SourceLanguage::OpenCL_CPP,
        0x39 => SourceLanguage::SYCL,
        _ => SourceLanguage::Unknown,
    }
}

const FLAGS: [(Field, u64, DebugInfoFlags); 18] = [
    (Field::Flags, 1 << 0, DebugInfoFlags::FlagIsPrivate),
    (Field::Flags, 1 << 1, DebugInfoFlags::FlagIsProtected),
    (Field::Flags, FLAG_FORWARD_DECLARATION, DebugInfoFlags::FlagFwdDecl),
    (Field::Flags, 1 << 6, DebugInfoFlags::FlagArtificial),
    (Field::Flags, 1 << 7, DebugInfoFlags::FlagExplicit),
    (Field::Flags, 1 << 8, DebugInfoFlags::FlagPrototyped),
    (Field::Flags, 1 << 10, DebugInfoFlags::FlagObjectPointer),
    (Field::Flags, 1 << 12, DebugInfoFlags::FlagStaticMember),
    (Field::Flags, 1 << 13, DebugInfoFlags::FlagLValueReference),
    (Field::Flags, 1 << 14, DebugInfoFlags::FlagRValueReference),
    (Field::Flags, 1 << 22, DebugInfoFlags::FlagTypePassByValue),
    (Field::Flags, 1 << 23, DebugInfoFlags::FlagTypePassByReference),
    (Field::Flags, 1 << 24, DebugInfoFlags::FlagIsEnumClass),
    (Field::SpFlags, SP_LOCAL_TO_UNIT, DebugInfoFlags::FlagIsLocal),
    (Field::SpFlags, SP_DEFINITION, DebugInfoFlags::FlagIsDefinition),
    (Field::SpFlags, SP_OPTIMIZED, DebugInfoFlags::FlagIsOptimized),
    (Field::IsLocal, 1, DebugInfoFlags::FlagIsLocal),
    (Field::IsDefinition, 1, DebugInfoFlags::FlagIsDefinition),
];

/// The flags of any node. In both forms, public is private and protected at once.
pub(super) fn flags(node: &DebugNode) -> DebugInfoFlags {
    let set = FLAGS.iter().filter(|&&(field, bit, _)| node.int(field) & bit != 0);
    set.fold(DebugInfoFlags::None, |flags, row| flags | row.2)
}
