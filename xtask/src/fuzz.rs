//! `cargo xtask fuzz`: mutants of our fixtures must each give a valid module or an error.
//!
//! `fuzz-worker` makes and compiles the mutants. This side builds its corpus, validates its modules
//! and keeps one input for each kind of fault.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use spirv_llc_tests::{Fixture, assemble, assembly_fixtures};

use crate::conformance::{VULKAN_TRIPLE, Workbench, validator};
use crate::process::{Outcome, Profile};
use crate::tools::{CLANG, SPIRV_TOOLS};
use crate::{differential, process, workspace_root};

/// The seeds that one worker takes. Each is a walk of a hundred mutants.
const ROUND: u64 = 50;
const CI_ROUNDS: u64 = 4;
/// In KiB. An input that needs more has found a fault.
const MEMORY_LIMIT: u32 = 3 << 20;
/// What `spirv-val` says under extensions that it does not know, beside what the fixtures list.
const EXCUSES: [&str; 4] = [
    "Invalid capability operand",
    "doesn't support BFloat16 type",
    "Unhandled operand type",
    "ContinuedINTEL must appear in a block",
];
/// A type given as SPIR-V's own words, which are emitted as they are written.
const INLINE_TYPE: &str = "\"spirv.Type\"";

struct Campaign {
    folder: PathBuf,
    worker: PathBuf,
    /// What SPIRV-Tools says of the extensions that it does not know.
    excuses: Vec<String>,
    /// How often each kind of fault was seen.
    faults: BTreeMap<String, u32>,
    inputs: u64,
    modules: u64,
}

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let mut seconds = None;
    let mut first = 0;
    let mut only = "";
    let mut fixtures = Fixture::all()?;
    for pair in arguments.chunks(2) {
        match pair {
            [flag, number] if flag == "--seconds" => {
                seconds = Some(Duration::from_secs(number.parse()?))
            }
            [flag, number] if flag == "--first-seed" => first = number.parse()?,
            [flag, folder] if flag == "--corpus" => fixtures.extend(Fixture::under(folder.into())?),
            [flag, text] if flag == "--only" => only = text,
            _ => bail!("expected --seconds N, --first-seed N, --only TEXT or --corpus FOLDER"),
        }
    }
    let worker = match seconds {
        Some(_) => process::build_program_in("fuzz-worker", Profile::Fuzz)?,
        None => process::build_program("fuzz-worker")?,
    };
    let folder = process::target_folder()?.join("fuzzing");
    let excuses = write_corpus(&fixtures, only, &folder)?;
    process::empty_folder(&folder.join("faults"))?;
    let mut campaign =
        Campaign { folder, worker, excuses, faults: BTreeMap::new(), inputs: 0, modules: 0 };

    let start = Instant::now();
    let mut next = first;
    while seconds.map_or(next < first + CI_ROUNDS * ROUND, |seconds| start.elapsed() < seconds) {
        campaign.round(next)?;
        next += ROUND;
    }
    let Campaign { inputs, modules, faults, folder, .. } = campaign;
    let time = start.elapsed().as_secs();
    println!(
        "fuzz: seeds {first} to {}, {inputs} inputs, {modules} modules validated, {time} s",
        next - 1
    );
    let kinds = faults.len();
    let total = faults.values().sum::<u32>();
    ensure!(
        kinds == 0,
        "{total} faults of {kinds} kinds; one of each is in {}",
        folder.join("faults").display()
    );
    Ok(())
}

