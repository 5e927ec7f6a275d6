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
fn deep_nesting_compiles_on_a_small_main_stack() {
    let folder = Folder::new("small-stack");
    folder.write(
        "deep.ll",
        format!("@g = addrspace(1) global {}i8{} poison", "{".repeat(250), "}".repeat(250)),
    );
    folder.script("ulimit -s 128; $LLC deep.ll -o out");
    assert!(folder.read("out") == folder.run("deep.ll -o -"));
}
