//! The flags of both tools, as one table. `docs/reference/flags.md` describes each.

use clap_complete::Shell;
use spirv_llc_codegen::Stage;
use spirv_llc_target_info::Arch;

use super::arguments::Value;
use super::invocation::Settings;
use crate::{BufferForm, Builtins, Contraction, DebugInfo, Dialect};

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
const BUFFER_FORMS: &[(&str, BufferForm)] = &[
    ("auto", BufferForm::Auto),
    ("bindings", BufferForm::Bindings),
    ("addresses", BufferForm::Addresses),
];
const DEBUG_FLAVOURS: &[(&str, Option<DebugInfo>)] = &[
    ("none", None),
    ("ocl-100", Some(DebugInfo::OpenCl100)),
    ("legacy", Some(DebugInfo::OpenCl100)),
    ("nonsemantic-shader-100", Some(DebugInfo::Shader100)),
    ("nonsemantic-shader-200", Some(DebugInfo::Shader200)),
];
const BUILTINS: &[(&str, Builtins)] =
    &[("CL1.2", Builtins::OpenCl12), ("CL2.0", Builtins::OpenCl20), ("SPV-IR", Builtins::Spirv)];
/// Whether builtin variables stay variables.
const BUILTIN_FORMATS: &[(&str, bool)] = &[("function", false), ("global", true)];
const SHELLS: &[(&str, Shell)] = &[
    ("bash", Shell::Bash),
    ("elvish", Shell::Elvish),
    ("fish", Shell::Fish),
    ("powershell", Shell::PowerShell),
    ("zsh", Shell::Zsh),
];
const LEVELS: &[(&str, ())] = &[("0", ()), ("1", ()), ("2", ()), ("3", ())];

/// Callers pass these, and they ask for nothing that the output lacks.
const IGNORED_SWITCHES: &[&str] = &[
    "asm-verbose",
    "disable-verify",
    "emit-opaque-pointers",
    "global-isel",
    "opaque-pointers",
    "spirv-allow-extra-diexpressions",
    "spirv-emit-function-ptr-addr-space",
    "spirv-emit-op-names",
    "spirv-lower-const-expr",
    "spirv-mem2reg",
    "spirv-replace-fmuladd-with-ocl-mad",
    "spirv-use-llvm-backend-target",
    "translator-compatibility-mode",
    "verify-machineinstrs",
];
const IGNORED_VALUES: &[&str] =
    &["mattr", "mcpu", "relocation-model", "spirv-error-handling", "spirv-ext-inst"];

const PRIVATE_TEXT: &str =
    "llvm-spirv's private text format is not written; `--spirv-tools-dis` gives standard assembly";

/// The translator's other jobs, and what to do instead.
const UNSUPPORTED: &[(&str, &str)] = &[
    ("s", "the regularized IR is not written as bitcode; `--print-after=regularizer` shows it"),
    ("spirv-text", PRIVATE_TEXT),
    ("to-binary", PRIVATE_TEXT),
    ("to-text", PRIVATE_TEXT),
];

