//! Internal to spirv-llc: SPIR-V modules as binary or text.

mod readable_names;

use std::io::{self, IoSlice, Write};
use std::iter;

use spirv_llc_mc_desc::{InstPrinter, Module, Opcode};

/// How text spells ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IdStyle {
    /// `%12`: assembles to the very same words, given `--preserve-numeric-ids`.
    #[default]
    Numeric,
    /// `%uint_4`, `%main`: from `OpName`, or from what a type or constant is.
    Readable,
}

/// Linux caches a file in blocks of memory as large as its writes. Small blocks cost more for each
/// byte. Those of megabytes are often ones that a virtual machine has given back to its host, and
/// then take ten times as long.
const BYTES_PER_WRITE: usize = 128 << 10;

/// Writes the binary in the host's byte order, straight from the module's buffers.
pub fn write_binary(module: &Module, out: &mut dyn Write) -> io::Result<()> {
    let header = module.header();
    let mut batch = Vec::new();
    let mut room = BYTES_PER_WRITE;
    for words in iter::once(&header[..]).chain(module.sections().map(|section| section.words())) {
        let mut bytes: &[u8] = bytemuck::cast_slice(words);
        while !bytes.is_empty() {
            let (fitting, rest) = bytes.split_at(bytes.len().min(room));
            batch.push(IoSlice::new(fitting));
            room -= fitting.len();
            bytes = rest;
            if room == 0 {
                write_slices(out, &mut batch)?;
                batch.clear();
                room = BYTES_PER_WRITE;
            }
        }
    }
    write_slices(out, &mut batch)
}

/// `Write::write_all_vectored`, which is not yet stable.
fn write_slices(out: &mut dyn Write, mut rest: &mut [IoSlice<'_>]) -> io::Result<()> {
    while !rest.is_empty() {
        match out.write_vectored(rest) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut rest, written),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// The binary, as words.
pub fn to_words(module: &Module) -> Vec<u32> {
    let mut words = Vec::with_capacity(module.word_count());
    words.extend(module.header());
    module.sections().for_each(|section| words.extend_from_slice(section.words()));
    words
}

/// Writes assembly for `spirv-as`, a line at a time.
pub fn write_text(module: &Module, ids: IdStyle, out: &mut dyn Write) -> io::Result<()> {
    // `spirv-as` takes the version from this comment when it is given no target.
    writeln!(out, "; SPIR-V\n; Version: {}", module.version)?;
    writeln!(out, "; Generator: {}; {}", module.generator >> 16, module.generator & 0xffff)?;
    writeln!(out, "; Bound: {}\n; Schema: 0", module.id_bound)?;
    let mut printer = match ids {
        IdStyle::Numeric => InstPrinter::default(),
        IdStyle::Readable => InstPrinter::with_names(readable_names::choose(module)),
    };
    let mut line = Vec::new();
    let mut in_block = false;
    for instruction in module.instructions() {
        line.clear();
        match instruction.opcode {
            Opcode::Function => line.push(b'\n'),
            Opcode::Label => in_block = true,
            Opcode::FunctionEnd => in_block = false,
            _ if in_block => line.extend_from_slice(b"  "),
            _ => {}
        }
        printer.print(instruction, &mut line);
        line.push(b'\n');
        out.write_all(&line)?;
    }
    Ok(())
}
