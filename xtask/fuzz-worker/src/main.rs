//! `fuzz-worker CORPUS OUT FIRST COUNT` takes a random walk for each seed: it mutates an input of
//! the corpus again and again, and goes on from each mutant that compiles.
//!
//! An input is a file `NAME.input`, with its flags in `NAME.flags`. `OUT` gets those that panic or
//! for which a stage leaves IR that is not valid, with `NAME.panic`, and those that give a new
//! module, with `NAME.spv`. If the process dies, `current.input` is the cause.
//!
//! IR whose name starts with `spirv_` is compiled first, and its module is what is mutated.

mod bytes;
mod grafts;
mod partners;
mod tokens;
mod words;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use fastrand::Rng;
use spirv_llc::cli::testing::{is_broken_stage, verifying};
use spirv_llc::{Builtins, Format, IrFormat, Options, ReverseOptions};
use spirv_llc_tests::archive;

const STEPS: u32 = 100;
/// One walk in this many links each mutant with a second module.
const LINKED_WALKS: u32 = 10;
/// Counted one at a time, so that a machine that was suspended loses only one.
const MAX_SECONDS: u32 = 20;
/// What a thread gets by default. A library's caller may have no more.
const STACK_SIZE: usize = 2 << 20;

const EXTRA_FLAGS: &[&str] = &[
    "--spirv-ext=all",
    "--spirv-max-version=1.0",
    "-mtriple=spirv32-unknown-unknown",
    "-mtriple=spirv64v1.6-unknown-unknown",
    "-mtriple=spirv1.6-unknown-vulkan1.3-compute",
    "-mtriple=spirv-unknown-vulkan1.1-compute",
    "--avoid-spirv-capabilities=Int8,Int16,Int64",
    "--buffers=addresses",
    "--buffers=bindings",
    "--spirv-debug-info-version=ocl-100",
    "--spv-emit-nonsemantic-debug-info",
];

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

#[derive(Clone)]
struct Input {
    bytes: Vec<u8>,
    flags: Vec<String>,
    stands_for_its_module: bool,
}

impl Input {
    fn is_bitcode(&self) -> bool {
        self.bytes.starts_with(b"BC")
    }

    fn is_spirv(&self) -> bool {
        self.bytes.starts_with(&words::MAGIC_NUMBER.to_le_bytes())
    }

    fn is_text(&self) -> bool {
        !self.is_bitcode() && !self.is_spirv()
    }

    /// An archive of this input and `partner`, which is sometimes damaged.
    fn archived_with(&self, partner: &[u8], rng: &mut Rng) -> Self {
        let mut members = [&self.bytes[..], partner];
        rng.shuffle(&mut members);
        let mut bytes = archive(&[("0.o", members[0]), ("1.o", members[1])]);
        if rng.u32(..8) == 0 {
            bytes::mutate(&mut bytes, rng);
        }
        Self { bytes, ..self.clone() }
    }

    fn options(&self) -> Result<Options> {
        let mut options =
            spirv_llc::cli::parse_options(&self.flags).map_err(|error| anyhow!(error))?;
        options.threads = Some(NonZeroUsize::MIN);
        Ok(verifying(options))
    }

    /// Saves the input beside what came of it.
    fn save(&self, path: &Path, extension: &str, outcome: &[u8]) -> Result<()> {
        fs::write(path.with_extension("input"), &self.bytes)?;
        fs::write(path.with_extension("flags"), self.flags.join(" "))?;
        Ok(fs::write(path.with_extension(extension), outcome)?)
    }
}

fn read_corpus(folder: &Path) -> Result<Vec<Input>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "input"));
    paths.sort();
    let read = |path: &Path| {
        let flags = fs::read_to_string(path.with_extension("flags"))?
            .split_whitespace()
            .map(str::to_owned)
            .collect();
        let stands_for_its_module =
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"spirv_"));
        Ok(Input { bytes: fs::read(path)?, flags, stands_for_its_module })
    };
    paths.iter().map(|path| read(path)).collect()
}

struct Fuzzer<'a> {
    corpus: &'a [Input],
    dictionary: tokens::Dictionary<'a>,
    out: &'a Path,
    current: File,
    modules: HashSet<Vec<u8>>,
    /// Tells the main thread that another input has started.
    heartbeat: mpsc::Sender<()>,
}

