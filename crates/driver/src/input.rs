//! Files as people save them, and files given by mistake.

use crate::{Diagnostic, ErrorKind};

/// One of the files to compile: LLVM IR as text or bitcode, a SPIR-V kernel module, an object file
/// with embedded bitcode, or an `ar` archive of those.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    pub(crate) name: &'a str,
    pub(crate) bytes: &'a [u8],
}

impl<'a> Input<'a> {
    /// `name` is what messages call it.
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Self {
        Self { name, bytes }
    }
}

/// Far above any module that fits SPIR-V's limit on ids, and low enough for the IR's 32-bit
/// indices.
pub(crate) const MAX_BYTES: usize = 1 << 30;

/// The input without a UTF-8 byte-order mark.
pub(crate) fn strip_byte_order_mark(input: &[u8]) -> &[u8] {
    input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input)
}

pub(crate) const EMIT_LLVM: &str =
    "compile with `clang -c -emit-llvm --target=spirv64` to get LLVM IR";
const ASSEMBLE: &str = "assemble it with `spirv-as`: a SPIR-V binary can be read";
const UNBUNDLE: &str = "extract the device's IR with `clang-offload-bundler --unbundle`";

/// A format that its first bytes give away.
struct Signature {
    starts: &'static [&'static [u8]],
    what: &'static str,
    help: &'static str,
}

const fn signature(
    starts: &'static [&'static [u8]],
    what: &'static str,
    help: &'static str,
) -> Signature {
    Signature { starts, what, help }
}

/// Both widths, in both byte orders, and a universal binary.
const MACH_O: &[&[u8]] = &[
    b"\xCE\xFA\xED\xFE",
    b"\xCF\xFA\xED\xFE",
    b"\xFE\xED\xFA\xCE",
    b"\xFE\xED\xFA\xCF",
    b"\xCA\xFE\xBA\xBE",
];

/// COFF has no magic number, and starts with its machine: x86, x86-64, ARM, ARM64, ARM64EC, or none
/// in a big object.
const COFF: &[&[u8]] =
    &[b"\x4C\x01", b"\x64\x86", b"\xC4\x01", b"\x64\xAA", b"\x41\xA6", b"\0\0\xFF\xFF"];

const SIGNATURES: &[Signature] = &[
    signature(&[b"\x7FELF"], "an ELF object file", EMIT_LLVM),
    signature(MACH_O, "a Mach-O object file", EMIT_LLVM),
    signature(COFF, "a COFF object file", EMIT_LLVM),
    signature(&[b"MZ"], "a PE/COFF executable", EMIT_LLVM),
    signature(&[b"\0asm"], "a WebAssembly module", EMIT_LLVM),
    signature(
        &[b"DXBC"],
        "a DirectX shader",
        "compile the HLSL with `clang -emit-llvm` for a `spirv` target",
    ),
    signature(&[b"!<arch>\n"], "an archive within an archive", "extract its members with `ar x`"),
    signature(&[b"!<thin>\n"], "a thin archive", "name its members, or build it without `--thin`"),
    signature(&[b"__CLANG_OFFLOAD_BUNDLE__"], "an offload bundle", UNBUNDLE),
    signature(&[b"CCOB"], "a compressed offload bundle", UNBUNDLE),
    signature(
        &[b"\x10\xFF\x10\xAD"],
        "an offload binary",
        "extract the device's IR with `llvm-offload-binary`, or the older `clang-offload-packager`",
    ),
    signature(&[b"\x1F\x8B"], "a compressed file (gzip)", "unpack it first, with `gunzip`"),
    signature(&[b"\x28\xB5\x2F\xFD"], "a compressed file (zstd)", "unpack it first, with `unzstd`"),
    signature(&[b"\xFD7zXZ\0"], "a compressed file (xz)", "unpack it first, with `unxz`"),
    signature(&[b"BZh"], "a compressed file (bzip2)", "unpack it first, with `bunzip2`"),
    signature(&[b"\x04\x22\x4D\x18"], "a compressed file (LZ4)", "unpack it first, with `unlz4`"),
    signature(
        &[b"PK\x03\x04", b"PK\x05\x06"],
        "a compressed file (zip)",
        "unpack it first, with `unzip`",
    ),
];

