//! A buffer of encoded instructions.

use crate::{Instructions, Opcode, encode_string};

/// The most words of an instruction whose first word has a clear top bit.
const MAX_SHORT_LENGTH: usize = i16::MAX as usize;

/// Few instructions have more words.
const USUAL_LENGTH: usize = 8;

/// Instructions, as words.
///
/// An instruction can hold 65,535 words. A longer one is dropped and remembered in
/// [`Section::oversized`], so that callers check once, not at each instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Section {
    words: Vec<u32>,
    oversized: Option<Opcode>,
    has_long_instruction: bool,
}

impl Section {
    /// An empty section.
    pub const fn new() -> Self {
        Self { words: Vec::new(), oversized: None, has_long_instruction: false }
    }

    /// Makes room for so many more words.
    pub fn reserve(&mut self, words: usize) {
        self.words.reserve(words);
    }

    /// Gives back the room that is not used.
    pub fn shrink_to_fit(&mut self) {
        self.words.shrink_to_fit();
    }

    /// Appends an instruction whose operands are already words.
    #[inline]
    pub fn push(&mut self, opcode: Opcode, operands: &[u32]) {
        self.push_parts(opcode, [], operands);
    }

    /// The quickest way, for a short instruction of a fixed length.
    #[inline(always)]
    pub fn push_array<const N: usize>(&mut self, opcode: Opcode, operands: [u32; N]) {
        const { assert!(N < USUAL_LENGTH) };
        let mut words = [opcode.header(1 + N as u16); USUAL_LENGTH];
        words[1..1 + N].copy_from_slice(&operands);
        self.words.extend_from_slice(&words[..1 + N]);
    }

    /// Appends an instruction whose operands are `first`, then `rest`.
    #[inline(always)]
    pub fn push_parts<const N: usize, W: Copy + Into<u32>>(
        &mut self,
        opcode: Opcode,
        first: [u32; N],
        rest: &[W],
    ) {
        let length = 1 + N + rest.len();
        let Some(header) = self.header(opcode, length) else { return };
        let mut words = [header; USUAL_LENGTH];
        words[1..1 + N].copy_from_slice(&first);
        if length <= USUAL_LENGTH {
            words[1 + N..].iter_mut().zip(rest).for_each(|(slot, &word)| *slot = word.into());
            // Copying a fixed number of words needs no call.
            let end = self.words.len() + length;
            self.words.extend_from_slice(&words);
            self.words.truncate(end);
        } else {
            self.words.extend_from_slice(&words[..=N]);
            self.words.extend(rest.iter().map(|&word| word.into()));
        }
    }

    /// The first word of an instruction, unless it is too long.
    #[inline(always)]
    fn header(&mut self, opcode: Opcode, word_count: usize) -> Option<u32> {
        if word_count > MAX_SHORT_LENGTH {
            self.has_long_instruction = true;
            if word_count > u16::MAX.into() {
                self.oversized.get_or_insert(opcode);
                return None;
            }
        }
        Some(opcode.header(word_count as u16))
    }

    /// Starts an instruction, which ends when the encoder is dropped.
    ///
    /// ```
    /// # use spirv_llc_mc_desc::{Id, Opcode, Section};
    /// let mut section = Section::new();
    /// section.begin(Opcode::Name).word(Id(7)).string("main");
    /// assert_eq!(section.words(), [Opcode::Name.header(4), 7, u32::from_le_bytes(*b"main"), 0]);
    /// ```
    #[inline]
    pub fn begin(&mut self, opcode: Opcode) -> Encoder<'_> {
        let start = self.words.len();
        self.words.push(0);
        Encoder { section: self, start, opcode }
    }

    /// Appends another section's instructions.
    pub fn append(&mut self, other: &Section) {
        self.words.extend_from_slice(&other.words);
        self.oversized = self.oversized.or(other.oversized);
        self.has_long_instruction |= other.has_long_instruction;
    }

    /// The encoded words.
    #[inline]
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The encoded words, for patching operands.
    #[inline]
    pub fn words_mut(&mut self) -> &mut [u32] {
        &mut self.words
    }

    /// The instructions, in order.
    pub fn instructions(&self) -> Instructions<'_> {
        Instructions(&self.words)
    }

    /// Whether some instruction's length may set the top bit of its first word.
    pub fn has_long_instruction(&self) -> bool {
        self.has_long_instruction
    }

    /// The first instruction that was dropped for its length.
    pub fn oversized(&self) -> Option<Opcode> {
        self.oversized
    }
}

/// An instruction being appended to a [`Section`].
pub struct Encoder<'a> {
    section: &'a mut Section,
    start: usize,
    opcode: Opcode,
}

impl Encoder<'_> {
    /// Adds an id, an enumerant or a literal word.
    #[inline]
    pub fn word(&mut self, word: impl Into<u32>) -> &mut Self {
        self.section.words.push(word.into());
        self
    }

    /// Adds several one-word operands.
    #[inline]
    pub fn words<W: Copy + Into<u32>>(&mut self, words: &[W]) -> &mut Self {
        self.section.words.extend(words.iter().map(|&word| word.into()));
        self
    }

    /// Adds a string, up to its first zero byte.
    pub fn string(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.section.words.extend(encode_string(text.as_ref()));
        self
    }
}

impl Drop for Encoder<'_> {
    #[inline]
    fn drop(&mut self) {
        let Self { section, start, opcode } = self;
        match section.header(*opcode, section.words.len() - *start) {
            Some(header) => section.words[*start] = header,
            None => section.words.truncate(*start),
        }
    }
}
