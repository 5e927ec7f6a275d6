//! `spirv_llc_input`.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::slice;

use crate::result::Failure;

/// `spirv_llc_input`.
#[repr(C)]
pub struct RawInput {
    pub(crate) name: *const c_char,
    pub(crate) data: *const c_void,
    pub(crate) size: usize,
}

/// An input's name and its bytes.
type File<'a> = (Cow<'a, str>, &'a [u8]);

impl RawInput {
    /// # Safety
    ///
    /// `inputs` is null or points to `count` inputs. Each one's `data` is null or points to `size`
    /// bytes, and its name is null or ends with a zero byte. All that outlives the result.
    pub(crate) unsafe fn read_all<'a>(
        inputs: *const Self,
        count: usize,
    ) -> Result<Vec<File<'a>>, Failure> {
        if inputs.is_null() || count == 0 {
            return Err(Failure::invalid_argument("there is no input"));
        }
        let read = |input: &Self| {
            let bytes = match input.size {
                0 => &[],
                _ if input.data.is_null() => {
                    return Err(Failure::invalid_argument("the input is NULL"));
                }
                // SAFETY: the caller vouches for the bytes.
                size => unsafe { slice::from_raw_parts(input.data.cast(), size) },
            };
            // SAFETY: the caller vouches for the name.
            let name = unsafe { text(input.name) };
            Ok((name.unwrap_or("<input>".into()), bytes))
        };
        // SAFETY: the caller vouches for the array.
        unsafe { slice::from_raw_parts(inputs, count) }.iter().map(read).collect()
    }
}

/// # Safety
///
/// `string` is null, or ends with a zero byte and outlives the result.
pub(crate) unsafe fn text<'a>(string: *const c_char) -> Option<Cow<'a, str>> {
    // SAFETY: the caller vouches for the string.
    (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) }.to_string_lossy())
}
