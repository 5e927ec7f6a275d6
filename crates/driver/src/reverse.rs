//! From SPIR-V to LLVM IR: the reader, then the writer.

use std::num::NonZeroUsize;

use spirv_llc_codegen::Workers;
use spirv_llc_ir::{self as ir, Definition};
use spirv_llc_ir_reader::{Bodies, ReadModule};
use spirv_llc_ir_writer::{self as writer, FunctionDraft, ModuleDraft, WriteError};
use spirv_llc_mc_desc::{Extension, ExtensionSet};
use spirv_llc_spirv_reader::{self as reader, Summary};

use crate::{
    Diagnostic, Error, ErrorKind, Extensions, Input, OptionError, Version, input, linking,
    process_limits,
};

/// The settings of one reverse translation. The default behaves as `llvm-spirv -r`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReverseOptions {
    /// The LLVM that will read the output.
    pub llvm_version: LlvmVersion,
    /// Bitcode or text.
    pub format: IrFormat,
    /// The functions that stand for the instructions which LLVM lacks.
    pub builtins: Builtins,
    /// The ids of specialisation constants, each with the bits of its new value. The others keep
    /// their defaults.
    pub specializations: Vec<(u32, u64)>,
    /// Give each kernel `!kernel_arg_name`.
    pub kernel_argument_names: bool,
    /// Refuse a module of a higher version.
    pub max_version: Option<Version>,
    /// Refuse a module that declares an extension which these changes forbid. All start allowed.
    pub extensions: Extensions,
    /// The most threads to use; by default, one for each core. The output does not depend on it.
    pub threads: Option<NonZeroUsize>,
}

/// A major version of LLVM, from 15 on. The default is the newest that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LlvmVersion(writer::LlvmVersion);

impl LlvmVersion {
    /// The version with this number.
    pub fn new(major: u32) -> Result<Self, OptionError> {
        writer::LlvmVersion::new(major).map(Self).ok_or_else(|| {
            let oldest = writer::LlvmVersion::OLDEST.major();
            OptionError::new(format!("IR is written for LLVM {oldest} and later, not {major}"))
        })
    }
}

impl Default for LlvmVersion {
    fn default() -> Self {
        Self(writer::LlvmVersion::NEWEST)
    }
}

/// A form of LLVM IR.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum IrFormat {
    /// As in a `.bc` file.
    #[default]
    Bitcode,
    /// As in a `.ll` file.
    Text,
}

/// The library of builtins that the IR will be linked with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Builtins {
    /// OpenCL C 1.2's, such as `atomic_add`.
    #[default]
    OpenCl12,
    /// OpenCL C 2.0's, such as `atomic_fetch_add_explicit`.
    OpenCl20,
    /// Those named after SPIR-V's instructions, such as `__spirv_AtomicIAdd`.
    Spirv,
    /// The same, with variables such as `__spirv_BuiltInWorkgroupId` in place of their functions.
    SpirvWithVariables,
}

impl ReverseOptions {
    fn for_reader(&self) -> reader::Options {
        use reader::BuiltinFormat::{Function, Global};
        let (builtins, variables) = match self.builtins {
            Builtins::OpenCl12 => (reader::Builtins::OpenCl12, Function),
            Builtins::OpenCl20 => (reader::Builtins::OpenCl20, Function),
            Builtins::Spirv => (reader::Builtins::SpirvFriendly, Function),
            Builtins::SpirvWithVariables => (reader::Builtins::SpirvFriendly, Global),
        };
        reader::Options {
            builtins,
            variables,
            specializations: self.specializations.clone(),
            kernel_arg_names: self.kernel_argument_names,
            debug_info: true,
            ..reader::Options::default()
        }
    }
}

/// What a module says of itself.
pub(crate) fn summarize(input: Input<'_>) -> Result<Summary, Error> {
    check_format(input)?;
    Ok(reader::summarize(input.bytes).map_err(|error| linking::describe(&error, input))?)
}

pub(crate) fn run(input: Input<'_>, options: &ReverseOptions) -> Result<Vec<u8>, Error> {
    translate(input, options).map_err(|mut error| {
        for diagnostic in &mut error.diagnostics {
            diagnostic.input = Some(input.name.to_owned());
        }
        error
    })
}

fn check_format(input: Input<'_>) -> Result<(), Error> {
    let diagnostic = if input.bytes.len() > input::MAX_BYTES {
        Diagnostic::new(ErrorKind::LimitExceeded, "the input is larger than the limit of 1 GiB")
    } else if reader::is_spirv(input.bytes) {
        return Ok(());
    } else {
        Diagnostic::new(ErrorKind::InvalidInput, "the input is not a SPIR-V binary")
            .with_help("LLVM IR is compiled without `-r`; `spirv-as` makes a binary of assembly")
    };
    Err(diagnostic.in_input(input.name).into())
}

