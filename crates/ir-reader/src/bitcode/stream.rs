//! LLVM's bitstream container: nested blocks of records, which abbreviations compress.

use super::abbreviation::{self, Abbreviation, FewOperands};
use super::codes::block;
use super::cursor::{Cursor, WINDOW_BITS, peek};
use super::record::Record;
use super::{Result, damaged};
use crate::ReadError;

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

/// The abbreviations that every block of a kind starts with.
#[derive(Default)]
pub(super) struct BlockInfo([Vec<Abbreviation>; block::COUNT]);

impl BlockInfo {
    /// Adds those of a block-info block.
    pub(super) fn read(&mut self, span: Span<'_>) -> Result<()> {
        const SET_BLOCK_ID: u32 = 1;
        let mut block = Block::new(span, &[]);
        let mut record = Record::default();
        let mut subject = None;
        loop {
            let entry = block.next(&mut record)?;
            if let Some(list) = subject.and_then(|id: usize| self.0.get_mut(id)) {
                list.append(&mut block.own);
            }
            block.own.clear();
            match entry {
                Entry::Record(SET_BLOCK_ID) => subject = usize::try_from(record.get(0)?).ok(),
                Entry::End => return Ok(()),
                _ => {}
            }
        }
    }

    /// Starts to read a block.
    pub(super) fn enter<'a, 'i>(&'i self, span: Span<'a>) -> Block<'a, 'i> {
        Block::new(span, self.0.get(span.id as usize).map_or(&[], Vec::as_slice))
    }
}

/// Where a block lies. Passing over one costs nothing.
#[derive(Clone, Copy)]
pub(super) struct Span<'a> {
    pub(super) id: u32,
    stream: &'a [u8],
    /// Of the next entry, in bits.
    position: usize,
    end: usize,
    id_width: u8,
}

impl<'a> Span<'a> {
    /// Reads a block's header and moves past the block, which must end by `limit`.
    fn read(cursor: &mut Cursor<'a>, limit: usize) -> Result<Self> {
        let id = cursor.vbr(8);
        let id_width = cursor.vbr(4);
        cursor.align();
        let length = cursor.fixed(32) * 32;
        let position = cursor.position();
        if length > limit.saturating_sub(position) as u64 || length == 0 {
            return Err(damaged(position, "a block runs past the end: the file may be cut short"));
        }
        let (Ok(id), 2..=32) = (u32::try_from(id), id_width) else {
            return Err(damaged(position, "a block has a malformed header"));
        };
        let end = position + length as usize;
        cursor.seek(end);
        Ok(Self { id, stream: cursor.stream(), position, end, id_width: id_width as u8 })
    }

    /// The next block at the top level of a file, if what follows is more than padding.
    pub(super) fn top_level(cursor: &mut Cursor<'a>) -> Result<Option<Self>> {
        if cursor.fixed(2) == ENTER_BLOCK {
            Self::read(cursor, cursor.stream().len() * 8).map(Some)
        } else {
            Ok(None)
        }
    }

    /// The size of the block.
    pub(super) fn bits(&self) -> usize {
        self.end - self.position
    }
}

/// What comes next in a block.
pub(super) enum Entry<'a, R = u32> {
    /// A record: its code, or an [`OpenRecord`].
    Record(R),
    Block(Span<'a>),
    End,
}

/// A block that is being read.
pub(super) struct Block<'a, 'i> {
    span: Span<'a>,
    id_mask: u64,
    inherited: &'i [Abbreviation],
    own: Vec<Abbreviation>,
}

impl<'a, 'i> Block<'a, 'i> {
    /// A block that inherits no abbreviations.
    pub(super) fn plain(span: Span<'a>) -> Self {
        Self::new(span, &[])
    }

    fn new(span: Span<'a>, inherited: &'i [Abbreviation]) -> Self {
        Self { span, id_mask: (1 << span.id_width) - 1, inherited, own: Vec::new() }
    }

