//! Errors as people read them.

use std::fmt::{self, Display, Formatter};

use crate::{Diagnostic, Error, Position};

/// An error in the style of clang, with no final line break.
pub(crate) struct Report<'a> {
    pub error: &'a Error,
    pub colour: bool,
}

/// The parameters of an ANSI style.
#[derive(Clone, Copy)]
pub(crate) struct Style(&'static str);

impl Style {
    pub(crate) const ERROR: Self = Self("1;31");
    const EMPHASIS: Self = Self("1");
    const CARET: Self = Self("1;32");
    const LABEL: Self = Self("1;36");

    pub(crate) fn paint(self, text: &str, colour: bool) -> String {
        if colour { format!("\x1b[{}m{text}\x1b[0m", self.0) } else { text.to_owned() }
    }
}

/// Control characters, odd spaces, and marks of direction or of no width.
fn is_invisible(character: char) -> bool {
    character.is_control()
        || character.is_whitespace() && character != ' '
        || matches!(character, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// Escapes what cannot be seen, so that a name cannot break a message's lines or steer the
/// terminal.
pub(crate) fn printable(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_invisible(character) {
            escaped.extend(character.escape_default())
        } else {
            escaped.push(character)
        }
    }
    escaped
}

fn place(file: &str, position: Option<Position>) -> String {
    match position {
        None => printable(file),
        Some(Position { line, column: 0 }) => format!("{}:{line}", printable(file)),
        Some(Position { line, column }) => format!("{}:{line}:{column}", printable(file)),
    }
}

/// A fault that no one input has is told in the program's name, as linkers do.
fn input_of(diagnostic: &Diagnostic) -> &str {
    diagnostic.input.as_deref().unwrap_or("spirv-llc")
}

impl Report<'_> {
    fn write(&self, diagnostic: &Diagnostic, f: &mut Formatter<'_>) -> fmt::Result {
        let paint = |style: Style, text: &str| style.paint(text, self.colour);
        let function = diagnostic
            .function
            .as_ref()
            .map(|name| format!("in function {name:?}: "))
            .unwrap_or_default();
        write!(
            f,
            "{}: {} {function}{}",
            paint(Style::EMPHASIS, &place(input_of(diagnostic), diagnostic.position)),
            paint(Style::ERROR, "error:"),
            paint(Style::EMPHASIS, &printable(&diagnostic.message)),
        )?;
        if let Some(excerpt) = &diagnostic.excerpt {
            write!(f, "\n{}\n{}", excerpt.line, paint(Style::CARET, &excerpt.carets))?;
        }
        let source =
            diagnostic.source.as_ref().map(|source| place(&source.file, Some(source.position)));
        for (label, text) in [
            ("instruction:", &diagnostic.instruction),
            ("source:", &source),
            ("help:", &diagnostic.help),
        ] {
            if let Some(text) = text {
                write!(f, "\n  {} {}", paint(Style::LABEL, label), printable(text))?;
            }
        }
        Ok(())
    }
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, diagnostic) in self.error.diagnostics.iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            self.write(diagnostic, f)?;
        }
        match self.error.omitted {
            0 => Ok(()),
            omitted => {
                let input = input_of(&self.error.diagnostics[0]);
                write!(f, "\n{}: and {omitted} more", printable(input))
            }
        }
    }
}
