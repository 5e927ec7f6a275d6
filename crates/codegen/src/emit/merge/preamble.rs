//! What a module starts with: version, capabilities, extensions, memory model and source language.

use std::collections::BTreeSet;

use spirv_llc_ir::Metadata;
use spirv_llc_mc_desc::{
    AddressingModel, Capability, MemoryModel, Opcode, SectionKind, SourceLanguage,
};
use spirv_llc_target_info::Subtarget;

use crate::emit::program::Program;
use crate::emit::registry::Registry;
use crate::support::error::Result;
use crate::support::options::Dialect;
use crate::target::literals::string_words;
use crate::target::requirements::Need;

/// The models can raise the version, which decides what an entry point lists, so they come first.
pub(super) fn emit_memory_model(program: Program<'_>, registry: &mut Registry<'_>) -> Result<()> {
    let target = program.target;
    let metadata = &program.module.metadata;
    let (mut addressing, usual) = target.memory_model();
    if !program.info.addressed_blocks.is_empty() {
        addressing = AddressingModel::PhysicalStorageBuffer64;
    }
    let memory = listed_memory_model(metadata, target).unwrap_or(usual);
    registry.emit(Opcode::MemoryModel, &[addressing.0, memory.0])
}

pub(super) fn emit(program: Program<'_>, registry: &mut Registry<'_>) -> Result<()> {
    let target = program.target;
    let metadata = &program.module.metadata;
    if program.info.entry_points.is_empty() {
        registry.require(Capability::Linkage)?;
    }
    let (language, version) = if !target.has_opencl_source() {
        (SourceLanguage::Unknown, 0)
    } else {
        kernel_language(metadata, program.options.dialect)
    };
    registry.emit(Opcode::Source, &[language.0, version])?;
    let used = metadata
        .named("opencl.used.extensions")
        .iter()
        .flat_map(|&list| metadata.tuple(list))
        .flatten();
    for name in used.filter_map(|&name| metadata.string(name)).collect::<BTreeSet<_>>() {
        registry.emit(Opcode::SourceExtension, &string_words(name))?;
    }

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

/// The model that `!spirv.MemoryModel` names, if the target has it. Vulkan's would need operands on
/// every access.
fn listed_memory_model(metadata: &Metadata, target: &Subtarget) -> Option<MemoryModel> {
    let model =
        MemoryModel(metadata.int_at(*metadata.named("spirv.MemoryModel").first()?, 1)? as u32);
    Need::Enumerant(MemoryModel::KIND, model.0).is_met_by(target).then_some(model)
}

fn kernel_language(metadata: &Metadata, dialect: Dialect) -> (SourceLanguage, u32) {
    let pair = |name| {
        let &node = metadata.named(name).first()?;
        metadata
            .int_at(node, 0)
            .zip(metadata.int_at(node, 1))
            .map(|(first, second)| (first as u32, second as u32))
    };
    if let Some((language, version)) =
        pair("spirv.Source").filter(|pair| SourceLanguage::KIND.enumerant(pair.0).is_some())
    {
        return (SourceLanguage(language), version);
    }
    // C++ for OpenCL is numbered 1.0, and then by year.
    match pair("opencl.cxx.version") {
        Some((1, 0)) => return (SourceLanguage::CPP_for_OpenCL, 100_000),
        Some((year @ 2021..=9999, _)) => return (SourceLanguage::CPP_for_OpenCL, year * 100),
        _ => {}
    }
    let Some(&node) = metadata.named("opencl.ocl.version").first() else {
        return match dialect {
            Dialect::Llc => (SourceLanguage::OpenCL_CPP, 100_000),
            Dialect::Translator => (SourceLanguage::Unknown, 0),
        };
    };
    let [major, minor, revision] =
        [0, 1, 2].map(|index| metadata.int_at(node, index).unwrap_or(0) as u32 % 100);
    (SourceLanguage::OpenCL_C, major * 100_000 + minor * 1_000 + revision)
}
