//! From bytes to a module: the reader and the linker, then the code generator.

use std::collections::HashSet;
use std::iter;
use std::time::{Duration, Instant};

use spirv_llc_codegen::{self as codegen, BodySource, MemberNames, Stage};
use spirv_llc_ir as ir;
use spirv_llc_ir_reader::ReadOptions;

use crate::containers::{self, Piece};
use crate::linking::{self, Source, Unreadable};
use crate::{
    Diagnostic, Dialect, Error, ErrorKind, Input, Module, Options, Position, SourceLocation, input,
    process_limits, target_machine,
};

/// A look inside a compilation: what is asked for, and what was found.
#[derive(Clone, Default)]
pub(crate) struct Inspection {
    pub time_stages: bool,
    pub print_after: Vec<Stage>,
    pub timings: Vec<(&'static str, Duration)>,
    pub printed: String,
}

pub(crate) fn run(
    inputs: &[Input<'_>],
    options: &Options,
    inspection: &mut Inspection,
) -> Result<Module, Error> {
    let compiled = unpack(inputs, options).and_then(|pieces| compile(&pieces, options, inspection));
    compiled.map_err(|mut error| {
        if let [only] = inputs {
            for diagnostic in &mut error.diagnostics {
                diagnostic.input.get_or_insert_with(|| only.name.to_owned());
            }
        }
        error
    })
}

/// The pieces of IR in the inputs, unless they are refused at a glance.
fn unpack<'a>(inputs: &[Input<'a>], options: &Options) -> Result<Vec<Piece<'a>>, Error> {
    if inputs.is_empty() {
        return Err(Diagnostic::new(ErrorKind::InvalidInput, "there is no input").into());
    }
    if inputs.iter().map(|input| input.bytes.len()).sum::<usize>() > input::MAX_BYTES {
        let message = "the input is larger than the limit of 1 GiB";
        return Err(Diagnostic::new(ErrorKind::LimitExceeded, message).into());
    }
    let mut pieces = Vec::new();
    for &input in inputs {
        pieces.extend(containers::unpack(input)?);
    }
    for Piece { name, bytes, .. } in &pieces {
        // An empty file is a valid module, but the translator's callers rely on it to catch a front
        // end that failed.
        if bytes.is_empty() && options.dialect == Dialect::LlvmSpirv {
            let diagnostic = Diagnostic::new(ErrorKind::InvalidInput, "the input is empty");
            return Err(diagnostic.in_input(name).into());
        }
        if let Some(diagnostic) = input::bundle_of_several(bytes) {
            return Err(diagnostic.in_input(name).into());
        }
    }
    Ok(pieces)
}

