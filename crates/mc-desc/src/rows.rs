//! The row types of the generated tables. They hold spans of shared pools, so the tables need no
//! relocations.

use std::ops::Range;

use crate::generated::tables::{
    CAPABILITIES, CONDITIONS, ENTRIES, EXTENSIONS, NAMES, OPERANDS, TEXT,
};
use crate::{Availability, Category, Class, OperandSpec, Version};

/// The start and length of a run in a pool.
#[derive(Clone, Copy)]
pub(crate) struct Span(pub u32, pub u16);

impl Span {
    #[inline]
    fn range(self) -> Range<usize> {
        self.0 as usize..self.0 as usize + usize::from(self.1)
    }

    pub(crate) fn text(self) -> &'static str {
        &TEXT[self.range()]
    }

    #[inline]
    pub(crate) fn operands(self) -> &'static [OperandSpec] {
        &OPERANDS[self.range()]
    }
}

/// An instruction or enumerant: value, name, operands, and index in `CONDITIONS`.
pub(crate) struct EntryRow(pub u32, pub Span, pub Span, pub u16);

impl EntryRow {
    #[inline]
    pub(crate) fn is_always_available(&self) -> bool {
        self.3 == 0
    }

    #[inline]
    pub(crate) fn availability(&self) -> Availability {
        let Conditions(capabilities, extensions, first_version, last_version) =
            CONDITIONS[usize::from(self.3)];
        Availability {
            capabilities: &CAPABILITIES[capabilities.range()],
            extensions: &EXTENSIONS[extensions.range()],
            first_version,
            last_version,
        }
    }
}

/// A name or alias, and its value.
pub(crate) struct NameRow(pub Span, pub u32);

/// An opcode's class, and whether it has a type, a result and enumerant operands.
pub(crate) struct OpcodeRow(pub Class, pub bool, pub bool, pub bool);

/// An operand kind's category, table of enumerants, and members if it is a pair.
pub(crate) struct KindRow(pub Category, pub Table, pub Span);

/// Capabilities, extensions, first version and last version.
#[derive(Clone, Copy)]
pub(crate) struct Conditions(pub Span, pub Span, pub Option<Version>, pub Option<Version>);

/// A run of `ENTRIES`, sorted by value, and a run of `NAMES`, sorted by name.
pub(crate) type Table = (Span, Span);

/// Finds a value. Core values are dense, so the row at `guess` is tried before a search.
#[inline]
pub(crate) fn find_value(table: Table, value: u32, guess: u32) -> Option<&'static EntryRow> {
    let rows = &ENTRIES[table.0.range()];
    match rows.get(guess as usize) {
        Some(row) if row.0 == value => Some(row),
        _ => rows.binary_search_by_key(&value, |row| row.0).ok().map(|index| &rows[index]),
    }
}

pub(crate) fn find_name(table: Table, name: &str) -> Option<u32> {
    let rows = &NAMES[table.1.range()];
    rows.binary_search_by(|row| row.0.text().cmp(name)).ok().map(|index| rows[index].1)
}
