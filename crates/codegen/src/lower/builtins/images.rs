//! Samplers, and image reads, writes and queries.

use spirv_llc_ir::{BinaryOp, GlobalValue, Op, Type, Types, Value};
use spirv_llc_mc_desc::{Dim, ImageOperands, Opcode, SamplerAddressingMode, Version};

use super::call::{Call, Values};
use super::instruction::instruction;
use super::sampler_bits::INITIALIZER;
use super::{Lowering, typing, with};
use crate::support::error::Result;
use crate::target::spirv_op::SpirvBuilder;
use crate::target::spirv_type::{ImageType, SpirvType, TargetKind, Usage};

/// `CLK_R` and `CLK_SNORM_INT8`, which SPIR-V both numbers 0.
pub(crate) const FIRST_CHANNEL_ORDER: u64 = 0x10B0;
pub(crate) const FIRST_CHANNEL_DATA_TYPE: u64 = 0x10D0;

pub(super) fn find(name: &str) -> Option<Lowering> {
    Some(match name {
        INITIALIZER => with(|call| sampler(call, call.exactly::<1>()?[0])),
        "read_imagef" | "read_imageh" => with(|call| read(call, ImageOperands::None)),
        "read_imagei" => with(|call| read(call, ImageOperands::SignExtend)),
        "read_imageui" => with(|call| read(call, ImageOperands::ZeroExtend)),
        "write_imagef" | "write_imageh" => with(|call| write(call, ImageOperands::None)),
        "write_imagei" => with(|call| write(call, ImageOperands::SignExtend)),
        "write_imageui" => with(|call| write(call, ImageOperands::ZeroExtend)),
        "get_image_width" => with(|call| extent(call, |_| Some(0))),
        "get_image_height" => with(|call| extent(call, |image| (image.axes() > 1).then_some(1))),
        "get_image_depth" => with(|call| extent(call, |image| (image.axes() > 2).then_some(2))),
        "get_image_array_size" => {
            with(|call| extent(call, |image| image.is_arrayed.then_some(image.axes())))
        }
        "get_image_dim" => with(dimensions),
        "get_image_channel_order" => {
            with(|call| channel(call, Opcode::ImageQueryOrder, FIRST_CHANNEL_ORDER))
        }
        "get_image_channel_data_type" => {
            with(|call| channel(call, Opcode::ImageQueryFormat, FIRST_CHANNEL_DATA_TYPE))
        }
        "get_image_num_mip_levels" => instruction(Opcode::ImageQueryLevels),
        "get_image_num_samples" => instruction(Opcode::ImageQuerySamples),
        _ => return None,
    })
}

/// The parameters of an image's or a sampled image's type that builtins depend on.
#[derive(Clone, Copy)]
pub(super) struct Image {
    pub(super) sampled_type: Type,
    pub(super) dim: Dim,
    pub(super) is_arrayed: bool,
    pub(super) is_multisampled: bool,
    pub(super) usage: Usage,
}

impl Image {
    pub(super) fn of(types: &Types, ty: Type) -> Option<Self> {
        let (SpirvType::Image(image) | SpirvType::SampledImage(image)) = SpirvType::of(types, ty)?
        else {
            return None;
        };
        let ImageType { texel, dim, is_arrayed, is_multisampled, usage, .. } = image;
        Some(Self { sampled_type: texel, dim, is_arrayed, is_multisampled, usage })
    }

    pub(super) fn of_first(call: &Call<'_, '_>, values: &[Value]) -> Option<Self> {
        Self::of(call.cx.types, call.ty(*values.first()?))
    }

    pub(super) fn axes(self) -> u32 {
        match self.dim {
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim3D => 3,
            _ => 2,
        }
    }

    /// The lanes of a coordinate or a size.
    pub(super) fn lanes(self) -> u32 {
        self.axes() + u32::from(self.is_arrayed)
    }

    pub(super) fn has_levels(self) -> bool {
        self.dim != Dim::Buffer && !self.is_multisampled
    }
}

/// The type of an image combined with a sampler.
pub(super) fn sampled_image_type(types: &Types, image: Type) -> Option<Type> {
    Some(ImageType::of(types, image)?.with_sampler(types))
}

/// A sampler, which SPIR 1.2 and sampler initialisers give as OpenCL C's `CLK_*` bits.
fn sampler(call: &mut Call<'_, '_>, mut value: Value) -> Result<Value> {
    if !call.ty(value).is_int() {
        return Ok(value);
    }
    let module = call.cx.module;
    let dfg = &call.b.body.dfg;
    if let Op::Load(_) = dfg[value].op
        && let Op::Global(GlobalValue::Variable(variable)) = dfg[dfg.operands(value)[0]].op
        && let Some(bits) = module.variables[variable]
            .initializer
            .and_then(|bits| module.constants.as_unsigned(bits))
    {
        value = call.b.constant(Type::I32, bits);
    }
    let bits = call.word(value, "sampler")?;
    // Bit 0 is `CLK_NORMALIZED_COORDS_TRUE`, bits 1 to 3 the addressing mode, and bit 5
    // `CLK_FILTER_LINEAR`.
    let is_normalized = bits & 1;
    let addressing = bits >> 1 & 0b111;
    let is_linear = bits >> 5 & 1;
    if addressing > SamplerAddressingMode::RepeatMirrored.0 {
        return Err(call.needs(&format!("a sampler with a valid addressing mode, not {bits:#x}")));
    }
    let operands = [addressing, is_normalized, is_linear].map(|word| call.b.literal(word));
    Ok(call.b.spirv(
        Opcode::ConstantSampler,
        TargetKind::Sampler.plain_type(call.cx.types),
        &operands,
    ))
}

