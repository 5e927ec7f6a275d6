//! Names and numbers after a sigil.

use std::borrow::Cow;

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
    let mut bytes = Vec::with_capacity(raw.len());
    let mut rest = raw;
    while let Some(&first) = rest.first() {
        let (byte, length) = match *rest {
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((first, 1), |(h, l)| ((h << 4 | l) as u8, 3))
            }
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    Cow::Owned(bytes)
}
