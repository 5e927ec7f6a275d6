//! The address spaces that stages name, called after their storage classes.
//! `Subtarget::storage_class` maps them.
//!
//! A kernel's Function and Generic spaces depend on its data layout: ask the `Subtarget` for those.

use spirv_llc_ir::AddressSpace;

pub(crate) const CROSS_WORKGROUP: AddressSpace = AddressSpace::new(1);
pub(crate) const UNIFORM_CONSTANT: AddressSpace = AddressSpace::new(2);
pub(crate) const WORKGROUP: AddressSpace = AddressSpace::new(3);
pub(crate) const INPUT: AddressSpace = AddressSpace::new(7);

// The rest hold only in shaders.
pub(crate) const FUNCTION: AddressSpace = AddressSpace::DEFAULT;
pub(crate) const OUTPUT: AddressSpace = AddressSpace::new(8);
pub(crate) const PRIVATE: AddressSpace = AddressSpace::new(10);
pub(crate) const STORAGE_BUFFER: AddressSpace = AddressSpace::new(11);
pub(crate) const UNIFORM: AddressSpace = AddressSpace::new(12);
pub(crate) const PUSH_CONSTANT: AddressSpace = AddressSpace::new(13);
/// Ours: what a task shader passes to its mesh shaders.
pub(crate) const TASK_PAYLOAD: AddressSpace = AddressSpace::new(14);
/// Ours: the texels that atomic operations point to.
pub(crate) const IMAGE: AddressSpace = AddressSpace::new(255);
/// Ours: what a device address points to.
pub(crate) const DEVICE_ADDRESS: AddressSpace = AddressSpace::new(254);
