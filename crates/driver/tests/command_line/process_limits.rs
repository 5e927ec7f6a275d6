//! The program under `ulimit`.

use crate::folder::Folder;

#[test]
fn threads_fit_under_a_cap_that_one_thread_meets() {
    let folder = Folder::new("address-space");
    let additions: String = (1..4000)
        .map(|at| format!("  %value{at} = xor i64 %value{}, {at:>24}\n", at - 1))
        .collect();
    let function = |number| {
        format!("define i64 @f{number}(i64 %value0) {{\n{additions}  ret i64 %value3999\n}}\n")
    };
    folder.write("big.ll", (0..16).map(function).collect::<String>());
    folder.script("ulimit -v 150000; $LLC -j1 -filetype=obj big.ll -o one; $LLC -j16 -filetype=obj big.ll -o many");
    assert!(folder.read("one") == folder.read("many"));
}

#[test]
fn a_small_input_starts_no_threads_under_a_tight_cap() {
    let folder = Folder::new("tight-address-space");
    let products: String =
        (1..240).map(|at| format!("%v{at} = mul i32 %v{}, %v0\n", at - 1)).collect();
    let kernel = |number| {
        format!(
            "define spir_kernel void @k{number}(ptr addrspace(1) %out, i32 %v0) {{
            {products} store i32 %v239, ptr addrspace(1) %out ret void }}\n"
        )
    };
    folder.write("small.ll", (0..8).map(kernel).collect::<String>());
    // The cap at which threads start and leave no room for the work depends on the build.
    folder.script(
        "ulimit -c 0
        compile() (ulimit -v $1; $LLC -j$2 -mtriple=spirv-unknown-vulkan1.3-compute small.ll -o $2)
        for cap in $(seq 20000 2000 80000); do
            if compile $cap 1 2>/dev/null; then compile $cap 2 || exit; fi
        done",
    );
    assert!(folder.read("1") == folder.read("2"));
}

#[test]
fn deep_nesting_compiles_on_a_small_main_stack() {
    let folder = Folder::new("small-stack");
    folder.write(
        "deep.ll",
        format!("@g = addrspace(1) global {}i8{} poison", "{".repeat(250), "}".repeat(250)),
    );
    folder.script("ulimit -s 128; $LLC deep.ll -o out");
    assert!(folder.read("out") == folder.run("deep.ll -o -"));
}
