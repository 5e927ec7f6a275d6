//! Constructs past what one SPIR-V instruction can hold. They are too long to keep as fixtures.

use spirv_llc::{Error, Format, Options, compile};

fn assembly(ir: &str, extension: Option<&str>) -> Result<String, Error> {
    let mut options = Options::default();
    extension.into_iter().for_each(|name| options.extensions.allow(name).unwrap());
    Ok(String::from_utf8(compile(ir.as_bytes(), &options)?.to_bytes(Format::Text)).unwrap())
}

fn operand_counts(assembly: &str, opcode: &str) -> Vec<usize> {
    let operands = assembly.lines().filter_map(|line| line.split_once(&format!("{opcode} ")));
    operands.map(|parts| parts.1.split(' ').count()).collect()
}

#[test]
fn a_long_switch_becomes_a_chain() {
    let cases: String = (0..20_000).map(|case| format!("i32 {case}, label %found\n")).collect();
    let ir = format!(
        "define i32 @f(i32 %x) {{\nentry:\nswitch i32 %x, label %done [{cases}]\nfound:\nbr label %done\n\
         done:\n%r = phi i32 [0, %entry], [1, %found]\nret i32 %r\n}}"
    );
    let text = assembly(&ir, None).unwrap();
    assert_eq!(operand_counts(&text, "OpSwitch"), [2 + 2 * 16_383, 2 + 2 * (20_000 - 16_383)]);
    assert_eq!(operand_counts(&text, "OpPhi"), [5]);
}

#[test]
fn string_attributes_are_limited_only_where_lists_are_joined() {
    let list: String = (0..2000).map(|key| format!("\"k{key}\" ")).collect();
    let function = |own| {
        format!(
            "define void @f() {own} #0 {{ ret void }}\nattributes #0 = {{ {list} \"referenced-indirectly\" \"a\" }}"
        )
    };
    assert!(
        assembly(&function(""), Some("SPV_INTEL_function_pointers"))
            .unwrap()
            .contains("ReferencedIndirectlyINTEL")
    );
    let refusal = assembly(&function("\"own\""), None).unwrap_err().to_string();
    assert!(refusal.contains("more than 1024 string attributes"), "{refusal}");
}

#[test]
fn a_long_struct_is_continued_only_with_its_extension() {
    let ir =
        format!("@s = addrspace(1) global {{ i32{} }} zeroinitializer", ", i32".repeat(69_999));
    let refusal = assembly(&ir, None).unwrap_err().to_string();
    assert!(refusal.contains("SPV_INTEL_long_composites"), "{refusal}");
    let text = assembly(&ir, Some("SPV_INTEL_long_composites")).unwrap();
    assert_eq!(operand_counts(&text, "OpTypeStruct"), [65_533]);
    assert_eq!(operand_counts(&text, "OpTypeStructContinuedINTEL"), [70_000 - 65_533]);
}
