//! A call of every overload in clang's `opencl-c.h`, for OpenCL and for Vulkan.

mod model;
mod numbers;
mod opencl;
mod overloads;
mod values;
mod vulkan;

use anyhow::Result;

use super::Case;

pub(super) fn cases() -> Result<Vec<Case>> {
    Ok(opencl::cases().chain(vulkan::cases()).chain(values::cases()).collect())
}
