//! `--reflect`, and its file. `tests/tests/reflection.rs` checks what the file holds.

use crate::folder::{Folder, is_binary};

const VULKAN: &str = "-mtriple=spirv1.6-unknown-vulkan1.3-compute";

#[test]
fn it_is_written_with_or_without_the_module() {
    let folder = Folder::new("reflect");
    folder.run(&format!("k.ll {VULKAN} -filetype=obj -o k.spv --reflect=k.json"));
    assert!(is_binary(&folder.read("k.spv")));
    let json = folder.read("k.json");
    assert!(String::from_utf8_lossy(&json).contains("\"name\": \"k\""));
    assert_eq!(folder.run(&format!("k.ll {VULKAN} -filetype=null --reflect=-")), json);
    assert_eq!(folder.run(&format!("k.ll {VULKAN} --omit-reflection --reflect=-")), json);
}

#[test]
fn after_a_failure_neither_file_has_changed() {
    let folder = Folder::new("reflect-errors");
    folder.write("k.spv", "old module");
    folder.write("k.json", "old reflection");
    for (triple, files, expected) in [
        ("", "-o k.spv --reflect=k.json", "this one is for OpenCL"),
        (VULKAN, "-o k.spv --reflect=./k.spv", "cannot both be written"),
        (VULKAN, "-o - --reflect=-", "cannot both be written"),
        (VULKAN, "-o k.spv --reflect=absent/k.json", "absent/k.json"),
        (VULKAN, "-o absent/k.spv --reflect=k.json", "absent/k.spv"),
    ] {
        let message = folder.refusal(&format!("k.ll {triple} {files}"));
        assert!(message.contains(expected), "{files}: {message}");
        assert_eq!(folder.read("k.spv"), b"old module");
        assert_eq!(folder.read("k.json"), b"old reflection");
    }
}
