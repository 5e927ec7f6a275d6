//! Builds each read, write and query as a shader would, once for every image that it may be given.

use spirv_llc_ir::{BinaryOp, Builder, Type, Value};
use spirv_llc_mc_desc::{AccessQualifier, ImageOperands, Opcode};

use super::coordinates::{self, Sampling};
use super::handles::Binder;
use super::uses::{Channel, Sampler, Uses, image_operands};
use crate::lower::builtins::{FIRST_CHANNEL_DATA_TYPE, FIRST_CHANNEL_ORDER};
use crate::lower::resources::{Argument, Image, ImageOp, Resource};
use crate::support::error::{Fault, Result};
use crate::target::reflection::PropertyKind;
use crate::target::spirv_op::SpirvBuilder;
use crate::target::spirv_type::ImageType;

pub(super) struct Accesses<'a> {
    pub(super) binder: Binder<'a>,
    pub(super) uses: &'a Uses,
}

/// An image argument, declared for one type of texel.
#[derive(Clone, Copy)]
struct Bound {
    handle: Value,
    image: Image,
    ty: ImageType,
    channel: Channel,
}

impl Accesses<'_> {
    /// The replacement of an image instruction, if that has a result.
    pub(super) fn lower(&mut self, b: &mut Builder<'_>, inst: Value) -> Result<Option<Value>> {
        let uses = self.uses;
        let ty = b.ty(inst);
        uses[inst].image.branch(b, ty, |b, &ordinal| match &uses[inst].sampler {
            Some(choice) => choice.branch(b, ty, |b, &sampler| {
                let bound = self.bind(b, inst, ordinal)?;
                self.sample(b, inst, bound, sampler).map(Some)
            }),
            None => self.without_sampler(b, inst, ordinal),
        })
    }

    fn bind(&mut self, b: &mut Builder<'_>, inst: Value, ordinal: u32) -> Result<Bound> {
        let ty = self.uses[inst].ty;
        let channel = self.uses[inst].channel.unwrap_or_else(|| self.uses.usual_channel(ordinal));
        let handle = self.binder.image(b, ordinal, ty, channel)?;
        let Resource::Image(image) = Resource::of(b.types, b.ty(handle))? else {
            unreachable!("the handle was made an image's")
        };
        Ok(Bound { handle, image, ty, channel })
    }

    fn without_sampler(
        &mut self,
        b: &mut Builder<'_>,
        inst: Value,
        ordinal: u32,
    ) -> Result<Option<Value>> {
        let opcode = self.uses[inst].opcode;
        let property = match opcode {
            Opcode::ImageQueryOrder => Some((PropertyKind::ChannelOrder, FIRST_CHANNEL_ORDER)),
            Opcode::ImageQueryFormat => {
                Some((PropertyKind::ChannelDataType, FIRST_CHANNEL_DATA_TYPE))
            }
            _ => None,
        };
        if let Some((kind, first)) = property {
            let constant = self.binder.property(b, ordinal, kind);
            let enumerant = b.binary_with(BinaryOp::Sub, constant, first);
            return Ok(Some(b.zext_or_trunc(enumerant, b.ty(inst))));
        }
        let bound = self.bind(b, inst, ordinal)?;
        match opcode {
            Opcode::ImageRead => bound.read(b, inst).map(Some),
            Opcode::ImageWrite => bound.write(b, inst).map(|()| None),
            _ => bound.query(b, inst, opcode).map(Some),
        }
    }

    fn sample(
        &mut self,
        b: &mut Builder<'_>,
        inst: Value,
        bound: Bound,
        sampler: Sampler,
    ) -> Result<Value> {
        let (sampler, sampling) = match sampler {
            Sampler::Literal(mask) => {
                let bound_mask = coordinates::bound_sampler(mask, bound.ty);
                (self.binder.literal_sampler(b, bound_mask), Sampling::Known(mask))
            }
            Sampler::Argument(ordinal) => {
                let mask = self.binder.property(b, ordinal, PropertyKind::SamplerMask);
                (self.binder.sampler(b, ordinal), Sampling::Given(mask))
            }
        };
        let [_, given] = b.args(inst);
        let coordinate =
            coordinates::for_sampling(b, bound.ty, sampling, given, |b| bound.size(b, None))?;

        let (mask, detail) = image_operands(&b.body.dfg, inst);
        let kind: &[Argument] = match mask.contains(ImageOperands::Grad) {
            true => &[Argument::Gradients],
            false => &[Argument::Lod],
        };
        let args = [&[bound.handle, sampler, coordinate], detail].concat();
        bound.texel(b, ImageOp::Sample(Opcode::ImageSampleExplicitLod, kind), &args, b.ty(inst))
    }
}

