//! Operand kinds, their enumerants, and the conditions under which something may be used.

use std::fmt;

use crate::generated::tables::KINDS;
use crate::rows::{self, EntryRow};
use crate::{Capability, Extension, OperandKind, Version};

/// When an instruction or enumerant may be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Availability {
    /// The module must declare one of these, if there are any. For a capability, those that it
    /// implies.
    pub capabilities: &'static [Capability],
    /// Any one of these stands in for `first_version`.
    pub extensions: &'static [Extension],
    /// The version that made it core. With `None` and no extensions, its capabilities bring it.
    pub first_version: Option<Version>,
    /// The last version that has it, if it was removed.
    pub last_version: Option<Version>,
}

/// How often an operand occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    /// Once.
    One,
    /// Once or not at all.
    Optional,
    /// Any number of times.
    Any,
}

/// An operand of an instruction, or a parameter of an enumerant, as the grammar describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandSpec {
    /// What it is.
    pub kind: OperandKind,
    /// How often it occurs.
    pub quantifier: Quantifier,
}

/// The family of an [`OperandKind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    /// An id.
    Id,
    /// A number or string.
    Literal,
    /// One enumerant.
    ValueEnum,
    /// A mask of enumerants.
    BitEnum,
    /// A pair of operands.
    Composite,
}

/// A value of an enumeration, or a bit of a mask.
#[derive(Clone, Copy)]
pub struct Enumerant(&'static EntryRow);

impl Enumerant {
    /// Its word.
    #[inline]
    pub fn value(self) -> u32 {
        self.0.0
    }

    /// The specification's name.
    pub fn name(self) -> &'static str {
        self.0.1.text()
    }

    /// The operands that follow it.
    #[inline]
    pub fn parameters(self) -> &'static [OperandSpec] {
        self.0.2.operands()
    }

    /// What it needs.
    #[inline]
    pub fn availability(self) -> Availability {
        self.0.availability()
    }

    /// Whether every version has it, with no capability or extension.
    #[inline]
    pub fn is_always_available(self) -> bool {
        self.0.is_always_available()
    }
}

impl OperandKind {
    /// Its family.
    #[inline]
    pub fn category(self) -> Category {
        KINDS[self as usize].0
    }

    /// The enumerant with exactly this value.
    #[inline]
    pub fn enumerant(self, value: u32) -> Option<Enumerant> {
        let guess = if self.category() == Category::BitEnum {
            u32::BITS - value.leading_zeros()
        } else {
            value
        };
        rows::find_value(KINDS[self as usize].1, value, guess).map(Enumerant)
    }

    /// The enumerant with this name or alias.
    pub(crate) fn enumerant_named(self, name: &str) -> Option<Enumerant> {
        self.enumerant(rows::find_name(KINDS[self as usize].1, name)?)
    }

    /// The known enumerants that an operand holds: its value, or each bit of a mask from the
    /// lowest.
    #[inline]
    pub fn enumerants_in(self, word: u32) -> impl Iterator<Item = Enumerant> {
        let (value, mask) =
            if self.category() == Category::BitEnum { (None, word) } else { (Some(word), 0) };
        value.into_iter().chain(Bits(mask)).filter_map(move |value| self.enumerant(value))
    }

    /// The members of a pair.
    pub(crate) fn bases(self) -> &'static [OperandSpec] {
        KINDS[self as usize].2.operands()
    }

    /// Writes `A`, or `A|B` for a mask. What has no name is written in the assembler's raw form,
    /// `!5`.
    pub(crate) fn write_value(self, word: u32, out: &mut dyn fmt::Write) -> fmt::Result {
        if let Some(enumerant) = self.enumerant(word) {
            return out.write_str(enumerant.name());
        }
        if !self.knows(word) {
            return write!(out, "!{word}");
        }
        for (index, bit) in self.enumerants_in(word).enumerate() {
            write!(out, "{}{}", if index == 0 { "" } else { "|" }, bit.name())?;
        }
        Ok(())
    }

    /// Whether the value, or every bit of the mask, has a name.
    pub(crate) fn knows(self, word: u32) -> bool {
        match self.category() {
            Category::BitEnum if word != 0 => Bits(word).all(|bit| self.enumerant(bit).is_some()),
            _ => self.enumerant(word).is_some(),
        }
    }
}

/// The set bits of a mask, from the lowest.
#[derive(Clone)]
pub(crate) struct Bits(pub u32);

impl Iterator for Bits {
    type Item = u32;

    #[inline]
    fn next(&mut self) -> Option<u32> {
        let bit = self.0 & self.0.wrapping_neg();
        self.0 ^= bit;
        (bit != 0).then_some(bit)
    }
}
