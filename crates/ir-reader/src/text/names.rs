//! Names and numbers after a sigil, and tables of what they stand for.

use std::borrow::Cow;

use hashbrown::HashMap;

/// What follows `%`, `@` or `!`.
#[derive(Clone, Copy)]
pub(super) enum Name<'a> {
    Number(u64),
    Plain(&'a [u8]),
    /// With its escapes still in it.
    Quoted(&'a [u8]),
}

impl<'a> Name<'a> {
    /// The bytes that the name stands for; none for a number.
    #[inline]
    pub(super) fn bytes(self) -> Cow<'a, [u8]> {
        match self {
            Self::Number(_) => Cow::Borrowed(&[]),
            Self::Plain(name) => Cow::Borrowed(name),
            Self::Quoted(raw) => unescape(raw),
        }
    }

    pub(super) fn text(self) -> Box<str> {
        String::from_utf8_lossy(&self.bytes()).into()
    }
}

/// Decodes `\\` and `\XX`. Any other backslash stands for itself.
pub(super) fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    if !raw.contains(&b'\\') {
        return Cow::Borrowed(raw);
    }
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let (mut bytes, mut rest) = (Vec::with_capacity(raw.len()), raw);
    while let Some(&first) = rest.first() {
        let (byte, length) = match *rest {
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => digit(high).zip(digit(low)).map_or((first, 1), |(h, l)| ((h << 4 | l) as u8, 3)),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    Cow::Owned(bytes)
}

/// A map from names. Numbers index an array, unless they are too large for the text that they come from.
pub(super) struct Table<'a, T> {
    dense: Vec<Option<T>>,
    dense_limit: u64,
    sparse: HashMap<u64, Option<T>>,
    named: HashMap<Cow<'a, [u8]>, Option<T>>,
}

impl<'a, T: Copy> Table<'a, T> {
    pub(super) fn for_text_of(length: usize) -> Self {
        Self { dense: Vec::new(), dense_limit: length as u64 / 8, sparse: HashMap::new(), named: HashMap::new() }
    }

    #[inline(always)]
    pub(super) fn get(&self, name: Name<'_>) -> Option<T> {
        match name {
            Name::Number(number) if number < self.dense_limit => *self.dense.get(number as usize)?,
            _ => self.get_hashed(name),
        }
    }

    fn get_hashed(&self, name: Name<'_>) -> Option<T> {
        *match name {
            Name::Number(number) => self.sparse.get(&number),
            Name::Plain(name) => self.named.get(name),
            Name::Quoted(raw) => self.named.get(&*unescape(raw)),
        }?
    }

    #[inline]
    pub(super) fn slot(&mut self, name: Name<'a>) -> &mut Option<T> {
        match name {
            Name::Number(number) if number < self.dense_limit => {
                let index = number as usize;
                if index >= self.dense.len() {
                    self.dense.resize(index + 32, None);
                }
                &mut self.dense[index]
            }
            Name::Number(number) => self.sparse.entry(number).or_default(),
            _ => self.named.entry(name.bytes()).or_default(),
        }
    }
}
