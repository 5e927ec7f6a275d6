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