/// Writes every fixture as text, as bitcode and as SPIR-V, and a few random programs, if their
/// names hold `only`. Returns the fixtures' excuses.
fn write_corpus(fixtures: &[Fixture], only: &str, folder: &Path) -> Result<Vec<String>> {
    let corpus = folder.join("corpus");
    let mut excuses = Vec::new();
    process::empty_folder(&corpus)?;
    let add = |name: &str, bytes: &[u8], flags: &[String]| {
        if !name.contains(only) {
            return Ok(());
        }
        let path = corpus.join(name.replace(['/', '.'], "_"));
        fs::write(path.with_extension("input"), bytes)?;
        fs::write(path.with_extension("flags"), flags.join(" "))
    };
    for fixture in fixtures {
        // The comments of other projects' files are not our directives.
        let directives = fixture.directives().unwrap_or_default();
        let [text, bitcode] =
            encodings(fixture, &directives.clang_flags, &folder.join("cache").join(&fixture.name))?;
        add(&fixture.name, &text, &directives.flags)?;
        let has_kernel = String::from_utf8_lossy(&text).contains("spir_kernel");
        if has_kernel && !directives.expected_bytes.is_empty() {
            let flags = [&directives.flags[..], &[VULKAN_TRIPLE.to_owned()]].concat();
            add(&format!("vulkan-kernels/{}", fixture.name), &text, &flags)?;
        }
        if !bitcode.is_empty() && !String::from_utf8_lossy(&text).contains(INLINE_TYPE) {
            add(&format!("{}.bc", fixture.name), &bitcode, &directives.flags)?;
        }
        if directives.errors.is_empty() && !String::from_utf8_lossy(&text).contains("hlsl") {
            add(&format!("spirv/{}", fixture.name), &text, &directives.flags)?;
        }
        excuses.extend(directives.unknown_to_tools);
    }
    for entry in fs::read_dir(workspace_root().join("fixtures/bitcode"))? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|extension| extension == "bc") {
            add(&entry.file_name().to_string_lossy(), &fs::read(entry.path())?, &[])?;
        }
    }
    for (name, text) in assembly_fixtures()? {
        add(&format!("spirv/{name}"), &assemble(&text), &[])?;
    }
    for seed in 0..10 {
        let program = differential::program(seed);
        add(&format!("random{seed}"), program.as_bytes(), &[])?;
        add(&format!("vulkan-kernels/random{seed}"), program.as_bytes(), &[VULKAN_TRIPLE.into()])?;
    }
    ensure!(fs::read_dir(&corpus)?.next().is_some(), "no input's name holds `{only}`");
    Ok(excuses)
}

/// A fixture's IR as text and, unless clang refuses it, as bitcode. They are kept in `cache` until
/// it changes.
fn encodings(fixture: &Fixture, clang_flags: &[String], cache: &Path) -> Result<[Vec<u8>; 2]> {
    let (source, [stamp, text, bitcode]) =
        (fs::read(&fixture.path)?, ["source", "ir.ll", "ir.bc"].map(|n| cache.join(n)));
    if !fs::read(&stamp).is_ok_and(|cached| cached == source) {
        let bench = Workbench::new(Path::new("spirv-llc"), cache)?;
        let compiled = bench.front_end(&fixture.path, fixture.language, clang_flags)?;
        // A seed must give the same mutants in any checkout, so no input may hold its path.
        let mut ir = String::from_utf8_lossy(&fs::read(compiled)?).into_owned();
        for folder in [&CLANG.prefix()?, workspace_root()] {
            ir = ir.replace(&*folder.to_string_lossy(), ".");
        }
        fs::write(&text, &ir)?;
        let triple =
            ir.split_once("target triple = \"").and_then(|parts| parts.1.split('"').next());
        let mut clang = CLANG.command("clang-23")?;
        clang.args([
            "-cc1",
            "-emit-llvm-bc",
            "-disable-llvm-passes",
            "-triple",
            triple.unwrap_or("spirv64"),
        ]);
        clang.current_dir(cache).args(["ir.ll", "-o", "ir.bc"]);
        if !process::attempt(&mut clang, cache)?.status.success() {
            fs::write(&bitcode, [])?;
        }
        fs::write(stamp, source)?;
    }
    Ok([fs::read(text)?, fs::read(bitcode)?])
}

