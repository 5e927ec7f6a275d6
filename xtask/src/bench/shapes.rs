//! IR of size n, in the shapes that make compilers quadratic or overflow their stacks.

use spirv_llc_tests::lines;

pub(super) type Generator = fn(usize) -> String;

pub(super) const SHAPES: &[(&str, Generator)] = &[
    ("one long block", long_block),
    ("a chain of calls", call_chain),
    ("a chain of pointer phis", pointer_phis),
    ("a wide switch into a phi", wide_switch),
    ("many globals and types", many_globals),
    ("globals that point to each other", linked_globals),
    ("many kernels", many_kernels),
    ("many kernels on one chain of calls", kernels_on_a_chain),
    ("one deep loop nest", |n| kernel(&loop_nest(0, n / 4, "addrspace(1) %out"))),
    ("nested types and constants", nested_types),
    ("a chain of metadata", metadata_chain),
    ("wide integers and odd vectors", illegal_types),
    ("atomics that split their block", split_blocks),
    ("a shader's loop nests", shader_loop_nests),
    ("a shader's stack slots", shader_slots),
    ("a shader's slots in one deep branch", nested_slots),
    ("a shader's nested irreducible cycles", irreducible_nest),
    ("a shader's loop with many exits", loop_exits),
    ("a shader's selects among variables", select_chain),
    ("a shader's chain of inlined calls", inlined_chain),
];

const KERNEL_TRIPLE: &str = "target triple = \"spirv64\"\n";

/// Below the limits on nesting.
const DEPTH: usize = 100;

pub(super) fn kernel(body: &str) -> String {
    format!(
        "{KERNEL_TRIPLE}define spir_kernel void @k(ptr addrspace(1) %out, i32 %x0) {{\nentry:\n{body}ret void\n}}\n"
    )
}

fn shader(body: &str) -> String {
    format!(
        "target triple = \"spirv1.6-unknown-vulkan1.3-compute\"\n@cell = internal addrspace(3) global i32 undef\n\
         define void @main() \"hlsl.shader\"=\"compute\" \"hlsl.numthreads\"=\"1,1,1\" {{\nentry:\n{body}ret void\n}}\n"
    )
}

fn long_block(n: usize) -> String {
    kernel(
        &(lines(n, |i, j| format!("%x{j} = mul i32 %x{i}, {j}"))
            + &format!("store i32 %x{n}, ptr addrspace(1) %out\n")),
    )
}

/// Only the last function shows what the pointer points to.
pub(super) fn call_chain(n: usize) -> String {
    let n = n / 2;
    kernel("call void @f0(ptr addrspace(1) %out)\n")
        + &lines(n, |i, j| {
            format!(
                "define void @f{i}(ptr addrspace(1) %p) {{\ncall void @f{j}(ptr addrspace(1) %p)\nret void\n}}"
            )
        })
        + &format!(
            "define void @f{n}(ptr addrspace(1) %p) {{\nstore double 0.5, ptr addrspace(1) %p\nret void\n}}\n"
        )
}

pub(super) fn pointer_phis(n: usize) -> String {
    let n = n / 4;
    let steps = lines(n, |i, j| {
        format!(
            "%c{i} = icmp ult i32 %x0, {i}\nbr i1 %c{i}, label %step{i}, label %b{j}\n\
             step{i}:\n%q{i} = getelementptr i8, ptr addrspace(1) %p{i}, i64 8\nbr label %b{j}\n\
             b{j}:\n%p{j} = phi ptr addrspace(1) [%p{i}, %b{i}], [%q{i}, %step{i}]"
        )
    });
    kernel(&format!(
        "br label %b0\nb0:\n%p0 = freeze ptr addrspace(1) %out\n{steps}store i64 1, ptr addrspace(1) %p{n}\n"
    ))
}

fn wide_switch(n: usize) -> String {
    let n = n / 4;
    let cases = lines(n, |i, _| format!("i32 {i}, label %case{i}"));
    let arms = lines(n, |i, _| format!("case{i}:\nbr label %end"));
    let entries = lines(n, |i, j| format!(", [{j}, %case{i}]"));
    kernel(&format!(
        "switch i32 %x0, label %end [{cases}]\n{arms}end:\n%y = phi i32 [0, %entry]{entries}store i32 %y, ptr addrspace(1) %out\n"
    ))
}

