//! The named metadata in which the translator tells a consumer about the module.

use spirv_llc_ir::{Md, MdNode, Type};
use spirv_llc_mc_desc::{Capability, Opcode, SourceLanguage};

use super::Outline;
use crate::binary::text;
use crate::context::{Context, int_node, string_node, tuple};
use crate::{Result, Summary};

/// OpenCL C's optional core features and extensions, by the capability that shows their use.
const FEATURES: [(Capability, &str); 2] =
    [(Capability::Float64, "cl_doubles"), (Capability::ImageBasic, "cl_images")];
const EXTENSIONS: [(Capability, &str); 1] = [(Capability::Float16, "cl_khr_fp16")];

/// OpenCL C 1.2, as `OpSource` numbers it.
const OPENCL_1_2: u32 = 102_000;

impl Outline {
    pub(super) fn describe_module(&mut self, cx: &Context, summary: &Summary) -> Result<()> {
        let source = cx.index.preamble().find(|inst| inst.opcode == Opcode::Source);
        let [language, version] =
            source.map_or(Ok([SourceLanguage::Unknown.0, 0]), |it| it.take())?;
        let named = cx.index.preamble().filter(|inst| inst.opcode == Opcode::SourceExtension);
        let mut extensions: Vec<String> = named.map(|inst| text(inst.args)).collect();

        let metadata = &self.module.metadata;
        let pair = |numbers: [u32; 2]| tuple(metadata, numbers.map(|it| int_node(metadata, it)));
        let used = |table: &[(Capability, &str)]| -> Vec<String> {
            let rows = table.iter().filter(|row| summary.capabilities.contains(&row.0));
            rows.map(|row| row.1.to_owned()).collect()
        };
        let list =
            |names: &[String]| tuple(metadata, names.iter().map(|it| string_node(metadata, it)));
        let mut entries: Vec<(&str, Md)> = vec![
            ("spirv.MemoryModel", pair([summary.addressing_model.0, summary.memory_model.0])),
            ("spirv.Source", pair([language, version])),
        ];
        if !cx.options.for_compiler {
            extensions.extend(used(&EXTENSIONS));
            let generator = [cx.index.binary.generator >> 16, cx.index.binary.generator & 0xFFFF];
            let generator =
                generator.map(|half| metadata.push(MdNode::Int(Type::I16, half.into())));
            entries.extend([
                ("opencl.spir.version", pair(if version <= OPENCL_1_2 { [1, 2] } else { [2, 0] })),
                ("opencl.used.optional.core.features", list(&used(&FEATURES))),
                ("spirv.Generator", tuple(metadata, generator)),
            ]);
        }
        // Only OpenCL C's number is a version of OpenCL, whose rules the compiler would then keep.
        if !cx.options.for_compiler || language == SourceLanguage::OpenCL_C.0 {
            entries.push(("opencl.ocl.version", pair([version / 100_000, version / 1000 % 100])));
        }
        extensions.sort();
        extensions.dedup();
        entries.push(("opencl.used.extensions", list(&extensions)));

        let entries = entries.into_iter().map(|(name, node)| (name.into(), vec![node]));
        self.module.metadata.named.extend(entries);
        Ok(())
    }
}
