//! The `target("spirv.*")` types. IR holds each as a name, some types and some integers; this is
//! where those are given their meaning.
//!
//! ```text
//! target("spirv.Pipe", 1)                   Pipe { access: WriteOnly }
//! target("spirv.VulkanBuffer", i32, 2, 0)   Buffer { content: i32, class: Uniform, .. }
//! ```

use smallvec::SmallVec;
use spirv_llc_ir::{Type, Types};
use spirv_llc_mc_desc::{AccessQualifier, Dim, ImageFormat, Opcode, Scope, StorageClass};

macro_rules! kinds {
    ($($Kind:ident = $name:literal,)*) => {
        /// What a target type's name says that it is, whatever its parameters.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum TargetKind {
            $($Kind,)*
        }

        impl TargetKind {
            fn name(self) -> &'static str {
                match self {
                    $(Self::$Kind => $name,)*
                }
            }

            fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$Kind),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    Image = "spirv.Image",
    SignedImage = "spirv.SignedImage",
    SampledImage = "spirv.SampledImage",
    Sampler = "spirv.Sampler",
    Event = "spirv.Event",
    DeviceEvent = "spirv.DeviceEvent",
    Queue = "spirv.Queue",
    Pipe = "spirv.Pipe",
    PipeStorage = "spirv.PipeStorage",
    ReserveId = "spirv.ReserveId",
    NamedBarrier = "spirv.NamedBarrier",
    Matrix = "spirv.CooperativeMatrixKHR",
    Buffer = "spirv.VulkanBuffer",
    PushConstant = "spirv.PushConstant",
    Layout = "spirv.Layout",
    Padding = "spirv.Padding",
    Inline = "spirv.Type",
    Literal = "spirv.Literal",
    IntegralConstant = "spirv.IntegralConstant",
    ExplicitArray = "spirv.ExplicitArray",
    SpecializedArray = "spirv.SpecializedArray",
    ExplicitStruct = "spirv.ExplicitStruct",
    Block = "spirv.Block",
}

impl TargetKind {
    #[inline]
    pub(crate) fn of(types: &Types, ty: Type) -> Option<Self> {
        Self::from_name(&types.as_target(ty)?.name)
    }

    /// The type of a kind that has no parameters, such as a sampler or an event.
    pub(crate) fn plain_type(self, types: &Types) -> Type {
        types.target(self.name(), &[], &[])
    }
}

/// A target type that has parameters.
#[derive(Clone, Copy)]
pub(crate) enum SpirvType<'a> {
    Image(ImageType),
    /// An image whose integers are signed, where it has no format to say so.
    SignedImage(ImageType),
    SampledImage(ImageType),
    Pipe {
        access: AccessQualifier,
    },
    Matrix {
        component: Type,
        shape: MatrixShape,
    },

    /// The handle of a shader's buffer.
    Buffer {
        content: Type,
        class: StorageClass,
        is_writable: bool,
    },
    PushConstant {
        content: Type,
    },
    /// A struct whose members the front end has placed.
    Layout {
        structure: Type,
        size: u32,
        offsets: &'a [u32],
    },
    /// The filler with which clang lays out a constant buffer.
    Padding {
        bytes: u32,
    },

    /// Any SPIR-V type, spelled as its instruction. The opcode is not yet known to be one. Each
    /// operand is a type, a [`Literal`](Self::Literal) or an
    /// [`IntegralConstant`](Self::IntegralConstant).
    Inline {
        opcode: u32,
        operands: &'a [Type],
        size: u32,
        align: u32,
    },
    Literal {
        words: &'a [u32],
    },
    /// One or two words, the lowest first.
    IntegralConstant {
        ty: Type,
        words: &'a [u32],
    },

    /// An array whose length is the specialisation constant of this id.
    SpecializedArray {
        element: Type,
        length_id: u32,
    },
    /// An array that is declared apart from others like it. A length of 0 makes a runtime array.
    ExplicitArray {
        element: Type,
        length: u32,
        stride: Option<u32>,
    },
    /// A struct with an offset for each member.
    ExplicitStruct {
        /// Its entry in the module's table of names, which also tells it from others like it.
        names: u32,
        members: &'a [Type],
        offsets: &'a [u32],
    },
    /// What a buffer holds: an explicit struct itself, and anything else as a struct's one member.
    Block {
        content: Type,
    },
}

