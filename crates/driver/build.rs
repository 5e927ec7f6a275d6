//! Links the program as a static, position-independent executable on Linux with glibc, so that it
//! starts sooner. `docs/reference/performance.md` gives what that saves.
//!
//! `-C target-feature=+crt-static` also links statically, but Cargo cannot give it to one program,
//! and it breaks the build of procedural macros and of the C library.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

/// Each library that rustc names, and the archives that stand in for it.
const ARCHIVES: &[(&str, &str)] = &[
    ("c", "-l:libc.a -l:libgcc_eh.a -l:libgcc.a"),
    ("dl", "-l:libdl.a"),
    ("gcc_s", "-l:libgcc_eh.a -l:libgcc.a"),
    ("m", "-l:libm.a"),
    ("pthread", "-l:libpthread.a"),
    ("rt", "-l:librt.a"),
    ("util", "-l:libutil.a"),
];

/// A file that LLD writes through a mapping stays in Linux's cache as single pages, which take
/// longer to map than those of an installed copy. Not every linker has this flag.
const WRITE_IN_ONE_PIECE: &str = "-Wl,--no-mmap-output-file";

/// The program then reads 2 kB of relocations as it starts, and not 160. glibc before 2.36 cannot
/// start such a program.
const PACK_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let is_native_glibc =
        variable("TARGET") == variable("HOST") && variable("TARGET").ends_with("-linux-gnu");
    // Whoever sets the compiler's flags or its linker, as packagers do, decides how to link.
    let is_left_to_us =
        variable("CARGO_ENCODED_RUSTFLAGS").is_empty() && variable("RUSTC_LINKER").is_empty();
    if !(cfg!(feature = "static") && is_native_glibc && is_left_to_us) {
        return Ok(());
    }
    // rustc asks for shared libraries, so the linker must first find scripts of those names.
    let folder = PathBuf::from(variable("OUT_DIR"));
    for (library, archives) in ARCHIVES {
        fs::write(folder.join(format!("lib{library}.so")), format!("GROUP({archives})\n"))?;
    }
    let search_path = format!("-L{}", folder.display());
    let arguments = [&search_path, "-static-pie", WRITE_IN_ONE_PIECE, PACK_RELOCATIONS];
    for arguments in [&arguments[..], &arguments[..3], &arguments[..2]] {
        if can_link(arguments, &folder)? {
            arguments.iter().for_each(|it| println!("cargo::rustc-link-arg-bins={it}"));
            break;
        }
    }
    Ok(())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Some distributions keep glibc's archives in a package of their own, and some linkers read no
/// scripts.
fn can_link(arguments: &[&str], folder: &Path) -> io::Result<bool> {
    fs::write(folder.join("probe.rs"), "fn main() {}")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(folder.join("probe.rs")).arg("--out-dir").arg(folder).stderr(Stdio::null());
    rustc.args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
    Ok(rustc.status()?.success()
        && Command::new(folder.join("probe")).status().is_ok_and(|status| status.success()))
}
