//! No input within the limits overflows a caller's stack of 128 kB. An overflow aborts this
//! program, and names the case.

use std::num::NonZeroUsize;
use std::path::Path;
use std::thread;

use spirv_llc::{DebugInfo, Format, Options, compile};
use spirv_llc_tests::{Fixture, Language, lines, shader};

const STACK_BYTES: usize = 128_000;

/// Both sides of the depth at which a compilation leaves the caller's stack, and just short of the
/// limit.
const DEPTHS: [usize; 8] = [12, 13, 14, 15, 16, 17, 31, 250];

/// The assembly or the error, as a caller with a small stack gets it.
fn compile_on_small_stack(name: &str, input: &[u8], options: &Options) -> Result<Vec<u8>, String> {
    let work = || match compile(input, options) {
        Ok(module) => Ok(module.to_bytes(Format::ReadableText)),
        Err(error) => Err(error.to_string()),
    };
    let caller = thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES);
    thread::scope(|scope| caller.spawn_scoped(scope, work).unwrap().join().unwrap())
}

fn with_debug_info() -> Options {
    let mut options = Options::default();
    options.debug_info = Some(DebugInfo::OpenCl100);
    options
}

/// Compiles a shape at each depth, and gives the assembly of the deepest.
#[track_caller]
fn assert_compiles(name: &str, shape: impl Fn(usize) -> String) -> String {
    let assembly = DEPTHS.map(|depth| {
        let name = format!("{name}, {depth} deep");
        compile_on_small_stack(&name, shape(depth).as_bytes(), &with_debug_info())
            .unwrap_or_else(|error| panic!("{name}: {error}"))
    });
    String::from_utf8_lossy(&assembly[DEPTHS.len() - 1]).into_owned()
}

fn nest(open: &str, inner: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + inner + &close.repeat(depth)
}

/// Structs `%t0` to `%t<depth>`, each of which holds the next, around a type that needs the
/// legalizer.
fn named_types(depth: usize) -> String {
    lines(depth, |at, next| format!("%t{at} = type {{ %t{next} }}"))
        + &format!("%t{depth} = type {{ i24, i8 }}\n")
}

/// A constant of type `%t0`.
fn named_constant(depth: usize) -> String {
    (1..=depth).map(|at| format!("{{ %t{at} ")).collect::<String>()
        + "{ i24 1, i8 2 }"
        + &" }".repeat(depth)
}

fn constant_expression(depth: usize) -> String {
    nest("add (i64 ", "ptrtoint (ptr addrspace(1) @g to i64)", ", i64 1)", depth)
}

#[test]
fn every_fixture() {
    for fixture in
        Fixture::all().unwrap().into_iter().filter(|fixture| fixture.language == Language::LlvmIr)
    {
        let directives = fixture.directives().unwrap();
        let options = spirv_llc::cli::parse_options(&directives.flags).unwrap();
        let outcome =
            compile_on_small_stack(&fixture.name, &std::fs::read(&fixture.path).unwrap(), &options);
        assert_eq!(outcome.is_ok(), directives.errors.is_empty(), "{}", fixture.name);
    }
}

#[test]
fn bitcode() {
    for name in ["llvm7.bc", "llvm23.bc", "records.bc", "deep.bc"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/bitcode").join(name);
        compile_on_small_stack(name, &std::fs::read(path).unwrap(), &with_debug_info()).unwrap();
    }
}

#[test]
fn types() {
    for (open, close) in [("{", "}"), ("[1 x ", "]")] {
        assert_compiles("a copy", |depth| {
            let ty = nest(open, "i24", close, depth);
            format!(
                "define {ty} @f(ptr %p, {ty} %new) {{\n%old = load {ty}, ptr %p\nstore {ty} %new, ptr %p\nret {ty} %old }}"
            )
        });
    }
    assert_compiles("typed pointers", |depth| {
        format!("define void @f(i32{} %p) {{ ret void }}", "*".repeat(depth))
    });
    assert_compiles("a shader's copy", |depth| {
        let body = "b0: %local = alloca %t0\n%v = load %t0, ptr addrspace(10) @from\nstore %t0 %v, ptr %local\n\
                    %w = load %t0, ptr %local\nstore %t0 %w, ptr addrspace(3) @to\nret void";
        let globals = format!(
            "@from = internal addrspace(10) global %t0 {}\n@to = internal addrspace(3) global %t0 poison\n",
            named_constant(depth)
        );
        named_types(depth) + &globals + &shader(body)
    });
}

#[test]
fn constants() {
    assert_compiles("an initialiser", |depth| {
        named_types(depth) + &format!("@g = addrspace(1) global %t0 {}", named_constant(depth))
    });
    assert_compiles("an operand", |depth| {
        named_types(depth)
            + &format!(
                "define void @f(ptr %p) {{ store %t0 {}, ptr %p ret void }}",
                named_constant(depth)
            )
    });
    assert_compiles("an expression", |depth| {
        let sum = constant_expression(depth);
        format!(
            "@g = addrspace(1) global i8 0\n@h = addrspace(1) global i64 {sum}\ndefine i64 @f() {{ ret i64 {sum} }}"
        )
    });
    assert_compiles("aliases", |depth| {
        lines(depth, |at, next| format!("@g{at} = internal alias i8, ptr addrspace(1) @g{next}"))
            + &format!(
                "@g{depth} = addrspace(1) global i8 0\ndefine ptr addrspace(1) @f() {{ ret ptr addrspace(1) @g0 }}"
            )
    });
}

