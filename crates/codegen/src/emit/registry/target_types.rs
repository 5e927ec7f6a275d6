//! The `target("spirv.*")` types.

use spirv_llc_ir::Type;
use spirv_llc_mc_desc::{AccessQualifier, Capability, Dim, Id, ImageFormat, Opcode, Scope};

use super::{Registry, Words};
use crate::support::error::{Fault, Result};
use crate::target::requirements::Need;
use crate::target::spirv_type::{
    Depth, ImageType, MatrixShape, SpirvType, Usage, plain_type_opcode,
};

fn is_number(ty: Type) -> bool {
    ty.is_int() && ty != Type::I1 || ty.is_float()
}

impl Registry<'_> {
    pub(super) fn target_type(&mut self, ty: Type) -> Result<Id> {
        let types = self.program.types;
        let target = self.program.target;
        let Some(decoded) = SpirvType::of(types, ty) else {
            let opcode = plain_type_opcode(types, ty).ok_or_else(|| self.unsupported_type(ty))?;
            return self.share(opcode, &[]);
        };
        if target.is_vulkan()
            && let Some(id) = self.shader_type(decoded)
        {
            return id;
        }
        match decoded {
            SpirvType::Image(image) | SpirvType::SignedImage(image) => self.image_type(image),
            SpirvType::SampledImage(image) => self.sampled_image_type(image),
            SpirvType::Inline { opcode, operands, .. } => self.inline_type(ty, opcode, operands),
            SpirvType::Pipe { access } => self.share(Opcode::TypePipe, &[access.0]),
            SpirvType::Matrix { component, shape }
                if matches!(shape.scope, Scope::Workgroup | Scope::Subgroup)
                    && is_number(component)
                    && target.is_opencl() =>
            {
                self.matrix_type(component, shape)
            }
            _ => Err(self.unsupported_type(ty)),
        }
    }

    fn matrix_type(&mut self, component: Type, shape: MatrixShape) -> Result<Id> {
        self.has_workgroup_matrix |= shape.scope == Scope::Workgroup;
        if component == Type::BFLOAT {
            self.require(Capability::BFloat16CooperativeMatrixKHR)?;
        } else if component == Type::int(4)
            && Need::from(Capability::Int4TypeINTEL).is_met_by(self.program.target)
        {
            self.require(Capability::Int4CooperativeMatrixINTEL)?;
        }
        let mut words = Words::from_slice(&[self.ty(component)?.0]);
        for number in shape.operands() {
            words.push(self.number(Type::I32, number.into())?.0);
        }
        self.share(Opcode::TypeCooperativeMatrixKHR, &words)
    }

    fn sampled_image_type(&mut self, image: ImageType) -> Result<Id> {
        if matches!(image.dim, Dim::Buffer | Dim::SubpassData) || image.usage == Usage::STORAGE {
            return Err(Fault::invalid(
                "a buffer, a subpass input or a storage image cannot have a sampler",
            ));
        }
        let image = self.image_type(image)?;
        self.share(Opcode::TypeSampledImage, &[image.0])
    }

    fn image_type(&mut self, image: ImageType) -> Result<Id> {
        let texel = image.texel;
        if image.is_irregular || image.depth > Depth::UNKNOWN || image.usage > Usage::STORAGE {
            return Err(Fault::invalid(
                "an image type's depth, arrayed, multisampled or sampled is out of range",
            ));
        }
        if image.dim == Dim::SubpassData
            && (image.usage != Usage::STORAGE
                || image.is_arrayed
                || image.format != ImageFormat::Unknown)
        {
            return Err(Fault::invalid(
                "a subpass input's type must have a sampled of 2, one layer and no format",
            ));
        }
        if self.program.target.is_opencl() {
            if texel != Type::VOID && !is_number(texel) {
                return Err(Fault::invalid("an image's sampled type must be `void` or one number"));
            }
            self.require(Capability::ImageBasic)?;
            if image.access == Some(AccessQualifier::ReadWrite) {
                self.require(Capability::ImageReadWrite)?;
            }
        }
        // The grammar ties none of these to the type's operands.
        let is_storage = image.usage == Usage::STORAGE;
        let is_kernel = self.program.target.is_opencl();
        for (capability, is_needed) in [
            (Capability::Image1D, is_kernel && image.dim == Dim::Dim1D),
            (Capability::ImageBuffer, is_kernel && image.dim == Dim::Buffer),
            (
                Capability::StorageImageMultisample,
                image.is_multisampled && image.dim != Dim::SubpassData,
            ),
        ] {
            if is_storage && is_needed {
                self.require(capability)?;
            }
        }
        let mut words = Words::from_slice(&[self.ty(texel)?.0]);
        words.extend(image.operands());
        self.share(Opcode::TypeImage, &words)
    }
}
