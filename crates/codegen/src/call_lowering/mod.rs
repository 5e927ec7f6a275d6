//! The outside of functions: entry points, linkage, controls and parameters.

mod constructors;
mod execution_modes;
mod functions;
mod kernels;
mod linkage;
mod parameters;
mod references;
mod thunks;
mod vector_compute;

pub(crate) use constructors::is_kept_constructor_list;
pub(crate) use execution_modes::add_listed_modes;
pub(crate) use functions::begin_function;
pub(crate) use kernels::add_kernel_entry_points;
pub(crate) use linkage::linkage_operands;
pub(crate) use references::References;
pub(crate) use thunks::add_thunks;
pub(crate) use vector_compute::refuse_explicit_simd;
