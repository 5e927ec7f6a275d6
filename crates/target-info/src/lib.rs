//! Internal to spirv-llc: what each SPIR-V target may use. It knows no LLVM IR beyond triples and
//! address spaces.

mod extension_list;
mod subtarget;
mod triple;

pub use extension_list::{ExtensionListError, ListSyntax, apply_extension_list};
pub use subtarget::{Addressing, Conventions, Environment, Subtarget, VersionPolicy};
pub use triple::{Arch, Os, ShaderStage, Triple, TripleError, Vendor};
