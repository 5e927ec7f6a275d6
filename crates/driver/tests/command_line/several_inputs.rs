//! Several files, archives and entry points.

use spirv_llc_tests::archive;

use crate::folder::Folder;

const MAIN: &str = "declare i32 @answer()
define void @run(ptr %out) { %a = call i32 @answer() store i32 %a, ptr %out ret void }";
const LIBRARY: &str = "define i32 @answer() { ret i32 42 }";
const UNNEEDED: &str = "define double @unneeded() { ret double 1.0 }";

fn folder(name: &str) -> Folder {
    let folder = Folder::new(name);
    folder.write("main.ll", MAIN);
    folder.write("library.ll", LIBRARY);
    let members = [("unneeded.ll", UNNEEDED.as_bytes()), ("library.ll", LIBRARY.as_bytes())];
    folder.write("lib.a", archive(&members));
    folder
}

#[test]
fn the_output_is_beside_the_first_input() {
    let folder = folder("several");
    folder.run("main.ll library.ll");
    let text = String::from_utf8(folder.read("main.s")).unwrap();
    assert!(text.contains("\"answer\" Export") && text.contains("\"run\" Export"), "{text}");
}

#[test]
fn an_archive_gives_only_the_members_that_are_needed() {
    let folder = folder("archive");
    assert_eq!(folder.run("main.ll lib.a -o -"), folder.run("main.ll library.ll -o -"));
    assert_eq!(folder.run("lib.a main.ll -o -"), folder.run("library.ll main.ll -o -"));
    assert!(!folder.text("lib.a --entry=answer -o -").contains("Float64"));
    assert!(folder.text("lib.a -o -").contains("\"unneeded\" Export"));
}

#[test]
fn each_entry_is_a_kernel() {
    let folder = folder("entries");
    let text = folder.text("main.ll lib.a k.ll --entry=run --entry k --entry=run -o -");
    assert_eq!(text.matches("OpEntryPoint").count(), 2, "{text}");
    assert!(!text.contains("Export"), "{text}");
}

#[test]
fn errors_name_the_file_or_the_member() {
    let folder = folder("link-errors");
    folder.write("again.ll", LIBRARY);
    folder.write("bad.a", archive(&[("bad.ll", b"define i32 @answer() { stow }")]));
    folder.write("cut.a", &folder.read("lib.a")[..80]);
    for (line, expected) in [
        ("library.ll again.ll", "`answer` is defined twice, in library.ll and in again.ll"),
        ("main.ll k.ll --entry=run", "main.ll: error: "),
        ("k.ll --entry=absent", "no input defines such a function"),
        ("k.ll --stack-size=0", "from 1 byte to 1 GiB"),
        ("main.ll bad.a", "bad.a(bad.ll):1:24: error: "),
        ("main.ll cut.a", "the archive is damaged"),
    ] {
        let message = folder.refusal(line);
        assert!(message.contains(expected), "{line}: {message}");
    }
}
