//! A record's operands, once they are decoded into numbers.

use std::fmt::Display;

use spirv_llc_ir::ErrorKind;
use spirv_llc_ir::limits::TypeError;

use super::{Result, damaged};
use crate::{Position, ReadError};

/// The operands of the last record read. One buffer, which only grows, serves a whole block.
#[derive(Default)]
pub(super) struct Record<'a> {
    buffer: Vec<u64>,
    len: usize,
    /// Meaningful only in the records that are written with one.
    pub(super) blob: &'a [u8],
    pub(super) position: usize,
}

impl Clone for Record<'_> {
    fn clone(&self) -> Self {
        Self { buffer: self.operands().to_vec(), ..*self }
    }
}

impl Record<'_> {
    /// A record without operands, to report errors at this one's place.
    pub(super) fn place(&self) -> Record<'static> {
        Record { position: self.position, ..Record::default() }
    }

    #[inline(always)]
    pub(super) fn operands(&self) -> &[u64] {
        &self.buffer[..self.len]
    }

    /// Makes the record end with `count` operands from `start`, and gives them to be filled.
    #[inline(always)]
    pub(super) fn slots(&mut self, start: usize, count: usize) -> &mut [u64] {
        self.len = start + count;
        if self.buffer.len() < self.len {
            self.grow();
        }
        &mut self.buffer[start..self.len]
    }

    #[cold]
    fn grow(&mut self) {
        self.buffer.resize(self.len.max(32), 0);
    }

    /// An operand that must be there.
    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> Result<u64> {
        if index < self.len { Ok(self.buffer[index]) } else { Err(self.too_short()) }
    }

    #[cold]
    fn too_short(&self) -> ReadError {
        self.damaged("a record is too short")
    }

    /// An operand that older versions leave out, or 0.
    #[inline(always)]
    pub(super) fn optional(&self, index: usize) -> u64 {
        if index < self.len { self.buffer[index] } else { 0 }
    }

    /// The operands from `index` on.
    #[inline]
    pub(super) fn rest(&self, index: usize) -> &[u64] {
        self.operands().get(index..).unwrap_or(&[])
    }

    /// An error at this record.
    #[cold]
    pub(super) fn damaged(&self, what: &str) -> ReadError {
        damaged(self.position, what)
    }

    /// An error at this record, which may not be damage.
    #[cold]
    pub(super) fn refuse(&self, why: impl Display) -> ReadError {
        ReadError::new(why.to_string(), Position::Bit(self.position as u64))
    }

    /// An error at this record, which holds `what`: valid IR that no device can run.
    #[cold]
    pub(super) fn foreign(&self, what: impl Display) -> ReadError {
        self.refuse(format_args!("{what} has no meaning on a device"))
            .with_kind(ErrorKind::Unsupported)
    }

    /// An error at this record, for a type that it names.
    #[cold]
    pub(super) fn bad_type(&self, error: TypeError) -> ReadError {
        self.refuse(error).with_kind(error.kind())
    }
}

/// Takes a record's operands in order. It is small enough to stay in registers.
#[derive(Clone, Copy)]
pub(super) struct Operands<'r> {
    /// Gives errors their place. It need not hold the operands.
    pub(super) record: &'r Record<'r>,
    /// Those that are not taken yet.
    pub(super) rest: &'r [u64],
}

impl<'r> Operands<'r> {
    #[inline(always)]
    pub(super) fn new(record: &'r Record<'r>, operands: &'r [u64]) -> Self {
        Self { record, rest: operands }
    }

    /// The next operand, which must be there.
    #[inline(always)]
    pub(super) fn next(&mut self) -> Result<u64> {
        match self.rest.split_off_first() {
            Some(&operand) => Ok(operand),
            None => Err(self.record.too_short()),
        }
    }

    /// The next operand, or 0 if the record has ended.
    #[inline(always)]
    pub(super) fn optional(&mut self) -> u64 {
        self.rest.split_off_first().copied().unwrap_or(0)
    }

    #[inline(always)]
    pub(super) fn has_more(&self) -> bool {
        !self.rest.is_empty()
    }
}

/// The text whose bytes are these operands.
pub(super) fn text(operands: &[u64]) -> String {
    let bytes = operands.iter().map(|&byte| byte as u8).collect();
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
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
