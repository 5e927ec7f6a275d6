//! From bytes to a module: the reader, then the code generator.

use std::time::{Duration, Instant};

use spirv_llc_codegen::{self as codegen, BodySource, Stage};
use spirv_llc_ir as ir;
use spirv_llc_ir_reader::{self as reader, Bodies, ReadError, ReadOptions};

use crate::{
    Diagnostic, Dialect, Error, ErrorKind, Module, Options, Position, SourceLocation, excerpt,
    input, process_limits, target_machine,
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
    input: &[u8],
    options: &Options,
    inspection: &mut Inspection,
) -> Result<Module, Error> {
    if input.len() > input::MAX_BYTES {
        return Err(Diagnostic::new(
            ErrorKind::LimitExceeded,
            "the input is larger than the limit of 1 GiB",
        )
        .into());
    }
    let input = input::strip_byte_order_mark(input);
    // An empty file is a valid module, but the translator's callers rely on it to catch a front end
    // that failed.
    if input.is_empty() && options.dialect == Dialect::LlvmSpirv {
        return Err(Diagnostic::new(ErrorKind::InvalidInput, "the input is empty").into());
    }
    if let Some(diagnostic) = input::bundle_of_several(input) {
        return Err(diagnostic.into());
    }
    let reads_debug_info = options.debug_info.is_some();
    let mut error = match attempt(input, options, reads_debug_info, inspection) {
        Ok(module) => return Ok(module),
        Err(error) => error,
    };
    // Debug info is skipped for speed, but an error is worth a second reading to find its place in
    // the source.
    if !reads_debug_info
        && error.diagnostics.iter().any(|diagnostic| diagnostic.instruction.is_some())
        && let Err(located) = attempt(input, options, true, &mut Inspection::default())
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
    input: &[u8],
    options: &Options,
    debug_info: bool,
    inspection: &mut Inspection,
) -> Result<Module, Error> {
    let start = Instant::now();
    let default_layout = &|triple: &str| target_machine::default_layout(options, triple);
    let (mut module, bodies) = reader::read(input, &ReadOptions { debug_info, default_layout })
        .map_err(|error| {
            input::foreign_format(input).unwrap_or_else(|| describe_unreadable(&error, input))
        })?;
    inspection.timings.push(("module-reader", start.elapsed()));

    let options = codegen::Options {
        time_stages: inspection.time_stages,
        print_after: inspection.print_after.clone(),
        threads: process_limits::threads(options.threads, input.len()),
        ..target_machine::configure(&mut module, options)?
    };
    let outcome = codegen::compile(module, &Source(&*bodies), &options);
    inspection
        .timings
        .extend(outcome.timings.into_iter().map(|(stage, time)| (stage.name(), time)));
    inspection.printed += &outcome.printed;

    let module = outcome
        .module
        .map_err(|errors| Error::new(errors.into_iter().map(|error| describe(error, input))))?;
    if let Some(opcode) = module.oversized() {
        let message = format!(
            "an {opcode} needs more than the 65,535 words that a SPIR-V instruction can have"
        );
        return Err(Diagnostic::new(ErrorKind::LimitExceeded, message).into());
    }
    Ok(Module(module))
}

/// The reader's bodies, for the code generator, which knows no reader.
struct Source<'a>(&'a dyn Bodies);

impl BodySource for Source<'_> {
    fn decode(
        &self,
        module: &ir::Module,
        function: ir::Function,
    ) -> Result<ir::Body, Box<dyn std::error::Error + Send + Sync>> {
        Ok(self.0.decode(module, function)?)
    }

    fn size_hint(&self, function: ir::Function) -> usize {
        self.0.size_hint(function)
    }
}

fn public_kind(kind: ir::ErrorKind) -> ErrorKind {
    match kind {
        ir::ErrorKind::Invalid => ErrorKind::InvalidInput,
        ir::ErrorKind::Unsupported => ErrorKind::Unsupported,
        ir::ErrorKind::Limit => ErrorKind::LimitExceeded,
    }
}

fn describe_unreadable(error: &ReadError, input: &[u8]) -> Diagnostic {
    let mut diagnostic = Diagnostic::new(public_kind(error.kind()), error.to_string());
    match error.position() {
        reader::Position::Whole => {}
        reader::Position::Bit(bit) => {
            diagnostic.message += &format!(" (at byte {} of the bitcode)", bit / 8)
        }
        reader::Position::Text(range) => {
            let (position, excerpt) = excerpt::locate(input, range.clone());
            diagnostic.position = Some(position);
            diagnostic.excerpt = Some(excerpt);
        }
    }
    diagnostic
}

fn describe(error: codegen::Error, input: &[u8]) -> Diagnostic {
    let cause = match error.read_error.as_ref().and_then(|cause| cause.downcast_ref()) {
        Some(cause) => describe_unreadable(cause, input),
        None => Diagnostic::new(public_kind(error.kind), error.message),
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
