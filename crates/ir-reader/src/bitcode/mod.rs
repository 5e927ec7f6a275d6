//! The bitcode reader.
//!
//! Every block states its length, so [`read`] passes over function blocks and [`Bodies::decode`]
//! returns to them, on any thread. Use-list orders and summaries are never visited.

mod abbreviation;
mod attributes;
mod body;
mod calls;
pub mod codes;
mod constants;
mod cursor;
mod debug_info;
mod instructions;
mod metadata;
mod module;
mod operands;
mod operators;
mod record;
mod stream;
mod types;
mod values;

use std::ops::Range;

use memchr::memmem;
use spirv_llc_ir::{Body, ErrorKind, Function, GlobalValue, Module, Op, PrimaryMap, SyncScope};

use self::attributes::AttributeTable;
use self::codes::{block, identification};
use self::cursor::Cursor;
use self::metadata::{Kinds, MetadataTable};
use self::record::{Record, text};
use self::stream::{Block, BlockInfo, Span};
use self::types::TypeTable;
use self::values::SharedValues;
use crate::upgrade::Callee;
use crate::{Bodies, Position, ReadError, ReadModule, ReadOptions};

type Result<T, E = ReadError> = std::result::Result<T, E>;

const MAGIC: &[u8] = b"BC\xC0\xDE";
const WRAPPER_MAGIC: &[u8] = b"\xDE\xC0\x17\x0B";

#[cold]
fn damaged(position: usize, what: &str) -> ReadError {
    ReadError::new(format!("the bitcode is damaged: {what}"), Position::Bit(position as u64))
}

/// What the module block says that bodies need.
#[derive(Default)]
struct Context<'a> {
    debug_info: bool,
    /// The program that wrote the file, such as `LLVM22.1.8`.
    producer: String,
    block_info: BlockInfo,
    types: TypeTable<'a>,
    attributes: AttributeTable,
    values: SharedValues,
    metadata: MetadataTable<'a>,
    kinds: Kinds,
    scopes: Vec<SyncScope>,
    convergence_tag: Option<usize>,
    callees: PrimaryMap<Function, Option<Callee>>,
    bodies: PrimaryMap<Function, Option<Span<'a>>>,
}

impl Context<'_> {
    /// The global whose address has this number.
    #[inline]
    fn global(&self, id: usize) -> Option<GlobalValue> {
        if let Op::Global(global) = self.values.dfg[self.values.get(id)?].op {
            Some(global)
        } else {
            None
        }
    }

    fn identify(&mut self, span: Span<'_>) -> Result<()> {
        let mut block = Block::plain(span);
        let mut record = Record::default();
        while let Some(code) = block.next_record(&mut record)? {
            match code {
                identification::PRODUCER => self.producer = text(record.operands()),
                identification::EPOCH if record.get(0)? != 0 => {
                    return Err(record.refuse(format_args!(
                        "the bitcode of {:?} is of a newer format",
                        self.producer
                    )));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Bodies for Context<'_> {
    fn decode(&self, module: &Module, function: Function) -> Result<Body> {
        match self.bodies.get(function) {
            Some(&Some(span)) => body::read(self, module, function, span),
            _ => Err(ReadError::new("the function has no body", Position::Whole)),
        }
    }

    fn size_hint(&self, function: Function) -> usize {
        self.bodies.get(function).copied().flatten().map_or(0, body::size_hint)
    }
}

/// Whether `input` starts as bitcode does.
pub(crate) fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(MAGIC) || input.starts_with(WRAPPER_MAGIC)
}

/// Where the bitcode lies. A wrapper's third and fourth words are its offset and its size.
fn unwrap(input: &[u8]) -> Option<Range<usize>> {
    if !input.starts_with(WRAPPER_MAGIC) {
        return Some(0..input.len());
    }
    let mut header = Cursor::new(input, 64);
    let offset = header.fixed(32) as usize;
    let size = header.fixed(32) as usize;
    input.get(offset..)?.get(..size)?.starts_with(MAGIC).then(|| offset..offset + size)
}

/// The next bitcode in what follows a file's last block, which may be padding, or more files that
/// `cat` put there.
fn next_file(trailer: &[u8]) -> Result<Option<&[u8]>> {
    const SIGNS_OF_TEXT: [&[u8]; 3] = [b"; ModuleID", b"target triple", b"define "];
    if trailer.is_empty() {
        return Ok(None);
    }
    let start =
        [WRAPPER_MAGIC, MAGIC].iter().filter_map(|magic| memmem::find(trailer, magic)).min();
    let padding = &trailer[..start.unwrap_or(trailer.len())];
    if SIGNS_OF_TEXT.iter().any(|sign| memmem::find(padding, sign).is_some()) {
        let message =
            "the file holds text after its bitcode; give each module as a file of its own";
        return Err(ReadError::new(message, Position::Whole).with_kind(ErrorKind::Unsupported));
    }
    Ok(start.map(|start| &trailer[start..]))
}

fn string_table(span: Span<'_>) -> Result<&[u8]> {
    let mut record = Record::default();
    Block::plain(span).next_record(&mut record)?;
    Ok(record.blob)
}

/// Reads each module of the input, which may be several files in a row.
pub(crate) fn read<'a>(
    mut input: &'a [u8],
    options: &ReadOptions<'_>,
) -> Result<Vec<ReadModule<'a>>> {
    let mut modules = Vec::new();
    loop {
        let end = read_file(input, options, &mut modules)?;
        match next_file(&input[end..])? {
            Some(rest) => input = rest,
            None => return Ok(modules),
        }
    }
}

/// Adds the modules of the first file in `input`, and gives the offset of its end.
fn read_file<'a>(
    input: &'a [u8],
    options: &ReadOptions<'_>,
    modules: &mut Vec<ReadModule<'a>>,
) -> Result<usize> {
    let place = unwrap(input).ok_or_else(|| damaged(0, "its wrapper does not hold it"))?;
    let new_context = || {
        Box::new(Context {
            debug_info: options.debug_info,
            kinds: Kinds::new(options.other_metadata),
            ..Context::default()
        })
    };
    let mut cursor = Cursor::new(&input[place.clone()], MAGIC.len() * 8);
    let mut end = place.start;
    let mut identified = None;
    // Each module, with the first string table that follows it.
    let mut found: Vec<(Span<'a>, Box<Context<'a>>, &[u8])> = Vec::new();
    let mut with_strings = 0;
    while let Some(span) = Span::top_level(&mut cursor)? {
        end = place.start + cursor.position() / 8;
        match span.id {
            block::IDENTIFICATION => identified.insert(new_context()).identify(span)?,
            block::MODULE => found.push((span, identified.take().unwrap_or_else(new_context), &[])),
            block::STRING_TABLE => {
                let table = string_table(span)?;
                found[with_strings..].iter_mut().for_each(|(_, _, strings)| *strings = table);
                with_strings = found.len();
            }
            _ => {}
        }
    }
    if found.is_empty() {
        return Err(damaged(cursor.position(), "it holds no module"));
    }
    for (span, mut context, strings) in found {
        let module = module::read(span, strings, &mut context, options)?;
        modules.push(ReadModule { module, bodies: context });
    }
    Ok(end)
}
