//! Every file under `fixtures/`: validated, assembled from its text, and run if it has `EXPECT`.

use std::fs;
use std::path::Path;

use anyhow::{Error, Result, anyhow, bail, ensure};
use spirv_llc_tests::Fixture;

use super::workbench::{layout_feature, reflection_of};
use super::{Case, Workbench};

pub(super) const BUFFER_BYTES: usize = 256;

pub(super) fn cases() -> Result<Vec<Case>> {
    let case = |fixture: Fixture| {
        Case::new(format!("fixtures/{}", fixture.name), move |bench| check(&fixture, bench))
    };
    Ok(Fixture::all()?.into_iter().map(case).collect())
}

fn check(fixture: &Fixture, bench: &Workbench) -> Result<()> {
    let directives = fixture.directives().map_err(Error::msg)?;
    let flags = &directives.flags;
    let ir = bench.front_end(&fixture.path, fixture.language, &directives.clang_flags)?;
    if !directives.errors.is_empty() {
        let messages = bench.refusal(&ir, flags)?;
        return directives
            .errors
            .run(&messages)
            .map_err(|error| anyhow!("{error} in:\n{messages}"));
    }

    let module = bench.compile(&ir, flags)?;
    match (bench.validate(&module), &directives.unknown_to_tools) {
        (Ok(()), None) => bench.check_text(&ir, flags, &module)?,
        (Ok(()), Some(_)) => bail!("the validator accepts the module: remove UNKNOWN-TO-TOOLS"),
        (Err(error), Some(complaint))
            if !complaint.is_empty() && error.to_string().contains(complaint) => {}
        (Err(error), _) => return Err(error),
    }
    let layout = reflection_of(&module)?.as_ref().and_then(layout_feature);
    ensure!(
        layout == directives.layout.as_deref(),
        "its blocks need the layout {layout:?}, but LAYOUT gives {:?}",
        directives.layout
    );
    if !directives.checks.is_empty() {
        let text = bench.compile_to_text(&ir, flags)?;
        let outcome = directives.checks.run(&String::from_utf8_lossy(&fs::read(&text)?));
        outcome.map_err(|error| anyhow!("{error} in {}", text.display()))?;
    }
    if !directives.expected_bytes.is_empty() {
        check_on_device(
            bench,
            &module,
            directives.work_items.unwrap_or(1),
            &directives.expected_bytes,
        )?;
    }
    if !directives.printed.is_empty() {
        let mut output = vec![0; BUFFER_BYTES];
        let said = bench.run_validated_shaders(&module, &mut output, &standard_input(), true)?;
        directives.printed.run(&said).map_err(|error| anyhow!("{error} in:\n{said}"))?;
    }
    Ok(())
}

/// The bytes of `in`.
pub(super) fn standard_input() -> Vec<u8> {
    (0..BUFFER_BYTES).map(|index| (37 * index + 11) as u8).collect()
}

/// Runs `test(out, in)` or the shaders, after which `out` must start with the `expected` bytes.
pub(super) fn check_on_device(
    bench: &Workbench,
    module: &Path,
    work_items: usize,
    expected: &[u8],
) -> Result<()> {
    ensure!(expected.len() <= BUFFER_BYTES, "EXPECT has more than {BUFFER_BYTES} bytes");
    let mut buffers = [vec![0; BUFFER_BYTES], standard_input()];
    match (reflection_of(module)?, &mut buffers) {
        (None, buffers) => bench.run_kernel(module, "test", work_items, buffers)?,
        (Some(reflection), [output, input]) if reflection["source"] == "opencl" => {
            bench.run_vulkan_kernel(module, output, input, work_items)?;
        }
        (Some(reflection), [output, input])
            if reflection["entry_points"][0]["stage"] != "compute" =>
        {
            bench.run_validated_shaders(module, output, input, false)?;
        }
        (Some(_), [output, input]) => bench.run_shader(module, output, input)?,
    }
    let actual = &buffers[0][..expected.len()];
    match actual.iter().zip(expected).position(|(actual, expected)| actual != expected) {
        Some(at) => {
            bail!("byte {at} differs\nexpected {}\n     got {}", hex(expected), hex(actual))
        }
        None => Ok(()),
    }
}

fn hex(bytes: &[u8]) -> String {
    let word = |word: &[u8]| word.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    bytes.chunks(4).map(word).collect::<Vec<_>>().join(" ")
}
