//! What a host must know to launch a module's kernels on Vulkan. The merge writes it as
//! `NonSemantic.ClspvReflection`.

/// The interface of a module of kernels.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reflection {
    /// The kernels, in the order of the entry points.
    pub kernels: Vec<Kernel>,
    /// The ids of the specialisation constants for the size of a work-group. If there are any,
    /// they are needed for every kernel.
    pub workgroup_size_ids: Option<[u32; 3]>,
    /// The ids of those for the global offset, which is zero by default.
    pub global_offset_ids: Option<[u32; 3]>,
    /// The id of the one for the number of dimensions.
    pub work_dim_id: Option<u32>,
    /// The buffers that the host makes once for the module.
    pub buffers: Vec<ModuleBuffer>,
    /// The samplers that the host makes once for the module.
    pub literal_samplers: Vec<LiteralSampler>,
    /// The formats and strings of `printf`. The position of each is its id.
    pub printf_strings: Vec<PrintfString>,
}

/// One kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// The name of its entry point.
    pub name: String,
    /// The size that its work-groups must have.
    pub required_size: Option<[u32; 3]>,
    /// The size that its sub-groups must have, which the pipeline sets.
    pub required_subgroup_size: Option<u32>,
    /// Its arguments, in order.
    pub arguments: Vec<Argument>,
    /// What it must be told of its images and samplers.
    pub properties: Vec<ArgumentProperty>,
    /// Whether it may write to the buffer of `printf`.
    pub may_print: bool,
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// Empty if the IR has none.
    pub name: String,
    /// Its type in the source, if the IR tells.
    pub type_name: Option<String>,
    /// How it is passed.
    pub kind: ArgumentKind,
}

/// How an argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// A buffer, as a storage buffer.
    Buffer(Binding),
    /// A buffer, as its device address.
    Address(Slot),
    /// A value, as its bytes.
    Value(Slot),
    /// Local memory, as the number of elements that cover it.
    Local {
        /// The id of the specialisation constant for that number.
        length_id: u32,
        /// The bytes of an element.
        element_size: u32,
    },
    /// An image, as a descriptor of this kind.
    Image(ImageKind, Binding),
    /// A sampler.
    Sampler(Binding),
}

/// The kinds of descriptor for an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    /// A read-only image.
    Sampled,
    /// An image that may be written.
    Storage,
    /// A read-only `image1d_buffer_t`.
    UniformTexelBuffer,
    /// An `image1d_buffer_t` that may be written.
    StorageTexelBuffer,
}

/// A fact about an image or a sampler that Vulkan cannot ask it for, as four bytes of the push
/// constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArgumentProperty {
    /// The number of the argument.
    pub ordinal: u32,
    /// Which fact.
    pub kind: PropertyKind,
    /// Where it starts in the push constants.
    pub offset: u32,
}

impl ArgumentProperty {
    /// The bytes of each.
    pub const SIZE: u32 = 4;
}

/// The facts about an image or a sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PropertyKind {
    /// An image's `cl_channel_order`.
    ChannelOrder,
    /// An image's `cl_channel_type`.
    ChannelDataType,
    /// A sampler's [`SamplerMask`]. The host binds one that is like it, but has normalised
    /// coordinates.
    SamplerMask,
}

/// A sampler that the source spells out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiteralSampler {
    /// Where it is bound.
    pub binding: Binding,
    /// What it does.
    pub mask: SamplerMask,
}

/// A sampler, as the `CLK_*` bits of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SamplerMask(pub u32);

impl SamplerMask {
    /// `CLK_NORMALIZED_COORDS_TRUE`.
    pub const NORMALIZED: u32 = 0x01;
    /// The bits of the addressing mode: 0 for none, 2 to clamp to the edge, 4 to clamp to the
    /// border, 6 to repeat and 8 to mirror.
    pub const ADDRESSING: u32 = 0x0E;
    /// `CLK_FILTER_NEAREST`.
    pub const NEAREST: u32 = 0x10;
    /// `CLK_FILTER_LINEAR`.
    pub const LINEAR: u32 = 0x20;

    /// Whether its coordinates run from 0 to 1, and do not count texels.
    pub fn is_normalized(self) -> bool {
        self.0 & Self::NORMALIZED != 0
    }

    /// Whether it blends neighbouring texels.
    pub fn is_linear(self) -> bool {
        self.0 & Self::LINEAR != 0
    }
}

/// A format of `printf`, or a string that it prints for `%s`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PrintfString {
    /// Without the final zero.
    pub text: String,
    /// The bytes that each argument takes in a record, a multiple of four.
    pub argument_sizes: Vec<u32>,
}

/// A descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    /// Its set.
    pub set: u32,
    /// Its number in the set.
    pub binding: u32,
}

/// Some bytes of the push constants or of a uniform buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// The uniform buffer; `None` for the push constants.
    pub buffer: Option<Binding>,
    /// Where they start.
    pub offset: u32,
    /// How many they are.
    pub size: u32,
}

/// A storage buffer that lives as long as the module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModuleBuffer {
    /// How each kernel is given it.
    pub place: BufferPlace,
    /// What it starts with.
    pub contents: BufferContents,
}

/// How kernels are given one of the module's buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferPlace {
    /// As a descriptor.
    Binding(Binding),
    /// As a device address of eight bytes.
    PushConstant {
        /// Where the address starts in the push constants.
        offset: u32,
    },
}

/// What one of the module's buffers starts with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BufferContents {
    /// Bytes that no kernel writes.
    Constants(Vec<u8>),
    /// The program's variables.
    Variables {
        /// Their first values, with zeros for addresses.
        bytes: Vec<u8>,
        /// The addresses that the host writes over those.
        relocations: Vec<Relocation>,
    },
    /// What `printf` writes. The first word, which the host zeroes before a launch, counts the
    /// words of the records after it. A record is the id of a format, then the arguments.
    Printf {
        /// The bytes of the buffer.
        size: u32,
    },
}

/// An address within the buffer of variables that is stored in that buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The offset that it points to.
    pub target: u32,
    /// The offset that it is stored at.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
}