fn compile(
    pieces: &[Piece<'_>],
    options: &Options,
    inspection: &mut Inspection,
) -> Result<Module, Error> {
    let reads_debug_info = options.debug_info.is_some();
    let mut error = match attempt(pieces, options, reads_debug_info, inspection) {
        Ok(module) => return Ok(module),
        Err(error) => error,
    };
    // Debug info is skipped for speed, but an error is worth a second reading to find its place in
    // the source.
    if !reads_debug_info
        && error.diagnostics.iter().any(|diagnostic| diagnostic.instruction.is_some())
        && let Err(located) = attempt(pieces, options, true, &mut Inspection::default())
    {
        for (plain, located) in error.diagnostics.iter_mut().zip(located.diagnostics) {
            if (&plain.function, &plain.message) == (&located.function, &located.message) {
                plain.source = located.source;
            }
        }
    }
    Err(error)
}

fn attempt(
    pieces: &[Piece<'_>],
    options: &Options,
    debug_info: bool,
    inspection: &mut Inspection,
) -> Result<Module, Error> {
    // WebAssembly has no clock, so it is read only on request.
    let start = inspection.time_stages.then(Instant::now);
    let default_layout = &|triple: &str| target_machine::default_layout(options, triple);
    let other_metadata = options.preserve_aux_data;
    let read_options = ReadOptions { debug_info, other_metadata, default_layout };
    let read_module = || linking::link(pieces, &read_options, &options.entries);
    let (mut module, source) = read_module()?;
    inspection.timings.extend(start.map(|start| ("module-reader", start.elapsed())));

    let options = configure(&mut module, pieces, options, inspection)?;
    let outcome = codegen::compile(module, &source, &options);
    inspection
        .timings
        .extend(outcome.timings.into_iter().map(|(stage, time)| (stage.name(), time)));
    inspection.printed += &outcome.printed;

    let module = outcome.module.map_err(|mut errors| {
        // The code generator has used up the module.
        if let Ok((input, _)) = read_module() {
            name_originals(&mut errors, &input);
        }
        Error::new(errors.into_iter().map(|error| describe(error, &source)))
    })?;
    if let Some(opcode) = module.oversized() {
        let message = format!(
            "an {opcode} needs more than the 65,535 words that a SPIR-V instruction can have"
        );
        return Err(Diagnostic::new(ErrorKind::LimitExceeded, message).into());
    }
    Ok(Module {
        code: module,
        is_for_vulkan: options.target.is_vulkan(),
        kernels: outcome.reflection,
    })
}

/// The code generator's options.
fn configure(
    module: &mut ir::Module,
    pieces: &[Piece<'_>],
    options: &Options,
    inspection: &Inspection,
) -> Result<codegen::Options, Error> {
    let mut configured = codegen::Options {
        time_stages: inspection.time_stages,
        print_after: inspection.print_after.clone(),
        threads: process_limits::threads(
            options.threads,
            pieces.iter().map(|piece| piece.bytes.len()).sum(),
        ),
        ..target_machine::configure(module, options)?
    };
    if !configured.target.has_opencl_source() && has_debug_info(module) {
        configured.member_names = read_member_names(pieces, options).unwrap_or_default();
    }
    Ok(configured)
}

/// Debug info names a shader's members even if it is not kept. It is read apart, so that it can
/// neither change the code nor refuse it.
fn read_member_names(pieces: &[Piece<'_>], options: &Options) -> Option<MemberNames> {
    let default_layout = &|triple: &str| target_machine::default_layout(options, triple);
    let reading = ReadOptions { debug_info: true, other_metadata: false, default_layout };
    let (module, source) = linking::link(pieces, &reading, &options.entries).ok()?;
    // A type that only a local variable has is decoded with its function.
    for (function, _) in module.functions.iter().filter(|(_, data)| data.is_defined) {
        source.decode(&module, function).ok()?;
    }
    Some(MemberNames::of(&module.metadata))
}

/// Whether a module's flags announce debug info, which they do even where it was skipped.
fn has_debug_info(module: &ir::Module) -> bool {
    let metadata = &module.metadata;
    let key = |&flag| metadata.string(metadata.element(flag, 1)?);
    metadata
        .named("llvm.module.flags")
        .iter()
        .filter_map(key)
        .any(|key| key == "Debug Info Version")
}

/// A stage names its copy of a function with a suffix, as in `f.body.unwinding3`. Users know only
/// the names of their input.
fn name_originals(errors: &mut [codegen::Error], input: &ir::Module) {
    // More than the stages add to one name. It bounds the work on a name that is all dots.
    const MOST_SUFFIXES: usize = 16;
    let known: HashSet<&str> = input.functions.values().map(|function| &*function.name).collect();
    for name in errors.iter_mut().filter_map(|error| error.function.as_mut()) {
        let stems = iter::successors(Some(&name[..]), |stem| Some(stem.rsplit_once('.')?.0));
        if let Some(original) = stems.take(MOST_SUFFIXES).find(|stem| known.contains(stem)) {
            name.truncate(original.len());
        }
    }
}

fn describe(error: codegen::Error, source: &Source<'_>) -> Diagnostic {
    let cause = match error.read_error.as_ref().and_then(|cause| cause.downcast_ref()) {
        Some(Unreadable(cause)) => cause.clone(),
        None => Diagnostic {
            input: error.function.as_ref().and_then(|name| source.home_of(name)).map(str::to_owned),
            ..Diagnostic::new(ErrorKind::of(error.kind), error.message)
        },
    };
    let source = error.place.map(|place| SourceLocation {
        file: place.file,
        position: Position { line: place.line as usize, column: place.column as usize },
    });
    Diagnostic {
        function: error.function,
        instruction: error.instruction,
        source,
        help: error.help,
        ..cause
    }
}
