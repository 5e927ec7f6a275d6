//! What kernels leave in the buffer of `printf` on lavapipe, as the example host formats it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use spirv_llc_tests::Language;

use super::{Case, VULKAN_TRIPLE, Workbench};

/// Each has a name, clang's flag and the compiler's.
const BUILDS: [(&str, &str, Option<&str>); 4] = [
    ("plain", "-O2", None),
    ("unoptimized", "-O0", None),
    ("addresses", "-O2", Some("--buffers=addresses")),
    ("small-device", "-O2", Some("--avoid-spirv-capabilities=Int8,Int16,Int64")),
];

/// The words of the buffer after its count.
const CAPACITY: usize = (1 << 18) - 1;

type Check = fn(&Workbench, &Path, &Path) -> Result<()>;

const KERNELS: [(&str, &str, Check); 2] = [
    ("conversions", include_str!("conversions.cl"), prints_as_pocl_does),
    ("overflow", include_str!("overflow.cl"), keeps_whole_records),
];

pub(super) fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for (kernel, text, check) in KERNELS {
        for (build, level, flag) in BUILDS {
            cases.push(Case::new(format!("printing/{kernel}-{build}"), move |bench| {
                let source = bench.path("kernel.cl");
                fs::write(&source, text)?;
                check(bench, &source, &compile(bench, &source, level, flag)?)
            }));
        }
    }
    Ok(cases)
}

fn compile(bench: &Workbench, source: &Path, level: &str, flag: Option<&str>) -> Result<PathBuf> {
    let ir = bench.front_end(source, Language::OpenClC, &[level.to_owned()])?;
    let flags: Vec<_> = [VULKAN_TRIPLE].into_iter().chain(flag).map(str::to_owned).collect();
    let module = bench.compile(&ir, &flags)?;
    bench.validate(&module)?;
    Ok(module)
}

/// What the kernel prints. Its one argument goes to `0.bin`.
fn launch(bench: &Workbench, module: &Path, items: usize, argument: &str) -> Result<String> {
    let folder = bench.path("").display().to_string();
    let words = ["test", "--global", &items.to_string(), "--save", &folder, argument];
    bench.launch(module, &words.map(str::to_owned))
}

fn prints_as_pocl_does(bench: &Workbench, source: &Path, module: &Path) -> Result<()> {
    let input = bench.path("in.bin");
    fs::write(&input, 3_i32.to_le_bytes())?;
    let expected = bench.launch_on_pocl(source, "test", 1, &[input])?;
    let actual = launch(bench, module, 1, "i32:3")?;
    ensure!(!expected.is_empty() && actual == expected, "it prints\n{actual}and PoCL\n{expected}");
    Ok(())
}

fn keeps_whole_records(bench: &Workbench, _: &Path, module: &Path) -> Result<()> {
    const ITEMS: usize = 1024;
    let text = launch(bench, module, ITEMS, "i32x2")?;
    let mut words = 0;
    for line in text.lines() {
        let numbers = line.split(' ').map(str::parse).collect::<Result<Vec<i32>, _>>();
        let numbers = numbers.with_context(|| format!("`{line}` is no record"))?;
        let id = numbers[0];
        ensure!(numbers == [id, -id].repeat(2 - (id & 1) as usize), "`{line}` is no record");
        words += 1 + numbers.len();
    }
    ensure!(CAPACITY - words < 5, "the buffer had room for more than its {words} words");

    let printed = text.lines().count();
    let counts = [printed, 100 * ITEMS - printed].map(|count| (count as u32).to_le_bytes());
    ensure!(
        fs::read(bench.path("0.bin"))? == counts.concat(),
        "the calls that gave 0 are not the {printed} that printed"
    );
    Ok(())
}
