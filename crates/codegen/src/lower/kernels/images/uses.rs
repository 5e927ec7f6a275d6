//! Finds a function's image instructions, and the arguments or literals that each may be given.

use hashbrown::HashMap;
use spirv_llc_ir::{Body, Dfg, Op, Type, Types, Value};
use spirv_llc_mc_desc::{ImageOperands, Opcode};

use crate::lower::kernels::choices::{Choice, Twins};
use crate::support::error::{Fault, Result};
use crate::target::reflection::SamplerMask;
use crate::target::spirv_op::SpirvOp;
use crate::target::spirv_type::{ImageType, TargetKind};

const ACCESSES: [Opcode; 3] =
    [Opcode::ImageSampleExplicitLod, Opcode::ImageRead, Opcode::ImageWrite];
const QUERIES: [Opcode; 6] = [
    Opcode::ImageQuerySize,
    Opcode::ImageQuerySizeLod,
    Opcode::ImageQueryLevels,
    Opcode::ImageQuerySamples,
    Opcode::ImageQueryOrder,
    Opcode::ImageQueryFormat,
];

/// What an image's texels are. Vulkan wants it declared as its format has them.
#[derive(Clone, Copy, Default)]
pub(super) enum Channel {
    #[default]
    Float,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy)]
pub(super) enum Sampler {
    /// The kernel's argument of this number.
    Argument(u32),
    Literal(SamplerMask),
}

/// One image instruction.
pub(super) struct Use {
    pub(super) opcode: Opcode,
    pub(super) ty: ImageType,
    /// The numbers of the kernel's arguments.
    pub(super) image: Choice<u32>,
    pub(super) sampler: Option<Choice<Sampler>>,
    /// `None` for a query.
    pub(super) channel: Option<Channel>,
}

#[derive(Default)]
pub(super) struct Uses {
    by_instruction: HashMap<Value, Use>,
    /// For each image argument, the channels of its first access.
    channels: HashMap<u32, Channel>,
}

impl std::ops::Index<Value> for Uses {
    type Output = Use;

    fn index(&self, inst: Value) -> &Use {
        &self.by_instruction[&inst]
    }
}

impl Uses {
    /// Adds to `body` the numbers that tell which image or sampler was chosen.
    pub(super) fn of(types: &Types, body: &mut Body) -> Result<Self> {
        let with_opcode = |inst| Some((inst, opcode_of(&body.dfg, inst)?));
        let is_use =
            |(_, opcode): &(_, Opcode)| ACCESSES.contains(opcode) || QUERIES.contains(opcode);
        let instructions: Vec<_> = body.insts().filter_map(with_opcode).filter(is_use).collect();

        let mut uses = Self::default();
        let mut twins = Twins::default();
        for (inst, opcode) in instructions {
            let found = Use::of(types, &mut body.dfg, &mut twins, inst, opcode)
                .map_err(|fault| fault.at(inst))?;
            if let Some(channel) = found.channel {
                for &ordinal in found.image.options() {
                    uses.channels.entry(ordinal).or_insert(channel);
                }
            }
            uses.by_instruction.insert(inst, found);
        }
        twins.place(body);
        Ok(uses)
    }

    pub(super) fn has(&self, inst: Value) -> bool {
        self.by_instruction.contains_key(&inst)
    }

    pub(super) fn samplers(&self) -> impl Iterator<Item = &Sampler> {
        self.by_instruction.values().flat_map(|it| &it.sampler).flat_map(Choice::options)
    }

    /// The channels to declare for a query, which shares the variable of an access if it can.
    pub(super) fn usual_channel(&self, ordinal: u32) -> Channel {
        self.channels.get(&ordinal).copied().unwrap_or_default()
    }
}

