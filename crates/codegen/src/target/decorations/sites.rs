//! Where each decoration may stand. The grammar does not say.

use std::fmt;

use spirv_llc_ir::{GlobalValue, Module, Type};
use spirv_llc_mc_desc::{Class, Decoration, LinkageType, Opcode, StorageClass, Version};
use spirv_llc_target_info::Subtarget;

/// What is to be decorated.
#[derive(Clone, Copy)]
pub(crate) enum Site {
    Global {
        class: Option<StorageClass>,
        is_defined: bool,
    },
    Local,
    Function {
        is_defined: bool,
        is_kernel: bool,
    },
    Parameter {
        is_pointer: bool,
    },
    /// The result of an instruction, with its type.
    Result(Opcode, Type),
}

impl Site {
    pub(crate) fn of_global(module: &Module, global: GlobalValue, target: &Subtarget) -> Self {
        match global {
            GlobalValue::Variable(variable) => {
                let data = &module.variables[variable];
                let class = target.storage_class(data.address_space.number());
                Self::Global { class, is_defined: data.initializer.is_some() }
            }
            GlobalValue::Function(function) => {
                let data = &module.functions[function];
                Self::Function {
                    is_defined: data.is_defined,
                    is_kernel: data.is_defined && data.is_kernel(),
                }
            }
            GlobalValue::Alias(_) => Self::Global { class: None, is_defined: true },
        }
    }

    fn is_in(self, wanted: StorageClass) -> bool {
        matches!(self, Self::Global { class, .. } if class == Some(wanted))
    }

    fn is_result_of(self, opcodes: &[Opcode]) -> bool {
        matches!(self, Self::Result(opcode, _) if opcodes.contains(&opcode))
    }

    /// Whether it may have a decoration. Vendors' hints are taken anywhere.
    pub(super) fn takes(
        self,
        decoration: Decoration,
        operands: &[u32],
        target: &Subtarget,
    ) -> bool {
        use Decoration as D;
        use Opcode as O;
        use StorageClass as S;
        let is_port = self.is_in(S::Input) || self.is_in(S::Output);
        match decoration {
            // Metadata cannot reach types, members, specialisation constants or a resource's
            // variable.
            D::Block
            | D::BufferBlock
            | D::GLSLShared
            | D::GLSLPacked
            | D::CPacked
            | D::ArrayStride => false,
            D::RowMajor | D::ColMajor | D::MatrixStride | D::SpecId | D::UTFEncodedKHR => false,
            D::Binding | D::DescriptorSet | D::InputAttachmentIndex | D::NonReadable => false,
            // These are for variables that hold pointers, which no module of ours has.
            D::RestrictPointer | D::AliasedPointer => false,
            // These need an addressing mode for images, which no module of ours declares.
            D::BindlessSamplerNV | D::BindlessImageNV | D::BoundSamplerNV | D::BoundImageNV => {
                false
            }

            D::Location
            | D::Component
            | D::Invariant
            | D::Flat
            | D::NoPerspective
            | D::Centroid
            | D::Patch
            | D::PerPrimitiveEXT
            | D::Sample => is_port,
            D::BuiltIn => is_port || target.is_opencl() && matches!(self, Self::Global { .. }),
            D::PerVertexKHR => self.is_in(S::Input),
            D::Index | D::Stream | D::Offset | D::XfbBuffer | D::XfbStride => self.is_in(S::Output),

            D::Restrict | D::Aliased | D::Volatile | D::Coherent => {
                matches!(
                    self,
                    Self::Global { .. } | Self::Local | Self::Parameter { is_pointer: true }
                )
            }
            D::NonWritable => {
                (matches!(self, Self::Local) || self.is_in(S::Private))
                    && target.final_version(Version::V1_0) >= Version::V1_4
            }
            D::Constant => matches!(self, Self::Global { .. }),
            D::FuncParamAttr => matches!(self, Self::Parameter { .. } | Self::Function { .. }),
            D::LinkageAttributes => match self {
                Self::Global { is_defined, .. }
                | Self::Function { is_defined, is_kernel: false } => {
                    target.is_opencl()
                        && is_defined != (operands.last() == Some(&LinkageType::Import.0))
                }
                _ => false,
            },

            D::Uniform => !matches!(self, Self::Function { .. } | Self::Result(_, Type::VOID)),
            D::SaturatedConversion => {
                matches!(self, Self::Result(opcode, _) if opcode.class() == Class::Conversion)
            }
            D::FPRoundingMode => {
                target.is_opencl()
                    && self.is_result_of(&[
                        O::FConvert,
                        O::ConvertFToS,
                        O::ConvertFToU,
                        O::ConvertSToF,
                        O::ConvertUToF,
                    ])
            }
            D::NoSignedWrap | D::NoUnsignedWrap => self.is_result_of(&[
                O::IAdd,
                O::ISub,
                O::IMul,
                O::ShiftLeftLogical,
                O::SNegate,
                O::ExtInst,
            ]),
            _ => true,
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Global { .. } | Self::Local => f.write_str("this variable"),
            Self::Function { .. } => f.write_str("this function"),
            Self::Parameter { .. } => f.write_str("this parameter"),
            Self::Result(opcode, _) => write!(f, "the result of {opcode}"),
        }
    }
}
