//! `spirv_llc_options`.

use std::ffi::c_char;
use std::num::NonZeroUsize;
use std::{mem, ptr, slice};

use spirv_llc::{BufferForm, Contraction, DebugInfo, Dialect, Format, Options};

use crate::input;
use crate::result::{Failure, Wanted};

// Each is in the order of the header's constants.
const DIALECTS: &[Dialect] = &[Dialect::Llc, Dialect::LlvmSpirv];
const FORMATS: &[Format] = &[Format::Binary, Format::Text, Format::ReadableText];
const DEBUG_INFO: &[Option<DebugInfo>] =
    &[None, Some(DebugInfo::OpenCl100), Some(DebugInfo::Shader100), Some(DebugInfo::Shader200)];
const CONTRACTIONS: &[Contraction] = &[Contraction::On, Contraction::Off, Contraction::Fast];
const BUFFER_FORMS: &[BufferForm] =
    &[BufferForm::Auto, BufferForm::Bindings, BufferForm::Addresses];
/// Whether the module has the reflection's instructions, and whether the result has its JSON.
const REFLECTIONS: &[(bool, bool)] = &[(true, false), (false, true), (true, true), (false, false)];

/// No release's options will be this large, so a greater `size` was never set.
const MAX_SIZE: usize = 4096;

/// `spirv_llc_options`. New fields go at the end, have zero as their default, and leave no padding.
#[repr(C)]
pub struct RawOptions {
    size: usize,
    triple: *const c_char,
    max_version: *const c_char,
    extensions: *const c_char,
    avoided_capabilities: *const c_char,
    unknown_intrinsics: *const c_char,
    dialect: u32,
    format: u32,
    debug_info: u32,
    contraction: u32,
    kernel_argument_strings: u32,
    threads: u32,
    entries: *const *const c_char,
    stack_size: usize,
    buffer_form: u32,
    reflection: u32,
    preserve_aux_data: usize,
}

/// Copies the caller's options, which may come from an older or a newer header.
///
/// # Safety
///
/// `T` starts with its size, and has only integers and raw pointers. `theirs` is null or points to
/// as many bytes as that size says.
pub(crate) unsafe fn read<T>(theirs: *const T) -> Result<T, Failure> {
    // SAFETY: every field is an integer or a raw pointer.
    let mut ours: T = unsafe { mem::zeroed() };
    if theirs.is_null() {
        return Ok(ours);
    }
    // SAFETY: every version of the struct starts with its size.
    let size = unsafe { theirs.cast::<usize>().read() };
    if !(size_of::<usize>()..=MAX_SIZE).contains(&size) || !size.is_multiple_of(align_of::<T>()) {
        return Err(Failure::invalid_argument(
            "options.size is not set: start from the header's OPTIONS_INIT",
        ));
    }
    let known = size.min(size_of::<T>());
    // SAFETY: the caller has `size` bytes, of which `known` fit in ours.
    let unknown = unsafe {
        ptr::copy_nonoverlapping(theirs.cast::<u8>(), (&raw mut ours).cast(), known);
        slice::from_raw_parts(theirs.cast::<u8>().add(known), size - known)
    };
    if unknown.iter().any(|&byte| byte != 0) {
        return Err(Failure::invalid_argument(
            "an option is set that this version of the library does not have",
        ));
    }
    Ok(ours)
}

impl RawOptions {
    /// # Safety
    ///
    /// Each string is null or ends with a zero byte, and `entries` is null or ends with a null.
    pub(crate) unsafe fn convert(&self) -> Result<(Options, Wanted), Failure> {
        // SAFETY: the caller vouches for the strings.
        let text = |string| unsafe { input::text(string) };
        let mut options = Options::default();
        options.dialect = choose("dialect", DIALECTS, self.dialect)?;
        options.target = text(self.triple).map(|triple| triple.parse()).transpose()?;
        options.max_version = text(self.max_version).map(|version| version.parse()).transpose()?;
        if let Some(list) = text(self.extensions).filter(|list| !list.is_empty()) {
            options.extensions.apply_list(&list, options.dialect)?;
        }
        if let Some(list) = text(self.avoided_capabilities) {
            options.avoided_capabilities =
                list.split_terminator(',').map(str::parse).collect::<Result<_, _>>()?;
        }
        if let Some(list) = text(self.unknown_intrinsics) {
            options.unknown_intrinsics = list.split(',').map(str::to_owned).collect();
        }
        options.debug_info = choose("debug_info", DEBUG_INFO, self.debug_info)?;
        options.contraction = choose("contraction", CONTRACTIONS, self.contraction)?;
        options.kernel_argument_strings = self.kernel_argument_strings != 0;
        options.preserve_aux_data = self.preserve_aux_data != 0;
        options.threads = NonZeroUsize::new(self.threads as usize);
        if !self.entries.is_null() {
            // SAFETY: the caller vouches for the array up to its null, where the reading stops.
            let entry = |index| text(unsafe { self.entries.add(index).read() });
            options.entries = (0..).map_while(entry).map(String::from).collect();
        }
        // A size too large for the field is too large for a stack, which is reported later.
        let stack_size = u32::try_from(self.stack_size).unwrap_or(u32::MAX);
        options.stack_size = (stack_size > 0).then_some(stack_size);
        options.buffer_form = choose("buffer_form", BUFFER_FORMS, self.buffer_form)?;
        let (is_embedded, has_json) = choose("reflection", REFLECTIONS, self.reflection)?;
        options.omit_reflection = !is_embedded;
        Ok((options, Wanted { format: choose("format", FORMATS, self.format)?, has_json }))
    }
}

pub(crate) fn choose<T: Copy>(field: &str, values: &[T], index: u32) -> Result<T, Failure> {
    let unknown =
        || Failure::invalid_argument(format!("options.{field} has the unknown value {index}"));
    values.get(index as usize).copied().ok_or_else(unknown)
}
