//! A compiled module, and the forms that it can take.

use std::fmt;
use std::io::{self, Write};

use spirv_llc_asm_printer::{self as printer, IdStyle};
use spirv_llc_mc_desc as mc;

use crate::Version;

/// A SPIR-V module.
#[derive(Clone)]
pub struct Module(pub(crate) mc::Module);

/// The forms of a [`Module`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// What a runtime loads, in the host's byte order.
    Binary,
    /// Assembly for `spirv-as`, with numeric ids.
    Text,
    /// The same, with names for ids where there are any: `%main`, `%uint_4`.
    ReadableText,
}

impl Module {
    /// The version in its header.
    pub fn version(&self) -> Version {
        Version(self.0.version)
    }

    /// The binary as words, which is what Vulkan takes.
    pub fn to_words(&self) -> Vec<u32> {
        printer::to_words(&self.0)
    }

    /// The module as bytes. Text is UTF-8 if the input's names and strings are.
    pub fn to_bytes(&self, format: Format) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.0.word_count() * size_of::<u32>());
        self.write(format, &mut bytes).expect("writing to memory cannot fail");
        bytes
    }

    /// Writes the module in many pieces, so a file needs a [`BufWriter`](io::BufWriter).
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Binary => printer::write_binary(&self.0, out),
            Format::Text => printer::write_text(&self.0, IdStyle::Numeric, out),
            Format::ReadableText => printer::write_text(&self.0, IdStyle::Readable, out),
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module(SPIR-V {}, {} words)", self.0.version, self.0.word_count())
    }
}
