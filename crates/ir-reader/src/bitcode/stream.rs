//! LLVM's bitstream container: nested blocks of records, which abbreviations compress.

use std::fmt::Display;

use smallvec::SmallVec;

use super::codes::block;
use super::cursor::Cursor;
use super::{Result, damaged};
use crate::{Position, ReadError};

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

/// Literals take no bits, so without a bound a small file could hold any number of operands.
const MAX_ABBREVIATION_FIELDS: u64 = 64;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u8),
    Vbr(u8),
    Char6,
}

impl Field {
    #[inline(always)]
    fn read(self, cursor: &mut Cursor<'_>) -> u64 {
        match self {
            Self::Literal(number) => number,
            Self::Fixed(width) => cursor.fixed(width),
            Self::Vbr(width) => cursor.vbr(width),
            Self::Char6 => CHAR6[cursor.fixed(6) as usize].into(),
        }
    }
}

#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Field),
    Blob,
}

/// The shape of a record, checked once so that reading with it cannot go wrong.
struct Abbreviation {
    code: Field,
    fields: SmallVec<[Field; 6]>,
    tail: Tail,
}

impl Abbreviation {
    fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        let mut remaining = Some(cursor.vbr(5)).filter(|&count| count <= MAX_ABBREVIATION_FIELDS)?;
        let (mut fields, mut tail, mut in_array) = (SmallVec::new(), Tail::None, false);
        while remaining > 0 {
            remaining -= 1;
            let field = if cursor.fixed(1) == 1 {
                Field::Literal(cursor.vbr(8))
            } else {
                match (cursor.fixed(3), remaining) {
                    (encoding @ (1 | 2), _) => match (encoding, cursor.vbr(5)) {
                        (_, 0) => Field::Literal(0),
                        (1, width @ ..=32) => Field::Fixed(width as u8),
                        (2, width @ 2..=32) => Field::Vbr(width as u8),
                        _ => return None,
                    },
                    (3, 1) => {
                        in_array = true;
                        continue;
                    }
                    (4, _) => Field::Char6,
                    (5, 0) if !in_array => {
                        tail = Tail::Blob;
                        continue;
                    }
                    _ => return None,
                }
            };
            match field {
                Field::Literal(_) if in_array => return None,
                _ if in_array => tail = Tail::Array(field),
                _ => fields.push(field),
            }
        }
        (!fields.is_empty()).then(|| Self { code: fields.remove(0), fields, tail })
    }
}

/// The abbreviations that every block of a kind starts with.
#[derive(Default)]
pub(super) struct BlockInfo([Vec<Abbreviation>; block::COUNT]);

impl BlockInfo {
    /// Adds those of a block-info block.
    pub(super) fn read(&mut self, span: Span<'_>) -> Result<()> {
        const SET_BLOCK_ID: u32 = 1;
        let (mut block, mut record) = (Block::new(span, &[]), Record::default());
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
        let (id, id_width) = (cursor.vbr(8), cursor.vbr(4));
        cursor.align();
        let length = cursor.fixed(32) * 32;
        if length > limit.saturating_sub(cursor.position) as u64 || length == 0 {
            return Err(damaged(cursor.position, "a block runs past the end: the file may be cut short"));
        }
        let (Ok(id), 2..=32) = (u32::try_from(id), id_width) else {
            return Err(damaged(cursor.position, "a block has a malformed header"));
        };
        let span = Self { id, cursor: *cursor, end: cursor.position + length as usize, id_width: id_width as u8 };
        cursor.position = span.end;
        Ok(span)
    }

