//! The encodings of a record's operands: an abbreviation's, or the plain one.

use smallvec::SmallVec;

use super::cursor::Cursor;
use super::record::Record;

/// Literals take no bits, so without a bound a small file could hold any number of operands.
const MAX_PARTS: usize = 64;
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
    /// No record can have this shape.
    Unusable,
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

/// One entry in the definition of an abbreviation.
#[derive(Clone, Copy)]
enum Part {
    Field(Field),
    /// Its elements are as the next part says.
    Array,
    Blob,
    /// A variable-width field of one bit, which leaves no room for a digit.
    Digitless,
}

impl Part {
    fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        const FIXED: u64 = 1;
        const VBR: u64 = 2;
        const ARRAY: u64 = 3;
        const CHARACTER: u64 = 4;
        const BLOB: u64 = 5;

        let is_literal = cursor.fixed(1) == 1;
        if is_literal {
            return Some(Self::Field(Field::literal(cursor.vbr(8))));
        }
        Some(match cursor.fixed(3) {
            encoding @ (FIXED | VBR) => match (encoding, cursor.vbr(5)) {
                (_, 0) => Self::Field(Field::literal(0)),
                (FIXED, width @ ..=32) => Self::Field(Field::fixed(width as u8)),
                (VBR, 1) => Self::Digitless,
                (VBR, width @ ..=32) => Self::Field(Field::vbr(width as u8)),
                _ => return None,
            },
            ARRAY => Self::Array,
            CHARACTER => Self::Field(Field::CHAR6),
            BLOB => Self::Blob,
            _ => return None,
        })
    }
}

impl Abbreviation {
    /// Parts that fit no record are a fault only once a record uses them, as in LLVM. Zig defines
    /// arrays of elements without bits in the modules that do not need them.
    pub(super) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        const UNUSABLE: Abbreviation =
            Abbreviation { code: Field::literal(0), fields: Vec::new(), tail: Tail::Unusable };

        let count = Some(cursor.vbr(5)).filter(|&count| count > 0)?;
        let mut parts = SmallVec::<[Part; 16]>::new();
        for _ in 0..count {
            let part = Part::read(cursor)?;
            if parts.len() <= MAX_PARTS {
                parts.push(part);
            }
        }
        Some(Self::of(&parts).filter(|_| parts.len() <= MAX_PARTS).unwrap_or(UNUSABLE))
    }

    fn of(parts: &[Part]) -> Option<Self> {
        let (head, tail) = match *parts {
            [ref head @ .., Part::Array, Part::Field(element)] => match element {
                Field { width: 0, .. } => return None,
                _ if element == Field::vbr(6) => (head, Tail::Vbr6Array),
                _ => (head, Tail::Array(element)),
            },
            [ref head @ .., Part::Blob] => (head, Tail::Blob),
            _ => (parts, Tail::None),
        };
        let mut fields = head.iter().map(|&part| match part {
            Part::Field(field) => Some(field),
            _ => None,
        });
        Some(Self { code: fields.next()??, fields: fields.collect::<Option<_>>()?, tail })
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
            Tail::Unusable => return None,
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
