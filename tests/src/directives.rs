//! The comments that say what the compiler must make of a fixture. `CONTRIBUTING.md` describes
//! them.

use crate::Checks;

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
    /// `STAGE`: the stage whose input and output are the snapshot.
    pub stage: Option<String>,
    /// `EXPECT`: the first bytes of `out`.
    pub expected_bytes: Vec<u8>,
    /// `PRINTS`: on what a shader's `printf` prints.
    pub printed: Checks,
    /// `LAYOUT`: the feature of Vulkan that a shader's blocks need.
    pub layout: Option<String>,
    /// `WORK-ITEMS`: the size of the one work-group, if not 1.
    pub work_items: Option<usize>,
    /// `UNKNOWN-TO-TOOLS`: what SPIRV-Tools says when it refuses an extension that it does not
    /// know.
    pub unknown_to_tools: Option<String>,
    /// `REFUSED-BY-LLVM`: what `llvm-as` says of a construct that its version of LLVM does not
    /// take.
    pub refused_by_llvm: Option<String>,
    /// `REFUSED-FOR-VULKAN`: the error that this kernel gets when it is compiled for Vulkan.
    pub refused_for_vulkan: Option<String>,
    /// `NOT-RUN-ON-VULKAN`: why lavapipe need not give this kernel's `EXPECT`.
    pub not_run_on_vulkan: Option<String>,
}

impl Directives {
    pub(crate) fn parse(source: &str) -> Result<Self, String> {
        let mut directives = Self::default();
        for (index, line) in source.lines().enumerate() {
            let line = line.trim();
            if let Some(comment) = line.strip_prefix(';').or(line.strip_prefix("//")) {
                let (key, value) = comment.split_once(':').unwrap_or((comment, ""));
                directives
                    .apply(key.trim(), value.trim())
                    .map_err(|error| format!("line {}: {error}", index + 1))?;
            }
        }
        let needs_output = !directives.checks.is_empty() || !directives.expected_bytes.is_empty();
        if needs_output && !directives.errors.is_empty() {
            return Err("a fixture with ERROR has no output for CHECK or EXPECT".to_owned());
        }
        if directives.snapshot && directives.stage.is_some() {
            return Err("a fixture has one snapshot: SNAPSHOT or STAGE".to_owned());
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
            "PRINTS" => self.printed.expect_next(value)?,
            "LAYOUT" => self.layout = Some(value.to_owned()),
            "SNAPSHOT" => self.snapshot = true,
            "STAGE" => self.stage = Some(value.to_owned()),
            "REFUSED-BY-LLVM" => self.refused_by_llvm = Some(value.to_owned()),
            "REFUSED-FOR-VULKAN" | "NOT-RUN-ON-VULKAN" if value.is_empty() => {
                return Err(format!("{key} takes a reason"));
            }
            "REFUSED-FOR-VULKAN" => self.refused_for_vulkan = Some(value.to_owned()),
            "NOT-RUN-ON-VULKAN" => self.not_run_on_vulkan = Some(value.to_owned()),
            "EXPECT" => self
                .expected_bytes
                .extend(parse_hex(value).ok_or("EXPECT takes pairs of hex digits")?),
            "WORK-ITEMS" => {
                self.work_items = Some(value.parse().map_err(|_| "WORK-ITEMS takes a number")?)
            }
            "UNKNOWN-TO-TOOLS" => self.unknown_to_tools = Some(value.to_owned()),
            _ if let Some(count) = key.strip_prefix("CHECK-COUNT-") => {
                self.checks.expect_count(
                    value,
                    count.parse().map_err(|_| "CHECK-COUNT- ends with a number")?,
                )?;
            }
            // A slip would otherwise be a comment, and its fixture would pass.
            _ if ["CHECK", "CLANG", "ERROR", "EXPECT", "FLAG", "PRINT", "SNAPSHOT", "STAGE"]
                .iter()
                .any(|stem| key.starts_with(stem)) =>
            {
                return Err(format!("`{key}` is not a directive"));
            }
            _ => {}
        }
        Ok(())
    }
}

fn parse_hex(text: &str) -> Option<Vec<u8>> {
    let digits: Vec<u8> = text
        .chars()
        .filter(|c| !c.is_whitespace())
        .map(|c| Some(c.to_digit(16)? as u8))
        .collect::<Option<_>>()?;
    let (pairs @ [_, ..], []) = digits.as_chunks() else { return None };
    Some(pairs.iter().map(|[high, low]| high << 4 | low).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_both_kinds_of_comment() {
        let directives =
            Directives::parse("; FLAGS: -a -b\n// EXPECT: 01ff 10\n; A note: no directive\n")
                .unwrap();
        assert_eq!(directives.flags, ["-a", "-b"]);
        assert_eq!(directives.expected_bytes, [1, 255, 16]);
    }

    #[test]
    fn refuses_directives_that_would_check_nothing() {
        let slips = ["; CHECK-NEXT: x", "; CHECK x", "; EXPECTED: 12", "; CHECK-COUNT-n: x"];
        for source in slips.into_iter().chain([
            "; CHECK:",
            "; EXPECT:",
            "; NOT-RUN-ON-VULKAN:",
            "; EXPECT: 123",
            "; ERROR: x\n; CHECK: y",
        ]) {
            assert!(Directives::parse(source).is_err(), "{source}");
        }
    }
}