    /// The next block at the top level of a file, if what follows is more than padding.
    pub(super) fn top_level(cursor: &mut Cursor<'a>) -> Result<Option<Self>> {
        if cursor.fixed(2) == ENTER_BLOCK { Self::read(cursor, cursor.len()).map(Some) } else { Ok(None) }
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

/// The operands of the last record read. One buffer serves a whole block.
#[derive(Clone, Default)]
pub(super) struct Record<'a> {
    pub(super) operands: Vec<u64>,
    /// Meaningful only in the records that are written with one.
    pub(super) blob: &'a [u8],
    pub(super) position: usize,
}

impl Record<'_> {
    /// An operand that must be there.
    #[inline]
    pub(super) fn get(&self, index: usize) -> Result<u64> {
        self.operands.get(index).copied().ok_or_else(|| self.damaged("a record is too short"))
    }

    /// An operand that older versions leave out, or 0.
    #[inline]
    pub(super) fn optional(&self, index: usize) -> u64 {
        self.operands.get(index).copied().unwrap_or(0)
    }

    /// The operands from `index` on.
    #[inline]
    pub(super) fn rest(&self, index: usize) -> &[u64] {
        self.operands.get(index..).unwrap_or(&[])
    }

    /// An error at this record.
    #[cold]
    pub(super) fn damaged(&self, what: &str) -> ReadError {
        damaged(self.position, what)
    }

    /// An error at this record, which is well formed but past a limit or of no use on a device.
    #[cold]
    pub(super) fn refuse(&self, why: impl Display) -> ReadError {
        ReadError::new(why.to_string(), Position::Bit(self.position as u64))
    }
}

/// The text whose bytes are these operands.
pub(super) fn text(operands: &[u64]) -> String {
    let bytes = operands.iter().map(|&byte| byte as u8).collect();
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// Undoes the encoding of a signed number, whose sign is its lowest bit.
#[inline]
pub(super) fn signed(operand: u64) -> i64 {
    match (operand & 1, (operand >> 1) as i64) {
        (0, magnitude) => magnitude,
        (_, 0) => i64::MIN,
        (_, magnitude) => -magnitude,
    }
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
        // A local cursor stays in registers.
        let (mut cursor, end) = (self.span.cursor, self.span.end);
        let operands = &mut record.operands;
        operands.clear();
        let code = loop {
            record.position = cursor.position;
            // Every element takes a bit at least, so the file's size bounds the buffer's.
            let length = |cursor: &mut Cursor<'_>| match cursor.vbr(6) {
                length if length <= end.saturating_sub(cursor.position) as u64 => Ok(length as usize),
                _ => Err(damaged(cursor.position, "a record is longer than its block")),
            };
            match cursor.fixed(self.span.id_width) {
                UNABBREVIATED => {
                    let code = cursor.vbr(6);
                    for _ in 0..length(&mut cursor)? {
                        operands.push(cursor.vbr(6));
                    }
                    break code;
                }
                id @ FIRST_ABBREVIATION.. => {
                    let index = (id - FIRST_ABBREVIATION) as usize;
                    let found = self.inherited.get(index).or_else(|| self.own.get(index - self.inherited.len()));
                    let abbreviation = found.ok_or_else(|| damaged(cursor.position, "an abbreviation is undefined"))?;
                    let code = abbreviation.code.read(&mut cursor);
                    for field in &abbreviation.fields {
                        operands.push(field.read(&mut cursor));
                    }
                    match abbreviation.tail {
                        Tail::None => {}
                        Tail::Array(field) => {
                            for _ in 0..length(&mut cursor)? {
                                operands.push(field.read(&mut cursor));
                            }
                        }
                        Tail::Blob => {
                            let length = length(&mut cursor)?;
                            cursor.align();
                            record.blob = cursor.bytes(length).ok_or_else(|| damaged(end, "a blob is cut short"))?;
                            cursor.align();
                        }
                    }
                    break code;
                }
                id => {
                    self.span.cursor.position = cursor.position;
                    match self.structure(id)? {
                        Some(entry) => return Ok(entry),
                        None => cursor.position = self.span.cursor.position,
                    }
                }
            }
        };
        if cursor.position > end {
            return Err(damaged(end, "a record runs past the end of its block"));
        }
        self.span.cursor.position = cursor.position;
        Ok(Entry::Record(code as u32))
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
