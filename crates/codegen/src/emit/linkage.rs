//! LLVM's linkage and visibility, as `LinkageAttributes`.

use spirv_llc_ir::{GlobalValue, Linkage, Visibility};
use spirv_llc_mc_desc::{Extension, LinkageType};

use crate::emit::program::Program;
use crate::support::error::{Fault, Result};
use crate::support::options::Dialect;
use crate::target::literals::{Literals, string_words};

/// The operands of a function's or variable's `LinkageAttributes`, if other modules see it.
pub(crate) fn linkage_operands(
    program: Program<'_>,
    global: GlobalValue,
    linkage: Linkage,
    visibility: Visibility,
    is_defined: bool,
) -> Result<Option<Literals>> {
    let name = program.module.name(global);
    // Vulkan links nothing. A shader module without an entry point is a library for some other
    // tool.
    if program.target.is_vulkan() && !program.info.entry_points.is_empty() {
        return match global {
            GlobalValue::Function(_) if !is_defined => Err(Fault::unsupported(format!(
                "`{name}` is not defined, and a shader cannot import a function"
            ))),
            _ => Ok(None),
        };
    }
    let kind = match linkage {
        _ if !is_defined => LinkageType::Import,
        _ if name.is_empty() => return Ok(None),
        _ if visibility == Visibility::Hidden && program.options.dialect == Dialect::Llc => {
            return Ok(None);
        }
        // Some other module has the same definition, so ours need not be seen.
        Linkage::Private | Linkage::Internal | Linkage::AvailableExternally => return Ok(None),
        Linkage::LinkOnceOdr if program.target.allows(Extension::SPV_KHR_linkonce_odr) => {
            LinkageType::LinkOnceODR
        }
        Linkage::Weak | Linkage::WeakOdr
            if program.target.allows(Extension::SPV_AMD_weak_linkage) =>
        {
            LinkageType::WeakAMD
        }
        _ => LinkageType::Export,
    };
    let mut words = string_words(name);
    words.push(kind.0);
    Ok(Some(words))
}
