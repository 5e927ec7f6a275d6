//! As much of Vulkan as a compute dispatch needs. Nothing here knows of kernels or reflection: for
//! those, read `main.rs` and then `launch.rs`.
//!
//! It is for a process that ends after its dispatches, so nothing is ever destroyed.

#![allow(unsafe_code)]

mod device;
mod pipeline;

pub use device::{Adapter, Buffer, Device};
pub use pipeline::{Descriptor, Dispatch, Resource};