impl Campaign {
    fn round(&mut self, first: u64) -> Result<()> {
        let out = self.folder.join("round");
        process::empty_folder(&out)?;
        let mut worker = Command::new("sh");
        worker
            .args(["-c", &format!("ulimit -v {MEMORY_LIMIT}; exec \"$@\""), "sh"])
            .arg(&self.worker);
        worker
            .arg(self.folder.join("corpus"))
            .arg(&out)
            .args([first, ROUND].map(|number| number.to_string()));
        let outcome = process::attempt(worker.env("RUST_BACKTRACE", "0"), &self.folder)?;
        match outcome.said.trim().parse::<u64>() {
            Ok(inputs) if outcome.status.success() => self.inputs += inputs,
            _ => self.fault(
                &out.join("current"),
                &format!("{} ({})", outcome.said.trim(), outcome.status),
            )?,
        }

        // The validator takes a folder at a time, so modules are sorted by the rules that they must
        // follow.
        let mut validators = BTreeMap::new();
        for entry in fs::read_dir(&out)?.collect::<Result<Vec<_>, _>>()? {
            let path = entry.path();
            match path.extension().and_then(|extension| extension.to_str()) {
                Some("panic") => self.fault(&path, &fs::read_to_string(&path)?)?,
                Some("spv") => {
                    let (environment, command) = validator(&path)?;
                    fs::create_dir_all(out.join(&environment))?;
                    fs::rename(&path, out.join(&environment).join(entry.file_name()))?;
                    validators.insert(environment, command);
                    self.modules += 1;
                }
                _ => {}
            }
        }
        for (environment, mut command) in validators {
            let modules = out.join(environment);
            let outcome = process::attempt(command.arg(&modules), &self.folder)?;
            if matches!(outcome.status.code(), Some(0 | 1)) {
                let said = format!("\n{}", outcome.said);
                let mut reports =
                    said.split("\nerror: ").skip(1).filter_map(|report| report.split_once(".spv:"));
                reports.try_for_each(|(module, message)| self.judge(Path::new(module), message))?;
                continue;
            }
            // A module has crashed the validator, which must not hide the others.
            for entry in fs::read_dir(modules)? {
                let module = entry?.path();
                let outcome = self.validate_alone(&module)?;
                if !outcome.status.success() {
                    self.judge(&module, &format!("{} ({})", outcome.said.trim(), outcome.status))?;
                }
            }
        }
        Ok(())
    }

    /// The validator crashes where it would quote a source that has no text. Its verdict on such a
    /// module is taken without the debug info.
    fn validate_alone(&self, module: &Path) -> Result<Outcome> {
        let outcome = process::attempt(validator(module)?.1.arg(module), &self.folder)?;
        if outcome.status.code().is_some() {
            return Ok(outcome);
        }
        let mut strip = SPIRV_TOOLS.command("spirv-opt")?;
        strip.args(["--skip-validation", "--strip-nonsemantic", "-o"]).args([module, module]);
        process::attempt(&mut strip, &self.folder)?;
        let retried = process::attempt(validator(module)?.1.arg(module), &self.folder)?;
        // If it now passes, the fault was in the debug info.
        Ok(if retried.status.success() { outcome } else { retried })
    }

    /// Counts the validator's `message` on a module of this round as a fault, unless it is excused.
    fn judge(&mut self, module: &Path, message: &str) -> Result<()> {
        let input =
            self.folder.join("round").join(module.file_name().context("a module has a name")?);
        if self.is_excused(&input, message)? { Ok(()) } else { self.fault(&input, message) }
    }

    /// Whether the validator's `message` on the module of the input at `path` shows no fault of
    /// ours.
    fn is_excused(&self, path: &Path, message: &str) -> Result<bool> {
        let has_extensions =
            fs::read_to_string(path.with_extension("flags"))?.contains("spirv-ext");
        Ok(has_extensions && EXCUSES.iter().any(|excuse| message.contains(excuse))
            || self.excuses.iter().any(|excuse| message.contains(excuse))
            || String::from_utf8_lossy(&fs::read(path.with_extension("input"))?)
                .contains(INLINE_TYPE))
    }

    /// Counts a fault of the input at `path`, and keeps the input if the fault is of a new kind.
    fn fault(&mut self, path: &Path, message: &str) -> Result<()> {
        let number = self.faults.len();
        let count = self.faults.entry(kind_of(message)).or_default();
        *count += 1;
        if *count == 1 {
            let kept = self.folder.join("faults").join(number.to_string());
            for extension in ["input", "flags"] {
                fs::copy(path.with_extension(extension), kept.with_extension(extension))?;
            }
            println!("FAULT {number}: {}", message.trim().replace('\n', "\n    "));
        }
        Ok(())
    }
}

/// A panic's place, or the start of a message without its numbers and names.
fn kind_of(message: &str) -> String {
    let line = message.lines().next().unwrap_or_default();
    if line.starts_with("panicked") {
        return line.to_owned();
    }
    let is_plain = |word: &&str| word.bytes().all(|byte| byte.is_ascii_alphabetic());
    line.split([' ', ':', ',']).filter(is_plain).take(14).collect()
}
