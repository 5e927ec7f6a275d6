//! The fixture format: files under `fixtures/` whose comments say what the compiler must make of them.
//! `CONTRIBUTING.md` describes the directives.

mod checks;
mod random_shaders;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use checks::Checks;
pub use random_shaders::{RandomShader, THREADS};

/// The language of a fixture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// `.ll`.
    LlvmIr,
    /// `.cl`; needs clang.
    OpenClC,
    /// `.hlsl`; needs clang.
    Hlsl,
}

/// A file under `fixtures/`.
#[derive(Clone, Debug)]
pub struct Fixture {
    /// Its path from `fixtures/`, with forward slashes.
    pub name: String,
    /// Its full path.
    pub path: PathBuf,
    /// Its language.
    pub language: Language,
}

impl Fixture {
    /// Every fixture, sorted by name.
    pub fn all() -> io::Result<Vec<Self>> {
        Self::under(Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("fixtures"))
    }

    /// The files under any folder, as fixtures, sorted by name.
    pub fn under(folder: PathBuf) -> io::Result<Vec<Self>> {
        let mut fixtures = Vec::new();
        let mut folders = vec![(String::new(), folder)];
        while let Some((prefix, folder)) = folders.pop() {
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                let (name, path) = (format!("{prefix}{}", entry.file_name().display()), entry.path());
                let language = match path.extension().and_then(|extension| extension.to_str()) {
                    _ if path.is_dir() => {
                        folders.push((name + "/", path));
                        continue;
                    }
                    Some("ll") => Language::LlvmIr,
                    Some("cl") => Language::OpenClC,
                    Some("hlsl") => Language::Hlsl,
                    _ => continue,
                };
                fixtures.push(Self { name, path, language });
            }
        }
        fixtures.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(fixtures)
    }

    /// Reads its directives.
    pub fn directives(&self) -> Result<Directives, String> {
        let source = fs::read(&self.path).map_err(|error| error.to_string())?;
        Directives::parse(&String::from_utf8_lossy(&source))
    }
}

/// What a fixture's comments ask for.
#[derive(Debug, Default)]
pub struct Directives {
    /// `FLAGS`: for the compiler.
    pub flags: Vec<String>,
    /// `CLANG`: for the front end.
    pub clang_flags: Vec<String>,
    /// `CHECK`, `CHECK-NOT` and `CHECK-COUNT-n`: on the assembly.
    pub checks: Checks,
    /// `ERROR`: on the messages. If there are any, the fixture must be refused.
    pub errors: Checks,
    /// `SNAPSHOT`.
    pub snapshot: bool,
    /// `EXPECT`: the first bytes of `out`.
    pub expected_bytes: Vec<u8>,
    /// `WORK-ITEMS`: the size of the one work-group, if not 1.
    pub work_items: Option<usize>,
    /// `UNKNOWN-TO-TOOLS`: what SPIRV-Tools says when it refuses an extension that it does not know.
    pub unknown_to_tools: Option<String>,
}

impl Directives {
    fn parse(source: &str) -> Result<Self, String> {
        let mut directives = Self::default();
        for (index, line) in source.lines().enumerate() {
            let line = line.trim();
            if let Some(comment) = line.strip_prefix(';').or(line.strip_prefix("//")) {
                let (key, value) = comment.split_once(':').unwrap_or((comment, ""));
                directives.apply(key.trim(), value.trim()).map_err(|error| format!("line {}: {error}", index + 1))?;
            }
        }
        let needs_output = !directives.checks.is_empty() || !directives.expected_bytes.is_empty();
        if needs_output && !directives.errors.is_empty() {
            return Err("a fixture with ERROR has no output for CHECK or EXPECT".to_owned());
        }
        Ok(directives)
    }

    fn apply(&mut self, key: &str, value: &str) -> Result<(), String> {
        let words = value.split_whitespace().map(str::to_owned);
        match key {
            "FLAGS" => self.flags.extend(words),
            "CLANG" => self.clang_flags.extend(words),
            "CHECK" => self.checks.expect_next(value)?,
            "CHECK-NOT" => self.checks.expect_count(value, 0)?,
            "ERROR" => self.errors.expect_next(value)?,
            "SNAPSHOT" => self.snapshot = true,
            "EXPECT" => self.expected_bytes.extend(parse_hex(value).ok_or("EXPECT takes pairs of hex digits")?),
            "WORK-ITEMS" => self.work_items = Some(value.parse().map_err(|_| "WORK-ITEMS takes a number")?),
            "UNKNOWN-TO-TOOLS" => self.unknown_to_tools = Some(value.to_owned()),
            _ if key.starts_with("CHECK") && !key.contains(' ') => {
                let count = key.strip_prefix("CHECK-COUNT-").and_then(|count| count.parse().ok());
                self.checks.expect_count(value, count.ok_or_else(|| format!("unknown directive {key}"))?)?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn parse_hex(text: &str) -> Option<Vec<u8>> {
    let digits: Vec<u8> =
        text.chars().filter(|c| !c.is_whitespace()).map(|c| Some(c.to_digit(16)? as u8)).collect::<Option<_>>()?;
    let (pairs, []) = digits.as_chunks() else { return None };
    Some(pairs.iter().map(|[high, low]| high << 4 | low).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_both_kinds_of_comment() {
        let directives = Directives::parse("; FLAGS: -a -b\n// EXPECT: 01ff 10\n; A note: no directive\n").unwrap();
        assert_eq!(directives.flags, ["-a", "-b"]);
        assert_eq!(directives.expected_bytes, [1, 255, 16]);
    }

    #[test]
    fn refuses_directives_that_would_check_nothing() {
        for source in ["; CHECK-NEXT: x", "; CHECK:", "; EXPECT: 123", "; ERROR: x\n; CHECK: y"] {
            assert!(Directives::parse(source).is_err(), "{source}");
        }
    }
}
