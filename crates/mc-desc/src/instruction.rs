//! Encoded instructions, split into operands by the grammar.

use crate::grammar::Bits;
use crate::{Category, ExtInstSet, Id, Opcode, OperandKind, OperandSpec, Quantifier};

/// One encoded instruction.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    /// Its opcode.
    pub opcode: Opcode,
    /// The words after the first: result type, result, then the other operands.
    pub words: &'a [u32],
}

impl<'a> Instruction<'a> {
    /// The type of its result.
    #[inline]
    pub fn result_type(self) -> Option<Id> {
        self.words.first().filter(|_| self.opcode.has_type()).map(|&id| Id(id))
    }

    /// The id that it defines.
    #[inline]
    pub fn result(self) -> Option<Id> {
        self.words
            .get(usize::from(self.opcode.has_type()))
            .filter(|_| self.opcode.has_result())
            .map(|&id| Id(id))
    }

    /// Its operands, with the parameters of enumerants in line and pairs taken apart.
    #[inline]
    pub fn operands(self) -> Operands<'a> {
        Operands {
            words: self.words,
            offset: 0,
            specs: self.opcode.operands(),
            parameters: &[],
            mask: (OperandKind::MemoryAccess, Bits(0)),
            case_words: 1,
            set: None,
        }
    }
}

/// The instructions in a run of words. It ends early at a word count that does not fit.
#[derive(Clone)]
pub struct Instructions<'a>(pub &'a [u32]);

impl<'a> Iterator for Instructions<'a> {
    type Item = Instruction<'a>;

    #[inline]
    fn next(&mut self) -> Option<Instruction<'a>> {
        let header = *self.0.first()?;
        let (instruction, rest) = self.0.split_at_checked(header as usize >> 16)?;
        let words = instruction.get(1..)?;
        self.0 = rest;
        Some(Instruction { opcode: Opcode(header as u16), words })
    }
}

/// One operand of an encoded instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand<'a> {
    /// What it is; never a pair. A switch's case value is a `LiteralContextDependentNumber`.
    pub kind: OperandKind,
    /// Where it starts in [`Instruction::words`].
    pub offset: usize,
    /// Its words; at least one.
    pub words: &'a [u32],
}

/// Walks an instruction's words by the grammar. Words that the grammar does not explain are
/// `LiteralInteger`s.
pub struct Operands<'a> {
    words: &'a [u32],
    offset: usize,
    specs: &'static [OperandSpec],
    /// What an enumerant or a pair has put before the rest of `specs`.
    parameters: &'static [OperandSpec],
    /// The bits of a mask whose parameters are still to come.
    mask: (OperandKind, Bits),
    case_words: usize,
    set: Option<ExtInstSet>,
}

impl Operands<'_> {
    /// For `OpSwitch`: the selector's width in bits, which decides the size of each case. The
    /// default is 32.
    #[must_use]
    pub fn with_selector_width(self, bits: u32) -> Self {
        Self { case_words: bits.div_ceil(32).max(1) as usize, ..self }
    }

    /// For `OpExtInst`: the set that it uses. Without it, every operand after the number is taken
    /// for an id.
    #[must_use]
    pub fn with_ext_inst_set(self, set: Option<ExtInstSet>) -> Self {
        Self { set, ..self }
    }

    #[inline]
    fn next_kind(&mut self) -> OperandKind {
        while self.parameters.is_empty()
            && let Some(bit) = self.mask.1.next()
        {
            self.parameters = parameters(self.mask.0, bit);
        }
        let queue = if self.parameters.is_empty() { &mut self.specs } else { &mut self.parameters };
        let Some((spec, rest)) = queue.split_first() else { return OperandKind::LiteralInteger };
        if spec.quantifier != Quantifier::Any {
            *queue = rest;
        }
        if spec.kind.category() != Category::Composite {
            return spec.kind;
        }
        self.parameters = &spec.kind.bases()[1..];
        match spec.kind {
            OperandKind::PairLiteralIntegerIdRef => OperandKind::LiteralContextDependentNumber,
            pair => pair.bases()[0].kind,
        }
    }

    /// Notes the operands that `word` brings with it.
    #[inline]
    fn expect_parameters(&mut self, kind: OperandKind, word: u32) {
        match kind {
            OperandKind::LiteralExtInstInteger => {
                if let Some(instruction) = self.set.and_then(|set| set.instruction(word)) {
                    self.specs = instruction.operands();
                }
            }
            OperandKind::LiteralSpecConstantOpInteger => {
                self.specs = Opcode(word as u16).operands().get(2..).unwrap_or_default();
            }
            // An enumerant that is itself a parameter has none of its own.
            _ if !self.parameters.is_empty() => {}
            _ => match kind.category() {
                Category::ValueEnum => self.parameters = parameters(kind, word),
                Category::BitEnum => self.mask = (kind, Bits(word)),
                _ => {}
            },
        }
    }
}

#[inline]
fn parameters(kind: OperandKind, value: u32) -> &'static [OperandSpec] {
    kind.enumerant(value).map_or(&[], |enumerant| enumerant.parameters())
}

impl<'a> Iterator for Operands<'a> {
    type Item = Operand<'a>;

    #[inline]
    fn next(&mut self) -> Option<Operand<'a>> {
        let offset = self.offset;
        let rest = &self.words[offset..];
        let first = *rest.first()?;
        let kind = self.next_kind();
        let len = match kind {
            OperandKind::LiteralString => {
                rest.iter().position(|word| word >> 24 == 0).map_or(rest.len(), |at| at + 1)
            }
            // In a switch, the case's label is still to come; in a constant, the number is all that
            // is left.
            OperandKind::LiteralContextDependentNumber if self.parameters.is_empty() => rest.len(),
            OperandKind::LiteralContextDependentNumber => self.case_words.min(rest.len()),
            _ => 1,
        };
        self.expect_parameters(kind, first);
        self.offset += len;
        Some(Operand { kind, offset, words: &rest[..len] })
    }
}
