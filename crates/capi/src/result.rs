//! `spirv_llc_result`.

use std::ffi::{c_char, c_void};
use std::ptr;

use spirv_llc::{Error, ErrorKind, Format, Module, OptionError};

/// The header's statuses.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Status {
    Success,
    InvalidArgument,
    InvalidInput,
    WrongTarget,
    Unsupported,
    LimitExceeded,
    InternalError,
}

pub(crate) struct Failure {
    pub status: Status,
    pub message: String,
}

impl Failure {
    pub(crate) fn invalid_argument(message: impl Into<String>) -> Self {
        Self { status: Status::InvalidArgument, message: message.into() }
    }
}

impl From<OptionError> for Failure {
    fn from(error: OptionError) -> Self {
        Self::invalid_argument(error.to_string())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::InvalidInput => Status::InvalidInput,
            ErrorKind::Target => Status::WrongTarget,
            ErrorKind::LimitExceeded => Status::LimitExceeded,
            _ => Status::Unsupported,
        };
        Self { status, message: error.to_string() }
    }
}

/// What a result is to hold.
pub(crate) struct Wanted {
    pub format: Format,
    pub has_json: bool,
}

/// A module's bytes and at least one zero, held as words for their alignment.
#[derive(Default)]
pub(crate) struct Output {
    words: Vec<u32>,
    size: usize,
    reflection: Option<String>,
}

impl Output {
    pub(crate) fn new(module: &Module, wanted: Wanted) -> Self {
        let reflection = if wanted.has_json { module.reflection_json() } else { None };
        Self { reflection, ..Self::of_bytes(&module.to_bytes(wanted.format)) }
    }

    pub(crate) fn of_bytes(bytes: &[u8]) -> Self {
        let mut words = vec![0; bytes.len() / size_of::<u32>() + 1];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Self { words, size: bytes.len(), reflection: None }
    }
}

/// `spirv_llc_result`, followed by the storage that its pointers refer to.
#[repr(C)]
pub struct RawResult {
    status: Status,
    data: *const c_void,
    size: usize,
    message: *const c_char,
    reflection: *const c_char,
    storage: (Vec<u32>, String, Option<String>),
}

impl RawResult {
    pub(crate) fn allocate(outcome: Result<Output, Failure>) -> *mut Self {
        let (status, Output { words, size, reflection }, message) = match outcome {
            Ok(output) => (Status::Success, output, String::new()),
            Err(Failure { status, message }) => (status, Output::default(), message),
        };
        let message = message + "\0";
        let reflection = reflection.map(|json| json + "\0");
        let data = if words.is_empty() { ptr::null() } else { words.as_ptr().cast() };
        Box::into_raw(Box::new(Self {
            status,
            data,
            size,
            message: message.as_ptr().cast(),
            reflection: reflection.as_ref().map_or(ptr::null(), |json| json.as_ptr().cast()),
            storage: (words, message, reflection),
        }))
    }
}
