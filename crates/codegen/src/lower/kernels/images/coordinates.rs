//! OpenCL's coordinates, as those that make Vulkan's sampler pick the same texels.
//!
//! | OpenCL | Vulkan |
//! |---|---|
//! | integers, or floats that count texels for the nearest one | the centre of that texel, since a device may round a coordinate before it takes the floor |
//! | floats that count texels, for a sampler that Vulkan has only normalised | divided by the image's size |
//! | an array's layer, rounded to the nearest even | rounded here, since a device may round ties up |

use smallvec::SmallVec;
use spirv_llc_ir::{BinaryOp, Builder, CastOp, Flags, IntPredicate, Op, Type, Value};
use spirv_llc_mc_desc::{Dim, ExtInst, SamplerAddressingMode, glsl_std as glsl};

use crate::target::reflection::SamplerMask;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};
use crate::target::spirv_type::ImageType;

/// What the kernel's sampler does.
#[derive(Clone, Copy)]
pub(super) enum Sampling {
    Known(SamplerMask),
    /// The host binds a normalised sampler, and gives this mask of the kernel's.
    Given(Value),
}

/// The sampler to bind for a literal one. Vulkan's count texels only in one layer of one or two
/// dimensions, and only if they do not repeat.
pub(super) fn bound_sampler(mask: SamplerMask, image: ImageType) -> SamplerMask {
    let repeats = (mask.0 & SamplerMask::ADDRESSING) >> 1 >= SamplerAddressingMode::Repeat.0;
    let can_count_texels = !image.is_arrayed && image.dim != Dim::Dim3D && !repeats;
    if can_count_texels { mask } else { SamplerMask(mask.0 | SamplerMask::NORMALIZED) }
}

pub(super) fn axes(image: ImageType) -> u32 {
    match image.dim {
        Dim::Dim1D | Dim::Buffer => 1,
        Dim::Dim3D => 3,
        _ => 2,
    }
}

/// A lane of a vector, or a scalar itself.
fn lane(b: &mut Builder<'_>, value: Value, at: u32) -> Value {
    if b.ty(value).is_vector() { b.extract_lane(value, at) } else { value }
}

/// The coordinate to sample at. `size` queries the image, and is called only if that is needed.
pub(super) fn for_sampling<E>(
    b: &mut Builder<'_>,
    image: ImageType,
    sampling: Sampling,
    coordinate: Value,
    size: impl FnOnce(&mut Builder<'_>) -> Result<Value, E>,
) -> Result<Value, E> {
    // OpenCL defines integers only for a sampler that counts texels and takes the nearest.
    let is_integer = b.ty(coordinate).scalar().is_int();
    let is_scaled = match sampling {
        Sampling::Known(mask) => {
            bound_sampler(mask, image).is_normalized() && (is_integer || !mask.is_normalized())
        }
        Sampling::Given(_) => true,
    };
    let size = is_scaled.then(|| size(b)).transpose()?;

    let mut lanes = SmallVec::<[Value; 4]>::new();
    for axis in 0..axes(image) {
        let given = lane(b, coordinate, axis);
        let mut place = match sampling {
            _ if is_integer => centre(b, given),
            Sampling::Known(mask) if mask.is_normalized() || mask.is_linear() => given,
            Sampling::Known(_) => centre(b, given),
            Sampling::Given(mask) => {
                let nearest = centre(b, given);
                select_by(b, mask, SamplerMask::LINEAR, given, nearest)
            }
        };
        if let Some(size) = size {
            let extent = lane(b, size, axis);
            let extent = b.cast(CastOp::UiToFp, extent, Type::FLOAT);
            place = arithmetic(b, BinaryOp::FDiv, place, extent);
        }
        if let (Sampling::Given(mask), false) = (sampling, is_integer) {
            place = select_by(b, mask, SamplerMask::NORMALIZED, given, place);
        }
        lanes.push(place);
    }
    if image.is_arrayed {
        let layer = lane(b, coordinate, axes(image));
        lanes.push(whole(b, layer, glsl::RoundEven));
    }
    Ok(if let [only] = lanes[..] { only } else { b.vector(&lanes) })
}

/// An integer as a float, or a float after `rounding`.
fn whole(b: &mut Builder<'_>, number: Value, rounding: ExtInst) -> Value {
    if b.ty(number).is_int() {
        b.cast(CastOp::SiToFp, number, Type::FLOAT)
    } else {
        b.spirv_op(SpirvOp::Extended(rounding), Type::FLOAT, Flags::FAST, &[number])
    }
}

/// The centre of the texel that holds a coordinate. It is half a texel from any other, so the
/// error of a division cannot change which is read.
fn centre(b: &mut Builder<'_>, coordinate: Value) -> Value {
    let corner = whole(b, coordinate, glsl::Floor);
    let half = b.constant(Type::FLOAT, 0.5f32.to_bits().into());
    arithmetic(b, BinaryOp::FAdd, corner, half)
}

/// Sampling at a NaN or an infinity is undefined, so the device need not preserve them.
fn arithmetic(b: &mut Builder<'_>, op: BinaryOp, left: Value, right: Value) -> Value {
    let flags = Flags::FAST - Flags::REASSOC - Flags::CONTRACT;
    b.flagged(Op::Binary(op), Type::FLOAT, flags, &[left, right])
}

fn select_by(b: &mut Builder<'_>, mask: Value, bit: u32, if_set: Value, if_clear: Value) -> Value {
    let masked = b.binary_with(BinaryOp::And, mask, bit.into());
    let is_set = b.icmp_with(IntPredicate::Ne, masked, 0);
    b.select(is_set, if_set, if_clear)
}
