//! The outside of functions: entry points, linkage, controls and parameters.

mod constructors;
mod execution_modes;
mod functions;
mod kernels;
mod linkage;
mod parameters;

pub(crate) use constructors::is_kept_constructor_list;
pub(crate) use execution_modes::add_listed_modes;
pub(crate) use functions::begin_function;
pub(crate) use kernels::{add_kernel_entry_points, called_kernels};
pub(crate) use linkage::linkage_operands;
