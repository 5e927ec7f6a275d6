//! What the image instructions ask of their operands, beyond their signatures' types.

use spirv_llc_ir::{Op, Type, Value};
use spirv_llc_mc_desc::{Capability, Dim, ImageOperands, Opcode};

use super::call::Call;
use super::images::{Image, sampled_image_type};
use super::typing;
use crate::target::spirv_type::{TargetKind, Usage};

pub(super) fn is_same_image(call: &Call<'_, '_>, result: Type, operands: &[Value]) -> bool {
    let types = call.cx.types;
    Image::of(types, result).is_some_and(|image| image.dim != Dim::Buffer)
        && sampled_image_type(types, result) == sampled_image_type(types, call.ty(operands[0]))
}

/// The mask of image operands, and the ids after it.
fn image_operands<'a>(call: &Call<'_, '_>, operands: &'a [Value]) -> (ImageOperands, &'a [Value]) {
    let found = operands
        .iter()
        .enumerate()
        .find_map(|(at, &operand)| Some((call.literal_of(operand)?, at)));
    found
        .map_or((ImageOperands::None, &[]), |(mask, at)| (ImageOperands(mask), &operands[at + 1..]))
}

/// Whether the coordinate, the texel and the image operands of a read or a write suit the image.
pub(super) fn is_access(call: &Call<'_, '_>, result: Type, operands: &[Value]) -> bool {
    let Some(image) = Image::of_first(call, operands) else { return false };
    let texel = if result == Type::VOID { call.ty(operands[2]) } else { result };
    let (mask, ids) = image_operands(call, operands);
    let is_sampling =
        TargetKind::of(call.cx.types, call.ty(operands[0])) == Some(TargetKind::SampledImage);
    let are = |class: typing::Class, lanes| {
        ids.iter()
            .map(|&id| call.ty(id))
            .all(|ty| class(ty) && ty.lanes() == lanes && ty.scalar_bits() == Some(32))
    };
    let extensions = mask.0 & (ImageOperands::SignExtend | ImageOperands::ZeroExtend).0;
    let ids_fit = match ImageOperands(mask.0 & !extensions) {
        ImageOperands::None => !is_sampling && !image.is_multisampled,
        ImageOperands::Lod => {
            image.has_levels() && are(if is_sampling { typing::floats } else { typing::ints }, 1)
        }
        ImageOperands::Grad => {
            is_sampling && image.has_levels() && are(typing::floats, image.axes())
        }
        ImageOperands::Sample => !is_sampling && image.is_multisampled && are(typing::ints, 1),
        _ => false,
    };
    ids_fit
        && (is_sampling || image.usage != Usage::SAMPLED)
        && extensions.count_ones() <= typing::ints(texel).into()
        && call.ty(operands[1]).lanes() >= image.lanes()
        && call.ty(operands[1]).scalar_bits() == Some(32)
        && [Type::VOID, texel.scalar()].contains(&image.sampled_type)
}

pub(super) fn is_size_query(call: &Call<'_, '_>, result: Type, operands: &[Value]) -> bool {
    Image::of_first(call, operands).is_some_and(|image| {
        // A shader's image is sampled unless it says that it is for storage.
        let is_sampled = image.usage == Usage::SAMPLED
            || image.usage != Usage::STORAGE && !call.cx.target.has_opencl_source();
        let needs_level = is_sampled && image.has_levels() && image.dim != Dim::Rect;
        let has_level = operands.len() > 1;
        result.lanes() == image.lanes() && if has_level { image.has_levels() } else { !needs_level }
    })
}

pub(super) fn has_levels(call: &Call<'_, '_>, _: Type, operands: &[Value]) -> bool {
    Image::of_first(call, operands).is_some_and(Image::has_levels)
}

pub(super) fn has_samples(call: &Call<'_, '_>, _: Type, operands: &[Value]) -> bool {
    Image::of_first(call, operands).is_some_and(|image| image.is_multisampled)
}

/// Reaching past the first level of detail needs a capability that no operand implies.
pub(super) fn capability_for(
    call: &Call<'_, '_>,
    opcode: Opcode,
    operands: &[Value],
) -> Option<Capability> {
    let (mask, ids) = image_operands(call, operands);
    let is_zero = |&id: &Value| matches!(call.b.body.dfg[id].op, Op::Int(0) | Op::Float(0));
    let has_detail = mask.contains(ImageOperands::Grad)
        || mask.contains(ImageOperands::Lod) && !ids.iter().all(is_zero);
    (call.cx.target.is_opencl() && (has_detail || opcode == Opcode::ImageQueryLevels))
        .then_some(Capability::ImageMipmap)
}
