//! `--help` and the completion scripts, which clap writes from the table of flags.

use clap::{Arg, ArgAction, Command, ValueHint};
use clap_complete::Shell;

use super::flags::{self, Flag, Takes};

pub(super) fn text() -> Vec<u8> {
    command().render_help().to_string().into_bytes()
}

pub(super) fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "spirv-llc", &mut script);
    script
}

/// The flags as clap describes them, which the manual page is also made from.
pub fn command() -> Command {
    let input = Arg::new("INPUT")
        .value_hint(ValueHint::FilePath)
        .num_args(0..)
        .help_heading("Arguments")
        .help("The .ll, .bc or .spv files, objects or archives to link [default: standard input]");
    let command = Command::new("spirv-llc")
        .about("Compiles LLVM IR, text or bitcode, to SPIR-V, and with -r translates it back.")
        .after_help("Options take one dash or two. `@FILE` stands for the words in FILE.")
        .disable_help_flag(true)
        .arg(input);
    flags::LISTED.iter().fold(command, |command, &(heading, flags)| {
        command.next_help_heading(heading).args(flags.iter().map(describe))
    })
}

fn describe(&Flag { name, takes, help, .. }: &Flag) -> Arg {
    let arg = match name.as_bytes() {
        &[letter] => Arg::new(name).short(char::from(letter)),
        _ => Arg::new(name).long(name),
    };
    match takes {
        Takes::Switch => arg.action(ArgAction::SetTrue),
        Takes::Optional(value) => arg.value_name(value).num_args(0..=1).require_equals(true),
        Takes::Value(value) => arg.value_name(value),
        Takes::Choice(value, names) => arg.value_name(value).value_parser(names()),
        Takes::Path => arg.value_name("FILE").value_hint(ValueHint::FilePath),
    }
    .help(help)
}
