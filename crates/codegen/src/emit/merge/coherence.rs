//! Makes a shader's plain accesses to buffers and images obey its barriers and atomics.
//!
//! LLVM's release publishes every earlier store, and its acquire governs every later load. In
//! Vulkan they reach only the accesses through a `Coherent` variable, and group-shared memory,
//! which is always coherent. The decoration bypasses a cache on most devices, so a module that
//! orders no such memory goes without.

use spirv_llc_mc_desc::{Decoration, Opcode};

use crate::emit::fragment::FinishedFragment;
use crate::emit::registry::Registry;
use crate::support::error::Result;

pub(super) fn decorate(registry: &mut Registry<'_>, fragments: &[FinishedFragment]) -> Result<()> {
    let info = registry.program.info;
    let resources = &info.writable_resources;
    let mut uses = fragments.iter().flat_map(|fragment| &fragment.uses);
    if resources.is_empty() && info.addressed_blocks.is_empty()
        || !uses.any(|(_, uses)| uses.orders_resources)
    {
        return Ok(());
    }
    for &variable in resources {
        if let Some(id) = registry.variables[variable] {
            registry.decorate(id, Decoration::Coherent, &[])?;
        }
    }
    // A device address has no variable, so its type says it.
    for &block in &info.addressed_blocks {
        if let Some(id) = registry.existing_type(block) {
            registry.emit(Opcode::MemberDecorate, &[id.0, 0, Decoration::Coherent.0])?;
        }
    }
    Ok(())
}
