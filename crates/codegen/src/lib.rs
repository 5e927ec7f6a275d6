//! The stages from LLVM IR to a SPIR-V module. Internal to `spirv-llc`: this API may change in any
//! release.
//!
//! Each folder is a layer that imports only from those before it: `support`, `target`, `lower`,
//! `emit`, `pipeline`. Start reading at `pipeline/opencl.rs` or `pipeline/vulkan.rs`;
//! `docs/internals/architecture.md` explains the stages.

mod emit;
mod lower;
mod pipeline;
mod support;
mod target;

pub use pipeline::{Outcome, compile};
pub use spirv_llc_transforms::software_stack::MAX_BYTES as MAX_STACK_SIZE;
pub use support::body_source::BodySource;
pub use support::error::{BROKEN_STAGE_HELP, Error, SourcePlace};
pub use support::member_names::MemberNames;
pub use support::options::{BufferForm, Contraction, DebugFlavour, Dialect, Options};
pub use support::parallel::{Workers, reserve_and_free};
pub use support::stage::Stage;
pub use target::reflection;
