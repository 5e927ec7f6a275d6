//! The program, as its callers use it.

mod folder;
mod foreign_input;
#[cfg(target_os = "linux")]
mod output_file;
#[cfg(target_os = "linux")]
mod process_limits;
mod reflection;
mod reverse;
mod several_inputs;
#[cfg(windows)]
mod windows;

use std::fs::File;
use std::process::{Command, Stdio};

use folder::{Folder, KERNEL, PROGRAM, is_binary};

#[test]
fn default_names_and_formats() {
    let folder = Folder::new("defaults");
    folder.write("ir.o", KERNEL);
    for line in [
        "k.ll",
        "-filetype=obj k.ll",
        "--dialect=llvm-spirv k.ll",
        "-filetype=obj ir.o",
        "-filetype=null -o none k.ll",
    ] {
        assert!(folder.run(line).is_empty());
    }
    assert!(folder.read("k.s").starts_with(b"; SPIR-V"));
    assert!(["k.o", "k.spv", "ir.o.o"].iter().all(|name| is_binary(&folder.read(name))));
    assert_eq!(folder.read("ir.o"), KERNEL.as_bytes());
    assert!(!folder.0.join("none").exists());

    let piped = folder
        .command("-filetype=obj")
        .stdin(File::open(folder.0.join("k.ll")).unwrap())
        .output()
        .unwrap();
    assert_eq!(piped.stdout, folder.read("k.o"));
}

#[test]
fn every_spelling_of_an_option() {
    let folder = Folder::new("spellings");
    folder.write("inner", "\u{feff}-o\r\n\"-\"\r\n");
    folder.write("outer", "-filetype=obj @inner");
    let expected = folder.run("--filetype=obj -o - k.ll");
    for line in [
        "k.ll -filetype obj -o=-",
        "--o - --filetype obj -- k.ll",
        "@outer k.ll",
        "--O2 -O=1 -O 0 -j=2 --spv-allow-unknown-intrinsics --version=OFF -mcpu= -filetype=obj k.ll -o -",
        "-filetype=asm -filetype=obj -O2 -j1 -verify-machineinstrs -asm-verbose=false k.ll -o -",
        "-spirv-ext -SPV_KHR_fma -filetype=obj k.ll -o -",
    ] {
        assert_eq!(folder.run(line), expected, "{line}");
    }
}

#[test]
fn versions_and_targets() {
    let folder = Folder::new("versions");
    for (flags, expected) in [
        ("", "; Version: 1.4"),
        ("-mtriple=spirv64v1.2", "; Version: 1.2"),
        ("-spirv-max-version=1.3", "; Version: 1.0"),
        ("--dialect=llvm-spirv --spirv-tools-dis", "; Version: 1.0"),
        ("-march=spirv32", "Physical32"),
    ] {
        assert!(folder.text(&format!("{flags} k.ll -o -")).contains(expected), "{flags}");
    }
    assert!(
        folder
            .refusal("-mtriple=spirv64v1.4 -spirv-max-version=1.2 k.ll")
            .contains("above the maximum of 1.2")
    );
}

#[test]
fn the_programs_name_chooses_the_dialect() {
    let folder = Folder::new("persona");
    let link = folder.0.join("LLVM-spirv-19").with_extension(std::env::consts::EXE_EXTENSION);
    #[cfg(unix)]
    std::os::unix::fs::symlink(PROGRAM, &link).unwrap();
    #[cfg(windows)]
    std::fs::copy(PROGRAM, &link).unwrap();
    let run = |line: &str| {
        Command::new(&link).current_dir(&folder.0).args(line.split(' ')).output().unwrap()
    };
    assert!(run("--spirv-ext=-all,+SPV_INTEL_long_constant_composite k.ll").status.success());
    assert!(is_binary(&folder.read("k.spv")));
    assert!(String::from_utf8(run("--version").stdout).unwrap().contains("LLVM version 19."));
}

