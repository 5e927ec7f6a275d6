//! The numbers behind the names of DWARF's constants and of LLVM's debug flags.

use std::fmt::{Display, from_fn};

use crate::debug_info::{SP_DEFINITION, SP_LOCAL_TO_UNIT, SP_OPTIMIZED};

/// `DW_TAG_base_type`.
pub const TAG_BASE_TYPE: u64 = 0x24;
/// `DW_TAG_member`.
pub const TAG_MEMBER: u64 = 0x0D;
/// `DW_TAG_inheritance`.
pub const TAG_INHERITANCE: u64 = 0x1C;

type Names = &'static [(&'static str, u64)];

#[rustfmt::skip]
const TAGS: Names = &[
    ("member", TAG_MEMBER), ("pointer_type", 0x0F), ("typedef", 0x16), ("const_type", 0x26), ("structure_type", 0x13),
    ("array_type", 0x01), ("class_type", 0x02), ("enumeration_type", 0x04), ("reference_type", 0x10),
    ("string_type", 0x12), ("subroutine_type", 0x15), ("union_type", 0x17), ("variant", 0x19), ("inheritance", TAG_INHERITANCE),
    ("ptr_to_member_type", 0x1F), ("set_type", 0x20), ("subrange_type", 0x21), ("base_type", TAG_BASE_TYPE),
    ("friend", 0x2A), ("namelist", 0x2B), ("template_type_parameter", 0x2F),
    ("template_value_parameter", 0x30), ("variant_part", 0x33), ("variable", 0x34),
    ("volatile_type", 0x35), ("restrict_type", 0x37), ("unspecified_type", 0x3B), ("rvalue_reference_type", 0x42),
    ("template_alias", 0x43), ("atomic_type", 0x47), ("immutable_type", 0x4B),
    ("GNU_template_template_param", 0x4106), ("GNU_template_parameter_pack", 0x4107), ("LLVM_ptrauth_type", 0x4300),
];

#[rustfmt::skip]
const ENCODINGS: Names = &[
    ("address", 1), ("boolean", 2), ("complex_float", 3), ("float", 4), ("signed", 5), ("signed_char", 6),
    ("unsigned", 7), ("unsigned_char", 8), ("imaginary_float", 9), ("packed_decimal", 10), ("numeric_string", 11),
    ("edited", 12), ("signed_fixed", 13), ("unsigned_fixed", 14), ("decimal_float", 15), ("UTF", 16), ("UCS", 17),
    ("ASCII", 18),
];

#[rustfmt::skip]
const LANGUAGES: Names = &[
    ("C89", 0x01), ("C", 0x02), ("C_plus_plus", 0x04), ("Fortran77", 0x07), ("Fortran90", 0x08), ("C99", 0x0C),
    ("Fortran95", 0x0E), ("D", 0x13), ("Python", 0x14), ("OpenCL", 0x15), ("C_plus_plus_03", 0x19),
    ("C_plus_plus_11", 0x1A), ("Rust", 0x1C), ("C11", 0x1D), ("Swift", 0x1E), ("Julia", 0x1F),
    ("C_plus_plus_14", 0x21), ("Fortran03", 0x22), ("Fortran08", 0x23), ("Zig", 0x27), ("C_plus_plus_17", 0x2A),
    ("C_plus_plus_20", 0x2B), ("C17", 0x2C), ("Fortran18", 0x2D), ("HIP", 0x30), ("Mojo", 0x33), ("GLSL", 0x34),
    ("GLSL_ES", 0x35), ("HLSL", 0x36), ("OpenCL_CPP", 0x37), ("CPP_for_OpenCL", 0x38), ("SYCL", 0x39),
];

#[rustfmt::skip]
const OPERATIONS: Names = &[
    ("deref", 0x06), ("constu", 0x10), ("consts", 0x11), ("dup", 0x12), ("drop", 0x13), ("over", 0x14), ("pick", 0x15),
    ("swap", 0x16), ("rot", 0x17), ("xderef", 0x18), ("abs", 0x19), ("and", 0x1A), ("div", 0x1B), ("minus", 0x1C),
    ("mod", 0x1D), ("mul", 0x1E), ("neg", 0x1F), ("not", 0x20), ("or", 0x21), ("plus", 0x22), ("plus_uconst", 0x23),
    ("shl", 0x24), ("shr", 0x25), ("shra", 0x26), ("xor", 0x27), ("eq", 0x29), ("ge", 0x2A), ("gt", 0x2B),
    ("le", 0x2C), ("lt", 0x2D), ("ne", 0x2E), ("lit0", 0x30), ("bit_piece", 0x9D), ("deref_size", 0x94),
    ("xderef_size", 0x95), ("push_object_address", 0x97), ("stack_value", 0x9F),
    ("LLVM_fragment", 0x1000), ("LLVM_convert", 0x1001), ("LLVM_tag_offset", 0x1002), ("LLVM_entry_value", 0x1003),
    ("LLVM_implicit_pointer", 0x1004), ("LLVM_arg", 0x1005), ("LLVM_extract_bits_sext", 0x1006),
    ("LLVM_extract_bits_zext", 0x1007),
];

