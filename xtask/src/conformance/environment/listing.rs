//! A module as `spirv-dis` prints it, so that the rules share neither tables nor a decoder with the
//! compiler.

use std::collections::HashMap;

use super::input::Input;

pub(super) struct Instruction<'a> {
    pub(super) line: &'a str,
    pub(super) result: Option<&'a str>,
    pub(super) opcode: &'a str,
    /// A result's type is the first.
    pub(super) operands: Vec<&'a str>,
    /// Its place in the module.
    position: usize,
}

pub(super) struct Listing<'a> {
    pub(super) instructions: Vec<Instruction<'a>>,
    /// Such as `1.6`.
    pub(super) version: &'a str,
    pub(super) input: &'a Input,
    definitions: HashMap<&'a str, usize>,
    by_opcode: HashMap<&'a str, Vec<usize>>,
    /// The `OpDecorate`s of each id.
    decorations: HashMap<&'a str, Vec<usize>>,
}

/// Empties each quoted string, which may hold spaces and line breaks.
pub(super) fn without_strings(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut is_quoted = false;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character == '"' || !is_quoted {
            kept.push(character);
        }
        match character {
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted => _ = characters.next(),
            _ => {}
        }
    }
    kept
}

impl<'a> Listing<'a> {
    /// `text` has no strings.
    pub(super) fn parse(text: &'a str, input: &'a Input) -> Self {
        let version =
            text.lines().find_map(|line| line.strip_prefix("; Version: ")).unwrap_or_default();
        let mut instructions = Vec::new();
        let mut definitions = HashMap::new();
        let mut by_opcode = HashMap::<_, Vec<_>>::new();
        let mut decorations = HashMap::<_, Vec<_>>::new();
        for line in text.lines().filter(|line| !line.starts_with(';')) {
            let (result, rest) =
                line.split_once(" = ").map_or((None, line), |(id, rest)| (Some(id), rest));
            let mut words = rest.split_whitespace();
            let Some(opcode) = words.next() else { continue };
            let operands: Vec<&str> = words.collect();
            let position = instructions.len();
            definitions.extend(result.map(|id| (id, position)));
            by_opcode.entry(opcode).or_default().push(position);
            if opcode == "OpDecorate" {
                decorations.entry(operands[0]).or_default().push(position);
            }
            instructions.push(Instruction { line, result, opcode, operands, position });
        }
        Self { instructions, version, input, definitions, by_opcode, decorations }
    }

    pub(super) fn is_shader(&self) -> bool {
        self.all("OpMemoryModel")
            .any(|model| matches!(model.operands[0], "Logical" | "PhysicalStorageBuffer64"))
    }

    /// The instructions that have an opcode.
    pub(super) fn all(&self, opcode: &str) -> impl Iterator<Item = &Instruction<'a>> {
        self.by_opcode
            .get(opcode)
            .into_iter()
            .flatten()
            .map(|&position| &self.instructions[position])
    }

    /// The instructions after one.
    pub(super) fn after(&self, inst: &Instruction<'_>) -> &[Instruction<'a>] {
        &self.instructions[inst.position + 1..]
    }

    /// The validator has seen to it that every id has one.
    pub(super) fn definition(&self, id: &str) -> &Instruction<'a> {
        &self.instructions[self.definitions[id]]
    }

    pub(super) fn type_of(&self, value: &Instruction<'_>) -> &Instruction<'a> {
        self.definition(value.operands[0])
    }

    /// A vector's component type, or any other type itself.
    pub(super) fn scalar_of<'s>(&'s self, ty: &'s Instruction<'a>) -> &'s Instruction<'a> {
        if ty.opcode == "OpTypeVector" { self.definition(ty.operands[0]) } else { ty }
    }

    /// Whether the input calls the `__spirv_` builtin of an instruction, and so asks for it as it
    /// is.
    pub(super) fn is_asked_for(&self, inst: &Instruction<'_>) -> bool {
        self.input.mentions(&inst.opcode.replacen("Op", "__spirv_", 1))
    }

    /// The value of an integer constant that is not negative.
    pub(super) fn constant(&self, id: &str) -> Option<u64> {
        let definition = self.definition(id);
        match definition.opcode {
            "OpConstantNull" => Some(0),
            "OpConstant" => definition.operands[1].parse().ok(),
            _ => None,
        }
    }

    /// The parameters of each decoration of one kind on a result.
    fn decorations(&self, inst: &Instruction<'_>, kind: &str) -> impl Iterator<Item = &[&'a str]> {
        let positions = inst.result.and_then(|id| self.decorations.get(id)).into_iter().flatten();
        let decorations = positions.map(|&position| &self.instructions[position].operands);
        decorations.filter(move |operands| operands[1] == kind).map(|operands| &operands[2..])
    }

    /// The first parameter of a decoration.
    pub(super) fn decoration(&self, inst: &Instruction<'_>, kind: &str) -> Option<&'a str> {
        self.decorations(inst, kind).next()?.first().copied()
    }

    /// Whether a result has a decoration whose parameters start with these.
    pub(super) fn is_decorated(
        &self,
        inst: &Instruction<'_>,
        kind: &str,
        parameters: &[&str],
    ) -> bool {
        self.decorations(inst, kind).any(|given| given.starts_with(parameters))
    }
}
