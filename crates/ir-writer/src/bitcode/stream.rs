//! The bitstream: blocks of records, whose operands are numbers of variable width.

use spirv_llc_ir_reader::codes::{block, function};

/// The width of an abbreviation's id, in every block.
const ID_BITS: u32 = 4;
const TOP_LEVEL_ID_BITS: u32 = 2;

const END_BLOCK: u32 = 0;
const ENTER_BLOCK: u32 = 1;
const DEFINE_ABBREVIATION: u32 = 2;
const UNABBREVIATED: u32 = 3;
const FIRST_ABBREVIATION: u32 = 4;

/// How an abbreviation encodes an operand.
const VBR: u32 = 2;
const BLOB: u32 = 5;
const OPERAND_BITS: u32 = 6;

/// The commonest records of a function, by code and number of operands. Each has an abbreviation
/// that implies the two, and leaves the operands as they are.
const COMMON_RECORDS: [(u32, usize); 12] = [
    (function::BINARY, 3),
    (function::BINARY, 4),
    (function::CAST, 3),
    (function::LOAD, 4),
    (function::STORE, 4),
    (function::GEP, 4),
    (function::GEP, 5),
    (function::COMPARE, 3),
    (function::EXTRACT_ELEMENT, 2),
    (function::INSERT_ELEMENT, 3),
    (function::BRANCH, 1),
    (function::LOCATION, 5),
];

/// The inside of one block, or the top level of a file. A block starts and ends on a word's
/// boundary, so each is written apart and then copied into its parent.
pub(super) struct Stream {
    bytes: Vec<u8>,
    /// Fewer than 32 bits that do not fill a word yet.
    pending: u64,
    pending_bits: u32,
    id_bits: u32,
    abbreviations: u32,
}

impl Stream {
    /// A file, after its magic number.
    pub(super) fn file() -> Self {
        Self { bytes: b"BC\xC0\xDE".to_vec(), id_bits: TOP_LEVEL_ID_BITS, ..Self::block() }
    }

    pub(super) fn block() -> Self {
        Self { bytes: Vec::new(), pending: 0, pending_bits: 0, id_bits: ID_BITS, abbreviations: 0 }
    }

    #[inline]
    fn fixed(&mut self, value: u32, bits: u32) {
        self.pending |= u64::from(value) << self.pending_bits;
        self.pending_bits += bits;
        if self.pending_bits >= 32 {
            self.bytes.extend_from_slice(&(self.pending as u32).to_le_bytes());
            self.pending >>= 32;
            self.pending_bits -= 32;
        }
    }

    /// Chunks of `bits`, whose highest bit says that another follows.
    #[inline]
    fn vbr(&mut self, mut value: u64, bits: u32) {
        let more = 1 << (bits - 1);
        while value >= more {
            self.fixed((value & (more - 1) | more) as u32, bits);
            value >>= bits - 1;
        }
        self.fixed(value as u32, bits);
    }

    fn align(&mut self) {
        if self.pending_bits > 0 {
            self.fixed(0, 32 - self.pending_bits);
        }
    }

    /// Starts a record, which `count` calls of [`operand`](Self::operand) must complete.
    #[inline]
    pub(super) fn start(&mut self, code: u32, count: usize) {
        self.fixed(UNABBREVIATED, self.id_bits);
        self.vbr(code.into(), OPERAND_BITS);
        self.vbr(count as u64, OPERAND_BITS);
    }

    /// The same in a function's block.
    #[inline]
    pub(super) fn start_instruction(&mut self, code: u32, count: usize) {
        match COMMON_RECORDS.iter().position(|&shape| shape == (code, count)) {
            Some(index) => self.fixed(FIRST_ABBREVIATION + index as u32, self.id_bits),
            None => self.start(code, count),
        }
    }

    #[inline]
    pub(super) fn operand(&mut self, value: u64) {
        self.vbr(value, OPERAND_BITS);
    }

    pub(super) fn record(&mut self, code: u32, operands: &[u64]) {
        self.text_record(code, operands, "");
    }

    /// A record whose last operands are the bytes of `text`.
    pub(super) fn text_record(&mut self, code: u32, operands: &[u64], text: &str) {
        self.start(code, operands.len() + text.len());
        for operand in operands.iter().copied().chain(text.bytes().map(u64::from)) {
            self.operand(operand);
        }
    }

    /// A record that ends in raw bytes, with the abbreviation that it needs.
    pub(super) fn blob_record(&mut self, code: u32, operands: &[u64], blob: &[u8]) {
        self.define_abbreviation(code, operands.len(), true);
        self.fixed(FIRST_ABBREVIATION + self.abbreviations, self.id_bits);
        self.abbreviations += 1;
        for &operand in operands {
            self.operand(operand);
        }
        self.operand(blob.len() as u64);
        self.align();
        self.bytes.extend_from_slice(blob);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }

    fn define_abbreviation(&mut self, code: u32, numbers: usize, has_blob: bool) {
        self.fixed(DEFINE_ABBREVIATION, self.id_bits);
        self.vbr((1 + numbers + usize::from(has_blob)) as u64, 5);
        // Each part starts with a bit that says whether it is a literal.
        self.fixed(1, 1);
        self.vbr(code.into(), 8);
        for _ in 0..numbers {
            self.fixed(VBR << 1, 4);
            self.vbr(OPERAND_BITS.into(), 5);
        }
        if has_blob {
            self.fixed(BLOB << 1, 4);
        }
    }

    /// The block that gives every function's block its abbreviations.
    pub(super) fn add_block_info(&mut self) {
        const SET_BLOCK: u32 = 1;
        self.add_block(block::INFO, |info| {
            info.record(SET_BLOCK, &[block::FUNCTION.into()]);
            for (code, count) in COMMON_RECORDS {
                info.define_abbreviation(code, count, false);
            }
        });
    }

    pub(super) fn add_block(&mut self, id: u32, fill: impl FnOnce(&mut Self)) {
        let mut inner = Self::block();
        fill(&mut inner);
        self.add_ended_block(id, &inner.end());
    }

    /// `contents` come from [`end`](Self::end).
    pub(super) fn add_ended_block(&mut self, id: u32, contents: &[u8]) {
        self.fixed(ENTER_BLOCK, self.id_bits);
        self.vbr(id.into(), 8);
        self.vbr(ID_BITS.into(), 4);
        self.align();
        self.fixed((contents.len() / 4) as u32, 32);
        self.bytes.extend_from_slice(contents);
    }

    pub(super) fn reserve(&mut self, bytes: usize) {
        self.bytes.reserve(bytes);
    }

    /// Ends a block.
    pub(super) fn end(mut self) -> Vec<u8> {
        self.fixed(END_BLOCK, self.id_bits);
        self.into_bytes()
    }

    pub(super) fn into_bytes(mut self) -> Vec<u8> {
        self.align();
        self.bytes
    }
}
