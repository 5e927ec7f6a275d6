//! `spirv_llc_reverse_options`.

use std::ffi::c_char;
use std::num::NonZeroUsize;
use std::slice;

use spirv_llc::{Builtins, Dialect, IrFormat, LlvmVersion, ReverseOptions};

use crate::input;
use crate::options::choose;
use crate::result::Failure;

// Each is in the order of the header's constants.
const FORMATS: &[IrFormat] = &[IrFormat::Bitcode, IrFormat::Text];
const BUILTINS: &[Builtins] =
    &[Builtins::OpenCl12, Builtins::OpenCl20, Builtins::Spirv, Builtins::SpirvWithVariables];

/// `spirv_llc_specialization`.
#[repr(C)]
struct RawSpecialization {
    id: u32,
    bits: u64,
}

/// `spirv_llc_reverse_options`. It grows as `spirv_llc_options` does.
#[repr(C)]
pub struct RawReverseOptions {
    size: usize,
    max_version: *const c_char,
    extensions: *const c_char,
    specializations: *const RawSpecialization,
    specialization_count: usize,
    llvm_version: u32,
    format: u32,
    builtins: u32,
    kernel_argument_names: u32,
    threads: usize,
}

impl RawReverseOptions {
    /// # Safety
    ///
    /// Each string is null or ends with a zero byte, and `specializations` is null or points to
    /// `specialization_count` of them.
    pub(crate) unsafe fn convert(&self) -> Result<ReverseOptions, Failure> {
        // SAFETY: the caller vouches for the strings.
        let text = |string| unsafe { input::text(string) };
        let mut options = ReverseOptions::default();
        options.max_version = text(self.max_version).map(|version| version.parse()).transpose()?;
        if let Some(list) = text(self.extensions).filter(|list| !list.is_empty()) {
            options.extensions.apply_list(&list, Dialect::LlvmSpirv)?;
        }
        if self.specialization_count > 0 {
            if self.specializations.is_null() {
                return Err(Failure::invalid_argument("options.specializations is NULL"));
            }
            // SAFETY: the caller vouches for the array.
            let given =
                unsafe { slice::from_raw_parts(self.specializations, self.specialization_count) };
            options.specializations = given.iter().map(|it| (it.id, it.bits)).collect();
        }
        if self.llvm_version != 0 {
            options.llvm_version = LlvmVersion::new(self.llvm_version)?;
        }
        options.format = choose("format", FORMATS, self.format)?;
        options.builtins = choose("builtins", BUILTINS, self.builtins)?;
        options.kernel_argument_names = self.kernel_argument_names != 0;
        options.threads = NonZeroUsize::new(self.threads);
        Ok(options)
    }
}
