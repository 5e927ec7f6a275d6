//! The recipes in the documentation, run as they are written.
//!
//! A recipe is one or more blocks of source that each start with `// NAME`, and the `sh` block
//! after them. If a `text` block comes next, the script must print it. Otherwise it must leave
//! `<kernel>.spv`, whose kernel maps each word of its second buffer to its first.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::workbench::{example_host, use_lavapipe};
use super::{Case, Workbench};
use crate::tools::CLANG;
use crate::{process, workspace_root};

const PAGES: [&str; 2] = ["README.md", "docs/guides/whole-programs.md"];
const WORK_ITEMS: u32 = 16;

/// What a kernel makes of a word.
type Model = fn(u32) -> u32;

const MODELS: [(&str, Model); 4] = [
    ("count_bits", u32::count_ones),
    ("digit_sum", |x| x.to_string().bytes().map(|digit| u32::from(digit - b'0')).sum()),
    ("areas", |x| if x % 2 == 0 { x * x } else { x * x / 2 }),
    ("fibonacci", |x| (0..x % 16).fold((0, 1), |(a, b), _| (b, a + b)).0),
];

struct Recipe {
    /// Each with its name.
    files: Vec<(String, String)>,
    script: String,
    printed: Option<String>,
}

pub(super) fn cases() -> Result<Vec<Case>> {
    let mut recipes = Vec::new();
    for page in PAGES {
        recipes.extend(recipes_in(&fs::read_to_string(workspace_root().join(page))?));
    }
    let mut cases = Vec::new();
    for recipe in recipes.extract_if(.., |recipe| recipe.printed.is_some()) {
        let name = format!("recipes/{}", recipe.files[0].0);
        cases.push(Case::new(name, move |bench| check_printed(bench, &recipe)));
    }
    ensure!(!cases.is_empty(), "no recipe shows what it prints");
    ensure!(recipes.len() == MODELS.len(), "each recipe needs one model");
    let case = |(kernel, model): (&'static str, Model)| {
        let flag = format!("--entry={kernel} ");
        let position = recipes.iter().position(|recipe| recipe.script.contains(&flag));
        let recipe =
            recipes.swap_remove(position.with_context(|| format!("no recipe has {flag}"))?);
        Ok(Case::new(format!("recipes/{kernel}"), move |bench| {
            check(bench, &recipe, kernel, model)
        }))
    };
    cases.into_iter().map(Ok).chain(MODELS.into_iter().map(case)).collect()
}

fn recipes_in(page: &str) -> Vec<Recipe> {
    let mut recipes = Vec::new();
    let mut files = Vec::new();
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let mut blocks = blocks.peekable();
    while let Some((language, text)) = blocks.next() {
        if let Some(name) = text.lines().next().and_then(|line| line.strip_prefix("// ")) {
            files.push((name.to_owned(), text.to_owned()));
        } else if language == "sh" && !files.is_empty() {
            recipes.push(Recipe {
                files: std::mem::take(&mut files),
                script: text.to_owned(),
                printed: blocks.next_if(|next| next.0 == "text").map(|next| next.1.to_owned()),
            });
        }
    }
    recipes
}

/// Writes the recipe's files, and gives the shell that runs its script.
fn prepare(bench: &Workbench, recipe: &Recipe) -> Result<Command> {
    for (name, text) in &recipe.files {
        fs::write(bench.path(name), text)?;
    }
    let programs = bench.path("bin");
    fs::create_dir(&programs)?;
    symlink(bench.compiler(), programs.join("spirv-llc"))?;
    symlink(example_host()?, programs.join("run-kernel"))?;
    for name in ["clang", "clang++"] {
        symlink(CLANG.prefix()?.join("bin/clang-23"), programs.join(name))?;
    }
    let path = process::path_starting_with(programs)?;
    let mut shell = Command::new("sh");
    shell.current_dir(bench.path("")).env("PATH", path).args(["-ec", &recipe.script]);
    Ok(shell)
}

fn check_printed(bench: &Workbench, recipe: &Recipe) -> Result<()> {
    let mut shell = prepare(bench, recipe)?;
    use_lavapipe(&mut shell)?;
    let said = bench.run(&mut shell)?;
    ensure!(Some(&said) == recipe.printed.as_ref(), "the script printed:\n{said}");
    Ok(())
}

fn check(bench: &Workbench, recipe: &Recipe, kernel: &str, model: Model) -> Result<()> {
    bench.run(&mut prepare(bench, recipe)?)?;
    let module = bench.path(&format!("{kernel}.spv"));
    bench.validate(&module)?;
    let words = |map: Model| -> Vec<u8> {
        (0..WORK_ITEMS).flat_map(|item| map(item * 1237 + 5).to_le_bytes()).collect()
    };
    let mut buffers = [words(|_| 0), words(|word| word)];
    bench.run_kernel(&module, kernel, WORK_ITEMS as usize, &mut buffers)?;
    ensure!(buffers[0] == words(model), "the kernel gave {:?}", buffers[0]);
    Ok(())
}
