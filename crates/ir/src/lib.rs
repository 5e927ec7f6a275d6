//! LLVM IR in dense arrays. Internal to `spirv-llc`: this API may change in any release.
//!
//! A [`Module`] holds what functions share: types, signatures, globals and metadata. A [`Body`]
//! owns one function's instructions and constants and never changes the module, so bodies are read
//! and rewritten in parallel. This crate knows no LLVM version, and of SPIR-V only what LLVM's own
//! IR does: the names and sizes of its target types.

#[macro_use]
mod keyword;

mod align;
mod attributes;
mod body;
mod builder;
mod cfg;
mod constants;
mod data_layout;
pub mod debug_info;
mod depth_first;
mod dfg;
mod dominators;
pub mod dwarf;
mod error_kind;
mod flow_builder;
mod fold;
mod frontiers;
mod gep;
mod handle_names;
mod intrinsic;
mod layout;
pub mod limits;
pub mod llvm_form;
mod loops;
mod metadata;
mod module;
mod op;
mod op_kinds;
mod printer;
mod rewrite;
pub mod stack;
#[cfg(test)]
mod test_graphs;
mod type_table;
mod types;
mod verifier;

pub use align::Align;
pub use attributes::{
    FunctionAttributes, FunctionFlags, ParamAttributes, ParamFlags, StringAttribute,
    StringAttributes,
};
pub use body::{Block, Body, InlineAsm, InlineAsmRef, Location};
pub use builder::Builder;
pub use cfg::{Cfg, reverse_postorder};
pub use constants::{little_endian, sign_extend};
pub use cranelift_entity::packed_option::PackedOption;
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use data_layout::{DataLayout, DataLayoutError};
pub use dfg::{BlockList, ByteList, Dfg, IndexList, Node, UNDEFINED_LANE, Value};
pub use dominators::Dominators;
pub use error_kind::ErrorKind;
pub use flow_builder::FlowBuilder;
pub use frontiers::Frontiers;
pub use gep::GepOffset;
pub use intrinsic::Intrinsic;
pub use loops::Loops;
pub use metadata::{Attachment, AttachmentKind, Attachments, Md, MdNode, Metadata};
pub use module::{
    Alias, AliasData, CallingConvention, Comdat, ComdatData, ComdatSelection, Function,
    FunctionData, GlobalValue, Linkage, Module, STRUCTOR_ARRAYS, Variable, VariableData,
    Visibility,
};
pub use op::{
    Access, BinaryOp, CastOp, DebugKind, DebugRecord, Flags, FloatPredicate, IntPredicate,
    MaskedOp, Op, Ordering, RmwOp, SyncScope, TargetOp,
};
pub use op_kinds::OpKinds;
pub use printer::{
    Definition, Remark, TargetNames, TargetSpelling, display_global, instruction_text, module_text,
    module_text_in,
};
pub use rewrite::Edit;
pub use type_table::{FunctionType, StructType, TargetType, TypeData, Types};
pub use types::{AddressSpace, FloatKind, Type, TypeKind};
pub use verifier::{
    Origin, VerifyError, verify_body, verify_body_from, verify_instruction, verify_module,
    verify_module_from,
};
