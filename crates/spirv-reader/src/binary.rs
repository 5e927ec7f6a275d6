//! Bytes to words, and words to instructions.

use std::fmt::Display;

use spirv_llc_ir::ErrorKind;
use spirv_llc_ir::limits::TypeError;
use spirv_llc_ir_reader::{Position, ReadError};
use spirv_llc_mc_desc::{Opcode, Version, decode_string};

use crate::Result;

const MAGIC_NUMBER: u32 = 0x0723_0203;
pub(crate) const HEADER_WORDS: u32 = 5;

/// Whether `input` starts as SPIR-V does, in either byte order.
pub fn is_spirv(input: &[u8]) -> bool {
    input.starts_with(&MAGIC_NUMBER.to_le_bytes()) || input.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

#[cold]
pub(crate) fn error_at(at: u32, kind: ErrorKind, message: impl Display) -> ReadError {
    ReadError::new(message.to_string(), Position::Word(at)).with_kind(kind)
}

#[cold]
pub(crate) fn damaged(at: u32, what: impl Display) -> ReadError {
    error_at(at, ErrorKind::Invalid, format_args!("the SPIR-V module is damaged: {what}"))
}

/// A module as words in the host's byte order.
pub(crate) struct Binary {
    pub(crate) version: Version,
    pub(crate) generator: u32,
    /// Every id is below it.
    pub(crate) id_bound: u32,
    words: Vec<u32>,
}

impl Binary {
    pub(crate) fn new(input: &[u8]) -> Result<Self> {
        if !is_spirv(input) {
            let message = "the input is not a SPIR-V binary: it lacks the magic number";
            return Err(error_at(0, ErrorKind::Invalid, message));
        }
        let (chunks, rest) = input.as_chunks::<4>();
        let Ok(length) = u32::try_from(chunks.len()) else {
            return Err(error_at(0, ErrorKind::Limit, "the module has more than 2³² words"));
        };
        if !rest.is_empty() {
            return Err(damaged(length, "it ends within a word"));
        }
        let mut words: Vec<u32> = chunks.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
        if words[0] != MAGIC_NUMBER {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        let &[_, version, generator, id_bound, _, ..] = words.as_slice() else {
            return Err(damaged(length, "it ends within its header"));
        };
        let [_, major, minor, _] = version.to_be_bytes();
        let Some(version) = Version::new(major, minor) else {
            let message = format_args!("SPIR-V {major}.{minor} is not among versions 1.0 to 1.6");
            return Err(error_at(1, ErrorKind::Unsupported, message));
        };
        Ok(Self { version, generator, id_bound, words })
    }

    pub(crate) fn len(&self) -> u32 {
        self.words.len() as u32
    }

    /// The instruction that starts at a word, if it fits the module and has its result.
    #[inline]
    pub(crate) fn checked_inst(&self, at: u32) -> Option<Inst<'_>> {
        let header = *self.words.get(at as usize)?;
        let opcode = Opcode(header as u16);
        let end = at as usize + (header >> 16) as usize;
        let mut args = self.words.get(at as usize + 1..end)?;
        let mut take =
            |has_it: bool| if has_it { args.split_off_first().copied() } else { Some(0) };
        let result_type = take(opcode.has_type())?;
        let result = take(opcode.has_result())?;
        Some(Inst { opcode, at, end: end as u32, result_type, result, args })
    }

    /// An instruction that the index has found.
    #[inline]
    pub(crate) fn inst(&self, at: u32) -> Inst<'_> {
        self.checked_inst(at).expect("the index has checked every instruction")
    }

    /// The instructions from one that the index has found up to the word `end`.
    #[inline]
    pub(crate) fn insts(&self, mut at: u32, end: u32) -> impl Iterator<Item = Inst<'_>> {
        std::iter::from_fn(move || {
            let inst = (at < end).then(|| self.inst(at))?;
            at = inst.end;
            Some(inst)
        })
    }

    /// Why there is no [`checked_inst`](Self::checked_inst) at a word of the module.
    #[cold]
    pub(crate) fn misfit(&self, at: u32) -> ReadError {
        let header = self.words[at as usize];
        let opcode = Opcode(header as u16);
        match header >> 16 {
            0 => damaged(at, "an instruction has a length of no words"),
            length if length > self.len() - at => {
                damaged(at, format_args!("it ends within an {opcode}"))
            }
            _ => damaged(at, format_args!("an {opcode} has no result")),
        }
    }
}

/// One instruction, with its place for errors.
#[derive(Clone, Copy)]
pub(crate) struct Inst<'a> {
    pub(crate) opcode: Opcode,
    /// The offset of its first word.
    pub(crate) at: u32,
    /// The offset of the next instruction.
    pub(crate) end: u32,
    /// An id, or 0 if it has none.
    pub(crate) result_type: u32,
    /// An id, or 0 if it has none.
    pub(crate) result: u32,
    /// The words after those.
    pub(crate) args: &'a [u32],
}

impl<'a> Inst<'a> {
    /// The first `N` words of its operands.
    #[inline]
    pub(crate) fn take<const N: usize>(self) -> Result<[u32; N]> {
        self.args.first_chunk().copied().ok_or_else(|| self.invalid("has too few operands"))
    }

    /// The words of its operands from one on.
    #[inline]
    pub(crate) fn rest(self, first: usize) -> &'a [u32] {
        self.args.get(first..).unwrap_or_default()
    }

    /// `what` continues a sentence that starts with the opcode.
    #[cold]
    pub(crate) fn error(self, kind: ErrorKind, what: impl Display) -> ReadError {
        error_at(self.at, kind, format_args!("{} {what}", self.opcode))
    }

    #[cold]
    pub(crate) fn invalid(self, what: impl Display) -> ReadError {
        self.error(ErrorKind::Invalid, what)
    }

    #[cold]
    pub(crate) fn unsupported(self, what: impl Display) -> ReadError {
        self.error(ErrorKind::Unsupported, what)
    }

    /// The error for an instruction that has no translation.
    #[cold]
    pub(crate) fn unknown(self) -> ReadError {
        match self.opcode.is_known() {
            true => self.unsupported("has no meaning here in a kernel module"),
            false => self.unsupported("is of no extension that is known"),
        }
    }

    #[cold]
    pub(crate) fn bad_type(self, error: TypeError) -> ReadError {
        error_at(self.at, error.kind(), error)
    }

    /// Refuses the instruction unless the types of its operands and its result `fit`.
    #[inline]
    pub(crate) fn ensure(self, fit: bool) -> Result<()> {
        if fit { Ok(()) } else { Err(self.misfit()) }
    }

    #[cold]
    pub(crate) fn misfit(self) -> ReadError {
        self.invalid("has operands or a result that do not fit it")
    }
}

/// The string that `words` start with. Bytes that are not UTF-8 are replaced.
pub(crate) fn text(words: &[u32]) -> String {
    String::from_utf8(decode_string(words).collect())
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// What follows the string that `words` start with.
pub(crate) fn after_text(words: &[u32]) -> &[u32] {
    let last = words.iter().position(|word| word.to_le_bytes().contains(&0));
    last.map_or(&[], |last| &words[last + 1..])
}
