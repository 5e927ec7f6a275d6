//! Shaders whose control flow, calls or chains of pointers are too long to keep as fixtures.

use std::collections::HashSet;

use rspirv::binary::Assemble;
use rspirv::dr::{Block, Instruction, Module};
use rspirv::spirv::Op;
use spirv_llc::cli::testing::verifying;
use spirv_llc_tests::{lines, shader};

fn compile(ir: &str) -> Result<Module, String> {
    let module = spirv_llc::compile(ir.as_bytes(), &verifying(Default::default()))
        .map_err(|error| error.to_string())?;
    rspirv::dr::load_words(module.to_words()).map_err(|error| error.to_string())
}

fn loop_nest(depth: usize) -> String {
    let enter = (0..depth).map(|at| format!("b{at}: br label %b{}\n", at + 1));
    let latch = |at| {
        format!(
            "e{}: %c{at} = icmp eq i32 %x, {at}\nbr i1 %c{at}, label %b{at}, label %e{at}\n",
            at + 1
        )
    };
    let blocks: String = enter.chain((0..depth).map(latch)).collect();
    shader(&format!("{blocks}b{depth}: br label %e{depth}\ne0: ret void"))
}

#[test]
fn loops_nest_up_to_the_limit_and_no_further() {
    assert_eq!(deepest_nesting(&compile(&loop_nest(1023)).unwrap()), 1023);
    let error = compile(&loop_nest(1024)).unwrap_err();
    assert!(
        error.contains("nest deeper than SPIR-V's limit of 1023") && error.contains("main"),
        "{error}"
    );
}

#[test]
fn branches_nest_without_limit() {
    let level = |at| {
        let test = format!("%c{at} = icmp ugt i32 %x, {at}");
        let next = at + 1;
        format!(
            "b{at}: {test}\nbr i1 %c{at}, label %b{next}, label %e{at}\ne{next}: store i32 {at}, ptr addrspace(3) @g\nbr label %e{at}\n"
        )
    };
    let blocks: String = (0..3000).map(level).collect();
    let module =
        compile(&shader(&format!("{blocks}b3000: br label %e3000\ne0: ret void"))).unwrap();
    assert!(deepest_nesting(&module) < 40);
}

#[test]
fn inlining_that_would_explode_is_refused_at_once() {
    let call = |at| format!("call void @f{at}(ptr %p)\n");
    let twice = |at| {
        format!("define internal void @f{at}(ptr %p) {{ {} ret void }}\n", call(at + 1).repeat(2))
    };
    let callees: String = (0..60).map(twice).collect();
    let caller = shader("b0: %p = alloca i32\ncall void @f0(ptr %p)\nret void");
    let error =
        compile(&format!("{caller}\n{callees}define internal void @f60(ptr %p) {{ ret void }}"))
            .unwrap_err();
    assert!(error.contains("inlining would add more than"), "{error}");
}

/// Compiles a shader at two sizes, and checks that twice the size takes about twice the words.
fn assert_linear(size: usize, generate: impl Fn(usize) -> String) {
    let [small, large] =
        [size, 2 * size].map(|size| compile(&generate(size)).unwrap().assemble().len());
    assert!(large < small * 9 / 4, "{small} words, then {large}");
}

#[test]
fn a_nest_that_is_entered_at_every_depth_stays_linear() {
    assert_linear(100, |depth| {
        let cases = lines(depth, |at, _| format!("i32 {at}, label %b{at}"));
        loop_nest(depth).replacen("br label %b0", &format!("switch i32 %x, label %b0 [{cases}]"), 1)
    });
}

#[test]
fn a_loop_whose_exits_each_use_a_value_stays_linear() {
    assert_linear(500, |exits| {
        let blocks = lines(exits, |at, next| {
            format!(
                "b{at}: %v{at} = load i32, ptr addrspace(3) @g\n%c{at} = icmp eq i32 %v{at}, %x\n\
                 br i1 %c{at}, label %e{at}, label %b{next}\ne{at}: store i32 %v{at}, ptr addrspace(3) @g\nret void"
            )
        });
        shader(&format!("{blocks}b{exits}: br label %b0"))
    });
}

/// Stores, `uses` times, through the last of a chain of selects among `count` variables besides
/// `@g`.
fn select_chain(count: usize, uses: usize) -> String {
    let chain = lines(count, |at, next| {
        format!(
            "%c{at} = icmp eq i32 %x, {at}\n%p{next} = select i1 %c{at}, ptr addrspace(3) @v{at}, ptr addrspace(3) %p{at}"
        )
    });
    let stores = lines(uses, |at, _| format!("store i32 {at}, ptr addrspace(3) %p{count}"));
    shader(&format!("b0: %p0 = freeze ptr addrspace(3) @g\n{chain}{stores}ret void"))
        + &lines(count, |at, _| format!("@v{at} = internal addrspace(3) global i32 poison"))
}

#[test]
fn a_chain_of_selects_reaches_every_variable_up_to_the_limit() {
    let module = compile(&select_chain(100, 1)).unwrap();
    let stores = module.all_inst_iter().filter(|inst| inst.class.opcode == Op::Store);
    assert_eq!(
        stores.map(|store| store.operands[0].unwrap_id_ref()).collect::<HashSet<_>>().len(),
        101
    );
    let error = compile(&select_chain(1024, 1024)).unwrap_err();
    assert!(error.contains("choose among more than 1048576 variables"), "{error}");
}

#[test]
fn too_many_large_arrays_of_pointers_are_refused() {
    let allocas = lines(300, |at, _| format!("%a{at} = alloca [8000 x ptr]"));
    let error = compile(&shader(&format!("b0: {allocas}ret void"))).unwrap_err();
    assert!(error.contains("have more than 2097152 members"), "{error}");
}

fn deepest_nesting(module: &Module) -> usize {
    let mut open = Vec::new();
    let depth = |block: &Block| {
        open.pop_if(|merge| Some(*merge) == block.label_id());
        let is_merge =
            |inst: &&Instruction| matches!(inst.class.opcode, Op::SelectionMerge | Op::LoopMerge);
        open.extend(
            block.instructions.iter().filter(is_merge).map(|inst| inst.operands[0].unwrap_id_ref()),
        );
        open.len()
    };
    module.functions[0].blocks.iter().map(depth).max().unwrap()
}

#[test]
fn a_loop_may_free_any_number_of_allocas() {
    let count = 300;
    let allocas = lines(count, |at, _| format!("%a{at} = alloca i32\ncall void @keep(ptr %a{at})"));
    let blocks =
        lines(count, |at, next| format!("b{at}: call void @keep(ptr null)\nbr label %b{next}"));
    let ends = lines(count, |at, _| format!("call void @llvm.lifetime.end.p0(ptr %a{at})"));
    let function = |ends: &str| {
        format!(
            "target triple = \"spirv64\"\ndeclare void @keep(ptr)\ndefine void @f(i1 %again) {{\nbr label %round\n\
             round: {allocas}br label %b0\n{blocks}b{count}: {ends}br i1 %again, label %round, label %done\n\
             done: ret void }}"
        )
    };
    // The software stack is the only array.
    let has_stack = |ends: &str| {
        let globals = compile(&function(ends)).unwrap().types_global_values;
        globals.iter().any(|global| global.class.opcode == Op::TypeArray)
    };
    let (_, all_but_one) = ends.split_once('\n').unwrap();
    assert!(!has_stack(&ends) && has_stack(all_but_one));
}
