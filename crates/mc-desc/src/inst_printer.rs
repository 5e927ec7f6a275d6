//! Instructions as assembly text.

use std::collections::HashMap;
use std::fmt::{self, Write};

use crate::{
    Category, ExtInstSet, Id, Instruction, NumberType, Opcode, Operand, OperandKind, decode_string,
};

/// Prints a module's instructions, in order, in the syntax of `spirv-as`. It remembers the types
/// and imports that it has seen, because they decide how later literals read.
///
/// The text is bytes: a string operand is printed as it is, and need not be UTF-8.
#[derive(Default)]
pub struct InstPrinter {
    names: HashMap<Id, String>,
    /// By id: the number type that it is, or that its value has.
    number_types: Vec<Option<NumberType>>,
    imports: Vec<(Id, ExtInstSet)>,
}

impl InstPrinter {
    /// A printer that writes `%name` for these ids, and numbers for the rest.
    pub fn with_names(names: HashMap<Id, String>) -> Self {
        Self { names, ..Self::default() }
    }

    /// Appends one instruction, without a line break.
    pub fn print(&mut self, instruction: Instruction<'_>, out: &mut Vec<u8>) {
        self.remember(instruction);
        self.write(instruction, &mut Text(out)).expect("writing to memory cannot fail");
    }

    fn number_type(&self, id: u32) -> Option<NumberType> {
        self.number_types.get(id as usize).copied().flatten()
    }

    fn remember(&mut self, instruction: Instruction<'_>) {
        let Some(result) = instruction.result() else { return };
        if instruction.opcode == Opcode::ExtInstImport {
            let name: String = decode_string(&instruction.words[1..]).map(char::from).collect();
            self.imports.extend(ExtInstSet::from_name(&name).map(|set| (result, set)));
        }
        let of_value = instruction.result_type().and_then(|ty| self.number_type(ty.0));
        if let Some(number_type) = of_value.or(NumberType::declared_by(instruction)) {
            let index = result.0 as usize;
            if index >= self.number_types.len() {
                self.number_types.resize(index + 1, None);
            }
            self.number_types[index] = Some(number_type);
        }
    }

    fn write(&self, instruction: Instruction<'_>, out: &mut Text<'_>) -> fmt::Result {
        let Instruction { opcode, words } = instruction;
        if !opcode.is_known() {
            write!(out, "!{:#x}", opcode.header(words.len() as u16 + 1))?;
            return words.iter().try_for_each(|word| write!(out, " !{word}"));
        }
        if let Some(result) = instruction.result() {
            self.write_id(result, out)?;
            out.write_str(" = ")?;
        }
        write!(out, "{opcode}")?;

        // Both a constant's type and a switch's selector come first.
        let number_type =
            words.first().and_then(|&id| self.number_type(id)).unwrap_or(NumberType::Unsigned(32));
        let set =
            words.get(2).and_then(|&id| self.imports.iter().find(|import| import.0 == Id(id)));
        let set = set.map(|import| import.1);
        for operand in
            instruction.operands().with_selector_width(number_type.width()).with_ext_inst_set(set)
        {
            if operand.kind != OperandKind::IdResult {
                out.write_char(' ')?;
                self.write_operand(operand, number_type, set, out)?;
            }
        }
        Ok(())
    }

    fn write_operand(
        &self,
        Operand { kind, words, .. }: Operand<'_>,
        number_type: NumberType,
        set: Option<ExtInstSet>,
        out: &mut Text<'_>,
    ) -> fmt::Result {
        let word = words[0];
        match kind {
            OperandKind::LiteralString => out.write_quoted(decode_string(words)),
            OperandKind::LiteralContextDependentNumber => number_type.write(words, out),
            OperandKind::LiteralFloat => NumberType::Float(32).write(words, out),
            OperandKind::LiteralSpecConstantOpInteger => out.write_str(Opcode(word as u16).name()),
            OperandKind::LiteralExtInstInteger => match set.and_then(|set| set.instruction(word)) {
                Some(instruction) => out.write_str(instruction.name()),
                None => write!(out, "{word}"),
            },
            _ => match kind.category() {
                Category::Id => self.write_id(Id(word), out),
                Category::ValueEnum | Category::BitEnum => kind.write_value(word, out),
                Category::Literal | Category::Composite => write!(out, "{word}"),
            },
        }
    }

    fn write_id(&self, id: Id, out: &mut Text<'_>) -> fmt::Result {
        match self.names.get(&id) {
            Some(name) => write!(out, "%{name}"),
            None => write!(out, "{id}"),
        }
    }
}

struct Text<'a>(&'a mut Vec<u8>);

impl Text<'_> {
    /// The assembler's only escape is a backslash before the byte itself, so a line break stays
    /// one.
    fn write_quoted(&mut self, bytes: impl Iterator<Item = u8>) -> fmt::Result {
        self.write_char('"')?;
        for byte in bytes {
            if matches!(byte, b'"' | b'\\' | b'\n' | b'\r') {
                self.0.push(b'\\');
            }
            self.0.push(byte);
        }
        self.write_char('"')
    }
}

impl Write for Text<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.extend_from_slice(text.as_bytes());
        Ok(())
    }
}