impl<'a> SpirvType<'a> {
    /// `None` for any other type, and for one whose parameters do not fit its name.
    pub(crate) fn of(types: &'a Types, ty: Type) -> Option<Self> {
        use TargetKind as K;
        let target = types.as_target(ty)?;
        Some(match (K::from_name(&target.name)?, &*target.types, &*target.ints) {
            (K::Image, &[texel], ints) => Self::Image(ImageType::decode(texel, ints)?),
            (K::SignedImage, &[texel], ints) => Self::SignedImage(ImageType::decode(texel, ints)?),
            (K::SampledImage, &[texel], ints) => {
                Self::SampledImage(ImageType::decode(texel, ints)?)
            }
            (K::Pipe, [], &[access]) => Self::Pipe { access: AccessQualifier(access) },
            (K::Matrix, &[component], &[scope, rows, columns, role]) => {
                let role = *MatrixRole::ALL.get(role as usize)?;
                Self::Matrix {
                    component,
                    shape: MatrixShape { scope: Scope(scope), rows, columns, role },
                }
            }
            (K::Buffer, &[content], &[class, writable]) => {
                Self::Buffer { content, class: StorageClass(class), is_writable: writable != 0 }
            }
            (K::PushConstant, &[content, ..], _) => Self::PushConstant { content },
            (K::Layout, &[structure], &[size, ref offsets @ ..]) => {
                Self::Layout { structure, size, offsets }
            }
            (K::Padding, [], &[bytes]) => Self::Padding { bytes },
            (K::Inline, operands, &[opcode, size, align]) => {
                Self::Inline { opcode, operands, size, align }
            }
            (K::Literal, _, words) => Self::Literal { words },
            (K::IntegralConstant, &[ty], words @ ([_] | [_, _])) if ty.is_int() => {
                Self::IntegralConstant { ty, words }
            }
            (K::ExplicitArray, &[element], &[length, ref stride @ ..]) => {
                Self::ExplicitArray { element, length, stride: stride.first().copied() }
            }
            (K::SpecializedArray, &[element], &[length_id]) => {
                Self::SpecializedArray { element, length_id }
            }
            (K::ExplicitStruct, members, &[names, ref offsets @ ..])
                if members.len() == offsets.len() =>
            {
                Self::ExplicitStruct { names, members, offsets }
            }
            (K::Block, &[content], []) => Self::Block { content },
            _ => return None,
        })
    }

    /// The type in IR: the inverse of [`of`](Self::of).
    pub(crate) fn intern(self, types: &Types) -> Type {
        use TargetKind as K;
        let make = |kind: K, parts: &[Type], ints: &[u32]| types.target(kind.name(), parts, ints);
        match self {
            Self::Image(image) => make(K::Image, &[image.texel], &image.operands()),
            Self::SignedImage(image) => make(K::SignedImage, &[image.texel], &image.operands()),
            Self::SampledImage(image) => make(K::SampledImage, &[image.texel], &image.operands()),
            Self::Pipe { access } => make(K::Pipe, &[], &[access.0]),
            Self::Matrix { component, shape } => make(K::Matrix, &[component], &shape.operands()),
            Self::Buffer { content, class, is_writable } => {
                make(K::Buffer, &[content], &[class.0, is_writable.into()])
            }
            Self::PushConstant { content } => make(K::PushConstant, &[content], &[]),
            Self::Layout { structure, size, offsets } => {
                make(K::Layout, &[structure], &[&[size], offsets].concat())
            }
            Self::Padding { bytes } => make(K::Padding, &[], &[bytes]),
            Self::Inline { opcode, operands, size, align } => {
                make(K::Inline, operands, &[opcode, size, align])
            }
            Self::Literal { words } => make(K::Literal, &[], words),
            Self::IntegralConstant { ty, words } => make(K::IntegralConstant, &[ty], words),
            Self::ExplicitArray { element, length, stride: Some(stride) } => {
                make(K::ExplicitArray, &[element], &[length, stride])
            }
            Self::ExplicitArray { element, length, stride: None } => {
                make(K::ExplicitArray, &[element], &[length])
            }
            Self::SpecializedArray { element, length_id } => {
                make(K::SpecializedArray, &[element], &[length_id])
            }
            Self::ExplicitStruct { names, members, offsets } => {
                make(K::ExplicitStruct, members, &[&[names], offsets].concat())
            }
            Self::Block { content } => make(K::Block, &[content], &[]),
        }
    }
}

