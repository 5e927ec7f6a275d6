//! Resources: what their handles' types say, where they are bound, and the operations on images.

mod bindings;
mod images;
mod sampling;

use spirv_llc_ir::{AddressSpace, Type, Types};
use spirv_llc_mc_desc::{Capability, Dim, StorageClass};

pub(crate) use self::bindings::{Descriptor, assign_bindings};
pub(crate) use self::images::Image;
pub(crate) use self::sampling::{Argument, ImageOp};
use crate::support::error::{Fault, Result};
use crate::target::spaces;

/// What a handle refers to.
#[derive(Clone, Copy)]
pub(crate) enum Resource {
    Buffer {
        content: Type,
        space: AddressSpace,
        is_writable: bool,
    },
    Image(Image),
    /// A sampler, or an inline SPIR-V type.
    Opaque(Type),
}

/// The kinds of descriptor whose memory a shader may write.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Storage {
    Buffer,
    Image,
}

/// Whether values of `ty` name a descriptor, and so must be traced back to it.
pub(crate) fn is_handle(types: &Types, ty: Type) -> bool {
    const HANDLES: [&str; 4] =
        ["spirv.VulkanBuffer", "spirv.Image", "spirv.SignedImage", "spirv.Sampler"];
    types.as_target(ty).is_some_and(|target| HANDLES.contains(&&*target.name))
}

impl Resource {
    pub(crate) fn of(types: &Types, handle: Type) -> Result<Self> {
        let malformed =
            || Fault::invalid(format!("`{}` is not the type of a resource", types.display(handle)));
        let target = types.as_target(handle).ok_or_else(malformed)?;
        Ok(match (&*target.name, &*target.types, &*target.ints) {
            ("spirv.VulkanBuffer", &[content], &[class, writable]) => match StorageClass(class) {
                StorageClass::StorageBuffer => Self::Buffer {
                    content,
                    space: spaces::STORAGE_BUFFER,
                    is_writable: writable != 0,
                },
                StorageClass::Uniform => {
                    Self::Buffer { content, space: spaces::UNIFORM, is_writable: false }
                }
                _ => return Err(malformed()),
            },
            ("spirv.VulkanBuffer", ..) => return Err(malformed()),
            ("spirv.Image" | "spirv.SignedImage", ..) => {
                Self::Image(Image::of(target).ok_or_else(malformed)??)
            }
            _ => Self::Opaque(handle),
        })
    }

    pub(crate) fn storage(self) -> Option<Storage> {
        match self {
            Self::Buffer { space: spaces::STORAGE_BUFFER, .. } => Some(Storage::Buffer),
            Self::Image(image) if image.is_storage && image.dim != Dim::SubpassData => {
                Some(Storage::Image)
            }
            _ => None,
        }
    }

    /// The capabilities for indexing an array of these: at run time, and with an index that lanes
    /// disagree on.
    pub(crate) fn indexing_capabilities(self) -> [Capability; 2] {
        use Capability as C;
        match self {
            Self::Buffer { space: spaces::UNIFORM, .. } => {
                [C::UniformBufferArrayDynamicIndexing, C::UniformBufferArrayNonUniformIndexing]
            }
            Self::Buffer { .. } => {
                [C::StorageBufferArrayDynamicIndexing, C::StorageBufferArrayNonUniformIndexing]
            }
            Self::Image(Image { dim: Dim::SubpassData, .. }) => {
                [C::InputAttachmentArrayDynamicIndexing, C::InputAttachmentArrayNonUniformIndexing]
            }
            Self::Image(Image { dim: Dim::Buffer, is_storage: true, .. }) => [
                C::StorageTexelBufferArrayDynamicIndexing,
                C::StorageTexelBufferArrayNonUniformIndexing,
            ],
            Self::Image(Image { dim: Dim::Buffer, .. }) => [
                C::UniformTexelBufferArrayDynamicIndexing,
                C::UniformTexelBufferArrayNonUniformIndexing,
            ],
            Self::Image(Image { is_storage: true, .. }) => {
                [C::StorageImageArrayDynamicIndexing, C::StorageImageArrayNonUniformIndexing]
            }
            Self::Image(_) | Self::Opaque(_) => {
                [C::SampledImageArrayDynamicIndexing, C::SampledImageArrayNonUniformIndexing]
            }
        }
    }
}
