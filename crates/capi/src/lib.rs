//! The C interface of spirv-llc. `include/spirv_llc.h` is its contract.

#![allow(unsafe_code)]

mod input;
mod options;
mod result;
mod reverse;

use std::ffi::{c_char, c_void};
use std::{panic, ptr};

pub use input::RawInput;
pub use options::RawOptions;
pub use result::RawResult;
use result::{Failure, Output, Status};
pub use reverse::RawReverseOptions;
use spirv_llc::Input;

/// Compiles LLVM IR.
///
/// # Safety
///
/// `input` points to `input_size` readable bytes. `options` is null or points to as many bytes as
/// its `size` says, and its strings are null or end with a zero byte.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_llc_compile(
    input: *const c_void,
    input_size: usize,
    options: *const RawOptions,
) -> *mut RawResult {
    let input = RawInput { name: ptr::null(), data: input, size: input_size };
    // SAFETY: the caller vouches for the bytes and the options.
    unsafe { spirv_llc_compile_inputs(&raw const input, 1, options) }
}

/// Links several inputs and compiles them.
///
/// # Safety
///
/// `inputs` points to `count` inputs, each with as many readable bytes as it says and a name that
/// is null or ends with a zero byte. `options` is as for [`spirv_llc_compile`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_llc_compile_inputs(
    inputs: *const RawInput,
    count: usize,
    options: *const RawOptions,
) -> *mut RawResult {
    guarded(|| {
        // SAFETY: the caller vouches for the inputs.
        let files = unsafe { RawInput::read_all(inputs, count) }?;
        let inputs: Vec<Input<'_>> =
            files.iter().map(|(name, bytes)| Input::new(name, bytes)).collect();
        // SAFETY: the caller vouches for the options and their strings.
        let (options, wanted) = unsafe { options::read(options)?.convert() }?;
        Ok(Output::new(&spirv_llc::compile_inputs(&inputs, &options)?, wanted))
    })
}

/// Translates SPIR-V to LLVM IR.
///
/// # Safety
///
/// `input` points to `input_size` readable bytes. `options` is null or points to as many bytes as
/// its `size` says, its strings are null or end with a zero byte, and it has as many
/// specialisations as it counts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_llc_reverse(
    input: *const c_void,
    input_size: usize,
    options: *const RawReverseOptions,
) -> *mut RawResult {
    guarded(|| {
        let input = RawInput { name: ptr::null(), data: input, size: input_size };
        // SAFETY: the caller vouches for the bytes.
        let files = unsafe { RawInput::read_all(&raw const input, 1) }?;
        // SAFETY: the caller vouches for the options and what they point to.
        let options = unsafe { options::read(options)?.convert() }?;
        Ok(Output::of_bytes(&spirv_llc::reverse(files[0].1, &options)?))
    })
}

/// The result of `work`, in which a panic is a failure.
fn guarded(work: impl FnOnce() -> Result<Output, Failure> + panic::UnwindSafe) -> *mut RawResult {
    RawResult::allocate(panic::catch_unwind(work).unwrap_or_else(|payload| {
        let cause = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref().copied());
        Err(Failure {
            status: Status::InternalError,
            message: format!("internal error: {}", cause.unwrap_or("a panic")),
        })
    }))
}

/// Frees a result.
///
/// # Safety
///
/// `result` is null, or came from this library and has not been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_llc_free(result: *mut RawResult) {
    if !result.is_null() {
        // SAFETY: `RawResult::allocate` made it with `Box::into_raw`.
        drop(unsafe { Box::from_raw(result) });
    }
}

/// The library's version.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_llc_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
