//! The jobs that take SPIR-V: `-r`, `--spec-const-info` and `--spirv-print-report`.

use std::num::NonZeroUsize;

use std::fmt::Write;

use spirv_llc_ir::stack;
use spirv_llc_spirv_reader::Summary;

use super::files::Stream;
use super::specialization::{self, Specialization};
use super::{Failure, read, write};
use crate::{Input, ReverseOptions, process_limits, reverse};

pub(super) struct ReverseJob {
    pub input: Stream,
    pub task: Task,
}

pub(super) enum Task {
    Translate {
        /// `None` for no output.
        output: Option<Stream>,
        /// Without the specialisations, which are checked against the module first.
        options: ReverseOptions,
        specializations: Vec<Specialization>,
    },
    Describe {
        lists_constants: bool,
        prints_report: bool,
    },
}

pub(super) fn serve(job: ReverseJob) -> Result<(), Failure> {
    let threads = match &job.task {
        Task::Translate { options, .. } => options.threads,
        Task::Describe { .. } => Some(NonZeroUsize::MIN),
    };
    let (name, bytes) = read(&job.input, threads)?;
    let input = Input::new(&name, &bytes);
    let summarize = || stack::with_enough(|| reverse::summarize(input)).map_err(Failure::Compile);
    match job.task {
        Task::Describe { lists_constants, prints_report } => {
            let summary = summarize()?;
            let mut text = if lists_constants { constant_list(&summary) } else { String::new() };
            text.extend(prints_report.then(|| report(&summary)));
            write(&Stream::Standard, None, |out| out.write_all(text.as_bytes()))
        }
        Task::Translate { output, mut options, specializations } => {
            if !specializations.is_empty() {
                let constants = summarize()?.spec_constants;
                options.specializations = specialization::checked(&specializations, &constants)
                    .map_err(Failure::Message)?;
            }
            let run = || reverse::run(input, &options);
            let outcome = if process_limits::has_ample_main_stack() {
                run()
            } else {
                stack::with_enough(run)
            };
            let ir = outcome.map_err(Failure::Compile)?;
            output.map_or(Ok(()), |output| write(&output, None, |out| out.write_all(&ir)))
        }
    }
}

/// PoCL parses these lines, so their words are the translator's.
fn constant_list(summary: &Summary) -> String {
    let count = summary.spec_constants.len();
    let mut text = format!("Number of scalar specialization constants in the module = {count}\n");
    for constant in &summary.spec_constants {
        let id = constant.id;
        let size = specialization::size_in_bytes(constant.ty);
        let ty = specialization::type_name(constant.ty);
        let _ = writeln!(text, "Spec const id = {id}, size in bytes = {size}, type = {ty}");
    }
    text
}

/// In the translator's layout, for the scripts that read it.
fn report(summary: &Summary) -> String {
    let Summary { version, memory_model, addressing_model, .. } = summary;
    let mut text = format!(
        "SPIR-V module report:\n Version: {version}\n Memory model: {memory_model}\n \
         Addressing model: {addressing_model}\n"
    );
    let capabilities: Vec<String> = summary.capabilities.iter().map(|it| it.to_string()).collect();
    for (plural, singular, names) in [
        ("capabilities", "Capability", &capabilities),
        ("extensions", "Extension", &summary.extensions),
        ("extended instruction sets", "Extended Instruction Set", &summary.instruction_sets),
    ] {
        let _ = writeln!(text, " Number of {plural}: {}", names.len());
        for name in names {
            let _ = writeln!(text, "  {singular}: {}", crate::report::printable(name));
        }
    }
    text
}
