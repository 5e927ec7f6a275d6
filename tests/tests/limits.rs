//! Input past a limit of `docs/reference/limits.md` is refused as such, with a message that
//! states the limit.

use spirv_llc::{ErrorKind, Options, compile};
use spirv_llc_tests::{lines, shader};

#[track_caller]
fn assert_compiles(ir: &str) {
    if let Err(error) = compile(ir.as_bytes(), &Options::default()) {
        panic!("{error}");
    }
}

#[track_caller]
fn assert_refused(ir: &str, limit: &str) {
    let Err(error) = compile(ir.as_bytes(), &Options::default()) else { panic!("it compiles") };
    assert!(
        error.kind() == ErrorKind::LimitExceeded && error.to_string().contains(limit),
        "{error}"
    );
}

#[test]
fn integer_width() {
    let global = |bits| format!("@g = addrspace(1) global i{bits} 1");
    assert_compiles(&global(32_768));
    assert_refused(&global(32_769), "1 to 32768");
}

#[test]
fn width_of_a_product() {
    let function = |bits| {
        format!(
            "define i{bits} @f(i{bits} %x) {{\n\
             %r = call i{bits} @llvm.umul.fix.i{bits}(i{bits} %x, i{bits} %x, i32 3)\nret i{bits} %r\n}}"
        )
    };
    assert_compiles(&function(1024));
    assert_refused(&function(32_768), "32768");
}

#[test]
fn parameters() {
    let function =
        |count: usize| format!("define void @f(i32{}) {{ ret void }}", ", i32".repeat(count - 1));
    assert_compiles(&function(255));
    assert_refused(&function(256), "no more than 255 parameters");
}

#[test]
fn global_variables() {
    let globals = |count| lines(count, |at, _| format!("@g{at} = addrspace(1) global i8 0"));
    assert_compiles(&globals(65_535));
    assert_refused(&globals(65_536), "no more than 65535 global variables");
}

#[test]
fn local_variables_of_all_functions() {
    let function = |name: &str| {
        format!("define void @{name}() {{\n{}ret void\n}}\n", "alloca i8\n".repeat(1 << 18))
    };
    assert_refused(&(function("f") + &function("g")), "no more than 524287 local variables");
}

#[test]
fn length_of_a_name() {
    let function = |length| format!("define void @{}() {{ ret void }}", "f".repeat(length));
    assert_compiles(&function(200_000));
    assert_refused(&function(4 * 65_535), "65,535 words");
}

#[test]
fn size_of_a_type_in_a_shader() {
    let array = |length: u64| {
        let body = "b0: %p = getelementptr i32, ptr addrspace(3) @a, i32 %x\nstore i32 1, ptr addrspace(3) %p\nret void";
        shader(body) + &format!("@a = internal addrspace(3) global [{length} x i32] poison")
    };
    assert_compiles(&array((1 << 29) - 1));
    assert_refused(&array(1 << 29), "2 GiB");
}

#[test]
fn size_of_a_store_in_a_shader() {
    let ty = format!("[{} x i32]", (1 << 18) + 1);
    let globals = format!("@a = internal addrspace(3) global {ty} poison");
    let body = format!("b0: store {ty} zeroinitializer, ptr addrspace(3) @a\nret void");
    assert_refused(&(shader(&body) + &globals), "1048576 bytes");
}

#[test]
fn initialisers_of_a_shader() {
    let zeros = "[2097152 x i32]";
    let globals = lines(2, |at, _| {
        format!(
            "@a{at} = internal addrspace(10) global {{ i32, {zeros} }} {{ i32 1, {zeros} zeroinitializer }}"
        )
    });
    let body = lines(2, |at, _| {
        format!(
            "%p{at} = getelementptr i32, ptr addrspace(10) @a{at}, i32 %x\nstore i32 1, ptr addrspace(10) %p{at}"
        )
    });
    assert_refused(
        &(shader(&format!("b0: {body}ret void")) + &globals),
        "longer than 16777216 bytes",
    );
}