fn many_globals(n: usize) -> String {
    let n = n / 4;
    kernel(&lines(n, |i, _| format!("store i32 %x0, ptr addrspace(1) @g{i}")))
        + &lines(n, |i, j| {
            format!("@g{i} = addrspace(1) global {{ i32, [{j} x i16] }} zeroinitializer")
        })
}

pub(super) fn linked_globals(n: usize) -> String {
    let n = n / 4;
    kernel("store ptr addrspace(1) @g0, ptr addrspace(1) %out\n")
        + &lines(n, |i, j| format!("@g{i} = addrspace(1) global ptr addrspace(1) @g{j}"))
        + &format!("@g{n} = addrspace(1) global i32 7\n")
}

pub(super) fn many_kernels(n: usize) -> String {
    let kernels = lines(n / 4, |i, _| {
        format!(
            "define spir_kernel void @k{i}(ptr addrspace(1) %p) {{\nstore i32 {i}, ptr addrspace(1) %p\nret void\n}}"
        )
    });
    format!("{KERNEL_TRIPLE}{kernels}")
}

/// Each kernel joins the chain at a link of its own.
fn kernels_on_a_chain(n: usize) -> String {
    let n = n / 5;
    let functions = lines(n, |i, j| {
        format!(
            "define spir_kernel void @k{i}() {{\ncall void @f{i}()\nret void\n}}\n\
             define void @f{i}() {{\nstore i32 0, ptr addrspace(1) @cell\ncall void @f{j}()\nret void\n}}"
        )
    });
    format!(
        "{KERNEL_TRIPLE}@cell = addrspace(1) global i32 0\n{functions}define void @f{n}() {{\nret void\n}}\n"
    )
}

/// Loops that test a cell of memory at the bottom. `nest` tells the names of several nests apart.
fn loop_nest(nest: usize, depth: usize, cell: &str) -> String {
    lines(depth, |i, _| format!("br label %head{nest}.{i}\nhead{nest}.{i}:"))
        + &lines(depth, |i, j| {
            let name = format!("{nest}.{i}");
            let level = depth - j;
            format!(
                "%v{name} = load volatile i32, ptr {cell}\n%c{name} = icmp eq i32 %v{name}, {i}\n\
                 br i1 %c{name}, label %head{nest}.{level}, label %exit{name}\nexit{name}:"
            )
        })
}

fn nested_types(n: usize) -> String {
    let towers = lines(n / DEPTH, |tower, _| {
        let types = lines(DEPTH, |i, j| format!("%t{tower}.{j} = type {{ i8, %t{tower}.{i} }}"));
        let opening: String =
            (1..=DEPTH).rev().map(|level| format!("%t{tower}.{level} {{ i8 1, ")).collect();
        let closing = " }".repeat(DEPTH);
        format!(
            "%t{tower}.0 = type {{ i32 }}\n{types}\
             @g{tower} = addrspace(1) global {opening}%t{tower}.0 {{ i32 {tower} }}{closing}"
        )
    });
    format!("{KERNEL_TRIPLE}{towers}")
}

fn metadata_chain(n: usize) -> String {
    kernel(
        "br label %loop\nloop:\n%c = icmp eq i32 %x0, 0\nbr i1 %c, label %loop, label %exit, !llvm.loop !0\nexit:\n",
    ) + &lines(n, |i, j| format!("!{i} = distinct !{{!{i}, !{j}}}"))
        + &format!("!{n} = !{{}}\n")
}

fn illegal_types(n: usize) -> String {
    let n = n / 10;
    let steps = lines(n, |i, j| {
        format!(
            "%s{i} = add i160 %w{i}, {j}\n%v{i} = bitcast i160 %s{i} to <5 x i32>\n\
             %u{i} = mul <5 x i32> %v{i}, %v{i}\n%w{j} = bitcast <5 x i32> %u{i} to i160"
        )
    });
    kernel(&format!(
        "%w0 = load i160, ptr addrspace(1) %out\n{steps}store i160 %w{n}, ptr addrspace(1) %out\n"
    ))
}

fn split_blocks(n: usize) -> String {
    kernel(&lines(n / 10, |i, j| {
        format!("%x{j} = atomicrmw nand ptr addrspace(1) %out, i32 %x{i} monotonic")
    }))
}

fn shader_loop_nests(n: usize) -> String {
    shader(&lines(n / (4 * DEPTH), |nest, _| loop_nest(nest, DEPTH, "addrspace(3) @cell")))
}