impl Fuzzer<'_> {
    fn walk(&mut self, seed: u64) -> Result<()> {
        let mut rng = Rng::with_seed(seed);
        let mut input = self.corpus[rng.usize(..self.corpus.len())].clone();
        if input.stands_for_its_module && !input.is_spirv() {
            let Ok(module) = spirv_llc::compile(&input.bytes, &input.options()?) else {
                return Ok(());
            };
            input.bytes = module.to_bytes(Format::Binary);
        }
        let own_flags = input.flags.len();
        input
            .flags
            .extend(EXTRA_FLAGS.iter().filter(|_| rng.u32(..10) == 0).map(|&flag| flag.to_owned()));
        if input.options().is_err() {
            input.flags.truncate(own_flags);
        }
        let options = input.options()?;
        fs::write(self.out.join("current.flags"), input.flags.join(" "))?;
        let partner = (rng.u32(..LINKED_WALKS) == 0).then(|| self.partner_for(&input, &mut rng));
        for step in 0..STEPS {
            let mut mutant = input.clone();
            for _ in 0..[1, 1, 1, 2, 3][rng.usize(..5)] {
                if input.is_spirv() && rng.u32(..8) != 0 {
                    words::mutate(&mut mutant.bytes, &mut rng);
                } else if input.is_spirv() || input.is_bitcode() || rng.u32(..8) == 0 {
                    bytes::mutate(&mut mutant.bytes, &mut rng);
                } else {
                    mutant.bytes = self.dictionary.mutate(&mutant.bytes, &mut rng);
                }
            }
            let archive = partner.as_ref().map(|partner| mutant.archived_with(partner, &mut rng));
            let path = self.out.join(format!("{seed}-{step}"));
            if self.gives_new_module(archive.as_ref().unwrap_or(&mutant), &options, &path)?
                // A walk that loses most of its input finds no more.
                && (input.bytes.len() * 3 / 4..input.bytes.len() + 2000).contains(&mutant.bytes.len())
            {
                input = mutant;
            }
        }
        Ok(())
    }

    /// Text to link with the mutants of `input`. If it is `input` itself, all their names meet.
    fn partner_for(&self, input: &Input, rng: &mut Rng) -> Vec<u8> {
        let texts: Vec<_> = self.corpus.iter().filter(|other| other.is_text()).collect();
        let other = rng.choice(texts).filter(|_| !input.is_text() || rng.bool());
        partners::weakened(&other.unwrap_or(input).bytes)
    }

    fn gives_new_module(&mut self, input: &Input, options: &Options, path: &Path) -> Result<bool> {
        self.current.rewind()?;
        self.current.write_all(&input.bytes)?;
        self.current.set_len(input.bytes.len() as u64)?;
        self.heartbeat.send(())?;
        let compile = || match spirv_llc::compile(&input.bytes, options) {
            Ok(module) => {
                // The other outputs must not panic either.
                drop((module.to_bytes(Format::ReadableText), module.reflection_json()));
                Ok(module.to_bytes(Format::Binary))
            }
            Err(error) if is_broken_stage(&error) => panic!("{error}"),
            Err(error) => Err(error.to_string()),
        };
        let translate = || {
            if input.is_spirv() {
                read_back(&input.bytes);
            }
            compile()
        };
        match std::panic::catch_unwind(translate) {
            Ok(Ok(module)) if !self.modules.contains(&module) => {
                input.save(path, "spv", &module)?;
                Ok(self.modules.insert(module))
            }
            Ok(_) => Ok(false),
            Err(_) => {
                let message = LAST_PANIC.lock().map_err(|error| anyhow!("{error}"))?.clone();
                input.save(path, "panic", message.as_bytes()).map(|()| false)
            }
        }
    }
}

/// Translates SPIR-V to IR with each family of builtins. Any error will do, but no panic.
fn read_back(spirv: &[u8]) {
    for (builtins, format) in [
        (Builtins::OpenCl12, IrFormat::Bitcode),
        (Builtins::OpenCl20, IrFormat::Text),
        (Builtins::Spirv, IrFormat::Bitcode),
    ] {
        let mut options = ReverseOptions::default();
        options.builtins = builtins;
        options.format = format;
        options.threads = Some(NonZeroUsize::MIN);
        drop(spirv_llc::reverse(spirv, &options));
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [corpus, out, first, count] = &arguments[..] else {
        bail!("usage: fuzz-worker CORPUS OUT FIRST COUNT")
    };
    let corpus = read_corpus(corpus.as_ref())?;
    let out = Path::new(out);
    let first = first.parse()?;
    let count = count.parse()?;
    let texts = corpus.iter().filter(|input| input.is_text()).map(|input| &input.bytes[..]);
    let (heartbeat, beats) = mpsc::channel();
    let dictionary = tokens::Dictionary::new(texts);
    let current = File::create(out.join("current.input"))?;
    let mut fuzzer =
        Fuzzer { corpus: &corpus, dictionary, out, current, modules: HashSet::new(), heartbeat };
    std::panic::set_hook(Box::new(|panic| {
        _ = LAST_PANIC.lock().map(|mut message| *message = panic.to_string());
    }));

    std::thread::scope(|scope| {
        let work = move || (first..).take(count).try_for_each(|seed| fuzzer.walk(seed));
        let worker =
            std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work)?;
        let mut inputs = 0u64;
        let mut seconds = 0;
        loop {
            match beats.recv_timeout(Duration::from_secs(1)) {
                Ok(()) => (inputs, seconds) = (inputs + 1, 0),
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) if seconds < MAX_SECONDS => seconds += 1,
                Err(RecvTimeoutError::Timeout) => {
                    eprintln!("the compiler did not end in {MAX_SECONDS} s");
                    std::process::exit(1);
                }
            }
        }
        worker.join().map_err(|_| anyhow!("the fuzzer panicked: {:?}", LAST_PANIC.lock()))??;
        println!("{inputs}");
        Ok(())
    })
}
