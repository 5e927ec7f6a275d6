//! Reads fields of any width from a stream of bits.

/// A position in a stream. Past the end it reads zeros, so that callers check once a record and not
/// once a field.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    bytes: &'a [u8],
    /// In bits.
    pub(super) position: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(bytes: &'a [u8], position: usize) -> Self {
        Self { bytes, position }
    }

    /// The length of the whole stream, in bits.
    pub(super) fn len(&self) -> usize {
        self.bytes.len() * 8
    }

    /// The next 57 bits or more.
    #[inline(always)]
    pub(super) fn peek(&self) -> u64 {
        let at = self.position / 8;
        let word = match self.bytes.get(at..at + 8).and_then(<[u8]>::first_chunk) {
            Some(word) => u64::from_le_bytes(*word),
            None => last_word(self.bytes, at),
        };
        word >> (self.position % 8)
    }

    /// A field of up to 32 bits.
    #[inline(always)]
    pub(super) fn fixed(&mut self, width: u8) -> u64 {
        self.masked(width, (1 << width) - 1)
    }

    /// The same, with the mask for the width at hand.
    #[inline(always)]
    pub(super) fn masked(&mut self, width: u8, mask: u64) -> u64 {
        let field = self.peek() & mask;
        self.position += usize::from(width);
        field
    }

    /// A number in chunks of 2 to 16 bits, each with a top bit that says whether more follow.
    #[inline(always)]
    pub(super) fn vbr(&mut self, width: u8) -> u64 {
        // Most numbers have three chunks or fewer, which come from one word.
        let word = self.peek();
        let more = 1 << (width - 1);
        let payload = |chunk: u8| (word >> (chunk * width) & (more - 1)) << (chunk * (width - 1));
        let (chunks, number) = match () {
            _ if word & more == 0 => (1, payload(0)),
            _ if word >> width & more == 0 => (2, payload(0) | payload(1)),
            _ if word >> (2 * width) & more == 0 => (3, payload(0) | payload(1) | payload(2)),
            _ => {
                let first = self.fixed(width);
                return self.continue_vbr(width, first);
            }
        };
        self.position += chunks * usize::from(width);
        number
    }

    /// Fills `numbers` as [`vbr`](Self::vbr) would with a width of 6, but takes several from each
    /// word.
    #[inline(always)]
    pub(super) fn vbr6_array(&mut self, numbers: &mut [u64]) {
        const MORE: u64 = 0o40;
        const PAYLOAD: u64 = 0o37;
        // The top bit marks where the word's bits end.
        let fresh = |cursor: &Self| cursor.peek() & ((1 << 56) - 1) | 1 << 56;
        let mut word = fresh(self);
        for number in numbers {
            if word < 1 << 18 {
                word = fresh(self);
            }
            if word & MORE == 0 {
                *number = word & PAYLOAD;
                word >>= 6;
                self.position += 6;
            } else if word & MORE << 6 == 0 {
                *number = word & PAYLOAD | word >> 1 & PAYLOAD << 5;
                word >>= 12;
                self.position += 12;
            } else if word & MORE << 12 == 0 {
                *number = word & PAYLOAD | word >> 1 & PAYLOAD << 5 | word >> 2 & PAYLOAD << 10;
                word >>= 18;
                self.position += 18;
            } else {
                let first = self.fixed(6);
                *number = self.continue_vbr(6, first);
                word = 0;
            }
        }
    }

    /// A number in chunks of 2 to 32 bits, after a first chunk that says that more follow.
    #[inline(always)]
    pub(super) fn continue_vbr(&mut self, width: u8, first: u64) -> u64 {
        let more = 1 << (width - 1);
        let mut number = first - more;
        let mut shift = width - 1;
        // Stopping at 64 bits leaves an overlong number misread, as any other damage would.
        while shift < 64 {
            let chunk = self.fixed(width);
            number |= (chunk & (more - 1)) << shift;
            if chunk < more {
                break;
            }
            shift += width - 1;
        }
        number
    }

    /// Moves to a multiple of 32 bits.
    pub(super) fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    /// Takes bytes from an aligned position.
    pub(super) fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        let bytes = self.bytes.get(self.position / 8..)?.get(..count)?;
        self.position += count * 8;
        Some(bytes)
    }
}

#[cold]
fn last_word(bytes: &[u8], at: usize) -> u64 {
    bytes.iter().skip(at).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::Cursor;

    #[test]
    fn fields_cross_bytes_and_end_in_zeros() {
        let mut cursor = Cursor::new(&[0b1110_1101, 0b0000_0111], 0);
        assert_eq!((cursor.fixed(2), cursor.vbr(6), cursor.fixed(32)), (1, 27 | 7 << 5, 0));
    }

    #[test]
    fn an_array_reads_as_its_numbers_do_one_by_one() {
        let bytes: Vec<u8> =
            (0..4000u32).map(|at| (at.wrapping_mul(0x9E37_79B9) >> 13) as u8).collect();
        for start in 0..8 {
            let mut single = Cursor::new(&bytes, start);
            let mut whole = single;
            let mut numbers = [0; 3000];
            whole.vbr6_array(&mut numbers);
            assert_eq!(numbers, std::array::from_fn(|_| single.vbr(6)));
            assert_eq!(whole.position, single.position);
        }
    }

    #[test]
    fn an_endless_number_ends() {
        assert_eq!(Cursor::new(&[0xFF; 64], 0).vbr(6), u64::MAX);
    }
}
