//! Reading the input and writing the output.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use crate::input;

/// Large enough that the many small buffers of a module take few system calls, and small enough to reuse freed memory.
const WRITE_BUFFER_BYTES: usize = 32 * 1024;

/// A file, or a standard stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Stream {
    Standard,
    File(PathBuf),
}

impl Stream {
    pub(super) fn named(path: &Path) -> Self {
        if path == "-" { Self::Standard } else { Self::File(path.to_owned()) }
    }

    /// The default output for this input: beside it, with another extension.
    pub(super) fn output_beside(&self, extension: &str) -> Self {
        match self {
            Self::Standard => Self::Standard,
            // Bitcode is often named `.o`, and must not be overwritten.
            Self::File(input) if input.extension().is_some_and(|own| own == extension) => {
                Self::File(input.with_added_extension(extension))
            }
            Self::File(input) => Self::File(input.with_extension(extension)),
        }
    }

    /// Its name in messages.
    pub(super) fn name(&self, standard: &str) -> String {
        match self {
            Self::Standard => standard.to_owned(),
            Self::File(path) => path.display().to_string(),
        }
    }

    /// Stops just past the limit on input, so that an endless stream is refused like a large file.
    pub(super) fn read(&self) -> io::Result<Vec<u8>> {
        let most = input::MAX_BYTES as u64 + 1;
        let mut bytes = Vec::new();
        match self {
            Self::File(path) => {
                let file = File::open(path)?;
                bytes.try_reserve_exact(file.metadata()?.len().min(most) as usize + 1)?;
                file.take(most).read_to_end(&mut bytes)?
            }
            Self::Standard => io::stdin().take(most).read_to_end(&mut bytes)?,
        };
        Ok(bytes)
    }

    /// Writes in place, never by renaming: some callers read the output through a descriptor that they opened before.
    /// A reader that has gone away is no error.
    pub(super) fn write(&self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let write_to = |sink: &mut dyn Write| {
            let mut buffered = BufWriter::with_capacity(WRITE_BUFFER_BYTES, sink);
            contents(&mut buffered).and_then(|()| buffered.flush())
        };
        let outcome = match self {
            Self::Standard => write_to(&mut io::stdout().lock()),
            Self::File(path) => {
                // Emptying a file first makes ext4 flush it on closing, which takes longer than a small compilation.
                let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
                write_to(&mut file).and_then(|()| cut_at_position(&mut file)).inspect_err(|_| remove_partial_file(path))
            }
        };
        outcome.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
    }
}

/// Drops what is left of a longer file that was written over. Pipes and devices have no length.
fn cut_at_position(file: &mut File) -> io::Result<()> {
    let metadata = file.metadata()?;
    match metadata.is_file().then(|| file.stream_position()).transpose()? {
        Some(end) if end < metadata.len() => file.set_len(end),
        _ => Ok(()),
    }
}

/// A build system would take half a module for a finished one. Devices and links are left alone.
fn remove_partial_file(path: &Path) {
    if fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_file()) {
        // The failure to write is the one worth reporting.
        let _ = fs::remove_file(path);
    }
}