impl Use {
    fn of(
        types: &Types,
        dfg: &mut Dfg,
        twins: &mut Twins,
        inst: Value,
        opcode: Opcode,
    ) -> Result<Self> {
        let mut image = dfg.operands(inst)[0];
        let mut sampler = None;
        if opcode == Opcode::ImageSampleExplicitLod {
            let [first, second] = parts(dfg, image)?;
            image = first;
            sampler = Some(twins.choice(dfg, second, identify_sampler)?);
        }
        while opcode_of(dfg, image) == Some(Opcode::Image) {
            [image, _] = parts(dfg, dfg.operands(image)[0])?;
        }
        let ty = ImageType::of(types, dfg.ty(image)).ok_or_else(untraceable)?;

        let texel = if opcode == Opcode::ImageWrite { dfg.operands(inst)[2] } else { inst };
        let is_signed = image_operands(dfg, inst).0.contains(ImageOperands::SignExtend)
            || TargetKind::of(types, dfg.ty(image)) == Some(TargetKind::SignedImage);
        let channel = match dfg.ty(texel).scalar() {
            _ if QUERIES.contains(&opcode) => None,
            Type::HALF | Type::FLOAT => Some(Channel::Float),
            Type::I8 | Type::I16 | Type::I32 if is_signed => Some(Channel::Signed),
            Type::I8 | Type::I16 | Type::I32 => Some(Channel::Unsigned),
            other => {
                let other = types.display(other);
                return Err(Fault::unsupported(format!("Vulkan has no texels of `{other}`")));
            }
        };
        Ok(Self {
            opcode,
            ty,
            image: twins.choice(dfg, image, identify_argument)?,
            sampler,
            channel,
        })
    }
}

pub(super) fn opcode_of(dfg: &Dfg, value: Value) -> Option<Opcode> {
    if let SpirvOp::Instruction(opcode) = SpirvOp::of(dfg, value)? { Some(opcode) } else { None }
}

fn literal(dfg: &Dfg, value: Value) -> Option<u32> {
    if let SpirvOp::Literal(word) = SpirvOp::of(dfg, value)? { Some(word) } else { None }
}

/// The mask of an instruction's image operands, and the values after it.
pub(super) fn image_operands(dfg: &Dfg, inst: Value) -> (ImageOperands, &[Value]) {
    let operands = dfg.operands(inst);
    let mask = (0..operands.len()).find_map(|at| Some((literal(dfg, operands[at])?, at)));
    mask.map_or((ImageOperands::None, &[]), |(mask, at)| (ImageOperands(mask), &operands[at + 1..]))
}

fn untraceable() -> Fault {
    Fault::unsupported("on Vulkan, an image or a sampler must be a kernel's argument or a literal")
        .help("it cannot be kept in memory, or across a recursive call")
}

/// The image and the sampler of a sampled image.
fn parts(dfg: &Dfg, sampled: Value) -> Result<[Value; 2]> {
    let is_made_here = opcode_of(dfg, sampled) == Some(Opcode::SampledImage);
    is_made_here.then(|| dfg.args(sampled)).ok_or_else(untraceable)
}

fn identify_argument(dfg: &Dfg, source: Value) -> Result<Option<u32>> {
    match opcode_of(dfg, source) {
        Some(Opcode::FunctionParameter) => Ok(literal(dfg, dfg.operands(source)[0])),
        _ if dfg[source].op == Op::Null => Ok(None),
        _ => Err(untraceable()),
    }
}

fn identify_sampler(dfg: &Dfg, source: Value) -> Result<Option<Sampler>> {
    if opcode_of(dfg, source) != Some(Opcode::ConstantSampler) {
        return Ok(identify_argument(dfg, source)?.map(Sampler::Argument));
    }
    let [addressing, is_normalized, is_linear] =
        dfg.args(source).map(|word| literal(dfg, word).unwrap_or(0));
    let addressing = addressing << 1 & SamplerMask::ADDRESSING;
    let coordinates = if is_normalized == 0 { 0 } else { SamplerMask::NORMALIZED };
    let filter = if is_linear == 0 { SamplerMask::NEAREST } else { SamplerMask::LINEAR };
    Ok(Some(Sampler::Literal(SamplerMask(addressing | coordinates | filter))))
}
