//! The tables and the walker, against facts from the specification.

use spirv_llc_mc_desc::OperandKind as K;
use spirv_llc_mc_desc::*;

fn kinds(operands: Operands<'_>) -> Vec<(K, usize)> {
    operands.map(|operand| (operand.kind, operand.words.len())).collect()
}

#[test]
fn every_opcode_is_found_by_name_and_matches_the_spirv_crate() {
    for opcode in (0..=u16::MAX).map(Opcode).filter(|opcode| opcode.is_known()) {
        assert_eq!(Opcode::from_name(opcode.name()), Some(opcode));
        if let Some(op) = spirv::Op::from_u32(opcode.0.into()) {
            assert_eq!(Opcode::from_name(&format!("{op:?}")), Some(opcode));
        }
    }
    assert_eq!(Opcode::from_name("SDotKHR"), Some(Opcode::SDot));
    assert_eq!(Opcode::from_name("OpIAdd"), None);
    assert!(!Opcode(9).is_known() && !Opcode(u16::MAX).is_known());
}

#[test]
fn opcode_properties() {
    let shape = |opcode: Opcode| (opcode.has_type(), opcode.has_result(), opcode.has_enumerants());
    assert_eq!(shape(Opcode::IAdd), (true, true, false));
    assert_eq!(shape(Opcode::Store), (false, false, true));
    assert_eq!(shape(Opcode::Label), (false, true, false));
    assert_eq!(Opcode::DecorateString.section(), SectionKind::Annotations);
    assert_eq!(Opcode::TypeVmeImageINTEL.section(), SectionKind::Globals);
    assert_eq!(Opcode::Load.section(), SectionKind::FunctionDefinitions);
}

#[test]
fn availability() {
    assert!(Opcode::IAdd.is_always_available() && !Opcode::PtrEqual.is_always_available());
    let dot = Opcode::SDot.availability();
    assert_eq!(dot.capabilities, [Capability::DotProduct]);
    assert_eq!(dot.extensions, [Extension::SPV_KHR_integer_dot_product]);
    assert_eq!(dot.first_version, Some(Version::V1_6));
    assert_eq!(Decoration::BufferBlock.availability().unwrap().last_version, Some(Version::V1_3));
    assert_eq!(Capability::Int64Atomics.implies(), [Capability::Int64]);
    assert_eq!(
        Opcode::PredicatedLoadINTEL.availability().capabilities,
        [Capability::PredicatedIOINTEL]
    );
}

#[test]
fn extension_sets() {
    let all = ExtensionSet::all();
    assert!(Extension::all().all(|e| all.contains(e) && Extension::from_name(e.name()) == Some(e)));
    let mut set = ExtensionSet::from_iter([Extension::SPV_KHR_fma, Extension::SPV_EXT_optnone]);
    set.remove(Extension::SPV_KHR_fma);
    assert_eq!(set.iter().collect::<Vec<_>>(), [Extension::SPV_EXT_optnone]);
}

#[test]
fn mask_parameters_follow_in_bit_order() {
    let mask = MemoryAccess::Volatile | MemoryAccess::Aligned | MemoryAccess::MakePointerAvailable;
    let copy = Instruction {
        opcode: Opcode::CopyMemory,
        words: &[1, 2, mask.0, 4, 3, MemoryAccess::Aligned.0, 8],
    };
    let expected = [
        K::IdRef,
        K::IdRef,
        K::MemoryAccess,
        K::LiteralInteger,
        K::IdScope,
        K::MemoryAccess,
        K::LiteralInteger,
    ];
    assert_eq!(kinds(copy.operands()), expected.map(|kind| (kind, 1)));
}

#[test]
fn strings_and_enumerant_parameters() {
    let mut section = Section::new();
    section
        .begin(Opcode::Decorate)
        .word(Id(1))
        .word(Decoration::LinkageAttributes)
        .string("name")
        .word(LinkageType::Import);
    let operands = section.instructions().next().unwrap().operands();
    assert_eq!(
        kinds(operands),
        [(K::IdRef, 1), (K::Decoration, 1), (K::LiteralString, 2), (K::LinkageType, 1)]
    );
}

#[test]
fn switch_cases_have_the_selectors_width() {
    let switch = Instruction { opcode: Opcode::Switch, words: &[1, 2, 0, 1, 3, 5, 5, 4] };
    let case = [(K::LiteralContextDependentNumber, 2), (K::IdRef, 1)];
    assert_eq!(kinds(switch.operands().with_selector_width(64))[2..], [case, case].concat());
}

#[test]
fn extended_instructions_have_their_own_operands() {
    let vloadn = ExtInstSet::OpenClStd.instruction_named("vloadn").unwrap();
    assert_eq!((vloadn, vloadn.number()), (opencl_std::vloadn, 171));
    let call = Instruction { opcode: Opcode::ExtInst, words: &[1, 2, 3, 171, 4, 5, 8] };
    assert_eq!(
        call.operands().with_ext_inst_set(Some(ExtInstSet::OpenClStd)).last().unwrap().kind,
        K::LiteralInteger
    );
}

#[test]
fn an_oversized_instruction_is_dropped_and_reported() {
    let mut module = Module::new(Version::V1_0, 0);
    module[SectionKind::Globals].push(Opcode::TypeStruct, &vec![1; 65_534]);
    assert_eq!(module.oversized(), None);
    module[SectionKind::Globals].push(Opcode::ConstantComposite, &vec![1; 65_535]);
    assert_eq!(module.oversized(), Some(Opcode::ConstantComposite));
    assert_eq!(module.instructions().count(), 1);
}

#[test]
fn numbers_print_as_the_assembler_reads_them() {
    let cases: [(NumberType, &[u32], &str); 12] = [
        (NumberType::Unsigned(64), &[0, 1], "4294967296"),
        (NumberType::Signed(16), &[u32::MAX], "-1"),
        (NumberType::Unsigned(96), &[1, 2, 3], "!0x1 !0x2 !0x3"),
        (NumberType::Float(16), &[0x3555], "0.33325195"),
        (NumberType::Float(16), &[0x7e01], "0x1.804p+16"),
        (NumberType::Float(16), &[0x0003], "0x1.8p-23"),
        (NumberType::Float(32), &[0x8000_0000], "-0"),
        (NumberType::Float(32), &[0xff80_0000], "-0x1p+128"),
        (NumberType::Float(32), &[0x7f7f_ffff], "3.4028235e38"),
        (NumberType::Float(64), &[1, 0], "0x1p-1074"),
        (NumberType::Float(64), &[0x9999_999a, 0x3fb9_9999], "0.1"),
        (NumberType::EncodedFloat(16), &[0x3f80], "!0x3f80"),
    ];
    for (number_type, words, expected) in cases {
        let mut text = String::new();
        number_type.write(words, &mut text).unwrap();
        assert_eq!(text, expected);
    }
}
