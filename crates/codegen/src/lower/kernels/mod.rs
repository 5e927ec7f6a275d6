//! What an OpenCL kernel needs before it can go through the stages of a shader: an interface in
//! place of its parameters, and for each pointer a form that Vulkan has.
//!
//! | Step | Module | Does |
//! |---|---|---|
//! | 1 | [`arguments`] | makes each parameter a variable |
//! | 2 | [`launch`] | computes work sizes from what Vulkan gives |
//! | 3 | [`inlining`], [`specialization`] | lets each function see which objects it is passed |
//! | 4 | [`images`], [`printing`] | binds images and samplers, and makes `printf` write records |
//! | 5 | [`forms`] | finds the pointers that cannot be traced, and makes them numbers |
//!
//! The last step also settles where the host puts each argument, since it passes buffers as
//! addresses only if some pointer needs that.

mod arenas;
pub(crate) mod arguments;
mod choices;
mod data;
mod device_addresses;
mod escapes;
pub(crate) mod forms;
mod generic_casts;
pub(crate) mod images;
pub(crate) mod inlining;
pub(crate) mod launch;
mod layout;
pub(crate) mod memory;
mod numbers;
mod plain_pointers;
pub(crate) mod printing;
pub(crate) mod specialization;
mod survey;
mod webs;