    /// Reads the next record into `record`, or passes over the next block.
    #[inline(always)]
    pub(super) fn next(&mut self, record: &mut Record<'a>) -> Result<Entry<'a>> {
        Ok(match self.open(record)? {
            Entry::Record(open) => Entry::Record(open.read(record)?),
            Entry::Block(span) => Entry::Block(span),
            Entry::End => Entry::End,
        })
    }

    /// The same, but of a record it reads only the code. `record` gets its position.
    #[inline(always)]
    pub(super) fn open(
        &mut self,
        record: &mut Record<'a>,
    ) -> Result<Entry<'a, OpenRecord<'a, '_>>> {
        let (id, mut cursor) = loop {
            let Span { stream, position, id_width, .. } = self.span;
            let mut cursor = Cursor::new(stream, position);
            record.position = position;
            match cursor.masked(id_width, self.id_mask) {
                id @ UNABBREVIATED.. => break (id, cursor),
                END_BLOCK => return self.end(cursor.position()).map(|()| Entry::End),
                ENTER_BLOCK => return self.pass_block(cursor.position()).map(Entry::Block),
                DEFINE_ABBREVIATION => self.define_abbreviation(cursor.position())?,
            }
        };
        let (code, abbreviation) = if id == UNABBREVIATED {
            (cursor.vbr6(), &abbreviation::PLAIN)
        } else {
            let index = (id - FIRST_ABBREVIATION) as usize;
            let found =
                self.inherited.get(index).or_else(|| self.own.get(index - self.inherited.len()));
            let abbreviation = found.ok_or_else(|| misshapen(record))?;
            (abbreviation.read_code(&mut cursor), abbreviation)
        };
        Ok(Entry::Record(OpenRecord {
            code: code as u32,
            cursor,
            abbreviation,
            block: &mut self.span,
        }))
    }

    /// Passes over unabbreviated records with this code and three operands, while the second is
    /// small and `is_ignored`. Most memory accesses have such a record for their alias metadata,
    /// and this takes it from one word.
    pub(super) fn skip_triples(&mut self, code: u32, is_ignored: impl Fn(u64) -> bool) {
        // In each 6-bit chunk, the bit that says whether more follow.
        const MORE: u64 = 0o40_40_40_40_40_40_40;
        // The length of a number, or else one that no word holds.
        let length = |word: u64| (!word & MORE).trailing_zeros() + 1;
        let Span { stream, mut position, end, id_width, .. } = self.span;
        let header = UNABBREVIATED | (u64::from(code) | 3 << 6) << id_width;
        let header_width = u32::from(id_width) + 12;
        let header_mask = (1 << header_width) - 1;
        while position < end {
            let word = peek(stream, position);
            let second_at = header_width + length(word >> header_width);
            let second = word.unbounded_shr(second_at) & 0o77;
            let width = second_at + 6 + length(word.unbounded_shr(second_at + 6));
            if word & header_mask != header
                || width > WINDOW_BITS
                || second >= 0o40
                || !is_ignored(second)
            {
                break;
            }
            // The next records mostly differ from this one only in the digits of their first and
            // last operands, so one comparison passes each.
            let shape =
                (header_mask | MORE << header_width | 0o77 << second_at) & ((1 << width) - 1);
            while position < end && peek(stream, position) & shape == word & shape {
                position += width as usize;
            }
        }
        self.span.position = position;
    }

    /// Checks that the block's last entry ends at `position`.
    #[inline(never)]
    fn end(&self, position: usize) -> Result<()> {
        match position.next_multiple_of(32) == self.span.end {
            true => Ok(()),
            false => Err(damaged(position, "a block does not end where its header says")),
        }
    }

    #[inline(never)]
    fn pass_block(&mut self, position: usize) -> Result<Span<'a>> {
        let inner = Span::read(&mut Cursor::new(self.span.stream, position), self.span.end)?;
        self.span.position = inner.end;
        Ok(inner)
    }

    #[inline(never)]
    fn define_abbreviation(&mut self, position: usize) -> Result<()> {
        let mut cursor = Cursor::new(self.span.stream, position);
        let abbreviation = Abbreviation::read(&mut cursor)
            .filter(|_| cursor.position() <= self.span.end)
            .ok_or_else(|| damaged(cursor.position(), "an abbreviation is malformed"))?;
        self.own.push(abbreviation);
        self.span.position = cursor.position();
        Ok(())
    }

    /// Reads the next record, passing over blocks, and gives its code; `None` at the end.
    pub(super) fn next_record(&mut self, record: &mut Record<'a>) -> Result<Option<u32>> {
        loop {
            match self.next(record)? {
                Entry::Record(code) => return Ok(Some(code)),
                Entry::Block(_) => {}
                Entry::End => return Ok(None),
            }
        }
    }
}

