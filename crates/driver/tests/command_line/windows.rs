//! What only Windows has.

use std::fs::{self, File};
use std::io::Read;

use crate::folder::{Folder, KERNEL};

#[test]
fn a_response_file_keeps_its_backslashes() {
    let folder = Folder::new("backslashes");
    fs::create_dir(folder.0.join("my kernels")).unwrap();
    folder.write(r"my kernels\new.ll", KERNEL);
    folder.write("words", "\"my kernels\\new.ll\"\r\n-o .\\new.s\r\n");
    folder.run("@words");
    assert_eq!(folder.read("new.s"), folder.run("k.ll -o -"));
}

#[test]
fn the_null_device_is_read_and_written() {
    let folder = Folder::new("null-device");
    assert!(folder.run("k.ll -o NUL").is_empty());
    assert!(folder.text("NUL -o -").starts_with("; SPIR-V"));
}

#[test]
fn an_input_is_not_overwritten_in_another_case() {
    let folder = Folder::new("other-case");
    folder.write("IR.O", KERNEL);
    folder.run("-filetype=obj IR.O");
    assert_eq!(folder.read("IR.O"), KERNEL.as_bytes());
}

#[test]
fn an_output_that_is_open_is_replaced_in_place() {
    let folder = Folder::new("open-output");
    folder.write("out", "old".repeat(1000));
    let mut opened_before = File::open(folder.0.join("out")).unwrap();
    folder.run("k.ll -o out");

    let mut seen = Vec::new();
    opened_before.read_to_end(&mut seen).unwrap();
    assert_eq!(seen, folder.run("k.ll -o -"));
    assert_eq!(seen, folder.read("out"));
    // A removed name may last until the file is closed.
    drop(opened_before);
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 2);
}