/// Refuses a module that the options rule out, or that lacks what they name.
fn check_against_options(input: Input<'_>, options: &ReverseOptions) -> Result<(), Error> {
    let allowed = options.extensions.applied_to(ExtensionSet::all());
    let is_open = allowed == ExtensionSet::all() && options.max_version.is_none();
    if is_open && options.specializations.is_empty() {
        return Ok(());
    }
    let summary = summarize(input)?;
    if let Some(max) = options.max_version.filter(|max| summary.version > max.0) {
        let message =
            format!("the module is SPIR-V {}, above the maximum of {max}", summary.version);
        let diagnostic = Diagnostic::new(ErrorKind::Target, message);
        return Err(diagnostic.with_help("raise `--spirv-max-version`").into());
    }
    let is_forbidden =
        |name: &&String| Extension::from_name(name).is_some_and(|it| !allowed.contains(it));
    if let Some(name) = summary.extensions.iter().find(is_forbidden) {
        let message = format!("the module uses {name}, which is not allowed");
        let diagnostic = Diagnostic::new(ErrorKind::Target, message);
        return Err(diagnostic.with_help(format!("add `--spirv-ext=+{name}`")).into());
    }
    let mut ids: Vec<u32> = summary.spec_constants.iter().map(|constant| constant.id).collect();
    ids.sort_unstable();
    if let Some((id, _)) =
        options.specializations.iter().find(|it| ids.binary_search(&it.0).is_err())
    {
        let message = format!("the module has no specialisation constant with the id {id}");
        let diagnostic = Diagnostic::new(ErrorKind::Target, message);
        return Err(diagnostic.with_help("`--spec-const-info` lists the ids").into());
    }
    Ok(())
}

fn translate(input: Input<'_>, options: &ReverseOptions) -> Result<Vec<u8>, Error> {
    check_format(input)?;
    check_against_options(input, options)?;
    let ReadModule { mut module, bodies } = reader::read(input.bytes, &options.for_reader())
        .map_err(|error| linking::describe(&error, input))?;
    let version = options.llvm_version.0;
    writer::prepare_module(&mut module, version).map_err(unwritable)?;

    let defined = module.functions.iter().filter(|(_, data)| data.is_defined);
    let functions: Vec<ir::Function> = defined.map(|(function, _)| function).collect();
    let instructions = functions.iter().map(|&function| bodies.size_hint(function)).sum();
    let threads = process_limits::threads(options.threads, input.bytes.len());
    let workers = &Workers::new(threads, instructions);
    let job = Job { input, module: &module, bodies: &*bodies, functions, version, workers };
    workers.host(|| match options.format {
        IrFormat::Bitcode => job.bitcode(),
        IrFormat::Text => job.text(),
    })
}

/// A module whose outline has been read.
struct Job<'a> {
    input: Input<'a>,
    module: &'a ir::Module,
    bodies: &'a dyn Bodies,
    /// Those with bodies.
    functions: Vec<ir::Function>,
    version: writer::LlvmVersion,
    workers: &'a Workers,
}

impl Job<'_> {
    /// Each body is dropped as soon as it is drafted, so few are in memory at once.
    fn bitcode(&self) -> Result<Vec<u8>, Error> {
        let module = self.module;
        let drafts =
            self.each_body(|function, body| FunctionDraft::new(module, function, &body))?;
        let numbered = ModuleDraft::new(module, &drafts, self.version).map_err(unwritable)?;
        Ok(numbered.finish(self.workers.map(drafts, |draft| numbered.encode(draft))))
    }

    fn text(&self) -> Result<Vec<u8>, Error> {
        let bodies = self.each_body(|function, body| Ok((function, body)))?;
        let definitions: Vec<Definition<'_>> =
            bodies.iter().map(|(function, body)| Definition::new(*function, body)).collect();
        Ok(writer::text(self.module, &definitions, self.version).map_err(unwritable)?.into_bytes())
    }

    /// The result of `work` on each body, or a diagnostic for each function that fails.
    fn each_body<R: Send>(
        &self,
        work: impl Fn(ir::Function, ir::Body) -> Result<R, WriteError> + Sync,
    ) -> Result<Vec<R>, Error> {
        let outcomes = self.workers.map(self.functions.clone(), |function| {
            let in_function = |diagnostic| {
                let name = &self.module.functions[function].name;
                let function = Some(name.to_string()).filter(|name| !name.is_empty());
                Box::new(Diagnostic { function, ..diagnostic })
            };
            let body = self.bodies.decode(self.module, function);
            let mut body =
                body.map_err(|error| in_function(linking::describe(&error, self.input)))?;
            let prepared = writer::prepare_body(&mut body, self.version);
            let done = prepared.and_then(|()| work(function, body));
            done.map_err(|error| in_function(unwritable(error)))
        });
        let mut results = Vec::with_capacity(outcomes.len());
        let mut failures = Vec::new();
        for outcome in outcomes {
            match outcome {
                Ok(result) => results.push(result),
                Err(diagnostic) => failures.push(*diagnostic),
            }
        }
        if failures.is_empty() { Ok(results) } else { Err(Error::new(failures.into_iter())) }
    }
}

fn unwritable(error: WriteError) -> Diagnostic {
    Diagnostic::new(ErrorKind::of(error.kind), error.message)
}
