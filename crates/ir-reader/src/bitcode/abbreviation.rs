//! The encodings of a record's operands: an abbreviation's, or the plain one.

use super::cursor::Cursor;
use super::record::Record;

/// Literals take no bits, so without a bound a small file could hold any number of operands.
const MAX_ABBREVIATION_FIELDS: u64 = 64;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// How an operand is encoded, in a form that is read without asking which encoding it is.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Field {
    literal: u64,
    mask: u64,
    /// The highest chunk that is the operand itself. Any other starts a longer number, or is a
    /// character.
    plain: i64,
    width: u8,
}

impl Field {
    const CHAR6: Self = Self { plain: -1, ..Self::fixed(6) };

    const fn literal(literal: u64) -> Self {
        Self { literal, ..Self::fixed(0) }
    }

    const fn fixed(width: u8) -> Self {
        let mask = (1 << width) - 1;
        Self { literal: 0, mask, plain: mask as i64, width }
    }

    const fn vbr(width: u8) -> Self {
        Self { plain: (1 << (width - 1)) - 1, ..Self::fixed(width) }
    }

    #[inline(always)]
    fn read(&self, cursor: &mut Cursor<'_>) -> u64 {
        match cursor.masked(self.width, self.mask) {
            chunk if chunk as i64 <= self.plain => chunk | self.literal,
            chunk if self.plain < 0 => CHAR6[chunk as usize % 64].into(),
            chunk => cursor.continue_vbr(self.width, chunk),
        }
    }
}

#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Field),
    /// The commonest array, read with its width as a constant.
    Vbr6Array,
    Blob,
}

/// The shape of a record, checked once so that reading with it cannot go wrong.
pub(super) struct Abbreviation {
    code: Field,
    fields: Vec<Field>,
    tail: Tail,
}

/// All the operands of a short record.
pub(super) struct FewOperands {
    numbers: [u64; 4],
    count: usize,
}

impl FewOperands {
    #[inline(always)]
    pub(super) fn as_slice(&self) -> &[u64] {
        &self.numbers[..self.count]
    }
}

/// The shape of a record that has no abbreviation.
pub(super) static PLAIN: Abbreviation =
    Abbreviation { code: Field::vbr(6), fields: Vec::new(), tail: Tail::Vbr6Array };

impl Abbreviation {
    pub(super) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        let mut remaining =
            Some(cursor.vbr(5)).filter(|&count| count <= MAX_ABBREVIATION_FIELDS)?;
        let mut fields = Vec::with_capacity(remaining as usize);
        let mut tail = Tail::None;
        let mut in_array = false;
        while remaining > 0 {
            remaining -= 1;
            let field = if cursor.fixed(1) == 1 {
                Field::literal(cursor.vbr(8))
            } else {
                match (cursor.fixed(3), remaining) {
                    (encoding @ (1 | 2), _) => match (encoding, cursor.vbr(5)) {
                        (_, 0) => Field::literal(0),
                        (1, width @ ..=32) => Field::fixed(width as u8),
                        (2, width @ 2..=32) => Field::vbr(width as u8),
                        _ => return None,
                    },
                    (3, 1) => {
                        in_array = true;
                        continue;
                    }
                    (4, _) => Field::CHAR6,
                    (5, 0) if !in_array => {
                        tail = Tail::Blob;
                        continue;
                    }
                    _ => return None,
                }
            };
            match field {
                Field { width: 0, .. } if in_array => return None,
                _ if in_array && field == Field::vbr(6) => tail = Tail::Vbr6Array,
                _ if in_array => tail = Tail::Array(field),
                _ => fields.push(field),
            }
        }
        (!fields.is_empty()).then(|| Self { code: fields.remove(0), fields, tail })
    }

    #[inline(always)]
    pub(super) fn read_code(&self, cursor: &mut Cursor<'_>) -> u64 {
        if self.code.width == 0 { self.code.literal } else { self.code.read(cursor) }
    }

    /// The operands of a record that has three or four, in one of the shapes that LLVM gives its
    /// commonest instructions. No loop reads them, so they can stay in registers.
    #[inline(always)]
    pub(super) fn read_few(&self, cursor: &mut Cursor<'_>) -> Option<FewOperands> {
        let numbers = match (&self.fields[..], &self.tail) {
            ([first, second, third, others @ ..], Tail::None) => {
                let mut numbers = [first.read(cursor), second.read(cursor), third.read(cursor), 0];
                match others {
                    [] => return Some(FewOperands { numbers, count: 3 }),
                    [fourth] => numbers[3] = fourth.read(cursor),
                    _ => return None,
                }
                numbers
            }
            ([first, second], Tail::Vbr6Array) => {
                let [first, second] = [first.read(cursor), second.read(cursor)];
                let 2 = cursor.fixed(6) else { return None };
                [first, second, cursor.vbr6(), cursor.vbr6()]
            }
            ([], Tail::Vbr6Array) => {
                let 4 = cursor.fixed(6) else { return None };
                [cursor.vbr6(), cursor.vbr6(), cursor.vbr6(), cursor.vbr6()]
            }
            _ => return None,
        };
        Some(FewOperands { numbers, count: 4 })
    }

    /// Reads any operands into `record`. `end` is the end of their block.
    #[inline(always)]
    pub(super) fn read_operands<'a>(
        &self,
        cursor: &mut Cursor<'a>,
        end: usize,
        record: &mut Record<'a>,
    ) -> Option<()> {
        for (slot, field) in record.slots(0, self.fields.len()).iter_mut().zip(&self.fields) {
            *slot = field.read(cursor);
        }
        match &self.tail {
            Tail::None => {}
            Tail::Vbr6Array => {
                let length = read_length(cursor, end)?;
                for slot in record.slots(self.fields.len(), length) {
                    *slot = cursor.vbr6();
                }
            }
            Tail::Array(field) => {
                for slot in record.slots(self.fields.len(), read_length(cursor, end)?) {
                    *slot = field.read(cursor);
                }
            }
            Tail::Blob => {
                let length = read_length(cursor, end)?;
                cursor.align();
                record.blob = cursor.bytes(length)?;
                cursor.align();
            }
        }
        Some(())
    }
}

/// Every element takes a bit at least, so the block's size bounds the buffer's.
#[inline(always)]
fn read_length(cursor: &mut Cursor<'_>, end: usize) -> Option<usize> {
    usize::try_from(cursor.vbr6())
        .ok()
        .filter(|&length| length <= end.saturating_sub(cursor.position()))
}
