//! The reflection's JSON, against `docs/reference/reflection.md` and Vulkan's rules for features.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use spirv_llc_tests::{Fixture, Language, shader};

const PAGE: &str = include_str!("../../docs/reference/reflection.md");
const VULKAN_1_1: &str = "-mtriple=spirv-unknown-vulkan1.1-compute";
const VULKAN_1_3: &str = "-mtriple=spirv1.6-unknown-vulkan1.3-compute";

/// `None` if the input is refused, or is for OpenCL.
fn reflect(ir: &[u8], flags: &[String]) -> Option<Value> {
    let options = spirv_llc::cli::parse_options(flags).unwrap();
    let json = spirv_llc::compile(ir, &options).ok()?.reflection_json()?;
    Some(serde_json::from_str(&json).unwrap())
}

/// What a kernel needs, given its one buffer `%p`.
fn requires(flags: &[&str], body: &str) -> Value {
    let ir = format!(
        "declare i32 @_Z20sub_group_reduce_addi(i32)
         define spir_kernel void @k(ptr addrspace(1) %p) {{\n{body}\nret void\n}}"
    );
    let flags: Vec<String> = flags.iter().map(|&flag| flag.to_owned()).collect();
    reflect(ir.as_bytes(), &flags).expect(body)["requires"].take()
}

/// The names of the members, and the kinds.
fn collect_words(json: &Value, words: &mut BTreeSet<String>) {
    match json {
        Value::Array(elements) => elements.iter().for_each(|it| collect_words(it, words)),
        Value::Object(members) => {
            words.extend(members.keys().cloned());
            words.extend(json["kind"].as_str().map(str::to_owned));
            members.values().for_each(|member| collect_words(member, words));
        }
        _ => {}
    }
}

fn reflect_fixture(name: &str) -> Value {
    let fixture =
        Fixture::all().unwrap().into_iter().find(|it| it.name.starts_with(name)).expect(name);
    reflect(&std::fs::read(&fixture.path).unwrap(), &fixture.directives().unwrap().flags).unwrap()
}

#[test]
fn the_examples_on_the_page_are_true() {
    let examples = PAGE.split("```json").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let examples: Vec<Value> = examples.map(|text| serde_json::from_str(text).unwrap()).collect();
    let kernel = include_bytes!("../../fixtures/examples/saxpy.ll");
    let shader = include_bytes!("../../fixtures/examples/lit_vertex.ll");
    let reflected = [reflect(kernel, &[VULKAN_1_3.to_owned()]), reflect(shader, &[])];
    assert_eq!(examples, reflected.map(Option::unwrap));
}

#[test]
fn all_that_the_fixtures_reflect_is_mapped_and_documented() {
    let mut words = BTreeSet::new();
    for fixture in Fixture::all().unwrap().iter().filter(|it| it.language == Language::LlvmIr) {
        let ir = std::fs::read(&fixture.path).unwrap();
        let flags = fixture.directives().unwrap().flags;
        if !String::from_utf8_lossy(&ir).contains("vulkan") {
            continue;
        }
        let Some(json) = reflect(&ir, &flags) else { continue };
        collect_words(&json, &mut words);
        let is_library = json["entry_points"] == json!([]);
        if !is_library && !flags.iter().any(|flag| flag.contains("spirv-ext")) {
            assert_eq!(json["requires"]["unmapped"], json!([]), "{}", fixture.name);
        }
    }
    assert!(words.contains("relocations"), "no kernel's fixture was reflected");
    words.retain(|word| !PAGE.contains(&format!("`{word}`")));
    assert!(words.is_empty(), "the page lacks {words:?}");
}

#[test]
fn a_feature_is_listed_only_for_what_needs_it() {
    for (body, features) in [
        ("store i32 1, ptr addrspace(1) %p", json!([])),
        ("store double 1.0, ptr addrspace(1) %p", json!(["shaderFloat64"])),
        ("store i16 1, ptr addrspace(1) %p", json!(["shaderInt16", "storageBuffer16BitAccess"])),
        (
            "atomicrmw add ptr addrspace(1) %p, i64 1 monotonic",
            json!(["shaderBufferInt64Atomics", "shaderInt64"]),
        ),
    ] {
        assert_eq!(requires(&[VULKAN_1_3], body)["features"], features, "{body}");
    }
    let sum = "%x = call i32 @_Z20sub_group_reduce_addi(i32 1)\nstore i32 %x, ptr addrspace(1) %p";
    assert_eq!(
        requires(&[VULKAN_1_3], sum)["subgroup_operations"],
        json!(["VK_SUBGROUP_FEATURE_ARITHMETIC_BIT", "VK_SUBGROUP_FEATURE_BASIC_BIT"])
    );
}

#[test]
fn an_extension_is_listed_until_it_is_core() {
    let body = "atomicrmw add ptr addrspace(1) %p, i64 1 monotonic";
    let atomics = "VK_KHR_shader_atomic_int64";
    let old = requires(&[VULKAN_1_1], body);
    assert_eq!(old["vulkan"], "1.1");
    assert_eq!(old["extensions"], json!([atomics, "VK_KHR_shader_non_semantic_info"]));
    assert_eq!(requires(&[VULKAN_1_1, "--omit-reflection"], body)["extensions"], json!([atomics]));
    assert_eq!(requires(&[VULKAN_1_3], body)["extensions"], json!([]));
}

#[test]
fn a_shader_has_its_entry_points() {
    let json = reflect(shader("b0:\nret void").as_bytes(), &[]).unwrap();
    assert_eq!(json["source"], "hlsl");
    assert_eq!(
        json["entry_points"],
        json!([{
            "name": "main",
            "stage": "compute",
            "workgroup_size": [1, 1, 1],
            "inputs": [],
            "outputs": [],
        }])
    );
}

#[test]
fn a_subscript_leaves_a_block_standard_and_whole() {
    for name in ["vulkan/uniform_member_chosen_at_run_time", "vulkan/uniform_as_rows"] {
        let json = reflect_fixture(name);
        assert_eq!(json["requires"]["features"], json!([]), "{name}");
        assert_eq!(json["bindings"].as_array().unwrap().len(), 2, "{name}");
        assert_eq!(json["bindings"][1]["kind"], "uniform_buffer", "{name}");
        assert_eq!(json["bindings"][1]["type"]["kind"], "struct", "{name}");
    }
}

#[test]
fn a_push_constant_has_its_name_and_size() {
    assert_eq!(
        reflect_fixture("vulkan/push_constant_chosen_at_run_time")["push_constants"],
        json!([{ "name": "push", "size": 40, "type": { "kind": "struct", "index": 0 } }])
    );
}

#[test]
fn an_image_has_its_kind_and_format() {
    let image = &reflect_fixture("vulkan/whole_texels")["bindings"][1];
    assert_eq!(image["kind"], "storage_texel_buffer");
    assert_eq!(image["format"], "Rg32f");
}