impl Bound {
    fn build(self, b: &mut Builder<'_>, op: ImageOp, ty: Type, args: &[Value]) -> Result<Value> {
        let result = self.image.build(b, op, ty, args, |_, _| {})?;
        Ok(result.expect("only a store has no result"))
    }

    /// Vulkan passes channels of 32 bits.
    fn texel(self, b: &mut Builder<'_>, op: ImageOp, args: &[Value], ty: Type) -> Result<Value> {
        let texel = self.build(b, op, ty.with_scalar(self.image.channel), args)?;
        Ok(self.resize(b, texel, ty))
    }

    fn resize(self, b: &mut Builder<'_>, texel: Value, ty: Type) -> Value {
        match self.channel {
            Channel::Float => b.fpext_or_trunc(texel, ty),
            Channel::Signed => b.sext_or_trunc(texel, ty),
            Channel::Unsigned => b.zext_or_trunc(texel, ty),
        }
    }

    /// A storage image has only the level that its view names.
    fn check_level(self, b: &Builder<'_>, level: Option<Value>) -> Result<()> {
        let is_first = level.is_none_or(|level| b.body.dfg.as_unsigned(level) == Some(0));
        if is_first || !self.image.is_storage { Ok(()) } else { Err(no_levels()) }
    }

    fn read(self, b: &mut Builder<'_>, inst: Value) -> Result<Value> {
        if self.ty.access == Some(AccessQualifier::WriteOnly) {
            return Err(Fault::invalid("a read of a write-only image"));
        }
        let [_, coordinate] = b.args(inst);
        let (mask, detail) = image_operands(&b.body.dfg, inst);
        self.check_level(b, detail.first().copied().filter(|_| mask.contains(ImageOperands::Lod)))?;
        let args = [&[self.handle, coordinate], detail].concat();
        self.texel(b, ImageOp::Load, &args, b.ty(inst))
    }

    fn write(self, b: &mut Builder<'_>, inst: Value) -> Result<()> {
        if self.ty.is_multisampled {
            return Err(Fault::unsupported("a kernel cannot write to a multisampled image"));
        }
        let [_, coordinate, texel] = b.args(inst);
        self.check_level(b, image_operands(&b.body.dfg, inst).1.first().copied())?;
        let texel = self.resize(b, texel, b.ty(texel).with_scalar(self.image.channel));
        let args = [self.handle, coordinate, texel];
        self.image.build(b, ImageOp::Store, Type::VOID, &args, |_, _| {}).map(drop)
    }

    /// The extent along each axis, then the layers.
    fn size(self, b: &mut Builder<'_>, level: Option<Value>) -> Result<Value> {
        self.check_level(b, level)?;
        let lanes = coordinates::axes(self.ty) + u32::from(self.ty.is_arrayed);
        let ty = if lanes == 1 { Type::I32 } else { Type::I32.vector(lanes) };
        let args: Vec<Value> = [self.handle].into_iter().chain(level).collect();
        self.build(b, ImageOp::Size(None), ty, &args)
    }

    fn query(self, b: &mut Builder<'_>, inst: Value, opcode: Opcode) -> Result<Value> {
        let answer = match opcode {
            Opcode::ImageQueryLevels if self.image.is_storage => return Err(no_levels()),
            Opcode::ImageQueryLevels | Opcode::ImageQuerySamples => {
                b.spirv(opcode, Type::I32, &[self.handle])
            }
            _ => self.size(b, b.operands(inst).get(1).copied())?,
        };
        Ok(b.zext_or_trunc(answer, b.ty(inst)))
    }
}

fn no_levels() -> Fault {
    Fault::unsupported("on Vulkan, only a read-only image has mipmap levels")
}
