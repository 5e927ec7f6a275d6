//! Kernels for Vulkan of size n, in the shapes that strain the analysis of pointers and the
//! interface.

use spirv_llc_tests::lines;

use super::shapes::{self, Generator, kernel};

pub(super) const SHAPES: &[(&str, Generator)] = &[
    ("many kernels", shapes::many_kernels),
    ("many kernels that share a function", shared_function),
    ("many arguments", many_arguments),
    ("many variables", many_variables),
    ("variables that point to each other", |n| shapes::linked_globals(n / 2)),
    ("many private objects that escape", escaping_objects),
    ("many generic pointers", generic_pointers),
    ("a chain of pointer phis", shapes::pointer_phis),
    ("a chain of calls with a buffer", shapes::call_chain),
    ("a chain of calls with private objects", private_chain),
];

/// Each passes it a buffer of its own.
fn shared_function(n: usize) -> String {
    lines(n / 4, |i, _| {
        format!(
            "define spir_kernel void @k{i}(ptr addrspace(1) %p) {{\n\
             call void @put(ptr addrspace(1) %p, i32 {i})\nret void\n}}"
        )
    }) + "define void @put(ptr addrspace(1) %p, i32 %x) noinline {\n\
          store i32 %x, ptr addrspace(1) %p\nret void\n}\n"
}

/// Kernels with as many as a function may have: buffers, values and local memory.
fn many_arguments(n: usize) -> String {
    const TRIPLES: usize = 80;
    let parameters = (0..TRIPLES)
        .map(|i| format!("ptr addrspace(1) %p{i}, i32 %x{i}, ptr addrspace(3) %l{i}"))
        .collect::<Vec<_>>()
        .join(", ");
    let body = lines(TRIPLES, |i, _| {
        format!("store i32 %x{i}, ptr addrspace(1) %p{i}\nstore i32 %x{i}, ptr addrspace(3) %l{i}")
    });
    lines(n / (5 * TRIPLES), |i, _| {
        format!("define spir_kernel void @k{i}({parameters}) {{\n{body}ret void\n}}")
    })
}

/// These, and the variables that point to each other, stay within the limit on a module's data.
fn many_variables(n: usize) -> String {
    let n = n / 4;
    kernel(&lines(n, |i, _| format!("store i32 %x0, ptr addrspace(1) @g{i}")))
        + &lines(n, |i, _| format!("@g{i} = addrspace(1) global i32 {i}"))
}

/// A linked list, which is then entered at a place that only the argument tells.
fn escaping_objects(n: usize) -> String {
    let n = n / 4;
    let nodes = lines(n + 1, |i, _| format!("%node{i} = alloca ptr"));
    let links = lines(n, |i, j| format!("store ptr %node{j}, ptr %node{i}"));
    kernel(&format!(
        "{nodes}{links}%at = getelementptr ptr, ptr %node0, i32 %x0\n%next = load ptr, ptr %at\n\
         %x = load i32, ptr %next\nstore i32 %x, ptr addrspace(1) %out\n"
    ))
}

/// Each may be private or global.
fn generic_pointers(n: usize) -> String {
    const GENERIC: &str = "ptr addrspace(4)";
    let steps = lines(n / 10, |i, j| {
        format!(
            "%c{i} = icmp eq i32 %x{i}, {i}\n%p{i} = select i1 %c{i}, {GENERIC} %near, {GENERIC} %far\n\
             %x{j} = load volatile i32, {GENERIC} %p{i}"
        )
    });
    kernel(&format!(
        "%cell = alloca i32\nstore i32 1, ptr %cell\n%near = addrspacecast ptr %cell to {GENERIC}\n\
         %far = addrspacecast ptr addrspace(1) %out to {GENERIC}\n{steps}"
    ))
}

/// Each function keeps its caller's pointer in an object of its own, and passes that on.
fn private_chain(n: usize) -> String {
    let n = n / 8;
    let links = lines(n, |i, j| {
        format!(
            "define i32 @f{i}(ptr %p) {{\n%own = alloca ptr\nstore ptr %p, ptr %own\n\
             %x = call i32 @f{j}(ptr %own)\nret i32 %x\n}}"
        )
    });
    kernel(
        "%first = alloca ptr\n%x = call i32 @f0(ptr %first)\nstore i32 %x, ptr addrspace(1) %out\n",
    ) + &links
        + &format!(
            "define i32 @f{n}(ptr %p) {{\n%q = load ptr, ptr %p\n%x = load i32, ptr %q\nret i32 %x\n}}\n"
        )
}
