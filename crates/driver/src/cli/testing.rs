//! What the project's tests and fuzzer see of the stages.

use spirv_llc_codegen::{BROKEN_STAGE_HELP, Stage};
use spirv_llc_ir::stack;

use super::flags;
use crate::pipeline::{self, Inspection};
use crate::{Error, Input, Options};

/// The module as one stage left it.
pub struct StageOutput {
    /// The stage's name, as `--print-after` takes it.
    pub stage: String,
    /// LLVM's text.
    pub ir: String,
}

impl StageOutput {
    /// Takes apart what `--print-after` wrote.
    pub fn split(printed: &str) -> Vec<Self> {
        let mut outputs = Vec::<Self>::new();
        for line in printed.split_inclusive('\n') {
            if let Some(stage) = line.strip_prefix("; after ") {
                outputs.push(Self { stage: stage.trim_end().to_owned(), ir: String::new() });
            } else if let Some(output) = outputs.last_mut() {
                output.ir += line;
            }
        }
        outputs
    }
}

/// The names of the stages that produce IR.
pub fn stage_names() -> impl Iterator<Item = &'static str> {
    flags::printable_stages().map(Stage::name)
}

/// The result of each stage that runs on `input`, in order, as far as the compilation gets.
pub fn stage_outputs(input: &[u8], options: &Options) -> Vec<StageOutput> {
    stack::with_enough(|| {
        let print_after = flags::printable_stages().collect();
        let mut inspection = Inspection { print_after, ..Inspection::default() };
        // Whether it compiles is for `compile` to say.
        let _ = pipeline::run(&[Input::new("<input>", input)], options, &mut inspection);
        StageOutput::split(&inspection.printed)
    })
}

/// These options with `--verify-each`.
pub fn verifying(options: Options) -> Options {
    Options { verify_each: true, ..options }
}

/// Whether `--verify-each` found that a stage made IR that is not valid.
pub fn is_broken_stage(error: &Error) -> bool {
    let mut helps = error.diagnostics().iter().map(|diagnostic| diagnostic.help.as_deref());
    helps.any(|help| help == Some(BROKEN_STAGE_HELP))
}
