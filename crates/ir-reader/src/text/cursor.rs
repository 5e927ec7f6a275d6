//! The lexer. It makes no tokens: the parser asks for what it expects, straight from the bytes.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;

use memchr::{memchr, memchr2, memchr3, memmem};
use spirv_llc_ir::ErrorKind;

use super::Result;
use super::names::Name;
use crate::{Position, ReadError};

const SPACE: u8 = 1;
const COMMENT: u8 = 2;
/// A byte of a keyword.
const WORD: u8 = 4;
/// A byte of a name that needs no quotes.
const NAME: u8 = 8;

const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b' ' | b'\t' | b'\n' | b'\r' => SPACE,
            b';' | b'/' => COMMENT,
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => WORD | NAME,
            b'-' | b'$' | b'.' => NAME,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// A place in the text, always at the start of a token or at the end.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    /// The file, up to the end of the part being read.
    text: &'a [u8],
    at: usize,
    /// The next `;`, `/` or `@`, if it is not behind. It is remembered so that no byte is searched
    /// twice.
    next_rare: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(file: &'a [u8], part: Range<usize>) -> Self {
        let mut cursor = Self { text: &file[..part.end], at: part.start, next_rare: 0 };
        cursor.advance(0);
        cursor
    }

    #[inline]
    pub(super) fn offset(&self) -> usize {
        self.at
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.at == self.text.len()
    }

    /// The text from `start` to here.
    pub(super) fn since(&self, start: usize) -> &'a [u8] {
        &self.text[start..self.at]
    }

    #[inline]
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    #[inline]
    fn byte_at(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(0)
    }

    #[inline]
    fn is_in(&self, at: usize, class: u8) -> bool {
        CLASSES[usize::from(self.byte_at(at))] & class != 0
    }

    #[inline]
    fn run_end(&self, mut at: usize, class: u8) -> usize {
        while self.is_in(at, class) {
            at += 1;
        }
        at
    }

    /// The next byte, or 0 at the end.
    #[inline]
    pub(super) fn peek(&self) -> u8 {
        self.byte_at(self.at)
    }

    #[inline]
    pub(super) fn peek_second(&self) -> u8 {
        self.byte_at(self.at + 1)
    }

    /// Moves past `length` bytes and any space and comments after them.
    #[inline(always)]
    pub(super) fn advance(&mut self, length: usize) {
        // Within a line, tokens are apart by one space or none.
        let at = self.at + length;
        self.at = at + usize::from(self.byte_at(at) == b' ');
        if self.is_in(self.at, SPACE | COMMENT) {
            self.skip_space();
        }
    }

    #[inline(never)]
    fn skip_space(&mut self) {
        self.at = self.run_end(self.at, SPACE);
        while let Some(end) = self.comment_end(self.at) {
            self.at = self.run_end(end, SPACE);
        }
    }

    #[inline]
    fn comment_end(&self, at: usize) -> Option<usize> {
        let end = match &self.text[at..] {
            [b';', rest @ ..] => memchr2(b'\n', b'\r', rest).map(|length| at + 1 + length),
            [b'/', b'*', rest @ ..] => memmem::find(rest, b"*/").map(|length| at + length + 4),
            _ => return None,
        };
        Some(end.unwrap_or(self.text.len()))
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) {
            Ok(())
        } else {
            Err(self.expected(format_args!("`{}`", char::from(byte))))
        }
    }

    /// Steps through a list whose opening bracket is behind. `count` is how many items have been
    /// read.
    #[inline]
    pub(super) fn next_item(&mut self, count: usize, close: u8) -> Result<bool> {
        if self.eat(close) {
            Ok(false)
        } else if count == 0 || self.eat(b',') {
            Ok(true)
        } else {
            Err(self.expected(format_args!("`,` or `{}`", char::from(close))))
        }
    }

    /// Moves past a comma, unless it starts an instruction's metadata.
    #[inline(always)]
    pub(super) fn eat_operand_comma(&mut self) -> bool {
        let start = self.at;
        let found = self.eat(b',') && self.peek() != b'!';
        if !found {
            self.at = start;
        }
        found
    }

    /// The next keyword, or nothing.
    #[inline]
    pub(super) fn peek_word(&self) -> &'a [u8] {
        &self.text[self.at..self.run_end(self.at, WORD)]
    }

    #[inline]
    pub(super) fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        let found =
            self.rest().starts_with(word.as_bytes()) && !self.is_in(self.at + word.len(), WORD);
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub(super) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(format_args!("`{word}`"))) }
    }

    /// Moves past the next keyword if `lookup` knows it.
    #[inline]
    pub(super) fn eat_keyword<T>(&mut self, lookup: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        lookup(word).inspect(|_| self.advance(word.len()))
    }

    #[inline]
    pub(super) fn keyword<T>(
        &mut self,
        what: &str,
        lookup: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Result<T> {
        self.eat_keyword(lookup).ok_or_else(|| self.expected(what))
    }

    /// The number whose digits start `skip` bytes ahead and how far it reaches, if it has at most
    /// 19 digits.
    #[inline(always)]
    pub(super) fn peek_digits(&self, skip: usize) -> Option<(u64, usize)> {
        let mut number = 0u64;
        let mut length = skip;
        while let digit @ b'0'..=b'9' = self.byte_at(self.at + length) {
            number = number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            length += 1;
        }
        (matches!(length - skip, 1..=19) && !self.is_in(self.at + length, WORD))
            .then_some((number, length))
    }

    #[inline]
    pub(super) fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let long =
            || Some((str::from_utf8(self.peek_word()).ok()?.parse().ok()?, self.peek_word().len()));
        let (number, length) =
            self.peek_digits(0).or_else(long).ok_or_else(|| self.expected("a number"))?;
        let number = T::try_from(number).map_err(|_| self.error("the number is too large"))?;
        self.advance(length);
        Ok(number)
    }

    /// The offset after the string whose quote is at `start`.
    fn string_end(&self, start: usize) -> Result<usize> {
        let length = memchr(b'"', &self.text[start + 1..]);
        length
            .map(|length| start + length + 2)
            .ok_or_else(|| self.error_at(start, "the string is never closed"))
    }

    /// What stands between two quotes, escapes and all.
    pub(super) fn raw_string(&mut self) -> Result<&'a [u8]> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let raw = &self.text[self.at + 1..self.string_end(self.at)? - 1];
        self.advance(raw.len() + 2);
        Ok(raw)
    }

    pub(super) fn string(&mut self) -> Result<Box<str>> {
        Ok(Name::Quoted(self.raw_string()?).text())
    }

    /// The name after the next byte, which is its sigil.
    #[inline(always)]
    pub(super) fn name(&mut self) -> Result<Name<'a>> {
        self.at += 1;
        self.bare_name()
    }

    #[inline(always)]
    fn bare_name(&mut self) -> Result<Name<'a>> {
        let Some((number, length)) = self.peek_digits(0) else { return self.spelled_name() };
        self.advance(length);
        Ok(Name::Number(number))
    }

    fn spelled_name(&mut self) -> Result<Name<'a>> {
        let name = &self.text[self.at..self.run_end(self.at, NAME)];
        if name.is_empty() {
            return if self.peek() == b'"' {
                self.raw_string().map(Name::Quoted)
            } else {
                Err(self.expected("a name"))
            };
        }
        self.advance(name.len());
        Ok(Name::Plain(name))
    }

    /// The name after a `!`, which may hold escapes but has no quotes.
    pub(super) fn metadata_name(&mut self) -> &'a [u8] {
        let mut end = self.run_end(self.at + 1, NAME);
        while self.byte_at(end) == b'\\' {
            end = self.run_end(end + 1, NAME);
        }
        let name = &self.text[self.at + 1..end];
        self.advance(name.len() + 1);
        name
    }

    #[inline]
    pub(super) fn is_at_label(&self) -> bool {
        let end = if self.peek() == b'"' {
            self.string_end(self.at).ok()
        } else {
            Some(self.run_end(self.at, NAME))
        };
        end.is_some_and(|end| self.byte_at(end) == b':')
    }

    /// `name:`, if it comes next.
    pub(super) fn label(&mut self) -> Result<Option<Name<'a>>> {
        if !self.is_at_label() {
            return Ok(None);
        }
        let name = self.bare_name()?;
        self.expect(b':')?;
        Ok(Some(name))
    }

    /// Moves past one token, or past a pair of brackets with all they hold.
    pub(super) fn skip(&mut self) -> Result<()> {
        self.skip_noting(|_| {})
    }

    /// As [`skip`](Self::skip), giving `note` the name of each `@llvm.*` between the brackets.
    pub(super) fn skip_noting(&mut self, mut note: impl FnMut(&'a [u8])) -> Result<()> {
        let (open, close) = match self.peek() {
            b'(' => (b'(', b')'),
            b'[' => (b'[', b']'),
            b'{' => (b'{', b'}'),
            b'"' => return self.raw_string().map(drop),
            _ if self.is_at_end() => return Err(self.expected("more")),
            _ => {
                self.advance((self.run_end(self.at, NAME) - self.at).max(1));
                return Ok(());
            }
        };
        let text = self.text;
        let find = |at: usize, [a, b, c]: [u8; 3]| {
            memchr3(a, b, c, &text[at..]).map_or(text.len(), |ahead| at + ahead)
        };
        let mut at = self.at + 1;
        let mut depth = 1usize;
        let mut next_bracket = 0;
        while depth > 0 {
            if next_bracket < at {
                next_bracket = find(at, [open, close, b'"']);
            }
            if self.next_rare < at {
                self.next_rare = find(at, *b";/@");
            }
            let found = next_bracket.min(self.next_rare);
            at = found + 1;
            match text.get(found) {
                None => {
                    return Err(
                        self.error(format_args!("this `{}` is never closed", char::from(open)))
                    );
                }
                Some(b'"') => at = self.string_end(found)?,
                Some(b';' | b'/') => at = self.comment_end(found).unwrap_or(at),
                Some(b'@') if text[at..].starts_with(b"llvm.") => {
                    note(&text[at..self.run_end(at, NAME)])
                }
                Some(b'@') => {}
                Some(&bracket) if bracket == open => depth += 1,
                Some(_) => depth -= 1,
            }
        }
        self.advance(at - self.at);
        Ok(())
    }

    fn token_at(&self, at: usize) -> Range<usize> {
        const MAX_LENGTH: usize = 80;
        let end = match self.text.get(at) {
            None => at,
            Some(b'%' | b'@' | b'!' | b'#') => self.run_end(at + 1, NAME),
            Some(0x80..) => {
                at + 1
                    + self.text[at + 1..].iter().take(3).take_while(|&&byte| byte >> 6 == 2).count()
            }
            Some(_) => self.run_end(at, NAME).max(at + 1),
        };
        at..end.min(at + MAX_LENGTH)
    }

    /// The token at an offset, to quote in an error.
    pub(super) fn spelling_at(&self, at: usize) -> Cow<'a, str> {
        String::from_utf8_lossy(&self.text[self.token_at(at)])
    }

    #[cold]
    pub(super) fn error_at(&self, at: usize, message: impl Display) -> ReadError {
        ReadError::new(message.to_string(), Position::Text(self.token_at(at)))
    }

    #[cold]
    pub(super) fn error(&self, message: impl Display) -> ReadError {
        self.error_at(self.at, message)
    }

    /// An error for the word at `at`, which starts valid IR that no device can run.
    #[cold]
    pub(super) fn foreign_word(&self, at: usize) -> ReadError {
        let message = format_args!("`{}` has no meaning on a device", self.spelling_at(at));
        self.error_at(at, message).with_kind(ErrorKind::Unsupported)
    }

    #[cold]
    pub(super) fn expected(&self, what: impl Display) -> ReadError {
        if self.is_at_end() {
            let last = self.text.trim_ascii_end().len().saturating_sub(1);
            return self.error_at(last, format_args!("expected {what} after this"));
        }
        match self.peek() {
            byte if byte.is_ascii_control() => {
                self.error(format_args!("expected {what}, found the byte {byte:#04x}"))
            }
            _ => self.error(format_args!("expected {what}, found `{}`", self.spelling_at(self.at))),
        }
    }
}
