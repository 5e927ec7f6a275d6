//! The line of a text input that an error points at.
//!
//! `annotate-snippets` 0.12 would not replace this file. It lays a message out only as rustc does,
//! and the tools that read ours expect `llc`'s `file:line:column: error:`. It takes only UTF-8, it
//! works through the whole of a line that may be megabytes long, and it passes a no-break space, a
//! zero-width space or U+009B to the terminal as they are, though such a character is often the
//! fault. Cutting and escaping the line for it is all but two lines of [`locate`].

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use crate::Position;
use crate::report::printable;

/// How many characters are kept on each side of the fault, and of the fault itself. Constants make
/// very long lines.
const CONTEXT: usize = 80;

/// A line that is safe to print, and the carets to put under it.
#[derive(Clone, Debug)]
pub(crate) struct Excerpt {
    pub line: String,
    pub carets: String,
}

/// Finds a range of bytes in `text`.
pub(crate) fn locate(text: &[u8], range: Range<usize>) -> (Position, Excerpt) {
    // The end of the input is shown after the last token, not on an empty line.
    let start = range.start.min(text.trim_ascii_end().len());
    let line_start = text[..start].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
    let line_end = text[start..]
        .iter()
        .position(|byte| b"\r\n".contains(byte))
        .map_or(text.len(), |at| start + at);
    let end = range.end.clamp(start, line_end);
    let [before, fault, after] = [line_start..start, start..end, end..line_end]
        .map(|part| String::from_utf8_lossy(&text[part]));

    let characters_before = before.chars().count();
    let line = text[..line_start].iter().filter(|&&byte| byte == b'\n').count() + 1;
    let position = Position { line, column: characters_before + 1 };

    let before = match before.char_indices().nth_back(CONTEXT) {
        Some((at, _)) => format!("...{}", &before[at..]),
        None => before.into_owned(),
    };
    let [before, fault, after] =
        [before, clip(&fault), clip(&after)].map(|part| printable(&part.replace('\t', "    ")));
    let carets = " ".repeat(before.width()) + &"^".repeat(fault.width().max(1));
    (position, Excerpt { line: before + &fault + &after, carets })
}

fn clip(text: &str) -> String {
    match text.char_indices().nth(CONTEXT) {
        Some((at, _)) => format!("{}...", &text[..at]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str, fault: &str) -> (usize, usize, String) {
        let start = text.rfind(fault).unwrap();
        let (position, excerpt) = locate(text.as_bytes(), start..start + fault.len());
        (position.line, position.column, format!("{}\n{}", excerpt.line, excerpt.carets))
    }

    #[test]
    fn carets_line_up_under_tabs_and_wide_characters() {
        assert_eq!(
            shown("a\r\n\t核 bad x\r\nb", "bad"),
            (2, 4, "    核 bad x\n       ^^^".to_owned())
        );
    }

    #[test]
    fn the_end_of_the_input_follows_the_last_token() {
        assert_eq!(shown("define {\n\n", ""), (1, 9, "define {\n        ^".to_owned()));
    }

    #[test]
    fn invisible_characters_are_shown() {
        assert_eq!(shown("a\u{a0}b", "\u{a0}").2, "a\\u{a0}b\n ^^^^^^");
    }

    #[test]
    fn long_lines_are_cut() {
        let (_, column, text) = shown(&format!("{0}!{0}", "é".repeat(5000)), "!");
        assert_eq!(column, 5001);
        assert!(text.chars().count() < 300 && text.starts_with("...é"));
    }
}
