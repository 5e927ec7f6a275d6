//! The descriptors of images and samplers, and the facts about them that the host pushes.

use hashbrown::HashMap;
use spirv_llc_ir::{
    Align, Builder, Function, FunctionData, GlobalValue, Op, PrimaryMap, Type, Types, Value,
    Variable,
};
use spirv_llc_mc_desc::{AccessQualifier, Capability, Dim, ImageFormat, Opcode};

use super::uses::Channel;
use crate::support::error::{Fault, Result};
use crate::target::reflection::{
    ArgumentKind, ArgumentProperty, Binding, ImageKind, LiteralSampler, PropertyKind, SamplerMask,
};
use crate::target::spaces;
use crate::target::spirv_op::SpirvBuilder;
use crate::target::spirv_type::{ImageType, SpirvType, TargetKind, Usage};

fn is_storage(image: ImageType) -> bool {
    match image.access {
        Some(access) => access != AccessQualifier::ReadOnly,
        None => image.usage == Usage::STORAGE,
    }
}

/// How a kernel's parameter is passed, if it is an image or a sampler that Vulkan has.
pub(crate) fn argument_kind(types: &Types, ty: Type, binding: Binding) -> Option<ArgumentKind> {
    let image = match TargetKind::of(types, ty)? {
        TargetKind::Sampler => return Some(ArgumentKind::Sampler(binding)),
        TargetKind::Image | TargetKind::SignedImage => ImageType::of(types, ty)?,
        _ => return None,
    };
    let kind = match (image.dim, is_storage(image)) {
        _ if image.is_arrayed && !matches!(image.dim, Dim::Dim1D | Dim::Dim2D) => return None,
        _ if image.is_multisampled && image.dim != Dim::Dim2D => return None,
        (Dim::Dim1D | Dim::Dim2D | Dim::Dim3D, false) => ImageKind::Sampled,
        (Dim::Dim1D | Dim::Dim2D | Dim::Dim3D, true) => ImageKind::Storage,
        (Dim::Buffer, false) => ImageKind::UniformTexelBuffer,
        (Dim::Buffer, true) => ImageKind::StorageTexelBuffer,
        _ => return None,
    };
    Some(ArgumentKind::Image(kind, binding))
}

/// What stands for such a parameter until its uses are known.
pub(crate) fn stand_in(b: &mut Builder<'_>, ty: Type, ordinal: u32) -> Value {
    let ordinal = b.literal(ordinal);
    b.spirv(Opcode::FunctionParameter, ty, &[ordinal])
}

/// Binds the handles of one kernel.
pub(super) struct Binder<'a> {
    pub(super) functions: &'a mut PrimaryMap<Function, FunctionData>,
    /// For each type of handle, the intrinsic that gives one.
    pub(super) declarations: &'a mut HashMap<Type, Function>,
    pub(super) argument_set: u32,
    pub(super) literal_samplers: &'a mut Vec<LiteralSampler>,
    /// The variable that stands for the kernel's properties. Their offsets count from its start.
    pub(super) holder: Variable,
    pub(super) properties: Vec<ArgumentProperty>,
}

impl Binder<'_> {
    /// A shader's handle for an image argument.
    pub(super) fn image(
        &mut self,
        b: &mut Builder<'_>,
        ordinal: u32,
        image: ImageType,
        channel: Channel,
    ) -> Result<Value> {
        if image.is_irregular {
            return Err(Fault::invalid("an image type's parameters are out of range"));
        }
        // Without these, a variable must promise that it is never read, or never written.
        let is_write_only = image.access == Some(AccessQualifier::WriteOnly);
        if is_storage(image) {
            b.require(Capability::StorageImageWriteWithoutFormat);
            if !is_write_only {
                b.require(Capability::StorageImageReadWithoutFormat);
            }
        }
        let image = ImageType {
            texel: if matches!(channel, Channel::Float) { Type::FLOAT } else { Type::I32 },
            usage: if is_storage(image) { Usage::STORAGE } else { Usage::SAMPLED },
            format: ImageFormat::Unknown,
            access: image.access.filter(|_| is_write_only),
            ..image
        };
        let ty = match channel {
            Channel::Signed => SpirvType::SignedImage(image),
            Channel::Float | Channel::Unsigned => SpirvType::Image(image),
        };
        let binding = Binding { set: self.argument_set, binding: ordinal };
        Ok(self.handle(b, ty.intern(b.types), binding))
    }

    pub(super) fn sampler(&mut self, b: &mut Builder<'_>, ordinal: u32) -> Value {
        let binding = Binding { set: self.argument_set, binding: ordinal };
        self.handle(b, TargetKind::Sampler.plain_type(b.types), binding)
    }

    pub(super) fn literal_sampler(&mut self, b: &mut Builder<'_>, mask: SamplerMask) -> Value {
        let samplers = &mut *self.literal_samplers;
        let at = samplers.iter().position(|sampler| sampler.mask == mask).unwrap_or(samplers.len());
        let binding = Binding { set: 0, binding: at as u32 };
        if at == samplers.len() {
            samplers.push(LiteralSampler { binding, mask });
        }
        self.handle(b, TargetKind::Sampler.plain_type(b.types), binding)
    }

    fn handle(&mut self, b: &mut Builder<'_>, ty: Type, binding: Binding) -> Value {
        // The set and the binding, the length of an array and the index into it, and no name.
        let [set, number, length, index] = [binding.set, binding.binding, 1, 0].map(|it| b.i32(it));
        let args = [set, number, length, index, b.zero(Type::PTR)];
        let suffix = self.declarations.len();
        let intrinsic = *self.declarations.entry(ty).or_insert_with(|| {
            let name = format!("llvm.spv.resource.handlefrombinding.{suffix}");
            let signature = b.types.function(ty, &args.map(|arg| b.ty(arg)));
            self.functions.push(FunctionData::new(name.into(), signature))
        });
        b.call(intrinsic, ty, &args)
    }

    /// Asks the host for a fact about an argument, and loads it.
    pub(super) fn property(
        &mut self,
        b: &mut Builder<'_>,
        ordinal: u32,
        kind: PropertyKind,
    ) -> Value {
        let is_it =
            |property: &ArgumentProperty| (property.ordinal, property.kind) == (ordinal, kind);
        let at = self.properties.iter().position(is_it).unwrap_or(self.properties.len());
        let offset = at as u32 * ArgumentProperty::SIZE;
        if at == self.properties.len() {
            self.properties.push(ArgumentProperty { ordinal, kind, offset });
        }
        let holder = Op::Global(GlobalValue::Variable(self.holder));
        let holder = b.body.dfg.leaf(holder, Type::pointer(spaces::UNIFORM_CONSTANT));
        let place = b.byte_offset(holder, offset.into());
        b.load(Type::I32, place, Align::covering(ArgumentProperty::SIZE.into()))
    }
}
