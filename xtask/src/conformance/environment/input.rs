//! What a module was compiled from. Some rules hold only where the input does not ask for, or
//! allow, something looser.

/// The text of the IR, and the compiler's flags. A module of unknown origin has the default, which
/// waives nothing.
#[derive(Default)]
pub(in crate::conformance) struct Input {
    /// The flags, and then the IR's lines without their comments.
    lines: Vec<String>,
}

/// One line of the IR.
#[derive(Clone, Copy)]
pub(super) struct Line<'a>(&'a str);

impl Input {
    pub(in crate::conformance) fn new(ir: &str, flags: &[String]) -> Self {
        let code =
            ir.lines().map(|line| line.split_once(';').map_or(line, |(code, _)| code).to_owned());
        Self { lines: flags.iter().cloned().chain(code).collect() }
    }

    pub(super) fn mentions(&self, text: &str) -> bool {
        self.lines.iter().any(|line| line.contains(text))
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.lines.iter().map(|line| Line(line))
    }
}

impl Line<'_> {
    /// Whether it has a keyword, such as an opcode or a type.
    pub(super) fn has(self, keyword: &str) -> bool {
        self.0.split([' ', '\t', ',', '(', ')', '<', '>']).any(|word| word == keyword)
    }

    /// Whether it is the instruction `opcode`, or calls an intrinsic that is a form of it.
    pub(super) fn computes(self, opcode: &str) -> bool {
        self.has(opcode) || self.0.split(['.', '(']).skip(1).any(|part| part == opcode)
    }

    /// Whether it has all of these fast-math flags.
    pub(super) fn allows(self, flags: &[&str]) -> bool {
        self.has("fast") || flags.iter().all(|flag| self.has(flag))
    }
}
