//! The library, as an embedder uses it.

use spirv_llc::{Dialect, ErrorKind, Format, Options, compile};

const KERNEL: &str = "; ядро\ndefine spir_kernel void @\"核\"(ptr addrspace(1) %p) {\n  store i32 7, ptr addrspace(1) %p\n  ret void\n}\n";

fn words(input: impl AsRef<[u8]>) -> Vec<u32> {
    compile(input.as_ref(), &Options::default()).unwrap().to_words()
}

#[test]
fn files_as_people_save_them_compile_alike() {
    for variant in
        [KERNEL.replace('\n', "\r\n"), format!("\u{feff}{KERNEL}"), KERNEL.trim_end().to_owned()]
    {
        assert_eq!(words(&variant), words(KERNEL), "{variant:?}");
    }
}

#[test]
fn files_given_by_mistake_are_named() {
    let module = compile(KERNEL.as_bytes(), &Options::default()).unwrap();
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    for (input, expected) in [
        (utf16(&format!("\u{feff}{KERNEL}"), u16::to_le_bytes), "UTF-16"),
        (utf16(KERNEL, u16::to_le_bytes), "UTF-16LE"),
        (utf16(KERNEL, u16::to_be_bytes), "UTF-16BE"),
        (module.to_bytes(Format::Text), "SPIR-V assembly"),
        (b"/* Licence */\n#include \"common.h\"\n".to_vec(), "OpenCL C"),
        (b"__kernel void k() {}".to_vec(), "OpenCL C"),
    ] {
        let error = compile(&input, &Options::default()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn an_empty_input_is_an_empty_module_only_for_llc() {
    assert!(words("").len() > 5);
    let mut options = Options::default();
    options.dialect = Dialect::LlvmSpirv;
    assert_eq!(compile(b"", &options).unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn every_function_that_fails_is_reported_up_to_a_limit() {
    let input: String =
        (0..30).map(|n| format!("define void @\"f\\0A{n}\"() {{\n  stow\n}}\n")).collect();
    let error = compile(input.as_bytes(), &Options::default()).unwrap_err();
    assert_eq!(error.diagnostics().len(), 20);
    let second = &error.diagnostics()[1];
    assert_eq!(
        (second.function.as_deref(), second.position.map(|at| at.line)),
        (Some("f\n1"), Some(5))
    );
    let text = error.to_string();
    assert!(text.contains(r#"in function "f\n1""#) && text.ends_with("and 10 more"), "{text}");
}

#[test]
fn a_target_of_another_width_replaces_the_data_layout() {
    let input = "target datalayout = \"e-i64:64\"\ntarget triple = \"spirv64\"\n\
                 @size = addrspace(1) global i32 ptrtoint (ptr getelementptr (ptr, ptr null, i32 3) to i32)\n\
                 define i32 @f(ptr %p) {\n  %slot = alloca ptr\n  store ptr %p, ptr %slot\n  ret i32 0\n}\n";
    let mut options = Options::default();
    options.target = Some("spirv32".parse().unwrap());
    let text =
        String::from_utf8(compile(input.as_bytes(), &options).unwrap().to_bytes(Format::Text))
            .unwrap();
    assert!(text.contains("Physical32") && !text.contains("Int64"), "{text}");
}

#[test]
fn the_output_is_the_same_for_any_number_of_threads() {
    // Large enough for threads to start, with constants, types and helpers that functions share.
    let mut input = String::new();
    for function in 0..40 {
        let ty = ["i16", "i32", "i64"][function % 3];
        input += &format!("define {ty} @f{function}({ty} %v0) {{\n");
        for n in 0..1000 {
            input += &format!("  %v{} = xor {ty} %v{n}, {}\n", n + 1, (n * function) % 997);
        }
        input += &format!("  %r = call {ty} @llvm.bswap.{ty}({ty} %v1000)\n  ret {ty} %r\n}}\n");
    }
    compile_alike_on_any_threads(&input, Options::default());
}

#[test]
fn kernels_for_vulkan_keep_their_variables_on_any_number_of_threads() {
    // Each kernel meets the shared tables in another order.
    const KERNELS: usize = 24;
    let mut input = String::new();
    for kernel in 0..KERNELS {
        input += &format!(
            "@table{kernel} = internal addrspace(3) global [64 x i32] undef
            define spir_kernel void @k{kernel}(ptr addrspace(1) %out, i32 %v0) {{\n"
        );
        for n in 0..KERNELS * 20 {
            let table = (kernel + n + 1) % KERNELS;
            input += &format!(
                "%p{n} = getelementptr i32, ptr addrspace(3) @table{table}, i32 %v{n}
                %v{} = load i32, ptr addrspace(3) %p{n}\n",
                n + 1
            );
        }
        input += &format!("store i32 %v{}, ptr addrspace(1) %out ret void }}\n", KERNELS * 20);
    }
    let mut options = Options::default();
    options.target = Some("spirv1.6-unknown-vulkan1.3-compute".parse().unwrap());
    let text = compile_alike_on_any_threads(&input, options);

    let tables = text.lines().filter(|line| line.contains("OpAccessChain"));
    let tables = tables.filter_map(|line| line.split_once("%table")?.1.split(' ').next());
    let expected =
        (0..KERNELS).flat_map(|kernel| (0..KERNELS * 20).map(move |n| (kernel + n + 1) % KERNELS));
    assert!(tables.map(|number| number.parse::<usize>().unwrap()).eq(expected));
}

/// Gives the module as readable text.
fn compile_alike_on_any_threads(input: &str, mut options: Options) -> String {
    let [one, two, four] = [1, 2, 4].map(|threads| {
        options.threads = std::num::NonZeroUsize::new(threads);
        compile(input.as_bytes(), &options).unwrap()
    });
    assert!(one.to_words() == two.to_words() && one.to_words() == four.to_words());
    String::from_utf8(one.to_bytes(Format::ReadableText)).unwrap()
}

#[test]
fn threads_compile_at_once() {
    let expected = words(KERNEL);
    let options = Options::default();
    std::thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(|| compile(KERNEL.as_bytes(), &options)));
        for thread in threads {
            assert_eq!(thread.join().unwrap().unwrap().to_words(), expected);
        }
    });
}

#[test]
fn a_phi_with_more_predecessors_than_an_instruction_holds_is_split() {
    const CASES: usize = 40_000;
    let each = |line: fn(usize) -> String| (0..CASES).map(line).collect::<String>();
    let input = format!(
        "define i32 @f(i32 %x) {{\nentry:\nswitch i32 %x, label %end [{}]\n{}end:\n%y = phi i32 [0, %entry]{}\nret i32 %y\n}}",
        each(|n| format!("i32 {n}, label %case{n}\n")),
        each(|n| format!("case{n}:\nbr label %end\n")),
        each(|n| format!(", [%x, %case{n}]")),
    );
    let text = String::from_utf8(
        compile(input.as_bytes(), &Options::default()).unwrap().to_bytes(Format::Text),
    )
    .unwrap();
    let entries = |line: &str| Some(line.split_once("OpPhi")?.1.split_whitespace().count() / 2);
    assert_eq!(
        text.lines().filter_map(entries).collect::<std::collections::BTreeSet<_>>(),
        [3, 7235, 16_383].into()
    );
}

#[test]
fn an_input_past_the_size_limit_is_refused_unread() {
    let error = compile(&vec![0; (1 << 30) + 1], &Options::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::LimitExceeded);
}
