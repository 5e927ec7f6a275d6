//! The address spaces of a shader, named for their storage classes.

use spirv_llc_ir::AddressSpace;

pub(super) const FUNCTION: AddressSpace = AddressSpace::DEFAULT;
pub(super) const UNIFORM_CONSTANT: AddressSpace = AddressSpace::new(2);
pub(super) const WORKGROUP: AddressSpace = AddressSpace::new(3);
pub(super) const INPUT: AddressSpace = crate::spirv_op::INPUT_SPACE;
pub(super) const OUTPUT: AddressSpace = AddressSpace::new(8);
pub(super) const PRIVATE: AddressSpace = AddressSpace::new(10);
pub(super) const STORAGE_BUFFER: AddressSpace = AddressSpace::new(11);
pub(super) const UNIFORM: AddressSpace = AddressSpace::new(12);
pub(super) const PUSH_CONSTANT: AddressSpace = AddressSpace::new(13);
/// Ours: the texels that atomic operations point to.
pub(super) const IMAGE: AddressSpace = AddressSpace::new(255);