/// The comment that opens each part of an offload bundle of text.
const BUNDLE_START: &[u8] = b"__CLANG_OFFLOAD_BUNDLE____START__";

pub(crate) fn not_ir(what: &str, help: impl Into<String>) -> Diagnostic {
    Diagnostic::new(
        ErrorKind::InvalidInput,
        format!("the input is {what}, not LLVM IR that can be read"),
    )
    .with_help(help)
}

/// Refuses an offload bundle with the text of several modules. Its markers are comments, so it
/// might read as one module.
pub(crate) fn bundle_of_several(input: &[u8]) -> Option<Diagnostic> {
    let opens_part = |line: &[u8]| {
        line.strip_prefix(b"; ").is_some_and(|comment| comment.starts_with(BUNDLE_START))
    };
    if !opens_part(input.trim_ascii_start()) {
        return None;
    }
    // The host's part is often empty, and then the bundle is the device's module.
    let mut modules = 0;
    let mut is_part_empty = true;
    for line in input.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii) {
        if opens_part(line) {
            is_part_empty = true;
        } else if is_part_empty && !matches!(line, [] | [b';', ..]) {
            is_part_empty = false;
            modules += 1;
        }
    }
    (modules > 1).then(|| not_ir("an offload bundle", UNBUNDLE))
}

/// Names the format of a file that is certainly not LLVM IR. It is asked only once reading has
/// failed.
pub(crate) fn foreign_format(input: &[u8]) -> Option<Diagnostic> {
    if let Some(known) =
        SIGNATURES.iter().find(|known| known.starts.iter().any(|start| input.starts_with(start)))
    {
        return Some(not_ir(known.what, known.help));
    }
    if let Some(encoding) = wide_encoding(input) {
        let help = format!("save it as UTF-8, for example with `iconv -t UTF-8 -f {encoding}`");
        return Some(not_ir(&format!("{} text", encoding.trim_end_matches(['L', 'B', 'E'])), help));
    }
    match first_line_of_code(input)? {
        line if line.starts_with(b"OpCapability") => Some(not_ir("SPIR-V assembly", ASSEMBLE)),
        [b'/', b'/', b' ', comment @ ..] | [b'#', b' ', comment @ ..]
            if comment.starts_with(BUNDLE_START) =>
        {
            Some(not_ir("an offload bundle of source code or assembly", EMIT_LLVM))
        }
        line if is_c_source(line) => Some(not_ir("source code, such as OpenCL C", EMIT_LLVM)),
        _ => None,
    }
}

/// The encoding of text with two or four bytes to a character, as `iconv` names it.
fn wide_encoding(input: &[u8]) -> Option<&'static str> {
    match input {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Some("UTF-32"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("UTF-16"),
        [1..0x80, 0, 1..0x80, 0, ..] => Some("UTF-16LE"),
        [0, 1..0x80, 0, 1..0x80, ..] => Some("UTF-16BE"),
        _ => None,
    }
}

/// The first line outside the comments that LLVM IR has.
fn first_line_of_code(mut text: &[u8]) -> Option<&[u8]> {
    loop {
        text = text.trim_ascii_start();
        let comment_end: &[u8] = match text {
            [b';', ..] => b"\n",
            [b'/', b'*', ..] => b"*/",
            _ => return text.split(|&byte| byte == b'\n').next(),
        };
        text = &text[text.windows(comment_end.len()).position(|window| window == comment_end)?
            + comment_end.len()..];
    }
}

/// No line of LLVM IR at module level starts with one of these.
fn is_c_source(line: &[u8]) -> bool {
    const STARTS: &str = "// # [numthreads [shader RW __ bool cbuffer const double enum extern float half inline int kernel \
                          namespace static struct template typedef uint unsigned void";
    STARTS.split(' ').any(|start| line.starts_with(start.as_bytes()))
}
