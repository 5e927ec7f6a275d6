//! The flags of both tools, as one clap command. `docs/flags.md` describes each.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, Command, ValueHint, value_parser};
use clap_complete::Shell;
use spirv_llc_codegen::Stage;
use spirv_llc_target_info::Arch;

use crate::{Capability, Contraction, DebugInfo, Dialect, Target, Version};

/// The value of `--filetype`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileType {
    Assembly,
    Object,
    Null,
}

pub(super) const ARCHITECTURES: &[(&str, Arch)] =
    &[("spirv", Arch::Spirv), ("spirv32", Arch::Spirv32), ("spirv64", Arch::Spirv64)];
const DIALECTS: &[(&str, Dialect)] = &[("llc", Dialect::Llc), ("llvm-spirv", Dialect::LlvmSpirv)];
const FILE_TYPES: &[(&str, FileType)] =
    &[("asm", FileType::Assembly), ("obj", FileType::Object), ("null", FileType::Null)];
const CONTRACTIONS: &[(&str, Contraction)] =
    &[("on", Contraction::On), ("off", Contraction::Off), ("fast", Contraction::Fast)];
const DEBUG_FLAVOURS: &[(&str, Option<DebugInfo>)] = &[
    ("none", None),
    ("ocl-100", Some(DebugInfo::OpenCl100)),
    ("legacy", Some(DebugInfo::OpenCl100)),
    ("nonsemantic-shader-100", Some(DebugInfo::Shader100)),
    ("nonsemantic-shader-200", Some(DebugInfo::Shader200)),
];

/// Callers pass these, and they ask for nothing that the output lacks.
const IGNORED_SWITCHES: &[&str] = &[
    "asm-verbose",
    "disable-verify",
    "global-isel",
    "opaque-pointers",
    "spirv-allow-extra-diexpressions",
    "spirv-emit-function-ptr-addr-space",
    "spirv-emit-op-names",
    "spirv-gen-kernel-arg-name-md",
    "spirv-lower-const-expr",
    "spirv-mem2reg",
    "spirv-preserve-auxdata",
    "spirv-replace-fmuladd-with-ocl-mad",
    "spirv-use-llvm-backend-target",
    "translator-compatibility-mode",
    "verify-machineinstrs",
];
const IGNORED_VALUES: &[&str] = &[
    "mattr",
    "mcpu",
    "relocation-model",
    "spirv-builtin-format",
    "spirv-error-handling",
    "spirv-ext-inst",
    "spirv-target-env",
];

const FORWARD_ONLY: &str = "this program only translates LLVM IR to SPIR-V; use Khronos's llvm-spirv to read SPIR-V";
const PRIVATE_TEXT: &str =
    "llvm-spirv's private text format is not written; `--spirv-tools-dis` gives standard assembly";

/// The translator's other jobs, and what to do instead.
pub(super) const UNSUPPORTED: &[(&str, &str)] = &[
    ("r", FORWARD_ONLY),
    ("spec-const", FORWARD_ONLY),
    ("spec-const-info", FORWARD_ONLY),
    ("spirv-print-report", FORWARD_ONLY),
    ("s", "no LLVM IR is written; `--print-after=regularizer` shows it"),
    ("spirv-text", PRIVATE_TEXT),
    ("to-binary", PRIVATE_TEXT),
    ("to-text", PRIVATE_TEXT),
];

