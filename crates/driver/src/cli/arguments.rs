//! LLVM's command-line syntax, turned into the one that clap reads.

use std::ffi::OsString;
use std::fs;

use clap::Command;

/// Response files may name others; this stops one that names itself.
const MAX_RESPONSE_FILES: usize = 256;

/// Replaces each `@file` with the words in it, quoted as for a shell.
pub(super) fn expand_response_files(arguments: Vec<OsString>) -> Result<Vec<OsString>, String> {
    let mut pending = arguments;
    pending.reverse();
    let mut expanded = Vec::with_capacity(pending.len());
    let mut files_read = 0;
    while let Some(argument) = pending.pop() {
        let Some(path) = argument.to_str().and_then(|text| text.strip_prefix('@')) else {
            expanded.push(argument);
            continue;
        };
        let text = match fs::read_to_string(path) {
            Ok(text) => text,
            // As in LLVM, it is then an ordinary word: perhaps an input whose name starts with `@`.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                expanded.push(argument);
                continue;
            }
            Err(error) => return Err(format!("cannot read the response file {path:?}: {error}")),
        };
        files_read += 1;
        if files_read > MAX_RESPONSE_FILES {
            return Err(format!("the response file {path:?} includes itself"));
        }
        let words = shlex::split(&text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
        let words = words.ok_or_else(|| format!("the response file {path:?} has an unclosed quote"))?;
        pending.extend(words.into_iter().rev().map(OsString::from));
    }
    Ok(expanded)
}

/// LLVM takes any option with one dash or two. This gives long options two and short ones one, and leaves values alone.
pub(super) fn normalize_dashes(command: &Command, arguments: Vec<OsString>) -> Vec<OsString> {
    let mut normalized = Vec::with_capacity(arguments.len());
    let mut arguments = arguments.into_iter();
    while let Some(argument) = arguments.next() {
        if argument == "--" {
            normalized.push(argument);
            break;
        }
        let lossy = argument.to_string_lossy();
        let word = lossy.strip_prefix("--").or(lossy.strip_prefix('-')).unwrap_or_default();
        let name = word.split('=').next().unwrap_or_default();
        // `-O2` and `-j4` are short options with their values attached.
        let is_short = name.bytes().skip(1).all(|byte| byte.is_ascii_digit());
        let option = command.get_arguments().find(|option| match is_short {
            true => option.get_short().is_some_and(|short| name.chars().eq([short])),
            false => option.get_long() == Some(name),
        });
        let value_follows = name == word
            && option.is_some_and(|option| option.get_action().takes_values() && !option.is_require_equals_set());

        normalized.push(match (word.is_empty(), is_short, lossy.starts_with("--")) {
            (false, true, true) => format!("-{word}").into(),
            (false, false, false) => OsString::from_iter(["-".into(), argument]),
            _ => argument,
        });
        if value_follows {
            normalized.extend(arguments.next());
        }
    }
    normalized.extend(arguments);
    normalized
}
