//! Chooses the view through which an access reaches a kernel's buffer, which has no type of its
//! own. It is the accessed type wherever the device and the alignment allow that.
//!
//! ```text
//! load <4 x float>, align 16    one element of an array of <4 x float>
//! load <4 x float>, align 4     four elements of an array of float
//! load i8                       one of an array of i8, or else a part of a word
//! ```

use spirv_llc_ir::Type;
use spirv_llc_mc_desc::Capability;

use super::objects::{Objects, Origin, Root};
use super::offset::Offset;
use super::survey::{Mode, Request};
use crate::target::requirements::Need;

/// The size of the widest unit, and the alignment that a kernel's buffers have.
pub(super) const MAX_UNIT: u32 = 16;

impl Objects<'_> {
    /// Whether an object is a kernel's storage buffer, or lies at a device address.
    pub(super) fn is_untyped(&self, root: Root) -> bool {
        match self[root].origin {
            Origin::Address(_) => true,
            Origin::Descriptor(..) => {
                self.cx.target.has_opencl_source() && self[root].shape.is_none()
            }
            _ => false,
        }
    }

    pub(super) fn natural_unit(&self, root: Root, offset: &Offset, request: Request) -> Type {
        if request.mode == Mode::Atomic {
            return request.atomic_unit();
        }
        let types = self.cx.types;
        let is_address = matches!(self[root].origin, Origin::Address(_));
        let known = offset.alignment(if is_address { 4 } else { MAX_UNIT });
        // Only a false promise can claim more than a constant offset shows.
        let is_settled = offset.terms.is_empty() && known < request.vector_align.min(4);
        let align = if is_settled { known } else { known.max(request.vector_align) };

        let lane = request.ty.scalar();
        let lane_size = types.store_size(lane) as u32;
        if self.can_store(lane) && align >= lane_size {
            let divides = |&lanes: &u32| {
                request.ty.lanes().is_multiple_of(lanes) && lanes * lane_size <= align
            };
            return [4, 2].into_iter().find(divides).map_or(lane, |lanes| lane.vector(lanes));
        }
        // Reading more than is wanted does no harm, but a store to a part of a word needs atomics.
        let granule = 1 << (align | types.store_size(request.ty) as u32 | 4).trailing_zeros();
        let narrow = Type::int(8 * granule);
        if request.mode == Mode::Store && self.can_store(narrow) { narrow } else { Type::I32 }
    }

    /// Whether a buffer may be declared as an array of this scalar.
    fn can_store(&self, scalar: Type) -> bool {
        let needs: &[Capability] = match scalar {
            Type::I32 | Type::FLOAT | Type::DOUBLE => &[],
            Type::I8 => &[Capability::Int8, Capability::StorageBuffer8BitAccess],
            Type::I16 => &[Capability::Int16, Capability::StorageBuffer16BitAccess],
            Type::HALF => &[Capability::StorageBuffer16BitAccess],
            Type::I64 => &[Capability::Int64],
            _ => return false,
        };
        needs.iter().all(|&capability| Need::from(capability).is_welcome_to(self.cx.target))
    }
}