pub(super) fn command() -> Command {
    let stages = Stage::ALL.iter().filter(|stage| stage.produces_ir()).map(|&stage| (stage.name(), stage));
    let path = |arg: Arg| arg.value_parser(value_parser!(PathBuf)).value_hint(ValueHint::FilePath);
    Command::new("spirv-llc")
        .about("Compiles LLVM IR, text or bitcode, to SPIR-V.")
        .after_help("Options take one dash or two. `@FILE` stands for the words in FILE.")
        .args_override_self(true)
        .args([
            path(Arg::new("input")).value_name("INPUT").help("The .ll or .bc file [default: standard input]"),
            path(valued("o", "FILE")).help("The output, or - for standard output [default: beside the input]"),
            choice("filetype", "TYPE", FILE_TYPES)
                .help("Text, a binary, or no output [default: asm; as llvm-spirv, obj]"),
            choice("dialect", "TOOL", DIALECTS).help("Whose defaults to follow [default: by the program's name]"),
            valued("j", "N")
                .value_parser(value_parser!(NonZeroUsize))
                .help("The most threads to use [default: one a core]"),
            switch("version").help("Print the version"),
            valued("completions", "SHELL").value_parser(value_parser!(Shell)).help("Print a completion script"),
        ])
        .next_help_heading("Target")
        .args([
            valued("mtriple", "TRIPLE").value_parser(str::parse::<Target>).help("The target [default: the module's]"),
            choice("march", "ARCH", ARCHITECTURES).help("Replace the triple's architecture"),
            valued("spirv-max-version", "1.N")
                .value_parser(str::parse::<Version>)
                .help("Use the lowest version that covers the output, up to this one"),
            valued("spirv-ext", "LIST").action(ArgAction::Append).help("The extensions to allow: +NAME,-NAME,..."),
            valued("avoid-spirv-capabilities", "LIST")
                .value_parser(str::parse::<Capability>)
                .value_delimiter(',')
                .action(ArgAction::Append)
                .help("Capabilities to pass over where there is a choice"),
        ])
        .next_help_heading("Translation")
        .args([
            choice("spirv-fp-contract", "MODE", CONTRACTIONS)
                .help("Allow fusing floats as the IR says, never, or always"),
            optionally_valued("spirv-allow-unknown-intrinsics", "")
                .visible_alias("spv-allow-unknown-intrinsics")
                .value_name("PREFIXES")
                .value_delimiter(',')
                .action(ArgAction::Append)
                .help("Import unknown intrinsics: all, or those with these prefixes"),
            switch("preserve-ocl-kernel-arg-type-metadata-through-string")
                .help("Record kernels' argument types as strings"),
            choice("spirv-debug-info-version", "SET", DEBUG_FLAVOURS)
                .help("Keep debug info in this form [default: none; as llvm-spirv, ocl-100]"),
            switch("spv-emit-nonsemantic-debug-info")
                .help("The same as --spirv-debug-info-version=nonsemantic-shader-100"),
        ])
        .next_help_heading("Looking inside")
        .args([
            switch("spirv-tools-dis").help("The same as --filetype=asm"),
            switch("readable-names").help("In text, name ids after what they are"),
            valued("print-after", "STAGE")
                .value_parser(one_of(stages))
                .value_delimiter(',')
                .action(ArgAction::Append)
                .help("Print the IR after a stage, to standard error"),
            switch("print-after-all").help("Print the IR after every stage"),
            switch("time-passes").help("Print the time in each stage, to standard error"),
        ])
        .arg(valued("O", "LEVEL").value_parser(["0", "1", "2", "3"]).hide(true))
        .args(IGNORED_SWITCHES.iter().map(|name| switch(name).hide(true)))
        .args(IGNORED_VALUES.iter().map(|name| valued(name, "VALUE").hide(true)))
        .args(UNSUPPORTED.iter().map(|(name, _)| optionally_valued(name, "").hide(true)))
}

fn named(name: &'static str) -> Arg {
    match name.as_bytes() {
        &[letter] => Arg::new(name).short(char::from(letter)),
        _ => Arg::new(name).long(name),
    }
}

fn valued(name: &'static str, value_name: &'static str) -> Arg {
    named(name).value_name(value_name).allow_hyphen_values(true)
}

fn optionally_valued(name: &'static str, default: &'static str) -> Arg {
    named(name).num_args(0..=1).require_equals(true).default_missing_value(default)
}

/// As in LLVM, a switch may be spelled `--name=false`.
fn switch(name: &'static str) -> Arg {
    optionally_valued(name, "true")
        .value_name("BOOL")
        .value_parser(BoolishValueParser::new())
        .hide_possible_values(true)
}

fn choice<T: Copy + Send + Sync>(name: &'static str, value_name: &'static str, table: &'static [(&str, T)]) -> Arg {
    valued(name, value_name).value_parser(one_of(table.iter().copied()))
}

fn one_of<T: Copy + Send + Sync + 'static>(
    table: impl Iterator<Item = (&'static str, T)> + Clone + Send + Sync + 'static,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(table.clone().map(|row| row.0))
        .map(move |name| table.clone().find(|row| row.0 == name).expect("the parser takes only the table's names").1)
}
