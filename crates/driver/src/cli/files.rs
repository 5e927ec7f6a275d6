//! Reading the input and writing the output.

use std::fs::File;
use std::io::{self, Read, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::{file_system, large_input, output_file};
use crate::input;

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
            Self::File(input) if file_system::has_extension(input, extension) => {
                Self::File(input.with_added_extension(extension))
            }
            Self::File(input) => Self::File(input.with_extension(extension)),
        }
    }

    /// Whether the two names lead to one place, whether or not a file is there yet.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(one), Self::File(other)) => {
                output_file::resolve(one) == output_file::resolve(other)
            }
            _ => self == other,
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
    pub(super) fn read(&self, threads: Option<NonZeroUsize>) -> io::Result<Vec<u8>> {
        let most = input::MAX_BYTES as u64 + 1;
        let mut bytes = Vec::new();
        match self {
            Self::File(path) => {
                let file = File::open(path)?;
                // A device of Windows, such as `NUL`, has no metadata.
                let length = file.metadata().map_or(0, |it| it.len().min(most) as usize);
                if let Some(whole) = large_input::read_in_parallel(&file, length, threads) {
                    return Ok(whole);
                }
                bytes.try_reserve_exact(length + 1)?;
                file.take(most).read_to_end(&mut bytes)?
            }
            Self::Standard => io::stdin().take(most).read_to_end(&mut bytes)?,
        };
        Ok(bytes)
    }

    /// `length` is how many bytes `contents` writes, if that is known. A reader that has gone away
    /// is no error.
    pub(super) fn write(
        &self,
        length: Option<u64>,
        contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let write_to = |sink: &mut dyn Write| contents(sink).and_then(|()| sink.flush());
        let outcome = match self {
            Self::Standard => write_to(&mut io::stdout().lock()),
            Self::File(path) => output_file::write(path, length, write_to),
        };
        outcome.or_else(
            |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
        )
    }
}
