//! Shaders with random control flow, validated and run on lavapipe.

use std::fs;

use anyhow::{Result, ensure};
use spirv_llc_tests::RandomShader;

use super::{Case, Workbench};

const SEEDS: u64 = 40;

pub(super) fn cases() -> Result<Vec<Case>> {
    let kinds = [("tangled", RandomShader::tangled as fn(u64) -> _), ("waves", RandomShader::with_waves)];
    let cases = kinds.into_iter().flat_map(|(kind, generate)| {
        (0..SEEDS).map(move |seed| {
            Case::new(format!("random_shaders/{kind}-{seed}"), move |bench| check(bench, generate(seed)))
        })
    });
    Ok(cases.collect())
}

fn check(bench: &Workbench, shader: RandomShader) -> Result<()> {
    let ir = bench.path("input.ll");
    fs::write(&ir, shader.ir)?;
    let module = bench.compile(&ir, &[])?;
    bench.validate(&module)?;
    let mut output = vec![0; 256];
    bench.run_shader(&module, &mut output, &[0; 256])?;
    let found: Vec<u32> = output.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect();
    ensure!(found.starts_with(&shader.expected), "expected {:?}\nfound {found:?}", shader.expected);
    Ok(())
}
