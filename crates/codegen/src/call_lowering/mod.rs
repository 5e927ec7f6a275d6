//! The outside of functions: entry points, linkage, controls and parameters.

mod functions;
mod kernels;
mod linkage;

pub(crate) use functions::begin_function;
pub(crate) use kernels::{add_kernel_entry_points, called_kernels};
pub(crate) use linkage::linkage_operands;
