//! SPIR-V as an input: what the reader makes of it, and what the compiler and the linker do then.

use std::collections::BTreeSet;

use spirv_llc::cli::parse_options;
use spirv_llc::cli::testing::verifying;
use spirv_llc::{Builtins, ErrorKind, Format, Input, IrFormat, Module, ReverseOptions};
use spirv_llc_tests::{Fixture, Language, assemble, assembly_fixtures};

const HEADER: &str = "OpCapability Addresses
    OpCapability Kernel
    OpMemoryModel Physical64 OpenCL
    %void = OpTypeVoid
    %uint = OpTypeInt 32 0
    %float = OpTypeFloat 32
    %one = OpConstant %uint 1
    %plain = OpTypeFunction %void\n";

fn fixture(name: &str) -> Vec<u8> {
    let fixtures = assembly_fixtures().unwrap();
    assemble(&fixtures.iter().find(|fixture| fixture.0 == name).unwrap().1)
}

fn read(
    spirv: &[u8],
    change: impl FnOnce(&mut ReverseOptions),
) -> Result<String, spirv_llc::Error> {
    let mut options = ReverseOptions::default();
    options.format = IrFormat::Text;
    change(&mut options);
    spirv_llc::reverse(spirv, &options).map(|text| String::from_utf8(text).unwrap())
}

fn compile(input: &[u8], flags: &[&str]) -> Module {
    let flags: Vec<String> = flags.iter().map(|&flag| flag.to_owned()).collect();
    spirv_llc::compile(input, &verifying(parse_options(&flags).unwrap())).unwrap()
}

fn assembly(module: &Module) -> String {
    String::from_utf8_lossy(&module.to_bytes(Format::ReadableText)).into_owned()
}

/// Compares `text` with `fixtures/spirv/<name>.snap`.
fn assert_snapshot(name: &str, text: &str) {
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/spirv"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

#[test]
fn each_fixture_reads_as_its_snapshot() {
    for (name, text) in assembly_fixtures().unwrap() {
        assert_snapshot(&name, &read(&assemble(&text), |_| {}).unwrap());
    }
}

#[test]
fn builtins_follow_the_environment() {
    for (name, builtins) in [
        ("builtins-opencl-2.0", Builtins::OpenCl20),
        ("builtins-spirv", Builtins::SpirvWithVariables),
    ] {
        let text = read(&fixture("builtins"), |options| options.builtins = builtins).unwrap();
        assert_snapshot(name, &text);
    }
}

#[test]
fn either_byte_order_is_read() {
    let little = fixture("kernels");
    let big: Vec<u8> = little.chunks(4).flat_map(|word| word.iter().rev()).copied().collect();
    assert_eq!(read(&big, |_| {}).unwrap(), read(&little, |_| {}).unwrap());
}

#[test]
fn specialisation_reaches_types_and_expressions() {
    let values = vec![(1, 5), (2, 2f32.to_bits().into()), (3, 1)];
    let text = read(&fixture("constants"), |options| options.specializations = values).unwrap();
    for expected in ["[10 x float]", "ret i32 10", "fmul float 2.0"] {
        let text = text.replace("0x4000000000000000", "2.0");
        assert!(text.contains(expected), "{expected}: {text}");
    }
}

#[test]
fn the_compiler_leaves_specialisation_open() {
    let text = assembly(&compile(&fixture("constants"), &[]));
    for expected in ["SpecId 2", "SpecId 3", "OpSelect", "OpFMul"] {
        assert!(text.contains(expected), "{expected}: {text}");
    }
    // An array's length depends on this one.
    assert!(!text.contains("SpecId 1"), "{text}");
}

/// The names of a module's debug instructions. Code without a line may as well keep the last.
fn debug_instructions(module: &Module) -> BTreeSet<String> {
    let text = assembly(module);
    text.split_whitespace()
        .filter(|word| word.starts_with("Debug") && *word != "DebugNoLine")
        .map(str::to_owned)
        .collect()
}

#[test]
fn each_kernel_fixture_compiles_again_from_its_module() {
    let mut failures = Vec::new();
    let mut count = 0;
    for fixture in Fixture::all().unwrap().iter().filter(|it| it.language == Language::LlvmIr) {
        let options = parse_options(&fixture.directives().unwrap().flags).unwrap();
        let Ok(first) = spirv_llc::compile(&std::fs::read(&fixture.path).unwrap(), &options) else {
            continue;
        };
        if first.reflection_json().is_some() {
            continue;
        }
        count += 1;
        match spirv_llc::compile(&first.to_bytes(Format::Binary), &options) {
            // That one's scopes are chained past the limit.
            Ok(second) if fixture.name != "debug_info/tangled.ll" => {
                let lost = &debug_instructions(&first) - &debug_instructions(&second);
                failures.extend(lost.iter().map(|name| format!("{} lost {name}", fixture.name)));
            }
            Ok(_) => {}
            Err(error) => failures.push(format!("{}: {error}", fixture.name)),
        }
    }
    assert!(count > 100 && failures.is_empty(), "of {count}:\n{}", failures.join("\n"));
}

#[test]
fn a_module_is_retargeted() {
    let ir = "declare i64 @_Z13get_global_idj(i32)
        define spir_kernel void @k(ptr addrspace(1) %p) {
          %id = call i64 @_Z13get_global_idj(i32 0)
          %bits = call i64 @llvm.bitreverse.i64(i64 %id)
          store i64 %bits, ptr addrspace(1) %p
          ret void
        }";
    let flags = ["--spirv-ext=+SPV_KHR_bit_instructions", "-mtriple=spirv64v1.6-unknown-unknown"];
    let module = compile(ir.as_bytes(), &flags);
    assert!(assembly(&module).contains("OpBitReverse"));
    let binary = module.to_bytes(Format::Binary);

    let older = assembly(&compile(&binary, &["--spirv-max-version=1.0"]));
    assert!(older.contains("Version: 1.0") && !older.contains("OpBitReverse"), "{older}");
    let shader = assembly(&compile(&binary, &["-mtriple=spirv1.6-unknown-vulkan1.3-compute"]));
    assert!(shader.contains("OpEntryPoint GLCompute"), "{shader}");
}

#[test]
fn modules_link_whatever_their_pointers_point_to() {
    let caller = "declare void @fill(ptr addrspace(1))
        define spir_kernel void @k(ptr addrspace(1) %p) {
          store i16 1, ptr addrspace(1) %p
          call void @fill(ptr addrspace(1) %p)
          ret void
        }";
    let callee = "define void @fill(ptr addrspace(1) %p) {
          store float 2.0, ptr addrspace(1) %p
          ret void
        }";
    let modules = [caller, callee].map(|ir| compile(ir.as_bytes(), &[]).to_bytes(Format::Binary));
    let inputs = [Input::new("caller.spv", &modules[0]), Input::new("callee.spv", &modules[1])];
    let text = assembly(&spirv_llc::compile_inputs(&inputs, &<_>::default()).unwrap());
    assert!(text.contains("%float_2") && !text.contains("\" Import"), "{text}");
}

