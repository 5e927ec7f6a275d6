//! What a module starts with: version, capabilities, extensions, memory model and source language.

use spirv_llc_ir::Metadata;
use spirv_llc_mc_desc::{Capability, Opcode, SectionKind, SourceLanguage};

use crate::Dialect;
use crate::error::Result;
use crate::registry::Registry;
use crate::selector::Program;

pub(super) fn emit(program: Program<'_>, registry: &mut Registry<'_>) -> Result<()> {
    let target = program.target;
    let (addressing, memory) = target.memory_model();
    registry.emit(Opcode::MemoryModel, &[addressing.0, memory.0])?;
    if program.info.entry_points.is_empty() {
        registry.require(Capability::Linkage)?;
    }
    let (language, version) = if target.is_shader() {
        (SourceLanguage::Unknown, 0)
    } else {
        kernel_language(&program.module.metadata, program.options.dialect)
    };
    registry.emit(Opcode::Source, &[language.0, version])?;

    let declared = registry.requirements.finish();
    let module = &mut registry.module;
    module.version = declared.version;
    for capability in declared.capabilities {
        module[SectionKind::Capabilities].push(Opcode::Capability, &[capability.0]);
    }
    for extension in declared.extensions.iter() {
        module[SectionKind::Extensions].begin(Opcode::Extension).string(extension.name());
    }
    Ok(())
}

fn kernel_language(metadata: &Metadata, dialect: Dialect) -> (SourceLanguage, u32) {
    let Some(&node) = metadata.named("opencl.ocl.version").first() else {
        return match dialect {
            Dialect::Llc => (SourceLanguage::OpenCL_CPP, 100_000),
            Dialect::Translator => (SourceLanguage::Unknown, 0),
        };
    };
    let [major, minor, revision] = [0, 1, 2].map(|index| metadata.int_at(node, index).unwrap_or(0) as u32 % 100);
    (SourceLanguage::OpenCL_C, major * 100_000 + minor * 1_000 + revision)
}
