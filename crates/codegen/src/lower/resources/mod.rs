//! Resources: what their handles' types say, where they are bound, and the operations on images.

mod bindings;
mod constant_arguments;
mod images;
mod sampling;

use spirv_llc_ir::{AddressSpace, Type, Types};
use spirv_llc_mc_desc::{Capability, Dim, StorageClass};

pub(crate) use self::bindings::{Descriptor, assign_bindings};
pub(crate) use self::constant_arguments::fold_arguments;
pub(crate) use self::images::Image;
pub(crate) use self::sampling::{Argument, ImageOp};
use crate::support::error::{Fault, Result};
use crate::target::spaces;
use crate::target::spirv_type::{ImageType, SpirvType, TargetKind};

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
    use TargetKind::{Buffer, Image, Sampler, SignedImage};
    matches!(TargetKind::of(types, ty), Some(Buffer | Image | SignedImage | Sampler))
}

/// Whether `ty` is a handle of an attachment, which holds one texel for each pixel that is drawn.
pub(crate) fn is_subpass_input(types: &Types, ty: Type) -> bool {
    ImageType::of(types, ty).is_some_and(|image| image.dim == Dim::SubpassData)
}

impl Resource {
    pub(crate) fn of(types: &Types, handle: Type) -> Result<Self> {
        let malformed =
            || Fault::invalid(format!("`{}` is not the type of a resource", types.display(handle)));
        types.as_target(handle).ok_or_else(malformed)?;
        Ok(match TargetKind::of(types, handle) {
            Some(TargetKind::Buffer) => match SpirvType::of(types, handle) {
                Some(SpirvType::Buffer {
                    content,
                    class: StorageClass::StorageBuffer,
                    is_writable,
                }) => Self::Buffer { content, space: spaces::STORAGE_BUFFER, is_writable },
                Some(SpirvType::Buffer { content, class: StorageClass::Uniform, .. }) => {
                    Self::Buffer { content, space: spaces::UNIFORM, is_writable: false }
                }
                _ => return Err(malformed()),
            },
            Some(kind @ (TargetKind::Image | TargetKind::SignedImage)) => {
                let parameters = ImageType::of(types, handle).filter(Image::is_known_to_vulkan);
                Self::Image(Image::new(parameters.ok_or_else(malformed)?, kind)?)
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
