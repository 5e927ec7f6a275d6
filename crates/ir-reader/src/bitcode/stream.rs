//! LLVM's bitstream container: nested blocks of records, which abbreviations compress.

use super::abbreviation::{Abbreviation, read_unabbreviated};
use super::codes::block;
use super::cursor::Cursor;
use super::record::Record;
use super::{Result, damaged};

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
    cursor: Cursor<'a>,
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
        if length > limit.saturating_sub(cursor.position) as u64 || length == 0 {
            return Err(damaged(
                cursor.position,
                "a block runs past the end: the file may be cut short",
            ));
        }
        let (Ok(id), 2..=32) = (u32::try_from(id), id_width) else {
            return Err(damaged(cursor.position, "a block has a malformed header"));
        };
        let span = Self {
            id,
            cursor: *cursor,
            end: cursor.position + length as usize,
            id_width: id_width as u8,
        };
        cursor.position = span.end;
        Ok(span)
    }

    /// The next block at the top level of a file, if what follows is more than padding.
    pub(super) fn top_level(cursor: &mut Cursor<'a>) -> Result<Option<Self>> {
        if cursor.fixed(2) == ENTER_BLOCK {
            Self::read(cursor, cursor.len()).map(Some)
        } else {
            Ok(None)
        }
    }

    /// The size of the block.
    pub(super) fn bits(&self) -> usize {
        self.end - self.cursor.position
    }
}

/// What comes next in a block.
pub(super) enum Entry<'a> {
    /// A record with this code.
    Record(u32),
    Block(Span<'a>),
    End,
}

/// A block that is being read.
pub(super) struct Block<'a, 'i> {
    span: Span<'a>,
    inherited: &'i [Abbreviation],
    own: Vec<Abbreviation>,
}

impl<'a, 'i> Block<'a, 'i> {
    /// A block that inherits no abbreviations.
    pub(super) fn plain(span: Span<'a>) -> Self {
        Self::new(span, &[])
    }

    fn new(span: Span<'a>, inherited: &'i [Abbreviation]) -> Self {
        Self { span, inherited, own: Vec::new() }
    }

    /// Reads the next record into `record`, or passes over the next block.
    #[inline(always)]
    pub(super) fn next(&mut self, record: &mut Record<'a>) -> Result<Entry<'a>> {
        loop {
            let Span { mut cursor, end, id_width, .. } = self.span;
            record.position = cursor.position;
            let code = match cursor.fixed(id_width) {
                UNABBREVIATED => read_unabbreviated(&mut cursor, end, record),
                id @ FIRST_ABBREVIATION.. => {
                    let index = (id - FIRST_ABBREVIATION) as usize;
                    let found = self
                        .inherited
                        .get(index)
                        .or_else(|| self.own.get(index - self.inherited.len()));
                    found
                        .and_then(|abbreviation| abbreviation.read_record(&mut cursor, end, record))
                }
                id => {
                    self.span.cursor.position = cursor.position;
                    match self.structure(id)? {
                        Some(entry) => return Ok(entry),
                        None => continue,
                    }
                }
            };
            self.span.cursor.position = cursor.position;
            return match code {
                Some(code) if cursor.position <= end => Ok(Entry::Record(code as u32)),
                _ => {
                    Err(record.damaged("a record has no known form, or does not fit in its block"))
                }
            };
        }
    }

    /// Passes over unabbreviated records with this code and three operands, while the second is
    /// small and `is_ignored`. Most memory accesses have such a record for their alias metadata,
    /// and this takes it from one word.
    pub(super) fn skip_triples(&mut self, code: u32, is_ignored: impl Fn(u64) -> bool) {
        // The length of a number of at most three 6-bit chunks, or else one that no word holds.
        let length = |word: u64| (!word & 0o40_40_40).trailing_zeros() + 1;
        let Span { mut cursor, end, id_width, .. } = self.span;
        let header = UNABBREVIATED | (u64::from(code) | 3 << 6) << id_width;
        let header_width = u32::from(id_width) + 12;
        while cursor.position < end {
            let word = cursor.peek();
            let second_at = header_width + length(word >> header_width);
            let second = word.unbounded_shr(second_at) & 0o77;
            let width = second_at + 6 + length(word.unbounded_shr(second_at + 6));
            if word & ((1 << header_width) - 1) != header
                || width > 57
                || second >= 0o40
                || !is_ignored(second)
            {
                break;
            }
            cursor.position += width as usize;
        }
        self.span.cursor.position = cursor.position;
    }

    /// Handles the entries that are not records.
    #[inline(never)]
    fn structure(&mut self, id: u64) -> Result<Option<Entry<'a>>> {
        let Span { cursor, end, .. } = &mut self.span;
        match id {
            END_BLOCK if cursor.position.next_multiple_of(32) == *end => Ok(Some(Entry::End)),
            ENTER_BLOCK => Ok(Some(Entry::Block(Span::read(cursor, *end)?))),
            DEFINE_ABBREVIATION => match Abbreviation::read(cursor) {
                Some(abbreviation) if cursor.position <= *end => {
                    self.own.push(abbreviation);
                    Ok(None)
                }
                _ => Err(damaged(cursor.position, "an abbreviation is malformed")),
            },
            _ => Err(damaged(cursor.position, "a block does not end where its header says")),
        }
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
