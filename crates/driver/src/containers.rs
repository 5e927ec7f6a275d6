//! Takes the IR out of archives and object files.

use std::borrow::Cow;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};

use crate::{Diagnostic, Error, ErrorKind, Input, input};

/// Where `-fembed-bitcode` and rustc put an object file's IR: in ELF and COFF, and in Mach-O.
const BITCODE_SECTIONS: [&str; 2] = [".llvmbc", "__bitcode"];

/// Text or bitcode, from an input or from within one.
pub(crate) struct Piece<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) bytes: &'a [u8],
    pub(crate) is_archive_member: bool,
}

impl Piece<'_> {
    pub(crate) fn as_input(&self) -> Input<'_> {
        Input::new(&self.name, self.bytes)
    }
}

/// The IR that an input holds. What is neither an archive nor an object file is taken for IR.
pub(crate) fn unpack(input: Input<'_>) -> Result<Vec<Piece<'_>>, Error> {
    if input.bytes.starts_with(&object::archive::MAGIC) {
        return members(input);
    }
    // An object file without IR is named as what it is when reading fails.
    let bytes = ir_of(input.bytes).unwrap_or(input.bytes);
    Ok(vec![Piece { name: input.name.into(), bytes, is_archive_member: false }])
}

/// `None` for an object file that has only machine code or data.
fn ir_of(bytes: &[u8]) -> Option<&[u8]> {
    let Ok(file) = object::File::parse(bytes) else {
        return Some(input::strip_byte_order_mark(bytes));
    };
    let section = BITCODE_SECTIONS.iter().find_map(|name| file.section_by_name(name))?;
    section.data().ok().filter(|data| spirv_llc_ir_reader::is_bitcode(data))
}

/// Members without IR are passed over, since Rust's libraries keep their metadata in such.
fn members(input: Input<'_>) -> Result<Vec<Piece<'_>>, Error> {
    let damaged = |error: object::Error| {
        Diagnostic::new(ErrorKind::InvalidInput, format!("the archive is damaged: {error}"))
            .in_input(input.name)
    };
    let mut pieces = Vec::new();
    let mut is_empty = true;
    for member in ArchiveFile::parse(input.bytes).map_err(damaged)?.members() {
        let member = member.map_err(damaged)?;
        is_empty = false;
        if let Some(bytes) = ir_of(member.data(input.bytes).map_err(damaged)?) {
            let name = format!("{}({})", input.name, String::from_utf8_lossy(member.name()));
            pieces.push(Piece { name: name.into(), bytes, is_archive_member: true });
        }
    }
    if pieces.is_empty() && !is_empty {
        let diagnostic = input::not_ir("an archive of machine code", input::EMIT_LLVM);
        return Err(diagnostic.in_input(input.name).into());
    }
    Ok(pieces)
}