/// What follows a flag's name.
#[derive(Clone, Copy)]
pub(super) enum Takes {
    /// Nothing, or as in LLVM a truth value after `=`.
    Switch,
    /// Nothing, or a value after `=`.
    Optional(&'static str),
    /// A value, after `=` or as the next word.
    Value(&'static str),
    /// The same, which is one of these.
    Choice(&'static str, fn() -> Vec<&'static str>),
    Path,
}

type Apply = fn(&mut Settings, Value<'_>) -> Result<(), String>;

#[derive(Clone, Copy)]
pub(super) struct Flag {
    pub name: &'static str,
    pub takes: Takes,
    pub help: &'static str,
    pub apply: Apply,
}

const fn flag(name: &'static str, takes: Takes, help: &'static str, apply: Apply) -> Flag {
    Flag { name, takes, help, apply }
}

/// A flag whose value is a name in `$table`, and is kept in a field of the settings.
macro_rules! choice {
    ($name:literal, $value:literal, $table:ident, $field:ident, $help:literal) => {
        flag(
            $name,
            Takes::Choice($value, || $table.iter().map(|row| row.0).collect()),
            $help,
            |settings, value| {
                value.one_of($table.iter().copied()).map(|chosen| settings.$field = Some(chosen))
            },
        )
    };
}

/// A flag that turns a field of the settings on or off.
macro_rules! switch {
    ($name:literal, $($field:ident).+, $help:literal) => {
        flag($name, Takes::Switch, $help, |settings, value| value.truth().map(|is_on| settings.$($field).+ = is_on))
    };
}

const GENERAL: &[Flag] = &[
    flag(
        "o",
        Takes::Path,
        "The output, or - for standard output [default: beside the first input]",
        |settings, value| value.stream().map(|output| settings.output = Some(output)),
    ),
    choice!(
        "filetype",
        "TYPE",
        FILE_TYPES,
        file_type,
        "Text, a binary, or no output [default: asm; as llvm-spirv, obj]"
    ),
    choice!(
        "dialect",
        "TOOL",
        DIALECTS,
        dialect,
        "Whose defaults to follow [default: by the program's name]"
    ),
    flag(
        "j",
        Takes::Value("N"),
        "The most threads to use [default: one a core]",
        |settings, value| value.parse().map(|threads| settings.options.threads = Some(threads)),
    ),
    switch!("version", wants_version, "Print the version"),
    choice!("completions", "SHELL", SHELLS, completions, "Print a completion script"),
    switch!("help", wants_help, "Print this list"),
];

const TARGET: &[Flag] = &[
    flag(
        "mtriple",
        Takes::Value("TRIPLE"),
        "The target [default: the module's]",
        |settings, value| value.parse().map(|target| settings.options.target = Some(target)),
    ),
    choice!("march", "ARCH", ARCHITECTURES, architecture, "Replace the triple's architecture"),
    flag(
        "spirv-max-version",
        Takes::Value("1.N"),
        "Use the lowest version that covers the output, up to this one",
        |settings, value| value.parse().map(|version| settings.options.max_version = Some(version)),
    ),
    flag(
        "spirv-ext",
        Takes::Value("LIST"),
        "The extensions to allow: +NAME,-NAME,...",
        |settings, value| value.parse().map(|list| settings.extension_lists.push(list)),
    ),
    flag(
        "avoid-spirv-capabilities",
        Takes::Value("LIST"),
        "Capabilities to pass over where there is a choice",
        |settings, value| {
            value.append_list(&mut settings.options.avoided_capabilities, Value::parse)
        },
    ),
];

const PROGRAMS: &[Flag] = &[
    flag(
        "entry",
        Takes::Value("NAME"),
        "Make this function a kernel, and keep only what such functions reach",
        |settings, value| value.parse().map(|name| settings.options.entries.push(name)),
    ),
    flag(
        "stack-size",
        Takes::Value("BYTES"),
        "Each work-item's stack, for recursion and run-time allocas [default: 16384]",
        |settings, value| value.parse().map(|size| settings.options.stack_size = Some(size)),
    ),
];

const VULKAN: &[Flag] = &[
    flag(
        "reflect",
        Takes::Path,
        "Also write the entry points, their arguments and the device's features, as JSON",
        |settings, value| value.stream().map(|output| settings.reflection = Some(output)),
    ),
    flag(
        "buffers",
        Takes::Value("FORM"),
        "Pass buffers to kernels on Vulkan as: auto, bindings or addresses [default: auto]",
        |settings, value| {
            value
                .one_of(BUFFER_FORMS.iter().copied())
                .map(|form| settings.options.buffer_form = form)
        },
    ),
    switch!(
        "omit-reflection",
        options.omit_reflection,
        "Leave NonSemantic.ClspvReflection out of kernels for Vulkan"
    ),
];

const TRANSLATION: &[Flag] = &[
    choice!(
        "spirv-fp-contract",
        "MODE",
        CONTRACTIONS,
        contraction,
        "Allow fusing floats as the IR says, never, or always"
    ),
    flag(
        "spirv-allow-unknown-intrinsics",
        Takes::Optional("PREFIXES"),
        "Import unknown intrinsics: all, or those with these prefixes",
        |settings, value| value.append_list(&mut settings.options.unknown_intrinsics, Value::parse),
    ),
    switch!(
        "preserve-ocl-kernel-arg-type-metadata-through-string",
        options.kernel_argument_strings,
        "Record kernels' argument types as strings"
    ),
    switch!(
        "spirv-preserve-auxdata",
        options.preserve_aux_data,
        "Keep functions' attributes and metadata, for -r to restore"
    ),
    choice!(
        "spirv-debug-info-version",
        "SET",
        DEBUG_FLAVOURS,
        debug_info,
        "Keep debug info in this form [default: none; as llvm-spirv, ocl-100]"
    ),
    switch!(
        "spv-emit-nonsemantic-debug-info",
        wants_shader_debug_info,
        "The same as --spirv-debug-info-version=nonsemantic-shader-100"
    ),
];

const REVERSE: &[Flag] = &[
    switch!("r", is_reverse, "Translate SPIR-V to bitcode, or with --filetype=asm to LLVM's text"),
    flag(
        "llvm-version",
        Takes::Value("N"),
        "The LLVM that will read it, from 15 on [default: by the program's name, or 23]",
        |settings, value| value.parse().map(|major| settings.llvm_major = Some(major)),
    ),
    choice!(
        "spirv-target-env",
        "BUILTINS",
        BUILTINS,
        builtins,
        "The builtin functions to call [default: CL1.2]"
    ),
    choice!(
        "spirv-builtin-format",
        "FORM",
        BUILTIN_FORMATS,
        keeps_builtin_variables,
        "What stands for a builtin variable in SPV-IR [default: function]"
    ),
    switch!(
        "spirv-gen-kernel-arg-name-md",
        wants_kernel_argument_names,
        "Give kernels !kernel_arg_name"
    ),
    flag(
        "spec-const",
        Takes::Value("LIST"),
        "Set specialisation constants: \"ID:TYPE:VALUE ...\"",
        |settings, value| {
            for item in value.parse::<String>()?.split_whitespace() {
                settings.specializations.push(item.parse()?);
            }
            Ok(())
        },
    ),
    switch!("spec-const-info", lists_constants, "List a module's specialisation constants"),
    switch!(
        "spirv-print-report",
        prints_report,
        "List a module's version, capabilities and extensions"
    ),
];

const LOOKING_INSIDE: &[Flag] = &[
    switch!("spirv-tools-dis", wants_text, "The same as --filetype=asm"),
    switch!("readable-names", wants_readable_names, "In text, name ids after what they are"),
    flag(
        "print-after",
        Takes::Choice("STAGE", || printable_stages().map(Stage::name).collect()),
        "Print the IR after a stage, to standard error",
        |settings, value| {
            let stages = printable_stages().map(|stage| (stage.name(), stage));
            value.append_list(&mut settings.inspection.print_after, |name| {
                name.one_of(stages.clone())
            })
        },
    ),
    switch!("print-after-all", wants_every_stage, "Print the IR after every stage"),
    switch!("verify-each", options.verify_each, "Check the IR after every stage"),
    switch!(
        "time-passes",
        inspection.time_stages,
        "Print the time in each stage, to standard error"
    ),
];

/// The flags that `--help` lists, under their headings.
pub(super) const LISTED: &[(&str, &[Flag])] = &[
    ("Options", GENERAL),
    ("Target", TARGET),
    ("Whole programs", PROGRAMS),
    ("Vulkan", VULKAN),
    ("Translation", TRANSLATION),
    ("Reverse translation", REVERSE),
    ("Looking inside", LOOKING_INSIDE),
];

/// Other spellings, each with the flag that it stands for.
const ALIASES: &[(&str, &str)] =
    &[("h", "help"), ("spv-allow-unknown-intrinsics", "spirv-allow-unknown-intrinsics")];

pub(super) fn printable_stages() -> impl Iterator<Item = Stage> + Clone {
    Stage::ALL.iter().copied().filter(|stage| stage.produces_ir())
}

/// The flag of this name, or why there is none.
pub(super) fn find(name: &str) -> Result<Flag, String> {
    let name = ALIASES.iter().find(|row| row.0 == name).map_or(name, |row| row.1);
    let listed = LISTED.iter().flat_map(|group| group.1).copied();
    let switches = IGNORED_SWITCHES
        .iter()
        .map(|name| flag(name, Takes::Switch, "", |_, value| value.truth().map(drop)));
    let values =
        IGNORED_VALUES.iter().map(|name| flag(name, Takes::Value("VALUE"), "", |_, _| Ok(())));
    let level =
        flag("O", Takes::Value("LEVEL"), "", |_, value| value.one_of(LEVELS.iter().copied()));
    let flags = listed.chain([level]).chain(switches).chain(values);
    flags.clone().find(|flag| flag.name == name).ok_or_else(|| {
        if let Some((_, advice)) = UNSUPPORTED.iter().find(|row| row.0 == name) {
            return format!("-{name} is not supported: {advice}");
        }
        let nearest = flags.map(|flag| (strsim::osa_distance(flag.name, name), flag.name)).min();
        match nearest.filter(|&(distance, _)| distance <= name.len() / 4) {
            Some((_, nearest)) => format!("unknown option -{name}; did you mean -{nearest}?"),
            None => format!("unknown option -{name}; --help lists the options"),
        }
    })
}