#[rustfmt::skip]
const FLAGS: Names = &[
    ("Zero", 0), ("Private", 1), ("Protected", 2), ("Public", 3), ("FwdDecl", 1 << 2), ("AppleBlock", 1 << 3),
    ("Virtual", 1 << 5), ("Artificial", 1 << 6), ("Explicit", 1 << 7), ("Prototyped", 1 << 8),
    ("ObjcClassComplete", 1 << 9), ("ObjectPointer", 1 << 10), ("Vector", 1 << 11), ("StaticMember", 1 << 12),
    ("LValueReference", 1 << 13), ("RValueReference", 1 << 14), ("ExportSymbols", 1 << 15),
    ("SingleInheritance", 1 << 16), ("MultipleInheritance", 2 << 16), ("VirtualInheritance", 3 << 16),
    ("IntroducedVirtual", 1 << 18), ("BitField", 1 << 19), ("NoReturn", 1 << 20), ("TypePassByValue", 1 << 22),
    ("TypePassByReference", 1 << 23), ("FixedEnum", 1 << 24), ("EnumClass", 1 << 24), ("Thunk", 1 << 25),
    ("NonTrivial", 1 << 26), ("BigEndian", 1 << 27), ("LittleEndian", 1 << 28), ("AllCallsDescribed", 1 << 29),
];

#[rustfmt::skip]
const SUBPROGRAM_FLAGS: Names = &[
    ("Zero", 0), ("Virtual", 1), ("PureVirtual", 2), ("LocalToUnit", SP_LOCAL_TO_UNIT), ("Definition", SP_DEFINITION),
    ("Optimized", SP_OPTIMIZED), ("Pure", 1 << 5), ("Elemental", 1 << 6), ("Recursive", 1 << 7),
    ("MainSubprogram", 1 << 8), ("Deleted", 1 << 9),
];

/// The constants whose names start alike.
#[derive(Clone, Copy)]
pub(crate) enum Family {
    Tag,
    Encoding,
    Language,
    Operation,
    Flag,
    SubprogramFlag,
}

impl Family {
    const ALL: [Self; 6] = [
        Self::Tag,
        Self::Encoding,
        Self::Language,
        Self::Operation,
        Self::Flag,
        Self::SubprogramFlag,
    ];

    fn prefix_and_names(self) -> (&'static str, Names) {
        match self {
            Self::Tag => ("DW_TAG_", TAGS),
            Self::Encoding => ("DW_ATE_", ENCODINGS),
            Self::Language => ("DW_LANG_", LANGUAGES),
            Self::Operation => ("DW_OP_", OPERATIONS),
            Self::Flag => ("DIFlag", FLAGS),
            Self::SubprogramFlag => ("DISPFlag", SUBPROGRAM_FLAGS),
        }
    }

    /// The name of a constant, or its number if it has none here.
    pub(crate) fn spell(self, number: u64) -> impl Display {
        let (prefix, names) = self.prefix_and_names();
        from_fn(move |f| match names.iter().find(|&&(_, known)| known == number) {
            Some((name, _)) => write!(f, "{prefix}{name}"),
            None => write!(f, "{number}"),
        })
    }

    /// A set of flags, such as `DIFlagPublic | DIFlagPrototyped`.
    pub(crate) fn spell_set(self, mut flags: u64) -> String {
        let (prefix, names) = self.prefix_and_names();
        let mut words = Vec::new();
        // In the tables a name for two bits follows those for each, and a new name an old one.
        for &(name, bits) in names.iter().rev() {
            if bits != 0 && flags & bits == bits {
                flags &= !bits;
                words.insert(0, format!("{prefix}{name}"));
            }
        }
        if flags != 0 || words.is_empty() {
            words.push(flags.to_string());
        }
        words.join(" | ")
    }
}

/// The number that a name such as `DW_TAG_member` stands for.
pub fn constant(name: &[u8]) -> Option<u64> {
    let (rest, names) = Family::ALL.into_iter().find_map(|family| {
        let (prefix, names) = family.prefix_and_names();
        Some((name.strip_prefix(prefix.as_bytes())?, names))
    })?;
    names.iter().find(|(known, _)| known.as_bytes() == rest).map(|&(_, number)| number)
}

/// How many numbers follow an operation in a `DIExpression`.
pub(crate) fn argument_count(operation: u64) -> usize {
    let name = OPERATIONS.iter().find(|&&(_, known)| known == operation).map(|&(name, _)| name);
    match name.unwrap_or_default() {
        "constu" | "consts" | "pick" | "plus_uconst" | "deref_size" | "xderef_size" => 1,
        "LLVM_tag_offset" | "LLVM_entry_value" | "LLVM_arg" => 1,
        "bit_piece" | "LLVM_fragment" | "LLVM_convert" => 2,
        "LLVM_extract_bits_sext" | "LLVM_extract_bits_zext" => 2,
        _ => 0,
    }
}
