//! The encoder and the printer, against an independent parser and disassembler.

use rspirv::binary::Disassemble;
use spirv_llc_asm_printer::{IdStyle, to_words, write_binary, write_text};
use spirv_llc_mc_desc::*;

/// A kernel that stores a constant, with the sections filled out of order.
fn sample(name: &str) -> Module {
    let mut module = Module::new(Version::V1_4, 43 << 16 | 22);
    let [import, void, float, pointer, signature, half, kernel, out, entry, root] =
        [(); 10].map(|()| module.fresh_id().0);
    let mut body = Section::new();
    body.push(
        Opcode::Function,
        &[void, kernel, (FunctionControl::Inline | FunctionControl::Pure).0, signature],
    );
    body.push(Opcode::FunctionParameter, &[pointer, out]);
    body.push(Opcode::Label, &[entry]);
    body.push(Opcode::ExtInst, &[float, root, import, opencl_std::sqrt.number(), half]);
    body.push(Opcode::Store, &[out, root, (MemoryAccess::Volatile | MemoryAccess::Aligned).0, 4]);
    body.push(Opcode::Return, &[]);
    body.push(Opcode::FunctionEnd, &[]);
    module.push_definitions(body);
    let globals = &mut module[SectionKind::Globals];
    globals.push(Opcode::TypeVoid, &[void]);
    globals.push(Opcode::TypeFloat, &[float, 32]);
    globals.push(Opcode::TypePointer, &[pointer, StorageClass::CrossWorkgroup.0, float]);
    globals.push(Opcode::TypeFunction, &[signature, void, pointer]);
    globals.push(Opcode::Constant, &[float, half, (-0.5f32).to_bits()]);
    module[SectionKind::Annotations].push(Opcode::Decorate, &[out, Decoration::Alignment.0, 4]);
    for id in [kernel, out] {
        module[SectionKind::DebugNames].begin(Opcode::Name).word(id).string(name);
    }
    module[SectionKind::EntryPoints]
        .begin(Opcode::EntryPoint)
        .word(ExecutionModel::Kernel)
        .word(kernel)
        .string(name);
    module[SectionKind::MemoryModel]
        .push(Opcode::MemoryModel, &[AddressingModel::Physical64.0, MemoryModel::OpenCL.0]);
    module[SectionKind::ExtInstImports]
        .begin(Opcode::ExtInstImport)
        .word(import)
        .string(ExtInstSet::OpenClStd.name());
    module[SectionKind::Capabilities].push(Opcode::Capability, &[Capability::Kernel.0]);
    module
}

fn text(module: &Module, ids: IdStyle) -> String {
    let mut text = Vec::new();
    write_text(module, ids, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn instruction_lines(text: &str) -> Vec<Vec<&str>> {
    text.lines()
        .filter(|line| !line.is_empty() && !line.starts_with(';'))
        .map(|line| line.split_whitespace().collect())
        .collect()
}

#[test]
fn rspirv_disassembles_the_binary_to_our_text() {
    // Every amount of padding in a string.
    for name in ["a", "ab", "abc", "abcd"] {
        let module = sample(name);
        let mut bytes = Vec::new();
        write_binary(&module, &mut bytes).unwrap();
        assert_eq!(
            bytes,
            to_words(&module).iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<_>>()
        );

        let theirs = rspirv::dr::load_bytes(bytes).unwrap();
        assert_eq!(
            theirs.header.as_ref().map(|header| (header.version(), header.bound)),
            Some(((1, 4), 11))
        );
        assert_eq!(
            instruction_lines(&text(&module, IdStyle::Numeric)),
            instruction_lines(&theirs.disassemble())
        );
    }
}

#[test]
fn strings_survive_in_the_binary_and_are_escaped_in_text() {
    let module = sample("ядро \"a\\b\"\n");
    let theirs = rspirv::dr::load_words(to_words(&module)).unwrap();
    assert_eq!(theirs.entry_points[0].operands[2].unwrap_literal_string(), "ядро \"a\\b\"\n");
    assert!(
        text(&module, IdStyle::Numeric)
            .contains("OpEntryPoint Kernel %7 \"ядро \\\"a\\\\b\\\"\\\n\"\n")
    );
}

#[test]
fn readable_names_are_distinct_identifiers() {
    let text = text(&sample("k.1"), IdStyle::Readable);
    assert!(
        text.contains(
            "%k_1 = OpFunction %void Inline|Pure %5\n%k_1_8 = OpFunctionParameter %_ptr_CrossWorkgroup_float"
        )
    );
    assert!(text.contains("%10 = OpExtInst %float %1 sqrt %float_n0_5"));
}

#[test]
fn a_binary_of_several_writes_is_whole() {
    let module = sample(&"n".repeat(200_001));
    let mut bytes = Vec::new();
    write_binary(&module, &mut bytes).unwrap();
    assert!(bytes.len() > 200_000);
    assert!(bytes.into_iter().eq(to_words(&module).iter().flat_map(|word| word.to_ne_bytes())));
}
