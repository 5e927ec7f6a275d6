//! The `target("spirv.*")` types.

use spirv_llc_ir::{TargetType, Type};
use spirv_llc_mc_desc::{AccessQualifier, Capability, Dim, Id, Opcode, Scope};

use super::{Registry, Words};
use crate::support::error::{Fault, Result};
use crate::target::requirements::Need;

fn is_number(ty: Type) -> bool {
    ty.is_int() && ty != Type::I1 || ty.is_float()
}

impl Registry<'_> {
    pub(super) fn target_type(&mut self, ty: Type, target: &TargetType) -> Result<Id> {
        if self.program.target.is_vulkan()
            && let Some(id) = self.shader_type(target)
        {
            return id;
        }
        let name = target.name.strip_prefix("spirv.").unwrap_or_default();
        match (name, &*target.types, &*target.ints) {
            ("Image" | "SignedImage", &[texel], ints @ &[_, _, _, _, _, _, ref access @ ..])
                if access.len() < 2 =>
            {
                self.image_type(texel, ints)
            }
            ("SampledImage", &[texel], ints @ &[_, _, _, _, _, _, ref access @ ..])
                if access.len() < 2 =>
            {
                if matches!(Dim(ints[0]), Dim::Buffer | Dim::SubpassData) || ints[4] == 2 {
                    return Err(Fault::invalid(
                        "a buffer, a subpass input or a storage image cannot have a sampler",
                    ));
                }
                let image = self.image_type(texel, ints)?;
                self.share(Opcode::TypeSampledImage, &[image.0])
            }
            ("Type", operands, &[opcode, _, _]) => self.inline_type(ty, opcode, operands),
            ("Pipe", [], &[access]) => self.share(Opcode::TypePipe, &[access]),
            // The scope is a work-group or a sub-group, and the use is one of three.
            ("CooperativeMatrixKHR", &[element], shape @ &[2 | 3, _, _, 0..=2])
                if is_number(element) && self.program.target.is_opencl() =>
            {
                self.has_workgroup_matrix |= shape[0] == Scope::Workgroup.0;
                if element == Type::BFLOAT {
                    self.require(Capability::BFloat16CooperativeMatrixKHR)?;
                } else if element == Type::int(4)
                    && Need::from(Capability::Int4TypeINTEL).is_met_by(self.program.target)
                {
                    self.require(Capability::Int4CooperativeMatrixINTEL)?;
                }
                let mut words = Words::from_slice(&[self.ty(element)?.0]);
                for &number in shape {
                    words.push(self.number(Type::I32, number.into())?.0);
                }
                self.share(Opcode::TypeCooperativeMatrixKHR, &words)
            }
            // The rest are named as their instructions, and have no operand but the result.
            (_, [], []) => match Opcode::from_name(&format!("Type{name}")) {
                Some(opcode)
                    if opcode.operands().len() == 1
                        && !matches!(opcode, Opcode::TypeVoid | Opcode::TypeBool) =>
                {
                    self.share(opcode, &[])
                }
                _ => Err(self.unsupported_type(ty)),
            },
            _ => Err(self.unsupported_type(ty)),
        }
    }

    /// `ints` are the operands of `OpTypeImage` after the sampled type.
    fn image_type(&mut self, texel: Type, ints: &[u32]) -> Result<Id> {
        if !matches!(ints, [_, 0..=2, 0..=1, 0..=1, 0..=2, ..]) {
            return Err(Fault::invalid(
                "an image type's depth, arrayed, multisampled or sampled is out of range",
            ));
        }
        if self.program.target.is_opencl() {
            if texel != Type::VOID && !is_number(texel) {
                return Err(Fault::invalid("an image's sampled type must be `void` or one number"));
            }
            self.require(Capability::ImageBasic)?;
            if ints.get(6) == Some(&AccessQualifier::ReadWrite.0) {
                self.require(Capability::ImageReadWrite)?;
            }
        }
        let mut words = Words::from_slice(&[self.ty(texel)?.0]);
        words.extend_from_slice(ints);
        self.share(Opcode::TypeImage, &words)
    }
}
