//! What a command line asks for.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap::ArgMatches;
use clap_complete::Shell;
use spirv_llc_codegen::Stage;

use super::arguments::{expand_response_files, normalize_dashes};
use super::files::Stream;
use super::flags::{self, FileType};
use crate::pipeline::Inspection;
use crate::{Capability, DebugInfo, Dialect, Format, Options};

pub(super) enum Request {
    Compile(Box<Job>),
    Help(String),
    Version,
    Completions(Shell),
}

pub(super) struct Job {
    pub input: Stream,
    pub output: Stream,
    /// `None` for no output.
    pub format: Option<Format>,
    pub options: Options,
    pub inspection: Inspection,
}

/// What the name of the program, or of the link to it, says.
#[derive(Default)]
pub(super) struct Persona {
    dialect: Dialect,
    /// The `N` of `llvm-spirv-N` or `llc-N`.
    pub llvm_major: Option<u32>,
}

impl Persona {
    pub(super) fn of(program: &OsStr) -> Self {
        let name = Path::new(program).file_stem().unwrap_or_default().to_string_lossy();
        Self {
            dialect: if name.contains("llvm-spirv") { Dialect::LlvmSpirv } else { Dialect::Llc },
            llvm_major: name.rsplit_once('-').and_then(|(_, suffix)| suffix.parse().ok()),
        }
    }
}

/// Parses the arguments after the program's name. The error is a message without `error:`.
pub(super) fn parse(persona: &Persona, arguments: Vec<OsString>) -> Result<Request, String> {
    let command = flags::command().no_binary_name(true);
    let arguments = normalize_dashes(&command, expand_response_files(arguments)?);
    let matches = match command.try_get_matches_from(arguments) {
        Ok(matches) => matches,
        // Switches take `=false` for LLVM's sake, which is not worth showing on each.
        Err(help) if !help.use_stderr() => {
            return Ok(Request::Help(help.to_string().replace("[=<BOOL>]", "         ")));
        }
        Err(error) => return Err(error.to_string().trim_start_matches("error: ").trim_end().to_owned()),
    };
    if let Some((name, advice)) = flags::UNSUPPORTED.iter().find(|(name, _)| matches.contains_id(name)) {
        return Err(format!("-{name} is not supported: {advice}"));
    }
    if is_set(&matches, "version") {
        return Ok(Request::Version);
    }
    if let Some(&shell) = matches.get_one("completions") {
        return Ok(Request::Completions(shell));
    }
    let options = options(&matches, matches.get_one("dialect").copied().unwrap_or(persona.dialect))?;
    Ok(Request::Compile(Box::new(job(&matches, options))))
}

fn is_set(matches: &ArgMatches, name: &str) -> bool {
    matches.get_one(name) == Some(&true)
}

fn each<'a, T: Clone + Send + Sync + 'static>(matches: &'a ArgMatches, name: &str) -> impl Iterator<Item = &'a T> {
    matches.get_many(name).into_iter().flatten()
}

fn options(matches: &ArgMatches, dialect: Dialect) -> Result<Options, String> {
    let default_debug_info = match dialect {
        _ if is_set(matches, "spv-emit-nonsemantic-debug-info") => Some(DebugInfo::Shader100),
        Dialect::Llc => None,
        Dialect::LlvmSpirv => Some(DebugInfo::OpenCl100),
    };
    let mut options = Options {
        dialect,
        target: matches.get_one("mtriple").cloned(),
        architecture: matches.get_one("march").copied(),
        max_version: matches.get_one("spirv-max-version").copied(),
        avoided_capabilities: each::<Capability>(matches, "avoid-spirv-capabilities").copied().collect(),
        debug_info: matches.get_one("spirv-debug-info-version").copied().unwrap_or(default_debug_info),
        contraction: matches.get_one("spirv-fp-contract").copied().unwrap_or_default(),
        unknown_intrinsics: each(matches, "spirv-allow-unknown-intrinsics").cloned().collect(),
        kernel_argument_strings: is_set(matches, "preserve-ocl-kernel-arg-type-metadata-through-string"),
        threads: matches.get_one("j").copied(),
        ..Options::default()
    };
    for list in each::<String>(matches, "spirv-ext") {
        options.extensions.apply_list(list, dialect).map_err(|error| format!("--spirv-ext: {error}"))?;
    }
    Ok(options)
}

fn job(matches: &ArgMatches, options: Options) -> Job {
    let is_text_by_default = options.dialect == Dialect::Llc || is_set(matches, "spirv-tools-dis");
    let default_type = if is_text_by_default { FileType::Assembly } else { FileType::Object };
    let file_type = matches.get_one("filetype").copied().unwrap_or(default_type);
    let extension = match (options.dialect, file_type) {
        (Dialect::Llc, FileType::Object) => "o",
        (Dialect::Llc, _) => "s",
        (Dialect::LlvmSpirv, FileType::Object) => "spv",
        (Dialect::LlvmSpirv, _) => "spvasm",
    };
    let format = match file_type {
        FileType::Assembly if is_set(matches, "readable-names") => Some(Format::ReadableText),
        FileType::Assembly => Some(Format::Text),
        FileType::Object => Some(Format::Binary),
        FileType::Null => None,
    };
    let stream = |name| matches.get_one::<PathBuf>(name).map(|path| Stream::named(path));
    let input = stream("input").unwrap_or(Stream::Standard);
    let output = stream("o").unwrap_or_else(|| input.output_beside(extension));

    let print_after = match is_set(matches, "print-after-all") {
        true => Stage::ALL.iter().copied().filter(|stage| stage.produces_ir()).collect(),
        false => each(matches, "print-after").copied().collect(),
    };
    let inspection = Inspection { time_stages: is_set(matches, "time-passes"), print_after, ..Inspection::default() };
    Job { input, output, format, options, inspection }
}
