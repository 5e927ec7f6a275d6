//! Reads a SPIR-V kernel module as LLVM IR. Internal to `spirv-llc`: this API may change in any
//! release.
//!
//! ```text
//! %sum = OpIAdd %uint %a %b                   %sum = add i32 %a, %b
//! %top = OpExtInst %uint %cl u_max %sum %b    %top = call i32 @_Z3maxjj(i32 %sum, i32 %b)
//! ```
//!
//! | Module | Job |
//! |---|---|
//! | `binary` | bytes to words, and words to instructions |
//! | `index` | one scan that finds each id's definition, name and decorations |
//! | `outline` | types, constants, variables, signatures and metadata: all that bodies share |
//! | `debug_info` | the nodes that describe the source program |
//! | `body` | one function's instructions, on any thread |
//! | `builtins` | the instructions that become calls |
//!
//! A body cannot add to its module, so the outline first passes over the instructions that become
//! calls, and declares what they will call.

mod binary;
mod body;
mod builtins;
mod context;
mod debug_info;
mod index;
mod outline;
mod summary;

use spirv_llc_ir_reader::{ReadError, ReadModule};

pub use binary::is_spirv;
pub use summary::{SpecConstant, Summary, summarize};

type Result<T, E = ReadError> = std::result::Result<T, E>;

/// The functions that stand for the instructions which LLVM lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Builtins {
    /// OpenCL C 1.2's, such as `atomic_add`. Images and their kin are pointers.
    #[default]
    OpenCl12,
    /// OpenCL C 2.0's, such as `atomic_fetch_add_explicit`. Images and their kin are pointers.
    OpenCl20,
    /// Those named after the instructions, such as `__spirv_AtomicIAdd`. Images and their kin are
    /// target types.
    SpirvFriendly,
}

/// What stands for a builtin variable among [`Builtins::SpirvFriendly`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BuiltinFormat {
    /// A function that gives one dimension.
    #[default]
    Function,
    /// A global variable.
    Global,
}

/// How to read a module.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The functions to call.
    pub builtins: Builtins,
    /// The form of builtin variables.
    pub variables: BuiltinFormat,
    /// The ids of specialisation constants, each with the bits of its value. The last one counts.
    pub specializations: Vec<(u32, u64)>,
    /// Whether kernels get `!kernel_arg_name`.
    pub kernel_arg_names: bool,
    /// Whether to decode lines and debug info, or skip them.
    pub debug_info: bool,
    /// Whether the IR is to become SPIR-V again. It then keeps specialisation constants and
    /// pointees, and guesses no metadata.
    pub for_compiler: bool,
}

impl Options {
    /// The options that lose least of a module which is to become SPIR-V again.
    pub fn for_compiler(debug_info: bool) -> Self {
        Self {
            builtins: Builtins::SpirvFriendly,
            variables: BuiltinFormat::Global,
            debug_info,
            for_compiler: true,
            ..Self::default()
        }
    }

    fn calls_opencl(&self) -> bool {
        self.builtins != Builtins::SpirvFriendly
    }
}

/// Reads everything but the function bodies. The module, and each body that is decoded, has passed
/// the verifier.
pub fn read(input: &[u8], options: &Options) -> Result<ReadModule<'static>> {
    let (module, bodies) = outline::read(index::Index::new(input)?, options)?;
    Ok(ReadModule { module, bodies: Box::new(bodies) })
}
