//! Literal operands, as words.

use smallvec::SmallVec;
use spirv_llc_ir::Align;
use spirv_llc_mc_desc::encode_string;

/// The literal operands of a decoration or an execution mode.
pub(crate) type Literals = SmallVec<[u32; 4]>;

/// The words of a string operand.
pub(crate) fn string_words(text: &str) -> Literals {
    encode_string(text.as_bytes()).collect()
}

/// An alignment as a literal that needs no escape. Claiming less is always safe.
pub(crate) fn alignment_word(align: Align) -> u32 {
    align.bytes().min(1 << 30) as u32
}
