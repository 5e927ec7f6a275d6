//! A buffer of encoded instructions.

use crate::{Instructions, Opcode, encode_string};

/// Instructions, as words.
///
/// An instruction can hold 65,535 words. A longer one is dropped and remembered in
/// [`Section::oversized`], so that callers check once, not at each instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Section {
    words: Vec<u32>,
    oversized: Option<Opcode>,
}

impl Section {
    /// An empty section.
    pub const fn new() -> Self {
        Self { words: Vec::new(), oversized: None }
    }

    /// Appends an instruction whose operands are already words.
    #[inline]
    pub fn push(&mut self, opcode: Opcode, operands: &[u32]) {
        self.push_parts(opcode, [], operands);
    }

    /// Appends an instruction whose operands are `first`, then `rest`. Its length is known, so it
    /// is the quickest way.
    #[inline(always)]
    pub fn push_parts<const N: usize, W: Copy + Into<u32>>(
        &mut self,
        opcode: Opcode,
        first: [u32; N],
        rest: &[W],
    ) {
        let Ok(word_count) = u16::try_from(1 + N + rest.len()) else {
            self.oversized.get_or_insert(opcode);
            return;
        };
        self.words.push(opcode.header(word_count));
        self.words.extend_from_slice(&first);
        rest.iter().for_each(|&word| self.words.push(word.into()));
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
        let Section { words, oversized } = self.section;
        match u16::try_from(words.len() - self.start) {
            Ok(word_count) => words[self.start] = self.opcode.header(word_count),
            Err(_) => {
                words.truncate(self.start);
                oversized.get_or_insert(self.opcode);
            }
        }
    }
}
