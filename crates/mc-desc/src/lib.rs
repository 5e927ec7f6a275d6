//! Internal to spirv-llc: SPIR-V's instructions, as tables and as words. It knows no LLVM IR.
//!
//! The tables come from the Khronos grammar, through `cargo xtask gen`. Opcodes and enumerants are
//! open newtypes whose constants keep the specification's spelling, such as [`Opcode::IAdd`] and
//! [`Capability::Int8`].

#[macro_use]
mod enums;
mod ext_inst;
mod extension;
mod grammar;
mod inst_printer;
mod instruction;
mod literal;
mod module;
mod opcode;
mod rows;
mod section;
mod version;

#[rustfmt::skip]
mod generated {
    #[allow(missing_docs, non_upper_case_globals)]
    pub(crate) mod names;
    pub(crate) mod tables;
}

pub use ext_inst::{ExtInst, ExtInstSet};
pub use extension::{Extension, ExtensionSet};
pub use generated::names::*;
pub use grammar::{Availability, Category, Enumerant, OperandSpec, Quantifier};
pub use inst_printer::InstPrinter;
pub use instruction::{Instruction, Instructions, Operand, Operands};
pub use literal::{NumberType, decode_string, encode_string};
pub use module::{Id, Module, SectionKind};
pub use opcode::Opcode;
pub use section::{Encoder, Section};
pub use version::Version;
