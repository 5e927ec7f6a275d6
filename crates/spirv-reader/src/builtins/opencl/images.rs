//! Image reads, writes and queries.
//!
//! ```text
//! %both = OpSampledImage %t %image %sampler
//! OpImageSampleExplicitLod %v4float %both %at Lod %zero    read_imagef(image, sampler, at)
//! ```

use hashbrown::HashSet;
use smallvec::smallvec;
use spirv_llc_ir::{BinaryOp, IntPredicate, Type, Value};
use spirv_llc_mc_desc::{Dim, ImageOperands, Opcode};

use crate::Result;
use crate::body::Decoder;
use crate::builtins::Sign::{Signed, Unsigned};
use crate::builtins::handles::ImageShape;
use crate::builtins::mangle::CType;
use crate::builtins::{Arg, Args, Handle};

/// `CLK_R` and `CLK_SNORM_INT8`, which SPIR-V both numbers 0.
const FIRST_CHANNEL_ORDER: u64 = 0x10B0;
const FIRST_CHANNEL_DATA_TYPE: u64 = 0x10D0;

/// What an access has after its required operands.
struct Details {
    is_unsigned: bool,
    /// A level that is not plainly 0, two gradients, or a sample.
    args: Args,
}

impl Decoder<'_> {
    pub(super) fn image(&mut self) -> Result<Option<Value>> {
        use Opcode as O;
        let (inst, ty) = (self.inst, self.result);
        let [first] = inst.take()?;
        let handle = Handle::of(self.cx, self.cx.declared_type(inst, first)?);
        let Some(shape) =
            handle.ok().filter(|it| it.opencl_name().is_some()).and_then(|it| it.image_shape())
        else {
            return Ok(None);
        };
        Ok(Some(match inst.opcode {
            O::SampledImage => {
                let parts = self.operands::<2>()?;
                let pair = self.b().aggregate(ty, &parts);
                self.sampled_images.push(pair);
                pair
            }
            O::Image => self.image_and_sampler(first)?[0].value,
            O::ImageSampleExplicitLod => {
                let args = self.image_and_sampler(first)?;
                self.read_image(shape, args.into_iter().collect())?
            }
            O::ImageRead => {
                let image = self.arg(first, Signed)?;
                self.read_image(shape, smallvec![image])?
            }
            O::ImageWrite => self.write_image()?,
            O::ImageQuerySize | O::ImageQuerySizeLod => self.image_size(shape)?,
            O::ImageQueryOrder => self.channel("get_image_channel_order", FIRST_CHANNEL_ORDER)?,
            O::ImageQueryFormat => {
                self.channel("get_image_channel_data_type", FIRST_CHANNEL_DATA_TYPE)?
            }
            _ => return Ok(None),
        }))
    }

    /// The parts of a sampled image, which is a pair.
    fn image_and_sampler(&mut self, id: u32) -> Result<[Arg; 2]> {
        let Arg { value: pair, c_type } = self.arg(id, Signed)?;
        self.inst
            .ensure(self.types().as_struct(self.ty(pair)).is_some_and(|it| it.fields.len() == 2))?;
        // A runtime may want to see which argument of the kernel is read, before it optimises.
        let [image, sampler] = match self.cx.definition(self.inst, id)? {
            made if made.opcode == Opcode::SampledImage => {
                let [image, sampler] = made.take()?;
                [self.value(image)?, self.value(sampler)?]
            }
            _ => [0, 1].map(|at| self.b().extract_member(pair, at)),
        };
        Ok([
            Arg { value: image, c_type },
            Arg { value: sampler, c_type: CType::named("ocl_sampler") },
        ])
    }

    /// Removes the pairs that only reads took, since those take the parts. A compiler that has to
    /// infer which pointers are images may not follow one into a struct.
    pub(crate) fn drop_unused_sampled_images(&mut self) {
        if self.sampled_images.is_empty() {
            return;
        }
        let dfg = &self.body.dfg;
        let mut unused: HashSet<Value> = self.sampled_images.drain(..).collect();
        for operand in self.body.insts().flat_map(|inst| dfg.operands(inst)) {
            unused.remove(operand);
        }
        // A pair is two insertions, of which the second names the first.
        let unused: HashSet<Value> =
            unused.into_iter().flat_map(|pair| [pair, dfg.operands(pair)[0]]).collect();
        for insts in self.body.blocks.values_mut() {
            insts.retain(|inst| !unused.contains(inst));
        }
    }

    fn details(&mut self, words: &[u32]) -> Result<Details> {
        use ImageOperands as I;
        let mask = I(words.first().copied().unwrap_or(0));
        let known = I::Lod | I::Grad | I::Sample | I::SignExtend | I::ZeroExtend | I::Nontemporal;
        if !known.contains(mask) {
            return Err(self.inst.unsupported(format_args!("has {mask:?}, which OpenCL C lacks")));
        }
        let mut ids = words.get(1..).unwrap_or_default();
        if mask.contains(I::Lod) && ids.first().is_some_and(|&level| self.cx.bits(level) == Some(0))
        {
            ids = &ids[1..];
        }
        let mut args = self.signed_args(ids, &[Signed])?;
        // A 3D image's gradients are padded to four lanes.
        for arg in &mut args {
            if self.ty(arg.value).lanes() == 3 {
                let padded = self.b().shuffle(arg.value, arg.value, [0, 1, 2, 2]);
                *arg = self.number_arg(padded, Signed);
            }
        }
        Ok(Details { is_unsigned: mask.contains(I::ZeroExtend), args })
    }

    /// OpenCL C pads a coordinate of three lanes to four.
    fn coordinate(&mut self) -> Result<Arg> {
        let mut value = self.value(self.inst.take::<2>()?[1])?;
        if self.ty(value).lanes() == 3 {
            value = self.b().shuffle(value, value, [0, 1, 2, 2]);
        }
        Ok(self.number_arg(value, Signed))
    }

    fn read_image(&mut self, shape: ImageShape, mut args: Args) -> Result<Value> {
        let ty = self.result;
        self.inst.ensure(ty.scalar_bits().is_some() && ty.lanes() <= 4)?;
        let details = self.details(self.inst.rest(2))?;
        args.push(self.coordinate()?);
        args.extend(details.args);
        let name = format!("read_image{}", texel_suffix(ty, details.is_unsigned));
        let given = if shape.is_depth { ty.scalar() } else { ty.scalar().vector(4) };
        let texel = self.call(&name, &args, given)?;
        Ok(match ty.lanes() {
            _ if given == ty => texel,
            _ if shape.is_depth => self.splat(texel, ty)?,
            1 => self.b().extract_lane(texel, 0),
            lanes => self.b().shuffle(texel, texel, 0..lanes),
        })
    }

    fn write_image(&mut self) -> Result<Value> {
        let [image, _, texel] = self.inst.take()?;
        let details = self.details(self.inst.rest(3))?;
        let texel = self.arg(texel, if details.is_unsigned { Unsigned } else { Signed })?;
        let name =
            format!("write_image{}", texel_suffix(self.ty(texel.value), details.is_unsigned));
        let mut args: Args = smallvec![self.arg(image, Signed)?, self.coordinate()?];
        args.extend(details.args.into_iter().chain([texel]));
        self.call(&name, &args, Type::VOID)
    }

    /// The extent along each axis, then the layers.
    fn image_size(&mut self, shape: ImageShape) -> Result<Value> {
        let (inst, ty) = (self.inst, self.result);
        let axes = match shape.dim {
            Dim::Dim2D => 2,
            Dim::Dim3D => 3,
            _ => 1,
        };
        inst.ensure(ty.int_bits().is_some() && ty.lanes() <= axes + u32::from(shape.is_arrayed))?;
        let image = [self.arg(inst.args[0], Signed)?];
        let level = inst.args.get(1).filter(|&&level| self.cx.bits(level) != Some(0));

        let mut lanes = Vec::new();
        for name in &["get_image_width", "get_image_height", "get_image_depth"][..axes as usize] {
            let mut extent = self.call(name, &image, Type::I32)?;
            if let Some(&level) = level {
                // Each level is half of the one before, and never empty.
                let level = self.value(level)?;
                let mut b = self.b();
                let level = b.zext_or_trunc(level, Type::I32);
                let halved = b.lshr(extent, level);
                let is_empty = b.icmp_with(IntPredicate::Eq, halved, 0);
                let one = b.i32(1);
                extent = b.select(is_empty, one, halved);
            }
            lanes.push(self.b().zext_or_trunc(extent, ty.scalar()));
        }
        if shape.is_arrayed {
            let layers = self.call("get_image_array_size", &image, self.size_type())?;
            lanes.push(self.b().zext_or_trunc(layers, ty.scalar()));
        }
        Ok(if ty.is_vector() { self.b().vector(&lanes[..ty.lanes() as usize]) } else { lanes[0] })
    }

    fn channel(&mut self, name: &str, first: u64) -> Result<Value> {
        let ty = self.result;
        let image = self.arg(self.inst.args[0], Signed)?;
        let constant = self.call(name, &[image], Type::I32)?;
        let mut b = self.b();
        let enumerant = b.binary_with(BinaryOp::Sub, constant, first);
        Ok(b.zext_or_trunc(enumerant, ty))
    }
}

fn texel_suffix(texel: Type, is_unsigned: bool) -> &'static str {
    match texel.scalar() {
        Type::HALF => "h",
        ty if ty.is_float() => "f",
        _ if is_unsigned => "ui",
        _ => "i",
    }
}
