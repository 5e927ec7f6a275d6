//! Patterns that a text must hold.

/// Stands for any text within a line.
const WILDCARD: &str = "{{.*}}";

/// Patterns to find in order, and patterns to count.
#[derive(Debug, Default)]
pub struct Checks {
    in_order: Vec<String>,
    counted: Vec<(String, usize)>,
}

impl Checks {
    pub(crate) fn expect_next(&mut self, pattern: &str) -> Result<(), String> {
        self.in_order.push(validated(pattern)?);
        Ok(())
    }

    pub(crate) fn expect_count(&mut self, pattern: &str, lines: usize) -> Result<(), String> {
        self.counted.push((validated(pattern)?, lines));
        Ok(())
    }

    /// Whether there is nothing to check.
    pub fn is_empty(&self) -> bool {
        self.in_order.is_empty() && self.counted.is_empty()
    }

    /// Checks `text`. The error names the first pattern that fails.
    pub fn run(&self, text: &str) -> Result<(), String> {
        let mut rest = text;
        for pattern in &self.in_order {
            let Some(end) = find_end(rest, pattern) else {
                let place = if find_end(text, pattern).is_some() {
                    "after the previous match"
                } else {
                    "anywhere"
                };
                return Err(format!("`{pattern}` is not found {place}"));
            };
            rest = &rest[end..];
        }
        for (pattern, expected) in &self.counted {
            let found = text.lines().filter(|line| find_end(line, pattern).is_some()).count();
            if found != *expected {
                return Err(format!("`{pattern}` is on {found} lines, not {expected}"));
            }
        }
        Ok(())
    }
}

fn validated(pattern: &str) -> Result<String, String> {
    if pattern.is_empty() || pattern.replace(WILDCARD, "").contains("{{") {
        return Err(format!("a pattern is plain text, with {WILDCARD} as its only wildcard"));
    }
    Ok(pattern.to_owned())
}

/// Where the first match ends.
fn find_end(text: &str, pattern: &str) -> Option<usize> {
    let mut line_start = 0;
    for line in text.split_inclusive('\n') {
        let end = pattern
            .split(WILDCARD)
            .try_fold(0, |at, piece| Some(at + line[at..].find(piece)? + piece.len()));
        if let Some(end) = end {
            return Some(line_start + end);
        }
        line_start += line.len();
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(in_order: &[&str], counted: &[(&str, usize)]) -> bool {
        let mut checks = Checks::default();
        in_order.iter().for_each(|pattern| checks.expect_next(pattern).unwrap());
        counted.iter().for_each(|&(pattern, lines)| checks.expect_count(pattern, lines).unwrap());
        checks.run("one two\nthree two\n").is_ok()
    }

    #[test]
    fn order_counts_and_wildcards() {
        assert!(passes(&["one", "two", "th{{.*}}two"], &[("two", 2), ("four", 0)]));
        assert!(!passes(&["three", "one"], &[]));
        assert!(!passes(&["one{{.*}}three"], &[]));
        assert!(!passes(&[], &[("one", 0)]));
    }
}
