//! Shaders whose control flow or calls nest too deep to keep as fixtures.

use rspirv::dr::{Block, Instruction, Module};
use rspirv::spirv::Op;

fn compile(ir: &str) -> Result<Module, String> {
    let module = spirv_llc::compile(ir.as_bytes(), &Default::default()).map_err(|error| error.to_string())?;
    rspirv::dr::load_words(module.to_words()).map_err(|error| error.to_string())
}

/// A shader whose entry point has this body, with `%x` a number that is not known and `@g` a variable.
fn shader(body: &str) -> String {
    format!(
        r#"target triple = "spirv1.6-unknown-vulkan1.3-compute"
@g = internal addrspace(3) global i32 poison
define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {{
  %x = load i32, ptr addrspace(3) @g
  br label %b0
{body}
}}"#
    )
}

fn loop_nest(depth: usize) -> String {
    let enter = (0..depth).map(|at| format!("b{at}: br label %b{}\n", at + 1));
    let latch = |at| format!("e{}: %c{at} = icmp eq i32 %x, {at}\nbr i1 %c{at}, label %b{at}, label %e{at}\n", at + 1);
    let blocks: String = enter.chain((0..depth).map(latch)).collect();
    shader(&format!("{blocks}b{depth}: br label %e{depth}\ne0: ret void"))
}

#[test]
fn loops_nest_up_to_the_limit_and_no_further() {
    assert_eq!(deepest_nesting(&compile(&loop_nest(1023)).unwrap()), 1023);
    let error = compile(&loop_nest(1024)).unwrap_err();
    assert!(error.contains("nest deeper than SPIR-V's limit of 1023") && error.contains("main"), "{error}");
}

#[test]
fn branches_nest_without_limit() {
    let level = |at| {
        let (test, next) = (format!("%c{at} = icmp ugt i32 %x, {at}"), at + 1);
        format!(
            "b{at}: {test}\nbr i1 %c{at}, label %b{next}, label %e{at}\ne{next}: store i32 {at}, ptr addrspace(3) @g\nbr label %e{at}\n"
        )
    };
    let blocks: String = (0..3000).map(level).collect();
    let module = compile(&shader(&format!("{blocks}b3000: br label %e3000\ne0: ret void"))).unwrap();
    assert!(deepest_nesting(&module) < 40);
}

#[test]
fn inlining_that_would_explode_is_refused_at_once() {
    let call = |at| format!("call void @f{at}(ptr %p)\n");
    let twice = |at| format!("define internal void @f{at}(ptr %p) {{ {} ret void }}\n", call(at + 1).repeat(2));
    let callees: String = (0..60).map(twice).collect();
    let caller = shader("b0: %p = alloca i32\ncall void @f0(ptr %p)\nret void");
    let error = compile(&format!("{caller}\n{callees}define internal void @f60(ptr %p) {{ ret void }}")).unwrap_err();
    assert!(error.contains("inlining would add more than"), "{error}");
}

fn deepest_nesting(module: &Module) -> usize {
    let mut open = Vec::new();
    let depth = |block: &Block| {
        open.pop_if(|merge| Some(*merge) == block.label_id());
        let is_merge = |inst: &&Instruction| matches!(inst.class.opcode, Op::SelectionMerge | Op::LoopMerge);
        open.extend(block.instructions.iter().filter(is_merge).map(|inst| inst.operands[0].unwrap_id_ref()));
        open.len()
    };
    module.functions[0].blocks.iter().map(depth).max().unwrap()
}