#[test]
fn bad_command_lines_name_their_fault() {
    let folder = Folder::new("bad-lines");
    folder.write("loop", "@loop");
    for (line, expected) in [
        ("-no-such-flag k.ll", "no-such-flag"),
        ("--mtripel=spirv64 k.ll", "did you mean -mtriple?"),
        ("k.ll -o", "-o needs a value"),
        ("k.ll k.ll", "`k` is defined twice"),
        ("-filetype=exe k.ll", "choose from asm, obj, null"),
        ("-O7 k.ll", "invalid value \"7\" for -O"),
        ("-j0 k.ll", "invalid value \"0\" for -j"),
        ("-time-passes=perhaps k.ll", "choose from true, false"),
        ("-print-after=reader,merge k.ll", "choose from reader, "),
        ("absent.ll", "cannot read absent.ll"),
        ("k.ll -o absent/out", "cannot write absent/out"),
        ("--spirv-ext=+SPV_NO_such k.ll", "SPV_NO_such"),
        ("--spirv-ext=+all k.ll", "write \"all\""),
        ("-mtriple=x86_64 k.ll", "not a SPIR-V target"),
        ("--spec-const=1:i32:2 k.ll", "--spec-const needs -r"),
        ("-spirv-text k.ll", "--spirv-tools-dis"),
        ("@loop", "includes itself"),
    ] {
        let message = folder.refusal(line);
        assert!(
            message.starts_with("spirv-llc: error: ") && message.contains(expected),
            "{line}: {message}"
        );
    }
}

#[test]
fn a_text_error_shows_its_line_and_keeps_the_old_output() {
    let folder = Folder::new("text-error");
    folder.write("bad.ll", KERNEL.replace("store", "stow"));
    folder.write("bad.s", "old");
    let message = folder.refusal("bad.ll");
    assert!(message.starts_with("bad.ll:3:3: error: "), "{message}");
    assert!(
        message.contains("\n  stow i32 7, ptr addrspace(1) %p\n  ^^^^\n")
            && !message.contains('\x1b'),
        "{message}"
    );
    assert_eq!(folder.read("bad.s"), b"old");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Folder::new("closed-pipe")
        .command("k.ll -o -")
        .stdout(Stdio::from(writer))
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let full = File::options().write(true).open("/dev/full").unwrap();
    let output =
        Folder::new("full-disk").command("-filetype=obj k.ll -o -").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("No space left"));
}

#[test]
fn paths_in_other_scripts() {
    let folder = Folder::new("ядра");
    folder.write("核.ll", KERNEL);
    folder.run("核.ll");
    assert_eq!(folder.read("核.s"), folder.run("k.ll -o -"));
}

#[test]
fn looking_inside_goes_to_standard_error() {
    let folder = Folder::new("inside");
    let output =
        folder.command("--time-passes --print-after=legalizer k.ll -o -").output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(
        said.contains("store i32 7") && said.contains("selector") && said.contains("wall clock"),
        "{said}"
    );
    assert_eq!(output.stdout, folder.run("k.ll -o -"));
}

#[test]
fn a_shader_is_printed_after_its_entry_points_are_found() {
    let folder = Folder::new("shader-entry-points");
    let shader = r#"target triple = "spirv1.6-unknown-vulkan1.3-compute"
define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" { ret void }"#;
    folder.write("s.ll", shader);
    let output = folder.command("--print-after=entry-points -filetype=null s.ll").output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{said}");
    assert!(said.starts_with("; after entry-points\n"), "{said}");
    assert!(said.contains("define void @main()"), "{said}");
}

#[test]
fn help_version_and_completions() {
    let folder = Folder::new("help");
    assert!(folder.text("-help").contains("--spirv-max-version"));
    assert!(folder.text("--version").contains("spirv spirv32 spirv64"));
    assert!(folder.text("--completions bash").contains("--mtriple"));
}
