//! The outside of functions: entry points, controls and parameters.

mod constructors;
mod execution_modes;
mod functions;
mod kernels;
mod parameters;
mod thunks;
mod vector_compute;

pub(crate) use constructors::is_kept_constructor_list;
pub(crate) use execution_modes::add_listed_modes;
pub(crate) use functions::begin_function;
pub(crate) use kernels::add_kernel_entry_points;
pub(crate) use thunks::add_thunks;
pub(crate) use vector_compute::refuse_explicit_simd;
