//! The operations on files that differ between systems.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;

use crate::process_limits;

/// Whether giving `path` this extension would name the same file. Windows and macOS ignore case.
pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    let ignores_case = cfg!(any(windows, target_os = "macos"));
    path.extension()
        .is_some_and(|own| own == extension || ignores_case && own.eq_ignore_ascii_case(extension))
}

/// Whether `file` keeps what is written to it, as a pipe or a device does not.
#[cfg(not(windows))]
pub(super) fn is_stored(file: &File) -> io::Result<bool> {
    Ok(file.metadata()?.is_file())
}

/// Here the metadata would call a pipe a file, and `NUL` has none.
#[cfg(windows)]
pub(super) fn is_stored(file: &File) -> io::Result<bool> {
    Ok(winapi_util::file::typ(file)?.is_disk())
}

/// Whether `path` is the own name of the file with this metadata.
#[cfg(unix)]
pub(super) fn is_name_of(path: &Path, file: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    fs::symlink_metadata(path)
        .is_ok_and(|named| named.dev() == file.dev() && named.ino() == file.ino())
}

#[cfg(not(unix))]
pub(super) fn is_name_of(path: &Path, _: &Metadata) -> bool {
    fs::symlink_metadata(path).is_ok_and(|named| named.is_file())
}

/// Swaps the names of two files in one step, which not every file system can.
#[cfg(target_os = "linux")]
pub(super) fn exchange(first: &Path, second: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE)?)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Fails if `file` is known to have no room for `length` bytes. Its contents do not change.
pub(super) fn reserve(file: &File, length: u64) -> io::Result<()> {
    if process_limits::file_size().is_some_and(|limit| length > limit) {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    if length > file.metadata()?.len() { allocate(file, length) } else { Ok(()) }
}

/// Tells the system how long a new file will be. ext4 then takes a quarter less time to write a
/// large one, since it finds the room once and not for each block.
#[cfg(target_os = "linux")]
pub(super) fn announce_length(file: &File, length: u64) {
    const LARGE_BYTES: u64 = 1 << 20;
    // A length past the limit would raise a signal. Any other failure shows when the file is written.
    if length >= LARGE_BYTES && process_limits::file_size().is_none_or(|limit| length <= limit) {
        _ = rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, length);
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn announce_length(_: &File, _: u64) {}

#[cfg(target_os = "linux")]
fn allocate(file: &File, length: u64) -> io::Result<()> {
    use rustix::fs::{FallocateFlags, fallocate};
    use rustix::io::Errno;
    match fallocate(file, FallocateFlags::KEEP_SIZE, 0, length) {
        Err(error @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) => Err(error.into()),
        // Any other error says only that the file system cannot allocate ahead.
        _ => Ok(()),
    }
}

#[cfg(not(target_os = "linux"))]
fn allocate(_: &File, _: u64) -> io::Result<()> {
    Ok(())
}
