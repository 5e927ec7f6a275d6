//! Which arguments a format of `printf` takes.

use std::ops::Range;

/// What a format does with an argument, as far as its record depends on that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Conversion {
    String,
    Signed,
    Other,
}

/// One for each argument, in order.
pub(crate) fn conversions(format: &str) -> Vec<Conversion> {
    specifications(format).into_iter().map(|(_, conversion)| conversion).collect()
}

/// Each conversion, with the bytes from its `%` to the character that takes the argument.
pub(super) fn specifications(format: &str) -> Vec<(Range<usize>, Conversion)> {
    let mut found = Vec::new();
    let mut is_open = false;
    let mut start = 0;
    for (at, character) in format.char_indices() {
        let span = start..at + character.len_utf8();
        match character {
            '%' => {
                is_open = !is_open;
                start = at;
            }
            _ if !is_open => {}
            // A width or a precision that is an argument.
            '*' => found.push((span, Conversion::Signed)),
            // Flags, the width and the precision, a vector's length, and sizes.
            '-'
            | '+'
            | ' '
            | '#'
            | '\''
            | '.'
            | '0'..='9'
            | 'v'
            | 'h'
            | 'l'
            | 'L'
            | 'j'
            | 'z'
            | 't' => {}
            _ => {
                is_open = false;
                let conversion = match character {
                    's' => Conversion::String,
                    'd' | 'i' => Conversion::Signed,
                    _ => Conversion::Other,
                };
                found.push((span, conversion));
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::Conversion::{Other, Signed, String};
    use super::conversions;

    #[test]
    fn each_specification_takes_its_arguments() {
        assert_eq!(conversions("100%% sure, %-8s%+.3v4hlf %lld%"), [String, Other, Signed]);
        assert_eq!(conversions("%.*s %p"), [Signed, String, Other]);
    }
}
