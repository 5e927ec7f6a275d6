//! Image types, and reading and writing their texels.

use smallvec::SmallVec;
use spirv_llc_ir::{Builder, Type, Types, Value};
use spirv_llc_mc_desc::{Capability, Dim, ImageFormat, ImageOperands, Opcode};

use crate::support::error::{Fault, Result};
use crate::target::explicit_types;
use crate::target::spirv_op::SpirvBuilder;
use crate::target::spirv_type::{Depth, ImageType, SpirvType, TargetKind, Usage};

/// The parameters of `spirv.Image` or `spirv.SignedImage`.
#[derive(Clone, Copy)]
pub(crate) struct Image {
    /// The type of a channel, as the program sees it.
    pub(crate) channel: Type,
    pub(super) is_signed: bool,
    pub(super) dim: Dim,
    pub(super) depth: Depth,
    pub(super) is_arrayed: bool,
    pub(super) is_multisampled: bool,
    pub(crate) is_storage: bool,
    pub(super) format: ImageFormat,
}

impl Image {
    /// Whether the dimension, the depth and the format each have a meaning.
    pub(super) fn is_known_to_vulkan(image: &ImageType) -> bool {
        image.dim <= Dim::SubpassData
            && image.depth <= Depth::UNKNOWN
            && ImageFormat::KIND.enumerant(image.format.0).is_some()
    }

    pub(super) fn new(image: ImageType, kind: TargetKind) -> Result<Self> {
        use ImageFormat as F;
        let ImageType { texel, dim, depth, is_arrayed, is_multisampled, usage, format, .. } = image;
        let channel = texel.scalar();
        if ![Type::HALF, Type::FLOAT, Type::I16, Type::I32, Type::I64].contains(&channel) {
            return Err(Fault::unsupported(format!(
                "Vulkan has no image with channels of `{channel:?}`"
            )));
        }
        let is_signed = if format == F::Unknown {
            kind == TargetKind::SignedImage && channel.is_int()
        } else {
            let is_float = (F::Rgba32f..=F::R8Snorm).contains(&format);
            let is_long = (F::R64ui..=F::R64i).contains(&format);
            if is_float != channel.is_float() || is_long != (channel == Type::I64) {
                return Err(Fault::invalid(format!(
                    "an image of the format {format:?} cannot have channels of `{channel:?}`"
                )));
            }
            (F::Rgba32i..=F::R8i).contains(&format) || format == F::R64i
        };
        let is_storage = usage == Usage::STORAGE;
        Ok(Self { channel, is_signed, dim, depth, is_arrayed, is_multisampled, is_storage, format })
    }

    /// The type of a channel as Vulkan passes it, which is at least 32 bits wide.
    fn passed_channel(self) -> Type {
        match self.channel {
            Type::HALF => Type::FLOAT,
            Type::I16 => Type::I32,
            channel => channel,
        }
    }

    /// The SPIR-V type of this many channels.
    pub(crate) fn texel_type(self, types: &Types, lanes: u32) -> Type {
        let ty =
            if lanes == 1 { self.passed_channel() } else { self.passed_channel().vector(lanes) };
        if self.is_signed { explicit_types::signed(types, ty) } else { ty }
    }

    /// The type that the image is declared with.
    pub(crate) fn declared_type(self, types: &Types) -> Type {
        SpirvType::Image(self.declared_parameters(types)).intern(types)
    }

    pub(super) fn declared_parameters(self, types: &Types) -> ImageType {
        let Self { dim, depth, is_arrayed, is_multisampled, is_storage, format, .. } = self;
        ImageType {
            texel: self.texel_type(types, 1),
            dim,
            depth,
            is_arrayed,
            is_multisampled,
            usage: if is_storage { Usage::STORAGE } else { Usage::SAMPLED },
            format,
            access: None,
            is_irregular: false,
        }
    }

    /// Declares what the type needs, beyond what its enumerants do.
    pub(crate) fn require_capabilities(self, b: &mut Builder<'_>) {
        let Self { dim, is_arrayed, is_multisampled, is_storage, .. } = self;
        let needs = [
            (Capability::Image1D, is_storage && dim == Dim::Dim1D),
            (Capability::ImageBuffer, is_storage && dim == Dim::Buffer),
            (Capability::ImageCubeArray, is_storage && is_arrayed && dim == Dim::Cube),
            (Capability::SampledCubeArray, !is_storage && is_arrayed && dim == Dim::Cube),
            (
                Capability::StorageImageMultisample,
                is_storage && is_multisampled && dim != Dim::SubpassData,
            ),
            (Capability::ImageMSArray, is_storage && is_multisampled && is_arrayed),
            (Capability::Int64ImageEXT, self.channel == Type::I64),
        ];
        for (capability, is_needed) in needs {
            if is_needed {
                b.require(capability);
            }
        }
    }

    /// How many numbers give a size or a place in one layer.
    pub(super) fn dimensions(self) -> u32 {
        match self.dim {
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim3D => 3,
            _ => 2,
        }
    }