#[test]
fn an_error_gives_the_word_of_its_instruction() {
    use ErrorKind::{InvalidInput, LimitExceeded, Unsupported};
    let function = |code: &str| {
        format!(
            "%f = OpFunction %void None %plain\n%entry = OpLabel\n{code}\nOpReturn\nOpFunctionEnd"
        )
    };
    let nested = (1..300).map(|at| format!("%t{at} = OpTypeStruct %t{}\n", at - 1));
    // The header ends at word 28, and a function's first instruction is at 35.
    for (text, kind, expected) in [
        (
            "%one = OpUndef %uint".into(),
            InvalidInput,
            "OpUndef defines %4 a second time (at word 28)",
        ),
        ("%v = OpTypeVector %uint 9000".into(), LimitExceeded, "1 to 8192 (at word 28)"),
        ("%a = OpTypeArray %a %one".into(), InvalidInput, "a type that precedes it (at word 28)"),
        ("%p = OpTypePointer Uniform %uint".into(), Unsupported, "kernels lack (at word 28)"),
        ("OpEntryPoint Vertex %f \"v\"".into(), Unsupported, "a SPIR-V shader module"),
        (format!("%t0 = OpTypeStruct\n{}", nested.collect::<String>()), LimitExceeded, "255 deep"),
        (function("%x = OpIAdd %uint %one"), InvalidInput, "too few operands (at word 35)"),
        (function("%x = OpIAdd %uint %one %y"), InvalidInput, "that it can see (at word 35)"),
        (function("OpNop\n%x = OpFAdd %uint %one %one"), InvalidInput, "(at word 36)"),
        (function("%x = OpCopyObject %uint %x\n%y = OpNot %uint %x"), InvalidInput, "(at word 39)"),
        (function("OpBranch %one"), InvalidInput, "one of its blocks (at word 35)"),
        (function("OpKill"), Unsupported, "OpKill has no meaning here in a kernel module"),
    ] {
        let error = read(&assemble(&format!("{HEADER}{text}")), |_| {}).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(expected), "{text}: {error}");
    }
}

#[test]
fn a_cut_module_is_refused_at_a_word() {
    let whole = fixture("instructions");
    let function = whole.windows(4).position(|word| word == [54, 0, 5, 0]).unwrap();
    for length in (4..24).chain(function + 1..whole.len()) {
        let error = read(&whole[..length], |_| {}).unwrap_err().to_string();
        assert!(error.contains("is damaged") && error.contains("(at word"), "{length}: {error}");
    }
}

#[test]
fn no_changed_word_makes_it_panic() {
    for (_, text) in assembly_fixtures().unwrap() {
        let whole = assemble(&text);
        let mut refusals = 0;
        for at in (0..whole.len()).step_by(4) {
            let mut changed = whole.clone();
            changed[at] = changed[at].wrapping_add(1 + (at / 4 % 3) as u8);
            refusals += usize::from(read(&changed, |_| {}).is_err());
        }
        assert!(refusals > 0);
    }
}