/// Unoptimised code: a slot for each variable, written under a branch.
fn shader_slots(n: usize) -> String {
    let n = n / 8;
    let steps = lines(n, |i, j| {
        format!(
            "%v{i} = load i32, ptr %slot{i}\n%c{i} = icmp eq i32 %v{i}, {i}\nstore i32 0, ptr %slot{j}\n\
             br i1 %c{i}, label %then{i}, label %join{i}\nthen{i}:\nstore i32 {j}, ptr %slot{j}\nbr label %join{i}\njoin{i}:"
        )
    });
    let slots = lines(n + 1, |i, _| format!("%slot{i} = alloca i32"));
    shader(&format!(
        "{slots}%first = load i32, ptr addrspace(3) @cell\nstore i32 %first, ptr %slot0\n{steps}\
         %last = load i32, ptr %slot{n}\nstore i32 %last, ptr addrspace(3) @cell\n"
    ))
}

/// Loads `%v{i}` from the cell, and branches on it.
fn test_cell(i: usize, if_true: &str, if_false: &str) -> String {
    format!(
        "%v{i} = load volatile i32, ptr addrspace(3) @cell\n%c{i} = icmp eq i32 %v{i}, {i}\n\
         br i1 %c{i}, label %{if_true}, label %{if_false}"
    )
}

/// Each level of the branch has a slot, which the next level reads.
fn nested_slots(n: usize) -> String {
    let n = n / 8;
    let levels = lines(n, |i, _| {
        format!(
            "store i32 {i}, ptr %slot{i}\n{}\nthen{i}:\n\
             %held{i} = load i32, ptr %slot{i}\nstore i32 %held{i}, ptr addrspace(3) @cell",
            test_cell(i, &format!("then{i}"), &format!("join{i}"))
        )
    });
    let joins = lines(n, |_, j| format!("br label %join{0}\njoin{0}:", n - j));
    shader(&(lines(n, |i, _| format!("%slot{i} = alloca i32")) + &levels + &joins))
}

/// Nests that are entered at every depth. They deepen with n, up to 1,000 levels.
fn irreducible_nest(n: usize) -> String {
    let depth = (n / 100).clamp(1, 1000);
    shader(&lines(n / (5 * depth), |nest, _| {
        let cases = lines(depth, |i, _| format!("i32 {i}, label %head{nest}.{i}"));
        format!(
            "%way{nest} = load i32, ptr addrspace(3) @cell\nswitch i32 %way{nest}, label %top{nest} [{cases}]\n\
             top{nest}:\n{}",
            loop_nest(nest, depth, "addrspace(3) @cell")
        )
    }))
}

/// Each exit uses a value of its own.
fn loop_exits(n: usize) -> String {
    let n = n / 8;
    let tests = lines(n, |i, j| {
        let test = test_cell(i, &format!("exit{i}"), &format!("test{j}"));
        format!(
            "test{i}:\n{test}\nexit{i}:\nstore i32 %v{i}, ptr addrspace(3) @cell\nbr label %end"
        )
    });
    shader(&format!("br label %test0\n{tests}test{n}:\nbr label %test0\nend:\n"))
}

fn select_chain(n: usize) -> String {
    let n = n / 8;
    let selects = lines(n, |i, j| {
        format!(
            "%c{i} = icmp eq i32 %x, {i}\n%p{j} = select i1 %c{i}, ptr addrspace(3) @g{i}, ptr addrspace(3) %p{i}"
        )
    });
    shader(&format!(
        "%p0 = freeze ptr addrspace(3) @cell\n%x = load i32, ptr addrspace(3) %p0\n{selects}\
         store i32 1, ptr addrspace(3) %p{n}\n"
    )) + &lines(n, |i, _| format!("@g{i} = internal addrspace(3) global i32 undef"))
}

/// A pointer goes down the chain and comes back, and is then passed to as many calls again.
fn inlined_chain(n: usize) -> String {
    const POINTER: &str = "ptr addrspace(3)";
    let n = n / 4;
    let uses = lines(n, |i, _| format!("%q{i} = call {POINTER} @f{n}({POINTER} %p)"));
    let links = lines(n, |i, j| {
        format!(
            "define internal {POINTER} @f{i}({POINTER} %p) {{\n%q = call {POINTER} @f{j}({POINTER} %p)\nret {POINTER} %q\n}}"
        )
    });
    shader(&format!("%p = call {POINTER} @f0({POINTER} @cell)\n{uses}"))
        + &links
        + &format!(
            "define internal {POINTER} @f{n}({POINTER} %p) {{\nstore i32 1, {POINTER} %p\nret {POINTER} %p\n}}\n"
        )
}
