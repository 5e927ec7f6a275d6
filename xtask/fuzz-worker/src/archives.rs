//! Packs a mutant in an archive with a second module, so that the two are linked.

/// The linkages that already let two modules define one name.
const SHARED_LINKAGES: [&str; 7] =
    ["internal", "private", "weak", "linkonce", "external", "appending", "available_externally"];

/// An `ar` archive of these files.
pub(crate) fn pack(members: [&[u8]; 2]) -> Vec<u8> {
    let mut archive = b"!<arch>\n".to_vec();
    for (number, member) in members.iter().enumerate() {
        // A header has a name, a date, an owner, a group, a mode and a size.
        let (name, size) = (format!("{number}.o/"), member.len());
        archive
            .extend(format!("{name:<16}{:<12}{:<6}{:<6}{:<8}{size:<10}`\n", 0, 0, 0, 644).bytes());
        archive.extend_from_slice(member);
        archive.resize(archive.len().next_multiple_of(2), b'\n');
    }
    archive
}

/// IR text whose definitions give way to those of another module, since most fixtures define the
/// same names.
pub(crate) fn weakened(text: &[u8]) -> Vec<u8> {
    let weaken = |line: &str| match line {
        _ if SHARED_LINKAGES.iter().any(|linkage| line.contains(linkage)) => line.to_owned(),
        _ if line.starts_with("define ") => line.replacen("define ", "define weak ", 1),
        _ if line.starts_with('@') => line.replacen(" = ", " = weak ", 1),
        _ => line.to_owned(),
    };
    String::from_utf8_lossy(text).split_inclusive('\n').map(weaken).collect::<String>().into_bytes()
}