#[test]
fn chains_of_pointers() {
    assert_compiles("stack slots", |depth| {
        let slots = lines(depth + 1, |at, _| format!("%p{at} = alloca ptr"));
        let stores = lines(depth, |at, next| format!("store ptr %p{at}, ptr %p{next}"));
        format!("define void @f() {{\n{slots}{stores}ret void }}")
    });
    assert_compiles("loads", |depth| {
        let loads = lines(depth, |at, next| format!("%p{next} = load ptr, ptr %p{at}"));
        format!("define void @f(ptr %p0) {{\n{loads}store i32 1, ptr %p{depth}\nret void }}")
    });
}

#[test]
fn a_call_with_many_pointers_in_a_shader() {
    // Twelve are the most that pass the limit on combinations, and so recurse deepest. A later
    // stage refuses the import.
    for (count, reason) in [(12, "cannot import"), (255, "combinations")] {
        let pointers = |pointer| vec![pointer; count].join(", ");
        let caller =
            shader(&format!("b0: call void @f({})\nret void", pointers("ptr addrspace(3) @byte")));
        let callee = format!("declare void @f({})", pointers("ptr addrspace(3)"));
        let ir = format!("{caller}@byte = internal addrspace(3) global i8 poison\n{callee}");
        let error = compile_on_small_stack("many pointers", ir.as_bytes(), &Options::default())
            .unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn metadata() {
    assert_compiles("tuples", |depth| {
        format!("!spirv.Source = !{{!0}}\n!0 = {}", nest("!{", "i32 1", "}", depth))
    });
}

#[test]
fn debug_info_loses_nothing_to_a_small_stack() {
    let assembly = assert_compiles("debug info", |depth| {
        let links = depth.min(100);
        let types = lines(links, |at, next| {
            format!(
                "!1{at:03} = !DIDerivedType(tag: DW_TAG_pointer_type, size: 64, baseType: !1{next:03})"
            )
        });
        let scopes = lines(links, |at, next| {
            format!("!2{at:03} = distinct !DILexicalBlock(scope: !2{next:03}, file: !1, line: 1)")
        });
        format!(
            r#"define void @f(i32 %x) !dbg !2{links:03} {{
              #dbg_value(i32 %x, !2, !DIExpression(), !3)
              ret void, !dbg !3
            }}
            !llvm.dbg.cu = !{{!0}}
            !0 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !1, emissionKind: FullDebug)
            !1 = !DIFile(filename: "k.cl", directory: ".")
            !2 = !DILocalVariable(name: "x", scope: !2000, file: !1, line: 1, type: !1000)
            !3 = !DILocation(line: 1, scope: !2000)
            {types}!1{links:03} = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
            {scopes}!2{links:03} = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{{null}}),
              spFlags: DISPFlagDefinition, unit: !0)"#
        )
    });
    assert_eq!(assembly.matches("DebugTypePointer").count(), 100);
    assert_eq!(assembly.matches("DebugLexicalBlock").count(), 100);
}

#[test]
fn mangled_names() {
    for (open, close) in [("P", ""), ("N1aI", "EE"), ("PU3AS1", "")] {
        assert_compiles("a mangled name", |depth| {
            let name = format!("_Z7unknown{}", nest(open, "i", close, depth));
            format!(
                "declare void @{name}(ptr)\ndefine void @f(ptr %p) {{ call void @{name}(ptr %p) ret void }}"
            )
        });
    }
}

#[test]
fn the_widest_numbers() {
    let ir = "define void @f(ptr %p) {\n%a = load i32768, ptr %p\n%b = add i32768 %a, 1\n\
              %v = bitcast i32768 %b to <8192 x i4>\n%w = add <8192 x i4> %v, %v\nstore <8192 x i4> %w, ptr %p\nret void }";
    compile_on_small_stack("the widest numbers", ir.as_bytes(), &Options::default()).unwrap();
}

#[test]
fn errors_that_print_what_is_deep() {
    for depth in DEPTHS {
        let ty = nest("{", "i8", "}", depth);
        let sum = constant_expression(depth);
        for (ir, expected) in [
            (format!("@g = global {ty} 1"), "i8 }"),
            (
                format!(
                    "@g = addrspace(1) global i8 0\ndefine i64 @f() {{\n%x = add i64 %x, {sum}\nret i64 %x }}"
                ),
                "instruction:",
            ),
        ] {
            let error =
                compile_on_small_stack("an error", ir.as_bytes(), &Options::default()).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}

#[test]
fn a_deep_body_that_another_thread_reads() {
    let additions = lines(10_000, |at, next| format!("%x{next} = add i32 %x{at}, {at:>32}"));
    let ty = nest("{", "i8", "}", 250);
    let function =
        |name| format!("define void @f{name}(i32 %x0) {{\nalloca {ty}\n{additions}ret void }}\n");
    let mut options = Options::default();
    options.threads = NonZeroUsize::new(2);
    compile_on_small_stack("threads", (function(0) + &function(1)).as_bytes(), &options).unwrap();
}
