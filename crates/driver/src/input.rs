//! Files as people save them, and files given by mistake.

use crate::{Diagnostic, ErrorKind};

/// Far above any module that fits SPIR-V's limit on ids, and low enough for the IR's 32-bit indices.
pub(crate) const MAX_BYTES: usize = 1 << 30;

/// The input without a UTF-8 byte-order mark.
pub(crate) fn strip_byte_order_mark(input: &[u8]) -> &[u8] {
    input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input)
}

/// Names the format of a file that is certainly not LLVM IR. It is asked only once reading has failed.
pub(crate) fn foreign_format(input: &[u8]) -> Option<Diagnostic> {
    const SAVE_AS_UTF_8: &str = "save it as UTF-8, for example with `iconv -t UTF-8 -f ";
    const EMIT_LLVM: &str = "compile with `clang -c -emit-llvm --target=spirv64` to get LLVM IR";
    const ONE_WAY: &str = "this program turns LLVM IR into SPIR-V; `spirv-dis` and `spirv-as` convert SPIR-V itself";
    let (what, help) = match input {
        [0x03, 0x02, 0x23, 0x07, ..] | [0x07, 0x23, 0x02, 0x03, ..] => ("a SPIR-V binary", ONE_WAY.to_owned()),
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => ("UTF-32 text", format!("{SAVE_AS_UTF_8}UTF-32`")),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => ("UTF-16 text", format!("{SAVE_AS_UTF_8}UTF-16`")),
        [1..0x80, 0, 1..0x80, 0, ..] => ("UTF-16 text", format!("{SAVE_AS_UTF_8}UTF-16LE`")),
        [0, 1..0x80, 0, 1..0x80, ..] => ("UTF-16 text", format!("{SAVE_AS_UTF_8}UTF-16BE`")),
        [0x7f, b'E', b'L', b'F', ..] => ("an ELF object file", EMIT_LLVM.to_owned()),
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [b'P', b'K', 3, 4, ..] => {
            ("a compressed file", "unpack it first".to_owned())
        }
        _ if input.starts_with(b"!<arch>\n") => ("an archive", "join its members with `llvm-link` first".to_owned()),
        _ if input.starts_with(b"__CLANG_OFFLOAD_BUNDLE__") => {
            ("an offload bundle", "extract the device's IR with `clang-offload-bundler --unbundle`".to_owned())
        }
        _ => match first_line_of_code(input)? {
            line if line.starts_with(b"OpCapability") => ("SPIR-V assembly", ONE_WAY.to_owned()),
            line if is_c_source(line) => ("source code, such as OpenCL C", EMIT_LLVM.to_owned()),
            _ => return None,
        },
    };
    Some(
        Diagnostic::new(ErrorKind::InvalidInput, format!("the input is {what}, not LLVM IR that can be read"))
            .with_help(help),
    )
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
        text = &text[text.windows(comment_end.len()).position(|window| window == comment_end)? + comment_end.len()..];
    }
}

/// No line of LLVM IR at module level starts with one of these.
fn is_c_source(line: &[u8]) -> bool {
    const STARTS: &str = "// # [numthreads [shader RW __ bool cbuffer const double enum extern float half inline int kernel \
                          namespace static struct template typedef uint unsigned void";
    STARTS.split(' ').any(|start| line.starts_with(start.as_bytes()))
}
