//! `cargo xtask hot-code`: writes the linker script that gathers the functions which small compilations run.
//!
//! They are a quarter of the program. Spread over all of it, they make each process map nearly every page.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use regex_lite::Regex;

use super::{Bench, kernels};
use crate::tools::VALGRIND;
use crate::{process, workspace_root};

const HEADING: &str =
    "/* Written by `cargo xtask hot-code`. A line that no longer matches costs only start-up time. */";

/// The parts of a name that vary between builds and processors: Rust's hashes, in both manglings, and the instruction
/// set that glibc picks for a string function.
const VARIABLE_PARTS: [(&str, &str); 3] =
    [(r"17h[0-9a-f]{16}E.*", "17h*"), (r"Cs[0-9A-Za-z]{9,11}_|\.[0-9]+$", "*"), (r"-avx2.*", "-[ae]v*")];

pub(crate) fn write(arguments: &[String]) -> Result<()> {
    ensure!(arguments.is_empty(), "usage: cargo xtask hot-code");
    let bench = Bench::new()?;
    let members = members_of_libc(&bench.folder)?;
    let variable_parts = VARIABLE_PARTS.map(|(part, glob)| (Regex::new(part).expect("a valid pattern"), glob));
    let pattern = |function: String| {
        let name = members.get(&function).unwrap_or(&function).clone();
        let name = variable_parts.iter().fold(name, |name, (part, glob)| part.replace_all(&name, *glob).into_owned());
        match members.contains_key(&function) {
            true => format!("*libc.a:{name}(.text .text.*)"),
            false => format!("*(.text*.{name})"),
        }
    };

    // Each pattern, with how many of the bitcode files and how many of the text files run it.
    let mut counts = BTreeMap::<String, [usize; 2]>::new();
    for bitcode in kernels::darktable(&bench.folder)?.modules {
        for (form, input) in [bitcode.clone(), bitcode.with_extension("ll")].iter().enumerate() {
            let patterns: BTreeSet<String> = functions_run(&bench, input)?.into_iter().map(pattern).collect();
            patterns.into_iter().for_each(|pattern| counts.entry(pattern).or_default()[form] += 1);
        }
    }
    let mut ranked = Vec::from_iter(counts);
    ranked.sort_by_key(|&(_, [bitcode, text])| std::cmp::Reverse((bitcode, text)));
    let lines: String = ranked.iter().map(|(pattern, _)| format!("    {pattern}\n")).collect();
    let script = format!(
        "{HEADING}\nSECTIONS {{\n  .text.hot : {{\n    *crt*.o(.text .text.*)\n{lines}  }}\n}} INSERT BEFORE .text;\n"
    );
    Ok(fs::write(workspace_root().join("crates/driver/hot-code.ld"), script)?)
}

/// The symbols of the functions that compiling `input` enters.
fn functions_run(bench: &Bench, input: &Path) -> Result<BTreeSet<String>> {
    let profile = bench.folder.join("callgrind.out");
    let mut callgrind = VALGRIND.command("valgrind")?;
    callgrind.args(["--tool=callgrind", "--demangle=no", "--show-below-main=yes", "--compress-strings=no"]);
    callgrind.args(["--separate-recs=1", &format!("--callgrind-out-file={}", profile.display())]).arg(&bench.program);
    process::run(callgrind.arg("-filetype=obj").arg(input).arg("-o").arg(bench.folder.join("out.spv")), &bench.folder)?;
    let profile = fs::read_to_string(profile)?;
    let functions = profile.lines().filter_map(|line| line.strip_prefix("fn="));
    Ok(functions.filter(|name| !name.starts_with("0x")).map(str::to_owned).collect())
}

/// The member of glibc's archive that defines each function. Its functions have no sections of their own.
fn members_of_libc(folder: &Path) -> Result<BTreeMap<String, String>> {
    let archive = process::run(Command::new("cc").arg("-print-file-name=libc.a"), folder)?;
    let symbols = process::run(Command::new("nm").args(["-A", "-P", "--defined-only", archive.trim_end()]), folder)?;
    let line = Regex::new(r"\[(.*)\]: (\S+) [iTtW] ")?;
    Ok(line.captures_iter(&symbols).map(|found| (found[2].to_owned(), found[1].to_owned())).collect())
}