    /// Refuses a coordinate of the wrong kind, or with too few lanes.
    pub(crate) fn check_coordinate(self, ty: Type, is_float: bool) -> Result<()> {
        let lanes = if self.dim == Dim::Cube { 3 } else { self.dimensions() };
        let lanes = lanes + u32::from(self.is_arrayed && (is_float || self.dim != Dim::Cube));
        let scalar = if is_float { Type::FLOAT } else { Type::I32 };
        if ty.scalar() == scalar && (lanes..=4).contains(&ty.lanes()) {
            return Ok(());
        }
        Err(Fault::invalid(format!(
            "this image takes a coordinate of {lanes} × `{scalar:?}`, not `{ty:?}`"
        )))
    }

    pub(crate) fn has_format(self) -> bool {
        self.format != ImageFormat::Unknown
    }

    /// How many channels a texel may have.
    pub(crate) fn channels(self) -> u32 {
        use ImageFormat as F;
        match self.format {
            F::R32f | F::R16f | F::R16 | F::R8 | F::R16Snorm | F::R8Snorm => 1,
            F::R64i | F::R32i | F::R16i | F::R8i | F::R64ui | F::R32ui | F::R16ui | F::R8ui => 1,
            F::Rg32f | F::Rg16f | F::Rg16 | F::Rg8 | F::Rg16Snorm | F::Rg8Snorm => 2,
            F::Rg32i | F::Rg16i | F::Rg8i | F::Rg32ui | F::Rg16ui | F::Rg8ui => 2,
            F::R11fG11fB10f => 3,
            _ => 4,
        }
    }

    /// An instruction that gives a texel, as four channels of the program's type.
    pub(super) fn texel_instruction(
        self,
        b: &mut Builder<'_>,
        opcode: Opcode,
        operands: &[Value],
    ) -> Value {
        let mut texel = b.spirv(opcode, self.texel_type(b.types, 4), operands);
        if self.is_signed {
            texel = b.spirv(Opcode::Bitcast, self.passed_channel().vector(4), &[texel]);
        }
        self.resize(b, texel, self.channel.vector(4))
    }

    fn resize(self, b: &mut Builder<'_>, texel: Value, ty: Type) -> Value {
        match (self.channel.is_float(), self.is_signed) {
            (true, _) => b.fpext_or_trunc(texel, ty),
            (false, true) => b.sext_or_trunc(texel, ty),
            (false, false) => b.zext_or_trunc(texel, ty),
        }
    }

    /// The four channels at a coordinate, in a level or a sample that is the first unless given.
    pub(crate) fn read(
        self,
        b: &mut Builder<'_>,
        image: Value,
        coordinate: Value,
        level_or_sample: Option<Value>,
    ) -> Result<Value> {
        self.check_coordinate(b.ty(coordinate), false)?;
        if self.dim == Dim::Cube && !self.is_storage {
            return Err(Fault::unsupported("a cube texture can only be sampled"));
        }
        if self.dim == Dim::SubpassData && b.body.dfg.as_unsigned(coordinate) != Some(0) {
            return Err(Fault::invalid("a subpass input is read only at the constant (0, 0)"));
        }
        let mut operands = SmallVec::<[Value; 4]>::from_slice(&[image, coordinate]);
        if self.is_multisampled || self.has_levels() {
            let kind =
                if self.is_multisampled { ImageOperands::Sample } else { ImageOperands::Lod };
            operands.extend([b.literal(kind), level_or_sample.unwrap_or_else(|| b.i32(0))]);
        }
        if self.is_storage && self.format == ImageFormat::Unknown && self.dim != Dim::SubpassData {
            b.require(Capability::StorageImageReadWithoutFormat);
        }
        Ok(self.texel_instruction(
            b,
            if self.is_storage { Opcode::ImageRead } else { Opcode::ImageFetch },
            &operands,
        ))
    }

    pub(super) fn has_levels(self) -> bool {
        !self.is_storage && !self.is_multisampled && self.dim.0 <= Dim::Cube.0
    }

    /// Writes four channels.
    pub(crate) fn write(
        self,
        b: &mut Builder<'_>,
        image: Value,
        coordinate: Value,
        texel: Value,
    ) -> Result<()> {
        self.check_coordinate(b.ty(coordinate), false)?;
        if !self.is_storage || self.dim == Dim::SubpassData {
            return Err(Fault::invalid("a store to a read-only image"));
        }
        let mut texel = self.resize(b, texel, self.passed_channel().vector(4));
        if self.is_signed {
            texel = b.spirv(Opcode::Bitcast, self.texel_type(b.types, 4), &[texel]);
        }
        if self.format == ImageFormat::Unknown {
            b.require(Capability::StorageImageWriteWithoutFormat);
        }
        let mut operands = SmallVec::<[Value; 5]>::from_slice(&[image, coordinate, texel]);
        if self.is_multisampled {
            operands.extend([b.literal(ImageOperands::Sample), b.i32(0)]);
        }
        b.spirv(Opcode::ImageWrite, Type::VOID, &operands);
        Ok(())
    }

    /// Whether Vulkan has atomics of `ty` on its texels.
    pub(crate) fn has_atomics(self, ty: Type) -> bool {
        use ImageFormat as F;
        let is_single = matches!(self.format, F::R32f | F::R32i | F::R32ui | F::R64i | F::R64ui);
        self.is_storage && is_single && ty == self.passed_channel()
    }
}