/// The parameters of an image's type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ImageType {
    /// SPIR-V's "sampled type", which is `void` in OpenCL.
    pub(crate) texel: Type,
    pub(crate) dim: Dim,
    pub(crate) depth: Depth,
    pub(crate) is_arrayed: bool,
    pub(crate) is_multisampled: bool,
    pub(crate) usage: Usage,
    pub(crate) format: ImageFormat,
    pub(crate) access: Option<AccessQualifier>,
    /// Whether a flag was neither 0 nor 1, or more numbers followed the access.
    pub(crate) is_irregular: bool,
}

/// Whether an image holds depths: 0 for no, 1 for yes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub(crate) struct Depth(u32);

impl Depth {
    /// The greatest that is valid.
    pub(crate) const UNKNOWN: Self = Self(2);
}

/// Whether an image goes with a sampler; 0 if that is known only at run time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub(crate) struct Usage(u32);

impl Usage {
    pub(crate) const SAMPLED: Self = Self(1);
    /// The greatest that is valid.
    pub(crate) const STORAGE: Self = Self(2);
}

impl ImageType {
    fn decode(texel: Type, ints: &[u32]) -> Option<Self> {
        let &[dim, depth, arrayed, multisampled, usage, format, ref access @ ..] = ints else {
            return None;
        };
        Some(Self {
            texel,
            dim: Dim(dim),
            depth: Depth(depth),
            is_arrayed: arrayed != 0,
            is_multisampled: multisampled != 0,
            usage: Usage(usage),
            format: ImageFormat(format),
            access: access.first().copied().map(AccessQualifier),
            is_irregular: arrayed > 1 || multisampled > 1 || access.len() > 1,
        })
    }

    /// The parameters of an image of either sign, or of a sampled image.
    pub(crate) fn of(types: &Types, ty: Type) -> Option<Self> {
        match SpirvType::of(types, ty)? {
            SpirvType::Image(image)
            | SpirvType::SignedImage(image)
            | SpirvType::SampledImage(image) => Some(image),
            _ => None,
        }
    }

    /// The operands of `OpTypeImage` after the sampled type.
    pub(crate) fn operands(self) -> SmallVec<[u32; 8]> {
        let Self { dim, depth, is_arrayed, is_multisampled, usage, format, access, .. } = self;
        let required =
            [dim.0, depth.0, is_arrayed.into(), is_multisampled.into(), usage.0, format.0];
        required.into_iter().chain(access.map(u32::from)).collect()
    }

    /// The type of this image combined with a sampler.
    pub(crate) fn with_sampler(self, types: &Types) -> Type {
        SpirvType::SampledImage(self).intern(types)
    }
}

/// All of a cooperative matrix's type but its component.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct MatrixShape {
    /// The invocations that share the matrix.
    pub(crate) scope: Scope,
    pub(crate) rows: u32,
    pub(crate) columns: u32,
    pub(crate) role: MatrixRole,
}

impl MatrixShape {
    /// The numbers in the operands of `OpTypeCooperativeMatrixKHR` after the component.
    pub(crate) fn operands(self) -> [u32; 4] {
        [self.scope.0, self.rows, self.columns, self.role as u32]
    }
}

/// A matrix's place in `A B + C`, numbered as SPIR-V's "use".
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MatrixRole {
    A,
    B,
    Accumulator,
}

impl MatrixRole {
    const ALL: [Self; 3] = [Self::A, Self::B, Self::Accumulator];
}

/// The instruction that declares a target type without parameters. Each is named as its
/// instruction, so those of extensions need no [`TargetKind`].
pub(crate) fn plain_type_opcode(types: &Types, ty: Type) -> Option<Opcode> {
    let target = types.as_target(ty)?;
    let opcode = Opcode::from_name(&format!("Type{}", target.name.strip_prefix("spirv.")?))?;
    let has_only_result = opcode.operands().len() == 1;
    let is_plain = target.types.is_empty() && target.ints.is_empty() && has_only_result;
    (is_plain && !matches!(opcode, Opcode::TypeVoid | Opcode::TypeBool)).then_some(opcode)
}
