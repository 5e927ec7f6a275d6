//! A large function may be selected before the rest of its module is read. That must change no word.

use spirv_llc::{Format, compile};
use spirv_llc_tests::lines;

/// Enough for a function to be selected early, and for two of them to start threads.
const STEPS: usize = 2500;

/// A function that shifts words along `%words`, after `prologue`.
fn large(name: &str, params: &str, prologue: &str) -> String {
    let steps = lines(STEPS, |at, next| {
        format!(
            "%at{at} = getelementptr i8, ptr %words, i64 {}\n\
             %word{at} = load i32, ptr %at{at}\n\
             %x{next} = call i32 @llvm.fshl.i32(i32 %x{at}, i32 %word{at}, i32 {})\n\
             store i32 %x{next}, ptr %at{at}",
            at % 64 * 4,
            at % 40,
        )
    });
    format!(
        "define void @{name}(ptr %words, i32 %x0{params}) {{\n{prologue}\n\
         store i32 0, ptr %words\n{steps}ret void\n}}\n"
    )
}

/// A kernel that passes its own memory to `@first`, and then runs `rest`.
fn kernel(arguments: &str, rest: &str) -> String {
    format!(
        "define spir_kernel void @k(ptr addrspace(1) %out, i1 %fails) {{\n\
         %own = alloca [64 x float]\ncall void @first(ptr %own, i32 1{arguments})\n\
         {rest}\nret void\n}}\n"
    )
}

/// `--verify-each` keeps every body to the end.
#[track_caller]
fn assert_same_words(ir: &str) {
    let ir = format!("{ir}{}", large("second", "", ""));
    let [kept, streamed, parallel] = ["--verify-each", "-j=1", "-j=4"].map(|flag| {
        let options = spirv_llc::cli::parse_options(&[flag.to_owned()]).unwrap();
        compile(ir.as_bytes(), &options).unwrap().to_bytes(Format::Binary)
    });
    assert!(kept == streamed && kept == parallel);
}

#[test]
fn a_function_that_stands_alone() {
    assert_same_words(&(kernel("", "") + &large("first", "", "")));
}

#[test]
fn a_parameter_that_only_the_caller_can_type() {
    assert_same_words(&(kernel(", ptr %own", "") + &large("first", ", ptr %unused", "")));
}

#[test]
fn a_signature_or_a_variable_that_is_legalized() {
    assert_same_words(&(kernel(", i24 1", "") + &large("first", ", i24 %odd", "")));
    for ty in ["i32", "i24", "[70000 x i8]"] {
        let variable = format!("@g = addrspace(1) global {ty} zeroinitializer\n");
        let first = large("first", "", "store i8 1, ptr addrspace(1) @g");
        assert_same_words(&(variable + &kernel("", "") + &first));
    }
}

#[test]
fn a_trap_elsewhere() {
    let check = "define void @check(i1 %fails) {\nbr i1 %fails, label %stop, label %go\n\
                 stop: call void @llvm.trap()\nunreachable\ngo: ret void\n}\n";
    let kernel = kernel("", "call void @check(i1 %fails)");
    for prologue in [
        "",
        "%swapped = call i32 @llvm.bswap.i32(i32 %x0)",
        "%old = atomicrmw add ptr %words, i32 1 monotonic",
        "call void @check(i1 false)",
    ] {
        assert_same_words(&(kernel.clone() + check + &large("first", "", prologue)));
    }
}

#[test]
fn a_variable_that_must_move() {
    let variable = "@count = global i32 0\n".to_owned();
    // Where its address is passed, every plain pointer becomes generic.
    for rest in ["store i32 1, ptr @count", "call void @second(ptr @count, i32 2)"] {
        assert_same_words(&(variable.clone() + &kernel("", rest) + &large("first", "", "")));
    }
    let first = large("first", "", "store i32 1, ptr @count");
    assert_same_words(&(variable + &kernel("", "") + &first));
}