/// A record whose code is read. Its block moves on once the operands are read too.
pub(super) struct OpenRecord<'a, 'b> {
    pub(super) code: u32,
    cursor: Cursor<'a>,
    abbreviation: &'b Abbreviation,
    block: &'b mut Span<'a>,
}

impl<'a> OpenRecord<'a, '_> {
    /// Reads the operands into `record`, and gives the code.
    #[inline(always)]
    pub(super) fn read(mut self, record: &mut Record<'a>) -> Result<u32> {
        let mut cursor = self.cursor;
        let read = self.abbreviation.read_operands(&mut cursor, self.block.end, record);
        read.and_then(|()| self.close(cursor)).ok_or_else(|| misshapen(record))?;
        Ok(self.code)
    }

    /// Reads the operands as [`Abbreviation::read_few`] does, or else leaves the record open.
    #[inline(always)]
    pub(super) fn take_few(&mut self) -> Option<FewOperands> {
        let mut cursor = self.cursor;
        let operands = self.abbreviation.read_few(&mut cursor)?;
        self.close(cursor).map(|()| operands)
    }

    /// Moves the block to the record's end, unless that lies outside it.
    #[inline(always)]
    fn close(&mut self, end: Cursor<'_>) -> Option<()> {
        let position = end.position();
        (position <= self.block.end).then(|| self.block.position = position)
    }
}

#[cold]
fn misshapen(record: &Record<'_>) -> ReadError {
    record.damaged("a record has no known form, or does not fit in its block")
}

#[cfg(test)]
mod tests {
    use super::{Block, Entry, Record, Span, UNABBREVIATED};

    const CODE: u64 = 11;
    const ID_WIDTH: u8 = 3;

    /// The contents of a block of unabbreviated records with the code [`CODE`], and their length in bits.
    fn encode(records: &[&[u64]]) -> (Vec<u8>, usize) {
        let mut bits = Vec::new();
        let mut put = |field: u64, width: u8| bits.extend((0..width).map(|at| field >> at & 1));
        for operands in records {
            put(UNABBREVIATED, ID_WIDTH);
            for &number in [CODE, operands.len() as u64].iter().chain(*operands) {
                let mut rest = number;
                while rest >= 32 {
                    put(rest % 32 + 32, 6);
                    rest /= 32;
                }
                put(rest, 6);
            }
        }
        let byte = |bits: &[u64]| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | bit as u8);
        (bits.chunks(8).map(byte).collect(), bits.len())
    }

    fn block((stream, end): &(Vec<u8>, usize)) -> Block<'_, '_> {
        Block::plain(Span { id: 0, stream, position: 0, end: *end, id_width: ID_WIDTH })
    }

    #[test]
    fn skipping_stops_at_the_first_record_that_matters() {
        const IGNORED: u64 = 1;
        let same_lengths: &[u64] = &[41, 9, 7];
        let another_pair: &[u64] = &[41, IGNORED, 7, 9, 7];
        let long_kind: &[u64] = &[41, IGNORED + 32, 7];
        for wanted in [same_lengths, another_pair, long_kind] {
            let encoded = encode(&[
                &[30, IGNORED, 7],
                &[31, IGNORED, 8],
                &[32, IGNORED, 5000],
                &[40, IGNORED, 7],
                wanted,
            ]);
            let mut block = block(&encoded);
            let mut record = Record::default();
            block.skip_triples(CODE as u32, |kind| kind == IGNORED);
            block.next_record(&mut record).unwrap();
            assert_eq!(record.operands(), wanted);
        }
    }

    #[test]
    fn a_record_that_is_not_short_stays_open() {
        let encoded = encode(&[&[1, 40, 1 << 20, u64::MAX], &[1, 2, 3, 4, 5]]);
        let mut block = block(&encoded);
        let mut record = Record::default();

        let Ok(Entry::Record(mut short)) = block.open(&mut record) else { panic!("no record") };
        assert_eq!(short.take_few().unwrap().as_slice(), [1, 40, 1 << 20, u64::MAX]);

        let Ok(Entry::Record(mut long)) = block.open(&mut record) else { panic!("no record") };
        assert!(long.take_few().is_none());
        assert_eq!(long.read(&mut record), Ok(CODE as u32));
        assert_eq!(record.operands(), [1, 2, 3, 4, 5]);
    }
}
