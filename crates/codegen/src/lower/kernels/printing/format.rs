//! Which arguments a format of `printf` takes.

/// What a format does with an argument, as far as its record depends on that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Conversion {
    String,
    Signed,
    Other,
}

/// One for each argument, in order.
pub(super) fn conversions(format: &str) -> Vec<Conversion> {
    let mut found = Vec::new();
    let mut is_open = false;
    for character in format.chars() {
        match character {
            '%' => is_open = !is_open,
            _ if !is_open => {}
            // A width or a precision that is an argument.
            '*' => found.push(Conversion::Signed),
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
                found.push(match character {
                    's' => Conversion::String,
                    'd' | 'i' => Conversion::Signed,
                    _ => Conversion::Other,
                });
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
