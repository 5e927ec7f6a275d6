//! Shaders with random control flow, validated and run on lavapipe.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use spirv_llc_tests::RandomShader;

use super::{Case, Workbench};

const SEEDS: u64 = 40;

pub(super) fn cases() -> Result<Vec<Case>> {
    let kinds =
        [("tangled", RandomShader::tangled as fn(u64) -> _), ("waves", RandomShader::with_waves)];
    let cases = kinds.into_iter().flat_map(|(kind, generate)| {
        (0..SEEDS).map(move |seed| {
            Case::new(format!("random_shaders/{kind}-{seed}"), move |bench| {
                check(bench, generate(seed))
            })
        })
    });
    // Lavapipe takes minutes to compile this one, so only the interpreter of `cargo test` runs it.
    let sprawling = |bench: &Workbench| compile(bench, &RandomShader::sprawling(0)).map(drop);
    Ok(cases.chain([Case::new("random_shaders/sprawling".to_owned(), sprawling)]).collect())
}

fn compile(bench: &Workbench, shader: &RandomShader) -> Result<PathBuf> {
    let ir = bench.path("input.ll");
    fs::write(&ir, &shader.ir)?;
    let module = bench.compile(&ir, &[])?;
    bench.validate(&module)?;
    Ok(module)
}

fn check(bench: &Workbench, shader: RandomShader) -> Result<()> {
    let module = compile(bench, &shader)?;
    let mut output = vec![0; 256];
    bench.run_shader(&module, &mut output, &[0; 256])?;
    let found: Vec<u32> =
        output.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect();
    ensure!(found.starts_with(&shader.expected), "expected {:?}\nfound {found:?}", shader.expected);
    Ok(())
}
