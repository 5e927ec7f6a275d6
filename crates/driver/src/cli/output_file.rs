//! Writes a file so that its name always leads to a whole module: the old one, or the new.
//!
//! Renaming a finished draft over the file would do that, but it leaves the old file to its hard
//! links and to callers that opened it beforehand, as AdaptiveCpp does, and it loses the owner and
//! the access lists. So the draft only stands in under the name, while the file itself is
//! rewritten:
//!
//! | After this step | The name leads to | The temporary name leads to |
//! |---|---|---|
//! | write the draft | the file, with the old module | the draft |
//! | exchange the names | the draft, with the new module | the file |
//! | copy the draft into the file | the draft, with the new module | the file |
//! | exchange them back | the file, with the new module | the draft, which is then removed |

use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::file_system;

/// Replaces the first bytes of a file while it is rewritten. Neither a binary nor assembly can
/// start so.
const UNFINISHED: [u8; 4] = *b"????";

/// Linux's limit on a chain of symbolic links.
const MAX_LINKS: usize = 40;

/// Makes `path` hold what `contents` writes. If `length` is given, that must be so many bytes.
pub(super) fn write(
    path: &Path,
    length: Option<u64>,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    match File::options().write(true).open(path) {
        Ok(file) if file_system::is_stored(&file)? => {
            replace(&file, &follow_links(path), length, contents)
        }
        // A pipe or a device holds nothing to lose.
        Ok(mut stream) => contents(&mut stream),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            create(&follow_links(path), length, contents)
        }
        Err(error) => Err(error),
    }
}

/// Where symbolic links lead, whether or not a file is there yet.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path = folder_of(&path).join(target);
    }
    path
}

/// The one name that all the paths to a place share.
pub(super) fn resolve(path: &Path) -> PathBuf {
    let path = follow_links(&Path::new(".").join(path));
    match (fs::canonicalize(folder_of(&path)), path.file_name()) {
        (Ok(folder), Some(name)) => folder.join(name),
        _ => path,
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Makes something under a fresh, hidden name in the folder of `path`. The name is removed when it
/// is dropped.
fn make_beside<T>(
    path: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".spirv-llc-").suffix(".tmp").make_in(folder_of(path), make)
}

fn new_draft(path: &Path, length: Option<u64>) -> io::Result<NamedTempFile> {
    let draft = make_beside(path, |name| File::create_new(name))?;
    if let Some(length) = length {
        file_system::announce_length(draft.as_file(), length);
    }
    Ok(draft)
}

fn create(
    path: &Path,
    length: Option<u64>,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut draft = new_draft(path, length)?;
    contents(draft.as_file_mut())?;
    Ok(draft.into_temp_path().persist(path)?)
}

fn replace(
    file: &File,
    path: &Path,
    length: Option<u64>,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let metadata = file.metadata()?;
    // Nothing can stand in for a file in an unwritable folder, or for one without a name, as
    // `/dev/fd/3` may be.
    let draft = file_system::is_name_of(path, &metadata).then(|| new_draft(path, length));
    let Some(Ok(mut draft)) = draft else {
        let mut bytes = Vec::new();
        contents(&mut bytes)?;
        file_system::reserve(file, bytes.len() as u64)?;
        return overwrite(file, &mut Cursor::new(bytes));
    };
    // Some file systems have no permissions, and say so.
    let _ = draft.as_file().set_permissions(metadata.permissions());
    contents(draft.as_file_mut())?;
    file_system::reserve(file, draft.as_file().metadata()?.len())?;

    // This fails for a file that is a mount point, or another user's in `/tmp`.
    let is_exchanged = exchange(draft.path(), path).is_ok();
    overwrite(file, draft.as_file_mut())?;
    if is_exchanged { exchange(draft.path(), path) } else { Ok(()) }
}

/// Swaps the names of two files. At no moment is `path` missing.
fn exchange(temporary: &Path, path: &Path) -> io::Result<()> {
    file_system::exchange(temporary, path).or_else(|_| exchange_by_links(temporary, path))
}

fn exchange_by_links(temporary: &Path, path: &Path) -> io::Result<()> {
    let spare = make_beside(path, |name| fs::hard_link(path, name))?;
    fs::rename(temporary, path)?;
    Ok(spare.into_temp_path().persist(temporary)?)
}

/// Copies `source` over `file`. The first bytes go last, so that no half-written file can be taken
/// for a module.
fn overwrite(mut file: &File, source: &mut (impl Read + Seek)) -> io::Result<()> {
    let mut head = Vec::new();
    source.rewind()?;
    source.take(UNFINISHED.len() as u64).read_to_end(&mut head)?;

    file.rewind()?;
    file.write_all(&UNFINISHED[..head.len()])?;
    let rest = io::copy(source, &mut file)?;
    // Emptying a file first would make ext4 flush it on closing, which takes longer than a small
    // compilation.
    file.set_len(head.len() as u64 + rest)?;
    file.rewind()?;
    file.write_all(&head)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fails once its bytes have been read.
    struct Interrupted(Cursor<&'static [u8]>);

    impl Read for Interrupted {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            match self.0.read(buffer)? {
                0 => Err(io::Error::other("interrupted")),
                count => Ok(count),
            }
        }
    }

    impl Seek for Interrupted {
        fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
            self.0.seek(to)
        }
    }

    #[test]
    fn a_half_written_file_is_marked() {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(b"old module").unwrap();
        overwrite(file.as_file(), &mut Interrupted(Cursor::new(b"NEW MO"))).unwrap_err();
        assert_eq!(fs::read(file.path()).unwrap(), b"????MOdule");
    }

    #[test]
    fn links_can_exchange_names() {
        let folder = tempfile::tempdir().unwrap();
        let [first, second] = ["first", "second"].map(|name| folder.path().join(name));
        fs::write(&first, "1").unwrap();
        fs::write(&second, "2").unwrap();
        exchange_by_links(&first, &second).unwrap();
        assert_eq!([first, second].map(|path| fs::read(path).unwrap()), [b"2", b"1"]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
