//! Links the released program statically on Linux with glibc: loading libraries and relocating would take a third of
//! the time of a small compilation.
//!
//! `-C target-feature=+crt-static` does the same, but Cargo cannot give it to one program, and it breaks the build of
//! procedural macros and of the C library.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Each library that rustc names, and the archives that stand in for it.
const ARCHIVES: &[(&str, &[&str])] = &[
    ("c", &["libc.a", "libgcc_eh.a", "libgcc.a"]),
    ("dl", &["libdl.a"]),
    ("gcc_s", &["libgcc_eh.a", "libgcc.a"]),
    ("m", &["libm.a"]),
    ("pthread", &["libpthread.a"]),
    ("rt", &["librt.a"]),
    ("util", &["libutil.a"]),
];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let is_wanted = cfg!(feature = "static") && variable("PROFILE") == "release";
    let is_native_glibc = variable("TARGET") == variable("HOST") && variable("TARGET").ends_with("-linux-gnu");
    // Whoever sets the compiler's flags or its linker, as packagers do, decides how to link.
    let is_left_to_us = variable("CARGO_ENCODED_RUSTFLAGS").is_empty() && variable("RUSTC_LINKER").is_empty();
    if !(is_wanted && is_native_glibc && is_left_to_us && ARCHIVES.iter().flat_map(|row| row.1).all(is_installed)) {
        return Ok(());
    }
    // rustc asks for shared libraries, so the linker must first find scripts of those names.
    let scripts = PathBuf::from(variable("OUT_DIR"));
    for (library, archives) in ARCHIVES {
        let members: String = archives.iter().map(|archive| format!(" -l:{archive}")).collect();
        fs::write(scripts.join(format!("lib{library}.so")), format!("GROUP({members} )\n"))?;
    }
    for argument in [&format!("-L{}", scripts.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Some distributions keep glibc's archives in a package of their own.
fn is_installed(archive: &&str) -> bool {
    let answer = Command::new("cc").arg(format!("-print-file-name={archive}")).output();
    answer.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim_end()).is_absolute())
}
