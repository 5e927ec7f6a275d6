//! The intrinsics that sample, fetch from and query an image.

use smallvec::SmallVec;
use spirv_llc_ir::{Builder, Op, Type, UNDEFINED_LANE, Value};
use spirv_llc_mc_desc::{Dim, ImageOperands, Opcode};

use super::Image;
use crate::support::error::{Fault, Result};
use crate::target::explicit_types;
use crate::target::spirv_op::SpirvBuilder;

/// What follows the image, the sampler and the coordinate in a call that samples.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Argument {
    /// The depth to compare with.
    Reference,
    /// The channel to gather.
    Channel,
    Bias,
    Lod,
    /// A level of zero, which the call does not pass.
    ZeroLod,
    /// Two arguments: the derivatives along x and y.
    Gradients,
    Offset,
    MinLod,
}

#[derive(Clone, Copy)]
pub(crate) enum ImageOp {
    Sample(Opcode, &'static [Argument]),
    /// This lane of `OpImageQueryLod`.
    QueryLod(u32),
    /// Arguments: the coordinate, then perhaps a level or a sample, and an offset.
    Load,
    /// Arguments: the coordinate and the texel.
    Store,
    /// The size, at a level if one is passed, and then what the instruction gives.
    Size(Option<Opcode>),
}

impl ImageOp {
    /// Whether it takes derivatives, which only a pixel shader has.
    pub(crate) fn needs_derivatives(self) -> bool {
        matches!(
            self,
            Self::QueryLod(_)
                | Self::Sample(
                    Opcode::ImageSampleImplicitLod | Opcode::ImageSampleDrefImplicitLod,
                    _
                )
        )
    }
}

/// The first lanes of `value`, as `ty`.
fn with_lanes(b: &mut Builder<'_>, value: Value, ty: Type) -> Result<Value> {
    let from = b.ty(value);
    if from.scalar_bits() != ty.scalar_bits() {
        return Err(Fault::invalid(format!(
            "`{ty:?}` and `{from:?}` cannot both hold this image's values"
        )));
    }
    let resized = match (from.is_vector(), ty.is_vector()) {
        _ if from.with_scalar(ty.scalar()) == ty => value,
        (false, _) => b.splat(value, ty),
        (true, false) => b.extract_lane(value, 0),
        (true, true) => b.shuffle(
            value,
            value,
            (0..ty.lanes()).map(|lane| if lane < from.lanes() { lane } else { UNDEFINED_LANE }),
        ),
    };
    Ok(b.bitcast(resized, ty))
}

fn is_zero(b: &Builder<'_>, value: Value) -> bool {
    b.body.dfg.as_unsigned(value) == Some(0) || b.body.dfg[value].op == Op::Undef
}

impl Image {
    /// Builds `op`. The handles among `args` have been loaded. `combined` sees each sampled image
    /// that is made.
    pub(crate) fn build(
        self,
        b: &mut Builder<'_>,
        op: ImageOp,
        ty: Type,
        args: &[Value],
        combined: impl FnOnce(&mut Builder<'_>, Value),
    ) -> Result<Option<Value>> {
        let result = match (op, args) {
            (
                ImageOp::Sample(..) | ImageOp::QueryLod(_),
                &[image, sampler, coordinate, ref rest @ ..],
            ) => {
                if !self.has_levels() {
                    return Err(Fault::invalid(
                        "only a read-only texture with one sample a texel can be sampled",
                    ));
                }
                let sampled_type = self.declared_parameters(b.types).with_sampler(b.types);
                let sampled = b.spirv(Opcode::SampledImage, sampled_type, &[image, sampler]);
                combined(b, sampled);
                match op {
                    ImageOp::Sample(opcode, arguments) => {
                        self.sample(b, opcode, arguments, [sampled, coordinate], rest)?
                    }
                    ImageOp::QueryLod(lane) => {
                        Self { is_arrayed: false, ..self }
                            .check_coordinate(b.ty(coordinate), true)?;
                        let levels = b.spirv(
                            Opcode::ImageQueryLod,
                            Type::FLOAT.vector(2),
                            &[sampled, coordinate],
                        );
                        b.extract_lane(levels, lane)
                    }
                    _ => unreachable!("matched above"),
                }
            }
            (ImageOp::Load, &[image, mut coordinate, ref rest @ ..]) => {
                if let Some(&offset) = rest.get(1).filter(|&&offset| !is_zero(b, offset)) {
                    coordinate = displaced(b, coordinate, offset)?;
                }
                self.read(b, image, coordinate, rest.first().copied())?
            }
            (ImageOp::Store, &[image, coordinate, texel]) => {
                let texel = with_lanes(b, texel, self.channel.vector(4))?;
                return self.write(b, image, coordinate, texel).map(|()| None);
            }
            (ImageOp::Size(last), &[image, ref level @ ..]) => {
                self.size(b, image, level.first().copied(), last, ty)?
            }
            _ => unreachable!("the intrinsic's signature was checked"),
        };
        with_lanes(b, result, ty).map(Some)
    }

    fn sample(
        self,
        b: &mut Builder<'_>,
        opcode: Opcode,
        arguments: &[Argument],
        leading: [Value; 2],
        values: &[Value],
    ) -> Result<Value> {
        self.check_coordinate(b.ty(leading[1]), true)?;
        let gathers = matches!(opcode, Opcode::ImageGather | Opcode::ImageDrefGather);
        let compares = arguments.contains(&Argument::Reference);
        if gathers && !matches!(self.dim, Dim::Dim2D | Dim::Cube)
            || compares && self.dim == Dim::Dim3D
        {
            return Err(Fault::unsupported(format!(
                "Vulkan has no {opcode:?} on a {:?} image",
                self.dim
            )));
        }
        let mut operands = SmallVec::<[Value; 10]>::from_slice(&leading);
        let mut mask = ImageOperands::None;
        let mut optional = SmallVec::<[Value; 6]>::new();
        let mut values = values.iter().copied();
        let mut next = || values.next().expect("the intrinsic's signature was checked");
        let lanes = if self.dim == Dim::Cube { 3 } else { self.dimensions() };
        let shaped = |b: &mut Builder<'_>, value, scalar: Type| {
            with_lanes(b, value, if lanes == 1 { scalar } else { scalar.vector(lanes) })
        };
        for &argument in arguments {
            let value = if argument == Argument::ZeroLod { b.zero(Type::FLOAT) } else { next() };
            let (kind, value) = match argument {
                Argument::Channel if !b.body.dfg[value].op.is_constant() => {
                    return Err(Fault::unsupported("the channel to gather must be a constant"));
                }
                Argument::Reference | Argument::Channel => {
                    operands.push(value);
                    continue;
                }
                Argument::Bias => (ImageOperands::Bias, value),
                Argument::Lod | Argument::ZeroLod => (ImageOperands::Lod, value),
                Argument::MinLod => (ImageOperands::MinLod, value),
                Argument::Gradients => {
                    optional.push(shaped(b, value, Type::FLOAT)?);
                    (ImageOperands::Grad, shaped(b, next(), Type::FLOAT)?)
                }
                Argument::Offset if is_zero(b, value) => continue,
                Argument::Offset if self.dim == Dim::Cube || b.ty(value).lanes() != lanes => {
                    return Err(Fault::invalid("the texel offset does not fit the image"));
                }
                Argument::Offset if b.body.dfg[value].op.is_constant() => {
                    (ImageOperands::ConstOffset, signed_constant(b, value))
                }
                Argument::Offset if gathers => (ImageOperands::Offset, value),
                Argument::Offset => {
                    let fault =
                        Fault::unsupported("the texel offset of a sample must be a constant");
                    return Err(fault.help(
                        "add it to the coordinate instead; or, if it comes from a loop that is to \
                         be unrolled, let clang optimise",
                    ));
                }
            };
            mask |= kind;
            optional.push(value);
        }
        if !optional.is_empty() {
            operands.push(b.literal(mask));
            operands.extend(optional);
        }
        if compares && !gathers {
            return Ok(b.spirv(opcode, self.texel_type(b.types, 1), &operands));
        }
        Ok(self.texel_instruction(b, opcode, &operands))
    }

