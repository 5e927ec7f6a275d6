//! The command line. It is public only for the program and its tests, and is no part of the
//! library's API.

mod arguments;
mod file_system;
mod files;
mod flags;
mod help;
mod invocation;
mod large_input;
mod output_file;
mod reverse;
mod specialization;
pub mod testing;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use spirv_llc_ir::stack;

use self::files::Stream;
pub use self::help::command;
use self::invocation::{Job, Persona, Request};
use crate::report::{Report, Style, printable};
use crate::{Error, Format, Input, Module, Options, pipeline, process_limits};

/// The newest LLVM whose IR can be read.
const NEWEST_LLVM: u32 = 23;

const NO_REFLECTION: &str = "--reflect describes modules for Vulkan, and this one is for OpenCL, \
    whose runtimes read a kernel's interface from the module itself; for Vulkan, add \
    -mtriple=spirv1.6-unknown-vulkan1.3-compute";

/// Why the program fails.
enum Failure {
    /// A fault of the command line or of a file.
    Message(String),
    /// A fault of the inputs.
    Compile(Error),
}

/// Runs the program. The first argument is its name.
pub fn run(mut arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let persona = Persona::of(&arguments.next().unwrap_or_default());
    let request = invocation::parse(&persona, arguments.collect()).map_err(Failure::Message);
    let Err(failure) = request.and_then(|request| serve(&persona, request)) else {
        return ExitCode::SUCCESS;
    };

    let colour = can_show_colour();
    match failure {
        Failure::Message(message) => tell(format_args!(
            "spirv-llc: {} {}",
            Style::ERROR.paint("error:", colour),
            printable(&message)
        )),
        Failure::Compile(error) => tell(Report { error: &error, colour }),
    }
    ExitCode::FAILURE
}

/// Runs the program with the arguments of the process.
pub fn main() -> ExitCode {
    run(std::env::args_os())
}

fn can_show_colour() -> bool {
    io::stderr().is_terminal()
        && !anstyle_query::no_color()
        && std::env::var_os("TERM").is_none_or(|terminal| terminal != "dumb")
        // A console of Windows must be asked. Elsewhere this gives `None`.
        && anstyle_query::windows::enable_ansi_colors() != Some(false)
}

/// The options that these flags ask for.
pub fn parse_options(flags: &[String]) -> Result<Options, String> {
    match invocation::parse(&Persona::default(), flags.iter().map(Into::into).collect())? {
        Request::Compile(job) => Ok(job.options),
        _ => Err("these flags do not ask for a compilation".to_owned()),
    }
}

/// Writes a line to standard error. If that is closed, there is nobody to tell.
fn tell(message: impl Display) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}

fn serve(persona: &Persona, request: Request) -> Result<(), Failure> {
    let text = match request {
        Request::Compile(job) => return compile(*job),
        Request::Reverse(job) => return reverse::serve(*job),
        Request::Help => help::text(),
        Request::Version => version(persona).into_bytes(),
        Request::Completions(shell) => help::completions(shell),
    };
    write(&Stream::Standard, None, |out| out.write_all(&text))
}

/// Build systems look here for `LLVM version N` and for the targets' names.
fn version(persona: &Persona) -> String {
    let targets: Vec<&str> = flags::ARCHITECTURES.iter().map(|row| row.0).collect();
    format!(
        "spirv-llc {}\n  Stands in for the tools of LLVM version {}.0.0\n  Registered Targets: {}\n",
        env!("CARGO_PKG_VERSION"),
        persona.llvm_major.unwrap_or(NEWEST_LLVM),
        targets.join(" "),
    )
}

/// An input's name and its bytes.
fn read(input: &Stream, threads: Option<NonZeroUsize>) -> Result<(String, Vec<u8>), Failure> {
    let bytes = input.read(threads).map_err(|error| {
        Failure::Message(format!("cannot read {}: {error}", input.name("standard input")))
    })?;
    large_input::keep_freed_memory(bytes.len());
    Ok((input.name("<stdin>"), bytes))
}

fn write(
    output: &Stream,
    length: Option<u64>,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    output.write(length, contents).map_err(|error| {
        Failure::Message(format!("cannot write {}: {error}", output.name("standard output")))
    })
}

/// Writes the module while the reflection is still a draft, so that if either file cannot be
/// written, neither changes.
fn write_with_reflection(
    module: &Module,
    reflection: &Stream,
    write_module: impl FnOnce() -> Result<(), Failure>,
) -> Result<(), Failure> {
    let json =
        module.reflection_json().ok_or_else(|| Failure::Message(NO_REFLECTION.to_owned()))?;
    if *reflection == Stream::Standard {
        return write_module()
            .and_then(|()| write(reflection, None, |out| out.write_all(json.as_bytes())));
    }
    let mut of_module = Ok(());
    let of_reflection = write(reflection, None, |out| {
        let drafted = out.write_all(json.as_bytes()).and_then(|()| out.flush());
        if drafted.as_ref().err().is_none_or(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            of_module = write_module();
        }
        if of_module.is_ok() { drafted } else { Err(io::ErrorKind::Other.into()) }
    });
    of_module.and(of_reflection)
}

fn compile(job: Job) -> Result<(), Failure> {
    let Job { inputs, output, format, reflection, options, mut inspection } = job;
    let start = Instant::now();
    let files = inputs.iter().map(|input| read(input, options.threads));
    let files = files.collect::<Result<Vec<_>, _>>()?;
    let inputs: Vec<Input<'_>> =
        files.iter().map(|(name, bytes)| Input::new(name, bytes)).collect();
    inspection.timings.push(("input", start.elapsed()));

    let run = || {
        let mut inspection = inspection.clone();
        (pipeline::run(&inputs, &options, &mut inspection), inspection)
    };
    let (outcome, mut inspection) =
        if process_limits::has_ample_main_stack() { run() } else { stack::with_enough(run) };
    if !inspection.printed.is_empty() {
        tell(inspection.printed.trim_end());
    }
    let module = outcome.map_err(Failure::Compile)?;

    let writing = Instant::now();
    let write_module = || format.map_or(Ok(()), |format| write_as(format, &module, &output));
    match &reflection {
        Some(reflection) => write_with_reflection(&module, reflection, write_module)?,
        None => write_module()?,
    }
    if format.is_some() || reflection.is_some() {
        inspection.timings.push(("output", writing.elapsed()));
    }
    if inspection.time_stages {
        tell(timing_table(&inspection.timings, start.elapsed()));
    }
    Ok(())
}

/// A binary comes in large pieces, but text a line at a time.
fn write_as(format: Format, module: &Module, output: &Stream) -> Result<(), Failure> {
    const TEXT_BUFFER_BYTES: usize = 32 * 1024;
    if format == Format::Binary {
        let length = (module.code.word_count() * size_of::<u32>()) as u64;
        return write(output, Some(length), |out| module.write(format, out));
    }
    write(output, None, |out| {
        let mut buffered = BufWriter::with_capacity(TEXT_BUFFER_BYTES, out);
        module.write(format, &mut buffered).and_then(|()| buffered.flush())
    })
}

fn timing_table(timings: &[(&str, Duration)], wall: Duration) -> String {
    let sum: Duration = timings.iter().map(|row| row.1).sum();
    let row =
        |name: &str, time: Duration| format!("{name:<20}{:>10.3} ms", time.as_secs_f64() * 1e3);
    let mut table = String::new();
    for &(name, time) in timings {
        table += &format!("{}{:>7.1}%\n", row(name, time), 100.0 * time.div_duration_f64(sum));
    }
    table + &row("sum over threads", sum) + "\n" + &row("wall clock", wall)
}
