//! `-r`, and the flags that describe a module.

use crate::folder::Folder;

const SPECIALIZED: &str = r#"target triple = "spirv64-unknown-unknown"
declare i32 @_Z20__spirv_SpecConstantii(i32, i32)
declare float @_Z20__spirv_SpecConstantif(i32, float)
define linkonce_odr void @shared() { ret void }
define spir_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %q, target("spirv.Sampler") %s) "key"="kept" {
  %a = call i32 @_Z20__spirv_SpecConstantii(i32 7, i32 1)
  %b = call float @_Z20__spirv_SpecConstantif(i32 3, float 1.0)
  store i32 %a, ptr addrspace(1) %p
  store float %b, ptr addrspace(1) %q
  ret void
}"#;

/// A folder with the module `s.spv`.
fn with_module(name: &str) -> Folder {
    let folder = Folder::new(name);
    folder.write("s.ll", SPECIALIZED);
    folder.run("s.ll -filetype=obj --spirv-ext=+SPV_KHR_linkonce_odr -o s.spv");
    folder
}

fn text(folder: &Folder, flags: &str) -> String {
    folder.text(&format!("-r s.spv --filetype=asm -o - {flags}"))
}

#[test]
fn bitcode_is_the_default_and_compiles_again() {
    let folder = with_module("reverse-defaults");
    folder.run("-r s.spv --spirv-target-env=SPV-IR");
    assert!(folder.read("s.bc").starts_with(b"BC\xC0\xDE"));
    assert!(folder.text("s.bc -o -").contains("OpEntryPoint Kernel"));
    assert!(folder.refusal("-r s.bc").contains("not a SPIR-V binary"));
    assert!(folder.refusal("-r s.spv s.spv").contains("one module"));
}

#[test]
fn the_version_of_llvm_decides_the_types() {
    let folder = with_module("reverse-version");
    assert!(text(&folder, "--spirv-target-env=SPV-IR").contains("target(\"spirv.Sampler\")"));
    assert!(!text(&folder, "--spirv-target-env=SPV-IR --llvm-version=15").contains("target(\""));
    assert!(folder.refusal("-r s.spv --llvm-version=14").contains("LLVM 15 and later"));
}

#[test]
fn constants_are_listed_and_set() {
    let folder = with_module("reverse-constants");
    assert_eq!(
        folder.text("--spec-const-info s.spv"),
        "Number of scalar specialization constants in the module = 2\n\
         Spec const id = 7, size in bytes = 4, type = i32\n\
         Spec const id = 3, size in bytes = 4, type = f32\n"
    );
    let set =
        text(&folder, "--spec-const=7:i32:5 --spec-const=7:i32:-2 --spec-const=3:i32:0x40200000");
    assert!(set.contains("store i32 -2,") && set.contains("store float 2.5,"), "{set}");
    assert!(folder.refusal("-r s.spv --spec-const=8:i32:1").contains("with the id 8"));
    assert!(folder.refusal("-r s.spv --spec-const=7:i64:1").contains("which is an i32"));
}

#[test]
fn versions_and_extensions_are_reported_and_checked() {
    let folder = with_module("reverse-checks");
    let report = folder.text("--spirv-print-report s.spv");
    assert!(report.starts_with("SPIR-V module report:\n Version: 1.4\n Memory model: OpenCL\n"));
    assert!(report.contains(" Number of extensions: 1\n  Extension: SPV_KHR_linkonce_odr\n"));
    folder.run("-r s.spv --spirv-ext=-all,+SPV_KHR_linkonce_odr --spirv-max-version=1.4");
    assert!(folder.refusal("-r s.spv --spirv-ext=-all").contains("uses SPV_KHR_linkonce_odr"));
    assert!(folder.refusal("-r s.spv --spirv-max-version=1.3").contains("above the maximum"));
}

#[test]
fn attributes_survive_with_aux_data() {
    let folder = with_module("reverse-aux-data");
    assert!(!text(&folder, "").contains("\"key\""));
    folder.run("s.ll -filetype=obj --spirv-preserve-auxdata -o s.spv");
    assert!(text(&folder, "--spirv-preserve-auxdata").contains("\"key\"=\"kept\""));
}

#[test]
fn threads_do_not_change_the_output() {
    let folder = Folder::new("reverse-threads");
    let function = |index: u32| {
        let width = [8, 16, 32, 64][index as usize % 4];
        let step = |at: u32| format!("%v{} = mul i{width} %v{at}, {}\n", at + 1, (index + at) % 99);
        let steps: String = (0..1000).map(step).collect();
        format!("define i{width} @f{index}(i{width} %v0) {{\n{steps}ret i{width} %v1000 }}\n")
    };
    folder.write("large.ll", (0..24).map(function).collect::<String>());
    folder.run("large.ll -filetype=obj -o large.spv");
    assert!(folder.run("-r large.spv -j1 -o -") == folder.run("-r large.spv -j3 -o -"));
}