    fn size(
        self,
        b: &mut Builder<'_>,
        image: Value,
        level: Option<Value>,
        last: Option<Opcode>,
        ty: Type,
    ) -> Result<Value> {
        if self.dim == Dim::SubpassData {
            return Err(Fault::invalid("a subpass input cannot be asked for its size"));
        }
        let count = self.dimensions() + u32::from(self.is_arrayed);
        let has_last = last.is_none_or(|last| match last {
            Opcode::ImageQueryLevels => self.has_levels(),
            _ => self.is_multisampled,
        });
        let wanted = ty.lanes() - u32::from(last.is_some());
        if !has_last || !(1..=count).contains(&wanted) {
            return Err(Fault::invalid(
                "the image does not have the dimensions that are asked for",
            ));
        }
        let size_type = if count == 1 { Type::I32 } else { Type::I32.vector(count) };
        let size = if self.has_levels() {
            let level = level.unwrap_or_else(|| b.i32(0));
            b.spirv(Opcode::ImageQuerySizeLod, size_type, &[image, level])
        } else {
            b.spirv(Opcode::ImageQuerySize, size_type, &[image])
        };
        let Some(last) = last else { return Ok(size) };
        let size = with_lanes(b, size, ty)?;
        let last = b.spirv(last, Type::I32, &[image]);
        Ok(b.insert_lane(size, last, wanted))
    }
}

/// A constant offset in signed integers, which are the only ones that naga takes there.
fn signed_constant(b: &mut Builder<'_>, offset: Value) -> Value {
    let ty = b.ty(offset);
    let mut lanes = SmallVec::<[Value; 3]>::new();
    for lane in 0..ty.lanes() {
        let dfg = &mut b.body.dfg;
        let number = dfg.constant_member(b.types, offset, lane.into()).unwrap_or(offset);
        let word = dfg.as_unsigned(number).unwrap_or(0) as u32;
        let word = b.literal(word);
        lanes.push(b.spirv(Opcode::Constant, explicit_types::signed(b.types, Type::I32), &[word]));
    }
    if !ty.is_vector() {
        return lanes[0];
    }
    let signed = explicit_types::signed(b.types, ty.with_scalar(Type::I32));
    b.spirv(Opcode::ConstantComposite, signed, &lanes)
}

/// A coordinate plus an offset, which has no lane for an array's layer.
fn displaced(b: &mut Builder<'_>, coordinate: Value, offset: Value) -> Result<Value> {
    let ty = b.ty(coordinate);
    let lanes = b.ty(offset).lanes();
    let mut offset = with_lanes(b, offset, ty)?;
    for lane in lanes..ty.lanes() {
        let zero = b.zero(ty.scalar());
        offset = b.insert_lane(offset, zero, lane);
    }
    Ok(b.add(coordinate, offset))
}
