//! The output is whole or untouched, and stays the file that it was.

use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use crate::folder::Folder;

/// A folder with `long.ll`, whose output is tens of kilobytes, and with `out`, which holds "old".
fn folder_with_old_output(name: &str) -> Folder {
    let folder = Folder::new(name);
    folder.write(
        "long.ll",
        format!("@g = addrspace(1) global [9000 x i8] c\"{}\"", "ab".repeat(4500)),
    );
    folder.write("out", "old");
    folder
}

#[test]
fn a_killed_write_leaves_the_old_output_or_none() {
    let folder = folder_with_old_output("killed");
    for output in ["out", "new"] {
        folder
            .script(&format!("ulimit -c 0; ulimit -f 8; ! $LLC -filetype=obj long.ll -o {output}"));
    }
    assert_eq!(folder.read("out"), b"old");
    assert!(!folder.0.join("new").exists());
}

#[test]
fn a_failed_write_changes_nothing() {
    let folder = folder_with_old_output("failed");
    symlink("out", folder.0.join("link")).unwrap();
    fs::hard_link(folder.0.join("out"), folder.0.join("twin")).unwrap();
    let file_count = || fs::read_dir(&folder.0).unwrap().count();
    let count_before = file_count();
    // The last is `out` as a file without a name.
    for output in ["out", "link", "twin", "new", "/dev/fd/3"] {
        let open = "ln out gone; exec 3<>gone; rm gone";
        let said = folder
            .script(&format!("{open}; trap '' XFSZ; ulimit -f 8; ! $LLC long.ll -o {output}"));
        assert!(said.contains("cannot write") && said.contains("too large"), "{output}: {said}");
        assert_eq!(folder.read("out"), b"old", "{output}");
        assert_eq!(file_count(), count_before, "{output}");
    }
}

#[test]
fn the_output_stays_the_same_file() {
    let folder = folder_with_old_output("same-file");
    let path = folder.0.join("out");
    fs::set_permissions(&path, Permissions::from_mode(0o604)).unwrap();
    fs::hard_link(&path, folder.0.join("twin")).unwrap();
    // It grows, and then shrinks.
    for input in ["long.ll", "k.ll"] {
        let mut opened_before = File::open(&path).unwrap();
        folder.run(&format!("{input} -o out"));

        let expected = folder.run(&format!("{input} -o -"));
        let mut seen = Vec::new();
        opened_before.read_to_end(&mut seen).unwrap();
        assert!(
            seen == expected && folder.read("out") == expected && folder.read("twin") == expected
        );
        let metadata = fs::metadata(&path).unwrap();
        assert_eq!((metadata.mode() & 0o777, metadata.nlink()), (0o604, 2));
    }
}

#[test]
fn a_new_file_follows_the_umask() {
    let folder = Folder::new("umask");
    folder.script("umask 027; $LLC k.ll -o out");
    assert_eq!(fs::metadata(folder.0.join("out")).unwrap().mode() & 0o777, 0o640);
}

#[test]
fn links_pipes_and_descriptors_are_written_through() {
    for script in [
        "echo old >seen; ln -s seen link; $LLC k.ll -o link; test -L link",
        "mkdir in; ln -s ../seen in/dangling; ln -s in/dangling link; $LLC k.ll -o link; test -L in/dangling",
        "mkfifo pipe; cat pipe >seen & $LLC k.ll -o pipe; wait; test -p pipe",
        "$LLC k.ll -o /dev/stdout | cat >seen",
        "$LLC k.ll -o /dev/stdout >seen",
        "exec 3<>gone; rm gone; $LLC k.ll -o /dev/fd/3; cat <&3 >seen",
        "mkdir locked; echo old >locked/out; chmod a-w locked; trap 'chmod u+w locked' EXIT
         $LLC k.ll -o locked/out; cp locked/out seen",
    ] {
        let folder = Folder::new("written-through");
        folder.script(script);
        assert!(folder.read("seen") == folder.run("k.ll -o -"), "{script}");
    }
}
