//! LLVM's rules for linking, through the Rust API.

use spirv_llc::cli::testing::verifying;
use spirv_llc::{Error, ErrorKind, Format, Input, Options, compile_inputs};

const NAMES: [&str; 3] = ["a.ll", "b.ll", "c.ll"];

fn link_with(modules: &[&str], options: Options) -> Result<String, Error> {
    let inputs: Vec<Input<'_>> =
        NAMES.iter().zip(modules).map(|(name, text)| Input::new(name, text.as_bytes())).collect();
    let module = compile_inputs(&inputs, &verifying(options))?;
    Ok(String::from_utf8(module.to_bytes(Format::ReadableText)).unwrap())
}

fn link(modules: &[&str]) -> String {
    link_with(modules, Options::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn refusal(modules: &[&str]) -> String {
    let error = link_with(modules, Options::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
    error.to_string()
}

/// The numbers that the module's functions return.
fn returned(assembly: &str) -> Vec<u32> {
    let number = |line: &str| line.split_once("OpReturnValue %uint_")?.1.parse().ok();
    assembly.lines().filter_map(number).collect()
}

#[test]
fn the_strongest_definition_prevails_and_then_the_first() {
    let define = |linkage, number| format!("define {linkage} i32 @f() {{ ret i32 {number} }}");
    for (first, second, expected) in [
        ("weak", "", 2),
        ("", "weak", 1),
        ("linkonce", "weak", 2),
        ("weak_odr", "linkonce_odr", 1),
        ("linkonce_odr", "linkonce_odr", 1),
        ("weak", "weak", 1),
        ("available_externally", "linkonce", 2),
        ("", "available_externally", 1),
    ] {
        let assembly = link(&[&define(first, 1), &define(second, 2)]);
        assert_eq!(returned(&assembly), [expected], "{first} and {second}");
    }
}

#[test]
fn the_largest_common_variable_prevails() {
    let common =
        |length| format!("@v = common addrspace(1) global [{length} x i32] zeroinitializer");
    let assembly = link(&[&common(3), &common(7), &common(5)]);
    assert_eq!(assembly.matches("OpVariable").count(), 1, "{assembly}");
    assert!(assembly.contains("OpTypeArray %uint %uint_7"), "{assembly}");
}

#[test]
fn a_symbol_defined_twice_names_both_files() {
    for definition in ["define void @x() { ret void }", "@x = addrspace(1) global i32 0"] {
        let message = refusal(&[definition, "", definition]);
        assert!(message.contains("`x` is defined twice, in a.ll and in c.ll"), "{message}");
    }
}

#[test]
fn a_declaration_finds_its_definition_in_any_file() {
    let user = "@v = external addrspace(1) global i32
        declare i32 @f(i32)
        define i32 @g() { %v = load i32, ptr addrspace(1) @v %r = call i32 @f(i32 %v) ret i32 %r }";
    let library = "@v = addrspace(1) global i32 5
        @f = alias i32 (i32), ptr @real
        define internal i32 @real(i32 %x) { ret i32 7 }";
    assert_eq!(link(&[user, ""]).matches(" Import").count(), 2);
    for modules in [[user, library], [library, user]] {
        let assembly = link(&modules);
        assert!(!assembly.contains(" Import") && returned(&assembly) == [7], "{assembly}");
    }
}

#[test]
fn internal_names_stay_apart() {
    let module = |number| {
        format!(
            "define internal i32 @f() {{ ret i32 {number} }}
             define i32 @user{number}() {{ %r = call i32 @f() ret i32 %r }}"
        )
    };
    let assembly = link(&[&module(1), &module(2), "define i32 @f() { ret i32 3 }"]);
    assert_eq!(returned(&assembly), [1, 2, 3]);
    for name in ["\"f.0\"", "\"f.1\"", "%f LinkageAttributes \"f\" Export"] {
        assert!(assembly.contains(name), "{name}: {assembly}");
    }
}

#[test]
fn struct_types_of_one_name_keep_their_own_members() {
    let assembly = link(&[
        "%T = type { i8, i16 } @a = addrspace(1) global %T zeroinitializer",
        "%T = type { float } @b = addrspace(1) global %T zeroinitializer",
    ]);
    for members in ["OpTypeStruct %uchar %ushort", "OpTypeStruct %float"] {
        assert!(assembly.contains(members), "{assembly}");
    }
}

/// A comdat whose variable has `length` bytes, and whose function returns that number.
fn group(selection: &str, length: u32) -> String {
    format!(
        "$v = comdat {selection}
         @v = addrspace(1) global [{length} x i8] zeroinitializer, comdat
         define i32 @f() comdat($v) {{ ret i32 {length} }}"
    )
}

#[test]
fn a_comdat_is_kept_or_dropped_whole() {
    for (selection, second, expected) in [("any", 2, 1), ("largest", 2, 2), ("samesize", 1, 1)] {
        let assembly = link(&[&group(selection, 1), &group(selection, second)]);
        assert_eq!(returned(&assembly), [expected], "{selection}");
    }
}

#[test]
fn comdats_that_cannot_be_merged_are_errors() {
    for (first, second, expected) in [
        ("samesize", "samesize", "a.ll and b.ll disagree on the comdat `v`"),
        ("any", "exactmatch", "a.ll and b.ll disagree on the comdat `v`"),
        ("nodeduplicate", "nodeduplicate", "is defined twice"),
    ] {
        let message = refusal(&[&group(first, 1), &group(second, 2)]);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn appending_variables_are_joined() {
    let list = |number| format!("@list = appending addrspace(1) global [1 x i32] [i32 {number}]");
    let assembly = link(&[&list(5), &list(6)]);
    assert!(assembly.contains("%uint_5 %uint_6"), "{assembly}");

    let message = refusal(&[&list(5), "@list = appending addrspace(1) global [1 x i8] [i8 1]"]);
    assert!(message.contains("the type of the appending variable `list`"), "{message}");
}

#[test]
fn each_constructor_runs_unless_its_comdat_gave_way() {
    let module = |comdat, number| {
        format!(
            "${comdat} = comdat any
             @{comdat} = linkonce_odr addrspace(1) global i32 0, comdat
             @llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}]
               [{{ i32, ptr, ptr }} {{ i32 65535, ptr @construct, ptr null }}]
             define internal void @construct() comdat(${comdat}) {{
               store i32 {number}, ptr addrspace(1) @{comdat}
               ret void
             }}
             define weak void @run() {{ ret void }}"
        )
    };
    let mut options = Options::default();
    options.entries.push("run".to_owned());
    let modules = [&*module("x", 101), &module("x", 102), &module("y", 103)];
    let assembly = link_with(&modules, options).unwrap();
    let is_stored = [101, 102, 103].map(|number| assembly.contains(&format!("%uint_{number}")));
    assert_eq!(is_stored, [true, false, true], "{assembly}");
}

#[test]
fn module_flags_conflict_only_where_their_behaviour_says() {
    const ERROR: u32 = 1;
    const OVERRIDE: u32 = 4;
    let flag = |behaviour, value| {
        format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 {behaviour}, !\"key\", i32 {value}}}")
    };
    for behaviour in [1, 2, 4, 7, 8] {
        link(&[&flag(behaviour, 1), &flag(behaviour, 1)]);
        let differing = link_with(&[&flag(behaviour, 1), &flag(behaviour, 2)], Options::default());
        assert_eq!(differing.is_err(), matches!(behaviour, ERROR | OVERRIDE), "{behaviour}");
    }
    link(&[&flag(ERROR, 1), &flag(OVERRIDE, 2)]);
    let message = refusal(&[&flag(ERROR, 1), &flag(ERROR, 2)]);
    assert!(message.contains("a.ll and b.ll disagree on the module flag \"key\""), "{message}");
}

#[test]
fn layouts_must_agree_but_may_be_spelled_differently() {
    let layout = |text| format!("target datalayout = \"{text}\"");
    link(&[&layout("e-i64:64"), &layout("e-i64:64:64-n8:16:32:64")]);
    for other in ["e-i64:32", "e-p:32:32-i64:64"] {
        let message = refusal(&[&layout("e-i64:64"), &layout(other)]);
        assert!(message.contains("the data layouts of a.ll and b.ll disagree"), "{message}");
    }
}

#[test]
fn typed_and_opaque_pointers_meet() {
    let assembly = link(&[
        "define i32 @get(i32 addrspace(1)* %p) { %x = load i32, i32 addrspace(1)* %p ret i32 %x }",
        "declare i32 @get(ptr addrspace(1))
         define i32 @f(ptr addrspace(1) %p) { %x = call i32 @get(ptr addrspace(1) %p) ret i32 %x }",
    ]);
    assert!(assembly.contains("OpFunctionCall %uint %get"), "{assembly}");
    assert!(!assembly.contains(" Import"), "{assembly}");
}

#[test]
fn a_body_that_is_not_reached_is_not_read() {
    let modules = ["define void @run() { ret void }", "define void @other() { stow }"];
    let error = link_with(&modules, Options::default()).unwrap_err();
    assert_eq!(error.diagnostics()[0].input.as_deref(), Some("b.ll"));

    let mut options = Options::default();
    options.entries.push("run".to_owned());
    assert!(link_with(&modules, options).unwrap().contains("OpEntryPoint Kernel %run"));
}

#[test]
fn no_input_is_an_error() {
    assert!(refusal(&[]).contains("there is no input"));
}
