//! What a command line asks for.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap_complete::Shell;
use spirv_llc_target_info::Arch;

use super::arguments;
use super::files::Stream;
use super::flags::{self, FileType};
use super::reverse::{ReverseJob, Task};
use super::specialization::Specialization;
use crate::pipeline::Inspection;
use crate::{
    Builtins, Contraction, DebugInfo, Dialect, Format, IrFormat, LlvmVersion, Options,
    ReverseOptions,
};

pub(super) enum Request {
    Compile(Box<Job>),
    Reverse(Box<ReverseJob>),
    Help,
    Version,
    Completions(Shell),
}

pub(super) struct Job {
    /// There is at least one.
    pub inputs: Vec<Stream>,
    pub output: Stream,
    /// `None` for no output.
    pub format: Option<Format>,
    /// Where the reflection goes, if it is wanted.
    pub reflection: Option<Stream>,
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
        // Windows finds `llvm-spirv.exe` by any case of its name.
        let stem = Path::new(program).file_stem().unwrap_or_default().to_ascii_lowercase();
        let name = stem.to_string_lossy();
        Self {
            dialect: if name.contains("llvm-spirv") { Dialect::LlvmSpirv } else { Dialect::Llc },
            llvm_major: name.rsplit_once('-').and_then(|(_, suffix)| suffix.parse().ok()),
        }
    }
}

/// What the flags say, before the dialect gives the defaults.
#[derive(Default)]
pub(super) struct Settings {
    pub inputs: Vec<Stream>,
    pub output: Option<Stream>,
    pub reflection: Option<Stream>,
    pub file_type: Option<FileType>,
    pub dialect: Option<Dialect>,
    pub architecture: Option<Arch>,
    pub contraction: Option<Contraction>,
    pub debug_info: Option<Option<DebugInfo>>,
    /// The dialect decides how these are read.
    pub extension_lists: Vec<String>,
    pub completions: Option<Shell>,
    pub wants_help: bool,
    pub wants_version: bool,
    pub wants_shader_debug_info: bool,
    pub wants_text: bool,
    pub wants_readable_names: bool,
    pub wants_every_stage: bool,
    pub is_reverse: bool,
    pub lists_constants: bool,
    pub prints_report: bool,
    pub llvm_major: Option<u32>,
    pub builtins: Option<Builtins>,
    pub keeps_builtin_variables: Option<bool>,
    pub wants_kernel_argument_names: bool,
    pub specializations: Vec<Specialization>,
    pub options: Options,
    pub inspection: Inspection,
}

/// Parses the arguments after the program's name. The error is a message without `error:`.
pub(super) fn parse(persona: &Persona, arguments: Vec<OsString>) -> Result<Request, String> {
    Ok(match arguments::read(arguments)? {
        Settings { wants_help: true, .. } => Request::Help,
        Settings { wants_version: true, .. } => Request::Version,
        Settings { completions: Some(shell), .. } => Request::Completions(shell),
        settings if settings.is_reverse || settings.lists_constants || settings.prints_report => {
            Request::Reverse(Box::new(settings.into_reverse_job(persona)?))
        }
        settings if !settings.specializations.is_empty() => {
            return Err("--spec-const needs -r".to_owned());
        }
        settings => Request::Compile(Box::new(settings.into_job(persona)?)),
    })
}

impl Settings {
    fn into_reverse_job(mut self, persona: &Persona) -> Result<ReverseJob, String> {
        let input = self.inputs.pop().unwrap_or(Stream::Standard);
        if !self.inputs.is_empty() {
            return Err("only one module is read back at a time; link them first".to_owned());
        }
        if !self.is_reverse {
            let Self { lists_constants, prints_report, .. } = self;
            return Ok(ReverseJob {
                input,
                task: Task::Describe { lists_constants, prints_report },
            });
        }

        let llvm_version = self.llvm_major.or(persona.llvm_major).map(LlvmVersion::new).transpose();
        let (format, extension) = match self.file_type {
            Some(FileType::Assembly) => (IrFormat::Text, "ll"),
            _ => (IrFormat::Bitcode, "bc"),
        };
        let builtins = match (self.builtins.unwrap_or_default(), self.keeps_builtin_variables) {
            (Builtins::Spirv, Some(true)) => Builtins::SpirvWithVariables,
            (builtins, _) => builtins,
        };
        let mut options = ReverseOptions {
            llvm_version: llvm_version.map_err(|error| error.to_string())?.unwrap_or_default(),
            format,
            builtins,
            kernel_argument_names: self.wants_kernel_argument_names,
            max_version: self.options.max_version,
            threads: self.options.threads,
            ..ReverseOptions::default()
        };
        for list in &self.extension_lists {
            let applied = options.extensions.apply_list(list, Dialect::LlvmSpirv);
            applied.map_err(|error| format!("--spirv-ext: {error}"))?;
        }
        let output = self.output.unwrap_or_else(|| input.output_beside(extension));
        let output = Some(output).filter(|_| self.file_type != Some(FileType::Null));
        let task = Task::Translate { output, options, specializations: self.specializations };
        Ok(ReverseJob { input, task })
    }

    fn into_job(self, persona: &Persona) -> Result<Job, String> {
        let dialect = self.dialect.unwrap_or(persona.dialect);
        let default_debug_info = match dialect {
            _ if self.wants_shader_debug_info => Some(DebugInfo::Shader100),
            Dialect::Llc => None,
            Dialect::LlvmSpirv => Some(DebugInfo::OpenCl100),
        };
        let mut options = Options {
            dialect,
            architecture: self.architecture,
            debug_info: self.debug_info.unwrap_or(default_debug_info),
            contraction: self.contraction.unwrap_or_default(),
            ..self.options
        };
        for list in &self.extension_lists {
            options
                .extensions
                .apply_list(list, dialect)
                .map_err(|error| format!("--spirv-ext: {error}"))?;
        }

        let is_text_by_default = dialect == Dialect::Llc || self.wants_text;
        let file_type = self.file_type.unwrap_or(if is_text_by_default {
            FileType::Assembly
        } else {
            FileType::Object
        });
        let extension = match (dialect, file_type) {
            (Dialect::Llc, FileType::Object) => "o",
            (Dialect::Llc, _) => "s",
            (Dialect::LlvmSpirv, FileType::Object) => "spv",
            (Dialect::LlvmSpirv, _) => "spvasm",
        };
        let format = match file_type {
            FileType::Assembly if self.wants_readable_names => Some(Format::ReadableText),
            FileType::Assembly => Some(Format::Text),
            FileType::Object => Some(Format::Binary),
            FileType::Null => None,
        };
        let inputs = if self.inputs.is_empty() { vec![Stream::Standard] } else { self.inputs };
        let output = self.output.unwrap_or_else(|| inputs[0].output_beside(extension));
        let reflection = self.reflection;
        if format.is_some() && reflection.as_ref().is_some_and(|other| other.is_same_as(&output)) {
            let name = output.name("standard output");
            return Err(format!("the module and --reflect cannot both be written to {name}"));
        }

        let mut inspection = self.inspection;
        if self.wants_every_stage {
            inspection.print_after = flags::printable_stages().collect();
        }
        Ok(Job { inputs, output, format, reflection, options, inspection })
    }
}