/// Appends the image operands: a mask, then its ids.
fn push_operands(
    call: &mut Call<'_, '_>,
    args: &mut Values,
    mut mask: ImageOperands,
    sign: ImageOperands,
    ids: &[Value],
) {
    // On Vulkan, the sign moves to the image's type.
    if call.cx.target.max_version() >= Version::V1_4 || call.cx.target.has_kernels_on_vulkan() {
        mask |= sign;
    }
    if mask != ImageOperands::None {
        args.push(call.enumerant(mask));
        args.extend_from_slice(ids);
    }
}

fn read(call: &mut Call<'_, '_>, sign: ImageOperands) -> Result<Value> {
    let args = call.args.clone();
    let image = call.fit(Image::of_first(call, &args))?;
    if args.len() == 2 || image.is_multisampled {
        let (head, sample) = call.fit(args.split_at_checked(2))?;
        let mask = if sample.is_empty() { ImageOperands::None } else { ImageOperands::Sample };
        let mut operands = Values::from_slice(head);
        push_operands(call, &mut operands, mask, sign, sample);
        return call.instruction(Opcode::ImageRead, call.result, &operands);
    }

    let &[handle, sampler_arg, coordinate, ref detail @ ..] = args.as_slice() else {
        return Err(call.misfit());
    };
    let sampler = sampler(call, sampler_arg)?;
    let sampled_type = call.fit(sampled_image_type(call.cx.types, call.ty(handle)))?;
    let mut operands = Values::from_slice(&[call.instruction(
        Opcode::SampledImage,
        sampled_type,
        &[handle, sampler],
    )?]);
    operands.push(coordinate);
    // A 3D image's gradients come padded to four lanes.
    let unpad =
        |&id: &Value| if call.ty(id).lanes() == 4 { call.b.shuffle(id, id, 0..3) } else { id };
    let mut detail: Values = detail.iter().map(unpad).collect();
    if detail.is_empty() {
        detail.push(call.b.zero(Type::FLOAT));
    }
    let mask = if detail.len() == 2 { ImageOperands::Grad } else { ImageOperands::Lod };
    push_operands(call, &mut operands, mask, sign, &detail);
    sample(call, &operands)
}

/// Sampling always gives four lanes, of which the call may want fewer: a depth image has only the
/// first.
pub(super) fn sample(call: &mut Call<'_, '_>, operands: &[Value]) -> Result<Value> {
    call.ensure(typing::numbers(call.result) && call.result.lanes() <= 4)?;
    let texel =
        call.instruction(Opcode::ImageSampleExplicitLod, call.result.scalar().vector(4), operands)?;
    Ok(match call.result.lanes() {
        1 => call.b.extract_lane(texel, 0),
        4 => texel,
        lanes => call.b.shuffle(texel, texel, 0..lanes),
    })
}

fn write(call: &mut Call<'_, '_>, sign: ImageOperands) -> Result<Value> {
    let args = call.args.clone();
    let &[image, coordinate, ref level @ .., texel] = args.as_slice() else {
        return Err(call.misfit());
    };
    let mut operands = Values::from_slice(&[image, coordinate, texel]);
    let (mask, level) = match *level {
        [] => (ImageOperands::None, level),
        [base] if call.constant(base) == Some(0) => (ImageOperands::None, &[][..]),
        _ => (ImageOperands::Lod, level),
    };
    push_operands(call, &mut operands, mask, sign, level);
    call.instruction(Opcode::ImageWrite, call.result, &operands)
}

/// The image's extent along each axis, then its layers.
fn size(call: &mut Call<'_, '_>) -> Result<(Image, Value)> {
    let [handle] = call.exactly()?;
    let image = call.fit(Image::of_first(call, &[handle]))?;
    let ty = if image.lanes() > 1 { Type::I32.vector(image.lanes()) } else { Type::I32 };
    let size = if image.has_levels() {
        let level = call.b.i32(0);
        call.instruction(Opcode::ImageQuerySizeLod, ty, &[handle, level])?
    } else {
        call.instruction(Opcode::ImageQuerySize, ty, &[handle])?
    };
    Ok((image, size))
}

fn extent(call: &mut Call<'_, '_>, lane: fn(Image) -> Option<u32>) -> Result<Value> {
    let (image, size) = size(call)?;
    let lane = call.fit(lane(image))?;
    let extent = if image.lanes() > 1 { call.b.extract_lane(size, lane) } else { size };
    call.convert_result(extent, call.result)
}

/// Two lanes for a 2D image, and four, the last of them 0, for a 3D one.
fn dimensions(call: &mut Call<'_, '_>) -> Result<Value> {
    let (image, size) = size(call)?;
    call.ensure(image.axes() > 1)?;
    if image.lanes() == 2 {
        return Ok(size);
    }
    let zeros = call.b.zero(call.ty(size));
    Ok(call.b.shuffle(size, zeros, 0..image.axes().next_power_of_two()))
}

fn channel(call: &mut Call<'_, '_>, opcode: Opcode, first: u64) -> Result<Value> {
    let enumerant = call.instruction(opcode, call.result, &call.args.clone())?;
    Ok(call.b.binary_with(BinaryOp::Add, enumerant, first))
}
