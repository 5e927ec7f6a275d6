//! Reads fields of any width from a stream of bits.

use std::hint::cold_path;

/// How many bits of a stream [`peek`] gives at least, and a [`Cursor`] holds after a refill.
pub(super) const WINDOW_BITS: u32 = 57;

/// A position in a stream. Past the end it reads zeros, so that callers check once a record and not
/// once a field.
///
/// It holds the next bits in one word, so that most fields cost only a mask and a shift.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    bytes: &'a [u8],
    /// The next bits, lowest first.
    window: u64,
    /// How many of them there are.
    held: usize,
    /// The position in the stream that follows them.
    window_end: usize,
}

/// The bits of `bytes` from `position` on: [`WINDOW_BITS`] or more.
#[inline(always)]
pub(super) fn peek(bytes: &[u8], position: usize) -> u64 {
    let at = position / 8;
    let word = match bytes.get(at..at + 8).and_then(<[u8]>::first_chunk) {
        Some(word) => u64::from_le_bytes(*word),
        None => last_word(bytes, at),
    };
    word >> (position % 8)
}

#[cold]
fn last_word(bytes: &[u8], at: usize) -> u64 {
    bytes.iter().skip(at).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

impl<'a> Cursor<'a> {
    /// `position` is in bits.
    #[inline(always)]
    pub(super) fn new(bytes: &'a [u8], position: usize) -> Self {
        let held = 64 - position % 8;
        Self { bytes, window: peek(bytes, position), held, window_end: position + held }
    }

    /// The whole stream.
    pub(super) fn stream(&self) -> &'a [u8] {
        self.bytes
    }

    /// In bits.
    #[inline(always)]
    pub(super) fn position(&self) -> usize {
        self.window_end - self.held
    }

    #[inline(always)]
    pub(super) fn seek(&mut self, position: usize) {
        *self = Self::new(self.bytes, position);
    }

    /// Makes the window hold so many bits.
    #[inline(always)]
    fn fill(&mut self, width: u8) {
        if self.held < width.into() {
            cold_path();
            self.seek(self.position());
        }
    }

    /// Passes over bits that the window holds.
    #[inline(always)]
    fn skip(&mut self, width: u8) {
        self.window >>= width;
        self.held -= usize::from(width);
    }

    /// A field of up to 32 bits.
    #[inline(always)]
    pub(super) fn fixed(&mut self, width: u8) -> u64 {
        self.masked(width, (1 << width) - 1)
    }

    /// The same, with the mask for the width at hand.
    #[inline(always)]
    pub(super) fn masked(&mut self, width: u8, mask: u64) -> u64 {
        self.fill(width);
        let field = self.window & mask;
        self.skip(width);
        field
    }

    /// A number in chunks of 2 to 32 bits, each with a top bit that says whether more follow.
    #[inline(always)]
    pub(super) fn vbr(&mut self, width: u8) -> u64 {
        match self.fixed(width) {
            only if only < 1 << (width - 1) => only,
            first => self.continue_vbr(width, first),
        }
    }

    /// The same for the commonest width, 6. Most numbers have four chunks or fewer, which are
    /// taken without a loop.
    #[inline(always)]
    pub(super) fn vbr6(&mut self) -> u64 {
        self.fill(4 * 6);
        let window = self.window;
        let mut number = 0;
        for chunk in 0..4 {
            number |= window >> chunk & 0o37 << (5 * chunk);
            if window & 0o40 << (6 * chunk) == 0 {
                self.skip(6 * (chunk + 1));
                return number;
            }
        }
        cold_path();
        self.skip(4 * 6);
        self.finish_vbr(6, number, 4 * 5)
    }

    /// The rest of a number in chunks, after a first that says that more follow.
    #[inline(always)]
    pub(super) fn continue_vbr(&mut self, width: u8, first: u64) -> u64 {
        let more = 1 << (width - 1);
        let second = self.fixed(width);
        let number = (first - more) | (second & (more - 1)) << (width - 1);
        if second < more { number } else { self.finish_vbr(width, number, 2 * (width - 1)) }
    }

    /// Adds the other chunks to a number that has `known_bits` so far.
    #[inline(always)]
    fn finish_vbr(&mut self, width: u8, number: u64, known_bits: u8) -> u64 {
        // It takes no reference to the cursor, which can then stay in registers.
        #[inline(never)]
        fn read(bytes: &[u8], position: usize, width: u8, mut shift: u8) -> (u64, usize) {
            let mut cursor = Cursor::new(bytes, position);
            let more = 1 << (width - 1);
            let mut high_bits = 0;
            // Stopping at 64 bits leaves an overlong number misread, as any other damage would.
            while shift < 64 {
                let chunk = cursor.fixed(width);
                high_bits |= (chunk & (more - 1)) << shift;
                if chunk < more {
                    break;
                }
                shift += width - 1;
            }
            (high_bits, cursor.position())
        }

        let (high_bits, end) = read(self.bytes, self.position(), width, known_bits);
        self.seek(end);
        number | high_bits
    }

    /// Moves to a multiple of 32 bits.
    #[inline(always)]
    pub(super) fn align(&mut self) {
        self.seek(self.position().next_multiple_of(32));
    }

    /// Takes bytes from an aligned position.
    #[inline(always)]
    pub(super) fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        let position = self.position();
        let bytes = self.bytes.get(position / 8..)?.get(..count)?;
        self.seek(position + count * 8);
        Some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::Cursor;

    fn noise() -> Vec<u8> {
        (0..4000u32).map(|at| (at.wrapping_mul(0x9E37_79B9) >> 13) as u8).collect()
    }

    #[test]
    fn fields_cross_bytes_and_end_in_zeros() {
        let mut cursor = Cursor::new(&[0b1110_1101, 0b0000_0111], 0);
        assert_eq!((cursor.fixed(2), cursor.vbr(6), cursor.fixed(32)), (1, 27 | 7 << 5, 0));
        assert_eq!([cursor.fixed(32), cursor.fixed(32), cursor.fixed(32)], [0; 3]);
    }

    #[test]
    fn a_field_of_any_width_is_its_bits_at_any_position() {
        let bytes = noise();
        let bit = |at: usize| u64::from(bytes[at / 8] >> (at % 8) & 1);
        let mut cursor = Cursor::new(&bytes, 0);
        let mut position = 0;
        for width in (0..=32).cycle().take(1500) {
            let expected = (0..width).map(|at| bit(position + at) << at).sum();
            assert_eq!(cursor.fixed(width as u8), expected);
            position += width;
            assert_eq!(cursor.position(), position);
        }
    }

    #[test]
    fn the_commonest_width_reads_as_any_other() {
        let bytes = noise();
        for start in 0..8 {
            let mut general = Cursor::new(&bytes, start);
            let mut special = general;
            for _ in 0..3000 {
                assert_eq!(special.vbr6(), general.vbr(6));
                assert_eq!(special.position(), general.position());
            }
        }
    }

    #[test]
    fn an_endless_number_ends() {
        assert_eq!(Cursor::new(&[0xFF; 64], 0).vbr6(), u64::MAX);
    }
}
