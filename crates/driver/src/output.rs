//! A compiled module, and the forms that it can take.

use std::fmt;
use std::io::{self, Write};

use spirv_llc_asm_printer::{self as printer, IdStyle};
use spirv_llc_codegen::reflection::Reflection;
use spirv_llc_mc_desc as mc;

use crate::{Version, reflection};

/// A SPIR-V module.
#[derive(Clone)]
pub struct Module {
    pub(crate) code: mc::Module,
    pub(crate) is_for_vulkan: bool,
    /// The interface of kernels for Vulkan.
    pub(crate) kernels: Option<Reflection>,
}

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
        Version(self.code.version)
    }

    /// The binary as words, which is what Vulkan takes.
    pub fn to_words(&self) -> Vec<u32> {
        printer::to_words(&self.code)
    }

    /// What a Vulkan host must know to run the module, as versioned JSON: its entry points, the
    /// features of the device that it needs, and where the arguments of kernels go. `None` for
    /// OpenCL, whose runtimes read all that from the module.
    ///
    /// ```
    /// let ir = "define spir_kernel void @clear(ptr addrspace(1) %p) {
    ///     store double 0.0, ptr addrspace(1) %p ret void }";
    /// let mut options = spirv_llc::Options::default();
    /// assert_eq!(spirv_llc::compile(ir.as_bytes(), &options)?.reflection_json(), None);
    ///
    /// options.target = Some("spirv1.6-unknown-vulkan1.3-compute".parse()?);
    /// let json = spirv_llc::compile(ir.as_bytes(), &options)?.reflection_json();
    /// assert!(json.is_some_and(|json| json.contains("shaderFloat64")));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reflection_json(&self) -> Option<String> {
        self.is_for_vulkan.then(|| reflection::to_json(&self.code, self.kernels.as_ref()))
    }

    /// The module as bytes. Text is UTF-8 if the input's names and strings are.
    pub fn to_bytes(&self, format: Format) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.code.word_count() * size_of::<u32>());
        self.write(format, &mut bytes).expect("writing to memory cannot fail");
        bytes
    }

    /// Writes the module in many pieces, so a file needs a [`BufWriter`](io::BufWriter).
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Binary => printer::write_binary(&self.code, out),
            Format::Text => printer::write_text(&self.code, IdStyle::Numeric, out),
            Format::ReadableText => printer::write_text(&self.code, IdStyle::Readable, out),
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module(SPIR-V {}, {} words)", self.code.version, self.code.word_count())
    }
}
