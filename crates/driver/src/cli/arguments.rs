//! LLVM's command-line syntax. It is not clap's, and clap's parser would take a tenth of a small
//! compilation's time.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::fs;
use std::str::FromStr;

use clap_lex::OsStrExt;

use super::files::Stream;
use super::flags::{self, Takes};
use super::invocation::Settings;

/// Reads the arguments after the program's name, up to any request for help.
pub(super) fn read(arguments: Vec<OsString>) -> Result<Settings, String> {
    let arguments = expand_response_files(arguments)?;
    let mut words = arguments.iter().map(OsString::as_os_str);
    let mut settings = Settings::default();
    let mut are_options_over = false;
    while let Some(word) = words.next().filter(|_| !settings.wants_help) {
        match word
            .strip_prefix("--")
            .or(word.strip_prefix("-"))
            .filter(|_| !are_options_over && word != "-")
        {
            Some(option) if option.is_empty() => are_options_over = true,
            Some(option) => apply_option(option, &mut words, &mut settings)?,
            None => settings.inputs.push(Value(word).stream()?),
        }
    }
    Ok(settings)
}

/// `option` is a word without its dashes.
fn apply_option<'a>(
    option: &'a OsStr,
    rest: &mut impl Iterator<Item = &'a OsStr>,
    settings: &mut Settings,
) -> Result<(), String> {
    // `-O2` and `-j4` need no `=`.
    let numbered = option.to_str().and_then(|text| text.split_at_checked(1));
    let numbered =
        numbered.filter(|(_, rest)| rest.starts_with(|first: char| first.is_ascii_digit()));
    let parts =
        numbered.map(|(letter, rest)| (letter.as_ref(), rest.as_ref())).or(option.split_once("="));
    let (name, value) = parts.map_or((option, None), |(name, value)| (name, Some(value)));
    let name = name.to_string_lossy();
    let flag = flags::find(&name)?;
    let value = value.or_else(|| match flag.takes {
        Takes::Switch => Some("true".as_ref()),
        Takes::Optional(_) => Some("".as_ref()),
        Takes::Value(_) | Takes::Choice(..) | Takes::Path => rest.next(),
    });
    let value = value.ok_or_else(|| format!("-{name} needs a value"))?;
    (flag.apply)(settings, Value(value))
        .map_err(|why| format!("invalid value {value:?} for -{name}: {why}"))
}

/// The value of an option. An error says what is wrong with it.
#[derive(Clone, Copy)]
pub(super) struct Value<'a>(&'a OsStr);

impl<'a> Value<'a> {
    pub(super) fn parse<T: FromStr<Err: Display>>(self) -> Result<T, String> {
        self.0.to_str().ok_or("it is not UTF-8")?.parse().map_err(|error: T::Err| error.to_string())
    }

    pub(super) fn one_of<T>(
        self,
        table: impl Iterator<Item = (&'static str, T)> + Clone,
    ) -> Result<T, String> {
        let names = || table.clone().map(|row| row.0).collect::<Vec<_>>().join(", ");
        table
            .clone()
            .find(|row| self.0 == row.0)
            .map(|row| row.1)
            .ok_or_else(|| format!("choose from {}", names()))
    }

    pub(super) fn truth(self) -> Result<bool, String> {
        match self.0.to_ascii_lowercase().to_str() {
            Some("true" | "t" | "yes" | "y" | "on" | "1") => Ok(true),
            Some("false" | "f" | "no" | "n" | "off" | "0") => Ok(false),
            _ => Err("choose from true, false".to_owned()),
        }
    }

    pub(super) fn stream(self) -> Result<Stream, String> {
        if self.0.is_empty() {
            Err("a file's name cannot be empty".to_owned())
        } else {
            Ok(Stream::named(self.0.as_ref()))
        }
    }

    /// Adds what stands between its commas to `list`.
    pub(super) fn append_list<T>(
        self,
        list: &mut Vec<T>,
        read: impl Fn(Self) -> Result<T, String>,
    ) -> Result<(), String> {
        self.0.split(",").try_for_each(|item| read(Self(item)).map(|item| list.push(item)))
    }
}

/// Response files may name others; this stops one that names itself.
const MAX_RESPONSE_FILES: usize = 256;

/// Replaces each `@file` with the words in it, quoted as for the system's shell.
fn expand_response_files(arguments: Vec<OsString>) -> Result<Vec<OsString>, String> {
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
        let words = split_words(text.trim_start_matches('\u{feff}'));
        let words =
            words.ok_or_else(|| format!("the response file {path:?} has an unclosed quote"))?;
        pending.extend(words.into_iter().rev().map(OsString::from));
    }
    Ok(expanded)
}

#[cfg(not(windows))]
fn split_words(text: &str) -> Option<Vec<String>> {
    shlex::split(&text.replace("\r\n", "\n"))
}

/// Here a backslash separates folders, and escapes only a quote.
#[cfg(windows)]
fn split_words(text: &str) -> Option<Vec<String>> {
    Some(text.lines().flat_map(winsplit::split).collect())
}
