//! Files that are given by mistake are named as what they are.

use crate::folder::{Folder, KERNEL};

#[test]
fn a_format_is_named_with_what_to_do() {
    let folder = Folder::new("foreign");
    let cases: [(&[u8], &str, &str); 14] = [
        (b"\x7FELF\x02\x01\x01\0", "ELF", "-emit-llvm"),
        (b"\xCF\xFA\xED\xFE\x0C\0\0\x01", "Mach-O", "-emit-llvm"),
        (b"\xCA\xFE\xBA\xBE\0\0\0\x02", "Mach-O", "-emit-llvm"),
        (b"\x64\x86\x05\0\0\0\0\0", "COFF", "-emit-llvm"),
        (b"\0\0\xFF\xFF\x02\0\x64\x86", "COFF", "-emit-llvm"),
        (b"__CLANG_OFFLOAD_BUNDLE__\x02\0\0\0", "an offload bundle", "--unbundle"),
        (b"CCOB\x02\0\x01\0", "compressed offload bundle", "--unbundle"),
        (
            b"\n// __CLANG_OFFLOAD_BUNDLE____START__ host\nint x;\n",
            "offload bundle of source",
            "-emit-llvm",
        ),
        (b"\x10\xFF\x10\xAD\x01\0\0\0", "offload binary", "llvm-offload-binary"),
        (b"\x1F\x8B\x08\0", "gzip", "gunzip"),
        (b"\x28\xB5\x2F\xFD\x24", "zstd", "unzstd"),
        (b"\xFD7zXZ\0\0\x04", "(xz)", "unxz"),
        (b"BZh91AY&SY", "bzip2", "bunzip2"),
        (b"PK\x03\x04\x14\0", "(zip)", "unzip"),
    ];
    for (bytes, what, advice) in cases {
        folder.write("input", bytes);
        let message = folder.refusal("input -o -");
        assert!(message.contains(what) && message.contains(advice), "{what}: {message}");
    }
}

#[test]
fn a_bundle_of_text_compiles_only_if_it_holds_one_module() {
    let folder = Folder::new("text-bundle");
    let part = |target: &str, text: &str| {
        format!(
            "\n; __CLANG_OFFLOAD_BUNDLE____START__ {target}\n{text}\n; __CLANG_OFFLOAD_BUNDLE____END__ {target}\n"
        )
    };
    folder.write(
        "both.ll",
        part("host", "define void @on_host() { ret void }") + &part("device", KERNEL),
    );
    assert!(folder.refusal("both.ll").contains("an offload bundle"));
    folder.write("device.ll", part("host", "") + &part("device", KERNEL));
    assert_eq!(folder.run("device.ll -o -"), folder.run("k.ll -o -"));
}
