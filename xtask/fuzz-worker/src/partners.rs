//! The second module that a mutant is linked with.

/// The linkages that already let two modules define one name.
const SHARED_LINKAGES: [&str; 7] =
    ["internal", "private", "weak", "linkonce", "external", "appending", "available_externally"];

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
